//! Scores a step's total against the forecast: alone, with the steps before it, and as a silence.

use super::codec::{narrow, stored};
use super::forecast::Expected;
use super::noise::{
    Noise, Sample, Window, bisect, deviation, least_count, least_mean, line, weaker,
};
use super::tuning::{Span, tuning};

/// A value each for the step alone, the short window and the long window.
pub(super) type Horizons = [f64; 3];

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

fn half_lives() -> [f64; 2] {
    [tuning().short_window, tuning().long_window]
}

impl Volume {
    pub(super) fn least_noisy() -> Self {
        Self {
            noise: Noise::LEAST,
            windows: [Noise::LEAST; 2].map(Window::with_noise),
            ..Self::default()
        }
    }

    fn line(&self, span: &Span, expected: &Expected) -> f64 {
        line(span) * self.noise.widening(expected.crowding)
    }

    /// What a step adds to the windows. A brief habit excuses one large step, but not hours of
    /// smaller ones, so what it excuses still counts for a little.
    fn sample(&self, span: &Span, expected: &Expected, count: f64) -> Sample {
        let mean = expected.mean.max(least_mean(span));
        let beyond = |least: f64, most: f64| count - count.max(least).min(most.max(mean));
        let unexcused = beyond(expected.briefly.0, expected.briefly.1);
        let excused = beyond(expected.least, expected.most) - unexcused;
        let little = tuning().clip * (self.noise.clump() * mean).sqrt();
        // The noise around a large habit is large too, and must not count in full against a small mean.
        let weight = (tuning().large_habit * mean / (count - unexcused).max(mean)).min(1.0);
        Sample {
            count,
            mean,
            excess: unexcused * weight + excused.max(-little).min(little),
        }
    }

    /// The score of one step by itself, where 1 and -1 are the alarm lines.
    pub(super) fn score_alone(&self, span: &Span, expected: &Expected, count: f64) -> f64 {
        let nearest = count
            .max(expected.briefly.0)
            .min(expected.briefly.1.max(least_mean(span)));
        let allowed =
            self.noise.deviation(count, nearest) / self.line(span, expected) / tuning().allowance;
        weaker(self.score_strictly(span, expected, count), allowed)
    }

    /// The same against the forecast itself, with nothing else allowed.
    pub(super) fn score_strictly(&self, span: &Span, expected: &Expected, count: f64) -> f64 {
        self.noise
            .deviation(count, expected.mean.max(least_mean(span)))
            / self.line(span, expected)
    }

    /// The scores of the step alone and of the windows that it ends.
    pub(super) fn scores(&self, span: &Span, expected: &Expected, count: f64) -> Horizons {
        // After this long, no event is the new normal.
        if count == 0.0 && self.empty_steps >= span.lasting_steps() {
            return [0.0; 3];
        }
        let (line, step) = (
            self.line(span, expected),
            self.sample(span, expected, count),
        );
        let own_line = line * tuning().own_deviations / tuning().deviations;
        let (mut scores, mut shorter) = ([self.score_alone(span, expected, count), 0.0, 0.0], step);
        for ((window, half_life), score) in
            self.windows.iter().zip(half_lives()).zip(&mut scores[1..])
        {
            let sums = window.with(span, half_life, step);
            if shorter.bears_out(&sums) {
                *score = self.noise.score(sums, line);
                // Until its drift is known a window is judged by the noise of single steps alone.
                // If that raises alarms, they raise its line.
                if span.knows_drift() {
                    *score = weaker(*score, window.noise.score(sums, own_line));
                }
            }
            shorter = sums;
        }
        if count == 0.0 {
            scores[1] = scores[1].min(self.silence(span, expected) / line);
        }
        scores
    }

    /// The score of any number of steps together, by the greater of the noises.
    pub(super) fn score_of_sum(&self, span: &Span, count: f64, mean: f64) -> f64 {
        let clump = self.noise.clump().max(self.windows[1].noise.clump());
        deviation(count, mean, clump * mean).abs() / line(span)
    }

    /// The deviation of all the empty steps since the last event, this span included.
    fn silence(&self, span: &Span, expected: &Expected) -> f64 {
        let missing = f64::from(self.missing) + expected.least * span.count();
        let variance = self.windows[0].noise.clump() * missing;
        deviation(
            0.0,
            missing,
            variance.max(missing + (tuning().silence_doubt * missing).powi(2)),
        )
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

    /// Adds a span to the evidence, and learns the noise from it if it `teaches`. One that
    /// `is_far` from the forecast speaks for itself, and would only echo in the windows.
    pub(super) fn add(
        &mut self,
        span: &Span,
        expected: &Expected,
        count: f64,
        is_far: bool,
        teaches: bool,
    ) {
        let mut sample = self.sample(span, expected, count);
        // The steps of a burst that is still gathering evidence must not raise their own line.
        if teaches && (span.is_learning() || !self.windows[0].is_high(&self.noise)) {
            self.noise.learn(span, sample, 1.0);
        }
        if is_far {
            (sample.count, sample.excess) = (sample.mean, 0.0);
        }
        for (window, half_life) in self.windows.iter_mut().zip(half_lives()) {
            window.add(span, half_life, sample, teaches);
        }
        if count > 0.0 {
            (self.empty_steps, self.missing) = (0, 0.0);
        } else {
            self.empty_steps += span.steps;
            self.missing = narrow(f64::from(self.missing) + expected.least * span.count());
        }
    }

    /// Forgets the evidence so far.
    pub(super) fn clear(&mut self) {
        self.windows.iter_mut().for_each(Window::clear);
        self.missing = 0.0;
    }
}
