//! The random times of a seeded race, which must not depend on how an instance has arranged its lanes.
//!
//! A hash of the seed and the id would do, but then every item would have to be timed. So the few times
//! that fall before a horizon come from a Poisson process, whose events pick items evenly from the
//! catalog in order of key. Only the later times are hashed, and nobody asks for those of light items.
//! An exponential time has no memory, so each item's time is still exponential and independent.

use foldhash::HashSet;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Exp1;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::feeds::model::Fingerprint;
use crate::feeds::model::tree::Tree;

pub(super) struct Arrivals<'a> {
    items: &'a Tree,
    rng: Xoshiro256PlusPlus,
    pub horizon: f64,
    time: f64,
    /// Those found so far, earliest first, each with its time.
    found: Vec<(Fingerprint, f64)>,
    ids: HashSet<Fingerprint>,
}

impl<'a> Arrivals<'a> {
    pub(super) fn new(items: &'a Tree, seed: u64, slots: usize) -> Self {
        Self {
            items,
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            // A later horizon has more arrivals, and an earlier one more heavy items to hash. This
            // about balances the two where weights follow Zipf's law.
            horizon: (slots.max(24) as f64 / (16 * items.len().max(1)) as f64).sqrt(),
            time: 0.0,
            found: Vec::new(),
            ids: HashSet::default(),
        }
    }

    /// The item that comes after so many others, with its time, if that is before the horizon.
    pub(super) fn get(&mut self, index: usize) -> Option<(Fingerprint, f64)> {
        while self.found.len() <= index && self.time < self.horizon {
            let count = self.items.len();
            self.time += self.rng.sample::<f64, _>(Exp1).max(1e-30) / count as f64;
            if self.time < self.horizon
                && let Some(entry) = self.items.nth(self.rng.random_range(0..count))
                && self.ids.insert(entry.key.fingerprint())
            {
                self.found.push((entry.key.fingerprint(), self.time));
            }
        }
        self.found.get(index).copied()
    }

    pub(super) fn includes(&mut self, id: Fingerprint) -> bool {
        self.get(usize::MAX);
        self.ids.contains(&id)
    }
}

pub(super) fn hashed_time(id: Fingerprint, seed: u64) -> f64 {
    let bits = xxh3_64_with_seed(&id.to_bytes(), seed) >> 12;
    -((bits as f64 + 0.5) / (1_u64 << 52) as f64).ln()
}
