//! The line that tells a person of an alert.

use std::time::Duration;

use crate::console::print::{counted, harmless};
use crate::time::format_time;
use crate::watch::commands::anomalies::events;
use crate::watch::detector::{AnomalyEnd, AnomalyKind};
use crate::watch::outbox::{Alert, Notice};

const SHOWN_BINS: usize = 3;
const SHOWN_ALERTS: usize = 5;
/// These count what is shown, after spelling out, so that any line fits in Discord's 2,000.
const LONGEST_NAME: usize = 512;
const LONGEST_NAME_IN_GROUP: usize = 120;
const LONGEST_BIN: usize = 80;

/// What a name or a bin stands between.
#[derive(Clone, Copy)]
pub(super) enum Quoting {
    /// A span of code, in which chat tools apply no formatting.
    Code,
    /// For text that is shown as it is.
    Plain,
}

impl Quoting {
    /// What could end the quote, or make a link or a mention even inside it, is spelled out.
    /// `most` is in UTF-16 units, the strictest way in which a service counts characters.
    fn quote(self, text: &str, most: usize) -> String {
        let mark = match self {
            Self::Code => '`',
            Self::Plain => '"',
        };
        let (mut shown, mut length) = (String::from(mark), 0);
        for letter in text.chars() {
            let spelled = match (letter, self) {
                // Teams would fill in `{{DATE(…)}}`.
                ('`' | '<' | '>' | '@', _) | ('"' | '{', Self::Plain) => {
                    letter.escape_unicode().to_string()
                }
                _ => harmless(&letter.to_string()).into_owned(),
            };
            length += spelled.encode_utf16().count();
            if length > most {
                shown.push('…');
                break;
            }
            shown.push_str(&spelled);
        }
        shown.push(mark);
        shown
    }
}

fn subject(alert: &Alert, quoting: Quoting, longest_name: usize) -> String {
    let report = &alert.report;
    let kind = match report.kind {
        AnomalyKind::Mix => "change of mix",
        kind => kind.as_str(),
    };
    let members = match report.distributions {
        1 => String::new(),
        number => format!("{number} distributions, "),
    };
    let names = quoting.quote(&report.names, longest_name);
    format!("{kind} in {names} ({members}score {:.1})", report.score)
}

/// "Resolved" tells a reader that all is well, so it is kept for traffic that came back.
fn heading(alert: &Alert) -> &'static str {
    match (alert.notice, alert.report.ended) {
        (Notice::Start | Notice::StillFiring, _) => "Firing",
        (Notice::Growth, _) => "Growing",
        (_, Some(AnomalyEnd::Recovered)) => "Resolved",
        (_, Some(AnomalyEnd::NewNormal)) => "Now the normal",
        (_, Some(AnomalyEnd::Unwatched)) => "No longer watched",
        (_, None) => "Ended",
    }
}

/// The alerts share a status, and have the highest first.
pub(super) fn of(alerts: &[&Alert], quoting: Quoting) -> String {
    match alerts {
        [alert] => of_one(alert, quoting),
        _ => of_group(alerts, quoting),
    }
}

fn of_one(alert: &Alert, quoting: Quoting) -> String {
    let report = &alert.report;
    let start = format_time(report.started_at);
    let when = report.ended_at.map_or_else(
        || format!("since {start}"),
        |end| {
            let length = Duration::from_secs((end - report.started_at) as u64);
            format!("for {} from {start}", humantime::format_duration(length))
        },
    );
    let mut text = format!(
        "{}: {} {when}. Counted {} against {} expected",
        heading(alert),
        subject(alert, quoting, LONGEST_NAME),
        events(report.observed),
        events(report.expected),
    );
    for bin in report.bins.iter().take(SHOWN_BINS) {
        let name = quoting.quote(&bin.bin, LONGEST_BIN);
        text += &format!(
            "; {name} {} against {}",
            events(bin.observed),
            events(bin.expected)
        );
    }
    text
}

fn of_group(alerts: &[&Alert], quoting: Quoting) -> String {
    let highest = alerts.iter().take(SHOWN_ALERTS);
    let highest: Vec<_> = highest
        .map(|alert| subject(alert, quoting, LONGEST_NAME_IN_GROUP))
        .collect();
    let is_resolved = alerts.iter().any(|alert| alert.notice.is_resolved());
    let mixed = if is_resolved { "Ended" } else { "Firing" };
    let headings = alerts.iter().map(|alert| heading(alert));
    let shared = headings.reduce(|a, b| if a == b { a } else { mixed });
    format!(
        "{}: {}, sent together. The highest: {}",
        shared.unwrap_or(mixed),
        counted(alerts.len() as u64, "more alert"),
        highest.join(", ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::watch::outbox::{Identity, Report};

    fn ended(why: &str) -> Alert {
        let anomaly = serde_json::json!({
            "id": "1", "distribution": "d", "kind": "drop", "score": 2, "bins": [],
            "started_at": "2026-01-05T10:00:00Z", "detected_at": "2026-01-05T10:05:00Z",
            "ended_at": "2026-01-05T11:00:00Z", "ended": why, "observed": 1, "expected": 90,
        });
        Alert {
            incident: "1".to_owned(),
            notice: Notice::End,
            identity: Identity {
                anomaly: "1".to_owned(),
                distribution: "d".to_owned(),
                kind: AnomalyKind::Drop,
            },
            round: 0,
            largest_group: None,
            report: Report::of_anomaly(serde_json::from_value(anomaly).unwrap()),
        }
    }

    #[test]
    fn only_traffic_that_came_back_is_called_resolved() {
        let recovered = ended("recovered");
        assert!(of(&[&recovered], Quoting::Code).starts_with("Resolved: drop"));
        for other in ["new_normal", "unwatched"].map(ended) {
            assert!(!of(&[&other], Quoting::Code).contains("Resolved"));
            assert!(of(&[&recovered, &other], Quoting::Code).starts_with("Ended: "));
        }
    }

    #[test]
    fn a_name_cannot_format_link_mention_or_break_the_line() {
        let code = |text, most| Quoting::Code.quote(text, most);
        assert_eq!(code("link:a_b*c?x=1&y=東京", 80), "`link:a_b*c?x=1&y=東京`");
        assert_eq!(
            code("`<!channel>\n@here\u{202e}", 80),
            r"`\u{60}\u{3c}!channel\u{3e}\n\u{40}here\u{202e}`"
        );
        assert_eq!(code("ééé", 2), "`éé…`");
        assert_eq!(code("😀@@", 9), r"`😀\u{40}…`");
        assert_eq!(Quoting::Plain.quote("{{\"", 80), r#""\u{7b}\u{7b}\u{22}""#);
    }
}
