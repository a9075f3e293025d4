//! Small helpers that several layers share. They know nothing of the product.

pub(crate) mod cache;
pub(crate) mod coalescer;
pub(crate) mod glob;
pub(crate) mod memory;
pub(crate) mod metrics;
pub(crate) mod seeds;
pub(crate) mod sync;
pub(crate) mod tls;
pub(crate) mod variables;
