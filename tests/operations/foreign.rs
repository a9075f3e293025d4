//! Values under our keys that something else, or a later release, wrote.

use serde_json::json;

use crate::common::{ADD, D, ONE, items, lines};
use crate::support::{Api, Redis};

/// Each a command that plants a value (`KEY` stands for the key), and the code it must get.
const ANY_KIND: [(&[&[u8]], &str); 4] = [
    (&[b"SET", b"KEY", b"theirs"], "foreign_value"),
    (&[b"RPUSH", b"KEY", b"theirs"], "foreign_value"),
    (&[b"HSET", b"KEY", b"their", b"field"], "foreign_value"),
    (
        &[b"ZADD", b"KEY", b"1", b"their", b"2", b"set"],
        "foreign_value",
    ),
];
const NEWER_SET: &[&[u8]] = &[b"ZADD", b"KEY", b"-2", b"\xff\x09later"];
const NEWER_HASH: &[&[u8]] = &[b"HSET", b"KEY", b"\xff", b"9 later"];

fn everything(redis: &Redis) -> Vec<(String, Vec<u8>, i64)> {
    let entry = |key: String| {
        let (value, expiry) = (
            redis.command(&["DUMP", &key]),
            redis.command(&["PEXPIRETIME", &key]),
        );
        (key, value, expiry)
    };
    redis.keys().into_iter().map(entry).collect()
}

fn assert_left_alone(api: &Api, key: &str, newer: &[&[u8]], requests: &[(&str, &str, &str)]) {
    for (plant, code) in ANY_KIND.into_iter().chain([(newer, "newer_format")]) {
        api.redis.run(&format!("DEL {key}"));
        let words = plant
            .iter()
            .map(|&word| if word == b"KEY" { key.as_bytes() } else { word });
        api.redis.command::<()>(&words.collect::<Vec<_>>());
        let before = everything(&api.redis);
        for (method, path, body) in requests {
            let reply = api.send(method, path, body);
            assert_eq!(
                reply.status, 409,
                "{method} {path} on {plant:?}: {}",
                reply.text
            );
            reply.refused(409, code, "left alone");
            assert_eq!(everything(&api.redis), before, "{method} {path}");
        }
    }
}

/// Events for many distributions, `d` among them.
fn to_many() -> String {
    let name = |n| {
        if n == 40 {
            "d".to_owned()
        } else {
            format!("n{n}")
        }
    };
    lines(80, |n| json!({"distribution": name(n), "bin": "a"}))
}

#[test]
fn in_place_of_a_distribution() {
    let api = Api::start();
    api.post(ADD, ONE).ok();
    let export = api.get("/v1/export").text;
    api.put("/v1/catalogs/c", items(3)).ok();
    let requests = [
        ("GET", D, ""),
        ("GET", "/v1/distributions/d/sample", ""),
        ("GET", "/v1/distributions/d/policy", ""),
        ("GET", "/v1/snapshot?name=d", ""),
        ("GET", "/v1/catalogs/c/feed?distribution=d", ""),
        ("POST", ADD, ONE),
        ("POST", "/v1/increments", &to_many()),
        ("POST", "/v1/import", &export),
        ("PUT", "/v1/distributions/d/policy", r#"{"prune":true}"#),
        ("DELETE", "/v1/distributions/d/bins/a", ""),
        ("DELETE", "/v1/distributions/d?whole=true", ""),
    ];
    assert_left_alone(&api, "ft:d:{d}", NEWER_SET, &requests);
}

#[test]
fn in_place_of_a_baseline() {
    let api = Api::start();
    api.put(
        "/v1/distributions/d/policy",
        r#"{"baseline_half_life":"7d"}"#,
    )
    .ok();
    api.post(ADD, ONE).ok();
    let requests = [
        ("GET", "/v1/distributions/d/trending", ""),
        ("POST", ADD, ONE),
        ("POST", "/v1/increments", &to_many()),
        (
            "PUT",
            "/v1/distributions/d/policy",
            r#"{"baseline_half_life":null}"#,
        ),
        ("DELETE", "/v1/distributions/d?whole=true", ""),
    ];
    assert_left_alone(&api, "ft:b:{d}", NEWER_SET, &requests);
}

#[test]
fn in_place_of_a_catalog() {
    let requests = [
        ("GET", "/v1/catalogs/c", ""),
        ("GET", "/v1/catalogs/c/feed", ""),
        ("PUT", "/v1/catalogs/c", &items(3)),
        ("POST", "/v1/catalogs/c/items", &items(3)),
        ("DELETE", "/v1/catalogs/c/items/their", ""),
        ("DELETE", "/v1/catalogs/c?whole=true", ""),
    ];
    assert_left_alone(&Api::start(), "ft:c:{c}", NEWER_HASH, &requests);
}

#[test]
fn in_place_of_a_viewer() {
    let api = Api::start();
    api.put("/v1/catalogs/c", items(3)).ok();
    let requests = [
        ("GET", "/v1/catalogs/c/feed?viewer=v", ""),
        ("DELETE", "/v1/viewers/v", ""),
    ];
    assert_left_alone(&api, "ft:v:{v}", NEWER_SET, &requests);
}
