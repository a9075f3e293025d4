//! Catalogs, what they have learned, and viewers, as Redis holds them.

mod bytes;
pub(crate) mod catalogs;
pub(crate) mod learning;
mod metrics;
pub(crate) mod viewers;

use std::sync::Arc;

use metrics::Metrics;

use crate::redis::Database;

pub(crate) struct FeedStore {
    pub db: Arc<Database>,
    pub metrics: Metrics,
}

impl FeedStore {
    pub(crate) fn new(db: Arc<Database>) -> Arc<Self> {
        let metrics = Metrics::new();
        Arc::new(Self { db, metrics })
    }
}
