//! The running server: its routes put together, its settings, its private Redis and its demo.

#[cfg(feature = "cli")]
mod demo;
#[cfg(feature = "cli")]
pub(crate) mod doctor;
#[cfg(feature = "cli")]
pub(crate) mod dropin;
pub mod http;
#[cfg(feature = "cli")]
mod private_redis;
#[cfg(feature = "cli")]
mod reload;
#[cfg(feature = "cli")]
pub(crate) mod serve;
#[cfg(feature = "cli")]
pub(crate) mod settings;
