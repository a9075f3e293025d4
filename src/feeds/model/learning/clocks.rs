//! How far a catalog's counts have faded.
//!
//! A count is stored multiplied by e to the power of a clock's exponent at the time of its event.
//! Nothing then has to be rewritten as time passes, or when a half-life is changed.

use super::CatalogPolicy;

/// What fades at which half-life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clock {
    Popularity = 0,
    Related = 1,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Clocks {
    /// The time at which the exponents held.
    pub since: f64,
    /// Both have one number for each [`Clock`].
    pub exponents: [f64; 2],
    pub rates: [f64; 2],
}

impl Clocks {
    pub(crate) fn starting(since: f64, policy: &CatalogPolicy) -> Self {
        Self {
            since,
            exponents: [0.0; 2],
            rates: [policy.half_life.rate(), policy.related_half_life.rate()],
        }
    }

    /// Stops the clocks for as much of a lull between two clicks as is over a half-life. What an old
    /// log taught is then kept until new clicks outweigh it. `learn.lua` does the same.
    pub(super) fn skip_lull(&mut self, seconds: f64) {
        self.since += (seconds - std::f64::consts::LN_2 / self.rates[0]).max(0.0);
    }

    pub(crate) fn exponent(&self, clock: Clock, time: f64) -> f64 {
        self.exponents[clock as usize] + self.rates[clock as usize] * (time - self.since)
    }
}
