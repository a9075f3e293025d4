//! The `Idempotency-Key` header. Its draft standard puts the key in quotes, and most clients do not.

use axum::http::HeaderMap;

use crate::error::Result;
use crate::service::{Batch, Service};

/// Gives a batch the key of its request, if that has one.
pub(super) async fn set_key(
    service: &Service,
    headers: &HeaderMap,
    batch: &mut Batch,
) -> Result<()> {
    let Some(header) = headers.get("idempotency-key") else {
        return Ok(());
    };
    let as_sent = as_text(header.as_bytes());
    let Some(unquoted) = unquote(header.as_bytes()) else {
        return batch.idempotency_key(&as_sent);
    };
    // Release 0.1.0 took the quotes for part of the key. If it began this request, a retry under
    // the unquoted key would count everything again.
    // Boxed, so that requests with no quoted key do not carry its large state around.
    match Box::pin(service.has_used_key(batch, &as_sent)).await? {
        true => batch.idempotency_key(&as_sent),
        false => batch.idempotency_key(&as_text(&unquoted)),
    }
}

/// The key of a request to a route that release 0.1.0 took no key for.
pub(super) fn key(headers: &HeaderMap) -> Option<String> {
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
