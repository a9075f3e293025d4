//! The detector's quality, on synthetic traffic and on labelled real series.

mod beginnings;
mod bins;
mod contract;
mod false_alarms;
mod faults;
mod habits;
mod jobs;
#[cfg(feature = "server")]
mod labelled;
mod planted;
#[cfg(feature = "server")]
mod real;
mod traffic;
mod upgrade;

use std::time::Duration;

use super::{Anomaly, Detector, Report, Step};

const FIVE_MINUTES: Duration = Duration::from_secs(300);

/// The last state of each anomaly in these steps.
fn anomalies(step: Duration, steps: &[Step]) -> Vec<Anomaly> {
    let (mut detector, mut out) = (Detector::new(step), Report::without_rows());
    for step in steps {
        detector.close("d", step, &mut out);
    }
    out.anomalies
}

/// A line for each anomaly, for the message of a test that fails.
fn lines(found: &[Anomaly]) -> String {
    let day = |at: f64| (at - traffic::START) / super::span::DAY;
    let line = |one: &Anomaly| {
        let bins: Vec<_> = one.bins.iter().map(|bin| &bin.bin).collect();
        format!(
            "\n{} on day {:.3} until {:.3?}: {} against {}, {bins:?}",
            one.kind,
            day(one.started_at),
            one.ended_at.map(day),
            one.observed,
            one.expected,
        )
    };
    found.iter().map(line).collect()
}
