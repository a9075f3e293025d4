//! The core of the HTTP client: sending a request, retrying it, and batching events. Each subject's
//! `client` module adds its own calls to [`Client`].

mod body_limit;
pub(crate) mod buffer;
mod clock;
mod early_answer;
mod error;
pub(crate) mod exchange;
pub(crate) mod increments;
#[cfg(feature = "cli")]
pub(crate) mod receiver;
pub(crate) mod retry;
pub(crate) mod route;

use std::fmt;
use std::time::Duration;

pub use error::{Error, ErrorKind, Result};
use retry::LONGEST_RETRY;

/// A longer timeout could overflow the clock.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(86_400);

/// A client of one server. Clones are cheap, and share their connections.
#[derive(Clone)]
#[must_use]
pub struct Client {
    agent: ureq::Agent,
    url: String,
    token: Option<String>,
    pub(crate) timeout: Duration,
    retry_for: Duration,
    /// Is told of a call's first failure, if the call goes on.
    on_retry: Option<fn(&Error)>,
    pub(crate) body_limit: body_limit::BodyLimit,
    skips_invalid: bool,
}

impl Client {
    /// A client of the server at an `http://` or `https://` URL, which may end in a path if a proxy
    /// serves it under one. Nothing is sent yet.
    pub fn new(url: &str) -> Self {
        let scheme = if url.contains("://") { "" } else { "http://" };
        let url = format!("{scheme}{}", url.trim_end_matches('/'));
        Self {
            agent: crate::transport::exchange::agent(&url),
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
