//! Increments, reads, policies, lists and deletion.

use serde_json::{Value, json};

use crate::support::http::encode;
use crate::support::{Api, START, assert_close};

const D: &str = "/v1/distributions/d";
const ADD: &str = "/v1/distributions/d/increments";
const POLICY: &str = "/v1/distributions/d/policy";

fn counts(read: &Value) -> Value {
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
fn a_read_without_the_floor_shows_the_true_shares_of_small_counts() {
    // The larger one is read in part, or by a scan.
    for tail in [100, 4_500] {
        let api = Api::start();
        let small = (0..tail).map(|bin| json!({"bin": bin, "by": 5.0 / f64::from(tail)}));
        let events = small.chain([json!({"bin": "top", "by": 0.5})]);
        api.post(ADD, events.collect::<Value>()).ok();
        for selection in ["", "&top=1", "&bin=top", "&top=2&bin=7&max_age=1m"] {
            let read = api.get(&format!("{D}?floor=false{selection}")).ok();
            assert_eq!(read["bins"][0]["bin"], "top");
            assert_close(read["z"].as_f64().unwrap(), 5.5, 1e-9);
            assert_close(read["bins"][0]["p"].as_f64().unwrap(), 0.5 / 5.5, 1e-9);
            let floored = api.get(&format!("{D}?decay=expected{selection}")).ok();
            assert_eq!(floored["bins"][0]["count"], 1);
            assert_eq!(floored["z"], tail + 1);
        }
        let snapshot = api.get("/v1/snapshot?name=d&top=1&floor=false").ok();
        assert_eq!(counts(&snapshot["distributions"][0]), json!([["top", 0.5]]));
        let drawn = api.get(&format!("{D}?floor=false&decay=poisson"));
        drawn.refused(400, "invalid_input", "decay=poisson");
    }
}

#[test]
fn a_body_is_one_event_a_list_or_lines() {
    let api = Api::start();
    for (body, events) in [
        ("{\n \"bin\": \"a\"\n}", 1),
        ("\u{feff} [{\"bin\":\"a\"},\n{\"bin\":\"a\"}]\n", 2),
        (
            "{\"bin\":\"a\"}\r\n\r\n{\"bin\":\"a\",\"by\":null,\"at\":null}",
            2,
        ),
        ("[]", 0),
    ] {
        assert_eq!(api.post(ADD, body).ok()["accepted"], events, "{body}");
    }
    let addressed = r#"{"distribution":"d","bin":"a"} {"distribution":7,"bin":"b"}"#;
    api.post("/v1/increments", addressed).ok();
    assert_eq!(api.get(D).ok()["z"], 6);
    assert_eq!(api.get("/v1/distributions/7").ok()["z"], 1);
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
fn names_and_bins_are_kept_byte_for_byte() {
    let api = Api::start();
    let texts = [
        "a/b",
        "}",
        "{x}",
        "a+b c",
        "%7B",
        "日本🎉",
        "\u{0}\r\n",
        " ",
        "*?[",
        "ÿ",
        "\"\\",
    ];
    for text in texts {
        let path = format!("/v1/distributions/{}", encode(text));
        api.post(&format!("{path}/increments"), json!({"bin": text}))
            .ok();
        let read = api.get(&format!("{path}?bin={}", encode(text))).ok();
        assert_eq!(
            (&read["name"], counts(&read)),
            (&json!(text), json!([[text, 1]]))
        );
        let listed = api
            .get(&format!("/v1/distributions?prefix={}", encode(text)))
            .ok();
        assert_eq!(listed, json!({"names": [text], "cursor": null}));
    }
    api.post(
        ADD,
        r#"[{"bin":1.50},{"bin":12345678901234567890123},{"bin":"1.50"}]"#,
    )
    .ok();
    assert_eq!(
        counts(&api.get(D).ok()),
        json!([["1.50", 2], ["12345678901234567890123", 1]])
    );
}

#[test]
fn a_line_that_is_not_utf8_is_skipped_alone() {
    let api = Api::start();
    let body = b"{\"bin\":\"a\"}\n{\"bin\":\"caf\xe9\"}\n{\"bin\":\"a\"}\n";
    let reply = api.try_send("POST", &format!("{ADD}?on_invalid=skip"), body);
    assert_eq!(
        reply.unwrap().ok(),
        json!({"accepted": 2, "skipped": [{"index": 1, "message": "the line is not UTF-8"}]})
    );
}

#[test]
fn a_bad_event_is_named_and_nothing_is_counted() {
    let api = Api::start();
    for (event, mentions) in [
        (r#"{"bin":""}"#, "bin is empty"),
        (r#"{"bin":null}"#, "bin: invalid type"),
        (r#"{"by":1}"#, "missing field `bin`"),
        (r#"{"bin":"a","n":1}"#, "unknown field `n`"),
        (r#"{"bin":"a","by":"2"}"#, "by: invalid type"),
        (r#"{"bin":"a","by":-1}"#, "0.001"),
        (r#"{"bin":"a","by":1e999}"#, "out of range"),
        (r#"{"bin":"a","at":1700000000000}"#, "milliseconds"),
        (r#"{"bin":"a","at":"yesterday"}"#, "RFC 3339"),
        (r#"{"bin":"a","at":"NaN"}"#, "after 1970"),
        (r#"{"bin":"\ud800"}"#, "half of a character"),
        (r#"["a",1,1]"#, "expected a JSON object"),
    ] {
        let reply = api.post(ADD, format!("[{{\"bin\":\"ok\"}},{event}]"));
        reply.refused(400, "invalid_input", mentions);
        reply.refused(400, "invalid_input", "event 1");
    }
    api.post(ADD, "").refused(400, "invalid_input", "empty");
    api.post(ADD, r#"[{"bin":"a"},"#)
        .refused(400, "invalid_input", "malformed");
    api.post(ADD, "bin=a")
        .refused(400, "invalid_input", "malformed");
    let not_utf8 = api.try_send("POST", ADD, b"{\"bin\":\"\xff\"}").unwrap();
    not_utf8.refused(400, "invalid_input", "UTF-8");
    assert_eq!(api.redis.keys(), [""; 0]);
}

#[test]
fn skipping_lists_bad_events_by_index() {
    let api = Api::start();
    let lines = "{\"bin\":\"a\"}\n{\"bin\":\"cut\n{\"bin\":\"a\",\"by\":0}\n{\"bin\":\"a\"\n{\"bin\":\"b\"}";
    let answer = api.post(&format!("{ADD}?on_invalid=skip"), lines).ok();
    let skipped = answer["skipped"]
        .as_array()
        .unwrap()
        .iter()
        .map(|event| &event["index"]);
    assert_eq!(skipped.collect::<Vec<_>>(), [1, 2, 3]);
    assert_eq!(answer["accepted"], 2);
    assert_eq!(counts(&api.get(D).ok()), json!([["a", 1], ["b", 1]]));
}

#[test]
fn every_error_has_the_one_shape() {
    let api = Api::start();
    api.get("/v2").refused(404, "not_found", "no route");
    api.get("/v1/distributions/")
        .refused(404, "not_found", "no route");
    let wrong_method = api.get(ADD);
    wrong_method.refused(405, "method_not_allowed", "GET");
    assert_eq!(wrong_method.header("allow"), Some("POST"));
    api.get("/v1/distributions/%FF")
        .refused(400, "invalid_input", "UTF-8");
    for (query, mentions) in [
        ("tops=1", "unknown parameter \"tops\""),
        ("top=-1", "whole number"),
        ("top=1&top=2", "more than once"),
        ("bin=%FF", "UTF-8"),
        ("bin=", "bin is empty"),
        ("decay=linear", "poisson or expected"),
        ("max_age=soon", "max_age"),
    ] {
        api.get(&format!("{D}?{query}"))
            .refused(400, "invalid_input", mentions);
    }
}

#[test]
fn event_times_are_read_in_both_forms_and_a_little_ahead_is_now() {
    let api = Api::start();
    let events = json!([
        {"bin": "text", "by": 8, "at": "2026-01-05T09:00:00+01:00"},
        {"bin": "number", "by": 8, "at": START - 3600.0},
        {"bin": "ahead", "by": 8, "at": START + 299.0},
    ]);
    api.post(ADD, events).ok();
    let read = api.get(&format!("{D}?decay=expected")).ok();
    for (place, count) in [8.0, 4.0, 2.0].into_iter().enumerate() {
        assert_close(read["bins"][place]["count"].as_f64().unwrap(), count, 1e-12);
    }
}

#[test]
fn the_settings_of_a_watch_are_stored_exported_and_turned_off() {
    let api = Api::start();
    let settings = |policy: serde_json::Value| {
        json!([policy["watch"], policy["keep_history"], policy["once_per"]])
    };
    let all = r#"{"watch": 300, "keep_history": "7d", "once_per": "1h", "baseline_half_life": "1d", "expire_after": "9d"}"#;
    api.put(POLICY, all).ok();
    let copy = Api::start();
    copy.post("/v1/import", api.get("/v1/export").text).ok();
    assert_eq!(settings(copy.get(POLICY).ok()), json!(["5m", "7d", "1h"]));
    api.put(POLICY, r#"{"watch": "none", "once_per": null}"#)
        .ok();
    assert_eq!(settings(api.get(POLICY).ok()), json!([null, "7d", null]));
}

#[test]
fn an_unpinned_distribution_goes_with_its_last_bin() {
    let api = Api::start();
    api.put(POLICY, "{}").ok();
    api.put(POLICY, r#"{"pinned": false}"#).ok();
    assert!(api.redis.keys().is_empty());

    api.post("/v1/distributions/d/increments", r#"{"bin": "a"}"#)
        .ok();
    assert_eq!(api.get(POLICY).ok()["pinned"], false);
    assert_eq!(api.put(POLICY, r#"{"prune": true}"#).ok()["pinned"], true);
    api.put(POLICY, r#"{"pinned": false}"#).ok();
    assert!(api.redis.command::<i64>(&["PTTL", "ft:d:{d}"]) > 0);
    api.delete("/v1/distributions/d/bins/a").ok();
    assert!(api.redis.keys().is_empty());
}

#[test]
fn a_policy_keeps_the_fields_that_a_put_does_not_name() {
    let api = Api::start();
    api.get(POLICY).refused(404, "not_found", "\"d\"");
    api.put(POLICY, r#"{"half_life": 600, "expire_after": "30d"}"#)
        .ok();
    let policy = api
        .put(POLICY, r#"{"prune": true, "baseline_half_life": "never"}"#)
        .ok();
    let whole = json!({"half_life": "10m", "decay": "poisson", "prune": true,
        "expire_after": "30d", "max_bins": 100_000, "baseline_half_life": "never",
        "pinned": true, "watch": null, "keep_history": "1d", "once_per": null});
    assert_eq!(policy, whole);
    assert_eq!(api.put(POLICY, api.get(POLICY).text).ok(), whole);
    assert_eq!(
        api.put(POLICY, r#"{"expire_after": null}"#).ok()["expire_after"],
        Value::Null
    );
    let empty = api.get(D).ok();
    assert_eq!((&empty["z"], &empty["bins"]), (&json!(0), &json!([])));
    assert_eq!(api.get(&format!("{D}?bin=x")).ok()["bins"][0]["p"], 0.0);
}

#[test]
fn an_impossible_policy_is_refused() {
    let api = Api::start();
    for (change, mentions) in [
        (r#"{"half_life": 0.5}"#, "1s"),
        (r#"{"half_life": "inf"}"#, "half_life"),
        (r#"{"half_life": 1e-300}"#, "half_life"),
        (r#"{"half_life": null}"#, "half_life"),
        (r#"{"decay": "linear"}"#, "goforget"),
        (r#"{"max_bins": 0}"#, "max_bins"),
        (r#"{"expire_after": 0}"#, "expire_after"),
        (r#"{"baseline_half_life": "1h"}"#, "longer than half_life"),
        (r#"{"watch": "25h"}"#, "1s to 1d"),
        (r#"{"watch": 1.5}"#, "whole seconds"),
        (r#"{"keep_history": null}"#, "keep_history"),
        (r#"{"once_per": 0}"#, "once_per"),
        (r#"{"halflife": "1h"}"#, "unknown field"),
        ("[]", "object"),
    ] {
        api.put(POLICY, change)
            .refused(400, "invalid_input", mentions);
    }
    assert_eq!(api.redis.keys(), [""; 0]);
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
    api.delete(D).ok();
    assert_eq!((cached().status, api.delete(D).status), (404, 404));
}

#[test]
fn pages_of_any_size_give_every_name_once() {
    let api = Api::start();
    let mut names: Vec<String> = (0..300).map(|n| format!("link:{n}")).collect();
    let others = (0..2_000).map(|n| format!("user:{n}"));
    let events = names
        .iter()
        .cloned()
        .chain(others)
        .map(|name| json!({"distribution": name, "bin": "a"}));
    api.post("/v1/increments", events.collect::<Value>()).ok();
    names.sort();
    for limit in [1, 7, 300, 10_000] {
        let (mut listed, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(at) = cursor {
            let page = api
                .get(&format!(
                    "/v1/distributions?prefix=link:&limit={limit}&cursor={at}"
                ))
                .ok();
            let found: Vec<String> = serde_json::from_value(page["names"].clone()).unwrap();
            assert!(found.len() <= limit);
            listed.extend(found);
            cursor = page["cursor"].as_str().map(str::to_owned);
        }
        listed.sort();
        assert_eq!(listed, names, "with limit {limit}");
    }
    api.get("/v1/distributions?cursor=x")
        .refused(400, "invalid_input", "cursor");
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
fn deleting_each_page_while_listing_misses_no_name() {
    let api = Api::start();
    for limit in [1, 20] {
        let events = (0..500).map(|name| json!({"distribution": name, "bin": "a"}));
        api.post("/v1/increments", events.collect::<Value>()).ok();
        let mut cursor = Some(String::new());
        while let Some(at) = cursor {
            let page = api
                .get(&format!("/v1/distributions?limit={limit}&cursor={at}"))
                .ok();
            for name in page["names"].as_array().unwrap() {
                api.delete(&format!("/v1/distributions/{}", name.as_str().unwrap()))
                    .ok();
            }
            cursor = page["cursor"].as_str().map(str::to_owned);
        }
        assert_eq!(api.redis.keys(), [""; 0], "with limit {limit}");
    }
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
