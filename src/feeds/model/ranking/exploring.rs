//! Who gets the slots that are kept for exploring.
//!
//! Most go to untried items, new ones first. That alone would lock a feed on to its early choices:
//! an item's first clicks end its trial, and leave it far short of those that are on every page. So
//! some slots go to contenders, which have clicks but too few for the page, in proportion to those
//! clicks. The contender that people like most then gains fastest, until it has a place of its own.

use rand::{Rng, RngExt};

use super::RankedRequest;
use super::lane::{Lane, Row};
use super::race::{Race, Randomness, StepBudget};
use super::weights::{Origin, Pool, Weights};
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::formulas;

/// The clicked items of a view.
#[derive(Default)]
pub(super) struct Contenders {
    /// Each weighs its clicks times its novelty.
    pub lane: Lane,
    /// The clicks of each, from the fewest up, with the sum of those before it.
    ascending: Vec<(f64, f64)>,
}

impl Contenders {
    /// Takes each item with its clicks and the logarithm of its novelty.
    pub(super) fn new(items: impl Iterator<Item = (Fingerprint, f64, f64)>) -> Self {
        let row = |(id, clicks, log_novelty): (_, f64, f64)| {
            let log_weight = clicks.ln() + log_novelty;
            (Row { id, log_weight }, (clicks, 0.0))
        };
        let (rows, mut ascending): (_, Vec<_>) = items.map(row).unzip();
        ascending.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut sum = 0.0;
        for (clicks, before) in &mut ascending {
            (*before, sum) = (sum, sum + *clicks);
        }
        let lane = Lane::new(rows, 1.0);
        Self { lane, ascending }
    }

    /// The clicks from which an item no longer needs help to get on a page of `k`.
    pub(super) fn ceiling(&self, k: usize) -> f64 {
        let last_on_page = self.ascending.iter().nth_back(k.saturating_sub(1));
        last_on_page.map_or(0.0, |(clicks, _)| formulas::ESTABLISHED * clicks)
    }

    /// The clicks of all the items below that.
    fn total(&self, k: usize) -> f64 {
        let ceiling = self.ceiling(k);
        let place = self
            .ascending
            .partition_point(|(clicks, _)| *clicks < ceiling);
        self.ascending.get(place).map_or(0.0, |(_, before)| *before)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.lane.heap_bytes() + self.ascending.capacity() * size_of::<(f64, f64)>()
    }
}

/// A race whose next winner can be looked at and left for later. It starts when it is first needed.
struct Queue<'a> {
    pool: Pool,
    start: (&'a Weights<'a>, &'a StepBudget, Randomness),
    race: Option<Race<'a, Origin, Weights<'a>>>,
    front: Option<Fingerprint>,
}

impl Queue<'_> {
    fn peek(&mut self, rng: &mut impl Rng) -> Option<Fingerprint> {
        let (weights, budget, randomness) = self.start;
        let race = (self.race)
            .get_or_insert_with(|| weights.side_race(self.pool, budget, randomness, rng));
        self.front = self.front.or_else(|| race.next(|_| false, rng));
        self.front
    }
}

/// The candidates for one page.
pub(super) struct Explorer<'a> {
    request: &'a RankedRequest,
    untried: Queue<'a>,
    contenders: Queue<'a>,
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
        let [untried, contenders] = [Pool::Exploring, Pool::Contending].map(|pool| Queue {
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
            let id = match contender.is_some_and(keeps_slot) {
                true => self.contenders.front.take()?,
                false => self.untried.front.take()?,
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
