//! What a reader is shown: counts at one instant, floored or pruned, largest first.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{DEAD_BELOW, Header, Selection, StoredDistribution};
use crate::distribution::Policy;

/// A distribution at one instant.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Distribution {
    /// Its name.
    pub name: String,
    /// The instant that the counts hold for: Unix seconds in Rust, RFC 3339 in JSON.
    pub as_of: f64,
    /// The total of all its counts, those left out of `bins` too.
    pub z: f64,
    /// How many bins it has, those left out of `bins` too.
    pub bin_count: usize,
    /// The bins that were asked for, largest first.
    pub bins: Vec<Bin>,
}

/// One category of a distribution.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bin {
    /// Its name.
    pub bin: String,
    /// Its decayed count.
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

/// Part of a large distribution, as fetched at the time `now`.
pub(crate) struct PartialDistribution {
    pub header: Header,
    pub now: f64,
    /// An estimate of the total that a whole read would show.
    pub z: f64,
    pub live_bins: usize,
    /// How many of the largest were asked for.
    pub top: usize,
    pub largest: Vec<(String, f64)>,
    pub named: Vec<(String, Option<f64>)>,
}

/// The counts that one fetch gave, which several readers may share.
#[derive(Debug)]
pub(crate) struct Reading {
    pub policy: Policy,
    pub as_of: f64,
    pub z: f64,
    pub bin_count: usize,
    /// Largest first: every bin, or those at the top.
    pub counts: Vec<(String, f64)>,
    /// Bins that this reading found dead. They are kept only for goforget, whose answers list them.
    pub faded: Vec<String>,
    /// Whether nothing is left of the distribution.
    pub is_gone: bool,
    /// The total without what the floor adds.
    pub unfloored_z: f64,
    /// The true counts of the last bins in `counts`, which the floor shows as 1.
    unfloored_tail: Vec<f64>,
    part: Option<Part>,
}

/// What a reading of part of a distribution can answer.
#[derive(Debug)]
struct Part {
    top: usize,
    named: HashMap<String, Count>,
}

/// A bin's count with the floor and without it.
#[derive(Clone, Copy, Debug, Default)]
struct Count {
    floored: f64,
    unfloored: f64,
}

impl Count {
    fn shown(self, without_floor: bool) -> f64 {
        match without_floor {
            true => self.unfloored,
            false => self.floored,
        }
    }
}

impl StoredDistribution {
    /// Expected counts, with no draw.
    pub(crate) fn into_reading(self, rounded: bool) -> Reading {
        let count_of = counter(&self.header, self.now, rounded);
        let counts = self.scores.into_iter().map(|(bin, score)| {
            let count = count_of(&bin, score);
            (bin, count, score)
        });
        Reading::whole(&self.header, self.now, counts)
    }
}

impl PartialDistribution {
    pub(crate) fn into_reading(self, rounded: bool) -> Reading {
        let policy = self.header.policy;
        let count_of = counter(&self.header, self.now, rounded);
        // In a long tail of small bins, the largest few may all round to 0 while others round to 1.
        // A whole read would list those others first, so the largest are shown as 1 in their place.
        let (expected, mut room) = (self.header.counts_at(self.now), self.z.round());
        let largest = self.largest.into_iter().map(|(bin, score)| {
            let stands_in = rounded && room >= 1.0 && expected(score) >= DEAD_BELOW;
            let count = count_of(&bin, score).max(f64::from(stands_in));
            room -= count;
            (bin, count, score)
        });
        let largest = Reading::whole(&self.header, self.now, largest);
        let named: HashMap<String, Count> = (self.named.into_iter())
            .map(|(bin, score)| {
                let count = score.and_then(|score| {
                    let unfloored = count_of(&bin, score);
                    shown_count(&policy, unfloored).map(|floored| Count { floored, unfloored })
                });
                (bin, count.unwrap_or_default())
            })
            .collect();

        // An estimate must not fall below what is known, or shares would add up to over 1.
        let known = |without_floor| {
            let unnamed = largest
                .listed()
                .filter(|(bin, _)| !named.contains_key(*bin));
            let counts = unnamed
                .map(|(_, count)| count)
                .chain(named.values().copied());
            counts.map(|count| count.shown(without_floor)).sum::<f64>()
        };
        let z = if rounded { self.z.round() } else { self.z };
        let unfloored_z = match policy.prune {
            true => z,
            false => expected(self.header.state.z),
        };
        Reading {
            z: z.max(known(false)),
            unfloored_z: unfloored_z.max(known(true)),
            bin_count: self.live_bins,
            is_gone: self.header.is_gone(self.live_bins),
            part: Some(Part {
                top: self.top,
                named,
            }),
            ..largest
        }
    }
}

/// The function from a bin and its score to its expected count, whole if `rounded`.
///
/// Each bin rounds up at a fraction of its own, fixed by a hash. So a count never rises with
/// time, and a long tail of bins at 0.4 keeps its total, where plain rounding would erase it.
fn counter(header: &Header, now: f64, rounded: bool) -> impl Fn(&str, f64) -> f64 + use<> {
    let count_of = header.counts_at(now);
    let seed = header.state.origin.to_bits();
    move |bin, score| {
        let count = count_of(score);
        if !rounded {
            return count;
        }
        let threshold = xxh3_64_with_seed(bin.as_bytes(), seed) as f64 / u64::MAX as f64;
        count.floor() + f64::from(count.fract() > threshold)
    }
}

/// The floor applies only here, never to what is stored, so it cannot bias later counts.
fn shown_count(policy: &Policy, count: f64) -> Option<f64> {
    if policy.prune {
        (count >= DEAD_BELOW).then_some(count)
    } else {
        Some(count.max(1.0))
    }
}

