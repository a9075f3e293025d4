//! Finds the wanted columns that no row has. JSON has no header, so only the end of a source shows them.

use super::RowSink;
use crate::input::Entry;
use crate::input::columns::Column;
use crate::input::error::ReadError;
use crate::input::row::Row;

const MOST_KEYS_LISTED: usize = 100;
/// After this many rows of a pipe, a column that none has had is mentioned.
const ROWS_BEFORE_DOUBT: u64 = 1_000;

impl RowSink<'_> {
    /// Hands on the rows that are still queued, at the end of the source.
    pub(crate) fn finish(mut self) -> Result<(), ReadError> {
        let is_last = self.source + 1 == self.input.sources.len();
        let columns = &self.input.columns;
        let unknown = self.unknown_column(columns.without_default(), self.seen_columns);
        if let Some(error) = unknown.filter(|_| is_last) {
            // If some rows have gone, the others follow, so that the counts that do not need the
            // column are whole.
            let some_have_gone = self.rows > self.queue.len() as _;
            while some_have_gone && let Some(queued) = self.queue.pop_front() {
                self.release(queued)?;
            }
            return Err(error);
        }
        if let Some(error) = self.unknown_column(columns.without_default(), &self.seen_here) {
            let message = self.input.error(self.source, error).to_string();
            (self.emit)(Entry::MissingColumn(message))?;
        }
        if let Some(error) =
            self.unknown_column(columns.with_default.iter().copied(), &self.seen_here)
        {
            self.note(&error.to_string())?;
        }
        while let Some(queued) = self.queue.pop_front() {
            self.release(queued)?;
        }
        match self.possible_total.take() {
            Some((place, _)) => (self.emit)(Entry::Malformed(place, super::TOTAL.to_owned())),
            None => Ok(()),
        }
    }

    /// The first of these columns that no row has had, if there were rows.
    fn unknown_column(
        &self,
        mut columns: impl Iterator<Item = Column>,
        seen: &[bool],
    ) -> Option<ReadError> {
        let name = self
            .input
            .columns
            .name(columns.find(|column| !seen[column.0])?);
        (!self.seen_keys.is_empty())
            .then(|| ReadError::UnknownColumn(name.to_owned(), self.seen_keys.clone()))
    }

    /// Notes which of the wanted columns a row has, and which keys.
    pub(super) fn observe_keys(&mut self, row: &Row) -> Result<(), ReadError> {
        self.rows += 1;
        for column in 0..self.seen_here.len() {
            self.seen_here[column] |= row.has(Column(column));
            self.seen_columns[column] |= self.seen_here[column];
        }
        let columns = &self.input.columns;
        let lacks_nested = || {
            columns
                .names
                .iter()
                .zip(&self.seen_here)
                .any(|(name, seen)| !seen && name.contains('.'))
        };
        let nested = (self.rows <= ROWS_BEFORE_DOUBT && lacks_nested()).then(|| row.nested_keys());
        for name in row.schema.names.iter().chain(nested.iter().flatten()) {
            if self.seen_keys.len() < MOST_KEYS_LISTED && !self.seen_keys.contains(name) {
                self.seen_keys.push(name.clone());
            }
        }
        if self.is_live_pipe
            && self.rows == ROWS_BEFORE_DOUBT
            && let Some(error) = self.unknown_column(columns.without_default(), self.seen_columns)
        {
            self.note(&format!("in the first {ROWS_BEFORE_DOUBT} rows {error}"))?;
        }
        Ok(())
    }
}
