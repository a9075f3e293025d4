//! Catalogs, feeds, feedback and viewers.

use std::sync::Arc;

use super::store::FeedStore;
use crate::counts::service::Counts;
use crate::support::memory::Budget;
use crate::support::metrics::encode;
use crate::support::seeds::Seeds;

mod backlog;
mod cache;
mod catalogs;
mod drawing;
mod feed;
mod feedback;
mod helpers;
mod merging;
mod reports;
mod rules;
#[cfg(feature = "server")]
mod search;
mod stats;
mod training;
mod transfer;
mod upkeep;
mod viewers;

use backlog::Backlog;
use cache::{
    CatalogCache, LearnedCache, RulesCache, TokenBucket, ViewCache, ViewTable, ViewerCache,
};
use helpers::Helpers;
pub use reports::{ItemReport, Muted, RelatedItem, TimedItem, ViewerReport};
pub use stats::{CatalogStats, VariantStats};

pub(crate) struct Feeds {
    pub store: Arc<FeedStore>,
    pub memory: Budget,
    seeds: Arc<Seeds>,
    /// Distributions can weight a feed's categories.
    counts: Arc<Counts>,
    catalogs: Arc<CatalogCache>,
    rules: Arc<RulesCache>,
    learned: Arc<LearnedCache>,
    views: Arc<ViewCache>,
    viewers: ViewerCache,
    backlog: Backlog,
    helpers: Helpers,
    /// One token for each round of feedback that trains a ranker. Under load the others only count.
    training: TokenBucket,
}

impl Feeds {
    pub(crate) fn new(counts: Arc<Counts>) -> Arc<Self> {
        let memory = counts.memory.clone();
        let store = FeedStore::new(counts.store.db.clone());
        let view_table = ViewTable::new(&memory);
        let catalogs = CatalogCache::new(&store, &memory, view_table.clone());
        let rules = RulesCache::new(&store, &memory);
        let learned = LearnedCache::new(&store, &memory);
        let feeds = Arc::new(Self {
            backlog: Backlog::new(&memory),
            helpers: Helpers::new(),
            training: TokenBucket::new(100.0, 4_000.0),
            seeds: counts.seeds.clone(),
            views: ViewCache::new(&store, &memory, view_table, &catalogs, &rules),
            viewers: ViewerCache::new(&memory),
            counts,
            catalogs,
            rules,
            learned,
            store,
            memory,
        });
        feeds.start_upkeep();
        feeds
    }

    pub(crate) fn encode_metrics(&self) -> String {
        let metrics = &self.store.metrics;
        let cached_bytes = self.catalogs.bytes() + self.rules.cache.bytes();
        metrics.catalog_cache_bytes.set(cached_bytes as i64);
        encode(&metrics.registry)
    }

    /// The time by Redis's clock, in Unix seconds.
    pub(crate) fn now(&self) -> f64 {
        self.store.now()
    }
}
