//! Why reading cannot go on.

use std::io;

use super::filter::Filter;
use crate::error::quoted;

/// A [`ReadError`] with the source and line at which it came.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub(crate) struct InputError {
    pub(super) place: String,
    pub(super) cause: ReadError,
}

impl InputError {
    pub(crate) fn is_unknown_column(&self) -> bool {
        matches!(self.cause, ReadError::UnknownColumn(..))
    }
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ReadError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[cfg(feature = "sqlite")]
    #[error("{0}")]
    Sqlite(#[from] rusqlite::Error),
    #[cfg(not(feature = "sqlite"))]
    #[error("this build cannot read SQLite; build it with the `sqlite` feature")]
    NoSqlite,
    /// The source as a whole is not something that can be read.
    #[error("{0}")]
    Unreadable(String),
    #[error("there is no column {}; the columns are {}{}", quoted(.0), listed(.1), advice_on(.0))]
    UnknownColumn(String, Vec<String>),
    /// The input can be read in two ways from this line on. The message says how to choose one.
    #[error("{1}")]
    Ambiguous(u64, String),
    /// The caller refused an entry, and has its own error to report.
    #[error("cancelled")]
    Cancelled,
}

fn advice_on(column: &str) -> String {
    if column.contains('{') {
        "; for a template, give --count".to_owned()
    } else if column.contains('|') {
        format!("; {}", Filter::LIST)
    } else {
        String::new()
    }
}

fn listed(names: &[String]) -> String {
    const MOST: usize = 40;
    let shown: Vec<_> = names.iter().take(MOST).map(|name| quoted(name)).collect();
    let more = if names.len() > MOST { ", …" } else { "" };
    shown.join(", ") + more
}
