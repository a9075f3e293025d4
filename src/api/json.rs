//! Encoding JSON, and parsing it with errors that name the field.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::{Error, Result, quoted};
use crate::limits::EXACT_COUNTS_END;

/// Our own types always serialize, so there is no error to hand on.
pub(crate) fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).unwrap_or_default()
}

/// Parses one JSON object. Left to itself, serde would also fill a struct from a list.
pub(crate) fn parse_object<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    if !json.trim_ascii_start().starts_with('{') {
        let found = quoted(json);
        return Err(Error::invalid(format!(
            "expected a JSON object, found {found}"
        )));
    }
    serde_json::from_str(json).map_err(|error| {
        // Keeping track of the field is slow, so it is done only on a second, failing pass.
        let mut again = serde_json::Deserializer::from_str(json);
        let field = serde_path_to_error::deserialize::<_, T>(&mut again).err();
        let field = field.map(|error| error.path().to_string());
        let text = error.to_string();
        let position = format!(" at line {} column {}", error.line(), error.column());
        let message = match (text.strip_suffix(&position), field) {
            (Some(problem), _) if problem.contains(" field `") => problem.to_owned(),
            (Some(problem), Some(field)) if error.is_data() => format!("{field}: {problem}"),
            _ => format!("malformed JSON: {text}"),
        };
        // Serde quotes the offending value whole.
        Error::invalid(message.chars().take(300).collect::<String>())
    })
}

/// Serde's message less its line and column, which count from the start of a fragment.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let mut message = error.to_string();
    message.truncate(message.rfind(" at line ").unwrap_or(message.len()));
    message
}

/// Tells a field that is there, even as null, from one that is left out.
pub(crate) fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

/// Writes a whole count as `30`, not `30.0`, so that typed clients can read it as an integer.
pub(crate) fn write_count<S: Serializer>(count: &f64, out: S) -> Result<S::Ok, S::Error> {
    if count.fract() == 0.0 && (0.0..=EXACT_COUNTS_END).contains(count) {
        out.serialize_u64(*count as u64)
    } else {
        out.serialize_f64(*count)
    }
}

/// Reads text without quoting it in the error.
pub(crate) fn secret<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let text = Option::deserialize(input);
    text.map_err(|_| serde::de::Error::custom("expected text in quotes"))
}
