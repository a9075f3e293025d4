//! The jobs that wait for each primary, and when a group of them leaves.

use std::collections::VecDeque;
use std::sync::Mutex;

use foldhash::HashMap;

use super::part::PART_COST;
use crate::sync::lock;

/// The work that one call may ask of Redis.
const CALL_COST: usize = 2 * PART_COST;
/// The work that may wait for one primary: a second or two of its time.
const QUEUE_COST: usize = 400 * PART_COST;
/// A group of this many jobs does not wait for the call in flight. If all did, Redis and the
/// service would take turns to idle.
const FULL_GROUP: usize = 24;
const CALLS_IN_FLIGHT: usize = 3;

/// A queue for each primary that has a call in flight.
pub(super) struct Queues<Job>(Mutex<HashMap<usize, Queue<Job>>>);

struct Queue<Job> {
    /// Each with its cost.
    jobs: VecDeque<(usize, Job)>,
    cost: usize,
    /// The tasks that take groups from it, each with a call in flight.
    senders: usize,
}

pub(super) enum Pushed<Job> {
    Waiting,
    /// The caller must start a task that takes groups until it is given none.
    NeedsSender,
    /// The queue is full.
    Refused(Job),
}

impl<Job> Queues<Job> {
    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(super) fn push(&self, owner: usize, cost: usize, job: Job) -> Pushed<Job> {
        let mut queues = lock(&self.0);
        let queue = queues.entry(owner).or_insert_with(|| Queue {
            jobs: VecDeque::new(),
            cost: 0,
            senders: 0,
        });
        if queue.cost + cost > QUEUE_COST {
            return Pushed::Refused(job);
        }
        queue.cost += cost;
        queue.jobs.push_back((cost, job));
        let group_is_full = queue.jobs.len().is_multiple_of(FULL_GROUP);
        if queue.senders == 0 || (group_is_full && queue.senders < CALLS_IN_FLIGHT) {
            queue.senders += 1;
            return Pushed::NeedsSender;
        }
        Pushed::Waiting
    }

    /// The jobs for a sender's next call. `None` dismisses it, and the last closes the queue.
    pub(super) fn next_group(&self, owner: usize) -> Option<Vec<Job>> {
        let mut queues = lock(&self.0);
        let queue = queues.get_mut(&owner)?;
        let fewest = if queue.senders == 1 { 1 } else { FULL_GROUP };
        if queue.jobs.len() >= fewest {
            return Some(queue.take(CALL_COST));
        }
        queue.senders -= 1;
        if queue.senders == 0 {
            queues.remove(&owner);
        }
        None
    }

    pub(super) fn take_all(&self, owner: usize) -> Vec<Job> {
        let mut queues = lock(&self.0);
        queues
            .get_mut(&owner)
            .map_or_else(Vec::new, |queue| queue.take(usize::MAX))
    }
}

impl<Job> Queue<Job> {
    /// The first jobs, as many as `most_cost` allows but at least one.
    fn take(&mut self, most_cost: usize) -> Vec<Job> {
        let mut total = 0;
        let fitting = self.jobs.iter().take_while(|(cost, _)| {
            let fits = total == 0 || total + cost <= most_cost;
            total += if fits { *cost } else { 0 };
            fits
        });
        let count = fitting.count();
        self.cost -= total;
        self.jobs.drain(..count).map(|(_, job)| job).collect()
    }
}
