//! Receivers that fail, hang, refuse or ask for a pause.

use std::time::Duration;

use super::released::{Released, key, leave_in_outbox};
use super::*;
use crate::support::receiver::HANG;
use crate::support::{Redis, signal, wait_until};

#[test]
fn an_alert_outlasts_a_receiver_that_fails_or_hangs_and_a_crash() {
    let (redis, receiver, healthy) = (
        Redis::start(),
        Receiver::answering(302),
        Receiver::answering(200),
    );
    let alerts = table(&format!("{}/t0ken", receiver.url), "") + &table(&healthy.url, "");
    let mut first = instance(&redis.url(), &alerts);
    burst(&first, &["link:a"]);
    wait_until("a failure is counted", || {
        first.metric("alert_failures_total") > 0.0
    });
    receiver.answer(HANG);
    wait_until("a delivery hangs", || {
        receiver.requests().last().unwrap().answered == HANG
    });
    assert_eq!(statuses(&until_resolved(&healthy)), ["firing", "resolved"]);
    wait_until("one is pending", || first.metric("alerts_pending") == 1.0);
    let log = first.log();
    assert!(log.contains("302 Found") && !log.contains("t0ken"), "{log}");
    first.kill();

    receiver.answer(200);
    let second = instance(&redis.url(), &alerts);
    assert_eq!(statuses(&until_resolved(&receiver)), ["firing", "resolved"]);
    let requests = receiver.requests();
    assert!(requests.iter().all(|request| request.path == "/t0ken" && request.json["id"] == requests[0].json["id"]));
    wait_until("none is pending", || second.metric("alerts_pending") == 0.0);
    assert_eq!(second.metric("alerts_dropped_total"), 0.0);
}

#[test]
fn an_alert_is_given_up_after_retry_for_and_that_is_told() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(500));
    let server = instance(&redis.url(), &table(&receiver.url, "retry_for = \"2s\""));
    burst(&server, &["link:a"]);
    wait_until("it is given up", || {
        server.log().contains("gave up on alerts")
    });
    assert_eq!(server.metric("alerts_dropped_total"), 1.0);
    assert_eq!(server.metric("alerts_pending"), 0.0);
}

#[test]
fn a_delivery_counts_against_the_memory_budget() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(HANG));
    let server = instance(&redis.url(), &table(&receiver.url, ""));
    burst(&server, &["link:a"]);
    wait_until("the unanswered delivery is counted", || {
        !receiver.requests().is_empty() && server.metric("memory_used_bytes") > 256.0 * 1_024.0
    });
}

/// Alerts of separate incidents, which wait before the server starts. Returns the config file too.
fn with_waiting(
    redis: &Redis,
    url: &str,
    more: &str,
    alerts: &[Released],
) -> (Server, NamedTempFile) {
    leave_in_outbox(redis, url, alerts);
    let file = config(&table(url, more));
    let server = serve(
        &redis.url(),
        &[PATIENT, "--config", file.path().to_str().unwrap()],
    );
    (server, file)
}

fn many(count: usize) -> Vec<Released> {
    (0..count)
        .map(|number| Released::waiting(number, 8.0))
        .collect()
}

#[test]
fn among_twenty_thousand_that_wait_the_highest_goes_first() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    let mut alerts = many(20_000);
    alerts[12_345].score = 853.0;
    alerts[77].score = 9.0;
    let _server = with_waiting(&redis, &receiver.url, "", &alerts);
    let told = eventually("some are told", || {
        Some(told(&receiver)).filter(|told| told.len() > 2)
    });
    let scores: Vec<_> = told[..3]
        .iter()
        .map(|(_, anomaly)| &anomaly["score"])
        .collect();
    assert_eq!(scores, [853.0, 9.0, 8.0]);
}

