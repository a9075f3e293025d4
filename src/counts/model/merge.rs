//! Summing distributions.
//!
//! The sum is of expected counts. It never has the floor, with which ten thousand distributions in
//! which a bin had long faded would give it a count of ten thousand.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Bin, Distribution, Selection, StoredDistribution};

/// About what a bin takes in the sums and in the answer, beyond its name.
const BYTES_PER_BIN: usize = 128;

/// Several distributions, summed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Merged {
    /// The sum. Its name is the pattern, or the names with `+` between them.
    #[serde(flatten)]
    pub distribution: Distribution,
    /// How many distributions are in the sum.
    pub matched: usize,
}

/// A sum that is under way.
#[derive(Default)]
pub(crate) struct Merger {
    counts: HashMap<String, f64>,
    /// What `max_bins` has dropped from them.
    dropped: f64,
    matched: usize,
    pub heap_bytes: usize,
}

impl Merger {
    pub(crate) fn add(&mut self, stored: &StoredDistribution) {
        let mut live_bins = 0;
        for (bin, count) in stored.expected_counts() {
            live_bins += 1;
            match self.counts.get_mut(bin) {
                Some(sum) => *sum += count,
                None => {
                    self.heap_bytes += bin.len() + BYTES_PER_BIN;
                    self.counts.insert(bin.to_owned(), count);
                }
            }
        }
        self.dropped += stored.header.dropped_at(stored.now);
        self.matched += usize::from(!stored.header.is_gone(live_bins));
    }

    pub(crate) fn bin_count(&self) -> usize {
        self.counts.len()
    }

    pub(crate) fn finish(mut self, name: String, as_of: f64, selection: &Selection) -> Merged {
        let bin_count = self.counts.len();
        let z = self
            .counts
            .values()
            .fold(self.dropped, |z, count| z + count);
        let mut named: HashMap<&str, f64> = selection
            .named
            .iter()
            .map(|bin| (&**bin, self.counts.get(bin).copied().unwrap_or(0.0)))
            .collect();
        let largest_first =
            |a: &(String, f64), b: &(String, f64)| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0));

        let mut counts: Vec<_> = self.counts.drain().collect();
        let everything = if selection.is_whole() { bin_count } else { 0 };
        let top = selection.top.unwrap_or(everything);
        if top < bin_count {
            counts.select_nth_unstable_by(top, largest_first);
            counts.truncate(top);
        }
        for (bin, _) in &counts {
            named.remove(bin.as_str());
        }
        counts.extend(
            named
                .into_iter()
                .map(|(bin, count)| (bin.to_owned(), count)),
        );
        counts.sort_unstable_by(largest_first);

        let bin = |(bin, count): (String, f64)| Bin::within(z, bin, count);
        Merged {
            distribution: Distribution {
                name,
                as_of,
                z,
                bin_count,
                forgotten: false,
                capped: self.dropped > 0.0,
                bins: counts.into_iter().map(bin).collect(),
            },
            matched: self.matched,
        }
    }
}
