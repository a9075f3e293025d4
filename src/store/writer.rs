//! Group commit. Requests that arrive while a call is in flight go together in the next one.
//!
//! There is no timer: a lone request leaves at once, and the busier the service, the larger the
//! groups. Each primary has its own queue, so one that hangs holds up only its own keys.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use foldhash::HashMap;
use futures_util::future::join_all;
use redis::Value;
use tokio::sync::oneshot;

use super::part::{Events, Part, pack_by_cost};
use super::queues::Pushed;
use super::redis::{Call, slot_of};
use super::reply::{self, Fields};
use super::{Kind, Store, scripts};
use crate::error::{Error, ErrorKind, Result};
use crate::sync::{stopping, uninterrupted};

/// Parts of one request that travel together.
pub(super) struct Job {
    parts: Vec<Part>,
    answer: oneshot::Sender<Outcome>,
    /// What became of the parts that it no longer holds.
    so_far: Outcome,
    /// When it first met a cluster slot that was on the move.
    held_since: Option<Instant>,
}

#[derive(Default)]
struct Outcome {
    counted_some: bool,
    /// Events that an earlier request with the same idempotency key had counted.
    repeated: usize,
    error: Option<Error>,
    /// The places in its job of the parts that did not run, since their slots are on the move.
    held: Vec<usize>,
}

/// A part, with the plain parts of other jobs that were summed into it.
struct Entry<'a> {
    part: &'a Part,
    job: usize,
    others: Vec<&'a Part>,
    other_jobs: Vec<usize>,
}

impl<'a> Entry<'a> {
    /// Each of its parts, with the number of its job.
    fn parts(&self) -> impl Iterator<Item = (&'a Part, usize)> {
        let others = self
            .others
            .iter()
            .copied()
            .zip(self.other_jobs.iter().copied());
        others.chain([(self.part, self.job)])
    }
}

impl Job {
    fn finish(mut self, outcome: Outcome) {
        self.so_far.absorb(outcome);
        let _ = self.answer.send(self.so_far);
    }
}

impl Outcome {
    fn failed(error: Error) -> Self {
        let error = Some(error);
        Self {
            error,
            ..Self::default()
        }
    }

    fn absorb(&mut self, other: Self) {
        self.counted_some |= other.counted_some;
        self.repeated += other.repeated;
        // Doubt must win over any error that promises that nothing was counted.
        let doubtful = |error: &Error| error.kind() == ErrorKind::OutcomeUnknown;
        if self.error.is_none() || other.error.as_ref().is_some_and(doubtful) {
            self.error = other.error;
        }
    }

    fn into_result(self) -> Result<usize> {
        match self.error {
            Some(error) if self.counted_some => Err(error.after_partial_write()),
            Some(error) => Err(error),
            None => Ok(self.repeated),
        }
    }
}

impl Store {
    /// Counts one request's events, and gives how many of them had been counted before.
    /// The work goes on to its end even if the caller stops waiting.
    pub(crate) async fn increment(
        self: &Arc<Self>,
        request: Vec<Events>,
        idempotency_id: Option<u128>,
    ) -> Result<usize> {
        let several_names = request.len() > 1;
        let (mut checks, mut parts) = (Vec::new(), Vec::new());
        for events in request {
            let own = events.into_parts(idempotency_id);
            checks.extend(own.first().filter(|_| several_names).map(Part::check));
            parts.extend(own);
        }
        if let [only] = &parts[..] {
            return self.submit(self.owner_of(only), parts).await.into_result();
        }
        let store = self.clone();
        uninterrupted(async move {
            // Asked first, so that one distribution's refusal leaves the others unchanged.
            if let Some(error) = store.submit_all(checks).await.error {
                return Err(match error.kind() {
                    ErrorKind::OutcomeUnknown => Error::unavailable(error.to_string()),
                    _ => error,
                });
            }
            store.submit_all(parts).await.into_result()
        })
        .await
    }

    fn owner_of(&self, part: &Part) -> usize {
        let key = || self.keys.of(Kind::Distribution, &part.target.name);
        self.redis.owner(key)
    }

