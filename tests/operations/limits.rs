//! Each limit of the interface: at it, just over, and far over.

use std::io::Write;

use serde_json::json;

use crate::common::*;
use crate::support::{Api, Http, Redis, START, Server};

const MIB: usize = 1 << 20;
const CATALOG: &str = "/v1/catalogs/c";
const FEED: &str = "/v1/catalogs/c/feed";

#[test]
fn lengths() {
    let api = Api::start();
    // Bytes, not characters.
    let text = |bytes: usize| "é".repeat(bytes / 2) + &"x".repeat(bytes % 2);
    let event = |name: &str, bin: &str| {
        api.post("/v1/increments", json!({"distribution": name, "bin": bin}))
    };
    let item = |id: &str, category: &str| api.put(CATALOG, json!({"id": id, "category": category}));
    for over in [1, MIB] {
        event(&text(512 + over), "a").refused(400, "invalid_input", "512");
        event("d", &text(2_048 + over)).refused(400, "invalid_input", "2048");
        item(&text(512 + over), "a").refused(400, "invalid_input", "512");
        let reply = item("a", &text(512 + over));
        reply.refused(400, "invalid_input", "512");
        assert!(reply.text.len() < 1_000, "the input is not echoed");
    }
    let in_path = |bytes| {
        api.post(
            &format!("/v1/distributions/{}/increments", "x".repeat(bytes)),
            ONE,
        )
    };
    in_path(513).refused(400, "invalid_input", "512");
    in_path(50_000).refused(400, "invalid_input", "512");
    assert!(api.redis.keys().is_empty());
    in_path(512).ok();
    event(&text(512), &text(2_048)).ok();
    item(&text(512), &text(512)).ok();
}

#[test]
fn amounts_times_and_half_lives() {
    let api = Api::start();
    let event = |field: &str, value: f64| api.post(ADD, json!({"bin": "a", field: value}));
    for by in [0.000_99, 1.000_001e15, -1.0, 1e308] {
        event("by", by).refused(400, "invalid_input", "by");
    }
    for at in [-1.0, -1e300, START + 301.0, 1e300] {
        event("at", at).refused(400, "invalid_input", "");
    }
    event("at", START * 1e3).refused(400, "invalid_input", "milliseconds");
    let half_life = |value| api.put(&format!("{D}/policy"), json!({"half_life": value}));
    for value in [json!(0.999), json!(0), json!(-1), json!(1e300)] {
        half_life(value).refused(400, "invalid_input", "");
    }
    assert!(api.redis.keys().is_empty());
    for (field, value) in [
        ("by", 0.0),
        ("by", 0.001),
        ("by", 1e15),
        ("at", 1.0),
        ("at", START + 300.0),
    ] {
        event(field, value).ok();
    }
    half_life(json!("1s")).ok();
    half_life(json!("never")).ok();
}

#[test]
fn k_and_exclude() {
    let api = Api::start();
    api.post(ADD, ONE).ok();
    api.put(CATALOG, items(10_001)).ok();
    let feed_length = |body| api.post(FEED, body).ok()["items"].as_array().unwrap().len();
    assert_eq!(feed_length(json!({"k": 1})), 1);
    assert_eq!(feed_length(json!({"k": 10_000})), 10_000);
    api.get(&format!("{D}/sample?k=10000")).ok();
    for k in ["0", "10001", "1000000000000", "99999999999999999999999"] {
        api.get(&format!("{FEED}?k={k}"))
            .refused(400, "invalid_input", "k");
        api.get(&format!("{D}/sample?k={k}"))
            .refused(400, "invalid_input", "k");
    }
    let excluding =
        |count| json!({"exclude": (0..count).map(|n| format!("item{n}")).collect::<Vec<_>>()});
    assert_eq!(feed_length(excluding(10_000)), 1);
    for count in [10_001, 200_000] {
        api.post(FEED, excluding(count))
            .refused(400, "invalid_input", "exclude");
    }
}

/// Valid JSON Lines of exactly this size.
fn padded(line: &str, bytes: usize) -> String {
    line.to_owned() + &" ".repeat(bytes - line.len())
}

#[test]
fn events_and_bytes_in_a_request() {
    let api = Api::start();
    for events in [100_001, 2_000_000] {
        api.post(ADD, ONE.repeat(events))
            .refused(413, "too_large", "100,000");
    }
    api.post(ADD, padded(ONE, 32 * MIB + 1))
        .refused(413, "too_large", "32 MiB");
    assert!(api.redis.keys().is_empty());
    api.post(ADD, ONE.repeat(100_000)).ok();
    api.post(ADD, padded(ONE, 32 * MIB)).ok();
    assert_eq!(total(&api, "d"), 100_001.0);
}

