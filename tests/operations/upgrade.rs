//! Distributions across an upgrade, with the real binary of the last release.

use serde_json::{Value, json};

use crate::common::*;
use crate::support::proxy::{Mishap, Proxy};
use crate::support::{Http, Redis, Server, assert_close};

fn bins(count: usize) -> String {
    lines(count, |n| json!({"bin": format!("b{n}"), "by": 1 + n % 50}))
}

fn read(instance: &Http, name: &str) -> Value {
    instance
        .get(&format!("/v1/distributions/{name}?decay=expected"))
        .ok()
}

/// The half-life is a century, so counts fade by under a part in 100,000 while a test runs.
#[track_caller]
fn assert_same_counts(ours: &Value, theirs: &Value) {
    assert_eq!(ours["bin_count"], theirs["bin_count"]);
    let bins = |read: &Value| read["bins"].as_array().unwrap().clone();
    for (ours, theirs) in bins(ours).iter().zip(bins(theirs)) {
        assert_eq!(ours["bin"], theirs["bin"]);
        assert_close(
            ours["count"].as_f64().unwrap(),
            theirs["count"].as_f64().unwrap(),
            1e-5,
        );
    }
}

/// Bins of different sizes, so that both releases list them in one order.
fn ranked(count: usize) -> String {
    lines(count, |n| json!({"bin": format!("b{n}"), "by": 2 + n}))
}

#[test]
#[ignore = "needs the released binary"]
fn a_released_data_directory_and_export_open_whole() {
    let dir = tempfile::tempdir().unwrap();
    let data_dir = ["--data-dir", dir.path().to_str().unwrap()];
    let mut old = serve_released(&data_dir);
    let policy = r#"{"baseline_half_life":"never","expire_after":"30d","prune":true}"#;
    let policy = old.put("/v1/distributions/large/policy", policy).ok();
    let names = [("small", 10), ("middling", 1_000), ("large", 10_000)];
    for (name, count) in names {
        old.post(
            &format!("/v1/distributions/{name}/increments"),
            ranked(count),
        )
        .ok();
    }
    old.put("/v1/catalogs/c", items(3)).ok();
    let before = names.map(|(name, _)| read(&old, name));
    let export = old.get("/v1/export").text;
    assert!(old.terminate().success());

    let upgraded = Server::serve(&[&data_dir[..], &[PATIENT]].concat());
    let restored = Server::serve(&[PATIENT]);
    restored.post("/v1/import", &export).ok();
    // An export of this release goes back into the last one too.
    let empty = tempfile::tempdir().unwrap();
    let rolled_back = serve_released(&["--data-dir", empty.path().to_str().unwrap()]);
    rolled_back
        .post("/v1/import", restored.get("/v1/export").text)
        .ok();
    for instance in [&upgraded, &restored, &rolled_back] {
        for ((name, _), before) in names.iter().zip(&before) {
            assert_same_counts(&read(instance, name), before);
        }
        let kept = instance.get("/v1/distributions/large/policy").ok();
        for (field, value) in policy.as_object().unwrap() {
            assert_eq!(kept.get(field), Some(value), "{field}");
        }
        let trending = instance
            .get("/v1/distributions/large/trending?min_count=0")
            .ok();
        assert_eq!(trending["bins"].as_array().unwrap().len(), 10_000);
        assert!(trending["divergence"].as_f64().unwrap() < 1e-9);
        assert_eq!(instance.get("/v1/catalogs/c").ok()["items"], 3);
    }

    // Paged work takes a released key over to the new format.
    upgraded.delete("/v1/distributions/large/bins/b0").ok();
    upgraded
        .put(
            "/v1/distributions/large/policy",
            r#"{"half_life":"36000d"}"#,
        )
        .ok();
    restored.delete("/v1/distributions/large/bins/b0").ok();
    assert_same_counts(&read(&upgraded, "large"), &read(&restored, "large"));
}

