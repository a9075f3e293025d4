//! The client commands: the real binary, against a server whose clock stands still.

#[path = "../support/mod.rs"]
#[allow(dead_code, unused_imports)]
mod support;

mod catalog;
mod command;
mod distribution;
mod ingest;
mod proxy;
mod sample;

use support::START as NOW;

fn serve() -> (support::Api, command::Shell) {
    command::serve_at(NOW)
}
