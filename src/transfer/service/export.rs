//! Reading every distribution and catalog, as a stream of records.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;

use super::Record;
use crate::counts::model::StoredDistribution;
use crate::error::{Error, Result};
use crate::feeds::model::distinct;
use crate::redis::keys::Kind;
use crate::redis::list_options::ListOptions;
use crate::support::glob::Scope;
use crate::support::memory::Reservation;
use crate::support::sync::{compute, uninterrupted};
use crate::transfer::service::Transfer;

/// Names in flight at once: enough to hide the round trips, too few to queue for a scan.
const AT_ONCE: usize = 4;
/// This many distributions of ten bins, with their baselines, fill one call.
const NAMES_PER_CALL: usize = 32;
/// How often, a second apart, an export tries again to fetch a name that it had no memory for.
const MEMORY_RETRIES: usize = 5;

/// The parts of an export, in their order.
pub(crate) enum ExportEntry {
    /// Redis has answered once, so the export is under way.
    Start,
    /// The reservation covers the record, and the line that will be made of it.
    Record(Record, Reservation),
    /// Nothing was missed. It has the number of records.
    End(usize),
    /// It comes in place of the end if the export cannot be finished.
    Failure(Error),
}

impl Transfer {
    /// Starts an export of the names in `scope` that begin with `prefix`. It stops if the receiver
    /// is dropped.
    pub(crate) fn export(
        self: &Arc<Self>,
        prefix: String,
        scope: Scope,
    ) -> mpsc::Receiver<ExportEntry> {
        let (service, (sender, entries)) = (self.clone(), mpsc::channel(AT_ONCE));
        let mut wanted = ListOptions::new().prefix(prefix);
        wanted.scope = scope;
        tokio::spawn(async move {
            let records = service.send_records(&wanted, &sender).await;
            let last = records.map_or_else(ExportEntry::Failure, ExportEntry::End);
            let _ = sender.send(last).await;
        });
        entries
    }

    async fn send_records(
        self: &Arc<Self>,
        wanted: &ListOptions,
        sender: &mpsc::Sender<ExportEntry>,
    ) -> Result<usize> {
        let send = |entry| async {
            let sent = sender.send(entry).await;
            sent.map_err(|_| Error::unavailable("the client stopped reading the export"))
        };
        let placement = self.db.placement().await?;
        let (mut records, mut catalogs) = (0, BTreeSet::new());
        // The start waits for the first page, so that a dead Redis is a plain error.
        let mut start = Some(ExportEntry::Start);
        for kind in [Kind::Distribution, Kind::Catalog] {
            let mut next = Some(wanted.clone());
            while let Some(options) = next {
                let page = self.db.list_kind(kind, &options).await?;
                next = page.cursor.map(|cursor| options.cursor(cursor));
                if let Some(start) = start.take() {
                    send(start).await?;
                }
                let mut names = page.names;
                if kind == Kind::Distribution {
                    let mut large = Vec::new();
                    for some in names.chunks(NAMES_PER_CALL) {
                        for record in self.small_records(some, &mut large).await? {
                            send(record).await?;
                            records += 1;
                        }
                    }
                    names = large;
                } else {
                    catalogs.extend(names.iter().cloned());
                }
                // Each fetch is a task of its own, so that a slow client stalls no call in flight.
                let fetch = |name: &String| uninterrupted(self.clone().record(kind, name.clone()));
                let fetches = names
                    .into_iter()
                    .map(|name| async move { (fetch(&name).await, name) });
                let mut fetched = stream::iter(fetches).buffered(AT_ONCE);
                let mut postponed = Vec::new();
                while let Some((found, name)) = fetched.next().await {
                    if found.as_ref().is_err_and(Error::is_over_budget) {
                        postponed.push(name);
                    } else if let Some(record) = found? {
                        send(record).await?;
                        records += 1;
                    }
                }
                for name in postponed {
                    if let Some(record) = self.record_alone(kind, name, sender).await? {
                        send(record).await?;
                        records += 1;
                    }
                }
            }
        }
        // Viewers belong to the whole server, so a scope covers none of them.
        let with_viewers = wanted.scope.globs().is_none();
        let send_part = |catalog, part, memory| {
            send(ExportEntry::Record(
                Record::Learned { catalog, part },
                memory,
            ))
        };
        records += self
            .feeds
            .export_learned(catalogs, with_viewers, send_part)
            .await?;
        self.db.check_unmoved(&placement).await?;
        Ok(records)
    }

