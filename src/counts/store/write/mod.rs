//! Group commit. Requests that arrive while a call is in flight go together in the next one.
//!
//! There is no timer: a lone request leaves at once, and the busier the service, the larger the
//! groups. Each primary has its own queue, so one that hangs holds up only its own keys.

mod calls;
mod commit;
mod delta;
mod job;
mod packing;
mod part;
mod queues;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(crate) use delta::Delta;
use futures_util::future::join_all;
pub(crate) use job::Counted;
pub(super) use job::Job;
use job::Outcome;
pub(crate) use part::Events;
pub(super) use part::pack_by_cost;
use part::{PART_COST, Part};
pub(super) use queues::Queues;
use queues::{Pushed, Sender};
use tokio::sync::oneshot;

use crate::counts::store::CountStore;
use crate::error::{Error, ErrorKind, Result};
use crate::redis::keys::Kind;
use crate::support::sync::{compute, is_small, stopping, uninterrupted};
use crate::watch::store::Due;

const LONGEST_QUEUEING: Duration = Duration::from_millis(250);

impl CountStore {
    /// Counts one request's events. The work goes on to its end even if the caller stops waiting.
    pub(crate) async fn increment(
        self: &Arc<Self>,
        request: Vec<Events>,
        idempotency_id: Option<u128>,
    ) -> Result<Counted> {
        let size = request.iter().map(|events| events.bins.len()).sum();
        let cutting = move || {
            let several_names = request.len() > 1;
            let mut checks = Vec::new();
            let mut parts = Vec::new();
            for events in request {
                let own = events.into_parts(idempotency_id);
                if several_names {
                    checks.extend(own.first().map(Part::check));
                }
                parts.extend(own);
            }
            (checks, parts)
        };
        let store = self.clone();
        if !is_small(size) {
            return uninterrupted(async move {
                let (checks, parts) = compute(size, cutting).await?;
                store.check_and_submit(checks, parts).await
            })
            .await;
        }
        let (checks, parts) = cutting();
        match &parts[..] {
            // A single job is queued at once, so it needs no task to see it through.
            [only] => self
                .submit(self.primary_of(only), parts)
                .await
                .into_result(),
            _ => uninterrupted(store.check_and_submit(checks, parts)).await,
        }
    }

    /// Runs the checks first, so that one distribution's refusal leaves the others unchanged.
    async fn check_and_submit(
        self: Arc<Self>,
        checks: Vec<Part>,
        parts: Vec<Part>,
    ) -> Result<Counted> {
        match self.submit_all(checks).await.error {
            // A check writes nothing, so there is no doubt about its outcome.
            Some(error) => Err(error.without_doubt()),
            None => self.submit_all(parts).await.into_result(),
        }
    }

    fn primary_of(&self, part: &Part) -> usize {
        let key = || self.db.keys.of(Kind::Distribution, &part.target.name);
        self.db.redis.owner(key)
    }

    /// Queues one job at a time for each primary, so that small requests get in between.
    async fn submit_all(self: &Arc<Self>, parts: Vec<Part>) -> Outcome {
        let mut by_primary: BTreeMap<usize, Vec<Part>> = BTreeMap::new();
        for part in parts {
            by_primary
                .entry(self.primary_of(&part))
                .or_default()
                .push(part);
        }
        let runs = by_primary.into_iter().map(|(primary, parts)| async move {
            let mut outcome = Outcome::default();
            for job in pack_by_cost(parts, PART_COST, Part::cost) {
                outcome.absorb(self.submit(primary, job).await);
                if outcome.error.is_some() {
                    break;
                }
            }
            outcome
        });
        let mut total = Outcome::default();
        for outcome in join_all(runs).await {
            total.absorb(outcome);
        }
        total
    }

    async fn submit(self: &Arc<Self>, primary: usize, parts: Vec<Part>) -> Outcome {
        let (answer, answered) = oneshot::channel();
        let job = Job {
            parts,
            answer,
            so_far: Outcome::default(),
            held_since: None,
        };
        self.enqueue(primary, job);
        let outcome = answered.await;
        outcome.unwrap_or_else(|_| Outcome::failed(stopping(ErrorKind::OutcomeUnknown)))
    }

    fn enqueue(self: &Arc<Self>, primary: usize, job: Job) {
        let cost = job.parts.iter().map(Part::cost).sum();
        match self.queues.push(primary, cost, job) {
            Pushed::Waiting => {}
            Pushed::NeedsSender(sender) => {
                tokio::spawn(self.clone().drain(primary, sender));
            }
            Pushed::Refused(job) => {
                let overloaded = "more increments are waiting than Redis can take; slow down";
                job.finish(Outcome::failed(Error::unavailable(overloaded)));
            }
        }
    }

    /// Queues the held parts again after a pause. Waiting here, and not in the queue, keeps a
    /// slot that is on the move from holding up the primary's other slots.
    fn hold(self: &Arc<Self>, primary: usize, mut job: Job, mut outcome: Outcome) {
        let held = std::mem::take(&mut outcome.held);
        let parts = job.parts.into_iter().enumerate();
        job.parts = parts
            .filter_map(|(index, part)| held.contains(&index).then_some(part))
            .collect();
        let needs_pause = outcome.needs_pause;
        job.so_far.absorb(outcome);
        if !needs_pause {
            return self.enqueue(primary, job);
        }
        let store = self.clone();
        let since = *job.held_since.get_or_insert_with(Instant::now);
        tokio::spawn(async move {
            match store.db.redis.pause_for_move(since).await {
                Ok(()) => store.enqueue(primary, job),
                Err(_) => job.finish(Outcome::failed(Error::unavailable(
                    "the cluster is moving this name's slot to another node, or the distribution \
                     is being rescaled or is far ahead of its watch; try again shortly",
                ))),
            }
        });
    }

    fn settle(self: &Arc<Self>, primary: usize, jobs: Vec<Job>, outcomes: Vec<Outcome>) {
        for (job, outcome) in jobs.into_iter().zip(outcomes) {
            if outcome.held.is_empty() {
                job.finish(outcome)
            } else {
                self.hold(primary, job, outcome)
            }
        }
    }

    /// On a cluster, watches are queued after the write and before its answer, so that a worker
    /// comes for every event that was acknowledged. A queue that hangs holds the answer only briefly.
    async fn queue_and_settle(
        self: Arc<Self>,
        due: Vec<(String, Due)>,
        primary: usize,
        jobs: Vec<Job>,
        outcomes: Vec<Outcome>,
    ) {
        let store = self.clone();
        let queueing = tokio::spawn(async move { store.watches.queues.add(due).await });
        let _ = tokio::time::timeout(LONGEST_QUEUEING, queueing).await;
        self.settle(primary, jobs, outcomes);
    }

    /// Sends groups of jobs to one primary until its queue has no more for this task.
    async fn drain(self: Arc<Self>, primary: usize, mut sender: Sender<Job>) {
        while let Some(jobs) = sender.next_group() {
            let mut due = Vec::new();
            let (outcomes, outage) = self.commit(&jobs, &mut due).await;
            if due.is_empty() {
                self.settle(primary, jobs, outcomes);
            } else {
                tokio::spawn(self.clone().queue_and_settle(due, primary, jobs, outcomes));
            }
            // Jobs that queued behind a failed call fail at once. Sending them would make their
            // callers sit through a second timeout.
            if let Some(cause) = outage {
                let unsent = Error::unavailable(format!("not sent, after this failure: {cause}"));
                for job in sender.take_all() {
                    job.finish(Outcome::failed(unsent.clone()));
                }
            }
        }
    }
}
