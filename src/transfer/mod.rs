//! Export and import.

#[cfg(feature = "client")]
pub(crate) mod client;
#[cfg(feature = "cli")]
pub(crate) mod commands;
pub(crate) mod format;
#[cfg(feature = "cli")]
pub(crate) mod old_programs;
#[cfg(feature = "server")]
pub(crate) mod routes;
pub(crate) mod service;
