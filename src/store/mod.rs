//! Everything that knows Redis: keys, scripts, connections and errors.

#[macro_use]
mod scripts;

mod alerts;
mod bytes;
mod catalogs;
mod checks;
mod clock;
mod distributions;
mod keys;
mod learning;
mod listing;
mod metrics;
mod redis;
mod reply;
mod staging;
mod upgrade;
mod viewers;
mod watch;

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

pub(crate) use alerts::{
    Alert, AlertChange, AlertFilter, AlertLease, AlertRoute, AlertStatus, Outbox,
};
pub(crate) use catalogs::{
    CatalogChanges, CatalogHead, CatalogVersion, ChangesSince, StoredCatalog,
};
pub(crate) use checks::{Finding, Verdict};
pub(crate) use distributions::{Counted, Delta, DrawToStore, Events, Fetched, WantedBins};
pub(crate) use keys::Kind;
pub(crate) use learning::{FeedbackKey, LearningState, no_catalog};
pub use listing::NamePage;
pub(crate) use listing::{NameFilter, SideKeys};
use metrics::Metrics;
pub(crate) use redis::{OLDEST_MAJOR_VERSION, RedisSettings, Setting, Watch, is_local};
use tokio::sync::Semaphore;
pub(crate) use viewers::{
    KeptPage, KnownProfile, RecordCall, RecordReply, Recorded, ServedPage, ViewerCopy,
};
pub(crate) use watch::{Due, FetchedWatch, IndexQuery, Lease, StoredWatch, WatchChange};

use self::redis::{Call, Redis, Script};
use crate::error::{Error, Result};
use crate::time::ManualClock;

/// This byte never occurs in UTF-8, so a member that begins with it cannot be a user's text.
const RESERVED_BYTE: u8 = 0xFF;
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// Scans are limited because each holds a whole large distribution or catalog in memory.
const SCANS_AT_ONCE: usize = 4;

pub(crate) struct Store {
    pub clock: clock::Clock,
    pub metrics: Metrics,
    redis: Redis,
    keys: keys::Keys,
    queues: distributions::WriteQueues,
    upkeep: distributions::Upkeep,
    watching: watch::Watching,
    scans: Semaphore,
    check_history: Mutex<checks::History>,
}

impl Store {
    /// Connects lazily, and from now on probes and checks Redis for as long as the store lives.
    pub(crate) fn open(
        settings: RedisSettings,
        key_prefix: &str,
        clock: Option<ManualClock>,
    ) -> Result<Arc<Self>> {
        let metrics = Metrics::new();
        let probe_keys = keys::Keys::new(key_prefix)?;
        let key_of = Box::new(move |name: &str| probe_keys.of(Kind::Distribution, name));
        let store = Arc::new(Self {
            clock: clock::Clock::new(clock),
            redis: Redis::new(settings, key_of, &metrics)?,
            keys: keys::Keys::new(key_prefix)?,
            queues: distributions::WriteQueues::new(),
            upkeep: distributions::Upkeep::new(),
            watching: watch::Watching::default(),
            scans: Semaphore::new(SCANS_AT_ONCE),
            check_history: Mutex::default(),
            metrics,
        });
        tokio::spawn(keep_probing(Arc::downgrade(&store)));
        tokio::spawn(redis::keep_reviewing(Arc::downgrade(&store)));
        tokio::spawn(checks::keep_checking(Arc::downgrade(&store)));
        tokio::spawn(staging::keep_discarding_abandoned(Arc::downgrade(&store)));
        Ok(store)
    }

    /// Checks that every primary takes writes, and sets the clock.
    pub(crate) async fn probe(&self) -> Result<()> {
        let asked = self.clock.ticks();
        let time = self.redis.probe(|| self.call(&scripts::PROBE)).await?;
        self.clock.observe(reply::float(&time)?, asked);
        self.watching.heartbeat.probe_passed();
        Ok(())
    }

    /// Checks that every primary answers reads, as one that is full or read-only still does.
    pub(crate) async fn probe_reads(&self) -> Result<()> {
        let probed = self.redis.probe(|| self.call(&scripts::PROBE_READS)).await;
        probed.map(drop)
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
            Error::unavailable("too many large reads are under way; try again shortly")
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
