//! Distributions: their policy, how their counts decay, and how two of them compare.
//!
//! Nothing here does I/O. The time and the random generator are arguments.

mod change;
mod comparison;
pub mod decay;
mod draw;
mod json;
mod linear;
mod merge;
mod options;
mod pairing;
mod policy;
mod reading;
mod rounding;
mod sampling;
mod stored;

pub use change::PolicyChange;
pub use comparison::{CompareOptions, Comparison, Departure};
pub(crate) use draw::{DrawUpdate, Luck};
pub(crate) use json::OrNone;
pub(crate) use linear::LinearCounts;
pub use merge::Merged;
pub(crate) use merge::{LargestBins, Merger};
pub use options::ReadOptions;
pub(crate) use options::Selection;
pub(crate) use pairing::{Pairing, Relation};
pub(crate) use policy::Linear;
pub use policy::{Decay, Policy};
pub(crate) use reading::Reading;
pub use reading::{Bin, Distribution};
pub(crate) use rounding::PartialDistribution;
pub(crate) use sampling::{Probes, Sampler};
pub(crate) use stored::{DEAD_BELOW, Header, State, StoredDistribution};
