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
mod policy;
mod reading;
mod rounding;
mod stored;

pub use change::PolicyChange;
pub use comparison::{CompareOptions, Comparison, Departure};
pub(crate) use comparison::{FullComparison, Relation};
pub(crate) use draw::{DrawUpdate, Luck};
pub(crate) use json::OrNone;
pub(crate) use linear::LinearCounts;
pub use merge::Merged;
pub(crate) use merge::Merger;
pub use options::ReadOptions;
pub(crate) use options::Selection;
pub(crate) use policy::Linear;
pub use policy::{Decay, Policy};
pub(crate) use reading::Reading;
pub use reading::{Bin, Distribution};
pub(crate) use rounding::PartialDistribution;
pub(crate) use stored::{DEAD_BELOW, Header, State, StoredDistribution};
