//! What a reader is shown: counts at one instant, largest first.

use std::ops::Not;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{Header, Policy, Selection};
use crate::api::json::write_count;
use crate::time::json::rfc3339;

/// A distribution at one instant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Distribution {
    /// Its name.
    pub name: String,
    /// The instant that the counts hold for: Unix seconds in Rust, RFC 3339 in JSON.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    pub as_of: f64,
    /// The total of all its counts, those left out of `bins` too.
    #[serde(serialize_with = "write_count")]
    pub z: f64,
    /// How many bins a read of all of it would list.
    pub bin_count: usize,
    /// Whether every observation is forgotten. Each bin is then shown as 1, so the shares are equal.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub forgotten: bool,
    /// Whether `max_bins` has dropped bins. Their counts are still in `z`.
    #[serde(default, skip_serializing_if = "Not::not")]
    pub capped: bool,
    /// The bins that were asked for, largest first.
    pub bins: Vec<Bin>,
}

/// One category of a distribution.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Bin {
    /// Its name.
    pub bin: String,
    /// Its decayed count.
    #[serde(serialize_with = "write_count")]
    pub count: f64,
    /// Its share of the whole distribution: `count / z`, or 0 when `z` is 0.
    pub p: f64,
}

impl Bin {
    pub(super) fn within(z: f64, bin: impl Into<String>, count: f64) -> Self {
        Self {
            bin: bin.into(),
            count,
            p: if z > 0.0 { count / z } else { 0.0 },
        }
    }
}

impl Distribution {
    /// The count of one of the bins that were read; 0 for any other.
    pub fn count(&self, bin: &str) -> f64 {
        let found = self.bins.iter().find(|candidate| candidate.bin == bin);
        found.map_or(0.0, |found| found.count)
    }
}

/// The counts that one fetch gave, which several readers may share.
#[derive(Debug)]
pub(crate) struct Reading {
    pub policy: Policy,
    pub as_of: f64,
    /// Largest first, with the forgotten ones last as 0: every bin, or those at the top.
    pub counts: Vec<(String, f64)>,
    /// The total, and the total with every bin raised to 1.
    pub unfloored_z: f64,
    pub(super) floored_z: f64,
    /// The number of all bins, and of those that are not forgotten.
    pub bin_count: usize,
    pub(super) live_bins: usize,
    capped: bool,
    /// Bins that this reading found dead. They are kept only for goforget, whose answers list them.
    pub faded: Vec<String>,
    /// Whether nothing is left of the distribution.
    pub is_gone: bool,
    /// `None` if it has every bin.
    pub(super) coverage: Option<Coverage>,
}

/// What a reading of part of a distribution can answer.
#[derive(Debug)]
pub(super) struct Coverage {
    pub top: usize,
    /// `None` for a bin that was asked for and does not exist.
    pub named: HashMap<String, Option<f64>>,
}

impl Reading {
    /// Takes each bin with its count and its score. Bins of the same count are listed by their scores.
    pub(super) fn whole(
        header: &Header,
        as_of: f64,
        counts: impl Iterator<Item = (String, f64, f64)>,
        dropped: f64,
    ) -> Self {
        let mut bins = Vec::with_capacity(counts.size_hint().0);
        let mut faded = Vec::new();
        let expected = header.counts_at(as_of);
        for (bin, count, score) in counts {
            // How a draw fell does not decide whether a bin exists.
            if !header.is_dead(expected(score)) {
                bins.push((bin, count, score));
            } else if header.policy.linear.is_some() {
                faded.push(bin);
            }
        }
        bins.sort_unstable_by(|a, b| {
            (b.1.total_cmp(&a.1).then(b.2.total_cmp(&a.2))).then_with(|| a.0.cmp(&b.0))
        });
        let counts: Vec<_> = bins
            .into_iter()
            .map(|(bin, count, _)| (bin, count))
            .collect();
        // Adding the smallest first loses the least precision.
        let ascending = || counts.iter().rev().map(|bin| bin.1);
        Self {
            policy: header.policy,
            as_of,
            unfloored_z: ascending().fold(0.0, |z, count| z + count) + dropped,
            floored_z: ascending().fold(0.0, |z, count| z + count.max(1.0)) + dropped,
            bin_count: counts.len(),
            live_bins: counts.partition_point(|bin| bin.1 > 0.0),
            capped: header.dropped_at(as_of) > 0.0,
            is_gone: header.is_gone(counts.len()),
            counts,
            faded,
            coverage: None,
        }
    }

    pub(crate) fn has_every_bin(&self) -> bool {
        self.coverage.is_none()
    }

