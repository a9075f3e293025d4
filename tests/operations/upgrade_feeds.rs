//! Catalogs and viewers during a rolling upgrade, with the real binary of the last release.
//!
//! `FORGETTABLE_RELEASED_BIN` names that binary.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::common::{PATIENT, items, serve, serve_released};
use crate::support::{Http, Redis, Server, feed_ids, wait_until};

const CATALOG: &str = "/v1/catalogs/c";
const ITEMS: &str = "/v1/catalogs/c/items";

/// A Redis, with a released instance and a new one.
fn both() -> (Redis, Server, Server) {
    let redis = Redis::start();
    let old = serve_released(&["--redis-url", &redis.url()]);
    let new = serve(&redis.url(), &[PATIENT]);
    (redis, old, new)
}

fn ids(instance: &Http, query: &str) -> BTreeSet<String> {
    let feed = instance.get(&format!("{CATALOG}/feed?{query}")).ok();
    feed_ids(&feed).into_iter().collect()
}

#[test]
#[ignore = "needs the released binary"]
fn each_sees_what_the_other_writes_to_a_catalog() {
    let (_redis, old, new) = both();
    let mut expected = BTreeSet::new();
    let agree = |expected: &BTreeSet<String>| {
        for instance in [&old, &new] {
            wait_until("the change shows", || ids(instance, "k=10000") == *expected);
        }
    };
    let pairs = [(&old, &new), (&new, &old), (&new, &new)];
    for (round, (first, second)) in pairs.into_iter().enumerate() {
        first.put(CATALOG, items(2_000 + round)).ok();
        expected.clear();
        expected.extend((0..2_000 + round).map(|n| format!("item{n}")));
        agree(&expected);
        for (step, writer) in [second, first, second].into_iter().enumerate() {
            writer.post(ITEMS, json!({"id": step})).ok();
            writer.delete(&format!("{ITEMS}/item{step}")).ok();
            expected.insert(step.to_string());
            expected.remove(&format!("item{step}"));
        }
        agree(&expected);
        assert_eq!(old.get("/v1/export").text, new.get("/v1/export").text);
    }
    old.delete(CATALOG).ok();
    wait_until("the deletion shows", || new.get(CATALOG).status == 404);
}

#[test]
#[ignore = "needs the released binary"]
fn a_large_item_of_the_release_opens_and_one_in_pieces_is_refused_by_the_release() {
    let (_redis, old, new) = both();
    let large = json!({"id": "large", "score": 1.0, "data": "x".repeat(3_000_000)});
    let drawn =
        |instance: &Http| -> Value { instance.get("/v1/catalogs/c/feed").ok()["items"][0].take() };
    old.put(CATALOG, &large).ok();
    assert!(drawn(&new) == large && drawn(&old) == large);

    new.post(ITEMS, &large).ok();
    for (method, path) in [("PUT", CATALOG), ("POST", ITEMS), ("DELETE", CATALOG)] {
        let body = if method == "DELETE" {
            ""
        } else {
            r#"{"id":1}"#
        };
        old.send(method, path, body)
            .refused(409, "newer_format", "upgrade");
    }
    assert!(drawn(&new) == large);
    new.post(ITEMS, r#"{"id":"large"}"#).ok();
    old.post(ITEMS, r#"{"id":1}"#).ok();
    assert_eq!(ids(&old, "").len(), 2);
}

#[test]
#[ignore = "needs the released binary"]
fn a_viewer_carries_on_at_a_new_instance_and_is_then_refused_by_the_release() {
    let (redis, old, new) = both();
    old.put(CATALOG, items(3_000)).ok();
    // The new instance holds a copy of a record that is then erased, and made again by the release.
    ids(&new, "viewer=ann");
    redis.run("DEL ft:v:{ann}");
    let mut served = BTreeSet::new();
    for query in ["k=1", "k=2000", "k=24"] {
        served.extend(ids(&old, &format!("viewer=ann&{query}")));
    }
    let next = ids(&new, "viewer=ann&k=500");
    assert!(next.len() == 500 && next.is_disjoint(&served));
    served.extend(next);

    for (method, path) in [
        ("GET", "/v1/catalogs/c/feed?viewer=ann"),
        ("DELETE", "/v1/viewers/ann"),
    ] {
        old.send(method, path, "")
            .refused(409, "newer_format", "upgrade");
    }
    assert_eq!(ids(&old, "viewer=bob").len(), 24);
    let rest = ids(&new, "viewer=ann&k=3000");
    assert!(rest.len() == 3_000 - 2_525 && rest.is_disjoint(&served));
}
