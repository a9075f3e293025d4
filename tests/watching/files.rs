//! Events that come in files: several for one time, and with distributions that stop in them.

use forgettable::AnomalyKind::Silence;
use forgettable::{Anomaly, AnomalyOptions};
use serde_json::json;

use crate::backfill::{backtest, backtest_of};
use crate::common::*;
use crate::support::{Redis, START, Server, World};

/// Two servers' files for these steps, each with half of every count.
fn two_files(steps: std::ops::Range<i64>) -> [Vec<Event>; 2] {
    let half = |round: fn(f64) -> f64| {
        let events = traffic(steps.clone()).into_iter();
        events
            .map(|(at, bin, by)| (at, bin, round(by / 2.0)))
            .collect()
    };
    [half(f64::floor), half(f64::ceil)]
}

#[tokio::test]
async fn two_old_files_for_each_hour_or_day_give_what_backtest_does() {
    for (file_steps, pause) in [(12, 0.0), (12, 200.0), (288, 5.0)] {
        let (world, mut log) = (World::new(watched()).await, Vec::new());
        for first in (-2_880..-2_304).step_by(file_steps) {
            for mut file in two_files(first..first + file_steps as i64) {
                file.retain(|event| !(-2_400.0..-2_394.0).contains(&((event.0 - START) / STEP)));
                for request in file.chunks(file.len().div_ceil(3)) {
                    assert_eq!(send(&world, "d", request).await, 0, "at step {first}");
                    world.catch_up().await.unwrap();
                }
                pass(&world, pause).await;
                log.extend(file);
            }
        }
        pass(&world, 4.0).await;
        assert_eq!(kinds(&world).await, [Silence]);
        assert_eq!(json!(listed(&world).await), json!(backtest_of(&log)));
    }
}

#[tokio::test]
async fn two_files_after_each_hour_are_no_drop_and_no_silence() {
    for (delay, apart) in [(5.0, 5.0), (600.0, 900.0)] {
        let (world, mut sent) = (World::new(watched()).await, 0.0);
        for hour in 0..12 {
            let due = START + (hour + 1) as f64 * 3_600.0 + delay;
            for (file, at) in two_files(12 * hour..12 * hour + 12)
                .iter()
                .zip([due, due + apart])
            {
                while world.now() < at {
                    pass(&world, STEP.min(at - world.now())).await;
                    assert_eq!(listed(&world).await, [], "in hour {hour}");
                }
                assert_eq!(send(&world, "d", file).await, 0, "in hour {hour}");
                assert_eq!(listed(&world).await, [], "in hour {hour}");
                sent += file.iter().map(|event| event.2).sum::<f64>();
            }
        }
        assert_eq!(observed(&world, "d").await, sent);
        pass(&world, 3.0 * 3_600.0).await;
        assert_eq!(kinds(&world).await, [Silence], "when the files stop");
    }
}

#[tokio::test]
async fn a_backfill_gives_up_its_open_steps_after_an_hour() {
    let world = World::new(watched().keep_history(seconds(0.0))).await;
    send(&world, "d", &traffic(-1_000..-800)).await;
    pass(&world, 100.0).await;
    let state = || {
        world
            .redis
            .command::<usize>(&["MEMORY", "USAGE", "ft:w:{d}"])
    };
    assert!(state() > 8_000);
    pass(&world, 3_500.0).await;
    assert!(state() < 4_096, "{}", state());
    assert_eq!(world.redis.keys(), ["ft:d:{d}", "ft:w:{d}"]);
}

/// Backfills three links up to the step `end`, one after the other. The first stops `early` steps
/// before. Returns what `backtest` finds in the same events.
async fn backfill_links(world: &World, end: i64, early: i64) -> Vec<Anomaly> {
    let mut csv = "at,link,bin,by\n".to_owned();
    for (name, until) in [("dead", end - early), ("a", end), ("b", end)] {
        let log = traffic(end - 600..until);
        send(world, name, &log).await;
        pass(world, 4.0).await;
        csv.extend(
            log.iter()
                .map(|(at, bin, by)| format!("{at},{name},{bin},{by}\n")),
        );
    }
    pass(world, 4.0).await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), csv).unwrap();
    backtest(
        file.path(),
        &["--time-column=at", "--by-column=by", "--count={link}={bin}"],
    )
}

#[tokio::test]
async fn a_link_that_stopped_before_the_others_is_a_silence_here_and_in_backtest() {
    for (end, early) in [(0, 24), (0, 5), (-5_000, 24)] {
        let world = World::new(watched()).await;
        let expected = backfill_links(&world, end, early).await;
        let [silence] = &expected[..] else {
            panic!("{expected:?}")
        };
        assert_eq!((silence.kind, &*silence.distribution), (Silence, "dead"));
        assert_eq!((silence.unfinished, silence.ended), (true, None));
        assert_eq!(json!(listed(&world).await), json!(expected));

        for _ in 0..if end == 0 { 3 } else { 0 } {
            for (bin, by) in USUAL {
                world.increment("b", bin, by).await.unwrap();
            }
            usual_step(&world, "a").await;
        }
        pass(&world, 100.0).await;
        let now = AnomalyOptions::new().within(seconds(0.0));
        let under_way = world.anomalies(&now).await.unwrap();
        let under_way: Vec<_> = under_way
            .iter()
            .map(|one| (&one.id, one.unfinished))
            .collect();
        let wanted = (end == 0).then_some((&silence.id, false));
        assert_eq!(under_way, Vec::from_iter(wanted), "{end} {early}");
    }
}

#[tokio::test]
async fn a_backfill_of_another_time_is_no_sign_that_one_stopped() {
    let world = World::new(watched()).await;
    send(&world, "old", &traffic(-5_000..-4_500)).await;
    teach(&world, "new").await;
    for _ in 0..20 {
        pass(&world, 5.0).await;
    }
    assert_eq!(listed(&world).await, []);
}

#[test]
fn ingest_sorts_rotated_logs_for_a_watch_that_comes_late_in_them() {
    let (redis, folder) = (Redis::start(), tempfile::tempdir().unwrap());
    let server = Server::on(&redis, &["--redis-timeout=60s"]);
    let policy = json!({"watch": "1m", "grace": "0s", "keep_history": "30d"});
    server.put("/v1/distributions/watched/policy", policy).ok();
    let mut ingest = server.command(&["ingest", "--time-column=at", "--count={name}=all"]);
    // The newest file comes first, as `access.log*` gives them.
    for file in 0..3 {
        let start = START - f64::from(file + 1) * DAY;
        let others = (0..100).map(|n| format!("{start},other:{n}\n"));
        let watched = (0..8_640).map(|n| format!("{},watched\n", start + f64::from(n) * 10.0));
        let path = folder.path().join(format!("access.{file}.csv"));
        let rows: String = others.chain(watched).collect();
        std::fs::write(&path, format!("at,name\n{rows}")).unwrap();
        ingest.arg(path);
    }
    assert!(ingest.output().unwrap().status.success());
    let history = server.get("/v1/distributions/watched/history").ok();
    let steps = history["steps"].as_array().unwrap();
    assert_eq!(steps.len(), 3 * 1_440);
    assert!(steps.iter().all(|step| step["observed"] == 6));
}
