//! Makes a row of one JSON object, with each value kept as it was written.

use std::borrow::Cow;
use std::fmt;
use std::rc::Rc;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::cli::input::columns::{Columns, Schema, find_name};
use crate::cli::input::row::{CellType, Row};
use crate::error::quoted;

pub(super) struct ObjectParser {
    columns: Columns,
    /// Each wanted name, and whether a row has had exactly that key. Once one has had `t`, the
    /// key `T` is a different column, not another spelling of it.
    wanted: Vec<(String, bool)>,
    /// The schema of the last row, which the next row usually shares.
    schema: Rc<Schema>,
}

impl ObjectParser {
    pub(super) const NOT_AN_OBJECT: &str = "it is not a JSON object";

    pub(super) fn new(columns: &Columns) -> Self {
        Self {
            wanted: columns
                .names
                .iter()
                .map(|name| (name.clone(), false))
                .collect(),
            schema: Rc::new(Schema::new(
                Vec::new(),
                vec![None; columns.names.len()],
                columns,
                "null",
            )),
            columns: columns.clone(),
        }
    }

    /// Parses an object that begins on `line` of its file.
    pub(super) fn parse(&mut self, json: &str, line: u64) -> Result<Row, String> {
        let repaired;
        let Members(members) = match serde_json::from_str(json) {
            Ok(members) => members,
            Err(error) => {
                repaired = null_for_non_finite(json);
                serde_json::from_str(&repaired).map_err(|_| explain(&error, line))?
            }
        };
        let keys = || members.iter().map(|(key, _)| &key.0);
        if !keys().eq(&self.schema.names) {
            self.schema = Rc::new(self.schema_of(keys().map(|key| key.to_string()).collect())?);
        }
        let mut row = Row::new(&self.schema, json.len());
        for (_, value) in &members {
            push_cell(&mut row, value.get());
        }
        for path in &self.schema.derived {
            match find_nested(&members, path) {
                Some(value) => push_cell(&mut row, value.get()),
                None => row.push("", CellType::Absent),
            }
        }
        Ok(row)
    }

    fn schema_of(&mut self, names: Vec<String>) -> Result<Schema, String> {
        let (mut wanted, mut nested) = (Vec::new(), Vec::new());
        for (name, seen_exactly) in &mut self.wanted {
            let is_exact = names.contains(name);
            *seen_exactly |= is_exact;
            let key = match find_name(name, &names)[..] {
                _ if *seen_exactly && !is_exact => None,
                [] => None,
                [index] => Some(index),
                _ => return Err(format!("it has the key {} twice", quoted(name))),
            };
            let is_nested = key.is_none() && name.contains('.');
            wanted.push(key.or(is_nested.then_some(names.len() + nested.len())));
            nested.extend(is_nested.then(|| name.clone()));
        }
        Ok(Schema {
            derived: nested,
            ..Schema::new(names, wanted, &self.columns, "null")
        })
    }
}

/// The value at a path such as `editor.id` or `tags.0`. At each level the longest key is tried first.
fn find_nested<'a>(members: &[(JsonString, &'a RawValue)], path: &str) -> Option<&'a RawValue> {
    let ends = [path.len()]
        .into_iter()
        .chain(path.rmatch_indices('.').map(|(at, _)| at));
    ends.into_iter().find_map(|end| {
        let &(_, value) = members.iter().rfind(|(key, _)| key.0 == path[..end])?;
        let Some(rest) = path.get(end + 1..) else {
            return Some(value);
        };
        let Members(inner) = match value.get().starts_with('[') {
            true => {
                let items: Vec<&RawValue> = serde_json::from_str(value.get()).ok()?;
                Members(
                    (0_usize..)
                        .map(|index| JsonString(index.to_string().into()))
                        .zip(items)
                        .collect(),
                )
            }
            false => serde_json::from_str(value.get()).ok()?,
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
        Some(b'{' | b'[') => {
            // Rows are output one to a line, so a nested value loses its white space.
            let (mut strings, mut compact) = (StringTracker::default(), json.to_owned());
            compact.retain(|c| strings.is_in_string(c) || !c.is_ascii_whitespace());
            row.push(&compact, CellType::Json);
        }
        _ => row.push(json, CellType::Literal),
    }
}

/// Python writes a missing number as a bare NaN, which should not cost the whole row.
fn null_for_non_finite(json: &str) -> String {
    let (mut strings, mut repaired, mut rest) = (StringTracker::default(), String::new(), json);
    while let Some(next) = rest.chars().next() {
        let in_string = strings.is_in_string(next);
        let word = ["NaN", "Infinity", "-Infinity"]
            .into_iter()
            .find(|word| !in_string && rest.starts_with(word));
        let (piece, after) = rest.split_at(word.map_or(next.len_utf8(), str::len));
        repaired += if word.is_some() { "null" } else { piece };
        rest = after;
    }
    repaired
}

fn explain(error: &serde_json::Error, first_line: u64) -> String {
    let cause = crate::api::without_place(error);
    match error.line() as u64 {
        _ if error.is_data() => ObjectParser::NOT_AN_OBJECT.to_owned(),
        _ if error.is_eof() => "its JSON is cut short".to_owned(),
        ..=1 => format!("it is not valid JSON: {cause} at byte {}", error.column()),
        line => format!(
            "it is not valid JSON: {cause} on line {}",
            first_line + line - 1
        ),
    }
}

/// Tracks whether JSON, which it is given one byte or character at a time, is within a string.
#[derive(Default)]
pub(super) struct StringTracker {
    inside: bool,
    escaped: bool,
}

impl StringTracker {
    /// Whether `next` is part of a string, quotes included.
    pub(super) fn is_in_string(&mut self, next: impl Into<char>) -> bool {
        let (next, was_inside) = (next.into(), self.inside);
        self.inside ^= next == '"' && !self.escaped;
        self.escaped = was_inside && next == '\\' && !self.escaped;
        was_inside || self.inside
    }
}

/// A string that is borrowed from the input unless it has escapes.
#[derive(Deserialize)]
struct JsonString<'a>(#[serde(borrow)] Cow<'a, str>);

/// An object's members. A map will not do, since it would hide a key that comes twice.
struct Members<'a>(Vec<(JsonString<'a>, &'a RawValue)>);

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
