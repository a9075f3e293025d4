//! Gives rows their number and time. A row whose value is ambiguous is queued, with the rows after
//! it, until a later value shows the column's convention.

mod inference;
pub(crate) mod number;
pub(crate) mod time;
mod time_formats;
mod totals;
mod unknown_columns;

use std::collections::VecDeque;

use inference::{Candidates, Inference, Resolution};
pub(super) use number::Decimal;
pub(super) use time::{DateOrder, TimeUnit};
use time::{ParsedTime, TimeIssue};
pub(super) use time_formats::parse_offset;
use totals::{RowRole, TotalsDetector};

use super::columns::Column;
use super::error::{NOT_UTF8, ReadError};
use super::row::{CellType, Row};
use super::text::Line;
use super::{Entry, Input, Place, Record};
use crate::error::quoted;
use crate::limits::MIB;

/// How far to look ahead: some tens of thousands of rows.
const QUEUE_BYTES: usize = 8 * MIB;
const DECIMAL_FLAG: &str = "give --decimal point or --decimal comma";
const ORDER_FLAG: &str = "give --date-order dmy, mdy or ymd";
const TOTAL: &str = "it is the total of the rows above";
pub(super) const AMBIGUOUS_DATE: &str =
    "could be more than one date; give --date-order dmy, mdy or ymd";
pub(super) const OTHER_ORDER: &str = "does not fit --date-order";
pub(super) const NOT_A_TIME: &str = "is not a time like 2026-01-05T10:00:00Z or 1767607200";

/// A cell's value (`None` if its column was not asked for), or why the row has none.
type CellValue = Result<Option<f64>, String>;

struct QueuedRow {
    line: u64,
    row: Result<Row, String>,
    number: Candidates,
    time: ParsedTime,
    bytes: usize,
}

/// Takes the rows of one source from its format, and hands them on as entries.
pub(super) struct RowSink<'a> {
    /// Whether 1.234 has a decimal point when no other value shows which mark is meant.
    pub assumes_decimal_point: bool,
    /// Only spreadsheets and reports add rows of totals, so only delimited text is searched for them.
    pub may_have_totals: bool,
    /// Whether the format says that its times are in UTC, so that this needs no note.
    pub times_are_utc: bool,
    pub input: &'a Input,
    source: usize,
    emit: &'a mut dyn FnMut(Entry) -> Result<(), ReadError>,
    queue: VecDeque<QueuedRow>,
    queued_bytes: usize,
    /// Which wanted columns any row has had, in this source or an earlier one. JSON has no
    /// header, so only its end shows that a column is unknown.
    seen_columns: &'a mut [bool],
    /// The same for this source alone.
    seen_here: Vec<bool>,
    /// The keys of the rows so far, to list if a column is unknown.
    seen_keys: Vec<String>,
    rows: u64,
    /// Whether rows are sent as they come from a pipe, which may never end.
    is_live_pipe: bool,
    decimal: Inference,
    date_order: Inference,
    saw_a_time: bool,
    noted_issues: Vec<TimeIssue>,
    /// Whether to say so when rows are first queued. A slow pipe would seem to have stalled.
    explains_wait: bool,
    totals: TotalsDetector,
    /// A row that is a total if no other follows it.
    possible_total: Option<(Place, Record)>,
    /// The last time and its reading. A busy log has each time on many rows.
    last_time: (String, CellType, ParsedTime),
}

impl<'a> RowSink<'a> {
    pub(super) fn new(
        input: &'a Input,
        source: usize,
        seen_columns: &'a mut [bool],
        emit: &'a mut dyn FnMut(Entry) -> Result<(), ReadError>,
    ) -> Self {
        let is_live_pipe = input.live && input.sources[source].size().is_none();
        Self {
            assumes_decimal_point: true,
            may_have_totals: false,
            times_are_utc: false,
            rows: 0,
            is_live_pipe,
            input,
            source,
            emit,
            queue: VecDeque::new(),
            queued_bytes: 0,
            seen_here: vec![false; seen_columns.len()],
            seen_columns,
            seen_keys: Vec::new(),
            decimal: Inference::new(input.options.decimal.map(|mark| mark as usize)),
            date_order: Inference::new(input.times.date_order.map(|order| order as usize)),
            saw_a_time: false,
            noted_issues: Vec::new(),
            explains_wait: is_live_pipe,
            totals: TotalsDetector::default(),
            possible_total: None,
            last_time: (String::new(), CellType::Null, ParsedTime::default()),
        }
    }

    /// Tells the user of something that was assumed.
    pub(super) fn note(&mut self, text: &str) -> Result<(), ReadError> {
        let name = self.input.sources[self.source].name();
        (self.emit)(Entry::Note(format!("{name}: {text}")))
    }

    /// For a last row with no line end, before it is pushed. The user is told if its last value is wanted.
    pub(super) fn lacks_line_end(&mut self, line: u64, is_wanted: bool) -> Result<(), ReadError> {
        let source = self.source;
        (self.emit)(Entry::NoLineEnd(Place { source, line }))?;
        if !is_wanted {
            return Ok(());
        }
        self.note(&format!(
            "line {line} has no line end; it is taken to be whole, not cut short"
        ))
    }

