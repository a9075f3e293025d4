//! Categorical distributions that forget old observations, and weighted feeds drawn from them.

#[doc(hidden)]
pub mod cli;
pub mod decay;
mod error;
mod input;
mod limits;
pub mod sampling;
mod time;

pub use error::{Error, ErrorKind, Result};
pub use time::ManualClock;
