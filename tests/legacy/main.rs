//! The stand-ins for goforget and pyforget, and importing the old programs' data.

#[path = "../support/mod.rs"]
pub mod support;

mod goforget;
mod goforget_flags;
mod import;
mod linear_rule;
mod pyforget;

use serde_json::{Value, json};
use support::{Http, Redis, Server, forgettable};

fn goforget(redis: &Redis, flags: &[&str]) -> Server {
    let place = [
        "goforget",
        "-http",
        "127.0.0.1:0",
        "-redis-uri",
        &redis.url(),
    ];
    Server::run(forgettable().args(place).args(flags))
}

/// Puts a linear distribution in place, as it stood at the time `as_of`.
fn plant(server: &Http, name: &str, rate: f64, prune: bool, as_of: f64, bins: Value) {
    let record = json!({
        "distribution": name,
        "policy": {"decay": "linear", "prune": prune, "linear": {"rate": rate, "expire_sigma": 2}},
        "counts": {"as_of": as_of, "exposure": 0, "written": as_of, "spread": 1, "overlap": 0, "bins": bins},
    });
    let export =
        format!("{{\"format\":\"forgettable-export\",\"version\":1}}\n{record}\n{{\"end\":1}}");
    server.post("/v1/import", export).ok();
}

fn wall_clock() -> f64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}