/// The live bins, largest first, and the dead ones of a linear distribution. Each bin comes with its
/// count and its score. Bins that show the same count, as all below the floor do, go by their scores.
fn shown(
    policy: &Policy,
    counts: impl Iterator<Item = (String, f64, f64)>,
) -> (Vec<(String, Count, f64)>, Vec<String>) {
    let (mut live, mut faded) = (Vec::with_capacity(counts.size_hint().0), Vec::new());
    for (bin, unfloored, score) in counts {
        match shown_count(policy, unfloored) {
            Some(floored) => live.push((bin, Count { floored, unfloored }, score)),
            None if policy.linear.is_some() => faded.push(bin),
            None => {}
        }
    }
    live.sort_unstable_by(|a, b| {
        (b.1.floored
            .total_cmp(&a.1.floored)
            .then(b.2.total_cmp(&a.2)))
        .then_with(|| a.0.cmp(&b.0))
    });
    (live, faded)
}

impl Reading {
    pub(super) fn whole(
        header: &Header,
        as_of: f64,
        counts: impl Iterator<Item = (String, f64, f64)>,
    ) -> Self {
        let (live, faded) = shown(&header.policy, counts);
        let unfloored_z = live
            .iter()
            .rfold(0.0, |z, (_, count, _)| z + count.unfloored);
        let tail = live.iter().map(|(_, count, _)| count);
        let tail = tail.skip_while(|count| count.floored == count.unfloored);
        let unfloored_tail = tail.map(|count| count.unfloored).collect();
        let counts: Vec<_> = (live.into_iter())
            .map(|(bin, count, _)| (bin, count.floored))
            .collect();
        Self {
            unfloored_z,
            unfloored_tail,
            policy: header.policy,
            as_of,
            z: counts.iter().rev().fold(0.0, |z, (_, count)| z + count),
            bin_count: counts.len(),
            is_gone: header.is_gone(counts.len()),
            counts,
            faded,
            part: None,
        }
    }

    pub(crate) fn covers(&self, selection: &Selection) -> bool {
        self.part.as_ref().is_none_or(|part| {
            !selection.is_whole()
                && selection.top.unwrap_or(0) <= part.top
                && (selection.named.iter()).all(|bin| part.named.contains_key(bin))
        })
    }

    fn count_at(&self, place: usize) -> Count {
        let floored = self.counts[place].1;
        let in_tail = place.checked_sub(self.counts.len() - self.unfloored_tail.len());
        let unfloored = in_tail.map_or(floored, |place| self.unfloored_tail[place]);
        Count { floored, unfloored }
    }

    fn listed(&self) -> impl Iterator<Item = (&str, Count)> + Clone {
        (self.counts.iter().enumerate()).map(|(place, (bin, _))| (&**bin, self.count_at(place)))
    }

    fn total(&self, without_floor: bool) -> f64 {
        match without_floor {
            true => self.unfloored_z,
            false => self.z,
        }
    }

    /// The counts of the named bins, in their order; 0 for one that is unknown.
    pub(crate) fn counts_of(&self, named: &[String]) -> Vec<f64> {
        self.named_counts(named, false)
    }

    /// As [`Reading::counts_of`], without the floor.
    pub(crate) fn unfloored_counts_of(&self, named: &[String]) -> Vec<f64> {
        self.named_counts(named, true)
    }

    fn named_counts(&self, named: &[String], without_floor: bool) -> Vec<f64> {
        if let Some(part) = &self.part {
            let count_of = |bin| {
                part.named
                    .get(bin)
                    .map_or(0.0, |count| count.shown(without_floor))
            };
            return named.iter().map(count_of).collect();
        }
        let mut found: HashMap<&str, f64> = named.iter().map(|bin| (&**bin, 0.0)).collect();
        for (bin, count) in self.listed() {
            if let Some(slot) = found.get_mut(bin) {
                *slot = count.shown(without_floor);
            }
        }
        named.iter().map(|bin| found[bin.as_str()]).collect()
    }

    /// The bin at a place in `counts`.
    pub(crate) fn bin_at(&self, place: usize, without_floor: bool) -> Bin {
        let count = self.count_at(place).shown(without_floor);
        Bin::within(self.total(without_floor), &self.counts[place].0, count)
    }

    /// The answer to one reader, whose selection this reading must cover.
    pub(crate) fn select(&self, name: &str, selection: &Selection) -> Distribution {
        let everything = if selection.is_whole() { usize::MAX } else { 0 };
        let largest = self.counts.iter().take(selection.top.unwrap_or(everything));
        let (without_floor, z) = (selection.without_floor, self.total(selection.without_floor));
        let mut bins: Vec<Bin> = (0..largest.len())
            .map(|place| self.bin_at(place, without_floor))
            .collect();
        if !selection.named.is_empty() {
            let mut listed: HashSet<&str> = largest.map(|(bin, _)| bin.as_str()).collect();
            let counts = self.named_counts(&selection.named, without_floor);
            let named = selection.named.iter().zip(counts);
            let unlisted = named.filter(|(bin, _)| listed.insert(bin));
            bins.extend(unlisted.map(|(bin, count)| Bin::within(z, bin, count)));
            bins.sort_by(|a, b| b.count.total_cmp(&a.count));
        }
        Distribution {
            name: name.to_owned(),
            as_of: self.as_of,
            z,
            bin_count: self.bin_count,
            bins,
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let named = self.part.iter().flat_map(|part| part.named.keys());
        let names = self
            .counts
            .iter()
            .map(|(bin, _)| bin)
            .chain(named)
            .chain(&self.faded);
        names.map(|bin| bin.len() + 48).sum::<usize>() + size_of_val(&*self.unfloored_tail)
    }
}
