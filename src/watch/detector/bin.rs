//! One bin that is judged as a series of its own.
//!
//! Cycles of its own would take too many bytes. It follows those of the total as far as that has
//! proved right, and has one daily wave beside them, as a country in another time zone needs.

use std::f64::consts::TAU;

use super::codec::stored;
use super::departure::Signal;
use super::forecast::Expected;
use super::habits::Habits;
use super::learning::Context;
use super::precedents::Precedents;
use super::rating::Direction;
use super::running::{Mean, Ratio};
use super::series::{Excuse, Series};
use super::source::Source;
use super::span::{DAY, Span};
use super::tuning::tuning;

/// What is known of a span's total.
#[derive(Clone, Copy)]
pub(super) struct Whole<'a> {
    pub habits: &'a Habits,
    pub precedents: &'a Precedents,
    pub expected: Expected,
    pub count: f64,
    pub is_ordinary: bool,
    /// The factor by which a lasting change has just moved its level.
    pub rescaled: Option<f64>,
}

/// What the bins together tell one of them.
#[derive(Clone, Copy)]
pub(super) struct Others {
    pub phase: Phase,
    /// The sum of the means of all bins.
    pub usual_total: f64,
    /// The mean of the largest bin that is not tracked.
    pub newcomer: f64,
    /// The most that a bin may have had beyond what the step counted under its name.
    pub unnamed: f64,
}

/// What a bin says of a span.
pub(super) struct Said {
    pub source: Source,
    pub count: f64,
    pub signal: Signal,
    pub is_excused: bool,
    /// The side on which it is past its line, even if only because the total is.
    pub stands_out: Option<Direction>,
}

/// The cosine and the sine of the time of day.
pub(super) type Phase = [f64; 2];

pub(super) fn phase(span: &Span) -> Phase {
    let (sine, cosine) = (TAU * (span.middle() / DAY).fract()).sin_cos();
    if span.seconds < DAY / 2.0 {
        [cosine, sine]
    } else {
        [0.0; 2]
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Bin {
    pub source: Source,
    pub name: String,
    /// Recent events over recent steps.
    pub level: Ratio,
    /// How far it follows the total's cycles, by least squares.
    pub trust: Ratio,
    /// The parts of its wave, one for each of [`Phase`].
    pub wave: [Mean; 2],
    pub series: Series,
}
stored!(Bin: source, name, level, trust, wave, series);

impl Bin {
    /// A bin that is like this one, until it has shown its own level.
    pub(super) fn heir(&self) -> Self {
        Self {
            level: Ratio::new(self.level(), 1.0),
            series: self.series.heir(),
            ..self.clone()
        }
    }

    pub(super) fn level(&self) -> f64 {
        self.level.get().unwrap_or(0.0).max(0.0)
    }

    /// Whether it is neither departing nor at a level that is new.
    pub(super) fn is_calm(&self) -> bool {
        self.series.departure.is_none() && self.series.former.is_none()
    }

    fn wave(&self, phase: Phase) -> f64 {
        (1.0 + self.wave[0].get() * phase[0] + self.wave[1].get() * phase[1]).max(0.1)
    }

    /// Its mean where that of the total is `total`.
    pub(super) fn mean(&self, whole: &Expected, total: f64, phase: Phase) -> f64 {
        let trust = self.trust.get().unwrap_or(1.0).clamp(0.0, 1.5);
        let shape = whole.shape(total);
        self.level() * self.wave(phase) * (1.0 + trust * (shape - 1.0)).max(shape.min(1.0) / 2.0)
    }

    fn expect(&self, span: &Span, whole: &Whole, others: &Others) -> Expected {
        let total = &whole.expected;
        let mean_at = |bound: f64| self.mean(total, bound, others.phase);
        let mut expected = Expected::exactly(mean_at(total.mean), self.level());
        expected.doubt = total.doubt;
        // A busy day of the week may be the work of other bins.
        expected.allow((mean_at(total.least.min(total.simpler)) - others.unnamed).max(0.0));
        expected.allow(mean_at(total.most));
        let is_heir = self.level.weight() < (self.series.age as f64).min(span.steps_in(DAY)) / 2.0;
        if is_heir {
            expected.allow(0.0);
            expected.allow(others.newcomer);
        }
        expected
    }

    /// Judges and learns a span in which it had `count` events a step.
    pub(super) fn take(&mut self, span: &Span, whole: &Whole, others: &Others, count: f64) -> Said {
        let is_first = self.level.get().is_none();
        let own = if is_first {
            Expected::exactly(count, count)
        } else {
            self.expect(span, whole, others)
        };
        // What moves with the other bins is the total's anomaly. A tenth of this one is left among
        // them, for a bin that is nearly all there is.
        let usual = (others.usual_total - 0.9 * own.mean).max(others.usual_total / 10.0);
        let mut expected = own;
        expected.allow(own.mean * (whole.count - 0.9 * count).max(0.0) / usual);
        let taught = whole.precedents.of(self.source);
        let rating = self.series.judge(span, &expected, count, taught);

        let excuse = self.series.excuse(span, &rating, taught, whole.habits);
        let outside = count.sqrt() - count.max(own.least).min(own.most).sqrt();
        let is_past =
            |direction: &Direction| direction.sign() * outside >= rating.reach(*direction);
        let is_habit = excuse == Some(Excuse::Habit);
        let is_judged = excuse.is_none() && !self.series.is_learning(span, 0);
        let stands_out = Direction::BOTH
            .into_iter()
            .find(is_past)
            .filter(|_| is_judged);

        // Bins come and go, so even a silence becomes the normal.
        let lesson = self.series.take(
            span,
            &rating,
            Context {
                is_reported: true,
                is_habit,
                may_adopt: !is_habit,
            },
        );
        if let Some(level) = lesson.level {
            self.level.set(level);
        } else if let Some(factor) = whole.rescaled.filter(|_| self.is_calm()) {
            self.level.scale(factor);
            self.series.rescale(factor);
        } else if lesson.is_ordinary && whole.is_ordinary {
            self.learn(span, &whole.expected, others.phase, own.mean, count);
        }
        Said {
            source: self.source,
            count,
            signal: lesson.signal,
            is_excused: excuse.is_some(),
            stands_out,
        }
    }

    fn learn(&mut self, span: &Span, total: &Expected, phase: Phase, mean: f64, count: f64) {
        let (level, weight) = (
            self.level(),
            span.weight(span.steps_in(tuning().level_memory)),
        );
        if total.knows_day() && level > 0.0 {
            let offered = total.shape(total.mean) - 1.0;
            // Quiet hours weigh as much as busy ones.
            let weighed = offered / (offered + 2.0) * span.count();
            let came = count / level / self.wave(phase) - 1.0;
            self.trust.add(weight, weighed * came, weighed * offered);
            let error = ((count - mean) / mean.max(level)).clamp(-1.0, 3.0);
            // The wave is learned over about two days.
            let step = span.weight(span.steps_in(DAY)) * error;
            for (part, phase) in self.wave.iter_mut().zip(phase) {
                *part = Mean::new((part.get() + step * phase).clamp(-1.0, 1.0));
            }
        }
        self.level.add(weight, count * span.count(), span.count());
    }
}
