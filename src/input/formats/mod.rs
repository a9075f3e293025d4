//! Turns lines of text into rows.
//!
//! To add a format, implement [`Format`], and have [`detect`] recognise its first line.

mod combined;
mod escapes;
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

use combined::{Combined, is_access_log};
use header::HeaderSearch;
use json::Json;
use table::Table;
use w3c::W3c;

use super::Input;
use super::error::ReadError;
use super::text::{Lines, Stream};
use super::values::RowSink;

/// How many lines of titles and remarks may stand above the first row or the header.
const MOST_TITLE_LINES: usize = 50;

/// A source whose format is known, ready to be read.
pub(super) trait Format {
    /// Gives `sink` each row, or what is wrong with it.
    fn read(self: Box<Self>, sink: &mut RowSink) -> Result<(), ReadError>;
}

/// Reads up to the first line that begins JSON or a W3C log, or that names all the wanted columns.
/// Returns `None` for a source with no text.
pub(super) fn detect(stream: Stream, input: &Input) -> Result<Option<Box<dyn Format>>, ReadError> {
    let mut lines = Lines::open(stream, &input.options)?;
    let mut skipped = 0;
    while skipped < input.options.skip_lines && lines.next()?.is_some() {
        skipped += 1;
    }
    if input.options.format.is_some() {
        return Ok(Some(Box::new(Combined::new(lines, &input.columns)?)));
    }
    let mut search = HeaderSearch::new(input);
    while search.titles.len() <= MOST_TITLE_LINES
        && let Some(line) = lines.next_nonblank()?
    {
        let text = line.text().into_owned();
        lines.put_back(vec![line]);
        let may_be_any_format = search.delimiter.is_none() && input.options.columns.is_empty();
        if may_be_any_format && json::begins_json(&text) {
            lines.put_back(search.titles);
            return Ok(Some(Box::new(Json(lines))));
        }
        if may_be_any_format
            && w3c::field_names(&text).is_some()
            && !search.is_second(&mut lines)?
        {
            lines.put_back(search.titles);
            return Ok(Some(Box::new(W3c(lines))));
        }
        if is_access_log(&text) {
            let problem =
                "this is a web server's access log, which has no header; give --format combined";
            return Err(ReadError::Unreadable(problem.to_owned()));
        }
        if let Some(header) = search.try_line(&mut lines)? {
            let table = Table::new(lines, header, &input.columns, search.titles.len())?;
            return Ok(Some(Box::new(table)));
        }
    }
    search.failure().map_or(Ok(None), Err)
}
