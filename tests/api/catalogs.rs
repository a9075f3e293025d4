//! Changing catalogs, and how instances learn of it.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use crate::support::proxy::{Mishap, Proxy};
use crate::support::{Api, Http, Redis};

const CATALOG: &str = "/v1/catalogs/c";

fn sorted_ids(instance: &Http) -> Vec<String> {
    let feed = instance.get("/v1/catalogs/c/feed").ok();
    let ids = feed["items"]
        .as_array()
        .unwrap()
        .iter()
        .map(|item| item["id"].as_str().unwrap().to_owned());
    let mut ids: Vec<String> = ids.collect();
    ids.sort();
    ids
}

#[test]
fn data_comes_back_untouched_and_the_best_of_one_id_is_kept() {
    let api = Api::start();
    let data = "{\"z\": 1.50,\n \"a\": [12345678901234567890123, \"\\u00e9\"]}";
    let lines = format!(
        r#"{{"id":7,"score":1}} {{"id":"7","score":3,"category":10,"data":{data}}} {{"id":7,"score":2}}"#
    );
    assert_eq!(api.put(CATALOG, lines).text, r#"{"items":1}"#);
    let item = format!(r#"{{"id":"7","category":"10","score":3.0,"data":{data}}}"#);
    assert_eq!(
        api.get("/v1/catalogs/c/feed?record=false").text,
        format!(r#"{{"items":[{item}],"remaining":0}}"#)
    );
}

#[test]
fn a_bad_item_is_named_and_the_old_catalog_stays() {
    let api = Api::start();
    api.put(CATALOG, r#"[{"id":"old"}]"#).ok();
    for (item, mentions) in [
        (r#"{"id":"v","score":-1}"#, "the score of \"v\""),
        (r#"{"id":"v","score":1e999}"#, "out of range"),
        (r#"{"id":"v","score":"NaN"}"#, "score"),
        (r#"{"id":"v","title":"t"}"#, "unknown field `title`"),
        (r#"{"id":"v","category":""}"#, "category is empty"),
        (r#"{"score":1}"#, "missing field `id`"),
    ] {
        let body = format!("{{\"id\":\"new\"}}\n{item}");
        api.put(CATALOG, &body)
            .refused(400, "invalid_input", mentions);
        api.post("/v1/catalogs/c/items", &body)
            .refused(400, "invalid_input", "item 1");
    }
    api.put(CATALOG, "[]")
        .refused(400, "invalid_input", "allow_empty");
    assert_eq!(sorted_ids(&api), ["old"]);
    api.put("/v1/catalogs/c?allow_empty=true", "[]").ok();
    assert_eq!(
        api.get("/v1/catalogs/c/feed?record=false").ok(),
        json!({"items": [], "remaining": 0})
    );
}

#[test]
fn a_change_shows_at_once_here_and_within_a_second_elsewhere() {
    let api = Api::start();
    let other = api.instance(|config| config, Default::default());
    let shows = |ids: &[&str]| {
        assert_eq!(sorted_ids(&api), ids);
        api.clock.advance(1.0);
        assert_eq!(sorted_ids(&other), ids);
    };
    api.post("/v1/catalogs/c/items", r#"[{"id":"a"},{"id":"-b/"}]"#)
        .ok();
    shows(&["-b/", "a"]);
    api.post(
        "/v1/catalogs/c/items",
        r#"[{"id":"a","score":0},{"id":"c"}]"#,
    )
    .ok();
    shows(&["-b/", "c"]);
    api.delete("/v1/catalogs/c/items/-b%2F").ok();
    shows(&["c"]);
    shows(&["c"]);
    assert_eq!(other.metric("catalog_loads_total"), 3.0);
    api.delete("/v1/catalogs/c/items/-b%2F")
        .refused(404, "not_found", "item");

    // Deleted and made again, it must not pass for the one that the other instance holds.
    api.delete_whole(CATALOG).ok();
    assert_eq!(
        (api.get(CATALOG).status, api.delete_whole(CATALOG).status),
        (404, 404)
    );
    for id in ["x", "y", "z"] {
        api.post("/v1/catalogs/c/items", json!({"id": id})).ok();
    }
    shows(&["x", "y", "z"]);
}

#[test]
fn catalogs_are_summarized_and_listed() {
    let api = Api::start();
    let items = r#"[{"id":1,"category":"b","score":2},{"id":2,"category":"b"},{"id":3,"category":"a"},{"id":4}]"#;
    api.put(CATALOG, items).ok();
    api.put("/v1/catalogs/d", items).ok();
    api.post("/v1/distributions/e/increments", r#"{"bin":"a"}"#)
        .ok();
    let categories = json!([
        {"category": "b", "items": 2, "score": 3.0},
        {"category": "a", "items": 1, "score": 1.0},
        {"category": null, "items": 1, "score": 1.0},
    ]);
    assert_eq!(
        api.get(CATALOG).ok(),
        json!({"name": "c", "items": 4, "categories": categories})
    );
    assert_eq!(
        api.get("/v1/catalogs").ok(),
        json!({"names": ["c", "d"], "cursor": null})
    );
}

#[test]
fn catalogs_are_listed_without_a_scan_once_the_directory_is_filled() {
    let api = Api::start();
    let put = |name: &str| api.put(&format!("/v1/catalogs/{name}"), r#"{"id":1}"#).ok();
    let listed = |query: &str| {
        let (mut names, mut more) = (Vec::new(), String::new());
        loop {
            let page = api.get(&format!("/v1/catalogs?limit=2&{query}{more}")).ok();
            let some = page["names"].as_array().unwrap().iter();
            names.extend(some.map(|name| name.as_str().unwrap().to_owned()));
            match page["cursor"].as_str() {
                Some(cursor) => more = format!("&cursor={cursor}"),
                None => return names,
            }
        }
    };
    for name in ["b1", "a", "b2", "gone"] {
        put(name);
    }
    // An earlier release kept no directory.
    api.redis.run("DEL ft:n:{catalogs}");
    put("c");
    assert_eq!(listed(""), ["a", "b1", "b2", "c", "gone"]);

    let scans = api.redis.info("cmdstat_scan");
    api.delete("/v1/catalogs/gone?whole=true").ok();
    api.post("/v1/catalogs/b3/items", r#"{"id":1}"#).ok();
    api.redis.run("DEL ft:c:{c}");
    assert_eq!(listed(""), ["a", "b1", "b2", "b3"]);
    assert_eq!(listed("prefix=b"), ["b1", "b2", "b3"]);
    assert_eq!(api.redis.info("cmdstat_scan"), scans);
    assert!(api.redis.keys_with("gone").is_empty());
}

#[test]
fn a_catalog_that_is_made_again_while_its_name_is_being_struck_off_stays_listed() {
    let api = Api::start_with(Redis::on_port(&[]), |config| config, Default::default());
    let put = || api.put("/v1/catalogs/again", r#"{"id":1}"#).ok();
    let listed = || api.get("/v1/catalogs").ok()["names"].clone();
    put();
    assert_eq!(listed(), json!(["again"]));
    let proxy = Proxy::to(&api.redis);
    let deleter = api.instance_at(&proxy.url());
    // Only the last call of a deletion has the name and then a revision.
    proxy.plan(Mishap::Hold, "\r\nagain\r\n$", 1);
    std::thread::scope(|scope| {
        scope.spawn(|| deleter.delete("/v1/catalogs/again?whole=true").ok());
        proxy.wait_until_holding();
        put();
        proxy.mend();
    });
    assert_eq!(listed(), json!(["again"]));

    api.delete("/v1/catalogs/again?whole=true").ok();
    let score: Option<f64> = api.redis.command(&["ZSCORE", "ft:n:{catalogs}", "again"]);
    assert_eq!(score, None);
}

#[test]
fn every_feed_comes_whole_from_one_catalog_while_it_is_replaced() {
    let api = Api::start();
    let other = api.instance(|config| config, Default::default());
    // Each takes several calls to upload and several to read.
    let size = |generation: u64| 3_000 + generation;
    let replace = |generation: u64| {
        let items = (0..size(generation)).map(|id| json!({"id": id, "data": generation}));
        api.put(CATALOG, items.collect::<Value>()).ok();
    };
    replace(0);
    let replacing = AtomicBool::new(true);
    std::thread::scope(|scope| {
        for instance in [&*api, &other, &other] {
            let (clock, replacing) = (&api.clock, &replacing);
            scope.spawn(move || {
                while replacing.load(SeqCst) {
                    clock.advance(1.0);
                    let feed = instance.get("/v1/catalogs/c/feed?k=200").ok();
                    let generation = feed["items"][0]["data"].as_u64().unwrap();
                    assert!(
                        feed["items"]
                            .as_array()
                            .unwrap()
                            .iter()
                            .all(|item| item["data"] == generation)
                    );
                    assert_eq!(feed["remaining"], size(generation) - 200);
                }
            });
        }
        let replaced = scope.spawn(|| (1..=12).for_each(replace)).join();
        replacing.store(false, SeqCst);
        replaced.unwrap();
    });
    assert!(other.metric("catalog_loads_total") > 2.0);
    assert_eq!(api.redis.keys(), ["ft:c:{c}", "ft:n:{catalogs}"]);
    assert_eq!(api.redis.command::<i64>(&["TTL", "ft:c:{c}"]), -1);
}

#[test]
fn the_cache_keeps_to_the_budget_and_evicted_catalogs_still_serve() {
    const BUDGET: usize = 1 << 20;
    let api = Api::start();
    let small = api.instance(|config| config.memory_bytes(BUDGET), Default::default());
    for number in (0..12).chain(0..12) {
        let path = format!("/v1/catalogs/{number}");
        let items = (0..500).map(|id| json!({"id": id}));
        api.put(&path, items.collect::<Value>()).ok();
        assert_eq!(small.get(&format!("{path}/feed")).ok()["remaining"], 476);
        assert!((1.0..=BUDGET as f64).contains(&small.metric("catalog_cache_bytes")));
    }
    assert!(small.metric("memory_evictions_total") > 0.0);
}
