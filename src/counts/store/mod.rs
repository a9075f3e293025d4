//! Distributions in Redis: one sorted set each, and a second for a baseline.

mod changes;
mod fetch;
mod header;
mod luck;
mod many;
mod metrics;
mod scan;
mod scripts;
mod upkeep;
mod write;
mod write_back;

use std::sync::Arc;

pub(crate) use fetch::{Fetched, WantedBins};
use metrics::Metrics;
use upkeep::Upkeep;
use write::WriteQueues;
pub(crate) use write::{Counted, Delta, Events};
pub(crate) use write_back::DrawToStore;

use crate::redis::Database;
use crate::watch::store::WatchStore;

pub(crate) struct CountStore {
    pub db: Arc<Database>,
    pub metrics: Metrics,
    /// An increment to a watched distribution may have to queue its watch.
    watches: Arc<WatchStore>,
    queues: WriteQueues,
    upkeep: Upkeep,
}

impl CountStore {
    pub(crate) fn new(db: Arc<Database>, watches: Arc<WatchStore>) -> Arc<Self> {
        Arc::new(Self {
            db,
            metrics: Metrics::new(),
            watches,
            queues: WriteQueues::new(),
            upkeep: Upkeep::new(),
        })
    }
}