/// The answer comes although no byte of the body was sent.
#[test]
fn a_body_announced_as_too_large_is_refused_unread() {
    let api = Api::start();
    for (method, path, bytes) in [
        ("POST", ADD, 32 * MIB + 1),
        ("POST", "/v1/increments", 1 << 40),
        ("PUT", CATALOG, 256 * MIB + 1),
        ("POST", "/v1/catalogs/c/items", 1 << 40),
        ("POST", FEED, 1 << 40),
        ("POST", "/v1/import", 1 << 40),
        ("PUT", "/v1/distributions/d/policy", 1 << 40),
    ] {
        let start = head(method, path, bytes).replace("host:", "expect: 100-continue\r\nhost:");
        let answer = rest(begin(&api, &start));
        assert!(answer.starts_with("HTTP/1.1 413"), "{path}: {answer}");
    }
}

/// Sends a body that never ends, and gives the answer.
fn flood(http: &Http, start: &str, piece: &str) -> String {
    let stream = begin(http, start);
    let mut sender = stream.try_clone().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || while sender.write_all(piece.as_bytes()).is_ok() {});
        let mut status = [0; 12];
        std::io::Read::read_exact(&mut &stream, &mut status).unwrap();
        let _ = stream.shutdown(std::net::Shutdown::Both);
        String::from_utf8_lossy(&status).into_owned()
    })
}

#[test]
fn an_endless_body_or_header_is_cut_off() {
    let api = Api::start();
    let start =
        format!("POST {ADD} HTTP/1.1\r\nhost: localhost\r\ntransfer-encoding: chunked\r\n\r\n");
    let chunk = format!("{MIB:x}\r\n{}\r\n", padded(ONE, MIB));
    assert_eq!(flood(&api, &start, &chunk), "HTTP/1.1 413");
    assert_eq!(
        flood(&api, "GET / HTTP/1.1\r\nlong: ", &"x".repeat(4_096)),
        "HTTP/1.1 431"
    );
    assert!(api.redis.keys().is_empty());
}

#[test]
fn a_long_chunked_body_is_counted_with_or_without_a_temporary_directory() {
    let (redis, dir) = (Redis::start(), tempfile::tempdir().unwrap());
    let chunk = format!("{MIB:x}\r\n{}\r\n", padded(&ONE.repeat(100), MIB));
    let request = format!(
        "POST {ADD} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\
         transfer-encoding: chunked\r\n\r\n{}0\r\n\r\n",
        chunk.repeat(5)
    );
    for (temporary, counted) in [(".", 500.0), ("missing", 1_000.0)] {
        let mut command = serve_command(&["--redis-url", &redis.url(), AGES, PATIENT]);
        let server = Server::run(command.env("TMPDIR", dir.path().join(temporary)));
        let answer = rest(begin(&server, &request));
        assert!(answer.ends_with(r#"{"accepted":500}"#), "{answer}");
        assert_eq!(total(&server, "d"), counted);
        assert_eq!(dir.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn items_in_a_catalog() {
    let api = Api::start();
    let ids = |count: usize| {
        (0..count)
            .map(|n| format!("{{\"id\":{n}}}\n"))
            .collect::<String>()
    };
    api.put(CATALOG, ids(3_000_000))
        .refused(413, "too_large", "1,000,000");
    assert!(api.redis.keys().is_empty());
    assert_eq!(api.put(CATALOG, ids(1_000_000)).ok()["items"], 1_000_000);
    let add = |id: &str| api.post("/v1/catalogs/c/items", json!({"id": id}));
    add("one more").refused(413, "too_large", "1,000,000");
    add("7").ok();
    assert_eq!(api.get(FEED).ok()["remaining"], 1_000_000 - 24);
}

#[test]
#[ignore = "slow in a debug build"]
fn bytes_in_a_catalog() {
    let api = Api::start();
    let item = |id: usize| format!("{{\"id\":{id},\"data\":\"{}\"}}\n", "x".repeat(MIB - 21));
    let catalog: String = (100..356).map(item).collect();
    assert_eq!(catalog.len(), 256 * MIB);
    assert_eq!(api.put(CATALOG, catalog).ok()["items"], 256);
    api.post("/v1/catalogs/c/items", item(999))
        .refused(413, "too_large", "256 MiB");
    assert_eq!(api.get(CATALOG).ok()["items"], 256);
}
