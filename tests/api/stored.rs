//! What commit 24196f2 stored opens whole: its keys, its export and its data directory.
//!
//! `tests/fixtures/record.py` recorded them, with what that release answered about them.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use serde_json::{Value, json};

use crate::support::{Api, Redis, START, Server, assert_close, feed_ids};

/// The recording took under five seconds, and its half-lives are a day or more.
const FADED_MEANWHILE: f64 = 5.0 * std::f64::consts::LN_2 / 86_400.0;

fn fixture(name: &str) -> PathBuf {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v2");
    fixtures.join(name)
}

fn unzipped(name: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    let file = fs::File::open(fixture(name)).unwrap();
    GzDecoder::new(file).read_to_end(&mut bytes).unwrap();
    bytes
}

/// The last step of the watch was still open, so its band was not stored but worked out by the
/// detector of the day.
fn recorded() -> Value {
    let mut recorded: Value = serde_json::from_slice(&unzipped("answers.json.gz")).unwrap();
    let steps = &mut recorded["answers"]["/v1/distributions/site/history"]["steps"];
    let open = steps.as_array_mut().unwrap().last_mut().unwrap();
    *open = json!({"at": open["at"], "observed": open["observed"]});
    // The ranker has weights in place of these.
    let answers = recorded["answers"].as_object_mut().unwrap().values_mut();
    for answer in answers.filter_map(Value::as_object_mut) {
        answer.retain(|field, _| {
            !["related_share", "segment_share", "taste_share"].contains(&&**field)
        });
    }
    recorded
}

/// A Redis that has run these commands, each of which answers with a number.
pub fn redis_after(commands: &[u8]) -> Redis {
    let redis = Redis::on_port(&[]);
    let mut stream = TcpStream::connect(("127.0.0.1", redis.port())).unwrap();
    stream.write_all(commands).unwrap();
    stream.write_all(b"QUIT\r\n").unwrap();
    for reply in BufReader::new(stream).lines() {
        let reply = reply.unwrap();
        assert!(reply.starts_with(':') || reply == "+OK", "{reply}");
    }
    redis
}

/// A service whose clock stands at the time of the recording.
fn at_the_time(redis: Redis) -> Api {
    let api = Api::start_with(redis, |config| config, Default::default());
    api.clock
        .advance(recorded()["at"].as_f64().unwrap() - START);
    api
}

/// Checks that `ours` has all that `theirs` does. An answer may have gained fields since.
#[track_caller]
fn assert_holds(ours: &Value, theirs: &Value, place: &str) {
    match (ours, theirs) {
        (Value::Object(ours), Value::Object(theirs)) => {
            for (field, value) in theirs.iter().filter(|(field, _)| *field != "as_of") {
                let own = ours.get(field).unwrap_or(&Value::Null);
                assert_holds(own, value, &format!("{place}.{field}"));
            }
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            assert_eq!(ours.len(), theirs.len(), "{place}");
            for (index, (own, value)) in ours.iter().zip(theirs).enumerate() {
                assert_holds(own, value, &format!("{place}[{index}]"));
            }
        }
        (Value::Number(ours), Value::Number(theirs)) => {
            let (ours, theirs) = (ours.as_f64().unwrap(), theirs.as_f64().unwrap());
            let is_close = (ours - theirs).abs() <= FADED_MEANWHILE * theirs.abs();
            assert!(is_close, "{place} is {ours}, not {theirs}");
        }
        _ => assert_eq!(ours, theirs, "{place}"),
    }
}

