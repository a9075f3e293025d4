//! Scores a step's total against the forecast: alone, with the steps before it, and as a silence.

use super::codec::{narrow, stored};
use super::forecast::Expected;
use super::noise::{Noise, Sample, Window, bisect, deviation, least_count, least_mean, line};
use super::tuning::Span;

/// Over the hours that a silence may take to show, the forecast may be off by this share. That
/// puts the line at about 90 missing events, so a quiet distribution never falls silent.
const SILENCE_DOUBT: f64 = 0.5;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Volume {
    /// Of single steps.
    pub noise: Noise,
    windows: [Window; 2],
    /// The empty steps since the last event, and the least that they should have counted.
    pub empty_steps: i64,
    missing: f32,
}
stored!(Volume: noise, windows, empty_steps, missing);

fn half_lives(span: &Span) -> [f64; 2] {
    [span.tuning.short_window, span.tuning.long_window]
}

fn sample(span: &Span, expected: &Expected, count: f64) -> Sample {
    let mean = expected.mean.max(least_mean(span));
    let nearest = count.clamp(expected.least.min(mean), expected.most.max(mean));
    Sample {
        count,
        mean,
        // The noise around a large habit is large too, and must not count in full against a small mean.
        excess: (count - nearest) * (mean / nearest).min(1.0),
    }
}

impl Volume {
    pub(super) fn least_noisy() -> Self {
        let mut volume = Self {
            noise: Noise::LEAST,
            ..Self::default()
        };
        volume
            .windows
            .iter_mut()
            .for_each(|window| window.noise = Noise::LEAST);
        volume
    }

    /// The score of one step by itself, where 1 and -1 are the alarm lines.
    pub(super) fn score_alone(&self, span: &Span, expected: &Expected, count: f64) -> f64 {
        let nearest = count.clamp(expected.least, expected.most.max(least_mean(span)));
        self.noise.deviation(count, nearest) / line(span, 0.0)
    }

    /// The same against the forecast itself, with nothing else allowed.
    pub(super) fn score_strictly(&self, span: &Span, expected: &Expected, count: f64) -> f64 {
        self.noise
            .deviation(count, expected.mean.max(least_mean(span)))
            / line(span, 0.0)
    }

    /// The highest score of the step alone and of the windows that it ends. A window counts only
    /// if the step leans the same way.
    pub(super) fn score(&self, span: &Span, expected: &Expected, count: f64) -> f64 {
        let sample = sample(span, expected, count);
        // After this long, no event is the new normal.
        if sample.excess == 0.0 || (count == 0.0 && self.empty_steps >= span.lasting_steps()) {
            return 0.0;
        }
        let windows = self.windows.iter().zip(half_lives(span));
        let scores = windows.map(|(window, half_life)| window.score(span, half_life, sample));
        let silence = if count == 0.0 {
            self.silence(span, expected)
        } else {
            0.0
        };
        let sign = sample.excess.signum();
        let scores = scores.chain([self.score_alone(span, expected, count), silence]);
        sign * scores.map(|score| score * sign).fold(0.0, f64::max)
    }

    fn silence(&self, span: &Span, expected: &Expected) -> f64 {
        let missing = f64::from(self.missing) + expected.least * span.count();
        let variance = self.windows[1].noise.variance(missing);
        let variance = variance.max(missing + (SILENCE_DOUBT * missing).powi(2));
        deviation(0.0, missing, variance) / line(span, 0.0)
    }

    /// The counts at which one step by itself scores `-fall` and `rise`.
    pub(super) fn band(
        &self,
        span: &Span,
        expected: &Expected,
        fall: f64,
        rise: f64,
    ) -> (f64, f64) {
        let is_low = |count| self.score_alone(span, expected, count) <= -fall;
        let low = if is_low(0.0) {
            bisect(expected.least, 0.0, is_low)
        } else {
            0.0
        };
        let is_high = |count| self.score_alone(span, expected, count) >= rise;
        (low, least_count(expected.most, is_high))
    }

    /// Adds a span to the evidence, which is kept up to the score `most`.
    pub(super) fn add(&mut self, span: &Span, expected: &Expected, count: f64, most: f64) {
        let mut sample = sample(span, expected, count);
        // A step that speaks for itself would only echo in the windows.
        if !span.is_learning() && self.score_strictly(span, expected, count).abs() >= most {
            sample.count = sample.mean;
            if self.score_alone(span, expected, count).abs() >= most {
                sample.excess = 0.0;
            }
        }
        for (window, half_life) in self.windows.iter_mut().zip(half_lives(span)) {
            window.add(span, half_life, sample, most);
        }
        if count > 0.0 {
            (self.empty_steps, self.missing) = (0, 0.0);
        } else {
            self.empty_steps += span.steps;
            self.missing = narrow(f64::from(self.missing) + expected.least * span.count());
        }
    }

    /// Learns the noise from the span that was added last.
    pub(super) fn learn(&mut self, span: &Span, expected: &Expected, count: f64) {
        let mean = expected.mean.max(least_mean(span));
        self.noise.learn(span, count, mean, line(span, 0.0));
        for window in &mut self.windows {
            window.learn(span);
        }
    }

    /// Forgets the evidence so far.
    pub(super) fn clear(&mut self) {
        self.windows.iter_mut().for_each(Window::clear);
        self.missing = 0.0;
    }
}
