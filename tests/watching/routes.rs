//! The routes, the Rust client, the commands and exports.

use forgettable::client::{Client, Event};
use forgettable::{AnomalyKind, AnomalyOptions, HistoryOptions};
use serde_json::{Value, json};

use crate::common::{DAY, STEP, seconds, traffic, watched};
use crate::support::http::{encode, feed_ids};
use crate::support::{Api, Redis, START, eventually, forgettable, wait_until};

const AWKWARD: &str = "a/\"b\"\n{c}";

fn start() -> Api {
    Api::start_with(
        Redis::start(),
        |config| config.default_policy(watched()),
        Default::default(),
    )
}

fn teach(api: &Api, name: &str) {
    let events = traffic(-100..0)
        .into_iter()
        .map(|(at, bin, by)| Event::new(name, bin).by(by).at(at));
    Client::new(&api.url)
        .submit(events.chain([Event::new(name, "US")]))
        .unwrap();
}

fn listed(api: &Api, query: &str) -> Vec<Value> {
    api.get(&format!("/v1/anomalies?{query}")).ok()["anomalies"]
        .as_array()
        .unwrap()
        .clone()
}

/// A server whose own worker has found three spikes, each higher than the one before.
fn with_spikes() -> Api {
    add_spikes(start())
}

fn add_spikes(api: Api) -> Api {
    for (name, by) in [("link:a", 1_000.0), ("link:b", 3_000.0), (AWKWARD, 9_000.0)] {
        teach(&api, name);
        Client::new(&api.url).increment(name, "BR", by).unwrap();
    }
    wait_until("the spikes are listed", || listed(&api, "").len() == 3);
    api
}

#[test]
fn anomalies_are_ranked_and_filtered() {
    let api = with_spikes();
    let names = |query: &str| -> Value {
        listed(&api, query)
            .iter()
            .map(|one| one["distribution"].clone())
            .collect()
    };
    assert_eq!(names(""), json!([AWKWARD, "link:b", "link:a"]));
    assert_eq!(names("match=link:*&limit=1"), json!(["link:b"]));
    assert_eq!(
        names("match=*:a&kind=drop,spike&since=2026-01-05T09:00:00Z"),
        json!(["link:a"])
    );
    assert_eq!(names("kind=silence&kind=mix"), json!([]));
    let second = &listed(&api, "since=5m")[1];
    assert_eq!(
        names(&format!("min_score={}", second["score"])),
        json!([AWKWARD, "link:b"])
    );
    assert_eq!(second["started_at"], "2026-01-05T10:00:00Z");
    assert_eq!(
        (&second["ended_at"], &second["observed"]),
        (&Value::Null, &json!(3_001))
    );
    wait_until("the metrics follow", || {
        api.metric("watch_anomalies_total") == 3.0
    });

    let options = AnomalyOptions::new()
        .matching("link:?")
        .kind(AnomalyKind::Spike)
        .since(START);
    let found = Client::new(&api.url).anomalies(&options).unwrap();
    assert_eq!((found.len(), json!(found[0])), (2, second.clone()));

    let gauges = api.get("/v1/anomalies?format=prometheus").text;
    assert_eq!(gauges, api.get("/v1/anomalies/prometheus").text);
    for line in [
        r#"forgettable_anomaly_observed{distribution="link:b",kind="spike"} 3001"#,
        r#"forgettable_anomaly_active{distribution="a/\"b\"\n{c}",kind="spike"} 1"#,
    ] {
        assert!(gauges.lines().any(|given| given == line), "{gauges}");
    }
}

