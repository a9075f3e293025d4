//! A row, whatever format it came in.

use std::rc::Rc;

use serde_json::Value;

use crate::error::quoted;
use crate::limits::MIB;

/// No row is held in memory beyond this size.
pub(super) const ROW_BYTES: usize = MIB;
pub(super) const TOO_LONG: &str = "it is longer than 1 MiB";

/// An index into the columns that a command wants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Column(pub(super) usize);

/// The names of a row's cells, and which cell holds each wanted column.
#[derive(Debug)]
pub(super) struct Schema {
    pub names: Vec<String>,
    /// The names of further cells that are made from the others, such as nested values. They are never output.
    pub derived: Vec<String>,
    /// The index of the cell for each [`Column`], if the row has it.
    pub wanted: Vec<Option<usize>>,
    /// Which of `wanted` are among the row's other columns all the same.
    pub shared: Vec<usize>,
    /// How the format spells that there is no value.
    pub null: &'static str,
}

impl Schema {
    pub(super) const LOG_NULL: &str = "-";

    pub(super) fn wants(&self, index: usize) -> bool {
        self.wanted.contains(&Some(index))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum CellType {
    Text,
    /// A JSON or SQLite number, or a boolean. Its spelling does not depend on a locale.
    Literal,
    Null,
    /// JSON that has no plain text: an object, an array, or a string with half a character.
    Json,
    /// An empty cell under an empty header, which a trailing delimiter makes. Or a nested value
    /// that the row lacks. It is never output.
    Absent,
}

#[derive(Debug)]
pub(crate) struct Row {
    pub(super) schema: Rc<Schema>,
    /// The text of all the cells, in one allocation.
    text: String,
    /// Where each cell ends in `text`, and its type.
    cells: Vec<(usize, CellType)>,
}

impl Row {
    pub(super) fn new(schema: &Rc<Schema>, text_bytes: usize) -> Self {
        Self {
            schema: Rc::clone(schema),
            text: String::with_capacity(text_bytes),
            cells: Vec::with_capacity(schema.names.len()),
        }
    }

    pub(super) fn push(&mut self, text: &str, cell_type: CellType) {
        self.text.push_str(text);
        self.cells.push((self.text.len(), cell_type));
    }

    /// About how much memory the row takes. Its schema counts if no other row shares it.
    pub(super) fn heap_bytes(&self) -> usize {
        let names = match Rc::strong_count(&self.schema) {
            ..=2 => self.schema.names.iter().map(|name| name.len() + 32).sum(),
            _ => 0,
        };
        self.text.capacity() + self.cells.capacity() * size_of::<(usize, CellType)>() + names
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = (&str, CellType)> {
        (0..self.schema.names.len()).filter_map(|index| self.cell_at(index))
    }

    /// Whether the row has the column, even as null.
    pub(super) fn has(&self, column: Column) -> bool {
        let is_present = |index| {
            index < self.schema.names.len()
                || self
                    .cell_at(index)
                    .is_some_and(|(_, cell_type)| cell_type != CellType::Absent)
        };
        self.schema.wanted[column.0].is_some_and(is_present)
    }

    pub(super) fn has_key(&self, name: &str) -> bool {
        self.schema.names.iter().any(|key| key == name)
    }

    /// The names of the nested values, such as `editor.id`.
    pub(super) fn nested_keys(&self) -> Vec<String> {
        fn walk(path: &str, value: &Value, keys: &mut Vec<String>) {
            for (key, inner) in value.as_object().into_iter().flatten() {
                let path = format!("{path}.{key}");
                if inner.is_object() {
                    walk(&path, inner, keys)
                } else {
                    keys.push(path)
                }
            }
        }
        let mut keys = Vec::new();
        for ((text, cell_type), name) in self.cells().zip(&self.schema.names) {
            if cell_type == CellType::Json {
                let value = serde_json::from_str(text).unwrap_or_default();
                walk(name, &value, &mut keys);
            }
        }
        keys
    }

    fn cell_at(&self, index: usize) -> Option<(&str, CellType)> {
        let (end, cell_type) = *self.cells.get(index)?;
        let start = index.checked_sub(1).map_or(0, |left| self.cells[left].0);
        Some((&self.text[start..end], cell_type))
    }

    /// A column's cell, unless it is missing, null or empty.
    pub(super) fn cell(&self, column: Column) -> Option<(&str, CellType)> {
        let cell = self.cell_at(self.schema.wanted[column.0]?)?;
        Some(cell).filter(|(text, _)| !text.is_empty())
    }

    /// Whether a wanted cell, or a key that could be a wanted one, holds U+FFFD. A decoder writes
    /// that character for bytes that it cannot read.
    pub(super) fn is_garbled(&self) -> bool {
        let is_garbled = |text: &str| !text.is_ascii() && text.contains('\u{fffd}');
        self.schema.wanted.iter().any(|index| match index {
            Some(index) => self
                .cell_at(*index)
                .is_some_and(|(text, _)| is_garbled(text)),
            None => self.schema.names.iter().any(|name| is_garbled(name)),
        })
    }

    /// A column's value as it was typed, unless it is missing, null or empty.
    pub(crate) fn text(&self, column: Column) -> Result<Option<&str>, String> {
        match (self.cell(column), self.schema.wanted[column.0]) {
            (Some((json, CellType::Json)), Some(index)) => {
                let mut names = self.schema.names.iter().chain(&self.schema.derived);
                let name = names.nth(index).map_or("", String::as_str);
                let advice = match json.as_bytes()[0] {
                    b'[' => format!("; its first value is {name}.0"),
                    b'{' => format!("; name a value in it, as {name}.KEY"),
                    _ => String::new(),
                };
                Err(format!(
                    "{} holds {}, which is neither text nor a number{advice}",
                    quoted(name),
                    quoted(json)
                ))
            }
            (cell, _) => Ok(cell.map(|(text, _)| text)),
        }
    }

    /// A column's value with its type, such as a number or a list; null if it is missing or empty.
    pub(crate) fn json(&self, column: Column) -> Result<Value, String> {
        match self.cell(column) {
            None => Ok(Value::Null),
            Some((json, CellType::Literal | CellType::Json)) => serde_json::from_str(json)
                .map_err(|error| format!("{} cannot be read: {error}", quoted(json))),
            Some((text, _)) => Ok(text.into()),
        }
    }

    /// The whole row as a JSON object.
    pub(crate) fn to_json(&self) -> String {
        self.json_without(&[])
    }

    /// The columns that were not asked for, if there are any, as a JSON object.
    pub(crate) fn others_to_json(&self) -> Option<String> {
        let wanted = self.schema.wanted.iter().enumerate();
        let claimed = wanted.filter(|(index, _)| !self.schema.shared.contains(index));
        let json = self.json_without(&Vec::from_iter(claimed.map(|(_, column)| *column)));
        (json != "{}").then_some(json)
    }

    fn json_without(&self, left_out: &[Option<usize>]) -> String {
        let string = |text: &str| Value::from(text).to_string();
        let mut members = Vec::new();
        for (index, (text, cell_type)) in self.cells().enumerate() {
            let value = match cell_type {
                _ if left_out.contains(&Some(index)) => continue,
                CellType::Absent => continue,
                CellType::Text => string(text),
                CellType::Null => "null".to_owned(),
                CellType::Literal | CellType::Json => text.to_owned(),
            };
            members.push(format!("{}:{value}", string(&self.schema.names[index])));
        }
        format!("{{{}}}", members.join(","))
    }
}
