//! What a span does to a series once it has been judged: departures begin, last and end, and the
//! noise is learned.

use super::anomaly::AnomalyEnd;
use super::departure::{Departure, Former, Signal};
use super::lines::Views;
use super::rating::{Direction, Rating};
use super::running::{Mean, NEXT_TO_NOTHING};
use super::series::Series;
use super::span::{DAY, FEWEST_STEPS, Span};
use super::tuning::tuning;

/// After a lasting change by more than this factor, the noise is learned afresh.
const ANOTHER_SCALE: f64 = 4.0;
/// The mean root is this many times the noise from about six Poisson events a step.
const PLAINLY_SMOOTH: f64 = 5.0;

/// What only the caller knows of a span.
#[derive(Clone, Copy)]
pub(super) struct Context {
    /// Whether the source reported in it, if only that it had no events.
    pub is_reported: bool,
    /// Whether it departed in the same way a week ago.
    pub is_habit: bool,
    /// Whether a departure that has lasted is to become the normal now.
    pub may_adopt: bool,
}

/// What a span did to a series, and what its forecast is to learn.
#[derive(Default)]
pub(super) struct Lesson {
    pub signal: Signal,
    /// Whether the span was no part of a departure.
    pub is_ordinary: bool,
    /// The new level, after a lasting change or the return from one.
    pub level: Option<f64>,
}

/// Returns `value`, but no further than `reach` from `from`.
fn near(value: f64, from: f64, reach: f64) -> f64 {
    value.max(from - reach).min(from + reach)
}

impl Series {
    pub(super) fn take(&mut self, span: &Span, rating: &Rating, context: Context) -> Lesson {
        let mut lesson = Lesson::default();
        if !self.is_learning(span, 0) {
            self.begin_departure(span, rating, &mut lesson.signal);
        }
        if self.age > 0 {
            self.learn_lines(span, rating, context.is_habit);
        }
        self.learn_recent(span, rating, context.is_reported);
        let Some(departure) = &mut self.departure else {
            self.learn_normal(span, rating);
            lesson.is_ordinary = true;
            lesson.level = self.follow_former(span, rating);
            return lesson;
        };
        departure.follow(span, rating);
        let has_lasted =
            (span.end_index() - departure.first) as f64 >= span.steps_in(tuning().lasting);
        if departure.is_over() {
            (self.recent, self.shift) = (departure.offset, Mean::default());
            self.departure = None;
            lesson.signal.ended = Some(AnomalyEnd::Recovered);
        } else if departure.holds() && has_lasted && context.may_adopt {
            lesson.level = self.adopt(span, rating.expected.level);
            lesson.signal.ended = Some(AnomalyEnd::NewNormal);
        } else if departure.holds() {
            lesson.signal.direction = Some(departure.direction);
            lesson.signal.score = rating.score(departure.direction);
        }
        lesson
    }

    fn begin_departure(&mut self, span: &Span, rating: &Rating, signal: &mut Signal) {
        let present = self.away();
        let Some(direction) = rating.alarm().filter(|&alarm| Some(alarm) != present) else {
            return;
        };
        self.lines.note_alarm(&rating.views);
        signal.ended = present.map(|_| AnomalyEnd::Recovered);
        signal.is_sudden = rating.is_sudden(direction);
        // The last few steps show where it will come back to, unless they were already on the way.
        let was_level = self.shift.get().abs() < rating.lines.shift[direction.side()] / 3.0;
        let offset = if was_level && present.is_none() {
            self.recent
        } else {
            self.drift
        };
        self.departure = Some(Box::new(Departure::new(span, rating, direction, offset)));
    }

