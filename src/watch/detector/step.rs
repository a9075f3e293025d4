//! What one step of a watched distribution counted.

use std::time::Duration;

use super::codec::stored;

/// The most bins that a step counts by name. The rest are in its total alone.
pub(crate) const STEP_BINS: usize = 64;
/// A step's total is kept in this many equal slices of time, which date a spike within the step.
pub(super) const STEP_SLICES: usize = 10;

/// The step that holds the instant `at`. Steps are counted from the Unix epoch.
pub(crate) fn step_index(at: f64, step: Duration) -> i64 {
    (at / step.as_secs_f64()).floor() as i64
}

/// The slice of its step that holds the instant `at`.
pub(super) fn slice_of(at: f64, step: Duration) -> usize {
    let steps = at / step.as_secs_f64();
    (((steps - steps.floor()) * STEP_SLICES as f64) as usize).min(STEP_SLICES - 1)
}

/// The events of one step.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Step {
    pub index: i64,
    pub total: f64,
    /// The greatest event time in the step.
    pub last_at: f64,
    /// The total, split by [`slice_of`].
    pub slices: [f64; STEP_SLICES],
    /// At most [`STEP_BINS`], in any order.
    pub bins: Vec<(String, f64)>,
    /// Once the step is full, the most that each bin may have counted before it got its slot.
    pub head_starts: Vec<f64>,
}
stored!(Step: index, total, last_at, slices, bins, head_starts);

impl Step {
    pub(crate) fn new(index: i64) -> Self {
        Self {
            index,
            ..Self::default()
        }
    }

    pub(crate) fn add(&mut self, step: Duration, at: f64, bin: &str, by: f64) {
        self.total += by;
        self.last_at = self.last_at.max(at);
        self.slices[slice_of(at, step)] += by;
        if let Some((_, count)) = self.bins.iter_mut().find(|(name, _)| name == bin) {
            *count += by;
        } else if self.bins.len() < STEP_BINS {
            self.bins.push((bin.to_owned(), by));
        } else {
            self.replace_smallest(bin, by);
        }
    }

    /// The Space-Saving rule: any bin with over one part in [`STEP_BINS`] of the total ends up
    /// named, however late it comes. A bin's count is only what it has had since.
    fn replace_smallest(&mut self, bin: &str, by: f64) {
        self.head_starts.resize(self.bins.len(), 0.0);
        let slots = self.bins.iter_mut().zip(&mut self.head_starts);
        let smallest = slots.min_by(|a, b| (a.0.1 + *a.1).total_cmp(&(b.0.1 + *b.1)));
        if let Some(((name, count), head_start)) = smallest {
            *head_start += *count;
            *count = by;
            bin.clone_into(name);
        }
    }

    /// The most that a bin may have had beyond what the step counted under its name.
    pub(super) fn most_unnamed(&self) -> f64 {
        self.head_starts.iter().copied().fold(0.0, f64::max)
    }

    /// Takes a bin out of the named ones. Its events stay in the total.
    pub(crate) fn erase_bin(&mut self, bin: &str) {
        if let Some(index) = self.bins.iter().position(|(name, _)| name == bin) {
            self.bins.remove(index);
            if index < self.head_starts.len() {
                self.head_starts.remove(index);
            }
        }
    }

    /// The event time by which the total had reached `line`.
    ///
    /// It is made of sums and a maximum, so neither the order of the events nor their batches
    /// change it.
    pub(super) fn reached_at(&self, line: f64, seconds: f64) -> f64 {
        let mut sum = 0.0;
        let slice = self.slices.iter().position(|count| {
            sum += count;
            sum >= line
        });
        let slices = slice.map_or(STEP_SLICES, |slice| slice + 1);
        let start = self.index as f64 * seconds;
        let end = start + seconds * slices as f64 / STEP_SLICES as f64;
        end.min(self.last_at).max(start)
    }
}
