//! Redis down, hung, loading, read-only or full, and connections that break at the worst time.

use serde_json::{Value, json};

use crate::common::*;
use crate::support::proxy::{Mishap, Proxy};
use crate::support::sentinel::follow;
use crate::support::{Redis, Server, signal, wait_until};

/// A server that has counted one event.
fn in_service(url: &str) -> Server {
    let server = serve(url, &["--log-format=json"]);
    server.post(ADD, ONE).ok();
    server
}

#[track_caller]
fn assert_refuses_writes(server: &Server, cause: &str) {
    for _ in 0..2 {
        assert_503(&server.post(ADD, ONE), "unavailable", cause);
    }
    assert_503(
        &server.put("/v1/catalogs/c", items(3)),
        "unavailable",
        cause,
    );
    assert_503(&server.get("/readyz"), "unavailable", cause);
    server.get("/healthz").ok();
    assert_eq!(server.metric("redis_up"), 0.0);

    // An outage under load must not flood the log.
    wait_until("it is logged", || {
        server.log().contains("Redis is unavailable")
    });
    let logged = server.log();
    for _ in 0..3 {
        assert_eq!(server.post(ADD, ONE).status, 503);
        assert_eq!(server.get("/readyz").status, 503);
        server.get(&format!("{D}?decay=expected"));
    }
    assert_eq!(server.log(), logged);
}

/// What an operator has been told since the start: any warning or error, and any news of Redis.
fn reports(server: &Server) -> Vec<Value> {
    let log = server.log();
    let lines = log.lines().skip_while(|line| !line.contains("listening"));
    let entries = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
    let matters = |entry: &Value| entry["level"] != "INFO" || entry.to_string().contains("Redis");
    entries.filter(matters).collect()
}

#[track_caller]
fn assert_still_reads(server: &Server) {
    server.get("/readyz?for=reads").ok();
    assert_eq!(server.metric("redis_up"), 0.0);
    assert_eq!(server.get(D).ok()["z"], 1);
    assert_eq!(server.metric("write_back_refusals_total"), 1.0);
}

/// With nobody asking it to, and with one report at each end. Gives the count afterwards.
#[track_caller]
fn recovers(server: &Server) -> f64 {
    // A scrape sends nothing to Redis, so it cannot be what ends the outage.
    wait_until("the outage ends", || server.metric("redis_up") == 1.0);
    server.get("/readyz").ok();
    server.post(ADD, ONE).ok();
    let [start, end] = &reports(server)[..] else {
        panic!(
            "the outage was not reported once at each end: {}",
            server.log()
        )
    };
    assert_eq!(
        [&start["level"], &start["message"]],
        ["ERROR", "Redis is unavailable"]
    );
    assert_eq!(
        [&end["level"], &end["message"]],
        ["INFO", "Redis is available again"]
    );
    assert!(
        start["cause"].is_string() && end["seconds"].is_number(),
        "{start} {end}"
    );
    total(server, "d")
}

#[test]
fn down() {
    let mut redis = Redis::start_with(&["--appendonly", "yes", "--appendfsync", "always"]);
    let server = in_service(&redis.url());
    redis.kill();
    wait_until("it is noticed", || server.metric("redis_up") == 0.0);
    assert_refuses_writes(&server, "cannot use Redis");
    for path in [
        D,
        "/readyz?for=reads",
        "/v1/distributions",
        "/v1/catalogs/c/feed",
        "/v1/export",
    ] {
        assert_503(&server.get(path), "unavailable", "cannot use Redis");
    }
    redis.restart();
    assert_eq!(recovers(&server), 2.0);
}

#[test]
fn down_at_the_start() {
    let mut redis = Redis::start();
    redis.kill();
    let server = Server::on(&redis, &[]);
    assert_refuses_writes(&server, "cannot use Redis");
    redis.restart();
    wait_until_ready(&server);
    server.post(ADD, ONE).ok();
}

