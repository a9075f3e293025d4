//! A primary, a replica and three sentinels on loopback.

use super::{Redis, eventually, wait_until};

pub const MASTER: &str = "main";

pub struct Sentinels {
    /// At the start, the first is the primary.
    pub servers: [Redis; 2],
    pub sentinels: [Redis; 3],
}

impl Sentinels {
    pub fn start() -> Self {
        let servers = [Redis::on_port(&[]), Redis::on_port(&[])];
        follow(&servers[1], &servers[0]);
        // Only the first can reach its quorum and stand for leader, so votes are never split.
        let sentinels = [2, 4, 4].map(|quorum| {
            let config = format!(
                "sentinel monitor {MASTER} 127.0.0.1 {} {quorum}\n\
                 sentinel down-after-milliseconds {MASTER} 2000\n\
                 sentinel failover-timeout {MASTER} 15000\n",
                servers[0].port()
            );
            let sentinel = Redis::configured(&config, &["--sentinel"]);
            sentinel.run("SENTINEL DEBUG info-period 300 publish-period 300 tilt-period 1000");
            sentinel
        });
        for sentinel in &sentinels {
            wait_until("the sentinels know each other and the replica", || {
                sentinel.info("master0").ends_with("slaves=1,sentinels=3")
            });
        }
        Self { servers, sentinels }
    }

    /// The flags of `serve` for this set-up.
    pub fn flags(&self) -> Vec<String> {
        let urls =
            (self.sentinels.iter()).map(|sentinel| format!("--redis-url={}", sentinel.url()));
        urls.chain([format!("--sentinel-master={MASTER}")])
            .collect()
    }

    /// The place in `servers` of the primary, once all the sentinels name the same.
    pub fn primary(&self) -> usize {
        eventually("the sentinels agree", || {
            let ports = self.sentinels.each_ref().map(|sentinel| {
                let question = ["SENTINEL", "GET-MASTER-ADDR-BY-NAME", MASTER];
                sentinel.command::<(String, u16)>(&question).1
            });
            (self.servers.iter()).position(|server| ports == [server.port(); 3])
        })
    }
}

/// Makes one server the replica of another, and waits until it is in step.
pub fn follow(replica: &Redis, primary: &Redis) {
    replica.run(&format!("REPLICAOF 127.0.0.1 {}", primary.port()));
    wait_until("the replica is in step", || {
        replica.info("master_link_status") == "up"
    });
}
