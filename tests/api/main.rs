//! The routes, against real Redis, with an injected clock.

#[path = "../support/mod.rs"]
pub mod support;

mod dashboard;
mod demo;
mod distributions;
mod monitoring;
