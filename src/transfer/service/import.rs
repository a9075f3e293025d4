//! Putting the records of an export in place.

use std::sync::Arc;

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Record, Transfer};
use crate::error::Result;
use crate::feeds::model::learning::LearnedPart;
use crate::support::glob::Scope;
use crate::support::sync::compute;
use crate::watch::live::Retention;

const RECORDS_AT_ONCE: usize = 16;

impl Transfer {
    /// Fails if a record's key holds something that must be left alone.
    async fn check_replaceable(&self, record: &Record) -> Result<()> {
        match record {
            Record::Catalog { name, .. } => self.feeds.store.catalog_head(name).await.map(drop),
            Record::Learned { .. } | Record::Silence(_) | Record::Incident(_) => Ok(()),
            Record::Distribution { name, .. } => self.counts.store.header(name).await.map(drop),
        }
    }

    /// Replaces each name that the records hold, once it has checked that all of them can be.
    /// The caller has reserved the `bytes` that they take.
    pub(crate) async fn import(
        self: &Arc<Self>,
        records: Vec<Record>,
        scope: Scope,
        bytes: usize,
    ) -> Result<()> {
        for some in records.chunks(RECORDS_AT_ONCE) {
            try_join_all(some.iter().map(|record| self.check_replaceable(record))).await?;
        }
        let service = self.clone();
        let several = records.len() > 1;
        let write = async move {
            match service.restore_all(records, &scope).await {
                Err(error) if several => Err(error.after_partial_write()),
                outcome => outcome,
            }
        };
        self.memory.carry_through(bytes, write).await
    }

    async fn restore_all(self: Arc<Self>, records: Vec<Record>, scope: &Scope) -> Result<()> {
        let (mut silences, mut incidents, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for record in records {
            match record {
                Record::Silence(silence) => silences.push(silence),
                Record::Incident(part) => incidents.push(part),
                other => others.push(other),
            }
        }
        self.watches.import_silences(silences, scope).await?;
        self.watches.import_incidents(&incidents, scope).await?;
        let restores = others
            .into_iter()
            .map(|record| self.clone().restore(record));
        let restoring = stream::iter(restores).buffer_unordered(RECORDS_AT_ONCE);
        let postponed: Vec<_> = restoring.try_collect().await?;
        self.feeds
            .import_learned(postponed.into_iter().flatten().collect())
            .await
    }

    /// Returns a part of what was learned, which has to wait for its catalog.
    async fn restore(self: Arc<Self>, record: Record) -> Result<Option<(String, LearnedPart)>> {
        let restored = match record {
            Record::Learned { catalog, part } => return Ok(Some((catalog, part))),
            Record::Silence(_) | Record::Incident(_) => Ok(()),
            Record::Catalog { name, items } => {
                self.feeds.replace_catalog(&name, items).await.map(drop)
            }
            Record::Distribution {
                name,
                counts,
                baseline,
                watch,
            } => {
                let policy = counts.header.policy;
                let now = self.now();
                let watch = match watch.zip(policy.watch) {
                    Some((saved, step)) => {
                        let kept = Retention::new(step, policy.keep_history);
                        Some(compute(saved.history.rows(), move || saved.resume(now, &kept)).await?)
                    }
                    None => None,
                };
                self.counts
                    .change_distribution(&name, |service, name| async move {
                        service
                            .store
                            .restore(&name, &counts, baseline.as_deref(), watch.as_ref())
                            .await
                    })
                    .await
            }
        };
        restored.map(|()| None)
    }
}
