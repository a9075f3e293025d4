//! The rows of JSON Lines, of a JSON array, or of objects one after another.

use std::io::BufRead;

use serde::de::IgnoredAny;
use serde_json::Deserializer;

use super::checks::check_encoding;
use super::json_object::{ObjectParser, explain, null_for_non_finite};
use super::lines::{Line, Lines};
use crate::input::error::ReadError;
use crate::input::records::RowSink;
use crate::input::row::{ROW_BYTES, TOO_LONG};

pub(super) fn begins_json(line: &str) -> bool {
    let mut marks = line.bytes().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some(b'{'), None | Some(b'"' | b'}')) | (Some(b'['), None | Some(b'{' | b']'))
    )
}

/// Goes by lines where it can, so that a damaged row does not cost the next.
pub(super) fn read(mut lines: Lines, sink: &mut RowSink) -> Result<(), ReadError> {
    let mut parser = ObjectParser::new(&sink.input.columns);
    let mut has_begun = false;
    // The latest line, if it begins an object and never closes it.
    let mut unfinished = None;
    while let Some(line) = lines.next_nonblank()? {
        let number = line.number;
        if !has_begun && begins_json(&line.text()) {
            has_begun = true;
            if is_document(&line) {
                lines.put_back(vec![line]);
                return read_document(lines.into_rest(), number, parser, sink);
            }
        }
        unfinished = None;
        if line.is_too_long() {
            sink.push(number, Err(TOO_LONG.to_owned()))?;
        } else if push_objects(&line, &mut parser, sink)?.is_some_and(|error| error.is_eof()) {
            unfinished = Some(number);
        }
    }
    if let Some(line) = unfinished {
        sink.ends_within(line)?;
    }
    Ok(())
}

/// Whether a first line begins an array, an indented object, or a whole file of objects, as Firehose writes it.
fn is_document(line: &Line) -> bool {
    let text = line.bytes.trim_ascii();
    text.starts_with(b"[") || text == b"{" || (line.is_too_long() && value_length(text).is_ok())
}

/// Pushes the objects in `line`, up to the first fault, which it also returns.
fn push_objects(
    line: &Line,
    parser: &mut ObjectParser,
    sink: &mut RowSink,
) -> Result<Option<serde_json::Error>, ReadError> {
    let mut text = line.text();
    let mut start = 0;
    loop {
        // The objects of an array that has lost its brackets still have their commas.
        start = text.len() - text[start..].trim_start_matches([' ', ',']).len();
        let mut objects = Deserializer::from_str(&text[start..]).into_iter();
        let error = match objects.next() {
            None => return Ok(None),
            Some(Err(error)) => error,
            Some(Ok(members)) => {
                let json = &text[start..][..objects.byte_offset()];
                let row = match parser.row(&members, json.len()) {
                    Ok(row) if json.contains('\u{fffd}') => {
                        check_encoding(sink.input, row, std::slice::from_ref(line))?
                    }
                    row => row,
                };
                sink.push(line.number, row)?;
                start += json.len();
                continue;
            }
        };
        let Some(repaired) = null_for_non_finite(text[start..].as_bytes()) else {
            let problem = if text[start..].trim_start().starts_with('{') {
                explain(&error, line.number)
            } else {
                "it is not a JSON object".to_owned()
            };
            sink.push(line.number, Err(problem))?;
            return Ok(Some(error));
        };
        text = String::from_utf8_lossy(&repaired).into_owned().into();
        start = 0;
    }
}

/// Reads values that may span lines or share one. Nothing shows where a damaged one ends, so it stops the run.
///
/// `serde_json` finds the end of each value in a window of bounded size. Left to read the stream
/// itself, it would hold a value of any size, and tell no line for a row.
fn read_document(
    mut source: impl BufRead,
    mut number: u64,
    mut parser: ObjectParser,
    sink: &mut RowSink,
) -> Result<(), ReadError> {
    let mut window = Vec::new();
    let mut start = 0;
    let mut in_array = false;
    loop {
        let rest = &window[start..];
        let length = match rest.first() {
            Some(b' ' | b'\t' | b'\n' | b'\r' | b',' | 0) => Ok(1),
            Some(bracket @ (b'[' | b']')) if in_array == (*bracket == b']') => {
                in_array = !in_array;
                Ok(1)
            }
            _ => {
                let length = value_length(rest);
                if let Ok(length) = length {
                    push_value(&rest[..length], number, &mut parser, sink)?;
                }
                length
            }
        };
        let error = match length {
            Ok(length) => {
                number += memchr::memchr_iter(b'\n', &rest[..length]).count() as u64;
                start += length;
                continue;
            }
            Err(error) => error,
        };
        window.drain(..std::mem::take(&mut start));
        if let Some(repaired) = null_for_non_finite(&window) {
            window = repaired;
            continue;
        }
        let more = source.fill_buf()?;
        let length = more.len();
        if length > 0 && window.len() <= ROW_BYTES {
            window.extend_from_slice(more);
            source.consume(length);
        } else if window.is_empty() && !in_array {
            return Ok(());
        } else if length == 0 && error.is_eof() {
            sink.push(number, Err(explain(&error, number)))?;
            return sink.ends_within(number);
        } else {
            let problem = if error.is_eof() {
                TOO_LONG.to_owned()
            } else {
                explain(&error, number)
            };
            return Err(ReadError::AtLine(
                number,
                format!("{problem}, so the rows after it cannot be found"),
            ));
        }
    }
}

/// Pushes one whole value of a document, which begins on line `number`.
fn push_value(
    json: &[u8],
    number: u64,
    parser: &mut ObjectParser,
    sink: &mut RowSink,
) -> Result<(), ReadError> {
    if json.len() > ROW_BYTES {
        return sink.push(number, Err(TOO_LONG.to_owned()));
    }
    let line = Line {
        number,
        bytes: json.to_vec(),
        end: "\n",
    };
    push_objects(&line, parser, sink).map(drop)
}

/// The length of the JSON value that `bytes` begin with.
fn value_length(bytes: &[u8]) -> serde_json::Result<usize> {
    let mut values = Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    values
        .next()
        .unwrap_or_else(|| serde_json::from_slice(b""))?;
    Ok(values.byte_offset())
}
