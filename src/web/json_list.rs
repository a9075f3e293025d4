//! Walking a body that holds one JSON object, a list of them, or one on each line.

use std::fmt;

use serde::Deserializer as _;
use serde::de::{self, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::api::json::without_position;
use crate::error::{Error, Result};

const BOM: &[u8] = "\u{feff}".as_bytes();

/// A body as text, without the byte-order mark that Windows tools add.
pub(crate) fn text(body: &[u8]) -> Result<&str> {
    match str::from_utf8(body) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}')),
        Err(error) => Err(Error::invalid(format!(
            "the body is not UTF-8 from byte {}; if it is compressed, that must be with gzip",
            error.valid_up_to()
        ))),
    }
}

/// Hands over each element with its index. A line that is not JSON is handed over as an error,
/// so that the caller may go on to the next; in a list there is no telling where that begins.
pub(crate) fn walk(
    body: &[u8],
    mut each: impl FnMut(usize, Result<&str>) -> Result<()>,
) -> Result<()> {
    let mut rest = body.strip_prefix(BOM).unwrap_or(body).trim_ascii_start();
    if !rest.starts_with(b"{") {
        // Only lines of objects may fail one by one. A body in UTF-16 is refused here as a whole.
        let whole = text(body)?;
        if whole.trim_ascii_start().starts_with('[') {
            return walk_list(whole, each);
        }
    }
    // A value may span lines, so the parser can read through many before it finds a fault. Each of
    // those lines is then parsed alone, or a body of unclosed objects would take quadratic time.
    let mut line: &[u8] = &[];
    let mut overrun_lines: usize = 0;
    for index in 0.. {
        if line.is_empty() {
            line = &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())];
            overrun_lines = overrun_lines.saturating_sub(1);
        }
        let view = if overrun_lines > 0 { line } else { rest };
        let mut values = serde_json::Deserializer::from_slice(view).into_iter::<&RawValue>();
        let length = match values.next() {
            None => break,
            Some(Ok(value)) => {
                each(index, Ok(value.get()))?;
                values.byte_offset()
            }
            Some(Err(error)) => {
                each(index, Err(fault_of_line(line, &error)))?;
                overrun_lines = overrun_lines.max(error.line().saturating_sub(1));
                line.len()
            }
        };
        line = line.get(length..).unwrap_or_default().trim_ascii_start();
        rest = rest[length..].trim_ascii_start();
    }
    Ok(())
}

fn fault_of_line(line: &[u8], error: &serde_json::Error) -> Error {
    if str::from_utf8(line).is_err() {
        return Error::invalid("the line is not UTF-8");
    }
    Error::invalid(format!("malformed JSON: {}", without_position(error)))
}

fn walk_list(text: &str, each: impl FnMut(usize, Result<&str>) -> Result<()>) -> Result<()> {
    let mut refusal = None;
    let mut input = serde_json::Deserializer::from_str(text);
    let walked = input.deserialize_seq(Elements {
        each,
        refusal: &mut refusal,
    });
    let walked = walked.and_then(|()| input.end());
    walked.map_err(|error| {
        refusal.unwrap_or_else(|| Error::invalid(format!("the list is malformed JSON: {error}")))
    })
}

struct Elements<'a, Each> {
    each: Each,
    /// Kept aside, since serde's error would lose its kind.
    refusal: &'a mut Option<Error>,
}

impl<'de, Each: FnMut(usize, Result<&str>) -> Result<()>> Visitor<'de> for Elements<'_, Each> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list")
    }

    fn visit_seq<List: SeqAccess<'de>>(mut self, mut list: List) -> Result<(), List::Error> {
        let mut index = 0;
        while let Some(element) = list.next_element::<&RawValue>()? {
            if let Err(error) = (self.each)(index, Ok(element.get())) {
                *self.refusal = Some(error);
                return Err(de::Error::custom("refused"));
            }
            index += 1;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn elements(body: &str) -> Vec<Option<String>> {
        let mut found = Vec::new();
        let keep = |_, element: Result<&str>| {
            found.push(element.ok().map(str::to_owned));
            Ok(())
        };
        walk(body.as_bytes(), keep).unwrap();
        found
    }

    #[test]
    fn lines_that_a_broken_value_ran_through_are_read_singly() {
        let found = elements("{\"a\":\n{\"b\":\n{} \n{\n\"c\":1} {}\r\n\n{}");
        let found: Vec<_> = found.iter().map(Option::as_deref).collect();
        let whole = Some("{}");
        assert_eq!(
            found,
            [None, None, whole, Some("{\n\"c\":1}"), whole, whole]
        );
        // If they were read together, the second and third lines would make one object.
        let found = elements("{\"a\":\n{\"b\":\nnull}\nx");
        assert_eq!(found, [None, None, Some("null".to_owned()), None, None]);
    }
}
