//! The Redis that `serve` starts for itself when it is given no URL.

pub(super) mod data_dir;
mod files;
mod maxmemory;
mod poll;
mod privacy;
mod process;
mod program;

pub(super) use process::PrivateRedis;
