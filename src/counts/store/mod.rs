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
pub(crate) use upkeep::Upkeep;
pub(crate) use write::{Counted, Delta, Events, WriteQueues};
pub(crate) use write_back::DrawToStore;
