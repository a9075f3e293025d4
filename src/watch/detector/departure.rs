//! A series while it is away from its normal: how far, and whether it has come back.

use super::anomaly::AnomalyEnd;
use super::codec::stored;
use super::forecast::Expected;
use super::rating::{Direction, Rating};
use super::running::{Mean, NEXT_TO_NOTHING, Ratio};
use super::span::{HOUR, Span, WEEK};
use super::tuning::tuning;

/// The line of a jump is about this many standard deviations.
const DEVIATIONS: f64 = 6.0;
/// A departure is over at these log odds, once it has been calm for so many steps.
const RECOVERED: f64 = 8.0;
pub(super) const CALM_STEPS: i64 = 3;
/// A new normal is the mean of about this many seconds.
const RECENT: f64 = 3.0 * HOUR;

/// What a source says of a span.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Signal {
    /// Why the departure that it was in has ended.
    pub ended: Option<AnomalyEnd>,
    /// The direction of the departure that this span is part of. There is none while the source may
    /// be recovering.
    pub direction: Option<Direction>,
    pub score: f64,
    /// Whether it passed the line in one jump, which dates its cause.
    pub is_sudden: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Departure {
    pub direction: Direction,
    pub first: i64,
    /// Whether it began with a jump. If not, a smaller distance from normal keeps it going.
    pub was_sudden: bool,
    /// Whether next to nothing was expected when it began.
    pub began_idle: bool,
    /// The residual that it left, and will come back to.
    pub offset: Mean,
    /// Its recent events over those that were expected, and beyond those for each step.
    pub factor: Ratio,
    pub added: Ratio,
    /// The log odds that it is over, as a cumulative sum, and the steps for which they were positive.
    pub recovery: Mean,
    pub calm_steps: i64,
}
stored!(Departure: direction, first, was_sudden, began_idle, offset, factor, added, recovery, calm_steps);

impl Departure {
    pub(super) fn new(span: &Span, rating: &Rating, direction: Direction, offset: Mean) -> Self {
        let began_idle = Expected::exactly(rating.expected.least, rating.expected.level).is_idle();
        Self {
            direction,
            first: span.index,
            was_sudden: rating.is_sudden(direction),
            began_idle,
            offset,
            ..Self::default()
        }
    }

    pub(super) fn holds(&self) -> bool {
        self.calm_steps == 0
    }

    pub(super) fn is_over(&self) -> bool {
        self.recovery.get() >= RECOVERED && self.calm_steps >= CALM_STEPS
    }

    /// How far a step is beyond what is normal, and the log odds that it is normal and not part of
    /// the departure. A night on which little is due says little either way.
    fn evidence(&self, rating: &Rating) -> (f64, f64) {
        let Rating {
            count, expected, ..
        } = *rating;
        let (sign, reach) = (self.direction.sign(), rating.reach(self.direction));
        let factor = self.factor.get().unwrap_or(1.0);
        let (edge, departed) = match self.direction {
            Direction::Fall => (expected.least, expected.most * factor),
            // A rise may come on top of the traffic, or be a multiple of it. The smaller is the safer.
            Direction::Rise => {
                let on_top = (expected.least + self.added.get().unwrap_or(0.0)).max(0.0);
                let multiple = if self.began_idle || expected.level <= NEXT_TO_NOTHING {
                    on_top
                } else {
                    expected.least * factor
                };
                (expected.most, on_top.min(multiple))
            }
        };
        let normal = (edge.sqrt() + self.offset.get()).max(0.0);
        let position = sign * (count.sqrt() - normal);
        // A burst that has shrunk but is still far out has not ended.
        let farthest = if self.was_sudden { reach } else { reach / 2.0 };
        let size = (sign * (departed.sqrt() - normal)).min(farthest);
        let (from_normal, from_departed) = (position.max(0.0), (size - position).max(0.0));
        let variance = (reach / DEVIATIONS).powi(2);
        let odds = (from_departed.powi(2) - from_normal.powi(2)) / variance / 2.0;
        (position, odds)
    }

    pub(super) fn follow(&mut self, span: &Span, rating: &Rating) {
        let Rating {
            count, expected, ..
        } = *rating;
        let (position, mut evidence) = self.evidence(rating);
        let is_silent = self.direction == Direction::Fall && count == 0.0;
        if is_silent {
            evidence = -expected.least;
        } else if position <= 0.0 && (count > 0.0 || !expected.is_idle()) {
            // Hours of normal steps end it, even if the departure could explain them too.
            evidence = evidence.max(RECOVERED / span.steps_in(RECENT));
        }
        let is_alarm = span.index == self.first || rating.is_sudden(self.direction);
        let recovery = (self.recovery.get() + evidence * span.count()).max(0.0);
        let looks_normal = position <= 0.0 && !is_silent;
        if !is_alarm && (recovery > 0.0 || looks_normal) {
            self.recovery = Mean::new(recovery);
            self.calm_steps += span.steps;
            return;
        }
        (self.recovery, self.calm_steps) = Default::default();
        let weight = span.weight(span.steps_in(RECENT));
        let base = expected
            .mean
            .max(expected.level / 10.0)
            .max(NEXT_TO_NOTHING);
        self.factor
            .add(weight, count * span.count(), base * span.count());
        self.added
            .add(weight, (count - expected.mean) * span.count(), span.count());
    }
}

/// The normal before a lasting change. A return to it is no anomaly.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Former {
    /// That of the change.
    pub direction: Direction,
    pub level: Mean,
    pub since: i64,
    /// The share of the way back to it that the last few steps have gone, by least squares.
    pub way_back: Ratio,
}
stored!(Former: direction, level, since, way_back);

impl Former {
    pub(super) fn new(span: &Span, direction: Direction, level: f64) -> Self {
        Self {
            direction,
            level: Mean::new(level),
            since: span.index,
            ..Self::default()
        }
    }

    /// The former level over the present one.
    pub(super) fn factor(&self, level: f64) -> f64 {
        self.level.get() / level.max(NEXT_TO_NOTHING)
    }

    /// Allows the former normal, and that with a steady stream on top, such as a crawler's.
    pub(super) fn allow(&self, expected: &mut Expected) {
        let (factor, added) = (
            self.factor(expected.level),
            expected.level - self.level.get(),
        );
        for bound in [expected.least, expected.most] {
            expected.allow(bound * factor);
            expected.allow((bound * factor + added).max(0.0));
        }
    }

    /// Whether the level has crept back to it, or a rise has lasted a week.
    pub(super) fn is_moot(&self, span: &Span, level: f64) -> bool {
        let is_settled = (span.index - self.since) as f64 >= span.steps_in(WEEK);
        let is_near = self.direction.sign() * (1.0 - self.factor(level)) < tuning().least_share;
        is_near || (is_settled && self.direction == Direction::Rise)
    }

    /// Takes a step, and returns whether the series is back.
    pub(super) fn follow(&mut self, span: &Span, rating: &Rating) -> bool {
        let Expected { mean, level, .. } = rating.expected;
        let gap = (mean * self.factor(level)).sqrt() - mean.sqrt();
        if self.way_back.get().is_none() {
            self.way_back.add(0.0, 0.0, gap * gap * tuning().jump_steps);
        }
        self.way_back.add(
            span.weight(tuning().jump_steps),
            gap * rating.residual,
            gap * gap,
        );
        self.way_back.get().is_some_and(|way| way > 0.75)
    }
}
