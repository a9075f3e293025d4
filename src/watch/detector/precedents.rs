//! What verdicts have taught one distribution: the departures that are expected, and those that are real.

use super::codec::stored;
use super::departure::CALM_STEPS;
use super::lines::Views;
use super::rating::{Direction, Rating};
use super::running::{Coarse, NEXT_TO_NOTHING};
use super::source::Source;
use super::span::Span;
use super::tuning::tuning;

/// The oldest give way.
const MOST_PRECEDENTS: usize = 32;
/// The like of what was expected may be this many times as far from normal, in roots, which is about
/// a fifth more events. The departure that was judged may itself go further.
const LIKE_EXPECTED: f64 = 1.1;
const ITSELF: f64 = 1.5;
/// A rise may be judged early in a step, so until the next is over it may have ten times the events.
const ITSELF_AT_FIRST: f64 = 3.0;
/// The like of what was real may be this many times nearer, and the lines stay this much under it.
const LIKE_REAL: f64 = 1.6;
const UNDER_REAL: f64 = 1.25;

/// A departure that someone has judged.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Precedent {
    pub source: Source,
    pub direction: Direction,
    pub is_real: bool,
    pub first: i64,
    pub steps: i64,
    /// The root of what was expected in a step, and how far from that the root of the count got.
    pub root: Coarse,
    pub distance: Coarse,
}
stored!(Precedent: source, direction, is_real, first, steps, root, distance);

impl Precedent {
    /// Whether it is the departure that began at `first` and goes on in this span.
    fn is_itself(&self, span: &Span, first: i64) -> bool {
        first <= self.first + self.steps && span.end_index() > self.first - CALM_STEPS
    }

    fn is_growing(&self, span: &Span) -> bool {
        self.direction == Direction::Rise
            && (self.first..=self.first + self.steps).contains(&span.index)
    }

    /// Whether a departure that began at `first` is like it so far.
    fn covers(&self, span: &Span, rating: &Rating, first: i64) -> bool {
        let distance = self.direction.sign() * rating.residual;
        // A fall takes a share of the traffic, and so goes further by day than by night.
        let scale = match self.direction {
            Direction::Rise => 1.0,
            Direction::Fall => rating.expected.mean.sqrt() / self.root.get().max(NEXT_TO_NOTHING),
        };
        let (own, noise) = (self.distance.get(), rating.reach(self.direction) / 4.0);
        if self.is_real {
            return distance >= own * scale.min(1.0) / LIKE_REAL - noise;
        }
        let is_within = |leeway: f64| distance <= own * scale.max(1.0) * leeway + noise;
        if self.is_itself(span, first) {
            return is_within(if self.is_growing(span) {
                ITSELF_AT_FIRST
            } else {
                ITSELF
            });
        }
        // Ten expected minutes of maintenance must not excuse an outage of a day.
        is_within(LIKE_EXPECTED) && span.end_index() - first <= 2 * self.steps + CALM_STEPS
    }
}

/// The oldest first. They are not kept with the bins, since a bin that was judged may not be tracked.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Precedents {
    list: Vec<Precedent>,
}
stored!(Precedents: list);

impl Precedents {
    /// Forgets an earlier verdict on the anomaly that began at this step.
    pub(super) fn retract(&mut self, first: i64) {
        self.list.retain(|old| old.first != first);
    }

    /// Takes the count of a source that is rising, which a verdict may have come too early to know.
    pub(super) fn follow(&mut self, span: &Span, source: Source, count: f64) {
        let own = self
            .list
            .iter_mut()
            .filter(|one| one.source == source && one.is_growing(span));
        for one in own {
            one.distance = Coarse::new(one.distance.get().max(count.sqrt() - one.root.get()));
        }
    }

    pub(super) fn add(&mut self, new: Precedent) {
        if self.list.len() >= MOST_PRECEDENTS {
            self.list.remove(0);
        }
        self.list.push(new);
    }

    pub(super) fn of(&self, source: Source) -> Taught<'_> {
        Taught {
            all: &self.list,
            source,
        }
    }
}

/// The precedents of one source.
#[derive(Clone, Copy)]
pub(super) struct Taught<'a> {
    all: &'a [Precedent],
    pub source: Source,
}

impl Taught<'_> {
    fn own(&self) -> impl Iterator<Item = &Precedent> {
        self.all.iter().filter(|one| one.source == self.source)
    }

    /// Whether a departure was itself called expected, or its like was more often than real. `None`
    /// if nothing like it has been judged.
    pub(super) fn expects(
        &self,
        span: &Span,
        rating: &Rating,
        direction: Direction,
        first: i64,
    ) -> Option<bool> {
        let along = self.own().filter(|one| one.direction == direction);
        let votes = along
            .filter(|one| one.covers(span, rating, first))
            .map(|one| match one.is_real {
                true => -1,
                false if one.is_itself(span, first) => MOST_PRECEDENTS as i64,
                false => 1,
            });
        votes.reduce(|sum, vote| sum + vote).map(|sum| sum > 0)
    }

    /// Whether the fall that began at this step was itself called expected.
    pub(super) fn dismisses_fall(&self, span: &Span, first: i64) -> bool {
        let mut falls = self.own().filter(|one| !one.is_real);
        falls.any(|one| one.direction == Direction::Fall && one.is_itself(span, first))
    }

    /// Keeps the lines under what was called real, however often it has come since. `lowest` gives
    /// those that noise alone needs.
    pub(super) fn lower(&self, lines: &mut Views<f64>, lowest: impl Fn() -> Views<f64>) {
        for real in self.own().filter(|one| one.is_real) {
            let (side, lowest) = (real.direction.side(), lowest());
            let line = real.distance.get() / UNDER_REAL;
            // What only a shift could tell needs no lower line for single steps.
            let has_lasted = real.steps as f64 >= tuning().shift_steps;
            if has_lasted {
                lines.shift[side] = lines.shift[side].min((line / 2.0).max(lowest.shift[side]));
            }
            if !has_lasted || line >= lowest.jump[side] {
                lines.jump[side] = lines.jump[side].min(line.max(lowest.jump[side]));
            }
        }
    }
}
