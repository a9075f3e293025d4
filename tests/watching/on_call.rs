//! Incidents, verdicts and silences through the routes, the Rust client and the commands.

use forgettable::client::{Client, Event};
use forgettable::{AnomalyOptions, SilenceRequest, Verdict};
use serde_json::{Value, json};

use crate::common::{STEP, seconds, traffic, watched};
use crate::support::{Api, Http, Redis, Server, eventually, forgettable, wait_until};

const LINKS: [&str; 3] = ["link:acme:1", "link:acme:2", "link:bolt:1"];

fn start() -> Api {
    let config = |config: forgettable::Config| config.default_policy(watched());
    Api::start_with(Redis::start(), config, Default::default())
}

fn teach(api: &Api, names: &[impl AsRef<str>]) {
    let events = names.iter().map(AsRef::as_ref).flat_map(|name| {
        let past = traffic(-60..0).into_iter();
        past.map(move |(at, bin, by)| Event::new(name, bin).by(by).at(at))
            .chain([Event::new(name, "US")])
    });
    Client::new(&api.url).submit(events).unwrap();
}

fn incident_of(http: &Http, distributions: usize) -> Value {
    eventually("the incident is whole", || {
        let first = http.get("/v1/incidents").ok()["incidents"][0].clone();
        (first["distributions"] == distributions).then_some(first)
    })
}

fn with_incident() -> (Api, String) {
    let api = start();
    teach(&api, &LINKS);
    for name in LINKS {
        Client::new(&api.url)
            .increment(name, "BR", 3_000.0)
            .unwrap();
    }
    let id = incident_of(&api, 3)["id"].as_str().unwrap().to_owned();
    (api, id)
}

#[test]
fn the_client_and_the_commands_answer_an_incident_and_another_instance_shows_it() {
    let (api, id) = with_incident();
    let client = Client::new(&api.url);
    let listed = client
        .incidents(&AnomalyOptions::new().under_way())
        .unwrap();
    assert_eq!(listed.incidents, [client.incident(&id).unwrap()]);
    let seen = client
        .give_verdict(&id, Verdict::Seen, Some("mine"))
        .unwrap();
    assert_eq!(
        json!(seen),
        api.another().get(&format!("/v1/incidents/{id}")).ok()
    );
    let silence = SilenceRequest::lasting("link:acme:*", seconds(STEP));
    let stored = client.set_silence("a/b", &silence).unwrap();
    assert_eq!(client.silences().unwrap(), [stored]);
    client.delete_silence("a/b").unwrap();

    let run = |line: &str| {
        let mut command = forgettable();
        let ran = command
            .env("FORGETTABLE_URL", &api.url)
            .args(line.split(' '));
        let ran = ran.output().unwrap();
        assert!(ran.status.success(), "{line}: {ran:?}");
        String::from_utf8(ran.stdout).unwrap()
    };
    for (line, shown) in [
        ("incidents", "3 of link:*"),
        (&format!("incidents {id}"), "comment: mine"),
        (
            &format!("anomalies --incident {id} --limit 2"),
            "2 of 3; raise --limit",
        ),
        (
            "silence set sale --match link:* --for 2h",
            "2026-01-05T12:00:00Z",
        ),
        ("incidents --bin BR", "seen, silenced"),
        ("silence delete sale", "lifted sale"),
        ("silence list", "no silences"),
        (&format!("verdict {id} expected"), "(new normal)"),
        ("incidents --under-way", "no incidents"),
    ] {
        let printed = run(line);
        assert!(printed.contains(shown), "{line}: {printed}");
    }
}

