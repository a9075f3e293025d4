//! A bounded queue of events, and the thread that sends them. The client's `Counter` and the
//! commands `ingest` and `feedback` are built on it.
//!
//! Events are never summed, and one request is in flight at a time. So they reach the server as
//! they were added and in that order, which the watch on a distribution depends on.

mod batch;
mod listener;
mod queue;
mod shared;
mod worker;

use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

pub(crate) use batch::{Batch, Target};
pub(crate) use listener::Listener;
pub(crate) use queue::BufferSettings;
use queue::Queue;
use shared::Shared;

use super::Client;
use super::clock::ServerClock;
use super::error::{Error, Result};
use crate::support::sync::lock;
use crate::time::system_now;

/// Why an event was turned away.
pub(crate) enum Rejection {
    Full,
    Stopped,
}

pub(crate) struct Buffer<L: Listener>(Arc<Shared<L>>);

impl<L: Listener> Buffer<L> {
    /// Starts the sending thread, which runs until [`Buffer::stop`] or until the listener ends it.
    pub(crate) fn start(
        client: Client,
        clock: ServerClock,
        settings: BufferSettings,
        listener: L,
    ) -> Result<Self> {
        let shared = Arc::new(Shared {
            settings,
            listener,
            queue: Mutex::new(Queue::new(settings.capacity_bytes)),
            changed: Condvar::new(),
        });
        let for_worker = Arc::clone(&shared);
        std::thread::Builder::new()
            .name("forgettable-sender".to_owned())
            .spawn(move || worker::run(&client, clock, &for_worker))
            .map_err(|error| Error::io("start a thread", &error))?;
        Ok(Self(shared))
    }

    pub(crate) fn listener(&self) -> &L {
        &self.0.listener
    }

    /// Adds an event, which is a JSON object on one line. With `needs_time` it has no `at`, and
    /// gets the present time.
    pub(crate) fn push(
        &self,
        target: &Target,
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
            queue = self
                .0
                .changed
                .wait(queue)
                .unwrap_or_else(PoisonError::into_inner);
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

    /// Sends what has been added so far, and waits for that or for the sending to end. Returns false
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

    /// Ends the sending, and returns the batches that are not settled, in order. A request in flight
    /// has `grace` to be answered. After that, the listener is told of no more outcomes.
    pub(crate) fn stop(&self, grace: Duration) -> Vec<Arc<Batch<L::Tag>>> {
        let mut queue = lock(&self.0.queue);
        queue.is_stopping = true;
        self.0.changed.notify_all();
        let mut queue = self.0.wait_while(queue, grace, |queue| !queue.has_ended);
        let mut unsettled = Vec::from(queue.take_all());
        let offset_seconds = queue.clock_offset_seconds;
        let is_reporting = |queue: &mut Queue<_>| queue.reporting.is_some() && !queue.has_ended;
        drop(self.0.wait_while(queue, Duration::MAX, is_reporting));
        for batch in unsettled.iter_mut().filter(|batch| batch.lacks_times()) {
            *batch = Arc::new(batch.with_times(offset_seconds));
        }
        unsettled
    }
}
