//! The rows of delimited text, below its header.

use std::rc::Rc;

use super::checks::{check_fields, wrong_width};
use super::escapes::unescape;
use super::header::{Header, names_of};
use super::lines::{Line, Lines};
use super::sections::{Likeness, Section, is_blank, is_same};
use super::split::{Dialect, RawRecord, STRAY, Splitter, UNCLOSED};
use crate::console::print::counted;
use crate::input::columns::Columns;
use crate::input::error::ReadError;
use crate::input::options::LaterHeaders;
use crate::input::records::RowSink;
use crate::input::row::{CellType, Column, Row, Schema};
use crate::input::source::Input;
use crate::input::values::number::looks_numeric;

/// How many lines of titles another table is expected to begin with.
const MOST_HELD_TITLES: usize = 8;
const NULL: &str = r"\N";
const ANOTHER_HEADER: &str = "this looks like the header of another table; give --later-headers end to read only the rows above it, \
    --later-headers on to read every table that has your columns, or --later-headers off if it is data";

pub(in crate::input) struct Table {
    lines: Lines,
    dialect: Dialect,
    names: Vec<String>,
    schema: Rc<Schema>,
    title_lines: usize,
    /// How many fields the first row had. Some writers end each row, but not the header, with a
    /// delimiter. In any other file a surplus field, even an empty one, means shifted columns.
    first_width: Option<usize>,
    section: Section,
    /// Rows of one cell below a gap, which are held back since they could be another table's titles.
    held: Vec<(u64, Result<Row, String>)>,
    /// Whether rows are being passed over, until a header has the wanted columns again.
    in_other_table: bool,
}

impl Table {
    pub(super) fn new(
        lines: Lines,
        header: Header,
        columns: &Columns,
        title_lines: usize,
    ) -> Result<Self, ReadError> {
        Ok(Self {
            schema: schema(&header.names, columns)?,
            section: Section::new(&header.names),
            lines,
            dialect: header.dialect,
            names: header.names,
            title_lines,
            first_width: None,
            held: Vec::new(),
            in_other_table: false,
        })
    }

    pub(super) fn read(mut self, sink: &mut RowSink) -> Result<(), ReadError> {
        sink.expect_table(self.dialect.delimiter);
        if self.title_lines > 0 {
            let lines = counted(self.title_lines as u64, "line");
            sink.note(&format!("passed over {lines} above the header"))?;
        }
        let mut splitter = Splitter::new(self.dialect);
        // The line of the latest row, if that row looks like the start of a longer one.
        let mut unfinished = None;
        while let Some(record) = self.next_record(sink.input)? {
            let line = record.lines[0].number;
            let fields = match &record.text {
                Ok(text) => splitter.split(text),
                Err(problem) => {
                    unfinished = None;
                    if *problem == UNCLOSED {
                        sink.ends_within(line)?;
                    }
                    let problem = self.advise_escapes(problem, &record.lines[0], sink.input);
                    self.push_row(line, Err(problem), sink)?;
                    continue;
                }
            };
            if fields.iter().all(|field| is_blank(field)) {
                continue;
            }
            let follows_gap = self.section.follows_gap(&record.lines) || !self.held.is_empty();
            let later_headers = sink.input.options.later_headers;
            unfinished = None;
            // Files that were joined with `cat` repeat their header. After a gap it may be a report's next table.
            if self.is_repeat(&fields) && (!follows_gap || later_headers == Some(LaterHeaders::Off))
            {
                self.in_other_table = false;
            } else if later_headers != Some(LaterHeaders::Off)
                && self.is_like_header(&fields, follows_gap)?
            {
                match later_headers {
                    Some(LaterHeaders::End) => {
                        return sink.note(&format!(
                            "another table begins on line {line}, so the rest is not read"
                        ));
                    }
                    Some(_) => self.begin_table(&fields, line, sink)?,
                    None => return Err(ReadError::AtLine(line, ANOTHER_HEADER.to_owned())),
                }
            } else {
                let row = self.row(&fields, &record.lines, sink)?;
                if row.is_err()
                    && !follows_gap
                    && self.seems_unfinished(fields.len(), &record.lines)
                {
                    unfinished = Some(line);
                }
                let could_be_title = follows_gap
                    && self.min_width() > 1
                    && fields[1..].iter().all(|field| is_blank(field));
                if could_be_title && self.held.len() < MOST_HELD_TITLES && !self.in_other_table {
                    self.held.push((line, row));
                } else {
                    self.push_row(line, row, sink)?;
                }
            }
        }
        if let Some(line) = unfinished {
            sink.ends_within(line)?;
        }
        self.release_held(sink)
    }

