//! The library's front: it puts the subjects together, and lists their public operations.

pub(crate) mod config;
mod counts;
mod feeds;
mod watch;

use std::fmt;
use std::sync::Arc;

use config::Config;

use crate::counts::service::Counts;
use crate::error::Result;
use crate::feeds::service::Feeds;
use crate::redis::Database;
use crate::support::memory::Budget;
use crate::support::metrics::encode;
use crate::support::seeds::Seeds;
use crate::watch::service::Watches;

/// Distributions, their watches, catalogs and feeds on one Redis.
///
/// It holds nothing that Redis does not, so any number of services can share the data. Clones
/// are cheap, and share connections, group commits and caches. It needs a Tokio runtime.
///
/// Any operation can fail with [`ErrorKind::Unavailable`](crate::ErrorKind::Unavailable), and
/// any write with [`ErrorKind::OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
#[derive(Clone)]
pub struct Service {
    pub(crate) db: Arc<Database>,
    pub(crate) memory: Budget,
    pub(crate) watches: Arc<Watches>,
    pub(crate) counts: Arc<Counts>,
    pub(crate) feeds: Arc<Feeds>,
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
        service.db.check().await?;
        Ok(service)
    }

    /// A service that connects once Redis is there.
    pub(crate) fn open(config: Config) -> Result<Self> {
        let policies = config.policies()?;
        let memory = Budget::new(config.memory_bytes);
        let db = Database::open(config.redis, &config.key_prefix, config.clock)?;
        let watches = Watches::new(db.clone(), memory.clone());
        if config.watch_worker {
            watches.start_watching();
        }
        let counts = Counts::new(watches.clone(), policies, Arc::new(Seeds::new(config.seed)));
        Ok(Self {
            feeds: Feeds::new(counts.clone()),
            db,
            memory,
            watches,
            counts,
        })
    }

    /// Checks that every primary is there and takes writes.
    ///
    /// # Errors
    /// With the reason why one does not.
    pub async fn ready(&self) -> Result<()> {
        self.db.probe().await
    }

    /// Checks that every primary answers reads, as one that is full or read-only still does.
    ///
    /// # Errors
    /// With the reason why one does not.
    pub async fn ready_for_reads(&self) -> Result<()> {
        self.db.probe_reads().await
    }

    /// The time by Redis's clock, in Unix seconds.
    pub fn now(&self) -> f64 {
        self.db.clock.now()
    }

    /// Every metric but those of HTTP, in the OpenMetrics text format without its closing line.
    pub(crate) fn metrics(&self) -> String {
        [
            encode(&self.db.metrics.registry),
            encode(&self.counts.store.metrics.registry),
            encode(&self.watches.store.metrics.registry),
            self.feeds.encode_metrics(),
            self.memory.metrics(),
        ]
        .concat()
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Service").finish_non_exhaustive()
    }
}
