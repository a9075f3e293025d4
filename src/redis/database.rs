//! The handle on Redis that every subject's store shares.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use tokio::sync::{Semaphore, SemaphorePermit};

use super::checks::CheckLog;
use super::clock::Clock;
use super::keys::Keys;
use super::metrics::Metrics;
use super::routing::{Call, Redis, RedisSettings, Script};
use super::{reply, scripts};
use crate::error::{Error, Result};
use crate::support::sync::lock;
use crate::time::ManualClock;

/// Scans are limited because each holds a whole large distribution or catalog in memory.
const SCANS_AT_ONCE: usize = 4;

pub(crate) struct Database {
    pub clock: Clock,
    pub metrics: Metrics,
    pub redis: Redis,
    pub keys: Keys,
    scans: Semaphore,
    pub(super) check_log: Mutex<CheckLog>,
    /// When every primary last took a write.
    probed_at: Mutex<Option<Instant>>,
}

impl Database {
    pub(super) fn new(
        settings: RedisSettings,
        key_prefix: &str,
        clock: Option<ManualClock>,
    ) -> Result<Self> {
        let metrics = Metrics::new();
        metrics.may_evict.set(-1);
        let keys = Keys::new(key_prefix)?;
        Ok(Self {
            clock: Clock::new(clock),
            redis: Redis::new(settings, keys.clone(), &metrics)?,
            keys,
            scans: Semaphore::new(SCANS_AT_ONCE),
            check_log: Mutex::default(),
            probed_at: Mutex::default(),
            metrics,
        })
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

    /// Starts a call of a script, with the time as its first argument.
    pub(crate) fn call(&self, script: &'static Script) -> Call {
        Call::new(script).arg(self.clock.argument())
    }

    /// Runs a call about `name`. `None` means that it found nothing to work on.
    pub(crate) async fn run(&self, call: Call, name: &str) -> Result<Option<reply::Fields>> {
        reply::found(self.redis.run(&call).await?, name)
    }

    pub(crate) async fn scan_permit(&self) -> Result<SemaphorePermit<'_>> {
        let permit = tokio::time::timeout(Duration::from_secs(5), self.scans.acquire()).await;
        permit.ok().and_then(Result::ok).ok_or_else(|| {
            Error::unavailable("too many large reads are under way; try again shortly")
        })
    }
}
