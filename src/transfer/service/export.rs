//! Reading every silence, incident, distribution and catalog, as a stream of records.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::sync::mpsc;

use super::{Record, Transfer};
use crate::counts::model::StoredDistribution;
use crate::error::{Error, Result};
use crate::feeds::model::distinct;
use crate::feeds::model::learning::LearnedPart;
use crate::limits::MIB;
use crate::redis::keys::Kind;
use crate::redis::list_options::ListOptions;
use crate::support::glob::Scope;
use crate::support::memory::Reservation;
use crate::support::sync::{compute, uninterrupted};
use crate::watch::detector::Anomaly;
use crate::watch::incidents::IncidentPart;

/// Names in flight at once: enough to hide the round trips, too few to queue for a scan.
const AT_ONCE: usize = 4;
/// This many distributions of ten bins, with their baselines, fill one call.
const NAMES_PER_CALL: usize = 32;
/// How often, a second apart, an export tries again when it has no memory for a record.
const MEMORY_RETRIES: usize = 5;
const SET_KINDS: [Kind; 2] = [Kind::Distribution, Kind::Baseline];
/// Enough for a page of a top list or of lists, or for a profile, with its line.
const LEARNED_PART_BYTES: usize = MIB;

/// What an export sends to its client, in their order.
pub(crate) enum ExportMessage {
    /// Redis has answered once, so the export is under way.
    Start,
    /// The reservation covers the record, and the line that will be made of it.
    Record(Record, Reservation),
    /// Nothing was missed. It has the number of records.
    End(usize),
    /// It comes in place of the end if the export cannot be finished.
    Failure(Error),
}

/// The channel to an export's client. It counts the records that it is given.
struct RecordSink {
    sender: mpsc::Sender<ExportMessage>,
    records: AtomicUsize,
}

impl RecordSink {
    async fn send(&self, message: ExportMessage) -> Result<()> {
        if matches!(message, ExportMessage::Record(..)) {
            self.records.fetch_add(1, Ordering::Relaxed);
        }
        let sent = self.sender.send(message).await;
        sent.map_err(|_| Error::unavailable("the client stopped reading the export"))
    }

