//! Export and import.

use std::io::{BufRead, BufReader, Read, Seek, Write};

use ureq::http::Method;

use super::format::{Imported, Reader, first_line, last_line};
use crate::limits::IMPORT_BYTES;
use crate::time::system_now;
use crate::transport::exchange::MOST_TIMEOUTS;
use crate::transport::json_lines::{BATCH_BYTES, JsonLines};
use crate::transport::route::Route;
use crate::transport::{Client, Error, ErrorKind, Result};

const BATCH_RECORDS: usize = 500;

impl Client {
    /// Writes an export of the distributions and catalogs whose names begin with `prefix`, and
    /// returns their number. It is checked as an import would check it, so one that could not be
    /// restored fails now.
    pub fn export(&self, prefix: &str, mut out: impl Write) -> Result<usize> {
        let route = Route::new("export").query("prefix", [prefix]);
        // The server is silent while it looks for names, and while it reads a large catalog.
        let patient = self.clone().timeout(self.retry.timeout * MOST_TIMEOUTS);
        let export = patient.open(Method::GET, &route, None, &[])?;
        let unwritten = |error| Error::io("write the output", &error);
        let records = each_line(export, |line, _| out.write_all(line).map_err(unwritten))?;
        out.flush().map_err(unwritten)?;
        Ok(records)
    }

    /// Replaces each name that an export holds. The export is read twice: all of it is checked
    /// before any is sent. After a failure it is safe to import it again.
    pub fn import(&self, mut export: impl Read + Seek) -> Result<Imported> {
        let unread = |error| Error::io("read the export", &error);
        let start = export.stream_position().map_err(unread)?;
        Importer::check(&mut export)?;
        export
            .seek(std::io::SeekFrom::Start(start))
            .map_err(unread)?;
        let mut importer = Importer::new(self.clone());
        importer.add_all(export, |_| {})?;
        importer.flush()?;
        Ok(importer.imported)
    }
}

/// Sends records to the server, in small exports of their own.
pub(crate) struct Importer {
    client: Client,
    /// The lines of the records that wait to be sent.
    batch: JsonLines,
    /// What the server has taken so far.
    pub imported: Imported,
}

impl Importer {
    pub(crate) fn new(client: Client) -> Self {
        Self {
            client,
            batch: JsonLines::default(),
            imported: Imported::default(),
        }
    }

    /// Checks a whole export, and returns its number of records.
    pub(crate) fn check(export: impl Read) -> Result<usize> {
        each_line(export, |_, _| Ok(()))
    }

    /// Adds every record of an export, and reports after each what the server has taken.
    pub(super) fn add_all(&mut self, export: impl Read, report: impl Fn(Imported)) -> Result<()> {
        let adding = each_line(export, |line, is_record| {
            if is_record {
                self.add(line)?;
                report(self.imported);
            }
            Ok(())
        });
        adding.map(drop)
    }

    /// Adds the line of one record.
    pub(crate) fn add(&mut self, line: &[u8]) -> Result<()> {
        let is_full = self.batch.len() == BATCH_RECORDS
            || self.batch.as_bytes().len() + line.len() > BATCH_BYTES;
        if is_full && self.batch.len() > 0 {
            self.flush()?;
        }
        self.batch.push(line.trim_ascii_end());
        Ok(())
    }

    /// Sends the records that are waiting, in several requests if one is refused as too large.
    pub(crate) fn flush(&mut self) -> Result<()> {
        let route = Route::new("import").repeatable();
        let batch = std::mem::take(&mut self.batch);
        self.client.body_limit.send_in_parts(batch, |part| {
            let export = [&first_line(), part.as_bytes(), &last_line(part.len())].concat();
            let taken: Imported = self.client.send(Method::POST, &route, None, &export)?;
            self.imported.distributions += taken.distributions;
            self.imported.catalogs += taken.catalogs;
            Ok(())
        })
    }
}

/// Checks an export, and calls `each` with every line and whether it is a record. Returns the
/// number of records.
fn each_line(export: impl Read, mut each: impl FnMut(&[u8], bool) -> Result<()>) -> Result<usize> {
    let mut export = BufReader::new(export);
    let mut line = Vec::new();
    // Only the server knows the time well enough to call one too far ahead.
    let mut reader = Reader::new(2.0 * system_now());
    loop {
        line.clear();
        let read = export
            .by_ref()
            .take(IMPORT_BYTES as u64)
            .read_until(b'\n', &mut line);
        match read.map_err(|error| Error::io("read the export to its end", &error))? {
            0 => return Ok(reader.finish()?),
            IMPORT_BYTES => {
                return Err(Error::new(
                    ErrorKind::InvalidInput,
                    "a line is over 512 MiB",
                ));
            }
            _ => each(&line, reader.read(&line)?.is_some())?,
        }
    }
}
