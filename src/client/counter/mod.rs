//! Counting single events without waiting for the server.

mod options;
mod report;

use std::fmt;
use std::time::Duration;

pub use options::CounterOptions;
use report::Reporter;
pub use report::{CounterTotals, DropReason, Dropped};

use crate::api::json::to_json;
use crate::counts::client::{Event, increments_target, server_clock};
use crate::feeds::api::feedback::FeedbackEvent;
use crate::feeds::client::feedback_target;
use crate::feeds::model::learning::Feedback;
use crate::transport::buffer::{Buffer, Rejection, Target};
use crate::transport::{Client, Result};

/// No valid event is this long, even if every character in it is escaped.
const LONGEST_EVENT_BYTES: usize = 64 * 1024;

/// Takes events one at a time, and sends them in batches from a thread of its own.
///
/// ```no_run
/// use forgettable::client::{Client, CounterOptions};
///
/// let counter = Client::new("http://127.0.0.1:8080").counter(CounterOptions::new())?;
/// counter.increment("country", "US", 1.0);
/// assert_eq!(counter.close().dropped, 0);
/// # Ok::<(), forgettable::client::Error>(())
/// ```
///
/// Each event is counted once or reported as dropped. Events keep their order, and the time at
/// which they were added. Threads and async tasks can share a counter, by reference or in an `Arc`.
///
/// Dropping it closes it. A counter in a `static` is never dropped, so call [`Counter::close`].
pub struct Counter {
    buffer: Buffer<Reporter>,
    increments: Target,
    adds_times: bool,
    close_timeout: Duration,
}

impl Client {
    /// Starts a [`Counter`]. An invalid event never fails the others in its batch.
    ///
    /// # Errors
    /// If the system cannot start a thread.
    pub fn counter(&self, options: CounterOptions) -> Result<Counter> {
        let client = self.clone().skip_invalid(true);
        let reporter = Reporter::new(options.on_drop);
        Ok(Counter {
            buffer: Buffer::start(client, server_clock(), options.buffer, reporter)?,
            increments: increments_target(),
            adds_times: options.adds_times,
            close_timeout: options.close_timeout,
        })
    }
}

impl Counter {
    /// Adds `by` to a bin.
    pub fn increment(&self, distribution: &str, bin: &str, by: f64) {
        self.add(Event::new(distribution, bin).by(by));
    }

    /// Adds an event, which may have a time or an actor.
    pub fn add(&self, Event(event): Event) {
        self.push(
            &self.increments,
            &to_json(&event),
            event.by,
            event.at.is_some(),
        );
    }

    /// Adds something that a viewer did. The catalog must exist by the time it is sent.
    pub fn feedback(&self, catalog: &str, event: Feedback) {
        let json = to_json(&FeedbackEvent::of(&event));
        self.push(
            &feedback_target(catalog),
            &json,
            Some(event.by),
            event.at.is_some(),
        );
    }

    fn push(&self, target: &Target, json: &[u8], by: Option<f64>, has_time: bool) {
        let reporter = self.buffer.listener();
        reporter.count_added();
        // A `by` that is not finite would reach the server as null, which means 1.
        let (reason, message) = if by.is_some_and(|by| !by.is_finite()) {
            (DropReason::Invalid, "by is not a finite number")
        } else if json.len() > LONGEST_EVENT_BYTES {
            (DropReason::Invalid, "the event is over 64 KiB long")
        } else {
            let needs_time = self.adds_times && !has_time;
            match self.buffer.push(target, json, (), needs_time) {
                Ok(()) => return,
                Err(Rejection::Full) => (DropReason::Full, "the buffer is full"),
                Err(Rejection::Stopped) => (DropReason::Closed, "the counter is closed"),
            }
        };
        reporter.drop_events(target, [json], reason, message);
    }

    /// Sends all that has been added, and waits until each event is counted or dropped. Returns false
    /// if that took longer than `timeout`; the sending then goes on.
    pub fn flush(&self, timeout: Duration) -> bool {
        self.buffer.flush(timeout)
    }

    /// What has become of the events so far.
    pub fn totals(&self) -> CounterTotals {
        self.buffer.listener().totals()
    }

    /// Flushes for up to [`CounterOptions::close_timeout`], and drops what is left, as it will
    /// any event that is added later.
    pub fn close(&self) -> CounterTotals {
        self.flush(self.close_timeout);
        let left = self.buffer.stop(Duration::ZERO);
        self.buffer.listener().drop_unsettled(&left);
        self.totals()
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        self.close();
    }
}

impl fmt::Debug for Counter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = out.debug_struct("Counter");
        out.field("totals", &self.totals()).finish_non_exhaustive()
    }
}
