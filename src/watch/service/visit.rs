//! Bringing leased watches up to date: fetch, learn, save, publish, and queue for the next time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};

use super::judging::{Judged, Surroundings, Visit};
use super::{MEMORY_PER_JOURNAL_BYTE, Watches};
use crate::error::{Error, Result, quoted};
use crate::limits::MIB;
use crate::support::memory::Reservation;
use crate::support::sync::compute;
use crate::watch::live::Inherited;
use crate::watch::store::{Due, FetchedWatch, Lease, WatchChange};

/// A visit stops at the first end of a request past either of these.
const ENOUGH_ENTRIES: usize = 1_000;
const ENOUGH_BYTES: usize = MIB / 2;
/// Long journals that have not had their turn after this time wait for the next round.
const LONG_JOURNALS_FOR: Duration = Duration::from_millis(500);
/// One visit is as much work as this many events.
const VISIT_COST: usize = 200;
const CALLS_AT_ONCE: usize = 16;

/// The leases to give back. One whose visit fails is not among them, and so runs out and is tried again.
pub(super) type Done = Vec<(Lease, Due)>;

impl Watches {
    pub(super) async fn visit(self: &Arc<Self>, leases: Vec<Lease>) -> Result<()> {
        let store = &self.store;
        let names: Vec<&str> = leases.iter().map(|lease| &*lease.name).collect();
        let fetched = store.fetch_watches(&names).await?;
        let told = store.told(&names).await;
        let held = self.memory.reservation();
        let watches = fetched.iter().flatten().flat_map(|one| &one.watch);
        held.set(
            watches
                .map(|watch| watch.state.len() + watch.journal_bytes())
                .sum(),
        );
        let mut short = Vec::new();
        let mut long = Vec::new();
        let mut gone = Vec::new();
        let mut done = Vec::new();
        for (lease, fetched) in leases.into_iter().zip(fetched) {
            let Some(FetchedWatch {
                now,
                revision,
                watch,
                ..
            }) = self.unless_failed(&lease, fetched)
            else {
                continue;
            };
            match watch.filter(|watch| !watch.is_unused()) {
                None => gone.push((lease, revision)),
                // A large request is still arriving.
                Some(watch) if watch.whole == 0 && watch.waiting > 0 => {
                    done.push((lease, Due::at(now + 1.0)))
                }
                Some(watch) => {
                    let list = if watch.entries() < watch.whole {
                        &mut long
                    } else {
                        &mut short
                    };
                    list.push(Visit {
                        lease,
                        now,
                        revision,
                        watch,
                    });
                }
            }
        }
        // Outages are asked for after the fetch, so that none before it is unknown.
        let (outages, backfills) = if short.is_empty() && long.is_empty() {
            Default::default()
        } else {
            tokio::join!(store.heartbeat.beat(), store.backfills(&[]))
        };
        let around = Arc::new(Surroundings {
            outages,
            backfills,
            told,
        });
        let visiting = async {
            let memory = self.memory.reservation();
            self.update(short, &around, &memory, &mut done).await?;
            self.remove(gone, &around, &mut done).await?;
            let started = Instant::now();
            for visit in long {
                if started.elapsed() < LONG_JOURNALS_FOR {
                    self.update_long(visit, &around, &mut done).await?
                } else {
                    done.push((visit.lease, Due::at(visit.now)))
                }
            }
            Ok(())
        };
        let outcome = visiting.await;
        store.queues.release(&done).await.and(outcome)
    }

    fn unless_failed<T>(&self, lease: &Lease, outcome: Result<T>) -> Option<T> {
        outcome
            .inspect_err(|error| self.note_failure(&lease.name, error))
            .ok()
    }

    fn note_failure(&self, name: &str, error: &Error) {
        self.store.metrics.failures.inc();
        tracing::debug!(name = %quoted(name), %error, "a watch waits for another visit");
    }

    /// Clears up after watches that were deleted, have expired or were turned off.
    async fn remove(
        &self,
        gone: Vec<(Lease, f64)>,
        around: &Surroundings,
        done: &mut Done,
    ) -> Result<()> {
        if gone.is_empty() {
            return Ok(());
        }
        let names = gone
            .iter()
            .map(|(lease, revision)| (&*lease.name, *revision));
        self.withdraw_all(names.collect()).await?;
        let names: Vec<_> = gone.iter().map(|(lease, _)| &*lease.name).collect();
        self.store.clear_rulings(&around.told, &names).await?;
        let removals: Vec<_> = gone
            .iter()
            .map(|(lease, _)| WatchChange::removal(&lease.name))
            .collect();
        for ((lease, _), saved) in gone
            .into_iter()
            .zip(self.store.save_watches(&removals).await?)
        {
            if let Some(due) = self.unless_failed(&lease, saved) {
                done.push((lease, due.unwrap_or(Due::at(self.now()))));
            }
        }
        Ok(())
    }

    async fn update_long(
        self: &Arc<Self>,
        mut visit: Visit,
        around: &Arc<Surroundings>,
        done: &mut Done,
    ) -> Result<()> {
        let watch = &mut visit.watch;
        let memory = self.memory.reservation();
        loop {
            let is_enough =
                watch.entries() >= ENOUGH_ENTRIES || watch.journal_bytes() >= ENOUGH_BYTES;
            if watch.entries() >= watch.whole || is_enough && watch.entries_of_whole_requests() > 0
            {
                return self.update(vec![visit], around, &memory, done).await;
            }
            let fetching = self.store.fetch_entries(&visit.lease.name, watch);
            match self.unless_failed(&visit.lease, fetching.await) {
                Some(true) => memory.set(watch.journal_bytes()),
                Some(false) => break done.push((visit.lease, Due::at(visit.now))),
                None => break,
            }
        }
        Ok(())
    }

