//! The private Redis's directory: where it is, who may use it, and room on its disk.

use std::env;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::files::{LOCK_FILE, LOG_FILE, RESERVE_FILE};
use super::poll::poll;
use super::privacy;
use crate::console::error::CliError;
use crate::limits::MIB;

/// How long the Redis of the last run may take to end.
const PREDECESSOR_TIMEOUT: Duration = Duration::from_secs(15);
const RESERVE_BYTES: usize = 4 * MIB;
const TEST_BYTES: usize = 64 << 10;

pub(crate) fn or_default(given: Option<&Path>) -> Result<PathBuf, CliError> {
    if let Some(dir) = given {
        return Ok(dir.to_owned());
    }
    let stated = env::var_os("XDG_DATA_HOME")
        .map(PathBuf::from)
        .filter(|dir| dir.is_absolute());
    let base = stated.or_else(|| Some(env::home_dir()?.join(".local/share")));
    let no_home = || CliError::Usage("there is no home directory; give --data-dir".to_owned());
    Ok(base.ok_or_else(no_home)?.join("forgettable"))
}

fn open_private(path: &Path) -> io::Result<File> {
    File::options()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path)
}

/// Makes the directory private, and locks it for this process. Returns the locked file, and Redis's
/// emptied log.
pub(super) async fn claim(dir: &Path) -> Result<(File, File), CliError> {
    let failed = || CliError::io(format!("lock the data directory {}", dir.display()));
    privacy::restrict(dir)?;
    let open = |name| open_private(&dir.join(name));
    let in_use = |by: &str| {
        let dir = dir.display();
        CliError::Usage(format!(
            "{dir} is in use by {by}; stop that, or give another --data-dir"
        ))
    };
    let claim = open(LOCK_FILE).map_err(failed())?;
    claim.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => in_use("another `forgettable serve`"),
        TryLockError::Error(error) => failed()(error),
    })?;
    // After a kill -9, the Redis of the last run may still be flushing.
    let log = open(LOG_FILE).map_err(failed())?;
    let try_lock = async || match log.try_lock() {
        Err(TryLockError::WouldBlock) => None,
        Err(TryLockError::Error(error)) => Some(Err(error)),
        Ok(()) => Some(Ok(())),
    };
    let Some(locked) = poll(PREDECESSOR_TIMEOUT, try_lock).await else {
        return Err(in_use("a Redis that was left running"));
    };
    locked.and_then(|()| log.set_len(0)).map_err(failed())?;
    Ok((claim, log))
}

/// Writes a small file that has no name, to find out whether the disk is full or read-only.
pub(crate) fn test_writing(dir: &Path) -> Result<(), CliError> {
    let written = tempfile::tempfile_in(dir).and_then(|mut file| file.write_all(&[1; TEST_BYTES]));
    written.map_err(CliError::io(format!("write to {}", dir.display())))
}

/// Sets some of the disk aside, if there is room. With `appendfsync everysec`, Redis acknowledges
/// the writes that first meet a full disk, and keeps them in memory until there is room again.
pub(super) fn reserve_space(dir: &Path) {
    release_space(dir);
    let reserve = open_private(&dir.join(RESERVE_FILE));
    let written = reserve.and_then(|mut file| file.write_all(&vec![1; RESERVE_BYTES]));
    if written.is_err() {
        release_space(dir);
    }
}

/// Frees that room for Redis, so that it can save those writes before it stops.
pub(super) fn release_space(dir: &Path) {
    let _ = fs::remove_file(dir.join(RESERVE_FILE));
}
