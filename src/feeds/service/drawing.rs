//! From a request for a feed to its page: gathering what the draw needs, and running it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use rand::rngs::Xoshiro256PlusPlus;

use super::counted::CountedCatalog;
use super::rules::CatalogRules;
use super::views::CountedView;
use crate::counts::service::SharedReading;
use crate::error::{Error, Result};
use crate::feeds::model::learning::Preferences;
use crate::feeds::model::ranking::{Plan, RankedRequest, ViewInputs};
use crate::feeds::model::{
    Catalog, Feed, FeedOptions, Fingerprint, HeldItem, PageRequest, Served, SourceWeights, Warning,
};
use crate::feeds::service::Feeds;
use crate::feeds::store::viewers::{KeptPage, KnownProfile};
use crate::support::memory::{BLOCK_BYTES, Budget, Reservation};
use crate::support::sync::{LARGEST_INLINE_WORK, compute};

/// What a feed holds for each of its slots, for each of the catalog's groups, and for each group again
/// in each distribution that it blends.
const BYTES_PER_SLOT: usize = 160;
const BYTES_PER_GROUP: usize = 96;
const BYTES_PER_BLENDED_GROUP: usize = 32;
/// What a long ranked draw takes for each item of the catalog, at most.
const BYTES_PER_RANKED_ITEM: usize = 48;

/// What a feed is drawn from, whoever it is for.
pub(super) struct FeedSource<'a> {
    pub name: &'a str,
    pub options: &'a FeedOptions,
    /// The id of a request whose page is to be kept, for a repeat, in the viewer's record.
    pub request: Option<u128>,
    pub catalog: Arc<CountedCatalog>,
    rules: Arc<CatalogRules>,
    /// The logarithm of each group's weight, if the request gives any.
    weights: Option<Vec<f64>>,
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
    /// How long a draw will be is not always known beforehand. So it is begun here, and if it turns
    /// out to be long it is made again elsewhere, with the same random numbers.
    pub(super) async fn run(mut self, budget: &Budget) -> Result<(Feed, Holder)> {
        if let Some(feed) = self.within(LARGEST_INLINE_WORK) {
            return Ok((feed, self.holder));
        }
        let memory = budget.reservation();
        let draw = move || {
            // It cannot be refused, as part of the page may be recorded. Only a few run at once.
            if let Draw::Ranked { request, .. } = &self.draw {
                memory.set(request.catalog().item_count() * BYTES_PER_RANKED_ITEM);
            }
            (self.within(usize::MAX), self.holder)
        };
        let (feed, holder) = compute(usize::MAX, draw).await?;
        Ok((
            feed.ok_or_else(|| Error::too_large("the feed takes too many steps"))?,
            holder,
        ))
    }

    fn within(&mut self, steps: usize) -> Option<Feed> {
        let (served, since, rng) = (self.holder.as_mut(), self.since, &mut self.rng.clone());
        match &mut self.draw {
            Draw::Plain(request)
                if request.size() + served.backlog(&request.catalog, since) > steps =>
            {
                None
            }
            Draw::Plain(request) => {
                request.settled.clone_from(&self.settled);
                Some(request.draw_unseen(served, since, rng))
            }
            Draw::Ranked { request, .. } => {
                request.draw((served, since), &self.settled, steps, rng)
            }
        }
    }
}

impl FeedSource<'_> {
    pub(super) fn has_feedback(&self) -> bool {
        self.rules.has_feedback
    }

    /// The page that a repeated request got before. `drawn` is what it would have got now.
    pub(super) fn repeat(&self, kept: &KeptPage, drawn: Feed, now: f64) -> Result<Feed> {
        let mut feed = kept.feed(&self.catalog)?;
        feed.retain(|_, item| {
            item.score > 0.0
                && item.details().expires.is_none_or(|time| now < time)
                && !self.rules.blocks.contains(&Fingerprint::of(&item.id))
        });
        feed.warnings = drawn.warnings;
        // The new draw skipped the pins only because the first page had served them.
        feed.warnings
            .retain(|warning| warning.code != "pin_skipped");
        Ok(feed)
    }
}

impl Feeds {
    pub(crate) async fn feed(
        self: &Arc<Self>,
        catalog_name: &str,
        options: &FeedOptions,
    ) -> Result<Feed> {
        options.check()?;
        options.rules.check_at(self.now())?;
        let request = options.request_id(catalog_name);
        let is_recorded = options.viewer.is_some() && options.record;
        let catalog = self.catalog(catalog_name).await?;
        let _memory = self.reserve_for_feed(&catalog, options)?;
        let (weights, warnings) = self.category_weights(catalog.contents(), options).await?;
        let mut source = FeedSource {
            name: catalog_name,
            rules: self.catalog_rules(catalog_name, options.max_age).await?,
            options,
            request: request.filter(|_| is_recorded),
            catalog,
            weights,
        };
        self.store.metrics.feeds.inc();
        let mut feed = match &options.viewer {
            // Boxed, so that feeds with no viewer do not carry its large state around.
            Some(viewer) => Box::pin(self.feed_for_viewer(viewer, &mut source)).await?,
            None => self.feed_for_anyone(&mut source).await?,
        };
        if let Some(request) = request.filter(|_| !is_recorded) {
            let keeping = (self.store).keep_page(catalog_name, request, KeptPage::of(&feed));
            if let Some(earlier) = Box::pin(keeping).await? {
                feed = source.repeat(&earlier, feed, self.now())?;
            }
        }
        feed.warnings.splice(..0, warnings);
        Ok(feed)
    }

