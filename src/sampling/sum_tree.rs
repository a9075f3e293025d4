//! Picks among weights that change, in logarithmic time.

use rand::{Rng, RngExt};

use super::log_add;

/// A binary tree of sums, in logarithms.
///
/// A parent is always recomputed from its children. Subtracting a dominant weight instead would
/// leave only rounding error for the others to share.
pub(crate) struct SumTree {
    /// Node `i` has children `2i` and `2i + 1`; the leaves fill the second half.
    log_sums: Vec<f64>,
    /// For each inner node, the chance of going left.
    left_chances: Vec<f64>,
}

impl SumTree {
    pub(crate) fn new(log_weights: impl ExactSizeIterator<Item = f64>) -> Self {
        let leaves = log_weights.len().max(1);
        let mut log_sums = vec![f64::NEG_INFINITY; leaves];
        log_sums.extend(log_weights);
        log_sums.resize(2 * leaves, f64::NEG_INFINITY);
        let mut tree = Self {
            log_sums,
            left_chances: vec![0.0; leaves],
        };
        (1..leaves).rev().for_each(|node| tree.recompute(node));
        tree
    }

    pub(crate) fn set(&mut self, leaf: usize, log_weight: f64) {
        let mut node = self.left_chances.len() + leaf;
        self.log_sums[node] = log_weight;
        while node > 1 {
            node /= 2;
            self.recompute(node);
        }
    }

    /// A leaf, in proportion to its weight; `None` if none has any.
    pub(crate) fn pick<R: Rng + ?Sized>(&self, rng: &mut R) -> Option<usize> {
        if self.log_sums[1] == f64::NEG_INFINITY {
            return None;
        }
        let mut node = 1;
        while let Some(&left_chance) = self.left_chances.get(node) {
            node = 2 * node + usize::from(rng.random::<f64>() >= left_chance);
        }
        Some(node - self.left_chances.len())
    }

    fn recompute(&mut self, node: usize) {
        let left = self.log_sums[2 * node];
        self.log_sums[node] = log_add(left, self.log_sums[2 * node + 1]);
        self.left_chances[node] = (left - self.log_sums[node]).exp();
    }
}
