//! Alertmanager, as a mock and as the real program.

use std::process::{Child, Command, Stdio};

use super::released::{Released, leave_in_outbox};
use super::*;
use crate::support::redis::free_port;
use crate::support::{Redis, wait_until};

#[test]
fn an_alert_of_the_last_release_resolves_under_its_labels_and_that_is_said_again() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    let alert = Released {
        told: 1,
        has_ended: true,
        first_kind: 3,
        ..Released::waiting(7, 2.0)
    };
    let labels = json!({"alertname": "ForgettableAnomaly", "distribution": "link:7", "kind": "mix", "id": alert.id});
    leave_in_outbox(&redis, &format!("{}/api/v2/alerts", receiver.url), &[alert]);
    let server = instance(
        &redis.url(),
        &format!("[[alert]]\nmatch = '*'\nalertmanager = '{}'", receiver.url),
    );
    let taken = eventually("it is said twice", || {
        Some(receiver.taken()).filter(|taken| taken.len() > 1)
    });
    assert_eq!(taken[0].json[0]["labels"], labels);
    assert_eq!(taken[0].json, taken[1].json);
    let ends_at: jiff::Timestamp = taken[0].json[0]["endsAt"]
        .as_str()
        .unwrap()
        .parse()
        .unwrap();
    assert!((ends_at.as_second() as f64) < now());
    assert_eq!(server.metric("alerts_delivered_total"), 1.0);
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

    let file = config(&format!(
        "[[alert]]\nmatch = '*'\nalertmanager = '{}/'",
        api.url
    ));
    let flags = [
        "--public-url=https://counts.example",
        "--config",
        file.path().to_str().unwrap(),
    ];
    let server = serve(&redis.url(), &flags);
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
        let url = format!(
            "https://counts.example/#/incidents/{}",
            id.as_str().unwrap()
        );
        assert_eq!(alert["generatorURL"], url);
        assert!(
            alert["annotations"]["summary"]
                .as_str()
                .unwrap()
                .contains("spike in")
        );
    }
    wait_until("it has the resolution again", || {
        let metrics = api.get("/metrics").text;
        let resolved = "alertmanager_alerts_received_total{status=\"resolved\",version=\"v2\"} 2";
        metrics.contains(resolved)
    });
    assert_eq!(api.get("/api/v2/alerts").ok(), json!([]));
    assert_eq!(receiver.taken().len(), taken.len());
}