    /// Reads the next record. One with broken quotes costs only its first line.
    fn next_record(&mut self, input: &Input) -> Result<Option<RawRecord>, ReadError> {
        let most_fields = self.names.len() + 1;
        let Some(mut record) = self.dialect.next_record(&mut self.lines, most_fields)? else {
            return Ok(None);
        };
        if record.text.is_err() {
            self.lines.put_back(record.lines.split_off(1));
        }
        // Most programs that write tabs never quote, so between tabs a quote can be plain text.
        if self.dialect.delimiter != '\t' || self.dialect.escapes || input.options.quotes.is_some()
        {
            return Ok(Some(record));
        }
        let is_row = |line: &Line| {
            self.names.len() > 1 && line.text().split('\t').count() == self.names.len()
        };
        match (&record.text, &record.lines[..]) {
            (Ok(_), [first, .., last]) if is_row(first) && is_row(last) => {
                let problem = "a quote here could join several lines into one row, or be plain text; give --quotes on or --quotes off";
                return Err(ReadError::AtLine(first.number, problem.to_owned()));
            }
            // The quote is plain text, unless the file is more likely cut short or escaped.
            (Err(STRAY | UNCLOSED), [line])
                if !line.is_unterminated()
                    && (input.options.escapes.is_some() || !line.text().contains("\\\"")) =>
            {
                let enclosed = line.text().replace('"', "\"\"").replace('\t', "\"\t\"");
                record.text = Ok(format!("\"{enclosed}\""));
            }
            _ => {}
        }
        Ok(Some(record))
    }

    /// Whether the record is the header again. In a table of one column it could be a value.
    fn is_repeat(&self, fields: &[&str]) -> bool {
        fields.len() == self.names.len()
            && fields
                .iter()
                .zip(&self.names)
                .all(|(field, name)| is_same(field, name))
            && self.min_width() > 1
    }

    fn is_like_header(&mut self, fields: &[&str], follows_gap: bool) -> Result<bool, ReadError> {
        match self.section.classify(fields, follows_gap) {
            Likeness::Data => Ok(false),
            Likeness::Header => Ok(true),
            Likeness::HeaderOrFooter => self.next_line_has_number(),
        }
    }

    fn next_line_has_number(&mut self) -> Result<bool, ReadError> {
        let below = self.lines.next_nonblank()?;
        let has_number = below
            .as_ref()
            .is_some_and(|line| line.text().split(self.dialect.delimiter).any(looks_numeric));
        self.lines.put_back(Vec::from_iter(below));
        Ok(has_number)
    }

    /// Reads on by a later header, or passes over its rows if it lacks a wanted column.
    fn begin_table(
        &mut self,
        fields: &[&str],
        line: u64,
        sink: &mut RowSink,
    ) -> Result<(), ReadError> {
        sink.pass_over(self.held.drain(..).count() as u64)?;
        let names = names_of(fields);
        let found = schema(&names, &sink.input.columns);
        self.in_other_table = found.is_err();
        let Ok(schema) = found else {
            return sink.push(
                line,
                Err("another table begins here, and none of it is read".to_owned()),
            );
        };
        self.section = Section::new(&names);
        self.schema = schema;
        self.names = names;
        self.first_width = None;
        sink.note(&format!(
            "line {line} is another header; the rows below are read by it"
        ))
    }

    fn push_row(
        &mut self,
        line: u64,
        row: Result<Row, String>,
        sink: &mut RowSink,
    ) -> Result<(), ReadError> {
        if self.in_other_table {
            return sink.pass_over(1);
        }
        self.release_held(sink)?;
        sink.push(line, row)
    }

