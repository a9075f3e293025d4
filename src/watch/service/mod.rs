//! Watching distributions: the worker that keeps their models, and the reads of what it finds.

mod alerts;
mod anomalies;
mod erasure;
mod history;
mod judging;
mod publishing;
mod status;
mod visit;
mod worker;

pub use anomalies::AnomalyOptions;
pub use history::HistoryOptions;
pub(crate) use worker::Worker;

use super::live::{Unreadable, WatchState};
use super::store::StoredWatch;
use crate::error::{Error, ErrorKind, Result, quoted};

/// A byte of a journal becomes up to this many in memory, where an event may have a step of its own.
const MEMORY_PER_JOURNAL_BYTE: usize = 32;

fn state_of(name: &str, watch: &StoredWatch) -> Result<WatchState> {
    match WatchState::decode(name, watch.step, &watch.state) {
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
    }
}
