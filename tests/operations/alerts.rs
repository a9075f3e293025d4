//! Alerts, from a burst of events to the receiver. Steps are a second long, so real time serves.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::common::{lines, refusal, serve, serve_command};
use crate::support::cluster::Cluster;
use crate::support::http::encode;
use crate::support::receiver::{HANG, Received, Receiver};
use crate::support::redis::free_port;
use crate::support::{Http, Redis, Server, eventually, wait_until};

const HOSTILE: &str = "link:\"<!channel> @here `x`\n\\東京";

fn config(alerts: &str) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    write!(file, "[[policy]]\nmatch = \"*\"\nwatch = \"1s\"\n{alerts}").unwrap();
    file
}

fn instance(redis_url: &str, alerts: &str) -> Server {
    let file = config(alerts);
    serve(redis_url, &["--config", file.path().to_str().unwrap()])
}

fn table(url: &str, more: &str) -> String {
    format!("[[alert]]\nmatch = \"link:*\"\nwebhook = \"{url}\"\n{more}\n")
}

fn now() -> f64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_secs_f64()
}

/// Gives each name an old report of no events, so that it is past learning, and then a burst.
fn burst(http: &Http, names: &[impl AsRef<str>]) {
    let event = |number: usize| match (names[number / 2].as_ref(), number % 2) {
        (name, 0) => json!({"distribution": name, "bin": "US", "by": 0, "at": now() - 600.0}),
        (name, _) => json!({"distribution": name, "bin": "<b>BR", "by": 5_000}),
    };
    http.post("/v1/increments", lines(2 * names.len(), event))
        .ok();
}

fn statuses(requests: &[Received]) -> Vec<&str> {
    requests
        .iter()
        .map(|request| request.json["status"].as_str().unwrap())
        .collect()
}

fn until_resolved(receiver: &Receiver) -> Vec<Received> {
    let resolved = |taken: &Vec<Received>| statuses(taken).contains(&"resolved");
    eventually("an alert is resolved", || {
        Some(receiver.taken()).filter(resolved)
    })
}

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
        table(&picky.url, "kinds = [\"drop\", \"mix\"]"),
    ];
    let servers = [0, 1].map(|node| instance(&cluster.nodes[node].url(), &alerts.concat()));
    burst(&servers[0], &[HOSTILE, "page:1"]);
    until_resolved(&receiver);
    // A later alert shows that the outbox has been gone through again.
    burst(&servers[1], &["link:later"]);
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
fn an_instance_with_no_destinations_queues_alerts_for_one_that_has_them() {
    let (redis, receiver, picky) = (
        Redis::start(),
        Receiver::answering(200),
        Receiver::answering(200),
    );
    let alerts = [
        table(&receiver.url, "kinds = [\"drop\"]"),
        table(&receiver.url, "kinds = [\"mix\", \"spike\"]"),
        table(&picky.url, "min_score = 1e6"),
    ]
    .concat();
    let sender = instance(&redis.url(), &alerts);
    wait_until("the routes are shared", || {
        redis.keys().iter().any(|key| key.contains("routes"))
    });
    drop(sender);

    let finder = instance(&redis.url(), "");
    burst(&finder, &["link:a", "page:1"]);
    wait_until("both anomalies have ended", || {
        let listed = finder.get("/v1/anomalies").ok();
        (0..2).all(|place| listed["anomalies"][place]["ended_at"].is_string())
    });
    let _sender = instance(&redis.url(), &alerts);
    let taken = until_resolved(&receiver);
    assert_eq!(statuses(&taken), ["firing", "resolved"]);
    assert_eq!(taken[0].json["distribution"], "link:a");
    assert!(picky.requests().is_empty());
}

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
fn a_storm_comes_in_a_few_groups_and_loses_nothing() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    let server = instance(&redis.url(), &table(&receiver.url, "max_per_minute = 5"));
    let names: Vec<_> = (0..200).map(|number| format!("link:{number}")).collect();
    burst(&server, &names);
    let told = eventually("all are resolved", || {
        let mut told = BTreeMap::<String, Vec<Value>>::new();
        for Received { json, .. } in receiver.taken() {
            for anomaly in json["anomalies"].as_array().unwrap_or(&vec![json.clone()]) {
                told.entry(anomaly["id"].to_string())
                    .or_default()
                    .push(json["status"].clone());
            }
        }
        (told.values().flatten().count() >= 2 * names.len()).then_some(told)
    });
    assert_eq!(told.len(), names.len());
    assert!(
        told.values()
            .all(|statuses| *statuses == ["firing", "resolved"]),
        "{told:?}"
    );
    // Within the minute that the test may take: the singles, and two groups every five seconds.
    assert!(
        receiver.requests().len() <= 2 * 5 + 2 * 13,
        "{}",
        receiver.requests().len()
    );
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
fn a_wrong_table_stops_the_start_and_shows_no_secret() {
    let url = "http://127.0.0.1:9/t0ken";
    for (alerts, says) in [
        (
            "[[alert]]\nmatch = \"*\"".to_owned(),
            "either webhook or alertmanager",
        ),
        (format!("[[alert]]\nwebhook = \"{url}\""), "needs a glob"),
        (
            table(url, &format!("alertmanager = \"{url}\"")),
            "either webhook or alertmanager",
        ),
        (table("127.0.0.1:9/t0ken", ""), "must be like http://"),
        (
            table("http://127.0.0.1:99999/t0ken", ""),
            "must be like http://",
        ),
        (table(url, "kinds = [\"spikes\"]"), "`spike`"),
        (table(url, "kinds = []"), "nothing would be sent"),
        (table(url, "min_score = nan"), "min_score"),
        (table(url, "minscore = 2"), "unknown field"),
        (table(url, "secret = \"\""), "empty"),
        (
            table(url, "secret_env = \"FORGETTABLE_NO_SUCH\""),
            "not set",
        ),
        (table(url, "retry_for = \"8d\""), "1s to 7d"),
        (table(url, "max_per_minute = 0"), "above 0"),
        (table(url, "secret = \"t0ken\"") + &table(url, ""), "differ"),
        (table(url, "").repeat(101), "the limit is 100"),
    ] {
        let file = config(&alerts);
        let said = refusal(&mut serve_command(&[
            "--config",
            file.path().to_str().unwrap(),
        ]));
        assert!(said.contains(says) && !said.contains("t0ken"), "{said}");
    }
}

