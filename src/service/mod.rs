//! The operations of the product, free of any one interface.

mod alerts;
mod cache;
mod coalescer;
mod config;
mod distributions;
mod feeds;
mod listing;
mod transfer;
mod watch;

use std::fmt;
use std::sync::{Arc, Mutex};

pub(crate) use alerts::{Alert, AlertFilter, AlertLease, AlertRoute, AlertStatus, Outbox};
pub use config::Config;
pub use distributions::{Batch, MatchOptions, MatchPage, Receipt, RefusedMatch};
pub(crate) use distributions::{MergeSources, SharedReading};
pub use feeds::{ItemReport, Muted, RelatedItem, TimedItem, ViewerReport};
pub(crate) use feeds::{LearnedPart, LearnedStart};
pub use listing::ListOptions;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
pub(crate) use transfer::{ExportEntry, Record};
pub(crate) use watch::Since;
pub use watch::{AnomalyOptions, HistoryOptions};

use crate::error::Result;
pub use crate::store::NamePage;
use crate::store::Store;
pub(crate) use crate::store::{Finding, OLDEST_MAJOR_VERSION, Setting, Verdict, is_local};
use crate::support::memory::Budget;
use crate::support::sync::lock;

/// Distributions, their watches, catalogs and feeds on one Redis.
///
/// It holds nothing that Redis does not, so any number of services can share the data. Clones
/// are cheap, and share connections, group commits and caches. It needs a Tokio runtime.
///
/// Any operation can fail with [`ErrorKind::Unavailable`](crate::ErrorKind::Unavailable), and
/// any write with [`ErrorKind::OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
#[derive(Clone)]
pub struct Service(Arc<Inner>);

struct Inner {
    store: Arc<Store>,
    memory: Budget,
    policies: config::Policies,
    alert_routes: Vec<AlertRoute>,
    seeds: Mutex<Xoshiro256PlusPlus>,
    readers: distributions::Readers,
    comparisons: distributions::Comparisons,
    catalogs: feeds::CatalogCache,
    viewers: feeds::Viewers,
    worker: watch::Worker,
    rules: feeds::RulesCache,
    learned: feeds::LearnedCache,
    views: feeds::Views,
    updates: feeds::UpdateQueues,
}

impl Service {
    /// Connects, and checks that Redis takes writes. Settings of Redis that put data at risk are
    /// logged as warnings, through `tracing`.
    ///
    /// # Errors
    /// If the configuration is invalid, or Redis cannot be used.
    pub async fn connect(config: Config) -> Result<Self> {
        let service = Self::open(config)?;
        service.ready().await?;
        service.check().await?;
        Ok(service)
    }

    /// A service that connects once Redis is there.
    pub(crate) fn open(config: Config) -> Result<Self> {
        let seed = config.seed.unwrap_or_else(rand::random);
        let memory = Budget::new(config.memory_bytes);
        let service = Self(Arc::new(Inner {
            policies: config.policies()?,
            alert_routes: config.alert_routes,
            seeds: Mutex::new(Xoshiro256PlusPlus::seed_from_u64(seed)),
            readers: distributions::Readers::new(&memory),
            comparisons: distributions::Comparisons::default(),
            catalogs: feeds::CatalogCache::new(&memory),
            viewers: feeds::Viewers::new(&memory),
            worker: watch::Worker::default(),
            rules: feeds::RulesCache::new(&memory),
            learned: feeds::LearnedCache::new(&memory),
            updates: feeds::UpdateQueues::default(),
            views: feeds::Views::new(&memory),
            memory,
            store: Store::open(config.redis, &config.key_prefix, config.clock)?,
        }));
        if config.watch_worker {
            service.start_watching();
        }
        Ok(service)
    }

    /// Checks that every primary is there and takes writes.
    ///
    /// # Errors
    /// With the reason why one does not.
    pub async fn ready(&self) -> Result<()> {
        self.0.store.probe().await
    }

    /// Checks that every primary answers reads, as one that is full or read-only still does.
    ///
    /// # Errors
    /// With the reason why one does not.
    pub async fn ready_for_reads(&self) -> Result<()> {
        self.0.store.probe_reads().await
    }

    /// Holds Redis against what the service needs, and gives every finding.
    pub(crate) async fn examine(&self) -> Vec<Finding> {
        self.0.store.examine().await
    }

    /// Runs the same checks, and logs what is not in order.
    /// It fails if the service must not start on this Redis.
    pub(crate) async fn check(&self) -> Result<()> {
        self.0.store.check().await
    }

    /// The time by Redis's clock, in Unix seconds.
    pub fn now(&self) -> f64 {
        self.0.store.clock.now()
    }

    /// Whether a brief look at our database finds any key, ours or not, that matches a pattern.
    pub(crate) async fn holds_key_like(&self, pattern: &[u8]) -> Result<bool> {
        self.0.store.holds_key_like(pattern).await
    }

    pub(crate) fn metrics(&self) -> String {
        let metrics = &self.0.store.metrics;
        let catalog_bytes = self.0.catalogs.bytes() + self.0.rules.bytes();
        metrics.catalog_cache_bytes.set(catalog_bytes as i64);
        metrics.encode() + &self.0.memory.metrics()
    }

    pub(crate) fn memory(&self) -> &Budget {
        &self.0.memory
    }

    /// The caller's seed, or a fresh one.
    fn seed(&self, given: Option<u64>) -> u64 {
        given.unwrap_or_else(|| lock(&self.0.seeds).next_u64())
    }

    /// A generator whose output is the same in every release of `rand`.
    pub(crate) fn rng(&self, seed: Option<u64>) -> Xoshiro256PlusPlus {
        Xoshiro256PlusPlus::seed_from_u64(self.seed(seed))
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Service").finish_non_exhaustive()
    }
}
