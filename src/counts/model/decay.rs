//! How counts fade.
//!
//! Every observation lives for an exponentially distributed time. [`HalfLife::expected`] returns
//! the mean of what is left after a while, and [`HalfLife::draw`] one random outcome.
//!
//! ```
//! use std::time::Duration;
//! use forgettable::decay::HalfLife;
//!
//! let half_life: HalfLife = "1h".parse()?;
//! let two_hours = Duration::from_secs(7_200);
//! assert!((half_life.expected(1_000.0, two_hours) - 250.0).abs() < 1e-9);
//! assert!(half_life.draw(1_000.0, two_hours, &mut rand::rng()) <= 1_000.0);
//! # Ok::<(), forgettable::Error>(())
//! ```

use std::f64::consts::LN_2;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use rand::{Rng, RngExt};
use rand_distr::{Binomial, Distribution, Poisson};

use crate::error::{Error, Result};
use crate::limits::EXACT_COUNTS_END;
use crate::time::{LONGEST_SECONDS, format_duration, parse_duration};

/// Up to this many expected forget events are played out one by one.
const MOST_EVENTS_PLAYED: f64 = 32.0;
/// `Binomial` is biased for chances below this, where Poisson is as good as exact.
const RARE: f64 = 1e-9;

/// The time after which half of the observations are forgotten.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HalfLife(Option<Duration>);

impl HalfLife {
    /// Nothing is forgotten.
    pub const NEVER: Self = Self(None);
    pub(crate) const HOUR: Self = Self(Some(Duration::from_secs(3_600)));

    /// A half-life of the given length.
    ///
    /// # Errors
    /// If it is under a second or over a century.
    pub fn new(duration: Duration) -> Result<Self> {
        if (1.0..=LONGEST_SECONDS).contains(&duration.as_secs_f64()) {
            return Ok(Self(Some(duration)));
        }
        Err(Error::invalid(format!(
            "a half-life of {} is out of range; give 1s to 100 years, or never",
            format_duration(duration)
        )))
    }

    /// Its length, or `None` for [`HalfLife::NEVER`].
    pub fn duration(self) -> Option<Duration> {
        self.0
    }

    /// λ: the rate, per second, at which each observation is forgotten.
    pub fn rate(self) -> f64 {
        self.0.map_or(0.0, |length| LN_2 / length.as_secs_f64())
    }

    /// The mean of what is left of `count` after `elapsed`.
    pub fn expected(self, count: f64, elapsed: Duration) -> f64 {
        count * (-self.rate() * elapsed.as_secs_f64()).exp()
    }

    /// Draws how many of `count` observations are left after `elapsed`.
    ///
    /// The result is a whole number whose mean is [`HalfLife::expected`]; for a whole `count` it
    /// is binomial. A count that is negative or not a number is taken as 0.
    pub fn draw<R: Rng + ?Sized>(self, count: f64, elapsed: Duration, rng: &mut R) -> f64 {
        let whole = round_randomly(count.max(0.0), rng);
        survivors(whole, self.rate() * elapsed.as_secs_f64(), rng)
    }

    /// Its length in seconds, infinite for [`HalfLife::NEVER`].
    pub(crate) fn seconds(self) -> f64 {
        self.0.map_or(f64::INFINITY, |length| length.as_secs_f64())
    }

    pub(crate) fn from_seconds(seconds: f64) -> Option<Self> {
        if seconds == f64::INFINITY {
            return Some(Self::NEVER);
        }
        Self::new(Duration::try_from_secs_f64(seconds).ok()?).ok()
    }

    /// What a steady stream of one event a second adds up to after `seconds`.
    pub(crate) fn exposure(self, seconds: f64) -> f64 {
        match self.rate() {
            0.0 => seconds,
            rate => -(-rate * seconds).exp_m1() / rate,
        }
    }
}

impl FromStr for HalfLife {
    type Err = Error;

    /// Reads `never`, a duration such as `90s` or `7d`, or a number of seconds.
    fn from_str(text: &str) -> Result<Self> {
        if text.trim().eq_ignore_ascii_case("never") {
            return Ok(Self::NEVER);
        }
        Self::new(parse_duration(text)?)
    }
}

impl fmt::Display for HalfLife {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(length) => out.write_str(&format_duration(length)),
            None => out.write_str("never"),
        }
    }
}

/// Rounds up with a chance equal to the fraction, which keeps the mean.
pub(crate) fn round_randomly<R: Rng + ?Sized>(count: f64, rng: &mut R) -> f64 {
    let whole = count.floor();
    let up = count > whole && rng.random::<f64>() < count - whole;
    whole + f64::from(up)
}

/// How many of `count` whole observations outlive `lifetimes` mean lifetimes.
pub(super) fn survivors<R: Rng + ?Sized>(count: f64, lifetimes: f64, rng: &mut R) -> f64 {
    if count == 0.0 || lifetimes <= 0.0 {
        return count;
    }
    let survival = (-lifetimes).exp();
    if count > EXACT_COUNTS_END {
        return round_randomly(count * survival, rng);
    }
    if count * lifetimes <= MOST_EVENTS_PLAYED {
        // An event that strikes an observation already forgotten has no effect. Subtracting
        // the number of events instead would forget far too much.
        let events = poisson(count * lifetimes, rng) as u64;
        let mut alive = count;
        for _ in 0..events {
            alive -= f64::from(rng.random::<f64>() * count < alive);
        }
        return alive;
    }
    if survival < 0.5 {
        binomial(count, survival, rng)
    } else {
        count - binomial(count, -(-lifetimes).exp_m1(), rng)
    }
}

/// A Poisson draw for any mean: 0 gives 0, and one too large to draw is its own outcome.
pub(crate) fn poisson<R: Rng + ?Sized>(mean: f64, rng: &mut R) -> f64 {
    Poisson::new(mean).map_or(mean, |law| law.sample(rng))
}

fn binomial<R: Rng + ?Sized>(trials: f64, chance: f64, rng: &mut R) -> f64 {
    match Binomial::new(trials as u64, chance) {
        Ok(law) if chance >= RARE => law.sample(rng) as f64,
        _ => poisson(trials * chance, rng).min(trials),
    }
}
