//! Items in order of weight, with the sums that let a draw find one without passing the others.

use crate::feeds::model::Fingerprint;

/// No item counts for less than this power of e times the heaviest of its lane, so that no sum is 0.
/// That only overstates a bound: the race corrects it when it meets the item.
const LOWEST_LOG_TERM: f64 = -600.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub id: Fingerprint,
    /// The logarithm of a bound on the item's weight, but for a factor that the whole lane shares.
    pub log_weight: f64,
}

#[derive(Debug, Default)]
pub(super) struct Lane {
    /// Heaviest first, and then in order of id.
    pub rows: Vec<Row>,
    /// For each row and for the end, the sum of the terms from there on. Summing from the light end
    /// keeps the difference of any two of these precise.
    sums: Vec<f64>,
    focus: f64,
}

impl Lane {
    pub(super) fn new(mut rows: Vec<Row>, focus: f64) -> Self {
        rows.sort_unstable_by(|a, b| b.log_weight.total_cmp(&a.log_weight).then(a.id.cmp(&b.id)));
        rows.shrink_to_fit();
        let sums = vec![0.0; rows.len() + 1];
        let mut lane = Self { rows, sums, focus };
        for index in (0..lane.rows.len()).rev() {
            lane.sums[index] = lane.sums[index + 1] + lane.log_term(index).exp();
        }
        lane
    }

    /// The logarithm of a row's term: its weight over the first row's, raised to the focus.
    pub(super) fn log_term(&self, index: usize) -> f64 {
        let below_first = self.rows[index].log_weight - self.rows[0].log_weight;
        (self.focus * below_first).max(LOWEST_LOG_TERM)
    }

    /// The sum of the terms of the rows from `start` up to `end`.
    pub(super) fn sum(&self, start: usize, end: usize) -> f64 {
        self.sums[start] - self.sums[end]
    }

    /// One of those rows, in proportion to its term if `uniform` is uniform from 0 to 1.
    pub(super) fn pick(&self, start: usize, end: usize, uniform: f64) -> usize {
        let target = self.sums[end] + uniform * self.sum(start, end);
        start + self.sums[start + 1..end].partition_point(|sum| *sum > target)
    }

    pub(super) fn heap_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.rows) + size_of_val(&*self.sums)
    }
}
