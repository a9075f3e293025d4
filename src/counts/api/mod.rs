//! The requests and answers on distributions whose shape on the wire differs from the model's.

pub(crate) mod distributions;
pub(crate) mod increments;
