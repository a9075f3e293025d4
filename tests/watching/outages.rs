//! A time in which nothing could be counted is no silence.

use forgettable::AnomalyKind::{Silence, Spike};
use forgettable::{Config, Service};

use crate::common::*;
use crate::support::proxy::{Mishap, Proxy};
use crate::support::{Redis, START, World};

/// Moves the last heartbeat back by Redis's own clock, which a test cannot set.
fn age_heartbeat(redis: &Redis) {
    redis.run("HSET ft:q:{heartbeat} real 1");
}

/// A world whose service does nothing unless it is asked, in which two links have learned.
async fn world_on(redis: Redis) -> World {
    let mut world = World::on(redis, watched()).await;
    start_instance(&mut world).await;
    for name in ["recovers", "dies"] {
        teach(&world, name).await;
    }
    world.clock.advance(10.0);
    for name in ["recovers", "dies"] {
        send(
            &world,
            name,
            &USUAL.map(|(bin, mean)| (world.now(), bin, mean)),
        )
        .await;
    }
    world.clock.advance(STEP - 10.0);
    world.catch_up().await.unwrap();
    world
}

async fn assert_only_the_dead_link_is_silent(world: &World) {
    assert_eq!(listed(world).await, []);
    for _ in 0..4 {
        usual_step(world, "recovers").await;
    }
    let [silence] = &listed(world).await[..] else {
        panic!()
    };
    assert_eq!((silence.kind, &*silence.distribution), (Silence, "dies"));
    assert!(silence.started_at >= START + 13.0 * STEP, "{silence:?}");
    let after_start = steps(world, "recovers")
        .await
        .into_iter()
        .filter(|step| step.at > START);
    assert_eq!(
        after_start.map(|step| step.observed).collect::<Vec<_>>(),
        [200.0; 4]
    );
}

#[tokio::test]
async fn an_hour_without_an_instance_is_no_silence() {
    let mut world = world_on(Redis::start()).await;
    world.clock.advance(12.5 * STEP);
    age_heartbeat(&world.redis);
    start_instance(&mut world).await;
    assert_only_the_dead_link_is_silent(&world).await;
}

#[tokio::test]
async fn an_hour_without_redis_is_no_silence() {
    let mut world = world_on(Redis::start_with(&[
        "--appendonly",
        "yes",
        "--appendfsync",
        "always",
    ]))
    .await;
    world.redis.kill();
    world.clock.advance(12.5 * STEP);
    assert!(world.catch_up().await.is_err());
    world.redis.restart();
    age_heartbeat(&world.redis);
    while world.ready().await.is_err() {
        tokio::time::sleep(seconds(0.01)).await;
    }
    assert_only_the_dead_link_is_silent(&world).await;
}

#[tokio::test]
async fn a_spike_in_a_step_that_an_outage_touched_stands() {
    let mut world = world_on(Redis::start()).await;
    world.clock.advance(STEP / 2.0);
    age_heartbeat(&world.redis);
    start_instance(&mut world).await;
    world.increment("recovers", "BR", 3_000.0).await.unwrap();
    world.increment("dies", "US", 20.0).await.unwrap();
    pass(&world, STEP).await;
    assert_eq!(kinds(&world).await, [Spike]);
}

#[tokio::test]
async fn an_outage_hides_nothing_from_a_later_backfill_of_its_time() {
    let mut world = world_on(Redis::start()).await;
    world.clock.advance(100.0 * STEP);
    age_heartbeat(&world.redis);
    start_instance(&mut world).await;
    pass(&world, 10.0).await;
    send(
        &world,
        "backfilled",
        &[traffic(-200..40), traffic(50..101)].concat(),
    )
    .await;
    assert_eq!(kinds(&world).await, [Silence]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_watch_goes_on_when_a_failover_loses_events_that_a_worker_has_read() {
    let mut world = World::on(Redis::on_port(&[]), watched()).await;
    start_instance(&mut world).await;
    let proxy = Proxy::to(&world.redis);
    let config = Config::new(proxy.url()).redis_timeout(seconds(60.0));
    let config = config.clock(world.clock.clone()).watch_worker(false);
    let worker = Service::connect(config).await.unwrap();

    world.increment("d", "US", 1.0).await.unwrap();
    let replicated: Vec<u8> = world.redis.command(&["DUMP", "ft:w:{d}"]);
    world.increment("d", "US", 10.0).await.unwrap();
    world.clock.advance(2.0 * STEP);

    // Redis has yet to see the script that saves a watch, so the worker must send its source.
    world.redis.run("SCRIPT FLUSH");
    proxy.plan(Mishap::Hold, "delete_fields", 1);
    let visit = tokio::spawn(async move { worker.catch_up().await });
    proxy.wait_until_holding();
    let restore: [&[u8]; 5] = [b"RESTORE", b"ft:w:{d}", b"0", &replicated, b"REPLACE"];
    world.redis.command::<()>(&restore);
    proxy.mend();
    visit.await.unwrap().unwrap();

    world.increment("d", "US", 100.0).await.unwrap();
    pass(&world, 2.0 * STEP).await;
    assert_eq!(observed(&world, "d").await, 101.0);
}

#[tokio::test]
async fn a_watch_that_a_failover_left_with_a_negative_journal_takes_events_again() {
    const WAITING_AT: usize = 37;
    let mut world = World::on(Redis::start(), watched()).await;
    start_instance(&mut world).await;
    world.increment("d", "US", 1.0).await.unwrap();
    pass(&world, 2.0 * STEP).await;

    let mut head: Vec<u8> = world.redis.command(&["HGET", "ft:w:{d}", "h"]);
    assert!(head.len() <= WAITING_AT, "the journal is not empty");
    head.resize(WAITING_AT, 0);
    head.extend(&(-2_i32).to_le_bytes()[..3]);
    let damage: [&[u8]; 4] = [b"HSET", b"ft:w:{d}", b"h", &head];
    world.redis.command::<()>(&damage);

    world.increment("d", "US", 100.0).await.unwrap();
    pass(&world, 2.0 * STEP).await;
    assert_eq!(observed(&world, "d").await, 101.0);
}
