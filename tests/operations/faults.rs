//! Nothing acknowledged is lost, and nothing is counted twice, through each fault.
//!
//! `FORGETTABLE_FAULT_ROUNDS` sets how often each strikes; `--nocapture` shows the ledgers.

mod replicas;

use crate::common::{AGES, wait_until_ready};
use crate::ledger;
use crate::support::cluster::Cluster;
use crate::support::proxy::{Mishap, Proxy};
use crate::support::redis::free_port;
use crate::support::sentinel::{MASTER, Sentinels, follow};
use crate::support::{Http, Redis, Server, forgettable, wait_until};

const WATCHES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/operations/watches.toml");

/// Two instances, on ports that stay theirs through a restart.
pub struct Instances {
    flags: Vec<String>,
    servers: [Server; 2],
}

impl Instances {
    pub fn on(redis_url: &str) -> Self {
        Self::with(vec![format!("--redis-url={redis_url}")])
    }

    pub fn with(flags: Vec<String>) -> Self {
        let servers = [(); 2].map(|()| start(&format!("127.0.0.1:{}", free_port()), &flags));
        Self { flags, servers }
    }

    pub fn clients(&self) -> [Http; 2] {
        self.servers.each_ref().map(|server| Http::clone(server))
    }

    /// A replica that has just attached is not in service until each instance has seen it confirm.
    fn wait_until_replicas_count(&self) {
        wait_until("writes wait for the replicas", || {
            let mut servers = self.servers.iter();
            servers.all(|server| server.metric("redis_replicas_awaited") == 1.0)
        });
    }

    fn kill_and_restart_first(&mut self) {
        self.servers[0].kill();
        self.servers[0] = start(self.servers[0].address(), &self.flags);
    }
}

fn start(address: &str, flags: &[String]) -> Server {
    let server = Server::run(
        forgettable()
            .args(["serve", AGES, "--listen", address, "--config", WATCHES])
            .args(flags),
    );
    wait_until_ready(&server);
    server
}

/// How often a server has given an error, by its code.
pub fn errors(redis: &Redis, code: &str) -> usize {
    let line = redis.info(&format!("errorstat_{code}"));
    line.strip_prefix("count=")
        .map_or(0, |count| count.parse().unwrap())
}

#[test]
fn an_instance_is_killed() {
    let redis = Redis::start();
    let mut instances = Instances::on(&redis.url());
    ledger::run("kill -9 of an instance", &instances.clients(), |ledger| {
        let doubts = ledger.doubts();
        instances.kill_and_restart_first();
        ledger.doubts() > doubts
    });
}

#[test]
fn redis_is_killed() {
    let mut redis = Redis::start_with(&["--appendonly", "yes", "--appendfsync", "always"]);
    let instances = Instances::on(&redis.url());
    ledger::run("kill -9 of Redis", &instances.clients(), |ledger| {
        let doubts = ledger.doubts();
        redis.restart();
        ledger.doubts() > doubts
    });
}

#[test]
fn replies_are_dropped() {
    let redis = Redis::on_port(&[]);
    let proxy = Proxy::to(&redis);
    let instances = Instances::on(&proxy.url());
    ledger::run("dropped replies", &instances.clients(), |ledger| {
        let (doubts, repeats) = (ledger.doubts(), ledger.repeats());
        // Only increments name the baseline's key, and only write-backs have a transaction.
        for text in ["ft:b:", "MULTI"] {
            let goal = proxy.struck() + 10;
            proxy.plan(Mishap::LoseReply, text, 10);
            wait_until("the replies are lost", || proxy.struck() == goal);
        }
        ledger.doubts() > doubts && ledger.repeats() > repeats
    });
}

#[test]
fn scripts_are_flushed() {
    let redis = Redis::start();
    let instances = Instances::on(&redis.url());
    ledger::run("SCRIPT FLUSH", &instances.clients(), |ledger| {
        let missed = errors(&redis, "NOSCRIPT");
        for _ in 0..5 {
            redis.run("SCRIPT FLUSH");
            ledger.wait_for_writes(10);
        }
        errors(&redis, "NOSCRIPT") > missed
    });
}

#[test]
fn a_cluster_is_resharded() {
    let cluster = Cluster::start();
    let instances = Instances::on(&cluster.nodes[0].url());
    let given = |code| {
        cluster
            .nodes
            .iter()
            .map(|node| errors(node, code))
            .sum::<usize>()
    };
    ledger::run("reshard", &instances.clients(), |ledger| {
        let met = || given("TRYAGAIN") + given("ASK");
        let before = met();
        for _ in 0..3 {
            let name = ledger.busy_name();
            let (slot, from) = (cluster.slot(&name), cluster.owner(&name));
            let to = (from + 1) % 3;
            // Each stage lasts until a request has met it, or the traffic has left the name.
            let linger = || {
                let (so_far, sent) = (met(), ledger.sent());
                wait_until("the move is met", || {
                    met() > so_far || ledger.sent() > sent + 100
                });
            };
            cluster.begin_move(slot, from, to);
            linger();
            cluster.move_keys(slot, from, to);
            linger();
            cluster.end_move(slot, from, to);
            ledger.wait_for_writes(20);
        }
        met() > before
    });
}

