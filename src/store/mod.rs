//! Everything that knows Redis: keys, scripts, connections and errors.

mod catalogs;
mod clock;
mod distributions;
mod fetch;
mod header;
mod keys;
mod legacy;
mod listing;
mod part;
mod queues;
mod redis;
mod reply;
mod scripts;
mod staging;
mod viewers;
mod writer;

use std::sync::{Arc, Weak};
use std::time::Duration;

pub(crate) use catalogs::{CatalogVersion, StoredCatalog};
pub(crate) use fetch::{Fetched, Want};
pub(crate) use keys::Kind;
pub(crate) use legacy::{Found, OldDatabase};
pub use listing::NamePage;
pub(crate) use part::{Delta, Events};
pub(crate) use redis::{RedisSettings, is_local};
use tokio::sync::Semaphore;

use self::redis::{Call, Redis, Script};
use crate::error::Result;
use crate::metrics::Metrics;
use crate::time::ManualClock;

const PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// Each holds a whole large distribution or catalog in memory.
const SCANS_AT_ONCE: usize = 4;

pub(crate) struct Store {
    pub clock: clock::Clock,
    pub metrics: Metrics,
    redis: Redis,
    keys: keys::Keys,
    queues: queues::Queues<writer::Job>,
    scans: Semaphore,
}

impl Store {
    /// Connects lazily, and from now on probes Redis for as long as the store lives.
    pub(crate) fn open(
        settings: RedisSettings,
        key_prefix: &str,
        clock: Option<ManualClock>,
    ) -> Result<Arc<Self>> {
        let metrics = Metrics::new();
        let store = Arc::new(Self {
            clock: clock::Clock::new(clock),
            redis: Redis::new(settings, &metrics)?,
            keys: keys::Keys::new(key_prefix)?,
            queues: queues::Queues::new(),
            scans: Semaphore::new(SCANS_AT_ONCE),
            metrics,
        });
        tokio::spawn(keep_probing(Arc::downgrade(&store)));
        Ok(store)
    }

    /// Checks that every primary takes writes, and sets the clock.
    pub(crate) async fn probe(&self) -> Result<()> {
        let asked = self.clock.ticks();
        let time = self.redis.probe(&self.call(&scripts::PROBE)).await?;
        self.clock.observe(reply::float(&time)?, asked);
        Ok(())
    }

    fn call(&self, script: &'static Script) -> Call {
        Call::new(script).arg(self.clock.argument())
    }

    /// Runs a call about `name`. `None` means that it found nothing to work on.
    async fn run(&self, call: Call, name: &str) -> Result<Option<reply::Fields>> {
        reply::found(self.redis.run(&call).await?, name)
    }

    async fn scan_permit(&self) -> Result<tokio::sync::SemaphorePermit<'_>> {
        let permit = tokio::time::timeout(Duration::from_secs(5), self.scans.acquire()).await;
        permit.ok().and_then(Result::ok).ok_or_else(|| {
            crate::Error::unavailable("too many large reads are under way; try again shortly")
        })
    }
}

async fn keep_probing(store: Weak<Store>) {
    loop {
        tokio::time::sleep(PROBE_INTERVAL).await;
        let Some(store) = store.upgrade() else { return };
        // The probe logs what it finds.
        let _ = store.probe().await;
    }
}
