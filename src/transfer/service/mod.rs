//! Export and import.

mod export;
mod import;
mod record;

use std::sync::Arc;

pub(crate) use export::ExportMessage;
pub(crate) use record::Record;

use crate::counts::service::Counts;
use crate::feeds::service::Feeds;
use crate::redis::Database;
use crate::support::memory::Budget;
use crate::watch::service::Watches;

pub(crate) struct Transfer {
    db: Arc<Database>,
    pub memory: Budget,
    counts: Arc<Counts>,
    pub watches: Arc<Watches>,
    feeds: Arc<Feeds>,
}

impl Transfer {
    pub(crate) fn new(counts: Arc<Counts>, watches: Arc<Watches>, feeds: Arc<Feeds>) -> Arc<Self> {
        Arc::new(Self {
            db: counts.store.db.clone(),
            memory: counts.memory.clone(),
            counts,
            watches,
            feeds,
        })
    }

    /// The time by Redis's clock, in Unix seconds.
    pub(crate) fn now(&self) -> f64 {
        self.db.clock.now()
    }
}
