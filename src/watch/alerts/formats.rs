//! The body that each kind of receiver takes.

use serde::Deserialize;
use serde_json::{Value, json};

use super::text::{self, Quoting};
use crate::time::format_time;
use crate::watch::detector::AnomalyKind;
use crate::watch::outbox::Alert;

/// Alertmanager resolves a firing alert by itself if it hears nothing of it for this long.
const VALID_SECONDS: f64 = 15.0 * 60.0;
/// PagerDuty's limits are in characters, of which these bytes cannot have more.
const SUMMARY_BYTES: usize = 1_024;
const SOURCE_BYTES: usize = 255;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Format {
    Json,
    Slack,
    Discord,
    Teams,
    GoogleChat,
    #[serde(rename = "pagerduty")]
    PagerDuty,
    /// It has a key of its own in the table.
    #[serde(skip)]
    Alertmanager,
}

impl Format {
    /// These show only a line of text, and take about one message a second.
    pub(super) fn is_chat(self) -> bool {
        matches!(
            self,
            Self::Slack | Self::Discord | Self::Teams | Self::GoogleChat
        )
    }

    /// The URL to post to. Unless it is asked to wait, Discord reports no failure to save a message.
    pub(super) fn url(self, given: &str) -> String {
        if self != Self::Discord || given.contains("wait=") {
            return given.to_owned();
        }
        let separator = if given.contains('?') { '&' } else { '?' };
        format!("{given}{separator}wait=true")
    }
}

/// What messages need besides their alerts.
pub(super) struct Writer<'a> {
    pub format: Format,
    pub routing_key: Option<&'a str>,
    /// With no slash at its end.
    pub public_url: Option<&'a str>,
    pub now: f64,
}

