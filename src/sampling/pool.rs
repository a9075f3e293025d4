//! The shortcut for a fixed set: draw the winners in key order and never look at the losers.
//!
//! The item with the largest A-Res key is a draw in proportion to weight, the next a draw among
//! the rest, and so on, so drawing them one by one has the same law as keying every item.

use rand::{Rng, RngExt};
use rand_distr::Exp1;

use super::{InvalidWeight, check_weight, log_add};

/// The distance in ranks between entries of the sparse index, `milestones`.
const STRIDE: usize = 16;

/// A set of weights, prepared for many draws.
///
/// ```
/// let pool = forgettable::sampling::Pool::new([5.0, 0.0, 1.0])?;
/// let mut indexes = pool.sample(3, &mut rand::rng());
/// indexes.sort();
/// assert_eq!(indexes, [0, 2]);
/// # Ok::<(), forgettable::sampling::InvalidWeight>(())
/// ```
#[derive(Clone, Debug)]
pub struct Pool {
    /// The items of positive weight, heaviest first. An index here is a rank.
    items: Vec<usize>,
    /// For each rank, the logarithm of the weight from there to the end. Summing from the light
    /// end means that no weight is swallowed by a heavier one.
    log_tails: Vec<f64>,
    /// The tail at every [`STRIDE`]th rank. These are few enough to stay in the processor's cache,
    /// where a search of all the tails would wait for memory at most of its steps.
    milestones: Vec<f64>,
}

impl Pool {
    /// Prepares the weights, in `O(n log n)`.
    ///
    /// # Errors
    /// At the first weight that is negative, infinite or not a number.
    pub fn new(weights: impl IntoIterator<Item = f64>) -> Result<Self, InvalidWeight> {
        let weights: Vec<f64> = weights.into_iter().collect();
        for (&weight, index) in weights.iter().zip(0..) {
            check_weight(weight, index)?;
        }
        let mut items: Vec<usize> = (0..weights.len()).collect();
        items.retain(|&item| weights[item] > 0.0);
        items.sort_by(|&a, &b| weights[b].total_cmp(&weights[a]));

        let mut log_tails = vec![0.0; items.len()];
        let mut log_tail = f64::NEG_INFINITY;
        for (rank, &item) in items.iter().enumerate().rev() {
            log_tail = log_add(log_tail, weights[item].ln());
            log_tails[rank] = log_tail;
        }
        Ok(Self {
            items,
            milestones: log_tails.iter().copied().step_by(STRIDE).collect(),
            log_tails,
        })
    }

    /// Draws up to `k` items, and returns their indexes in the input, in draw order.
    pub fn sample<R: Rng + ?Sized>(&self, k: usize, rng: &mut R) -> Vec<usize> {
        let count = k.min(self.items.len());
        let mut taken = Taken(vec![0; self.items.len().div_ceil(64)]);
        let mut drawn = Vec::with_capacity(count);
        let mut heaviest_free = 0;
        // A pick that falls on an item already taken is tried again. That stays quick whatever the
        // weights: picks start at the heaviest free item, which outweighs each taken item after it.
        while drawn.len() < count {
            while taken.has(heaviest_free) {
                heaviest_free += 1;
            }
            // An exponential jump along the tails lands on a rank in proportion to its weight.
            let landing = self.log_tails[heaviest_free] - rng.sample::<f64, _>(Exp1);
            let rank = self.last_reaching(heaviest_free, landing);
            if taken.insert(rank) {
                drawn.push(rank);
            }
        }
        // The indexes are looked up together, so that their cache misses overlap.
        drawn.iter_mut().for_each(|rank| *rank = self.items[*rank]);
        drawn
    }

    /// The last rank whose tail is `landing` or more. That of the rank `first` must be.
    fn last_reaching(&self, first: usize, landing: f64) -> usize {
        let reaches = |tail: &f64| *tail >= landing;
        let stride = first / STRIDE;
        let milestone = STRIDE * (stride + self.milestones[stride + 1..].partition_point(reaches));
        let known = milestone.max(first);
        let rest = &self.log_tails[known + 1..self.items.len().min(milestone + STRIDE)];
        known + rest.iter().copied().filter(reaches).count()
    }
}

/// One bit for each rank.
struct Taken(Vec<u64>);

impl Taken {
    fn has(&self, rank: usize) -> bool {
        self.0[rank / 64] >> (rank % 64) & 1 == 1
    }

    /// Whether it was free.
    fn insert(&mut self, rank: usize) -> bool {
        let free = !self.has(rank);
        self.0[rank / 64] |= 1 << (rank % 64);
        free
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn milestones_lead_to_the_same_rank_as_a_walk() {
        for size in [1, 2, STRIDE - 1, STRIDE, 3 * STRIDE + 5] {
            let pool = Pool::new((1..).map(f64::from).take(size)).unwrap();
            for first in 0..size {
                for rank in first..size {
                    for landing in [pool.log_tails[rank], pool.log_tails[rank].next_down()] {
                        assert_eq!(pool.last_reaching(first, landing), rank);
                    }
                }
            }
        }
    }
}
