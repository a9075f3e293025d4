//! Taking a deleted bin's name out of a watch: its journal, model and history, and its anomalies.
//! Outboxes keep no bins. The bin's events stay in the totals of their steps.
//!
//! Every step can be repeated, so a deletion that fails half way is finished by sending it again.

use std::sync::Arc;

use super::Watches;
use super::filing::AnomalyChange;
use super::judging::{Judged, Surroundings, Visit};
use super::publishing::IDS_AT_ONCE;
use crate::error::{Error, Result, quoted};
use crate::redis::routing::Effect;
use crate::support::sync::compute;
use crate::watch::detector::AnomalyBin;
use crate::watch::live::{Log, PageWrite};
use crate::watch::store::{FetchedWatch, StoredWatch};

/// An attempt fails if a worker saves the watch in the middle of it.
const ATTEMPTS: usize = 20;

/// One erasure, which remembers across its attempts whether it has met the name.
struct Erasure<'a> {
    watches: &'a Arc<Watches>,
    name: &'a str,
    bin: &'a str,
    found: bool,
}

impl Watches {
    /// Returns whether the watch had the name. It does nothing for a distribution that is not watched.
    pub(crate) async fn erase_from_watch(self: &Arc<Self>, name: &str, bin: &str) -> Result<bool> {
        let mut erasure = Erasure {
            watches: self,
            name,
            bin,
            found: false,
        };
        for _ in 0..ATTEMPTS {
            let memory = self.memory.reservation();
            let FetchedWatch {
                now,
                revision,
                watch,
                ..
            } = self.with_whole_journal(name, &memory).await?;
            let Some(watch) = watch.filter(|watch| !watch.is_unused()) else {
                return Ok(erasure.found);
            };
            // The lease has the watch visited soon, should this instance die before it does that itself.
            let Some(lease) = self.store.queues.lease_now(name).await?.pop() else {
                continue;
            };
            if erasure
                .attempt(Visit {
                    lease,
                    now,
                    revision,
                    watch,
                })
                .await?
            {
                // The visit lists the anomalies that are still open to change, now without the name.
                self.visit(self.store.queues.lease_now(name).await?).await?;
                return Ok(erasure.found);
            }
        }
        Err(Error::unavailable(format!(
            "the bin is no longer counted, but the watch of {} was too busy to erase its name; \
             delete it again",
            quoted(name)
        )))
    }
}

impl Erasure<'_> {
    /// Returns false if it must be tried again.
    async fn attempt(&mut self, visit: Visit) -> Result<bool> {
        let Some(mut judged) = self.empty_journal(visit).await? else {
            return Ok(false);
        };
        let history = &mut judged.state.history;
        for log in [&mut history.steps, &mut history.coarse] {
            if let Some(last) = log.pages().map(|pages| *pages.end()) {
                let page = self.watches.store.read_pages(self.name, last..=last);
                log.reopen_last_page(&page.await?.concat(), &mut judged.pages);
            }
        }
        self.found |= judged.state.erase_bin(self.bin);
        let Some(mut judged) = self.save(judged).await? else {
            return Ok(false);
        };
        for log in [&judged.state.history.steps, &judged.state.history.coarse] {
            if !self.erase_from_pages(&mut judged.watch, log).await? {
                return Ok(false);
            }
        }
        self.erase_from_index(&judged).await
    }

    /// Takes the journal into the state, as a worker would.
    async fn empty_journal(&self, mut visit: Visit) -> Result<Option<Judged>> {
        let store = &self.watches.store;
        visit
            .watch
            .keep_entries(visit.watch.entries_of_whole_requests());
        let around = Surroundings {
            outages: store.heartbeat.outages().await,
            backfills: Vec::new(),
            told: store.told(&[]).await,
        };
        let mut judged = compute(visit.watch.journal_bytes() / 16, move || {
            visit.judge(&around)
        })
        .await??;
        if !store
            .write_pages(self.name, &mut judged.watch, &judged.pages.written)
            .await?
        {
            return Ok(None);
        }
        self.save(judged).await
    }

    async fn save(&self, judged: Judged) -> Result<Option<Judged>> {
        let saved = self.watches.save(vec![judged], &mut Vec::new()).await?;
        Ok(saved.into_iter().next().map(|(judged, _)| judged))
    }

    async fn erase_from_pages(&mut self, watch: &mut StoredWatch, log: &Log) -> Result<bool> {
        let store = &self.watches.store;
        let Some(mut left) = log.pages() else {
            return Ok(true);
        };
        while !left.is_empty() {
            let pages = store.read_pages(self.name, left.clone()).await?;
            let changed: Vec<PageWrite> = pages
                .iter()
                .zip(&mut left)
                .filter_map(|(page, number)| log.page_without(number, page, self.bin))
                .collect();
            self.found |= !changed.is_empty();
            if !store.write_pages(self.name, watch, &changed).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Rewrites its anomalies, and so their incidents.
    async fn erase_from_index(&mut self, judged: &Judged) -> Result<bool> {
        let store = &self.watches.store;
        // A look-up is by the start of the id, which is hexadecimal. One that is full is divided.
        let mut starts = vec![String::new()];
        while let Some(start) = starts.pop() {
            let members = store.look_up_anomalies(&[(self.name, &start)]).await?;
            let mut anomalies: Vec<_> = members.into_iter().map(|one| one.anomaly).collect();
            if anomalies.len() == IDS_AT_ONCE {
                starts.extend((0..16).map(|digit| format!("{start}{digit:x}")));
                continue;
            }
            anomalies.retain_mut(|anomaly| AnomalyBin::erase(&mut anomaly.bins, self.bin));
            self.found |= !anomalies.is_empty();
            let erased = anomalies.into_iter().map(|anomaly| AnomalyChange::Erased {
                key: (anomaly.distribution, anomaly.id),
                bin: self.bin,
                revision: judged.revision,
            });
            let changes: Vec<_> = erased.collect();
            if (self.watches.file(&changes, Effect::Deletes).await?).contains(&false) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
