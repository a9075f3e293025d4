//! The batches that wait to be sent, and the memory that they take.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::batch::{Batch, Target};
use crate::transport::json_lines::BATCH_BYTES;
use crate::transport::route::Route;
use crate::transport::submit::BATCH_EVENTS;

/// A batch takes at most this part of the buffer, so that there is room while one is in flight.
const BATCHES_IN_A_BUFFER: usize = 4;
/// Redis writes a bin once for each batch that has it, so larger batches cost less for each event.
/// The first few stay small, so that a refusal comes early.
const LARGE_BATCH_EVENTS: usize = 40_000;
const SMALL_BATCHES: u64 = 10;

#[derive(Clone, Copy, Debug)]
pub(crate) struct BufferSettings {
    pub capacity_bytes: usize,
    /// How long an event waits for others.
    pub interval: Duration,
    /// Whether to wait for room. If not, an event that has none is turned away.
    pub waits_when_full: bool,
    /// Whether to save what can be saved of a failed batch. One that certainly was not counted is
    /// then kept through any outage, and the refusal of one partition key does not cost the others' events.
    pub salvages: bool,
}

pub(super) struct Queue<Tag> {
    capacity_bytes: usize,
    /// What all the batches take, the one in flight too.
    bytes: usize,
    /// The batches that can still grow.
    open: HashMap<Route, Batch<Tag>>,
    /// When the oldest of those was begun.
    pub opened: Option<Instant>,
    /// The others, in order. The first stays here while it is in flight.
    sealed: VecDeque<Arc<Batch<Tag>>>,
    last_number: u64,
    /// The number of a batch that has left the queue, while the listener is being told of it.
    pub reporting: Option<u64>,
    /// How far the server's clock is ahead of this machine's, as last measured.
    pub clock_offset_seconds: f64,
    pub is_stopping: bool,
    /// Whether the sending thread is gone.
    pub has_ended: bool,
}

impl<Tag: Copy> Queue<Tag> {
    pub(super) fn new(capacity_bytes: usize) -> Self {
        Self {
            capacity_bytes,
            bytes: 0,
            open: HashMap::default(),
            opened: None,
            sealed: VecDeque::new(),
            last_number: 0,
            reporting: None,
            clock_offset_seconds: 0.0,
            is_stopping: false,
            has_ended: false,
        }
    }

    /// An empty queue takes an event of any size, or a caller could wait for ever.
    pub(super) fn has_room(&self, bytes: usize) -> bool {
        self.bytes == 0 || self.bytes + bytes <= self.capacity_bytes
    }

    /// Returns whether the sending thread must be woken.
    pub(super) fn push(
        &mut self,
        target: &Target,
        json: &[u8],
        tag: Tag,
        now: Option<f64>,
    ) -> bool {
        let is_first = self.opened.is_none();
        self.opened.get_or_insert_with(Instant::now);
        let most_events = if target.grows_batches && self.last_number >= SMALL_BATCHES {
            LARGE_BATCH_EVENTS
        } else {
            BATCH_EVENTS
        };
        let batch = match self.open.get_mut(&target.route) {
            Some(batch) => batch,
            None => {
                let batch = Batch::new(target.clone());
                self.bytes += batch.bytes();
                self.open.entry(target.route.clone()).or_insert(batch)
            }
        };
        let bytes_before = batch.bytes();
        batch.push(json, tag, now);
        self.bytes += batch.bytes() - bytes_before;
        let most_bytes = BATCH_BYTES.min(self.capacity_bytes / BATCHES_IN_A_BUFFER);
        let is_full = batch.tags.len() >= most_events || batch.bytes() >= most_bytes;
        if is_full {
            self.seal_all();
        }
        is_first || is_full
    }

    /// Queues the open batches, and returns the number of the last batch so far.
    pub(super) fn seal_all(&mut self) -> u64 {
        self.opened = None;
        for (_, mut batch) in self.open.drain() {
            self.last_number += 1;
            batch.number = self.last_number;
            batch.shrink_to_fit();
            self.sealed.push_back(Arc::new(batch));
        }
        self.last_number
    }

    pub(super) fn discard_open(&mut self) {
        self.opened = None;
        for (_, batch) in self.open.drain() {
            self.bytes -= batch.bytes();
        }
    }

    pub(super) fn front(&self) -> Option<&Arc<Batch<Tag>>> {
        self.sealed.front()
    }

    /// Replaces the first batch with `parts`. Returns false if [`Queue::take_all`] has taken it.
    pub(super) fn replace_front(&mut self, parts: Vec<Batch<Tag>>) -> bool {
        let Some(front) = self.sealed.pop_front() else {
            return false;
        };
        self.bytes -= front.bytes();
        for part in parts.into_iter().rev() {
            self.bytes += part.bytes();
            self.sealed.push_front(Arc::new(part));
        }
        true
    }

    pub(super) fn take_all(&mut self) -> VecDeque<Arc<Batch<Tag>>> {
        self.seal_all();
        self.bytes = 0;
        std::mem::take(&mut self.sealed)
    }

    /// Whether the listener has been told of every batch up to this number.
    pub(super) fn has_settled(&self, number: u64) -> bool {
        let first_unsettled = self.reporting.or(self.front().map(|batch| batch.number));
        first_unsettled.is_none_or(|first| first > number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_grow_in_a_long_run_only_if_the_target_allows_it() {
        for (grows_batches, eleventh) in [(true, 40_000), (false, 10_000)] {
            let target = Target {
                grows_batches,
                ..Target::new(Route::new("events"))
            };
            let mut queue = Queue::new(usize::MAX);
            for _ in 0..140_000 {
                queue.push(&target, b"{}", (), None);
            }
            let sizes = queue.sealed.iter().map(|batch| batch.tags.len());
            assert_eq!(
                sizes.skip(9).take(2).collect::<Vec<_>>(),
                [10_000, eleventh]
            );
        }
    }
}
