//! Turns text into rows.
//!
//! To add a format, implement [`Format`], and have [`detect`] recognise its first line.

mod combined;
mod header;
mod json;
mod json_object;
mod sections;
mod split;
#[cfg(feature = "sqlite")]
pub(super) mod sqlite;
#[cfg(feature = "sqlite")]
mod sqlite_math;
mod table;
mod w3c;

use super::Input;
use super::error::ReadError;
use super::options::LogFormat;
use super::text::{self, Stream};
use super::values::RowSink;
use combined::{Combined, is_access_log};
use header::HeaderSearch;
use json::Json;
use table::Table;
use w3c::W3c;

/// How many lines of titles and remarks may stand above the first row or the header.
const MOST_TITLE_LINES: usize = 50;

/// A source whose format is known, ready to be read.
pub(super) trait Format {
    /// Gives `sink` each row, or what is wrong with it.
    fn read(&mut self, sink: &mut RowSink) -> Result<(), ReadError>;
}

/// Reads up to the first line that begins JSON or a W3C log, or that names all the wanted columns.
pub(super) fn detect(stream: Stream, input: &Input) -> Result<Box<dyn Format + '_>, ReadError> {
    let (mut buffer, decoder) = text::open(stream, input.options.encoding)?;
    if let Some(LogFormat::Combined) = input.options.format {
        return Ok(Box::new(Combined::new(buffer, &input.columns)?));
    }
    let mut search = HeaderSearch::new(input);
    let mut unnamed_rows = Vec::new();
    while search.titles.len() <= MOST_TITLE_LINES
        && let Some(length) = buffer.peek_nonblank_line()?
    {
        if search.delimiter.is_none()
            && let Some(framing) = json::Framing::of_first_line(&buffer.unread()[..length])
        {
            let json = Json::new(buffer, decoder, &input.columns, framing, search.titles);
            return Ok(Box::new(json));
        }
        if search.delimiter.is_none()
            && let Some(names) = w3c::field_names(&buffer.unread()[..length])
        {
            search.titles.push(buffer.line());
            buffer.skip_line()?;
            // Above a table's own header, such a line is only a remark.
            if search.is_next(&mut buffer)? {
                continue;
            }
            let columns = &input.columns;
            return Ok(Box::new(W3c {
                buffer,
                decoder,
                columns,
                names,
                unnamed_rows,
            }));
        }
        unnamed_rows.extend((!buffer.unread().starts_with(b"#")).then_some(buffer.line()));
        if is_access_log(&buffer.unread()[..length]) {
            let problem =
                "this is a web server's access log, which has no header; give --format combined";
            return Err(ReadError::Unreadable(problem.to_owned()));
        }
        if let Some(header) = search.try_line(&mut buffer, length)? {
            let table = Table::new(buffer, decoder, input, header, search.titles.len())?;
            return Ok(Box::new(table));
        }
    }
    if search.titles.is_empty() {
        return Ok(Box::new(Empty));
    }
    Err(search.failure())
}

struct Empty;

impl Format for Empty {
    fn read(&mut self, _: &mut RowSink) -> Result<(), ReadError> {
        Ok(())
    }
}
