//! Finds the wanted columns that no row has. JSON has no header, so only the end of a source shows them.

use crate::input::columns::Columns;
use crate::input::error::ReadError;
use crate::input::row::{Column, Row};

const MOST_KEYS_LISTED: usize = 100;
/// After this many rows of a pipe, a column that none has had is mentioned.
pub(super) const ROWS_BEFORE_DOUBT: u64 = 1_000;

pub(in crate::input) struct SeenColumns {
    /// Which wanted columns any row of any source has had.
    anywhere: Vec<bool>,
    /// The same for the current source alone.
    here: Vec<bool>,
    /// The keys of the current source's rows, to list if a column is unknown.
    keys: Vec<String>,
    /// How many rows of the current source were read while some column was unseen.
    pub(super) rows: u64,
}

impl SeenColumns {
    pub(in crate::input) fn new(columns: &Columns) -> Self {
        Self {
            anywhere: vec![false; columns.names.len()],
            here: vec![false; columns.names.len()],
            keys: Vec::new(),
            rows: 0,
        }
    }

    pub(super) fn begin_source(&mut self) {
        self.here.fill(false);
        self.keys.clear();
        self.rows = 0;
    }

    pub(super) fn has_seen(&self, column: Column) -> bool {
        self.anywhere[column.0]
    }

    pub(super) fn source_has_all(&self) -> bool {
        !self.here.contains(&false)
    }

    pub(super) fn observe(&mut self, row: &Row, columns: &Columns) {
        self.rows += 1;
        let mut lacks_nested = false;
        for (index, name) in columns.names.iter().enumerate() {
            self.here[index] |= row.has(Column(index));
            self.anywhere[index] |= self.here[index];
            lacks_nested |= !self.here[index] && name.contains('.');
        }
        let nested = if lacks_nested && self.rows <= ROWS_BEFORE_DOUBT {
            row.nested_keys()
        } else {
            Vec::new()
        };
        for key in row.schema.names.iter().chain(&nested) {
            if self.keys.len() < MOST_KEYS_LISTED && !self.keys.contains(key) {
                self.keys.push(key.clone());
            }
        }
    }

    /// The error for the first column without a default that no source has had.
    pub(super) fn unknown(&self, columns: &Columns) -> Option<ReadError> {
        let column = columns
            .without_default()
            .find(|column| !self.has_seen(*column))?;
        self.error(columns.name(column))
    }

    /// The error for the first of `candidates` that the current source has not had.
    pub(super) fn missing_here(
        &self,
        columns: &Columns,
        mut candidates: impl Iterator<Item = Column>,
    ) -> Option<ReadError> {
        let column = candidates.find(|column| !self.here[column.0])?;
        self.error(columns.name(column))
    }

    /// A source with no rows lacks no column.
    fn error(&self, name: &str) -> Option<ReadError> {
        let has_rows = !self.keys.is_empty();
        has_rows.then(|| ReadError::UnknownColumn(name.to_owned(), self.keys.clone()))
    }
}
