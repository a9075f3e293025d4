//! The Grafana file and the manual, held against what the server really reports.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::Server;

const GRAFANA: &str = include_str!("../../deploy/grafana-dashboard.json");
const MANUAL: &str = include_str!("../../docs/operations/monitoring.md");

fn metric_names(text: &str) -> BTreeSet<&str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
        .filter(|word| word.starts_with("forgettable_"))
        .collect()
}

/// The names of a scrape's series, without those that only its comments have.
fn series(scrape: &str) -> BTreeSet<&str> {
    let samples = scrape.lines().filter(|line| !line.starts_with('#'));
    samples.flat_map(metric_names).collect()
}

/// A histogram's series go by one name.
fn families<'a>(series: &BTreeSet<&'a str>) -> BTreeSet<&'a str> {
    let family = |name: &'a str| {
        let stem = |suffix| name.strip_suffix(suffix);
        let suffixes = ["_bucket", "_sum", "_count"];
        suffixes.into_iter().find_map(stem).unwrap_or(name)
    };
    series.iter().copied().map(family).collect()
}

#[test]
fn grafana_charts_every_metric_and_no_other() {
    let server = Server::serve(&[]);
    server.get("/healthz").ok();
    let scrape = server.get("/metrics").text;
    let (reported, queried) = (series(&scrape), metric_names(GRAFANA));

    serde_json::from_str::<Value>(GRAFANA).unwrap();
    let unknown: Vec<_> = queried.difference(&reported).collect();
    assert!(unknown.is_empty(), "/metrics has no {unknown:?}");
    assert_eq!(families(&queried), families(&reported));
}

#[test]
fn the_manual_lists_every_metric_and_no_other() {
    let server = Server::serve(&[]);
    let event = json!({"distribution": "d", "bin": "b"});
    server.post("/v1/increments", event).ok();
    let scrapes =
        server.get("/metrics").text + &server.get("/v1/snapshot?name=d&format=prometheus").text;
    assert_eq!(families(&metric_names(MANUAL)), families(&series(&scrapes)));
}
