//! The checks on a row's text that several formats share.

use super::lines::Line;
use crate::console::print::counted;
use crate::input::error::{NOT_UTF8, ReadError};
use crate::input::records::RowSink;
use crate::input::row::Row;
use crate::input::source::Input;

/// Refuses a row whose `lines` had bad bytes, unless those are in a column that is not used.
pub(super) fn check_encoding(
    input: &Input,
    row: Row,
    lines: &[Line],
) -> Result<Result<Row, String>, ReadError> {
    let stated = input.options.encoding;
    for line in lines.iter().filter(|line| !line.bytes.is_ascii()) {
        // The decoder writes U+FFFD for bad bytes, except that it leaves UTF-8 as it is.
        let text = line.text();
        let is_invalid = text.as_bytes() != line.bytes;
        if line.is_unterminated() && text.find('\u{fffd}').is_some_and(|at| at + 3 == text.len()) {
            return Ok(Err(
                "the file ends within a character; if it is whole, give --encoding".to_owned(),
            ));
        }
        let is_damaged = is_invalid || (stated.is_some() && text.contains('\u{fffd}'));
        if is_damaged && (input.columns.keeps_others || row.is_garbled()) {
            let encoding =
                stated.ok_or_else(|| ReadError::AtLine(line.number, NOT_UTF8.to_owned()))?;
            return Ok(Err(format!(
                "it is not valid {}; check --encoding",
                encoding.name()
            )));
        }
    }
    Ok(Ok(row))
}

/// Checks the encoding of a row that was split into `width` fields. If it has no line end, the user
/// is told whenever a cut could have changed a wanted value.
pub(super) fn check_fields(
    row: Row,
    width: usize,
    lines: &[Line],
    sink: &mut RowSink,
) -> Result<Result<Row, String>, ReadError> {
    let row = check_encoding(sink.input, row, lines)?;
    if let Ok(row) = &row
        && let Some(last) = lines.last().filter(|last| last.is_unterminated())
    {
        let line = lines[0].number;
        sink.lacks_line_end(line)?;
        if row.schema.wants(width - 1) && !last.bytes.ends_with(b"\"") {
            sink.note(&format!(
                "line {line} has no line end; it is taken to be whole, not cut short"
            ))?;
        }
    }
    Ok(row)
}

/// Describes a row of `width` fields, where `header`, such as "the header has", says `expected`.
pub(super) fn wrong_width(width: usize, header: &str, expected: usize, last: &Line) -> String {
    let fields = counted(width as u64, "field");
    let mut problem = format!("it has {fields} where {header} {expected}");
    if width < expected && last.is_unterminated() {
        problem += "; the file seems to be cut short";
    }
    problem
}