#[test]
fn in_a_full_outbox_the_lowest_gives_way_to_a_higher_one() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(410));
    let fill = "for n = 1, 99999 do redis.call('ZADD', KEYS[1], 1e12, n) end";
    redis.command::<()>(&["EVAL", fill, "1", &key(&receiver.url, 1)]);
    let (server, _file) = with_waiting(&redis, &receiver.url, "", &[Released::waiting(1, 1.0)]);
    wait_until("it is stopped", || server.log().contains("is gone"));
    burst(&server, &["link:a"]);
    wait_until("one is dropped", || {
        server.log().contains("the outbox is full")
    });
    receiver.answer(200);
    signal(server.pid(), "HUP");
    let taken = until_resolved(&receiver);
    assert!(taken.iter().all(|one| one.json["distribution"] == "link:a"));
    assert_eq!(server.metric("alerts_dropped_total"), 1.0);
}

#[test]
fn every_instance_waits_as_long_as_a_429_asks() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    receiver.judge(|_| (429, "retry-after: 4\r\n", "slow down".to_owned()));
    let (server, _file) = with_waiting(&redis, &receiver.url, "", &many(20));
    wait_until("the answer is logged", || {
        server.log().contains("slow down")
    });
    let refused = receiver.requests();
    receiver.answer(200);
    let _other = instance(&redis.url(), &table(&receiver.url, ""));
    wait_until("all are told", || told(&receiver).len() == 20);
    assert!(receiver.taken()[0].at - refused[0].at >= Duration::from_secs(4));
    assert_eq!(server.metric("alerts_dropped_total"), 0.0);
}

#[test]
fn a_410_stops_a_destination_until_a_reload() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(410));
    let (server, _file) = with_waiting(&redis, &receiver.url, "", &many(1));
    wait_until("it says so", || {
        server.log().contains("the receiver is gone")
    });
    // A new alert is held for three seconds, in which a failed one would be tried twice.
    burst(&server, &["link:a"]);
    wait_until("the new one waits too", || {
        server.metric("alerts_pending") == 2.0
    });
    std::thread::sleep(Duration::from_secs(4));
    assert_eq!(receiver.requests().len(), 1);
    receiver.answer(200);
    signal(server.pid(), "HUP");
    assert_eq!(
        statuses(&until_resolved(&receiver)),
        ["firing", "firing", "resolved"]
    );
}

#[test]
fn groups_fit_in_64_kb_and_shrink_to_a_lower_limit() {
    for (limit, count, refusals) in [(64_000, 500, 0..=0), (8_000, 250, 1..=16)] {
        let (redis, receiver) = (Redis::start(), Receiver::answering(200));
        receiver.judge(move |request| {
            (
                if request.body.len() > limit { 413 } else { 200 },
                "",
                String::new(),
            )
        });
        let mut alerts = many(count);
        alerts[0].bins = vec!["x".repeat(2_000); 5];
        let (server, _file) = with_waiting(&redis, &receiver.url, "max_per_minute = 1", &alerts);
        wait_until("all are told", || told(&receiver).len() == count);
        let refused = receiver.requests().len() - receiver.taken().len();
        assert!(refusals.contains(&refused), "{refused}");
        assert_eq!(server.metric("alerts_dropped_total"), 0.0);
    }
}

#[test]
fn a_400_for_one_name_loses_only_that_one_and_the_log_has_the_reason_but_no_secret() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    receiver.judge(|request| {
        let status = if request.body.contains("link:13\"") {
            400
        } else {
            200
        };
        let token = &request.headers["x-key"];
        (
            status,
            "",
            format!("no such name\n{} %2Ft0ken {token}", request.path),
        )
    });
    let (url, more) = (
        format!("{}/t0ken?sig=s1gned", receiver.url),
        "max_per_minute = 1\nheaders = { X-Key = 'k3y' }",
    );
    let (server, _file) = with_waiting(&redis, &url, more, &many(100));
    wait_until("the others are told", || told(&receiver).len() == 99);
    wait_until("none waits", || server.metric("alerts_pending") == 0.0);
    assert_eq!(server.metric("alerts_dropped_total"), 1.0);
    let log = server.log();
    assert!(
        log.contains("400 Bad Request") && log.contains("no such name\\n"),
        "{log}"
    );
    for secret in ["t0ken", "s1gned", "k3y"] {
        assert!(
            !log.contains(secret) && redis.keys_with(secret).is_empty(),
            "{log}"
        );
    }
}
