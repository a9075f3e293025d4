//! Export and import.

use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;
use utoipa::ToSchema;

use super::{ListOptions, Service};
use crate::catalog::distinct;
use crate::error::{Error, Result};
use crate::export::{Reader, Record, first_line, last_line};
use crate::store::Kind;
use crate::sync::{compute, uninterrupted};

/// Names in flight at once: enough to hide the round trips, too few to queue for a scan.
const AT_ONCE: usize = 4;

/// How many names an import replaced.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct Imported {
    pub distributions: usize,
    pub catalogs: usize,
}

impl Service {
    /// Sends the lines of an export of the names that begin with `prefix`. The closing line
    /// comes only if all went well.
    pub(crate) async fn export(
        &self,
        prefix: &str,
        lines: &mpsc::Sender<Result<Vec<u8>>>,
    ) -> Result<()> {
        let send = |line| async {
            let sent = lines.send(Ok(line)).await;
            sent.map_err(|_| Error::unavailable("the client stopped reading the export"))
        };
        let placement = self.0.store.placement().await?;
        let mut records = 0;
        // The first line waits for the first page, so that a dead Redis is a plain error.
        let mut opening = Some(first_line());
        for kind in [Kind::Distribution, Kind::Baseline, Kind::Catalog] {
            let mut next = Some(ListOptions::new().prefix(prefix));
            while let Some(options) = next {
                let page = self.list_kind(kind, &options).await?;
                next = page.cursor.map(|cursor| options.cursor(cursor));
                if let Some(line) = opening.take() {
                    send(line).await?;
                }
                // In tasks of their own, so that a slow client does not stall calls in flight.
                let fetches = page
                    .names
                    .into_iter()
                    .map(|name| uninterrupted(self.clone().record_line(kind, name)));
                let mut fetched = stream::iter(fetches).buffered(AT_ONCE);
                while let Some(found) = fetched.try_next().await? {
                    if let Some(line) = found {
                        send(line).await?;
                        records += 1;
                    }
                }
            }
        }
        self.0.store.check_unmoved(&placement).await?;
        send(last_line(records)).await
    }

    /// `None` if the name has gone since it was listed.
    async fn record_line(self, kind: Kind, name: String) -> Result<Option<Vec<u8>>> {
        let record = match kind {
            Kind::Catalog => self.catalog_record(name).await?,
            // It has gone out with its distribution.
            Kind::Baseline if self.0.store.header(&name).await?.is_some() => None,
            _ => self.distribution_record(name).await?,
        };
        let Some(record) = record else {
            return Ok(None);
        };
        compute(record.size(), move || Some(record.line())).await
    }

    async fn catalog_record(&self, name: String) -> Result<Option<Record>> {
        let Some(stored) = self.0.store.load_catalog(&name).await? else {
            return Ok(None);
        };
        let items = compute(stored.items.len(), || distinct(stored.items)).await?;
        Ok(Some(Record::Catalog { name, items }))
    }

    async fn distribution_record(&self, name: String) -> Result<Option<Record>> {
        let copies = [Kind::Distribution, Kind::Baseline];
        let [counts, baseline] = self.0.store.tallies(&name, copies).await?;
        let dead = || {
            baseline
                .as_ref()?
                .dead_original(self.0.policies.for_new(&name))
        };
        let Some(counts) = counts.or_else(dead) else {
            return Ok(None);
        };
        let kept = counts.header.policy.baseline_half_life.is_some();
        Ok(Some(Record::Distribution {
            name,
            counts: Box::new(counts),
            baseline: baseline.filter(|_| kept).map(Box::new),
        }))
    }

    /// Fails if a record's key holds something that must be left alone.
    async fn check_replaceable(&self, record: &Record) -> Result<()> {
        match record {
            Record::Catalog { name, .. } => self.0.store.catalog_version(name).await.map(drop),
            Record::Distribution { name, .. } => self.0.store.header(name).await.map(drop),
        }
    }

    /// Checks a whole export, then replaces each name that it holds.
    pub(crate) async fn import(
        &self,
        export: impl AsRef<[u8]> + Send + 'static,
    ) -> Result<Imported> {
        let mut reader = Reader::new(self.now());
        let records = compute(export.as_ref().len() / 16, move || {
            let lines = export.as_ref().split(|&byte| byte == b'\n');
            let records = lines.filter_map(|line| reader.read(line).transpose());
            let records = records.collect::<Result<Vec<Record>>>()?;
            reader.finish().map(|_| records)
        });
        let (records, service) = (records.await??, self.clone());
        for some in records.chunks(4 * AT_ONCE) {
            try_join_all(some.iter().map(|record| self.check_replaceable(record))).await?;
        }
        uninterrupted(async move {
            let several = records.len() > 1;
            let is_catalog = |record: &&Record| matches!(record, Record::Catalog { .. });
            let catalogs = records.iter().filter(is_catalog).count();
            let distributions = records.len() - catalogs;
            let restores = records
                .into_iter()
                .map(|record| service.clone().restore(record));
            let restoring = stream::iter(restores).buffer_unordered(4 * AT_ONCE);
            match restoring.try_collect::<()>().await {
                Err(error) if several => Err(error.after_partial_write()),
                outcome => outcome.map(|()| Imported {
                    distributions,
                    catalogs,
                }),
            }
        })
        .await
    }

    async fn restore(self, record: Record) -> Result<()> {
        match record {
            Record::Catalog { name, items } => self.replace_catalog(&name, items).await.map(drop),
            Record::Distribution {
                name,
                counts,
                baseline,
            } => {
                self.change_distribution(&name, |service, name| async move {
                    service
                        .0
                        .store
                        .restore(&name, &counts, baseline.as_deref())
                        .await
                })
                .await
            }
        }
    }
}
