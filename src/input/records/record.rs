//! What the reader hands to its caller.

use crate::input::row::Row;
use crate::input::source::Location;

/// A cell's value (`None` if its column was not asked for), or why the row has none.
pub(super) type CellValue = Result<Option<f64>, String>;

/// A row with its number and time.
///
/// An unreadable number or time is left for the caller to report, since it doesn't matter in a
/// row that is skipped for another reason.
pub(crate) struct Record {
    pub row: Row,
    pub number: CellValue,
    pub time: CellValue,
}

/// A record, or something else that the reader found in a source.
pub(in crate::input) enum Finding {
    Record(Location, Record),
    Malformed(Location, String),
    /// Rows of another table were passed over. That table's header is reported as malformed.
    OtherTable {
        rows: u64,
    },
    /// The source ends within the row that begins here. That row is also reported as malformed.
    CutShort(Location),
    /// The row that begins here, and is yet to come, has no line end. Its last value may be cut short.
    NoLineEnd(Location),
    /// No row of a source had a wanted column, though other sources may. Holds the message.
    MissingColumn(String),
    /// Something that the reader assumed, and that the user should know.
    Note(String),
}
