//! Distributions in Redis: one sorted set each, and a second for a baseline.

mod deletion;
mod exact;
mod fetch;
mod fetched;
mod header;
mod headers;
mod luck;
mod metrics;
mod policies;
mod ranked;
mod restore;
mod scan;
mod scripts;
mod sets;
mod upkeep;
mod write;
mod write_back;

use std::sync::Arc;

pub(crate) use fetched::{Fetched, LARGEST_SMALL, WantedBins};
pub(crate) use headers::Version;
use metrics::Metrics;
pub(crate) use policies::POLICIES_PER_CALL;
pub(crate) use restore::Restored;
use upkeep::Upkeep;
pub(crate) use write::{Counted, Delta, Events};
use write::{Job, Queues};
pub(crate) use write_back::DrawToStore;

use crate::redis::Database;
use crate::watch::store::{Due, WatchStore};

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

    /// Has a worker look at watches that were changed, replaced or removed.
    async fn queue_watches(&self, names: Vec<&str>) {
        if !names.is_empty() {
            let now = self.db.clock.now();
            let due = names.iter().map(|&name| (name.to_owned(), Due::at(now)));
            self.watches.queues.add(due.collect()).await;
        }
    }
}
