//! Shorthands for these tests.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::support::{Http, Reply, Server, eventually, forgettable, wait_until};

pub const D: &str = "/v1/distributions/d";
pub const ADD: &str = "/v1/distributions/d/increments";
pub const ONE: &str = r#"{"bin":"a"}"#;
/// Reads still draw and write back, but a test loses an observation less than once in 10,000 runs.
pub const AGES: &str = "--half-life=36500d";
/// A busy test machine is no outage.
pub const PATIENT: &str = "--redis-timeout=60s";

/// A server with exact counts, once it is ready.
pub fn serve(redis_url: &str, flags: &[&str]) -> Server {
    let server = Server::serve(&[&["--redis-url", redis_url, AGES], flags].concat());
    wait_until_ready(&server);
    server
}

pub fn wait_until_ready(http: &Http) {
    wait_until("the server is ready", || http.get("/readyz").status == 200);
}

#[track_caller]
pub fn total(http: &Http, name: &str) -> f64 {
    let read = http.get(&format!("/v1/snapshot?name={name}&top=1")).ok();
    read["distributions"][0]["z"].as_f64().unwrap().round()
}

pub fn lines(count: usize, line: impl Fn(usize) -> serde_json::Value) -> String {
    (0..count).map(|n| format!("{}\n", line(n))).collect()
}

pub fn items(count: usize) -> String {
    lines(
        count,
        |n| json!({"id": format!("item{n}"), "category": format!("b{}", n % 3)}),
    )
}

#[track_caller]
pub fn assert_503(reply: &Reply, code: &str, mentions: &str) {
    reply.refused(503, code, mentions);
    assert_eq!(reply.header("retry-after"), Some("1"));
}

pub fn serve_command(flags: &[&str]) -> Command {
    let mut command = forgettable();
    command.args(["serve", "--listen=127.0.0.1:0"]).args(flags);
    command
}

/// What a command says as it refuses to start.
#[track_caller]
pub fn refusal(command: &mut Command) -> String {
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut said = String::new();
    for line in std::io::BufRead::lines(std::io::BufReader::new(child.stderr.take().unwrap())) {
        said += &(line.unwrap() + "\n");
        if said.contains("listening on") {
            child.kill().unwrap();
        }
    }
    let status = eventually("it ends", || child.try_wait().unwrap());
    assert!(matches!(status.code(), Some(1 | 2)), "{status}: {said}");
    said
}

/// Opens a connection and sends the start of a request.
pub fn begin(http: &Http, start: &str) -> TcpStream {
    let mut stream = TcpStream::connect(http.address()).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    stream.write_all(start.as_bytes()).unwrap();
    stream
}

pub fn head(method: &str, path: &str, length: usize) -> String {
    format!(
        "{method} {path} HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n"
    )
}

/// All that the server says before it closes the connection.
#[track_caller]
pub fn rest(mut stream: TcpStream) -> String {
    let mut answer = Vec::new();
    if let Err(error) = stream.read_to_end(&mut answer) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&answer).into_owned()
}