    /// Returns `None` for a feed of the usual size, which is too small to count.
    fn reserve_for_feed(
        &self,
        catalog: &Catalog,
        options: &FeedOptions,
    ) -> Result<Option<Reservation>> {
        let per_group = BYTES_PER_GROUP + options.distributions.len() * BYTES_PER_BLENDED_GROUP;
        let slots = options.k.min(catalog.item_count());
        let bytes = slots * BYTES_PER_SLOT + catalog.group_count() * per_group;
        let memory = (bytes > BLOCK_BYTES).then(|| self.memory.reserve(bytes));
        memory.transpose()
    }

    async fn feed_for_anyone(self: &Arc<Self>, source: &mut FeedSource<'_>) -> Result<Feed> {
        let attempt = Attempt {
            draw: self.prepare(source, None).await?,
            holder: Box::<Served>::default(),
            since: 0.0,
            settled: Vec::new(),
            rng: self.seeds.rng(source.options.seed),
        };
        Ok(attempt.run(&self.memory).await?.0)
    }

    pub(super) async fn prepare(
        self: &Arc<Self>,
        source: &mut FeedSource<'_>,
        mut profile: Option<KnownProfile>,
    ) -> Result<Draw> {
        if let Some(generation) = profile.as_ref().map(|known| known.generation)
            && (source.rules.generation != Some(generation) || !source.rules.has_feedback)
        {
            // Either the profile is left from a catalog that was deleted, or another instance has only
            // just taken this one's first feedback.
            source.rules = self.catalog_rules(source.name, Duration::ZERO).await?;
            profile.take_if(|_| source.rules.generation != Some(generation));
        }
        let viewer = profile.map(|known| known.preferences);
        let FeedSource {
            options,
            catalog,
            rules,
            ..
        } = &*source;
        if viewer.is_none()
            && rules.blocks.is_empty()
            && Plan::is_plain(options, &rules.policy, catalog, rules.has_feedback)
        {
            return Ok(Draw::Plain(PageRequest::new(
                catalog.contents().clone(),
                source.weights.clone(),
                options,
            )));
        }
        Box::pin(self.prepare_ranked(source, viewer)).await
    }

    async fn prepare_ranked(
        self: &Arc<Self>,
        source: &FeedSource<'_>,
        viewer: Option<Arc<Preferences>>,
    ) -> Result<Draw> {
        let (name, options) = (source.name, source.options);
        let (viewer, rules) = (viewer.unwrap_or_default(), &source.rules);
        let plan = Plan::new(options, &rules.policy, &source.catalog, rules.has_feedback)?;
        let (mut popularity, mut lists) = (None, Vec::new());
        if plan.is_learned() {
            let last_click = viewer.recent.first().map(|click| click.at);
            let learned = self.learned(name, options.max_age, last_click).await?;
            lists = self
                .learned_lists(name, &learned, plan.lists(&viewer))
                .await?;
            popularity = Some(learned.popularity.clone());
        }
        let inputs = ViewInputs {
            catalog: source.catalog.contents().clone(),
            blocks: rules.blocks.clone(),
            popularity,
        };
        let counted = self
            .view(name, plan.scope(), &source.catalog, inputs)
            .await?;
        let given = (source.weights.as_ref()).map(|weights| {
            source
                .catalog
                .group_fingerprints()
                .zip(weights.iter().copied())
                .collect()
        });
        let request = RankedRequest {
            plan,
            view: counted.view.clone(),
            viewer,
            lists,
            given,
            now: self.now(),
        };
        Ok(Draw::Ranked {
            request: Box::new(request),
            _counted: counted,
        })
    }

    /// The logarithm of each group's weight, or `None` if the request gives none; and warnings
    /// about its distributions.
    async fn category_weights(
        &self,
        catalog: &Arc<Catalog>,
        options: &FeedOptions,
    ) -> Result<(Option<Vec<f64>>, Vec<Warning>)> {
        if options.gives_no_weights() {
            return Ok((None, Vec::new()));
        }
        let (owned, groups) = (catalog.clone(), catalog.group_count());
        if let Some(weights) = options.weights.clone() {
            return compute(groups, move || {
                (Some(owned.given_weights(&weights)), Vec::new())
            })
            .await;
        }
        let (expected, max_age) = (options.seed.is_some(), options.max_age);
        let blended = (options.distributions.iter()).filter(|(_, share)| *share > 0.0);
        let reads = blended.map(|(name, share)| async move {
            let shared = self
                .counts
                .readers
                .reading(name, &catalog.categories, expected, max_age)
                .await?;
            Ok::<_, Error>((
                name.clone(),
                *share,
                shared.filter(|shared| shared.reading.bin_count > 0),
            ))
        });
        let found = try_join_all(reads).await?;
        let readings = found.iter().filter_map(|(_, _, shared)| shared.as_ref());
        let size = readings
            .map(|shared| shared.reading.counts.len() + groups)
            .sum();
        compute(size, move || {
            let (mut sources, mut warnings) = (Vec::new(), Vec::new());
            for (name, share, shared) in found {
                let mut warn = |code, problem| {
                    warnings.push(Warning::about(code, "the distribution", &name, problem))
                };
                let Some(weights) = shared.map(|shared| weights_of(&owned, &shared)) else {
                    warn(
                        "missing_distribution",
                        "does not exist or has no bins, so it was left out",
                    );
                    continue;
                };
                if weights.is_blank() {
                    warn(
                        "no_shared_category",
                        "has no bin that is a category of this catalog",
                    );
                }
                sources.push((weights, share));
            }
            (Some(owned.blend(&sources)), warnings)
        })
        .await
    }
}

/// The weights that a reading gives a catalog's categories.
fn weights_of(catalog: &Arc<Catalog>, reading: &SharedReading) -> Arc<SourceWeights> {
    reading.derived(catalog, |reading| {
        let weights = catalog.weights_from(reading);
        let bytes = weights.heap_bytes();
        (weights, bytes)
    })
}
