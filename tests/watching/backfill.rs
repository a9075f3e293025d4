//! A backfill in time order finds what `backtest` finds, however it is sent.

use std::path::Path;

use forgettable::AnomalyKind::{Drop, Mix, Silence, Spike};
use forgettable::{Anomaly, AnomalyOptions, Config, Service};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use crate::common::*;
use crate::support::proxy::{Mishap, Proxy};
use crate::support::{Redis, START, Server, World, eventually, forgettable};

/// The step at which the log ends, a week before the clock's start.
const END: i64 = -2_016;

/// Ten synthetic days with one fault of each kind, and a spike in the very last step.
fn faulty_log() -> Vec<Event> {
    let step_of = |at: f64| ((at - START) / STEP).floor() as i64 - END;
    let distort = |(at, bin, by): Event| match (step_of(at), bin) {
        (-2_000..-1_996 | -1, "JP") => Some((at, "BR", 100.0 * by)),
        (-1_500..-1_490, _) => None,
        (-1_000..-990, _) => Some((at, bin, (by / 6.0).ceil())),
        (-500..-490, "US") => Some((at, "JP", by)),
        (-500..-490, "JP") => Some((at, "US", by)),
        _ => Some((at, bin, by)),
    };
    traffic(END - 2_880..END)
        .into_iter()
        .filter_map(distort)
        .collect()
}

fn write_csv(path: &Path, events: &[Event]) {
    let rows = events
        .iter()
        .map(|(at, bin, by)| format!("{at},{bin},{by}\n"));
    std::fs::write(path, format!("at,bin,by\n{}", rows.collect::<String>())).unwrap();
}

const COLUMNS: [&str; 4] = [
    "--time-column=at",
    "--bin-column=bin",
    "--by-column=by",
    "--distribution=d",
];

pub fn backtest(path: &Path, columns: &[&str]) -> Vec<Anomaly> {
    let output = forgettable()
        .args(["backtest", "--step=5m", "--json"])
        .arg(path)
        .args(columns)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    let mut answer: Value = serde_json::from_slice(&output.stdout).unwrap();
    serde_json::from_value(answer["anomalies"].take()).unwrap()
}

pub fn backtest_of(events: &[Event]) -> Vec<Anomaly> {
    let file = tempfile::NamedTempFile::new().unwrap();
    write_csv(file.path(), events);
    backtest(file.path(), &COLUMNS)
}

#[tokio::test]
async fn batches_of_any_size_and_pauses_of_any_length_change_nothing() {
    let log = faulty_log();
    let expected = backtest_of(&log);
    let kinds: Vec<_> = expected.iter().map(|one| one.kind).collect();
    assert_eq!(kinds, [Spike, Silence, Drop, Mix, Spike]);
    // Three events make a step, so these sizes cut steps in two.
    for (size, pause) in [
        (log.len(), None),
        (20, None),
        (1_000, Some(0.0)),
        (101, Some(DAY / 4.0)),
    ] {
        let world = World::new(watched()).await;
        for some in log.chunks(size) {
            assert_eq!(send(&world, "d", some).await, 0);
            if let Some(seconds) = pause {
                pass(&world, seconds).await;
            }
        }
        pass(&world, 4.0).await;
        assert_eq!(
            json!(listed(&world).await),
            json!(expected),
            "{size} at a time"
        );
        let by_default = world.anomalies(&AnomalyOptions::new()).await.unwrap();
        assert_eq!(by_default, [], "what was under way a week ago is not now");
    }
}

