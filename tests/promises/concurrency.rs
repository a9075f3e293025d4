//! An acknowledged increment is in Redis once, and every later read sees it.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::Duration;

use forgettable::{Config, ReadOptions, Service};
use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::json;

use crate::support::proxy::{Mishap, Proxy};
use crate::support::world::half_life;
use crate::support::{Api, Redis, World, assert_close, wait_until};
use crate::{read, stored_totals};

fn script_calls(world: &World) -> u64 {
    let stats = world.redis.info("cmdstat_evalsha");
    stats
        .split(['=', ','])
        .nth(1)
        .map_or(0, |calls| calls.parse().unwrap())
}

fn behind(proxy: &Proxy) -> Config {
    Config::new(proxy.url())
        .redis_timeout(Duration::from_secs(60))
        .seed(2)
}

#[test]
fn two_instances_with_eight_writers_and_four_readers_lose_nothing() {
    let api = Api::start();
    let instances = [
        (*api).clone(),
        api.instance(|config| config.seed(2), Default::default()),
    ];
    // The clock creeps, so that every read has a draw to store; the chance that any of the 8,000
    // truly decays is under one in a million.
    api.put("/v1/distributions/d/policy", r#"{"half_life": "36500d"}"#)
        .ok();
    let (acknowledged, writing) = (AtomicU32::new(0), AtomicBool::new(true));
    std::thread::scope(|scope| {
        let (api, acknowledged, writing) = (&api, &acknowledged, &writing);
        let writers = instances.iter().cycle().take(8).map(|instance| {
            scope.spawn(move || {
                for number in 0..1_000 {
                    instance
                        .post("/v1/distributions/d/increments", json!({"bin": number % 7}))
                        .ok();
                    acknowledged.fetch_add(1, SeqCst);
                }
            })
        });
        let writers: Vec<_> = writers.collect();
        for instance in instances.iter().cycle().take(4) {
            scope.spawn(move || {
                while writing.load(SeqCst) {
                    api.clock.advance(1e-6);
                    let before = acknowledged.load(SeqCst);
                    let z = instance.get("/v1/distributions/d").ok()["z"]
                        .as_u64()
                        .unwrap();
                    assert!(z >= u64::from(before), "a read saw {z} of {before}");
                }
            });
        }
        let written: Vec<_> = writers.into_iter().map(|writer| writer.join()).collect();
        writing.store(false, SeqCst);
        assert!(written.iter().all(Result::is_ok));
    });
    api.clock.advance(1e-6);
    assert_eq!(api.get("/v1/distributions/d").ok()["z"], 8_000);
    assert_stored_total(&api.redis, 8_000.0);
    assert!(api.metric("write_back_commits_total") > 0.0);
}

/// Scores grow with the time since the first event, which in these tests is next to none.
#[track_caller]
fn assert_stored_total(redis: &Redis, total: f64) {
    let (z, sum) = stored_totals(redis, "ft:d:{d}");
    assert_close(z, total, 1e-11);
    assert_close(sum, total, 1e-11);
}

#[test]
fn a_draw_is_dropped_rather_than_stored_over_a_write_that_overtook_it() {
    let api = Api::start_with(Redis::on_port(&[]), |config| config, Default::default());
    let proxy = Proxy::to(&api.redis);
    let reader = api.instance(
        |_| behind(&proxy).clock(api.clock.clone()),
        Default::default(),
    );
    let add = |by: u32| {
        api.post(
            "/v1/distributions/d/increments",
            json!({"bin": "a", "by": by}),
        )
        .ok()
    };
    let z = || {
        reader.get("/v1/distributions/d").ok()["z"]
            .as_u64()
            .unwrap()
    };
    let outcomes =
        || ["commits", "aborts"].map(|of| reader.metric(&format!("write_back_{of}_total")));
    // Every read has a draw to store, and the chance that anything truly decays is negligible.
    api.put("/v1/distributions/d/policy", r#"{"half_life": "36500d"}"#)
        .ok();
    add(10);
    api.clock.advance(1e-3);

    // The reader has fetched and drawn, and its transaction waits while the write lands.
    proxy.plan(Mishap::Hold, "\r\nMULTI\r\n", 1);
    let overtaken = std::thread::scope(|scope| {
        let reading = scope.spawn(z);
        proxy.wait_until_holding();
        add(5);
        proxy.mend();
        reading.join().unwrap()
    });
    assert_eq!((overtaken, outcomes()), (10, [0.0, 1.0]));

    api.clock.advance(1e-3);
    assert_eq!((z(), outcomes()), (15, [1.0, 1.0]));
    assert_stored_total(&api.redis, 15.0);
}

#[tokio::test]
async fn concurrent_increments_share_calls_and_concurrent_reads_share_fetches() {
    let world = World::new(half_life("1h")).await;
    world.increment("d", "a", 1.0).await.unwrap();
    read(&world, "d").await;

    let before = script_calls(&world);
    for written in join_all((0..200).map(|_| world.increment("d", "a", 1.0))).await {
        written.unwrap();
    }
    assert!(script_calls(&world) - before <= 2);

    world.clock.advance(600.0);
    let before = script_calls(&world);
    let reads = join_all((0..200).map(|_| read(&world, "d"))).await;
    assert!(script_calls(&world) - before <= 2);
    assert!(reads.iter().all(|one| *one == reads[0]) && reads[0].z < 201.0);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_reader_never_joins_a_fetch_that_began_before_its_write() {
    for options in [ReadOptions::new(), ReadOptions::new().expected()] {
        let world = World::on(Redis::on_port(&[]), half_life("never")).await;
        let proxy = Proxy::to(&world.redis);
        let reader = Service::connect(behind(&proxy).clock(world.clock.clone()))
            .await
            .unwrap();
        let z = || {
            let (reader, options) = (reader.clone(), options.clone());
            async move { reader.read("d", &options).await.unwrap().z }
        };
        world.increment("d", "a", 1.0).await.unwrap();
        // After this read Redis knows the script, so the reply that is held has the counts in it.
        assert_eq!(z().await, 1.0);

        proxy.plan(Mishap::HoldReply, "ft:d:{d}", 1);
        let early = tokio::spawn(z());
        proxy.wait_until_holding();
        world.increment("d", "a", 1.0).await.unwrap();
        // One poll takes the late reader as far as waiting, while the early fetch is under way.
        let mut late = Box::pin(z());
        assert_eq!((&mut late).now_or_never(), None);
        proxy.mend();
        assert_eq!((early.await.unwrap(), late.await), (1.0, 2.0));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn each_of_many_writers_reads_its_own_writes() {
    let world = Arc::new(World::new(half_life("never")).await);
    world.fill("d", 500, |_| 1.0).await;
    let tasks = (0..8).map(|task| {
        let (world, bin) = (world.clone(), format!("own{task}"));
        tokio::spawn(async move {
            for count in 1..=40 {
                world.increment("d", &bin, 1.0).await.unwrap();
                assert_eq!(read(&world, "d").await.count(&bin), f64::from(count));
            }
        })
    });
    join_all(tasks).await.into_iter().for_each(Result::unwrap);
}

#[tokio::test]
async fn a_large_batch_is_split_and_counted_whole() {
    let world = World::new(half_life("never")).await;
    let mut batch = world.batch();
    for number in 0..100_000 {
        match number % 4 {
            0 => batch.add("wide", &number.to_string(), 1.0),
            1 => batch.add(&format!("many{}", number % 2_001), "a", 1.0),
            _ => batch.add_at("timed", "a", 1.0, f64::from(number)),
        }
        .unwrap();
    }
    assert_eq!(world.submit(batch).await.unwrap().accepted, 100_000);
    assert!(script_calls(&world) > 30);
    assert_eq!(
        stored_totals(&world.redis, "ft:d:{wide}"),
        (25_000.0, 25_000.0)
    );
    assert_eq!(read(&world, "timed").await.z, 50_000.0);
    assert_eq!(world.redis.keys().len(), 2 + 2_001);
}

#[tokio::test]
async fn reads_of_different_distributions_share_calls_and_store_their_draws() {
    let world = World::new(half_life("1h")).await;
    let names: Vec<String> = (0..64).map(|name| name.to_string()).collect();
    for (name, bins) in names.iter().zip([300, 5_000].into_iter().chain([10; 62])) {
        world.fill(name, bins, |_| 1_000.0).await;
    }
    let read_all = || join_all(names.iter().map(|name| read(&world, name)));
    read_all().await;

    world.clock.advance(3_600.0);
    let before = script_calls(&world);
    let first = read_all().await;
    // Four groups, a call each for the two that are not small, and the larger one's pages.
    assert!(script_calls(&world) - before <= 4 + 2 + 12);
    assert!(
        first[2..].iter().any(|one| one.z != first[2].z),
        "nothing was drawn"
    );
    assert_eq!(read_all().await, first);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_write_to_one_of_a_group_is_kept_and_the_others_still_store_their_draws() {
    let world = World::on(Redis::on_port(&[]), half_life("1h")).await;
    let names = ["a", "b", "c", "d", "e", "f"];
    for name in names {
        world.increment(name, "old", 1e6).await.unwrap();
    }
    world.clock.advance(3_600.0);
    let proxy = Proxy::to(&world.redis);
    proxy.plan(Mishap::Hold, "\r\nMULTI\r\n", 2);
    let config = behind(&proxy).clock(world.clock.clone());
    // On one thread all the reads have joined before the first call leaves.
    let reading = std::thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        runtime.unwrap().block_on(async {
            let reader = Service::connect(config).await.unwrap();
            join_all(names.map(|name| read(&reader, name))).await
        })
    });
    // The first name is fetched alone, and the others as a group.
    wait_until("both transactions are held", || proxy.struck() == 2);
    world.increment("f", "new", 5.0).await.unwrap();
    proxy.mend();
    let shown = reading.join().unwrap();
    assert_eq!(shown[5].count("new"), 5.0);
    assert_eq!(join_all(names.map(|name| read(&world, name))).await, shown);
}
