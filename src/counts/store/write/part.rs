//! Increments on their way to Redis: merged by bin, and cut into bounded parts.

use std::sync::Arc;

use super::delta::{ActorEvent, Delta, TIMED_EVENTS_PER_COST, digest};
use crate::counts::model::Policy;

/// The work that one part may ask of Redis, in bins. It comes to about a millisecond.
pub(super) const PART_COST: usize = 250;
/// Reading and saving a header costs about as much as this many bins.
const HEADER_COST: usize = 2;
/// Each this many bytes of a bin's name cost as much as another bin.
const BYTES_PER_COST: usize = 512;

/// What a request adds to one distribution.
pub(crate) struct Events {
    pub name: String,
    /// The policy, should the distribution be new.
    pub policy: Policy,
    pub bins: Vec<(String, Delta)>,
    /// Whether long-dead bins stay, as the floor of the drop-in services needs.
    pub keeps_dead_bins: bool,
}

/// What all the parts of one distribution in one request share.
pub(super) struct TargetDistribution {
    pub name: String,
    pub policy: Policy,
    /// The latest of the events that have a time; 0 if none has.
    pub newest: f64,
    /// The earliest time among the events of actors, if there are any. It is infinite for now.
    pub oldest_of_actors: Option<f64>,
    pub decrements: bool,
    pub keeps_dead_bins: bool,
    pub idempotency: Option<IdempotencyRecord>,
}

pub(super) struct IdempotencyRecord {
    /// A hash of the idempotency key.
    pub id: u128,
    /// A hash of the events, which tells a retry from another use of the same key.
    pub digest: u128,
}

/// Some of a distribution's events, which Redis counts all or none of.
pub(super) struct Part {
    pub target: Arc<TargetDistribution>,
    /// Its index among the target's parts. `None` makes it a check, which counts nothing.
    pub index: Option<u32>,
    pub bins: Vec<(String, Delta)>,
    /// Parts are cut by bin, so a watch must have the last before it takes the events in time order.
    pub is_last: bool,
}

impl Events {
    /// The same events always give the same parts, so a retry can tell which were counted.
    pub(super) fn into_parts(mut self, idempotency_id: Option<u128>) -> Vec<Part> {
        let mut oldest_of_actors = None::<f64>;
        for (_, delta) in &mut self.bins {
            let time = |event: &ActorEvent| event.at.unwrap_or(f64::INFINITY);
            delta
                .with_actors
                .sort_by(|a, b| time(a).total_cmp(&time(b)));
            let first = delta.with_actors.first().map(time);
            oldest_of_actors = oldest_of_actors.into_iter().chain(first).reduce(f64::min);
        }
        if idempotency_id.is_some() {
            self.bins.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        }
        let deltas = || self.bins.iter().map(|(_, delta)| delta);
        let newest = deltas().flat_map(Delta::times).fold(0.0, f64::max);
        let decrements = deltas().any(|delta| delta.untimed < 0.0);
        let groups = cut(self.bins);
        let target = Arc::new(TargetDistribution {
            name: self.name,
            policy: self.policy,
            newest,
            oldest_of_actors,
            decrements,
            keeps_dead_bins: self.keeps_dead_bins,
            idempotency: idempotency_id.map(|id| IdempotencyRecord {
                id,
                digest: digest(&groups),
            }),
        });
        let count = groups.len();
        let parts = groups.into_iter().enumerate().map(|(index, bins)| Part {
            target: target.clone(),
            index: Some(index as u32),
            bins,
            is_last: index + 1 == count,
        });
        parts.collect()
    }
}

fn bin_cost((bin, delta): &(String, Delta)) -> usize {
    delta.cost() + bin.len() / BYTES_PER_COST
}

/// Cuts bins into groups that cost at most about [`PART_COST`]. A bin with many events is divided.
fn cut(bins: Vec<(String, Delta)>) -> Vec<Vec<(String, Delta)>> {
    if bins.iter().map(bin_cost).sum::<usize>() <= PART_COST {
        return vec![bins];
    }
    let most_timed = (PART_COST - 1) * TIMED_EVENTS_PER_COST;
    let mut pieces = Vec::with_capacity(bins.len());
    for (bin, mut delta) in bins {
        while delta.timed.len() > most_timed {
            let timed = delta.timed.split_off(delta.timed.len() - most_timed);
            pieces.push((
                bin.clone(),
                Delta {
                    timed,
                    ..Delta::default()
                },
            ));
        }
        // The events of actors keep their order, since the first of each is the one that counts.
        if delta.cost() > PART_COST {
            let with_actors = std::mem::take(&mut delta.with_actors);
            pieces.extend(with_actors.chunks(PART_COST - 1).map(|some| {
                let with_actors = some.to_vec();
                (
                    bin.clone(),
                    Delta {
                        with_actors,
                        ..Delta::default()
                    },
                )
            }));
        }
        pieces.push((bin, delta));
    }
    pack_by_cost(pieces, PART_COST, bin_cost)
}

/// Groups consecutive items so that no group of several costs more than `most`.
pub(crate) fn pack_by_cost<T>(
    items: Vec<T>,
    most: usize,
    cost: impl Fn(&T) -> usize,
) -> Vec<Vec<T>> {
    let (mut groups, mut room): (Vec<Vec<T>>, usize) = (Vec::new(), 0);
    for item in items {
        let cost = cost(&item);
        match groups.last_mut() {
            Some(group) if cost <= room => group.push(item),
            _ => {
                groups.push(vec![item]);
                room = most;
            }
        }
        room = room.saturating_sub(cost);
    }
    groups
}

impl Part {
    pub(super) fn has_actors(&self) -> bool {
        self.index.is_some() && self.target.oldest_of_actors.is_some()
    }

    /// A part that only asks whether this one's distribution would take the request.
    pub(super) fn check(&self) -> Self {
        Self {
            target: self.target.clone(),
            index: None,
            bins: Vec::new(),
            is_last: true,
        }
    }

    pub(super) fn cost(&self) -> usize {
        let header = if self.index.is_some() { HEADER_COST } else { 1 };
        header + self.bins.iter().map(bin_cost).sum::<usize>()
    }

    pub(super) fn events(&self) -> usize {
        let deltas = self.bins.iter().map(|(_, delta)| delta);
        deltas
            .map(|d| d.untimed_events + d.timed.len() + d.with_actors.len())
            .sum()
    }

    /// Whether it can be summed with other requests' parts. That needs Redis to accept or refuse all
    /// of them alike, which a time, an actor, a decrement or an idempotency key would prevent.
    pub(super) fn is_mergeable(&self) -> bool {
        let target = &self.target;
        self.index.is_some()
            && target.idempotency.is_none()
            && target.newest == 0.0
            && !target.decrements
            && !self.has_actors()
    }

    pub(super) fn creates_like(&self, other: &Self) -> bool {
        self.target.policy == other.target.policy
            && self.target.keeps_dead_bins == other.target.keeps_dead_bins
    }
}
