//! The longest that Redis is held by each operation that touches all of a large distribution.

use std::time::Instant;

use serde_json::json;

use crate::data::{self, MANY};
use crate::fairness::longest_call_ms;
use crate::load::median;
use crate::support::world::half_life;
use crate::support::{Api, Redis, wait_until};
use crate::{Plan, table};

const D: &str = "/v1/distributions/d";

/// Whether the header of the distribution or its baseline has a flag of unfinished work.
fn is_at_work(redis: &Redis) -> bool {
    ["ft:d:{d}", "ft:b:{d}"].into_iter().any(|key| {
        match redis
            .command::<Vec<Vec<u8>>>(&["ZRANGE", key, "0", "0"])
            .pop()
            .as_deref()
        {
            Some(member @ [_, 2 | 3, _, flags, ..]) => {
                member[16 + 8 * (flags & 24).count_ones() as usize] > 3
            }
            _ => false,
        }
    })
}

/// Each operation, with its longest call in milliseconds and the seconds until it was finished.
fn measure() -> Vec<(&'static str, [f64; 2])> {
    // The service runs in this process, where its clock can be moved on to the next rescale.
    let hourly = |config: forgettable::Config| config.default_policy(half_life("1h"));
    let api = Api::start_with(Redis::start(), hourly, Default::default());
    let mut rows = Vec::new();
    let mut time = |name, method, rest: &str, body: &str| {
        let started = Instant::now();
        let longest = longest_call_ms(&api.redis, || {
            assert_eq!(api.send(method, &format!("{D}{rest}"), body).status, 200);
            wait_until("the work is finished", || !is_at_work(&api.redis));
        });
        rows.push((name, [longest, started.elapsed().as_secs_f64()]));
    };
    data::fill_one(&api, "d", 10 * MANY);
    api.clock.advance(60.0);
    time("a new half-life", "PUT", "/policy", r#"{"half_life":"2h"}"#);
    time("a whole read", "GET", "", "");
    time(
        "dropping a tenth at `max_bins`",
        "POST",
        "/increments",
        r#"{"bin":"one more"}"#,
    );
    api.delete_whole(D).ok();
    // The bins come shortly before a rescale is due, or it would find them dead.
    data::fill_one(&api, "d", 1_000);
    api.clock.advance(3_600.0 * 745.0);
    data::fill_one(&api, "d", 10 * MANY);
    api.clock.advance(3_600.0 * 12.0);
    let rescales = api.metric("rescales_total");
    time("a rescale", "POST", "/increments", r#"{"bin":"bin1"}"#);
    assert_eq!(api.metric("rescales_total"), rescales + 1.0);
    time(
        "a new baseline",
        "PUT",
        "/policy",
        r#"{"baseline_half_life":"7d"}"#,
    );
    time(
        "lowering `max_bins` to half, with a baseline",
        "PUT",
        "/policy",
        r#"{"max_bins":500000}"#,
    );
    time("deleting both", "DELETE", "?whole=true", "");

    data::fill_one(&api, "d", 4_096);
    api.clock.advance(60.0);
    time("a read of 4,096 bins, with its draw stored", "GET", "", "");
    api.delete_whole(D).ok();
    let long =
        (0..10_000).map(|bin| json!({"bin": format!("{bin:2048}"), "by": 1 + bin}).to_string());
    time(
        "10,000 bins of 2,048 bytes: counting them",
        "POST",
        "/increments",
        &long.collect::<String>(),
    );
    time("their top 4,096", "GET", "?top=4096", "");
    time(
        "a new baseline for them",
        "PUT",
        "/policy",
        r#"{"baseline_half_life":"7d"}"#,
    );
    rows
}

pub fn run(plan: &Plan) {
    table(&[
        "At 1,000,000 bins, unless stated",
        "longest Redis call, ms",
        "finished in, s",
    ]);
    let runs: Vec<_> = (0..plan.runs).map(|_| measure()).collect();
    for (row, (name, _)) in runs[0].iter().enumerate() {
        let [longest, seconds] =
            [0, 1].map(|figure| median(runs.iter().map(|run| run[row].1[figure])));
        println!("| {name} | {longest:.1} | {seconds:.1} |");
    }
}
