//! A read buffer that counts lines, and lets a parser look ahead by one row without consuming it.
//!
//! `BufReader` alone will not do: it cannot read more while it still holds unread bytes.

use std::io::{self, BufRead, BufReader};

use memchr::{memchr_iter, memchr2};

use super::error::ReadError;

use super::ROW_BYTES;
use super::text::Stream;

const READ_BYTES: usize = 64 * 1_024;
const BOM: &[u8] = "\u{feff}".as_bytes();

pub(super) struct Buffer {
    /// `None` once the stream has ended.
    stream: Option<BufReader<Stream>>,
    bytes: Vec<u8>,
    start: usize,
    line: u64,
}

impl Buffer {
    pub(super) fn new(stream: Stream) -> Self {
        Self {
            stream: Some(BufReader::with_capacity(READ_BYTES, stream)),
            bytes: Vec::new(),
            start: 0,
            line: 1,
        }
    }

    pub(super) fn unread(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    /// Whether the input ends after the next `length` bytes.
    pub(super) fn is_last(&self, length: usize) -> bool {
        self.stream.is_none() && length == self.unread().len()
    }

    /// The line on which the unread bytes begin, from 1.
    pub(super) fn line(&self) -> u64 {
        self.line
    }

    /// Reads once more from the stream. Returns false at its end.
    pub(super) fn fill(&mut self) -> io::Result<bool> {
        self.bytes.drain(..std::mem::take(&mut self.start));
        while let Some(stream) = &mut self.stream {
            match stream.fill_buf() {
                Ok([]) => self.stream = None,
                Ok(chunk) => {
                    let length = chunk.len();
                    self.bytes.extend_from_slice(chunk);
                    stream.consume(length);
                    return Ok(true);
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }

    /// The unread byte at `offset`, or `None` past the end of the input.
    pub(super) fn peek(&mut self, offset: usize) -> io::Result<Option<u8>> {
        while offset >= self.unread().len() && self.fill()? {}
        Ok(self.unread().get(offset).copied())
    }

    /// The length of the next line without its end, or `None` if there is no line. For a line
    /// that is longer than [`ROW_BYTES`], it is the length of the part that has been read.
    pub(super) fn peek_line(&mut self) -> io::Result<Option<usize>> {
        let mut length = 0;
        loop {
            let rest = &self.unread()[length..];
            let end = memchr2(b'\n', b'\r', rest);
            length += end.unwrap_or(rest.len());
            if end.is_some() || length > ROW_BYTES || !self.fill()? {
                break;
            }
        }
        // Files that were joined with `cat` have byte-order marks in the middle.
        if length <= ROW_BYTES && self.unread().starts_with(BOM) {
            self.start += BOM.len();
            length -= BOM.len();
        }
        Ok((!self.unread().is_empty()).then_some(length))
    }

    /// Skips blank lines, and then does as [`peek_line`](Self::peek_line).
    pub(super) fn peek_nonblank_line(&mut self) -> io::Result<Option<usize>> {
        loop {
            // A log that is truncated in place, under a writer that keeps its offset, begins with zeros.
            while self.peek(0)? == Some(0) {
                self.start += self.unread().iter().take_while(|byte| **byte == 0).count();
            }
            match self.peek_line()? {
                Some(length @ ..=ROW_BYTES) if is_blank(&self.unread()[..length]) => {
                    self.skip_line()?;
                }
                length => return Ok(length),
            }
        }
    }

    /// Fails if gzip data has been joined on here.
    pub(super) fn refuse_gzip(&self) -> Result<(), ReadError> {
        if self.unread().starts_with(b"\x1f\x8b") {
            let problem = "gzip data begins here; name each file, or join them with `zcat -f`";
            return Err(ReadError::Ambiguous(self.line(), problem.to_owned()));
        }
        Ok(())
    }

    /// Moves past `length` bytes, and counts the line breaks among them.
    pub(super) fn consume(&mut self, length: usize) -> io::Result<()> {
        // A bare CR within a row starts a line only in a file whose lines end that way.
        let ends_with_bare_cr = self.unread().get(length) == Some(&b'\r')
            && !self.unread()[..length].contains(&b'\n')
            && self.peek(length + 1)? != Some(b'\n');
        let line_end = if ends_with_bare_cr { b'\r' } else { b'\n' };
        self.line += memchr_iter(line_end, &self.unread()[..length]).count() as u64;
        self.start += length;
        Ok(())
    }

    /// Moves past the next line end, however far off it is.
    pub(super) fn skip_line(&mut self) -> io::Result<()> {
        loop {
            if let Some(end) = memchr2(b'\n', b'\r', self.unread()) {
                let is_crlf = self.unread()[end] == b'\r' && self.peek(end + 1)? == Some(b'\n');
                self.start += end + 1 + usize::from(is_crlf);
                self.line += 1;
                return Ok(());
            }
            self.start = self.bytes.len();
            if !self.fill()? {
                return Ok(());
            }
        }
    }
}

/// Whether text is only white space, zero padding, or the Ctrl-Z with which DOS tools end a file.
pub(super) fn is_blank(text: &[u8]) -> bool {
    text.iter()
        .all(|byte| byte.is_ascii_whitespace() || matches!(byte, 0 | 0x1A))
}
