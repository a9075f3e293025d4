//! `forgettable doctor`, on real servers that are set up well and badly.

use std::process::Command;

use serde_json::Value;

use crate::common::*;
use crate::setups::add_documented_user;
use crate::support::cluster::Cluster;
use crate::support::sentinel::Sentinels;
use crate::support::{Redis, Server, forgettable};

const DURABLE: [&str; 2] = ["--appendonly", "yes"];
const LOGIN: [&str; 2] = ["--redis-username=forgettable", "--redis-password=PASSWORD"];

pub struct Report(Value);

pub fn doctor(flags: &[&str]) -> Report {
    report_of(forgettable().args(["doctor", PATIENT]).args(flags))
}

/// Also checks what every report must keep to.
fn report_of(command: &mut Command) -> Report {
    let output = command.arg("--json").output().unwrap();
    let report = serde_json::from_slice(&output.stdout);
    let report = Report(report.unwrap_or_else(|_| panic!("{output:?}")));
    assert_eq!(output.status.code(), Some(i32::from(!report.is_fit())));
    let mut findings = report.findings().iter();
    assert_eq!(report.is_fit(), findings.all(|f| f["status"] != "problem"));
    for finding in report.findings() {
        let has_remedy = finding["remedy"].is_string();
        assert_eq!(has_remedy, finding["status"] != "ok", "{finding}");
    }
    report
}

impl Report {
    pub fn is_fit(&self) -> bool {
        self.0["fit"].as_bool().unwrap()
    }

    fn findings(&self) -> &[Value] {
        self.0["findings"].as_array().unwrap()
    }

    #[track_caller]
    pub fn has(&self, check: &str, status: &str, mentions: &str) -> &Value {
        let found = self.findings().iter().find(|finding| {
            let matches = finding["check"] == check && finding["status"] == status;
            matches && finding.to_string().contains(mentions)
        });
        found.unwrap_or_else(|| panic!("no {check} {status} {mentions:?} in {:#}", self.0))
    }
}

#[test]
fn a_good_redis_passes_every_check_and_is_left_as_it_was() {
    let redis = Redis::start_with(&DURABLE);
    let report = doctor(&["--redis-url", &redis.url()]);
    let checks = "connection topology version eviction persistence acl replicas clock";
    for check in checks.split(' ') {
        report.has(check, "ok", "");
    }
    assert_eq!(redis.info("rdb_changes_since_last_save"), "0");
    assert!(!Server::on(&redis, &[PATIENT]).log().contains("WARN"));
}

#[test]
fn each_bad_setting_has_its_finding_and_remedy() {
    for (setting, check, status, mentions) in [
        (
            "maxmemory-policy volatile-lru",
            "eviction",
            "problem",
            "count twice",
        ),
        ("appendonly no", "persistence", "warning", "saves nothing"),
        ("appendfsync no", "persistence", "warning", "everysec"),
        ("maxmemory 1", "connection", "problem", "raise maxmemory"),
        (
            "min-replicas-to-write 1",
            "connection",
            "problem",
            "bring back a replica",
        ),
        ("requirepass word", "connection", "problem", "password"),
    ] {
        let redis = Redis::start_with(&DURABLE);
        redis.run(&format!("CONFIG SET {setting}"));
        doctor(&["--redis-url", &redis.url()]).has(check, status, mentions);
    }
    let mut redis = Redis::start_with(&["--save", "3600 1"]);
    doctor(&["--redis-url", &redis.url()]).has("persistence", "warning", "last snapshot");
    redis.kill();
    doctor(&["--redis-url", &redis.url()]).has("connection", "problem", "is running");
}

#[test]
fn it_takes_the_variables_and_the_file_of_serve_and_speaks_plainly() {
    let redis = Redis::start_with(&["--maxmemory-policy", "allkeys-lru"]);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        format!("redis_url = '{}'\nlisten = '127.0.0.1:1'", redis.url()),
    )
    .unwrap();
    let mut command = forgettable();
    command
        .args(["doctor", PATIENT])
        .env("FORGETTABLE_CONFIG", file.path());
    let output = command.output().unwrap();
    let said = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(
        said.contains("problem  eviction     maxmemory-policy is allkeys-lru"),
        "{said}"
    );
    assert!(
        said.contains("remedy: set maxmemory-policy to noeviction"),
        "{said}"
    );
}

