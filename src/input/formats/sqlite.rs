//! The rows of a SQLite query, from a database that is opened read-only.

use std::path::Path;
use std::rc::Rc;

use indicatif::ProgressBar;
use rusqlite::config::DbConfig;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags};

use crate::error::quoted;
use crate::input::error::ReadError;
use crate::input::records::RowSink;
use crate::input::row::{CellType, ROW_BYTES, Row, Schema, TOO_LONG};

const ROWS_PER_TICK: u64 = 1_024;

pub(in crate::input) fn read(
    database: &Path,
    query: &str,
    progress: &ProgressBar,
    mut sink: RowSink,
) -> Result<(), ReadError> {
    // The path is resolved here because SQLite says only "unable to open" of a missing file, and
    // takes some relative names for URIs or for a database in memory.
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(database.canonicalize()?, flags)?;
    // By default SQLite reads a misspelled "column" as that text, in every row.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    super::sqlite_math::register(&connection)?;
    let mut statement = connection.prepare(query)?;
    if !statement.readonly() || statement.column_count() == 0 {
        let problem = "--query must be a SELECT; the database is opened read-only";
        return Err(ReadError::Unreadable(problem.to_owned()));
    }
    let names = statement.column_names().map(str::to_owned).collect();
    let schema = sink.input.columns.table_schema(names)?;
    let mut results = statement.query([])?;
    let mut count = 0_u64;
    while let Some(result) = results.next()? {
        count += 1;
        if count.is_multiple_of(ROWS_PER_TICK) {
            progress.inc(ROWS_PER_TICK);
        }
        sink.push(count, row(result, &schema))?;
    }
    sink.finish()
}

fn row(result: &rusqlite::Row, schema: &Rc<Schema>) -> Result<Row, String> {
    let mut row = Row::new(schema, 64);
    let mut size = 0;
    for (index, name) in schema.names.iter().enumerate() {
        let value = result.get_ref(index).map_err(|error| error.to_string())?;
        size += value.as_bytes().map_or(0, <[u8]>::len);
        match value {
            _ if size > ROW_BYTES => return Err(TOO_LONG.to_owned()),
            ValueRef::Null => row.push("", CellType::Null),
            ValueRef::Integer(whole) => row.push(&whole.to_string(), CellType::Literal),
            // JSON has no infinite number, so that one is output as a string.
            ValueRef::Real(real) if real.is_infinite() => {
                row.push(&real.to_string(), CellType::Text)
            }
            ValueRef::Real(real) => row.push(&format!("{real:?}"), CellType::Literal),
            ValueRef::Text(bytes) => match str::from_utf8(bytes) {
                Ok(text) => row.push(text, CellType::Text),
                Err(_) => return Err(format!("{} is not valid UTF-8", quoted(name))),
            },
            ValueRef::Blob(bytes) => row.push(&hex::encode(bytes), CellType::Text),
        }
    }
    Ok(row)
}
