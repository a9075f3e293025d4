//! Incidents, verdicts and silences in exports.

use forgettable::client::{Client, Event};
use forgettable::http::{Options, Right, Token};
use serde_json::{Value, json};

use crate::common::{DAY, STEP, USUAL, traffic, watched};
use crate::support::receiver::Receiver;
use crate::support::{Api, Http, Redis, START, Server, eventually, wait_until};

const NAMES: [&str; 5] = ["link:a:1", "link:a:2", "link:b:1", "site", "checkout"];
/// The time of the export.
const NOW: f64 = START + 4.0 * STEP + 10.0;

fn start() -> Api {
    let scoped = Token::new("a", [Right::Write])
        .matching("link:a:*")
        .unwrap();
    let options = Options::new().write_token("all").token(scoped);
    Api::start_with(Redis::start(), |it| it.default_policy(watched()), options)
}

fn with_token(api: &Api, token: &str) -> Http {
    api.with("authorization", &format!("Bearer {token}"))
}

fn incidents(http: &Http) -> Vec<Value> {
    let list = http.get("/v1/incidents?since=0&min_score=0").ok();
    list["incidents"].as_array().unwrap().clone()
}

fn everything(http: &Http) -> [Value; 3] {
    let anomalies = http.get("/v1/anomalies?since=0&limit=10000").ok();
    let silences = http.get("/v1/silences").ok();
    [incidents(http).into(), anomalies, silences]
}

fn judge(http: &Http, incident: &Value, verdict: &str) {
    let path = format!("/v1/incidents/{}/verdict", incident["id"].as_str().unwrap());
    let body = json!({"verdict": verdict, "comment": "about link:b"});
    http.post(&path, body).ok();
}

fn count_usual(http: &Http, names: &[&str]) {
    let events = USUAL.map(|(bin, by)| json!({"bin": bin, "by": by}));
    for name in names {
        let path = format!("/v1/distributions/{name}/increments");
        http.post(&path, json!(events)).ok();
    }
}

/// Imports, and waits until the watches have had their first visits.
fn import(http: &Http, owner: &Http, export: &str) {
    let visits = owner.metric("watch_visits_total");
    let imported = http.post("/v1/import", export).ok();
    wait_until("the watches are visited", || {
        let watches = imported["distributions"].as_f64().unwrap();
        owner.metric("watch_visits_total") >= visits + watches
            && owner.get("/dashboard/watches").ok()["lag_seconds"] == 0.0
    });
}

/// Four had a spike that is over and was real. Now `checkout` is silent, and someone has seen that.
fn on_call() -> Api {
    let api = start();
    let owner = with_token(&api, "all");
    let mut events = Vec::new();
    for (number, name) in NAMES.into_iter().enumerate() {
        let mut own = traffic(-150..0);
        let spike = (START - 40.0 * STEP, "BR", 3_000.0 * (number + 1) as f64);
        own.extend((name != "checkout").then_some(spike));
        own.sort_by(|a, b| a.0.total_cmp(&b.0));
        let event = |(at, bin, by)| Event::new(name, bin).by(by).at(at);
        events.extend(own.into_iter().map(event));
    }
    Client::new(&api.url).token("all").submit(events).unwrap();
    count_usual(&owner, &NAMES);
    for _ in 0..4 {
        api.clock.advance(STEP);
        count_usual(&owner, &NAMES[..4]);
    }
    api.clock.advance(10.0);
    let found = eventually("the silence is listed in full", || {
        let mut found = incidents(&owner);
        found.sort_by_key(|one| one["ended_at"].is_null());
        let silence = found.get(1).filter(|_| found[0]["distributions"] == 4)?;
        (silence["expected"].as_f64()? > 500.0).then_some(found)
    });
    assert!(found[1]["kind"] == "silence" && found[1]["ended_at"].is_null());
    judge(&owner, &found[0], "real");
    judge(&owner, &found[1], "seen");
    for (id, glob) in [("narrow", "link:a:2"), ("wide", "link:*")] {
        let from = if id == "wide" {
            START + DAY
        } else {
            START - DAY
        };
        let silence = json!({"match": glob, "from": from, "until": "1d", "comment": id});
        owner.put(&format!("/v1/silences/{id}"), silence).ok();
    }
    api
}

#[test]
fn they_come_back_whole_and_a_second_import_changes_nothing() {
    let (api, copy) = (on_call(), start());
    let (owner, heir) = (with_token(&api, "all"), with_token(&copy, "all"));
    let (before, export) = (everything(&owner), owner.get("/v1/export").text);
    copy.clock.advance(NOW - START);
    for http in [&heir, &heir, &owner] {
        import(http, http, &export);
        assert_eq!(everything(http), before);
    }

    // The imported watch goes on with the incident that was under way, and ends it.
    for _ in 0..12 {
        copy.clock.advance(STEP);
        count_usual(&heir, &NAMES);
    }
    let silence = &owner.get("/v1/incidents?kind=silence").ok()["incidents"][0];
    let path = format!("/v1/incidents/{}", silence["id"].as_str().unwrap());
    wait_until("it ends", || heir.get(&path).ok()["ended"] == "recovered");
    assert_eq!(heir.get(&path).ok()["verdict"], "seen");

    // What the names have had since the export goes with the watches that it replaces.
    let anomalies = || everything(&heir)[1]["total"].clone();
    let spike = json!({"bin": "DE", "by": 1e6});
    heir.post("/v1/distributions/site/increments", spike).ok();
    wait_until("there is another", || anomalies() == 6);
    import(&heir, &heir, &export);
    wait_until("only the export's are left", || anomalies() == 5);
    for name in NAMES {
        heir.delete_whole(&format!("/v1/distributions/{name}")).ok();
    }
    assert!(incidents(&heir).is_empty());
}