#[tokio::test]
async fn live_traffic_finds_the_same_as_its_log() {
    let mut log = traffic(0..200);
    log.retain(|event| !(120.0..126.0).contains(&((event.0 - START) / STEP)));
    log.insert(240, (log[239].0, "BR", 4_000.0));
    let world = World::new(watched()).await;
    for (at, bin, by) in &mut log {
        pass(&world, *at - world.now()).await;
        *at = world.now();
        world.increment("d", bin, *by).await.unwrap();
    }
    let expected = backtest_of(&log);
    assert_eq!(expected.len(), 2);
    assert_eq!(json!(listed(&world).await), json!(expected));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_worker_waits_for_the_rest_of_a_request() {
    let world = World::on(Redis::on_port(&[]), watched()).await;
    let (proxy, log) = (Proxy::to(&world.redis), faulty_log());
    let config = Config::new(proxy.url())
        .redis_timeout(seconds(60.0))
        .clock(world.clock.clone());
    let sender = Service::connect(config.default_policy(watched()).watch_worker(false))
        .await
        .unwrap();
    // With a key, the parts of a request go in the order of their bins.
    let mut batch = sender.batch();
    batch.idempotency_key("log").unwrap();
    for (at, bin, by) in &log {
        batch.add_at("d", bin, *by, *at).unwrap();
    }
    proxy.plan(Mishap::Hold, "\u{2}\0US", 1);
    let sending = tokio::spawn(async move { sender.submit(batch).await });
    proxy.wait_until_holding();
    assert!(world.redis.command::<usize>(&["HLEN", "ft:w:{d}"]) > 2);
    pass(&world, 30.0).await;
    proxy.mend();
    assert_eq!(sending.await.unwrap().unwrap().late, 0);
    world.catch_up().await.unwrap();
    pass(&world, 4.0).await;
    assert_eq!(json!(listed(&world).await), json!(backtest_of(&log)));
}

#[tokio::test]
async fn a_full_journal_holds_increments_back_until_a_worker_has_been() {
    let mut world = World::new(watched()).await;
    let config = world.config().default_policy(watched()).watch_worker(false);
    world.service = Service::connect(config).await.unwrap();
    let mut batch = world.batch();
    (0..1_000).for_each(|n| batch.add("d", &format!("{n:2048}"), 1.0).unwrap());
    // Each is 2 MB, and the journal holds 64 MiB.
    for _ in 0..32 {
        world.submit(batch.clone()).await.unwrap();
    }
    let service = world.service.clone();
    let mut held = tokio::spawn(async move { service.submit(batch).await });
    assert!(tokio::time::timeout(seconds(1.0), &mut held).await.is_err());
    world.catch_up().await.unwrap();
    held.await.unwrap().unwrap();
    assert_eq!(observed(&world, "d").await, 33_000.0);
}

/// Ingests a file into a real server, and waits until that lists what `backtest` does.
fn assert_ingest_agrees(path: &Path, columns: &[&str]) -> usize {
    let (redis, expected) = (Redis::start(), backtest(path, columns));
    let server = Server::on(&redis, &["--watch=5m", "--redis-timeout=60s"]);
    let output = server
        .command(&["ingest"])
        .arg(path)
        .args(columns)
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    eventually("the server lists the same anomalies", || {
        let mut answer = server.get("/v1/anomalies?since=0&limit=10000").ok();
        let mut found: Vec<Anomaly> = serde_json::from_value(answer["anomalies"].take()).unwrap();
        found.sort_by(|a, b| {
            (a.detected_at.total_cmp(&b.detected_at)).then(a.distribution.cmp(&b.distribution))
        });
        (found == expected).then_some(())
    });
    assert_eq!(server.metric("watch_missed_events_total"), 0.0);
    expected.len()
}

#[test]
fn ingest_of_a_shuffled_file_agrees_with_backtest() {
    let (mut log, file) = (faulty_log(), tempfile::NamedTempFile::new().unwrap());
    // Small bins make it longer than one request.
    let extra = log
        .iter()
        .flat_map(|event| ["FR", "GB"].map(|bin| (event.0, bin, 1.0)));
    log.extend(extra.collect::<Vec<_>>());
    log.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(1));
    write_csv(file.path(), &log);
    assert_eq!(assert_ingest_agrees(file.path(), &COLUMNS), 5);
}

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn ingest_of_real_logs_agrees_with_backtest() {
    let folder = std::env::var_os("FORGETTABLE_TEST_DATA").unwrap();
    let runs = [
        (
            "nab/Twitter_volume_AAPL.csv.gz",
            "--time-column=timestamp --by-column=value --count=tweets=all",
        ),
        (
            "earthquakes.csv",
            "--time-column=time --count=quakes={net} --count=net:{net}=all",
        ),
        (
            "wikipedia-edits.jsonl.gz",
            "--time-column=time --count=edits={wiki} --count={wiki}={editor.id}",
        ),
    ];
    let mut compared = 0;
    for (file, columns) in runs {
        let columns: Vec<&str> = columns.split(' ').collect();
        let found = assert_ingest_agrees(&Path::new(&folder).join(file), &columns);
        println!("{file}: {found} anomalies");
        compared += found;
    }
    assert!(compared > 0);
}
