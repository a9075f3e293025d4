//! The HTTP routes for distributions.

pub(crate) mod comparisons;
pub(crate) mod distributions;
pub(crate) mod gauges;
pub(crate) mod increments;
pub(crate) mod patterns;
pub(crate) mod reads;
mod streaming;
