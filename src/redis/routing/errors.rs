//! The failures of a connection, and what a server's errors mean.

use std::io;
use std::time::Duration;

use redis::{RedisError, ServerError};

use super::endpoint::Address;
use crate::error::Error;

/// Parts of the errors that a server gives if it lacks EVAL, or cannot read a `#!lua` line.
const NO_SCRIPTS: [&str; 5] = [
    "unknown command",
    "compiling",
    "unexpected symbol",
    "shebang",
    "flag",
];

/// Why a server could not be talked to.
#[derive(Debug, thiserror::Error)]
pub(super) enum ConnectionError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("{0}")]
    Protocol(#[from] RedisError),
    #[error("the connection closed")]
    Closed,
    #[error("no answer in {0:?}")]
    Timeout(Duration),
    #[error("all connections to it are busy")]
    Busy,
    #[error("{}", describe(.0))]
    Refused(ServerError),
    #[error("a sentinel named it as the primary, but it is a replica")]
    NotPrimary,
    #[error("it is a replica, and so READONLY")]
    Replica,
    #[error("a replica that could be promoted is not confirming writes, so they are held back")]
    ReplicaAway,
    /// The server answered, and can never work with these settings. The text gives the cause
    /// and, after a semicolon, the remedy.
    #[error("{0}")]
    Unsuitable(String),
}

/// A server's error in its own words.
pub(super) fn describe(error: &ServerError) -> String {
    format!("{} {}", error.code(), error.details().unwrap_or_default())
}

/// The error for a fault that changed nothing in Redis. It is `InvalidInput` if the settings can
/// never work, and otherwise `Unavailable`.
pub(super) fn report(address: &Address, fault: &ConnectionError) -> Error {
    let message = format!("cannot use Redis at {address}: {fault}");
    match fault {
        ConnectionError::Unsuitable(_) => Error::invalid(message),
        _ => Error::unavailable(message),
    }
}

/// Whether a call was refused, before it ran, because its keys are in several slots. Proxies
/// do not agree on the code of this error.
pub(super) fn is_cross_slot(error: &ServerError) -> bool {
    let text = describe(error);
    (text.contains("CROSSSLOT") || text.contains("same slot")) && !text.contains("user_script")
}

/// Whether a command is missing or forbidden. A replica refuses WAIT too, but only until a failover.
pub(super) fn is_forbidden(error: &ServerError) -> bool {
    let text = describe(error).to_lowercase();
    let is_missing = [
        "unknown command",
        "not supported",
        "unsupported",
        "not allowed",
        "not available",
        "disabled",
    ];
    error.code() == "NOPERM" || is_missing.iter().any(|part| text.contains(part))
}

pub(super) fn cannot_run_scripts(error: &ServerError) -> bool {
    let text = describe(error);
    error.code() == "ERR" && NO_SCRIPTS.iter().any(|part| text.contains(part))
}
