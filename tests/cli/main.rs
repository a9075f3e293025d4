//! The client commands: the real binary, against a server whose clock stands still.

#[path = "../support/mod.rs"]
pub mod support;

mod backtest;
mod catalog;
mod catalog_load;
mod command;
mod curation;
mod distribution;
mod evaluate;
mod export;
mod feedback;
mod files;
mod half_a_download;
mod https;
mod ingest;
mod logs;
mod outages;
mod patterns;
mod sample;

use support::{START as NOW, http_proxy as proxy};

fn serve() -> (support::Api, command::Shell) {
    command::serve_at(NOW)
}
