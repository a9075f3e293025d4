//! How far a count ordinarily strays from what was expected, and how unusual a given count is.
//!
//! Counts are taken as negative binomial. Unlike the normal or the Poisson, it has the long upper
//! tail of clumped traffic, and it serves from one event a day to millions a step.

use std::f64::consts::LN_2;

use super::codec::{narrow, stored};
use super::tuning::{DAY, Span, tuning};

/// The negative binomial deviance of `count`, and the shape of that law.
fn deviance(count: f64, mean: f64, variance: f64) -> (f64, f64) {
    let shape = mean * mean / (variance - mean).max(mean * tuning().least_clumping);
    let term = |count: f64, mean: f64| {
        if count > 0.0 {
            count * (count / mean).ln() - (count - mean)
        } else {
            mean
        }
    };
    let deviance = 2.0 * (term(count, mean) - term(count + shape, mean + shape));
    (deviance.max(0.0), shape)
}

/// How many standard deviations `count` is from `mean`, with the sign of the difference: the
/// signed root of the deviance.
pub(super) fn deviation(count: f64, mean: f64, variance: f64) -> f64 {
    if mean <= 0.0 {
        return 0.0;
    }
    let (deviance, shape) = deviance(count, mean, variance);
    if count < mean {
        return -deviance.sqrt();
    }
    // Where most steps are empty, it is already unusual that a step has any event. The deviance
    // leaves that out. It is added by degrees, so that a lone event still scores little.
    let any = -(-shape * (mean / shape).ln_1p()).exp_m1();
    (deviance + deviance.min(-2.0 * any.ln())).sqrt()
}

/// The one nearer to zero, or zero if they differ in sign.
pub(super) fn weaker(a: f64, b: f64) -> f64 {
    a.max(b.min(0.0)).min(b.max(0.0))
}

/// The least count above `from` at which `passes` holds, which it must do for all greater ones.
pub(super) fn least_count(from: f64, passes: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut reach) = (from, from.sqrt().max(1.0));
    while !passes(from + reach) && reach < 1e30 {
        low = from + reach;
        reach *= 4.0;
    }
    bisect(low, from + reach, passes)
}

/// The point between the two at which `passes` begins to hold.
pub(super) fn bisect(mut failing: f64, mut passing: f64, passes: impl Fn(f64) -> bool) -> f64 {
    for _ in 0..16 {
        let middle = (failing + passing) / 2.0;
        *(if passes(middle) {
            &mut passing
        } else {
            &mut failing
        }) = middle;
    }
    passing
}

/// The least that is expected of a step, for scoring: one event a day.
pub(super) fn least_mean(span: &Span) -> f64 {
    span.seconds / DAY
}

/// Decayed sums that give the variance of a count from its mean.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Noise {
    squared_errors: f32,
    means: f32,
}
stored!(Noise: squared_errors, means);

impl Noise {
    /// That of very many events which were all as expected.
    pub(super) const LEAST: Self = Self {
        squared_errors: 0.0,
        means: 1e9,
    };

    /// The variance over the mean.
    pub(super) fn clump(&self) -> f64 {
        let errors = f64::from(self.squared_errors) + tuning().prior_clump * tuning().prior_events;
        (errors / (f64::from(self.means).max(0.0) + tuning().prior_events))
            .max(1.0 + tuning().least_clumping)
    }

    /// How much wider the line is at a time that is `crowding` times as busy as the average. Noise
    /// beyond that of clumps comes from swings of the rate, whose variance grows with its square.
    pub(super) fn widening(&self, crowding: f64) -> f64 {
        let swings = (1.0 - tuning().prior_clump / self.clump()).max(0.0);
        (1.0 + tuning().crowding * swings * (crowding - 1.0).max(0.0)).sqrt()
    }

    /// The events that it was measured over.
    pub(super) fn events(&self) -> f64 {
        self.means.into()
    }

    pub(super) fn deviation(&self, count: f64, mean: f64) -> f64 {
        deviation(count, mean, self.clump() * mean)
    }

    /// The count that is learned in place of `count`: one that is not too far from `mean`.
    pub(super) fn clip(&self, span: &Span, count: f64, mean: f64) -> f64 {
        let deviations = deviance(count, mean, self.clump() * mean).0.sqrt();
        if deviations > tuning().clip && !span.is_learning() {
            mean + (count - mean) * tuning().clip / deviations
        } else {
            count
        }
    }

