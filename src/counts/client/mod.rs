//! The client's calls for distributions.

mod distributions;
mod increments;
mod patterns;

pub(crate) use distributions::server_clock;
pub use increments::Event;
pub(crate) use increments::increments_target;
