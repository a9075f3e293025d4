//! Turning a group of jobs into script calls, and the replies into each job's outcome.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use redis::Value;

use super::job::{Job, Outcome};
use super::part::Part;
use crate::counts::store::sets::with_both_sets;
use crate::counts::store::{CountStore, scripts};
use crate::error::{Error, Result};
use crate::redis::keys::Kind;
use crate::redis::reply::{self, Fields};
use crate::redis::routing::{Call, slot_of};
use crate::watch::store::Due;

// What `journal.lua` is told of each part: the keys that come with it, and whether its request has more.
const WITH_WATCH: u8 = 1;
const WITH_QUEUE: u8 = 2;
const WITH_ACTORS: u8 = 4;
const MORE_FOLLOWS: u8 = 8;

/// A part, with the mergeable parts of other jobs that were summed into it.
struct MergedPart<'a> {
    part: &'a Part,
    job: usize,
    others: Vec<&'a Part>,
    other_jobs: Vec<usize>,
}

impl<'a> MergedPart<'a> {
    /// Each of its parts, with the number of its job.
    fn parts(&self) -> impl Iterator<Item = (&'a Part, usize)> {
        let others = self
            .others
            .iter()
            .copied()
            .zip(self.other_jobs.iter().copied());
        others.chain([(self.part, self.job)])
    }

    /// Notes that its parts did not run, and are to be sent again.
    fn hold(&self, jobs: &[Job], outcomes: &mut [Outcome], needs_pause: bool) {
        for (part, job) in self.parts() {
            let index = jobs[job]
                .parts
                .iter()
                .position(|own| std::ptr::eq(own, part));
            outcomes[job].held.extend(index);
            outcomes[job].needs_pause |= needs_pause;
        }
    }
}

