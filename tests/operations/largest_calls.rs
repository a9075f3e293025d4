//! No command is longer than ElastiCache Serverless allows, however large the request.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::json;

use crate::common::*;
use crate::support::managed::mock;
use crate::support::{Http, Redis};

const MOST_ARGUMENTS: usize = 3_999;
/// The limit of `k` and of `exclude`. Other lists may be longer still, but one of half this length
/// already passes the limit unless it is cut up.
const MANY: usize = 10_000;

type Drive = fn(&Http);

#[test]
fn no_request_makes_a_command_of_over_3999_arguments() {
    let redis = Redis::on_port(&[]);
    let longest = Arc::new(Mutex::new(0));
    let seen = longest.clone();
    let url = mock(&redis, move |words| {
        let mut longest = seen.lock().unwrap();
        *longest = words.len().max(*longest);
        None
    });
    let server = serve(&url, &[PATIENT]);
    let kinds: [(&str, Drive); 9] = [
        ("many bins", many_bins),
        ("many distributions", many_distributions),
        ("group commits", group_commits),
        ("write-backs", write_backs),
        ("reads", reads),
        ("catalogs", catalogs),
        ("feeds", feeds),
        ("feedback", feedback),
        ("export and import", transfer),
    ];
    let lengths = BTreeMap::from(kinds.map(|(kind, drive)| {
        drive(&server);
        (kind, std::mem::take(&mut *longest.lock().unwrap()))
    }));
    println!("{lengths:?}");
    let fits = |length: &usize| (1..=MOST_ARGUMENTS).contains(length);
    assert!(lengths.values().all(fits), "{lengths:?}");
}

fn many_bins(http: &Http) {
    let policy = format!("{D}/policy");
    let keyed = http.with("idempotency-key", "bins");
    keyed.post(ADD, lines(MANY, |n| json!({"bin": n}))).ok();
    let change = json!({"half_life": "1h", "baseline_half_life": "7d"});
    http.put(&policy, change).ok();
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() as usize;
    let dated = |n| json!({"bin": n, "by": 9, "at": now - n});
    http.post(ADD, lines(MANY, dated)).ok();
}

fn many_distributions(http: &Http) {
    let events = lines(
        MANY / 2,
        |n| json!({"distribution": format!("n{n}"), "bin": "a"}),
    );
    http.post("/v1/increments", &events).ok();
    let keyed = http.with("idempotency-key", "distributions");
    keyed.post("/v1/increments", &events).ok();
}

fn group_commits(http: &Http) {
    thread::scope(|scope| {
        for writer in 0..25 {
            let event = |n| json!({"distribution": format!("n{}", writer * 200 + n), "bin": "b"});
            let events = lines(200, event);
            let keyed = http.with("idempotency-key", &format!("writer{writer}"));
            scope.spawn(move || keyed.post("/v1/increments", events).ok());
        }
    });
}

/// Counts this large and this short-lived all change between a write and the next read.
fn write_backs(http: &Http) {
    let commits = http.metric("write_back_commits_total");
    for bins in [100, 500, 1_000, 1_998, 2_000, 2_048, 4_000, 5_000] {
        let path = format!("/v1/distributions/w{bins}");
        http.put(&format!("{path}/policy"), json!({"half_life": "1m"}))
            .ok();
        let events = lines(bins, |n| json!({"bin": n, "by": 1e9}));
        http.post(&format!("{path}/increments"), events).ok();
        http.get(&path).ok();
    }
    assert!(http.metric("write_back_commits_total") > commits);
}

fn reads(http: &Http) {
    let repeated =
        |count, name: &str| -> String { (0..count).map(|n| format!("&{name}{n}")).collect() };
    let (bins, names) = (repeated(1_000, "bin="), repeated(98, "name=n"));
    for path in [
        D.to_owned(),
        format!("{D}?top=10000{bins}"),
        format!("{D}/sample?k=10000"),
        format!("{D}/trending"),
        format!("{D}/compare?to=w5000"),
        format!("/v1/snapshot?name=d&name=w1000{names}{bins}"),
        "/v1/distributions?limit=10000".to_owned(),
    ] {
        http.get(&path).ok();
    }
}

fn catalogs(http: &Http) {
    http.put("/v1/catalogs/c", items(MANY)).ok();
    http.post("/v1/catalogs/c/items", items(2 * MANY)).ok();
}

fn feeds(http: &Http) {
    let excluded: Vec<String> = (0..MANY).map(|n| format!("item{n}")).collect();
    for exclude in [excluded, Vec::new()] {
        let request = json!({"k": MANY, "viewer": "v", "exclude": exclude});
        let feed = http.post("/v1/catalogs/c/feed", request).ok();
        assert_eq!(feed["items"].as_array().unwrap().len(), MANY);
    }
    http.delete("/v1/viewers/v").ok();
}

fn feedback(http: &Http) {
    let click = |n| json!({"viewer": n % 7, "item": format!("item{n}"), "segment": n});
    http.post("/v1/catalogs/c/feedback", lines(MANY / 4, click))
        .ok();
    http.get("/v1/catalogs/c/feed?viewer=1&segment=1").ok();
}

fn transfer(http: &Http) {
    for prefix in ["c", "d", "n11"] {
        let export = http.get(&format!("/v1/export?prefix={prefix}"));
        http.post("/v1/import", export.text).ok();
    }
    http.delete_whole(D).ok();
    http.delete_whole("/v1/catalogs/c").ok();
}
