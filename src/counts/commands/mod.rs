//! The commands for distributions.

pub(crate) mod distribution;
pub(crate) mod ingest;
mod patterns;
pub(crate) mod policy;
pub(crate) mod show;
pub(crate) mod trending;
