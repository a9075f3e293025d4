//! Lifetimes, bounds and changes of policy.

use std::ops::Range;
use std::time::Duration;

use forgettable::{Decay, ErrorKind, PolicyChange, Service};

use crate::support::world::half_life;
use crate::support::{World, assert_close};
use crate::{expected, read, stored_totals};

/// Runs an action, and gives the span of Redis's own time, in seconds, in which it took place.
async fn during<T>(world: &World, action: impl Future<Output = T>) -> (T, Range<f64>) {
    let now = || {
        let (seconds, micros): (f64, f64) = world.redis.command(&["TIME"]);
        seconds + micros / 1e6
    };
    let start = now();
    (action.await, start..now())
}

/// Checks the lifetime that a key was given within a span. The moment of expiry is compared, so
/// a slow test needs no allowance. A key may outlive its contents by a margin, but never go early.
#[track_caller]
fn assert_lives(world: &World, key: &str, given: &Range<f64>, seconds: f64) {
    const ROUNDING: f64 = 0.002;
    const MARGIN: f64 = 1.0;
    let expiry = world.redis.command::<f64>(&["PEXPIRETIME", key]) / 1e3;
    let (least, most) = (expiry - given.end, expiry - given.start);
    assert!(
        most >= seconds - ROUNDING && least <= seconds + MARGIN + ROUNDING,
        "{key} lives from {least} to {most} s, not {seconds}"
    );
}

#[tokio::test]
async fn every_key_of_a_pruned_distribution_expires_once_it_is_dead() {
    let policy = half_life("1h")
        .prune(true)
        .baseline_half_life(Some("1d".parse().unwrap()));
    let world = World::new(policy).await;
    let mut batch = world.batch();
    batch.add("d", "a", 1_024.0).unwrap();
    batch.idempotency_key("k").unwrap();
    let (receipt, write) = during(&world, world.submit(batch)).await;
    receipt.unwrap();
    let half_lives = |count: f64| (count / 0.001).log2();
    let [baseline, counts, mark] = &world.redis.keys()[..] else {
        panic!()
    };
    assert_lives(&world, counts, &write, 3_600.0 * half_lives(1_024.0));
    assert_lives(&world, baseline, &write, 86_400.0 * half_lives(1_024.0));
    assert_lives(&world, mark, &write, 600.0);

    world.clock.advance(3.0 * 3_600.0);
    let (_, look) = during(&world, read(&world, "d")).await;
    assert_lives(&world, counts, &write, 3_600.0 * half_lives(1_024.0));
    assert_lives(&world, "ft:l:{d}", &look, 3_600.0 * half_lives(128.0));
    world.set_policy("d", PolicyChange::new()).await.unwrap();
    assert_eq!(world.redis.command::<i64>(&["TTL", counts]), -1);
}

#[tokio::test]
async fn expiry_counts_from_the_last_write_and_not_from_a_read() {
    let world = World::new(PolicyChange::new()).await;
    let day = Duration::from_secs(86_400);
    world
        .set_policy("d", half_life("30d").expire_after(Some(day)))
        .await
        .unwrap();
    world.clock.advance(80_000.0);
    let (written, write) = during(&world, world.increment("d", "a", 50.0)).await;
    written.unwrap();
    world.clock.advance(80_000.0);
    let (left, look) = during(&world, read(&world, "d")).await;
    assert_eq!(left.bin_count, 1);
    assert_lives(&world, "ft:d:{d}", &write, 86_400.0);
    assert_lives(&world, "ft:l:{d}", &look, 6_400.0);
    world.clock.advance(6_400.0);
    assert_eq!(
        world.policy("d").await.unwrap_err().kind(),
        ErrorKind::NotFound
    );
    world.increment("d", "b", 2.0).await.unwrap();
    assert_eq!(read(&world, "d").await.z, 2.0);
    assert_eq!(world.redis.command::<i64>(&["TTL", "ft:d:{d}"]), -1);
}

