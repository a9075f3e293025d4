//! `export` and `import`.

mod migrate;
mod upload;

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use upload::Upload;
use ureq::http::Method;

use super::client::{Client, ServerArgs, encode};
use super::error::CliError;
use super::print;
use crate::export::Reader;
use crate::limits::IMPORT_BYTES;
use crate::time::system_now;

#[derive(clap::Args)]
pub(super) struct ExportArgs {
    /// Only names that begin with this
    #[arg(
        long,
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    prefix: String,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
pub(super) struct ImportArgs {
    /// A file that `export` wrote, gzipped or not; `-` is standard input
    #[arg(required_unless_present = "from", conflicts_with = "from")]
    file: Option<PathBuf>,
    #[command(flatten)]
    migration: migrate::MigrationArgs,
    #[command(flatten)]
    server: ServerArgs,
}

pub(super) fn export(args: &ExportArgs) -> Result<(), CliError> {
    let path = format!("/v1/export?prefix={}", encode(&args.prefix));
    let export = Client::new(&args.server).open(Method::GET, &path, &[], &[])?;
    let mut out = BufWriter::new(io::stdout().lock());
    // Read as an import would, so that an export that could not be restored fails now.
    let records = each_record(export, |line, _| {
        out.write_all(line).map_err(CliError::Output)
    })?;
    out.flush().map_err(CliError::Output)?;
    print::remark(&format!(
        "exported {}",
        print::counted(records as u64, "name")
    ));
    Ok(())
}

pub(super) fn import(args: &ImportArgs) -> Result<(), CliError> {
    if let Some(program) = args.migration.from {
        return migrate::run(program, &args.migration, &args.server);
    }
    let path = args.file.clone().unwrap_or_default();
    let reading = || CliError::io(format!("read {}", path.display()));
    let mut file = rereadable(&path).map_err(reading())?;
    let records = each_record(from_start(&mut file).map_err(reading())?, |_, _| Ok(()))?;

    let mut upload = Upload::new(&args.server, Some(records));
    each_record(
        from_start(&mut file).map_err(reading())?,
        |line, is_record| {
            if is_record { upload.add(line) } else { Ok(()) }
        },
    )?;
    upload.finish(&[])
}

/// Checks an export, handing over each line and whether it is a record. Gives their number.
fn each_record(
    export: impl Read,
    mut each: impl FnMut(&[u8], bool) -> Result<(), CliError>,
) -> Result<usize, CliError> {
    let (mut export, mut line) = (BufReader::new(export), Vec::new());
    // Only the server knows the time well enough to call one too far ahead.
    let mut reader = Reader::new(2.0 * system_now());
    loop {
        line.clear();
        let read = export
            .by_ref()
            .take(IMPORT_BYTES as u64)
            .read_until(b'\n', &mut line);
        match read.map_err(CliError::io("read the export to its end"))? {
            0 => return Ok(reader.finish()?),
            IMPORT_BYTES => return Err(CliError::Usage("a line is over 512 MiB".to_owned())),
            _ => each(&line, reader.read(&line)?.is_some())?,
        }
    }
}

/// A pipe is copied to a temporary file, since it is read once to check and once to send.
fn rereadable(path: &Path) -> io::Result<File> {
    let mut stream: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(io::stdin()),
        _ if path.is_file() => return File::open(path),
        _ => Box::new(File::open(path)?),
    };
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut stream, &mut copy)?;
    Ok(copy)
}

fn from_start(file: &mut File) -> io::Result<Box<dyn Read + '_>> {
    file.rewind()?;
    let mut file = BufReader::new(file);
    Ok(match file.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        true => Box::new(MultiGzDecoder::new(file)),
        false => Box::new(file),
    })
}
