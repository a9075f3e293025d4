//! The commands for watches.

pub(crate) mod anomalies;
pub(crate) mod backtest;
pub(crate) mod incidents;
pub(crate) mod window;
