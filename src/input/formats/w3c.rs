//! The rows of a W3C extended log, as IIS and CloudFront write it. Each `#Fields:` line names the
//! columns of the rows below it.

use std::borrow::Cow;
use std::rc::Rc;

use percent_encoding::percent_decode_str;

use super::Format;
use super::split::{Dialect, Splitter};
use crate::input::TOO_LONG;
use crate::input::columns::{Columns, Schema, find_name};
use crate::input::error::ReadError;
use crate::input::row::{CellType, Row};
use crate::input::text::{Line, Lines};
use crate::input::values::RowSink;

/// The names on a `#Fields:` line. One that parts them with commas or semicolons is a CSV header.
pub(super) fn field_names(line: &str) -> Option<Vec<String>> {
    let names = line
        .strip_prefix("#Fields:")
        .filter(|names| !names.contains([',', ';']))?;
    Some(names.split_whitespace().map(str::to_owned).collect())
}

pub(super) struct W3c(pub Lines);

impl Format for W3c {
    fn read(mut self: Box<Self>, sink: &mut RowSink) -> Result<(), ReadError> {
        sink.times_are_utc = true;
        let mut splitters = [' ', '\t'].map(|delimiter| {
            Splitter::new(Dialect {
                delimiter,
                skips_spaces: false,
                quotes: true,
                escapes: false,
            })
        });
        let mut layout = None;
        while let Some(line) = self.0.next_nonblank()? {
            let text = line.text();
            if line.is_too_long() {
                sink.push(line.number, Err(TOO_LONG.to_owned()))?;
            } else if let Some(names) = field_names(&text) {
                layout = Some(Layout::new(names, &sink.input.columns));
            } else if !text.starts_with('#') {
                let row = match &layout {
                    Some(layout) => layout.row(&text, line.is_unterminated(), &mut splitters),
                    None => Err("no #Fields line above it names its fields".to_owned()),
                };
                push(&line, row, sink)?;
            }
        }
        Ok(())
    }
}

fn push(line: &Line, row: Result<Row, String>, sink: &mut RowSink) -> Result<(), ReadError> {
    let row = match row {
        Ok(row) => sink.check_encoding(row, std::slice::from_ref(line))?,
        unusable => unusable,
    };
    match &row {
        _ if !line.is_unterminated() => {}
        Ok(row) => {
            let mut wanted = row.schema.wanted.iter().flatten();
            sink.lacks_line_end(
                line.number,
                wanted.any(|index| index + 1 == row.schema.names.len()),
            )?;
        }
        Err(_) => sink.ends_within(line.number)?,
    }
    sink.push(line.number, row)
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
        let (mut date_and_time, mut derived) = (None, Vec::new());
        if let (Some(column), Some(date), Some(time)) = (columns.time, find("date"), find("time"))
            && columns.time_name() == columns.name(column)
            && [Some(date), Some(time)].contains(&wanted[column.0])
        {
            (wanted[column.0], date_and_time) = (Some(names.len()), Some([date, time]));
            derived.push("date and time".to_owned());
        }
        Self {
            date_and_time,
            agent: find("cs(User-Agent)"),
            is_cloudfront: names.iter().any(|name| name.starts_with("x-edge-")),
            schema: Rc::new(Schema {
                derived,
                ..Schema::new(names, wanted, columns, Schema::LOG_NULL)
            }),
        }
    }

    fn row(
        &self,
        line: &str,
        lacks_line_end: bool,
        splitters: &mut [Splitter; 2],
    ) -> Result<Row, String> {
        let expected = self.schema.names.len();
        let (line, tabbed) = (line.trim_end_matches(' '), line.contains('\t'));
        let delimiter = if tabbed { '\t' } else { ' ' };
        // IIS takes a quote for plain text, while other servers enclose fields in them.
        let mut fields = splitters[usize::from(tabbed)].split(line);
        if fields.len() != expected || line.matches('"').count() % 2 == 1 {
            fields = line.split(delimiter).collect();
        }
        if fields.len() != expected {
            let is_cut = fields.len() < expected && lacks_line_end;
            let hint = if is_cut {
                "; the file seems to be cut short"
            } else {
                ""
            };
            return Err(format!(
                "it has {} fields where #Fields names {expected}{hint}",
                fields.len()
            ));
        }
        if fields.last().is_some_and(|last| {
            ["#Version:", "#Software:"]
                .iter()
                .any(|start| last.contains(start))
        }) {
            return Err("it runs into the start of another file".to_owned());
        }
        let mut row = Row::new(&self.schema, line.len());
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

    /// Gives the text that the client sent, as far as the server's encoding can be undone.
    fn decode<'a>(&self, text: &'a str, is_agent: bool, tabbed: bool) -> Cow<'a, str> {
        if self.is_cloudfront {
            let once = percent_decoded(text);
            // CloudFront's older logs encode the user agent twice.
            return match is_agent && once.contains("%20") && !once.contains(' ') {
                true => percent_decoded(&once).into_owned().into(),
                false => once,
            };
        }
        if !is_agent || tabbed || text.contains(' ') {
            return text.into();
        }
        // IIS writes a space as `+`, and leaves the `+` that crawlers put before their URL.
        let before = std::iter::once(' ').chain(text.chars());
        let spaced = |(before, next)| {
            if next == '+' && !"+(".contains(before) {
                ' '
            } else {
                next
            }
        };
        before
            .zip(text.chars())
            .map(spaced)
            .collect::<String>()
            .into()
    }
}

fn percent_decoded(text: &str) -> Cow<'_, str> {
    percent_decode_str(text)
        .decode_utf8()
        .unwrap_or(text.into())
}
