//! Weighted sampling without replacement, by the A-Res law of Efraimidis and Spirakis.
//!
//! The first item is drawn in proportion to its weight, the second in proportion among the
//! rest, and so on. Results come in that order.
//!
//! - [`sample`] and [`Reservoir`] take one pass over a stream, in memory for `k` items.
//! - [`DistinctReservoir`] does the same for a stream in which an id may come several times.
//! - [`Pool`] prepares a fixed set once, so that each later draw costs `O(k log n)`.
//!
//! ```
//! let videos = [("cats", 900.0), ("news", 90.0), ("chess", 10.0), ("broken", 0.0)];
//! let chosen = forgettable::sampling::sample(videos, 2, &mut rand::rng())?;
//! assert_eq!(chosen.len(), 2);
//! assert!(!chosen.contains(&"broken"));
//! # Ok::<(), forgettable::sampling::InvalidWeight>(())
//! ```

mod distinct;
mod pool;
mod reservoir;
mod sum_tree;

use std::cmp::Ordering;

pub use distinct::DistinctReservoir;
pub use pool::Pool;
pub use reservoir::{Reservoir, sample};
pub(crate) use sum_tree::SumTree;

/// A weight that is negative, infinite or not a number.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("item {index} has weight {weight:?}; a weight must be finite and not negative")]
#[non_exhaustive]
pub struct InvalidWeight {
    /// The item's index in the input, from 0.
    pub index: u64,
    /// The weight that was refused.
    pub weight: f64,
}

#[inline]
fn check_weight(weight: f64, index: u64) -> Result<(), InvalidWeight> {
    if (0.0..=f64::MAX).contains(&weight) {
        Ok(())
    } else {
        Err(InvalidWeight { index, weight })
    }
}

/// An item's A-Res key; larger is drawn earlier.
///
/// The paper's `ln(u) / weight` overflows for extreme weights. This is `ln(weight) - ln(-ln u)`,
/// which sorts the same way and stays within a few hundred of zero.
#[derive(Clone, Copy, Debug)]
struct Key(f64);

impl Key {
    /// `exponential` is `-ln u`.
    fn new(log_weight: f64, exponential: f64) -> Self {
        Self(log_weight - exponential.max(f64::MIN_POSITIVE).ln())
    }
}

impl Ord for Key {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.total_cmp(&other.0)
    }
}

impl PartialOrd for Key {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Key {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Key {}

/// `ln(e^a + e^b)`, for sums that would overflow or lose their small terms.
pub(crate) fn log_add(a: f64, b: f64) -> f64 {
    let (high, low) = if a > b { (a, b) } else { (b, a) };
    if low == f64::NEG_INFINITY {
        return high;
    }
    high + (low - high).exp().ln_1p()
}
