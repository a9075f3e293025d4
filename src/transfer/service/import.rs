//! Putting the records of an export in place.

use std::sync::Arc;

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Record, Transfer};
use crate::counts::store::Restored;
use crate::error::Result;
use crate::support::glob::Scope;
use crate::support::sync::compute;
use crate::watch::live::{Retention, SavedWatch};

const RECORDS_AT_ONCE: usize = 16;
const CHECKED_AT_ONCE: usize = 1_000;
/// Calls that each store many distributions. A few keep Redis busy, and more would hold up other writes.
const GROUPS_AT_ONCE: usize = 4;

impl Transfer {
    /// Fails if a record's key holds something that must be left alone.
    async fn check_replaceable(&self, records: &[Record]) -> Result<()> {
        let (mut distributions, mut catalogs) = (Vec::new(), Vec::new());
        for record in records {
            match record {
                Record::Distribution { name, .. } => distributions.push(name.clone()),
                Record::Catalog { name, .. } => catalogs.push(name),
                Record::Learned { .. } | Record::Silence(_) | Record::Incident(_) => {}
            }
        }
        for some in catalogs.chunks(RECORDS_AT_ONCE) {
            try_join_all(some.iter().map(|name| self.feeds.store.catalog_head(name))).await?;
        }
        let headers = self.counts.store.headers(&distributions).await?;
        headers.into_iter().try_for_each(|header| header.map(drop))
    }

    /// Replaces each name that the records hold, once it has checked that all of them can be.
    /// The caller has reserved the `bytes` that they take.
    pub(crate) async fn import(
        self: &Arc<Self>,
        records: Vec<Record>,
        scope: Scope,
        bytes: usize,
    ) -> Result<()> {
        for some in records.chunks(CHECKED_AT_ONCE) {
            self.check_replaceable(some).await?;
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
        let (mut silences, mut incidents, mut learned) = (Vec::new(), Vec::new(), Vec::new());
        let (mut unwatched, mut watched, mut catalogs) = (Vec::new(), Vec::new(), Vec::new());
        for record in records {
            match record {
                Record::Silence(silence) => silences.push(silence),
                Record::Incident(part) => incidents.push(part),
                Record::Learned { catalog, part } => learned.push((catalog, part)),
                Record::Catalog { name, items } => catalogs.push((name, items)),
                Record::Distribution {
                    name,
                    counts,
                    baseline,
                    watch: saved,
                } => {
                    let restored = Restored {
                        name,
                        counts,
                        baseline,
                        watch: None,
                    };
                    match saved {
                        Some(saved) => watched.push((restored, saved)),
                        None => unwatched.push(restored),
                    }
                }
            }
        }
        self.watches.import_silences(silences, scope).await?;
        self.watches.import_incidents(&incidents, scope).await?;
        let service = &self;
        let groups = Restored::groups(unwatched);
        at_once(GROUPS_AT_ONCE, groups, |group| service.restore(group)).await?;
        at_once(RECORDS_AT_ONCE, watched, |(restored, saved)| {
            service.restore_watched(restored, saved)
        })
        .await?;
        at_once(RECORDS_AT_ONCE, catalogs, |(name, items)| async move {
            service.feeds.replace_catalog(&name, items).await.map(drop)
        })
        .await?;
        self.feeds.import_learned(learned).await
    }

    async fn restore_watched(&self, mut restored: Restored, saved: Box<SavedWatch>) -> Result<()> {
        let (policy, now) = (restored.counts.header.policy, self.now());
        if let Some(step) = policy.watch {
            let kept = Retention::new(step, policy.keep_history);
            let resuming = compute(saved.history.rows(), move || saved.resume(now, &kept));
            restored.watch = Some(resuming.await?);
        }
        self.restore(vec![restored]).await
    }

    async fn restore(&self, group: Vec<Restored>) -> Result<()> {
        let names = group.iter().map(|one| one.name.clone()).collect();
        let store = self.counts.store.clone();
        let restoring = async move { store.restore(&group).await };
        self.counts.change_distributions(names, restoring).await
    }
}

/// Works on up to `most` items at a time, and stops at the first failure.
async fn at_once<T, Work: Future<Output = Result<()>>>(
    most: usize,
    items: Vec<T>,
    work: impl FnMut(T) -> Work,
) -> Result<()> {
    stream::iter(items)
        .map(work)
        .buffer_unordered(most)
        .try_collect()
        .await
}
