//! Operations on distributions.

mod changes;
mod compare;
mod fetching;
mod increments;
mod merge;
mod patterns;
mod reads;
mod shared;

pub(crate) use compare::Comparisons;
pub(crate) use fetching::Readers;
pub use increments::Batch;
pub(crate) use merge::MergeSources;
pub use patterns::{MatchOptions, MatchPage, RefusedMatch};
pub(crate) use shared::SharedReading;

use crate::error::{Error, quoted};

fn no_distribution(name: &str) -> Error {
    let name = quoted(name);
    Error::not_found(format!(
        "there is no distribution {name}; an increment creates it"
    ))
}
