//! The jobs that wait for each primary, and when a group of them leaves.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::part::PART_COST;
use crate::support::sync::lock;

/// The work that one call may ask of Redis.
const CALL_COST: usize = 2 * PART_COST;
/// The work that may wait for one primary: under a second of its time.
const QUEUE_COST: usize = 400 * PART_COST;
/// A group of this many jobs leaves without waiting for the call in flight. With only one call at
/// a time, Redis would idle while the service prepares the next, and the service while Redis runs it.
const FULL_GROUP: usize = 24;
const CALLS_IN_FLIGHT: usize = 3;

/// A queue for each primary that has a call in flight.
pub(crate) struct Queues<Job>(Arc<Mutex<HashMap<usize, Queue<Job>>>>);

struct Queue<Job> {
    /// Each with its cost.
    jobs: VecDeque<(usize, Job)>,
    cost: usize,
    /// The tasks that take groups from it, each with a call in flight.
    senders: usize,
}

/// One task's right to take groups from a primary's queue.
pub(super) struct Sender<Job> {
    queues: Queues<Job>,
    primary: usize,
    dismissed: bool,
}

pub(super) enum Pushed<Job> {
    Waiting,
    /// The caller must start a task that takes groups from this until it is given none.
    NeedsSender(Sender<Job>),
    /// The queue is full.
    Refused(Job),
}

impl<Job> Queues<Job> {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    pub(super) fn push(&self, primary: usize, cost: usize, job: Job) -> Pushed<Job> {
        let mut queues = lock(&self.0);
        let queue = queues.entry(primary).or_insert_with(|| Queue {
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
            return Pushed::NeedsSender(Sender {
                queues: Self(self.0.clone()),
                primary,
                dismissed: false,
            });
        }
        Pushed::Waiting
    }
}

impl<Job> Sender<Job> {
    /// The jobs for the next call. `None` dismisses this sender, and the last one closes the queue.
    pub(super) fn next_group(&mut self) -> Option<Vec<Job>> {
        let mut queues = lock(&self.queues.0);
        let queue = queues.get_mut(&self.primary)?;
        let fewest = if queue.senders == 1 { 1 } else { FULL_GROUP };
        if queue.jobs.len() >= fewest {
            return Some(queue.take(CALL_COST));
        }
        self.dismissed = true;
        leave(&mut queues, self.primary);
        None
    }

    pub(super) fn take_all(&self) -> Vec<Job> {
        let mut queues = lock(&self.queues.0);
        let queue = queues.get_mut(&self.primary);
        queue.map_or_else(Vec::new, |queue| queue.take(usize::MAX))
    }
}

impl<Job> Drop for Sender<Job> {
    /// A task that panics or is dropped must stop counting as a sender, or no other would ever be
    /// started. If it was the last, the waiting jobs are dropped, which fails their callers.
    fn drop(&mut self) {
        if !self.dismissed {
            leave(&mut lock(&self.queues.0), self.primary);
        }
    }
}

/// Takes a sender off a queue, and closes the queue if that was the last.
fn leave<Job>(queues: &mut HashMap<usize, Queue<Job>>, primary: usize) {
    match queues.get_mut(&primary) {
        Some(queue) if queue.senders > 1 => queue.senders -= 1,
        _ => drop(queues.remove(&primary)),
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

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot::error::TryRecvError;
    use tokio::sync::oneshot::{self};

    use super::*;

    #[tokio::test]
    async fn a_sender_that_dies_fails_the_waiting_jobs_and_is_replaced() {
        for panics in [true, false] {
            let queues = Queues::<oneshot::Sender<()>>::new();
            let Pushed::NeedsSender(mut sender) = queues.push(0, 1, oneshot::channel().0) else {
                panic!("the first job starts a sender");
            };
            let task = tokio::spawn(async move {
                let _in_flight = sender.next_group();
                assert!(!panics, "a bug");
                std::future::pending::<()>().await;
            });
            let (job, mut answer) = oneshot::channel();
            assert!(matches!(queues.push(0, 1, job), Pushed::Waiting));
            if !panics {
                task.abort();
            }
            assert_eq!(task.await.unwrap_err().is_panic(), panics);

            assert_eq!(answer.try_recv(), Err(TryRecvError::Closed));
            let next = queues.push(0, 1, oneshot::channel().0);
            assert!(matches!(next, Pushed::NeedsSender(_)));
        }
    }
}
