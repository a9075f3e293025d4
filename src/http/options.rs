//! How the HTTP server is set up.

use std::fmt;
use std::time::Duration;

/// Who may call the server, and how much it takes on. By default it is open to all.
#[derive(Clone)]
#[must_use]
pub struct Options {
    pub(super) write_token: Option<String>,
    pub(super) read_token: Option<String>,
    pub(super) cors_origins: Vec<String>,
    pub(super) max_connections: usize,
    pub(super) request_timeout: Duration,
    pub(super) drain_timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            write_token: None,
            read_token: None,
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

    /// Makes writes need this Bearer token. It serves for reads too.
    pub fn write_token(mut self, token: impl Into<String>) -> Self {
        self.write_token = Some(token.into());
        self
    }

    /// Makes reads need this Bearer token or the write token. With no write token, it shuts
    /// out all writes.
    pub fn read_token(mut self, token: impl Into<String>) -> Self {
        self.read_token = Some(token.into());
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
