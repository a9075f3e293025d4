//! Finding a program that can be the private Redis.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::console::error::CliError;
use crate::redis::routing::is_too_old;

/// The first `redis-server` on the PATH that is new enough or, failing that, `valkey-server`.
/// The order must stay, because Valkey cannot load the files of the later versions of Redis.
pub(super) fn find() -> Result<PathBuf, CliError> {
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = |name| env::split_paths(&path).map(move |dir| dir.join(name));
    let candidates = on_path("redis-server").chain(on_path("valkey-server"));
    let mut too_old = None;
    for program in candidates
        .filter(|program| program.is_file())
        .flat_map(std::path::absolute)
    {
        match version_if_too_old(&program) {
            Some(version) => too_old = too_old.or(Some((program, version))),
            None => return Ok(program),
        }
    }
    let cause = match too_old {
        Some((program, version)) => {
            format!(
                "{} is version {version}, which is too old",
                program.display()
            )
        }
        None => "there is no redis-server or valkey-server on the PATH".to_owned(),
    };
    Err(CliError::Usage(format!(
        "{cause}; install Redis 7.0 or later, or Valkey (the package is redis-server, redis \
         or valkey-server), or give --redis-url"
    )))
}

/// A program that does not tell its version gets its chance, and is checked once it runs.
fn version_if_too_old(program: &Path) -> Option<String> {
    let mut command = Command::new(program);
    let output = command
        .arg("--version")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let said = String::from_utf8_lossy(&output.stdout);
    let version = said
        .split_whitespace()
        .find_map(|word| word.strip_prefix("v="))?;
    is_too_old(version).then(|| version.to_owned())
}
