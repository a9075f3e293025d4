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
/// The like of a departure may be this many times as far from normal, or as near, in roots. That is
/// about half as many events again.
const LEEWAY: f64 = 1.25;
/// The lines come down for what was called real, but no further than this share of those that
/// normal noise needs.
const LOWEST_LINE: f64 = 0.8;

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
    /// Whether it is the departure that began at this step.
    fn began_at(&self, first: i64) -> bool {
        (self.first - CALM_STEPS..=self.first + self.steps).contains(&first)
    }

    /// Whether a departure that began at `first` is like it so far.
    fn covers(&self, span: &Span, rating: &Rating, first: i64) -> bool {
        let distance = self.direction.sign() * rating.residual;
        // A fall takes a share of the traffic, and so goes further by day than by night.
        let scale = match self.direction {
            Direction::Rise => 1.0,
            Direction::Fall => rating.expected.mean.sqrt() / self.root.get().max(NEXT_TO_NOTHING),
        };
        let noise = rating.reach(self.direction) / 3.0;
        if self.is_real {
            return distance >= self.distance.get() * scale.min(1.0) / LEEWAY - noise;
        }
        // Ten expected minutes of maintenance must not excuse an outage of a day.
        let is_as_brief = span.end_index() - first <= 2 * self.steps + CALM_STEPS;
        distance <= self.distance.get() * scale.max(1.0) * LEEWAY + noise
            && (is_as_brief || self.began_at(first))
    }
}

/// The oldest first. They are not kept with the bins, since a bin that was judged may not be tracked.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Precedents {
    list: Vec<Precedent>,
}
stored!(Precedents: list);

impl Precedents {
    /// A later verdict on the same departure replaces the earlier.
    pub(super) fn add(&mut self, new: Precedent) {
        (self.list).retain(|old| {
            (old.source, old.direction, old.first) != (new.source, new.direction, new.first)
        });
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
    fn latest_first(&self) -> impl Iterator<Item = &Precedent> {
        self.all
            .iter()
            .rev()
            .filter(|one| one.source == self.source)
    }

    /// Whether the latest verdict on the like of a departure called it expected, if there is one.
    pub(super) fn expects(
        &self,
        span: &Span,
        rating: &Rating,
        direction: Direction,
        first: i64,
    ) -> Option<bool> {
        let like = self
            .latest_first()
            .find(|one| one.direction == direction && one.covers(span, rating, first))?;
        Some(!like.is_real)
    }

    /// Whether the fall that began at this step was itself called expected.
    pub(super) fn dismisses_fall(&self, first: i64) -> bool {
        let mut falls = self.latest_first().filter(|one| !one.is_real);
        falls.any(|one| one.direction == Direction::Fall && one.began_at(first))
    }

    /// Keeps the lines under what was called real, however often it has come since. `lowest` gives
    /// those that normal noise needs.
    pub(super) fn lower(&self, lines: &mut Views<f64>, lowest: impl Fn(f64) -> Views<f64>) {
        for real in self.latest_first().filter(|one| one.is_real) {
            let (side, lowest) = (real.direction.side(), lowest(LOWEST_LINE));
            let jump = real.distance.get() / LEEWAY / LEEWAY;
            let gathered = 1.0 - (1.0 - 1.0 / tuning().shift_steps).powf(real.steps as f64);
            lines.jump[side] = lines.jump[side].min(jump.max(lowest.jump[side]));
            lines.shift[side] = lines.shift[side].min((jump * gathered).max(lowest.shift[side]));
        }
    }
}
