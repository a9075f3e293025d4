//! The anomaly detector: what is normal for a distribution, and the episodes that depart from it.
//!
//! It does no I/O and reads no clock, so the service and `backtest` get the same anomalies from the
//! same steps. `docs/explanation/detector.md` explains the method.

mod anomaly;
pub(crate) mod codec;
mod episode;
mod forecast;
mod habits;
mod mix;
mod model;
mod noise;
mod season;
mod step;
mod stepping;
#[cfg(test)]
mod tests;
mod tuning;
mod volume;

pub use anomaly::{Anomaly, AnomalyBin, AnomalyEnd, AnomalyKind, History, HistoryStep};
pub(crate) use anomaly::{Report, Row};
pub(crate) use step::{STEP_BINS, Step, step_index};
pub(crate) use stepping::Detector;
