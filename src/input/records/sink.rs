//! Takes the rows of one source from its format, and hands them on as records. A row whose value is
//! ambiguous is queued, with the rows after it, until a later value shows the column's convention.

use std::collections::VecDeque;

use super::record::{Finding, Record};
use super::seen_columns::{ROWS_BEFORE_DOUBT, SeenColumns};
use super::totals::{RowRole, TotalsDetector};
use super::value_parser::{RowValues, ValueParser};
use crate::input::error::ReadError;
use crate::input::row::{Column, Row};
use crate::input::source::{Input, Location};
use crate::input::values::time::TimeIssue;
use crate::limits::MIB;

/// How far to look ahead: some tens of thousands of rows.
const QUEUE_BYTES: usize = 8 * MIB;
const TOTAL: &str = "it is the total of the rows above";

struct QueuedRow {
    line: u64,
    row: Result<Row, String>,
    values: RowValues,
    bytes: usize,
}

pub(in crate::input) struct RowSink<'a> {
    pub input: &'a Input,
    source: usize,
    emit: &'a mut dyn FnMut(Finding) -> Result<(), ReadError>,
    queue: VecDeque<QueuedRow>,
    queued_bytes: usize,
    seen: &'a mut SeenColumns,
    parser: ValueParser<'a>,
    noted_issues: Vec<TimeIssue>,
    /// Whether rows are sent as they come from a pipe, which may never end.
    is_live_pipe: bool,
    /// Whether to say so when rows are first queued. A slow pipe would seem to have stalled.
    explains_wait: bool,
    /// Only spreadsheets and reports add rows of totals, so only delimited text has a detector.
    totals: Option<TotalsDetector>,
    /// A row that is a total if no other follows it.
    possible_total: Option<(Location, Record)>,
}

impl<'a> RowSink<'a> {
    pub(in crate::input) fn new(
        input: &'a Input,
        source: usize,
        seen: &'a mut SeenColumns,
        emit: &'a mut dyn FnMut(Finding) -> Result<(), ReadError>,
    ) -> Self {
        let is_live_pipe = input.live && input.sources[source].size().is_none();
        seen.begin_source();
        Self {
            input,
            source,
            emit,
            queue: VecDeque::new(),
            queued_bytes: 0,
            seen,
            parser: ValueParser::new(input),
            noted_issues: Vec::new(),
            is_live_pipe,
            explains_wait: is_live_pipe,
            totals: None,
            possible_total: None,
        }
    }

    /// Prepares for delimited text, which may come from a spreadsheet.
    pub(in crate::input) fn expect_table(&mut self, delimiter: char) {
        self.totals = Some(TotalsDetector::default());
        // Where the comma is the decimal mark, spreadsheets delimit with semicolons or tabs.
        self.parser.assumes_decimal_point = !";\t".contains(delimiter);
    }

    /// Prepares for a format whose times are in UTC by definition, so that this needs no note.
    pub(in crate::input) fn expect_utc(&mut self) {
        self.noted_issues.push(TimeIssue::NoZone);
    }

    fn location(&self, line: u64) -> Location {
        Location {
            source: self.source,
            line,
        }
    }

    /// Tells the user of something that was assumed.
    pub(in crate::input) fn note(&mut self, text: &str) -> Result<(), ReadError> {
        let name = self.input.sources[self.source].name();
        (self.emit)(Finding::Note(format!("{name}: {text}")))
    }

    /// Says that the row on `line`, which is yet to be pushed, has no line end.
    pub(in crate::input) fn lacks_line_end(&mut self, line: u64) -> Result<(), ReadError> {
        let location = self.location(line);
        (self.emit)(Finding::NoLineEnd(location))
    }

    /// Says that the source ends within the row that begins on `line`.
    pub(in crate::input) fn ends_within(&mut self, line: u64) -> Result<(), ReadError> {
        let location = self.location(line);
        (self.emit)(Finding::CutShort(location))
    }

    /// Counts rows that belong to another table, and so are not read.
    pub(in crate::input) fn pass_over(&mut self, rows: u64) -> Result<(), ReadError> {
        (self.emit)(Finding::OtherTable { rows })
    }

    /// Takes the row that begins on `line`, or what is wrong with it.
    pub(in crate::input) fn push(
        &mut self,
        line: u64,
        row: Result<Row, String>,
    ) -> Result<(), ReadError> {
        let mut values = RowValues::default();
        if let Ok(row) = &row {
            self.observe_columns(row)?;
            values = self.parser.observe(row, line)?;
        }
        let bytes = size_of::<QueuedRow>() + row.as_ref().map_or_else(String::len, Row::heap_bytes);
        self.queued_bytes += bytes;
        self.queue.push_back(QueuedRow {
            line,
            row,
            values,
            bytes,
        });
        while (self.queued_bytes >= QUEUE_BYTES || !self.front_must_wait()?)
            && let Some(queued) = self.queue.pop_front()
        {
            self.release(queued)?;
        }
        Ok(())
    }

