//! Drawing feeds from a catalog, by category weights.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde::Deserialize;
use utoipa::ToSchema;

use super::Service;
use crate::catalog::{Catalog, Item, check_weight};
use crate::error::{Error, Result, quoted};
use crate::limits::{self, check_name};
use crate::sampling::{GroupShare, Rules, log_add};
use crate::sync::compute;
use crate::time::format_duration;

const LONGEST_SEEN_FOR: Duration = Duration::from_secs(366 * 86_400);
/// Each lost round means that another request of the same viewer got its page.
const CLAIM_ATTEMPTS: usize = 100;

/// How category weights and scores combine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mix {
    /// Each slot goes to a category by its weight, then to one of its items by score. Categories
    /// share the feed by their weights, however many items each has.
    #[default]
    Category,
    /// Each item's weight is its category's weight times its score.
    Item,
}

/// What a feed is to be like. By default: 24 items, each weighted by its score.
#[derive(Clone, Debug)]
#[must_use]
pub struct FeedOptions {
    k: usize,
    distributions: Vec<(String, f64)>,
    weights: Option<HashMap<String, f64>>,
    mix: Mix,
    seed: Option<u64>,
    excluded: Vec<String>,
    viewer: Option<String>,
    seen_for: Duration,
    max_per_category: Option<usize>,
    max_age: Duration,
}

impl Default for FeedOptions {
    fn default() -> Self {
        Self {
            k: 24,
            distributions: Vec::new(),
            weights: None,
            mix: Mix::Category,
            seed: None,
            excluded: Vec::new(),
            viewer: None,
            seen_for: Duration::from_secs(3_600),
            max_per_category: None,
            max_age: Duration::from_secs(1),
        }
    }
}

impl FeedOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many items to draw, from 1 to 10,000.
    pub fn k(mut self, k: usize) -> Self {
        self.k = k;
        self
    }

    /// Takes category weights from a distribution: each category's count, and at least 1.
    /// Several are blended equally; one that does not exist is left out.
    pub fn distribution(self, name: impl Into<String>) -> Self {
        self.distribution_with_share(name, 1.0)
    }

    /// As [`FeedOptions::distribution`], with its share of the blend, relative to the others.
    pub fn distribution_with_share(mut self, name: impl Into<String>, share: f64) -> Self {
        self.distributions.push((name.into(), share));
        self
    }

    /// Gives the category weights outright. A category left out has none.
    pub fn weights<C: Into<String>>(mut self, weights: impl IntoIterator<Item = (C, f64)>) -> Self {
        let weights = weights
            .into_iter()
            .map(|(category, weight)| (category.into(), weight));
        self.weights = Some(weights.collect());
        self
    }

    /// How category weights and scores combine.
    pub fn mix(mut self, mix: Mix) -> Self {
        self.mix = mix;
        self
    }

    /// Makes the draw repeatable, and its weights expected counts. It must be below 2^53.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Leaves these ids out; up to 10,000 in all.
    pub fn exclude<I: Into<String>>(mut self, ids: impl IntoIterator<Item = I>) -> Self {
        self.excluded.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Leaves out what this viewer was served lately, and records this feed as served.
    pub fn viewer(mut self, id: impl Into<String>) -> Self {
        self.viewer = Some(id.into());
        self
    }

    /// How long "lately" is: an hour unless set, and from a second to 366 days.
    pub fn seen_for(mut self, duration: Duration) -> Self {
        self.seen_for = duration;
        self
    }

    /// The most items of any one category.
    pub fn max_per_category(mut self, most: usize) -> Self {
        self.max_per_category = Some(most);
        self
    }

    /// How old the category weights may be; a second unless set.
    pub fn max_age(mut self, age: Duration) -> Self {
        self.max_age = age;
        self
    }

    fn check(&self) -> Result<()> {
        limits::check_count("k", self.k, limits::K)?;
        let cap = self.max_per_category.unwrap_or(1);
        limits::check_count("max_per_category", cap, limits::K)?;
        self.seed.map_or(Ok(()), limits::check_seed)?;
        limits::check_repeats("exclude", self.excluded.len(), limits::EXCLUDED_IDS)?;
        (self.excluded.iter()).try_for_each(|id| check_name("an id to exclude", id))?;
        (self.viewer.iter()).try_for_each(|id| check_name("viewer", id))?;
        if !(Duration::from_secs(1)..=LONGEST_SEEN_FOR).contains(&self.seen_for) {
            let given = format_duration(self.seen_for);
            return Err(Error::invalid(format!(
                "seen_for is {given}; give 1s to 366d"
            )));
        }
        self.check_weights()
    }

    fn check_weights(&self) -> Result<()> {
        let blended = &self.distributions;
        limits::check_repeats("distribution", blended.len(), limits::BLENDED_DISTRIBUTIONS)?;
        for (name, share) in blended {
            check_name("distribution", name)?;
            check_weight(|| format!("the share of {}", quoted(name)), *share)?;
        }
        for (category, weight) in self.weights.iter().flatten() {
            check_weight(|| format!("the weight of {}", quoted(category)), *weight)?;
        }
        match blended.as_slice() {
            [] => Ok(()),
            _ if self.weights.is_some() => Err(Error::invalid(
                "give either weights or distribution, not both",
            )),
            _ if blended.iter().all(|(_, share)| *share == 0.0) => Err(Error::invalid(
                "every share is 0; at least one must be positive",
            )),
            _ => Ok(()),
        }
    }
}

