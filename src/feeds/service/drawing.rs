//! One draw: gathering what it needs, and running it.

use std::sync::Arc;
use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;

use super::Feeds;
use super::cache::{CatalogRules, CountedCatalog, CountedView};
use crate::error::{Error, Result};
use crate::feeds::model::learning::{Preferences, Stamp};
use crate::feeds::model::ranking::{Plan, RankedRequest, ViewInputs};
use crate::feeds::model::{Feed, FeedOptions, Fingerprint, HeldItem, PageRequest, Served};
use crate::feeds::store::viewers::{CachedProfile, KeptPage};
use crate::support::sync::{LARGEST_INLINE_WORK, compute};

/// What a long ranked draw takes for each item of the catalog, at most.
const BYTES_PER_RANKED_ITEM: usize = 48;

/// What a feed is drawn from, whoever it is for.
pub(super) struct FeedSource<'a> {
    pub name: &'a str,
    pub options: &'a FeedOptions,
    /// The id of a request whose page is to be kept, for a repeat, in the viewer's record.
    pub request: Option<u128>,
    pub stamp: Stamp,
    pub catalog: Arc<CountedCatalog>,
    pub rules: Arc<CatalogRules>,
    /// The logarithm of each group's weight, if the request gives any.
    pub weights: Option<Vec<f64>>,
}

/// A draw that has all that it needs.
pub(super) enum Draw {
    Plain(PageRequest),
    Ranked {
        request: Box<RankedRequest>,
        /// Keeps the request's view counted, should it be evicted meanwhile.
        _counted: Arc<CountedView>,
    },
}

/// One try at the rest of a page. It moves to another thread as a whole for a long draw.
pub(super) struct Attempt<Holder> {
    pub draw: Draw,
    /// Holds what the viewer was served.
    pub holder: Holder,
    /// What they were served before this time does not count.
    pub since: f64,
    pub settled: Vec<Arc<HeldItem>>,
    pub rng: Xoshiro256PlusPlus,
}

impl<Holder: AsMut<Served> + Send + 'static> Attempt<Holder> {
    /// How long a draw will be is not always known beforehand. So it is begun as a short one, and if it
    /// turns out to be long it is made again off the async threads, with the same random numbers.
    pub(super) async fn run(mut self, feeds: &Feeds) -> Result<(Feed, Holder)> {
        let short;
        if matches!(self.draw, Draw::Ranked { .. })
            && let Some(_helper) = feeds.helpers.claim()
        {
            let draw = move || (self.within(LARGEST_INLINE_WORK), self);
            (short, self) = compute(usize::MAX, draw).await?;
        } else {
            short = self.within(LARGEST_INLINE_WORK);
        }
        if let Some(feed) = short {
            return Ok((feed, self.holder));
        }
        let memory = feeds.memory.reservation();
        let draw = move || {
            // It cannot be refused, as part of the page may be recorded. Only a few run at once.
            if let Draw::Ranked { request, .. } = &self.draw {
                memory.set(request.catalog().item_count() * BYTES_PER_RANKED_ITEM);
            }
            (self.within(usize::MAX), self.holder)
        };
        let (feed, holder) = compute(usize::MAX, draw).await?;
        let feed = feed.ok_or_else(|| Error::too_large("the feed takes too many steps"))?;
        Ok((feed, holder))
    }

    /// Returns `None` if the draw would take more than `steps`.
    fn within(&mut self, steps: usize) -> Option<Feed> {
        let served = self.holder.as_mut();
        let rng = &mut self.rng.clone();
        match &mut self.draw {
            Draw::Plain(request) => {
                if request.size() + served.backlog(&request.catalog, self.since) > steps {
                    return None;
                }
                request.settled.clone_from(&self.settled);
                Some(request.draw_unseen(served, self.since, rng))
            }
            Draw::Ranked { request, .. } => {
                request.draw(served, self.since, &self.settled, steps, rng)
            }
        }
    }
}

impl FeedSource<'_> {
    /// The page that a repeated request got before. `drawn` is what it would have got now.
    pub(super) fn repeat(&self, kept: &KeptPage, drawn: Feed, now: f64) -> Result<Feed> {
        let mut feed = kept.feed(&self.catalog)?;
        feed.retain(|_, item| {
            item.score > 0.0
                && item.details().expires.is_none_or(|time| now < time)
                && !self.rules.blocks.contains(&Fingerprint::of(&item.id))
        });
        feed.warnings = drawn.warnings;
        // The new draw may have skipped pins or run out only because of what the first page served.
        let is_full = feed.remaining > 0 || feed.items.len() == self.options.k;
        feed.warnings.retain(|warning| {
            warning.code != "pin_skipped" && !(is_full && warning.code == "ran_out")
        });
        Ok(feed)
    }
}

impl Feeds {
    pub(super) async fn prepare(
        &self,
        source: &mut FeedSource<'_>,
        mut profile: Option<CachedProfile>,
    ) -> Result<Draw> {
        if let Some(generation) = profile.as_ref().map(|profile| profile.generation)
            && (source.rules.generation != Some(generation) || !source.rules.has_feedback)
        {
            // Either the profile is left from a catalog that was deleted, or another instance has only
            // just taken this one's first feedback.
            source.rules = self.rules.get(source.name, Duration::ZERO).await?;
            profile.take_if(|_| source.rules.generation != Some(generation));
        }
        let rules = &source.rules;
        if profile.is_none()
            && rules.blocks.is_empty()
            && Plan::is_plain(
                source.options,
                &rules.policy,
                &source.catalog,
                rules.has_feedback,
            )
        {
            let catalog = source.catalog.contents().clone();
            let request = PageRequest::new(catalog, source.weights.clone(), source.options);
            return Ok(Draw::Plain(request));
        }
        let viewer = profile.map(|profile| profile.preferences);
        Box::pin(self.prepare_ranked(source, viewer.unwrap_or_default())).await
    }

    async fn prepare_ranked(
        &self,
        source: &FeedSource<'_>,
        viewer: Arc<Preferences>,
    ) -> Result<Draw> {
        let FeedSource {
            name,
            options,
            catalog,
            rules,
            ..
        } = source;
        let plan = Plan::new(options, &rules.policy, catalog, rules.has_feedback)?;
        let inputs = ViewInputs {
            catalog: catalog.contents().clone(),
            blocks: rules.blocks.clone(),
        };
        let (mut lists, mut evidence) = (Vec::new(), None);
        if plan.is_learned() {
            let last_click = viewer.clicked.first().map(|click| click.at);
            let learned = self.learned.get(name, options.max_age, last_click).await?;
            lists = self
                .learned
                .lists(name, &learned, plan.lists(&viewer))
                .await?;
            evidence = Some(learned.evidence.clone());
        }
        let counted = self.views.get(name, &plan.scope, catalog, inputs).await?;
        let given = source.weights.as_ref().map(|weights| {
            let categories = catalog.group_fingerprints();
            categories.zip(weights.iter().copied()).collect()
        });
        let request = Box::new(RankedRequest {
            plan,
            view: counted.view.clone(),
            viewer,
            lists,
            evidence,
            given,
            now: self.now(),
        });
        Ok(Draw::Ranked {
            request,
            _counted: counted,
        })
    }
}
