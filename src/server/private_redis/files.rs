//! The names of the files in the data directory.

pub(super) const DATA_FOLDER: &str = "appendonlydir";
pub(super) const LOCK_FILE: &str = "serve.lock";
pub(super) const LOG_FILE: &str = "redis.log";
pub(super) const RESERVE_FILE: &str = "reserve";
pub(super) const SOCKET_FILE: &str = "redis.sock";
