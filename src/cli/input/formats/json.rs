//! The rows of JSON Lines, of a JSON array, or of objects one after another.
//!
//! This module finds where each object ends, and `serde_json` parses it. Its `StreamDeserializer`
//! will not do for the first part: it cannot go on after a damaged or oversized object, and it
//! reads an array as one value.

use super::Format;
use super::json_object::{ObjectParser, StringTracker};
use crate::cli::input::buffer::{Buffer, is_blank};
use crate::cli::input::columns::Columns;
use crate::cli::input::error::ReadError;
use crate::cli::input::text::RowDecoder;
use crate::cli::input::values::RowSink;
use crate::cli::input::{ROW_BYTES, TOO_LONG};

const UNCLOSED_STRING: &str =
    "a string in this row is not closed on its line, so the rows after it cannot be told apart";

/// What marks the end of a row.
#[derive(Clone, Copy)]
pub(super) enum Framing {
    /// The end of its line, so that a row with unbalanced brackets does not damage the next.
    Lines,
    /// Its closing bracket.
    Brackets,
}

impl Framing {
    /// Returns `None` if the line does not begin JSON.
    pub(super) fn of_first_line(line: &[u8]) -> Option<Self> {
        let mut marks = line.iter().filter(|byte| !byte.is_ascii_whitespace());
        match (marks.next()?, marks.next()) {
            (b'{', Some(b'"' | b'}')) => Some(Self::Lines),
            (b'{', None) | (b'[', None | Some(b'{' | b']')) => Some(Self::Brackets),
            _ => None,
        }
    }
}

pub(super) struct Json {
    buffer: Buffer,
    decoder: RowDecoder,
    parser: ObjectParser,
    framing: Framing,
    /// The lines above the first JSON, which are reported as malformed rows.
    titles: Vec<u64>,
    /// The line of the latest row, if that row begins an object and never closes it.
    unfinished_row: Option<u64>,
}

impl Format for Json {
    fn read(&mut self, sink: &mut RowSink) -> Result<(), ReadError> {
        for line in &self.titles {
            sink.push(*line, Err(ObjectParser::NOT_AN_OBJECT.to_owned()))?;
        }
        match self.framing {
            Framing::Lines => self.read_lines(sink)?,
            Framing::Brackets => self.read_bracketed(sink)?,
        }
        self.unfinished_row
            .map_or(Ok(()), |line| sink.ends_within(line))
    }
}

impl Json {
    pub(super) fn new(
        buffer: Buffer,
        decoder: RowDecoder,
        columns: &Columns,
        framing: Framing,
        titles: Vec<u64>,
    ) -> Self {
        Self {
            buffer,
            decoder,
            parser: ObjectParser::new(columns),
            framing,
            titles,
            unfinished_row: None,
        }
    }

    fn read_lines(&mut self, sink: &mut RowSink) -> Result<(), ReadError> {
        while let Some(length) = self.buffer.peek_nonblank_line()? {
            if length > ROW_BYTES || may_hold_several_objects(&self.buffer.unread()[..length]) {
                self.read_objects_of_line(sink)?;
            } else {
                self.parse(length, sink)?;
            }
            self.buffer.skip_line()?;
        }
        Ok(())
    }

    /// Reads objects with nothing between them, as Firehose writes them: a whole file to a line.
    fn read_objects_of_line(&mut self, sink: &mut RowSink) -> Result<(), ReadError> {
        loop {
            match self.buffer.peek(0)? {
                None | Some(b'\n' | b'\r') => return Ok(()),
                Some(b'{') => drop(self.read_value(sink)?),
                Some(byte) if is_blank(&[byte]) => self.buffer.consume(1)?,
                Some(_) => {
                    let problem = match self.buffer.peek_line()? {
                        Some(..=ROW_BYTES) => ObjectParser::NOT_AN_OBJECT,
                        _ => TOO_LONG,
                    };
                    return sink.push(self.buffer.line(), Err(problem.to_owned()));
                }
            }
        }
    }

