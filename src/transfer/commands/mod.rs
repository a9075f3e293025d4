//! `export` and `import`.

mod output;
mod upload;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use upload::Upload;

use super::client::Importer;
use super::old_programs::{Migrated, Migration, MigrationArgs};
use crate::console::connection::ServerArgs;
use crate::console::error::CliError;
use crate::console::print;
use crate::dropin::Program;

/// A shared database may hold millions of others' keys; past this many they are only counted.
const SKIPPED_KEYS_LISTED: usize = 1_000;

#[derive(clap::Args)]
pub(crate) struct ExportArgs {
    /// Only names that begin with this
    #[arg(
        long,
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    prefix: String,
    /// Write to this file, gzipped if it ends in .gz. It is replaced only by a whole export
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(clap::Args)]
pub(crate) struct ImportArgs {
    /// A file that `export` wrote, gzipped or not; `-` is standard input
    #[arg(required_unless_present = "from", conflicts_with = "from")]
    file: Option<PathBuf>,
    #[command(flatten)]
    migration: MigrationArgs,
    #[command(flatten)]
    server: ServerArgs,
}

pub(crate) fn export(args: &ExportArgs) -> Result<(), CliError> {
    let client = args.server.client();
    let records = match &args.output {
        Some(path) => output::export_to_file(&client, &args.prefix, path)?,
        None => output::export_to_stdout(&client, &args.prefix)?,
    };
    print::remark(&format!(
        "exported {}",
        print::counted(records as u64, "name")
    ));
    Ok(())
}

pub(crate) fn import(args: &ImportArgs) -> Result<(), CliError> {
    if let Some(program) = args.migration.from {
        return migrate(program, args);
    }
    let path = args.file.clone().unwrap_or_default();
    let reading = || CliError::io(format!("read {}", path.display()));
    let mut file = rereadable(&path).map_err(reading())?;
    let records = Importer::check(from_start(&mut file).map_err(reading())?)?;

    let mut upload = Upload::new(&args.server, Some(records));
    upload.add_all(from_start(&mut file).map_err(reading())?)?;
    upload.finish(&[])
}

/// `import --from`: copies the data of goforget, pyforget or forgetsy.
fn migrate(program: Program, args: &ImportArgs) -> Result<(), CliError> {
    let mut migration = Migration::start(program, &args.migration)?;
    let mut upload = Upload::new(&args.server, None);
    let mut sets = 0;
    let mut skipped = Vec::new();
    let mut unlisted = 0;
    while let Some(migrated) = migration.next_key()? {
        match migrated {
            Migrated::Line(line) => {
                upload.add(&line)?;
                sets += 1;
            }
            Migrated::Skipped { .. } if skipped.len() == SKIPPED_KEYS_LISTED => unlisted += 1,
            Migrated::Skipped { key, reason } => skipped.push((key, reason)),
            Migrated::Nothing => {}
        }
        upload
            .progress
            .set_message(format!("{} keys scanned", migration.keys_scanned()));
    }
    upload.finish(&skipped)?;
    if unlisted > 0 {
        print::remark(&format!("skipped {unlisted} more keys"));
    }
    if sets == 0 {
        let program = program.name();
        return Err(CliError::Usage(format!(
            "the source holds nothing of {program}'s; check the database number at the end of \
             --source (goforget usually writes to /1, pyforget to /2, forgetsy to /0)"
        )));
    }
    Ok(())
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
    Ok(if file.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
        Box::new(MultiGzDecoder::new(file))
    } else {
        Box::new(file)
    })
}
