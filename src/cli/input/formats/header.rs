//! Finds the header of delimited text, and with it the delimiter.
//!
//! A sniffer such as `csv-nose` will not do: it needs a sample of rows, which a pipe may be slow to
//! send, and it cannot use the best evidence, the names of the wanted columns.

use encoding_rs::WINDOWS_1252;

use super::split::{Dialect, Fields, MOST_COLUMNS};
use crate::cli::input::Input;
use crate::cli::input::buffer::Buffer;
use crate::cli::input::columns::{Schema, find_name};
use crate::cli::input::error::ReadError;
use crate::cli::input::options::{Switch, parse_delimiter};

/// A line, read as a header in one dialect.
pub(super) struct Header {
    pub dialect: Dialect,
    pub names: Vec<String>,
    pub fields: Fields,
    /// Most programs that write tabs never quote, so between tabs a quote can be plain text.
    pub quotes_in_doubt: bool,
    /// How many of the wanted columns it names, and how many columns in all. More is better.
    score: (usize, usize),
}

pub(super) struct HeaderSearch<'a> {
    input: &'a Input,
    /// The delimiter, if the flag or the file has stated it.
    pub delimiter: Option<u8>,
    /// The lines so far that were neither blank nor the header.
    pub titles: Vec<u64>,
    /// The title that came nearest to being the header, for the error if there is none.
    nearest: Option<Header>,
}

impl<'a> HeaderSearch<'a> {
    pub(super) fn new(input: &'a Input) -> Self {
        Self {
            input,
            delimiter: input.options.delimiter,
            titles: Vec::new(),
            nearest: None,
        }
    }

    /// Consumes the next line, which is `length` long, and returns it if it is the header.
    pub(super) fn try_line(
        &mut self,
        buffer: &mut Buffer,
        length: usize,
    ) -> Result<Option<Header>, ReadError> {
        let (line, wanted) = (buffer.line(), self.input.columns.names.len());
        if let Some(stated) = excel_delimiter(&buffer.unread()[..length]) {
            self.delimiter = self.input.options.delimiter.or(Some(stated));
        } else {
            match self.peek_header(buffer)? {
                Some(header) if header.score.0 == wanted => {
                    header.fields.consume(buffer)?;
                    // A title may hold the very name of a wanted column, with the header below it.
                    if buffer.peek_nonblank_line()?.is_some()
                        && let Some(below) = self.peek_header(buffer)?
                        && below.score > header.score
                    {
                        below.fields.consume(buffer)?;
                        self.titles.push(line);
                        return Ok(Some(below));
                    }
                    return Ok(Some(header));
                }
                Some(Header { score: (_, 0), .. }) => {}
                title => {
                    self.titles.push(line);
                    self.nearest = better(self.nearest.take(), title);
                }
            }
        }
        buffer.skip_line()?;
        Ok(None)
    }

    /// Whether the next line names all the wanted columns, and is no remark.
    pub(super) fn is_next(&self, buffer: &mut Buffer) -> Result<bool, ReadError> {
        let wanted = self.input.columns.names.len();
        if wanted == 0
            || buffer.peek_nonblank_line()?.is_none()
            || buffer.unread().starts_with(b"#")
        {
            return Ok(false);
        }
        Ok(self
            .peek_header(buffer)?
            .is_some_and(|header| header.score.0 == wanted))
    }

    /// Why no line was the header.
    pub(super) fn failure(self) -> ReadError {
        let is_text = |header: &Header| !header.names.iter().any(|name| name.contains('\0'));
        let nearest = self.nearest.filter(is_text);
        let unknown_column =
            nearest.and_then(|header| Schema::from_header(header.names, &self.input.columns).err());
        let problem = "this is not CSV with a header, TSV, JSON Lines or a JSON array";
        unknown_column.unwrap_or_else(|| ReadError::Unreadable(problem.to_owned()))
    }

    /// Splits the next record with the delimiter that suits the wanted columns best.
    fn peek_header(&self, buffer: &mut Buffer) -> Result<Option<Header>, ReadError> {
        let (quotes, escapes) = (
            self.input.options.quotes,
            self.input.options.escapes == Some(Switch::On),
        );
        let begins_quoted = buffer.unread().starts_with(b"\"");
        let mut best = None;
        for delimiter in self.delimiter.map_or(b",;\t|".to_vec(), |one| vec![one]) {
            let mut dialect = Dialect {
                delimiter,
                skips_spaces: true,
                // Between tabs a database quotes nothing, unless it was told to quote the header too.
                quotes: quotes.map_or(!escapes || delimiter != b'\t' || begins_quoted, |quotes| {
                    quotes == Switch::On
                }),
                escapes,
            };
            let mut fields = Fields::default();
            if fields.peek(buffer, dialect, MOST_COLUMNS)?.is_err() {
                continue;
            }
            let record = &buffer.unread()[..fields.length];
            let spaced = memchr::memmem::find_iter(record, &[delimiter, b' ']).count();
            dialect.skips_spaces = fields.len() > 1 && spaced + 1 >= fields.len();
            let names: Vec<String> = fields.iter().map(decode_name).collect();
            let wanted = self.input.columns.names.iter();
            let found = wanted.filter(|name| !find_name(name, &names).is_empty());
            let named = names.iter().filter(|name| !name.is_empty()).count();
            let header = Some(Header {
                score: (found.count(), named),
                quotes_in_doubt: quotes.is_none() && !escapes && delimiter == b'\t',
                dialect,
                names,
                fields,
            });
            // A line of nothing but delimiters is a blank row, whatever the other dialects see.
            if named == 0 {
                return Ok(header);
            }
            best = better(best, header);
        }
        Ok(best)
    }
}

/// The header with the higher score, or the first if they tie.
fn better(first: Option<Header>, second: Option<Header>) -> Option<Header> {
    let score = |header: &Option<Header>| header.as_ref().map(|header| header.score);
    if score(&second) > score(&first) {
        second
    } else {
        first
    }
}

/// Reads Excel's `sep=;` line.
fn excel_delimiter(line: &[u8]) -> Option<u8> {
    let line = line.strip_prefix(b"\"").unwrap_or(line);
    let (key, rest) = line.split_at_checked(4)?;
    let (mark, padding) = rest.split_at_checked(1)?;
    let is_hint =
        key.eq_ignore_ascii_case(b"sep=") && !padding.iter().any(u8::is_ascii_alphanumeric);
    parse_delimiter(str::from_utf8(mark).ok().filter(|_| is_hint)?).ok()
}

pub(super) fn decode_name(field: &[u8]) -> String {
    let fallback = |_| WINDOWS_1252.decode_without_bom_handling(field).0;
    let name = str::from_utf8(field).map_or_else(fallback, Into::into);
    name.trim().to_owned()
}
