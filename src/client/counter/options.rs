//! How a counter is set up.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::report::{Dropped, OnDrop};
use crate::limits::MIB;
use crate::transport::buffer::BufferSettings;

/// The settings of a [`Counter`](super::Counter).
#[derive(Clone)]
#[must_use]
pub struct CounterOptions {
    pub(super) buffer: BufferSettings,
    pub(super) adds_times: bool,
    pub(super) close_timeout: Duration,
    pub(super) on_drop: Option<OnDrop>,
}

impl Default for CounterOptions {
    fn default() -> Self {
        Self {
            buffer: BufferSettings {
                capacity_bytes: 16 * MIB,
                interval: Duration::ZERO,
                waits_when_full: false,
                salvages: true,
            },
            adds_times: true,
            close_timeout: Duration::from_secs(10),
            on_drop: None,
        }
    }
}

impl CounterOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The memory for events that wait; 16 MiB unless set. An event takes its JSON and 40 bytes.
    pub fn capacity_bytes(mut self, bytes: usize) -> Self {
        self.buffer.capacity_bytes = bytes;
        self
    }

    /// How long an event waits for others before it is sent. Unless this is set, an idle counter
    /// sends it at once, and events that come meanwhile go together in the next request.
    pub fn interval(mut self, interval: Duration) -> Self {
        self.buffer.interval = interval;
        self
    }

    /// Whether a caller waits for room, for as long as an outage lasts. Unless this is set, an
    /// event that finds none is dropped.
    pub fn wait_when_full(mut self, waits: bool) -> Self {
        self.buffer.waits_when_full = waits;
        self
    }

    /// Whether an event with no time gets that at which it was added, as it does unless this is
    /// turned off. A distribution under goforget's linear rule takes no times.
    pub fn add_times(mut self, adds: bool) -> Self {
        self.adds_times = adds;
        self
    }

    /// How long closing or dropping the counter waits for the server; ten seconds unless set.
    pub fn close_timeout(mut self, timeout: Duration) -> Self {
        self.close_timeout = timeout;
        self
    }

    /// Calls `report` for every drop, instead of a warning through `tracing`. It runs on the caller's
    /// thread or the sending one, so it should be quick, and must not call the counter.
    pub fn on_drop(mut self, report: impl Fn(&Dropped) + Send + Sync + 'static) -> Self {
        self.on_drop = Some(Arc::new(report));
        self
    }
}

impl fmt::Debug for CounterOptions {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = out.debug_struct("CounterOptions");
        out.field("buffer", &self.buffer).finish_non_exhaustive()
    }
}
