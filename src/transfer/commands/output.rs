//! Where an export goes. It holds viewers' histories, so a file of it is for its owner alone.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use crate::console::error::CliError;
use crate::console::print;
use crate::transport::{Client, ErrorKind};

const OWNER_ONLY: u32 = 0o700;

/// Returns the number of records.
pub(super) fn export_to_stdout(client: &Client, prefix: &str) -> Result<usize, CliError> {
    if let Err(error) = make_stdout_private() {
        print::remark(&format!("note: the output cannot be made private: {error}"));
    }
    let exporting = client.export(prefix, BufWriter::new(io::stdout().lock()));
    exporting.map_err(|error| match error.kind() {
        ErrorKind::Io(kind @ io::ErrorKind::BrokenPipe) => CliError::Output(kind.into()),
        _ => error.into(),
    })
}

/// A shell creates the file of `export > backup.jsonl` by its umask, which usually lets all read it.
fn make_stdout_private() -> io::Result<()> {
    let file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Ok(());
    }
    let mode = metadata.permissions().mode() & OWNER_ONLY;
    file.set_permissions(Permissions::from_mode(mode))
}

/// Writes a new file and renames it, so that a failure leaves the last backup as it was. Returns
/// the number of records.
pub(super) fn export_to_file(
    client: &Client,
    prefix: &str,
    path: &Path,
) -> Result<usize, CliError> {
    let writing = || CliError::io(format!("write {}", path.display()));
    // The rename must replace the file that a link leads to, and never a link or a device.
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    if path.exists() && !target.is_file() {
        return Err(writing()(io::Error::other("it is not a regular file")));
    }
    let folder = target.parent().unwrap_or(Path::new("."));
    let file = NamedTempFile::with_prefix_in(".forgettable-", folder).map_err(writing())?;
    let records = if path.extension().is_some_and(|ending| ending == "gz") {
        let mut gzip = GzEncoder::new(file.as_file(), Compression::default());
        let records = client.export(prefix, &mut gzip)?;
        gzip.finish().map_err(writing())?;
        records
    } else {
        client.export(prefix, BufWriter::new(file.as_file()))?
    };
    file.as_file().sync_all().map_err(writing())?;
    let renaming = file.persist(&target);
    renaming.map_err(|failure| writing()(failure.error))?;
    Ok(records)
}
