//! Readings that take no draw: expected counts, and the whole counts of a distribution that is too
//! large to draw.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::reading::Coverage;
use super::{Header, Reading, StoredDistribution};

/// Part of a large distribution, as fetched at the time `now`.
pub(crate) struct PartialDistribution {
    pub header: Header,
    pub now: f64,
    /// The bins that are not dead, and the sum of their scores.
    pub bins: usize,
    pub sum: f64,
    /// The same for those of them that are under 1. This sum is an estimate.
    pub small_bins: usize,
    pub small_sum: f64,
    /// How many of the largest were asked for.
    pub top: usize,
    pub largest: Vec<(String, f64)>,
    pub named: Vec<(String, Option<f64>)>,
}

impl StoredDistribution {
    /// Expected counts, made whole if `rounded`.
    pub(crate) fn into_reading(self, rounded: bool) -> Reading {
        let count_of = count_function(&self.header, self.now, rounded);
        let counts = self.scores.into_iter().map(|(bin, score)| {
            let count = count_of(&bin, score);
            (bin, count, score)
        });
        let dropped = round_if(rounded, self.header.dropped_at(self.now));
        Reading::whole(&self.header, self.now, counts, dropped)
    }
}

impl PartialDistribution {
    pub(crate) fn into_reading(self, rounded: bool) -> Reading {
        let header = &self.header;
        let count_of = count_function(header, self.now, rounded);
        let expected = header.counts_at(self.now);
        let total = expected(self.sum);
        let small_total = expected(self.small_sum);
        // In a long tail of small bins, the largest few may all round to 0 while others round to 1.
        // A whole read would list those others first, so the largest are shown as 1 in their place.
        let mut room = small_total.round();
        let largest = self.largest.into_iter().map(|(bin, score)| {
            let mut count = count_of(&bin, score);
            let mean = expected(score);
            let tail_has_survivors = room >= 1.0 && mean * self.small_bins as f64 >= 0.5;
            if rounded && mean < 1.0 && tail_has_survivors {
                count = 1.0;
                room -= 1.0;
            }
            (bin, count, score)
        });
        let dropped = round_if(rounded, header.dropped_at(self.now));
        let mut reading = Reading::whole(header, self.now, largest, dropped);
        let named: HashMap<String, Option<f64>> = self
            .named
            .into_iter()
            .map(|(bin, score)| {
                let score = score.filter(|score| !header.is_dead(expected(*score)));
                let count = score.map(|score| count_of(&bin, score));
                (bin, count)
            })
            .collect();

        // An estimate must not fall below what is known, or shares would add up to over 1.
        let listed: HashMap<&str, f64> = named
            .iter()
            .filter_map(|(bin, count)| Some((bin.as_str(), (*count)?)))
            .chain(
                reading
                    .counts
                    .iter()
                    .map(|(bin, count)| (bin.as_str(), *count)),
            )
            .collect();
        let known_total: f64 = listed.values().sum();
        let known_floored: f64 = listed.values().map(|count| count.max(1.0)).sum();
        let known_live = listed.values().filter(|count| **count > 0.0).count();

        // The mean number of small bins that round up to 1 is the sum of their counts.
        let large_bins = self.bins - self.small_bins;
        let survivors = large_bins + small_total.round() as usize;
        let live_bins = if rounded {
            survivors.min(self.bins)
        } else {
            self.bins
        };
        reading.live_bins = live_bins.max(known_live);
        let raised = self.small_bins as f64 - small_total;
        let floored = (total + raised).max(self.bins as f64);
        reading.unfloored_z = round_if(rounded, total).max(known_total) + dropped;
        reading.floored_z = round_if(rounded, floored).max(known_floored) + dropped;
        reading.bin_count = self.bins;
        reading.is_gone = header.is_gone(self.bins);
        reading.coverage = Some(Coverage {
            top: self.top,
            named,
        });
        reading
    }
}

pub(super) fn round_if(rounded: bool, total: f64) -> f64 {
    if rounded { total.round() } else { total }
}

/// The function from a bin and its score to its expected count, whole if `rounded`.
///
/// Each bin rounds up at a fraction of its own, fixed by a hash. So a count never rises with
/// time, and a long tail of bins at 0.4 keeps its total, where plain rounding would erase it.
pub(super) fn count_function(
    header: &Header,
    now: f64,
    rounded: bool,
) -> impl Fn(&str, f64) -> f64 + use<> {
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
