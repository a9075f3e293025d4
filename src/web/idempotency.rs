//! The `Idempotency-Key` header. Its draft standard puts the key in quotes, and most clients do not.

use axum::http::HeaderMap;

/// The request's key, without any quotes.
pub(crate) fn key(headers: &HeaderMap) -> Option<String> {
    let as_sent = headers.get("idempotency-key")?.as_bytes();
    Some(as_text(unquote(as_sent).as_deref().unwrap_or(as_sent)))
}

/// Escapes a key, so that those that are not UTF-8 stay distinct.
fn as_text(key: &[u8]) -> String {
    key.escape_ascii().to_string()
}

/// The content of a string in double quotes, where a backslash escapes a quote or a backslash.
/// `None` if the value is anything else, or the string is empty.
fn unquote(value: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = value.strip_prefix(b"\"")?.strip_suffix(b"\"")?.iter();
    let mut content = Vec::new();
    while let Some(byte) = bytes.next() {
        content.push(*match byte {
            b'\\' => bytes.next().filter(|next| b"\"\\".contains(next))?,
            b'"' => return None,
            _ => byte,
        });
    }
    (!content.is_empty()).then_some(content)
}
