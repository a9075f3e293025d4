//! A primary, its replicas and three sentinels on loopback.

use super::proxy::Proxy;
use super::{Redis, eventually, wait_until};

pub const MASTER: &str = "main";

pub struct Sentinels<const SERVERS: usize = 2> {
    /// At the start, the first is the primary.
    pub servers: [Redis; SERVERS],
    pub sentinels: [Redis; 3],
}

impl Sentinels {
    pub fn start() -> Self {
        Self::of()
    }

    /// Each server is behind a proxy, which is the only way to it that anyone else is told of.
    pub fn behind_proxies() -> (Self, [Proxy; 2]) {
        let servers = [Redis::on_port(&[]), Redis::on_port(&[])];
        let proxies = servers.each_ref().map(Proxy::to);
        for (server, proxy) in servers.iter().zip(&proxies) {
            server.run(&format!(
                "CONFIG SET replica-announce-port {}",
                proxy.port()
            ));
        }
        follow_port(&servers[1], proxies[0].port());
        (Self::watching(servers, proxies[0].port()), proxies)
    }
}

impl<const SERVERS: usize> Sentinels<SERVERS> {
    pub fn of() -> Self {
        let servers = [(); SERVERS].map(|()| Redis::on_port(&[]));
        for replica in &servers[1..] {
            follow(replica, &servers[0]);
        }
        let port = servers[0].port();
        Self::watching(servers, port)
    }

    fn watching(servers: [Redis; SERVERS], primary_port: u16) -> Self {
        // Only the first can reach its quorum and stand for leader, so votes are never split.
        let sentinels = [2, 4, 4].map(|quorum| {
            let config = format!(
                "sentinel monitor {MASTER} 127.0.0.1 {primary_port} {quorum}\n\
                 sentinel down-after-milliseconds {MASTER} 2000\n\
                 sentinel failover-timeout {MASTER} 15000\n"
            );
            let sentinel = Redis::configured(&config, &["--sentinel"]);
            sentinel.run("SENTINEL DEBUG info-period 300 publish-period 300 tilt-period 1000");
            sentinel
        });
        for sentinel in &sentinels {
            wait_until("the sentinels know each other and the replicas", || {
                let all = format!("slaves={},sentinels=3", SERVERS - 1);
                sentinel.info("master0").ends_with(&all)
            });
        }
        // A sentinel demotes a replica that has called itself a primary for four of its publish
        // periods. With the short period, the others would undo the first one's promotion if that
        // stalled for a few seconds on a busy machine, and the failover would be abandoned.
        for sentinel in &sentinels[1..] {
            sentinel.run("SENTINEL DEBUG publish-period 2000");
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

    /// The same, as a user who may ask the sentinels nothing but the primary's address.
    pub fn flags_of_limited_user(&self) -> Vec<String> {
        for sentinel in &self.sentinels {
            sentinel
                .run("ACL SETUSER asker on >word +hello +ping +sentinel|get-master-addr-by-name");
        }
        for server in &self.servers {
            server.run("ACL SETUSER asker on >word ~* +@all");
        }
        let sign_in = |flag: &String| flag.replace("redis://", "redis://asker:word@");
        self.flags().iter().map(sign_in).collect()
    }

    /// A planned failover, until its leader names the new primary. The order is repeated, since a
    /// sentinel abandons it if its news of the replicas is late.
    pub fn fail_over(&self) {
        let leader = &self.sentinels[0];
        let named =
            || leader.command::<(String, u16)>(&["SENTINEL", "GET-MASTER-ADDR-BY-NAME", MASTER]);
        let old = named();
        wait_until("a sentinel fails over", || {
            let _ = leader.try_command::<()>(&["SENTINEL", "FAILOVER", MASTER]);
            named() != old
        });
    }

    /// The place in `servers` of the primary, once all the sentinels name the same.
    pub fn primary(&self) -> usize {
        self.primary_among(self.servers.each_ref().map(Redis::port))
    }

    /// The same, for servers that the sentinels know by other ports.
    pub fn primary_among(&self, known_ports: [u16; SERVERS]) -> usize {
        eventually("the sentinels agree", || {
            let ports = self.sentinels.each_ref().map(|sentinel| {
                let question = ["SENTINEL", "GET-MASTER-ADDR-BY-NAME", MASTER];
                sentinel.command::<(String, u16)>(&question).1
            });
            known_ports.iter().position(|&port| ports == [port; 3])
        })
    }
}

/// Makes one server the replica of another, and waits until it is in step.
pub fn follow(replica: &Redis, primary: &Redis) {
    follow_port(replica, primary.port());
    // The primary learns a moment after the replica that the first copy is complete.
    let online = format!("port={},state=online", replica.port());
    wait_until("the primary has it online", || {
        (primary.command::<String>(&["INFO", "replication"])).contains(&online)
    });
}

pub fn follow_port(replica: &Redis, port: u16) {
    replica.run(&format!("REPLICAOF 127.0.0.1 {port}"));
    wait_until("the replica is in step", || {
        replica.info("master_link_status") == "up"
    });
}
