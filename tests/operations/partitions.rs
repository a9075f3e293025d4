//! The fault runs in which the network goes silent, and nothing is closed or killed.
//!
//! A partition takes seconds, so it strikes a quarter as often as the other faults.

use std::time::{Duration, Instant};

use crate::common::{ADD, ONE, assert_503};
use crate::faults::Instances;
use crate::ledger;
use crate::support::cluster::Cluster;
use crate::support::proxy::Proxy;
use crate::support::sentinel::{MASTER, Sentinels, follow_port};
use crate::support::{Redis, Server, wait_until};

/// Longer than the 15 s after which a replica that has died is given up.
const LONG: Duration = Duration::from_secs(20);

#[test]
fn connections_go_silent() {
    let redis = Redis::on_port(&[]);
    let proxy = Proxy::to(&redis);
    let instances = Instances::on(&proxy.url());
    let rounds = ledger::rounds().div_ceil(4);
    let lost = ledger::losses("silence", rounds, &instances.clients(), |ledger| {
        let doubts = ledger.doubts();
        proxy.silence_connections();
        ledger.wait_for_writes(50);
        ledger.doubts() > doubts
    });
    assert!(lost.is_empty(), "{lost:?}");
}

/// Starts one more instance, and checks that it refuses writes until the partition has lasted long.
fn outlast_the_grace(flags: &[String], path: &str) {
    let began = Instant::now();
    let newcomer = Server::serve(&flags.iter().map(String::as_str).collect::<Vec<_>>());
    loop {
        assert_503(&newcomer.post(path, ONE), "unavailable", "held back");
        if began.elapsed() > LONG {
            return;
        }
    }
}

/// Cuts the primary off from its replica and sentinels while the service still reaches it. The
/// sentinels suspect nothing until `meanwhile` is done. Returns how many acknowledged requests
/// were lost.
fn cut_off_primary(
    scenario: &str,
    flags_for: fn(&Sentinels) -> Vec<String>,
    meanwhile: fn(&[String]),
) -> usize {
    let (setup, proxies) = Sentinels::behind_proxies();
    let ports = proxies.each_ref().map(Proxy::port);
    let set_patience = |ms: u32| {
        for sentinel in &setup.sentinels {
            sentinel.run(&format!(
                "SENTINEL SET {MASTER} down-after-milliseconds {ms}"
            ));
        }
    };
    let flags = flags_for(&setup);
    let instances = Instances::with(flags.clone());
    let rounds = ledger::rounds().div_ceil(4);
    let lost = ledger::losses(scenario, rounds, &instances.clients(), |ledger| {
        let old = setup.primary_among(ports);
        set_patience(3_600_000);
        proxies[old].set_partitioned(true);
        meanwhile(&flags);
        set_patience(3_000);
        wait_until("the replica takes over", || {
            setup.primary_among(ports) != old
        });
        // The new primary takes writes while it is still alone.
        ledger.wait_for_writes(20);
        proxies[old].set_partitioned(false);
        follow_port(&setup.servers[old], ports[1 - old]);
        true
    });
    lost.len()
}

#[test]
fn a_primary_that_is_cut_off_from_its_sentinels_loses_nothing() {
    let long = |flags: &[String]| outlast_the_grace(flags, ADD);
    assert_eq!(cut_off_primary("partition", Sentinels::flags, long), 0);
}

#[test]
fn nor_does_it_when_the_sentinels_tell_only_its_address() {
    let long = |flags: &[String]| outlast_the_grace(flags, ADD);
    let limited = Sentinels::flags_of_limited_user;
    assert_eq!(cut_off_primary("partition, limited user", limited, long), 0);
}

/// This also shows that the audit can see a loss.
#[test]
fn it_loses_acknowledged_writes_if_waiting_is_turned_off() {
    let hasty = |setup: &Sentinels| [setup.flags(), vec!["--wait-replicas=0".to_owned()]].concat();
    assert!(cut_off_primary("partition, not waiting", hasty, |_| {}) > 0);
}

#[test]
fn a_primary_that_is_cut_off_from_its_cluster_loses_nothing() {
    let cluster = Cluster::start();
    for node in &cluster.nodes {
        node.run("CONFIG SET cluster-node-timeout 3600000");
    }
    let flags = vec![format!("--redis-url={}", cluster.nodes[0].url())];
    let instances = Instances::with(flags.clone());
    let lost = ledger::losses("cluster partition", 1, &instances.clients(), |ledger| {
        let name = ledger.busy_name();
        let old = cluster.owner(&name);
        let heir = &cluster.nodes[old + 3];
        // The primary answers no ping of another node's, and its replica cannot follow it.
        cluster.nodes[old].run("DEBUG DROP-CLUSTER-PACKET-FILTER 0");
        heir.run("CONFIG SET masterauth wrong");
        heir.run("CLIENT KILL TYPE master");
        outlast_the_grace(&flags, &format!("/v1/distributions/{name}/increments"));
        heir.run("CLUSTER FAILOVER TAKEOVER");
        wait_until("the old primary follows", || {
            cluster.nodes[old].info("role") == "slave"
        });
        true
    });
    assert!(lost.is_empty(), "{lost:?}");
}