#[test]
fn a_cluster_fails_over() {
    let mut cluster = Cluster::start();
    let instances = Instances::on(&cluster.nodes[0].url());
    let mut round = 0;
    ledger::run("cluster failover", &instances.clients(), |ledger| {
        instances.wait_until_replicas_count();
        let name = ledger.busy_name();
        let old = cluster.owner(&name);
        let heir = (old + 3) % 6;
        round += 1;
        if round % 3 == 0 {
            wait_until("the planned failover is done", || {
                let _ = cluster.nodes[heir].try_command::<()>(&["CLUSTER", "FAILOVER"]);
                ledger.wait_for_writes(20);
                cluster.nodes[heir].info("role") == "master"
            });
            cluster.wait_until_whole();
            return cluster.owner(&name) == heir;
        }
        // The replica is cut off first, so that the old primary holds writes that it never gets.
        let (setbacks, sent) = (ledger.setbacks(), ledger.sent());
        cluster.nodes[heir].run("CONFIG SET masterauth wrong");
        cluster.nodes[heir].run("CLIENT KILL TYPE master");
        wait_until("writes go unreplicated", || {
            ledger.setbacks() > setbacks || ledger.sent() > sent + 100
        });
        let kills = round % 3 == 1;
        if kills {
            for node in &cluster.nodes {
                node.run("CONFIG SET cluster-node-timeout 1500 cluster-replica-validity-factor 0");
            }
            cluster.nodes[old].kill();
        } else {
            // Without the old primary's leave, so that it takes writes that will be thrown away.
            cluster.nodes[heir].run("CLUSTER FAILOVER TAKEOVER");
        }
        wait_until("the replica takes over", || {
            cluster.nodes[heir].info("role") == "master"
        });
        if kills {
            cluster.nodes[old].restart();
        }
        wait_until("the old primary follows", || {
            cluster.nodes[old].info("role") == "slave"
        });
        cluster.nodes[heir].command::<()>(&["CONFIG", "SET", "masterauth", ""]);
        cluster.wait_until_whole();
        cluster.owner(&name) == heir && ledger.setbacks() > setbacks
    });
}

#[test]
fn sentinels_fail_over() {
    let mut setup = Sentinels::start();
    let instances = Instances::with(setup.flags());
    let mut round = 0;
    ledger::run("Sentinel failover", &instances.clients(), |ledger| {
        instances.wait_until_replicas_count();
        let (old, setbacks) = (setup.primary(), ledger.setbacks());
        round += 1;
        let kills = round % 2 == 1;
        if kills {
            setup.servers[old].kill();
        } else {
            // The old primary lives on, and takes writes that will be thrown away.
            setup.fail_over();
        }
        wait_until("the replica takes over", || setup.primary() != old);
        if kills {
            setup.servers[old].restart();
        }
        follow(&setup.servers[old], &setup.servers[1 - old]);
        ledger.wait_for_writes(10);
        ledger.setbacks() > setbacks
    });
}

#[test]
fn sentinels_promote_one_of_two_replicas() {
    let setup = Sentinels::<3>::of();
    let instances = Instances::with(setup.flags());
    let lost = ledger::losses("two replicas", 1, &instances.clients(), |ledger| {
        // The other replica goes on confirming writes, which the promoted one never gets.
        setup.servers[2].run("CONFIG SET replica-priority 0");
        wait_until("the sentinel knows which to promote", || {
            let replicas: Vec<Vec<String>> =
                setup.sentinels[0].command(&["SENTINEL", "REPLICAS", MASTER]);
            replicas
                .concat()
                .windows(2)
                .any(|pair| pair == ["slave-priority", "0"])
        });
        let (setbacks, sent) = (ledger.setbacks(), ledger.sent());
        setup.servers[1].run("CONFIG SET masterauth wrong");
        setup.servers[1].run("CLIENT KILL TYPE master");
        wait_until("writes go unreplicated", || {
            ledger.setbacks() > setbacks || ledger.sent() > sent + 100
        });
        setup.fail_over();
        wait_until("the replica takes over", || setup.primary() == 1);
        true
    });
    assert!(lost.is_empty(), "{lost:?}");
}
