//! What feeds have shown, summed until it is written to Redis.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};

use super::Stamp;
use super::ranker::usual_attention;
use crate::feeds::model::Fingerprint;
use crate::feeds::model::fingerprint::IdMap;

/// With more items than this, the rarely shown ones are sampled.
const MOST_ITEMS: usize = 2_048;

/// How many variants a catalog counts in one hour. `stats.lua` has it too.
const MOST_VARIANTS: usize = 32;

/// The pages of one variant in one hour.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StatsRow {
    /// In hours since 1970.
    pub hour: u32,
    /// [`Stamp::tag`].
    pub tag: u32,
    /// Empty until a page has been counted, since a click may be counted first.
    pub variant: String,
    pub pages: u64,
    pub shown: u64,
    pub clicked: u64,
}

#[derive(Default)]
pub(crate) struct Impressions {
    /// For each item the times that it was shown, and the same weighted by its slots.
    pub items: IdMap<[f64; 2]>,
    pub rows: BTreeMap<u32, StatsRow>,
    /// An item that is not in `items` gets in once in 2 to this power times, and counts as many.
    thinning: i32,
}

impl Impressions {
    pub(crate) fn heap_bytes(&self) -> usize {
        32 * self.items.capacity() + 640 * self.rows.len()
    }

    pub(crate) fn add_page(
        &mut self,
        (stamp, variant, now): (Stamp, &str, f64),
        items: &[Fingerprint],
        exposures: &[f64],
        rng: &mut impl Rng,
    ) {
        if self.rows.len() < 2 * MOST_VARIANTS || self.rows.contains_key(&stamp.tag()) {
            let row = self.rows.entry(stamp.tag()).or_insert_with(|| StatsRow {
                hour: stamp.hour(now),
                tag: stamp.tag(),
                variant: variant.to_owned(),
                ..StatsRow::default()
            });
            row.pages += 1;
            row.shown += items.len() as u64;
        }
        for (slot, id) in items.iter().enumerate() {
            let exposure = exposures
                .get(slot)
                .copied()
                .unwrap_or_else(|| usual_attention(slot));
            let unit = 2_f64.powi(self.thinning);
            let (sums, weight) = match self.items.entry(*id) {
                Entry::Occupied(known) => (known.into_mut(), 1.0),
                Entry::Vacant(new) if rng.random::<f64>() * unit < 1.0 => {
                    (new.insert([0.0; 2]), unit)
                }
                Entry::Vacant(_) => continue,
            };
            sums[0] += weight;
            sums[1] += weight * exposure;
            while self.items.len() > MOST_ITEMS {
                self.thin(rng);
            }
        }
    }

    /// Drops some of the small counts and raises the others, so that each keeps its expected value.
    fn thin(&mut self, rng: &mut impl Rng) {
        self.thinning += 1;
        let unit = 2_f64.powi(self.thinning);
        self.items.retain(|_, sums| {
            let factor = (unit / sums[0]).max(1.0);
            *sums = sums.map(|sum| sum * factor);
            rng.random::<f64>() * factor < 1.0
        });
    }

    pub(crate) fn pages(&self) -> u64 {
        self.rows.values().map(|row| row.pages).sum()
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn a_long_tail_is_sampled_without_bias_and_a_frequent_item_stays_exact() {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
        let mut impressions = Impressions::default();
        let page = (Stamp::new("a", 0.0), "a", 0.0);
        for number in 1..=100_000 {
            impressions.add_page(page, &[Fingerprint(0), Fingerprint(number)], &[], rng);
        }
        assert!(impressions.items.len() <= MOST_ITEMS);
        assert_eq!(impressions.items.remove(&Fingerprint(0)), Some([1e5; 2]));
        // Over 1,024 are kept, so the sum has a deviation under a 32nd of itself.
        let shown: f64 = impressions.items.values().map(|sums| sums[0]).sum();
        assert!((shown - 1e5).abs() < 4.0 * 1e5 / 32.0, "{shown}");
    }
}
