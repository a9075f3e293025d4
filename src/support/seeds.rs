//! The source of a service's random draws.

use std::sync::Mutex;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::sync::lock;

pub(crate) struct Seeds(Mutex<Xoshiro256PlusPlus>);

impl Seeds {
    pub(crate) fn new(seed: Option<u64>) -> Self {
        let seed = seed.unwrap_or_else(rand::random);
        Self(Mutex::new(Xoshiro256PlusPlus::seed_from_u64(seed)))
    }

    /// The caller's seed, or a fresh one.
    pub(crate) fn seed(&self, given: Option<u64>) -> u64 {
        given.unwrap_or_else(|| lock(&self.0).next_u64())
    }

    /// A generator whose output is the same in every release of `rand`.
    pub(crate) fn rng(&self, seed: Option<u64>) -> Xoshiro256PlusPlus {
        Xoshiro256PlusPlus::seed_from_u64(self.seed(seed))
    }
}