    pub(crate) fn covers(&self, selection: &Selection) -> bool {
        self.coverage.as_ref().is_none_or(|coverage| {
            !selection.is_whole()
                && selection.top.unwrap_or(0) <= coverage.top
                && selection
                    .named
                    .iter()
                    .all(|bin| coverage.named.contains_key(bin))
        })
    }

    fn is_forgotten(&self) -> bool {
        self.unfloored_z == 0.0 && self.bin_count > 0
    }

    /// Whether a reader is shown no bin below 1. That is how silence ends in equal shares.
    fn has_floor(&self, floor: bool) -> bool {
        floor || self.is_forgotten()
    }

    fn shown(&self, count: f64, floor: bool) -> f64 {
        if self.has_floor(floor) {
            count.max(1.0)
        } else {
            count
        }
    }

    pub(crate) fn total(&self, floor: bool) -> f64 {
        if self.has_floor(floor) {
            self.floored_z
        } else {
            self.unfloored_z
        }
    }

    /// How many of `counts` a reader is shown.
    pub(crate) fn listed(&self, floor: bool) -> usize {
        if self.has_floor(floor) {
            return self.counts.len();
        }
        self.counts.partition_point(|bin| bin.1 > 0.0)
    }

    /// The name of the bin at an index of `counts`, and the count that a reader is shown.
    pub(crate) fn shown_at(&self, index: usize, floor: bool) -> (&str, f64) {
        let (bin, count) = &self.counts[index];
        (bin, self.shown(*count, floor))
    }

    pub(crate) fn bin_at(&self, index: usize, floor: bool) -> Bin {
        let (bin, count) = self.shown_at(index, floor);
        Bin::within(self.total(floor), bin, count)
    }

    /// The counts that a reader is shown for the named bins, in their order; 0 for one that is unknown.
    pub(crate) fn counts_of(&self, named: &[String], floor: bool) -> Vec<f64> {
        let shown = |count: Option<f64>| count.map_or(0.0, |count| self.shown(count, floor));
        self.find(named).into_iter().map(shown).collect()
    }

    /// The same with no floor, even if every observation is forgotten.
    pub(crate) fn unfloored_counts_of(&self, named: &[String]) -> Vec<f64> {
        self.find(named)
            .into_iter()
            .map(Option::unwrap_or_default)
            .collect()
    }

    fn find(&self, named: &[String]) -> Vec<Option<f64>> {
        if let Some(coverage) = &self.coverage {
            return named.iter().map(|bin| *coverage.named.get(bin)?).collect();
        }
        let mut found: HashMap<&str, Option<f64>> =
            named.iter().map(|bin| (&**bin, None)).collect();
        for (bin, count) in &self.counts {
            if let Some(slot) = found.get_mut(bin.as_str()) {
                *slot = Some(*count);
            }
        }
        named.iter().map(|bin| found[bin.as_str()]).collect()
    }

    /// An answer with no bins yet.
    pub(crate) fn summary(&self, name: &str, floor: bool) -> Distribution {
        Distribution {
            name: name.to_owned(),
            as_of: self.as_of,
            z: self.total(floor),
            bin_count: if self.has_floor(floor) {
                self.bin_count
            } else {
                self.live_bins
            },
            forgotten: self.is_forgotten(),
            capped: self.capped,
            bins: Vec::new(),
        }
    }

    /// The answer to one reader, whose selection this reading must cover.
    pub(crate) fn select(&self, name: &str, selection: &Selection) -> Distribution {
        let floor = selection.floor;
        let everything = if selection.is_whole() { usize::MAX } else { 0 };
        let largest = self.listed(floor).min(selection.top.unwrap_or(everything));
        let mut answer = self.summary(name, floor);
        answer.bins = (0..largest)
            .map(|index| self.bin_at(index, floor))
            .collect();
        if !selection.named.is_empty() {
            let mut listed: HashSet<&str> =
                self.counts[..largest].iter().map(|bin| &*bin.0).collect();
            let counts = self.counts_of(&selection.named, floor);
            let named = selection.named.iter().zip(counts);
            let unlisted = named.filter(|(bin, _)| listed.insert(bin));
            let z = answer.z;
            answer
                .bins
                .extend(unlisted.map(|(bin, count)| Bin::within(z, bin, count)));
            answer.bins.sort_by(|a, b| b.count.total_cmp(&a.count));
        }
        answer
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let named = self
            .coverage
            .iter()
            .flat_map(|coverage| coverage.named.keys());
        let names = self
            .counts
            .iter()
            .map(|(bin, _)| bin)
            .chain(named)
            .chain(&self.faded);
        names.map(|bin| bin.len() + 48).sum()
    }
}
