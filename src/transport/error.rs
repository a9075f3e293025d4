//! Why a call failed, and what may have happened all the same.

use std::time::Duration;

/// Where a call failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The client's URL or token cannot be put in a request.
    InvalidSettings,
    /// A value, or an export, is malformed. The client saw that itself.
    InvalidInput,
    /// The server could not be reached, or its answer was lost.
    NoAnswer,
    /// The server, or a proxy in front of it, answered with an error: see [`Error::code`].
    Refused,
    /// The caller's own reader or writer failed.
    Io(std::io::ErrorKind),
}

/// A failed call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    status: Option<u16>,
    code: Option<String>,
    in_doubt: bool,
    pub(super) events_done: usize,
    /// The pause that a refusal asked for, or zero.
    pub(super) retry_after: Duration,
    /// Whether a peer took the connection, and then fell silent or closed it.
    pub(crate) is_answer_lost: bool,
}

/// The result of a call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Where the call failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The HTTP status of a refusal.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// The server's stable code for a refusal, such as `not_found`. A proxy gives none.
    pub fn code(&self) -> Option<&str> {
        self.code.as_deref()
    }

    /// Whether the failed request may have been carried out, in whole or in part.
    pub fn is_outcome_unknown(&self) -> bool {
        self.in_doubt
    }

    /// For [`Client::submit`](super::Client::submit): how many events, from the first, were counted
    /// or skipped before the batch that failed.
    pub fn events_done(&self) -> usize {
        self.events_done
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            status: None,
            code: None,
            in_doubt: false,
            events_done: 0,
            retry_after: Duration::ZERO,
            is_answer_lost: false,
        }
    }

    pub(super) fn refused(status: u16, code: Option<String>, message: String) -> Self {
        // After a conflict of idempotency keys, the request's other distributions may be counted.
        let in_doubt = match code.as_deref() {
            Some("unavailable") => false,
            Some("idempotency_conflict") => true,
            _ => status >= 500,
        };
        Self {
            status: Some(status),
            code,
            in_doubt,
            ..Self::new(ErrorKind::Refused, message)
        }
    }

    /// `action` completes "cannot …".
    pub(crate) fn io(action: &str, error: &std::io::Error) -> Self {
        Self::new(
            ErrorKind::Io(error.kind()),
            format!("cannot {action}: {error}"),
        )
    }

    pub(super) fn with_doubt(self, in_doubt: bool) -> Self {
        Self { in_doubt, ..self }
    }

    /// Whether the same request could succeed later.
    pub(super) fn is_transient(&self) -> bool {
        self.kind == ErrorKind::NoAnswer || matches!(self.status, Some(429 | 502..))
    }
}

impl From<crate::error::Error> for Error {
    fn from(error: crate::error::Error) -> Self {
        Self::new(ErrorKind::InvalidInput, error.to_string())
    }
}