struct Alertmanager(Child);

impl Drop for Alertmanager {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs prometheus-alertmanager"]
fn a_real_alertmanager_fires_and_resolves_an_alert_with_its_name_intact() {
    let (redis, receiver, folder) = (
        Redis::start(),
        Receiver::answering(200),
        tempfile::tempdir().unwrap(),
    );
    let settings = json!({
        "route": {"receiver": "test", "group_by": ["id"], "group_wait": "0s", "group_interval": "1s"},
        "receivers": [{"name": "test", "webhook_configs": [{"url": receiver.url}]}],
    });
    std::fs::write(folder.path().join("am.yml"), settings.to_string()).unwrap();
    let address = format!("127.0.0.1:{}", free_port());
    let child = Command::new("prometheus-alertmanager")
        .current_dir(&folder)
        .args([
            "--config.file=am.yml",
            "--storage.path=.",
            "--cluster.listen-address=",
        ])
        .arg(format!("--web.listen-address={address}"))
        .stderr(Stdio::null())
        .spawn();
    let (_alertmanager, api) = (
        Alertmanager(child.unwrap()),
        Http::new(format!("http://{address}")),
    );
    wait_until("Alertmanager is ready", || {
        api.try_send("GET", "/-/ready", b"").is_ok()
    });

    let server = instance(
        &redis.url(),
        &format!("[[alert]]\nmatch = \"*\"\nalertmanager = \"{}/\"", api.url),
    );
    burst(&server, &[HOSTILE]);
    // The spike goes on until Alertmanager has told of it, however slow the machine is.
    wait_until("it fires", || {
        server
            .post(
                "/v1/increments",
                json!({"distribution": HOSTILE, "bin": "BR", "by": 5_000}),
            )
            .ok();
        !receiver.taken().is_empty()
    });
    let taken = until_resolved(&receiver);
    assert_eq!(statuses(&taken)[0], "firing");
    let listed = server.get("/v1/anomalies").ok();
    for request in &taken {
        let alert = &request.json["alerts"][0];
        let id = &listed["anomalies"][0]["id"];
        let labels = json!({"alertname": "ForgettableAnomaly", "distribution": HOSTILE, "kind": "spike", "id": id});
        assert_eq!(alert["labels"], labels);
        assert!(
            alert["annotations"]["summary"]
                .as_str()
                .unwrap()
                .contains("spike in")
        );
    }
    assert_eq!(api.get("/api/v2/alerts").ok(), json!([]));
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
fn a_delivery_counts_against_the_memory_budget() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(HANG));
    let server = instance(&redis.url(), &table(&receiver.url, ""));
    burst(&server, &["link:a"]);
    wait_until("the unanswered delivery is counted", || {
        !receiver.requests().is_empty() && server.metric("memory_used_bytes") > 256.0 * 1_024.0
    });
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
    assert!(
        redis
            .keys_with("<b>BR")
            .iter()
            .any(|key| key.starts_with("ft:o:"))
    );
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
