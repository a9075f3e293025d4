//! The steps that the detector is working on, and lengths of time in steps.

pub(super) const HOUR: f64 = 3_600.0;
pub(super) const DAY: f64 = 24.0 * HOUR;
pub(super) const WEEK: f64 = 7.0 * DAY;

/// No time zone is known, so whatever follows local time may come an hour early or late, as it does
/// when clocks change. A quarter more covers an edge in the middle of a half-hour.
pub(super) const CLOCK_CHANGE: f64 = 1.25 * HOUR;

/// However long a step is, nothing is measured over fewer than this many.
pub(super) const FEWEST_STEPS: u8 = 8;

/// One step, or a run of empty steps that are judged together.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub index: i64,
    pub steps: i64,
    /// The length of one step.
    pub seconds: f64,
}

impl Span {
    pub(super) fn count(&self) -> f64 {
        self.steps as f64
    }

    pub(super) fn end_index(&self) -> i64 {
        self.index + self.steps
    }

    pub(super) fn time_of(&self, index: i64) -> f64 {
        index as f64 * self.seconds
    }

    pub(super) fn middle(&self) -> f64 {
        (self.index as f64 + self.count() / 2.0) * self.seconds
    }

    /// A duration in steps, but at least [`FEWEST_STEPS`].
    pub(super) fn steps_in(&self, seconds: f64) -> f64 {
        (seconds / self.seconds).max(FEWEST_STEPS.into())
    }

    /// The span's weight in a running mean of about so many steps.
    pub(super) fn weight(&self, steps: f64) -> f64 {
        self.count() / (steps.max(1.0) + self.count() - 1.0)
    }
}
