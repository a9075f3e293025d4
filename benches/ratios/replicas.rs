//! What a Redis with a replica pays, beside a single one.

use crate::data::{self, MANY, increment, scattered};
use crate::load::{CONNECTIONS, Load, Measured, Request, median};
use crate::support::sentinel::follow;
use crate::support::{Redis, Server};
use crate::{Plan, start, table};

/// Each a name, the requests, and the connections that send them.
fn rows() -> [(&'static str, Vec<Request>, u32); 4] {
    let hot = || (0..260).map(|bin| increment("hot", bin)).collect();
    let spread = scattered(MANY).map(|name| increment(&format!("d{name}"), name % 10));
    let path = "/v1/distributions/batched/increments".to_owned();
    let batch = ("POST", path, data::batch(50_000, 260));
    [
        ("single increments, one at a time", hot(), 1),
        ("single increments, one distribution", hot(), CONNECTIONS),
        (
            "single increments over 100,000",
            spread.collect(),
            CONNECTIONS,
        ),
        // With more connections, the batches left over from one run would slow the next.
        ("batches of 50,000 events", vec![batch], 4),
    ]
}

pub fn run(plan: &Plan) {
    let (_redis, single) = start();
    let (primary, replica) = (Redis::on_port(&[]), Redis::on_port(&[]));
    follow(&replica, &primary);
    // The second does not wait, which parts the cost of waiting from that of running a replica.
    let waiting = Server::on(&primary, &["--redis-timeout=30s"]);
    let hasty = Server::on(&primary, &["--redis-timeout=30s", "--wait-replicas=0"]);
    for server in [&single, &waiting] {
        data::fill_many(server, 0..MANY);
    }

    table(&[
        "Work",
        "single, requests a second",
        "replicated, × single",
        "its p99, × single",
        "with `--wait-replicas 0`, × single",
    ]);
    for (name, requests, connections) in rows() {
        let load = |server: &Server| Load::new(&server.url, requests.clone());
        let loads = [&single, &waiting, &hasty].map(|server| load(server).connections(connections));
        let runs = (0..plan.runs).map(|_| loads.each_ref().map(|load| load.run(plan.seconds)));
        let runs: Vec<[Measured; 3]> = runs.collect();
        let figure = |of: fn(&[Measured; 3]) -> f64| median(runs.iter().map(of));
        println!(
            "| {name} | {:.0} | {:.2} | {:.2} | {:.2} |",
            figure(|[single, ..]| single.rate),
            figure(|[single, waiting, _]| waiting.rate / single.rate),
            figure(|[single, waiting, _]| waiting.p99_ms / single.p99_ms),
            figure(|[single, _, hasty]| hasty.rate / single.rate),
        );
    }
    assert_ne!(primary.info("cmdstat_wait"), "", "no write waited");
}