#[test]
fn a_long_list_is_cut_at_its_limit_whichever_way_the_index_is_walked() {
    let api = start();
    let mut events = Vec::new();
    for number in 0..450 {
        // A third of them ended long ago.
        let (name, end) = (
            format!("n{number}"),
            if number % 3 == 0 {
                START - 9.0 * DAY
            } else {
                START
            },
        );
        events.extend((1..=50).rev().map(|step| {
            Event::new(&name, "a")
                .by(100.0)
                .at(end - f64::from(step) * STEP)
        }));
        events.push(
            Event::new(&name, "a")
                .by(f64::from(1_000 + 10 * number))
                .at(end),
        );
    }
    Client::new(&api.url).submit(events).unwrap();
    let all = eventually("all are listed", || {
        Some(listed(&api, "since=0&limit=10000")).filter(|all| all.len() == 450)
    });
    assert!(all.is_sorted_by(|a, b| a["score"].as_f64() > b["score"].as_f64()));
    let is_recent = |one: &&Value| one["started_at"] == "2026-01-05T10:00:00Z";
    for limit in [5, 199, 250, 1_000] {
        let recent: Vec<Value> = all.iter().filter(is_recent).take(limit).cloned().collect();
        assert_eq!(listed(&api, &format!("limit={limit}")), recent);
        assert_eq!(listed(&api, &format!("limit={limit}&match=n*")), recent);
    }
    assert_eq!(listed(&api, "match=n44*&since=0").len(), 11);
    assert_eq!(listed(&api, "match=n4&since=0").len(), 1);
    assert_eq!(listed(&api, "match=*9&since=0").len(), 45);
}

#[test]
fn the_status_tells_no_watch_from_one_that_learns_and_one_that_has_learned() {
    let api = start();
    let none = json!({"active": 0, "learning": 0, "counted": true, "complete": true,
        "lag_seconds": 0.0, "named": []});
    assert_eq!(api.get("/dashboard/watches").ok(), none);

    teach(&api, AWKWARD);
    let client = Client::new(&api.url);
    client.increment("new", "US", 1.0).unwrap();
    let old = json!({"distribution": AWKWARD, "learning": false, "anomaly": null});
    let new = json!({"distribution": "new", "learning": true, "anomaly": null});
    let status = api.get("/dashboard/watches").ok();
    assert_eq!(status["named"], json!([new, old]));
    assert_eq!([&status["active"], &status["learning"]], [2, 1]);
    for query in ["match=n*", "name=new&name=missing"] {
        let matching = api.get(&format!("/dashboard/watches?{query}")).ok();
        assert_eq!(matching["active"], 1);
        assert_eq!(matching["named"], json!([new]));
        assert_eq!(matching["complete"], true);
    }
    api.get("/dashboard/watches?match=")
        .refused(400, "invalid_input", "empty");
}

#[test]
fn the_status_shows_workers_that_lag_and_admits_what_it_has_not_read() {
    let api = Api::start_with(
        Redis::start(),
        |config| config.default_policy(watched()).watch_worker(false),
        Default::default(),
    );
    let count = |numbers: std::ops::Range<u32>| {
        let events = numbers.map(|number| Event::new(format!("n{number}"), "a"));
        Client::new(&api.url).submit(events).unwrap();
    };
    let census = |query: &str| {
        let status = api.get(&format!("/dashboard/watches?{query}")).ok();
        json!(["active", "learning", "counted", "complete"].map(|field| &status[field]))
    };
    count(0..232);
    assert_eq!(census(""), json!([232, 232, true, true]));
    assert_eq!(census("match=n?"), json!([10, 10, true, true]));
    count(232..2_000);
    assert_eq!(census(""), json!([2_000, 2_000, true, false]));
    assert_eq!(census("match=other"), json!([0, 0, true, true]));
    count(2_000..20_000);
    assert_eq!(census(""), json!([20_000, 20_000, true, false]));
    // A tenth match. With four fifths drawn, the estimate has a standard deviation of 21.
    let tenth = census("match=*7");
    assert!(tenth[0].as_u64().unwrap().abs_diff(2_000) < 130, "{tenth}");
    assert_eq!([&tenth[2], &tenth[3]], [false, false]);

    // A first event is due within a step and a few seconds.
    api.clock.advance(3_600.0);
    let lag = api.get("/dashboard/watches").ok()["lag_seconds"]
        .as_f64()
        .unwrap();
    assert!((3_590.0 - STEP..=3_600.0).contains(&lag), "{lag}");
}

