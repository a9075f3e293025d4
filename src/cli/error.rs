//! Why a command failed.

use std::io;

#[derive(Debug, thiserror::Error)]
pub(crate) enum CliError {
    /// The flags, the settings or the input ask for something that cannot be done.
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Service(#[from] crate::Error),
    #[error("cannot {action}: {source}")]
    Io { action: String, source: io::Error },
    #[error("cannot write the output: {0}")]
    Output(io::Error),
    #[error("no answer from {url} ({cause}); start `forgettable serve`, or give --url")]
    Unreachable { url: String, cause: String },
    /// The server answered with an error.
    #[error("{message}")]
    Refused {
        status: u16,
        code: String,
        message: String,
    },
}

impl CliError {
    /// For `map_err`: `action` completes "cannot …".
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        let action = action.into();
        |source| Self::Io { action, source }
    }
}
