//! Everything that knows Redis: keys, scripts, connections and errors.

#[macro_use]
pub(crate) mod scripts;

pub(crate) mod bytes;
pub(crate) mod checks;
mod clock;
pub(crate) mod keys;
pub(crate) mod list_options;
pub(crate) mod listing;
mod metrics;
pub(crate) mod reply;
pub(crate) mod routing;
pub(crate) mod staging;

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use keys::Kind;
use metrics::Metrics;
use routing::{Call, Redis, RedisSettings, Script};
use tokio::sync::Semaphore;

use crate::error::{Error, Result};
use crate::time::ManualClock;

/// This byte never occurs in UTF-8, so a member that begins with it cannot be a user's text.
pub(crate) const RESERVED_BYTE: u8 = 0xFF;
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// Scans are limited because each holds a whole large distribution or catalog in memory.
const SCANS_AT_ONCE: usize = 4;

pub(crate) struct Store {
    pub clock: clock::Clock,
    pub metrics: Metrics,
    pub(crate) redis: Redis,
    pub(crate) keys: keys::Keys,
    pub(crate) queues: crate::counts::store::WriteQueues,
    pub(crate) upkeep: crate::counts::store::Upkeep,
    pub(crate) watching: crate::watch::store::Watching,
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
            queues: crate::counts::store::WriteQueues::new(),
            upkeep: crate::counts::store::Upkeep::new(),
            watching: crate::watch::store::Watching::default(),
            scans: Semaphore::new(SCANS_AT_ONCE),
            check_history: Mutex::default(),
            metrics,
        });
        tokio::spawn(keep_probing(Arc::downgrade(&store)));
        tokio::spawn(crate::redis::routing::keep_reviewing(Arc::downgrade(
            &store,
        )));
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

    pub(crate) fn call(&self, script: &'static Script) -> Call {
        Call::new(script).arg(self.clock.argument())
    }

    /// Runs a call about `name`. `None` means that it found nothing to work on.
    pub(crate) async fn run(&self, call: Call, name: &str) -> Result<Option<reply::Fields>> {
        reply::found(self.redis.run(&call).await?, name)
    }

    pub(crate) async fn scan_permit(&self) -> Result<tokio::sync::SemaphorePermit<'_>> {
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
