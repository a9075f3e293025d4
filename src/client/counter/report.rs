//! Accounting for every event that a counter is given.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::support::sync::lock;
use crate::transport::buffer::{Batch, Listener, Target};
use crate::transport::{Error, Receipt, Result};

/// A full buffer drops every event, so the warnings are thinned out.
const WARN_EVERY: Duration = Duration::from_secs(10);

pub(super) type OnDrop = Arc<dyn Fn(&Dropped) + Send + Sync>;

/// Why events were dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DropReason {
    /// The buffer had no room.
    Full,
    /// The event is malformed or out of range.
    Invalid,
    /// The server refused the request, as it does for a wrong token.
    Refused,
    /// The counter was closed before they could be sent.
    Closed,
    /// They were sent and never confirmed. Only for this reason may they have been counted.
    InDoubt,
}

/// Events that a counter gave up.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dropped {
    /// Why, for programs.
    pub reason: DropReason,
    /// Why, for people.
    pub message: String,
    /// The JSON of each, as its route takes it.
    pub events: Vec<String>,
    /// The catalog, if they are feedback.
    pub catalog: Option<String>,
}

/// What has become of a counter's events. Each is in one of the three numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CounterTotals {
    /// They are in Redis, once each.
    pub accepted: u64,
    /// They were given up, for any [`DropReason`].
    pub dropped: u64,
    /// They wait, or are in flight.
    pub pending: u64,
}

#[derive(Default)]
struct ReporterState {
    totals: CounterTotals,
    /// Whether the first unsettled batch may have been counted.
    in_doubt: bool,
    /// Why that batch is being retried.
    failure: Option<String>,
    warned: Option<Instant>,
}

pub(super) struct Reporter {
    state: Mutex<ReporterState>,
    on_drop: Option<OnDrop>,
}

impl Reporter {
    pub(super) fn new(on_drop: Option<OnDrop>) -> Self {
        let state = Mutex::default();
        Self { state, on_drop }
    }

    pub(super) fn totals(&self) -> CounterTotals {
        lock(&self.state).totals
    }

    pub(super) fn count_added(&self) {
        lock(&self.state).totals.pending += 1;
    }

    pub(super) fn drop_events<'a>(
        &self,
        target: &Target,
        events: impl IntoIterator<Item = &'a [u8]>,
        reason: DropReason,
        message: &str,
    ) {
        let text = |json| String::from_utf8_lossy(json).into_owned();
        let dropped = Dropped {
            reason,
            message: message.to_owned(),
            events: events.into_iter().map(text).collect(),
            catalog: target.name.clone(),
        };
        let events = dropped.events.len() as u64;
        let mut state = lock(&self.state);
        state.totals.pending -= events;
        state.totals.dropped += events;
        if let Some(on_drop) = &self.on_drop {
            drop(state);
            // A panic in the user's function must not end the sending thread.
            let _ = catch_unwind(AssertUnwindSafe(|| on_drop(&dropped)));
        } else if state.warned.is_none_or(|at| at.elapsed() >= WARN_EVERY) {
            state.warned = Some(Instant::now());
            let in_all = state.totals.dropped;
            drop(state);
            tracing::warn!(events, in_all, "the counter dropped events: {message}");
        }
    }

    /// Drops the batches that were left when the counter was closed.
    pub(super) fn drop_unsettled(&self, batches: &[Arc<Batch<()>>]) {
        let (in_doubt, failure) = {
            let state = lock(&self.state);
            (state.in_doubt, state.failure.clone())
        };
        let cause = failure.unwrap_or_else(|| "the server had not answered".to_owned());
        let message = format!("the counter was closed first: {cause}");
        for (index, batch) in batches.iter().enumerate() {
            let reason = if index == 0 && in_doubt {
                DropReason::InDoubt
            } else {
                DropReason::Closed
            };
            self.drop_events(&batch.target, batch.events.iter(), reason, &message);
        }
    }
}

impl Listener for Reporter {
    type Tag = ();

    fn set_doubt(&self, _: &Batch<()>, in_doubt: bool) {
        lock(&self.state).in_doubt = in_doubt;
    }

    fn retrying(&self, error: &Error) {
        lock(&self.state).failure = Some(error.to_string());
        tracing::warn!(%error, "the counter keeps its events, and tries again");
    }

    fn settled(&self, batch: &Batch<()>, outcome: Result<Receipt>) -> ControlFlow<()> {
        {
            let mut state = lock(&self.state);
            let accepted = outcome.as_ref().map_or(0, |receipt| {
                batch.tags.len().saturating_sub(receipt.skipped.len()) as u64
            });
            state.totals.pending -= accepted;
            state.totals.accepted += accepted;
            state.in_doubt = false;
            state.failure = None;
        }
        match outcome {
            Ok(receipt) if receipt.skipped.is_empty() => {}
            Ok(receipt) => {
                let events = Vec::from_iter(batch.events.iter());
                for skipped in receipt.skipped.iter().take(events.len()) {
                    let event = events.get(skipped.index).copied();
                    self.drop_events(&batch.target, event, DropReason::Invalid, &skipped.message);
                }
            }
            Err(error) => {
                let reason = if error.is_outcome_unknown() {
                    DropReason::InDoubt
                } else {
                    DropReason::Refused
                };
                self.drop_events(
                    &batch.target,
                    batch.events.iter(),
                    reason,
                    &error.to_string(),
                );
            }
        }
        ControlFlow::Continue(())
    }
}