    fn release_held(&mut self, sink: &mut RowSink) -> Result<(), ReadError> {
        self.held
            .drain(..)
            .try_for_each(|(line, row)| sink.push(line, row))
    }

    /// The fewest fields that a row may have: the header's, less unnamed ones at its end.
    fn min_width(&self) -> usize {
        let last_named = self.names.iter().rposition(|name| !name.is_empty());
        last_named.map_or(0, |index| index + 1)
    }

    /// Whether an unreadable record could be what a cut left of a row, and not a footer.
    fn seems_unfinished(&self, width: usize, lines: &[Line]) -> bool {
        if lines.iter().any(Line::is_unterminated) {
            return width <= self.names.len() && !self.in_other_table;
        }
        // A tool such as grep adds a line end to a row that was cut.
        (2..self.min_width()).contains(&width) && !self.in_other_table
    }

    fn row(
        &mut self,
        fields: &[&str],
        lines: &[Line],
        sink: &mut RowSink,
    ) -> Result<Result<Row, String>, ReadError> {
        let first = &lines[0];
        let last = &lines[lines.len() - 1];
        if let Err(mut problem) = self.check_width(fields, last) {
            if lines.len() > 1 {
                problem += &format!(" (the row runs to line {})", last.number);
            }
            return Ok(Err(self.advise_escapes(&problem, first, sink.input)));
        }
        if let Err(problem) = self.check_nulls(fields, first, sink.input) {
            return Ok(Err(problem));
        }
        let mut row = Row::new(&self.schema, first.bytes.len());
        for (field, name) in fields.iter().zip(&self.names) {
            match *field {
                "" if name.is_empty() => row.push("", CellType::Absent),
                text if !self.dialect.escapes => row.push(text, CellType::Text),
                NULL => row.push("", CellType::Null),
                text => row.push(&unescape(&text.replace(NULL, "N")), CellType::Text),
            }
        }
        check_fields(row, fields.len(), lines, sink)
    }

    fn check_width(&mut self, fields: &[&str], last: &Line) -> Result<(), String> {
        let width = fields.len();
        let expected = self.names.len();
        let first_width = *self.first_width.get_or_insert(width);
        let has_trailing_delimiter =
            || width == first_width && fields[expected..].iter().all(|field| is_blank(field));
        let problem = || wrong_width(width, "the header has", expected, last);
        if width > expected && !has_trailing_delimiter() {
            Err(problem() + "; a value that holds the delimiter needs quotes")
        } else if width < self.min_width() {
            Err(problem())
        } else {
            Ok(())
        }
    }

    /// Refuses a bare `\N` as a bin or an id, unless a flag has said what it means.
    fn check_nulls(&self, fields: &[&str], line: &Line, input: &Input) -> Result<(), String> {
        let columns = &input.columns;
        for (column, index) in self.schema.wanted.iter().enumerate() {
            if index.is_some_and(|index| fields.get(index) == Some(&NULL))
                && input.options.escapes.is_none()
                && !columns.is_parsed(Column(column))
                && !line.text().contains(r#""\N""#)
            {
                let name = &columns.names[column];
                return Err(format!(
                    r"{name} is \N, which is how databases write null; give --escapes on, or --escapes off if it is text"
                ));
            }
        }
        Ok(())
    }

    /// Adds the likely cause to the problem of a line that seems to have backslash escapes.
    fn advise_escapes(&self, problem: &str, line: &Line, input: &Input) -> String {
        let text = line.text();
        let mut escaped = text.split('\\').skip(1);
        let is_sign =
            |after: &str| after.is_empty() || after.starts_with(['"', self.dialect.delimiter]);
        if input.options.escapes.is_none() && escaped.any(is_sign) {
            return format!(
                "{problem}; if backslashes are escapes here, as in MySQL's exports, give --escapes on"
            );
        }
        problem.to_owned()
    }
}

/// The schema of a header, in which a column without a name is called by its number.
fn schema(names: &[String], columns: &Columns) -> Result<Rc<Schema>, ReadError> {
    let name_or_number = |(name, number): (&String, usize)| match name.as_str() {
        "" => format!("column {number}"),
        _ => name.clone(),
    };
    columns.table_schema(names.iter().zip(1..).map(name_or_number).collect())
}
