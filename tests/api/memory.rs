//! The accounting of the memory budget. `benches/ratios/memory.rs` measures what the process takes.

use std::io::{Read, Write};
use std::net::TcpStream;

use forgettable::http::Options;
use serde_json::json;

use crate::support::{Api, Http, Redis, Server, forgettable, wait_until};

const MIB: usize = 1 << 20;
const BIG: &str = "/v1/distributions/big";

/// JSON Lines of about this size, each with a text of 2,000 bytes in `field`.
fn lines(field: &str, mib: usize) -> String {
    let line = |n| format!("{{\"{field}\":\"{n:x<2000}\"}}\n");
    (0..mib * 512).map(line).collect()
}

fn catalog(mib: usize) -> String {
    let item = |id| format!("{{\"id\":{id},\"data\":\"{}\"}}\n", "x".repeat(MIB - 99));
    (0..mib).map(item).collect()
}

fn within(api: &Api, mib: usize) -> Http {
    api.instance(|config| config.memory_bytes(mib * MIB), Options::new())
}

fn used_mib(http: &Http) -> f64 {
    http.metric("memory_used_bytes") / MIB as f64
}

fn wait_until_all_is_given_back(http: &Http) {
    wait_until("only caches hold memory", || {
        http.metric("memory_used_bytes") == http.metric("memory_cached_bytes")
    });
}

