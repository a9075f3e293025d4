//! The one error type that callers see.

use std::fmt;

/// What went wrong, in terms that a caller can act on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A value is malformed or out of range. Nothing was changed.
    InvalidInput,
    /// The request holds more than a limit allows. Nothing was changed.
    TooLarge,
    /// There is no such distribution, bin, catalog, item, block or viewer.
    NotFound,
    /// The idempotency key was already used for other events.
    IdempotencyConflict,
    /// Trending was asked of a distribution that keeps no baseline.
    NoBaseline,
    /// A history was asked of a distribution that is not watched.
    NotWatched,
    /// A window was asked for a time of which the history has nothing.
    OutsideHistory,
    /// The distribution's law of decay does not allow the operation.
    WrongLaw,
    /// One of our keys holds a value that something else wrote. It was left alone.
    ForeignValue,
    /// One of our keys was written by a later release. It was left alone.
    NewerFormat,
    /// Redis is away, full or overloaded, or the memory budget is spent. Nothing was changed, so it
    /// is safe to try again.
    Unavailable,
    /// Some or all of the write may have been stored.
    OutcomeUnknown,
}

impl ErrorKind {
    /// The stable name under which the HTTP interface reports this kind.
    pub fn code(self) -> &'static str {
        match self {
            Self::InvalidInput => "invalid_input",
            Self::TooLarge => "too_large",
            Self::NotFound => "not_found",
            Self::IdempotencyConflict => "idempotency_conflict",
            Self::NoBaseline => "no_baseline",
            Self::NotWatched => "not_watched",
            Self::OutsideHistory => "outside_history",
            Self::WrongLaw => "wrong_law",
            Self::ForeignValue => "foreign_value",
            Self::NewerFormat => "newer_format",
            Self::Unavailable => "unavailable",
            Self::OutcomeUnknown => "outcome_unknown",
        }
    }
}

/// A failure: a [kind](Error::kind) for programs and a message for people.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    over_budget: bool,
}

/// The result of most operations in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self {
            kind,
            message,
            over_budget: false,
        }
    }

    pub(crate) fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, message)
    }

    pub(crate) fn too_large(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::TooLarge, message)
    }

    pub(crate) fn no_distribution(name: &str) -> Self {
        let name = quoted(name);
        Self::not_found(format!(
            "there is no distribution {name}; an increment creates it"
        ))
    }

    pub(crate) fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub(crate) fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    /// The memory budget has no room now, but may have soon.
    pub(crate) fn over_budget(message: impl Into<String>) -> Self {
        Self {
            over_budget: true,
            ..Self::unavailable(message)
        }
    }

    pub(crate) fn is_over_budget(&self) -> bool {
        self.over_budget
    }

    /// Whether Redis was away or overloaded, so that other requests are likely to fail too.
    pub(crate) fn is_outage(&self) -> bool {
        matches!(
            self.kind,
            ErrorKind::Unavailable | ErrorKind::OutcomeUnknown
        )
    }

    /// Turns `OutcomeUnknown` into `Unavailable`, for a call that is harmless even if it has run.
    pub(crate) fn without_doubt(self) -> Self {
        match self.kind {
            ErrorKind::OutcomeUnknown => Self::unavailable(self.message),
            _ => self,
        }
    }

    /// Prefixes the message with where the error arose.
    pub(crate) fn at(self, location: impl fmt::Display) -> Self {
        let message = format!("{location}: {}", self.message);
        Self { message, ..self }
    }

    /// The same failure, met after part of the request had been stored.
    pub(crate) fn after_partial_write(self) -> Self {
        match self.kind {
            ErrorKind::OutcomeUnknown | ErrorKind::IdempotencyConflict => self,
            _ => Self::new(
                ErrorKind::OutcomeUnknown,
                format!("only part of the request was stored: {}", self.message),
            ),
        }
    }
}

/// Quotes a user's text for a message, cut short so that a huge input is not echoed back.
pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(80) {
        Some((cut, _)) => format!("{:?}…", &text[..cut]),
        None => format!("{text:?}"),
    }
}
