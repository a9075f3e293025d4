//! Item-kNN: the items that were clicked close to those of a viewer, by the same people.

use foldhash::HashMap;

use super::popular::ItemIndex;

/// How many of a viewer's last clicks are paired with the next, and are asked for their neighbours.
const WINDOW: usize = 10;
/// Each earlier click counts this much of the one after it.
const RECENCY: f64 = 0.75;
/// With twice this many neighbours, an item keeps only these.
const NEIGHBOURS: usize = 200;
/// An item's neighbours count in full only once it has well over this many pairs.
const SHRINKAGE: f64 = 10.0;

/// For each item, the sum of its pairs and the count of each.
pub(super) struct Neighbours(Vec<(f64, HashMap<ItemIndex, f64>)>);

fn latest(history: &[ItemIndex]) -> impl Iterator<Item = (ItemIndex, f64)> {
    let weights = std::iter::successors(Some(1.0), |weight| Some(RECENCY * weight));
    history.iter().copied().rev().zip(weights).take(WINDOW)
}

impl Neighbours {
    pub(super) fn new(items: usize) -> Self {
        Self(vec![Default::default(); items])
    }

    pub(super) fn click(&mut self, history: &[ItemIndex], item: ItemIndex) {
        for (earlier, weight) in latest(history).filter(|(earlier, _)| *earlier != item) {
            self.pair(earlier, item, weight);
            self.pair(item, earlier, 0.5 * weight);
        }
    }

    fn pair(&mut self, from: ItemIndex, to: ItemIndex, weight: f64) {
        let (total, counts) = &mut self.0[from];
        *total += weight;
        *counts.entry(to).or_default() += weight;
        if counts.len() >= 2 * NEIGHBOURS {
            let mut all = Vec::from_iter(counts.drain());
            all.select_nth_unstable_by(NEIGHBOURS, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
            counts.extend(all.into_iter().take(NEIGHBOURS));
        }
    }

    pub(super) fn scores(&self, history: &[ItemIndex]) -> HashMap<ItemIndex, f64> {
        let mut scores = HashMap::with_capacity_and_hasher(WINDOW * NEIGHBOURS, Default::default());
        for (item, weight) in latest(history) {
            let (total, counts) = &self.0[item];
            for (other, count) in counts {
                *scores.entry(*other).or_default() += weight * count / (total + SHRINKAGE);
            }
        }
        scores
    }
}
