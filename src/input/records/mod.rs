//! Makes records of the rows that a format has read: it parses their number and time, finds unknown
//! columns, and leaves out totals.

mod record;
mod seen_columns;
mod sink;
mod totals;
mod value_parser;

pub(super) use record::Finding;
pub(crate) use record::Record;
pub(super) use seen_columns::SeenColumns;
pub(super) use sink::RowSink;
pub(super) use value_parser::parse_lone_time;
