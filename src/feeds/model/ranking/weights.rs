//! What each item weighs for one viewer, and the races that follow from it.

use foldhash::HashSet;
use rand::Rng;

use super::RankedRequest;
use super::base::{Lanes, ViewEntry};
use super::race::{Race, Randomness, StepBudget, Weigher};
use super::view::View;
use crate::feeds::model::fingerprint::IdMap;
use crate::feeds::model::learning::{Clicks, Personal, formulas};
use crate::feeds::model::{Chosen, Fingerprint, Sources, Why};
use crate::sampling::log_add;

/// Where in a view or a request an item is entered in a race from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layer {
    Base,
    Overlay,
    Personal,
}

/// Which items a race is between, and so which weight an item has in it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pool {
    /// All items, through the lane of a category.
    Open(Fingerprint),
    /// The items of one category, under `mix=category`.
    Within(Fingerprint),
    /// The untried items.
    Exploring,
    /// The items that have clicks, but too few for the page.
    Contending,
}

pub(super) type Origin = (Layer, Pool);

pub(super) struct Weights<'a> {
    request: &'a RankedRequest,
    view: &'a View,
    /// The items that may not be drawn.
    pub left_out: &'a HashSet<Fingerprint>,
    pub personal: Personal,
    /// The logarithm of the part of the blend that the shared weights keep.
    log_shared: f64,
    /// The logarithm of the factor for each category that has its own, and for all others.
    log_tastes: IdMap<f64>,
    log_other_taste: f64,
}

impl<'a> Weights<'a> {
    pub(super) fn new(request: &'a RankedRequest, left_out: &'a HashSet<Fingerprint>) -> Self {
        let RankedRequest {
            plan, view, viewer, ..
        } = request;
        let (mut personal, mut log_tastes) = (Personal::default(), IdMap::default());
        if let Some(popularity) = &view.inputs.popularity {
            personal = match (&plan.related_to, request.lists.first()) {
                (Some(_), Some((_, list))) => formulas::related_to(list, popularity),
                _ => formulas::personal(viewer, &request.lists, popularity, plan.shares),
            };
            log_tastes.extend(formulas::log_tastes(
                viewer,
                popularity,
                plan.shares,
                plan.taste_rate,
            ));
        }
        log_tastes.extend(request.given.iter().flat_map(|given| given.iter().copied()));
        Self {
            request,
            view,
            left_out,
            log_shared: personal.shared_part.ln(),
            personal,
            log_tastes,
            log_other_taste: request.given.as_ref().map_or(0.0, |_| f64::NEG_INFINITY),
        }
    }

    fn log_taste(&self, category: Fingerprint) -> f64 {
        self.log_tastes
            .get(&category)
            .copied()
            .unwrap_or(self.log_other_taste)
    }

    /// The logarithm of the factor that makes a bound of a row in the lane of a category.
    fn log_factor(&self, layer: Layer, category: Fingerprint) -> f64 {
        let of_layer = match layer {
            Layer::Base => self.view.log_floor + self.view.log_prior(category),
            _ => 0.0,
        };
        self.log_shared + of_layer + self.log_taste(category)
    }

