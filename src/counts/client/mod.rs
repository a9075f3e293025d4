//! The client's calls for distributions.

mod distributions;
mod patterns;
