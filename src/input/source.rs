//! What a command reads: its sources, the columns that it wants, and its flags.

use std::path::{Path, PathBuf};

use super::columns::Columns;
use super::error::{InputError, ReadError};
use super::options::ReadOptions;
use super::values::time::TimeOptions;

pub(crate) enum Source {
    File(PathBuf),
    Stdin,
    #[cfg_attr(
        not(feature = "sqlite"),
        expect(dead_code, reason = "the query is never run")
    )]
    Sqlite {
        database: PathBuf,
        query: String,
    },
}

/// Where a row begins: which of the sources, and the line there (for SQLite, the row).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    pub source: usize,
    pub line: u64,
}

pub(crate) struct Input {
    pub sources: Vec<Source>,
    pub columns: Columns,
    pub options: ReadOptions,
    pub times: TimeOptions,
    /// Whether rows are acted on as they come, so that a wait on a pipe needs explaining.
    pub live: bool,
}

impl Source {
    pub(crate) fn from_path(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        if path == Path::new("-") {
            Self::Stdin
        } else {
            Self::File(path.to_owned())
        }
    }

    pub(super) fn name(&self) -> String {
        match self {
            Self::File(path) | Self::Sqlite { database: path, .. } => path.display().to_string(),
            Self::Stdin => "standard input".to_owned(),
        }
    }

    /// The size of a regular file. Any other source has none, and can be read only once.
    pub(super) fn size(&self) -> Option<u64> {
        let Self::File(path) = self else { return None };
        let metadata = path.metadata().ok()?;
        // On macOS a second open of /dev/stdin continues where the first left off.
        let is_descriptor = path.starts_with("/dev/fd") || path.starts_with("/dev/stdin");
        (metadata.is_file() && !is_descriptor).then_some(metadata.len())
    }
}

impl Input {
    /// How many bytes reading will report as progress, if that can be known.
    pub(crate) fn size(&self) -> Option<u64> {
        self.sources.iter().map(Source::size).sum()
    }

    pub(crate) fn describe(&self, location: Location) -> String {
        let source = &self.sources[location.source];
        let unit = match source {
            Source::Sqlite { .. } => "row",
            _ => "line",
        };
        format!("{}, {unit} {}", source.name(), location.line)
    }

    pub(super) fn error(&self, source: usize, cause: ReadError) -> InputError {
        let location = match cause {
            ReadError::AtLine(line, _) => self.describe(Location { source, line }),
            _ => self.sources[source].name(),
        };
        InputError { location, cause }
    }
}
