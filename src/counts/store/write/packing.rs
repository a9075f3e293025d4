//! The bytes in which a part reaches `increment.lua`.

use foldhash::HashMap;

use super::delta::{pack_actors, pack_bin};
use super::part::Part;
use crate::counts::store::header::policy_member;

const CHECK_ONLY: u8 = 1;
const KEYED: u8 = 2;
const HAS_UNTIMED: u8 = 4;
const HAS_DECREMENT: u8 = 8;
const KEEPS_DEAD: u8 = 16;
/// No script tests these two. They make the flags differ from those that `shortcut.lua` takes.
const HAS_TIMED: u8 = 32;
const HAS_ACTORS: u8 = 64;
impl Part {
    /// The argument that `increment.lua` unpacks: this part, summed with mergeable `others`.
    pub(super) fn pack(&self, others: &[&Self]) -> Vec<u8> {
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
