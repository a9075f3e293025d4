//! Which incidents are told, and how often.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::Command;

use serde_json::json;
use tempfile::NamedTempFile;

use super::*;
use crate::support::cluster::Cluster;
use crate::support::http::encode;
use crate::support::{Redis, wait_until};

fn hmac_by_openssl(secret: &str, body: &str) -> String {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(body.as_bytes()).unwrap();
    let mut command = Command::new("openssl");
    let output = command
        .args(["dgst", "-sha256", "-r", "-hmac", secret])
        .arg(file.path())
        .output();
    String::from_utf8_lossy(&output.unwrap().stdout[..64]).into_owned()
}

#[test]
fn instances_of_a_cluster_send_an_alert_once_as_it_fires_and_once_as_it_ends() {
    let (cluster, receiver, picky) = (
        Cluster::of(3, 0),
        Receiver::answering(200),
        Receiver::answering(200),
    );
    let hook = format!("{}/hook", receiver.url);
    let alerts = [
        table(&hook, "secret = \"s3\""),
        table(&hook, "secret = \"s3\"\nkinds = [\"spike\"]"),
        table(&picky.url, "min_score = 1e6"),
        table(&picky.url, "min_incident_score = 1e6"),
        table(&picky.url, "kinds = [\"drop\", \"mix\"]"),
    ];
    let servers = [0, 1].map(|node| instance(&cluster.nodes[node].url(), &alerts.concat()));
    burst(&servers[0], &[HOSTILE, "page:1"]);
    until_resolved(&receiver);
    // A later alert shows that the outbox has been gone through again.
    burst_in(&servers[1], &["link:later"], "DE", 5_000);
    let taken = eventually("the next fires", || {
        Some(receiver.taken()).filter(|taken| taken.len() > 2)
    });
    assert_eq!(statuses(&taken[..2]), ["firing", "resolved"]);
    assert_eq!(taken[2].json["distribution"], "link:later");
    assert!(picky.requests().is_empty());

    let listed = servers[1]
        .get(&format!("/v1/anomalies?match={}", encode(HOSTILE)))
        .ok();
    let listed = listed["anomalies"][0].as_object().unwrap();
    assert!(
        listed
            .iter()
            .all(|(field, value)| taken[1].json[field] == *value),
        "{listed:?} {taken:?}"
    );
    for request in &taken[..2] {
        let (id, status) = (
            listed["id"].as_str().unwrap(),
            request.json["status"].as_str().unwrap(),
        );
        assert_eq!(
            (&*request.path, &request.json["id"]),
            ("/hook", &listed["id"])
        );
        // The other member is outside the table's `match`.
        assert_eq!(request.json["distributions"], 1);
        assert!(!request.body.contains("page:") && request.json["url"].is_null());
        assert_eq!(request.headers["idempotency-key"], format!("{id}:{status}"));
        let signature = format!("sha256={}", hmac_by_openssl("s3", &request.body));
        assert_eq!(request.headers["x-forgettable-signature"], signature);
        let text = request.json["text"].as_str().unwrap();
        assert!(
            text.contains("spike in `link:") && text.contains("BR` 5000"),
            "{text}"
        );
        assert!(!text.contains(['<', '>', '@', '\n']), "{text}");
    }
}

#[test]
fn one_cause_is_told_at_its_start_at_a_tenfold_growth_and_at_its_end() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    let alerts = table(&receiver.url, "");
    let file = config(&alerts);
    let flags = [
        "--public-url=https://counts.example/ft/",
        "--config",
        file.path().to_str().unwrap(),
    ];
    let server = serve(&redis.url(), &flags);
    let names: Vec<_> = (0..40).map(|number| format!("link:{number}")).collect();
    burst(&server, &names);
    let first = spike_until(&server, &names, || receiver.taken().pop()).json;
    assert!(first["distributions"].as_u64() > Some(4), "{first}");
    assert!(
        first["text"]
            .as_str()
            .unwrap()
            .contains("spike in `link:*`"),
        "{first}"
    );
    let incident = first["incident"].as_str().unwrap();
    assert_eq!(
        first["url"],
        format!("https://counts.example/ft/#/incidents/{incident}")
    );
    assert_eq!(
        server
            .with("host", "counts.example")
            .get("/v1/incidents")
            .ok()["total"],
        1
    );

    server
        .post(
            "/v1/distributions/link:17/increments",
            json!({"bin": "<b>BR", "by": 200_000_000}),
        )
        .ok();
    let grown = spike_until(&server, &names, || receiver.taken().get(1).cloned()).json;
    assert_eq!(grown["status"], "firing", "{grown}");
    assert_eq!(
        (&grown["distribution"], &grown["distributions"]),
        (&json!("link:17"), &json!(40))
    );
    let taken = until_resolved(&receiver);
    assert_eq!(statuses(&taken), ["firing", "firing", "resolved"]);
    let id = first["id"].as_str().unwrap();
    for (request, key) in taken.iter().zip(["firing", "firing:1", "resolved:1"]) {
        assert!(request.json["id"] == id && request.json["incident"] == incident);
        assert_eq!(request.headers["idempotency-key"], format!("{id}:{key}"));
    }
}

