//! The bodies of increments, and their errors.

use serde_json::json;

use crate::reads::{ADD, D, counts};
use crate::support::http::encode;
use crate::support::{Api, START, assert_close};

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
    let lines = "{\"bin\":\"a\"}\n{\"bin\":\"cut\n{\"bin\":\"a\",\"by\":-1}\n{\"bin\":\"a\"\n{\"bin\":\"b\"}";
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
