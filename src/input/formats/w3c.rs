//! The rows of a W3C extended log, as IIS and CloudFront write it. Each `#Fields:` line names the
//! columns of the rows below it.

use std::borrow::Cow;
use std::rc::Rc;

use percent_encoding::percent_decode_str;

use super::checks::{check_fields, wrong_width};
use super::lines::{Line, Lines};
use super::split::{Dialect, Splitter};
use crate::input::columns::{Columns, find_name};
use crate::input::error::ReadError;
use crate::input::records::RowSink;
use crate::input::row::{CellType, Row, Schema, TOO_LONG};

/// The names on a `#Fields:` line. One that parts them with commas or semicolons is a CSV header.
pub(super) fn field_names(line: &str) -> Option<Vec<String>> {
    let names = line
        .strip_prefix("#Fields:")
        .filter(|names| !names.contains([',', ';']))?;
    Some(names.split_whitespace().map(str::to_owned).collect())
}

pub(super) fn read(mut lines: Lines, sink: &mut RowSink) -> Result<(), ReadError> {
    sink.expect_utc();
    let mut splitters = [' ', '\t'].map(|delimiter| {
        Splitter::new(Dialect {
            delimiter,
            skips_spaces: false,
            quotes: true,
            escapes: false,
        })
    });
    let mut layout = None;
    while let Some(line) = lines.next_nonblank()? {
        let text = line.text();
        if line.is_too_long() {
            sink.push(line.number, Err(TOO_LONG.to_owned()))?;
        } else if let Some(names) = field_names(&text) {
            layout = Some(Layout::new(names, &sink.input.columns));
        } else if !text.starts_with('#') {
            let row = match &layout {
                Some(layout) => layout.row(&line, &text, &mut splitters),
                None => Err("no #Fields line above it names its fields".to_owned()),
            };
            let row = match row {
                Ok(row) => {
                    let width = row.schema.names.len();
                    check_fields(row, width, std::slice::from_ref(&line), sink)?
                }
                malformed => malformed,
            };
            if row.is_err() && line.is_unterminated() {
                sink.ends_within(line.number)?;
            }
            sink.push(line.number, row)?;
        }
    }
    Ok(())
}

/// What one `#Fields:` line says of the rows below it.
struct Layout {
    schema: Rc<Schema>,
    /// The fields `date` and `time`, if one of them is the time column, which then holds both.
    date_and_time: Option<[usize; 2]>,
    agent: Option<usize>,
    is_cloudfront: bool,
}

impl Layout {
    fn new(names: Vec<String>, columns: &Columns) -> Self {
        let find = |name: &str| find_name(name, &names).first().copied();
        let mut wanted: Vec<_> = columns.names.iter().map(|name| find(name)).collect();
        let mut date_and_time = None;
        let mut derived = Vec::new();
        if let (Some(column), Some(date), Some(time)) = (columns.time, find("date"), find("time"))
            && columns.time_name() == columns.name(column)
            && [Some(date), Some(time)].contains(&wanted[column.0])
        {
            wanted[column.0] = Some(names.len());
            date_and_time = Some([date, time]);
            derived.push("date and time".to_owned());
        }
        Self {
            date_and_time,
            agent: find("cs(User-Agent)"),
            is_cloudfront: names.iter().any(|name| name.starts_with("x-edge-")),
            schema: Rc::new(Schema {
                derived,
                ..columns.schema(names, wanted, Schema::LOG_NULL)
            }),
        }
    }

    fn row(&self, line: &Line, text: &str, splitters: &mut [Splitter; 2]) -> Result<Row, String> {
        let expected = self.schema.names.len();
        let text = text.trim_end_matches(' ');
        let tabbed = text.contains('\t');
        let delimiter = if tabbed { '\t' } else { ' ' };
        // IIS takes a quote for plain text, while other servers enclose fields in them.
        let mut fields = splitters[usize::from(tabbed)].split(text);
        if fields.len() != expected || text.matches('"').count() % 2 == 1 {
            fields = text.split(delimiter).collect();
        }
        if fields.len() != expected {
            return Err(wrong_width(fields.len(), "#Fields names", expected, line));
        }
        let last = fields.last().copied().unwrap_or_default();
        if last.contains("#Version:") || last.contains("#Software:") {
            return Err("it runs into the start of another file".to_owned());
        }
        let mut row = Row::new(&self.schema, text.len());
        for (index, field) in fields.iter().enumerate() {
            match *field {
                "-" => row.push("", CellType::Null),
                text => row.push(
                    &self.decode(text, Some(index) == self.agent, tabbed),
                    CellType::Text,
                ),
            }
        }
        if let Some([date, time]) = self.date_and_time {
            row.push(
                &format!("{}T{}", fields[date], fields[time]),
                CellType::Text,
            );
        }
        Ok(row)
    }

    /// Returns the text that the client sent, as far as the server's encoding can be undone.
    fn decode<'a>(&self, text: &'a str, is_agent: bool, tabbed: bool) -> Cow<'a, str> {
        if self.is_cloudfront {
            let once = percent_decoded(text);
            // CloudFront's older logs encode the user agent twice.
            if is_agent && once.contains("%20") && !once.contains(' ') {
                return percent_decoded(&once).into_owned().into();
            }
            return once;
        }
        if !is_agent || tabbed || text.contains(' ') {
            return text.into();
        }
        // IIS writes a space as `+`, and leaves the `+` that crawlers put before their URL.
        let mut spaced = String::with_capacity(text.len());
        let mut previous = ' ';
        for next in text.chars() {
            let is_space = next == '+' && !"+(".contains(previous);
            spaced.push(if is_space { ' ' } else { next });
            previous = next;
        }
        spaced.into()
    }
}

fn percent_decoded(text: &str) -> Cow<'_, str> {
    percent_decode_str(text)
        .decode_utf8()
        .unwrap_or(text.into())
}