    /// Fetches small distributions together, and adds the names of the others to `large`.
    async fn small_records(
        &self,
        names: &[String],
        large: &mut Vec<String>,
    ) -> Result<Vec<ExportEntry>> {
        let mut entries = Vec::with_capacity(names.len());
        for (name, copies) in names.iter().zip(
            self.counts
                .store
                .fetch_small_sets(names, [Kind::Distribution, Kind::Baseline])
                .await?,
        ) {
            match copies.map(|copies| self.distribution_record(name.clone(), copies)) {
                // A history can be large, so a watched distribution is fetched alone, with a reservation.
                Some(Some(record)) if record.is_watched() => large.push(name.clone()),
                Some(Some(record)) => {
                    entries.push(ExportEntry::Record(record, self.memory.reservation()))
                }
                Some(None) => {}
                None => large.push(name.clone()),
            }
        }
        Ok(entries)
    }

    /// Fetches a name once the records before it have left, since they may be what it had no room for.
    async fn record_alone(
        self: &Arc<Self>,
        kind: Kind,
        name: String,
        sender: &mpsc::Sender<ExportEntry>,
    ) -> Result<Option<ExportEntry>> {
        drop(sender.reserve_many(AT_ONCE).await);
        for _ in 0..MEMORY_RETRIES {
            match self.clone().record(kind, name.clone()).await {
                Err(error) if error.is_over_budget() && !sender.is_closed() => {}
                outcome => return outcome,
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        self.clone().record(kind, name).await
    }

    /// `None` if the name has gone since it was listed.
    async fn record(self: Arc<Self>, kind: Kind, name: String) -> Result<Option<ExportEntry>> {
        let memory = self.memory.reservation();
        let record = match kind {
            Kind::Catalog => self.catalog_record(name, &memory).await?,
            _ => {
                let kinds = [Kind::Distribution, Kind::Baseline];
                let copies = self.counts.store.fetch_sets(&name, kinds, &memory).await?;
                let mut record = self.distribution_record(name, copies);
                if let Some(Record::Distribution {
                    name,
                    counts,
                    watch,
                    ..
                }) = &mut record
                    && let Some(step) = counts.header.policy.watch
                {
                    *watch = self
                        .watches
                        .export_watch(name, step, &memory)
                        .await?
                        .map(Box::new);
                }
                record
            }
        };
        // The line is about as large as the record, and its buffer has some capacity to spare.
        memory.grow(memory.bytes() * 3 / 2)?;
        Ok(record.map(|record| ExportEntry::Record(record, memory)))
    }

    async fn catalog_record(&self, name: String, memory: &Reservation) -> Result<Option<Record>> {
        let Some(stored) = self.feeds.store.load_catalog(&name, memory).await? else {
            return Ok(None);
        };
        let items = compute(stored.items.len(), || distinct(stored.items)).await?;
        Ok(Some(Record::Catalog { name, items }))
    }

    fn distribution_record(
        &self,
        name: String,
        [counts, baseline]: [Option<StoredDistribution>; 2],
    ) -> Option<Record> {
        let dead = || {
            baseline
                .as_ref()?
                .empty_original(self.counts.policies.for_new(&name))
        };
        let counts = counts.or_else(dead)?.within_limit();
        let kept = counts.header.policy.baseline_half_life.is_some();
        Some(Record::Distribution {
            name,
            counts: Box::new(counts),
            baseline: (baseline.filter(|_| kept)).map(|slow| Box::new(slow.within_limit())),
            watch: None,
        })
    }
}
