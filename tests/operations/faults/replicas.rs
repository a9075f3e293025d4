//! With no flags, writes wait for the replicas that are in service, and go on when one is gone.

use std::thread;
use std::time::Instant;

use serde_json::json;

use crate::common::*;
use crate::doctor::doctor;
use crate::support::cluster::Cluster;
use crate::support::proxy::Proxy;
use crate::support::sentinel::{Sentinels, follow};
use crate::support::{Http, Redis, Server, signal, wait_until};

fn replicated() -> (Redis, Redis) {
    let (primary, replica) = (Redis::on_port(&[]), Redis::on_port(&[]));
    follow(&replica, &primary);
    (primary, replica)
}

fn wait_until_refusing(server: &Http) {
    wait_until("writes are held back", || {
        server.get("/readyz").text.contains("held back")
    });
}

/// `--nocapture` shows how long that took.
fn wait_until_writing(scenario: &str, server: &Http, since: Instant) {
    wait_until("writes resume", || server.post(ADD, ONE).status == 200);
    println!("{scenario}: writes resumed after {:.1?}", since.elapsed());
}

fn wait_until_waiting_for(replicas: usize, times: usize, server: &Server) {
    wait_until("the replicas are waited for", || {
        let log = server.log();
        let raises = log.lines().filter(|line| line.contains("writes wait for"));
        let wanted = format!("replicas={replicas}");
        raises.filter(|line| line.contains(&wanted)).count() >= times
    });
}

/// Freezes a replica, and checks that a write is not acknowledged without it.
#[track_caller]
fn freeze_and_miss(replica: &Redis, server: &Http) {
    signal(replica.pid(), "STOP");
    assert_eq!(server.post(ADD, ONE).status, 503);
}

#[test]
fn a_single_redis_is_sent_no_wait_until_it_gains_a_replica() {
    let (primary, replica) = (Redis::on_port(&[]), Redis::on_port(&[]));
    let server = serve(&primary.url(), &[]);
    server.post(ADD, ONE).ok();
    server.put("/v1/catalogs/c", items(3)).ok();

    // The replica gets no copy of the data until the delay is lifted.
    primary.run("CONFIG SET repl-diskless-sync-delay 3600");
    replica.run(&format!("REPLICAOF 127.0.0.1 {}", primary.port()));
    wait_until("it is syncing", || primary.info("connected_slaves") == "1");
    let newcomer = serve(&primary.url(), &[]);
    for server in [&server, &newcomer] {
        server.post(ADD, ONE).ok();
    }
    assert_eq!(primary.info("cmdstat_wait"), "");

    primary.run("CONFIG SET repl-diskless-sync-delay 0");
    wait_until_waiting_for(1, 1, &server);
    freeze_and_miss(&replica, &server);
}

