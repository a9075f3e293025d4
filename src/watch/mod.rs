//! Watching distributions for anomalies, and sending alerts.

#[cfg(feature = "cli")]
pub(crate) mod alerts;
pub(crate) mod api;
#[cfg(feature = "client")]
mod client;
#[cfg(feature = "cli")]
pub(crate) mod commands;
pub(crate) mod detector;
pub(crate) mod incidents;
pub(crate) mod live;
#[cfg(feature = "cli")]
mod outbox;
#[cfg(feature = "server")]
pub(crate) mod routes;
pub(crate) mod service;
pub(crate) mod store;
