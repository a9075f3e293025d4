//! The thread that sends a buffer's batches.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::batch::Batch;
use super::listener::Listener;
use super::shared::Shared;
use crate::support::sync::{OnAbort, lock};
use crate::transport::clock::ServerClock;
use crate::transport::retry::LONGEST_RETRY;
use crate::transport::{Client, Error, Receipt, Result};

/// The pause after a failure that [`Client::send_batch`] does not retry itself.
const PAUSE: Duration = Duration::from_secs(1);
/// The least time from one batch that is not full to the next. Each request leaves an idempotency
/// key in Redis for ten minutes, so a busy counter must not send one for every event.
const SPACING: Duration = Duration::from_millis(50);

/// What to do with the first batch of the queue.
enum Action<Tag> {
    Keep,
    Replace(Vec<Batch<Tag>>),
    Settle(Result<Receipt>),
}

struct Worker<'a, L: Listener> {
    client: &'a Client,
    shared: &'a Shared<L>,
    clock: ServerClock,
    /// When this thread last queued the open batches because they were due.
    sealed: Option<Instant>,
    /// Whether the listener has been told that the first batch is failing.
    is_retrying: bool,
}

pub(super) fn run<L: Listener>(client: &Client, clock: ServerClock, shared: &Shared<L>) {
    // This runs after a panic too, so that nobody waits for a thread that is gone.
    let _ending = OnAbort::new(|| {
        let mut queue = lock(&shared.queue);
        queue.is_stopping = true;
        queue.has_ended = true;
        shared.changed.notify_all();
    });
    let mut worker = Worker {
        client,
        shared,
        clock,
        sealed: None,
        is_retrying: false,
    };
    while let Some(batch) = worker.next_batch() {
        match worker.attempt(&batch) {
            Action::Keep => {}
            Action::Replace(parts) => {
                lock(&shared.queue).replace_front(parts);
            }
            Action::Settle(outcome) => {
                if worker.settle(&batch, outcome).is_break() {
                    return;
                }
            }
        }
    }
}

impl<L: Listener> Worker<'_, L> {
    /// Waits for a batch that is full or due; `None` once the buffer is stopping. The open batches
    /// go on growing while others are being sent.
    fn next_batch(&mut self) -> Option<Arc<Batch<L::Tag>>> {
        let mut queue = lock(&self.shared.queue);
        while !queue.is_stopping {
            if let Some(batch) = queue.front() {
                return Some(Arc::clone(batch));
            }
            let opened = queue.opened;
            let left = opened.map_or(Duration::MAX, |at| self.time_until_due(at));
            if left.is_zero() {
                queue.seal_all();
                self.sealed = Some(Instant::now());
                continue;
            }
            queue = self.shared.wait_while(queue, left, |queue| {
                !queue.is_stopping && queue.front().is_none() && queue.opened == opened
            });
        }
        None
    }

    fn time_until_due(&self, opened: Instant) -> Duration {
        let interval = self.shared.settings.interval;
        let spacing = self.sealed.map(|at| SPACING.saturating_sub(at.elapsed()));
        let waiting = interval.saturating_sub(opened.elapsed());
        waiting.max(spacing.unwrap_or_default())
    }

    fn attempt(&mut self, batch: &Batch<L::Tag>) -> Action<L::Tag> {
        if batch.lacks_times() {
            return match self.refresh_clock() {
                Ok(()) => Action::Replace(vec![batch.with_times(self.clock.offset_seconds)]),
                Err(error) => self.keep_after(&error),
            };
        }
        if let Some(parts) = batch.split_to_fit(&self.client.body_limit) {
            return Action::Replace(parts);
        }
        if self.announce(batch).is_break() {
            self.shared.listener.set_doubt(batch, false);
            return Action::Keep;
        }
        match self.send(batch) {
            Ok(receipt) => Action::Settle(Ok(receipt)),
            Err(error) => self.recover(batch, error),
        }
    }

    fn send(&mut self, batch: &Batch<L::Tag>) -> Result<Receipt> {
        let client = self.client;
        let listener = &self.shared.listener;
        let wait = |error: &Error, pause| {
            listener.set_doubt(batch, error.is_outcome_unknown());
            self.pause_after(error, pause)?;
            self.announce(batch)
        };
        client.send_batch(&batch.target.route, &batch.events, wait)
    }

    /// Decides what becomes of a batch whose retries have ended in `error`.
    fn recover(&mut self, batch: &Batch<L::Tag>, error: Error) -> Action<L::Tag> {
        self.shared
            .listener
            .set_doubt(batch, error.is_outcome_unknown());
        if self.client.body_limit.lower_after(&error, &batch.events) {
            return Action::Keep;
        }
        let can_salvage = self.shared.settings.salvages && !error.is_outcome_unknown();
        if error.is_transient() && (can_salvage || lock(&self.shared.queue).is_stopping) {
            return self.keep_after(&error);
        }
        // A 409 comes from one partition key, such as a name under which Redis holds a foreign value.
        if can_salvage
            && error.status() == Some(409)
            && let Some(halves) = batch.split_by_key()
        {
            return Action::Replace(halves);
        }
        Action::Settle(Err(error))
    }

    /// Puts a batch in doubt before it is sent. The check for a stop comes second, so that whoever
    /// stops the buffer either sees the doubt or prevents the request.
    fn announce(&self, batch: &Batch<L::Tag>) -> ControlFlow<()> {
        self.shared.listener.set_doubt(batch, true);
        self.pause(Duration::ZERO)
    }

    fn keep_after(&mut self, error: &Error) -> Action<L::Tag> {
        // If the buffer is stopping, `next_batch` will see that.
        let _ = self.pause_after(error, error.retry_after.clamp(PAUSE, LONGEST_RETRY));
        Action::Keep
    }

    fn pause_after(&mut self, error: &Error, pause: Duration) -> ControlFlow<()> {
        if !std::mem::replace(&mut self.is_retrying, true) {
            self.shared.listener.retrying(error);
        }
        self.pause(pause)
    }

    /// Returns `Break`, without waiting further, if the buffer is stopping.
    fn pause(&self, pause: Duration) -> ControlFlow<()> {
        let queue = lock(&self.shared.queue);
        let queue = self
            .shared
            .wait_while(queue, pause, |queue| !queue.is_stopping);
        if queue.is_stopping {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    fn settle(&mut self, batch: &Batch<L::Tag>, outcome: Result<Receipt>) -> ControlFlow<()> {
        self.is_retrying = false;
        {
            let mut queue = lock(&self.shared.queue);
            if !queue.replace_front(Vec::new()) {
                return ControlFlow::Break(());
            }
            queue.reporting = Some(batch.number);
        }
        // After a `Break` the batch stays in `reporting`, so a flush returns only once the thread has ended.
        self.shared.listener.settled(batch, outcome)?;
        lock(&self.shared.queue).reporting = None;
        self.shared.changed.notify_all();
        ControlFlow::Continue(())
    }

    /// Fails only in an outage before the first measurement. After any other failure the last
    /// offset serves, and the batch will meet that failure and report it.
    fn refresh_clock(&mut self) -> Result<()> {
        if !self.clock.is_stale() {
            return Ok(());
        }
        let client = self.client;
        let mut clock = self.clock;
        let outcome = clock.measure(client, |error: &Error, pause| {
            self.pause_after(error, pause)
        });
        self.clock = clock;
        lock(&self.shared.queue).clock_offset_seconds = clock.offset_seconds;
        match outcome {
            Err(error) if error.is_transient() && clock.measured.is_none() => Err(error),
            _ => Ok(()),
        }
    }
}
