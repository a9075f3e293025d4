//! Last week's departures, which excuse the like at the same time of this one.
//!
//! The cycles learn nothing from an anomaly, since most happen once. This list is how they find out
//! that one has come back. It also serves bins and quiet distributions, which have no weekly cycle.

use std::ops::Range;

use super::codec::stored;
use super::rating::Direction;
use super::running::Coarse;
use super::source::Source;
use super::span::{CLOCK_CHANGE, DAY, HOUR, Span, WEEK};

const MOST_HABITS: usize = 16;
/// A habit may be this many times stronger than it was.
const LEEWAY: f64 = 2.0;
/// A source that departs more often in a week has a fault that keeps coming back, and some of its
/// departures fall at the same time as last week's by chance.
const MOST_A_WEEK: usize = 3;
/// Faults seldom last this long twice at the same hour, so such a departure needs no more proof.
const LONG: f64 = 3.0 * HOUR;
/// What lasts longer than a long weekend is no habit, and must not come to excuse itself.
const LONGEST: f64 = 3.5 * DAY;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Habit {
    pub source: Source,
    pub direction: Direction,
    pub first: i64,
    pub steps: i64,
    /// Its highest count, or for a fall its lowest.
    pub extreme: Coarse,
    pub has_repeated: bool,
}
stored!(Habit: source, direction, first, steps, extreme, has_repeated);

impl Habit {
    /// The seconds from its end to the start of a span.
    fn age(&self, span: &Span) -> f64 {
        span.time_of(span.index - self.first - self.steps)
    }

    fn is_repeated_by(&self, span: &Span, count: f64) -> bool {
        let then = span.middle() - WEEK;
        let (start, end) = (
            span.time_of(self.first),
            span.time_of(self.first + self.steps),
        );
        let is_like = match self.direction {
            Direction::Rise => count <= self.extreme.get() * LEEWAY,
            Direction::Fall => count >= self.extreme.get() / LEEWAY,
        };
        // Something brief is a habit only if it keeps its time, to five minutes.
        let is_due = if end - start >= HOUR && self.steps > 1 {
            (start - CLOCK_CHANGE..end + CLOCK_CHANGE).contains(&then)
        } else {
            [then - HOUR, then, then + HOUR]
                .iter()
                .any(|time| (start - 300.0..end + 300.0).contains(time))
        };
        is_like && is_due && end - start <= LONGEST && span.seconds <= DAY
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Habits {
    pub list: Vec<Habit>,
}
stored!(Habits: list);

impl Habits {
    /// The departures that are over.
    fn past(
        &self,
        span: &Span,
        source: Source,
        direction: Direction,
    ) -> impl Iterator<Item = &Habit> + Clone {
        let is_past = move |habit: &&Habit| {
            (habit.source, habit.direction) == (source, direction) && habit.age(span) > HOUR
        };
        self.list.iter().filter(is_past)
    }

    /// Whether a source went about as far as `count` at this time last week, as a habit would.
    pub(super) fn excuses(
        &self,
        span: &Span,
        source: Source,
        direction: Direction,
        count: f64,
    ) -> bool {
        let past = self.past(span, source, direction);
        let is_rare = past.clone().count() <= MOST_A_WEEK;
        let is_alone = past.clone().filter(|habit| !habit.has_repeated).count() <= 1;
        let mut repeated = past.filter(|habit| habit.is_repeated_by(span, count));
        repeated.any(|habit| {
            span.time_of(habit.steps) >= LONG || (is_rare && (is_alone || habit.has_repeated))
        })
    }

    /// The highest count of the departures in some steps, or for falls the lowest.
    pub(super) fn extreme(
        &self,
        source: Source,
        direction: Direction,
        steps: Range<i64>,
    ) -> Option<f64> {
        let overlapping = self.list.iter().filter(|habit| {
            (habit.source, habit.direction) == (source, direction)
                && habit.first < steps.end
                && habit.first + habit.steps > steps.start
        });
        let extremes = overlapping.map(|habit| habit.extreme.get());
        extremes.max_by(|a, b| (direction.sign() * a).total_cmp(&(direction.sign() * b)))
    }

    /// Remembers a span of a departure.
    pub(super) fn note(&mut self, span: &Span, source: Source, direction: Direction, count: f64) {
        let has_repeated = self
            .past(span, source, direction)
            .any(|habit| habit.is_repeated_by(span, count));
        let is_same = |habit: &&mut Habit| {
            (habit.source, habit.direction) == (source, direction) && habit.age(span) <= HOUR
        };
        if let Some(habit) = self.list.iter_mut().find(is_same) {
            habit.steps = span.end_index() - habit.first;
            habit.has_repeated |= has_repeated;
            if direction.sign() * (count - habit.extreme.get()) > 0.0 {
                habit.extreme = Coarse::new(count);
            }
            return;
        }
        if self.list.len() >= MOST_HABITS {
            let once = self.list.iter().position(|habit| !habit.has_repeated);
            self.list.remove(once.unwrap_or(0));
        }
        let (first, steps, extreme) = (span.index, span.steps, Coarse::new(count));
        self.list.push(Habit {
            source,
            direction,
            first,
            steps,
            extreme,
            has_repeated,
        });
    }

    pub(super) fn erase(&mut self, source: Source) {
        self.list.retain(|habit| habit.source != source);
    }

    pub(super) fn forget_old(&mut self, span: &Span) {
        self.list
            .retain(|habit| habit.age(span) < WEEK + CLOCK_CHANGE);
    }
}
