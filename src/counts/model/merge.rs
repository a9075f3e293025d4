//! Summing distributions.
//!
//! The sum is of expected counts. It never has the floor, with which ten thousand distributions in
//! which a bin had long faded would give it a count of ten thousand.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{Bin, Distribution, Header, Selection, StoredDistribution};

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

/// Some bins of a large distribution, with its exact totals, as fetched at the time `now`.
pub(crate) struct LargestBins {
    pub header: Header,
    pub now: f64,
    /// The bins that are not dead, and the sum of their scores.
    pub bins: usize,
    pub sum: f64,
    /// The largest, and those that were named. One may come twice.
    pub scores: Vec<(String, f64)>,
}

/// A sum that is under way.
#[derive(Default)]
pub(crate) struct Merger {
    counts: HashMap<String, f64>,
    /// What `max_bins` has dropped from them.
    dropped: f64,
    /// The number and the total of the bins that were not fetched.
    unlisted: (usize, f64),
    matched: usize,
    pub heap_bytes: usize,
}

impl Merger {
    pub(crate) fn add(&mut self, stored: &StoredDistribution) {
        let mut live_bins = 0;
        for (bin, count) in stored.expected_counts() {
            live_bins += 1;
            self.add_to(bin, count);
        }
        self.dropped += stored.header.dropped_at(stored.now);
        self.matched += usize::from(!stored.header.is_gone(live_bins));
    }

    /// The bins that are in the sum so far.
    pub(crate) fn bins(&self) -> impl Iterator<Item = &str> {
        self.counts.keys().map(String::as_str)
    }

    /// Adds the last distribution, of which all of [`Merger::bins`] were named. Any of its bins that was
    /// not fetched is then in no other, and is behind its largest in the sum too.
    pub(crate) fn add_last(&mut self, part: &LargestBins) {
        let count_of = part.header.counts_at(part.now);
        let (mut listed, mut rest) = (HashSet::default(), count_of(part.sum));
        for (bin, score) in &part.scores {
            let count = count_of(*score);
            if !part.header.is_dead(count) && listed.insert(bin) {
                self.add_to(bin, count);
                rest -= count;
            }
        }
        self.unlisted = (part.bins.saturating_sub(listed.len()), rest.max(0.0));
        self.dropped += part.header.dropped_at(part.now);
        self.matched += usize::from(!part.header.is_gone(part.bins));
    }

    fn add_to(&mut self, bin: &str, count: f64) {
        match self.counts.get_mut(bin) {
            Some(sum) => *sum += count,
            None => {
                self.heap_bytes += bin.len() + BYTES_PER_BIN;
                self.counts.insert(bin.to_owned(), count);
            }
        }
    }

    pub(crate) fn bin_count(&self) -> usize {
        self.counts.len()
    }

    pub(crate) fn finish(mut self, name: String, as_of: f64, selection: &Selection) -> Merged {
        let bin_count = self.counts.len();
        let z = self
            .counts
            .values()
            .fold(self.dropped + self.unlisted.1, |z, count| z + count);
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
                bin_count: bin_count + self.unlisted.0,
                forgotten: false,
                capped: self.dropped > 0.0,
                bins: counts.into_iter().map(bin).collect(),
            },
            matched: self.matched,
        }
    }
}
