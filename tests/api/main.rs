//! The routes, against real Redis, with an injected clock.

#[path = "../support/mod.rs"]
pub mod support;

mod bodies;
mod catalogs;
mod client;
mod counter;
mod dashboard;
mod demo;
mod distributions;
mod examples;
mod feeds;
mod large_catalogs;
mod memory;
mod monitoring;
mod names;
mod openapi;
mod patterns;
mod transfer;
mod viewers;
