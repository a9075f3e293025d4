//! The rows of delimited text, below its header.

use std::rc::Rc;

use super::Format;
use super::header::{Header, decode_name};
use super::sections::{Likeness, Section, is_as_wide, is_same};
use super::split::{Dialect, Fields, UNCLOSED};
use crate::cli::input::buffer::{Buffer, is_blank};
use crate::cli::input::columns::{Column, Columns, Schema};
use crate::cli::input::error::ReadError;
use crate::cli::input::options::Switch;
use crate::cli::input::row::{CellType, Row};
use crate::cli::input::text::RowDecoder;
use crate::cli::input::values::RowSink;
use crate::cli::input::{Input, ROW_BYTES, TOO_LONG};

/// How many lines of titles and header another table is expected to begin with.
const MOST_HELD_ROWS: usize = 8;

pub(super) struct Table<'a> {
    buffer: Buffer,
    decoder: RowDecoder,
    input: &'a Input,
    header: Header,
    schema: Rc<Schema>,
    title_lines: usize,
    /// The record at the front of the buffer.
    fields: Fields,
    /// How many fields the first row had. Some writers end each row, but not the header, with a
    /// delimiter. In any other file a surplus field, even an empty one, means shifted columns.
    first_width: Option<usize>,
    section: Section,
    /// Rows, with their lines, that are held back because they could begin another table.
    held: Vec<(u64, Result<Row, String>)>,
    /// The line of the held row that could be that table's header, and how like one it is.
    possible_header: Option<(u64, Likeness)>,
    /// The line of a held row that is like a header of another width. The next row's width decides.
    misfit_header: Option<u64>,
    has_noted_doubt: bool,
    /// Whether rows are being passed over, until the wanted table's header comes again.
    in_other_table: bool,
    /// The line of the latest row, if that row looks like the start of a longer one.
    unfinished_row: Option<u64>,
}

impl Format for Table<'_> {
    fn read(&mut self, sink: &mut RowSink) -> Result<(), ReadError> {
        // Where the comma is the decimal mark, spreadsheets delimit with semicolons or tabs.
        sink.assumes_decimal_point = !b";\t".contains(&self.header.dialect.delimiter);
        match self.title_lines {
            0 => {}
            1 => sink.note("passed over 1 line above the header")?,
            count => sink.note(&format!("passed over {count} lines above the header"))?,
        }
        while let Some(line_length) = self.buffer.peek_line()? {
            let line = self.buffer.line();
            let split = self.split(line_length)?;
            if split.is_ok() && self.fields.iter().all(is_blank) {
                self.section.blank_rows += 1;
                self.fields.consume(&mut self.buffer)?;
                continue;
            }
            self.unfinished_row = None;
            if split == Err(UNCLOSED) {
                sink.ends_within(line)?;
            }
            if let Some(header_line) = self.misfit_header.take()
                && !(split.is_ok() && is_as_wide(&self.fields, &self.header))
            {
                self.begin_other_table(header_line, sink)?;
            }
            if let Err(problem) = split {
                if self.in_other_table {
                    sink.pass_over(1)?;
                } else {
                    self.release_held(sink)?;
                    sink.push(line, Err(self.advise_escapes(problem, line_length)))?;
                }
                self.buffer.skip_line()?;
            } else if self.take_joined_header(sink)? {
                self.fields.consume(&mut self.buffer)?;
            } else if self.in_other_table {
                sink.pass_over(1)?;
                self.fields.consume(&mut self.buffer)?;
            } else {
                self.take_row(sink)?;
            }
        }
        if let Some(line) = self.unfinished_row {
            sink.ends_within(line)?;
        }
        self.release_held(sink)
    }
}

