//! The one reader of files, standard input and SQLite queries, in one pass and bounded memory.
//!
//! Bytes become text (`text`), text becomes rows (`formats`), and rows get their number and time
//! (`values`). A row that cannot be read is reported and left out. Whatever could be read in two
//! ways stops the run, with a message that names the flag that decides it.

mod columns;
mod condition;
mod error;
mod filter;
mod formats;
mod options;
mod row;
mod template;
mod text;
mod values;

pub(crate) mod observations;
pub(crate) mod pass;
pub(crate) mod send;
pub(crate) mod spool;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

pub(crate) use columns::{Column, Columns};
pub(crate) use condition::Condition;
pub(crate) use error::InputError;
use error::ReadError;
use indicatif::ProgressBar;
pub(crate) use options::{ReadOptions, TimeOptions};
pub(crate) use row::Row;
pub(crate) use template::{Template, Unfilled, outside_braces};
use text::Stream;
use values::RowSink;

use crate::console::error::CliError;
use crate::error::quoted;

/// No row is held in memory beyond this size.
const ROW_BYTES: usize = crate::limits::MIB;
const TOO_LONG: &str = "it is longer than 1 MiB";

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
pub(crate) struct Place {
    pub source: usize,
    pub line: u64,
}

/// A row with its number and time, each `None` if no such column was asked for.
///
/// An unreadable number or time is left for the caller to report, since it doesn't matter in a
/// row that is skipped for another reason.
pub(crate) struct Record {
    pub row: Row,
    pub number: Result<Option<f64>, String>,
    pub time: Result<Option<f64>, String>,
}

/// What the reader hands to its caller.
pub(crate) enum Entry {
    Record(Place, Record),
    Malformed(Place, String),
    /// Rows of another table were passed over. That table's header is reported as malformed.
    OtherTable {
        rows: u64,
    },
    /// The source ends within the row that begins here. That row is also reported as malformed.
    CutShort(Place),
    /// The row that begins here, and is yet to come, has no line end. Its last value may be cut short.
    NoLineEnd(Place),
    /// No row of a source had a wanted column, though other sources may. Holds the message.
    MissingColumn(String),
    /// Something that the reader assumed, and that the user should know.
    Note(String),
}

/// A text may be a number, but nothing says how its marks are to be read.
pub(crate) struct NoDecimalMark;

pub(crate) struct Input {
    pub sources: Vec<Source>,
    pub columns: Columns,
    pub options: ReadOptions,
    pub times: TimeOptions,
    /// Whether rows are acted on as they come, so that a wait on a pipe needs explaining.
    pub live: bool,
}

impl Source {
    pub(crate) fn from_path(path: &Path) -> Self {
        if path == Path::new("-") {
            Self::Stdin
        } else {
            Self::File(path.to_owned())
        }
    }

    fn name(&self) -> String {
        match self {
            Self::File(path) | Self::Sqlite { database: path, .. } => path.display().to_string(),
            Self::Stdin => "standard input".to_owned(),
        }
    }

    /// The size of a regular file. Any other source has none, and can be read only once.
    fn size(&self) -> Option<u64> {
        let Self::File(path) = self else { return None };
        let metadata = path.metadata().ok()?;
        // On macOS a second open of /dev/stdin continues where the first left off.
        (metadata.is_file() && !path.starts_with("/dev/fd") && !path.starts_with("/dev/stdin"))
            .then_some(metadata.len())
    }
}

impl Input {
    /// How many bytes [`read`](Self::read) will report as progress, if that can be known.
    pub(crate) fn size(&self) -> Option<u64> {
        self.sources.iter().map(Source::size).sum()
    }

    pub(crate) fn describe(&self, place: Place) -> String {
        let source = &self.sources[place.source];
        let unit = match source {
            Source::Sqlite { .. } => "row",
            _ => "line",
        };
        format!("{}, {unit} {}", source.name(), place.line)
    }

    /// The time in a column other than the records' own, or what is wrong with the row. No other row
    /// settles an ambiguous date there, so one stops the run unless `--date-order` is given.
    pub(crate) fn time_in(
        &self,
        place: Place,
        row: &Row,
        column: Column,
    ) -> Result<Result<Option<f64>, String>, InputError> {
        let text = match row.text(column) {
            Ok(Some(text)) => text,
            other => return Ok(other.map(|_| None)),
        };
        let fault = |fault| {
            format!(
                "{} is {}, which {fault}",
                self.columns.name(column),
                quoted(text)
            )
        };
        let readings = values::time::parse(text, &self.times, self.options.decimal).candidates;
        let time = match self.times.date_order {
            _ if readings.is_empty() => Err(values::NOT_A_TIME),
            Some(order) => readings.0[order as usize].ok_or(values::OTHER_ORDER),
            None => Ok(readings.unique().ok_or_else(|| {
                let problem = fault(values::AMBIGUOUS_DATE);
                self.error(place.source, ReadError::AtLine(place.line, problem))
            })?),
        };
        Ok(time.map(Some).map_err(fault))
    }

