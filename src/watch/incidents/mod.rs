//! Incidents: the anomalies of one cause, and what people say of them.
//!
//! It does no I/O and reads no clock, so the service and `backtest` group the same anomalies alike.

mod incident;

pub use incident::{Incident, Verdict};
