//! Export and import, and the files and keys that released versions wrote.

use std::io::Write;
use std::process::{Output, Stdio};

use serde_json::{Value, json};

use crate::stored::redis_after;
use crate::support::world::half_life;
use crate::support::{Api, Redis, START, assert_close, forgettable, wait_until};

const EXPORT_V1: &str = include_str!("../fixtures/v1/export.jsonl");
const KEYS_V1: &str = include_str!("../fixtures/v1/keys.redis");

fn command(api: &Api, arguments: &[&str], input: &[u8]) -> Output {
    let mut command = forgettable();
    command.args(arguments).args(["--url", &api.url]);
    let child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = child.unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    child.wait_with_output().unwrap()
}

/// The requests that wrote the fixtures, which ended ten minutes after the clock's start.
fn write_everything(api: &Api) {
    let policy = r#"{"half_life":"10m","baseline_half_life":"20m","decay":"expected","prune":true,"expire_after":"3650d","max_bins":500}"#;
    api.put("/v1/distributions/%7Bcaf%C3%A9%7D%25/policy", policy)
        .ok();
    api.put("/v1/distributions/empty/policy", r#"{"half_life":"never"}"#)
        .ok();
    let events = |more: Value| api.post("/v1/increments", more).ok();
    events(json!([
        {"distribution": "{café}%", "bin": "crème", "by": 80},
        {"distribution": "plain", "bin": "a", "by": 64, "at": START - 3_000.0},
    ]));
    let linear = json!({
        "distribution": "linear",
        "policy": {"decay": "linear", "linear": {"rate": 0.5, "expire_sigma": 2}},
        "counts": {"as_of": START, "exposure": 0, "written": START, "spread": 1, "overlap": 0, "bins": [["a", 1_000]]},
    });
    api.post(
        "/v1/import",
        format!(
            "{}\n{linear}\n{{\"end\":1}}",
            r#"{"format":"forgettable-export","version":1}"#
        ),
    )
    .ok();
    api.clock.advance(600.0);
    events(
        json!([{"distribution": "{café}%", "bin": "🎉", "by": 10}, {"distribution": "linear", "bin": "b", "by": 5}]),
    );
    api.with("idempotency-key", "k")
        .post(
            "/v1/distributions/plain/increments",
            r#"{"bin":"b","by":3}"#,
        )
        .ok();
    api.put("/v1/catalogs/videos", "{\"id\":\"v1\",\"category\":\"music\",\"score\":2.5,\"data\":{\"t\":\n\"é\"}} {\"id\":\"v2\"}").ok();
    api.get("/v1/catalogs/videos/feed?viewer=ann&exclude=v2")
        .ok();
}

/// Checks that everything in the fixtures is there, and still works.
#[track_caller]
fn assert_everything(api: &Api) {
    let cafe = "%7Bcaf%C3%A9%7D%25";
    let assert_counts = |name: &str, counts: &[(&str, f64)]| {
        let read = api
            .get(&format!("/v1/distributions/{name}?decay=expected"))
            .ok();
        assert_eq!(read["bin_count"], counts.len());
        for (bin, (name, count)) in read["bins"].as_array().unwrap().iter().zip(counts) {
            assert_eq!(bin["bin"], *name);
            assert_close(bin["count"].as_f64().unwrap(), *count, 1e-12);
        }
    };
    assert_counts(cafe, &[("crème", 40.0), ("🎉", 10.0)]);
    assert_counts("plain", &[("a", 32.0), ("b", 3.0)]);
    assert_counts("linear", &[("a", 700.0), ("b", 5.0)]);
    assert_counts("empty", &[]);
    let policy = json!({"half_life": "10m", "baseline_half_life": "20m", "decay": "expected",
        "prune": true, "expire_after": "3650d", "max_bins": 500,
        "pinned": true, "watch": null, "grace": null, "keep_history": "1d", "once_per": null});
    assert_eq!(
        api.get(&format!("/v1/distributions/{cafe}/policy")).ok(),
        policy
    );
    let riser = api.get(&format!("/v1/distributions/{cafe}/trending")).ok()["bins"][0].take();
    assert_close(
        riser["baseline_p"].as_f64().unwrap(),
        10.0 / (10.0 + 80.0 / 2f64.sqrt()),
        1e-12,
    );
    let item = json!({"id": "v1", "category": "music", "score": 2.5, "data": {"t": "é"}});
    assert_eq!(
        api.get("/v1/catalogs/videos/feed?exclude=v2").ok()["items"],
        json!([item])
    );
    assert_eq!(api.get("/v1/catalogs/videos").ok()["items"], 2);

    api.clock.advance(600.0);
    api.post(
        &format!("/v1/distributions/{cafe}/increments"),
        r#"{"bin":"🎉"}"#,
    )
    .ok();
    assert_counts(cafe, &[("crème", 20.0), ("🎉", 6.0)]);
}

fn ten_minutes_on(redis: Redis) -> Api {
    let api = Api::start_with(redis, |config| config, Default::default());
    api.clock.advance(600.0);
    api
}

#[test]
fn the_keys_of_format_1_open() {
    let api = ten_minutes_on(redis_after(KEYS_V1.as_bytes()));
    let again = api.with("idempotency-key", "k").post(
        "/v1/distributions/plain/increments",
        r#"{"bin":"b","by":3}"#,
    );
    assert_eq!(again.ok()["repeated"], 1);
    assert_eq!(
        api.get("/v1/catalogs/videos/feed?viewer=ann").ok()["items"],
        json!([{"id": "v2", "score": 1.0}])
    );
    assert_everything(&api);
}

#[test]
fn an_export_of_version_1_opens() {
    let api = ten_minutes_on(Redis::start());
    assert!(
        command(&api, &["import", "-"], EXPORT_V1.as_bytes())
            .status
            .success()
    );
    assert_everything(&api);
}

#[test]
fn an_export_imports_whole_and_twice_is_harmless() {
    let (from, to) = (Api::start(), ten_minutes_on(Redis::start()));
    write_everything(&from);
    let wide = (0..6_000).map(|bin| json!({"bin": bin, "by": 1 + bin}));
    from.post("/v1/distributions/wide/increments", wide.collect::<Value>())
        .ok();
    let many = (0..700).map(|name| json!({"distribution": format!("user:{name}"), "bin": "a"}));
    from.post("/v1/increments", many.collect::<Value>()).ok();
    let export = command(&from, &["export"], b"").stdout;

    to.post(
        "/v1/distributions/plain/increments",
        r#"{"bin":"replaced"}"#,
    )
    .ok();
    let mut zipped = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    zipped.write_all(&export).unwrap();
    for input in [export, zipped.finish().unwrap()] {
        let report = command(&to, &["import", "-"], &input).stdout;
        assert_eq!(report, b"imported 705 distributions and 1 catalog\n");
    }
    for path in ["wide?decay=expected", "%7Bcaf%C3%A9%7D%25/policy"] {
        let path = format!("/v1/distributions/{path}");
        assert_eq!(to.get(&path).ok(), from.get(&path).ok());
    }
    let surprise = |api: &Api| {
        let trending = api
            .get("/v1/distributions/%7Bcaf%C3%A9%7D%25/trending")
            .ok();
        trending["bins"][0]["surprise"].as_f64().unwrap() * trending["rate"].as_f64().unwrap()
    };
    assert_close(surprise(&to), surprise(&from), 1e-9);
    assert_everything(&to);
    assert!(to.redis.command::<i64>(&["TTL", "ft:b:{%7Bcafé%7D%25}"]) > 0);
    assert!(to.redis.keys().iter().all(|key| !key.starts_with("ft:s:")));

    let users = command(&from, &["export", "--prefix", "user:69"], b"").stdout;
    assert!(users.ends_with(b"{\"end\":11}\n"));
}

#[test]
fn a_damaged_export_is_refused_before_anything_is_written() {
    let api = ten_minutes_on(Redis::start());
    let lines: Vec<&str> = EXPORT_V1.lines().collect();
    let last = lines.len() - 1;
    for (export, mentions) in [
        (lines[..last].join("\n"), "cut short"),
        (EXPORT_V1[..EXPORT_V1.len() - 30].to_owned(), "cut short"),
        (
            [&lines[..2], &lines[3..]].concat().join("\n"),
            "counts 5 records",
        ),
        (EXPORT_V1.repeat(2), "one export at a time"),
        (
            EXPORT_V1.replace("\"version\":1", "\"version\":2"),
            "upgrade",
        ),
        (EXPORT_V1.replace("[\"b\",", "[\"a\","), "comes twice"),
        (EXPORT_V1.replace("\"score\":2.5", "\"score\":-1"), "line 6"),
        ("bin,count\n".to_owned(), "not written by"),
        (String::new(), "empty"),
    ] {
        api.post("/v1/import", &export)
            .refused(400, "invalid_input", mentions);
        let output = command(&api, &["import", "-"], export.as_bytes());
        assert_eq!(output.status.code(), Some(1));
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(mentions),
            "{output:?}"
        );
    }
    assert_eq!(api.redis.keys(), [""; 0]);
}

