//! The library's operations on watches.

use super::Service;
use crate::error::Result;
use crate::watch::detector::{Anomaly, History};
use crate::watch::service::{AnomalyOptions, HistoryOptions};

impl Service {
    /// The anomalies of all watched distributions, the highest score first.
    ///
    /// # Errors
    /// If the options are invalid.
    pub async fn anomalies(&self, options: &AnomalyOptions) -> Result<Vec<Anomaly>> {
        let memory = self.memory.reservation();
        self.watches.anomalies(options, &memory).await
    }

    /// The recent steps of a watched distribution, each beside what was expected. The last may
    /// still be open, and steps that an outage hid are left out.
    ///
    /// # Errors
    /// If there is no such distribution, or it is not watched.
    pub async fn history(&self, name: &str, options: &HistoryOptions) -> Result<History> {
        let memory = self.memory.reservation();
        self.watches.history(name, options, &memory).await
    }

    /// Visits every watched distribution that is due, and returns once none is. That takes at least
    /// a second, unless the clock is set by hand.
    ///
    /// A service does this by itself several times a second. Call it where the next line must see
    /// the result, as after a backfill or a jump of a [`ManualClock`](crate::ManualClock).
    /// Other instances may still be busy with their share.
    ///
    /// # Errors
    /// If Redis cannot be used.
    pub async fn catch_up(&self) -> Result<()> {
        self.watches.catch_up().await
    }
}
