//! How the HTTP server is set up.

use std::fmt;
use std::time::Duration;

use super::hosts::AllowedHosts;
use super::tokens::{Right, Token, Tokens};

/// Who may call the server, and how much it takes on. By default it is open to all who reach it
/// as `localhost` or by an IP address.
#[derive(Clone)]
#[must_use]
pub struct Options {
    pub(super) tokens: Tokens,
    pub(super) hosts: AllowedHosts,
    pub(super) cors_origins: Vec<String>,
    pub(super) max_connections: usize,
    pub(super) request_timeout: Duration,
    pub(super) drain_timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tokens: Tokens::default(),
            hosts: AllowedHosts::default(),
            cors_origins: Vec::new(),
            max_connections: 4_096,
            request_timeout: Duration::from_secs(20),
            drain_timeout: Duration::from_secs(8),
        }
    }
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a token. Once there is any, only [`Right::Read`] can be had without one, and only
    /// while no token lists it. A secret that is given twice holds the rights of both.
    pub fn token(mut self, token: Token) -> Self {
        self.tokens.add(token);
        self
    }

    /// Adds a token that holds [`Right::Write`] on every name.
    pub fn write_token(self, token: impl Into<String>) -> Self {
        self.token(Token::new(token, [Right::Write]))
    }

    /// Adds a token that holds [`Right::Read`] on every name, so that reads need a token.
    pub fn read_token(self, token: impl Into<String>) -> Self {
        self.token(Token::new(token, [Right::Read]))
    }

    /// Answers requests that have no token under this `Host` too, on any port. It may be a glob,
    /// such as `*.example.com`. Other names are refused, against DNS rebinding.
    pub fn allow_host(mut self, host: impl AsRef<str>) -> Self {
        self.hosts.add(host.as_ref());
        self
    }

    /// Lets pages from an origin such as `https://example.com`, or from any with `*`, call it.
    pub fn cors_origin(mut self, origin: impl Into<String>) -> Self {
        self.cors_origins
            .push(origin.into().trim_end_matches('/').to_owned());
        self
    }

    /// Further connections get a 503; 4,096 unless set, and at most a million.
    pub fn max_connections(mut self, connections: usize) -> Self {
        self.max_connections = connections.clamp(1, 1_000_000);
        self
    }

    /// How long a client may idle, take over a header, or stall in a body; 20 s unless set, and
    /// at most a day.
    pub fn request_timeout(mut self, timeout: Duration) -> Self {
        self.request_timeout = timeout.min(Duration::from_secs(86_400));
        self
    }

    /// How long requests under way get to finish at shutdown; 8 s unless set.
    pub fn drain_timeout(mut self, timeout: Duration) -> Self {
        self.drain_timeout = timeout;
        self
    }
}

impl fmt::Debug for Options {
    /// Leaves out the tokens.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = out.debug_struct("Options");
        out.field("cors_origins", &self.cors_origins)
            .finish_non_exhaustive()
    }
}
