//! One walk through every feature, for any set-up of Redis. It needs an empty one.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::common::{ADD, D, ONE, items, lines, total};
use crate::support::http::encode;
use crate::support::{Http, wait_until};

const NAMES: usize = 60;

pub fn tour(http: &Http) {
    batches(http);
    lists(http);
    policies(http);
    large_distribution(http);
    catalogs(http);
    transfer(http);
    patterns(http);
    watching(http);
    learning(http);
}

fn learning(http: &Http) {
    let path = |rest: &str| format!("/v1/catalogs/learner{rest}");
    let keyed = http.with("idempotency-key", "tour");
    http.put(
        &path(""),
        lines(99, |n| json!({"id": n, "attributes": {"odd": n % 2}})),
    )
    .ok();
    http.put(
        &path("/policy"),
        json!({"order": "top", "filter": {"odd": 1}}),
    )
    .ok();
    let clicks = lines(
        81,
        |n| json!({"viewer": n / 4, "item": 1 + 2 * (n % 4), "segment": "s"}),
    );
    keyed.post(&path("/feedback"), &clicks).ok();
    assert_eq!(keyed.post(&path("/feedback"), &clicks).ok()["repeated"], 81);
    http.put(&path("/blocks/3"), "").ok();
    http.send("PATCH", &path("/items/5"), json!({"score": 0}))
        .ok();
    let export = http.get("/v1/export?prefix=learner").text;
    http.delete("/v1/viewers/20").ok();
    http.post("/v1/import", export).ok();

    for _ in 0..2 {
        let feed = keyed
            .get(&path("/feed?viewer=20&segment=s&k=1&fields=id"))
            .ok();
        assert_eq!(
            feed,
            json!({"items": [{"id": "7"}], "remaining": 45, "page": feed["page"]})
        );
    }
    keyed.get(&path("/feed")).ok();
    assert_eq!(
        http.get("/v1/viewers/20").ok()["catalogs"][0]["served"][0]["item"],
        "7"
    );
    http.post("/v1/viewers/19/merge", json!({"from": "20"}))
        .ok();
    http.post(&path("/feedback"), json!({"viewer": "19", "item": 7}))
        .ok();
    let stats = &http.get(&path("/stats")).ok()["variants"][0];
    assert_eq!([&stats["pages"], &stats["clicked"]], [2, 1]);
    http.delete(&path("/blocks/3")).ok();
    http.delete_whole(&path("")).ok();
    (0..=20).for_each(|viewer| drop(http.delete(&format!("/v1/viewers/{viewer}")).ok()));
}