    /// Tries again for a while if there is no memory, since the records that wait to be sent may hold it.
    async fn waiting_for_memory<T, Attempt>(&self, attempt: impl Fn() -> Attempt) -> Result<T>
    where
        Attempt: Future<Output = Result<T>>,
    {
        for _ in 0..MEMORY_RETRIES {
            match attempt().await {
                Err(error) if error.is_over_budget() && !self.sender.is_closed() => {}
                outcome => return outcome,
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        attempt().await
    }
}

impl Transfer {
    /// Starts an export of the names in `scope` that begin with `prefix`. It stops if the receiver
    /// is dropped.
    pub(crate) fn export(
        self: &Arc<Self>,
        prefix: String,
        scope: Scope,
    ) -> mpsc::Receiver<ExportMessage> {
        let (sender, messages) = mpsc::channel(AT_ONCE);
        let mut wanted = ListOptions::new().prefix(prefix);
        wanted.scope = scope;
        let transfer = self.clone();
        tokio::spawn(async move {
            let sink = RecordSink {
                sender,
                records: AtomicUsize::new(0),
            };
            let last = match transfer.send_records(&wanted, &sink).await {
                Ok(()) => ExportMessage::End(sink.records.into_inner()),
                Err(error) => ExportMessage::Failure(error),
            };
            // The client may have gone.
            let _ = sink.sender.send(last).await;
        });
        messages
    }

    async fn send_records(self: &Arc<Self>, wanted: &ListOptions, sink: &RecordSink) -> Result<()> {
        let placement = self.db.placement().await?;
        let mut catalogs = BTreeSet::new();
        let (prefix, scope) = (&wanted.prefix, &wanted.scope);
        // The start waits for a first answer, so that a dead Redis is a plain error.
        let silences = self.watches.export_silences(prefix, scope).await?;
        sink.send(ExportMessage::Start).await?;
        for silence in silences {
            let record = Record::Silence(silence);
            sink.send(ExportMessage::Record(record, self.memory.reservation()))
                .await?;
        }
        let send = |part| self.send_incident(part, sink);
        self.watches.export_incidents(prefix, scope, send).await?;
        for kind in [Kind::Distribution, Kind::Catalog] {
            let mut next = Some(wanted.clone());
            while let Some(options) = next {
                let page = self.db.list_kind(kind, &options).await?;
                next = page.cursor.map(|cursor| options.cursor(cursor));
                let mut names = page.names;
                if kind == Kind::Distribution {
                    names = self.send_small_distributions(&names, sink).await?;
                } else {
                    catalogs.extend(names.iter().cloned());
                }
                self.send_each(kind, names, sink).await?;
            }
        }
        // Viewers belong to the whole server, so a scope covers none of them.
        let with_viewers = wanted.scope.globs().is_none();
        let send = |catalog, part| self.send_learned(catalog, part, sink);
        self.feeds
            .export_learned(catalogs, with_viewers, send)
            .await?;
        self.db.check_unmoved(&placement).await
    }

    /// Fetches small distributions together and sends them. Returns the names of the others.
    async fn send_small_distributions(
        &self,
        names: &[String],
        sink: &RecordSink,
    ) -> Result<Vec<String>> {
        let mut large = Vec::new();
        for some in names.chunks(NAMES_PER_CALL) {
            let fetched = self.counts.store.fetch_small_sets(some, SET_KINDS).await?;
            for (name, sets) in some.iter().zip(fetched) {
                let Some(sets) = sets else {
                    large.push(name.clone());
                    continue;
                };
                match self.distribution_record(name.clone(), sets) {
                    // A history can be large, so a watched distribution is fetched alone, with a reservation.
                    Some(record) if record.is_watched() => large.push(name.clone()),
                    Some(record) => {
                        let memory = self.memory.reservation();
                        sink.send(ExportMessage::Record(record, memory)).await?;
                    }
                    None => {}
                }
            }
        }
        Ok(large)
    }

    /// Fetches names separately, a few at a time, and sends them.
    async fn send_each(
        self: &Arc<Self>,
        kind: Kind,
        names: Vec<String>,
        sink: &RecordSink,
    ) -> Result<()> {
        // Each fetch is a task of its own, so that a slow client stalls no call in flight.
        let fetch = |name: String| async move {
            let found = uninterrupted(self.clone().record(kind, name.clone())).await;
            (name, found)
        };
        let mut fetched = stream::iter(names).map(fetch).buffered(AT_ONCE);
        let mut postponed = Vec::new();
        while let Some((name, found)) = fetched.next().await {
            if found.as_ref().is_err_and(Error::is_over_budget) {
                postponed.push(name);
            } else if let Some(record) = found? {
                sink.send(record).await?;
            }
        }
        for name in postponed {
            // The records before it may be what left no room, so this waits until they have left.
            drop(sink.sender.reserve_many(AT_ONCE).await);
            let fetch = || self.clone().record(kind, name.clone());
            if let Some(record) = sink.waiting_for_memory(fetch).await? {
                sink.send(record).await?;
            }
        }
        Ok(())
    }

    async fn send_incident(&self, part: IncidentPart, sink: &RecordSink) -> Result<()> {
        // Each anomaly is in the part and in the line, whose buffer may be half empty.
        let bytes = 4 * part.anomalies().map(Anomaly::heap_bytes).sum::<usize>();
        let reserve = || async { self.memory.reserve(bytes) };
        let memory = sink.waiting_for_memory(reserve).await?;
        sink.send(ExportMessage::Record(Record::Incident(part), memory))
            .await
    }

    async fn send_learned(
        &self,
        catalog: String,
        part: LearnedPart,
        sink: &RecordSink,
    ) -> Result<()> {
        let mut bytes = LEARNED_PART_BYTES + 64 * part.size();
        if let LearnedPart::Start(start) = &part {
            // An id is in the part and in the line, whose buffer may be half empty.
            bytes += 3 * start.blocks.iter().map(String::len).sum::<usize>();
        }
        let reserve = || async { self.memory.reserve(bytes) };
        let memory = sink.waiting_for_memory(reserve).await?;
        let record = Record::Learned { catalog, part };
        sink.send(ExportMessage::Record(record, memory)).await
    }

    /// `None` if the name has gone since it was listed.
    async fn record(self: Arc<Self>, kind: Kind, name: String) -> Result<Option<ExportMessage>> {
        let memory = self.memory.reservation();
        let record = match kind {
            Kind::Catalog => self.catalog_record(name, &memory).await?,
            _ => {
                let sets = self
                    .counts
                    .store
                    .fetch_sets(&name, SET_KINDS, &memory)
                    .await?;
                let mut record = self.distribution_record(name, sets);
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
        Ok(record.map(|record| ExportMessage::Record(record, memory)))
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
                .empty_original(self.counts.policy_for_new(&name))
        };
        let counts = counts.or_else(dead)?.within_limit();
        let kept = counts.header.policy.baseline_half_life.is_some();
        Some(Record::Distribution {
            name,
            counts: Box::new(counts),
            baseline: baseline
                .filter(|_| kept)
                .map(|slow| Box::new(slow.within_limit())),
            watch: None,
        })
    }
}
