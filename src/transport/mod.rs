//! The core of the HTTP client: sending a request, retrying it, and batching events. It knows no
//! subject. Each subject's `client` module adds its own calls to [`Client`].

mod agent;
pub(crate) mod buffer;
mod client;
pub(crate) mod clock;
mod early_answer;
mod error;
pub(crate) mod exchange;
#[cfg(feature = "cli")]
mod forwarding;
pub(crate) mod json_lines;
mod proxy;
#[cfg(feature = "cli")]
pub(crate) mod receiver;
pub(crate) mod retry;
pub(crate) mod route;
mod submit;

pub use client::Client;
pub use error::{Error, ErrorKind, Result};
pub use submit::Receipt;
