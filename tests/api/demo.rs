//! `serve --demo`, in the real binary.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::receiver::Receiver;
use crate::support::{Redis, Server, eventually, forgettable, wait_until};

const CLICKS: &str = "synthetic:clicks-by-category";

#[test]
fn it_shows_a_riser_forgetting_and_a_changing_feed() {
    let mut demo = Server::serve(&["--demo"]);
    wait_until("the log says so", || demo.log().contains("synthetic"));

    wait_until("a category has clearly risen", || {
        let trending = demo.get(&format!("/v1/distributions/{CLICKS}/trending"));
        let first = &trending.ok()["bins"][0];
        first["surprise"].as_f64() > Some(5.0) && first["lift"].as_f64() > Some(2.0)
    });

    let mut highest = 0.0;
    wait_until("a burst fades", || {
        let bursts = demo.get("/v1/distributions/synthetic:fading-bursts?decay=expected");
        let total = bursts.ok()["z"].as_f64().unwrap();
        highest = total.max(highest);
        total < 0.97 * highest
    });

    // With one seed, only a change of the weights can change the feed.
    let path = format!("/v1/catalogs/synthetic:videos/feed?distribution={CLICKS}&seed=1");
    let first = demo.get(&path).ok();
    assert_eq!(first["items"].as_array().unwrap().len(), 24);
    wait_until("the feed changes", || demo.get(&path).ok() != first);

    let counted = demo.metric("events_total");
    wait_until("more clicks come", || demo.metric("events_total") > counted);
    // A kill would leave its temporary directory behind.
    demo.terminate();
}

fn list(json: &Value) -> &[Value] {
    json.as_array().unwrap()
}

#[test]
fn it_shows_each_kind_of_anomaly_a_cycle_and_a_watch_that_is_learning() {
    let mut demo = Server::serve(&["--demo"]);
    let anomaly_of = |name: &str| {
        eventually(&format!("{name} has an anomaly"), || {
            let found = demo.get(&format!("/v1/anomalies?match=synthetic:{name}"));
            list(&found.ok()["anomalies"]).first().cloned()
        })
    };
    let spike = anomaly_of("site:visits");
    assert_eq!(spike["kind"], "spike");
    let bins = Vec::from_iter(list(&spike["bins"]).iter().map(|bin| &bin["bin"]));
    assert_eq!(bins, ["BR", "PT"]);
    for (name, kind) in [
        ("site:checkouts", "silence"),
        ("site:plays", "drop"),
        ("site:responses", "mix"),
        // This one begins after the start, so it shows that the watches are live.
        ("link:newsletter", "silence"),
    ] {
        assert_eq!(anomaly_of(name)["kind"], kind, "{name}");
    }

    let history_of = |name: &str| {
        let path = format!("/v1/distributions/synthetic:{name}/history?since=1d");
        demo.get(&path).ok()
    };
    assert_eq!(history_of("link:giveaway")["learning"], true);
    let calm = history_of("site:searches");
    assert_eq!(calm["learning"], false);
    let (_open, steps) = list(&calm["steps"]).split_last().unwrap();
    let figures = |field| steps.iter().map(move |step| step[field].as_f64().unwrap());
    assert!(figures("score").all(|score| score < 1.0));
    // The band follows the cycle: all of it at the busiest hour is above all of it at the quietest.
    assert!(figures("low").fold(0.0, f64::max) > figures("high").fold(f64::MAX, f64::min));
    demo.terminate();
}

#[test]
fn its_viewers_and_segments_have_tastes_and_its_videos_have_related_ones() {
    let mut demo = Server::serve(&["--demo"]);
    let page = |query: &str| {
        let path = "/v1/catalogs/synthetic:videos/feed?record=false&explain=true&seed=1";
        list(&demo.get(&format!("{path}&{query}")).ok()["items"]).to_vec()
    };
    let cards_in = |category: &str, query: &str| {
        let is_in =
            |item: &&Value| item["category"] == category || item["categories"][0] == category;
        page(query).iter().filter(is_in).count()
    };
    for (category, query) in [
        ("music", "viewer=synthetic:music-lover"),
        ("science", "viewer=synthetic:stargazer"),
        ("gaming", "segment=JP"),
    ] {
        let (theirs, anyones) = (cards_in(category, query), cards_in(category, ""));
        assert!(theirs >= anyones + 4, "{query}: {theirs} against {anyones}");
    }
    let anyones = page("");
    for chosen in ["draw", "explore", "pin"] {
        assert!(
            anyones.iter().any(|item| item["why"]["chosen"] == chosen),
            "{chosen}"
        );
    }

    let subject = |item: &Value| {
        let title = item["data"]["title"].as_str().unwrap();
        title.rsplit(' ').next().unwrap().to_owned()
    };
    let hit = &page("order=top")[0];
    let related = page(&format!(
        "order=top&related_to={}",
        hit["id"].as_str().unwrap()
    ));
    assert_eq!(subject(&related[0]), subject(hit));

    let viewers = demo.get("/v1/distributions/synthetic:videos:viewers").ok();
    assert_eq!(viewers["bin_count"], 5);
    for bin in list(&viewers["bins"]) {
        let held = demo.get(&format!("/v1/viewers/{}", bin["bin"].as_str().unwrap()));
        assert!(!list(&held.ok()["catalogs"][0]["clicked"]).is_empty());
    }
    let taken = demo.metric("feedback_total");
    wait_until("more feedback comes", || {
        demo.metric("feedback_total") > taken
    });
    demo.terminate();
}

