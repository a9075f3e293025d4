//! What a request adds to one bin, and the bytes in which `increment.lua` gets that.

use xxhash_rust::xxh3::Xxh3;

use crate::redis::RESERVED_BYTE;

/// Records in Redis hold digests that were made with this seed.
const DIGEST_SEED: u64 = 100_008;
/// An event with a time of its own is only arithmetic; this many cost as much as a bin.
pub(super) const TIMED_EVENTS_PER_COST: usize = 8;

#[derive(Clone, Debug, Default)]
pub(crate) struct Delta {
    /// The sum of the events that happen now. Only goforget's routes make it negative.
    pub(super) untimed: f64,
    pub(super) untimed_events: usize,
    /// Each `by` with its time. They cannot be summed without the half-life, which Redis holds.
    pub(super) timed: Vec<(f64, f64)>,
    /// They stay apart because only Redis knows whether the policy has `once_per`.
    pub(super) with_actors: Vec<ActorEvent>,
}

#[derive(Clone, Debug)]
pub(super) struct ActorEvent {
    by: f64,
    pub(super) at: Option<f64>,
    /// A hash of the distribution, the bin and the actor. An actor's name never reaches Redis.
    pair: [u8; 12],
}

impl Delta {
    pub(crate) fn add(&mut self, by: f64, at: Option<f64>) {
        match at {
            Some(at) => self.timed.push((by, at)),
            None => {
                self.untimed += by;
                self.untimed_events += 1;
            }
        }
    }

    /// Adds an event of an actor. `names` are those of the distribution, the bin and the actor.
    pub(crate) fn add_from(&mut self, names: [&str; 3], by: f64, at: Option<f64>) {
        let mut hash = sha1_smol::Sha1::new();
        for name in names {
            hash.update(name.as_bytes());
            hash.update(&[RESERVED_BYTE]);
        }
        let digest = hash.digest().bytes();
        let pair = std::array::from_fn(|index| digest[index]);
        self.with_actors.push(ActorEvent { by, at, pair });
    }

    pub(super) fn cost(&self) -> usize {
        1 + self.timed.len() / TIMED_EVENTS_PER_COST + self.with_actors.len()
    }

    pub(super) fn times(&self) -> impl Iterator<Item = f64> {
        let with_actors = self.with_actors.iter().filter_map(|event| event.at);
        self.timed.iter().map(|event| event.1).chain(with_actors)
    }
}

/// A hash of the events and of how they are cut into parts. Should the cutting ever change, a retry
/// across the upgrade is then a conflict, and counts nothing twice.
pub(super) fn digest(parts: &[Vec<(String, Delta)>]) -> u128 {
    let mut hash = Xxh3::with_seed(DIGEST_SEED);
    let mut packed = Vec::new();
    for (index, bins) in parts.iter().enumerate() {
        packed.clear();
        if index > 0 {
            packed.push(RESERVED_BYTE);
        }
        for (bin, delta) in bins {
            pack_bin(&mut packed, bin, delta.untimed, &delta.timed);
            if !delta.with_actors.is_empty() {
                pack_actors(&mut packed, &delta.with_actors);
            }
        }
        hash.update(&packed);
    }
    hash.digest128()
}

pub(super) fn pack_bin(packed: &mut Vec<u8>, bin: &str, untimed: f64, timed: &[(f64, f64)]) {
    packed.extend((bin.len() as u16).to_le_bytes());
    packed.extend(bin.as_bytes());
    packed.extend(untimed.to_le_bytes());
    packed.extend((timed.len() as u32).to_le_bytes());
    for (by, at) in timed {
        packed.extend(by.to_le_bytes());
        packed.extend(at.to_le_bytes());
    }
}

pub(super) fn pack_actors(packed: &mut Vec<u8>, events: &[ActorEvent]) {
    packed.extend((events.len() as u32).to_le_bytes());
    for event in events {
        packed.extend(event.by.to_le_bytes());
        packed.extend(event.at.unwrap_or_default().to_le_bytes());
        packed.extend(event.pair);
    }
}