#[test]
fn hung() {
    let redis = Redis::start();
    let server = in_service(&redis.url());
    signal(redis.pid(), "STOP");
    let replies = std::thread::scope(|scope| {
        let read = scope.spawn(|| server.get(D));
        let writes = [(); 8].map(|()| scope.spawn(|| server.post(ADD, ONE)));
        assert_503(&server.get("/readyz"), "unavailable", "no answer in 3s");
        assert_503(&read.join().unwrap(), "unavailable", "no answer in 3s");
        writes.map(|write| write.join().unwrap())
    });
    let mut in_doubt = 0.0;
    for reply in replies {
        let unknown = reply.text.contains("outcome_unknown");
        assert_503(
            &reply,
            if unknown {
                "outcome_unknown"
            } else {
                "unavailable"
            },
            "no answer",
        );
        in_doubt += f64::from(unknown);
    }
    signal(redis.pid(), "CONT");
    let count = recovers(&server);
    assert!(
        (2.0..=2.0 + in_doubt).contains(&count),
        "{count}, {in_doubt}"
    );
}

#[test]
fn loading() {
    let mut redis = Redis::start_with(&[
        "--key-load-delay",
        "5000",
        "--loading-process-events-interval-bytes",
        "1024",
    ]);
    let server = in_service(&redis.url());
    let fill = "for n = 1, 4000 do redis.call('SET', n, redis.sha1hex(n) .. redis.sha1hex(-n)) end";
    redis.command::<()>(&["EVAL", fill, "0"]);
    redis.run("SAVE");
    let socket = redis::Client::open(redis.url()).unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| redis.restart());
        wait_until("it loads", || {
            server.get("/readyz").text.contains("LOADING")
        });
        assert_refuses_writes(&server, "LOADING");
        assert_503(&server.get(D), "unavailable", "LOADING");
        let mut hurry = redis::cmd("CONFIG");
        hurry.arg(&["SET", "key-load-delay", "0"]);
        hurry.exec(&mut socket.get_connection().unwrap()).unwrap();
    });
    assert_eq!(recovers(&server), 2.0);
}

#[test]
fn read_only() {
    let (redis, mut absent) = (Redis::start(), Redis::on_port(&[]));
    absent.kill();
    let server = in_service(&redis.url());
    redis.run(&format!("REPLICAOF 127.0.0.1 {}", absent.port()));
    assert_refuses_writes(&server, "READONLY");
    assert_still_reads(&server);
    redis.run("REPLICAOF NO ONE");
    assert_eq!(recovers(&server), 2.0);
}

/// As hosted services fail over: the old primary stays up, and its name passes to the new one.
#[test]
fn read_only_for_good_while_the_address_leads_elsewhere() {
    let (old, new) = (Redis::on_port(&[]), Redis::on_port(&[]));
    let proxy = Proxy::to(&old);
    let server = in_service(&proxy.url());
    follow(&new, &old);
    new.run("REPLICAOF NO ONE");
    follow(&old, &new);
    proxy.point_at(&new);
    wait_until("no connection leads to the old primary", || {
        let clients: String = old.command(&["CLIENT", "LIST", "TYPE", "normal"]);
        clients.lines().count() == 1
    });
    server.post(ADD, ONE).ok();
    assert_eq!(total(&server, "d"), 2.0);
}

#[test]
fn full() {
    let redis = Redis::start();
    let server = in_service(&redis.url());
    server.post("/v1/distributions/spare/increments", ONE).ok();
    redis.run("CONFIG SET maxmemory 1");
    assert_refuses_writes(&server, "OOM");
    assert_still_reads(&server);
    server.delete_whole("/v1/distributions/spare").ok();
    redis.run("CONFIG SET maxmemory 0");
    assert_eq!(recovers(&server), 2.0);
}

#[test]
fn unable_to_save() {
    let redis = Redis::start();
    let server = in_service(&redis.url());
    let (_, dir): (String, String) = redis.command(&["CONFIG", "GET", "dir"]);
    std::fs::create_dir(format!("{dir}/dump.rdb")).unwrap();
    redis.command::<()>(&["CONFIG", "SET", "save", "3600 1"]);
    redis.run("BGSAVE");
    wait_until("the save fails", || {
        redis.info("rdb_last_bgsave_status") == "err"
    });
    assert_refuses_writes(&server, "MISCONF");
    // On new connections too.
    assert_still_reads(&Server::on(&redis, &[]));
    redis.command::<()>(&["CONFIG", "SET", "save", ""]);
    assert_eq!(recovers(&server), 2.0);
}

