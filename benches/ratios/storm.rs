//! Many anomalies of one cause: what a receiver gets, how long an unrelated incident waits behind
//! them, and what a listing costs.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::load::median;
use crate::support::receiver::Receiver;
use crate::support::{Redis, Server};
use crate::watch::{TWO_DAYS, fill, info, wait_for_workers};
use crate::{Plan, data, table};

const FEW: usize = 300;
const PATIENCE: Duration = Duration::from_secs(600);

fn burst(name: usize, bin: &str, by: u32) -> String {
    json!({"distribution": format!("d{name}"), "bin": bin, "by": by}).to_string()
}

fn wait(what: &str, is_so: impl Fn() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn milliseconds(server: &Server, path: &str) -> f64 {
    median((0..200).map(|_| {
        let started = Instant::now();
        server.get(path).ok();
        1e3 * started.elapsed().as_secs_f64()
    }))
}

/// The unrelated incidents are in the two distributions after those of the storm. One begins half
/// way through it, and one at its end.
fn storm(members: usize) -> Vec<String> {
    let (redis, receiver) = (Redis::on_port(&[]), Receiver::answering(204));
    let config = tempfile::NamedTempFile::new().unwrap();
    let table = format!("[[alert]]\nmatch = '*'\nwebhook = '{}'\n", receiver.url);
    std::fs::write(&config, table).unwrap();
    let config = format!("--config={}", config.path().display());
    let server = Server::on(&redis, &["--redis-timeout=30s", "--watch=1h", &config]);
    fill(&server, 0..members + 2, TWO_DAYS, 0);
    let bytes_before = info(&redis, "used_memory");

    let started = Instant::now();
    let halves = [0..members / 2, members / 2..members];
    let unrelated = [(members, "timeout"), (members + 1, "refused")];
    let sent_at = Vec::from_iter(
        halves
            .into_iter()
            .zip(unrelated)
            .map(|(half, (name, bin))| {
                data::send(&server, half.map(|name| burst(name, "BR", 500)));
                data::send(&server, [burst(name, bin, 5_000_000)].into_iter());
                (format!("d{name}"), Instant::now())
            }),
    );
    let sent = started.elapsed().as_secs_f64();
    let storm = || server.get("/v1/incidents?bin=BR").ok();
    wait("the storm is listed", || {
        storm()["incidents"][0]["distributions"] == members
    });
    let listed = started.elapsed().as_secs_f64();
    let waits = sent_at.iter().map(|(name, sent_at)| {
        let message =
            || (receiver.taken().into_iter()).find(|one| one.json["distribution"] == **name);
        wait("the unrelated alert has come", || message().is_some());
        format!("{:.1}", (message().unwrap().at - *sent_at).as_secs_f64())
    });
    let waits = Vec::from_iter(waits).join(", ");
    wait_for_workers(&server);
    // The last message may still be held.
    std::thread::sleep(Duration::from_secs(5));

    let Value::String(id) = &storm()["incidents"][0]["id"] else {
        panic!("the storm has no id")
    };
    vec![
        format!("{sent:.1}, {listed:.1}"),
        storm()["total"].to_string(),
        (receiver.taken().len() - unrelated.len()).to_string(),
        waits,
        format!("{:.2}", milliseconds(&server, "/v1/incidents")),
        format!("{:.2}", milliseconds(&server, "/v1/incidents?match=d*")),
        format!(
            "{:.2}",
            milliseconds(&server, &format!("/v1/anomalies?incident={id}"))
        ),
        format!(
            "{:.0}",
            (info(&redis, "used_memory") - bytes_before) / members as f64
        ),
    ]
}

pub fn run(plan: &Plan) {
    let sizes = [FEW, plan.distributions / 10];
    let columns = sizes.map(storm);
    table(&[
        "A storm of anomalies",
        &sizes[0].to_string(),
        &sizes[1].to_string(),
    ]);
    let rows = [
        "until it is sent, and until all of it is listed, s",
        "its incidents",
        "its messages",
        "from an unrelated burst to its alert: half way through, and at the end, s",
        "listing the incidents, ms",
        "the same with `match`, ms",
        "listing its 100 highest anomalies, ms",
        "bytes that an anomaly adds, with its watch's open step",
    ];
    for (row, name) in rows.iter().enumerate() {
        println!("| {name} | {} | {} |", columns[0][row], columns[1][row]);
    }
}
