//! The constants that were chosen by measuring. `docs/explanation/detector-quality.md` shows what
//! halving and doubling each does.

use super::span::{DAY, HOUR};

/// They are the same for every distribution, and are values only so that a test can try others.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Tuning {
    /// The alarm line is this many times what a view reaches on an ordinary day. For normal noise
    /// that is about 6.5 standard deviations.
    pub margin: f64,
    /// A jump is measured from the mean of about this many steps, so that a slow error of the
    /// forecast is no part of it.
    pub jump_steps: f64,
    /// A shift gathers the evidence of about this many steps.
    pub shift_steps: f64,
    /// Where noise is one part in this many of the traffic, or more, the highest jumps of an
    /// ordinary day are noise too. In smoother traffic they are faults, however often they come.
    pub roughness: f64,
    /// A jump must go this share of the line beyond all that would be no surprise, such as the
    /// cycle an hour early. Those cases are rare, so they need less than the whole line.
    pub allowance: f64,
    /// A root must move by this share of its mean. Among millions of events, smaller moves are far
    /// beyond chance and of no interest.
    pub least_share: f64,
    /// It must also move by this share of its recent record, as it would to show on a chart.
    pub least_height: f64,
    /// A quiet series needs this many events for a jump, and thrice as many missing for a silence.
    pub least_events: f64,
    /// A view's peak sinks to that of calmer days over about this many, and a jump's over a fifth.
    pub peak_days: f64,
    /// With more recent alarms than this a series is taken to be noisy, and learns from them at once.
    pub storm: f64,
    /// The level is the mean of about this many seconds. Any less, and it would follow a weekend.
    pub level_memory: f64,
    /// Each slot of a cycle is the mean of about this many rounds.
    pub rounds: f64,
    /// The drift, which is how far the traffic has lately been from the forecast, is the mean of
    /// about this many seconds.
    pub drift_memory: f64,
    /// A departure that lasts this many seconds becomes the forecast.
    pub lasting: f64,
}

pub(super) const TUNING: Tuning = Tuning {
    margin: 2.35,
    jump_steps: 5.0,
    shift_steps: 8.0,
    roughness: 7.0,
    allowance: 0.7,
    least_share: 0.09,
    least_height: 0.2,
    least_events: 20.0,
    peak_days: 20.0,
    storm: 8.0,
    level_memory: 6.0 * DAY,
    rounds: 6.0,
    drift_memory: 6.0 * HOUR,
    lasting: 12.0 * HOUR,
};

#[cfg(test)]
thread_local! {
    pub(super) static TRIED: std::cell::Cell<&'static Tuning> = const { std::cell::Cell::new(&TUNING) };
}

/// The constants in force. Only a test can have others than [`TUNING`].
pub(super) fn tuning() -> &'static Tuning {
    #[cfg(test)]
    return TRIED.get();
    #[cfg(not(test))]
    &TUNING
}
