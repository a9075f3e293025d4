//! The server's peak memory under slow readers, large bodies and many catalogs. It reads /proc, so it needs Linux.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{scope, sleep};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Http, Redis, Server};
use crate::{Plan, table};

const BINS: usize = 100_000;
const READERS: usize = 200;
const READ_BYTES_A_SECOND: usize = 128 * 1024;
const BODIES: usize = 32;
const CATALOGS: usize = 200;
const CATALOG_ITEMS: usize = 20_000;
const BIG: &str = "/v1/distributions/big";

#[derive(Default)]
struct Tally {
    answered: AtomicUsize,
    refused: AtomicUsize,
    failed: AtomicUsize,
}

impl Tally {
    fn count(&self, status: Option<u16>) {
        let counter = match status {
            Some(200) => &self.answered,
            Some(503) => &self.refused,
            _ => &self.failed,
        };
        counter.fetch_add(1, SeqCst);
    }

    fn show(&self) -> String {
        format!(
            "{:?} / {:?} / {:?}",
            self.answered, self.refused, self.failed
        )
    }
}

pub fn run(plan: &Plan) {
    if plan.rows != "catalogs" {
        readers_and_bodies(plan);
    }
    if "catalogs".contains(&plan.rows) {
        catalogs(plan);
    }
}

/// Filtered feeds from far more catalogs than a budget of 256 MiB holds.
fn catalogs(plan: &Plan) {
    let redis = Redis::on_port(&[]);
    let loader = start(plan, &redis, "unlimited", &[]);
    let item = |n: usize| {
        let attributes = json!({"channel": n % 500, "region": n % 4});
        let data = json!({"title": format!("Video number {n}")});
        json!({"id": format!("v{n}"), "category": n % 20, "attributes": attributes, "data": data})
    };
    let items = Value::from_iter((0..CATALOG_ITEMS).map(item)).to_string();
    let click = |n: usize| json!({"viewer": n % 20, "item": format!("v{}", n * 97)});
    let clicks = Value::from_iter((0..200).map(click));
    for catalog in 0..CATALOGS {
        loader.put(&format!("/v1/catalogs/{catalog}"), &items).ok();
    }

    println!("\n{CATALOGS} catalogs of {CATALOG_ITEMS} items, under --memory-mib 256.");
    table(&[
        "Feeds",
        "At once",
        "`ulimit -d`",
        "Peak resident, MiB",
        "Answered / refused / failed",
    ]);
    for kind in ["filtered", "learned, for viewers"] {
        let is_learned = kind != "filtered";
        for catalog in (0..CATALOGS).filter(|_| is_learned) {
            let path = format!("/v1/catalogs/{catalog}/feedback");
            loader.post(&path, &clicks).ok();
        }
        for clients in [1, CATALOGS] {
            for cap_kib in ["unlimited", "524288"] {
                let server = start(plan, &redis, cap_kib, &["--memory-mib", "256"]);
                let feeds = feed_from_each(&server, clients, is_learned).show();
                let peak = peak_mib(server.pid()).map_or("died".to_owned(), |mib| mib.to_string());
                println!("| {kind} | {clients} | {cap_kib} | {peak} | {feeds} |");
            }
        }
    }
}

fn feed_from_each(http: &Http, clients: usize, for_viewers: bool) -> Tally {
    let tally = Tally::default();
    let draw = |catalog: usize| {
        let mut request = json!({"filter": {"region": [0, 1, 2]}});
        if for_viewers {
            request["viewer"] = json!((catalog % 20).to_string());
        }
        let path = format!("/v1/catalogs/{catalog}/feed");
        let reply = http.try_send("POST", &path, request.to_string().as_bytes());
        tally.count(reply.ok().map(|reply| reply.status));
    };
    scope(|threads| {
        for client in 0..clients {
            threads.spawn(move || (client..CATALOGS).step_by(clients).for_each(draw));
        }
    });
    tally
}

