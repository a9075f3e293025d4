//! `serve --demo`, in the real binary.

use std::fs;
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;

use crate::support::{Redis, Server, forgettable, wait_until};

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

#[test]
fn on_a_shared_redis_it_keeps_apart_and_leaves_nothing() {
    let redis = Redis::start();
    let real = Server::on(&redis, &[]);
    let event = json!({"distribution": "real", "bin": "a"});
    real.post("/v1/increments", event).ok();

    let mut demo = Server::on(&redis, &["--demo"]);
    assert_eq!(demo.get("/v1/distributions/real").status, 404);
    assert_eq!(real.get("/v1/catalogs").ok()["names"], json!([]));
    assert_eq!(real.get("/v1/distributions").ok()["names"], json!(["real"]));
    let after = Server::on(&redis, &["--key-prefix", "ft:demo:"]);
    let names = |kind| after.get(&format!("/v1/{kind}")).ok()["names"].clone();
    assert_eq!(names("catalogs"), json!(["synthetic:videos"]));

    assert!(demo.terminate().success());
    assert_eq!(names("catalogs"), json!([]));
    assert_eq!(names("distributions"), json!([]));
    assert_eq!(real.get("/v1/distributions/real").ok()["bin_count"], 1);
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