/// Moves the items' clicks at the two paces that both formats have, with their totals, into one last
/// line. That release had two top lists, where there are now counts for each item.
fn fold_clicks(lines: &mut Vec<Value>) {
    const TOTALS: &str = "0000000000000000";
    let mut clicks = json!({"popular": {}, "rising": {}});
    for part in lines.iter_mut().filter_map(|line| line.get_mut("part")) {
        let start = part.get_mut("start").and_then(Value::as_object_mut);
        let totals = start.and_then(|start| start.remove("totals"));
        for (index, (list, pace)) in [("popular", 3), ("rising", 2)].into_iter().enumerate() {
            let entries = |kind: &str| part[kind].as_array().cloned().unwrap_or_default();
            let new = entries("items")
                .into_iter()
                .map(|item| json!([item[0], item[1]["counts"][pace]]));
            let total = totals.as_ref().map(|totals| json!([TOTALS, totals[index]]));
            for entry in entries(list).into_iter().chain(new).chain(total) {
                clicks[list][entry[0].as_str().unwrap()] = entry[1].clone();
            }
        }
    }
    assert_eq!(clicks["popular"].as_object().unwrap().len(), 4);
    lines.retain(|line| {
        ["popular", "rising", "items"]
            .iter()
            .all(|kind| line["part"].get(kind).is_none())
    });
    lines.push(clicks);
}

/// The lines of an export in a fixed order. A watch's model is left out, since it is compared by
/// the history and the anomalies that it gives. So are the incidents, which that release did not export.
fn export_lines(export: &[u8]) -> Value {
    let lines = serde_json::Deserializer::from_slice(export).into_iter::<Value>();
    let mut lines: Vec<Value> = lines.map(Result::unwrap).collect();
    lines.retain(|line| line.get("incident").is_none());
    fold_clicks(&mut lines);
    let records = lines.len() - 2;
    for line in &mut lines {
        if let Some(end) = line.get_mut("end") {
            *end = json!(records);
        }
        if let Some(watch) = line.get_mut("watch") {
            *watch = json!(true);
        }
        if let Some(Value::Array(lists)) = line.pointer_mut("/part/lists") {
            lists.sort_by_key(|list| list["of"].to_string());
        }
    }
    lines.sort_by_key(|line| {
        [&line["distribution"], &line["part"]["viewer"]["id"]].map(Value::to_string)
    });
    lines.into()
}

#[track_caller]
fn assert_same_export(api: &Api) {
    let ours = export_lines(api.get("/v1/export").text.as_bytes());
    let theirs = export_lines(&unzipped("export.jsonl.gz"));
    assert_holds(&ours, &theirs, "the export");
}

#[test]
fn its_keys_give_the_answers_and_the_export_that_they_gave() {
    let api = at_the_time(redis_after(&unzipped("keys.resp.gz")));
    for (path, answer) in recorded()["answers"].as_object().unwrap() {
        assert_holds(&api.get(path).ok(), answer, path);
    }
    assert_same_export(&api);
}

#[test]
fn its_keys_still_keep_retries_actors_and_pages_from_repeating() {
    let api = at_the_time(redis_after(&unzipped("keys.resp.gz")));
    let keyed = |key| api.with("idempotency-key", key);
    let order = json!({"bin": "b", "by": 3});
    let again = keyed("order-1").post("/v1/distributions/plain/increments", order);
    assert_eq!(again.ok()["repeated"], 1);
    let reload = json!({"bin": "/", "actor": "ann"});
    let again = api.post("/v1/distributions/pages/increments", reload);
    assert_eq!(again.ok()["deduplicated"], 1);

    let feed = "/v1/catalogs/videos/feed?viewer=ann";
    // That release gave a feed's request another id, so a retry is a new page, without the served v5.
    let again = keyed("page-1").get(&format!("{feed}&exclude=v6&exclude=v7"));
    assert!(feed_ids(&again.ok()).is_empty());
    let mut unseen = feed_ids(&api.get(feed).ok());
    unseen.sort();
    assert_eq!(unseen, ["v6", "v7"]);
}

