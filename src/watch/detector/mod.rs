//! The anomaly detector: what is normal for a distribution, and the episodes that depart from it.
//!
//! It does no I/O and reads no clock, so the service and `backtest` get the same anomalies from the
//! same steps. `docs/explanation/detector.md` explains the method.

mod anomaly;
mod bin;
mod bins;
pub(crate) mod codec;
mod cycle;
mod departure;
mod episode;
mod episodes;
mod forecast;
mod habits;
mod learning;
mod lines;
mod model;
mod pauses;
mod precedents;
mod rating;
mod rhythm;
mod row;
mod ruling;
mod running;
mod series;
mod source;
mod span;
mod step;
mod stepping;
#[cfg(test)]
mod tests;
mod total;
mod tuning;
mod upgrade;

pub(crate) use anomaly::Report;
pub use anomaly::{Anomaly, AnomalyBin, AnomalyEnd, AnomalyKind, History, HistoryStep};
pub(crate) use row::{Figures, LISTED_BINS, ROW_BINS, Row, RowBin, rounded};
pub(crate) use ruling::Ruling;
pub(crate) use step::{STEP_BINS, Step, step_index};
pub(crate) use stepping::Detector;
