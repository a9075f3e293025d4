//! Watched distributions in a running service. The detector's own quality is tested in `src/watch/detector`.

#[path = "../support/mod.rs"]
pub mod support;

mod actors;
mod backfill;
mod common;
mod delays;
mod erasure;
mod files;
mod history_sizes;
mod incidents;
mod lifetime;
mod live;
mod on_call;
mod outages;
mod races;
mod routes;
mod silences;
mod sizes;
mod transfer;
mod verdicts;
mod windows;
mod zeros;
