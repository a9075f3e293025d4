//! `import --from`.

use std::collections::BTreeMap;
use std::f64::consts::LN_2;
use std::fs::File;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use crate::support::http::encode;
use crate::support::{Api, Redis, START, assert_close, forgettable};

fn import(api: &Api, source: &Redis, database: u8, flags: &[&str]) -> Output {
    let source = format!("{}/{database}", source.url());
    let mut command = forgettable();
    command.args(["import", "--json", "--url", &api.url, "--source", &source]);
    command.args(flags).output().unwrap()
}

#[track_caller]
fn report(output: Output) -> Value {
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
fn assert_counts(api: &Api, name: &str, expected: &[(&str, f64)], tolerance: f64) {
    let read = api
        .get(&format!(
            "/v1/distributions/{}?decay=expected",
            encode(name)
        ))
        .ok();
    assert_eq!(read["bin_count"], expected.len(), "{read}");
    for (bin, (name, count)) in read["bins"].as_array().unwrap().iter().zip(expected) {
        assert_eq!(bin["bin"], *name);
        assert_close(bin["count"].as_f64().unwrap(), *count, tolerance);
    }
}

fn contents(redis: &Redis) -> BTreeMap<String, (Vec<u8>, i64)> {
    let whole = |key: &str| {
        (
            redis.command(&["DUMP", key]),
            redis.command(&["PEXPIRETIME", key]),
        )
    };
    redis
        .keys()
        .into_iter()
        .map(|key| (key.clone(), whole(&key)))
        .collect()
}

#[test]
fn goforgets_counts_and_times_are_copied_and_the_rest_reported() {
    let (api, source) = (Api::start(), Redis::on_port(&[]));
    source.run("ZADD pets 900 cat 300 dog -4 owed");
    source.run(&format!(
        "MSET pets._T {} pets._Z 1196 stray._Z 4 note hello",
        START - 100.0
    ));
    source.run("EXPIRE pets 100000");
    source.run("ZADD timeless 1 a");
    source.run(&format!("ZADD long 1 {}", "x".repeat(3_000)));
    source.run(&format!("SET long._T {START}"));
    source.run("LPUSH queue job");
    let before = contents(&source);

    for _ in 0..2 {
        let done = report(import(
            &api,
            &source,
            0,
            &["--from", "goforget", "--default-rate", "2"],
        ));
        let skipped = done["skipped"].as_array().unwrap().iter();
        let mut skipped: Vec<&str> = skipped.map(|one| one["key"].as_str().unwrap()).collect();
        skipped.sort();
        assert_eq!(skipped, ["long", "note", "queue", "stray._Z", "timeless"]);
        assert_eq!(done["distributions"], 1);
        assert_counts(&api, "pets", &[("cat", 700.0), ("dog", 100.0)], 0.0);
    }
    assert_eq!(contents(&source), before);

    report(import(
        &api,
        &source,
        0,
        &["--from", "goforget", "--half-life", "100s"],
    ));
    assert_counts(&api, "pets", &[("cat", 450.0), ("dog", 150.0)], 1e-9);
    let elsewhere = import(&api, &source, 7, &["--from", "goforget"]);
    assert_eq!(elsewhere.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&elsewhere.stderr).contains("database number"));
}

#[test]
fn pyforgets_counts_go_on_fading_from_their_own_time() {
    let (api, source) = (Api::start(), Redis::on_port(&[]));
    for number in 0..1_200 {
        source.run(&format!("ZADD d{number} 1000 a 2 b"));
        source.run(&format!(
            "MSET d{number}_t {} d{number}_z 1002",
            START - 50.0
        ));
    }
    let done = report(import(&api, &source, 0, &["--from", "pyforget"]));
    assert_eq!(
        done,
        json!({"distributions": 1_200, "catalogs": 0, "skipped": []})
    );
    assert_counts(
        &api,
        "d1199",
        &[("a", 1_000.0 / 1f64.exp()), ("b", 2.0 / 1f64.exp())],
        1e-9,
    );
}

