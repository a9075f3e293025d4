//! Sums of scores that neither overflow nor lose tiny scores, and picks in proportion to them.

use rand::{Rng, RngExt};

/// A sum of scores, as a multiple of a power of two that is close to the largest of them.
///
/// Scaling by a power of two is exact, so the sum is what plain addition would give, wherever that
/// does not overflow. Logarithms would do as well, at many times the cost.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Weight {
    unit: f64,
    multiple: f64,
}

impl Weight {
    pub(super) fn of_scores(scores: impl Iterator<Item = f64> + Clone) -> Self {
        const EXPONENT_BITS: u64 = 0x7FF << 52;
        let largest = scores.clone().fold(0.0, f64::max);
        if largest == 0.0 {
            return Self::default();
        }
        let unit = f64::from_bits(largest.to_bits() & EXPONENT_BITS).max(f64::MIN_POSITIVE);
        let multiple = scores_in(unit, scores).sum();
        Self { unit, multiple }
    }

    pub(super) fn sum(parts: &[Self]) -> Self {
        let unit = parts.iter().map(|part| part.unit).fold(0.0, f64::max);
        if unit == 0.0 {
            return Self::default();
        }
        let multiple = parts_in(unit, parts).sum();
        Self { unit, multiple }
    }

    pub(super) fn is_zero(self) -> bool {
        self.unit == 0.0
    }

    pub(super) fn ln(self) -> f64 {
        self.unit.ln() + self.multiple.ln()
    }

    /// The sum as a plain number, or the largest finite one.
    pub(super) fn saturated(self) -> f64 {
        (self.unit * self.multiple).min(f64::MAX)
    }

    /// The index of one of the scores that this is the sum of, in proportion to its size.
    pub(super) fn pick_score(
        self,
        scores: impl Iterator<Item = f64>,
        rng: &mut impl Rng,
    ) -> Option<usize> {
        self.pick(scores_in(self.unit, scores), rng)
    }

    /// The index of one of the parts that this is the sum of, in proportion to its size.
    pub(super) fn pick_part(self, parts: &[Self], rng: &mut impl Rng) -> Option<usize> {
        self.pick(parts_in(self.unit, parts), rng)
    }

    /// The running sum repeats the additions that gave `multiple`, so it always passes the target.
    fn pick(self, mut terms: impl Iterator<Item = f64>, rng: &mut impl Rng) -> Option<usize> {
        let target = rng.random::<f64>() * self.multiple;
        let mut running = 0.0;
        terms.position(|term| {
            running += term;
            running > target
        })
    }
}

fn scores_in(unit: f64, scores: impl Iterator<Item = f64>) -> impl Iterator<Item = f64> {
    let scale = unit.recip();
    scores.map(move |score| score * scale)
}

fn parts_in(unit: f64, parts: &[Weight]) -> impl Iterator<Item = f64> {
    let scale = unit.recip();
    parts
        .iter()
        .map(move |part| part.unit * scale * part.multiple)
}