#[test]
fn every_kind_of_write_is_refused_for_a_dead_replica_and_then_resumes() {
    let (primary, mut replica) = replicated();
    let server = serve(&primary.url(), &["--redis-timeout=2s"]);
    let keyed = server.with("idempotency-key", "k");
    keyed.post(ADD, ONE).ok();
    server.put("/v1/catalogs/c", items(3)).ok();
    let export = server.get("/v1/export").text;
    let click = json!({"viewer": "v", "item": "item0"}).to_string();
    let writes = [
        ("POST", ADD, ONE),
        ("PUT", "/v1/distributions/d/policy", r#"{"max_bins":5}"#),
        ("DELETE", "/v1/distributions/d/bins/a", ""),
        ("PUT", "/v1/catalogs/c", &items(5)),
        ("POST", "/v1/catalogs/c/items", &items(5)),
        ("POST", "/v1/catalogs/c/feedback", &click),
        ("GET", "/v1/catalogs/c/feed?viewer=v", ""),
        ("DELETE", "/v1/viewers/v", ""),
    ];

    replica.kill();
    let killed = Instant::now();
    wait_until_refusing(&server);
    let changes = primary.info("rdb_changes_since_last_save");
    thread::scope(|scope| {
        scope.spawn(|| assert_503(&keyed.post(ADD, ONE), "unavailable", "held back"));
        // An import of several records that fails is always reported as one that may be half done.
        scope.spawn(|| {
            assert_503(
                &server.post("/v1/import", &export),
                "outcome_unknown",
                "held back",
            )
        });
        for (method, path, body) in writes {
            let server = &server;
            scope.spawn(move || {
                assert_503(&server.send(method, path, body), "unavailable", "held back")
            });
        }
    });
    assert_eq!(primary.info("rdb_changes_since_last_save"), changes);
    assert_eq!(total(&server, "d"), 1.0);
    wait_until_writing("one URL", &server, killed);
    assert_eq!(total(&server, "d"), 2.0);
}

/// Since Redis 7.2, a bare WAIT would confirm the second delete, which changes nothing.
#[test]
fn a_retry_that_finds_its_work_done_waits_for_the_first_attempt() {
    let (primary, replica) = replicated();
    let servers = [(); 2].map(|()| serve(&primary.url(), &["--wait-replicas=1"]));
    servers[0].post(ADD, ONE).ok();
    signal(replica.pid(), "STOP");
    for server in &servers {
        let deleted = server.delete("/v1/distributions/d/bins/a");
        assert_503(&deleted, "outcome_unknown", "0 of 1 replicas");
    }
}

/// As a hosted service fails over when it has lost touch with a primary that lives on.
#[test]
fn writes_follow_a_url_that_comes_to_lead_to_the_replica() {
    let (old, new) = replicated();
    let proxy = Proxy::to(&old);
    let server = serve(&proxy.url(), &[]);
    server.post(ADD, ONE).ok();
    new.run("REPLICAOF NO ONE");
    wait_until_refusing(&server);
    proxy.point_at(&new);
    wait_until_writing("a URL that moves", &server, Instant::now());
    assert_eq!(total(&serve(&new.url(), &[PATIENT]), "d"), 2.0);
}

#[test]
fn one_of_two_replicas_is_given_up_while_frozen_and_waited_for_again() {
    let mut setup = Sentinels::<3>::of();
    let flags = setup.flags();
    let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
    let server = Server::serve(&flags);
    wait_until_waiting_for(2, 1, &server);
    freeze_and_miss(&setup.servers[1], &server);
    wait_until_writing("Sentinel", &server, Instant::now());
    doctor(&flags).has("replicas", "warning", "1 of 2");

    // Without the sentinels' word, the frozen replica might have been promoted.
    setup.sentinels.iter_mut().for_each(Redis::kill);
    wait_until_refusing(&server);
    signal(setup.servers[1].pid(), "CONT");
    wait_until_waiting_for(2, 2, &server);
    wait_until("writes resume", || server.post(ADD, ONE).status == 200);
    freeze_and_miss(&setup.servers[2], &server);
}

#[test]
fn writes_resume_when_the_sentinels_tell_only_the_address() {
    let mut setup = Sentinels::start();
    let flags = setup.flags_of_limited_user();
    let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
    doctor(&flags).has("replicas", "warning", "+sentinel|master");
    let server = Server::serve(&flags);
    wait_until_ready(&server);
    setup.servers[1].kill();
    wait_until_writing("limited sentinels", &server, Instant::now());
}

#[test]
fn writes_resume_in_a_cluster_that_is_slow_to_call_a_replica_failed() {
    let mut cluster = Cluster::start();
    for node in &cluster.nodes {
        node.run("CONFIG SET cluster-node-timeout 3600000");
    }
    let server = serve(&cluster.nodes[0].url(), &[]);
    let replica = cluster.owner("d") + 3;
    cluster.nodes[replica].kill();
    let killed = Instant::now();
    assert_eq!(server.post(ADD, ONE).status, 503);
    wait_until_writing("Cluster", &server, killed);
}

#[test]
fn a_user_without_info_still_waits_for_replicas() {
    let (primary, replica) = replicated();
    primary.run("ACL SETUSER default -info");
    let server = serve(&primary.url(), &[]);
    wait_until_waiting_for(1, 1, &server);
    server.post(ADD, ONE).ok();
    freeze_and_miss(&replica, &server);
    let denials: Vec<redis::Value> = primary.command(&["ACL", "LOG"]);
    assert!(denials.is_empty(), "{denials:?}");
}

#[test]
fn a_cluster_that_will_not_list_its_nodes_still_waits_for_replicas() {
    let cluster = Cluster::of(1, 1);
    cluster.nodes[0].run("ACL SETUSER default -cluster|nodes");
    let server = serve(&cluster.nodes[0].url(), &[]);
    wait_until_waiting_for(1, 1, &server);
    freeze_and_miss(&cluster.nodes[1], &server);
}

#[test]
fn a_user_without_wait_writes_and_is_refused_while_a_replica_is_away() {
    let (primary, mut replica) = replicated();
    primary.run("ACL SETUSER default -wait");
    let server = serve(&primary.url(), &[]);
    server.post(ADD, ONE).ok();
    doctor(&["--redis-url", &primary.url()]).has("replicas", "warning", "+wait");
    replica.kill();
    wait_until_refusing(&server);

    primary.run("ACL SETUSER default -info");
    doctor(&["--redis-url", &primary.url()]).has("replicas", "unknown", "neither INFO nor WAIT");
    wait_until("writes resume", || server.post(ADD, ONE).status == 200);
}