fn batches(http: &Http) {
    let event = |n| json!({"distribution": format!("n{}", n % NAMES), "bin": format!("b{}", n / NAMES), "by": 5});
    let batch = lines(3 * NAMES, event);
    let keyed = http.with("idempotency-key", "tour");
    assert_eq!(
        keyed.post("/v1/increments", &batch).ok(),
        json!({"accepted": 180})
    );
    assert_eq!(keyed.post("/v1/increments", &batch).ok()["repeated"], 180);
    keyed
        .post("/v1/distributions/n7/increments", ONE)
        .refused(409, "idempotency_conflict", "n7");
    http.post("/v1/increments", &batch).ok();
    for n in 0..NAMES {
        assert_eq!(http.get(&format!("/v1/distributions/n{n}")).ok()["z"], 30);
    }
    assert!(http.metric("write_back_commits_total") >= NAMES as f64);
    assert_eq!(http.metric("write_back_refusals_total"), 0.0);
    let snapshot = http
        .get("/v1/snapshot?name=n1&name=n2&name=n3&name=none")
        .ok();
    let totals = snapshot["distributions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|read| &read["z"]);
    assert_eq!(totals.collect::<Vec<_>>(), [30, 30, 30, 0]);
    assert_eq!(
        http.get("/v1/distributions/n1/sample?k=2").ok()["bins"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    let divergence = &http.get("/v1/distributions/n1/compare?to=n2").ok()["divergence"];
    assert!(divergence.as_f64().unwrap() < 1e-6);
    for name in ["}", "{a}", "a}b{"] {
        keyed
            .post(
                &format!("/v1/distributions/{}/increments", encode(name)),
                ONE,
            )
            .ok();
        assert_eq!(total(http, &encode(name)), 1.0);
    }
}

fn lists(http: &Http) {
    let (mut names, mut cursor) = (BTreeSet::new(), String::new());
    loop {
        let page = http
            .get(&format!("/v1/distributions?prefix=n&limit=7{cursor}"))
            .ok();
        names.extend(texts(&page["names"], |name| name));
        match page["cursor"].as_str() {
            Some(next) => cursor = format!("&cursor={next}"),
            None => break,
        }
    }
    assert_eq!(names, (0..NAMES).map(|n| format!("n{n}")).collect());
}

fn policies(http: &Http) {
    let policy = json!({"half_life": "1h", "baseline_half_life": "7d", "decay": "expected", "expire_after": "30d", "max_bins": 50, "prune": true});
    http.put(&format!("{D}/policy"), policy).ok();
    let two_days_ago = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() - 2 * 86_400;
    http.post(ADD, json!({"bin": "old", "by": 1000, "at": two_days_ago}))
        .ok();
    http.post(ADD, json!({"bin": "new", "by": 100})).ok();
    assert_eq!(
        http.get(&format!("{D}/trending")).ok()["bins"][0]["bin"],
        "new"
    );
    http.post(ADD, lines(200, |n| json!({"bin": n}))).ok();
    assert!(http.get(D).ok()["bin_count"].as_u64().unwrap() <= 50);
    let changed = http
        .put(&format!("{D}/policy"), r#"{"half_life":"2h"}"#)
        .ok();
    assert_eq!(http.get(&format!("{D}/policy")).ok(), changed);
    http.delete(&format!("{D}/bins/new")).ok();
    assert_eq!(
        http.get(&format!("{D}?bin=new")).ok()["bins"][0]["count"],
        0
    );
}

fn large_distribution(http: &Http) {
    let events = lines(5_000, |n| json!({"bin": n, "by": n + 1}));
    http.post("/v1/distributions/large/increments", events).ok();
    let part = http.get("/v1/distributions/large?top=1&bin=9").ok();
    assert_eq!(texts(&part["bins"], |bin| &bin["bin"]), ["4999", "9"]);
    let whole = http.get("/v1/distributions/large").ok();
    assert_eq!(whole["bins"].as_array().unwrap().len(), 5_000);
}

fn catalogs(http: &Http) {
    for name in ["a", "b", "c"] {
        assert_eq!(
            http.put(&format!("/v1/catalogs/{name}"), items(3)).ok()["items"],
            3
        );
    }
    assert_eq!(
        http.put("/v1/catalogs/a", items(2_500)).ok()["items"],
        2_500
    );
    assert_eq!(
        http.get("/v1/catalogs").ok()["names"],
        json!(["a", "b", "c"])
    );
    http.post("/v1/catalogs/b/items", r#"{"id":"extra","category":"b0"}"#)
        .ok();
    http.delete("/v1/catalogs/b/items/item0").ok();
    let feed = || {
        let feed = http.get("/v1/catalogs/b/feed?k=2&viewer=v&distribution=n1&distribution=n2");
        texts(&feed.ok()["items"], |item| &item["id"])
    };
    let mut served = [feed(), feed(), feed()].concat();
    served.sort();
    assert_eq!(served, ["extra", "item1", "item2"]);
    http.delete("/v1/viewers/v").ok();
    assert_eq!(feed().len(), 2);
}

fn transfer(http: &Http) {
    let export = http.get("/v1/export");
    assert_eq!(export.status, 200);
    for path in [
        "/v1/distributions/n5",
        D,
        "/v1/distributions/large",
        "/v1/catalogs/a",
    ] {
        http.delete_whole(path).ok();
        assert_eq!(http.get(path).status, 404);
    }
    http.post("/v1/import", export.text).ok();
    for n in 0..NAMES {
        assert_eq!(total(http, &format!("n{n}")), 30.0);
    }
    assert_eq!(
        http.get("/v1/distributions/large?top=1").ok()["bin_count"],
        5_000
    );
    http.get(&format!("{D}/trending")).ok();
    wait_until("the catalog is back", || {
        http.get("/v1/catalogs/a").status == 200
    });
    assert_eq!(http.get("/v1/catalogs/a").ok()["items"], 2_500);
}

fn patterns(http: &Http) {
    let event = |n| json!({"distribution": format!("family:{n}"), "bin": "b"});
    http.post("/v1/increments", lines(20, event)).ok();
    let all = json!({"matched": 20, "cursor": null});
    assert_eq!(http.get("/v1/merged?match=family:*").ok()["matched"], 20);
    let change = r#"{"max_bins":5}"#;
    assert_eq!(http.put("/v1/policies?match=family:*", change).ok(), all);
    assert_eq!(http.delete("/v1/distributions?match=family:*").ok(), all);
}

fn watching(http: &Http) {
    let (path, policy) = (
        "/v1/distributions/watched",
        r#"{"watch":"1m","once_per":"1s"}"#,
    );
    http.put(&format!("{path}/policy"), policy).ok();
    let event = |n| json!({"bin": "b", "actor": "a", "at": 1_700_000_000 + 60 * n, "by": if n == 90 { 9_000 } else { 100 }});
    http.post(&format!("{path}/increments"), lines(100, event))
        .ok();
    let is_listed = || http.get("/v1/anomalies?since=0").ok()["anomalies"][0]["observed"] == 9_000;
    wait_until("the spike is listed", is_listed);
    assert_eq!(http.get("/dashboard/watches").ok()["complete"], true);
    let incidents = || http.get("/v1/incidents?since=0").ok();
    let id = incidents()["incidents"][0]["id"].clone();
    let verdict = format!("/v1/incidents/{}/verdict", id.as_str().unwrap());
    http.post(&verdict, json!({"verdict": "real"})).ok();
    let silence = json!({"match": "watched", "from": 1_700_000_000, "until": "1d"});
    let silence = http.put("/v1/silences/tour", silence).ok();
    let answered = incidents();
    let first = &answered["incidents"][0];
    assert!(first["verdict"] == "real" && first["silenced"] == true);
    let export = http.get("/v1/export?prefix=watched").text;
    http.delete("/v1/silences/tour").ok();
    http.delete_whole(path).ok();
    assert!(!is_listed());
    http.post("/v1/import", export).ok();
    assert_eq!(
        http.get(&format!("{path}/history")).ok()["steps"][90]["observed"],
        9_000
    );
    let window = http.get(&format!("{path}/window?since=0")).ok();
    assert_eq!(window["bins"][0]["observed"], 18_900);
    assert_eq!(incidents(), answered);
    assert_eq!(http.get("/v1/silences").ok()["silences"], json!([silence]));
    http.delete("/v1/silences/tour").ok();
    http.delete_whole(path).ok();
}

fn texts(list: &Value, field: impl Fn(&Value) -> &Value) -> Vec<String> {
    let list = list.as_array().unwrap().iter();
    list.map(|entry| field(entry).as_str().unwrap().to_owned())
        .collect()
}
