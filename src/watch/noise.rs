//! How far a count ordinarily strays from what was expected, and how unusual a given count is.
//!
//! Counts are taken as negative binomial. Unlike the normal or the Poisson, it has the long upper
//! tail of clumped traffic, and it serves from one event a day to millions a step.

use super::codec::{narrow, stored};
use super::tuning::{DAY, Span};

/// The variance is at least this many times the mean. Real events are never quite independent.
const LEAST_CLUMP: f64 = 1.5;
/// Until a distribution has shown its own, its variance is taken as this many times the mean,
const PRIOR_CLUMP: f64 = 4.0;
/// with the weight of this many events.
const PRIOR_EVENTS: f64 = 20.0;
/// The noise of a quiet distribution is measured over at least this many events.
const NOISE_EVENTS: f64 = 500.0;

/// How many standard deviations `count` is from `mean`, with the sign of the difference: the
/// signed root of the negative binomial deviance.
pub(super) fn deviation(count: f64, mean: f64, variance: f64) -> f64 {
    if mean <= 0.0 {
        return 0.0;
    }
    let shape = mean * mean / (variance - mean).max(mean * (LEAST_CLUMP - 1.0));
    let own = if count > 0.0 {
        count * (count / mean).ln()
    } else {
        0.0
    };
    let deviance = 2.0 * (own - (count + shape) * ((count - mean) / (mean + shape)).ln_1p());
    let deviance = deviance.max(0.0);
    if count < mean {
        return -deviance.sqrt();
    }
    // Where most steps are empty, it is already unusual that a step has any event. The deviance
    // leaves that out. It is added by degrees, so that a lone event still scores little.
    let any = -(-shape * (mean / shape).ln_1p()).exp_m1();
    (deviance + deviance.min(-2.0 * any.ln())).sqrt()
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
    squared_means: f32,
}
stored!(Noise: squared_errors, means, squared_means);

impl Noise {
    /// That of very many events which were all as expected.
    pub(super) const LEAST: Self = Self {
        squared_errors: 0.0,
        means: 1e9,
        squared_means: 1e9,
    };

    /// The variance over the mean.
    pub(super) fn clump(&self) -> f64 {
        let errors = f64::from(self.squared_errors) + PRIOR_CLUMP * PRIOR_EVENTS;
        (errors / (f64::from(self.means) + PRIOR_EVENTS)).max(LEAST_CLUMP)
    }

    /// The events that it was measured over.
    pub(super) fn events(&self) -> f64 {
        self.means.into()
    }

    /// Clumps make the variance grow with the mean, and swings of the rate with its square. The
    /// sums cannot tell which it is, so the greater is taken, by day and by night.
    pub(super) fn variance(&self, mean: f64) -> f64 {
        let excess = f64::from(self.squared_errors - self.means);
        let swing = excess / (f64::from(self.squared_means) + 1.0);
        (self.clump() * mean).max(mean + swing * mean * mean)
    }

    pub(super) fn deviation(&self, count: f64, mean: f64) -> f64 {
        deviation(count, mean, self.variance(mean))
    }

    /// Learns one step's count, or that of each step in a run. An error counts as no more than
    /// would reach `line` deviations, so that one burst does not pass for noise.
    pub(super) fn learn(&mut self, span: &Span, count: f64, mean: f64, line: f64) {
        let beyond = |count| self.deviation(count, mean).abs() >= line;
        let count = match !span.is_learning() && beyond(count) {
            true => bisect(mean, count, beyond),
            false => count,
        };
        let kept = span.kept(span.noise_steps(), mean, NOISE_EVENTS);
        let add = |sum: &mut f32, value: f64| {
            *sum = narrow(f64::from(*sum) * kept + value * span.count());
        };
        add(&mut self.squared_errors, (count - mean).powi(2));
        add(&mut self.means, mean);
        add(&mut self.squared_means, mean * mean);
    }
}

/// The alarm line, in deviations, for a window of this half-life. Noise that was measured over
/// few windows is uncertain, which widens the line as in Student's t.
pub(super) fn line(span: &Span, half_life: f64) -> f64 {
    let steps = (span.age as f64).clamp(1.0, 2.0 * span.noise_steps());
    let windows = steps / (1.0 + half_life);
    let line = span.deviations();
    line * (1.0 + (line * line + 1.0) / (4.0 * windows))
}

/// A count beside what was expected of it, for one step or for each step of a run.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub count: f64,
    pub mean: f64,
    /// How far the count is outside all that could be expected; negative if below.
    pub excess: f64,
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
    /// Gives the sum with a span added. The weights are scaled so that the sum of Poisson counts
    /// has a variance equal to its mean, as one count has.
    fn adder(span: &Span, half_life: f64) -> impl Fn(f32, f64) -> f64 + use<> {
        let each = (-1.0 / half_life).exp2();
        let kept = if span.steps == 1 {
            each
        } else {
            each.powf(span.count())
        };
        let weight = (1.0 + each) * (1.0 - kept) / (1.0 - each);
        move |sum, value| f64::from(sum) * kept + value * weight
    }

    /// The window's departure with `sample` added, where 1 and -1 are the alarm lines.
    pub(super) fn score(&self, span: &Span, half_life: f64, sample: Sample) -> f64 {
        let add = Self::adder(span, half_life);
        let mean = add(self.mean, sample.mean);
        let count = (mean + add(self.excess, sample.excess)).max(0.0);
        self.noise.deviation(count, mean) / line(span, half_life)
    }

    /// Adds a span. Evidence beyond the score `most` is let go, or an incident would still
    /// score long after it had ended.
    pub(super) fn add(&mut self, span: &Span, half_life: f64, sample: Sample, most: f64) {
        let add = Self::adder(span, half_life);
        let mean = add(self.mean, sample.mean);
        let limit = most * line(span, half_life);
        let limited = |error: f64| {
            let beyond =
                |error: f64| self.noise.deviation((mean + error).max(0.0), mean).abs() > limit;
            narrow(if beyond(error) {
                bisect(0.0, error, beyond)
            } else {
                error
            })
        };
        (self.error, self.excess) = (
            limited(add(self.error, sample.count - sample.mean)),
            limited(add(self.excess, sample.excess)),
        );
        self.mean = narrow(mean);
    }

    /// Learns the noise from the window as it stands.
    pub(super) fn learn(&mut self, span: &Span) {
        let mean = f64::from(self.mean);
        let count = (mean + f64::from(self.error)).max(0.0);
        self.noise.learn(span, count, mean, f64::INFINITY);
    }

    /// Forgets the evidence so far.
    pub(super) fn clear(&mut self) {
        (self.error, self.excess) = (0.0, 0.0);
    }
}