#[tokio::test]
async fn a_pruned_distribution_that_is_never_read_stays_bounded() {
    let world = World::new(half_life("60s").prune(true)).await;
    let mut last_write = 0.0..0.0;
    for number in 0..1_000 {
        let bin = number.to_string();
        let (written, span) = during(&world, world.increment("d", &bin, 1.0)).await;
        written.unwrap();
        last_write = span;
        world.clock.advance(60.0);
    }
    // A count of 1 dies in ten half-lives, and the run has passed through a rescale.
    assert_eq!(world.redis.command::<usize>(&["ZCARD", "ft:d:{d}"]), 2 + 10);
    let (z, sum) = stored_totals(&world.redis, "ft:d:{d}");
    assert_close(z, sum, 1e-9);
    assert_close(expected(&world, "d").await.z, 1.0 - 0.5f64.powi(9), 1e-9);
    let z_when_written = 2.0 - 0.5f64.powi(9);
    let life = 60.0 * (z_when_written / 0.001).log2();
    assert_lives(&world, "ft:d:{d}", &last_write, life);
}

#[tokio::test]
async fn a_full_distribution_drops_its_smallest_and_still_lets_a_busy_bin_in() {
    let world = World::new(half_life("never").max_bins(100)).await;
    world.fill("d", 100, |bin| 10.0 + bin as f64).await;
    assert_eq!(read(&world, "d").await.bin_count, 100);
    for _ in 0..200 {
        world.increment("d", "busy", 1.0).await.unwrap();
    }
    let after = read(&world, "d").await;
    assert_eq!((after.bin_count, after.count("busy")), (91, 199.0));
    assert_eq!((after.count("b9"), after.count("b10")), (0.0, 20.0));
    // The ten smallest were dropped, and the first count of the busy one.
    assert_eq!(after.z, 5_950.0 + 200.0);
    let kept = after.z - 145.0 - 1.0;
    assert_eq!(stored_totals(&world.redis, "ft:d:{d}"), (kept, kept));

    world
        .set_policy("d", PolicyChange::new().max_bins(1))
        .await
        .unwrap();
    assert_eq!(stored_totals(&world.redis, "ft:d:{d}"), (199.0, 199.0));
}

#[tokio::test]
async fn deleting_a_dominant_bin_leaves_an_exact_total() {
    let world = World::new(half_life("never").baseline_half_life(None)).await;
    for (bin, by) in [("huge", 1e15), ("a", 0.001), ("b", 0.002)] {
        world.increment("d", bin, by).await.unwrap();
    }
    assert!(world.delete_bin("d", "huge").await.unwrap());
    assert_eq!(stored_totals(&world.redis, "ft:d:{d}"), (0.003, 0.003));
}

#[tokio::test]
async fn a_new_half_life_applies_from_the_moment_that_it_is_set() {
    let world = World::new(half_life("1h").decay(Decay::Expected)).await;
    world.increment("d", "a", 1_024.0).await.unwrap();
    for (next, count) in [
        ("30m", 512.0),
        ("never", 128.0),
        ("1h", 128.0),
        ("1h", 64.0),
    ] {
        world.clock.advance(3_600.0);
        world.set_policy("d", half_life(next)).await.unwrap();
        assert_close(read(&world, "d").await.z, count, 1e-12);
    }
}

#[tokio::test]
async fn the_first_matching_rule_sets_the_policy_and_other_instances_follow_it() {
    let world = World::new(half_life("1h")).await;
    let config = world.config().default_policy(half_life("2h").prune(true));
    let config = config
        .policy_for("link:*:c", half_life("3h"))
        .policy_for("link:*", half_life("4h"));
    let ruled = Service::connect(config).await.unwrap();
    for (name, hours) in [("link:1:c", "3h"), ("link:1", "4h"), ("other", "2h")] {
        ruled.increment(name, "a", 1.0).await.unwrap();
        world.increment(name, "a", 1.0).await.unwrap();
        let policy = world.policy(name).await.unwrap();
        assert_eq!(
            (policy.half_life.to_string(), policy.prune),
            (hours.to_owned(), true)
        );
    }
}