    async fn update(
        self: &Arc<Self>,
        mut visits: Vec<Visit>,
        around: &Arc<Surroundings>,
        memory: &Reservation,
        done: &mut Done,
    ) -> Result<()> {
        if visits.is_empty() {
            return Ok(());
        }
        for Visit { watch, .. } in &mut visits {
            watch.keep_entries(watch.entries_of_whole_requests());
        }
        let bytes: usize = visits.iter().map(|visit| visit.watch.journal_bytes()).sum();
        // The worker cannot be refused, or requests that keep the budget full would starve it.
        memory.set(bytes + bytes.min(4 * ENOUGH_BYTES) * MEMORY_PER_JOURNAL_BYTE);
        let state_bytes: usize = visits.iter().map(|visit| visit.watch.state.len()).sum();
        let watches = self.clone();
        let shared = around.clone();
        let mut judged: Vec<Judged> = compute(
            (bytes + state_bytes) / 16 + VISIT_COST * visits.len(),
            move || {
                let judge = |visit: Visit| {
                    let name = visit.lease.name.clone();
                    visit
                        .judge(&shared)
                        .inspect_err(|error| watches.note_failure(&name, error))
                        .ok()
                };
                visits.into_iter().filter_map(judge).collect()
            },
        )
        .await?;

        let backfilled = judged.iter().filter_map(|one| one.backfilled.clone());
        let backfilled: Vec<_> = backfilled.collect();
        if !backfilled.is_empty() {
            self.store.backfills(&backfilled).await;
        }
        let inherits = |one: &Judged, what| one.state.listing.inherited == what;
        let new = judged
            .iter()
            .filter(|one| inherits(one, Inherited::Leftovers));
        self.withdraw_all(new.map(|one| (&*one.lease.name, one.revision)).collect())
            .await?;
        let mut imported: Vec<_> = judged.iter_mut().collect();
        imported.retain(|one| inherits(one, Inherited::Imports));
        self.adopt_anomalies(&mut imported).await?;
        judged
            .iter_mut()
            .for_each(|one| one.state.listing.inherited = Inherited::Nothing);

        let write = |mut one: Judged| async move {
            let pages = &one.pages.written;
            (
                self.store
                    .write_pages(&one.lease.name, &mut one.watch, pages)
                    .await,
                one,
            )
        };
        let writes: Vec<_> = judged.into_iter().map(write).collect();
        let written: Vec<_> = stream::iter(writes)
            .buffer_unordered(CALLS_AT_ONCE)
            .collect()
            .await;
        let judged = self.keep(written.into_iter(), done);
        let metrics = &self.store.metrics;
        let mut unpublished = Vec::new();
        let saved = self.save(judged, done).await?;
        let names: Vec<_> = saved.iter().map(|(one, _)| &*one.lease.name).collect();
        self.store.clear_rulings(&around.told, &names).await?;
        for (one, due) in saved {
            metrics.visits.inc();
            metrics.steps.inc_by(one.steps as u64);
            metrics.missed_events.inc_by(one.missed as u64);
            if one.state.listing.has_changes() {
                unpublished.push(one)
            } else {
                done.push((one.lease, due))
            }
        }
        if unpublished.is_empty() {
            return Ok(());
        }
        let outcomes = match self.publish(&mut unpublished).await {
            Ok(outcomes) => outcomes.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error); unpublished.len()],
        };
        let published = self.keep(outcomes.into_iter().zip(unpublished), done);
        let saved = self.save(published, done).await?;
        done.extend(saved.into_iter().map(|(one, due)| (one.lease, due)));
        Ok(())
    }

    /// Returns the watches for which a part of the visit gave true. False means that another worker
    /// got there first, and the watch is looked at again.
    fn keep(
        &self,
        outcomes: impl Iterator<Item = (Result<bool>, Judged)>,
        done: &mut Done,
    ) -> Vec<Judged> {
        let mut kept = Vec::new();
        for (outcome, one) in outcomes {
            match self.unless_failed(&one.lease, outcome) {
                Some(true) => kept.push(one),
                Some(false) => done.push((one.lease, Due::at(one.now + 1.0))),
                None => {}
            }
        }
        kept
    }

    /// Returns the watches that were saved, each with when it is next due.
    pub(super) async fn save(
        &self,
        mut all: Vec<Judged>,
        done: &mut Done,
    ) -> Result<Vec<(Judged, Due)>> {
        let changes: Vec<WatchChange> = all.iter_mut().map(Judged::change).collect();
        let outcomes = self.store.save_watches(&changes).await?;
        let mut saved = Vec::with_capacity(all.len());
        for ((mut one, change), outcome) in all.into_iter().zip(changes).zip(outcomes) {
            match self.unless_failed(&one.lease, outcome) {
                Some(Some(due)) => {
                    change.apply_to(&mut one.watch);
                    saved.push((one, due));
                }
                Some(None) => done.push((one.lease, Due::at(one.now))),
                None => {}
            }
        }
        Ok(saved)
    }
}