#[test]
fn a_forgetsy_delta_becomes_a_distribution_with_a_baseline() {
    let (api, source) = (Api::start(), Redis::on_port(&[]));
    let then = START - 1_000.0;
    source.run(&format!(
        "ZADD app:follows 80 ann 20 bob 1000 _t {then} _last_decay"
    ));
    source.run(&format!(
        "ZADD app:follows_2t 90 ann 110 bob 2000 _t {then} _last_decay"
    ));
    source.run(&format!("ZADD app:lone_2t 1000 _t {then} _last_decay"));
    source.run("ZADD elsewhere 1 a");
    let done = report(import(
        &api,
        &source,
        0,
        &["--from", "forgetsy", "--namespace", "app"],
    ));
    assert_eq!(
        (&done["distributions"], &done["skipped"][0]["key"]),
        (&json!(2), &json!("elsewhere"))
    );

    assert_counts(
        &api,
        "follows",
        &[("ann", 80.0 / 1f64.exp()), ("bob", 20.0 / 1f64.exp())],
        1e-9,
    );
    assert_counts(&api, "lone_2t", &[], 0.0);
    let riser = api.get("/v1/distributions/follows/trending").ok()["bins"][0].take();
    assert_eq!(riser["bin"], "ann");
    assert_close(riser["baseline_p"].as_f64().unwrap(), 0.45, 1e-9);
}

/// Loads a dump that the real program wrote, and imports it with the clock at its time.
fn imported_fixture(program: &str, database: u8, flags: &[&str]) -> Api {
    let folder =
        std::env::var("FORGETTABLE_TEST_LEGACY").expect("FORGETTABLE_TEST_LEGACY is not set");
    let (api, source) = (Api::start(), Redis::on_port(&[]));
    let mut load = Command::new("redis-cli");
    load.args(["-h", "127.0.0.1", "-p", &source.port().to_string()])
        .stdout(Stdio::null());
    assert!(
        load.stdin(File::open(format!("{folder}/{program}.redis")).unwrap())
            .status()
            .unwrap()
            .success()
    );
    api.clock.advance(1_798_175_732.0 - START);
    let done = report(import(
        &api,
        &source,
        database,
        &[&["--from", program], flags].concat(),
    ));
    assert_eq!(
        done,
        json!({"distributions": 3, "catalogs": 0, "skipped": []})
    );
    api
}

const CLICKS: [(&str, f64); 3] = [("/home", 120.0), ("/a b?x=1&y=2", 7.0), ("日本語", 5.0)];
const CAFE: [(&str, f64); 2] = [("crème", 12.0), ("🎉", 3.0)];

#[test]
#[ignore = "needs the recorded dumps"]
fn the_real_goforgets_dump_imports() {
    let api = imported_fixture("goforget", 1, &["--default-rate", "0.0001"]);
    let after =
        |seconds: f64| move |(bin, count): (&'static str, f64)| (bin, count - 0.0001 * seconds);
    assert_counts(
        &api,
        "colors",
        &[("red", 30.0), ("blue", 10.0), ("green", 1.0)].map(after(4.0)),
        1e-9,
    );
    assert_counts(&api, "clicks.example.com", &CLICKS.map(after(4.0)), 1e-9);
    assert_counts(&api, "café", &CAFE.map(after(3.0)), 1e-9);
}

#[test]
#[ignore = "needs the recorded dumps"]
fn the_real_pyforgets_dump_imports() {
    let api = imported_fixture("pyforget", 2, &[]);
    let after = |seconds: f64| {
        move |(bin, count): (&'static str, f64)| (bin, count * (-0.02 * seconds).exp())
    };
    assert_counts(
        &api,
        "colors",
        &[("red", 27.0), ("blue", 10.0), ("green", 1.0)].map(after(2.0)),
        1e-9,
    );
    assert_counts(&api, "clicks.example.com", &CLICKS.map(after(4.0)), 1e-9);
    assert_counts(&api, "café", &CAFE.map(after(3.0)), 1e-9);
}

#[test]
#[ignore = "needs the recorded dumps"]
fn the_real_forgetsys_dump_imports() {
    let api = imported_fixture("forgetsy", 0, &[]);
    assert_counts(
        &api,
        "colors",
        &[("red", 30.0), ("blue", 10.0), ("green", 1.0)],
        1e-4,
    );
    assert_counts(&api, "clicks.example.com", &CLICKS, 1e-4);
    assert_counts(&api, "café", &[("crème", 4.41455), ("🎉", 1.10364)], 1e-4);
    let policy = api.get("/v1/distributions/caf%C3%A9/policy").ok();
    let lifetime = |field: &str| {
        policy[field]
            .as_str()
            .unwrap()
            .trim_end_matches('s')
            .parse::<f64>()
            .unwrap()
            / LN_2
    };
    assert_close(lifetime("half_life"), 604_800.0, 1e-9);
    assert_close(lifetime("baseline_half_life"), 1_209_600.0, 1e-9);
    let trending = api
        .get("/v1/distributions/caf%C3%A9/trending?min_count=0&bottom=1")
        .ok();
    assert_eq!(trending["bins"][0]["bin"], "old");
}
