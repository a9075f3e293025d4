//! What the old programs' answers have in common.

use axum::body::Body;
use axum::http::StatusCode;

use crate::web::response::{Response, content};

/// An answer is built of a text for each bin, which are joined and then put in an envelope.
pub(super) const COPIES_WHILE_ENCODING: usize = 4;

const PLAIN: &str = "text/plain; charset=utf-8";

pub(super) fn plain(status: StatusCode, body: impl Into<Body>) -> Response {
    let mut response = content(PLAIN, body);
    *response.status_mut() = status;
    response
}

/// A JSON string. `escapes` names the characters that the old program wrote as `\uXXXX`.
pub(super) fn json_string(text: &str, escapes: impl Fn(char) -> bool) -> String {
    let mut json = String::with_capacity(text.len() + 2);
    json.push('"');
    for character in text.chars() {
        match character {
            '"' => json.push_str("\\\""),
            '\\' => json.push_str("\\\\"),
            '\n' => json.push_str("\\n"),
            '\r' => json.push_str("\\r"),
            '\t' => json.push_str("\\t"),
            _ if super::is_stray_byte(character) => json.push_str("\\ufffd"),
            _ if character < ' ' || escapes(character) => {
                let mut units = [0; 2];
                let units = character.encode_utf16(&mut units).iter();
                json.extend(units.map(|unit| format!("\\u{unit:04x}")));
            }
            _ => json.push(character),
        }
    }
    json.push('"');
    json
}
