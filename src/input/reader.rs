//! Reads the sources of an [`Input`], one after another.

use std::fs::File;
use std::io;

use indicatif::ProgressBar;

use super::error::{InputError, ReadError};
use super::formats::{Format, Stream};
use super::records::{Finding, RowSink, SeenColumns, parse_lone_time};
use super::row::{Column, Row};
use super::source::{Input, Location, Source};
use super::values::number;

/// A text may be a number, but nothing says how its marks are to be read.
pub(crate) struct NoDecimalMark;

impl Input {
    /// Finds a missing file or a wrong header now, before the files ahead of it are acted on.
    pub(super) fn check(&self) -> Result<(), InputError> {
        for (index, source) in self.sources.iter().enumerate() {
            if let Source::File(path) = source
                && (source.size().is_some() || path.is_dir() || !path.exists())
            {
                let file = File::open(path).map_err(|error| self.error(index, error.into()))?;
                Format::detect(Box::new(file), self).map_err(|error| self.error(index, error))?;
            }
        }
        if self.live && self.size().is_some() {
            self.find_columns()?;
        }
        Ok(())
    }

    /// Reads until every column has been seen, which is usually in the first row. JSON has no
    /// header, so a mistyped key would otherwise be known only after the other columns were counted.
    fn find_columns(&self) -> Result<(), InputError> {
        let mut unseen: Vec<_> = self.columns.without_default().collect();
        let outcome = self.read(&ProgressBar::hidden(), |finding| {
            if let Finding::Record(_, record) = finding {
                unseen.retain(|column| !record.row.has(*column));
            }
            if unseen.is_empty() { Err(None) } else { Ok(()) }
        });
        match outcome {
            Err(Some(error)) if matches!(error.cause, ReadError::UnknownColumn(..)) => Err(error),
            // The real pass will meet any other fault, and say how far it got.
            _ => Ok(()),
        }
    }

    /// Calls `visit` with each finding of each source, in order, until it fails.
    pub(super) fn read<E: From<InputError>>(
        &self,
        progress: &ProgressBar,
        mut visit: impl FnMut(Finding) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut seen_columns = SeenColumns::new(&self.columns);
        for (index, source) in self.sources.iter().enumerate() {
            let mut visit_error = None;
            let mut emit = |finding| {
                visit(finding).map_err(|error| {
                    visit_error = Some(error);
                    ReadError::Cancelled
                })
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
                return super::formats::sqlite::read(database, query, progress, sink);
            }
        };
        self.read_stream(Box::new(progress.wrap_read(stream)), sink)
    }

    pub(super) fn read_stream(&self, stream: Stream, mut sink: RowSink) -> Result<(), ReadError> {
        if let Some(format) = Format::detect(stream, self)? {
            format.read(&mut sink)?;
        }
        sink.finish()
    }

    /// The time in a column other than the records' own, or what is wrong with the row. No other row
    /// settles an ambiguous date there, so one stops the run unless `--date-order` is given.
    pub(crate) fn time_in(
        &self,
        location: Location,
        row: &Row,
        column: Column,
    ) -> Result<Result<Option<f64>, String>, InputError> {
        let text = match row.text(column) {
            Ok(Some(text)) => text,
            other => return Ok(other.map(|_| None)),
        };
        parse_lone_time(self, self.columns.name(column), text, location.line)
            .map_err(|error| self.error(location.source, error))
    }

    /// For a text such as `1,500` or `12,5`, which a program does not read as the number that its writer
    /// may have meant: that number, or `Err` if `--decimal` is not given. `None` for any other text.
    pub(crate) fn formatted_number(&self, text: &str) -> Option<Result<f64, NoDecimalMark>> {
        let readings = number::candidates(text);
        let plain = text.parse::<f64>().ok();
        match self.options.decimal {
            Some(mark) => readings.0[mark as usize]
                .filter(|number| Some(*number) != plain)
                .map(Ok),
            None => (plain.is_none() && !readings.is_empty()).then_some(Err(NoDecimalMark)),
        }
    }
}
