//! Reads one record of delimited text, and splits it with the parser of the `csv` crate.
//!
//! That parser accepts any quoting by design, so one stray quote would silently swallow the rows after
//! it. Here the lines of a record are gathered first, within the size limit, and their quotes checked.

use csv_core::{ReaderBuilder, Terminator};

use super::escapes::mask_database;
use super::lines::{Line, Lines};
use crate::input::error::ReadError;
use crate::input::row::{ROW_BYTES, TOO_LONG};

/// As many as a spreadsheet has.
pub(super) const MOST_COLUMNS: usize = 16_384;
pub(super) const UNCLOSED: &str = "a quote is opened and never closed";
pub(super) const STRAY: &str =
    "a quote is not closed at the end of its field (inside one, write it twice)";
/// No UTF-8 has this byte, so it can end a record whose fields hold line ends.
const RECORD_END: u8 = 0xFF;

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: char,
    /// Whether spaces after a delimiter belong to it, as in `a, b, c`.
    pub skips_spaces: bool,
    pub quotes: bool,
    /// Whether a backslash escapes what follows. The fields then come back masked.
    pub escapes: bool,
}

pub(super) struct Splitter {
    parser: Box<csv_core::Reader>,
    output: Vec<u8>,
    ends: Vec<usize>,
}

/// The lines of a record, of which there is at least one, and its text or what is wrong with it.
pub(super) struct RawRecord {
    pub lines: Vec<Line>,
    pub text: Result<String, &'static str>,
}

/// A record's text so far.
#[derive(Default)]
struct PartialRecord {
    text: String,
    in_quotes: bool,
    quoted_fields: usize,
}

impl Splitter {
    pub(super) fn new(dialect: Dialect) -> Self {
        let parser = ReaderBuilder::new()
            .delimiter(dialect.delimiter as u8)
            .quoting(dialect.quotes)
            .terminator(Terminator::Any(RECORD_END))
            .build();
        Self {
            parser: Box::new(parser),
            output: Vec::new(),
            ends: Vec::new(),
        }
    }

    pub(super) fn split(&mut self, record: &str) -> Vec<&str> {
        self.output
            .resize(self.output.len().max(record.len() + 1), 0);
        self.ends.resize(self.ends.len().max(record.len() + 2), 0);
        self.parser.reset();
        let (_, _, length, count) =
            self.parser
                .read_record(record.as_bytes(), &mut self.output, &mut self.ends);
        // An empty input tells the parser that the record is over.
        let (_, _, _, last) =
            self.parser
                .read_record(&[], &mut self.output[length..], &mut self.ends[count..]);
        let text = str::from_utf8(&self.output[..length]).unwrap_or_default();
        let mut start = 0;
        let field = |end: &usize| {
            text.get(std::mem::replace(&mut start, *end)..*end)
                .unwrap_or_default()
        };
        self.ends[..count + last].iter().map(field).collect()
    }
}

impl Dialect {
    /// Reads the next record that is not a blank line. One of several lines is given up beyond
    /// `most_fields`, or a file of misplaced quotes would be read far ahead from every line.
    pub(super) fn next_record(
        self,
        source: &mut Lines,
        most_fields: usize,
    ) -> Result<Option<RawRecord>, ReadError> {
        let Some(mut line) = source.next_nonblank()? else {
            return Ok(None);
        };
        let mut lines = Vec::with_capacity(1);
        let mut record = PartialRecord::default();
        let text = loop {
            let appended = if self.escapes {
                self.append(&mask_database(&line.text()), &mut record)
            } else {
                self.append(&line.text(), &mut record)
            };
            let end = line.end;
            let is_too_long = line.is_too_long();
            lines.push(line);
            let escapes_end = self.escapes && record.text.ends_with('\\');
            if is_too_long || record.text.len() > ROW_BYTES {
                break Err(if is_too_long || !record.in_quotes {
                    TOO_LONG
                } else {
                    UNCLOSED
                });
            } else if appended.is_err() || !(record.in_quotes || escapes_end) {
                break appended.map(|()| record.text);
            } else if record.quoted_fields > most_fields {
                break Err(STRAY);
            }
            if escapes_end {
                record.text.pop();
            }
            record.text += end;
            match source.next()? {
                Some(next) => line = next,
                None => break Err(UNCLOSED),
            }
        };
        Ok(Some(RawRecord { lines, text }))
    }

    /// Adds a line to a record, without the spaces that belong to no field.
    fn append(self, mut rest: &str, record: &mut PartialRecord) -> Result<(), &'static str> {
        loop {
            let quote = rest.find('"').filter(|_| self.quotes);
            let (before, after) = rest.split_at(quote.unwrap_or(rest.len()));
            if self.skips_spaces && !record.in_quotes {
                let mut pieces = before.split(self.delimiter);
                record.text.extend(pieces.next());
                for piece in pieces {
                    record.text.push(self.delimiter);
                    record.text += piece.trim_start_matches(' ');
                }
            } else {
                record.text += before;
            }
            let Some(after) = after.strip_prefix('"') else {
                return Ok(());
            };
            rest = after;
            if !record.in_quotes {
                record.in_quotes = record.text.is_empty() || record.text.ends_with(self.delimiter);
                record.quoted_fields += usize::from(record.in_quotes);
            } else if let Some(after_pair) = after.strip_prefix('"') {
                record.text.push('"');
                rest = after_pair;
            } else {
                record.in_quotes = false;
                rest = after.trim_start_matches(|c| c == ' ' && c != self.delimiter);
                if !rest.is_empty() && !rest.starts_with(self.delimiter) {
                    return Err(STRAY);
                }
            }
            record.text.push('"');
        }
    }
}
