//! `once_per`.

use forgettable::{ReadOptions, Service};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::common::*;
use crate::support::world::half_life;
use crate::support::{Api, START, World};

const HOUR: f64 = 3_600.0;

async fn count(service: &Service, bin: &str) -> f64 {
    service
        .read("d", &ReadOptions::new())
        .await
        .unwrap()
        .count(bin)
}

async fn click(service: &Service, actor: &str, bin: &str, times: usize) {
    let mut batch = service.batch();
    (0..times).for_each(|_| batch.add_from(actor, "d", bin, 1.0, None).unwrap());
    assert_eq!(service.submit(batch).await.unwrap().accepted, times);
}

#[tokio::test]
async fn ten_thousand_reloads_are_one_in_the_counts_and_in_the_watch() {
    let world = World::new(watched().once_per(Some(seconds(HOUR)))).await;
    teach(&world, "d").await;
    let before = observed(&world, "d").await;
    click(&world, "ann", "BR", 10_000).await;
    click(&world, "ann", "BR", 1).await;
    assert_eq!(count(&world, "BR").await, 1.0);
    click(&world, "bob", "BR", 2).await;
    click(&world, "ann", "FR", 2).await;
    world.increment("d", "FR", 5.0).await.unwrap();
    assert_eq!(
        (count(&world, "BR").await, count(&world, "FR").await),
        (2.0, 6.0)
    );
    assert_eq!(observed(&world, "d").await, before + 8.0);
    assert_eq!(listed(&world).await, []);

    world.clock.advance(HOUR - 1.0);
    click(&world, "ann", "BR", 1).await;
    assert_eq!(count(&world, "BR").await, 2.0);
    world.clock.advance(1.0);
    click(&world, "ann", "BR", 3).await;
    assert_eq!(count(&world, "BR").await, 3.0);
}

#[tokio::test]
async fn without_once_per_every_event_of_an_actor_counts_and_nothing_is_kept_on_them() {
    let world = World::new(half_life("never")).await;
    click(&world, "ann", "BR", 1_000).await;
    let mut batch = world.batch();
    batch
        .add_from("ann", "d", "BR", 2.0, Some(START - 5.0))
        .unwrap();
    batch.add_at("d", "BR", 3.0, START - 6.0).unwrap();
    batch.add("d", "BR", 4.0).unwrap();
    world.submit(batch).await.unwrap();
    assert_eq!(count(&world, "BR").await, 1_009.0);
    assert_eq!(world.redis.keys(), ["ft:d:{d}"]);
}

#[tokio::test]
async fn a_log_counts_by_its_own_times_in_batches_of_any_size_and_through_retries() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let log: Vec<(f64, usize, usize)> = (0..3_000)
        .map(|n| {
            (
                START - DAY + f64::from(n) * 20.0,
                rng.random_range(0..3),
                rng.random_range(0..20),
            )
        })
        .collect();
    let (mut last_counted, mut expected) = ([[0.0; 20]; 3], [0.0; 3]);
    for &(at, bin, actor) in &log {
        if at - last_counted[bin][actor] >= HOUR {
            last_counted[bin][actor] = at;
            expected[bin] += 1.0;
        }
    }
    for size in [37, 3_000] {
        let world = World::new(half_life("never").once_per(Some(seconds(HOUR)))).await;
        for (number, some) in log.chunks(size).enumerate() {
            let mut batch = world.batch();
            batch.idempotency_key(&number.to_string()).unwrap();
            for (at, bin, actor) in some.iter().rev() {
                batch
                    .add_from(&actor.to_string(), "d", &bin.to_string(), 1.0, Some(*at))
                    .unwrap();
            }
            world.submit(batch.clone()).await.unwrap();
            assert_eq!(world.submit(batch).await.unwrap().repeated, some.len());
        }
        for (bin, expected) in expected.iter().enumerate() {
            assert_eq!(count(&world, &bin.to_string()).await, *expected);
        }
    }
}

#[tokio::test]
async fn actors_are_kept_as_hashes_and_only_for_as_long_as_they_matter() {
    let world = World::new(half_life("never").once_per(Some(seconds(HOUR)))).await;
    let pairs = || {
        world
            .redis
            .command::<Vec<Vec<u8>>>(&["ZRANGE", "ft:u:{d}", "0", "-1"])
    };
    for actor in ["ann", "bob", "cat"] {
        click(&world, &format!("{actor}@example.com"), "BR", 1).await;
    }
    assert_eq!(pairs().iter().map(Vec::len).collect::<Vec<_>>(), [12; 3]);
    let life: i64 = world.redis.command(&["TTL", "ft:u:{d}"]);
    assert!((3_600..=3_660).contains(&life), "{life}");
    world.clock.advance(HOUR);
    click(&world, "dan", "BR", 1).await;
    assert_eq!(pairs().len(), 1);
    world
        .set_policy("d", watched().watch(None).once_per(None))
        .await
        .unwrap();
    assert_eq!(world.redis.keys(), ["ft:d:{d}"]);
}

#[test]
fn past_the_limit_only_the_further_actors_count_again_and_a_metric_says_so() {
    let api = Api::start();
    let policy = r#"{"half_life": "never", "once_per": "1h"}"#;
    api.put("/v1/distributions/d/policy", policy).ok();
    let fill = "for i = 1, 99900 do redis.call('ZADD', KEYS[1], ARGV[1], i) end";
    let words = ["EVAL", fill, "1", "ft:u:{d}", &START.to_string()];
    api.redis.command::<()>(&words);
    let everyone_clicks = || {
        let events = (0..110).map(|actor| json!({"bin": "BR", "actor": actor}));
        let answer = api.post("/v1/distributions/d/increments", Value::from_iter(events));
        answer.ok()["deduplicated"].as_u64().unwrap_or(0)
    };
    let unremembered = || api.metric("once_per_unremembered_events_total");
    api.clock.advance(2.0);
    assert_eq!((everyone_clicks(), unremembered()), (0, 10.0));
    assert_eq!((everyone_clicks(), unremembered()), (100, 20.0));
    assert_eq!(api.redis.command::<usize>(&["ZCARD", "ft:u:{d}"]), 100_000);

    // The time of the first pairs has passed, which makes room for the last ten actors.
    api.clock.advance(HOUR - 1.0);
    assert_eq!((everyone_clicks(), unremembered()), (100, 20.0));
    assert_eq!(everyone_clicks(), 110);
}

#[tokio::test]
async fn old_events_between_live_ones_do_not_make_an_actor_count_again() {
    let world = World::new(half_life("never").once_per(Some(seconds(60.0)))).await;
    for ago in [10.0, 90.0, 9.0, 89.0, 8.0, 88.0] {
        let mut batch = world.batch();
        batch
            .add_from("ann", "d", "BR", 1.0, Some(START - ago))
            .unwrap();
        world.submit(batch).await.unwrap();
    }
    assert_eq!(count(&world, "BR").await, 2.0);
}
