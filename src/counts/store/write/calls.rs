//! Turning a group of jobs into as few script calls as the arrangement of Redis allows.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::job::{Job, Outcome};
use super::part::Part;
use crate::counts::store::sets::with_both_sets;
use crate::counts::store::{CountStore, scripts};
use crate::error::Result;
use crate::redis::keys::Kind;
use crate::redis::routing::{Call, slot_of};

// What `journal.lua` is told of each part: the keys that come with it, and whether its request has more.
const WITH_WATCH: u8 = 1;
const WITH_QUEUE: u8 = 2;
const WITH_ACTORS: u8 = 4;
const MORE_FOLLOWS: u8 = 8;

/// A part, with the mergeable parts of other jobs that were summed into it.
#[derive(Clone)]
pub(super) struct MergedPart<'a> {
    pub part: &'a Part,
    pub job: usize,
    others: Vec<&'a Part>,
    other_jobs: Vec<usize>,
}

impl<'a> MergedPart<'a> {
    /// Each of its parts, with the number of its job.
    pub(super) fn parts(&self) -> impl Iterator<Item = (&'a Part, usize)> {
        let others = self
            .others
            .iter()
            .copied()
            .zip(self.other_jobs.iter().copied());
        others.chain([(self.part, self.job)])
    }

    /// Notes that its parts did not run, and are to be sent again.
    pub(super) fn hold(&self, jobs: &[Job], outcomes: &mut [Outcome], needs_pause: bool) {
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

/// The parts that go in one call.
pub(super) struct Group<'a> {
    pub parts: Vec<MergedPart<'a>>,
    reach: Reach,
}

/// The keys that one call can touch.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Everything,
    /// Those of one primary of a cluster. The script leaves out a part that is `elsewhere`.
    Primary,
    Slot,
}

impl CountStore {
    /// Groups parts that were queued for one primary.
    pub(super) async fn group<'a>(&self, parts: Vec<MergedPart<'a>>) -> Result<Vec<Group<'a>>> {
        let redis = &self.db.redis;
        if !redis.keys_must_share_slot().await? {
            let reach = Reach::Everything;
            return Ok(vec![Group { parts, reach }]);
        }
        let is_plain = |merged: &MergedPart| self.watch_flags(merged.part, false) == 0;
        let (mut plain, mut others): (Vec<_>, Vec<_>) = parts.into_iter().partition(is_plain);
        let can_cross = match &plain[..] {
            [first, .., last] if first.part.target.name != last.part.target.name => {
                redis.can_cross_slots(&self.key_of(first)).await
            }
            _ => false,
        };
        if !can_cross {
            plain.append(&mut others);
            return Ok(self.group_by_slot(plain));
        }
        let mut groups = vec![Group {
            parts: plain,
            reach: Reach::Primary,
        }];
        groups.extend(self.group_by_slot(others));
        Ok(groups)
    }

    pub(super) fn group_by_slot<'a>(&self, parts: Vec<MergedPart<'a>>) -> Vec<Group<'a>> {
        let mut by_slot: BTreeMap<u16, Vec<MergedPart>> = BTreeMap::new();
        for merged in parts {
            let slot = slot_of(&self.key_of(&merged));
            by_slot.entry(slot).or_default().push(merged);
        }
        let reach = Reach::Slot;
        let groups = by_slot.into_values().map(|parts| Group { parts, reach });
        groups.collect()
    }

    fn key_of(&self, merged: &MergedPart) -> Vec<u8> {
        self.db
            .keys
            .of(Kind::Distribution, &merged.part.target.name)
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

    pub(super) fn call_for(&self, Group { parts, reach }: &Group) -> Call {
        let reaches_queues = *reach == Reach::Everything;
        let flags = parts
            .iter()
            .map(|merged| self.watch_flags(merged.part, reaches_queues));
        let flags: Vec<u8> = match reach {
            // A name may have been found to be watched since it was put here. The script will say so.
            Reach::Primary => vec![0; parts.len()],
            _ => flags.collect(),
        };
        let is_plain = flags.iter().all(|&flags| flags == 0);
        let mut call = if is_plain {
            self.db.call(&scripts::INCREMENT)
        } else {
            self.db.call(&scripts::INCREMENT_WATCHED)
        };
        for (MergedPart { part, others, .. }, &flags) in parts.iter().zip(&flags) {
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
        match reach {
            Reach::Primary => call.across_slots(),
            _ => call.args((!is_plain).then_some(flags)),
        }
    }
}

/// Sums the parts that add to the same distribution, where they can share one outcome.
pub(super) fn merge(jobs: &[Job]) -> Vec<MergedPart<'_>> {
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
