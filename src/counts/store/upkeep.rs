//! Seeing paged work through to its end: rescales, recounts, evictions and new baselines.
//!
//! The work and its progress are stored with the distribution (see `lua/paging.lua`). So if this
//! instance dies, whichever one touches the distribution next goes on with it.

use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use foldhash::HashMap;
use tokio::sync::Semaphore;

use super::scripts;
use crate::counts::store::CountStore;
use crate::error::Result;
use crate::redis::reply::Fields;
use crate::support::sync::{OnAbort, lock};

/// Past this many, a distribution's work waits until it is touched again.
const MOST_NAMES: usize = 10_000;

pub(crate) struct Upkeep {
    /// The names that have a background task, each with whether more work was seen since its last page.
    names: Mutex<HashMap<String, bool>>,
    /// The tasks take turns, a page each.
    turn: Semaphore,
}

impl Upkeep {
    pub(crate) fn new() -> Self {
        Self {
            names: Mutex::default(),
            turn: Semaphore::new(1),
        }
    }
}

impl CountStore {
    /// Does all of a distribution's unfinished work, for a caller who waits for it.
    pub(super) async fn finish_work(&self, name: &str) -> Result<()> {
        while self.advance(name).await? {}
        Ok(())
    }

    /// Has a distribution's unfinished work done in the background.
    pub(super) fn finish_work_later(self: &Arc<Self>, name: &str) {
        let mut names = lock(&self.upkeep.names);
        let has_room = names.len() < MOST_NAMES;
        match names.entry(name.to_owned()) {
            Entry::Occupied(mut seen_more) => *seen_more.get_mut() = true,
            Entry::Vacant(free) if has_room => {
                free.insert(false);
                drop(names);
                let (store, owned) = (self.clone(), name.to_owned());
                let guard = OnAbort::new(move || _ = lock(&store.upkeep.names).remove(&owned));
                let (store, name) = (self.clone(), name.to_owned());
                tokio::spawn(async move {
                    match store.work_in_background(&name).await {
                        Ok(()) => guard.finish(),
                        Err(error) => {
                            tracing::debug!(%error, "paged work waits for the next request")
                        }
                    }
                });
            }
            Entry::Vacant(_) => {}
        }
    }

    async fn work_in_background(&self, name: &str) -> Result<()> {
        loop {
            let _turn = self.upkeep.turn.acquire().await;
            let started = Instant::now();
            if self.advance(name).await? {
                // The pause leaves at least half of Redis's time to requests.
                tokio::time::sleep(started.elapsed()).await;
                continue;
            }
            let mut names = lock(&self.upkeep.names);
            if !names.get_mut(name).is_some_and(std::mem::take) {
                names.remove(name);
                return Ok(());
            }
        }
    }

    /// Does one page of work. Gives whether any is left.
    async fn advance(&self, name: &str) -> Result<bool> {
        let call = self.with_both_copies(self.db.call(&scripts::ADVANCE), name);
        let fields = self.db.run(call, name).await?;
        fields.map_or(Ok(false), |mut fields| self.has_work_left(&mut fields))
    }

    /// Reads the reply of a script that ends in `advance_both`.
    pub(super) fn has_work_left(&self, fields: &mut Fields) -> Result<bool> {
        self.note_upkeep(fields)?;
        Ok(fields.count()? > 0)
    }

    /// Takes from a reply how many bins were evicted and how many sets rescaled.
    pub(super) fn note_upkeep(&self, fields: &mut Fields) -> Result<()> {
        self.metrics.evicted_bins.inc_by(fields.count()? as u64);
        self.metrics.rescales.inc_by(fields.count()? as u64);
        Ok(())
    }
}
