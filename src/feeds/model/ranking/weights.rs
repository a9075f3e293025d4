//! What each item weighs for one viewer, and the races that follow from it.

use foldhash::HashSet;
use rand::Rng;

use super::RankedRequest;
use super::arrivals::Arrivals;
use super::base::{Lanes, ViewEntry};
use super::race::{Race, Randomness, StepBudget, Weigher};
use super::scores::Scores;
use super::view::View;
use crate::feeds::model::Fingerprint;
use crate::sampling::log_add;

/// Where in a view or a request an item is entered in a race from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layer {
    Base,
    Overlay,
    /// The items of both that come first in a seeded race.
    Early,
    /// The ranker's candidates, or the items of `among`.
    Listed,
    /// The items of `related_to`.
    Related,
}

/// Which items a race is between, and so which weight an item has in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pool {
    /// All items, through the lane of a category.
    Open(Fingerprint),
    /// The items of one category, under `mix=category`.
    Within(Fingerprint),
    /// All items, by how new they are.
    Exploring,
}

pub(super) type Origin = (Layer, Pool);

pub(super) struct Weights<'a> {
    pub request: &'a RankedRequest,
    view: &'a View,
    /// The items that may not be drawn.
    pub left_out: &'a HashSet<Fingerprint>,
    /// Its tastes also hold the weights that the request gave.
    pub scores: Scores,
    /// The logarithm of the factor for a category that has none of its own.
    log_other_taste: f64,
}

impl<'a> Weights<'a> {
    pub(super) fn new(request: &'a RankedRequest, left_out: &'a HashSet<Fingerprint>) -> Self {
        let learned = request.evidence.as_ref();
        let mut scores = learned.map_or_else(Scores::default, |site| {
            Scores::new(request, &site.read(), left_out)
        });
        scores
            .log_tastes
            .extend(request.given.iter().flatten().copied());
        Self {
            request,
            view: &request.view,
            left_out,
            scores,
            log_other_taste: request.given.as_ref().map_or(0.0, |_| f64::NEG_INFINITY),
        }
    }

    fn log_taste(&self, category: Fingerprint) -> f64 {
        let own = self.scores.log_tastes.get(&category);
        own.copied().unwrap_or(self.log_other_taste)
    }

