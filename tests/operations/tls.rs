//! `rediss://` to one server, a cluster and sentinels.

use std::fs;

use crate::common::*;
use crate::support::certificates::Certificates;
use crate::support::redis::free_port;
use crate::support::{Redis, Server, wait_until};
use crate::tour::tour;

/// A Redis that the test reaches by its socket, and everyone else by TLS alone.
struct Secure {
    redis: Redis,
    port: u16,
}

impl Secure {
    /// By default Redis asks its clients for a certificate.
    fn start(certificates: &Certificates, more_config: &str, arguments: &[&str]) -> Self {
        let port = free_port();
        let [authority, own, key] =
            ["ca.pem", "server.pem", "server.key"].map(|name| certificates.path(name));
        let config = format!(
            "tls-port {port}\ntls-ca-cert-file {authority}\ntls-cert-file {own}\n\
             tls-key-file {key}\ntls-cluster yes\ntls-replication yes\n{more_config}"
        );
        let redis = Redis::launch(None, &config, arguments);
        Self { redis, port }
    }

    fn url(&self) -> String {
        format!("rediss://127.0.0.1:{}", self.port)
    }
}

fn serve_with_certificate(url: &str, certificates: &Certificates, flags: &[&str]) -> Server {
    let files = [
        format!("--redis-ca-file={}", certificates.path("ca.pem")),
        format!("--redis-cert-file={}", certificates.path("server.pem")),
        format!("--redis-key-file={}", certificates.path("server.key")),
    ];
    let files = files.each_ref().map(String::as_str);
    serve(url, &[&[PATIENT], &files[..], flags].concat())
}

#[test]
fn the_given_authority_is_trusted_and_no_other() {
    let certificates = Certificates::make();
    let file = |name| certificates.path(name);
    let secure = Secure::start(&certificates, "tls-auth-clients no", &[]);
    let url = secure.url();
    tour(&serve(&url, &[PATIENT, "--redis-ca-file", &file("ca.pem")]));
    let by_other_name = url.replace("127.0.0.1", "localhost");
    for flags in [
        &["--redis-url", &url][..],
        &["--redis-url", &url, "--redis-ca-file", &file("other.pem")],
        &[
            "--redis-url",
            &by_other_name,
            "--redis-ca-file",
            &file("ca.pem"),
        ],
    ] {
        let said = refusal(serve_command(flags).arg(PATIENT));
        assert!(said.contains("--redis-ca-file"), "{said}");
    }
}

#[test]
fn everything_works_on_a_cluster_that_asks_for_client_certificates() {
    let certificates = Certificates::make();
    let buses = [free_port(), free_port()];
    let nodes = buses.map(|bus| {
        let config = format!("cluster-enabled yes\ncluster-port {bus}");
        Secure::start(&certificates, &config, &[])
    });
    nodes[0].redis.run("CLUSTER ADDSLOTSRANGE 0 8191");
    nodes[1].redis.run("CLUSTER ADDSLOTSRANGE 8192 16383");
    for (place, node) in nodes.iter().enumerate() {
        let epoch = format!("CLUSTER SET-CONFIG-EPOCH {}", place + 1);
        node.redis.run(&epoch);
    }
    let meet = format!("CLUSTER MEET 127.0.0.1 {} {}", nodes[1].port, buses[1]);
    nodes[0].redis.run(&meet);
    for node in &nodes {
        wait_until("the cluster is whole", || {
            let state: String = node.redis.command(&["CLUSTER", "INFO"]);
            state.contains("cluster_state:ok")
        });
    }
    tour(&serve_with_certificate(&nodes[0].url(), &certificates, &[]));
    assert!(nodes.iter().all(|node| node.redis.keys().len() > 10));
}

#[test]
fn a_primary_is_found_through_a_sentinel() {
    let certificates = Certificates::make();
    let primary = Secure::start(&certificates, "", &[]);
    let config = format!("sentinel monitor main 127.0.0.1 {} 1", primary.port);
    let sentinel = Secure::start(&certificates, &config, &["--sentinel"]);
    let flags = ["--sentinel-master=main"];
    let server = serve_with_certificate(&sentinel.url(), &certificates, &flags);
    server.post(ADD, ONE).ok();
    assert_eq!(primary.redis.keys(), ["ft:d:{d}"]);
}

#[test]
fn a_certificate_and_its_key_may_share_a_file_beside_the_config() {
    let certificates = Certificates::make();
    let secure = Secure::start(&certificates, "", &[]);
    let both = ["server.key", "server.pem"].map(|name| fs::read(certificates.path(name)).unwrap());
    fs::write(certificates.path("both.pem"), both.concat()).unwrap();
    let config = certificates.path("config.toml");
    let settings = "redis_ca_file = 'ca.pem'\nredis_cert_file = 'both.pem'";
    fs::write(&config, settings).unwrap();
    let server = serve(&secure.url(), &[PATIENT, "--config", &config]);
    server.post(ADD, ONE).ok();
}

#[test]
fn certificates_that_cannot_work_stop_the_start() {
    let certificates = Certificates::make();
    let secure = Secure::start(&certificates, "", &[]);
    let complaint = |url: &str, flags: &str| {
        let mut command = serve_command(&["--redis-url", url, "--redis-ca-file=ca.pem"]);
        let command = command.current_dir(certificates.path(""));
        refusal(command.args(flags.split_whitespace()))
    };
    for (flags, mentions) in [
        ("--redis-key-file=server.key", "needs --redis-cert-file"),
        ("--redis-cert-file=missing.pem", "missing.pem"),
        ("--redis-cert-file=server.key", "a certificate from"),
        ("--redis-cert-file=server.pem", "a private key from"),
        (
            "--redis-cert-file=server.pem --redis-key-file=other.key",
            "with the key other.key",
        ),
    ] {
        let said = complaint(&secure.url(), flags);
        assert!(said.contains(mentions), "{said}");
    }
    let plain = secure.url().replace("rediss", "redis");
    assert!(complaint(&plain, "").contains("only a rediss:// URL"));
}

#[test]
fn an_outage_that_may_be_a_disagreement_about_tls_says_so() {
    let certificates = Certificates::make();
    let secure = Secure::start(&certificates, "", &[]);
    let plain = secure.url().replace("rediss", "redis");
    // A plain Redis waits for the end of a line, which a handshake may or may not happen to hold.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = format!("rediss://{}", silent.local_addr().unwrap());
    let trust = format!("--redis-ca-file={}", certificates.path("ca.pem"));
    for (flags, mentions) in [
        (&[&*secure.url(), &trust, PATIENT][..], "--redis-cert-file"),
        (&[&plain, PATIENT], "use rediss://"),
        (&[&silent, &trust, "--redis-timeout=50ms"], "use redis://"),
    ] {
        let log = Server::serve(&[&["--redis-url"], flags].concat()).log();
        assert!(log.contains(mentions), "{log}");
    }
}