    /// Queues one job at a time for each primary, so that small requests get in between.
    async fn submit_all(self: &Arc<Self>, parts: Vec<Part>) -> Outcome {
        let mut by_owner: BTreeMap<usize, Vec<Part>> = BTreeMap::new();
        for part in parts {
            by_owner.entry(self.owner_of(&part)).or_default().push(part);
        }
        let runs = by_owner.into_iter().map(|(owner, parts)| async move {
            let mut outcome = Outcome::default();
            for job in pack_by_cost(parts, Part::cost) {
                outcome.absorb(self.submit(owner, job).await);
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

    async fn submit(self: &Arc<Self>, owner: usize, parts: Vec<Part>) -> Outcome {
        let (answer, answered) = oneshot::channel();
        let job = Job {
            parts,
            answer,
            so_far: Outcome::default(),
            held_since: None,
        };
        self.enqueue(owner, job);
        let outcome = answered.await;
        outcome.unwrap_or_else(|_| Outcome::failed(stopping(ErrorKind::OutcomeUnknown)))
    }

    fn enqueue(self: &Arc<Self>, owner: usize, job: Job) {
        let cost = job.parts.iter().map(Part::cost).sum();
        match self.queues.push(owner, cost, job) {
            Pushed::Waiting => {}
            Pushed::NeedsSender => drop(tokio::spawn(self.clone().drain(owner))),
            Pushed::Refused(job) => {
                let overloaded = "more increments are waiting than Redis can take; slow down";
                job.finish(Outcome::failed(Error::unavailable(overloaded)));
            }
        }
    }

    /// Queues the held parts again after a pause. Waiting here, and not in the queue, keeps a
    /// slot that is on the move from holding up the primary's other slots.
    fn hold(self: &Arc<Self>, owner: usize, mut job: Job, mut outcome: Outcome) {
        let held = std::mem::take(&mut outcome.held);
        let parts = job.parts.into_iter().enumerate();
        job.parts = parts
            .filter_map(|(place, part)| held.contains(&place).then_some(part))
            .collect();
        job.so_far.absorb(outcome);
        let (store, since) = (
            self.clone(),
            *job.held_since.get_or_insert_with(Instant::now),
        );
        tokio::spawn(async move {
            match store.redis.pause_for_move(since).await {
                Ok(()) => store.enqueue(owner, job),
                Err(error) => job.finish(Outcome::failed(error)),
            }
        });
    }

    async fn drain(self: Arc<Self>, owner: usize) {
        while let Some(jobs) = self.queues.next_group(owner) {
            let (outcomes, outage) = self.commit(&jobs).await;
            for (job, outcome) in jobs.into_iter().zip(outcomes) {
                match outcome.held.is_empty() {
                    true => job.finish(outcome),
                    false => self.hold(owner, job, outcome),
                }
            }
            // Those that waited behind a failed call would only wait as long again.
            if let Some(cause) = outage {
                let unsent = Error::unavailable(format!("not sent, after this failure: {cause}"));
                for job in self.queues.take_all(owner) {
                    job.finish(Outcome::failed(unsent.clone()));
                }
            }
        }
    }

    /// Sends the jobs. Gives each one's outcome, and the cause if no call got through.
    async fn commit(&self, jobs: &[Job]) -> (Vec<Outcome>, Option<Error>) {
        let groups = match self.redis.is_cluster().await {
            Ok(true) => self.by_slot(merge(jobs)),
            Ok(false) => vec![merge(jobs)],
            Err(error) => {
                let outcomes = jobs.iter().map(|_| Outcome::failed(error.clone()));
                return (outcomes.collect(), Some(error));
            }
        };
        let calls: Vec<Call> = groups.iter().map(|group| self.call_for(group)).collect();
        let replies = self.redis.run_all(&calls).await;
        let all_failed = replies.iter().all(|reply| matches!(reply, Some(Err(_))));
        let outage =
            (replies.first().filter(|_| all_failed)).and_then(|reply| reply.clone()?.err());

        let mut outcomes: Vec<Outcome> = jobs.iter().map(|_| Outcome::default()).collect();
        let mut events = 0;
        for (group, reply) in groups.iter().zip(replies) {
            let Some(reply) = reply else {
                for (part, job) in group.iter().flat_map(Entry::parts) {
                    let place = jobs[job]
                        .parts
                        .iter()
                        .position(|own| std::ptr::eq(own, part));
                    outcomes[job].held.extend(place);
                }
                continue;
            };
            let statuses = reply.and_then(|reply| {
                let statuses = self.statuses(reply, group.len());
                statuses.map_err(Error::after_partial_write)
            });
            for (place, entry) in group.iter().enumerate() {
                let status = statuses.as_ref().map(|all| all[place].as_deref());
                for (part, job) in entry.parts() {
                    let outcome = outcome_of(part, status);
                    events += if outcome.counted_some {
                        part.events()
                    } else {
                        0
                    };
                    self.metrics.repeated_events.inc_by(outcome.repeated as u64);
                    outcomes[job].absorb(outcome);
                }
            }
        }
        self.metrics.events.inc_by(events as u64);
        self.metrics.batch_events.observe(events as f64);
        self.metrics.batch_requests.observe(jobs.len() as f64);
        (outcomes, outage)
    }

    fn by_slot<'a>(&self, entries: Vec<Entry<'a>>) -> Vec<Vec<Entry<'a>>> {
        let mut groups: BTreeMap<u16, Vec<Entry>> = BTreeMap::new();
        for entry in entries {
            let key = self.keys.of(Kind::Distribution, &entry.part.target.name);
            groups.entry(slot_of(&key)).or_default().push(entry);
        }
        groups.into_values().collect()
    }

    fn call_for(&self, entries: &[Entry]) -> Call {
        let mut call = self.call(&scripts::INCREMENT);
        for Entry { part, others, .. } in entries {
            let name = &part.target.name;
            call = self.with_both_copies(call, name).arg(part.pack(others));
            if let Some(mark) = &part.target.mark {
                call = call.key(self.keys.numbered(Kind::Mark, name, mark.id));
            }
        }
        call
    }

    /// For each entry of a call, why it was not counted.
    fn statuses(&self, reply: Value, entries: usize) -> Result<Vec<Option<Vec<u8>>>> {
        let mut fields = Fields::of(reply)?;
        self.note_upkeep(&mut fields)?;
        let mut statuses = vec![None; entries];
        while fields.remaining() > 0 {
            let slot = statuses.get_mut(fields.count()?);
            *slot.ok_or_else(reply::malformed)? = Some(fields.bytes()?);
        }
        Ok(statuses)
    }

    /// Takes from a reply how many bins were evicted and how many sets rescaled.
    pub(super) fn note_upkeep(&self, fields: &mut Fields) -> Result<()> {
        self.metrics.evicted_bins.inc_by(fields.count()? as u64);
        self.metrics.rescales.inc_by(fields.count()? as u64);
        Ok(())
    }
}

fn outcome_of(part: &Part, status: Result<Option<&[u8]>, &Error>) -> Outcome {
    match status {
        Ok(None) => Outcome {
            counted_some: true,
            ..Outcome::default()
        },
        Ok(Some(b"repeat")) => Outcome {
            repeated: part.events(),
            ..Outcome::default()
        },
        Ok(Some(status)) => Outcome::failed(reply::refusal(status, &part.target.name)),
        Err(error) => Outcome::failed(error.clone()),
    }
}

fn merge(jobs: &[Job]) -> Vec<Entry<'_>> {
    let mut entries: Vec<Entry> = Vec::with_capacity(jobs.len());
    let mut plain: HashMap<&str, usize> = HashMap::default();
    for (job, Job { parts, .. }) in jobs.iter().enumerate() {
        for part in parts {
            if part.is_plain() {
                let place = *plain.entry(&part.target.name).or_insert(entries.len());
                if let Some(entry) = entries.get_mut(place).filter(|e| e.part.creates_like(part)) {
                    entry.others.push(part);
                    entry.other_jobs.push(job);
                    continue;
                }
            }
            entries.push(Entry {
                part,
                job,
                others: Vec::new(),
                other_jobs: Vec::new(),
            });
        }
    }
    entries
}