#[test]
fn bad_verdicts_and_silences_are_refused_by_name() {
    let (api, id) = with_incident();
    let verdict = |body: Value| api.post(&format!("/v1/incidents/{id}/verdict"), body);
    verdict(json!({"verdict": "fine"})).refused(400, "invalid_input", "fine");
    verdict(json!({"verdict": "seen", "comment": "x".repeat(1_001)})).refused(
        400,
        "invalid_input",
        "1000",
    );
    api.get("/v1/incidents/nothing")
        .refused(404, "not_found", "nothing");
    for (body, mention) in [
        (json!({"match": "*"}), "until"),
        (
            json!({"match": "*", "until": "2020-01-01T00:00:00Z"}),
            "not after from",
        ),
        (json!({"match": "*", "until": "soon"}), "soon"),
        (json!({"match": "*", "until": "1h", "by": "me"}), "by"),
    ] {
        api.put("/v1/silences/s", body)
            .refused(400, "invalid_input", mention);
    }
    api.delete("/v1/silences/s")
        .refused(404, "not_found", "\"s\"");
}

#[test]
fn a_customer_sees_and_touches_only_their_own_part() {
    let config = tempfile::NamedTempFile::new().unwrap();
    let tokens = "[[token]]\ntoken = 'all'\ncan = ['write']\n\
                  [[token]]\ntoken = 'acme'\ncan = ['write']\nmatch = 'link:acme:*'";
    std::fs::write(&config, tokens).unwrap();
    let (api, id) = with_incident();
    // It shares the Redis, and has the real clock. Its requests need no watch to be visited.
    let server = Server::on(
        &api.redis,
        &[&format!("--config={}", config.path().display())],
    );
    let [all, acme] =
        ["all", "acme"].map(|token| server.with("authorization", &format!("Bearer {token}")));
    let (incident, verdict) = (
        format!("/v1/incidents/{id}"),
        format!("/v1/incidents/{id}/verdict"),
    );
    all.post(
        &verdict,
        json!({"verdict": "seen", "comment": "bolt is the worst"}),
    )
    .ok();
    all.put(
        "/v1/silences/bolt",
        json!({"match": "link:bolt:*", "until": "1h"}),
    )
    .ok();

    let own = acme.get(&incident);
    assert_eq!(
        (&own.ok()["distributions"], &own.ok()["bins"][0]["observed"]),
        (&json!(2), &json!(6_000))
    );
    let members = acme.get(&format!("/v1/anomalies?incident={id}"));
    assert_eq!(members.ok()["total"], 2);
    for reply in [
        own,
        members,
        acme.get("/v1/incidents?since=0"),
        acme.get("/v1/silences"),
    ] {
        assert!(
            reply.status == 200 && !reply.text.contains("bolt"),
            "{}",
            reply.text
        );
    }
    acme.post(&verdict, json!({"verdict": "expected"}))
        .refused(403, "forbidden", "beyond");
    for (id, glob, status) in [
        ("s", "link:*", 403),
        ("s", "*acme:1", 403),
        ("bolt", "link:acme:1", 403),
        ("s", "link:acme:?", 200),
    ] {
        let reply = acme.put(
            &format!("/v1/silences/{id}"),
            json!({"match": glob, "until": "1h"}),
        );
        assert_eq!(reply.status, status, "{id} {glob}");
    }
    assert_eq!(acme.delete("/v1/silences/bolt").status, 404);
}

#[test]
fn gauges_show_what_is_under_way_however_many_higher_anomalies_have_ended() {
    let api = start();
    let names = Vec::from_iter((0..5).map(|number| format!("d{number}")));
    teach(&api, &names);
    let client = Client::new(&api.url);
    let (ended, active) = names.split_at(3);
    for name in ended {
        client.increment(name, "BR", 90_000.0).unwrap();
    }
    let id = incident_of(&api, 3)["id"].take();
    client
        .give_verdict(id.as_str().unwrap(), Verdict::Expected, None)
        .unwrap();
    for name in active {
        client.increment(name, "DE", 3_000.0).unwrap();
    }
    wait_until("all are listed", || {
        api.get("/v1/anomalies").ok()["total"] == 5
    });
    let gauges = api.get("/v1/anomalies/prometheus?limit=3").text;
    let states = gauges
        .lines()
        .filter(|line| line.starts_with("forgettable_anomaly_active"));
    let mut states = Vec::from_iter(states.map(|line| line.rsplit(' ').next().unwrap()));
    states.sort_unstable();
    assert_eq!(states, ["0", "1", "1"], "{gauges}");
}
