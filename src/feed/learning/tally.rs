//! A decaying distribution of bounded size, kept by the Space-Saving algorithm.
//!
//! When it is full, a newcomer takes the place and the count of the smallest entry. So anything with
//! a large enough share gets in, however late it comes. What it inherited is not reported as its own.
//! `learn.lua` does the same in Redis.

use crate::feed::Fingerprint;

/// Once new events count this power of e more than the stored unit, all counts are scaled down.
const RESCALE_EXPONENT: f64 = 20.0;
/// An event that has faded below this many stored units is not worth a place.
const NEGLIGIBLE: f64 = 1e-9;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Tally {
    /// The clock's exponent at which the counts held.
    pub exponent: f64,
    /// The sum of all that was added.
    pub total: f64,
    pub counts: Vec<Count>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Count {
    pub id: Fingerprint,
    pub count: f32,
    /// The part of `count` that belonged to the entry whose place this one took.
    pub inherited: f32,
}

impl Tally {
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
        let plus = |count: f32| (f64::from(count) + amount) as f32;
        if let Some(known) = self.counts.iter_mut().find(|entry| entry.id == id) {
            known.count = plus(known.count);
        } else if self.counts.len() < capacity {
            let (count, inherited) = (plus(0.0), 0.0);
            self.counts.push(Count {
                id,
                count,
                inherited,
            });
        } else if let Some(smallest) =
            (self.counts.iter_mut()).min_by(|a, b| a.count.total_cmp(&b.count))
        {
            let (count, inherited) = (plus(smallest.count), smallest.count);
            *smallest = Count {
                id,
                count,
                inherited,
            };
        }
    }

    /// Restates the counts as they are when the clock has this exponent.
    pub(crate) fn move_to(&mut self, exponent: f64) {
        let factor = self.factor_at(exponent);
        for entry in &mut self.counts {
            entry.count = (f64::from(entry.count) * factor) as f32;
            entry.inherited = (f64::from(entry.inherited) * factor) as f32;
        }
        (self.total, self.exponent) = (self.total * factor, exponent);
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
        let own =
            move |entry: &Count| (entry.id, factor * f64::from(entry.count - entry.inherited));
        self.counts.iter().map(own)
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        size_of::<Self>() + self.counts.capacity() * size_of::<Count>()
    }
}