#[test]
fn the_missing_commands_of_a_user_are_named() {
    let redis = Redis::on_port(&[]);
    let url = format!("--redis-url={}", redis.url());
    let examine = || doctor(&[&url, LOGIN[0], LOGIN[1]]);
    add_documented_user(&redis);
    redis.run("ACL SETUSER forgettable -info");
    let report = examine();
    assert!(report.is_fit());
    report.has("acl", "ok", "");
    report.has("eviction", "warning", "allow INFO");

    add_documented_user(&redis);
    examine().has("eviction", "ok", "");
    redis.run("ACL SETUSER forgettable resetkeys ~ft:d:*");
    examine().has("acl", "warning", "--key-prefix");
    redis.run("ACL SETUSER forgettable -scan -zadd -wait -asking");
    examine().has("acl", "problem", "add +scan +zadd to");
}

#[test]
fn a_command_that_is_denied_inside_a_script_gets_the_acl_remedy() {
    let redis = Redis::on_port(&[]);
    redis.run("ACL SETUSER w on >p ~ft:* +@all -time");
    let url = format!("--redis-url={}", redis.url());
    let report = doctor(&[&url, "--redis-username=w", "--redis-password=p"]);
    let finding = report.has("connection", "problem", "the ACL rule in the manual");
    assert!(!finding.to_string().contains("user_script"), "{finding}");
}

#[test]
fn a_lack_of_replicas_is_one_problem() {
    let redis = Redis::start();
    let mut hasty = forgettable();
    hasty.args(["doctor", "--wait-replicas=1", "--redis-url", &redis.url()]);
    let report = report_of(&mut hasty);
    report.has("replicas", "problem", "1 of 0");
    let mut findings = report.findings().iter();
    assert!(!findings.any(|f| f.to_string().contains("replicas answered")));
}

#[test]
fn writes_wait_for_replicas_and_fewer_is_warned_of() {
    let setup = Sentinels::start();
    let flags = setup.flags();
    let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
    let with = |flag| doctor(&[&flags[..], &[flag]].concat());
    let report = doctor(&flags);
    report.has("topology", "ok", "3 sentinels");
    report.has("replicas", "ok", "1 of 1");
    with("--wait-replicas=1").has("replicas", "ok", "1 of 1");
    with("--wait-replicas=0").has("replicas", "warning", "do without --wait-replicas");
    doctor(&flags[2..]).has("topology", "warning", "every sentinel");
    let mut hasty = forgettable();
    hasty.args(["doctor", "--wait-replicas=2"]).args(&flags);
    report_of(&mut hasty).has("replicas", "problem", "2 of 1");
}

#[test]
fn every_primary_of_a_cluster_is_examined() {
    let cluster = Cluster::start();
    cluster.nodes[2].run("CONFIG SET maxmemory-policy allkeys-lfu");
    cluster.nodes[1].run("ACL SETUSER default -asking");
    let report = doctor(&["--redis-url", &cluster.nodes[0].url()]);
    let evicting = &report.has("eviction", "problem", "allkeys-lfu")["servers"];
    let address = format!("127.0.0.1:{}", cluster.nodes[2].port());
    assert_eq!(*evicting, serde_json::json!([address]));
    assert!(report.has("eviction", "ok", "")["servers"][1].is_string());
    report.has("acl", "problem", "+asking");
}

#[test]
fn the_private_redis_is_examined_beside_a_running_server() {
    let dir = tempfile::tempdir().unwrap();
    let flag = format!("--data-dir={}", dir.path().display());
    let server = Server::serve(&[&flag, PATIENT]);
    let report = doctor(&[&flag, "--appendfsync=always"]);
    report.has("persistence", "ok", "always");
    report.has("disk", "ok", "");
    server.post(ADD, ONE).ok();
    doctor(&[&format!("{flag}/serve.lock")]).has("disk", "problem", "--data-dir");
    let mut command = forgettable();
    command.args(["doctor", &flag]).env("PATH", dir.path());
    report_of(&mut command).has("connection", "problem", "install Redis");
}
