//! A watch, its history and its anomalies go when the distribution does.

use forgettable::AnomalyKind::{Silence, Spike};
use forgettable::{ErrorKind, HistoryOptions, MatchOptions, PolicyChange, ReadOptions, Service};

use crate::common::*;
use crate::support::World;
use crate::support::world::half_life;

async fn with_a_spike(policy: PolicyChange) -> World {
    let world = World::new(policy).await;
    teach(&world, "d").await;
    world.increment("d", "BR", 3_000.0).await.unwrap();
    assert_eq!(kinds(&world).await, [Spike]);
    world
}

async fn assert_nothing_is_left(world: &World, but: &[&str]) {
    assert_eq!(listed(world).await, []);
    assert_eq!(world.redis.keys(), but);
}

#[tokio::test]
async fn a_deletion_leaves_nothing() {
    for by_pattern in [false, true] {
        let world = with_a_spike(watched().once_per(Some(seconds(60.0)))).await;
        let mut batch = world.batch();
        batch.add_from("ann", "d", "US", 1.0, None).unwrap();
        world.submit(batch).await.unwrap();
        if by_pattern {
            assert_eq!(
                world
                    .delete_matching(&MatchOptions::new("*"))
                    .await
                    .unwrap()
                    .matched,
                1
            )
        } else {
            assert!(world.delete("d").await.unwrap())
        }
        assert_nothing_is_left(&world, &[]).await;
    }
}

#[tokio::test]
async fn turning_a_watch_off_leaves_the_distribution_alone() {
    let world = with_a_spike(watched()).await;
    world
        .set_policy("d", PolicyChange::new().watch(None))
        .await
        .unwrap();
    assert_nothing_is_left(&world, &["ft:d:{d}"]).await;
    let refusal = world
        .history("d", &HistoryOptions::new())
        .await
        .unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::NotWatched);
}

#[tokio::test]
async fn another_step_learns_afresh_and_any_other_change_keeps_the_watch() {
    let world = with_a_spike(watched()).await;
    let before = (listed(&world).await, steps(&world, "d").await);
    world
        .set_policy("d", half_life("1h").max_bins(9))
        .await
        .unwrap();
    assert_eq!((listed(&world).await, steps(&world, "d").await), before);

    world
        .set_policy("d", PolicyChange::new().watch(Some(seconds(60.0))))
        .await
        .unwrap();
    world.increment("d", "US", 2.0).await.unwrap();
    assert_eq!(listed(&world).await, []);
    let history = world.history("d", &HistoryOptions::new()).await.unwrap();
    assert_eq!(
        (
            history.learning,
            history.steps.len(),
            history.steps[0].observed
        ),
        (true, 1, 2.0)
    );
}

#[tokio::test]
async fn a_watch_expires_with_its_distribution() {
    let world = with_a_spike(watched().expire_after(Some(seconds(3.0 * DAY)))).await;
    let life = |key| world.redis.command::<i64>(&["TTL", key]);
    assert!(life("ft:w:{d}") > 0 && (life("ft:w:{d}") - life("ft:d:{d}")).abs() <= 60);
    pass(&world, 2.0 * DAY).await;
    assert_eq!(kinds(&world).await, [Spike, Silence]);
    pass(&world, DAY + 2.0).await;
    // Only the test's clock has moved, so Redis still holds the distribution's own key.
    assert_nothing_is_left(&world, &["ft:d:{d}"]).await;
}

#[tokio::test]
async fn a_name_that_expired_and_came_back_starts_anew() {
    let world = with_a_spike(watched().expire_after(Some(seconds(DAY)))).await;
    world.clock.advance(DAY);
    world.increment("d", "US", 2.0).await.unwrap();
    pass(&world, 2.0 * STEP).await;
    assert_eq!(
        (listed(&world).await, observed(&world, "d").await),
        (vec![], 2.0)
    );
}

#[tokio::test]
async fn a_pruned_distribution_stays_for_its_history_and_can_fall_silent() {
    let world = with_a_spike(watched().half_life("1s".parse().unwrap()).prune(true)).await;
    pass(&world, 12.0 * STEP).await;
    assert_eq!(world.read("d", &ReadOptions::new()).await.unwrap().bins, []);
    assert_eq!(kinds(&world).await, [Spike, Silence]);
    for key in ["ft:d:{d}", "ft:w:{d}"] {
        let life: f64 = world.redis.command(&["TTL", key]);
        assert!((DAY - 13.0 * STEP..=DAY).contains(&life), "{key}: {life}");
    }
    world
        .set_policy("d", PolicyChange::new().pinned(true))
        .await
        .unwrap();
    assert_eq!(world.redis.command::<i64>(&["TTL", "ft:w:{d}"]), -1);
}

#[tokio::test]
async fn a_key_that_is_not_ours_is_left_alone_and_stops_no_other_watch() {
    for (plant, kind) in [
        (&["SET", "ft:w:{d}", "other"][..], ErrorKind::ForeignValue),
        (
            &["HSET", "ft:w:{d}", "h", "\x09later"][..],
            ErrorKind::NewerFormat,
        ),
    ] {
        let world = World::new(watched()).await;
        world.increment("d", "US", 1.0).await.unwrap();
        world.redis.command::<()>(plant);
        assert_eq!(
            world.increment("d", "US", 1.0).await.unwrap_err().kind(),
            kind
        );
        assert_eq!(world.delete("d").await.unwrap_err().kind(), kind);
        assert_eq!(
            world
                .history("d", &HistoryOptions::new())
                .await
                .unwrap_err()
                .kind(),
            kind
        );
        assert_eq!(world.read("d", &ReadOptions::new()).await.unwrap().z, 1.0);
        teach(&world, "other").await;
        pass(&world, 4.0 * STEP).await;
        assert_eq!(kinds(&world).await, [Silence]);
    }
}

#[tokio::test]
async fn a_lease_that_its_worker_never_gave_back_runs_out() {
    let mut world = World::new(watched()).await;
    world.service = Service::connect(world.config().default_policy(watched()).watch_worker(false))
        .await
        .unwrap();
    teach(&world, "d").await;
    world.increment("d", "BR", 3_000.0).await.unwrap();
    let queue = world
        .redis
        .keys()
        .into_iter()
        .find(|key| key.starts_with("ft:q:") && !key.contains("heart"));
    let lease = 1e11 + world.now() + 10.0;
    world
        .redis
        .run(&format!("ZADD {} {lease} ft:w:{{d}}", queue.unwrap()));
    assert_eq!(listed(&world).await, []);
    world.clock.advance(10.0);
    assert_eq!(kinds(&world).await, [Spike]);
}

#[tokio::test]
async fn an_anomaly_that_could_not_be_listed_is_listed_later() {
    let world = taught().await;
    world.redis.run("SET ft:a:{anomalies} in-the-way");
    world.increment("d", "BR", 3_000.0).await.unwrap();
    world.catch_up().await.unwrap();
    world.redis.run("DEL ft:a:{anomalies}");
    assert_eq!(listed(&world).await, []);
    world.clock.advance(11.0);
    assert_eq!(listed(&world).await[0].observed, 3_001.0);
}