    fn read_bracketed(&mut self, sink: &mut RowSink) -> Result<(), ReadError> {
        let mut in_array = false;
        while let Some(byte) = self.buffer.peek(0)? {
            match byte {
                b'\n' | b'\r' => self.buffer.skip_line()?,
                b' ' | b'\t' | b',' | 0 => self.buffer.consume(1)?,
                b'[' | b']' if in_array == (byte == b']') => {
                    in_array = !in_array;
                    self.buffer.consume(1)?;
                }
                // A value that is cut short has been reported, so the open array need not be.
                _ => in_array &= self.read_value(sink)?,
            }
        }
        if in_array {
            self.unfinished_row = Some(self.buffer.line());
            let problem = "the array is never closed; the file seems to be cut short";
            sink.push(self.buffer.line(), Err(problem.to_owned()))?;
        }
        Ok(())
    }

    /// Reads the value at the front of the buffer. Returns false if the input ends within it.
    fn read_value(&mut self, sink: &mut RowSink) -> Result<bool, ReadError> {
        let line = self.buffer.line();
        let mut scanner = ValueScanner {
            ends_with_line: matches!(self.framing, Framing::Lines),
            ..ValueScanner::default()
        };
        let (mut length, mut too_long) = (0, false);
        let is_whole = loop {
            let rest = &self.buffer.unread()[length..];
            let end = scanner
                .find_end(rest)
                .map_err(|problem| ReadError::Ambiguous(line, problem.to_owned()))?;
            length += end.unwrap_or(rest.len());
            // A value that is too long is scanned to its end without being held.
            if length > ROW_BYTES {
                self.buffer.consume(std::mem::take(&mut length))?;
                too_long = true;
            }
            if end.is_some() || !self.buffer.fill()? {
                break end.is_some();
            }
        };
        if too_long {
            sink.push(line, Err(TOO_LONG.to_owned()))?;
        } else {
            self.parse(length, sink)?;
        }
        if !is_whole {
            self.unfinished_row = Some(line);
        }
        self.buffer.consume(length)?;
        Ok(is_whole)
    }

    /// Gives `sink` the row in the next `length` bytes.
    fn parse(&mut self, length: usize, sink: &mut RowSink) -> Result<(), ReadError> {
        let (line, bytes) = (self.buffer.line(), &self.buffer.unread()[..length]);
        let row = self
            .decoder
            .decode(&self.buffer, length, sink, |encoding| {
                self.parser
                    .parse(&encoding.decode_without_bom_handling(bytes).0, line)
            })?;
        self.unfinished_row = (row.is_err() && is_unclosed(bytes)).then_some(line);
        sink.push(line, row)
    }
}

fn is_unclosed(row: &[u8]) -> bool {
    row.trim_ascii_start().starts_with(b"{") && ValueScanner::default().find_end(row) == Ok(None)
}

/// A quick test that spares an ordinary line the scan. It also passes for `}{` within a string.
fn may_hold_several_objects(line: &[u8]) -> bool {
    memchr::memchr_iter(b'}', line).any(|end| line[end + 1..].trim_ascii_start().starts_with(b"{"))
}

/// Finds the end of a JSON value by its brackets and strings alone, so that it need not be valid.
#[derive(Default)]
struct ValueScanner {
    strings: StringTracker,
    depth: u64,
    has_begun: bool,
    /// Whether the end of the line ends the value, even one that is still open.
    ends_with_line: bool,
}

impl ValueScanner {
    /// Scans the value's next bytes. Returns how many belong to it, if it ends among them.
    fn find_end(&mut self, bytes: &[u8]) -> Result<Option<usize>, &'static str> {
        for (offset, &byte) in bytes.iter().enumerate() {
            match (byte, self.strings.is_in_string(byte)) {
                (b'\n' | b'\r', _) if self.ends_with_line => return Ok(Some(offset)),
                (b'\n' | b'\r', true) => return Err(UNCLOSED_STRING),
                (_, true) => {}
                (b',' | b']' | b'\n' | b'\r', _) if self.depth == 0 && self.has_begun => {
                    return Ok(Some(offset));
                }
                (b'{' | b'[', _) => self.depth += 1,
                (b'}' | b']', _) if self.depth > 1 => self.depth -= 1,
                (b'}' | b']', _) => return Ok(Some(offset + 1)),
                _ => {}
            }
            self.has_begun = true;
        }
        Ok(None)
    }
}