    /// Says that the source ends within the row that begins on `line`.
    pub(super) fn ends_within(&mut self, line: u64) -> Result<(), ReadError> {
        let source = self.source;
        (self.emit)(Entry::CutShort(Place { source, line }))
    }

    /// Counts rows that belong to another table, and so are not read.
    pub(super) fn pass_over(&mut self, rows: u64) -> Result<(), ReadError> {
        (self.emit)(Entry::OtherTable { rows })
    }

    /// Refuses a row whose `lines` had bad bytes, unless those are in a column that is not used.
    pub(super) fn check_encoding(
        &self,
        row: Row,
        lines: &[Line],
    ) -> Result<Result<Row, String>, ReadError> {
        let stated = self.input.options.encoding;
        for line in lines.iter().filter(|line| !line.bytes.is_ascii()) {
            // The decoder writes U+FFFD for bad bytes, except that it leaves UTF-8 as it is.
            let text = line.text();
            let is_invalid = text.as_bytes() != line.bytes;
            if line.is_unterminated()
                && text.find('\u{fffd}').is_some_and(|at| at + 3 == text.len())
            {
                return Ok(Err(
                    "the file ends within a character; if it is whole, give --encoding".to_owned(),
                ));
            }
            let is_damaged = is_invalid || (stated.is_some() && text.contains('\u{fffd}'));
            if is_damaged && (self.input.columns.keeps_others || row.is_garbled()) {
                let encoding =
                    stated.ok_or_else(|| ReadError::AtLine(line.number, NOT_UTF8.to_owned()))?;
                return Ok(Err(format!(
                    "it is not valid {}; check --encoding",
                    encoding.name()
                )));
            }
        }
        Ok(Ok(row))
    }

    /// Takes the row that begins on `line`, or what is wrong with it.
    pub(super) fn push(&mut self, line: u64, row: Result<Row, String>) -> Result<(), ReadError> {
        let (number, time) = match &row {
            Ok(row) => self.observe(row, line)?,
            Err(_) => Default::default(),
        };
        let bytes = size_of::<QueuedRow>() + row.as_ref().map_or_else(String::len, Row::heap_bytes);
        self.queued_bytes += bytes;
        self.queue.push_back(QueuedRow {
            line,
            row,
            number,
            time,
            bytes,
        });
        while (self.queued_bytes >= QUEUE_BYTES || !self.front_must_wait()?)
            && let Some(queued) = self.queue.pop_front()
        {
            self.release(queued)?;
        }
        Ok(())
    }

    /// Whether later rows could still change how the first queued row is read.
    fn front_must_wait(&mut self) -> Result<bool, ReadError> {
        let Some(&QueuedRow {
            line, number, time, ..
        }) = self.queue.front()
        else {
            return Ok(true);
        };
        let flag = if self.decimal.needs_evidence(number) {
            DECIMAL_FLAG
        } else if self.date_order.needs_evidence(time.candidates) {
            ORDER_FLAG
        } else {
            let lacks_unit = time.issue == Some(TimeIssue::SmallNumber) && !self.saw_a_time;
            // On a pipe, a column that few rows have must not hold back the counts of the others.
            let columns = &self.input.columns;
            let is_awaited = |column: Column| {
                !self.seen_columns[column.0]
                    && (!self.is_live_pipe
                        || [columns.number, columns.time].contains(&Some(column)))
            };
            return Ok(lacks_unit || columns.without_default().any(is_awaited));
        };
        if std::mem::take(&mut self.explains_wait) {
            self.note(&format!(
                "line {line} can be read in two ways, so rows are held until a later one settles it; to send them at once, {flag}"
            ))?;
        }
        Ok(true)
    }

    /// Parses a row's number and time, and takes them and its keys as evidence.
    fn observe(&mut self, row: &Row, line: u64) -> Result<(Candidates, ParsedTime), ReadError> {
        if self.seen_here.contains(&false) {
            self.observe_keys(row)?;
        }
        let contradiction = |text: &str, earlier, flag| {
            let value = quoted(text);
            let problem = format!(
                "{value} is written another way than was assumed from line {earlier} on; {flag}"
            );
            Err(ReadError::AtLine(line, problem))
        };
        let cell = |column: Option<Column>| row.cell(column?);
        let (mut number, mut time) = (Candidates::default(), ParsedTime::default());
        if let Some((text, cell_type)) = cell(self.input.columns.number) {
            number = match cell_type {
                CellType::Literal => Candidates::certain(number::finite(text)),
                _ => number::candidates(text),
            };
            if let Some(earlier) = self.decimal.observe(number) {
                return contradiction(text, earlier, DECIMAL_FLAG);
            }
        }
        if let Some((text, cell_type)) = self.input.columns.time_cell(row) {
            // Programs write seconds with three decimals, and hardly ever with thousands marks.
            let mark = match (cell_type, self.input.options.decimal) {
                (CellType::Literal, _) => Some(Decimal::Point),
                (_, None) if !text.contains(',') => Some(Decimal::Point),
                (_, stated) => stated,
            };
            if self.last_time.0 != text || self.last_time.1 != cell_type {
                self.last_time = (
                    text.to_string(),
                    cell_type,
                    time::parse(&text, &self.input.times, mark),
                );
            }
            time = self.last_time.2;
            self.saw_a_time |= !time.candidates.is_empty();
            if let Some(earlier) = self.date_order.observe(time.candidates) {
                return contradiction(&text, earlier, ORDER_FLAG);
            }
        }
        Ok((number, time))
    }