/// A client that reads the status of its answer and no more; `None` if that is a 503.
fn stalled_reader(http: &Http, path: &str) -> Option<TcpStream> {
    let (mut stream, mut status) = (TcpStream::connect(http.address()).unwrap(), [0; 12]);
    write!(stream, "GET {path} HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    stream.read_exact(&mut status).unwrap();
    assert!(
        matches!(&status[9..], b"200" | b"503"),
        "{path}: {status:?}"
    );
    status.ends_with(b"200").then_some(stream)
}

#[test]
fn stalled_readers_fill_the_budget_while_small_requests_go_on() {
    let api = Api::start();
    api.post(&format!("{BIG}/increments"), lines("bin", 14))
        .ok();
    api.put("/v1/catalogs/c", json!({"id": 1})).ok();
    let patient = Options::new().request_timeout(std::time::Duration::from_secs(600));
    let http = api.instance(|config| config.memory_bytes(48 * MIB), patient);
    let readers: Vec<_> = (0..4).filter_map(|_| stalled_reader(&http, BIG)).collect();
    assert_eq!(readers.len(), 2);
    assert!((28.0..42.0).contains(&used_mib(&http)));
    assert_eq!(http.metric("memory_refusals_total"), 2.0);
    assert_eq!(http.metric("memory_budget_bytes"), (48 * MIB) as f64);

    let refusal = http.post("/v1/distributions/other/increments", lines("bin", 7));
    refusal.refused(503, "unavailable", "--memory-mib");
    assert_eq!(refusal.header("retry-after"), Some("1"));
    assert_eq!(http.get("/v1/distributions/other").status, 404);
    http.post("/v1/distributions/other/increments", json!({"bin": "a"}))
        .ok();
    for path in [
        "/v1/distributions/other",
        "/v1/distributions/big?top=10",
        "/v1/catalogs/c/feed?record=false",
    ] {
        http.get(path).ok();
    }

    drop(readers);
    wait_until_all_is_given_back(&http);
    http.post("/v1/distributions/other/increments", lines("bin", 7))
        .ok();
}

#[test]
fn every_kind_of_large_answer_counts_until_it_is_sent() {
    let api = Api::start();
    api.post(&format!("{BIG}/increments"), lines("bin", 11))
        .ok();
    api.put("/v1/catalogs/c", catalog(11)).ok();
    let (roomy, tight) = (within(&api, 256), within(&api, 8));
    for path in [
        BIG,
        "/v1/distributions/big/sample?k=10000",
        "/v1/distributions/big/compare?to=big&min_count=0",
        "/v1/snapshot?name=big",
        "/v1/snapshot/prometheus?name=big",
        "/v1/catalogs/c/feed?record=false",
        "/v1/export?prefix=big",
        "/v1/export?prefix=c",
    ] {
        let reader = stalled_reader(&roomy, path).unwrap();
        wait_until(path, || {
            used_mib(&roomy) - roomy.metric("memory_cached_bytes") / MIB as f64 > 10.0
        });
        drop(reader);
        wait_until_all_is_given_back(&roomy);

        let refusal = tight.get(path).text;
        assert!(refusal.contains("--memory-mib"), "{path}: {refusal:.200}");
        wait_until_all_is_given_back(&tight);
    }
}

#[test]
fn a_streamed_answer_is_the_same_as_one_that_is_encoded_whole() {
    let api = Api::start();
    api.post(
        &format!("{BIG}/increments"),
        lines("bin", 13) + r#"{"bin": "\"é\"", "by": 2.5}"#,
    )
    .ok();
    for query in ["decay=expected", "decay=expected&top=5000"] {
        let streamed = api.get(&format!("{BIG}?{query}"));
        assert_eq!(streamed.header("transfer-encoding"), Some("chunked"));
        let whole = api.get(&format!("/v1/snapshot?name=big&{query}")).text;
        assert!(whole == format!("{{\"distributions\":[{}]}}", streamed.text));
    }
}

#[test]
fn a_body_counts_with_its_parsed_form() {
    let api = Api::start();
    let tight = within(&api, 8);
    let many = |line: fn(usize) -> String| (0..60_000).map(line).collect::<String>();
    api.put("/v1/catalogs/c", many(|n| format!("{{\"id\":{n}}}")))
        .ok();
    for (method, path, body) in [
        (
            "POST",
            "/v1/distributions/d/increments",
            many(|n| format!("{{\"bin\":{n}}}")),
        ),
        (
            "POST",
            "/v1/increments?on_invalid=skip",
            many(|_| "{}".into()),
        ),
        ("PUT", "/v1/catalogs/d", many(|n| format!("{{\"id\":{n}}}"))),
        (
            "POST",
            "/v1/catalogs/c/feed",
            json!({"exclude": vec![1; 100_000]}).to_string(),
        ),
        ("POST", "/v1/import", api.get("/v1/export").text),
    ] {
        assert!(body.len() < 2 * MIB);
        tight
            .send(method, path, body)
            .refused(413, "too_large", "--memory-mib");
    }
    assert_eq!(api.redis.keys(), ["ft:c:{c}", "ft:n:{catalogs}"]);
    wait_until_all_is_given_back(&tight);
}

#[test]
fn an_export_of_names_that_fit_only_one_at_a_time_is_whole() {
    let api = Api::start();
    for name in ["a", "b", "c"] {
        api.put(&format!("/v1/catalogs/{name}"), catalog(2)).ok();
    }
    let export = within(&api, 8).get("/v1/export").text;
    assert_eq!(export.lines().last(), Some(r#"{"end":3}"#));
}

#[test]
fn cached_catalogs_count_and_give_way_to_a_request() {
    let api = Api::start();
    api.put("/v1/catalogs/c", catalog(8)).ok();
    let http = within(&api, 16);
    http.get("/v1/catalogs/c").ok();
    assert!((7.9..8.1).contains(&used_mib(&http)));
    http.put("/v1/catalogs/d", catalog(6)).ok();
    assert_eq!(used_mib(&http), 0.0);
    assert_eq!(http.get("/v1/catalogs/c").ok()["items"], 8);
}

#[test]
fn cached_readings_count_once_with_their_answers_and_give_way_to_a_request() {
    let api = Api::start();
    api.post(&format!("{BIG}/increments"), lines("bin", 3)).ok();
    let http = within(&api, 16);
    http.get(&format!("{BIG}?max_age=1h")).ok();
    wait_until_all_is_given_back(&http);
    // The reading and its JSON, whose buffer may be half empty.
    assert!((6.0..10.0).contains(&used_mib(&http)));
    http.put("/v1/catalogs/d", catalog(6)).ok();
    assert_eq!(http.metric("memory_evictions_total"), 1.0);
    assert_eq!(http.metric("memory_cached_bytes"), 0.0);
}

#[test]
fn a_scan_with_no_room_is_refused_at_its_first_page() {
    let api = Api::start();
    api.post(&format!("{BIG}/increments"), lines("bin", 11))
        .ok();
    api.redis.run("CONFIG RESETSTAT");
    within(&api, 8)
        .get(BIG)
        .refused(413, "too_large", "--memory-mib");
    let statistics: String = api.redis.command(&["INFO", "commandstats"]);
    assert!(
        statistics.contains("cmdstat_zscan:calls=1,"),
        "{statistics}"
    );
}

#[test]
fn the_old_programs_routes_keep_to_the_budget() {
    let redis = Redis::start();
    let url = redis.url();
    let goforget = ["goforget", "-http=127.0.0.1:0", "-redis-uri", &url];
    let pyforget = [
        "pyforget",
        "-port=0",
        "--listen=127.0.0.1",
        "--redis-url",
        &url,
    ];
    for (arguments, path) in [
        (&goforget[..], "/dist?distribution=big"),
        (&pyforget, "/dist?key=big"),
    ] {
        let server = Server::run(
            forgettable()
                .args(arguments)
                .env("FORGETTABLE_MEMORY_MIB", "16"),
        );
        server
            .post(&format!("{BIG}/increments"), lines("bin", 4))
            .ok();
        let refusal = server.get(path);
        assert!(
            refusal.status >= 400 && refusal.text.contains("--memory-mib"),
            "{path}: {:.200}",
            refusal.text
        );
        wait_until_all_is_given_back(&server);
    }
}