#[test]
fn a_scope_takes_and_brings_only_its_own_part() {
    let (api, copy) = (on_call(), start());
    let [owner, scoped] = ["all", "a"].map(|token| with_token(&api, token));
    let [heir, scoped_heir] = ["all", "a"].map(|token| with_token(&copy, token));
    copy.clock.advance(NOW - START);
    let export = scoped.get("/v1/export").text;
    let by_prefix = owner.get("/v1/export?prefix=link:a:").text;
    for hidden in ["link:b", "site", "checkout", "wide"] {
        assert!(!export.contains(hidden), "{hidden}");
        assert!(!by_prefix.replace("about link:b", "").contains(hidden));
    }
    import(&scoped_heir, &heir, &export);
    assert_eq!(everything(&heir), everything(&scoped));

    let whole = owner.get("/v1/export").text;
    let only = |kind: &str| {
        let lines = whole.lines().filter(|line| line.starts_with(kind));
        let (first, lines) = (whole.lines().next().unwrap(), Vec::from_iter(lines));
        format!("{first}\n{}\n{{\"end\":{}}}", lines.join("\n"), lines.len())
    };
    let before = everything(&owner);
    for refused in [
        only(r#"{"incident""#),
        only(r#"{"silence""#),
        export.replace(r#""id":"narrow""#, r#""id":"wide""#),
    ] {
        assert_eq!(scoped.post("/v1/import", refused).status, 403);
    }
    // A later verdict in its file does not reach the names of others.
    api.clock.advance(1.0);
    let at = format!(r#""comment":null,"at":{:?}"#, NOW);
    let later = format!(r#""comment":"mine","at":{:?}"#, NOW + 1.0);
    assert!(export.contains(&at));
    import(&scoped, &owner, &export.replace(&at, &later));
    assert_eq!(everything(&owner), before);
}

/// An export of one incident that ended, with an anomaly in each of so many distributions.
fn export_of_a_storm(size: usize) -> String {
    let id = "0123456789abcdef";
    let member = |number: usize| {
        let anomaly = json!({
            "id": format!("{number:016x}"), "incident": id, "distribution": format!("link:{number}"),
            "kind": "spike", "score": 2 + number, "started_at": "2026-01-05T08:00:00Z",
            "detected_at": "2026-01-05T08:01:00Z", "ended_at": "2026-01-05T08:05:00Z",
            "ended": "recovered", "observed": 900, "expected": 100, "bins": [],
        });
        json!({"anomaly": anomaly, "step": STEP, "judged_until": START})
    };
    let members = Vec::from_iter((0..size).map(member));
    let mut lines = vec![json!({"format": "forgettable-export", "version": 1})];
    lines.extend(members.chunks(70).map(|members| {
        json!({"incident": {"id": id, "rises": true, "onset": START, "families": [], "members": members}})
    }));
    lines.push(json!({"end": lines.len() - 1}));
    lines.iter().map(|line| format!("{line}\n")).collect()
}

#[test]
fn a_large_incident_travels_in_short_lines_and_a_damaged_one_is_refused() {
    let (api, copy) = (Api::start(), Api::start());
    let storm = export_of_a_storm(1_500);
    for (old, new, mentions) in [
        (r#""id":"0123"#, r#""id":"!123"#, "hexadecimal"),
        (
            r#""incident":"0123"#,
            r#""incident":"1123"#,
            "another incident",
        ),
        (r#""observed":900"#, r#""observed":-1"#, "from 0"),
        (r#""step":300.0"#, r#""step":1e300"#, "step"),
        (r#""2026-01-05T08:05:00Z""#, "null", "no end"),
    ] {
        api.post("/v1/import", storm.replace(old, new))
            .refused(400, "invalid_input", mentions);
    }
    api.post("/v1/import", storm).ok();
    let mut export = Vec::new();
    assert_eq!(Client::new(&api.url).export("", &mut export).unwrap(), 0);
    let lines = export.split(|byte| *byte == b'\n');
    assert!(lines.map(<[u8]>::len).max().unwrap() < 50_000);
    let importing = Client::new(&copy.url).import(std::io::Cursor::new(export));
    importing.unwrap();
    assert_eq!(incidents(&copy)[0]["distributions"], 1_500);
    assert_eq!(everything(&copy), everything(&api));
}

#[test]
fn what_had_ended_raises_no_alert() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    let config = tempfile::NamedTempFile::new().unwrap();
    let table = format!("[[alert]]\nmatch = '*'\nwebhook = '{}'\n", receiver.url);
    std::fs::write(&config, table).unwrap();
    let path = config.path().to_str().unwrap();
    let server = Server::on(&redis, &["--config", path, "--watch=1s"]);
    let export = with_token(&on_call(), "all").get("/v1/export?prefix=link:");
    import(&server, &server, &export.text);
    assert_eq!(incidents(&server)[0]["distributions"], 3);

    // An alert for the import would have come before this one.
    let long_ago = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs() - 600;
    let burst = json!([{"bin": "US", "by": 0, "at": long_ago}, {"bin": "BR", "by": 5_000}]);
    server.post("/v1/distributions/new/increments", burst).ok();
    wait_until("it is sent", || !receiver.taken().is_empty());
    let requests = receiver.requests();
    assert!(requests.iter().all(|one| !one.body.contains("link:")));
}
