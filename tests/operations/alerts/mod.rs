//! Alerts, from a burst of events to the receiver. Steps are a second long, so real time serves.

mod alertmanager;
mod destinations;
mod formats;
mod incidents;
mod receivers;
mod released;

use std::io::Write;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::common::{PATIENT, lines, serve};
use crate::support::receiver::{Received, Receiver};
use crate::support::{Http, Server, eventually};

const HOSTILE: &str = "link:\"<!channel> @here `x`\n\\東京";

fn config(alerts: &str) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    write!(file, "[[policy]]\nmatch = \"*\"\nwatch = \"1s\"\n{alerts}").unwrap();
    file
}

fn instance(redis_url: &str, alerts: &str) -> Server {
    let file = config(alerts);
    serve(
        redis_url,
        &[PATIENT, "--config", file.path().to_str().unwrap()],
    )
}

fn table(url: &str, more: &str) -> String {
    format!("[[alert]]\nmatch = \"link:*\"\nwebhook = \"{url}\"\n{more}\n")
}

fn now() -> f64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_secs_f64()
}

/// Gives each name an old report of no events, so that it is past learning, and then a burst.
fn burst(http: &Http, names: &[impl AsRef<str>]) {
    burst_in(http, names, "<b>BR", 5_000);
}

fn burst_in(http: &Http, names: &[impl AsRef<str>], bin: &str, by: u32) {
    let event = |number: usize| match (names[number / 2].as_ref(), number % 2) {
        (name, 0) => json!({"distribution": name, "bin": "US", "by": 0, "at": now() - 600.0}),
        (name, _) => json!({"distribution": name, "bin": bin, "by": by}),
    };
    http.post("/v1/increments", lines(2 * names.len(), event))
        .ok();
}

fn statuses(requests: &[Received]) -> Vec<&str> {
    requests
        .iter()
        .map(|request| request.json["status"].as_str().unwrap())
        .collect()
}

fn until_resolved(receiver: &Receiver) -> Vec<Received> {
    let resolved = |taken: &Vec<Received>| statuses(taken).contains(&"resolved");
    eventually("an alert is resolved", || {
        Some(receiver.taken()).filter(resolved)
    })
}

/// Keeps a spike going until `check` finds what it waits for.
#[track_caller]
fn spike_until<T>(
    http: &Http,
    names: &[impl AsRef<str>],
    mut check: impl FnMut() -> Option<T>,
) -> T {
    let mut sent_at = 0.0;
    eventually("the spike has its effect", || {
        if now() > sent_at + 0.25 {
            sent_at = now();
            let event =
                |n: usize| json!({"distribution": names[n].as_ref(), "bin": "<b>BR", "by": 500});
            http.post("/v1/increments", lines(names.len(), event)).ok();
        }
        check()
    })
}

/// The status and the anomaly of each alert that was taken, alone or in a group, in order.
fn told(receiver: &Receiver) -> Vec<(String, Value)> {
    let mut told = Vec::new();
    for Received { json, .. } in receiver.taken() {
        let status = json["status"].as_str().unwrap().to_owned();
        let anomalies = json["anomalies"].as_array().cloned().unwrap_or(vec![json]);
        told.extend(
            anomalies
                .into_iter()
                .map(|anomaly| (status.clone(), anomaly)),
        );
    }
    told
}