#[test]
fn a_small_number_is_seconds_ago_for_since_and_until_as_it_is_for_newer_than() {
    let api = start();
    teach(&api, "d");
    let history = |query: &str| {
        api.get(&format!("/v1/distributions/d/history?{query}"))
            .ok()
    };
    let hour = history("since=2h&until=1h");
    assert_eq!(hour["steps"].as_array().unwrap().len(), 12);
    assert_eq!(history("since=7200&until=3600"), hour);
    let (since, until) = (START - 7_200.0, START - 3_600.0);
    assert_eq!(history(&format!("since={since}&until={until}")), hour);

    let mut command = forgettable();
    command.args(["history", "d", "--json", "--url", &api.url]);
    let output = command.args(["--since=7200", "--until=3600"]).output();
    let printed: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    assert_eq!(printed, hour);

    let items = json!([
        {"id": "old", "published": since},
        {"id": "new", "published": START - 60.0},
    ]);
    api.put("/v1/catalogs/c", items).ok();
    let feed = api.get("/v1/catalogs/c/feed?newer_than=3600").ok();
    assert_eq!(feed_ids(&feed), ["new"]);
    for route in [
        "catalogs/c/feed?newer_than",
        "distributions/d/history?since",
    ] {
        let reply = api.get(&format!("/v1/{route}={}", since * 1e3));
        reply.refused(400, "invalid_input", "not milliseconds");
    }
}

