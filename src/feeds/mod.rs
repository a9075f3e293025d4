//! Catalogs, feedback, viewers, and the feeds that are drawn from them.

pub(crate) mod api;
#[cfg(feature = "client")]
pub(crate) mod client;
#[cfg(feature = "cli")]
pub(crate) mod commands;
pub(crate) mod model;
#[cfg(feature = "server")]
pub(crate) mod routes;
pub(crate) mod service;
pub(crate) mod store;
