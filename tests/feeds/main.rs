//! Feeds that learn, and their rules: against real Redis, with an injected clock.

#[path = "../support/mod.rs"]
pub mod support;

mod counts;
mod curation;
mod explanations;
mod items;
mod law;
mod learning;
mod limits;
mod memory;
mod merging;
mod pages;
mod ranker;
mod related;
mod retries;
mod rules;
mod rules_model;
mod transfer;
mod viewers;
mod wide_filters;

use serde_json::{Value, json};
use support::{Api, Http, feed_ids};

const FEED: &str = "/v1/catalogs/c/feed";
const FEEDBACK: &str = "/v1/catalogs/c/feedback";
const DAY: f64 = 86_400.0;

fn load(api: &Http, items: impl IntoIterator<Item = Value>) {
    api.put("/v1/catalogs/c", Value::from_iter(items)).ok();
}

/// An instance whose catalog has the items `v0`, `v1`, …, with nothing but their ids.
fn with_items(count: usize) -> Api {
    let api = Api::start();
    load(&api, (0..count).map(|n| json!({"id": format!("v{n}")})));
    api
}

#[track_caller]
fn send(api: &Http, events: impl IntoIterator<Item = Value>) {
    api.post(FEEDBACK, Value::from_iter(events)).ok();
}

fn click(viewer: impl ToString, item: impl ToString) -> Value {
    json!({"viewer": viewer.to_string(), "item": item.to_string()})
}

#[track_caller]
fn page(api: &Http, query: &str) -> Vec<String> {
    feed_ids(&api.get(&format!("{FEED}?{query}")).ok())
}

#[track_caller]
fn sorted_page(api: &Http, query: &str) -> Vec<String> {
    let mut ids = page(api, query);
    ids.sort();
    ids
}

#[track_caller]
fn warnings(api: &Http, query: &str) -> Vec<String> {
    let feed = api.get(&format!("{FEED}?{query}")).ok();
    let warnings = feed["warnings"].as_array().into_iter().flatten();
    warnings
        .map(|warning| warning["code"].as_str().unwrap().to_owned())
        .collect()
}

#[track_caller]
fn learned(api: &Http, id: &str) -> Value {
    api.get(&format!("/v1/catalogs/c/items/{id}")).ok()["learned"].clone()
}

#[track_caller]
fn assert_close(found: &Value, wanted: f64) {
    let found = found.as_f64().unwrap();
    assert!(
        (found - wanted).abs() <= 1e-6 * wanted,
        "{found} is not {wanted}"
    );
}
