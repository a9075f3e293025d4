//! The rows of a W3C extended log, as IIS and CloudFront write it. Each `#Fields:` line names the
//! columns of the rows below it.

use std::borrow::Cow;
use std::rc::Rc;

use percent_encoding::percent_decode_str;

use super::Format;
use crate::cli::input::buffer::Buffer;
use crate::cli::input::columns::{Columns, Schema, find_name};
use crate::cli::input::error::ReadError;
use crate::cli::input::row::{CellType, Row};
use crate::cli::input::text::RowDecoder;
use crate::cli::input::values::RowSink;
use crate::cli::input::{ROW_BYTES, TOO_LONG};

/// The names on a `#Fields:` line. One that parts them with commas or semicolons is a CSV header.
pub(super) fn field_names(line: &[u8]) -> Option<Vec<String>> {
    let names = String::from_utf8_lossy(line.strip_prefix(b"#Fields:")?);
    let names = (!names.contains([',', ';'])).then_some(names)?;
    Some(names.split_whitespace().map(str::to_owned).collect())
}

pub(super) struct W3c<'a> {
    pub buffer: Buffer,
    pub decoder: RowDecoder,
    pub columns: &'a Columns,
    /// The names on the first `#Fields:` line, which has been consumed.
    pub names: Vec<String>,
    /// The lines above the first `#Fields:` that are not directives.
    pub unnamed_rows: Vec<u64>,
}

impl Format for W3c<'_> {
    fn read(&mut self, sink: &mut RowSink) -> Result<(), ReadError> {
        (sink.may_have_totals, sink.times_are_utc) = (false, true);
        for line in &self.unnamed_rows {
            sink.push(
                *line,
                Err("no #Fields line above it names its fields".to_owned()),
            )?;
        }
        let mut layout = Layout::new(self.names.clone(), self.columns);
        while let Some(length) = self.buffer.peek_nonblank_line()? {
            self.buffer.refuse_gzip()?;
            let (line, bytes) = (self.buffer.line(), &self.buffer.unread()[..length]);
            if length > ROW_BYTES {
                sink.push(line, Err(TOO_LONG.to_owned()))?;
            } else if let Some(names) = field_names(bytes) {
                layout = Layout::new(names, self.columns);
            } else if !bytes.starts_with(b"#") {
                let is_last = self.buffer.is_last(length);
                let row = self
                    .decoder
                    .decode(&self.buffer, length, sink, |encoding| {
                        layout.row(&encoding.decode_without_bom_handling(bytes).0, is_last)
                    })?;
                let last_is_wanted = || {
                    layout
                        .schema
                        .wanted
                        .iter()
                        .flatten()
                        .any(|index| index + 1 == layout.schema.names.len())
                };
                if is_last && row.is_ok() {
                    sink.lacks_line_end(line, last_is_wanted())?;
                } else if is_last {
                    sink.ends_within(line)?;
                }
                sink.push(line, row)?;
            }
            self.buffer.skip_line()?;
        }
        Ok(())
    }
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

    fn row(&self, line: &str, lacks_line_end: bool) -> Result<Row, String> {
        let expected = self.schema.names.len();
        let (line, tabbed) = (line.trim_end_matches(' '), line.contains('\t'));
        let delimiter = if tabbed { '\t' } else { ' ' };
        // IIS takes a quote for plain text, while other servers enclose fields in them.
        let mut fields = split(line, delimiter, true);
        if fields.len() != expected {
            fields = split(line, delimiter, false);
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
            match &**field {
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

fn split(mut rest: &str, delimiter: char, quotes: bool) -> Vec<Cow<'_, str>> {
    let mut fields = Vec::new();
    loop {
        let enclosed = rest.strip_prefix('"').filter(|_| quotes).and_then(|inner| {
            // Quotes within the field come in pairs, so the closing one is an odd one.
            let mut closers = inner.match_indices('"').step_by(2).map(|(at, _)| at);
            let end = closers.find(|at| !inner[at + 1..].starts_with('"'))?;
            let after = &inner[end + 1..];
            (after.is_empty() || after.starts_with(delimiter))
                .then(|| (inner[..end].replace("\"\"", "\"").into(), after))
        });
        let (field, after) = enclosed.unwrap_or_else(|| {
            let (field, after) = rest.split_at(rest.find(delimiter).unwrap_or(rest.len()));
            (field.into(), after)
        });
        fields.push(field);
        match after.strip_prefix(delimiter) {
            Some(next) => rest = next,
            None => return fields,
        }
    }
}
