//! Keeping other users out of the private Redis's files, without touching any that are not ours.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::files::{DATA_FOLDER, LOCK_FILE, LOG_FILE, RESERVE_FILE, SOCKET_FILE};
use crate::console::error::CliError;

const GROUP_AND_OTHERS: u32 = 0o077;
const WRITABLE_BY_ALL: u32 = 0o002;
const STICKY: u32 = 0o1000;

/// Makes our files private, and the directory too unless it is shared.
pub(super) fn restrict(dir: &Path) -> Result<(), CliError> {
    let failed = || CliError::io(format!("use the data directory {}", dir.display()));
    let mode = fs::metadata(dir).map_err(failed())?.mode();
    let entries = entries_of(dir).map_err(failed())?;
    let (ours, foreign): (Vec<_>, Vec<_>) = entries.into_iter().partition(|path| is_ours(path));
    if mode & WRITABLE_BY_ALL != 0
        && let Some(link) = ours.iter().find(|path| path.is_symlink())
    {
        return Err(CliError::Usage(format!(
            "{} is a link in a directory that anyone can write to; remove it, or give another \
             --data-dir",
            link.display()
        )));
    }
    if foreign.is_empty() && mode & STICKY == 0 {
        // A mounted volume may belong to another user. Our files are private all the same.
        let _ = make_private(dir);
    }
    let data = entries_of(&dir.join(DATA_FOLDER)).unwrap_or_default();
    for path in ours.iter().chain(data.iter().filter(|path| is_ours(path))) {
        // Some file systems have no modes, and the data must open there too.
        match make_private(path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                tracing::warn!(%error, "cannot keep other users out of {}", path.display());
            }
            _ => {}
        }
    }
    Ok(())
}

fn entries_of(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(dir)?.map(|entry| Ok(entry?.path()));
    paths.collect()
}

/// Whether `serve` or its Redis makes a file of this name.
fn is_ours(path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let fixed = [
        DATA_FOLDER,
        LOCK_FILE,
        LOG_FILE,
        RESERVE_FILE,
        SOCKET_FILE,
        "dump.rdb",
    ];
    let is_unfinished =
        name.starts_with("temp-") && [".aof", ".rdb"].iter().any(|end| name.ends_with(end));
    fixed.contains(&name) || name.starts_with("appendonly.aof") || is_unfinished
}

fn make_private(path: &Path) -> io::Result<()> {
    let mode = fs::metadata(path)?.mode();
    if mode & GROUP_AND_OTHERS == 0 {
        return Ok(());
    }
    fs::set_permissions(path, Permissions::from_mode(mode & !GROUP_AND_OTHERS))
}
