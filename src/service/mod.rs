//! The operations of the product, free of any one interface.

pub(crate) mod config;

use std::fmt;
use std::sync::{Arc, Mutex};

pub use config::Config;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use crate::error::Result;
use crate::redis::Store;
use crate::redis::checks::Finding;
use crate::support::memory::Budget;
use crate::support::sync::lock;
use crate::watch::outbox::AlertRoute;

/// Distributions, their watches, catalogs and feeds on one Redis.
///
/// It holds nothing that Redis does not, so any number of services can share the data. Clones
/// are cheap, and share connections, group commits and caches. It needs a Tokio runtime.
///
/// Any operation can fail with [`ErrorKind::Unavailable`](crate::ErrorKind::Unavailable), and
/// any write with [`ErrorKind::OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
#[derive(Clone)]
pub struct Service(pub(crate) Arc<Inner>);

pub(crate) struct Inner {
    pub(crate) store: Arc<Store>,
    memory: Budget,
    pub(crate) policies: config::Policies,
    pub(crate) alert_routes: Vec<AlertRoute>,
    seeds: Mutex<Xoshiro256PlusPlus>,
    pub(crate) readers: crate::counts::service::Readers,
    pub(crate) comparisons: crate::counts::service::Comparisons,
    pub(crate) catalogs: crate::feeds::service::CatalogCache,
    pub(crate) viewers: crate::feeds::service::Viewers,
    pub(crate) worker: crate::watch::service::Worker,
    pub(crate) rules: crate::feeds::service::RulesCache,
    pub(crate) learned: crate::feeds::service::LearnedCache,
    pub(crate) views: crate::feeds::service::Views,
    pub(crate) updates: crate::feeds::service::UpdateQueues,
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
            readers: crate::counts::service::Readers::new(&memory),
            comparisons: crate::counts::service::Comparisons::default(),
            catalogs: crate::feeds::service::CatalogCache::new(&memory),
            viewers: crate::feeds::service::Viewers::new(&memory),
            worker: crate::watch::service::Worker::default(),
            rules: crate::feeds::service::RulesCache::new(&memory),
            learned: crate::feeds::service::LearnedCache::new(&memory),
            updates: crate::feeds::service::UpdateQueues::default(),
            views: crate::feeds::service::Views::new(&memory),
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
    pub(crate) fn seed(&self, given: Option<u64>) -> u64 {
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