impl<'a> Table<'a> {
    pub(super) fn new(
        buffer: Buffer,
        decoder: RowDecoder,
        input: &'a Input,
        header: Header,
        title_lines: usize,
    ) -> Result<Self, ReadError> {
        Ok(Self {
            schema: schema(&header.names, &input.columns)?,
            buffer,
            decoder,
            input,
            header,
            title_lines,
            fields: Fields::default(),
            first_width: None,
            section: Section::default(),
            held: Vec::new(),
            possible_header: None,
            misfit_header: None,
            has_noted_doubt: false,
            in_other_table: false,
            unfinished_row: None,
        })
    }

    /// The fewest fields that a row may have: the header's, less unnamed ones at its end.
    fn min_width(&self) -> usize {
        let last_named = self.header.names.iter().rposition(|name| !name.is_empty());
        last_named.map_or(0, |index| index + 1)
    }

    /// Splits the record whose first line is `line_length` long.
    fn split(&mut self, line_length: usize) -> Result<Result<(), &'static str>, ReadError> {
        if line_length > ROW_BYTES {
            return Ok(Err(TOO_LONG));
        }
        let (dialect, most_fields) = (self.header.dialect, self.header.names.len() + 1);
        match self.fields.peek(&mut self.buffer, dialect, most_fields)? {
            result if !self.header.quotes_in_doubt => Ok(result),
            Ok(()) if self.fields.length > line_length && self.could_be_several_rows() => {
                let problem = "a quote here could join several lines into one row, or be plain text; give --quotes on or --quotes off";
                Err(ReadError::Ambiguous(self.buffer.line(), problem.to_owned()))
            }
            // The quote is plain text, unless the file is more likely cut short or escaped.
            Err(_)
                if !self.buffer.is_last(line_length) && !self.seems_escaped(line_length, b'"') =>
            {
                let unquoted = Dialect {
                    quotes: false,
                    ..dialect
                };
                Ok(self.fields.peek(&mut self.buffer, unquoted, most_fields)?)
            }
            result => Ok(result),
        }
    }

    /// Whether the record's first and last lines are each as wide as a whole row.
    fn could_be_several_rows(&self) -> bool {
        let is_row = |line: &[u8]| {
            let width = 1 + memchr::memchr_iter(self.header.dialect.delimiter, line).count();
            width > 1 && width == self.header.names.len()
        };
        let record = &self.buffer.unread()[..self.fields.length];
        let mut lines = record.split(|byte| b"\r\n".contains(byte));
        lines.next().is_some_and(is_row) && lines.next_back().is_none_or(is_row)
    }

    /// Decides by the flag what a record is that the file leaves in doubt.
    fn is_header(&self, likeness: Likeness, line: u64) -> Result<bool, ReadError> {
        match (likeness, self.input.options.later_headers) {
            (Likeness::Data, _) | (_, Some(Switch::Off)) => Ok(false),
            (Likeness::Header, _) | (_, Some(Switch::On)) => Ok(true),
            (Likeness::ProbablyData, None) => Ok(false),
            (Likeness::Either, None) => {
                let problem = "this could be another header, or data; give --later-headers on or --later-headers off";
                Err(ReadError::Ambiguous(line, problem.to_owned()))
            }
        }
    }

    /// Returns true if the record is the header of a joined file, and reads by it from here on.
    fn take_joined_header(&mut self, sink: &mut RowSink) -> Result<bool, ReadError> {
        let Some(&Some(index)) = self.schema.wanted.first() else {
            return Ok(false);
        };
        // One wanted name is a quick test. In a table of one column it could be a value.
        let name = self.header.fields.iter().nth(index).unwrap_or_default();
        if !self.fields.iter().any(|field| is_same(field, name)) || self.min_width() < 2 {
            return Ok(false);
        }
        if !self.fields.iter().eq(self.header.fields.iter()) {
            let line = self.buffer.line();
            let names: Vec<String> = self.fields.iter().map(decode_name).collect();
            let Ok(schema) = schema(&names, &self.input.columns) else {
                return Ok(false);
            };
            if !self.is_header(
                self.section.like_joined_header(&self.fields, &self.header),
                line,
            )? {
                return Ok(false);
            }
            sink.note(&format!(
                "line {line} is another header; the rows below are read by it"
            ))?;
            (self.schema, self.header.names) = (schema, names);
            self.header.fields = self.fields.clone();
            self.first_width = None;
            self.section = Section::default();
        }
        (self.in_other_table, self.section.blank_rows) = (false, 0);
        self.release_held(sink)?;
        Ok(true)
    }

    /// Consumes a record that is data, unless it turns out to begin another table.
    fn take_row(&mut self, sink: &mut RowSink) -> Result<(), ReadError> {
        let line = self.buffer.line();
        let mut likeness = self.section.like_other_header(&self.fields, &self.header);
        let mut header_line = line;
        // Words below a gap may be a header if rows of numbers follow. Otherwise they are a footer.
        let is_undecided = matches!(likeness, Likeness::Either | Likeness::ProbablyData)
            && self.section.has_number_columns();
        if is_undecided {
            (likeness, self.possible_header) = (Likeness::Data, Some((line, likeness)));
        } else if let Some(held) = self.possible_header
            && self.section.has_number(&self.fields)
        {
            (header_line, likeness) = held;
        }
        let has_no_flag = self.input.options.later_headers.is_none();
        let is_misfit =
            likeness == Likeness::Header && has_no_flag && !is_as_wide(&self.fields, &self.header);
        if !is_misfit && self.is_header(likeness, header_line)? {
            self.fields.consume(&mut self.buffer)?;
            self.begin_other_table(header_line, sink)?;
            return sink.pass_over(u64::from(line != header_line));
        }
        if likeness == Likeness::ProbablyData && has_no_flag && !self.has_noted_doubt {
            self.has_noted_doubt = true;
            sink.note(&format!(
                "line {header_line} has words where the rows above have numbers, and is read as data; \
                 if it is the header of another table, give --later-headers on"
            ))?;
        }

        let mut row = self.row(sink)?;
        if row.is_err() && self.seems_unfinished() {
            self.unfinished_row = Some(line);
        }
        let last_line = self.fields.consume(&mut self.buffer)?;
        if last_line > line {
            row = row.map_err(|cause| format!("{cause} (the row runs to line {last_line})"));
        }
        if is_misfit {
            (self.misfit_header, self.possible_header) = (Some(line), None);
            self.section.blank_rows = 0;
            self.held.push((line, row));
            return Ok(());
        }
        let could_be_title = self.section.follows_gap()
            && self.min_width() > 1
            && self.fields.iter().skip(1).all(is_blank);
        if (is_undecided || could_be_title) && self.held.len() < MOST_HELD_ROWS {
            self.held.push((line, row));
            return Ok(());
        }
        self.section.observe(&self.fields);
        self.release_held(sink)?;
        sink.push(line, row)
    }

    /// Whether an unreadable record could be what a cut left of a row, and not a footer.
    fn seems_unfinished(&self) -> bool {
        let width = self.fields.len();
        if self.section.follows_gap() {
            return false;
        }
        if self.buffer.is_last(self.fields.length) {
            return width <= self.header.names.len();
        }
        // A tool such as grep adds a line end to a row that was cut.
        (2..self.min_width()).contains(&width)
    }

    /// Reports the header of another table, and passes over the rows that were held with it.
    fn begin_other_table(&mut self, header_line: u64, sink: &mut RowSink) -> Result<(), ReadError> {
        (self.in_other_table, self.possible_header) = (true, None);
        let others = self.held.drain(..).filter(|(line, _)| *line != header_line);
        sink.pass_over(others.count() as u64)?;
        let problem = "another table begins here, and none of it is read; if it is data, give --later-headers off";
        sink.push(header_line, Err(problem.to_owned()))
    }

    fn release_held(&mut self, sink: &mut RowSink) -> Result<(), ReadError> {
        self.possible_header = None;
        self.held
            .drain(..)
            .try_for_each(|(line, row)| sink.push(line, row))
    }

    fn check_width(&mut self) -> Result<(), String> {
        let (width, expected) = (self.fields.len(), self.header.names.len());
        let first_width = *self.first_width.get_or_insert(width);
        let has_trailing_delimiter =
            || width == first_width && self.fields.iter().skip(expected).all(is_blank);
        let hint = if width > expected && !has_trailing_delimiter() {
            "; a value that holds the delimiter needs quotes"
        } else if width >= self.min_width() {
            return Ok(());
        } else if self.buffer.is_last(self.fields.length) {
            "; the file seems to be cut short"
        } else {
            ""
        };
        let fields = if width == 1 { "field" } else { "fields" };
        Err(format!(
            "it has {width} {fields} where the header has {expected}{hint}"
        ))
    }

    /// Refuses `\N` as a bin or an id, unless a flag has said what it means.
    fn check_nulls(&self) -> Result<(), String> {
        if self.fields.nulls.is_empty() || self.input.options.escapes.is_some() {
            return Ok(());
        }
        let columns = &self.input.columns;
        for (column, index) in self.schema.wanted.iter().enumerate() {
            let is_text = ![columns.number, columns.time].contains(&Some(Column(column)));
            if is_text && index.is_some_and(|index| self.fields.nulls.contains(&index)) {
                let name = &columns.names[column];
                return Err(format!(
                    r"{name} is \N, which is how databases write null; give --escapes on, or --escapes off if it is text"
                ));
            }
        }
        Ok(())
    }

    /// Whether the next `length` bytes have a backslash before `byte`, with no flag to explain it.
    fn seems_escaped(&self, length: usize, byte: u8) -> bool {
        let text = self.buffer.unread().iter().take(length + 1);
        let mut pairs = text.clone().zip(text.skip(1));
        self.input.options.escapes.is_none() && pairs.any(|pair| pair == (&b'\\', &byte))
    }

    /// Adds the likely cause to the problem of a record that seems to have backslash escapes.
    fn advise_escapes(&self, problem: &str, length: usize) -> String {
        let escapable = [b'"', b'\n', self.header.dialect.delimiter];
        if escapable
            .iter()
            .any(|byte| self.seems_escaped(length, *byte))
        {
            return format!(
                "{problem}; if backslashes are escapes here, as in MySQL's exports, give --escapes on"
            );
        }
        problem.to_owned()
    }

    fn row(&mut self, sink: &mut RowSink) -> Result<Result<Row, String>, ReadError> {
        let length = self.fields.length;
        if let Err(problem) = self.check_width() {
            return Ok(Err(self.advise_escapes(&problem, length)));
        }
        if let Err(problem) = self.check_nulls() {
            return Ok(Err(problem));
        }
        let row = self
            .decoder
            .decode(&self.buffer, length, sink, |encoding| {
                let mut row = Row::new(&self.schema, length);
                for (index, (field, name)) in self.fields.iter().zip(&self.header.names).enumerate()
                {
                    match &*encoding.decode_without_bom_handling(field).0 {
                        "" if name.is_empty() => row.push("", CellType::Absent),
                        _ if self.header.dialect.escapes
                            && self.fields.nulls.binary_search(&index).is_ok() =>
                        {
                            row.push("", CellType::Null)
                        }
                        text => row.push(text, CellType::Text),
                    }
                }
                Ok(row)
            })?;
        if row.is_ok() && self.buffer.is_last(length) {
            let is_wanted = !self.buffer.unread().ends_with(b"\"")
                && self.schema.wanted.contains(&Some(self.fields.len() - 1));
            sink.lacks_line_end(self.buffer.line(), is_wanted)?;
        }
        Ok(row)
    }
}

/// The schema of a header, in which a column without a name is called by its number.
fn schema(names: &[String], columns: &Columns) -> Result<Rc<Schema>, ReadError> {
    let name_or_number = |(name, number): (&String, usize)| match name.as_str() {
        "" => format!("column {number}"),
        _ => name.clone(),
    };
    Schema::from_header(names.iter().zip(1..).map(name_or_number).collect(), columns)
}
