//! Distributions in Redis: one sorted set each, and a second for a baseline.

mod changes;
mod exact;
mod fetch;
mod fetched;
mod header;
mod luck;
mod metrics;
mod scan;
mod scripts;
mod sets;
mod upkeep;
mod write;
mod write_back;

use std::sync::Arc;

pub(crate) use fetched::{Fetched, WantedBins};
use metrics::Metrics;
use upkeep::Upkeep;
pub(crate) use write::{Counted, Delta, Events};
use write::{Job, Queues};
pub(crate) use write_back::DrawToStore;

use crate::redis::Database;
use crate::watch::store::WatchStore;

pub(crate) struct CountStore {
    pub db: Arc<Database>,
    pub metrics: Arc<Metrics>,
    /// An increment to a watched distribution may have to queue its watch.
    watches: Arc<WatchStore>,
    queues: Queues<Job>,
    upkeep: Arc<Upkeep>,
}

impl CountStore {
    pub(crate) fn new(db: Arc<Database>, watches: Arc<WatchStore>) -> Arc<Self> {
        let metrics = Arc::new(Metrics::new());
        Arc::new(Self {
            upkeep: Upkeep::new(db.clone(), metrics.clone()),
            queues: Queues::new(),
            db,
            metrics,
            watches,
        })
    }
}
