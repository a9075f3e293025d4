//! The line that tells a person of an alert.

use std::time::Duration;

use crate::console::print::{counted, harmless};
use crate::time::format_time;
use crate::watch::commands::anomalies::events;
use crate::watch::detector::{AnomalyBin, AnomalyEnd, AnomalyKind};
use crate::watch::outbox::{Alert, AlertStatus};

const SHOWN_BINS: usize = 3;
const SHOWN_ALERTS: usize = 5;
const LONGEST_BIN_CHARS: usize = 80;

/// A name or bin as a span of code, in which chat tools apply no formatting. What could end the
/// span, or make a link or a mention even inside it, is spelled out.
fn code(text: &str, most_chars: usize) -> String {
    let spell = |letter: char| match letter {
        '`' | '<' | '>' | '@' => letter.escape_unicode().to_string(),
        _ => letter.to_string(),
    };
    let kept: String = text.chars().take(most_chars).map(spell).collect();
    let more = if text.chars().nth(most_chars).is_some() {
        "…"
    } else {
        ""
    };
    format!("`{}{more}`", harmless(&kept))
}

fn subject(alert: &Alert) -> String {
    let anomaly = &alert.anomaly;
    let kind = match anomaly.kind {
        AnomalyKind::Mix => "change of mix",
        kind => kind.as_str(),
    };
    format!(
        "{kind} in {} (score {:.1})",
        code(&anomaly.distribution, usize::MAX),
        anomaly.score
    )
}

/// "Resolved" tells a reader that all is well, so it is kept for traffic that came back.
fn heading(alert: &Alert) -> &'static str {
    match (alert.status, alert.anomaly.ended) {
        (AlertStatus::Firing, _) => "Firing",
        (AlertStatus::Resolved, None | Some(AnomalyEnd::Recovered)) => "Resolved",
        (AlertStatus::Resolved, Some(AnomalyEnd::NewNormal)) => "Now the normal",
        (AlertStatus::Resolved, Some(AnomalyEnd::Unwatched)) => "No longer watched",
    }
}

pub(super) fn of_alert(alert: &Alert) -> String {
    let anomaly = &alert.anomaly;
    let start = format_time(anomaly.started_at);
    let when = anomaly.ended_at.map_or_else(
        || format!("since {start}"),
        |end| {
            let length = Duration::from_secs((end - anomaly.started_at) as u64);
            format!("for {} from {start}", humantime::format_duration(length))
        },
    );
    let bin = |bin: &AnomalyBin| {
        let name = code(&bin.bin, LONGEST_BIN_CHARS);
        format!(
            "; {name} {} against {}",
            events(bin.observed),
            events(bin.expected)
        )
    };
    format!(
        "{}: {} {when}. Counted {} against {} expected{}",
        heading(alert),
        subject(alert),
        events(anomaly.observed),
        events(anomaly.expected),
        anomaly
            .bins
            .iter()
            .take(SHOWN_BINS)
            .map(bin)
            .collect::<String>()
    )
}

/// The alerts share a status, and have the highest score first.
pub(super) fn of_group(alerts: &[&Alert]) -> String {
    let highest: Vec<_> = alerts
        .iter()
        .take(SHOWN_ALERTS)
        .map(|alert| subject(alert))
        .collect();
    let number = counted(alerts.len() as u64, "more alert");
    let headings = alerts.iter().map(|alert| heading(alert));
    let shared = headings.reduce(|a, b| if a == b { a } else { "Ended" });
    format!(
        "{}: {number}, sent together. The highest: {}",
        shared.unwrap_or_default(),
        highest.join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_traffic_that_came_back_is_called_resolved() {
        let alert = |ended: &str| Alert {
            status: AlertStatus::Resolved,
            is_refresh: false,
            first_kind: AnomalyKind::Drop,
            returns: 0,
            anomaly: serde_json::from_value(serde_json::json!({
                "id": "1", "distribution": "d", "kind": "drop", "score": 2, "bins": [],
                "started_at": "2026-01-05T10:00:00Z", "detected_at": "2026-01-05T10:05:00Z",
                "ended_at": "2026-01-05T11:00:00Z", "ended": ended, "observed": 1, "expected": 90,
            }))
            .unwrap(),
        };
        let recovered = alert("recovered");
        assert!(of_alert(&recovered).starts_with("Resolved: drop"));
        for other in ["new_normal", "unwatched"].map(alert) {
            assert!(!of_alert(&other).contains("Resolved"));
            assert!(of_group(&[&recovered, &other]).starts_with("Ended: "));
        }
    }

    #[test]
    fn a_name_cannot_format_link_mention_or_break_the_line() {
        assert_eq!(code("link:a_b*c?x=1&y=東京", 80), "`link:a_b*c?x=1&y=東京`");
        assert_eq!(
            code("`<!channel>\n@here\u{202e}", 80),
            r"`\u{60}\u{3c}!channel\u{3e}\n\u{40}here\u{202e}`"
        );
        assert_eq!(code("ééé", 2), "`éé…`");
    }
}
