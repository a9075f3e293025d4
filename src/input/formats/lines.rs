//! Turns a source's bytes into numbered lines of text.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use crate::input::error::ReadError;
use crate::input::options::{ReadOptions, Switch};
use crate::input::row::ROW_BYTES;

pub(in crate::input) type Stream = Box<dyn Read>;

const READ_BYTES: usize = 64 * 1_024;
const GZIP: &[u8] = b"\x1f\x8b";
const BOM: &[u8] = "\u{feff}".as_bytes();

/// The first bytes of files that are given by mistake, and what to say of each.
#[rustfmt::skip]
const NOT_TEXT: [(&[u8], &str); 9] = [
    (b"SQLite format 3\0", "a SQLite database; `sample` and `catalog load` read one with --sqlite and --query"),
    (b"PK\x03\x04", "a zip archive or a workbook; unpack it, or save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook; save it as CSV"),
    (b"PAR1\x15", "a Parquet file; convert it to CSV or JSON Lines"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd; pipe it through `zstd -dc`"),
    (b"\xfd7zXZ\0", "compressed with xz; pipe it through `xz -dc`"),
    (b"BZh91AY&SY", "compressed with bzip2; pipe it through `bzip2 -dc`"),
    (b"\xff\xfe\0\0", "UTF-32; save it as UTF-8"),
    (b"\0\0\xfe\xff", "UTF-32; save it as UTF-8"),
];

pub(super) struct Line {
    pub number: u64,
    pub bytes: Vec<u8>,
    /// The line end. It is empty if the input ends here, or if the line is too long to hold.
    pub end: &'static str,
}

impl Line {
    /// The text, with U+FFFD for bytes that are not UTF-8.
    pub(super) fn text(&self) -> Cow<'_, str> {
        str::from_utf8(&self.bytes).map_or_else(|_| String::from_utf8_lossy(&self.bytes), Cow::from)
    }

    pub(super) fn is_too_long(&self) -> bool {
        self.bytes.len() > ROW_BYTES
    }

    pub(super) fn is_unterminated(&self) -> bool {
        self.end.is_empty() && !self.is_too_long()
    }

    /// Whether it is only white space, or the Ctrl-Z with which DOS tools end a file.
    fn is_blank(&self) -> bool {
        matches!(self.bytes.trim_ascii(), [] | [0x1A])
    }
}

pub(in crate::input) struct Lines {
    reader: BufReader<Stream>,
    /// Lines that were read ahead and put back, with the next one last.
    ahead: Vec<Line>,
    /// The number of the next line to be read.
    number: u64,
    has_seen_lf: bool,
    /// Whether the reader stands within a line that was too long.
    in_long_line: bool,
    /// MySQL does not escape a CR, so in its exports one alone is text.
    cr_is_text: bool,
}

impl Lines {
    pub(super) fn open(stream: Stream, options: &ReadOptions) -> Result<Self, ReadError> {
        let mut raw = BufReader::with_capacity(READ_BYTES, stream);
        let head = raw.fill_buf()?;
        if let Some((_, what)) = NOT_TEXT.iter().find(|(magic, _)| head.starts_with(magic)) {
            return Err(ReadError::Unreadable(format!("this is {what}")));
        }
        // A pipe may have sent only one byte so far.
        let bytes: Stream = if head.starts_with(&GZIP[..1]) {
            Box::new(Gunzip(MultiGzDecoder::new(raw)))
        } else {
            Box::new(raw)
        };
        let text = DecodeReaderBytesBuilder::new()
            .encoding(options.encoding)
            .bom_override(true)
            .strip_bom(true)
            .utf8_passthru(true)
            .build(bytes);
        Ok(Self {
            reader: BufReader::with_capacity(READ_BYTES, Box::new(text)),
            ahead: Vec::new(),
            number: 1,
            has_seen_lf: false,
            in_long_line: false,
            cr_is_text: options.escapes == Some(Switch::On),
        })
    }

    pub(super) fn next_nonblank(&mut self) -> Result<Option<Line>, ReadError> {
        loop {
            match self.next()? {
                Some(line) if line.is_blank() => {}
                line => return Ok(line),
            }
        }
    }

    pub(super) fn next(&mut self) -> Result<Option<Line>, ReadError> {
        if let Some(line) = self.ahead.pop() {
            return Ok(Some(line));
        }
        while self.in_long_line {
            self.read_piece()?;
        }
        // A log that is truncated in place, under a writer that keeps its offset, begins with zeros.
        while self.reader.fill_buf()?.starts_with(&[0]) {
            self.reader.consume(1);
        }
        let number = self.number;
        let (mut bytes, end) = self.read_piece()?;
        if bytes.starts_with(GZIP) {
            let problem = "gzip data begins here; name each file, or join them with `zcat -f`";
            return Err(ReadError::AtLine(number, problem.to_owned()));
        }
        // Files that were joined with `cat` have byte-order marks in the middle.
        if bytes.starts_with(BOM) && !self.in_long_line {
            bytes.drain(..BOM.len());
        }
        Ok((!bytes.is_empty() || !end.is_empty()).then_some(Line { number, bytes, end }))
    }

    /// Reads to the next line end, or until there is more than a row may hold.
    fn read_piece(&mut self) -> io::Result<(Vec<u8>, &'static str)> {
        let mut bytes = Vec::new();
        loop {
            self.in_long_line = bytes.len() > ROW_BYTES;
            let chunk = self.reader.fill_buf()?;
            if chunk.is_empty() || self.in_long_line {
                return Ok((bytes, ""));
            }
            let length = memchr::memchr2(b'\n', b'\r', chunk).unwrap_or(chunk.len());
            let mark = chunk.get(length).copied();
            bytes.extend_from_slice(&chunk[..length]);
            self.reader.consume(length + usize::from(mark.is_some()));
            match mark {
                None => {}
                Some(b'\n') => return Ok((bytes, self.count("\n"))),
                _ if self.reader.fill_buf()?.starts_with(b"\n") => {
                    self.reader.consume(1);
                    return Ok((bytes, self.count("\r\n")));
                }
                _ if self.cr_is_text => bytes.push(b'\r'),
                _ => return Ok((bytes, self.count("\r"))),
            }
        }
    }

    /// Counts a line end as `sed` and `grep` do: a bare CR counts only in a file that has had no LF.
    fn count(&mut self, end: &'static str) -> &'static str {
        self.has_seen_lf |= end != "\r";
        self.number += u64::from(end != "\r" || !self.has_seen_lf);
        end
    }

    /// Makes these the next lines again.
    pub(super) fn put_back(&mut self, lines: Vec<Line>) {
        self.ahead.extend(lines.into_iter().rev());
    }

    /// All that is unread, for a format that does not go by lines.
    pub(super) fn into_rest(self) -> impl BufRead {
        let lines = self.ahead.iter().rev();
        let ahead: Vec<&[u8]> = lines
            .flat_map(|line| [&line.bytes, line.end.as_bytes()])
            .collect();
        Cursor::new(ahead.concat()).chain(self.reader)
    }
}

/// Says in each error that it is about gzip.
struct Gunzip(MultiGzDecoder<BufReader<Stream>>);

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            let message = format!(
                "the gzip data is damaged or cut short ({error}); if it is only padded, pipe it through `gzip -dc`"
            );
            io::Error::new(error.kind(), message)
        })
    }
}