#[test]
fn an_export_that_cannot_be_finished_fails_and_says_why() {
    let api = Api::start();
    write_everything(&api);
    api.redis.run("SET ft:c:{intruder} x");
    let output = command(&api, &["export"], b"");
    assert_eq!(output.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("intruder"),
        "{output:?}"
    );
    assert!(!String::from_utf8_lossy(&output.stdout).contains("\"end\""));
}

#[test]
fn a_baseline_that_outlived_its_distribution_is_exported() {
    let policy = half_life("1h")
        .prune(true)
        .baseline_half_life(Some("30d".parse().unwrap()));
    let start = || {
        Api::start_with(
            Redis::start(),
            |config| config.default_policy(policy),
            Default::default(),
        )
    };
    let (from, to) = (start(), start());
    from.post(
        "/v1/distributions/d/increments",
        json!({"bin": "old", "by": 600, "at": START - 30.0 * 86_400.0}),
    )
    .ok();
    assert_eq!(from.get("/v1/distributions/d").status, 404);
    wait_until("the dead key expires", || from.redis.keys() == ["ft:b:{d}"]);

    to.post("/v1/import", from.get("/v1/export").text).ok();
    to.post(
        "/v1/distributions/d/increments",
        r#"{"bin":"new","by":100}"#,
    )
    .ok();
    let riser = to.get("/v1/distributions/d/trending").ok()["bins"][0].take();
    assert_close(riser["baseline_p"].as_f64().unwrap(), 0.25, 1e-9);
}

#[test]
fn a_name_that_cannot_be_replaced_stops_an_import_before_it_begins() {
    let api = ten_minutes_on(Redis::start());
    api.redis.run("SET ft:c:{videos} theirs");
    api.post("/v1/import", EXPORT_V1)
        .refused(409, "foreign_value", "videos");
    assert_eq!(api.redis.keys(), ["ft:c:{videos}"]);
}

#[test]
fn another_instance_sees_an_import_that_changes_only_the_name_of_a_bin() {
    let api = Api::start();
    let by = |bin| if bin == 0 { 1e15 } else { 1.0 };
    let wide = (0..5_000).map(|bin| json!({"bin": format!("b{bin}"), "by": by(bin)}));
    api.post("/v1/distributions/d/increments", wide.collect::<Value>())
        .ok();
    let (export, reader) = (api.get("/v1/export").text, api.another());
    for name in ["first", "second"] {
        api.post(
            "/v1/import",
            export.replace("\"b0\"", &format!("\"{name}\"")),
        )
        .ok();
        let sample = reader.get("/v1/distributions/d/sample?k=1&seed=1").ok();
        assert_eq!(sample["bins"][0]["bin"], name);
    }
}
