//! The client and its settings.

use std::fmt;
use std::time::Duration;

use super::agent::agent;
use super::error::Error;
use super::json_lines::BodyLimit;
use super::retry::{LONGEST_RETRY, RetryPolicy};

/// A longer timeout could overflow the clock.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(86_400);

/// A client of one server. Clones are cheap, and share their connections.
#[derive(Clone)]
#[must_use]
pub struct Client {
    pub(super) agent: ureq::Agent,
    pub(super) url: String,
    pub(super) token: Option<String>,
    pub(crate) retry: RetryPolicy,
    pub(crate) body_limit: BodyLimit,
    pub(super) skips_invalid: bool,
}

impl Client {
    /// A client of the server at an `http://` or `https://` URL, which may end in a path if a proxy
    /// serves it under one. Nothing is sent yet.
    pub fn new(url: &str) -> Self {
        let scheme = if url.contains("://") { "" } else { "http://" };
        let url = format!("{scheme}{}", url.trim_end_matches('/'));
        Self {
            agent: agent(&url),
            url,
            token: None,
            retry: RetryPolicy::default(),
            body_limit: BodyLimit::new(),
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
        self.retry.timeout = timeout.clamp(Duration::from_millis(1), LONGEST_TIMEOUT);
        self
    }

    /// How long a call is retried after its first failure: a minute unless set, and at most five.
    pub fn retry_for(mut self, duration: Duration) -> Self {
        self.retry.retry_for = duration.min(LONGEST_RETRY);
        self
    }

    #[cfg(feature = "cli")]
    pub(crate) fn on_retry(mut self, report: fn(&Error)) -> Self {
        self.retry.on_retry = Some(report);
        self
    }

    /// Whether an invalid event is left out and listed in the [`Receipt`](super::Receipt). Unless
    /// this is set, it fails its whole batch.
    pub fn skip_invalid(mut self, skips: bool) -> Self {
        self.skips_invalid = skips;
        self
    }

    /// The URL without any password that it holds.
    pub(super) fn shown_url(&self) -> &str {
        self.url.rsplit('@').next().unwrap_or_default()
    }
}

impl fmt::Debug for Client {
    /// Leaves out the token, and any password in the URL.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = out.debug_struct("Client");
        out.field("url", &self.shown_url()).finish_non_exhaustive()
    }
}
