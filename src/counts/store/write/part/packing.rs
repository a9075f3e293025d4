//! The bytes in which a part reaches `increment.lua`.

use foldhash::HashMap;
use xxhash_rust::xxh3::Xxh3;

use super::{ActorEvent, Delta, Part};
use crate::counts::store::header::policy_member;
use crate::redis::RESERVED_BYTE;

const CHECK_ONLY: u8 = 1;
const KEYED: u8 = 2;
const HAS_UNTIMED: u8 = 4;
const HAS_DECREMENT: u8 = 8;
const KEEPS_DEAD: u8 = 16;
/// No script tests these two. They make the flags differ from those that `shortcut.lua` takes.
const HAS_TIMED: u8 = 32;
const HAS_ACTORS: u8 = 64;
/// Records in Redis hold digests that were made with this seed.
const DIGEST_SEED: u64 = 100_008;

impl Part {
    /// The argument that `increment.lua` unpacks: this part, summed with mergeable `others`.
    pub(crate) fn pack(&self, others: &[&Self]) -> Vec<u8> {
        let target = &self.target;
        let flags = [
            (CHECK_ONLY, self.index.is_none()),
            (KEYED, target.idempotency.is_some()),
            (
                HAS_UNTIMED,
                self.bins.iter().any(|b| b.1.untimed_events > 0),
            ),
            (HAS_DECREMENT, target.decrements),
            (KEEPS_DEAD, target.keeps_dead_bins),
            (HAS_TIMED, target.newest > 0.0),
            (HAS_ACTORS, self.has_actors()),
        ];
        let policy = policy_member(&target.policy);
        let mut packed = Vec::with_capacity(128);
        packed.push(flags.iter().filter(|flag| flag.1).map(|flag| flag.0).sum());
        packed.push(policy.len() as u8);
        packed.extend(policy);
        packed.extend(target.newest.to_le_bytes());
        if let Some(record) = &target.idempotency {
            packed.extend(record.digest.to_le_bytes());
            packed.extend(self.index.unwrap_or_default().to_le_bytes());
        }

        if others.is_empty() {
            // `actors.lua` turns this longer form into the usual one.
            let oldest = target.oldest_of_actors.filter(|_| self.has_actors());
            packed.extend(oldest.into_iter().flat_map(f64::to_le_bytes));
            for (bin, delta) in &self.bins {
                pack_bin(&mut packed, bin, delta.untimed, &delta.timed);
                if oldest.is_some() {
                    pack_actors(&mut packed, &delta.with_actors);
                }
            }
            return packed;
        }
        let mut sums: HashMap<&str, f64> = HashMap::default();
        for (bin, delta) in others.iter().chain([&self]).flat_map(|part| &part.bins) {
            *sums.entry(bin).or_default() += delta.untimed;
        }
        for (bin, sum) in sums {
            pack_bin(&mut packed, bin, sum, &[]);
        }
        packed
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

fn pack_bin(packed: &mut Vec<u8>, bin: &str, untimed: f64, timed: &[(f64, f64)]) {
    packed.extend((bin.len() as u16).to_le_bytes());
    packed.extend(bin.as_bytes());
    packed.extend(untimed.to_le_bytes());
    packed.extend((timed.len() as u32).to_le_bytes());
    for (by, at) in timed {
        packed.extend(by.to_le_bytes());
        packed.extend(at.to_le_bytes());
    }
}

fn pack_actors(packed: &mut Vec<u8>, events: &[ActorEvent]) {
    packed.extend((events.len() as u32).to_le_bytes());
    for event in events {
        packed.extend(event.by.to_le_bytes());
        packed.extend(event.at.unwrap_or_default().to_le_bytes());
        packed.extend(event.pair);
    }
}
