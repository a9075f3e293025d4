//! Seeded synthetic traffic, with daily and weekly cycles.

use std::f64::consts::TAU;
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::{Distribution, Gamma, Poisson, StandardNormal};

use super::{FIVE_MINUTES, anomalies};
use crate::watch::detector::span::{DAY, HOUR, WEEK};
use crate::watch::detector::{Anomaly, Step, step_index};

/// Monday, 2026-01-05, at midnight. Times in the tests are counted from it.
pub(super) const START: f64 = 1_767_571_200.0;
pub(super) const BINS: [&str; 6] = ["US", "GB", "DE", "BR", "JP", "new"];

/// Expected events in a step, for each of [`BINS`].
pub(super) type Rates = [f64; BINS.len()];

/// How events come together.
#[derive(Clone, Copy, Debug)]
pub(super) enum Clumping {
    /// Each comes alone.
    Poisson,
    /// They come in visits of a geometric size with this mean, each visit in one bin.
    Visits(f64),
    /// The rate of each step is off by a gamma factor with this deviation.
    Swings(f64),
    /// Visits of 2, and a lognormal factor with this deviation that drifts over about an hour.
    Drift(f64),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Traffic {
    pub step: Duration,
    /// The mean events of a weekday's step.
    pub rate: f64,
    pub clumping: Clumping,
    /// The share of that rate at each time.
    pub shape: fn(f64) -> f64,
    /// The time of the first step. Without one, each link is born at its own time of the first day.
    pub born: Option<f64>,
    pub days: f64,
    pub seed: u64,
}

/// The afternoon has four times the events of the night, and the weekend 0.6 of a weekday's.
pub(super) fn cycle(time: f64) -> f64 {
    let weekend = if (time / DAY).rem_euclid(7.0) >= 5.0 {
        0.6
    } else {
        1.0
    };
    weekend * (1.0 + 0.6 * (TAU * (time - 9.0 * HOUR) / DAY).sin())
}

/// Weekdays from 9 to 17, and a tenth of that at other times.
pub(super) fn office_hours(time: f64) -> f64 {
    let is_open = time % WEEK < 5.0 * DAY && (9.0..17.0).contains(&(time % DAY / HOUR));
    if is_open { 1.0 } else { 0.1 }
}

pub(super) fn closed_at_night(time: f64) -> f64 {
    f64::from((8.0..20.0).contains(&(time % DAY / HOUR)))
}

pub(super) fn flat(_: f64) -> f64 {
    1.0
}

pub(super) fn within(time: f64, from: f64, hours: f64) -> bool {
    (from..from + hours * HOUR).contains(&time)
}

pub(super) fn day(day: u32, hour: f64) -> f64 {
    f64::from(day) * DAY + hour * HOUR
}

impl Traffic {
    /// Steps of five minutes, in visits of three events.
    pub(super) fn new(rate: f64, days: f64, seed: u64) -> Self {
        Self {
            step: FIVE_MINUTES,
            rate,
            clumping: Clumping::Visits(3.0),
            shape: cycle,
            born: None,
            days,
            seed,
        }
    }

    /// The steps that have events. `plant` may change the rates at each time.
    pub(super) fn steps(&self, plant: impl Fn(f64, &mut Rates)) -> Vec<Step> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let (seconds, mut drift) = (self.step.as_secs_f64(), 0.0);
        let born = rng.random::<f64>() * DAY.min(self.days * DAY / 10.0);
        let first = (self.born.unwrap_or(born) / seconds) as i64;
        let steps = (first..(self.days * DAY / seconds) as i64).map(|number| {
            let time = number as f64 * seconds;
            let mut rates = [0.5, 0.25, 0.15, 0.07, 0.03, 0.0]
                .map(|share| share * self.rate * (self.shape)(time));
            plant(time, &mut rates);
            let (factor, visit) = match self.clumping {
                Clumping::Poisson => (1.0, 1.0),
                Clumping::Visits(size) => (1.0, size),
                Clumping::Swings(deviation) => {
                    (gamma(deviation.powi(-2), deviation.powi(2), &mut rng), 1.0)
                }
                Clumping::Drift(deviation) => {
                    let kept = (-seconds / HOUR).exp();
                    let shock: f64 = StandardNormal.sample(&mut rng);
                    drift = drift * kept + shock * (1.0 - kept * kept).sqrt();
                    ((deviation * drift).exp(), 2.0)
                }
            };
            let at = START + time + seconds / 2.0;
            let mut step = Step::new(step_index(at, self.step));
            for (bin, rate) in BINS.into_iter().zip(rates) {
                // A sum of geometric sizes is the number of visits plus a negative binomial.
                let visits = poisson(rate * factor / visit, &mut rng);
                let count = visits + poisson(gamma(visits, visit - 1.0, &mut rng), &mut rng);
                if count > 0.0 {
                    step.add(self.step, at, bin, count);
                }
            }
            step
        });
        steps.filter(|step| step.total > 0.0).collect()
    }

    /// The anomalies that are detected from the time `since` on.
    pub(super) fn anomalies(&self, since: f64, plant: impl Fn(f64, &mut Rates)) -> Vec<Anomaly> {
        let mut found = anomalies(self.step, &self.steps(plant));
        found.retain(|anomaly| anomaly.detected_at >= START + since);
        found
    }
}

fn poisson(mean: f64, rng: &mut Xoshiro256PlusPlus) -> f64 {
    Poisson::new(mean).map_or(0.0, |poisson| poisson.sample(rng))
}

fn gamma(shape: f64, scale: f64, rng: &mut Xoshiro256PlusPlus) -> f64 {
    Gamma::new(shape, scale).map_or(0.0, |gamma| gamma.sample(rng))
}

/// Multiplies every rate by `factor` for some hours.
pub(super) fn scaled(from: f64, hours: f64, factor: f64) -> impl Fn(f64, &mut Rates) {
    move |time, rates| {
        if within(time, from, hours) {
            *rates = rates.map(|rate| rate * factor);
        }
    }
}