    /// Learns one step's count, or that of each step in a run. A large error that was allowed
    /// for, such as a first weekend, is no noise. A window stands for several `steps`, and
    /// weighs as one of them.
    pub(super) fn learn(&mut self, span: &Span, sample: Sample, steps: f64) {
        let Sample {
            count,
            mean,
            excess,
        } = sample;
        let clipped = self.clip(span, count, mean);
        if clipped != count && excess.abs() < (count - mean).abs() / 2.0 {
            return;
        }
        let kept = span.kept(span.noise_steps(), mean / steps, tuning().noise_events);
        let add =
            |sum: f32, value: f64| narrow(f64::from(sum) * kept + value * span.count() / steps);
        self.squared_errors = add(self.squared_errors, (clipped - mean).powi(2));
        self.means = add(self.means, mean);
    }

    /// A window's score, where 1 and -1 are the lines at `deviations`. The count must pass the line from
    /// the mean, and most of it from whatever else was allowed.
    pub(super) fn score(&self, sample: Sample, deviations: f64) -> f64 {
        // A window weighs its latest step up to twice. Where one clump can fill it, that clump
        // must not pass for one twice the size.
        let clump = self.clump();
        let variance = sample.mean * clump * (1.0 + (1.0 + sample.mean / clump).powi(-2));
        let of = |count: f64| deviation(count.max(0.0), sample.mean, variance) / deviations;
        let strict = of(sample.count);
        if sample.excess == sample.count - sample.mean {
            strict
        } else {
            weaker(strict, of(sample.mean + sample.excess) / tuning().allowance)
        }
    }
}

/// The alarm line, in deviations. Noise that was measured over few steps is uncertain, which
/// widens the line as in Student's t.
pub(super) fn line(span: &Span) -> f64 {
    let line = span.deviations();
    line * (1.0 + (line * line + 1.0) / (4.0 * (span.age as f64).max(1.0)))
}

/// A count beside what was expected of it: of a step, of each step of a run, or of a window.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub count: f64,
    pub mean: f64,
    /// How far the count is outside all that could be expected; negative if below.
    pub excess: f64,
}

impl Sample {
    /// Whether this still departs at least half as far as the longer `window` does. Without
    /// that, a window would go on scoring long after an incident had ended.
    pub(super) fn bears_out(&self, window: &Self) -> bool {
        let (own, other) = (
            self.count / self.mean - 1.0,
            window.count / window.mean - 1.0,
        );
        own * other.signum() >= other.abs() / 2.0
    }
}

/// The last few steps together, each weighing less by its age.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Window {
    error: f32,
    mean: f32,
    excess: f32,
    pub noise: Noise,
}
stored!(Window: error, mean, excess, noise);

impl Window {
    /// An empty window whose noise is already known.
    pub(super) fn with_noise(noise: Noise) -> Self {
        Self {
            noise,
            ..Self::default()
        }
    }

    /// The window's sums with a span added. The weights are scaled so that a sum of independent
    /// counts has the same variance over its mean as one of them.
    pub(super) fn with(&self, span: &Span, half_life: f64, sample: Sample) -> Sample {
        let each = (-1.0 / half_life).exp2();
        let kept = if span.steps == 1 {
            each
        } else {
            each.powf(span.count())
        };
        let weight = (1.0 + each) * (1.0 - kept) / (1.0 - each);
        let add = |sum: f32, value: f64| f64::from(sum) * kept + value * weight;
        let mean = add(self.mean.max(0.0), sample.mean);
        Sample {
            count: (mean + add(self.error, sample.count - sample.mean)).max(0.0),
            mean,
            excess: add(self.excess, sample.excess),
        }
    }

    /// Adds a span, and learns the noise from it if it `teaches`.
    pub(super) fn add(&mut self, span: &Span, half_life: f64, sample: Sample, teaches: bool) {
        let sums = self.with(span, half_life, sample);
        (self.error, self.mean, self.excess) = (
            narrow(sums.count - sums.mean),
            narrow(sums.mean),
            narrow(sums.excess),
        );
        if teaches {
            self.noise.learn(span, sums, 2.0 * half_life / LN_2);
        }
    }

    /// Whether the last few steps have had more events than `noise` accounts for.
    pub(super) fn is_high(&self, noise: &Noise) -> bool {
        let mean = f64::from(self.mean);
        self.excess > 0.0 && noise.deviation(mean + f64::from(self.excess), mean) > tuning().clip
    }

    /// Forgets the evidence so far.
    pub(super) fn clear(&mut self) {
        (self.error, self.excess) = (0.0, 0.0);
    }
}
