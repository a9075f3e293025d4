//! The detector's quality, on synthetic traffic and on the Numenta Anomaly Benchmark.

mod contract;
mod false_alarms;
mod faults;
mod habits;
#[cfg(feature = "server")]
mod nab;
mod traffic;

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