#[test]
fn what_its_catalog_had_learned_ranks_feeds_and_goes_on_growing() {
    let api = at_the_time(redis_after(&unzipped("keys.resp.gz")));
    let path = |rest: &str| format!("/v1/catalogs/videos/{rest}");
    api.post(
        &path("feedback"),
        json!([{"viewer": "cy", "item": "v1"}, {"viewer": "bob", "item": "v1", "by": 3}]),
    )
    .ok();
    let feed = api
        .get(&path("feed?viewer=cy&order=top&k=2&explain=true"))
        .ok();
    let mut ids = feed_ids(&feed);
    ids.sort();
    assert_eq!(ids, ["v2", "v3"]);
    assert!(feed["items"][0]["why"]["sources"]["related"].as_f64() > Some(0.0));
    let clicks = api.get(&path("items/v1")).ok()["learned"]["clicks"].as_f64();
    assert_close(clicks.unwrap(), 5.0, FADED_MEANWHILE);
    assert!(!api.redis.keys().iter().any(|key| key.ends_with(":popular")));
}

#[test]
fn its_distributions_go_on_being_counted_and_read() {
    let api = at_the_time(redis_after(&unzipped("keys.resp.gz")));
    for name in recorded()["answers"]["/v1/distributions"]["names"]
        .as_array()
        .unwrap()
    {
        let path = format!("/v1/distributions/{}", name.as_str().unwrap());
        let total = || {
            api.get(&format!("{path}?decay=expected")).ok()["z"]
                .as_f64()
                .unwrap()
        };
        let before = total();
        if name != "linear" {
            api.get(&path).ok();
        }
        api.post(
            &format!("{path}/increments"),
            json!({"bin": "new", "by": 7}),
        )
        .ok();
        assert_close(total(), before + 7.0, 1e-12);
        let read = api.get(&format!("{path}?bin=new")).ok();
        assert_eq!(read["bins"][0]["count"], 7, "{name}");
    }
    let history = api.get("/v1/distributions/quiet/history").ok();
    assert_eq!(history["steps"][0]["observed"], 8);
}

#[test]
fn its_export_imports_whole() {
    let api = at_the_time(Redis::start());
    let imported = api.try_send("POST", "/v1/import", &unzipped("export.jsonl.gz"));
    assert_eq!(
        imported.unwrap().ok(),
        json!({"distributions": 9, "catalogs": 2})
    );
    assert_same_export(&api);
    let history = "/v1/distributions/site/history";
    assert_holds(
        &api.get(history).ok(),
        &recorded()["answers"][history],
        history,
    );
}

#[test]
fn its_data_directory_opens() {
    let data = tempfile::tempdir().unwrap();
    let copy = data.path().join("appendonlydir");
    fs::create_dir(&copy).unwrap();
    for file in fs::read_dir(fixture("appendonlydir")).unwrap() {
        let file = file.unwrap();
        fs::copy(file.path(), copy.join(file.file_name())).unwrap();
    }
    let server = Server::serve(&["--data-dir", data.path().to_str().unwrap()]);
    let bins = json!([{"bin": "US", "count": 9, "p": 0.9}, {"bin": "DE", "count": 1, "p": 0.1}]);
    assert_eq!(server.get("/v1/distributions/kept").ok()["bins"], bins);
    for part in ["", "/policy", "/blocks"] {
        let path = format!("/v1/catalogs/videos{part}");
        assert_holds(
            &server.get(&path).ok(),
            &recorded()["answers"][&path],
            &path,
        );
    }
}

#[test]
fn each_of_its_anomalies_is_an_incident_that_takes_a_verdict() {
    let api = at_the_time(redis_after(&unzipped("keys.resp.gz")));
    let anomalies = api.get("/v1/anomalies?since=0").ok();
    assert_ne!(anomalies["total"], 0);
    assert_eq!(
        api.get("/v1/incidents?since=0").ok()["total"],
        anomalies["total"]
    );
    for anomaly in anomalies["anomalies"].as_array().unwrap() {
        let path = format!("/v1/incidents/{}/verdict", anomaly["id"].as_str().unwrap());
        let incident = api.post(&path, json!({"verdict": "seen"})).ok();
        assert_eq!(incident["anomalies"], json!([anomaly]));
    }
}