#[test]
#[ignore = "needs the released binary"]
fn both_releases_go_on_counting_in_what_the_old_one_created() {
    let redis = Redis::start();
    let old = serve_released(&["--redis-url", &redis.url()]);
    let new = serve(&redis.url(), &[PATIENT]);
    old.put(&format!("{D}/policy"), r#"{"baseline_half_life":"never"}"#)
        .ok();
    std::thread::scope(|scope| {
        for instance in [&old, &new] {
            scope.spawn(move || {
                for _ in 0..200 {
                    instance.post(ADD, ONE).ok();
                    instance.get(D).ok();
                }
            });
        }
    });
    assert_eq!((total(&old, "d"), total(&new, "d")), (400.0, 400.0));
}

#[test]
#[ignore = "needs the released binary"]
fn the_old_release_refuses_the_new_format_and_leaves_it_alone() {
    let redis = Redis::on_port(&[]);
    let old = serve_released(&["--redis-url", &redis.url()]);
    let assert_refused = |name: &str| {
        let path = format!("/v1/distributions/{name}");
        let dump = || redis.command::<Vec<u8>>(&["DUMP", &format!("ft:d:{{{name}}}")]);
        let before = dump();
        for (method, rest, body) in [
            ("GET", "", ""),
            ("POST", "/increments", ONE),
            ("PUT", "/policy", r#"{"prune":true}"#),
            ("DELETE", "/bins/b1", ""),
            ("DELETE", "", ""),
        ] {
            old.send(method, &format!("{path}{rest}"), body).refused(
                409,
                "newer_format",
                "upgrade",
            );
        }
        assert!(dump() == before, "{name} was changed");
    };
    let mut new = serve(&redis.url(), &[PATIENT]);
    new.post("/v1/distributions/created/increments", ONE).ok();
    assert_refused("created");

    // The new instance dies in the middle of a recount, when some scores are negative.
    old.post(ADD, bins(50_000)).ok();
    let due = total(&old, "d");
    old.post(ADD, r#"{"bin":"dominant","by":1e15}"#).ok();
    new.delete(&format!("{D}/bins/dominant")).ok();
    new.kill();
    assert!(redis.command::<usize>(&["ZCOUNT", "ft:d:{d}", "-inf", "(0"]) > 2);
    assert_refused("d");
    let next = serve(&redis.url(), &[PATIENT]);
    assert_close(read(&next, "d")["z"].as_f64().unwrap(), due, 1e-5);
}

#[test]
#[ignore = "needs the released binary"]
fn a_keyed_retry_that_crosses_releases_never_counts_twice() {
    let redis = Redis::on_port(&[]);
    let proxy = Proxy::to(&redis);
    let old = serve_released(&["--redis-url", &proxy.url()]);
    let new = serve(&redis.url(), &[PATIENT]);
    let send =
        |instance: &Server, key, body: &str| instance.with("idempotency-key", key).post(ADD, body);
    let (small, large) = (bins(50), bins(3_000));
    let (small_total, large_total) = (1_275.0, 60.0 * 1_275.0);

    send(&old, "small, old first", &small).ok();
    assert_eq!(send(&new, "small, old first", &small).ok()["repeated"], 50);
    send(&new, "small, new first", &small).ok();
    assert_eq!(send(&old, "small, new first", &small).ok()["repeated"], 50);

    // The old instance gets only part of the way, and the new one cuts the rest differently.
    proxy.plan(Mishap::LoseCommand, "b999", 1);
    assert_503(
        &send(&old, "large, old first", &large),
        "outcome_unknown",
        "",
    );
    let repeated = send(&new, "large, old first", &large).ok()["repeated"]
        .as_u64()
        .unwrap();
    assert!((1..3_000).contains(&repeated), "{repeated}");
    send(&new, "large, new first", &large).ok();
    send(&old, "large, new first", &large).refused(409, "idempotency_conflict", "stand");
    assert_eq!(total(&new, "d"), 2.0 * (small_total + large_total));
}