impl CountStore {
    /// Sends the jobs. Returns each one's outcome, and the cause if no call got through. The
    /// watches that the caller must queue are added to `due`.
    pub(super) async fn commit(
        self: &Arc<Self>,
        jobs: &[Job],
        due: &mut Vec<(String, Due)>,
    ) -> (Vec<Outcome>, Option<Error>) {
        let (groups, reaches_queues) = match self.db.redis.keys_must_share_slot().await {
            Ok(true) => (self.by_slot(merge(jobs)), false),
            Ok(false) => (vec![merge(jobs)], true),
            Err(error) => {
                let outcomes = jobs.iter().map(|_| Outcome::failed(error.clone()));
                return (outcomes.collect(), Some(error));
            }
        };
        let calls: Vec<Call> = groups
            .iter()
            .map(|group| self.call_for(group, reaches_queues))
            .collect();
        let replies = self.db.redis.run_all(&calls).await;
        let all_failed = replies.iter().all(|reply| matches!(reply, Some(Err(_))));
        let outage = match replies.first() {
            Some(Some(Err(error))) if all_failed => Some(error.clone()),
            _ => None,
        };

        let mut outcomes: Vec<Outcome> = jobs.iter().map(|_| Outcome::default()).collect();
        let mut events = 0;
        for (group, reply) in groups.iter().zip(replies) {
            let Some(reply) = reply else {
                group
                    .iter()
                    .for_each(|merged| merged.hold(jobs, &mut outcomes, true));
                continue;
            };
            let statuses = reply.and_then(|reply| {
                let statuses = self.statuses(reply, group, &mut outcomes, due);
                statuses.map_err(Error::after_partial_write)
            });
            for (index, merged) in group.iter().enumerate() {
                let status = statuses.as_ref().map(|all| all[index].as_deref());
                if let Ok(Some(b"wait" | b"unfinished")) = status {
                    self.upkeep.finish_later(&merged.part.target.name);
                }
                if let Ok(Some(b"watched")) = status {
                    self.watches.known.insert(&merged.part.target.name);
                }
                if let Ok(Some(reason @ (b"wait" | b"watched"))) = status {
                    merged.hold(jobs, &mut outcomes, reason == b"wait");
                    continue;
                }
                for (part, job) in merged.parts() {
                    let outcome = outcome_of(part, status);
                    if outcome.counted_some {
                        events += part.events();
                    }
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

    fn by_slot<'a>(&self, group: Vec<MergedPart<'a>>) -> Vec<Vec<MergedPart<'a>>> {
        let mut groups: BTreeMap<u16, Vec<MergedPart>> = BTreeMap::new();
        for merged in group {
            let key = self
                .db
                .keys
                .of(Kind::Distribution, &merged.part.target.name);
            groups.entry(slot_of(&key)).or_default().push(merged);
        }
        groups.into_values().collect()
    }

    /// The flags for `journal.lua`, which are 0 for a part that has nothing to do with a watch.
    fn watch_flags(&self, part: &Part, reaches_queues: bool) -> u8 {
        let known = &self.watches.known;
        let target = &part.target;
        if target.policy.watch.is_some() {
            known.insert(&target.name);
        }
        if !part.has_actors() && !known.may_hold(&target.name) {
            return 0;
        }
        let flags = [
            (WITH_WATCH, true),
            (WITH_QUEUE, reaches_queues),
            (WITH_ACTORS, part.has_actors()),
            (MORE_FOLLOWS, !part.is_last),
        ];
        flags.iter().filter(|flag| flag.1).map(|flag| flag.0).sum()
    }

    fn call_for(&self, group: &[MergedPart], reaches_queues: bool) -> Call {
        let flags = group
            .iter()
            .map(|merged| self.watch_flags(merged.part, reaches_queues));
        let flags: Vec<u8> = flags.collect();
        let is_plain = flags.iter().all(|&flags| flags == 0);
        let mut call = if is_plain {
            self.db.call(&scripts::INCREMENT)
        } else {
            self.db.call(&scripts::INCREMENT_WATCHED)
        };
        for (MergedPart { part, others, .. }, &flags) in group.iter().zip(&flags) {
            let name = &part.target.name;
            call = with_both_sets(&self.db, call, name).arg(part.pack(others));
            if let Some(record) = &part.target.idempotency {
                call = call.key(self.db.keys.numbered(Kind::Idempotency, name, record.id));
            }
            if flags & WITH_WATCH != 0 {
                call = call.key(self.db.keys.of(Kind::Watch, name));
            }
            if flags & WITH_QUEUE != 0 {
                call = call.key(self.watches.queues.key_of(name));
            }
            if flags & WITH_ACTORS != 0 {
                call = call.key(self.db.keys.of(Kind::Actors, name));
            }
        }
        call.args((!is_plain).then_some(flags))
    }

    /// Acts on what `watch.note` in `journal.lua` said of the parts of a call.
    fn take_notes(
        &self,
        mut notes: Fields,
        group: &[MergedPart],
        outcomes: &mut [Outcome],
        due: &mut Vec<(String, Due)>,
    ) -> Result<()> {
        while notes.remaining() > 0 {
            let merged = group.get(notes.count()?).ok_or_else(reply::malformed)?;
            match notes.bytes()?.as_slice() {
                b"due" => due.push((merged.part.target.name.clone(), Due(notes.integer()?))),
                b"late" => outcomes[merged.job].late += notes.count()?,
                b"dropped" => {
                    let events = notes.count()?;
                    outcomes[merged.job].deduplicated += events;
                    self.metrics.actor_repeats.inc_by(events as u64);
                }
                b"unremembered" => {
                    let events = notes.count()?;
                    self.metrics.actors_unremembered.inc_by(events as u64);
                }
                _ => return Err(reply::malformed()),
            }
        }
        Ok(())
    }

    /// For each part of a call, the status that `increment.lua` gave it, if any.
    fn statuses(
        &self,
        reply: Value,
        group: &[MergedPart],
        outcomes: &mut [Outcome],
        due: &mut Vec<(String, Due)>,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let mut fields = Fields::of(reply)?;
        self.upkeep.count_work_done(&mut fields)?;
        if let notes @ Value::Array(_) = fields.value()? {
            self.take_notes(Fields::of(notes)?, group, outcomes, due)?;
        }
        let mut statuses = vec![None; group.len()];
        while fields.remaining() > 0 {
            let slot = statuses.get_mut(fields.count()?);
            *slot.ok_or_else(reply::malformed)? = Some(fields.bytes()?);
        }
        Ok(statuses)
    }
}

fn outcome_of(part: &Part, status: Result<Option<&[u8]>, &Error>) -> Outcome {
    match status {
        Ok(None | Some(b"unfinished")) => Outcome {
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

/// Sums the parts that add to the same distribution, where they can share one outcome.
fn merge(jobs: &[Job]) -> Vec<MergedPart<'_>> {
    let mut group: Vec<MergedPart> = Vec::with_capacity(jobs.len());
    let mut by_name: HashMap<&str, usize> = HashMap::default();
    for (job, Job { parts, .. }) in jobs.iter().enumerate() {
        for part in parts {
            if part.is_mergeable() {
                let index = *by_name.entry(&part.target.name).or_insert(group.len());
                if let Some(merged) = group
                    .get_mut(index)
                    .filter(|merged| merged.part.creates_like(part))
                {
                    merged.others.push(part);
                    merged.other_jobs.push(job);
                    continue;
                }
            }
            group.push(MergedPart {
                part,
                job,
                others: Vec::new(),
                other_jobs: Vec::new(),
            });
        }
    }
    group
}