    /// Hands on the rows that are still queued, at the end of the source.
    pub(in crate::input) fn finish(mut self) -> Result<(), ReadError> {
        let columns = &self.input.columns;
        let is_last = self.source + 1 == self.input.sources.len();
        if is_last && let Some(error) = self.seen.unknown(columns) {
            // If some rows have gone, the others follow, so that the counts that do not need the
            // column are whole.
            if self.seen.rows > self.queue.len() as u64 {
                self.release_all()?;
            }
            return Err(error);
        }
        if let Some(error) = self.seen.missing_here(columns, columns.without_default()) {
            let message = self.input.error(self.source, error).to_string();
            (self.emit)(Finding::MissingColumn(message))?;
        }
        if let Some(error) = self
            .seen
            .missing_here(columns, columns.with_default.iter().copied())
        {
            self.note(&error.to_string())?;
        }
        self.release_all()?;
        if let Some((location, _)) = self.possible_total.take() {
            (self.emit)(Finding::Malformed(location, TOTAL.to_owned()))?;
        }
        Ok(())
    }

    fn observe_columns(&mut self, row: &Row) -> Result<(), ReadError> {
        if self.seen.source_has_all() {
            return Ok(());
        }
        self.seen.observe(row, &self.input.columns);
        if self.is_live_pipe
            && self.seen.rows == ROWS_BEFORE_DOUBT
            && let Some(error) = self.seen.unknown(&self.input.columns)
        {
            self.note(&format!("in the first {ROWS_BEFORE_DOUBT} rows {error}"))?;
        }
        Ok(())
    }

    /// Whether later rows could still change how the first queued row is read.
    fn front_must_wait(&mut self) -> Result<bool, ReadError> {
        let Some(&QueuedRow { line, values, .. }) = self.queue.front() else {
            return Ok(true);
        };
        if let Some(flag) = self.parser.ambiguity(&values) {
            if std::mem::take(&mut self.explains_wait) {
                self.note(&format!(
                "line {line} can be read in two ways, so rows are held until a later one settles it; to send them at once, {flag}"
            ))?;
            }
            return Ok(true);
        }
        // On a pipe, a column that few rows have must not hold back the counts of the others.
        let columns = &self.input.columns;
        let is_awaited = |column: Column| {
            !self.seen.has_seen(column) && (!self.is_live_pipe || columns.is_parsed(column))
        };
        Ok(self.parser.lacks_time_unit(&values) || columns.without_default().any(is_awaited))
    }

    fn release_all(&mut self) -> Result<(), ReadError> {
        while let Some(queued) = self.queue.pop_front() {
            self.release(queued)?;
        }
        Ok(())
    }

    fn release(&mut self, queued: QueuedRow) -> Result<(), ReadError> {
        let QueuedRow {
            line,
            row,
            values,
            bytes,
        } = queued;
        self.queued_bytes -= bytes;
        let location = self.location(line);
        let row = match row {
            Ok(row) => row,
            Err(problem) => return (self.emit)(Finding::Malformed(location, problem)),
        };
        let number = self.parser.resolve_number(&row, values.number, line)?;
        let time = self.parser.resolve_time(&row, values.time, line)?;
        if time.is_ok()
            && let Some(issue) = values.time.issue
        {
            self.note_once(issue, line)?;
        }
        if let Some((location, record)) = self.possible_total.take() {
            (self.emit)(Finding::Record(location, record))?;
        }
        let role = match (&mut self.totals, &number) {
            (Some(totals), Ok(number)) => totals.classify(&row, *number),
            _ => RowRole::Data,
        };
        let record = Record { row, number, time };
        match role {
            RowRole::Total => return (self.emit)(Finding::Malformed(location, TOTAL.to_owned())),
            RowRole::UnlabelledSum => {
                self.possible_total = Some((location, record));
                return Ok(());
            }
            RowRole::UnconfirmedTotal => self.note(&format!(
                "line {line} is labelled as a total but is read as data; if it is one, remove it"
            ))?,
            RowRole::Data => {}
        }
        (self.emit)(Finding::Record(location, record))
    }

    fn note_once(&mut self, issue: TimeIssue, line: u64) -> Result<(), ReadError> {
        if self.noted_issues.contains(&issue) {
            return Ok(());
        }
        self.noted_issues.push(issue);
        match issue {
            TimeIssue::ClockChange => self.note(&format!(
                "the time on line {line} falls in a change of the clocks; such times are read with the offset before it"
            )),
            _ => self.note("times without a zone are read as UTC; give --time-zone if they are local"),
        }
    }
}
