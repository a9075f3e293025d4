//! A catalog that learns in memory, to try settings on a log without a server.
//!
//! Only the keeping of counts is its own, where the service has Redis. Profiles, updates, weights and
//! the draw are the service's code.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use rand::Rng;

use super::{
    CatalogPolicy, ClickUpdate, Clock, Clocks, EventContext, Feedback, ListId, Popularity,
    Preferences, Profile, Tally, TopList,
};
use crate::error::{Error, Result};
use crate::feeds::model::ranking::{Plan, RankedRequest, ScopeKey, View, ViewInputs};
use crate::feeds::model::{Catalog, Feed, FeedOptions, Fingerprint, Served};
use crate::sampling::log_add;

/// A view takes time in proportion to the popular items. Keeping it for one more click for each so
/// many of them bounds the cost of a feed, and leaves it at most 32 clicks behind.
const ITEMS_PER_CLICK_BEHIND: usize = 256;

pub(crate) struct Simulation {
    /// Whether the popularity that feeds use may be a few clicks behind, as it is under `max_age`.
    pub may_lag: bool,
    clicks_behind: usize,
    inputs: ViewInputs,
    policy: CatalogPolicy,
    /// The time of the latest click, and the clocks. There are none before the first.
    time: Option<(f64, Clocks)>,
    rankings: [RankedCounts; 2],
    lists: HashMap<ListId, Arc<Tally>>,
    profiles: HashMap<String, Profile>,
    /// The last view of each scope.
    views: HashMap<ScopeKey, Arc<View>>,
}

/// One popularity, in the units of a [`TopList`].
struct RankedCounts {
    log_total: f64,
    log_counts: HashMap<Fingerprint, f64>,
    /// The same items in order of their counts.
    order: BTreeSet<(i64, Fingerprint)>,
}

impl RankedCounts {
    fn new() -> Self {
        Self {
            log_total: f64::NEG_INFINITY,
            log_counts: HashMap::default(),
            order: BTreeSet::new(),
        }
    }

    fn add(&mut self, item: Fingerprint, log_gain: f64) {
        self.log_total = log_add(self.log_total, log_gain);
        let log_count = self.log_counts.entry(item).or_insert(f64::NEG_INFINITY);
        self.order.remove(&(rank(*log_count), item));
        *log_count = log_add(*log_count, log_gain);
        self.order.insert((rank(*log_count), item));
    }

    fn top_list(&self, log_least: f64) -> TopList {
        let top = self
            .order
            .range((rank(log_least), Fingerprint::NONE)..)
            .rev();
        let top = top.map(|(log_count, id)| (*id, unrank(*log_count)));
        TopList {
            log_total: self.log_total,
            log_counts: top.take(Popularity::TOP_ITEMS).collect(),
        }
    }
}

impl Simulation {
    pub(crate) fn new(catalog: Arc<Catalog>, policy: CatalogPolicy) -> Self {
        let blocks = Arc::default();
        let popularity = None;
        Self {
            may_lag: false,
            clicks_behind: 0,
            inputs: ViewInputs {
                catalog,
                blocks,
                popularity,
            },
            policy,
            time: None,
            rankings: [RankedCounts::new(), RankedCounts::new()],
            lists: HashMap::default(),
            profiles: HashMap::default(),
            views: HashMap::default(),
        }
    }

    /// `now` is the time of an event that has none.
    pub(crate) fn feedback(&mut self, event: &Feedback, now: f64) {
        let catalog = &*self.inputs.catalog;
        let policy = &self.policy;
        let context = EventContext {
            catalog,
            policy,
            now,
            tag: 0,
        };
        let update = match &event.viewer {
            Some(viewer) => self
                .profiles
                .entry(viewer.clone())
                .or_default()
                .apply(event, context),
            None => context.anonymous_update(event),
        };
        if let Some(update) = update {
            self.learn(&update);
        }
    }

    fn learn(&mut self, update: &ClickUpdate) {
        let start = || (update.at, Clocks::starting(update.at, &self.policy));
        let (latest, clocks) = self.time.get_or_insert_with(start);
        *latest = latest.max(update.at);
        let exponent = clocks.exponent(Clock::Popularity, update.at);
        for (ranking, pace) in self.rankings.iter_mut().zip(Popularity::PACES) {
            ranking.add(update.item, update.by.ln() + pace * exponent);
        }
        for (list, id, amount) in &update.additions {
            let exponent = clocks.exponent(list.clock(), update.at);
            let tally = Arc::make_mut(self.lists.entry(*list).or_default());
            tally.add(*id, *amount, exponent, list.capacity());
        }
        self.clicks_behind += 1;
        let popular = self
            .inputs
            .popularity
            .as_ref()
            .map_or(0, |known| known.items.len());
        if !self.may_lag || self.clicks_behind >= popular / ITEMS_PER_CLICK_BEHIND {
            self.inputs.popularity = None;
            self.clicks_behind = 0;
        }
    }

    fn list(&self, id: ListId) -> Arc<Tally> {
        self.lists.get(&id).cloned().unwrap_or_default()
    }

    fn popularity(&self) -> Option<Arc<Popularity>> {
        let (latest, clocks) = self.time?;
        let exponent = clocks.exponent(Clock::Popularity, latest);
        let log_least =
            |index: usize| Popularity::LEAST_CLICKS.ln() + Popularity::PACES[index] * exponent;
        let top_lists = [0, 1].map(|index| self.rankings[index].top_list(log_least(index)));
        Some(Arc::new(Popularity::new(
            latest,
            clocks,
            top_lists,
            &self.list(ListId::Categories),
        )))
    }

    /// The feed that the service would draw with `record=false` and `max_age=0`. The options must
    /// give neither weights nor distributions.
    pub(crate) fn feed(
        &mut self,
        options: &FeedOptions,
        now: f64,
        rng: &mut impl Rng,
    ) -> Result<Feed> {
        options.check()?;
        if self.inputs.popularity.is_none() {
            self.inputs.popularity = self.popularity();
        }
        let plan = Plan::new(
            options,
            &self.policy,
            &self.inputs.catalog,
            self.time.is_some(),
        )?;
        let view = match self.views.get(&plan.scope.key()) {
            Some(view) if view.is_current(&self.inputs, now) => view.clone(),
            earlier => {
                let earlier = earlier.map(Arc::as_ref);
                Arc::new(View::new(
                    plan.scope.clone(),
                    self.inputs.clone(),
                    now,
                    earlier,
                ))
            }
        };
        self.views.insert(plan.scope.key(), view.clone());
        if view.has_stale_base(now) {
            view.renew_base(now);
        }

        let profile = options
            .viewer
            .as_ref()
            .and_then(|viewer| self.profiles.get(viewer));
        let viewer = Arc::new(profile.map(Preferences::of).unwrap_or_default());
        let lists = plan
            .lists(&viewer)
            .into_iter()
            .map(|id| (id, self.list(id)))
            .collect();
        let request = RankedRequest {
            plan,
            view,
            viewer,
            lists,
            given: None,
            now,
        };
        let feed = request.draw(&Served::default(), now, &[], usize::MAX, rng);
        feed.ok_or_else(|| Error::too_large("the feed takes too many steps"))
    }
}

/// A whole number that sorts as the float does.
fn rank(number: f64) -> i64 {
    let bits = number.to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

fn unrank(rank: i64) -> f64 {
    f64::from_bits((if rank < 0 { rank ^ i64::MAX } else { rank }) as u64)
}
