//! Who gets the slots that are kept for exploring.
//!
//! Most go to untried items, new ones first. That alone would lock a feed on to its early choices:
//! an item's first clicks end its trial, and leave it far short of those that are on every page. So
//! some slots go to contenders, which have clicks but too few for the page, in proportion to those
//! clicks. The contender that people like most then gains fastest, until it has a slot of its own.

use rand::{Rng, RngExt};

use super::RankedRequest;
use super::race::{Race, Randomness, StepBudget};
use super::weights::{Origin, Pool, Weights};
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::formulas;

/// A race whose next winner can be looked at and left for later. It starts when it is first needed.
struct PeekableRace<'a> {
    pool: Pool,
    start: (&'a Weights<'a>, &'a StepBudget, Randomness),
    race: Option<Race<'a, Origin, Weights<'a>>>,
    front: Option<Fingerprint>,
}

impl PeekableRace<'_> {
    fn peek(&mut self, rng: &mut impl Rng) -> Option<Fingerprint> {
        let (weights, budget, randomness) = self.start;
        let race = self
            .race
            .get_or_insert_with(|| weights.side_race(self.pool, budget, randomness, rng));
        self.front = self.front.or_else(|| race.next(|_| false, rng));
        self.front
    }
}

/// The candidates for one page.
pub(super) struct Explorer<'a> {
    request: &'a RankedRequest,
    untried: PeekableRace<'a>,
    contenders: PeekableRace<'a>,
    /// The chance that a slot is offered to a contender.
    chance: f64,
}

impl<'a> Explorer<'a> {
    pub(super) fn new(
        request: &'a RankedRequest,
        weights: &'a Weights<'a>,
        budget: &'a StepBudget,
        randomness: Randomness,
    ) -> Self {
        let [untried, contenders] = [Pool::Exploring, Pool::Contending].map(|pool| PeekableRace {
            pool,
            start: (weights, budget, randomness),
            race: None,
            front: None,
        });
        let clicks = request.view.contenders.total(request.plan.k);
        let chance = formulas::contenders_share(request.plan.explore, clicks);
        Self {
            request,
            untried,
            contenders,
            chance,
        }
    }

    /// The item for the next slot: the first candidate that `fits`, if there is one.
    pub(super) fn next(
        &mut self,
        mut fits: impl FnMut(Fingerprint) -> bool,
        rng: &mut impl Rng,
    ) -> Option<Fingerprint> {
        let is_offered = rng.random::<f64>() < self.chance;
        let least_log_ratio = rng.random::<f64>().ln();
        loop {
            let untried = self.untried.peek(rng)?;
            // New items go first, so an older contender keeps the slot only by its share of their novelty.
            let contender = is_offered.then(|| self.contenders.peek(rng)).flatten();
            let keeps_slot =
                |id| self.log_novelty(id) - self.log_novelty(untried) >= least_log_ratio;
            let id = if contender.is_some_and(keeps_slot) {
                self.contenders.front.take()?
            } else {
                self.untried.front.take()?
            };
            if fits(id) {
                return Some(id);
            }
        }
    }

    fn log_novelty(&self, id: Fingerprint) -> f64 {
        let RankedRequest { view, now, .. } = self.request;
        let novelty = view
            .get(id)
            .and_then(|item| view.scope.log_novelty(item, *now));
        novelty.unwrap_or(0.0)
    }
}
