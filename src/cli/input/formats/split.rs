//! Splits one record of delimited text into fields.
//!
//! `csv` and `csv-core` will not do. They accept any quoting by design, so one stray quote silently
//! swallows the rows after it, and `csv` has no bound on a record's size. This splitter refuses
//! both, and consumes nothing, so that the caller can go on from the next line.

use std::io;

use memchr::{memchr, memchr2};

use crate::cli::input::buffer::Buffer;
use crate::cli::input::{ROW_BYTES, TOO_LONG};

/// As many as a spreadsheet has.
pub(super) const MOST_COLUMNS: usize = 16_384;

pub(super) const UNCLOSED: &str = "a quote is opened and never closed";
const STRAY: &str = "a quote is not closed at the end of its field (inside one, write it twice)";

#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub delimiter: u8,
    /// Whether spaces after a delimiter belong to it, as in `a, b, c`.
    pub skips_spaces: bool,
    pub quotes: bool,
    /// Whether a backslash escapes the next byte, as in the exports of MySQL and PostgreSQL.
    pub escapes: bool,
}

#[derive(Clone, Default)]
pub(super) struct Fields {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// The indexes of the fields that are a bare `\N`, which is how databases write null.
    pub nulls: Vec<usize>,
    /// The record's length in the input, without its line end.
    pub length: usize,
}

impl Fields {
    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts
            .zip(&self.ends)
            .map(|(start, end)| &self.bytes[*start..*end])
    }

    /// Splits the record at the front of the buffer, or says what is wrong with it.
    ///
    /// A record of several lines is given up at `most_fields`. Otherwise a file of misplaced
    /// quotes would be scanned far ahead from every line.
    pub(super) fn peek(
        &mut self,
        buffer: &mut Buffer,
        dialect: Dialect,
        most_fields: usize,
    ) -> io::Result<Result<(), &'static str>> {
        loop {
            let input = &buffer.unread()[..buffer.unread().len().min(ROW_BYTES + 1)];
            let result = self.split(input, dialect, most_fields);
            if self.length > ROW_BYTES {
                return Ok(result.and(Err(TOO_LONG)));
            }
            // A record that reaches the end of what was read may go on in what was not.
            if self.length < input.len() || !buffer.fill()? {
                return Ok(result);
            }
        }
    }

    /// Sets `length` to where the record ends, or to where the fault in it was found.
    fn split(
        &mut self,
        input: &[u8],
        dialect: Dialect,
        most_fields: usize,
    ) -> Result<(), &'static str> {
        self.bytes.clear();
        self.ends.clear();
        self.nulls.clear();
        self.length = 0;
        loop {
            let start = self.length;
            if dialect.quotes && input.get(start) == Some(&b'"') {
                self.copy_quoted(input, dialect)?;
                if dialect.delimiter != b' ' {
                    self.skip_spaces(input);
                }
            } else if dialect.escapes {
                self.copy_escaped(input, dialect.delimiter);
            } else {
                let ends_field = |byte: &u8| [dialect.delimiter, b'\n', b'\r'].contains(byte);
                self.copy(input, input[self.length..].iter().position(ends_field));
            }
            if &input[start..self.length] == br"\N" {
                self.nulls.push(self.len());
            }
            self.ends.push(self.bytes.len());
            match input.get(self.length) {
                None | Some(b'\n' | b'\r') => return Ok(()),
                Some(byte) if *byte != dialect.delimiter => return Err(STRAY),
                _ if self.len() >= MOST_COLUMNS => return Err("it has more than 16384 fields"),
                _ if self.len() == most_fields && self.has_line_break(input) => return Err(STRAY),
                _ => self.length += 1,
            }
            if dialect.skips_spaces {
                self.skip_spaces(input);
            }
        }
    }

    /// Copies the next `count` bytes into the field, or all the rest for `None`.
    fn copy(&mut self, input: &[u8], count: Option<usize>) {
        let end = count.map_or(input.len(), |count| self.length + count);
        self.bytes.extend_from_slice(&input[self.length..end]);
        self.length = end;
    }

    /// Copies a field from its opening quote, and moves past its closing one.
    fn copy_quoted(&mut self, input: &[u8], dialect: Dialect) -> Result<(), &'static str> {
        loop {
            self.length += 1;
            if dialect.escapes {
                self.copy_escaped(input, b'"');
            } else {
                self.copy(input, memchr(b'"', &input[self.length..]));
            }
            input.get(self.length).ok_or(UNCLOSED)?;
            self.length += 1;
            if input.get(self.length) != Some(&b'"') {
                return Ok(());
            }
            self.bytes.push(b'"');
        }
    }

    /// Copies bytes up to `end`, and undoes their escapes. Outside quotes a line end stops it too,
    /// but a bare CR does not, since MySQL leaves that unescaped.
    fn copy_escaped(&mut self, input: &[u8], end: u8) {
        loop {
            let (byte, width) = match input[self.length..] {
                [] => return,
                [byte, ..] if byte == end => return,
                [b'\n', ..] | [b'\r', b'\n', ..] if end != b'"' => return,
                [b'\\', escaped, ..] => (unescape(escaped), 2),
                [byte, ..] => (byte, 1),
            };
            self.bytes.push(byte);
            self.length += width;
        }
    }

    fn skip_spaces(&mut self, input: &[u8]) {
        while input.get(self.length) == Some(&b' ') {
            self.length += 1;
        }
    }

    fn has_line_break(&self, input: &[u8]) -> bool {
        memchr2(b'\n', b'\r', &input[..self.length]).is_some()
    }

    /// Moves the buffer past the record, and returns the line on which the record ended.
    pub(super) fn consume(&self, buffer: &mut Buffer) -> io::Result<u64> {
        buffer.consume(self.length)?;
        let last_line = buffer.line();
        buffer.skip_line()?;
        Ok(last_line)
    }
}

/// The byte that a backslash and `letter` stand for.
pub(super) fn unescape(letter: u8) -> u8 {
    match letter {
        b'0' => 0,
        b'b' => 0x08,
        b't' => b'\t',
        b'n' => b'\n',
        b'v' => 0x0B,
        b'f' => 0x0C,
        b'r' => b'\r',
        b'Z' => 0x1A,
        other => other,
    }
}
