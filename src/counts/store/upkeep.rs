//! Seeing paged work through to its end: rescales, recounts, evictions and new baselines.
//!
//! The work and its progress are stored with the distribution (see `lua/paging.lua`). So if this
//! instance dies, whichever one touches the distribution next goes on with it.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use foldhash::HashMap;
use tokio::sync::Semaphore;

use super::metrics::Metrics;
use super::scripts;
use super::sets::with_both_sets;
use crate::error::Result;
use crate::redis::Database;
use crate::redis::reply::Fields;
use crate::support::sync::{OnAbort, lock};

/// Past this many, a distribution's work waits until it is touched again.
const MOST_NAMES: usize = 10_000;

pub(super) struct Upkeep {
    db: Arc<Database>,
    metrics: Arc<Metrics>,
    /// The names that have a background task, each with whether more work was seen since its last page.
    names: Mutex<HashMap<String, bool>>,
    /// The tasks take turns, a page each.
    turn: Semaphore,
}

impl Upkeep {
    pub(super) fn new(db: Arc<Database>, metrics: Arc<Metrics>) -> Arc<Self> {
        Arc::new(Self {
            db,
            metrics,
            names: Mutex::default(),
            turn: Semaphore::new(1),
        })
    }

    /// Does all of a distribution's unfinished work, for a caller who waits for it.
    pub(super) async fn finish(&self, name: &str) -> Result<()> {
        while self.advance(name).await? {}
        Ok(())
    }

    /// Has a distribution's unfinished work done in the background.
    pub(super) fn finish_later(self: &Arc<Self>, name: &str) {
        let mut names = lock(&self.names);
        if let Some(has_more_work) = names.get_mut(name) {
            *has_more_work = true;
            return;
        }
        if names.len() >= MOST_NAMES {
            return;
        }
        names.insert(name.to_owned(), false);
        drop(names);

        let upkeep = self.clone();
        let name = name.to_owned();
        let guard = {
            let upkeep = upkeep.clone();
            let name = name.clone();
            OnAbort::new(move || {
                lock(&upkeep.names).remove(&name);
            })
        };
        tokio::spawn(async move {
            match upkeep.work_in_background(&name).await {
                Ok(()) => guard.finish(),
                Err(error) => tracing::debug!(%error, "paged work waits for the next request"),
            }
        });
    }

    async fn work_in_background(&self, name: &str) -> Result<()> {
        loop {
            let _turn = self.turn.acquire().await;
            let started = Instant::now();
            if self.advance(name).await? {
                // The pause leaves at least half of Redis's time to requests.
                tokio::time::sleep(started.elapsed()).await;
                continue;
            }
            let mut names = lock(&self.names);
            if !names.get_mut(name).is_some_and(std::mem::take) {
                names.remove(name);
                return Ok(());
            }
        }
    }

    /// Does one page of work. Returns whether any is left.
    async fn advance(&self, name: &str) -> Result<bool> {
        let call = with_both_sets(&self.db, self.db.call(&scripts::ADVANCE), name);
        match self.db.run(call, name).await? {
            Some(mut fields) => self.has_work_left(&mut fields),
            None => Ok(false),
        }
    }

    /// Reads the reply of a script that ends in `advance_both`.
    pub(super) fn has_work_left(&self, fields: &mut Fields) -> Result<bool> {
        self.count_work_done(fields)?;
        Ok(fields.count()? > 0)
    }

    /// Takes from a reply how many bins were evicted and how many sets rescaled.
    pub(super) fn count_work_done(&self, fields: &mut Fields) -> Result<()> {
        self.metrics.evicted_bins.inc_by(fields.count()? as u64);
        self.metrics.rescales.inc_by(fields.count()? as u64);
        Ok(())
    }
}
