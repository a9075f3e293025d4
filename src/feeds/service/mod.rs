//! Catalogs, feeds, feedback and viewers.

use std::sync::Arc;

use super::store::FeedStore;
use crate::counts::service::Counts;
use crate::support::memory::Budget;
use crate::support::metrics::encode;
use crate::support::seeds::Seeds;

mod catalogs;
mod copies;
mod counted;
mod drawing;
mod feedback;
mod learned;
mod reports;
mod rules;
mod transfer;
mod viewers;
mod views;

use copies::CatalogCache;
use feedback::UpdateQueues;
use learned::LearnedCache;
pub use reports::{ItemReport, Muted, RelatedItem, TimedItem, ViewerReport};
use rules::RulesCache;
pub(crate) use transfer::{LearnedPart, LearnedStart};
use viewers::Viewers;
use views::Views;

pub(crate) struct Feeds {
    pub store: Arc<FeedStore>,
    pub memory: Budget,
    seeds: Arc<Seeds>,
    /// Distributions can weight a feed's categories.
    counts: Arc<Counts>,
    catalogs: CatalogCache,
    viewers: Viewers,
    rules: RulesCache,
    learned: LearnedCache,
    views: Views,
    updates: UpdateQueues,
}

impl Feeds {
    pub(crate) fn new(counts: Arc<Counts>) -> Arc<Self> {
        let memory = counts.memory.clone();
        Arc::new(Self {
            store: FeedStore::new(counts.store.db.clone()),
            seeds: counts.seeds.clone(),
            counts,
            catalogs: CatalogCache::new(&memory),
            viewers: Viewers::new(&memory),
            rules: RulesCache::new(&memory),
            learned: LearnedCache::new(&memory),
            views: Views::new(&memory),
            updates: UpdateQueues::default(),
            memory,
        })
    }

    pub(crate) fn encode_metrics(&self) -> String {
        let metrics = &self.store.metrics;
        let cached_bytes = self.catalogs.bytes() + self.rules.bytes();
        metrics.catalog_cache_bytes.set(cached_bytes as i64);
        encode(&metrics.registry)
    }

    /// The time by Redis's clock, in Unix seconds.
    pub(crate) fn now(&self) -> f64 {
        self.store.db.clock.now()
    }
}
