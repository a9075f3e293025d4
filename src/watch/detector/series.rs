//! One series of counts, a distribution's total or one of its bins: what it has learned of its
//! noise, and how it judges a count against a forecast.
//!
//! It works on square roots, in which the noise of counts is about the same at any volume.

use super::codec::stored;
use super::departure::{Departure, Former};
use super::forecast::Expected;
use super::habits::Habits;
use super::lines::{Lines, Views, narrowing};
use super::precedents::Taught;
use super::rating::{Direction, Rating};
use super::running::{Mean, NEXT_TO_NOTHING};
use super::span::{DAY, FEWEST_STEPS, HOUR, Span};
use super::tuning::tuning;

/// A series raises no alarm for this many steps or this many seconds, whichever is less.
const LEARNING_STEPS: f64 = 48.0;
const LEARNING_SECONDS: f64 = 6.0 * HOUR;
/// Six standard deviations of the root of a Poisson count.
const CHANCE: f64 = 3.0;
/// The share of the noise that is taken to grow with the traffic, as swings of its rate do.
const SWINGS: f64 = 0.2;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Excuse {
    /// It did the same a week ago.
    Habit,
    /// Someone has called the like expected.
    Verdict,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Series {
    /// The steps that it has been given, and the first few of them that had a report.
    pub age: i64,
    pub reports: u8,
    /// Rises with each count that has a fraction, and falls with each that is whole.
    pub fractions: u8,
    /// Running means of the residual, over a few steps and over hours.
    pub recent: Mean,
    pub drift: Mean,
    /// The running mean of how far the steps are outside all that would be no surprise.
    pub shift: Mean,
    /// The mean root, over days.
    pub mean: Mean,
    /// The events that were due since the last one came, fading over a day.
    pub missing: Mean,
    pub lines: Lines,
    pub departure: Option<Box<Departure>>,
    pub former: Option<Box<Former>>,
}
stored!(Series: age, reports, fractions, recent, drift, shift, mean, missing, lines, departure, former);

impl Series {
    /// Whether it is still too young for an alarm, after `later` more steps with no report.
    pub(super) fn is_learning(&self, span: &Span, later: i64) -> bool {
        let steps = LEARNING_STEPS.min(span.steps_in(LEARNING_SECONDS));
        ((self.age + later) as f64) < steps || self.has_few_reports(span)
    }

    /// Whether all that it has seen could be someone's tests.
    pub(super) fn has_few_reports(&self, span: &Span) -> bool {
        let is_new = span.time_of(self.age) < 2.0 * DAY;
        self.reports < if is_new { FEWEST_STEPS } else { 3 }
    }

    /// Whether it counts events. Measurements, which have fractions, can be far steadier.
    pub(super) fn is_counted(&self) -> bool {
        self.fractions < 128
    }

    /// Whether a lasting fall has become its forecast.
    pub(super) fn has_fallen(&self) -> bool {
        self.former
            .as_ref()
            .is_some_and(|former| former.direction == Direction::Fall)
    }

    /// The direction of the departure that it is in.
    pub(super) fn away(&self) -> Option<Direction> {
        self.departure.as_ref().map(|departure| departure.direction)
    }

    /// Why the departure that a step begins, or else the one that it falls in, raises no alarm.
    pub(super) fn excuse(
        &self,
        span: &Span,
        rating: &Rating,
        taught: Taught,
        habits: &Habits,
    ) -> Option<Excuse> {
        self.excuse_for(
            span,
            rating,
            rating.alarm().or(self.away())?,
            taught,
            habits,
        )
    }

    pub(super) fn excuse_for(
        &self,
        span: &Span,
        rating: &Rating,
        direction: Direction,
        taught: Taught,
        habits: &Habits,
    ) -> Option<Excuse> {
        let departure = self
            .departure
            .as_ref()
            .filter(|one| one.direction == direction);
        let first = departure.map_or(span.index, |departure| departure.first);
        match taught.expects(span, rating, direction, first) {
            Some(is_expected) => is_expected.then_some(Excuse::Verdict),
            None => (habits.excuses(span, taught.source, direction, rating.count))
                .then_some(Excuse::Habit),
        }
    }

    /// The same noise for another series, which is at its normal.
    pub(super) fn heir(&self) -> Self {
        Self {
            departure: None,
            former: None,
            missing: Mean::default(),
            ..self.clone()
        }
    }

    fn least_move(&self) -> f64 {
        (tuning().least_share * self.mean.get()).max(NEXT_TO_NOTHING)
    }

    /// The smallest jump that could not be chance.
    pub(super) fn least_jump(&self) -> f64 {
        if self.is_counted() {
            CHANCE
        } else {
            self.least_move()
        }
    }

    /// The smallest changes that are of any interest, however steady the series has been.
    fn floors(&self, expected: &Expected) -> Views<f64> {
        let height = tuning().least_height * self.lines.peaks.height.get();
        let (mut sides, mut missing) = ([height; 2], 3.0 * tuning().least_events);
        if self.is_counted() {
            // Whole numbers that have proved far steadier than chance, such as speeds, need less.
            let chance = CHANCE.min(0.7 + 14.0 * self.lines.noise.get()).max(height);
            sides = [
                chance.max(tuning().least_events.sqrt() - expected.mean.sqrt()),
                chance,
            ];
        } else {
            missing *= expected.level;
        }
        let ([rise, fall], least) = (sides, self.least_move());
        Views {
            jump: [rise.max(least), fall.max(least)],
            shift: [
                (rise / narrowing()).max(least),
                (fall / narrowing()).max(least),
            ],
            silence: missing.sqrt().max(NEXT_TO_NOTHING),
            height: least,
        }
    }

    /// Judges a span with `count` events a step.
    pub(super) fn judge(
        &self,
        span: &Span,
        expected: &Expected,
        count: f64,
        taught: Taught,
    ) -> Rating {
        let mut expected = *expected;
        if let Some(former) = &self.former {
            former.allow(&mut expected);
        }
        let (root, drift) = (count.sqrt(), self.drift.get());
        let residual = root - expected.mean.sqrt();
        let busier = (expected.mean / expected.level.max(NEXT_TO_NOTHING)).max(1.0);
        let crowding = 1.0 + SWINGS * (busier.sqrt() - 1.0);
        let (least, most) = (expected.least.sqrt(), expected.most.sqrt());
        let nearest = root.max(least + drift.min(0.0)).min(most + drift.max(0.0));
        let outside = (root - nearest) / crowding;
        let jump = (residual - self.recent.get()) / crowding;
        let shift = self.shift.with(outside, span.weight(tuning().shift_steps));
        let lesser = |one: f64, other: f64| [one.min(other).max(0.0), (-one.max(other)).max(0.0)];
        let missed = self.missing.with(0.0, span.weight(span.steps_in(DAY)));
        let missing = missed + expected.least / expected.doubt * span.count();
        let views = Views {
            jump: lesser(jump, outside / tuning().allowance),
            // A step must bear the shift out, or it would go on scoring after a fault had ended.
            shift: lesser(shift, 2.0 * outside),
            silence: if count == 0.0 { missing.sqrt() } else { 0.0 },
            height: root - self.mean.get(),
        };
        let floors = self.floors(&expected);
        let mut lines = self.lines.get(self.mean.get(), &floors);
        taught.lower(&mut lines, || self.lines.of_noise(&floors));
        // A cycle that has not been seen yet can explain a gradual change, but not a jump.
        // A series that has lived through its week without cycles has them in its peaks.
        let doubt = if self.lines.days > 7 {
            1.0
        } else {
            expected.doubt.sqrt()
        };
        lines.shift[0] += most * (doubt - 1.0) / crowding;
        lines.shift[1] += least * (1.0 - 1.0 / doubt) / crowding;
        Rating {
            count,
            expected,
            residual,
            outside,
            crowding,
            views,
            floors,
            lines,
        }
    }
}
