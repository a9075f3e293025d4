//! The one reader of files, standard input and SQLite queries, in one pass and bounded memory.
//!
//! A row that cannot be read is reported and left out. Whatever could be read in two ways stops the
//! run, with a message that names the flag that decides it.
//!
//! Each module builds on those above it:
//!
//! | Modules | Job |
//! |---|---|
//! | `row`, `values` | a row of any format; the spellings of numbers and times |
//! | `filter`, `template`, `columns`, `condition` | what a command's flags want of a row |
//! | `options`, `source` | what is to be read, and how |
//! | `records` | rows get their number and time |
//! | `formats` | bytes become rows, which go to `records` |
//! | `reader` | runs those two over each source |
//! | `spool`, `pass` | events on disk; using or skipping each record, and reporting that |
//! | `observations`, `send` | the events of `--count`; sending events to a server |

mod columns;
mod condition;
mod error;
mod filter;
mod formats;
pub(crate) mod observations;
mod options;
pub(crate) mod pass;
mod reader;
mod records;
mod row;
pub(crate) mod send;
mod source;
pub(crate) mod spool;
mod template;
#[cfg(test)]
mod tests;
mod values;

pub(crate) use columns::Columns;
pub(crate) use options::ReadOptions;
pub(crate) use reader::NoDecimalMark;
pub(crate) use records::Record;
pub(crate) use row::{Column, Row};
pub(crate) use source::{Input, Location};
pub(crate) use template::Template;
pub(crate) use values::time::TimeOptions;
