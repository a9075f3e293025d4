//! Clients that hang up, stall or crowd in, and shutting down among them.

use std::io::Write;
use std::net::TcpStream;

use serde_json::json;

use crate::common::*;
use crate::support::proxy::{Mishap, Proxy};
use crate::support::{Http, Redis, Server, signal, wait_until};

const HALF_A_HEADER: &str = "GET /healthz HTTP/1.1\r\nhos";

/// Closes a connection with a reset, which is what leaving an answer unread does.
fn abandon(http: &Http, request: &str, under_way: impl Fn() -> bool) {
    let mut stream = begin(http, "GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n");
    stream.peek(&mut [0]).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    wait_until("the request is under way", under_way);
}

#[test]
fn a_reader_that_hangs_up_leaves_no_watch() {
    let redis = Redis::on_port(&[]);
    let proxy = Proxy::to(&redis);
    let server = serve(&proxy.url(), &[PATIENT]);
    server.post(ADD, ONE).ok();
    for (round, path) in [D, "/v1/distributions/none"].into_iter().enumerate() {
        proxy.plan(Mishap::Hold, "WATCH", 1);
        abandon(&server, &head("GET", path, 0), || proxy.struck() > round);
        proxy.mend();
    }
    let ran = |command| !redis.info(&format!("cmdstat_{command}")).is_empty();
    wait_until("both watches end", || ran("exec") && ran("unwatch"));

    // A write marks every connection that still watches its key with the flag d.
    server.post(ADD, ONE).ok();
    server.post("/v1/distributions/none/increments", ONE).ok();
    let clients: String = redis.command(&["CLIENT", "LIST"]);
    let mut flags = clients
        .split(' ')
        .filter_map(|field| field.strip_prefix("flags="));
    assert!(!flags.any(|flags| flags.contains(['d', 'x'])), "{clients}");
}

#[test]
fn a_writer_that_hangs_up_is_counted_whole_or_not_at_all() {
    let redis = Redis::on_port(&[]);
    let proxy = Proxy::to(&redis);
    let server = serve(&proxy.url(), &[PATIENT]);
    let events = lines(20_000, |n| json!({"bin": format!("bin{n:05}")}));

    let stream = begin(&server, &(head("POST", ADD, events.len() + 1) + &events));
    stream.shutdown(std::net::Shutdown::Write).unwrap();
    assert!(rest(stream).contains("broke off"));
    assert!(redis.keys().is_empty());

    proxy.plan(Mishap::Hold, "bin10000", 1);
    abandon(
        &server,
        &(head("POST", ADD, events.len()) + &events),
        || proxy.struck() == 1,
    );
    proxy.mend();
    wait_until("all of it is counted", || total(&server, "d") == 20_000.0);
}

