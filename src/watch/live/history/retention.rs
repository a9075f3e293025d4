//! How far back a history reaches, and how finely.

use std::time::Duration;

use crate::limits::HISTORY_STEPS;

const HOUR: f64 = 3_600.0;
const DAY: f64 = 24.0 * HOUR;
/// The reach of the coarse rows: a week, and the day that is compared with the same day then.
const COARSE_SECONDS: f64 = 8.0 * DAY;
/// With longer steps, an hour has too few of them for its sum to save enough bytes.
const LONGEST_STEP_OF_AN_HOUR: f64 = 20.0 * 60.0;
/// A coarse row then has this many, or a day.
const LONG_STEPS_IN_A_ROW: f64 = 3.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Retention {
    pub(super) step: Duration,
    /// The steps that `keep_history` asks for.
    pub(super) kept_steps: i64,
    /// The steps in a coarse row. Coarse rows are counted from the Unix epoch, as steps are.
    pub(super) coarse_steps: i64,
    /// Whoever keeps less than a day has asked for nothing older.
    pub(super) has_coarse_rows: bool,
}

impl Retention {
    pub(crate) fn new(step: Duration, keep_history: Duration) -> Self {
        let seconds = step.as_secs_f64();
        let coarse_steps = if seconds <= LONGEST_STEP_OF_AN_HOUR {
            HOUR / seconds
        } else {
            (DAY / seconds).clamp(1.0, LONG_STEPS_IN_A_ROW)
        };
        let kept_steps = keep_history.div_duration_f64(step).ceil() as i64;
        Self {
            step,
            kept_steps: kept_steps.min(HISTORY_STEPS as i64),
            coarse_steps: coarse_steps as i64,
            has_coarse_rows: keep_history.as_secs_f64() >= DAY,
        }
    }

    pub(super) fn seconds(&self) -> f64 {
        self.step.as_secs_f64()
    }

    /// The start of the coarse row that holds a step.
    pub(super) fn round_down(&self, index: i64) -> i64 {
        index - index.rem_euclid(self.coarse_steps)
    }

    pub(super) fn round_up(&self, index: i64) -> i64 {
        self.round_down(index + self.coarse_steps - 1)
    }

    /// The oldest step that has a row of its own, once `newest` has begun. Beside coarse rows they
    /// reach an hour further, so that the last hour has the same edges as its twin of yesterday.
    pub(super) fn first_step(&self, newest: i64) -> i64 {
        let first = newest - self.kept_steps;
        if self.has_coarse_rows {
            self.round_down(first - (HOUR / self.seconds()).ceil() as i64)
        } else {
            first
        }
    }

    /// The oldest step that is in a coarse row.
    pub(super) fn first_coarse_step(&self, newest: i64) -> i64 {
        self.round_down(newest - (COARSE_SECONDS / self.seconds()).ceil() as i64)
    }
}
