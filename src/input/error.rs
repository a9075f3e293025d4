//! Why reading cannot go on.

use std::io;

use super::filter::Filter;
use crate::console::error::CliError;
use crate::error::quoted;

pub(super) const NOT_UTF8: &str = "this is not UTF-8; give the file's --encoding, such as windows-1252 or shift_jis, or --encoding utf-8 to skip such rows";

/// A [`ReadError`] with the source and line at which it came.
#[derive(Debug, thiserror::Error)]
#[error("{location}: {cause}")]
pub(crate) struct InputError {
    pub(super) location: String,
    pub(super) cause: ReadError,
}

impl InputError {
    pub(super) fn is_unknown_column(&self) -> bool {
        matches!(
            self.cause,
            ReadError::UnknownColumn(..) | ReadError::NoWantedColumn(..)
        )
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
    /// No line of a table names any wanted column. Holds the first unknown one, and advice.
    #[error("{0}; {1}")]
    NoWantedColumn(Box<ReadError>, &'static str),
    /// The input cannot be read from this line on, or can in two ways. The message says what to do.
    #[error("{1}")]
    AtLine(u64, String),
    /// The caller refused a finding, and has its own error to report.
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

impl From<InputError> for CliError {
    fn from(error: InputError) -> Self {
        Self::Input(Box::new(error))
    }
}
