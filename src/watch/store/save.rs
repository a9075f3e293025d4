//! Saving what a worker has made of a watch.

use std::ops::Range;

use super::batching::{run_each, watches_per_call};
use super::fetch::StoredWatch;
use super::queue::Due;
use super::{WatchStore, scripts};
use crate::error::Result;
use crate::redis::reply::Fields;
use crate::redis::routing::Call;
use crate::watch::live::{Plan, WatchState};

const BUSY: u8 = 4;
const HAS_PAGES: u8 = 8;
const HAS_ANOMALIES: u8 = 16;
const CHANGED: i64 = -1;
/// The line is kept as an `f32`, and must not be rounded upwards.
const ROOM_SHARE: f64 = 0.999;

/// A watch's next state, to be stored in place of the one that was fetched.
pub(crate) struct WatchChange {
    name: String,
    new_token: [u8; 6],
    packed: Vec<u8>,
    state: Vec<u8>,
}

impl WatchChange {
    /// It takes the fetched entries out of the journal, and deletes the pages `dropped`.
    pub(crate) fn new(
        name: &str,
        watch: &StoredWatch,
        state: &WatchState,
        plan: &Plan,
        dropped: &[Range<i64>],
    ) -> Self {
        let new_token: [u8; 6] = rand::random();
        let options = [
            (BUSY, plan.is_busy),
            (HAS_PAGES, state.history.has_pages()),
            (HAS_ANOMALIES, state.listing.has_any()),
        ];
        let options: u8 = options.iter().filter(|one| one.1).map(|one| one.0).sum();
        let whole = |number: f64, bytes: usize| (number as u64).to_le_bytes()[..bytes].to_vec();
        let room = |events: f64| ((events * ROOM_SHARE) as f32).to_le_bytes().to_vec();
        let edges = dropped.iter().flat_map(|pages| [pages.start, pages.end]);
        let packed = [
            watch.token.clone(),
            new_token.to_vec(),
            whole(watch.entries() as f64, 3),
            whole(watch.journal_bytes() as f64, 4),
            whole(plan.due.unwrap_or_default().ceil(), 5),
            vec![options],
            room(plan.room),
            room(plan.later_room),
            whole(plan.room_until, 5),
            whole(plan.closed, 5),
            edges.flat_map(|edge| whole(edge as f64, 6)).collect(),
        ];
        Self {
            name: name.to_owned(),
            new_token,
            packed: packed.concat(),
            state: state.encode(),
        }
    }

    /// A change that removes whatever is left of a watch that its distribution no longer has.
    pub(crate) fn removal(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            new_token: [0; 6],
            packed: Vec::new(),
            state: Vec::new(),
        }
    }

    /// Makes a fetched watch what it is once this change is saved, so that another can follow.
    pub(crate) fn apply_to(&self, watch: &mut StoredWatch) {
        watch.token = self.new_token.to_vec();
        watch.entries.clear();
    }
}

impl WatchStore {
    /// Returns for each watch when it is next due, or `None` if it had changed and was left alone.
    pub(crate) async fn save_watches(
        &self,
        changes: &[WatchChange],
    ) -> Result<Vec<Result<Option<Due>>>> {
        let per_call = watches_per_call(&self.db).await?;
        let call_for = |changes: &[WatchChange]| {
            let mut call = self.db.call(&scripts::SAVE);
            for change in changes {
                call = self.with_watch(call, &change.name);
                call = call.arg(&*change.packed).arg(&*change.state);
            }
            match changes {
                // The script may delete a hash in order to write it afresh.
                [only] => self.db.only_at_rest(call, &only.name),
                _ => call,
            }
        };
        let calls: Vec<Call> = changes.chunks(per_call).map(call_for).collect();
        let mut outcomes = Vec::with_capacity(changes.len());
        for (changes, reply) in changes
            .chunks(per_call)
            .zip(run_each(&self.db, &calls).await)
        {
            let mut scores = reply.and_then(Fields::of);
            outcomes.extend(changes.iter().map(|_| {
                let score = scores.as_mut().map_err(|error| error.clone())?.integer()?;
                Ok((score != CHANGED).then_some(Due(score)))
            }));
        }
        Ok(outcomes)
    }
}