#[test]
fn on_a_shared_redis_it_keeps_apart_and_leaves_nothing() {
    let redis = Redis::start();
    let real = Server::on(&redis, &[]);
    let event = json!({"distribution": "real", "bin": "a"});
    real.post("/v1/increments", event).ok();

    let of_the_demo = || {
        let mut keys = redis.keys();
        keys.retain(|key| key.starts_with("ft:demo:"));
        keys
    };
    let anomalies = |server: &Server| list(&server.get("/v1/anomalies").ok()["anomalies"]).len();

    let mut killed = Server::on(&redis, &["--demo"]);
    wait_until("it has anomalies", || anomalies(&killed) > 0);
    let mute = json!({"viewer": "synthetic:stargazer", "kind": "mute", "attribute": {"a": "b"}});
    (killed.post("/v1/catalogs/synthetic:videos/feedback", mute)).ok();
    killed.kill();

    let mut demo = Server::on(&redis, &["--demo"]);
    let stargazer = demo.get("/v1/viewers/synthetic:stargazer").ok();
    assert_eq!(stargazer["catalogs"][0]["muted"], json!([]));
    wait_until("it has anomalies again", || anomalies(&demo) > 0);
    assert_eq!(demo.get("/v1/distributions/real").status, 404);
    assert_eq!(real.get("/v1/catalogs").ok()["names"], json!([]));
    assert_eq!(real.get("/v1/distributions").ok()["names"], json!(["real"]));
    assert_eq!(real.get("/v1/viewers/synthetic:stargazer").status, 404);
    assert_eq!(anomalies(&real), 0);
    assert!(!of_the_demo().is_empty());

    assert!(demo.terminate().success());
    assert_eq!(of_the_demo(), [""; 0]);
    assert_eq!(real.get("/v1/distributions/real").ok()["bin_count"], 1);
}

#[test]
fn it_uses_neither_the_redis_nor_the_alerts_of_a_real_server_unless_asked() {
    let (redis, receiver) = (Redis::start(), Receiver::answering(200));
    let demo = |path: &str, flags: &[&str]| {
        let config = tempfile::NamedTempFile::new().unwrap();
        let (redis_url, url) = (redis.url(), &receiver.url);
        let settings = format!(
            "redis_url = '{redis_url}'\nwait_replicas = 1\n\
             [[alert]]\nmatch = '*'\nwebhook = '{url}{path}'"
        );
        fs::write(&config, settings).unwrap();
        let mut command = forgettable();
        command
            .args(["serve", "--listen=127.0.0.1:0", "--demo"])
            .env("FORGETTABLE_CONFIG", config.path())
            .env("FORGETTABLE_REDIS_URL", redis_url);
        let server = Server::run(command.args(flags));
        wait_until("it has anomalies", || {
            !list(&server.get("/v1/anomalies").ok()["anomalies"]).is_empty()
        });
        server
    };
    // The first has had its anomalies for longer by the time that the second's alert arrives.
    let mut demos = [demo("/unasked", &[]), demo("/asked", &["--demo-alerts"])];
    wait_until("an alert arrives", || !receiver.requests().is_empty());
    assert_eq!(redis.keys(), [""; 0]);
    for demo in &mut demos {
        demo.terminate();
    }
    assert!(receiver.requests().iter().all(|sent| sent.path == "/asked"));
}

#[test]
fn its_private_redis_uses_a_directory_that_is_thrown_away() {
    let dir = TempDir::new().unwrap();
    let config = dir.path().join("config.toml");
    fs::write(&config, "demo = true\ndata_dir = \"real\"\n").unwrap();
    let mut demo = Server::serve(&["--config", config.to_str().unwrap()]);
    let log = demo.log();
    let (_, rest) = log.split_once("the data is in ").unwrap();
    let used = Path::new(rest.lines().next().unwrap());
    assert!(used.exists());

    assert!(demo.terminate().success());
    assert!(!used.exists());
    assert!(!dir.path().join("real").exists());
}

#[test]
fn the_variable_turns_it_on_or_off() {
    for (value, catalogs) in [("1", json!(["synthetic:videos"])), ("false", json!([]))] {
        let mut command = forgettable();
        command.args(["serve", "--listen", "127.0.0.1:0"]);
        let mut server = Server::run(command.env("FORGETTABLE_DEMO", value));
        assert_eq!(server.get("/v1/catalogs").ok()["names"], catalogs);
        server.terminate();
    }
}
