//! Parses each row's number and time, by the conventions that the source's other rows show.

use super::record::CellValue;
use crate::error::quoted;
use crate::input::error::ReadError;
use crate::input::row::{CellType, Row};
use crate::input::source::Input;
use crate::input::values::inference::{Candidates, Inference, Resolution};
use crate::input::values::number::{self, Decimal};
use crate::input::values::time::{self, ParsedTime, TimeIssue};

const DECIMAL_FLAG: &str = "give --decimal point or --decimal comma";
const ORDER_FLAG: &str = "give --date-order dmy, mdy or ymd";
const AMBIGUOUS_DATE: &str = "could be more than one date; give --date-order dmy, mdy or ymd";
const OTHER_ORDER: &str = "does not fit --date-order";
const NOT_A_TIME: &str = "is not a time like 2026-01-05T10:00:00Z or 1767607200";

/// What a row's number and time could be.
#[derive(Clone, Copy, Default)]
pub(super) struct RowValues {
    pub number: Candidates,
    pub time: ParsedTime,
}

pub(super) struct ValueParser<'a> {
    input: &'a Input,
    /// Whether 1.234 has a decimal point when no other value shows which mark is meant.
    pub assumes_decimal_point: bool,
    decimal: Inference,
    date_order: Inference,
    saw_a_time: bool,
    /// The last time cell and its reading. A busy log has each time on many rows.
    cached_cell: (String, CellType),
    cached_time: ParsedTime,
}

impl<'a> ValueParser<'a> {
    pub(super) fn new(input: &'a Input) -> Self {
        Self {
            input,
            assumes_decimal_point: true,
            decimal: Inference::new(input.options.decimal.map(|mark| mark as usize)),
            date_order: date_order(input),
            saw_a_time: false,
            cached_cell: (String::new(), CellType::Null),
            cached_time: ParsedTime::default(),
        }
    }

    /// Parses a row's number and time, and takes them as evidence of the conventions.
    pub(super) fn observe(&mut self, row: &Row, line: u64) -> Result<RowValues, ReadError> {
        let contradiction = |text: &str, earlier, flag| {
            let value = quoted(text);
            let problem = format!(
                "{value} is written another way than was assumed from line {earlier} on; {flag}"
            );
            Err(ReadError::AtLine(line, problem))
        };
        let columns = &self.input.columns;
        let mut values = RowValues::default();
        if let Some((text, cell_type)) = columns.number.and_then(|column| row.cell(column)) {
            values.number = match cell_type {
                CellType::Literal => Candidates::certain(number::finite(text)),
                _ => number::candidates(text),
            };
            if let Some(earlier) = self.decimal.observe(values.number) {
                return contradiction(text, earlier, DECIMAL_FLAG);
            }
        }
        if let Some((text, cell_type)) = columns.time_cell(row) {
            values.time = self.parse_time(&text, cell_type);
            self.saw_a_time |= !values.time.candidates.is_empty();
            if let Some(earlier) = self.date_order.observe(values.time.candidates) {
                return contradiction(&text, earlier, ORDER_FLAG);
            }
        }
        Ok(values)
    }

    fn parse_time(&mut self, text: &str, cell_type: CellType) -> ParsedTime {
        if self.cached_cell.0 != text || self.cached_cell.1 != cell_type {
            // Programs write seconds with three decimals, and hardly ever with thousands marks.
            let mark = match (cell_type, self.input.options.decimal) {
                (CellType::Literal, _) => Some(Decimal::Point),
                (_, None) if !text.contains(',') => Some(Decimal::Point),
                (_, stated) => stated,
            };
            self.cached_cell = (text.to_owned(), cell_type);
            self.cached_time = time::parse(text, &self.input.times, mark);
        }
        self.cached_time
    }

    /// If the values can still be read in two ways, returns the advice on the flag that decides it.
    pub(super) fn ambiguity(&self, values: &RowValues) -> Option<&'static str> {
        if self.decimal.needs_evidence(values.number) {
            Some(DECIMAL_FLAG)
        } else if self.date_order.needs_evidence(values.time.candidates) {
            Some(ORDER_FLAG)
        } else {
            None
        }
    }

    /// Whether a time is too small for Unix time, with no readable one to show that it is a stray.
    pub(super) fn lacks_time_unit(&self, values: &RowValues) -> bool {
        values.time.issue == Some(TimeIssue::SmallNumber) && !self.saw_a_time
    }

    pub(super) fn resolve_number(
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

    pub(super) fn resolve_time(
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
        let resolution = self.date_order.resolve(time.candidates, default, line);
        let (fault, stops) = match (resolution, time.issue) {
            (Resolution::Value(seconds), _) => return Ok(Ok(Some(seconds))),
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
}

fn date_order(input: &Input) -> Inference {
    Inference::new(input.times.date_order.map(|order| order as usize))
}

/// Parses a time in the column `name` without the evidence of other rows.
pub(in crate::input) fn parse_lone_time(
    input: &Input,
    name: &str,
    text: &str,
    line: u64,
) -> Result<CellValue, ReadError> {
    let candidates = time::parse(text, &input.times, input.options.decimal).candidates;
    let problem = |fault| describe(name, Some(text), fault);
    match date_order(input).resolve(candidates, None, line) {
        Resolution::Value(seconds) => Ok(Ok(Some(seconds))),
        Resolution::Invalid if candidates.is_empty() => Ok(Err(problem(NOT_A_TIME))),
        Resolution::Invalid => Ok(Err(problem(OTHER_ORDER))),
        Resolution::Ambiguous => Err(ReadError::AtLine(line, problem(AMBIGUOUS_DATE))),
    }
}

/// Says what is wrong with a cell: that it is missing, or else its `fault`.
fn describe(name: &str, text: Option<&str>, fault: &str) -> String {
    match text {
        Some(text) => format!("{name} is {}, which {fault}", quoted(text)),
        None => format!("it has no value for {}", quoted(name)),
    }
}
