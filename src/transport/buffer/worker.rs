//! The thread that sends a buffer's batches.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Batch, Listener, Shared};
use crate::support::sync::{OnAbort, lock};
use crate::transport::increments::Receipt;
use crate::transport::retry::LONGEST_RETRY;
use crate::transport::{Client, Error, Result};

/// The pause after a failure that [`Client::send_part`] does not retry itself.
const PAUSE: Duration = Duration::from_secs(1);
/// The least time from one batch that is not full to the next. Each request leaves an idempotency
/// key in Redis for ten minutes, so a busy counter must not send one for every event.
const SPACING: Duration = Duration::from_millis(50);
const ASK_THE_TIME_EVERY: Duration = Duration::from_secs(60);
/// A smaller change in the difference between the clocks is taken for the noise of measuring it.
const CLOCK_NOISE_SECONDS: f64 = 0.25;

/// What to do with the first batch of the queue.
enum Step<Tag> {
    Keep,
    Replace(Vec<Batch<Tag>>),
    Settle(Result<Receipt>),
}

struct Worker<'a, L: Listener> {
    client: Client,
    shared: &'a Shared<L>,
    asked_the_time: Option<Instant>,
    /// When this thread last queued the open batches because they were due.
    sealed: Option<Instant>,
    /// Whether the listener has been told that the first batch is failing.
    is_retrying: bool,
}

pub(super) fn run<L: Listener>(client: Client, shared: &Shared<L>) {
    // This runs after a panic too, so that nobody waits for a thread that is gone.
    let _ending = OnAbort::new(|| {
        let mut queue = lock(&shared.queue);
        (queue.is_stopping, queue.has_ended) = (true, true);
        shared.changed.notify_all();
    });
    let mut worker = Worker {
        client,
        shared,
        asked_the_time: None,
        sealed: None,
        is_retrying: false,
    };
    while let Some(batch) = worker.next_batch() {
        match worker.attempt(&batch) {
            Step::Keep => {}
            Step::Replace(parts) => _ = lock(&shared.queue).replace_front(parts),
            Step::Settle(outcome) => {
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

    fn attempt(&mut self, batch: &Batch<L::Tag>) -> Step<L::Tag> {
        if batch.lacks_times() {
            return match self.seconds_ahead() {
                Ok(seconds) => Step::Replace(vec![batch.with_times(seconds)]),
                Err(error) => self.keep_after(&error),
            };
        }
        let fitting = self.client.body_limit.first_lines(batch.body()).count;
        if fitting < batch.tags().len() {
            return Step::Replace(batch.chunks(fitting));
        }
        let error = match self.send(batch) {
            Ok(Some(receipt)) => return Step::Settle(Ok(receipt)),
            Ok(None) => return Step::Keep,
            Err(error) => error,
        };
        let can_salvage = self.shared.settings.salvages && !error.is_outcome_unknown();
        if error.is_transient() && (can_salvage || lock(&self.shared.queue).is_stopping) {
            return self.keep_after(&error);
        }
        // A 409 comes from one distribution, such as one whose key holds a foreign value.
        let halves = (can_salvage && error.status() == Some(409)).then(|| batch.halves_by_name());
        (halves.flatten()).map_or(Step::Settle(Err(error)), Step::Replace)
    }

    /// `None` means that nothing was counted: the batch is to go in parts, or the buffer is stopping.
    fn send(&mut self, batch: &Batch<L::Tag>) -> Result<Option<Receipt>> {
        let (client, listener) = (self.client.clone(), &self.shared.listener);
        if self.announce(batch).is_break() {
            listener.set_doubt(batch, false);
            return Ok(None);
        }
        let sent = client.send_part(
            batch.target.route(),
            batch.lines(),
            |error: &Error, pause| {
                listener.set_doubt(batch, error.is_outcome_unknown());
                self.pause_after(error, pause)?;
                self.announce(batch)
            },
        );
        match &sent {
            Ok(Some(_)) => {}
            Ok(None) => listener.set_doubt(batch, false),
            Err(error) => listener.set_doubt(batch, error.is_outcome_unknown()),
        }
        sent
    }

    /// Puts a batch in doubt before it is sent. The check for a stop comes second, so that whoever
    /// stops the buffer either sees the doubt or prevents the request.
    fn announce(&self, batch: &Batch<L::Tag>) -> ControlFlow<()> {
        self.shared.listener.set_doubt(batch, true);
        self.pause(Duration::ZERO)
    }

    fn keep_after(&mut self, error: &Error) -> Step<L::Tag> {
        _ = self.pause_after(error, error.retry_after.clamp(PAUSE, LONGEST_RETRY));
        Step::Keep
    }

    fn pause_after(&mut self, error: &Error, pause: Duration) -> ControlFlow<()> {
        if !std::mem::replace(&mut self.is_retrying, true) {
            self.shared.listener.retrying(error);
        }
        self.pause(pause)
    }

    /// Gives `Break`, without waiting further, if the buffer is stopping.
    fn pause(&self, pause: Duration) -> ControlFlow<()> {
        let queue = lock(&self.shared.queue);
        match (self
            .shared
            .wait_while(queue, pause, |queue| !queue.is_stopping))
        .is_stopping
        {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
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

    /// How far the server's clock is ahead of this machine's. Counts fade by that clock, so a
    /// machine whose own is wrong would otherwise send events that are faded, or refused.
    fn seconds_ahead(&mut self) -> Result<f64> {
        let known = lock(&self.shared.queue).ahead_seconds;
        let mut ahead = known.unwrap_or(0.0);
        if (self.asked_the_time).is_some_and(|asked| asked.elapsed() < ASK_THE_TIME_EVERY) {
            return Ok(ahead);
        }
        let client = self.client.clone();
        match client.clock_lead(|error: &Error, pause| self.pause_after(error, pause)) {
            Ok(lead) => {
                let (least, most) = lead.into_inner();
                if ahead < least - CLOCK_NOISE_SECONDS || ahead > most + CLOCK_NOISE_SECONDS {
                    ahead = (least + most) / 2.0;
                }
            }
            Err(error) if error.is_transient() && known.is_none() => return Err(error),
            // The batch will meet the same failure, and report it.
            Err(_) => return Ok(ahead),
        }
        self.asked_the_time = Some(Instant::now());
        lock(&self.shared.queue).ahead_seconds = Some(ahead);
        Ok(ahead)
    }
}
