//! Turns a source's bytes into lines, and those into rows.
//!
//! To add a format, write a function that pushes its rows to a `RowSink`, and have
//! [`Format::detect`] recognise its first line.

mod checks;
mod combined;
mod detect;
mod escapes;
mod header;
mod json;
mod json_object;
mod lines;
mod sections;
mod split;
#[cfg(feature = "sqlite")]
pub(super) mod sqlite;
#[cfg(feature = "sqlite")]
mod sqlite_math;
mod table;
mod w3c;

pub(super) use detect::Format;
pub(super) use lines::Stream;
