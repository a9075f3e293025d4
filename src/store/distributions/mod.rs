//! Distributions in Redis: one sorted set each, and a second for a baseline.

mod changes;
mod fetch;
mod header;
mod luck;
mod many;
mod scan;
mod scripts;
mod upkeep;
mod write;
mod write_back;

pub(crate) use fetch::{Fetched, WantedBins};
pub(super) use upkeep::Upkeep;
pub(super) use write::WriteQueues;
pub(crate) use write::{Counted, Delta, Events};
pub(crate) use write_back::DrawToStore;
