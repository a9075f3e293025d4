//! A Redis that may evict keys, or does, is refused, and reported in the log and the metrics.

use crate::common::*;
use crate::doctor::doctor;
use crate::support::{Redis, Server, wait_until};

const ALLOW: &str = "--allow-eviction";

#[test]
fn every_policy_but_noeviction_is_refused_at_the_start_unless_allowed() {
    let redis = Redis::start();
    for policy in [
        "noeviction",
        "allkeys-lru",
        "allkeys-lfu",
        "allkeys-random",
        "volatile-lru",
        "volatile-lfu",
        "volatile-random",
        "volatile-ttl",
    ] {
        redis.run(&format!("CONFIG SET maxmemory-policy {policy}"));
        let evicts = policy != "noeviction";
        if evicts {
            let said = refusal(&mut serve_command(&["--redis-url", &redis.url(), PATIENT]));
            assert!(said.contains(policy) && said.contains(ALLOW), "{said}");
        }
        let server = serve(&redis.url(), &[PATIENT, ALLOW]);
        let log = server.log();
        let warning = format!("WARN maxmemory-policy is {policy}");
        assert_eq!(log.contains(&warning), evicts, "{log}");
        assert_eq!(log.contains("count twice"), policy.starts_with("volatile"));
        assert_eq!(server.metric("redis_may_evict"), f64::from(evicts));
        server.post(ADD, ONE).ok();
    }
}

#[test]
fn the_library_and_doctor_refuse_it_too() {
    let redis = Redis::start_with(&["--maxmemory-policy", "volatile-lru"]);
    let url = redis.url();
    let report = doctor(&["--redis-url", &url]);
    report.has("eviction", "problem", ALLOW);
    let report = doctor(&["--redis-url", &url, ALLOW]);
    report.has("eviction", "warning", "volatile-lru");
    assert!(report.is_fit());

    let runtime = tokio::runtime::Runtime::new().unwrap();
    let connect = |allowed| {
        let config = forgettable::Config::new(&url).allow_eviction(allowed);
        runtime.block_on(forgettable::Service::connect(config))
    };
    let error = connect(false).err().unwrap();
    assert_eq!(error.kind(), forgettable::ErrorKind::InvalidInput);
    assert!(error.to_string().contains("Config::allow_eviction"));
    assert!(connect(true).is_ok());
}

#[test]
fn one_that_was_away_at_the_start_gets_no_write_until_it_is_put_right() {
    let mut redis = Redis::start_with(&["--maxmemory-policy", "allkeys-lru"]);
    redis.kill();
    let server = Server::on(&redis, &[AGES, PATIENT]);
    redis.restart();
    assert_503(&server.post(ADD, ONE), "unavailable", "may evict keys");
    assert_503(&server.get("/readyz"), "unavailable", ALLOW);
    assert!(redis.keys().is_empty());
    redis.run("CONFIG SET maxmemory-policy noeviction");
    wait_until_ready(&server);
    server.post(ADD, ONE).ok();
}

#[test]
fn a_change_of_policy_and_evicted_keys_are_noticed_while_running() {
    let redis = Redis::start();
    let server = serve(&redis.url(), &[PATIENT]);
    let event = |n| serde_json::json!({"distribution": format!("n{n}"), "bin": "a"});
    server.post("/v1/increments", lines(100, event)).ok();
    redis.run("CONFIG SET maxmemory-policy allkeys-lru maxmemory 1");
    wait_until("all keys are evicted", || redis.keys().is_empty());
    redis.run("CONFIG SET maxmemory 0");
    let evicted: f64 = redis.info("evicted_keys").parse().unwrap();
    assert!(evicted >= 100.0);
    wait_until("they are counted", || {
        server.metric("redis_evicted_keys_total") == evicted
            && server.metric("redis_may_evict") == 1.0
    });
    assert_503(&server.post(ADD, ONE), "unavailable", "may evict keys");

    redis.run("CONFIG SET maxmemory-policy noeviction");
    wait_until("the remedy is noticed", || {
        server.metric("redis_may_evict") == 0.0
    });
    assert_eq!(server.metric("redis_evicted_keys_total"), evicted);
    let log = server.log();
    for line in [
        "WARN maxmemory-policy is allkeys-lru",
        "WARN Redis is evicting keys",
        "INFO maxmemory-policy is noeviction",
    ] {
        assert_eq!(log.matches(line).count(), 1, "{line}: {log}");
    }
}

#[test]
fn the_policy_is_found_by_either_info_or_config_and_is_otherwise_unknown() {
    for (removed, expected) in [
        (&["INFO"][..], 1),
        (&["CONFIG"], 1),
        (&["INFO", "CONFIG"], -1),
    ] {
        let renames = removed
            .iter()
            .map(|name| format!("rename-command {name} \"\"\n"));
        let config = renames.collect::<String>() + "maxmemory-policy allkeys-lru";
        let redis = Redis::configured(&config, &[]);
        let mut flags = vec![PATIENT];
        if expected == 1 {
            refusal(&mut serve_command(&["--redis-url", &redis.url(), PATIENT]));
            flags.push(ALLOW);
        }
        let server = serve(&redis.url(), &flags);
        server.post(ADD, ONE).ok();
        assert_eq!(server.metric("redis_may_evict"), f64::from(expected));
        assert_eq!(server.log().contains("would go unnoticed"), expected < 0);
    }
}
