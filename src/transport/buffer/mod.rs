//! A bounded queue of events, and the thread that sends them. [`Counter`](crate::client::counter::Counter) and
//! the commands `ingest` and `feedback` are built on it.
//!
//! Events are never summed, and one request is in flight at a time. So they reach the server as
//! they were added and in that order, which the watch on a distribution depends on.

mod batch;
mod queue;
mod worker;

use std::ops::ControlFlow;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub(crate) use batch::{Batch, Target};
use queue::Queue;

use super::Client;
use super::error::{Error, Result};
use super::increments::Receipt;
use crate::support::sync::lock;
use crate::time::system_now;

#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferSettings {
    pub capacity_bytes: usize,
    /// How long an event waits for others.
    pub interval: Duration,
    /// Whether to wait for room. If not, an event that has none is turned away.
    pub waits_when_full: bool,
    /// Whether to save what can be saved of a failed batch. One that certainly was not counted is
    /// then kept through any outage, and one distribution's refusal does not cost the others' events.
    pub salvages: bool,
    /// Whether increments go in larger batches once a run has shown itself to be long.
    pub grows_batches: bool,
}

/// Told by the sending thread what becomes of each batch. No lock is held meanwhile.
pub(crate) trait Listener: Send + Sync + 'static {
    type Tag: Copy + Send + Sync;

    /// The batch is about to be sent, so it may be counted from now on; or it is known not to have been.
    fn set_doubt(&self, batch: &Batch<Self::Tag>, in_doubt: bool);

    /// A batch has failed for the first time, and will be tried again.
    fn retrying(&self, error: &Error);

    /// The batch is done with. `Break` ends all sending.
    fn settled(&self, batch: &Batch<Self::Tag>, outcome: Result<Receipt>) -> ControlFlow<()>;
}

/// Why an event was turned away.
pub(crate) enum Rejection {
    Full,
    Stopped,
}

pub(crate) struct Buffer<L: Listener>(Arc<Shared<L>>);

struct Shared<L: Listener> {
    settings: BufferSettings,
    listener: L,
    queue: Mutex<Queue<L::Tag>>,
    /// Signals each change that the sending thread or a caller may be waiting for.
    changed: Condvar,
}

type Locked<'a, L> = MutexGuard<'a, Queue<<L as Listener>::Tag>>;

impl<L: Listener> Shared<L> {
    fn wait_while<'a>(
        &self,
        queue: Locked<'a, L>,
        timeout: Duration,
        condition: impl FnMut(&mut Queue<L::Tag>) -> bool,
    ) -> Locked<'a, L> {
        let waited = self.changed.wait_timeout_while(queue, timeout, condition);
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

impl<L: Listener> Buffer<L> {
    /// Starts the sending thread, which runs until [`Buffer::stop`] or until the listener ends it.
    pub(crate) fn start(client: Client, settings: BufferSettings, listener: L) -> Result<Self> {
        let shared = Arc::new(Shared {
            settings,
            listener,
            queue: Mutex::new(Queue::new(&settings)),
            changed: Condvar::new(),
        });
        let (thread, for_worker) = (std::thread::Builder::new(), Arc::clone(&shared));
        let thread = thread.name("forgettable-sender".to_owned());
        match thread.spawn(move || worker::run(client, &for_worker)) {
            Ok(_) => Ok(Self(shared)),
            Err(error) => Err(Error::io("start a thread", &error)),
        }
    }

    pub(crate) fn listener(&self) -> &L {
        &self.0.listener
    }

    /// Adds an event, which is a JSON object on one line. With `needs_time` it has no `at`, and
    /// gets the present time.
    pub(crate) fn push(
        &self,
        target: Target,
        json: &[u8],
        tag: L::Tag,
        needs_time: bool,
    ) -> Result<(), Rejection> {
        let mut queue = lock(&self.0.queue);
        while !queue.is_stopping && !queue.has_room(json.len()) {
            if queue.front().is_none() {
                queue.seal_all();
                self.0.changed.notify_all();
            }
            if !self.0.settings.waits_when_full {
                return Err(Rejection::Full);
            }
            queue = (self.0.changed.wait(queue)).unwrap_or_else(PoisonError::into_inner);
        }
        if queue.is_stopping {
            return Err(Rejection::Stopped);
        }
        // The clock is read under the lock, so that the times are in the order of the events.
        if queue.push(target, json, tag, needs_time.then(system_now)) {
            self.0.changed.notify_all();
        }
        Ok(())
    }

    /// Sends what has been added so far, and waits for that or for the sending to end. Gives false
    /// if the time ran out first.
    pub(crate) fn flush(&self, timeout: Duration) -> bool {
        let mut queue = lock(&self.0.queue);
        let last = queue.seal_all();
        self.0.changed.notify_all();
        let is_waiting = |queue: &mut Queue<_>| !queue.has_ended && !queue.has_settled(last);
        !is_waiting(&mut self.0.wait_while(queue, timeout, is_waiting))
    }

    /// Forgets the events that are still waiting for others to join them.
    pub(crate) fn discard_unbatched(&self) {
        lock(&self.0.queue).discard_open();
    }

    pub(crate) fn has_ended(&self) -> bool {
        lock(&self.0.queue).has_ended
    }

    /// Ends the sending, and gives the batches that are not settled, in order. A request in flight
    /// has `grace` to be answered. After that, the listener is told of no more outcomes.
    pub(crate) fn stop(&self, grace: Duration) -> Vec<Arc<Batch<L::Tag>>> {
        let mut queue = lock(&self.0.queue);
        queue.is_stopping = true;
        self.0.changed.notify_all();
        let mut queue = self.0.wait_while(queue, grace, |queue| !queue.has_ended);
        let (left, ahead_seconds) = (queue.take_all(), queue.ahead_seconds.unwrap_or(0.0));
        let is_reporting = |queue: &mut Queue<_>| queue.reporting.is_some() && !queue.has_ended;
        drop(self.0.wait_while(queue, Duration::MAX, is_reporting));
        let timed = |batch: Arc<Batch<_>>| match batch.lacks_times() {
            true => Arc::new(batch.with_times(ahead_seconds)),
            false => batch,
        };
        left.into_iter().map(timed).collect()
    }
}
