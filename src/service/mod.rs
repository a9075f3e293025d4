//! The operations of the product, free of any one interface.

mod cache;
mod catalogs;
mod compare;
mod config;
mod distributions;
mod feeds;
mod increments;
mod reads;
mod rounds;
mod transfer;

use std::fmt;
use std::sync::{Arc, Mutex};

pub use config::Config;
pub use distributions::ListOptions;
pub use feeds::{Feed, FeedOptions, Mix};
pub use increments::{Batch, Receipt};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
pub use reads::ReadOptions;
pub(crate) use transfer::Imported;

use crate::error::Result;
use crate::legacy::Program;
use crate::store::Store;
use crate::sync::lock;

/// Distributions, catalogs and feeds on one Redis.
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
    policies: config::Policies,
    seeds: Mutex<Xoshiro256PlusPlus>,
    readers: reads::Readers,
    comparisons: compare::Comparisons,
    catalogs: catalogs::Catalogs,
}

impl Service {
    /// Connects, and checks that Redis takes writes.
    ///
    /// # Errors
    /// If the configuration is invalid, or Redis cannot be used.
    pub async fn connect(config: Config) -> Result<Self> {
        let service = Self::open(config)?;
        service.ready().await?;
        Ok(service)
    }

    /// A service that connects once Redis is there.
    pub(crate) fn open(config: Config) -> Result<Self> {
        let seed = config.seed.unwrap_or_else(rand::random);
        Ok(Self(Arc::new(Inner {
            policies: config.policies()?,
            seeds: Mutex::new(Xoshiro256PlusPlus::seed_from_u64(seed)),
            readers: reads::Readers::new(),
            comparisons: compare::Comparisons::default(),
            catalogs: catalogs::Catalogs::new(config.catalog_cache_bytes),
            store: Store::open(config.redis, &config.key_prefix, config.clock)?,
        })))
    }

    /// Checks that every primary is there and takes writes.
    ///
    /// # Errors
    /// With the reason why one does not.
    pub async fn ready(&self) -> Result<()> {
        self.0.store.probe().await
    }

    /// The time by Redis's clock, in Unix seconds.
    pub fn now(&self) -> f64 {
        self.0.store.clock.now()
    }

    /// Whether our database seems to hold the keys of one of the old programs too.
    pub(crate) async fn holds_keys_of(&self, program: Program) -> Result<bool> {
        self.0.store.holds_keys_of(program).await
    }

    pub(crate) fn metrics(&self) -> String {
        self.0.store.metrics.encode()
    }

    /// The caller's seed, or a fresh one.
    fn seed(&self, given: Option<u64>) -> u64 {
        given.unwrap_or_else(|| lock(&self.0.seeds).next_u64())
    }

    /// A generator whose output is the same in every release of `rand`.
    fn rng(&self, seed: Option<u64>) -> Xoshiro256PlusPlus {
        Xoshiro256PlusPlus::seed_from_u64(self.seed(seed))
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Service").finish_non_exhaustive()
    }
}