    /// For a text such as `1,500` or `12,5`, which a program does not read as the number that its writer
    /// may have meant: that number, or `Err` if `--decimal` is not given. `None` for any other text.
    pub(crate) fn formatted_number(&self, text: &str) -> Option<Result<f64, NoDecimalMark>> {
        let (readings, plain) = (values::number::candidates(text), text.parse::<f64>().ok());
        match self.options.decimal {
            Some(mark) => readings.0[mark as usize]
                .filter(|number| Some(*number) != plain)
                .map(Ok),
            None => (plain.is_none() && !readings.is_empty()).then_some(Err(NoDecimalMark)),
        }
    }

    /// Reads `--where`, and asks for its columns. Those stay among a row's other columns.
    pub(crate) fn conditions(&mut self) -> Result<Vec<Condition>, CliError> {
        let claimed = self.columns.names.len();
        let parse = |text: &String| Condition::parse(text, &mut self.columns);
        let conditions = self.options.conditions.iter().map(parse).collect();
        self.columns.only_tested = self.columns.names.len() - claimed;
        conditions
    }

    /// Finds a missing file or a wrong header now, before the files ahead of it are acted on.
    pub(crate) fn check(&self) -> Result<(), InputError> {
        for (index, source) in self.sources.iter().enumerate() {
            if let Source::File(path) = source
                && (source.size().is_some() || path.is_dir() || !path.exists())
            {
                let file = File::open(path).map_err(|error| self.error(index, error.into()))?;
                formats::detect(Box::new(file), self).map_err(|error| self.error(index, error))?;
            }
        }
        match self.live && self.size().is_some() {
            true => self.find_columns(),
            false => Ok(()),
        }
    }

    /// Reads until every column has been seen, which is usually in the first row. JSON has no
    /// header, so a mistyped key would else be known only after the other columns were counted.
    fn find_columns(&self) -> Result<(), InputError> {
        let mut unseen: Vec<_> = self.columns.without_default().collect();
        let outcome = self.read(&ProgressBar::hidden(), |entry| {
            if let Entry::Record(_, record) = entry {
                unseen.retain(|column| !record.row.has(*column));
            }
            if unseen.is_empty() { Err(None) } else { Ok(()) }
        });
        match outcome {
            Err(Some(
                error @ InputError {
                    cause: ReadError::UnknownColumn(..),
                    ..
                },
            )) => Err(error),
            // The real pass will meet any other fault, and say how far it got.
            _ => Ok(()),
        }
    }

    /// Calls `visit` with each entry of each source, in order, until it fails.
    pub(crate) fn read<E: From<InputError>>(
        &self,
        progress: &ProgressBar,
        mut visit: impl FnMut(Entry) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut seen_columns = vec![false; self.columns.names.len()];
        for (index, source) in self.sources.iter().enumerate() {
            let mut visit_error = None;
            let mut emit = |entry| {
                visit_error = visit(entry).err();
                visit_error
                    .is_none()
                    .then_some(())
                    .ok_or(ReadError::Cancelled)
            };
            let sink = RowSink::new(self, index, &mut seen_columns, &mut emit);
            if let Err(error) = self.read_source(source, progress, sink) {
                return Err(visit_error.unwrap_or_else(|| self.error(index, error).into()));
            }
        }
        Ok(())
    }

    fn read_source(
        &self,
        source: &Source,
        progress: &ProgressBar,
        sink: RowSink,
    ) -> Result<(), ReadError> {
        let stream: Stream = match source {
            Source::Stdin => Box::new(io::stdin().lock()),
            Source::File(path) => Box::new(File::open(path)?),
            #[cfg(not(feature = "sqlite"))]
            Source::Sqlite { .. } => return Err(ReadError::NoSqlite),
            #[cfg(feature = "sqlite")]
            Source::Sqlite { database, query } => {
                return formats::sqlite::read(database, query, &self.columns, progress, sink);
            }
        };
        self.read_stream(Box::new(progress.wrap_read(stream)), sink)
    }

    fn read_stream(&self, stream: Stream, mut sink: RowSink) -> Result<(), ReadError> {
        if let Some(format) = formats::detect(stream, self)? {
            format.read(&mut sink)?;
        }
        sink.finish()
    }

    fn error(&self, source: usize, cause: ReadError) -> InputError {
        let place = match cause {
            ReadError::AtLine(line, _) => self.describe(Place { source, line }),
            _ => self.sources[source].name(),
        };
        InputError { place, cause }
    }
}
