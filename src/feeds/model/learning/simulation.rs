//! A catalog that learns in memory, to try settings on a log without a server.
//!
//! Only the keeping of counts is its own, where the service has Redis. Profiles, updates, training,
//! weights and the draw are the service's code.

use std::sync::Arc;

use foldhash::HashMap;
use rand::Rng;

use super::{
    CatalogPolicy, ClickUpdate, Clock, Clocks, EventContext, Evidence, Feedback, ItemCounts,
    ListId, Preferences, Profile, SharedEvidence, Tally, Trainer,
};
use crate::error::{Error, Result};
use crate::feeds::model::ranking::{Plan, RankedRequest, ScopeKey, View, ViewInputs};
use crate::feeds::model::{Catalog, Feed, FeedOptions, Fingerprint, Served};

pub(crate) struct Simulation {
    inputs: ViewInputs,
    policy: CatalogPolicy,
    /// The time of the latest click, and the clocks. There are none before the first.
    time: Option<(f64, Clocks)>,
    /// The totals are under [`Fingerprint::NONE`].
    items: HashMap<Fingerprint, ItemCounts>,
    lists: HashMap<ListId, Arc<Tally>>,
    profiles: HashMap<String, Profile>,
    evidence: Arc<SharedEvidence>,
    trainer: Trainer,
    /// The last view of each scope.
    views: HashMap<ScopeKey, Arc<View>>,
}

impl Simulation {
    pub(crate) fn new(catalog: Arc<Catalog>, policy: CatalogPolicy) -> Self {
        let evidence = Evidence::new(0.0, Clocks::starting(0.0, &policy));
        Self {
            inputs: ViewInputs {
                catalog,
                blocks: Arc::default(),
            },
            policy,
            time: None,
            items: HashMap::default(),
            lists: HashMap::default(),
            profiles: HashMap::default(),
            trainer: Trainer::new(&evidence.ranker),
            evidence: SharedEvidence::new(evidence),
            views: HashMap::default(),
        }
    }

    /// `now` is the time of an event that has none.
    pub(crate) fn feedback(&mut self, event: &Feedback, now: f64) -> Result<()> {
        let context = EventContext {
            catalog: &self.inputs.catalog,
            policy: &self.policy,
            now,
            tag: 0,
        };
        let (update, viewer) = match &event.viewer {
            Some(viewer) => {
                let profile = self.profiles.entry(viewer.clone()).or_default();
                let before = Preferences::of(profile);
                (profile.apply(event, context), before)
            }
            None => (context.anonymous_update(event), Preferences::default()),
        };
        let Some(update) = update else { return Ok(()) };
        if update.is_choice {
            let request = self.request(&event.feed_options(), true, viewer, update.at)?;
            if let Some(lesson) = request.lesson(&update, None) {
                self.trainer.learn(&lesson);
            }
        }
        self.count(&update);
        if let Some(change) = self.trainer.take_change(now) {
            self.evidence.change(|evidence| {
                if let Some(merged) = change.merged_into(&evidence.ranker) {
                    evidence.ranker = Arc::new(merged);
                }
                self.trainer.follow(&evidence.ranker);
            });
        }
        Ok(())
    }

    fn count(&mut self, update: &ClickUpdate) {
        if update.by == 0.0 {
            return;
        }
        let start = || (update.at, Clocks::starting(update.at, &self.policy));
        let (latest, clocks) = self.time.get_or_insert_with(start);
        clocks.skip_lull(update.at - *latest);
        *latest = latest.max(update.at);
        let [counts, totals] = [update.item, Fingerprint::NONE].map(|id| {
            let counts = self.items.entry(id).or_default();
            counts.add_click(update.by, clocks.exponent(Clock::Popularity, update.at));
            *counts
        });
        for (list, id, amount) in &update.additions {
            let exponent = clocks.exponent(list.clock(), update.at);
            let tally = Arc::make_mut(self.lists.entry(*list).or_default());
            tally.add(*id, *amount, exponent, list.capacity());
        }
        let categories = self.lists.entry(ListId::Categories).or_default();
        self.evidence.change(|evidence| {
            evidence.advance(*latest, *clocks, totals, categories);
            evidence.put(update.item, counts);
        });
    }

    fn request(
        &mut self,
        options: &FeedOptions,
        has_feedback: bool,
        viewer: Preferences,
        now: f64,
    ) -> Result<RankedRequest> {
        let plan = Plan::new(options, &self.policy, &self.inputs.catalog, has_feedback)?;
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
        let list = |id| (id, self.lists.get(&id).cloned().unwrap_or_default());
        Ok(RankedRequest {
            lists: plan.lists(&viewer).into_iter().map(list).collect(),
            evidence: plan.is_learned().then(|| self.evidence.clone()),
            plan,
            view,
            viewer: Arc::new(viewer),
            given: None,
            now,
        })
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
        let profile = options
            .viewer
            .as_ref()
            .and_then(|viewer| self.profiles.get(viewer));
        let viewer = profile.map(Preferences::of).unwrap_or_default();
        let request = self.request(options, self.time.is_some(), viewer, now)?;
        let feed = request.draw(&Served::default(), now, &[], usize::MAX, rng);
        feed.ok_or_else(|| Error::too_large("the feed takes too many steps"))
    }
}
