//! Flags, variables, the config file and the log.

use std::fs;

use serde_json::{Value, json};

use crate::common::*;
use crate::support::{Http, Redis, Server, wait_until};

fn policy_of_new(http: &Http, name: &str) -> Value {
    http.post(&format!("/v1/distributions/{name}/increments"), ONE)
        .ok();
    http.get(&format!("/v1/distributions/{name}/policy")).ok()
}

#[test]
fn flags_beat_variables_which_beat_the_file_and_rules_come_on_top() {
    let (redis, dir) = (Redis::start(), tempfile::tempdir().unwrap());
    let file = dir.path().join("config.toml");
    let config = format!(
        r#"
        redis_url = "{}"
        redis_timeout = 60
        key_prefix = "file:"
        half_life = "3h"
        max_bins = 30
        prune = true
        decay = "expected"

        [[policy]]
        match = "link:*:geo"
        max_bins = 7

        [[policy]]
        match = "link:?:*"
        max_bins = 8
        decay = "poisson"
        "#,
        redis.url()
    );
    fs::write(&file, config).unwrap();
    let mut command = serve_command(&["--half-life=1m"]);
    command
        .env("FORGETTABLE_CONFIG", &file)
        .env("FORGETTABLE_HALF_LIFE", "2h");
    command
        .env("FORGETTABLE_MAX_BINS", "20")
        .env("FORGETTABLE_PRUNE", "false");
    // As container tools set a variable that was left open.
    let server = Server::run(command.env("FORGETTABLE_REDIS_URL", ""));
    for (name, max_bins, decay) in [
        ("other", 20, "expected"),
        ("link:1:geo", 7, "expected"),
        ("link:1:device", 8, "poisson"),
        ("link:12:device", 20, "expected"),
    ] {
        let policy = policy_of_new(&server, name);
        let fields = ["half_life", "prune", "max_bins", "decay"].map(|field| &policy[field]);
        assert_eq!(
            json!(fields),
            json!(["1m", false, max_bins, decay]),
            "{name}"
        );
    }
    assert!(redis.keys().contains(&"file:d:{other}".to_owned()));
}

#[test]
fn none_turns_off_an_expiry_or_a_baseline_in_a_flag_a_rule_or_a_request() {
    let (redis, dir) = (Redis::start(), tempfile::tempdir().unwrap());
    let file = dir.path().join("config.toml");
    let config = r#"
        expire_after = "7d"
        baseline_half_life = "never"

        [[policy]]
        match = "kept"
        half_life = "never"
        expire_after = "none"
        baseline_half_life = "none"
    "#;
    fs::write(&file, config).unwrap();
    let config = format!("--config={}", file.display());
    let optional = |policy: Value| json!([policy["expire_after"], policy["baseline_half_life"]]);

    let server = serve(&redis.url(), &[PATIENT, &config]);
    assert_eq!(
        optional(policy_of_new(&server, "kept")),
        json!([null, null])
    );
    assert_eq!(
        optional(policy_of_new(&server, "a")),
        json!(["7d", "never"])
    );
    let off = r#"{"expire_after": "never", "baseline_half_life": "none"}"#;
    let changed = server.put("/v1/distributions/a/policy", off).ok();
    assert_eq!(optional(changed), json!([null, null]));

    let server = serve(&redis.url(), &[PATIENT, &config, "--expire-after=none"]);
    assert_eq!(
        optional(policy_of_new(&server, "b")),
        json!([null, "never"])
    );
}