#[test]
fn sigterm_lets_a_request_under_way_finish() {
    let redis = Redis::start();
    let mut server = serve(
        &redis.url(),
        &[PATIENT, "--drain-timeout=1h", "--request-timeout=1h"],
    );
    let idle = begin(&server, "");
    let start = head("POST", ADD, ONE.len()).replace("host:", "expect: 100-continue\r\nhost:");
    let mut busy = begin(&server, &start);
    busy.peek(&mut [0]).unwrap();
    signal(server.pid(), "TERM");
    assert_eq!(rest(idle), "");
    wait_until("it stops listening", || {
        TcpStream::connect(server.address()).is_err()
    });
    busy.write_all(ONE.as_bytes()).unwrap();
    assert!(rest(busy).ends_with(r#"{"accepted":1}"#));
    assert!(server.wait().success());
    assert_eq!(redis.keys(), ["ft:d:{d}"]);
}

#[test]
fn sigterm_does_not_wait_past_its_deadline() {
    let redis = Redis::start();
    let mut server = serve(
        &redis.url(),
        &["--drain-timeout=500ms", "--request-timeout=1h"],
    );
    let _header = begin(&server, HALF_A_HEADER);
    let start = head("POST", ADD, 100).replace("host:", "expect: 100-continue\r\nhost:");
    let body = begin(&server, &start);
    body.peek(&mut [0]).unwrap();
    assert!(server.terminate().success());
    assert!(server.log().contains("still under way"));
}

#[test]
fn connections_over_the_cap_get_a_503() {
    let redis = Redis::start();
    let server = Server::on(&redis, &["--max-connections=2", "--request-timeout=1h"]);
    let places = [(); 2].map(|()| begin(&server, HALF_A_HEADER));
    assert_503(&server.get("/healthz"), "unavailable", "connections");
    drop(places);
    wait_until("there is room", || server.get("/healthz").status == 200);
    assert!(server.metric("http_refused_connections_total") >= 1.0);
}

#[test]
fn a_stalled_header_or_body_runs_out_of_time() {
    let redis = Redis::start();
    let server = serve(&redis.url(), &["--request-timeout=1s"]);
    let [silent, header] = ["", HALF_A_HEADER].map(|start| begin(&server, start));
    let body = begin(&server, &(head("POST", ADD, 100) + ONE));
    // A byte now and then buys no time.
    let mut drip = begin(&server, &head("POST", ADD, 1_000_000));
    wait_until("the drip is cut off", || drip.write_all(b" ").is_err());
    assert_eq!(rest(silent) + &rest(header), "");
    assert!(rest(body).contains("request_timeout"));
    assert!(redis.keys().is_empty());
}

#[test]
fn an_answer_that_is_not_read_runs_out_of_time() {
    let redis = Redis::start();
    let data = "x".repeat(1 << 20);
    let catalog = lines(10, |n| json!({"id": n, "data": data}));
    serve(&redis.url(), &[PATIENT])
        .put("/v1/catalogs/c", catalog)
        .ok();
    let server = serve(
        &redis.url(),
        &[PATIENT, "--request-timeout=1s", "--log-level=debug"],
    );
    let stream = begin(&server, &head("GET", "/v1/catalogs/c/feed", 0));
    let dropped = format!("ended early peer={}", stream.local_addr().unwrap());
    wait_until("the connection is dropped", || {
        server.log().contains(&dropped)
    });
    let answer = rest(stream);
    assert!(answer.starts_with("HTTP/1.1 200") && answer.len() < 10 << 20);
}

#[test]
fn large_bodies_share_a_bounded_memory() {
    let redis = Redis::start();
    let server = serve(&redis.url(), &["--request-timeout=10m", "--memory-mib=2"]);
    let large = ONE.to_owned() + &" ".repeat(3 << 19);
    let (start, end) = large.split_at(1 << 20);
    let mut holder = begin(&server, &(head("POST", ADD, large.len()) + start));
    wait_until("one holds the memory", || {
        server.metric("memory_used_bytes") >= large.len() as f64
    });
    assert_503(&server.post(ADD, &large), "unavailable", "large requests");
    server.put("/v1/catalogs/small", items(3)).ok();
    holder.write_all(end.as_bytes()).unwrap();
    assert!(rest(holder).starts_with("HTTP/1.1 200"));
    server.post(ADD, &large).ok();
    server
        .post(ADD, large.repeat(2))
        .refused(413, "too_large", "2 MiB");
    assert_eq!(total(&server, "d"), 2.0);
}

#[test]
fn a_full_write_queue_refuses_and_counts_nothing_of_what_it_refused() {
    const EVENTS: usize = 1_000;
    let redis = Redis::on_port(&[]);
    let proxy = Proxy::to(&redis);
    let server = serve(&proxy.url(), &[PATIENT]);
    let events = lines(EVENTS, |n| json!({"bin": n}));
    let request = head("POST", ADD, events.len()) + &events;
    proxy.plan(Mishap::Hold, "ft:b:", usize::MAX);
    // The queue holds one part from each of about 400 large requests, beside the few calls in flight.
    let crowd: Vec<TcpStream> = (0..410).map(|_| begin(&server, &request)).collect();
    wait_until("one is refused", || {
        server
            .get("/metrics")
            .text
            .contains("increments\",status=\"503")
    });
    proxy.mend();
    let answers: Vec<String> = crowd.into_iter().map(rest).collect();
    let (taken, refused): (Vec<_>, Vec<_>) = answers
        .iter()
        .partition(|answer| answer.starts_with("HTTP/1.1 200"));
    assert!(!refused.is_empty());
    for answer in refused {
        let marks = ["503", "retry-after: 1", "\"unavailable\"", "slow down"];
        assert!(marks.iter().all(|mark| answer.contains(mark)), "{answer}");
    }
    let read = server.get(&format!("{D}?decay=expected&top=1")).ok();
    assert_eq!(
        read["z"].as_f64().unwrap().round(),
        (taken.len() * EVENTS) as f64
    );
}