#[test]
fn a_silenced_incident_is_not_sent_and_a_removed_watch_ends_its_alert() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    let server = instance(&redis.url(), &table(&receiver.url, ""));
    let silence = json!({"match": "link:sale*", "from": now() - 60.0, "until": now() + 600.0});
    server.put("/v1/silences/sale", silence).ok();
    burst_in(&server, &["link:sale"], "DE", 50_000);
    burst(&server, &["link:a"]);
    spike_until(&server, &["link:a"], || receiver.taken().pop());
    server.delete_whole("/v1/distributions/link:a").ok();
    let taken = until_resolved(&receiver);
    assert_eq!(statuses(&taken), ["firing", "resolved"]);
    assert!(taken.iter().all(|one| one.json["distribution"] == "link:a"));
    assert_eq!(taken[1].json["ended"], "unwatched");
}

#[test]
fn many_causes_come_in_a_few_groups_the_highest_first_and_none_is_lost() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    receiver.judge(|_| (503, "retry-after: 2\r\n", String::new()));
    let server = instance(&redis.url(), &table(&receiver.url, "max_per_minute = 5"));
    for number in 0..60 {
        let by = if number == 59 { 5_000_000 } else { 5_000 };
        burst_in(
            &server,
            &[format!("link:{number}")],
            &format!("bin{number}"),
            by,
        );
    }
    wait_until("the last has been tried", || {
        let is_highest = |request: &Received| request.json["distribution"] == "link:59";
        receiver.requests().iter().any(is_highest)
    });
    receiver.answer(200);
    let told = eventually("all are resolved", || {
        Some(told(&receiver)).filter(|told| told.len() >= 120)
    });
    assert_eq!(told[0].1["distribution"], "link:59");
    let mut courses = BTreeMap::<String, Vec<String>>::new();
    for (status, anomaly) in told {
        courses
            .entry(anomaly["id"].to_string())
            .or_default()
            .push(status);
    }
    assert_eq!(courses.len(), 60);
    assert!(
        courses
            .values()
            .all(|course| *course == ["firing", "resolved"]),
        "{courses:?}"
    );
    // Within the minute that the test may take: the singles, and two groups every five seconds.
    assert!(receiver.taken().len() <= 2 * 5 + 2 * 13);
}

#[test]
fn what_a_backfill_finds_is_listed_and_not_sent() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    let server = instance(&redis.url(), &table(&receiver.url, ""));
    let send = |name: &str, events: &[(f64, u32)]| {
        let event = |n: usize| json!({"distribution": name, "bin": "US", "at": now() - events[n].0, "by": events[n].1});
        server
            .post("/v1/increments", lines(events.len(), event))
            .ok();
    };
    send("link:over", &[(900.0, 0), (100.0, 5_000), (0.0, 1)]);
    send("link:ends-in-a-spike", &[(90_000.0, 0), (80_000.0, 5_000)]);
    wait_until("both are listed", || {
        server.get("/v1/anomalies?since=0").ok()["anomalies"]
            .as_array()
            .unwrap()
            .len()
            == 2
    });
    burst(&server, &["link:live"]);
    let taken = until_resolved(&receiver);
    assert!(
        taken
            .iter()
            .all(|request| request.json["distribution"] == "link:live"),
        "{taken:?}"
    );
}

#[test]
fn an_anomaly_that_ended_because_its_events_were_held_up_fires_again() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    let server = instance(&redis.url(), &table(&receiver.url, ""));
    let mut sent_until = now().floor();
    burst(&server, &["link:held"]);
    let first = until_resolved(&receiver);
    let again = eventually("it fires again", || {
        let (from, to) = (sent_until, now().floor());
        let event = |n: usize| json!({"bin": "<b>BR", "by": 5_000, "at": from + 1.0 + n as f64});
        if to > from {
            server
                .post(
                    "/v1/distributions/link:held/increments",
                    lines((to - from) as usize, event),
                )
                .ok();
            sent_until = to;
        }
        receiver.taken().get(2).cloned()
    });
    assert_eq!(
        (&again.json["id"], again.json["status"].as_str()),
        (&first[0].json["id"], Some("firing"))
    );
    assert_ne!(
        again.headers["idempotency-key"],
        first[0].headers["idempotency-key"]
    );
}

#[test]
fn an_alert_that_waits_loses_the_name_of_a_bin_that_is_deleted() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(500));
    let server = instance(&redis.url(), &table(&receiver.url, ""));
    burst(&server, &["link:1"]);
    wait_until("the alert has failed, and its anomaly has ended", || {
        let ended = |request: &Received| request.json["ended_at"].is_string();
        receiver.requests().iter().any(ended)
    });
    assert!(receiver.requests()[0].body.contains("<b>BR"));
    server
        .delete("/v1/distributions/link:1/bins/-?bin=%3Cb%3EBR")
        .ok();
    assert_eq!(redis.keys_with("<b>BR"), [""; 0]);
    receiver.answer(200);
    assert_eq!(
        until_resolved(&receiver).last().unwrap().json["bins"],
        json!([])
    );
}