    fn learn_lines(&mut self, span: &Span, rating: &Rating, is_habit: bool) {
        let Rating {
            count,
            residual,
            crowding,
            ..
        } = *rating;
        let away = self.away();
        // Whatever the first day holds is taken as ordinary, but for a jump in smooth counts. So little
        // is known then that one such fault would hide all the next. Measurements do jump about.
        let is_young = self.lines.days == 0 && !self.lines.is_stormy();
        let is_plain_fault = is_young
            && self.is_counted()
            && self.departure.as_ref().is_some_and(|one| one.was_sudden)
            && PLAINLY_SMOOTH * self.lines.noise.get() < self.mean.get();
        // The stillness of a night or an outage says nothing of the noise.
        if !is_plain_fault && (count > 0.0 || (away.is_none() && !rating.expected.is_idle())) {
            let jump = (residual - self.recent.get()).abs() / crowding;
            self.lines.learn_noise(span, jump, rating.lines.jump[0]);
        }
        // A quiet series draws its first day out, and its first fault must not pass for ordinary.
        let is_drawn_out = self.age as f64 >= span.steps_in(DAY);
        let is_first_fault = is_young && is_drawn_out && away.is_some();
        if !is_habit && !is_first_fault && !is_plain_fault {
            // Before the day is known, a shift is mostly the day itself.
            let shift = if rating.expected.knows_day() || self.lines.days > 0 {
                rating.views.shift
            } else {
                [0.0; 2]
            };
            self.lines.note_views(&Views {
                shift,
                ..rating.views
            });
        }
        // Only in the roughest traffic are long gaps part of the noise.
        let is_smooth = 3.0 * self.lines.noise.get() < self.mean.get();
        if away == Some(Direction::Fall) && is_smooth && self.lines.days > 0 {
            self.lines.forget_falls();
        }
        self.lines.pass(span, count > 0.0, &rating.floors);
    }

    fn learn_recent(&mut self, span: &Span, rating: &Rating, is_reported: bool) {
        if rating.count > 0.0 && rating.count.fract() != 0.0 {
            self.fractions = self.fractions.saturating_add(64);
        } else if rating.count > 0.0 {
            self.fractions = self.fractions.saturating_sub(64);
        }
        self.age += span.steps;
        if is_reported {
            // Nobody tests with a report of no events, so one is as good as many.
            let weight = if rating.count == 0.0 { FEWEST_STEPS } else { 1 };
            self.reports = self.reports.saturating_add(weight).min(FEWEST_STEPS);
        }
        self.missing = Mean::new(rating.views.silence.powi(2));
        // One huge step speaks for itself, and must not echo in the steps after it.
        let residual = near(
            rating.residual,
            self.recent.get(),
            rating.reach(Direction::Rise),
        );
        self.recent
            .learn(residual, span.weight(tuning().jump_steps));
        let outside = near(rating.outside, 0.0, 2.0 * rating.lines.jump[0]);
        self.shift.learn(outside, span.weight(tuning().shift_steps));
    }

    fn learn_normal(&mut self, span: &Span, rating: &Rating) {
        // A shift that is gathering evidence must not pull the drift after it.
        let [up, down] = rating.lines.shift;
        let residual = near(rating.residual, self.drift.get(), up.min(down) / 2.0);
        self.drift
            .learn(residual, span.weight(span.steps_in(tuning().drift_memory)));
        let memory = span
            .steps_in(tuning().level_memory)
            .min((self.age - span.steps + 1) as f64);
        self.mean.learn(rating.count.sqrt(), span.weight(memory));
    }

    /// Makes the departure the normal, and returns the new level.
    fn adopt(&mut self, span: &Span, level: f64) -> Option<f64> {
        let departure = self.departure.take()?;
        // The normal before a fall is kept through any later change, until traffic is back at it.
        if !self.has_fallen() {
            self.former = Some(Box::new(Former::new(span, departure.direction, level)));
        }
        let factor = departure.factor.get()?;
        self.rescale(factor);
        Some(factor * level.max(NEXT_TO_NOTHING))
    }

    /// Returns the former level, if the series has gone back to it.
    fn follow_former(&mut self, span: &Span, rating: &Rating) -> Option<f64> {
        let level = rating.expected.level;
        self.former.take_if(|former| former.is_moot(span, level));
        let former = self.former.take_if(|former| former.follow(span, rating))?;
        self.rescale(former.factor(level));
        Some(former.level.get())
    }

    /// Goes on against a forecast that was multiplied by `factor`.
    pub(super) fn rescale(&mut self, factor: f64) {
        (self.recent, self.shift, self.drift) = Default::default();
        self.mean = Mean::new(self.mean.get() * factor.sqrt());
        if factor.max(1.0 / factor) > ANOTHER_SCALE {
            (self.age, self.lines) = Default::default();
        }
    }
}