impl Writer<'_> {
    /// The alerts have the highest first. They share a status, except for Alertmanager. `id` is that
    /// of their message.
    pub(super) fn body(&self, id: &str, first: &Alert, alerts: &[&Alert]) -> Value {
        let line = || text::of(alerts, Quoting::Code);
        let link = self.link(alerts);
        let label = if alerts.len() == 1 {
            "Open the incident"
        } else {
            "Open the incidents"
        };
        match self.format {
            Format::Json => {
                let mut body = match alerts {
                    [alert] => self.anomaly(alert),
                    _ => {
                        let anomalies: Vec<_> =
                            alerts.iter().map(|alert| self.anomaly(alert)).collect();
                        json!({"id": id, "anomalies": anomalies, "url": link})
                    }
                };
                body["status"] = json!(first.notice.status());
                body["text"] = json!(line());
                body["sent_at"] = json!(format_time(self.now));
                body
            }
            // The line has no < or >, which are Slack's other control characters.
            Format::Slack => {
                let link = link
                    .map(|url| format!("\n<{url}|{label}>"))
                    .unwrap_or_default();
                let text = (line() + &link).replace('&', "&amp;");
                json!({"text": text, "parse": "none", "unfurl_links": false, "unfurl_media": false})
            }
            // Brackets round a URL keep it from getting a preview.
            Format::Discord => {
                let link = link.map(|url| format!("\n<{url}>")).unwrap_or_default();
                json!({"content": line() + &link, "allowed_mentions": {"parse": []}})
            }
            // It refuses a field that it does not know.
            Format::GoogleChat => {
                let link = link
                    .map(|url| format!("\n<{url}|{label}>"))
                    .unwrap_or_default();
                json!({"text": line() + &link})
            }
            Format::Teams => adaptive_card(&text::of(alerts, Quoting::Plain), link, label),
            Format::PagerDuty => self.pagerduty_event(first, label),
            Format::Alertmanager => alerts
                .iter()
                .map(|alert| self.alertmanager_alert(alert))
                .collect(),
        }
    }

    /// What an alert adds to the body of a group.
    pub(super) fn bytes_in_group(&self, alert: &Alert) -> usize {
        match self.format {
            Format::Json => self.anomaly(alert).to_string().len() + 1,
            Format::Alertmanager => self.alertmanager_alert(alert).to_string().len() + 1,
            _ => 0,
        }
    }

    /// The page of one incident, or the list for several.
    fn link(&self, alerts: &[&Alert]) -> Option<String> {
        let base = self.public_url?;
        Some(match alerts {
            [alert] => format!("{base}/#/incidents/{}", alert.incident),
            _ => format!("{base}/#/incidents"),
        })
    }

    /// Receivers pair an end with its start by `id`, so that stays when another becomes the highest.
    fn anomaly(&self, alert: &Alert) -> Value {
        let mut anomaly = json!(alert.report.highest);
        anomaly["id"] = json!(alert.identity.anomaly);
        anomaly["incident"] = json!(alert.incident);
        anomaly["incident_score"] = json!(alert.report.score);
        anomaly["distributions"] = json!(alert.report.distributions);
        anomaly["url"] = json!(self.link(&[alert]));
        anomaly
    }

    /// For the Events API v2. A trigger with the key of an open alert adds to it, and pages nobody.
    fn pagerduty_event(&self, alert: &Alert, label: &str) -> Value {
        let mut event = json!({
            "routing_key": self.routing_key,
            "dedup_key": alert.incident,
            "event_action": if alert.notice.is_resolved() { "resolve" } else { "trigger" },
        });
        if alert.notice.is_resolved() {
            return event;
        }
        let report = &alert.report;
        let is_fall = matches!(report.kind, AnomalyKind::Drop | AnomalyKind::Silence);
        event["client"] = json!("forgettable");
        event["payload"] = json!({
            "summary": cut(&text::of(&[alert], Quoting::Plain), SUMMARY_BYTES),
            "source": cut(&report.names, SOURCE_BYTES),
            "severity": if is_fall { "critical" } else { "error" },
            "timestamp": format_time(report.started_at),
            "class": report.kind,
            "custom_details": {
                "score": report.score,
                "distributions": report.distributions,
                "observed": report.observed,
                "expected": report.expected,
                "bins": report.bins,
            },
        });
        if let Some(url) = self.link(&[alert]) {
            event["client_url"] = json!(url);
            event["links"] = json!([{"href": url, "text": label}]);
        }
        event
    }

    /// The labels are an alert's identity there, so they hold only what does not change.
    fn alertmanager_alert(&self, alert: &Alert) -> Value {
        let report = &alert.report;
        let ends_at = if alert.notice.is_resolved() {
            report.ended_at.unwrap_or(self.now).min(self.now)
        } else {
            self.now + VALID_SECONDS
        };
        let mut entry = json!({
            "labels": {
                "alertname": "ForgettableAnomaly",
                "distribution": alert.identity.distribution,
                "kind": alert.identity.kind,
                "id": alert.incident,
            },
            "annotations": {
                "summary": text::of(&[alert], Quoting::Code),
                "score": report.highest.score.to_string(),
                "observed": report.highest.observed.to_string(),
                "expected": report.highest.expected.to_string(),
                "detected_at": format_time(report.highest.detected_at),
                "incident_score": report.score.to_string(),
                "distributions": report.distributions.to_string(),
                "names": report.names,
            },
            "startsAt": format_time(report.started_at.min(ends_at)),
            "endsAt": format_time(ends_at),
        });
        if let Some(url) = self.link(&[alert]) {
            entry["generatorURL"] = json!(url);
        }
        entry
    }
}

/// A workflow of Teams posts only Adaptive Cards. A `TextRun`, unlike a `TextBlock`, has no Markdown.
fn adaptive_card(text: &str, link: Option<String>, label: &str) -> Value {
    let action = |url| json!({"type": "Action.OpenUrl", "title": label, "url": url});
    json!({
        "type": "message",
        "attachments": [{
            "contentType": "application/vnd.microsoft.card.adaptive",
            "contentUrl": null,
            "content": {
                "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
                "type": "AdaptiveCard",
                "version": "1.2",
                "body": [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]}],
                "actions": link.into_iter().map(action).collect::<Vec<_>>(),
            },
        }],
    })
}

fn cut(text: &str, most_bytes: usize) -> &str {
    let start = (0..=most_bytes).rev().find_map(|end| text.get(..end));
    start.unwrap_or_default()
}
