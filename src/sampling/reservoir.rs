//! The one-pass sampler: A-Res with exponential jumps.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rand::distr::Open01;
use rand::{Rng, RngExt};
use rand_distr::Exp1;

use super::{InvalidWeight, Key, check_weight};

/// Jumps need `e^-key` as an ordinary float. Beyond this every item gets a key of its own.
const LARGEST_JUMPING_KEY: f64 = 700.0;

/// Draws up to `k` of `items`, each paired with its weight, in one pass. They come in draw order.
///
/// An item of weight 0 is never drawn, so fewer than `k` may come back.
///
/// # Errors
/// At the first weight that is negative, infinite or not a number.
pub fn sample<T, R: Rng + ?Sized>(
    items: impl IntoIterator<Item = (T, f64)>,
    k: usize,
    rng: &mut R,
) -> Result<Vec<T>, InvalidWeight> {
    let mut reservoir = Reservoir::new(k);
    // Held outside the reservoir so that the loop keeps it in registers.
    let mut jump = reservoir.jump;
    for ((item, weight), index) in items.into_iter().zip(0..) {
        if !jump.passes_over(weight) {
            check_weight(weight, index)?;
            jump = reservoir.admit(item, weight, rng);
        }
    }
    Ok(reservoir.into_sample())
}

/// A weighted sample of a stream whose length is not known in advance.
///
/// It holds `k` items and draws random numbers only for those that enter, about `k ln(n / k)`.
#[derive(Clone, Debug)]
pub struct Reservoir<T> {
    k: usize,
    /// A min-heap of keys, each with its item's index in `items`.
    keys: BinaryHeap<Reverse<(Key, usize)>>,
    items: Vec<T>,
    jump: Jump,
    offered: u64,
}

/// The run of items that would lose to the lowest key. Its length in weight is exponential.
#[derive(Clone, Copy, Debug)]
struct Jump {
    remaining: f64,
    /// Converts a weight to the unit of `remaining`. Zero when not jumping.
    per_weight: f64,
}

impl Jump {
    const NONE: Self = Self {
        remaining: 0.0,
        per_weight: 0.0,
    };

    /// No invalid weight is passed over, so only the few items that stop a jump need checking.
    #[inline]
    fn passes_over(&mut self, weight: f64) -> bool {
        let remaining = self.remaining - weight * self.per_weight;
        let passes = weight >= 0.0 && remaining > 0.0;
        if passes {
            self.remaining = remaining;
        }
        passes
    }
}

impl<T> Reservoir<T> {
    /// An empty reservoir for a sample of `k`.
    pub fn new(k: usize) -> Self {
        Self {
            k,
            keys: BinaryHeap::new(),
            items: Vec::new(),
            jump: Jump::NONE,
            offered: 0,
        }
    }

    /// Offers the next item of the stream.
    ///
    /// # Errors
    /// If the weight is negative, infinite or not a number. The sample is unharmed.
    #[inline]
    pub fn offer<R: Rng + ?Sized>(
        &mut self,
        item: T,
        weight: f64,
        rng: &mut R,
    ) -> Result<(), InvalidWeight> {
        self.offered += 1;
        if !self.jump.passes_over(weight) {
            check_weight(weight, self.offered - 1)?;
            self.admit(item, weight, rng);
        }
        Ok(())
    }

    /// The sample, in draw order.
    pub fn into_sample(self) -> Vec<T> {
        let mut items: Vec<Option<T>> = self.items.into_iter().map(Some).collect();
        let best_first = self.keys.into_sorted_vec().into_iter();
        best_first
            .filter_map(|Reverse((_, index))| items[index].take())
            .collect()
    }

    /// Draws a key for an item that was not jumped over, and starts the next jump.
    #[cold]
    #[inline(never)]
    fn admit<R: Rng + ?Sized>(&mut self, item: T, weight: f64, rng: &mut R) -> Jump {
        if weight == 0.0 {
            return self.jump;
        }
        // A jump lands only on a winner, so its key is drawn given that it wins.
        let chance_to_win = match self.jump.per_weight {
            0.0 => 1.0,
            per_weight => -(-weight * per_weight).exp_m1(),
        };
        let uniform: f64 = rng.sample(Open01);
        let key = Key::new(weight.ln(), -(-uniform * chance_to_win).ln_1p());

        if self.items.len() < self.k {
            self.keys.push(Reverse((key, self.items.len())));
            self.items.push(item);
        } else if let Some(mut lowest) = self.keys.peek_mut()
            && key > lowest.0.0
        {
            self.items[lowest.0.1] = item;
            lowest.0.0 = key;
        }

        self.jump = match self.keys.peek() {
            Some(Reverse((Key(lowest), _)))
                if self.items.len() == self.k && lowest.abs() < LARGEST_JUMPING_KEY =>
            {
                Jump {
                    remaining: rng.sample(Exp1),
                    per_weight: (-lowest).exp(),
                }
            }
            _ => Jump::NONE,
        };
        self.jump
    }
}
