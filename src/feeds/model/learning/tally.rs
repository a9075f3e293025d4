//! A decaying distribution of bounded size, kept by the Space-Saving algorithm.
//!
//! When it is full, a newcomer takes the place and the count of the smallest entry. So anything with
//! a large enough share gets in, however late it comes. What it inherited is not reported as its own.
//! `tally.lua` does the same in Redis.
//!
//! Most lists have small counts, and are stored as 32-bit floats. Those would stop growing at 2^24
//! times the amount added, so a list becomes *wide*, with 64-bit floats, long before that.

use crate::feeds::model::Fingerprint;

/// Once new events count this power of e more than the stored unit, all counts are scaled down.
const RESCALE_EXPONENT: f64 = 20.0;
/// An event that has faded below this many stored units is not worth a place.
const NEGLIGIBLE: f64 = 1e-9;
/// A list becomes wide when a count is this many times an amount that is added to it. Until then,
/// rounding changes each amount by less than one part in 16,000.
const WIDENING_RATIO: f64 = 1_024.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Tally {
    /// The clock's exponent at which the counts held.
    pub exponent: f64,
    /// The sum of all that was added.
    pub total: f64,
    pub counts: Vec<Count>,
    /// Unless this is set, a 32-bit float holds each number in `counts` exactly.
    pub is_wide: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Count {
    pub id: Fingerprint,
    pub count: f64,
    /// The part of `count` that belonged to the entry whose place this one took.
    pub inherited: f64,
}

/// A number as a list stores it.
fn rounded(number: f64, is_wide: bool) -> f64 {
    if is_wide {
        return number;
    }
    f64::from(number as f32)
}

impl Tally {
    /// A list with exactly these counts at the exponent 0. It is wide only if they need that.
    pub(crate) fn with_counts(total: f64, counts: Vec<Count>) -> Self {
        let mut numbers = counts
            .iter()
            .flat_map(|entry| [entry.count, entry.inherited]);
        Self {
            exponent: 0.0,
            total,
            is_wide: numbers.any(|number| rounded(number, false) != number),
            counts,
        }
    }

    /// Adds an event that happened when the clock had this exponent.
    pub(crate) fn add(&mut self, id: Fingerprint, amount: f64, exponent: f64, capacity: usize) {
        if self.counts.is_empty() || exponent - self.exponent > RESCALE_EXPONENT {
            self.move_to(exponent);
        }
        let amount = amount * (exponent - self.exponent).exp();
        if amount < NEGLIGIBLE {
            return;
        }
        self.total += amount;
        let known = self.counts.iter().position(|entry| entry.id == id);
        if known.is_none() && self.counts.len() < capacity {
            self.counts.push(Count {
                id,
                count: rounded(amount, self.is_wide),
                inherited: 0.0,
            });
            return;
        }
        let entry = match known {
            Some(index) => self.counts.get_mut(index),
            None => self
                .counts
                .iter_mut()
                .min_by(|a, b| a.count.total_cmp(&b.count)),
        };
        let Some(entry) = entry else { return };
        if known.is_none() {
            entry.id = id;
            entry.inherited = entry.count;
        }
        self.is_wide |= entry.count > WIDENING_RATIO * amount;
        entry.count = rounded(entry.count + amount, self.is_wide);
    }

    /// Restates the counts as they are when the clock has this exponent.
    pub(crate) fn move_to(&mut self, exponent: f64) {
        let factor = self.factor_at(exponent);
        for entry in &mut self.counts {
            entry.count = rounded(entry.count * factor, self.is_wide);
            entry.inherited = rounded(entry.inherited * factor, self.is_wide);
        }
        self.total *= factor;
        self.exponent = exponent;
    }

    /// A list may have been written after the time at which it is read. It is then taken as it is.
    fn factor_at(&self, exponent: f64) -> f64 {
        (self.exponent - exponent).min(0.0).exp()
    }

    pub(crate) fn total_at(&self, exponent: f64) -> f64 {
        self.total * self.factor_at(exponent)
    }

    /// What each entry has had of its own, as it is when the clock has this exponent.
    pub(crate) fn counts_at(&self, exponent: f64) -> impl Iterator<Item = (Fingerprint, f64)> {
        let factor = self.factor_at(exponent);
        let own = move |entry: &Count| (entry.id, factor * (entry.count - entry.inherited));
        self.counts.iter().map(own)
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.counts.capacity() * size_of::<Count>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_count_goes_on_growing_and_so_does_one_that_inherits_it() {
        let first = Fingerprint(1);
        let second = Fingerprint(2);
        let mut tally = Tally::default();
        tally.add(first, 2e7, 0.0, 1);
        assert!(!tally.is_wide);
        for (id, own) in [(first, 2e7 + 10_000.0), (second, 10_000.0)] {
            (0..10_000).for_each(|_| tally.add(id, 1.0, 0.0, 1));
            assert_eq!(Vec::from_iter(tally.counts_at(0.0)), [(id, own)]);
        }
    }
}
