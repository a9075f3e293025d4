//! Who gets the slots that are kept for exploring.
//!
//! Most go to untried items, new ones first. That alone would lock a feed on to its early choices:
//! an item's first clicks end its trial, and leave it far short of those that are on every page. So
//! some slots go to contenders, which have clicks but too few for the page, in proportion to those
//! clicks. A slot that finds nothing left to learn goes back to the ranker.

use rand::{Rng, RngExt};

use super::race::{Race, Randomness, StepBudget};
use super::weights::{Origin, Pool, Weights};
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::{Evidence, ItemCounts, constants, formulas};

/// A slot goes back to the ranker once this many items were found to be known well enough.
const MOST_DOUBTS: usize = 8;

/// The candidates for one page.
pub(super) struct Explorer<'a> {
    weights: &'a Weights<'a>,
    untried: Race<'a, Origin, Weights<'a>>,
    /// Each with its clicks, in order of id.
    contenders: Vec<(Fingerprint, f64)>,
}

impl<'a> Explorer<'a> {
    pub(super) fn new(
        weights: &'a Weights<'a>,
        budget: &'a StepBudget,
        randomness: Randomness,
        rng: &mut impl Rng,
    ) -> Self {
        let candidates = weights.scores.candidates.iter();
        let mut contenders: Vec<_> = candidates
            .map(|(id, scored)| (*id, scored.clicks))
            .collect();
        let last_on_page = weights.request.plan.k - 1;
        let mut ceiling = 0.0;
        if last_on_page < contenders.len() {
            let by_clicks = |a: &(_, f64), b: &(_, f64)| b.1.total_cmp(&a.1);
            ceiling = constants::ESTABLISHED
                * contenders
                    .select_nth_unstable_by(last_on_page, by_clicks)
                    .1
                    .1;
        }
        contenders.retain(|(id, clicks)| {
            (f64::MIN_POSITIVE..ceiling).contains(clicks) && !weights.left_out.contains(id)
        });
        contenders.sort_unstable_by_key(|(id, _)| *id);
        let untried = weights.side_race(Pool::Exploring, budget, randomness, rng);
        Self {
            weights,
            untried,
            contenders,
        }
    }

    /// The item for the next slot: the first that is worth trying and `fits`, if there is one.
    pub(super) fn next(
        &mut self,
        mut fits: impl FnMut(Fingerprint) -> bool,
        rng: &mut impl Rng,
    ) -> Option<Fingerprint> {
        let mut doubts = 0;
        let mut contender = self.contender(rng);
        while doubts < MOST_DOUBTS {
            let untried = self.untried.next(|_| false, rng)?;
            // New items go first, so an older contender keeps the slot only by its share of their novelty.
            let keeps_slot = |id: &Fingerprint| {
                self.log_novelty(*id) - self.log_novelty(untried) >= rng.random::<f64>().ln()
            };
            if let Some(id) = contender.take().filter(keeps_slot).filter(|id| fits(*id)) {
                return Some(id);
            }
            if rng.random::<f64>() >= self.judge(untried, formulas::uncertainty) {
                doubts += 1;
            } else if fits(untried) {
                return Some(untried);
            }
        }
        None
    }

    fn contender(&self, rng: &mut impl Rng) -> Option<Fingerprint> {
        let total: f64 = self.contenders.iter().map(|(_, clicks)| clicks).sum();
        if rng.random::<f64>()
            >= formulas::contenders_share(self.weights.request.plan.explore, total)
        {
            return None;
        }
        let mut left = total * rng.random::<f64>();
        let (id, _) = self.contenders.iter().find(|(_, clicks)| {
            left -= clicks;
            left < 0.0
        })?;
        (rng.random::<f64>() < self.judge(*id, formulas::promise)).then_some(*id)
    }

    /// A chance that depends on what is known of an item. It is 1 in a feed that is not learned.
    fn judge(&self, id: Fingerprint, chance: fn(&Evidence, &ItemCounts) -> f64) -> f64 {
        self.weights.request.evidence.as_ref().map_or(1.0, |site| {
            let site = site.read();
            chance(&site, &site.of(id))
        })
    }

    fn log_novelty(&self, id: Fingerprint) -> f64 {
        let request = self.weights.request;
        let novelty = request
            .view
            .get(id)
            .and_then(|item| request.view.scope.log_novelty(item, request.now));
        novelty.unwrap_or(0.0)
    }
}
