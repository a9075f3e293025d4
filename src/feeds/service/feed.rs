//! From a request for a feed to its page.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::Feeds;
use super::drawing::{Attempt, FeedSource};
use crate::counts::service::SharedReading;
use crate::error::{Error, Result};
use crate::feeds::model::learning::Stamp;
use crate::feeds::model::{Catalog, Feed, FeedOptions, Served, SourceWeights, Warning};
use crate::feeds::store::viewers::KeptPage;
use crate::support::memory::{BLOCK_BYTES, Reservation};
use crate::support::sync::compute;

/// What a feed holds for each of its slots, for each of the catalog's groups, and for each group again
/// in each distribution that it blends.
const BYTES_PER_SLOT: usize = 160;
const BYTES_PER_GROUP: usize = 96;
const BYTES_PER_BLENDED_GROUP: usize = 32;

impl Feeds {
    pub(crate) async fn feed(&self, name: &str, options: &FeedOptions) -> Result<Feed> {
        options.check()?;
        options.rules.check_at(self.now())?;
        let request = options.request_id(name);
        let is_recorded = options.viewer.is_some() && options.record;
        let catalog = self.catalogs.get(name).await?;
        let _memory = self.reserve_for_feed(&catalog, options)?;
        let (weights, warnings) = self.category_weights(catalog.contents(), options).await?;
        let mut source = FeedSource {
            name,
            rules: self.rules.get(name, options.max_age).await?,
            options,
            request: request.filter(|_| is_recorded),
            stamp: Stamp::new(options.variant_label(), self.now()),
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
            let keeping = self
                .store
                .keep_page(name, request, KeptPage::of(&feed, source.stamp));
            if let Some(earlier) = Box::pin(keeping).await? {
                feed = source.repeat(&earlier, feed, self.now())?;
            }
        }
        if !options.record {
            feed.page = None;
        } else if feed.page.is_none() {
            // A repeat has the id of the page that it repeats, which was counted.
            self.show(name, options, source.stamp, &mut feed);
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

    async fn feed_for_anyone(&self, source: &mut FeedSource<'_>) -> Result<Feed> {
        let attempt = Attempt {
            draw: self.prepare(source, None).await?,
            holder: Box::<Served>::default(),
            since: 0.0,
            settled: Vec::new(),
            rng: self.seeds.rng(source.options.seed),
        };
        let (feed, _) = attempt.run(self).await?;
        Ok(feed)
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
        let groups = catalog.group_count();
        let owned = catalog.clone();
        if let Some(weights) = options.weights.clone() {
            let weights = compute(groups, move || owned.given_weights(&weights)).await?;
            return Ok((Some(weights), Vec::new()));
        }
        let expected = options.seed.is_some();
        let blended = options
            .distributions
            .iter()
            .filter(|(_, share)| *share > 0.0);
        let reads = blended.map(|(name, share)| async move {
            let reading =
                self.counts
                    .readers
                    .reading(name, &catalog.categories, expected, options.max_age);
            let shared = reading.await?.filter(|shared| shared.reading.bin_count > 0);
            Ok::<_, Error>((name.clone(), *share, shared))
        });
        let found = try_join_all(reads).await?;
        let readings = found.iter().filter_map(|(_, _, shared)| shared.as_ref());
        let sizes = readings.map(|shared| shared.reading.counts.len() + groups);
        let (weights, warnings) = compute(sizes.sum(), move || blend(&owned, found)).await?;
        Ok((Some(weights), warnings))
    }
}

/// Blends distributions, each given by its name, its share and its reading if it has any bins.
fn blend(
    catalog: &Arc<Catalog>,
    distributions: Vec<(String, f64, Option<Arc<SharedReading>>)>,
) -> (Vec<f64>, Vec<Warning>) {
    let mut sources = Vec::new();
    let mut warnings = Vec::new();
    for (name, share, reading) in distributions {
        let warning = |code, problem| Warning::about(code, "the distribution", &name, problem);
        let Some(reading) = reading else {
            let problem = "does not exist or has no bins, so it was left out";
            warnings.push(warning("missing_distribution", problem));
            continue;
        };
        let weights = weights_of(catalog, &reading);
        if weights.is_blank() {
            let problem = "has no bin that is a category of this catalog";
            warnings.push(warning("no_shared_category", problem));
        }
        sources.push((weights, share));
    }
    (catalog.blend(&sources), warnings)
}

/// The weights that a reading gives a catalog's categories.
fn weights_of(catalog: &Arc<Catalog>, reading: &SharedReading) -> Arc<SourceWeights> {
    reading.derived(catalog, |reading| {
        let weights = catalog.weights_from(reading);
        let bytes = weights.heap_bytes();
        (weights, bytes)
    })
}
