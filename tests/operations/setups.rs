//! Cluster, Sentinel and ACL users.

use std::thread;

use serde_json::json;

use crate::common::*;
use crate::support::cluster::Cluster;
use crate::support::sentinel::Sentinels;
use crate::support::{Redis, Server, wait_until};
use crate::tour::tour;

#[test]
fn everything_works_on_a_cluster_found_from_a_replica() {
    let cluster = Cluster::start();
    tour(&serve(&cluster.nodes[4].url(), &[PATIENT]));
    for node in &cluster.nodes[..3] {
        assert!(node.keys().len() > 10);
    }
    for node in &cluster.nodes {
        assert_eq!(total(&serve(&node.url(), &[PATIENT]), "n1"), 30.0);
    }

    // The documented rule serves for a cluster too, and a seed that is down is passed over.
    cluster.nodes.iter().for_each(add_documented_user);
    let mut gone = Redis::on_port(&[]);
    gone.kill();
    let seed = format!("--redis-url={}", cluster.nodes[0].url());
    let login = ["--redis-username=forgettable", "--redis-password=PASSWORD"];
    let server = serve(&gone.url(), &[&[PATIENT, &seed], &login[..]].concat());
    assert_eq!(total(&server, "n1"), 30.0);
    assert!(server.get("/v1/export").text.contains(r#"{"end":"#));
}

#[test]
fn a_slot_on_the_move_is_read_throughout_and_never_half_written() {
    let cluster = Cluster::start();
    let server = serve(&cluster.nodes[0].url(), &[]);
    let (slot, from) = (cluster.slot("d"), cluster.owner("d"));
    let to = (from + 1) % 3;
    server.post(ADD, ONE).ok();
    server.put("/v1/catalogs/d", items(3)).ok();

    // The move begins between the first chunk of an upload and its publication.
    let upload = thread::scope(|scope| {
        let upload = scope.spawn(|| server.put("/v1/catalogs/d", items(60_000)));
        wait_until("the upload is being staged", || {
            let keys = cluster.nodes[from].keys();
            upload.is_finished() || keys.iter().any(|key| key.starts_with("ft:s:"))
        });
        cluster.begin_move(slot, from, to);
        upload.join().unwrap()
    });
    let expected = if upload.status == 200 { 60_000 } else { 3 };
    assert_eq!(
        server.get("/v1/catalogs/d").ok()["items"],
        expected,
        "{upload:?}"
    );

    assert_eq!(total(&server, "d"), 1.0);
    cluster.move_keys(slot, from, to);
    assert_eq!(total(&server, "d"), 1.0);
    assert_503(&server.post(ADD, ONE), "unavailable", "is moving");

    // A write waits for the move to end, and those to the primary's other slots go past it.
    let server = serve(&cluster.nodes[0].url(), &[PATIENT]);
    let mut names = (0..).map(|n| format!("n{n}"));
    let neighbour = names.find(|name| cluster.owner(name) == from).unwrap();
    thread::scope(|scope| {
        let before = cluster.nodes[to].info("errorstat_TRYAGAIN");
        let waiting = scope.spawn(|| server.post(ADD, ONE));
        wait_until("the write is held", || {
            cluster.nodes[to].info("errorstat_TRYAGAIN") != before
        });
        server
            .post(&format!("/v1/distributions/{neighbour}/increments"), ONE)
            .ok();
        assert!(!waiting.is_finished());
        cluster.end_move(slot, from, to);
        waiting.join().unwrap().ok();
    });
    assert_eq!(total(&server, "d"), 2.0);
}

#[test]
fn an_export_fails_rather_than_miss_names_that_move() {
    let cluster = Cluster::start();
    let server = serve(&cluster.nodes[0].url(), &[PATIENT]);
    // More than the sockets hold, so the export cannot end until it is read.
    let item = json!({"id": "a", "data": "x".repeat(1 << 20)});
    for n in 0..30 {
        server.put(&format!("/v1/catalogs/c{n}"), &item).ok();
    }
    let (slot, from) = (cluster.slot("c0"), cluster.owner("c0"));
    let to = (from + 1) % 3;

    let overtaken = begin(&server, &head("GET", "/v1/export", 0));
    overtaken.peek(&mut [0]).unwrap();
    cluster.begin_move(slot, from, to);
    assert_503(&server.get("/v1/export"), "unavailable", "moving slots");
    cluster.move_keys(slot, from, to);
    cluster.end_move(slot, from, to);
    let export = rest(overtaken);
    assert!(export.contains("names may be missing") && !export.contains(r#"{"end":"#));

    let export = server.get("/v1/export?prefix=c0").text;
    assert!(export.contains(r#""c0""#) && export.contains(r#"{"end":"#));
}

#[test]
fn everything_works_through_sentinels_with_passwords_of_their_own() {
    let mut setup = Sentinels::start();
    let said = refusal(&mut serve_command(&[
        "--redis-url",
        &setup.sentinels[0].url(),
    ]));
    assert!(said.contains("--sentinel-master"), "{said}");
    let unknown = [
        "--redis-url",
        &setup.sentinels[0].url(),
        "--sentinel-master=other",
    ];
    assert!(refusal(&mut serve_command(&unknown)).contains("no primary named \"other\""));
    let plain = [
        "--redis-url",
        &setup.servers[0].url(),
        "--sentinel-master=main",
    ];
    assert!(refusal(&mut serve_command(&plain)).contains("not a sentinel"));

    setup.servers.iter().for_each(add_documented_user);
    let mut flags = setup.flags();
    for sentinel in &setup.sentinels {
        sentinel
            .run("ACL SETUSER asker on >watchword +hello +ping +sentinel|get-master-addr-by-name");
    }
    for flag in &mut flags {
        *flag = flag.replace("redis://", "redis://asker:watchword@");
    }
    let mut flags: Vec<&str> = flags.iter().map(String::as_str).collect();
    flags.extend([AGES, PATIENT]);
    flags.extend(["--redis-username=forgettable", "--redis-password=PASSWORD"]);
    // The first one that it will ask is gone.
    setup.sentinels[0].kill();
    let server = Server::serve(&flags);
    tour(&server);
    let clients = |redis: &Redis| redis.command::<String>(&["CLIENT", "LIST"]);
    assert!(clients(&setup.sentinels[1]).contains("user=asker"));
    assert!(clients(&setup.servers[0]).contains("user=forgettable"));

    setup.sentinels.iter_mut().for_each(Redis::kill);
    server.get("/readyz").ok();
    server.post(ADD, ONE).ok();
}

/// Takes the rule from the manual, so that the two cannot part.
pub fn add_documented_user(redis: &Redis) {
    let manual = include_str!("../../docs/operations/redis.md");
    let rule = &manual[manual.find("ACL SETUSER forgettable").unwrap()..];
    let words: Vec<&str> = rule[..rule.find("```").unwrap()]
        .split_whitespace()
        .collect();
    redis.command::<()>(&words);
}

/// The rule in the manual of 0.1.0, which users have stored.
const RELEASED_RULE: &str = "ACL SETUSER forgettable on >PASSWORD ~ft:* -@all \
    +hello +ping +info +select +time +eval +evalsha +scan +wait +asking +cluster|slots \
    +cluster|nodes +watch +unwatch +multi +exec +exists +unlink +rename +persist +pexpire \
    +zadd +zincrby +zrem +zremrangebyrank +zremrangebyscore \
    +zcard +zcount +zrange +zscan +zscore +zmscore \
    +hset +hdel +hget +hmget +hgetall +hlen +hscan +hstrlen";

#[test]
fn the_documented_acl_rule_is_enough() {
    let redis = Redis::on_port(&[]);
    add_documented_user(&redis);
    assert_the_user_lacks_nothing(&redis);
}

#[test]
fn the_released_acl_rule_is_still_enough() {
    let redis = Redis::on_port(&[]);
    redis.run(RELEASED_RULE);
    assert_the_user_lacks_nothing(&redis);
}

#[test]
fn the_documented_acl_rule_grants_every_data_type_and_nothing_dangerous() {
    let redis = Redis::on_port(&[]);
    add_documented_user(&redis);
    let url = redis.url().replace("//", "//forgettable:PASSWORD@");
    let mut user = redis::Client::open(url).unwrap().get_connection().unwrap();
    for line in [
        "SET ft:a 1",
        "GET ft:a",
        "LPUSH ft:b 1",
        "SADD ft:c 1",
        "XADD ft:d * a 1",
    ] {
        let mut command = redis::Cmd::new();
        command.arg(line.split(' ').collect::<Vec<_>>());
        command.exec(&mut user).unwrap();
    }

    // DRYRUN runs nothing. It wants the right number of arguments, which is found by trying.
    let is_allowed = |command: &str| {
        let mut connection = redis::Client::open(redis.url()).unwrap();
        let verdict = (0..10).find_map(|arguments| {
            let mut test = redis::cmd("ACL");
            test.arg("DRYRUN").arg("forgettable");
            test.arg(command.split('|').collect::<Vec<_>>());
            test.arg(vec!["ft:a"; arguments]);
            test.query::<String>(&mut connection).ok()
        });
        verdict.expect(command) == "OK"
    };
    let mut allowed = Vec::new();
    for category in ["dangerous", "admin", "scripting", "pubsub"] {
        let commands: Vec<String> = redis.command(&["ACL", "CAT", category]);
        allowed.extend(commands.into_iter().filter(|command| is_allowed(command)));
    }
    // The service needs these two.
    allowed.retain(|command| command != "eval" && command != "evalsha");
    assert_eq!(allowed, ["info"]);
}

fn assert_the_user_lacks_nothing(redis: &Redis) {
    let url = redis.url().replace("//", "//forgettable:PASSWORD@") + "/3";
    tour(&serve(&url, &[PATIENT]));
    assert!(crate::doctor::doctor(&["--redis-url", &url]).is_fit());
    let denials: Vec<redis::Value> = redis.command(&["ACL", "LOG"]);
    assert!(denials.is_empty(), "{denials:?}");
    assert!(redis.keys().is_empty() && !redis.info("db3").is_empty());

    let outside = Server::serve(&["--redis-url", &url, PATIENT, "--key-prefix=other:"]);
    assert_503(&outside.post(ADD, ONE), "unavailable", "NOPERM");
}

#[test]
fn a_wrong_or_missing_password_stops_the_start() {
    let redis = Redis::on_port(&["--requirepass", "p@ss/w,rd"]);
    assert!(refusal(&mut serve_command(&["--redis-url", &redis.url()])).contains("NOAUTH"));
    let wrong = ["--redis-url", &redis.url(), "--redis-password=sesame"];
    let said = refusal(&mut serve_command(&wrong));
    assert!(said.contains("refused the user name or password") && !said.contains("sesame"));
    let url = redis.url().replace("//", "//:p%40ss%2Fw%2Crd@");
    serve(&url, &[PATIENT]).post(ADD, ONE).ok();
}
