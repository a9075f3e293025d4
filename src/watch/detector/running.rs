//! Running numbers, kept as narrow in memory as in Redis, so that a detector that was stored goes
//! on exactly as one that was not.

use super::codec::{narrow, stored};

/// Less than this stands for nothing in a quotient.
pub(super) const NEXT_TO_NOTHING: f64 = 1e-9;

/// A running mean.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Mean {
    value: f32,
}
stored!(Mean: value);

impl Mean {
    pub(super) fn new(value: f64) -> Self {
        let value = narrow(value);
        Self { value }
    }

    pub(super) fn get(self) -> f64 {
        self.value.into()
    }

    /// What it would be after a sample of this weight.
    pub(super) fn with(self, sample: f64, weight: f64) -> f64 {
        self.get() + weight * (sample - self.get())
    }

    pub(super) fn learn(&mut self, sample: f64, weight: f64) {
        *self = Self::new(self.with(sample, weight));
    }
}

/// The quotient of two faded sums.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Ratio {
    above: f32,
    below: f32,
}
stored!(Ratio: above, below);

impl Ratio {
    pub(super) fn new(value: f64, weight: f64) -> Self {
        Self {
            above: narrow(value * weight),
            below: narrow(weight),
        }
    }

    /// Multiplies both sums.
    pub(super) fn reweigh(&mut self, factor: f64) {
        self.add(1.0 - factor, 0.0, 0.0);
    }

    pub(super) fn get(&self) -> Option<f64> {
        (self.below > 0.0).then(|| f64::from(self.above) / f64::from(self.below))
    }

    /// Fades both sums by `weight`, and adds to them.
    pub(super) fn add(&mut self, weight: f64, above: f64, below: f64) {
        self.above = narrow(f64::from(self.above) * (1.0 - weight) + above);
        self.below = narrow(f64::from(self.below) * (1.0 - weight) + below);
    }

    pub(super) fn weight(&self) -> f64 {
        self.below.into()
    }

    pub(super) fn sum(&self) -> f64 {
        self.above.into()
    }

    pub(super) fn set(&mut self, value: f64) {
        self.above = narrow(f64::from(self.below) * value);
    }

    pub(super) fn scale(&mut self, factor: f64) {
        self.above = narrow(f64::from(self.above) * factor);
    }
}

/// A number that is not negative, in 16 bits: a float with 8 bits of fraction, exact to 0.2%.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Coarse {
    bits: u16,
}
stored!(Coarse: bits);

impl Coarse {
    pub(super) const UNKNOWN: Self = Self { bits: u16::MAX };

    pub(super) fn new(value: f64) -> Self {
        let bits = ((narrow(value.max(0.0)).to_bits() + (1 << 14)) >> 15) as u16;
        Self { bits }
    }

    pub(super) fn known(self) -> Option<f64> {
        (self.bits < 0xff00).then(|| f32::from_bits(u32::from(self.bits) << 15).into())
    }

    pub(super) fn get(self) -> f64 {
        self.known().unwrap_or(0.0)
    }
}
