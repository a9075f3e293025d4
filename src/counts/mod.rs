//! Distributions: counts that fade, and how they are read, compared and changed.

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