    fn layers(&self) -> [(Layer, &'a Lanes); 2] {
        [
            (Layer::Base, &self.view.base.lanes),
            (Layer::Overlay, &self.view.lanes),
        ]
    }

    /// The race of all items but the related ones, or of those alone.
    pub(super) fn open_race<'r>(
        &'r self,
        of_related: bool,
        budget: &'r StepBudget,
        randomness: Randomness,
        rng: &mut impl Rng,
    ) -> Race<'r, Origin, Self> {
        let mut race = Race::new(self, budget, randomness, self.view.scope.focus);
        let pool = Pool::Open(Fingerprint::NONE);
        if of_related {
            self.enter_weighed(
                &mut race,
                self.scores.related.keys(),
                (Layer::Related, pool),
                rng,
            );
        } else if let Some(among) = &self.request.plan.among {
            self.enter_weighed(&mut race, among.iter(), (Layer::Listed, pool), rng);
        } else {
            let log_scale = self.view.log_floor + self.scores.log_tail;
            let lanes = self.layers().into_iter().flat_map(|(layer, lanes)| {
                lanes.by_category.iter().map(move |(category, lane)| {
                    let log_factor = log_scale + self.log_taste(*category);
                    (lane, log_factor, (layer, Pool::Open(*category)))
                })
            });
            race.enter_lanes(lanes, |seed| self.arrivals(seed, pool), rng);
            let candidates = self.scores.candidates.iter();
            race.enter_items(
                candidates.map(|(id, own)| (*id, own.log_weight)),
                (Layer::Listed, pool),
                rng,
            );
        }
        race
    }

    fn arrivals(&self, seed: u64, pool: Pool) -> (Arrivals<'a>, Origin) {
        let RankedRequest { plan, view, .. } = self.request;
        let arrivals = Arrivals::new(&view.inputs.catalog.by_id, seed, plan.k);
        (arrivals, (Layer::Early, pool))
    }

    fn enter_weighed<'i>(
        &self,
        race: &mut Race<Origin, Self>,
        ids: impl Iterator<Item = &'i Fingerprint>,
        origin: Origin,
        rng: &mut impl Rng,
    ) {
        let weighed = ids.map(|id| (*id, self.log_weight(origin, *id)));
        race.enter_items(
            weighed.filter(|(_, log)| *log > f64::NEG_INFINITY),
            origin,
            rng,
        );
    }

    /// The race within one category, or that for exploring.
    pub(super) fn side_race<'r>(
        &'r self,
        pool: Pool,
        budget: &'r StepBudget,
        randomness: Randomness,
        rng: &mut impl Rng,
    ) -> Race<'r, Origin, Self> {
        let (category, focus) = match pool {
            Pool::Within(category) => (Some(category), self.view.scope.focus),
            _ => (None, 1.0),
        };
        // An item in two races must not have the same random number in both.
        let randomness = match randomness {
            Randomness::Seeded(seed) => Randomness::Seeded(!seed ^ category.map_or(1, |c| c.0)),
            other => other,
        };
        let mut race = Race::new(self, budget, randomness, focus);
        if let Some(among) = &self.request.plan.among {
            self.enter_weighed(&mut race, among.iter(), (Layer::Listed, pool), rng);
            return race;
        }
        let lanes = self.layers().into_iter().filter_map(|(layer, lanes)| {
            let lane = category.map_or(Some(&lanes.exploring), |c| lanes.by_category.get(&c));
            Some((lane?, 0.0, (layer, pool)))
        });
        race.enter_lanes(lanes, |seed| self.arrivals(seed, pool), rng);
        race
    }

    /// Whether an item qualifies, is not muted, and is in a category that has a weight.
    pub(super) fn can_offer(&self, id: Fingerprint) -> bool {
        let has_weight = |category| self.log_taste(category) > f64::NEG_INFINITY;
        self.admitted(id)
            .is_some_and(|entry| entry.categories().any(has_weight))
    }

    /// An item of the view, unless it is muted or `among` leaves it out.
    pub(super) fn admitted(&self, id: Fingerprint) -> Option<&'a ViewEntry> {
        let RankedRequest { plan, viewer, .. } = self.request;
        let entry = self.request.entry(id)?;
        let is_listed = plan
            .among
            .as_ref()
            .is_none_or(|among| among.binary_search(&id).is_ok());
        (is_listed && !viewer.has_muted(&entry.item)).then_some(entry)
    }

    /// The logarithm of the mean of the factors for an item's categories.
    pub(super) fn log_mean_taste(&self, entry: &ViewEntry) -> f64 {
        if let Some(category) = entry.only_category {
            return self.log_taste(category);
        }
        let (mut count, mut log_sum) = (0.0_f64, f64::NEG_INFINITY);
        for category in entry.categories() {
            log_sum = log_add(log_sum, self.log_taste(category));
            count += 1.0;
        }
        log_sum - count.ln()
    }

    pub(super) fn log_weight_of(&self, id: Fingerprint, entry: &ViewEntry) -> f64 {
        let Scores {
            related,
            candidates,
            log_tail,
            ..
        } = &self.scores;
        let log_weight = match (related.get(&id), candidates.get(&id)) {
            (Some(log_count), _) => log_count + self.log_mean_taste(entry),
            (_, Some(scored)) => scored.log_weight,
            _ => {
                // The lanes are bounds, so what is known of such an item can only lower it.
                let log_known = self.request.evidence.as_ref().map_or(0.0, |site| {
                    let site = site.read();
                    let counts = site.of(id);
                    site.log_fatigue(&counts) + site.appeal(&counts, 1).min(1.0).ln()
                });
                self.view.log_floor
                    + entry.log_score
                    + log_tail
                    + log_known
                    + self.log_mean_taste(entry)
            }
        };
        log_weight
            + self
                .view
                .scope
                .log_age_factor(&entry.item, self.request.now)
    }

    /// An item is in the lane of each of its categories, but runs only in the one whose factor is
    /// highest, since that alone is sure to give a bound.
    fn runs_in(&self, category: Fingerprint, entry: &ViewEntry) -> bool {
        let factor = |category| (self.log_taste(category), category);
        entry.only_category.is_some()
            || entry
                .categories()
                .all(|other| factor(other) <= factor(category))
    }
}

impl Weigher<Origin> for Weights<'_> {
    fn skips(&self, (layer, pool): Origin, id: Fingerprint) -> bool {
        let is_lane = matches!(layer, Layer::Base | Layer::Overlay | Layer::Early);
        self.left_out.contains(&id)
            || (is_lane
                && matches!(pool, Pool::Open(_))
                && self.scores.candidates.contains_key(&id))
            || (layer != Layer::Related && self.scores.related.contains_key(&id))
            || (layer == Layer::Base && self.view.overlay.contains_key(&id))
    }

    fn log_weight(&self, (layer, pool): Origin, id: Fingerprint) -> f64 {
        let (scope, now) = (&self.view.scope, self.request.now);
        let weight = self.admitted(id).and_then(|entry| match pool {
            Pool::Open(category) => (!matches!(layer, Layer::Base | Layer::Overlay)
                || self.runs_in(category, entry))
            .then(|| self.log_weight_of(id, entry)),
            // The chance, which is the weight raised to the focus, is divided among its categories.
            Pool::Within(category) => {
                entry.categories().find(|own| *own == category)?;
                let log_categories = (entry.categories().count() as f64).ln();
                Some(
                    entry.log_score + scope.log_age_factor(&entry.item, now)
                        - log_categories / scope.focus,
                )
            }
            Pool::Exploring => scope
                .log_novelty(&entry.item, now)
                .filter(|_| self.can_offer(id)),
        });
        weight.unwrap_or(f64::NEG_INFINITY)
    }
}
