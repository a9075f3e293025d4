//! What large requests do to small ones, and the longest that any one call keeps Redis.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use crate::data::{self, MANY, increment};
use crate::load::{Load, median};
use crate::support::Redis;
use crate::{Plan, start, table};

/// Few enough to leave the machine room for the large request.
const SMALL_CONNECTIONS: u32 = 8;

/// The longest call, in milliseconds, while `work` ran. Under 1 ms counts as 0.
pub fn longest_call_ms(redis: &Redis, work: impl FnOnce()) -> f64 {
    call_times_ms(redis, work).into_iter().fold(0.0, f64::max)
}

/// The milliseconds of each call that took one or more while `work` ran.
pub fn call_times_ms(redis: &Redis, work: impl FnOnce()) -> Vec<f64> {
    redis.run("CONFIG SET slowlog-log-slower-than 1000 slowlog-max-len 100000");
    redis.run("SLOWLOG RESET");
    work();
    let log: Vec<Vec<redis::Value>> = redis.command(&["SLOWLOG", "GET", "-1"]);
    let durations = log
        .iter()
        .map(|entry| redis::from_redis_value_ref::<f64>(&entry[2]).unwrap());
    durations.map(|microseconds| microseconds / 1e3).collect()
}

pub fn run(plan: &Plan) {
    let (redis, server) = start();
    data::fill_one(&server, "large", MANY);
    let small = Load::new(&server.url, (0..260).map(|bin| increment("hot", bin)));
    let small = small.connections(SMALL_CONNECTIONS);
    let (batch, catalog) = (data::batch(100_000, 100_000), data::catalog());
    let send = |method, path, body: &str| assert_eq!(server.send(method, path, body).status, 200);
    let disturbances: [(&str, &(dyn Fn() + Sync)); 4] = [
        ("nothing", &|| {
            std::thread::sleep(std::time::Duration::from_millis(50))
        }),
        ("whole reads of 100,000 bins", &|| {
            send("GET", "/v1/distributions/large", "")
        }),
        ("batches of 100,000 events in 100,000 bins", &|| {
            send("POST", "/v1/distributions/wide/increments", &batch)
        }),
        ("uploads of 50,000 items, each then loaded", &|| {
            send("PUT", "/v1/catalogs/videos", &catalog);
            send("GET", "/v1/catalogs/videos/feed", "");
        }),
    ];
    table(&[
        "Meanwhile, back to back",
        "p99 of small increments, ms",
        "longest Redis call, ms",
    ]);
    for (name, disturb) in disturbances {
        let (going_on, mut p99) = (AtomicBool::new(true), 0.0);
        let longest = longest_call_ms(&redis, || {
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    while going_on.load(SeqCst) {
                        disturb()
                    }
                });
                p99 = median((0..plan.runs).map(|_| small.run(plan.seconds).p99_ms));
                going_on.store(false, SeqCst);
            });
        });
        println!("| {name} | {p99:.1} | {longest:.0} |");
    }
}
