//! Backslash escapes, as web servers and databases write them.
//!
//! A format first masks them as `\xHH`, so that an escaped quote or delimiter ends no field. It then
//! splits the line as usual, and unescapes each field.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memchr;
use regex::bytes::{Captures, Regex};

static LOG_ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\\(?:x([[:xdigit:]]{2})|u00([01][[:xdigit:]])|([btnvfr]))")
        .expect("the pattern is valid")
});

/// The control character that a backslash and `letter` stand for.
fn control(letter: char) -> Option<u8> {
    let index = "0btnvfrZ".find(letter)?;
    Some(b"\0\x08\t\n\x0b\x0c\r\x1a"[index])
}

/// Masks the escapes of MySQL and PostgreSQL, except `\N` for null and a backslash that ends the line.
pub(super) fn mask_database(line: &str) -> String {
    let mut masked = String::new();
    let mut characters = line.chars();
    while let Some(next) = characters.next() {
        if next != '\\' {
            masked.push(next);
            continue;
        }
        match characters.next() {
            None => masked.push('\\'),
            Some('N') => masked += r"\N",
            Some(plain) if !plain.is_ascii() => masked.push(plain),
            Some(other) => masked += &format!(r"\x{:02x}", control(other).unwrap_or(other as u8)),
        }
    }
    masked
}

/// Masks the escaped quotes and backslashes of Apache and nginx.
pub(super) fn mask_log(line: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(line) {
        Ok(text) if memchr(b'\\', line).is_none() => text.into(),
        _ => spelled(line)
            .replace(r"\\", r"\x5c")
            .replace(r#"\""#, r"\x22")
            .into(),
    }
}

pub(super) fn unescape(field: &str) -> Cow<'_, str> {
    if memchr(b'\\', field.as_bytes()).is_none() {
        return field.into();
    }
    let byte_of = |escape: &Captures| {
        let (_, [code]) = escape.extract();
        let byte = match code {
            [letter] => control(char::from(*letter)),
            digits => u8::from_str_radix(&String::from_utf8_lossy(digits), 16).ok(),
        };
        Vec::from_iter(byte)
    };
    spelled(&LOG_ESCAPE.replace_all(field.as_bytes(), byte_of)).into()
}

/// Bytes that are not UTF-8 become `\xHH`, so that different values stay different.
fn spelled(bytes: &[u8]) -> String {
    let chunks = bytes.utf8_chunks();
    chunks
        .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
        .collect()
}
