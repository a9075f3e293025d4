//! What every route shares: the listener, access, bodies, queries and answers. It knows no subject.

pub(crate) mod app;
pub(crate) mod auth;
mod body;
mod cors;
pub(crate) mod events;
pub(crate) mod gauges;
mod hosts;
pub(crate) mod idempotency;
pub(crate) mod json_list;
pub(crate) mod listener;
mod metrics;
mod names;
pub(crate) mod options;
pub(crate) mod parameters;
pub(crate) mod query;
pub(crate) mod request;
pub(crate) mod response;
pub(crate) mod routes;
pub(crate) mod tokens;
