//! Makes a row of one JSON object, with each value kept as it was written.

use std::borrow::Cow;
use std::fmt;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::quoted;
use crate::input::columns::{Columns, find_name};
use crate::input::row::{CellType, Row, Schema};

/// Each pattern has a string as its first group, so that what it looks for is found only outside strings.
static NON_FINITE: LazyLock<Regex> = LazyLock::new(|| outside_strings("NaN|-?Infinity"));
static SPACES: LazyLock<Regex> = LazyLock::new(|| outside_strings(r"\s+"));

fn outside_strings(pattern: &str) -> Regex {
    Regex::new(&format!(r#"(?-u)("(?:[^"\\]|\\.)*"?)|{pattern}"#)).expect("the pattern is valid")
}

pub(super) struct ObjectParser<'a> {
    columns: &'a Columns,
    /// For each wanted name, whether a row has had exactly that key. Once one has had `t`, the
    /// key `T` is a different column, not another spelling of it.
    seen_exactly: Vec<bool>,
    /// The schema of the last row, which the next row usually shares.
    schema: Rc<Schema>,
}

impl<'a> ObjectParser<'a> {
    pub(super) fn new(columns: &'a Columns) -> Self {
        let count = columns.names.len();
        Self {
            columns,
            seen_exactly: vec![false; count],
            schema: Rc::new(columns.schema(Vec::new(), vec![None; count], "null")),
        }
    }

    /// Makes a row of an object whose JSON is `length` long.
    pub(super) fn row(&mut self, Members(members): &Members, length: usize) -> Result<Row, String> {
        let keys = || members.iter().map(|(key, _)| &key.0);
        if !keys().eq(&self.schema.names) {
            self.schema = Rc::new(self.schema_of(keys().map(|key| key.to_string()).collect())?);
        }
        let mut row = Row::new(&self.schema, length);
        for (_, value) in members {
            push_cell(&mut row, value.get());
        }
        for path in &self.schema.derived {
            match find_nested(members, path) {
                Some(value) => push_cell(&mut row, value.get()),
                None => row.push("", CellType::Absent),
            }
        }
        Ok(row)
    }

    fn schema_of(&mut self, names: Vec<String>) -> Result<Schema, String> {
        let mut wanted = Vec::new();
        let mut nested = Vec::new();
        for (name, seen_exactly) in self.columns.names.iter().zip(&mut self.seen_exactly) {
            let is_exact = names.contains(name);
            *seen_exactly |= is_exact;
            let key = match find_name(name, &names)[..] {
                _ if *seen_exactly && !is_exact => None,
                [] => None,
                [index] => Some(index),
                _ => return Err(format!("it has the key {} twice", quoted(name))),
            };
            if key.is_none() && name.contains('.') {
                wanted.push(Some(names.len() + nested.len()));
                nested.push(name.clone());
            } else {
                wanted.push(key);
            }
        }
        Ok(Schema {
            derived: nested,
            ..self.columns.schema(names, wanted, "null")
        })
    }
}

/// The value at a path such as `editor.id` or `tags.0`. At each level the longest key is tried first.
fn find_nested<'a>(members: &[(JsonString, &'a RawValue)], path: &str) -> Option<&'a RawValue> {
    let dots = path.rmatch_indices('.').map(|(at, _)| at);
    std::iter::once(path.len()).chain(dots).find_map(|end| {
        let &(_, value) = members.iter().rfind(|(key, _)| key.0 == path[..end])?;
        let Some(rest) = path.get(end + 1..) else {
            return Some(value);
        };
        let inner = if value.get().starts_with('[') {
            let items: Vec<&RawValue> = serde_json::from_str(value.get()).ok()?;
            let indexes = (0_usize..).map(|index| JsonString(index.to_string().into()));
            indexes.zip(items).collect()
        } else {
            serde_json::from_str::<Members>(value.get()).ok()?.0
        };
        find_nested(&inner, rest)
    })
}

fn push_cell(row: &mut Row, json: &str) {
    match json.as_bytes().first() {
        Some(b'n') => row.push("", CellType::Null),
        Some(b'"') => match serde_json::from_str(json) {
            Ok(JsonString(text)) => row.push(&text, CellType::Text),
            Err(_) => row.push(json, CellType::Json),
        },
        // Rows are output one to a line, so a nested value loses its white space.
        Some(b'{' | b'[') if json.contains([' ', '\t', '\n', '\r']) => {
            let compact = SPACES.replace_all(json.as_bytes(), b"$1");
            row.push(&String::from_utf8_lossy(&compact), CellType::Json);
        }
        Some(b'{' | b'[') => row.push(json, CellType::Json),
        _ => row.push(json, CellType::Literal),
    }
}

/// Python writes a missing number as a bare NaN, which should not cost the whole row.
/// Returns `None` if there is none.
pub(super) fn null_for_non_finite(json: &[u8]) -> Option<Vec<u8>> {
    let string_or_null = |found: &Captures| {
        found
            .get(1)
            .map_or(&b"null"[..], |text| text.as_bytes())
            .to_vec()
    };
    let repaired = NON_FINITE.replace_all(json, string_or_null);
    (repaired != json).then(|| repaired.into_owned())
}

pub(super) fn explain(error: &serde_json::Error, first_line: u64) -> String {
    let cause = crate::api::json::without_position(error);
    match error.line() as u64 {
        _ if error.is_eof() => "its JSON is cut short".to_owned(),
        ..=1 => format!("it is not valid JSON: {cause} at byte {}", error.column()),
        line => format!(
            "it is not valid JSON: {cause} on line {}",
            first_line + line - 1
        ),
    }
}

/// A string that is borrowed from the input unless it has escapes.
#[derive(Deserialize)]
struct JsonString<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members. A map will not do, since it would hide a key that comes twice.
pub(super) struct Members<'a>(Vec<(JsonString<'a>, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
