//! Catalogs, what they have learned, and viewers, as Redis holds them.

mod bytes;
mod call_batcher;
pub(crate) mod catalogs;
pub(crate) mod learning;
mod metrics;
pub(crate) mod viewers;

use std::sync::Arc;

use call_batcher::CallBatcher;
use metrics::Metrics;

use super::model::learning::ClickUpdate;
use crate::error::{Error, Result, quoted};
use crate::redis::Database;
use crate::redis::reply::{Fields, malformed};
use crate::redis::routing::Call;
use crate::support::coalescer::Coalescer;

pub(crate) struct FeedStore {
    pub db: Arc<Database>,
    pub metrics: Metrics,
    /// The calls that wait to record a page.
    page_records: CallBatcher,
    /// Reads are batched apart from writes, which may have to wait for replicas.
    profile_reads: CallBatcher,
    profile_writes: CallBatcher,
    /// By catalog, the updates that wait to be counted.
    click_updates: Coalescer<String, Vec<ClickUpdate>, ()>,
    directory_fills: Coalescer<(), (), ()>,
}

impl FeedStore {
    pub(crate) fn new(db: Arc<Database>) -> Arc<Self> {
        Arc::new(Self {
            metrics: Metrics::new(),
            page_records: CallBatcher::new(db.clone()),
            profile_reads: CallBatcher::new(db.clone()),
            profile_writes: CallBatcher::new(db.clone()),
            click_updates: Coalescer::default(),
            directory_fills: Coalescer::default(),
            db,
        })
    }

    /// The time by Redis's clock, in Unix seconds.
    pub(crate) fn now(&self) -> f64 {
        self.db.clock.now()
    }

    /// The clock by which cache entries age.
    pub(crate) fn ticker(&self) -> impl Fn() -> f64 + Send + Sync + use<> {
        let db = self.db.clone();
        move || db.clock.ticks()
    }

    /// Runs a script that has an answer even if it finds no key.
    async fn query(&self, call: Call, name: &str) -> Result<Fields> {
        self.db.run(call, name).await?.ok_or_else(malformed)
    }
}

pub(crate) fn no_catalog(name: &str) -> Error {
    let name = quoted(name);
    Error::not_found(format!("there is no catalog {name}; load one first"))
}

pub(crate) fn no_item(catalog: &str, id: &str) -> Error {
    let catalog = quoted(catalog);
    Error::not_found(format!("there is no item {} in {catalog}", quoted(id)))
}
