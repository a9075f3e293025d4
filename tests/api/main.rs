//! The routes, against real Redis, with an injected clock.

#[path = "../support/mod.rs"]
pub mod support;

mod bodies;
mod catalogs;
mod client;
mod client_learning;
mod counter;
mod dashboard;
mod demo;
mod examples;
mod feed_law;
mod feeds;
mod increments;
mod large_catalogs;
mod listing;
mod memory;
mod merging;
mod monitoring;
mod names;
mod openapi;
mod patterns;
mod policies;
mod reads;
mod stored;
mod transfer;
mod viewers;
