//! Whether Redis can be used, logged once at each end of an outage.

use std::sync::Mutex;
use std::time::Instant;

use prometheus_client::metrics::gauge::Gauge;

use crate::error::Error;
use crate::support::sync::lock;

pub(super) struct Health {
    down_since: Mutex<Option<Instant>>,
    up: Gauge,
}

impl Health {
    pub(super) fn new(up: Gauge) -> Self {
        let down_since = Mutex::default();
        Self { down_since, up }
    }

    pub(super) fn failed(&self, cause: &Error) {
        let mut down_since = lock(&self.down_since);
        if down_since.is_none() {
            *down_since = Some(Instant::now());
            self.up.set(0);
            tracing::error!(%cause, "Redis is unavailable");
        }
    }

    /// Records an outage, and returns the error for a request that changed nothing. The kind is
    /// always `Unavailable`, since wrong settings are not the fault of the request.
    pub(super) fn outage(&self, cause: Error) -> Error {
        self.failed(&cause);
        Error::unavailable(cause.to_string())
    }

    /// Ends the outage, unless the probe began before it did. Requests never end an outage,
    /// because a full Redis still answers reads, and the log would flip at each of them.
    pub(super) fn probe_passed(&self, begun: Instant) {
        let mut down_since = lock(&self.down_since);
        if let Some(since) = down_since.take_if(|since| *since < begun) {
            let seconds = since.elapsed().as_millis() as f64 / 1e3;
            tracing::info!(seconds, "Redis is available again");
        }
        self.up.set(i64::from(down_since.is_none()));
    }
}
