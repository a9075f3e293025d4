//! Watching distributions: the worker that keeps their models, and the reads of what it finds.

mod anomalies;
mod changes;
mod erasure;
mod filing;
mod history;
mod incidents;
mod judging;
mod options;
mod publishing;
mod silences;
mod status;
mod transfer;
mod upgrade;
mod verdicts;
mod visit;
mod window;
mod worker;

use std::sync::{Arc, Mutex};
use std::time::Instant;

pub use anomalies::AnomalyList;
pub use history::HistoryOptions;
pub use incidents::IncidentList;
pub(crate) use incidents::no_incident;
pub use options::AnomalyOptions;
pub(crate) use silences::Replaced;

use super::live::{Unreadable, WatchState};
use super::store::{StoredWatch, WatchStore};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::redis::Database;
use crate::support::memory::Budget;

/// A byte of a journal becomes up to this many in memory, where an event may have a step of its own.
const MEMORY_PER_JOURNAL_BYTE: usize = 32;

/// [`Service`](crate::Service) documents the methods that it makes public.
pub(crate) struct Watches {
    pub store: Arc<WatchStore>,
    pub memory: Budget,
    /// Held for a round of the worker, so that catching up does not end while one is under way.
    round: tokio::sync::Mutex<()>,
    is_upgraded: tokio::sync::OnceCell<()>,
    /// When this instance last told Redis that alerts follow the changes of incidents.
    followed_at: Mutex<Option<Instant>>,
}

impl Watches {
    pub(crate) fn new(db: Arc<Database>, memory: Budget) -> Arc<Self> {
        Arc::new(Self {
            store: WatchStore::new(db),
            memory,
            round: Default::default(),
            is_upgraded: Default::default(),
            followed_at: Mutex::default(),
        })
    }

    /// The time by Redis's clock, in Unix seconds.
    pub(crate) fn now(&self) -> f64 {
        self.store.db.clock.now()
    }
}

fn state_of(name: &str, watch: &StoredWatch) -> Result<WatchState> {
    let mut state = match WatchState::decode(name, watch.step, &watch.state) {
        Ok(state) => Ok(state),
        Err(Unreadable::Newer) => Err(Error::new(
            ErrorKind::NewerFormat,
            format!(
                "the watch of {} was stored by a later release and was left alone; upgrade this instance",
                quoted(name)
            ),
        )),
        // Leaving it would fill its journal, and in the end stop its increments.
        Err(Unreadable::Damaged) => {
            tracing::warn!(name = %quoted(name), "a watch's model is damaged, so it learns afresh");
            Ok(WatchState::new(watch.step))
        }
    }?;
    state.timeline.set_grace(watch.grace);
    Ok(state)
}
