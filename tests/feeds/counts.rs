//! Learned counts go on growing, however large they are.

use serde_json::{Value, json};

use crate::support::{Api, Http};
use crate::*;

const LEARNED: &[u8] = b"ft:c:{c}:learned";
const CATEGORIES: &[u8] = b"c\0\0\0\0\0\0\0\0";

fn with_categories(count: usize) -> Api {
    let api = Api::start();
    load(&api, (0..count).map(|n| json!({"id": n, "category": n})));
    api
}

fn clicks(item: usize, count: usize) -> Vec<Value> {
    vec![json!({"item": item}); count]
}

/// Each entry of the list of categories, as its count and the part that it inherited.
fn category_counts(api: &Http) -> Vec<(f64, f64)> {
    let export = api.get("/v1/export").text;
    let lines = export.lines().map(|line| line.parse::<Value>().unwrap());
    let lists = lines.filter_map(|line| line["part"]["lists"].as_array().cloned());
    let list = lists.flatten().find(|list| list["of"] == "categories");
    let entries: Vec<(String, f64, f64)> =
        serde_json::from_value(list.unwrap()["counts"].take()).unwrap();
    entries.iter().map(|entry| (entry.1, entry.2)).collect()
}

fn stored_list(api: &Api) -> Vec<u8> {
    api.redis.command(&[&b"HGET"[..], LEARNED, CATEGORIES])
}

#[test]
fn a_category_with_twenty_million_clicks_gains_ten_thousand_more() {
    let api = with_categories(2);
    send(&api, [json!({"item": 0, "by": 2e7}), json!({"item": 1})]);
    send(&api, clicks(0, 10_001));
    send(&api, clicks(1, 2));
    let wanted = [(2e7 + 10_001.0, 0.0), (3.0, 0.0)];
    assert_eq!(category_counts(&api), wanted);

    let copy = Api::start();
    copy.post("/v1/import", api.get("/v1/export").text).ok();
    assert_eq!(category_counts(&copy), wanted);
    assert_eq!(stored_list(&copy), stored_list(&api));
}

#[test]
fn a_newcomer_to_a_full_list_of_large_counts_has_clicks_of_its_own() {
    let api = with_categories(258);
    let by = |item| 1e9 + f64::from(item) * 1_024.0;
    send(
        &api,
        (0..256).map(|item| json!({"item": item, "by": by(item)})),
    );
    send(&api, clicks(256, 3));
    send(
        &api,
        [json!({"item": 256, "by": 2_000}), json!({"item": 257})],
    );
    let counts = category_counts(&api);
    assert_eq!(counts.len(), 256);
    assert_eq!(counts[0], (by(0) + 2_003.0, by(0)));
    assert_eq!(counts[1], (by(1) + 1.0, by(1)));
    assert_eq!(counts[255], (by(255), 0.0));
}

#[test]
fn a_list_of_small_counts_takes_sixteen_bytes_an_entry() {
    let api = with_categories(10);
    send(&api, (0..1_000).map(|n| json!({"item": n % 10})));
    assert_eq!(stored_list(&api).len(), 16 + 10 * 16);
    let copy = Api::start();
    copy.post("/v1/import", api.get("/v1/export").text).ok();
    assert_eq!(stored_list(&copy), stored_list(&api));
}

#[test]
fn a_list_that_the_first_release_stored_opens_whole_and_grows() {
    // The exponent 0 and the total 20,000,003; the category `0` with 2e7; and another with 3, of
    // which it inherited 1.
    const STORED: &[u8] = b"\0\0\0\0\0\0\0\0\0\0\0\x30\xd0\x12\x73\x41\
        \x9e\x7b\x6d\xe7\xbe\x6a\x80\x63\x80\x96\x98\x4b\0\0\0\0\
        \x01\x02\x03\x04\x05\x06\x07\x08\0\0\x40\x40\0\0\x80\x3f";
    let api = with_categories(1);
    send(&api, clicks(0, 1));
    assert_eq!(stored_list(&api)[16..24], STORED[16..24]);
    api.redis
        .command::<()>(&[&b"HSET"[..], LEARNED, CATEGORIES, STORED]);
    assert_eq!(category_counts(&api), [(2e7, 0.0), (3.0, 1.0)]);
    send(&api, clicks(0, 5));
    assert_eq!(category_counts(&api), [(2e7 + 5.0, 0.0), (3.0, 1.0)]);
}

#[test]
fn feedback_with_a_count_of_zero_is_accepted_and_teaches_nothing() {
    let api = with_categories(3);
    let events = json!([{"viewer": "ann", "item": 0, "by": 0}, {"item": 1, "by": 2}]);
    assert_eq!(api.post(FEEDBACK, events).ok()["accepted"], 2);
    assert_eq!(learned(&api, "0")["clicks"], 0.0);
    assert_eq!(learned(&api, "1")["share"], 1.0);
    assert_eq!(api.get("/v1/viewers/ann").status, 404);
}
