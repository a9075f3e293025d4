//! Sending a group of jobs, and turning the replies into each job's outcome.

use std::sync::Arc;

use redis::Value;

use super::calls::{Group, MergedPart, merge};
use super::job::{Job, Outcome};
use super::part::Part;
use crate::counts::store::CountStore;
use crate::error::{Error, Result};
use crate::redis::reply::{self, Fields};
use crate::redis::routing::Call;
use crate::watch::store::Due;

/// What came of one round of calls, besides the outcomes of the jobs.
struct Sent<'a> {
    events: usize,
    /// The parts that did not run, because their slots are moving or have moved.
    elsewhere: Vec<MergedPart<'a>>,
    outage: Option<Error>,
}

impl CountStore {
    /// Sends the jobs. Returns each one's outcome, and the cause if no call got through. The
    /// watches that the caller must queue are added to `due`.
    pub(super) async fn commit(
        self: &Arc<Self>,
        jobs: &[Job],
        due: &mut Vec<(String, Due)>,
    ) -> (Vec<Outcome>, Option<Error>) {
        let mut outcomes: Vec<Outcome> = jobs.iter().map(|_| Outcome::default()).collect();
        let groups = match self.group(merge(jobs)).await {
            Ok(groups) => groups,
            Err(error) => {
                outcomes.fill_with(|| Outcome::failed(error.clone()));
                return (outcomes, Some(error));
            }
        };
        let mut sent = self.send(&groups, jobs, &mut outcomes, due).await;
        if !sent.elsewhere.is_empty() {
            // A call that declares its keys is redirected, or held back while their slot moves.
            let groups = self.group_by_slot(sent.elsewhere);
            sent.events += self.send(&groups, jobs, &mut outcomes, due).await.events;
        }
        self.metrics.events.inc_by(sent.events as u64);
        self.metrics.batch_events.observe(sent.events as f64);
        self.metrics.batch_requests.observe(jobs.len() as f64);
        (outcomes, sent.outage)
    }

    async fn send<'a>(
        &self,
        groups: &[Group<'a>],
        jobs: &[Job],
        outcomes: &mut [Outcome],
        due: &mut Vec<(String, Due)>,
    ) -> Sent<'a> {
        let calls: Vec<Call> = groups.iter().map(|group| self.call_for(group)).collect();
        let replies = self.db.redis.run_all(&calls).await;
        let all_failed = replies.iter().all(|reply| matches!(reply, Some(Err(_))));
        let outage = match replies.first() {
            Some(Some(Err(error))) if all_failed => Some(error.clone()),
            _ => None,
        };

        let (mut events, mut elsewhere) = (0, Vec::new());
        for (Group { parts: group, .. }, reply) in groups.iter().zip(replies) {
            let Some(reply) = reply else {
                group
                    .iter()
                    .for_each(|merged| merged.hold(jobs, outcomes, true));
                continue;
            };
            let statuses = reply.and_then(|reply| {
                let statuses = self.statuses(reply, group, outcomes, due);
                statuses.map_err(Error::after_partial_write)
            });
            for (index, merged) in group.iter().enumerate() {
                let status = statuses.as_ref().map(|all| all[index].as_deref());
                if let Ok(Some(b"elsewhere")) = status {
                    elsewhere.push(merged.clone());
                    continue;
                }
                if let Ok(Some(b"wait" | b"unfinished")) = status {
                    self.upkeep.finish_later(&merged.part.target.name);
                }
                if let Ok(Some(b"watched")) = status {
                    self.watches.known.insert(&merged.part.target.name);
                }
                if let Ok(Some(reason @ (b"wait" | b"watched"))) = status {
                    merged.hold(jobs, outcomes, reason == b"wait");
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
        Sent {
            events,
            elsewhere,
            outage,
        }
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
