//! The background task that visits watches as they come due. Every instance has one.

use std::sync::{Arc, Weak};
use std::time::Duration;

use tokio::time::sleep;

use super::Watches;
use crate::error::Result;
use crate::support::sync::{every, uninterrupted};

const POLL: Duration = Duration::from_millis(200);
/// An instance that knows of no watch asks Redis only at one poll in this many.
const IDLE_POLLS: u32 = 10;
const BEAT: Duration = Duration::from_millis(400);
const WATCHES_PER_ROUND: usize = 256;

impl Watches {
    pub(crate) fn start_watching(self: &Arc<Self>) {
        tokio::spawn(keep_working(Arc::downgrade(self)));
        // The heartbeat has a task of its own, or a long round would be recorded as an outage.
        every(BEAT, &self.store, |store| async move {
            store.heartbeat.beat_if_on().await
        });
    }

    pub(crate) async fn catch_up(self: &Arc<Self>) -> Result<()> {
        // An increment calls for a visit at the next whole second.
        if !self.store.db.clock.is_manual() {
            sleep(Duration::from_secs(1)).await;
        }
        while self.work_round().await? > 0 {}
        Ok(())
    }

    /// Visits one watch without waiting for it to be due. After a failure the worker comes for it.
    pub(crate) async fn visit_now(self: &Arc<Self>, name: &str) {
        if let Ok(leases) = self.store.queues.lease_now(name).await {
            let _ = self.visit(leases).await;
        }
    }

    /// Removes what the worker keeps on watches that were deleted, for an instance that is about to
    /// stop. A round that overlapped a deletion has queued that watch again, perhaps for much later.
    pub(crate) async fn clear_up_after(self: &Arc<Self>, names: &[&str]) -> Result<()> {
        self.work_round().await?;
        for name in names {
            self.visit_now(name).await;
        }
        // A round that finds the queues empty removes the heartbeat.
        self.work_round().await.map(drop)
    }

    /// Visits some of the watches that are due, and returns how many. It runs as a task of its own,
    /// so that neither a panic nor a caller who stops waiting ends the worker or strands a lease.
    async fn work_round(self: &Arc<Self>) -> Result<usize> {
        let watches = self.clone();
        uninterrupted(async move {
            let store = &watches.store;
            let _round = watches.round.lock().await;
            store.queues.retry_failed().await;
            let backlog = store.queues.backlog().await?;
            store.metrics.queued.set(backlog.size as i64);
            store.metrics.lag_seconds.set(backlog.lag_seconds);
            match backlog.size {
                0 if !backlog.is_partial => store.heartbeat.stop().await,
                0 => {}
                _ => store.heartbeat.start(),
            }
            if backlog.due.is_empty() {
                return Ok(0);
            }
            let leases = store
                .queues
                .lease(&backlog.due, WATCHES_PER_ROUND / backlog.due.len())
                .await?;
            let count = leases.len();
            watches.visit(leases).await.map(|()| count)
        })
        .await
    }
}

async fn keep_working(watches: Weak<Watches>) {
    for poll in (0..IDLE_POLLS).cycle() {
        sleep(POLL).await;
        loop {
            let Some(watches) = watches.upgrade() else {
                return;
            };
            let store = &watches.store;
            if poll > 0 && !store.heartbeat.is_on() && store.known.is_empty() {
                break;
            }
            match watches.work_round().await {
                Ok(0) => break,
                Ok(_) => {}
                // The probe reports an outage.
                Err(error) => break tracing::debug!(%error, "watches wait for the next poll"),
            }
        }
    }
}
