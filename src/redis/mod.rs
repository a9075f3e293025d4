//! Everything that knows Redis: keys, scripts, connections and errors.

#[macro_use]
pub(crate) mod scripts;

pub(crate) mod bytes;
pub(crate) mod checks;
mod clock;
pub(crate) mod keys;
pub(crate) mod list_options;
pub(crate) mod listing;
mod many;
mod metrics;
pub(crate) mod reply;
pub(crate) mod routing;
pub(crate) mod staging;

use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use keys::Kind;
use metrics::Metrics;
use routing::{Call, Redis, RedisSettings, Script};
use tokio::sync::Semaphore;

use crate::error::{Error, Result};
use crate::support::sync::lock;
use crate::time::ManualClock;

/// This byte never occurs in UTF-8, so a member that begins with it cannot be a user's text.
pub(crate) const RESERVED_BYTE: u8 = 0xFF;
const PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// Scans are limited because each holds a whole large distribution or catalog in memory.
const SCANS_AT_ONCE: usize = 4;

pub(crate) struct Database {
    pub clock: clock::Clock,
    pub metrics: Metrics,
    pub(crate) redis: Redis,
    pub(crate) keys: keys::Keys,
    scans: Semaphore,
    check_history: Mutex<checks::History>,
    /// When every primary last took a write.
    probed_at: Mutex<Option<Instant>>,
}

impl Database {
    /// Connects lazily, and from now on probes and checks Redis for as long as the store lives.
    pub(crate) fn open(
        settings: RedisSettings,
        key_prefix: &str,
        clock: Option<ManualClock>,
    ) -> Result<Arc<Self>> {
        let metrics = Metrics::new();
        metrics.may_evict.set(-1);
        let probe_keys = keys::Keys::new(key_prefix)?;
        let key_of = Box::new(move |name: &str| probe_keys.of(Kind::Distribution, name));
        let database = Arc::new(Self {
            clock: clock::Clock::new(clock),
            redis: Redis::new(settings, key_of, &metrics)?,
            keys: keys::Keys::new(key_prefix)?,
            scans: Semaphore::new(SCANS_AT_ONCE),
            check_history: Mutex::default(),
            probed_at: Mutex::default(),
            metrics,
        });
        tokio::spawn(keep_probing(Arc::downgrade(&database)));
        tokio::spawn(crate::redis::routing::keep_reviewing(Arc::downgrade(
            &database,
        )));
        tokio::spawn(checks::keep_checking(Arc::downgrade(&database)));
        tokio::spawn(staging::keep_discarding_abandoned(Arc::downgrade(
            &database,
        )));
        Ok(database)
    }

    /// Checks that every primary takes writes, and sets the clock.
    pub(crate) async fn probe(&self) -> Result<()> {
        let asked = self.clock.ticks();
        let time = self.redis.probe(|| self.call(&scripts::PROBE)).await?;
        self.clock.observe(reply::float(&time)?, asked);
        *lock(&self.probed_at) = Some(Instant::now());
        Ok(())
    }

    /// Whether every primary has taken a write within this time.
    pub(crate) fn was_writable_within(&self, span: Duration) -> bool {
        lock(&self.probed_at).is_some_and(|at| at.elapsed() < span)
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

async fn keep_probing(database: Weak<Database>) {
    loop {
        tokio::time::sleep(PROBE_INTERVAL).await;
        let Some(database) = database.upgrade() else {
            return;
        };
        // The probe logs what it finds.
        let _ = database.probe().await;
    }
}
