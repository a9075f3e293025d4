//! Why a command failed.

use std::io;
use std::process::ExitCode;

use crate::transport;

/// What a shell reports after Ctrl-C.
pub(crate) const INTERRUPTED_EXIT_CODE: u8 = 130;

#[derive(Debug, thiserror::Error)]
pub(crate) enum CliError {
    /// The flags, the settings or the input ask for something that cannot be done.
    #[error("{0}")]
    Usage(String),
    /// The flags cannot be parsed, in a way that clap does not check.
    #[error("{0}")]
    Flags(String),
    #[error(transparent)]
    Service(#[from] crate::Error),
    #[error("cannot {action}: {source}")]
    Io { action: String, source: io::Error },
    #[error("cannot write the output: {0}")]
    Output(io::Error),
    #[error("{0}{advice}", advice = advice_on(.0))]
    Client(#[from] transport::Error),
    /// A file could not be read.
    #[error(transparent)]
    Input(Box<dyn std::error::Error + Send + Sync>),
    #[error("interrupted")]
    Interrupted,
    /// A long write stopped, perhaps part of the way.
    #[error("{cause}; {progress}")]
    Unfinished { cause: Box<Self>, progress: String },
}

impl CliError {
    /// For `map_err`: `action` completes "cannot …".
    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        let action = action.into();
        |source| Self::Io { action, source }
    }

    pub(crate) fn exit_code(&self) -> ExitCode {
        match self {
            Self::Flags(_) => ExitCode::from(2),
            Self::Interrupted => ExitCode::from(INTERRUPTED_EXIT_CODE),
            Self::Unfinished { cause, .. } => cause.exit_code(),
            _ => ExitCode::FAILURE,
        }
    }
}

/// The client knows nothing of flags, so the advice on them is added here.
fn advice_on(error: &transport::Error) -> &'static str {
    match error.kind() {
        transport::ErrorKind::NoAnswer if error.is_answer_lost => {
            "; check --url, or raise --timeout"
        }
        transport::ErrorKind::NoAnswer => "; start `forgettable serve`, or give --url",
        transport::ErrorKind::InvalidSettings => "; check --url and --token",
        _ => "",
    }
}