/// Items drawn from a catalog.
#[derive(Clone)]
pub struct Feed {
    catalog: Arc<Catalog>,
    places: Vec<usize>,
    remaining: usize,
}

impl Feed {
    /// The items, in draw order.
    pub fn items(&self) -> impl ExactSizeIterator<Item = &Item> {
        self.places.iter().map(|&place| &self.catalog.items[place])
    }

    /// How many other items have a positive weight and are neither excluded nor already seen.
    pub fn remaining(&self) -> usize {
        self.remaining
    }
}

impl fmt::Debug for Feed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.items()).finish()
    }
}

impl Service {
    /// Draws a feed. No item comes twice, so it is short when few have a positive weight.
    ///
    /// # Errors
    /// If an option is out of range, or there is no such catalog.
    pub async fn feed(&self, catalog_name: &str, options: &FeedOptions) -> Result<Feed> {
        options.check()?;
        let catalog = self.catalog(catalog_name).await?;
        let weights = self.category_weights(&catalog, options).await?;
        self.0.store.metrics.feeds.inc();
        let Some(viewer) = &options.viewer else {
            return self.draw(catalog, weights, options, Vec::new()).await;
        };
        let (store, seen_for) = (&self.0.store, options.seen_for);
        for _ in 0..CLAIM_ATTEMPTS {
            let seen = store.seen(viewer, catalog_name, seen_for).await?;
            let feed = self
                .draw(catalog.clone(), weights.clone(), options, seen)
                .await?;
            let ids: Vec<&str> = feed.items().map(|item| item.id.as_str()).collect();
            if ids.is_empty() || store.claim(viewer, catalog_name, seen_for, &ids).await? {
                return Ok(feed);
            }
        }
        let viewer = quoted(viewer);
        Err(Error::unavailable(format!(
            "viewer {viewer} has too many feeds under way at once"
        )))
    }

    /// Forgets what a viewer was served, in every catalog. Gives whether there was anything.
    ///
    /// # Errors
    /// If the id is invalid.
    pub async fn forget_viewer(&self, viewer: &str) -> Result<bool> {
        check_name("viewer", viewer)?;
        self.0.store.forget_viewer(viewer).await
    }

    async fn draw(
        &self,
        catalog: Arc<Catalog>,
        log_weights: Option<Vec<f64>>,
        options: &FeedOptions,
        mut excluded: Vec<String>,
    ) -> Result<Feed> {
        let share = match options.mix {
            Mix::Category if log_weights.is_some() => GroupShare::Fixed,
            _ => GroupShare::TimesItems,
        };
        let (k, most_per_group) = (options.k, options.max_per_category.unwrap_or(options.k));
        let mut rng = self.rng(options.seed);
        excluded.extend_from_slice(&options.excluded);
        compute(k + excluded.len() + catalog.groups.len(), move || {
            let places: Vec<usize> = excluded
                .iter()
                .filter_map(|id| catalog.place_of(id))
                .collect();
            let rules = Rules {
                k,
                log_weights: &log_weights.unwrap_or_else(|| vec![0.0; catalog.groups.len()]),
                share,
                most_per_group,
                excluded: &places,
            };
            let (places, remaining) = catalog.pool.draw(&rules, &mut rng);
            Feed {
                catalog,
                places,
                remaining,
            }
        })
        .await
    }

    /// The logarithm of each group's weight; `None` if categories are to play no part.
    async fn category_weights(
        &self,
        catalog: &Catalog,
        options: &FeedOptions,
    ) -> Result<Option<Vec<f64>>> {
        if let Some(weights) = &options.weights {
            let given = catalog
                .groups
                .iter()
                .map(|group| weights.get(group.category.as_ref()?));
            return Ok(Some(
                given.map(|weight| weight.unwrap_or(&0.0).ln()).collect(),
            ));
        }
        if options.distributions.is_empty() {
            return Ok(None);
        }
        let (expected, max_age) = (options.seed.is_some(), options.max_age);
        let blended = || {
            options
                .distributions
                .iter()
                .filter(|(_, share)| *share > 0.0)
        };
        let reads =
            blended().map(|(name, _)| self.reading(name, &catalog.categories, expected, max_age));

        let mut blend: Option<Vec<f64>> = None;
        for (shared, (_, share)) in try_join_all(reads).await?.into_iter().zip(blended()) {
            let Some(shared) = shared.filter(|shared| shared.reading.bin_count > 0) else {
                continue;
            };
            let mut counts = shared.reading.counts_of(&catalog.categories.named);
            counts.resize(catalog.groups.len(), 1.0);
            // Normalised over the catalog's categories, so that other bins take none of the share.
            let total: f64 = counts.iter().map(|count| count.max(1.0)).sum();
            let log_scale = share.ln() - total.ln();
            let blend = blend.get_or_insert_with(|| vec![f64::NEG_INFINITY; counts.len()]);
            for (sum, count) in blend.iter_mut().zip(counts) {
                *sum = log_add(*sum, count.max(1.0).ln() + log_scale);
            }
        }
        Ok(Some(
            blend.unwrap_or_else(|| vec![0.0; catalog.groups.len()]),
        ))
    }
}