    fn layers(&self) -> [(Layer, &'a Lanes); 2] {
        [
            (Layer::Base, &self.view.base.lanes),
            (Layer::Overlay, &self.view.lanes),
        ]
    }

    /// The race of all items, or of those from some layers. A personal candidate runs only as that.
    pub(super) fn open_race<'r>(
        &'r self,
        from: &[Layer],
        budget: &'r StepBudget,
        randomness: Randomness,
        rng: &mut impl Rng,
    ) -> Race<'r, Origin, Self> {
        let mut race = Race::new(self, budget, randomness, self.view.scope.focus);
        for (layer, lanes) in self
            .layers()
            .into_iter()
            .filter(|(layer, _)| from.contains(layer))
        {
            for (category, lane) in &lanes.by_category {
                let origin = (layer, Pool::Open(*category));
                race.enter_lane(lane, self.log_factor(layer, *category), origin, rng);
            }
        }
        if !from.contains(&Layer::Personal) {
            return race;
        }
        let log_best_taste = self.log_tastes.values().copied().fold(0.0, f64::max);
        let candidates = self.personal.items.iter().map(|(id, own)| {
            let overlaid = self.view.overlaid(*id);
            let shared = overlaid.map_or(self.view.heaviest_in_base, |member| member.shared_weight);
            let trend = overlaid.map_or(1.0, |member| member.clicks.trend);
            let bound = self.personal.shared_part * shared + trend * (own.related + own.segment);
            let category = overlaid.and_then(|member| member.entry.only_category);
            let log_taste = category.map_or(log_best_taste, |category| self.log_taste(category));
            (*id, bound.max(f64::MIN_POSITIVE).ln() + log_taste)
        });
        race.enter_items(
            candidates,
            (Layer::Personal, Pool::Open(Fingerprint::NONE)),
            rng,
        );
        race
    }

    /// The race within one category, or one of those for exploring.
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
        let is_contending = pool == Pool::Contending;
        // An item in two races must not have the same random number in both.
        let salt = category.map_or(1 + u64::from(is_contending), |c| c.0);
        let randomness = match randomness {
            Randomness::Seeded(seed) => Randomness::Seeded(!seed ^ salt),
            other => other,
        };
        let mut race = Race::new(self, budget, randomness, focus);
        if is_contending {
            race.enter_lane(&self.view.contenders.lane, 0.0, (Layer::Overlay, pool), rng);
            return race;
        }
        for (layer, lanes) in self.layers() {
            let lane = category.map_or(Some(&lanes.exploring), |c| lanes.by_category.get(&c));
            if let Some(lane) = lane {
                race.enter_lane(lane, 0.0, (layer, pool), rng);
            }
        }
        race
    }

    /// Whether an item qualifies, is not muted, and is in a category that has a weight.
    pub(super) fn can_offer(&self, id: Fingerprint) -> bool {
        self.unmuted(id).is_some_and(|entry| {
            entry
                .categories()
                .any(|category| self.log_taste(category) > f64::NEG_INFINITY)
        })
    }

    pub(super) fn unmuted(&self, id: Fingerprint) -> Option<&'a ViewEntry> {
        let entry = self.view.entry(id)?;
        (!self.request.viewer.has_muted(&entry.item)).then_some(entry)
    }

    /// The logarithms of the means, over an item's categories, of the taste and of the taste times
    /// the prior.
    fn log_means(&self, entry: &ViewEntry) -> (f64, f64) {
        let (mut count, mut taste, mut both) = (0_u32, f64::NEG_INFINITY, f64::NEG_INFINITY);
        for category in entry.categories() {
            let log_taste = self.log_taste(category);
            taste = log_add(taste, log_taste);
            both = log_add(both, log_taste + self.view.log_prior(category));
            count += 1;
        }
        let log_count = if count == 1 {
            0.0
        } else {
            f64::from(count).ln()
        };
        (taste - log_count, both - log_count)
    }

    /// What clicks give an item: everyone's, the segment's, and those on related items.
    fn learned(&self, id: Fingerprint) -> [f64; 3] {
        let Clicks { count, trend } = self.view.clicks(id);
        let own = self.personal.items.get(&id).copied().unwrap_or_default();
        [self.personal.shared_part * count, own.segment, own.related].map(|weight| trend * weight)
    }

    fn log_weight_of(&self, id: Fingerprint, entry: &ViewEntry) -> f64 {
        let (log_taste, log_taste_and_prior) = self.log_means(entry);
        let of_score =
            self.log_shared + self.view.log_floor + entry.log_score + log_taste_and_prior;
        let of_clicks = self.learned(id).iter().sum::<f64>().ln() + log_taste;
        log_add(of_score, of_clicks)
            + self
                .view
                .scope
                .log_age_factor(&entry.item, self.request.now)
    }

    pub(super) fn explain(&self, id: Fingerprint, entry: &ViewEntry, chosen: Chosen) -> Why {
        // The draw works on logarithms, so it can choose an item whose weight no float can hold.
        // Only one that really has none is shown as 0.
        let number = |log: f64| match log {
            f64::NEG_INFINITY => 0.0,
            _ => log.exp().clamp(f64::MIN_POSITIVE, f64::MAX),
        };
        let (log_taste, log_taste_and_prior) = self.log_means(entry);
        // A pinned item may be in a category that has no weight.
        let log_prior = Some(log_taste_and_prior - log_taste).filter(|log| log.is_finite());
        let log_scale = self.log_shared + self.view.log_floor + log_prior.unwrap_or(0.0);
        let [popularity, segment, related] = self.learned(id);
        let score = if self.view.scope.is_learned {
            number(log_scale + entry.log_score)
        } else {
            entry.item.score
        };
        Why {
            chosen,
            weight: number(self.log_weight_of(id, entry)),
            sources: Sources {
                score,
                popularity,
                segment,
                related,
            },
            taste: number(log_taste),
            age: number(
                self.view
                    .scope
                    .log_age_factor(&entry.item, self.request.now),
            ),
        }
    }

    /// An item is in the lane of each of its categories, but runs only in the one whose factor is
    /// highest, since that alone is sure to give a bound.
    fn runs_in(&self, layer: Layer, category: Fingerprint, entry: &ViewEntry) -> bool {
        let factor = |category| (self.log_factor(layer, category), category);
        entry.only_category.is_some()
            || entry
                .categories()
                .all(|other| factor(other) <= factor(category))
    }
}

impl Weigher<Origin> for Weights<'_> {
    fn skips(&self, (layer, pool): Origin, id: Fingerprint) -> bool {
        let runs_as_personal =
            || matches!(pool, Pool::Open(_)) && self.personal.items.contains_key(&id);
        self.left_out.contains(&id)
            || (layer != Layer::Personal && runs_as_personal())
            || (layer == Layer::Base && self.view.overlay.contains_key(&id))
            || (pool == Pool::Contending
                && self.view.clicks(id).weight()
                    >= self.view.contenders.ceiling(self.request.plan.k))
    }

    fn log_weight(&self, (layer, pool): Origin, id: Fingerprint) -> f64 {
        let (scope, now) = (&self.view.scope, self.request.now);
        let weight = self.unmuted(id).and_then(|entry| match pool {
            Pool::Open(category) => (layer == Layer::Personal
                || self.runs_in(layer, category, entry))
            .then(|| self.log_weight_of(id, entry)),
            // The chance, which is the weight raised to the focus, is divided among its categories.
            Pool::Within(_) => {
                let log_categories = (entry.categories().count() as f64).ln();
                Some(
                    entry.log_score + scope.log_age_factor(&entry.item, now)
                        - log_categories / scope.focus,
                )
            }
            Pool::Exploring | Pool::Contending => {
                let novelty = scope
                    .log_novelty(&entry.item, now)
                    .filter(|_| self.can_offer(id))?;
                let clicks = self.view.clicks(id);
                Some(
                    novelty
                        + match pool {
                            Pool::Contending => clicks.weight().ln(),
                            _ => formulas::log_uncertainty(clicks.count),
                        },
                )
            }
        });
        weight.unwrap_or(f64::NEG_INFINITY)
    }
}
