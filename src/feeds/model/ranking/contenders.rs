//! The items that have clicks, but may have too few to get on a page without exploring.

use super::lane::{Lane, Row};
use crate::feeds::model::Fingerprint;
use crate::feeds::model::learning::constants;

/// The clicked items of a view.
#[derive(Default)]
pub(super) struct Contenders {
    /// Each weighs its clicks times its novelty.
    pub lane: Lane,
    /// The clicks of each, from the fewest up, with the sum of those before it.
    ascending: Vec<(f64, f64)>,
}

impl Contenders {
    /// Takes each item with its clicks and the logarithm of its novelty.
    pub(super) fn new(items: impl Iterator<Item = (Fingerprint, f64, f64)>) -> Self {
        let row = |(id, clicks, log_novelty): (_, f64, f64)| {
            let log_weight = clicks.ln() + log_novelty;
            (Row { id, log_weight }, (clicks, 0.0))
        };
        let (rows, mut ascending): (_, Vec<_>) = items.map(row).unzip();
        ascending.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut sum = 0.0;
        for (clicks, before) in &mut ascending {
            (*before, sum) = (sum, sum + *clicks);
        }
        let lane = Lane::new(rows, 1.0);
        Self { lane, ascending }
    }

    /// The clicks from which an item no longer needs help to get on a page of `k`.
    pub(super) fn ceiling(&self, k: usize) -> f64 {
        let last_on_page = self.ascending.iter().nth_back(k.saturating_sub(1));
        last_on_page.map_or(0.0, |(clicks, _)| constants::ESTABLISHED * clicks)
    }

    /// The clicks of all the items below that.
    pub(super) fn total(&self, k: usize) -> f64 {
        let ceiling = self.ceiling(k);
        let index = self
            .ascending
            .partition_point(|(clicks, _)| *clicks < ceiling);
        self.ascending.get(index).map_or(0.0, |(_, before)| *before)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        self.lane.heap_bytes() + self.ascending.capacity() * size_of::<(f64, f64)>()
    }
}
