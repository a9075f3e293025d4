//! The requests that carry alerts to a webhook or to Alertmanager.

use aws_lc_rs::hmac;
use serde::Serialize;
use serde_json::json;

use super::config::Protocol;
use super::text;
use crate::api::json::to_json;
use crate::time::format_time;
use crate::watch::detector::Anomaly;
use crate::watch::outbox::{Alert, AlertStatus};

/// Alertmanager resolves a firing alert by itself if it hears nothing of it for this long.
const VALID_SECONDS: f64 = 15.0 * 60.0;

/// One request.
pub(super) struct Message {
    /// The indexes, among the alerts that were given, of those that it carries.
    pub carries: Vec<usize>,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

#[derive(Serialize)]
struct Single<'a> {
    #[serde(flatten)]
    anomaly: &'a Anomaly,
    status: &'static str,
    text: String,
    sent_at: String,
}

#[derive(Serialize)]
struct Group<'a> {
    id: &'a str,
    status: &'static str,
    text: String,
    sent_at: String,
    anomalies: Vec<&'a Anomaly>,
}

/// The messages that together carry each alert once.
pub(super) fn for_alerts(
    protocol: &Protocol,
    alerts: &[Alert],
    is_group: bool,
    now: f64,
) -> Vec<Message> {
    let indexes = 0..alerts.len();
    let Protocol::Webhook { secret } = protocol else {
        let list: Vec<_> = alerts
            .iter()
            .map(|alert| for_alertmanager(alert, now))
            .collect();
        return vec![Message {
            carries: indexes.collect(),
            headers: Vec::new(),
            body: to_json(&list),
        }];
    };
    let parts: Vec<Vec<usize>> = if is_group {
        let (firing, resolved) =
            indexes.partition(|&index| alerts[index].status == AlertStatus::Firing);
        vec![firing, resolved]
    } else {
        indexes.map(|index| vec![index]).collect()
    };
    let message = |part| for_webhook(alerts, part, secret.as_deref(), now);
    parts.into_iter().filter_map(message).collect()
}

fn for_webhook(
    alerts: &[Alert],
    carries: Vec<usize>,
    secret: Option<&str>,
    now: f64,
) -> Option<Message> {
    let mut carried: Vec<_> = carries.iter().map(|&index| &alerts[index]).collect();
    carried.sort_by(|a, b| b.anomaly.score.total_cmp(&a.anomaly.score));
    let first = *carried.first()?;
    let sent_at = format_time(now);
    let status = match first.status {
        AlertStatus::Firing => "firing",
        AlertStatus::Resolved => "resolved",
    };
    let (id, body) = if carried.len() == 1 {
        let anomaly = &first.anomaly;
        let text = text::of_alert(first);
        (
            anomaly.id.clone(),
            to_json(&Single {
                anomaly,
                status,
                text,
                sent_at,
            }),
        )
    } else {
        let hashes = carried
            .iter()
            .map(|alert| xxhash_rust::xxh3::xxh3_64(alert.anomaly.id.as_bytes()));
        let id = format!("group-{:016x}", hashes.fold(0, u64::wrapping_add));
        let body = to_json(&Group {
            id: &id,
            status,
            text: text::of_group(&carried),
            sent_at,
            anomalies: carried.iter().map(|alert| &alert.anomaly).collect(),
        });
        (id, body)
    };
    // A receiver that drops repeats must not take an anomaly's return for one.
    let key = match carried.iter().map(|alert| alert.returns).sum() {
        0_usize => format!("{id}:{status}"),
        returns => format!("{id}:{status}:{returns}"),
    };
    let mut headers = vec![("idempotency-key", key)];
    headers.extend(secret.map(|secret| ("x-forgettable-signature", signature(secret, &body))));
    Some(Message {
        carries,
        headers,
        body,
    })
}

fn signature(secret: &str, body: &[u8]) -> String {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body);
    format!("sha256={}", hex::encode(tag))
}

/// The labels are an alert's identity there, so they hold only what does not change.
fn for_alertmanager(alert: &Alert, now: f64) -> serde_json::Value {
    let anomaly = &alert.anomaly;
    let ends_at = match alert.status {
        AlertStatus::Firing => now + VALID_SECONDS,
        AlertStatus::Resolved => anomaly.ended_at.unwrap_or(now).min(now),
    };
    json!({
        "labels": {
            "alertname": "ForgettableAnomaly",
            "distribution": anomaly.distribution,
            "kind": alert.first_kind,
            "id": anomaly.id,
        },
        "annotations": {
            "summary": text::of_alert(alert),
            "score": anomaly.score.to_string(),
            "observed": anomaly.observed.to_string(),
            "expected": anomaly.expected.to_string(),
            "detected_at": format_time(anomaly.detected_at),
        },
        "startsAt": format_time(anomaly.started_at.min(ends_at)),
        "endsAt": format_time(ends_at),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_signature_is_that_of_rfc_4231() {
        assert_eq!(
            super::signature("Jefe", b"what do ya want for nothing?"),
            "sha256=5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
        );
    }
}
