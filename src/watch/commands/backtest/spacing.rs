//! Telling a table of totals whose rows are further apart than the step.

use std::time::Duration;

use crate::time::{WEEK_SECONDS, format_duration};

/// The first gaps are enough to tell, and take little memory.
const MOST_GAPS: usize = 10_000;
/// Fewer gaps could be chance.
const FEWEST_GAPS: usize = 3;
/// The steps to suggest, in seconds, for rows that come at about such an interval.
const ROUND_STEPS: [f64; 9] = [
    60.0,
    300.0,
    600.0,
    900.0,
    1_800.0,
    3_600.0,
    21_600.0,
    86_400.0,
    WEEK_SECONDS,
];
/// Gaps this close are the same. A job's start wanders, and a day may have 23 hours.
const TOLERANCE: f64 = 0.1;

/// The gaps between an input's different times.
#[derive(Default)]
pub(super) struct Spacing(Vec<f64>);

impl Spacing {
    pub(super) fn add(&mut self, gap: f64) {
        if gap > 0.0 && self.0.len() < MOST_GAPS {
            self.0.push(gap);
        }
    }

    /// A note for rows that are mostly two steps or more apart at even intervals, or mostly a dozen
    /// steps or more at any.
    pub(super) fn advice(&self, step: Duration) -> Option<String> {
        let mut gaps = self.0.clone();
        gaps.sort_by(f64::total_cmp);
        let usual = *gaps.get(gaps.len() / 2)?;
        let is_usual = |gap: &&f64| (**gap - usual).abs() <= TOLERANCE * usual;
        let is_even = 2 * gaps.iter().filter(is_usual).count() > gaps.len();
        let steps = (usual / step.as_secs_f64()).round();
        if gaps.len() < FEWEST_GAPS || steps < if is_even { 2.0 } else { 12.0 } {
            return None;
        }
        let mut round = ROUND_STEPS.iter();
        let fitting = if is_even {
            round.find(is_usual).copied().unwrap_or(usual.round())
        } else {
            round
                .find(|&&round| round >= usual)
                .copied()
                .unwrap_or(usual)
        };
        let written = |seconds: f64| format_duration(Duration::from_secs(seconds as u64));
        let advice = if fitting > WEEK_SECONDS {
            "no --step fits them, since the longest is 7d".to_owned()
        } else {
            format!("give --step {}", written(fitting))
        };
        Some(format!(
            "note: the rows are about {} apart, so most steps of {} are empty and little can be found; {advice}",
            written(if is_even { fitting } else { usual }),
            format_duration(step),
        ))
    }
}
