//! Drawing distinct bins of a distribution, each in proportion to its count.
//!
//! This is A-Res, seen as a race: each bin arrives after an exponential time, at a rate equal to its
//! count, and the first to arrive are the sample. A large distribution need not be read for that. Its
//! largest bins are timed one by one. The others are picked at random, each at the rate of a bound on
//! its count, and a pick is an arrival with the chance of the count over the bound. The race has no
//! memory, so if the picks run out, another race among the bins that are left completes the sample.

use foldhash::HashSet;
use rand::{Rng, RngExt};
use rand_distr::Exp1;

use super::rounding::{count_function, round_if};
use super::{Bin, Distribution, Header, Reading, StoredDistribution};
use crate::sampling::DistinctReservoir;

/// Some bins of a large distribution, with their scores, as fetched at the time `now`.
pub(crate) struct Probes {
    pub header: Header,
    pub now: f64,
    pub largest: Vec<(String, f64)>,
    /// Independent picks among the other bins, in proportion to their bounds, each with its bound.
    pub picks: Vec<((String, f64), f64)>,
    /// Over all of those other bins.
    pub sum_of_bounds: f64,
}

/// A sample that is under way.
pub(crate) struct Sampler {
    k: usize,
    floor: bool,
    /// Whether expected counts were asked for.
    expected: bool,
    /// In draw order, each with its count.
    drawn: Vec<(String, f64)>,
}

impl Sampler {
    pub(crate) fn new(k: usize, floor: bool, expected: bool) -> Self {
        let drawn = Vec::new();
        Self {
            k,
            floor,
            expected,
            drawn,
        }
    }

    /// How many bins are still to be drawn.
    pub(crate) fn missing(&self) -> usize {
        self.k - self.drawn.len()
    }

    /// Draws the whole sample from a reading that has every bin.
    pub(crate) fn draw_from_reading(
        mut self,
        name: &str,
        reading: &Reading,
        seed: u64,
    ) -> Distribution {
        let floor = self.floor;
        self.race(
            seed,
            (0..reading.listed(floor)).map(|index| reading.shown_at(index, floor)),
        );
        self.finish(reading.summary(name, floor))
    }

    /// Draws as much of what is missing as the picks decide.
    pub(crate) fn draw_from_probes(&mut self, probes: Probes, rng: &mut impl Rng) {
        let shown = self.shown_counts(&probes.header, probes.now, self.floor);
        let mut arrivals = Vec::new();
        let mut time = 0.0;
        for ((bin, score), bound) in probes.picks {
            time += rng.sample::<f64, _>(Exp1) / probes.sum_of_bounds;
            let count = shown(&bin, score).unwrap_or(0.0);
            if rng.random::<f64>() * bound < count {
                arrivals.push((time, bin, count));
            }
        }
        // Nothing is known of the other bins after the last pick.
        let end = if probes.sum_of_bounds > 0.0 {
            time
        } else {
            f64::MAX
        };
        for (bin, score) in probes.largest {
            let count = shown(&bin, score).unwrap_or(0.0);
            let time = rng.sample::<f64, _>(Exp1) / count;
            if time <= end {
                arrivals.push((time, bin, count));
            }
        }
        arrivals.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut taken = self.taken();
        let new = arrivals
            .iter()
            .filter(|(_, bin, _)| taken.insert(bin))
            .take(self.missing());
        let new: Vec<_> = new.map(|(_, bin, count)| (bin.clone(), *count)).collect();
        drop(taken);
        self.drawn.extend(new);
    }

    /// Draws all that is missing from a whole distribution at the time `now`. The total of `summary` is
    /// replaced with the exact one.
    pub(crate) fn draw_from_all(
        mut self,
        stored: &StoredDistribution,
        now: f64,
        seed: u64,
        mut summary: Distribution,
    ) -> Distribution {
        let header = &stored.header;
        let dropped = round_if(header.is_drawn(self.expected), header.dropped_at(now));
        let unfloored = self.shown_counts(header, now, false);
        let is_zero =
            |(bin, score): &(String, f64)| unfloored(bin, *score).is_none_or(|count| count == 0.0);
        let is_live = |(bin, score): &(String, f64)| unfloored(bin, *score).is_some();
        summary.forgotten = dropped == 0.0
            && stored.scores.iter().all(is_zero)
            && stored.scores.iter().any(is_live);

        let shown = self.shown_counts(header, now, self.floor || summary.forgotten);
        let bins = stored.scores.iter();
        let bins = bins.filter_map(|(bin, score)| Some((bin.as_str(), shown(bin, *score)?)));
        summary.z = dropped;
        self.race(seed, bins.inspect(|(_, count)| summary.z += count));
        self.finish(summary)
    }

    /// `summary` with the bins that were drawn.
    pub(crate) fn finish(self, summary: Distribution) -> Distribution {
        // The total may be from just before the draw, and shares must not add up to over 1.
        let z = summary.z.max(self.drawn.iter().map(|bin| bin.1).sum());
        let bins = self
            .drawn
            .into_iter()
            .map(|(bin, count)| Bin::within(z, bin, count));
        Distribution {
            bins: bins.collect(),
            z,
            ..summary
        }
    }

    /// Arrivals are keyed by name, so that two bins trading places does not change a seeded sample.
    fn race<'a>(&mut self, seed: u64, bins: impl Iterator<Item = (&'a str, f64)>) {
        let mut reservoir = DistinctReservoir::new(self.missing(), seed);
        let taken = self.taken();
        for (bin, count) in bins {
            if count > 0.0 && (taken.is_empty() || !taken.contains(bin)) {
                reservoir.offer_positive(bin.as_bytes(), (bin, count), count);
            }
        }
        drop(taken);
        let drawn = reservoir.into_sample().into_iter();
        self.drawn
            .extend(drawn.map(|(bin, count)| (bin.to_owned(), count)));
    }

    fn taken(&self) -> HashSet<&str> {
        self.drawn.iter().map(|bin| bin.0.as_str()).collect()
    }

    /// The function from a bin and its score to the count that a whole read would show, unless it is dead.
    fn shown_counts(
        &self,
        header: &Header,
        now: f64,
        floor: bool,
    ) -> impl Fn(&str, f64) -> Option<f64> + use<> {
        let count_of = count_function(header, now, header.is_drawn(self.expected));
        let (header, expected) = (*header, header.counts_at(now));
        let least = f64::from(floor);
        move |bin, score| {
            let is_dead = header.policy.prune && header.is_dead(expected(score));
            (!is_dead).then(|| count_of(bin, score).max(least))
        }
    }
}