#[test]
fn settings_that_cannot_work_are_named() {
    let dir = tempfile::tempdir().unwrap();
    let complaint = |flags: &[&str]| refusal(serve_command(flags).env("XDG_DATA_HOME", dir.path()));
    for (flag, mentions) in [
        ("--half-life=10ms", "half-life"),
        ("--max-bins=1000001", "max_bins"),
        ("--key-prefix={a}", "brace"),
        ("--sentinel-master=main", "--redis-url"),
        ("--wait-replicas=1", "no replicas"),
        ("--cors-origin=example.com", "--cors-origin"),
        ("--allow-host=https://example.com", "--allow-host"),
        ("--threads=0", "from 1 to 1024"),
        ("--max-connections=0", "above 0"),
        ("--config=missing.toml", "missing.toml"),
    ] {
        let said = complaint(&[flag]);
        assert!(said.contains(mentions), "{said}");
    }
    let file = dir.path().join("config.toml");
    for (config, mentions) in [
        ("halflife = \"1h\"", "halflife"),
        ("halflife = \"1h\"", "`half_life`"),
        ("pinned = true", "unknown field `pinned`"),
        ("threads = 2\nwatch = \"soon\"", "line 2"),
        ("[[token]]\ncan = ['read']", "token_env"),
        ("[[token]]\ntoken = 'a'\ncan = []", "read, feed or write"),
        (
            "[[token]]\ntoken_env = 'UNSET_1'\ncan = ['read']",
            "UNSET_1",
        ),
        (
            "[[token]]\ntoken = 'a'\ncan = ['read']\nmatch = ''",
            "empty",
        ),
        (
            "[[token]]\ntoken = 'a'\ncan = ['read']\nmach = 'a*'",
            "mach",
        ),
        ("[[policy]]\nprune = true", "match"),
        ("[[policy]]\nmatch = \"a*\"\nprun = true", "prun"),
        ("[[policy]]\nmatch = \"a*\"\nmax_bins = 0", "\"a*\""),
    ] {
        fs::write(&file, config).unwrap();
        let said = complaint(&["--config", file.to_str().unwrap()]);
        assert!(said.contains(mentions), "{said}");
    }
}

#[test]
fn a_misspelt_variable_is_warned_of_without_its_value() {
    let redis = Redis::start();
    let misspelt = [
        ("FORGETTABLE_WRITE_TOKN", "FORGETTABLE_WRITE_TOKEN"),
        ("FORGETTABLE_HALFLIFE", "FORGETTABLE_HALF_LIFE"),
        ("FORGETTABLE_REDIS", "FORGETTABLE_REDIS_URL"),
        ("forgettable_prune", "FORGETTABLE_PRUNE"),
    ];
    let others = ["URL", "TOKEN", "PORT", "SERVICE_HOST", "PORT_8080_TCP"];
    let mut command = serve_command(&[PATIENT, "--allow-open"]);
    command
        .envs(misspelt.map(|(name, _)| (name, "sesame")))
        .envs(others.map(|name| (format!("FORGETTABLE_{name}"), "1")))
        .env("FORGETTABLE_REDIS_URL", redis.url());
    let log = Server::run(&mut command).log();
    for (name, meant) in misspelt {
        let warning = format!("{name:?} is not a setting; did you mean {meant}?");
        assert!(log.contains(&warning), "{log}");
    }
    assert_eq!(
        log.matches("WARN the variable").count(),
        misspelt.len(),
        "{log}"
    );
    assert!(!log.contains("sesame"));
}

#[test]
fn a_json_log_has_one_object_a_line() {
    let mut redis = Redis::start();
    let mut server = serve(&redis.url(), &["--log-format=json", "--log-level=debug"]);
    server.get(D);
    redis.kill();
    wait_until("the outage is logged", || {
        server.log().contains("Redis is unavailable")
    });
    assert!(server.terminate().success());
    let log = server.log();
    let entries: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        entries
            .iter()
            .all(|entry| entry["timestamp"].is_string() && entry["message"].is_string())
    );
    assert!(
        entries
            .iter()
            .any(|entry| entry["route"] == "/v1/distributions/{name}" && entry["status"] == 404)
    );
    assert!(
        entries
            .iter()
            .any(|entry| entry["level"] == "ERROR" && entry["cause"].is_string())
    );
}

#[test]
fn a_list_in_a_variable_replaces_the_files_and_its_empty_entries_are_ignored() {
    let redis = Redis::start();
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("config.toml");
    fs::write(&file, "redis_url = 'not a URL'\ncors_origin = 'no origin'").unwrap();
    let mut command = serve_command(&[PATIENT, "--config", file.to_str().unwrap()]);
    command.env("FORGETTABLE_REDIS_URL", format!(",{},", redis.url()));
    command.env("FORGETTABLE_CORS_ORIGIN", "*");
    Server::run(&mut command).post(ADD, ONE).ok();
    assert_eq!(redis.keys(), ["ft:d:{d}"]);
}