#[test]
fn too_few_replicas_leave_a_write_in_doubt() {
    let (primary, replica) = (Redis::on_port(&[]), Redis::on_port(&[]));
    let server = Server::on(&primary, &[AGES, "--wait-replicas=1"]);
    let keyed = server.with("idempotency-key", "k");
    assert_503(&keyed.post(ADD, ONE), "outcome_unknown", "0 of 1 replicas");
    assert_503(&keyed.post(ADD, ONE), "outcome_unknown", "0 of 1 replicas");
    primary.run("CONFIG SET min-replicas-to-write 1");
    assert_503(&server.post(ADD, ONE), "unavailable", "NOREPLICAS");
    follow(&replica, &primary);
    wait_until_ready(&server);
    assert_eq!(keyed.post(ADD, ONE).ok()["repeated"], 1);
    assert_eq!(total(&server, "d"), 1.0);
}

#[test]
fn a_write_whose_reply_is_lost_is_not_sent_again() {
    let redis = Redis::on_port(&[]);
    let proxy = Proxy::to(&redis);
    let server = in_service(&proxy.url());
    proxy.plan(Mishap::LoseReply, "ft:b:", 1);
    assert_503(&server.post(ADD, ONE), "outcome_unknown", "did not confirm");
    proxy.plan(Mishap::LoseReply, "ft:d:{d}", 1);
    assert_eq!(server.get(D).ok()["z"], 2, "a read may be sent again");
    assert_eq!(proxy.struck(), 2);
}

#[test]
fn a_large_request_that_breaks_off_is_finished_by_its_retry() {
    let redis = Redis::on_port(&[]);
    let proxy = Proxy::to(&redis);
    let servers = [proxy.url(), redis.url()].map(|url| serve(&url, &[PATIENT]));
    let [first, second] = servers
        .each_ref()
        .map(|server| server.with("idempotency-key", "k"));
    let events = lines(20_000, |n| json!({"bin": format!("bin{n:05}")}));
    proxy.plan(Mishap::LoseCommand, "bin15000", 1);
    assert_503(&first.post(ADD, &events), "outcome_unknown", "");
    let counted = total(&second, "d");
    assert!(counted > 0.0 && counted < 20_000.0, "{counted}");
    assert_eq!(second.post(ADD, &events).ok()["repeated"], counted);
    assert_eq!(first.post(ADD, &events).ok()["repeated"], 20_000);
    first
        .post(ADD, ONE)
        .refused(409, "idempotency_conflict", "\"d\"");
    let other = events.replace("bin19999", "another");
    second
        .post(ADD, other)
        .refused(409, "idempotency_conflict", "\"d\"");
    assert_eq!(total(&second, "d"), 20_000.0);
    let mark = redis
        .keys()
        .into_iter()
        .find(|key| key.starts_with("ft:i:"))
        .unwrap();
    assert!((1..=600).contains(&redis.command::<i64>(&["TTL", &mark])));
}

#[test]
fn an_upload_that_dies_half_way_leaves_the_old_catalog() {
    let redis = Redis::on_port(&[]);
    let proxy = Proxy::to(&redis);
    let mut server = serve(&proxy.url(), &[PATIENT]);
    server.put("/v1/catalogs/c", items(3)).ok();
    let upload = items(5_000);

    // The way to Redis breaks.
    proxy.plan(Mishap::LoseCommand, "item4000", usize::MAX);
    assert_503(&server.put("/v1/catalogs/c", &upload), "unavailable", "");
    wait_until("the part is thrown away", || {
        redis.keys() == ["ft:c:{c}", "ft:n:{catalogs}"]
    });

    // The client gives up between two items.
    let half = head("PUT", "/v1/catalogs/c", upload.len()) + &items(2_500);
    let stream = begin(&server, &half);
    stream.shutdown(std::net::Shutdown::Write).unwrap();
    assert!(rest(stream).contains("broke off"));
    assert_eq!(redis.keys(), ["ft:c:{c}", "ft:n:{catalogs}"]);

    // The instance is killed.
    let struck = proxy.struck();
    proxy.plan(Mishap::Hold, "item4000", 1);
    let _stream = begin(
        &server,
        &(head("PUT", "/v1/catalogs/c", upload.len()) + &upload),
    );
    wait_until("the upload is under way", || proxy.struck() > struck);
    server.kill();
    let [_, _, part] = &redis.keys()[..] else {
        panic!("{:?}", redis.keys())
    };
    assert!((1..=30).contains(&redis.command::<i64>(&["TTL", part])));
    assert_eq!(
        serve(&redis.url(), &[PATIENT]).get("/v1/catalogs/c").ok()["items"],
        3
    );
}
