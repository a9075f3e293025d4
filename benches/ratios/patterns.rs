//! How long operations by pattern take over many distributions, and the longest that they hold Redis.

use std::time::Instant;

use crate::fairness::call_times_ms;
use crate::{Plan, data, start, table};

const PROMISED_MS: f64 = 10.0;
/// The name of each row, its command, and whether that is to succeed.
const ROWS: [(&str, &str, bool); 6] = [
    ("listing all", "list --match link:*", true),
    ("a merge of one in 1,000", "show --match *000:country", true),
    ("refusing a merge of all", "show --match link:*", false),
    ("counting all", "delete --match link:* --dry-run", true),
    (
        "a new half-life for all",
        "policy --match link:* --half-life 1d",
        true,
    ),
    ("deleting all", "delete --match link:*", true),
];

pub fn run(plan: &Plan) {
    let (redis, server) = start();
    let events = (0..plan.distributions).flat_map(|link| {
        ["US", "JP", "DE"]
            .map(|bin| format!(r#"{{"distribution":"link:{link}:country","bin":"{bin}"}}"#))
    });
    data::send(&server, events);
    table(&[
        &format!("Of {} distributions", plan.distributions),
        "finished in, s",
        "longest Redis call, ms",
        "calls over 10 ms",
    ]);
    for (name, line, succeeds) in ROWS {
        if !name.contains(&plan.rows) {
            continue;
        }
        let started = Instant::now();
        let times = call_times_ms(&redis, || {
            let ran = server.command(&Vec::from_iter(line.split(' '))).output();
            let ran = ran.unwrap();
            let said = String::from_utf8_lossy(&ran.stderr);
            assert_eq!(ran.status.success(), succeeds, "{name}: {said}");
        });
        let seconds = started.elapsed().as_secs_f64();
        let longest = times.iter().copied().fold(0.0, f64::max);
        let too_long = times.iter().filter(|&&time| time > PROMISED_MS).count();
        println!("| {name} | {seconds:.2} | {longest:.1} | {too_long} |");
    }
}
