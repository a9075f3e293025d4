//! Each service's format, on a mock that refuses what that service's documentation rules out.

use std::time::Duration;

use super::released::{Released, leave_in_outbox};
use super::*;
use crate::support::Redis;

const PUBLIC_URL: &str = "https://counts.example/a&b";
const KEY: &str = "0123456789abcdef0123456789abcdef";

/// Returns the text that a person would see, or `None` to refuse the message.
type Service = fn(&Received) -> Option<String>;

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

fn has_only(object: &Value, fields: &str) -> Option<()> {
    let mut keys = object.as_object()?.keys();
    require(keys.all(|key| fields.split(' ').any(|field| field == key)))
}

fn slack(request: &Received) -> Option<String> {
    has_only(&request.json, "text parse unfurl_links unfurl_media")?;
    let text = request.json["text"].as_str()?;
    require(text.len() <= 40_000 && text.split('&').skip(1).all(|rest| rest.starts_with("amp;")))?;
    Some(text.replace("&amp;", "&"))
}

fn discord(request: &Received) -> Option<String> {
    has_only(&request.json, "content allowed_mentions")?;
    require(request.json["allowed_mentions"] == json!({"parse": []}))?;
    let text = request.json["content"].as_str()?;
    require(text.encode_utf16().count() <= 2_000 && request.path.ends_with("&wait=true"))?;
    Some(text.to_owned())
}

fn google_chat(request: &Received) -> Option<String> {
    has_only(&request.json, "text")?;
    require(request.body.len() <= 32_000)?;
    Some(request.json["text"].as_str()?.to_owned())
}

fn teams(request: &Received) -> Option<String> {
    let attachment = &request.json["attachments"][0];
    let card = &attachment["content"];
    require(request.json["type"] == "message" && request.body.len() <= 14_000)?;
    require(attachment["contentType"] == "application/vnd.microsoft.card.adaptive")?;
    require(card["type"] == "AdaptiveCard" && card["version"] == "1.2")?;
    let (run, action) = (&card["body"][0]["inlines"][0], &card["actions"][0]);
    require(run["type"] == "TextRun" && action["type"] == "Action.OpenUrl")?;
    let text = run["text"].as_str().filter(|text| !text.contains("{{"))?;
    Some(format!("{text}\n{}", action["url"].as_str()?))
}

fn pagerduty(request: &Received) -> Option<String> {
    let (event, payload) = (&request.json, &request.json["payload"]);
    has_only(
        event,
        "routing_key event_action dedup_key payload client client_url links",
    )?;
    require(event["routing_key"] == KEY && event["dedup_key"].as_str()?.len() <= 255)?;
    if event["event_action"] == "resolve" {
        return Some(String::new());
    }
    has_only(
        payload,
        "summary source severity timestamp component group class custom_details",
    )?;
    require(event["event_action"] == "trigger" && !payload["source"].as_str()?.is_empty())?;
    require(["critical", "error", "warning", "info"].contains(&payload["severity"].as_str()?))?;
    payload["timestamp"]
        .as_str()?
        .parse::<jiff::Timestamp>()
        .ok()?;
    let summary = payload["summary"]
        .as_str()
        .filter(|text| text.chars().count() <= 1_024)?;
    Some(format!(
        "{summary}\n{}",
        event["links"][0]["href"].as_str()?
    ))
}

/// Sends alerts with the longest and most awkward names: two alone, and the rest past the limit.
/// Returns the requests once there are `count`.
fn send(format: &str, service: Service, waiting: usize, count: usize) -> Vec<Received> {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    receiver.judge(move |request| (service(request).map_or(400, |_| 202), "", String::new()));
    let awkward = |number: usize| Released {
        name: format!("{HOSTILE}&lt;{{{{DATE()}}}}[a](b){}", "@\u{1}".repeat(220)),
        bins: vec![format!("<users/all>{}", "😀".repeat(500)); 5],
        has_ended: number == 0,
        ..Released::waiting(number, 100.0 - number as f64)
    };
    let url = format!("{}/hook?key=1", receiver.url);
    let key = if format == "pagerduty" { KEY } else { "" };
    let alerts: Vec<_> = (0..waiting).map(awkward).collect();
    leave_in_outbox(&redis, &format!("{url}{key}"), &alerts);
    let mut more =
        format!("format = '{format}'\nmax_per_minute = 2\nheaders.Authorization = 'Bearer b'\n");
    if !key.is_empty() {
        more += &format!("routing_key = '{key}'");
    }
    let file = config(&table(&url, &more));
    let flags = [
        PATIENT,
        "--public-url",
        PUBLIC_URL,
        "--config",
        file.path().to_str().unwrap(),
    ];
    let _server = serve(&redis.url(), &flags);
    let requests = eventually("all arrive", || {
        Some(receiver.requests()).filter(|all| all.len() >= count)
    });
    for request in &requests {
        assert_eq!(request.headers["authorization"], "Bearer b");
        assert_eq!(request.headers["content-type"], "application/json");
        let shown = service(request).unwrap_or_else(|| panic!("{format} refuses {request:?}"));
        if let Some((line, link)) = shown.split_once('\n') {
            assert!(
                !line.contains(['<', '>', '@']) && line.contains("東京&lt;"),
                "{line}"
            );
            assert!(
                link.contains(&format!("{PUBLIC_URL}/#/incidents")) && !link.contains('\n'),
                "{link}"
            );
        } else {
            assert_eq!(shown, "");
        }
    }
    requests
}

fn check_chat(format: &str, service: Service) {
    let requests = send(format, service, 9, 4);
    let shown: Vec<_> = requests.iter().filter_map(service).collect();
    let starts = [
        "Firing: spike",
        "Firing: spike",
        "Firing: 7 more alerts",
        "Ended: spike",
    ];
    assert!(
        shown
            .iter()
            .zip(starts)
            .all(|(text, start)| text.starts_with(start)),
        "{shown:?}"
    );
    assert!(shown[1].contains("/#/incidents/0000000000000001"));
    assert!(
        requests
            .windows(2)
            .all(|pair| pair[1].at - pair[0].at >= Duration::from_secs(1))
    );
}

#[test]
fn slack_takes_its_messages() {
    check_chat("slack", slack);
}

#[test]
fn discord_takes_its_messages() {
    check_chat("discord", discord);
}

#[test]
fn google_chat_takes_its_messages() {
    check_chat("google_chat", google_chat);
}

#[test]
fn teams_takes_its_messages() {
    check_chat("teams", teams);
}

#[test]
fn pagerduty_gets_an_event_for_each_and_resolves_by_the_same_key() {
    let requests = send("pagerduty", pagerduty, 3, 4);
    let events = requests
        .iter()
        .map(|one| json!([one.json["event_action"], one.json["dedup_key"]]));
    let expected = [
        ("trigger", 0),
        ("trigger", 1),
        ("trigger", 2),
        ("resolve", 0),
    ];
    let expected = expected.map(|(action, number)| json!([action, format!("{number:016x}")]));
    assert_eq!(events.collect::<Vec<_>>(), expected);
}
