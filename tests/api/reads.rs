//! Reads, snapshots and samples.

use serde_json::{Value, json};

use crate::support::proxy::{Mishap, Proxy};
use crate::support::{Api, Redis, assert_close};

pub const D: &str = "/v1/distributions/d";
pub const ADD: &str = "/v1/distributions/d/increments";
pub const POLICY: &str = "/v1/distributions/d/policy";

pub fn counts(read: &Value) -> Value {
    let bins = read["bins"].as_array().unwrap().iter();
    bins.map(|bin| json!([bin["bin"], bin["count"]])).collect()
}

#[test]
fn a_read_has_the_documented_shape() {
    let api = Api::start();
    api.get(D).refused(404, "not_found", "\"d\"");
    let events = r#"[{"bin": "JP", "by": 10}, {"bin": "US", "by": 29}, {"bin": "US"}]"#;
    assert_eq!(api.post(ADD, events).text, r#"{"accepted":3}"#);
    assert_eq!(
        api.get(D).text,
        r#"{"name":"d","as_of":"2026-01-05T10:00:00Z","z":40,"bin_count":2,"bins":[{"bin":"US","count":30,"p":0.75},{"bin":"JP","count":10,"p":0.25}]}"#
    );
}

#[test]
fn expected_counts_have_no_floor_unless_it_is_asked_for() {
    // The larger one is read in part, or by a scan.
    for tail in [100, 4_500] {
        let api = Api::start();
        let small = (0..tail).map(|bin| json!({"bin": bin, "by": 5.0 / f64::from(tail)}));
        let events = small.chain([json!({"bin": "top", "by": 0.5})]);
        api.post(ADD, events.collect::<Value>()).ok();
        for selection in ["", "&top=1", "&bin=top", "&top=2&bin=7&max_age=1m"] {
            for expected in ["decay=expected", "floor=false"] {
                let read = api.get(&format!("{D}?{expected}{selection}")).ok();
                assert_eq!(read["bins"][0]["bin"], "top");
                assert_close(read["z"].as_f64().unwrap(), 5.5, 1e-9);
                assert_close(read["bins"][0]["p"].as_f64().unwrap(), 0.5 / 5.5, 1e-9);
            }
            let floored = api
                .get(&format!("{D}?decay=expected&floor=true{selection}"))
                .ok();
            assert_eq!(floored["bins"][0]["count"], 1);
            assert_eq!(floored["z"], tail + 1);
        }
        let snapshot = api.get("/v1/snapshot?name=d&top=1&floor=false").ok();
        assert_eq!(counts(&snapshot["distributions"][0]), json!([["top", 0.5]]));
        let drawn = api.get(&format!("{D}?floor=false&decay=poisson")).ok();
        assert!(drawn["z"].is_u64());
    }
}

#[test]
fn answers_say_when_all_is_forgotten_and_when_bins_were_dropped() {
    let api = Api::start();
    api.put(POLICY, r#"{"max_bins": 3}"#).ok();
    let events =
        [("a", 6), ("b", 2), ("c", 1), ("d", 1)].map(|(bin, by)| json!({"bin": bin, "by": by}));
    api.post(ADD, json!(events)).ok();
    let sample = format!("{D}/sample");
    for path in [D, &sample, "/v1/merged?name=d"] {
        let read = api.get(path).ok();
        assert_eq!(
            (&read["capped"], read.get("forgotten")),
            (&json!(true), None),
            "{path}"
        );
        assert!(
            read["bins"]
                .as_array()
                .unwrap()
                .contains(&json!({"bin": "a", "count": 6, "p": 0.6}))
        );
    }
    let restored = Api::start();
    restored.post("/v1/import", api.get("/v1/export").text).ok();
    assert_eq!(restored.get(D).ok(), api.get(D).ok());

    api.clock.advance(25.0 * 3_600.0);
    for path in [D, &sample] {
        let read = api.get(path).ok();
        assert_eq!(read["forgotten"], true, "{path}");
        assert_eq!(
            (&read["bins"][0]["p"], &read["bins"][1]["p"]),
            (&json!(0.5), &json!(0.5))
        );
    }
    let gauges = api.get("/v1/snapshot/prometheus?name=d").text;
    assert!(gauges.contains("forgettable_distribution_forgotten{distribution=\"d\"} 1\n"));

    api.post(ADD, r#"{"bin": "new"}"#).ok();
    assert_eq!(counts(&api.get(&sample).ok()), json!([["new", 1]]));
    let floored = api.get(&format!("{sample}?floor=true")).ok();
    assert_eq!(floored["bins"].as_array().unwrap().len(), 3);
}

#[test]
fn top_and_named_bins_keep_their_share_of_the_whole() {
    let api = Api::start();
    api.post(
        ADD,
        r#"[{"bin":"a","by":5},{"bin":"b","by":3},{"bin":"c","by":2}]"#,
    )
    .ok();
    let read = |query: &str| api.get(&format!("{D}?{query}")).ok();
    assert_eq!(
        read("top=1")["bins"],
        json!([{"bin": "a", "count": 5, "p": 0.5}])
    );
    assert_eq!(read("top=0")["bin_count"], 3);
    assert_eq!(
        counts(&read("bin=x&bin=c&bin=c&bin=b")),
        json!([["b", 3], ["c", 2], ["x", 0]])
    );
    assert_eq!(
        counts(&read("top=1&bin=c&bin=a")),
        json!([["a", 5], ["c", 2]])
    );
}

#[test]
fn a_cached_answer_is_given_only_when_allowed_and_never_after_a_deletion() {
    let api = Api::start();
    api.put(POLICY, r#"{"half_life": "never"}"#).ok();
    api.post(ADD, r#"[{"bin":"a"},{"bin":"b"}]"#).ok();
    let cached = || api.get(&format!("{D}?max_age=10s"));
    assert_eq!(cached().ok()["z"], 2);
    api.post(ADD, r#"{"bin":"a"}"#).ok();
    api.clock.advance(9.0);
    assert_eq!(
        (&cached().ok()["z"], &api.get(D).ok()["z"]),
        (&json!(2), &json!(3))
    );
    api.clock.advance(2.0);
    assert_eq!(cached().ok()["z"], 3);
    api.delete(&format!("{D}/bins/a")).ok();
    assert_eq!(cached().ok()["z"], 1);
    api.delete(&format!("{D}/bins/a"))
        .refused(404, "not_found", "bin \"a\"");
    api.delete_whole(D).ok();
    assert_eq!((cached().status, api.delete_whole(D).status), (404, 404));
}

#[test]
fn a_snapshot_reads_many_and_escapes_its_labels() {
    let api = Api::start();
    api.post(ADD, json!([{"bin": "a\"\\\n", "by": 3}, {"bin": "b"}]))
        .ok();
    let both = api.get("/v1/snapshot?name=none&name=d&top=1").ok();
    assert_eq!(both["distributions"][0]["bins"], json!([]));
    assert_eq!(counts(&both["distributions"][1]), json!([["a\"\\\n", 3]]));
    let gauges = api.get("/v1/snapshot?name=d&name=d&format=prometheus").text;
    let line = r#"forgettable_bin_p{distribution="d",bin="a\"\\\n"} 0.75"#;
    assert_eq!(
        gauges.lines().filter(|other| *other == line).count(),
        1,
        "{gauges}"
    );
    assert!(gauges.contains("forgettable_distribution_z{distribution=\"d\"} 4\n"));
    api.get("/v1/snapshot")
        .refused(400, "invalid_input", "name");
}

#[test]
fn a_seeded_sample_repeats_and_stores_nothing() {
    let api = Api::start();
    let events = (1..=50).map(|n| json!({"bin": n, "by": 100 * n}));
    api.post(ADD, events.collect::<Value>()).ok();
    let names = |query: &str| -> Vec<Value> {
        let bins = api.get(&format!("{D}/sample?{query}")).ok()["bins"].take();
        bins.as_array()
            .unwrap()
            .iter()
            .map(|bin| bin["bin"].clone())
            .collect()
    };
    let first = names("k=10&seed=7");
    api.clock.advance(600.0);
    assert_eq!(names("k=10&seed=7"), first);
    assert_eq!(api.metric("write_back_commits_total"), 0.0);
    assert_ne!(names("k=10&seed=8"), first);
    assert_ne!(names("k=10"), names("k=10"));
    assert_eq!(names("k=99").len(), 50);
}

#[test]
fn whole_counts_cannot_be_had_from_a_distribution_that_keeps_expected_ones() {
    let api = Api::start();
    api.post(ADD, r#"{"bin":"a"}"#).ok();
    api.get(&format!("{D}?decay=poisson")).ok();
    api.put(POLICY, r#"{"decay":"expected"}"#).ok();
    api.get(&format!("{D}?decay=poisson"))
        .refused(409, "wrong_law", "expected");
}

#[test]
fn a_comparison_with_a_distribution_that_came_and_went_is_not_kept() {
    let api = Api::start_with(Redis::on_port(&[]), |config| config, Default::default());
    let bins = (0..5_000).map(|bin| json!({"bin": bin.to_string()}));
    api.post("/v1/distributions/big/increments", bins.collect::<Value>())
        .ok();
    let proxy = Proxy::to(&api.redis);
    let reader = api.instance_at(&proxy.url());
    let compare = || reader.get("/v1/distributions/big/compare?to=brief");
    assert_eq!(compare().status, 404);
    // The reader finds it missing, and it is there by the time that its bins are read.
    proxy.plan(Mishap::HoldReply, "ft:d:{brief}", 1);
    std::thread::scope(|scope| {
        scope.spawn(|| compare().ok());
        proxy.wait_until_holding();
        api.post("/v1/distributions/brief/increments", json!({"bin": "a"}))
            .ok();
        proxy.mend();
    });
    api.delete("/v1/distributions/brief?whole=true").ok();
    assert_eq!(compare().status, 404);
}
