//! What the callers and the sending thread share.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use foldhash::HashMap;

use super::{Batch, BufferSettings, Target};
use crate::transport::increments::{BATCH_BYTES, BATCH_EVENTS};

/// A batch takes at most this part of the buffer, so that there is room while one is in flight.
const BATCHES_IN_A_BUFFER: usize = 4;
/// Redis writes a bin once for each batch that has it, so larger batches cost less for each event.
/// The first few stay small, so that a refusal comes early.
const LARGE_BATCH_EVENTS: usize = 40_000;
const SMALL_BATCHES: u64 = 10;

pub(super) struct Queue<Tag> {
    capacity_bytes: usize,
    grows_batches: bool,
    /// What all the batches take, the one in flight too.
    bytes: usize,
    /// The batches that can still grow.
    open: HashMap<Target, Batch<Tag>>,
    /// When the oldest of those was begun.
    pub opened: Option<Instant>,
    /// The others, in order. The first stays here while it is in flight.
    sealed: VecDeque<Arc<Batch<Tag>>>,
    last_number: u64,
    /// The number of a batch that has left the queue, while the listener is being told of it.
    pub reporting: Option<u64>,
    /// How far the server's clock is ahead of this machine's, once that is known.
    pub ahead_seconds: Option<f64>,
    pub is_stopping: bool,
    /// Whether the sending thread is gone.
    pub has_ended: bool,
}

impl<Tag: Copy> Queue<Tag> {
    pub(super) fn new(settings: &BufferSettings) -> Self {
        Self {
            capacity_bytes: settings.capacity_bytes,
            grows_batches: settings.grows_batches,
            bytes: 0,
            open: HashMap::default(),
            opened: None,
            sealed: VecDeque::new(),
            last_number: 0,
            reporting: None,
            ahead_seconds: None,
            is_stopping: false,
            has_ended: false,
        }
    }

    /// An empty queue takes an event of any size, or a caller could wait for ever.
    pub(super) fn has_room(&self, bytes: usize) -> bool {
        self.bytes == 0 || self.bytes + bytes <= self.capacity_bytes
    }

    /// Gives whether the sending thread must be woken.
    pub(super) fn push(&mut self, target: Target, json: &[u8], tag: Tag, now: Option<f64>) -> bool {
        let is_first = self.opened.is_none();
        self.opened.get_or_insert_with(Instant::now);
        let is_large =
            self.grows_batches && self.last_number >= SMALL_BATCHES && target == Target::Increments;
        let most_events = if is_large {
            LARGE_BATCH_EVENTS
        } else {
            BATCH_EVENTS
        };
        let batch = self.open.entry(target).or_insert_with_key(|target| {
            let batch = Batch::new(target.clone(), 0);
            self.bytes += batch.bytes();
            batch
        });
        let bytes_before = batch.bytes();
        batch.push(json, tag, now);
        self.bytes += batch.bytes() - bytes_before;
        let most_bytes = BATCH_BYTES.min(self.capacity_bytes / BATCHES_IN_A_BUFFER);
        let is_full = batch.tags().len() >= most_events || batch.bytes() >= most_bytes;
        if is_full {
            self.seal_all();
        }
        is_first || is_full
    }

    /// Queues the open batches, and gives the number of the last batch so far.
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
        self.bytes -= (self.open.drain().map(|(_, batch)| batch.bytes())).sum::<usize>();
    }

    pub(super) fn front(&self) -> Option<&Arc<Batch<Tag>>> {
        self.sealed.front()
    }

    /// Puts `parts` in the place of the first batch. Gives false if [`Queue::take_all`] has taken it.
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
    fn only_increments_of_a_long_run_go_in_larger_batches() {
        let feedback = Target::Feedback("videos".to_owned());
        for (grows_batches, target, eleventh) in [
            (true, Target::Increments, 40_000),
            (false, Target::Increments, 10_000),
            (true, feedback, 10_000),
        ] {
            let mut queue = Queue::new(&BufferSettings {
                capacity_bytes: usize::MAX,
                interval: std::time::Duration::MAX,
                waits_when_full: true,
                salvages: false,
                grows_batches,
            });
            for _ in 0..140_000 {
                queue.push(target.clone(), b"{}", (), None);
            }
            let sizes = queue.sealed.iter().map(|batch| batch.tags().len());
            assert_eq!(
                sizes.skip(9).take(2).collect::<Vec<_>>(),
                [10_000, eleventh]
            );
        }
    }
}
