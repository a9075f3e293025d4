//! A blocking client for a `forgettable` server. It needs neither Redis nor a runtime, and has the
//! same operations, options and results as the [`Service`](crate::Service).
//!
//! ```toml
//! forgettable = { path = "../forgettable", default-features = false, features = ["client"] }
//! ```
//!
//! Any text is safe as a name, `..` and `a/b` too. `examples/client.rs` is a whole program.
//!
//! ```no_run
//! use forgettable::ReadOptions;
//! use forgettable::client::{Client, Event};
//!
//! let client = Client::new("http://127.0.0.1:8080").token("secret");
//! let clicks = ["US", "JP", "US"].map(|country| Event::new("country", country));
//! client.submit(clicks)?;
//! let top = client.read("country", &ReadOptions::new().top(10))?;
//! println!("{} clicks from the US", top.count("US"));
//!
//! // A refusal has the server's code.
//! let error = client.policy("nothing").unwrap_err();
//! assert_eq!(error.code(), Some("not_found"));
//! # Ok::<(), forgettable::client::Error>(())
//! ```
//!
//! # Retries
//!
//! Events are sent in batches, each under an idempotency key of its own. A batch that meets an
//! outage or loses its answer is sent again, and is still counted once. Any other call waits out a
//! 429 or a 503, and a proxy's 502 or 504 where that is safe. After a 413, as from a proxy, events
//! and imports go on in smaller batches. A body of over 64 KiB is sent with `Expect: 100-continue`,
//! so that such a refusal comes first.
//!
//! If a batch still fails, [`Error::events_done`] says where to go on, and
//! [`Error::is_outcome_unknown`] whether that batch may have been counted.
//!
//! # Counting in the background
//!
//! A [`Counter`] takes one event or click at a time and returns at once, so a request handler can
//! call it, an async one too. A thread of its own sends the batches.
//!
//! ```no_run
//! use forgettable::Feedback;
//! use forgettable::client::{Client, CounterOptions, Event};
//!
//! let options = CounterOptions::new().on_drop(|dropped| {
//!     eprintln!("lost {} events: {}", dropped.events.len(), dropped.message);
//! });
//! let counter = Client::new("http://127.0.0.1:8080").counter(options)?;
//! counter.increment("category", "music", 1.0);
//! counter.add(Event::new("category", "news").actor("ann"));
//! counter.feedback("videos", Feedback::click("song").viewer("ann"));
//! assert_eq!(counter.close().dropped, 0);
//! # Ok::<(), forgettable::client::Error>(())
//! ```
//!
//! - An idle counter sends an event at once. Those that come meanwhile go together in the next
//!   request, at least 50 ms later.
//! - Each event is counted once, or reported as dropped with a [`DropReason`]. A bad event, or a
//!   distribution that refuses its events, costs no other event.
//! - Events are not summed. They arrive in order, with their own times and actors, so a delay does
//!   not look like a burst. Times are corrected to the server's clock, which is read once a minute.
//! - A batch that certainly was not counted is kept through an outage of any length. One that may
//!   have been is given up after [`Client::retry_for`], because the server forgets a key after ten
//!   minutes.
//!
//! Dropping a counter closes it. Rust drops nothing in a `static`, at `process::exit` or at a signal
//! that the program does not handle, so call [`Counter::close`] in your shutdown code.
//!
//! # Pages
//!
//! Listing and the operations by pattern do a page at a time.
//!
//! ```no_run
//! use forgettable::MatchOptions;
//!
//! # let client = forgettable::client::Client::new("http://127.0.0.1:8080");
//! let mut next = Some(MatchOptions::new("example:*"));
//! while let Some(options) = next {
//!     let page = client.delete_matching(&options)?;
//!     println!("deleted {}", page.matched);
//!     next = page.cursor.map(|cursor| options.cursor(cursor));
//! }
//! # Ok::<(), forgettable::client::Error>(())
//! ```

mod body_limit;
pub(crate) mod buffer;
mod catalogs;
mod clock;
mod counter;
mod distributions;
mod early_answer;
mod error;
mod feeds;
mod increments;
mod patterns;
#[cfg(feature = "cli")]
pub(crate) mod receiver;
mod retry;
mod route;
mod transfer;
mod transport;
mod watch;

use std::fmt;
use std::time::Duration;

pub(crate) use body_limit::Lines;
pub use counter::{Counter, CounterOptions, CounterTotals, DropReason, Dropped};
pub use error::{Error, ErrorKind, Result};
pub use feeds::Feed;
pub use increments::{Event, Receipt};
pub(crate) use retry::LONGEST_RETRY;
pub(crate) use transfer::Importer;

pub use crate::api::{Imported, Skipped};

/// A longer timeout could overflow the clock.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(86_400);

/// A client of one server. Clones are cheap, and share their connections.
#[derive(Clone)]
#[must_use]
pub struct Client {
    agent: ureq::Agent,
    url: String,
    token: Option<String>,
    timeout: Duration,
    retry_for: Duration,
    /// Is told of a call's first failure, if the call goes on.
    on_retry: Option<fn(&Error)>,
    body_limit: body_limit::BodyLimit,
    skips_invalid: bool,
}

impl Client {
    /// A client of the server at an `http://` or `https://` URL, which may end in a path if a proxy
    /// serves it under one. Nothing is sent yet.
    pub fn new(url: &str) -> Self {
        let scheme = if url.contains("://") { "" } else { "http://" };
        let url = format!("{scheme}{}", url.trim_end_matches('/'));
        Self {
            agent: transport::agent(&url),
            url,
            token: None,
            timeout: Duration::from_secs(30),
            retry_for: Duration::from_secs(60),
            on_retry: None,
            body_limit: body_limit::BodyLimit::new(),
            skips_invalid: false,
        }
    }

    /// Sends this Bearer token with every request.
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.token = Some(token.into());
        self
    }

    /// How long the server may be silent: 30 seconds unless set, and at most a day. A large request
    /// and an export get up to four times as long. A transfer that keeps moving has no limit.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout.clamp(Duration::from_millis(1), LONGEST_TIMEOUT);
        self
    }

    /// How long a call is retried after its first failure: a minute unless set, and at most five.
    pub fn retry_for(mut self, duration: Duration) -> Self {
        self.retry_for = duration.min(LONGEST_RETRY);
        self
    }

    #[cfg(feature = "cli")]
    pub(crate) fn on_retry(mut self, report: fn(&Error)) -> Self {
        self.on_retry = Some(report);
        self
    }

    /// Whether an invalid event is left out and listed in the [`Receipt`]. Unless this is set, it
    /// fails its whole batch.
    pub fn skip_invalid(mut self, skips: bool) -> Self {
        self.skips_invalid = skips;
        self
    }
}

impl fmt::Debug for Client {
    /// Leaves out the token, and any password in the URL.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = out.debug_struct("Client");
        out.field("url", &self.shown_url()).finish_non_exhaustive()
    }
}