fn readers_and_bodies(plan: &Plan) {
    let redis = Redis::on_port(&[]);
    // 100,000 synthetic bins of 302 bytes, which make a body of 30 MiB.
    let body: String = (0..BINS)
        .map(|n| format!("{{\"bin\":\"{n:x<302}\"}}\n"))
        .collect();
    start(plan, &redis, "unlimited", &[])
        .post(&format!("{BIG}/increments"), &body)
        .ok();

    println!("\nRequests are given as answered / refused with a 503 / failed.");
    table(&[
        "Load",
        "`ulimit -d`",
        "Peak resident, MiB",
        "Readers",
        "Bodies",
        "Small requests",
    ]);
    for (load, readers, bodies, cap_kib) in [
        ("200 readers", READERS, 0, "unlimited"),
        ("32 bodies", 0, BODIES, "unlimited"),
        ("both", READERS, BODIES, "unlimited"),
        ("both", READERS, BODIES, "2097152"),
    ] {
        if format!("{load} {cap_kib}").contains(&plan.rows) {
            let server = start(plan, &redis, cap_kib, &[]);
            let tallies = strain(&server, readers, bodies, &body).map(|tally| tally.show());
            let peak = peak_mib(server.pid()).map_or("died".to_owned(), |mib| mib.to_string());
            println!("| {load} | {cap_kib} | {peak} | {} |", tallies.join(" | "));
        }
    }
}

fn start(plan: &Plan, redis: &Redis, cap_kib: &str, flags: &[&str]) -> Server {
    let mut command = Command::new("sh");
    command.args([
        "-c",
        &format!("ulimit -d {cap_kib} && exec \"$@\""),
        "sh",
        &plan.binary,
    ]);
    command.args([
        "serve",
        "--listen",
        "127.0.0.1:0",
        "--redis-url",
        &redis.url(),
    ]);
    Server::run(command.args(["--redis-timeout", "30s"]).args(flags))
}

/// Opens readers one after another. The bodies are sent together at the start, when there is room
/// for them, and again once every reader is there.
fn strain(http: &Http, readers: usize, bodies: usize, body: &str) -> [Tally; 3] {
    let (tallies, done) = (<[Tally; 3]>::default(), AtomicBool::new(false));
    let ([reads, writes, small], done) = (&tallies, &done);
    let status = |method, path: &str, body: &str| {
        let reply = http.try_send(method, path, body.as_bytes());
        reply.ok().map(|reply| reply.status)
    };
    scope(|threads| {
        threads.spawn(|| {
            while !done.load(SeqCst) {
                small.count(status(
                    "POST",
                    "/v1/distributions/small/increments",
                    r#"{"bin":"a"}"#,
                ));
                small.count(status("GET", "/v1/distributions/small", ""));
                sleep(Duration::from_millis(50));
            }
        });
        let send = || writes.count(post_large(http, body));
        let mut senders: Vec<_> = (0..bodies).map(|_| threads.spawn(send)).collect();
        for _ in 0..readers {
            let opened = request(
                http,
                &format!("GET {BIG} HTTP/1.1\r\nhost: localhost\r\n\r\n"),
                "",
            );
            reads.count(opened.as_ref().map(|(status, _)| *status));
            if let Some((200, stream)) = opened {
                threads.spawn(move || read_slowly(stream, done));
            }
        }
        if readers > 0 {
            senders.extend((0..bodies).map(|_| threads.spawn(send)));
        }
        senders
            .into_iter()
            .for_each(|sender| sender.join().unwrap());
        done.store(true, SeqCst);
    });
    tallies
}

fn post_large(http: &Http, body: &str) -> Option<u16> {
    let length = body.len();
    let head = format!(
        "POST {BIG}/increments HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}\r\n\r\n"
    );
    request(http, &head, body).map(|(status, _)| status)
}

/// Sends a request, and reads as far as the status of its answer.
fn request(http: &Http, head: &str, body: &str) -> Option<(u16, TcpStream)> {
    let (mut stream, mut status) = (TcpStream::connect(http.address()).ok()?, [0; 12]);
    stream.write_all(head.as_bytes()).ok()?;
    // A server that has refused a body need not read it to its end.
    let _ = stream.write_all(body.as_bytes());
    stream.read_exact(&mut status).ok()?;
    Some((str::from_utf8(&status[9..]).ok()?.parse().ok()?, stream))
}

fn read_slowly(mut stream: TcpStream, done: &AtomicBool) {
    let mut piece = vec![0; READ_BYTES_A_SECOND];
    stream
        .set_read_timeout(Some(Duration::from_secs(5)))
        .unwrap();
    while !done.load(SeqCst) && stream.read_exact(&mut piece).is_ok() {
        sleep(Duration::from_secs(1));
    }
}

/// `None` if the process has ended.
pub fn peak_mib(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let peak = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?;
    Some(peak.split_whitespace().next()?.parse::<u64>().ok()? / 1024)
}
