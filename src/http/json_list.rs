//! Walking a body that holds one JSON object, a list of them, or one on each line.

use std::fmt;

use serde::Deserializer as _;
use serde::de::{self, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::{Error, Result};

/// A body as text, without the byte-order mark that Windows tools add.
pub(super) fn text(body: &[u8]) -> Result<&str> {
    match str::from_utf8(body) {
        Ok(text) => Ok(text.trim_start_matches('\u{feff}')),
        Err(_) if body.starts_with(&[0x1f, 0x8b]) => {
            Err(Error::invalid("the body is gzipped; send it plain"))
        }
        Err(error) => Err(Error::invalid(format!(
            "the body is not UTF-8 from byte {}",
            error.valid_up_to()
        ))),
    }
}

/// Hands over each element with its index. A line that is not JSON is handed over as an error,
/// so that the caller may go on to the next; in a list there is no telling where that begins.
pub(super) fn walk(
    body: &[u8],
    mut each: impl FnMut(usize, Result<&str>) -> Result<()>,
) -> Result<()> {
    let whole = text(body)?;
    if whole.trim_ascii_start().starts_with('[') {
        return walk_list(whole, each);
    }
    let mut rest = whole.trim_ascii_start();
    for index in 0.. {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
        match values.next() {
            None => break,
            Some(Ok(value)) => {
                each(index, Ok(value.get()))?;
                rest = rest[values.byte_offset()..].trim_ascii_start();
            }
            Some(Err(error)) => {
                let problem = error.to_string();
                let problem = problem
                    .rsplit_once(" at line ")
                    .map_or(&*problem, |split| split.0);
                each(
                    index,
                    Err(Error::invalid(format!("malformed JSON: {problem}"))),
                )?;
                rest = rest
                    .split_once('\n')
                    .map_or("", |(_, next)| next.trim_ascii_start());
            }
        }
    }
    Ok(())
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
