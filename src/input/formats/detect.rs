//! Tells a source's format from its first lines.

use std::rc::Rc;

use super::combined::{self, is_access_log};
use super::header::HeaderSearch;
use super::lines::{Lines, Stream};
use super::table::Table;
use super::{json, w3c};
use crate::input::error::ReadError;
use crate::input::records::RowSink;
use crate::input::row::Schema;
use crate::input::source::Input;

/// How many lines of titles and remarks may stand above the first row or the header.
const MOST_TITLE_LINES: usize = 50;

/// A source whose format is known, ready to be read.
pub(in crate::input) enum Format {
    Combined(Lines, Rc<Schema>),
    Json(Lines),
    W3c(Lines),
    Table(Box<Table>),
}

impl Format {
    /// Reads up to the first line that begins JSON or a W3C log, or that names all the wanted columns.
    /// Returns `None` for a source with no text.
    pub(in crate::input) fn detect(
        stream: Stream,
        input: &Input,
    ) -> Result<Option<Self>, ReadError> {
        let mut lines = Lines::open(stream, &input.options)?;
        let mut skipped = 0;
        while skipped < input.options.skip_lines && lines.next()?.is_some() {
            skipped += 1;
        }
        if input.options.format.is_some() {
            let schema = combined::schema(&input.columns)?;
            return Ok(Some(Self::Combined(lines, schema)));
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
                return Ok(Some(Self::Json(lines)));
            }
            if may_be_any_format
                && w3c::field_names(&text).is_some()
                && !search.header_follows(&mut lines)?
            {
                lines.put_back(search.titles);
                return Ok(Some(Self::W3c(lines)));
            }
            if is_access_log(&text) {
                let problem = "this is a web server's access log, which has no header; give --format combined";
                return Err(ReadError::Unreadable(problem.to_owned()));
            }
            if let Some(header) = search.try_line(&mut lines)? {
                let table = Table::new(lines, header, &input.columns, search.titles.len())?;
                return Ok(Some(Self::Table(Box::new(table))));
            }
        }
        match search.failure() {
            Some(error) => Err(error),
            None => Ok(None),
        }
    }

    /// Pushes each row to `sink`, or what is wrong with it.
    pub(in crate::input) fn read(self, sink: &mut RowSink) -> Result<(), ReadError> {
        match self {
            Self::Combined(lines, schema) => combined::read(lines, &schema, sink),
            Self::Json(lines) => json::read(lines, sink),
            Self::W3c(lines) => w3c::read(lines, sink),
            Self::Table(table) => table.read(sink),
        }
    }
}