    fn release(&mut self, queued: QueuedRow) -> Result<(), ReadError> {
        self.queued_bytes -= queued.bytes;
        let (source, line) = (self.source, queued.line);
        let place = Place { source, line };
        let row = match queued.row {
            Ok(row) => row,
            Err(problem) => return (self.emit)(Entry::Malformed(place, problem)),
        };
        let number = self.resolve_number(&row, queued.number, line)?;
        let time = self.resolve_time(&row, queued.time, line)?;
        if let Some((place, record)) = self.possible_total.take() {
            (self.emit)(Entry::Record(place, record))?;
        }
        let readable = number.as_ref().ok().filter(|_| self.may_have_totals);
        match readable.map(|number| self.totals.classify(&row, *number)) {
            Some(RowRole::Total) => return (self.emit)(Entry::Malformed(place, TOTAL.to_owned())),
            Some(RowRole::UnlabelledSum) => {
                self.possible_total = Some((place, Record { row, number, time }));
                return Ok(());
            }
            Some(RowRole::UnconfirmedTotal) => self.note(&format!(
                "line {line} is labelled as a total but is read as data; if it is one, remove it"
            ))?,
            Some(RowRole::Data) | None => {}
        }
        (self.emit)(Entry::Record(place, Record { row, number, time }))
    }

    fn resolve_number(
        &mut self,
        row: &Row,
        number: Candidates,
        line: u64,
    ) -> Result<CellValue, ReadError> {
        let Some(column) = self.input.columns.number else {
            return Ok(Ok(None));
        };
        let name = self.input.columns.name(column);
        let text = row.cell(column).map(|(text, _)| text);
        let has_comma = text.is_some_and(|text| text.contains(','));
        let default = (self.assumes_decimal_point && !has_comma).then_some(Decimal::Point as usize);
        let fault = match self.decimal.resolve(number, default, line) {
            Resolution::Value(number) => return Ok(Ok(Some(number))),
            Resolution::Invalid if number.is_empty() => "is not a finite number",
            Resolution::Invalid => "does not fit --decimal",
            Resolution::Ambiguous => {
                let [point, comma, _] = number.0.map(Option::unwrap_or_default);
                let fault = format!("could be {point} or {comma}; {DECIMAL_FLAG}");
                return Err(ReadError::AtLine(line, describe(name, text, &fault)));
            }
        };
        Ok(Err(describe(name, text, fault)))
    }

    fn resolve_time(
        &mut self,
        row: &Row,
        time: ParsedTime,
        line: u64,
    ) -> Result<CellValue, ReadError> {
        let columns = &self.input.columns;
        if !columns.has_time() {
            return Ok(Ok(None));
        }
        let default = time.default_order.map(|order| order as usize);
        let (fault, stops) = match (
            self.date_order.resolve(time.candidates, default, line),
            time.issue,
        ) {
            (Resolution::Value(seconds), issue) => {
                issue.map(|issue| self.note_once(issue, line)).transpose()?;
                return Ok(Ok(Some(seconds)));
            }
            (Resolution::Ambiguous, _) => (AMBIGUOUS_DATE, true),
            (_, Some(TimeIssue::DecimalMark)) => (
                &*format!("could be more than one number; {DECIMAL_FLAG}"),
                true,
            ),
            // Among readable times, such a value is one bad row and not the column's convention.
            (_, Some(TimeIssue::SmallNumber)) => (
                "is too small for Unix time; give --time-unit excel for a spreadsheet's days, or --time-unit s",
                !self.saw_a_time,
            ),
            (_, Some(TimeIssue::ZoneAbbreviation)) => (
                "names its zone by an abbreviation; give the --time-zone that uses it on that date, such as America/Chicago",
                self.input.times.time_zone.is_none() && !self.saw_a_time,
            ),
            _ if time.candidates.is_empty() => (NOT_A_TIME, false),
            _ => (OTHER_ORDER, false),
        };
        let text = columns.time_cell(row).map(|(text, _)| text);
        let problem = describe(columns.time_name(), text.as_deref(), fault);
        if stops {
            return Err(ReadError::AtLine(line, problem));
        }
        Ok(Err(problem))
    }

    fn note_once(&mut self, issue: TimeIssue, line: u64) -> Result<(), ReadError> {
        if self.noted_issues.contains(&issue) || (issue == TimeIssue::NoZone && self.times_are_utc)
        {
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

/// Says what is wrong with a cell: that it is missing, or else its `fault`.
fn describe(name: &str, text: Option<&str>, fault: &str) -> String {
    match text {
        Some(text) => format!("{name} is {}, which {fault}", quoted(text)),
        None => format!("it has no value for {}", quoted(name)),
    }
}