#[test]
fn bad_requests_say_what_is_wrong() {
    let api = start();
    for (query, mentions) in [
        ("kind=burst", "spike, drop"),
        ("since=yesterday", "how long ago"),
        ("since=inf", "Unix seconds"),
        ("since=-3600", "how long ago"),
        ("since=1767607200000", "not milliseconds"),
        ("since=2592000000", "not milliseconds"),
        ("limit=0", "limit"),
        ("limit=10001", "10000"),
        ("min_score=-1", "min_score"),
        ("match=", "empty"),
        ("name=a", "unknown parameter"),
    ] {
        api.get(&format!("/v1/anomalies?{query}"))
            .refused(400, "invalid_input", mentions);
    }
    api.get("/v1/distributions/d/history")
        .refused(404, "not_found", "\"d\"");
    api.put("/v1/distributions/d/policy", "{}").ok();
    let empty = json!({"step": "5m", "learning": true, "steps": []});
    assert_eq!(
        api.get("/v1/distributions/d/history?since=0&until=9999999999")
            .ok(),
        empty
    );
    api.put("/v1/distributions/d/policy", r#"{"watch": null}"#)
        .ok();
    api.get("/v1/distributions/d/history")
        .refused(409, "not_watched", "set `watch`");
    let event = json!({"bin": "a", "actor": "x".repeat(513)});
    api.post("/v1/distributions/d/increments", event)
        .refused(400, "invalid_input", "actor");
}

#[test]
fn missed_events_and_dropped_repeats_are_counted() {
    let policy = watched().grace(Some(seconds(60.0)));
    let api = add_spikes(Api::start_with(
        Redis::start(),
        |config| config.default_policy(policy),
        Default::default(),
    ));
    let late = json!({"bin": "a", "at": START - 9.0 * STEP});
    let answer = api
        .post(
            "/v1/distributions/link:a/increments",
            json!([late, late, {"bin": "a"}]),
        )
        .ok();
    assert_eq!(answer, json!({"accepted": 3, "late": 2}));
    wait_until("the worker sees them", || {
        api.metric("watch_missed_events_total") == 2.0
    });
    assert_eq!(api.metric("watch_steps_total"), 3.0 * 99.0);

    api.put("/v1/distributions/d/policy", r#"{"once_per": "1h"}"#)
        .ok();
    let reload = json!({"bin": "a", "actor": 7});
    api.post(
        "/v1/distributions/d/increments",
        json!([reload, reload, reload]),
    )
    .ok();
    assert_eq!(api.metric("once_per_dropped_events_total"), 2.0);
}

#[test]
fn the_commands_show_anomalies_and_a_history() {
    let api = with_spikes();
    let run = |arguments: &[&str]| {
        let output = forgettable()
            .args(arguments)
            .args(["--url", &api.url])
            .output()
            .unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    };
    let table = run(&["anomalies", "--match", "link:*", "--since", "1d"]);
    let words: Vec<&str> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!(
        words[1..7],
        [
            "spike",
            "link:b",
            "2026-01-05T10:00:00Z",
            "under",
            "way",
            "3001"
        ],
        "{table}"
    );
    assert!(run(&["anomalies"]).contains(r#""a/\"b\"\n{c}""#));
    assert!(run(&["anomalies", "--limit", "2"]).contains("raise --limit"));
    assert!(run(&["anomalies", "--kind", "mix"]).starts_with("no anomaly"));
    let gauges = run(&["anomalies", "--match", "link:*", "--prometheus"]);
    assert!(
        gauges.contains("forgettable_anomaly_score{distribution=\"link:b\""),
        "{gauges}"
    );
    assert_eq!(
        gauges,
        api.get("/v1/anomalies/prometheus?match=link:*").text
    );
    let json: Value = serde_json::from_str(&run(&["anomalies", "--json"])).unwrap();
    assert_eq!(json["anomalies"], json!(listed(&api, "")));

    let history = run(&["history", "link:b"]);
    assert!(
        history.contains("71 earlier steps") && history.contains("!  BR 3000"),
        "{history}"
    );
    assert_eq!(
        run(&["history", "link:b", "--since", "10m"])
            .lines()
            .count(),
        2 + 3
    );
    let json: Value = serde_json::from_str(&run(&["history", AWKWARD, "--json"])).unwrap();
    assert_eq!(
        json,
        api.get(&format!(
            "/v1/distributions/-/history?name={}",
            encode(AWKWARD)
        ))
        .ok()
    );
    assert!(run(&["history", "none"]).contains("there is no distribution"));
}

#[test]
fn an_export_carries_the_model_the_history_and_the_episode_under_way() {
    let (api, copy) = (with_spikes(), Api::start());
    let client = Client::new(&api.url);
    // No worker comes for this event before the export.
    client.increment("link:a", "US", 1.0).unwrap();
    let export = api.get("/v1/export").text;
    teach(&copy, "link:a");
    copy.post("/v1/import", &export).ok();
    wait_until("the anomalies are listed", || listed(&copy, "").len() == 3);
    assert_eq!(listed(&copy, "")[..2], listed(&api, "")[..2]);
    copy.post("/v1/import", &export).ok();
    for name in ["link:a", AWKWARD] {
        let history = |api: &Api| {
            Client::new(&api.url)
                .history(name, &HistoryOptions::new())
                .unwrap()
        };
        assert_eq!(history(&copy), history(&api));
        assert_eq!(
            (history(&copy).learning, history(&copy).steps.len()),
            (false, 101)
        );
    }

    for (old, new, mentions) in [
        (r#""model":"02"#, r#""model":"09"#, "later release"),
        (r#""history":"02"#, r#""history":"0200"#, "damaged"),
        (r#""model":"02"#, r#""model":"zz"#, "character"),
        (r#""watch":"5m""#, r#""watch":"1m""#, "another step"),
        (r#","watch":"5m""#, "", "its policy has none"),
    ] {
        copy.post("/v1/import", export.replace(old, new))
            .refused(400, "invalid_input", mentions);
    }
}

#[test]
fn the_time_between_an_export_and_its_import_is_no_silence() {
    let (api, copy) = (start(), Api::start());
    teach(&api, "d");
    copy.clock.advance(DAY + 10.0);
    copy.post("/v1/import", api.get("/v1/export").text).ok();
    wait_until("the watch is visited", || {
        copy.metric("watch_visits_total") > 0.0
    });
    assert_eq!(listed(&copy, "since=0"), Vec::<Value>::new());
    copy.clock.advance(4.0 * STEP);
    let silence = eventually("a true silence is found", || listed(&copy, "").pop());
    assert_eq!(silence["started_at"], "2026-01-06T10:05:00Z");
}
