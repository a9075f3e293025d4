//! The memory that a watch takes in Redis, by MEMORY USAGE. `--nocapture` shows the figures.

use crate::common::*;
use crate::support::{Redis, START, World};

const NAME: &str = "link:a1b2c3d:country";
/// An entry of a large queue: the name of the watch's key, and Redis's own parts.
const QUEUE_ENTRY_BYTES: usize = 130;

fn bytes(redis: &Redis, key: &str) -> usize {
    redis.command(&["MEMORY", "USAGE", key, "SAMPLES", "0"])
}

/// What the watch adds to a distribution, beside its twin that is not watched.
fn added_bytes(redis: &Redis) -> usize {
    let of = |kind: &str, name: &str| bytes(redis, &format!("ft:{kind}:{{{name}}}"));
    of("w", NAME) + of("d", NAME) - of("d", &NAME.to_uppercase())
}

async fn world_with(policy: forgettable::PolicyChange) -> World {
    let world = World::new(policy).await;
    world
        .set_policy(
            &NAME.to_uppercase(),
            watched().watch(None).keep_history(seconds(DAY)),
        )
        .await
        .unwrap();
    world
}

#[tokio::test]
async fn a_quiet_watch_takes_400_bytes_with_its_steps_and_500_with_eight_days() {
    // Just under a day, `keep_history` keeps no coarse rows.
    check_a_click_a_day(DAY - 1.0, 400).await;
    check_a_click_a_day(DAY, 500).await;
}

async fn check_a_click_a_day(keep_history: f64, limit: usize) {
    let world = world_with(watched().keep_history(seconds(keep_history))).await;
    let mut most = 0;
    for day in 0..30 {
        for name in [NAME, &NAME.to_uppercase()] {
            world.increment(name, USUAL[day % 3].0, 1.0).await.unwrap();
        }
        pass(&world, DAY + [-4_000.7, 9_000.3, -5_000.1][day % 3]).await;
        most = most.max(added_bytes(&world.redis));
    }
    println!("a click a day, keeping {keep_history} s: at most {most} bytes");
    assert!(most <= limit, "{most}");
    assert!(
        world
            .redis
            .keys()
            .iter()
            .all(|key| !key.starts_with("ft:q:"))
    );
}

#[tokio::test]
async fn a_busy_watch_takes_4_kb_besides_its_history() {
    let world = world_with(watched().keep_history(seconds(0.0))).await;
    let countries: Vec<String> = (0..100u8)
        .map(|n| {
            [b'A' + n / 26, b'A' + n % 26]
                .map(char::from)
                .iter()
                .collect()
        })
        .collect();
    for days in [-15..-12, -12..-9, -9..-6, -6..-3, -3..0] {
        for name in [NAME, &NAME.to_uppercase()] {
            let mut batch = world.batch();
            for step in days.start * 288..days.end * 288 {
                let at = START + (f64::from(step) + 0.9) * STEP;
                let cycle = 1.5 + (at / DAY * std::f64::consts::TAU).sin();
                let bins = if step < -10 { 20 } else { 100 };
                for (rank, country) in countries[..bins].iter().enumerate() {
                    batch
                        .add_at(
                            name,
                            country,
                            (cycle * 3_000.0 / (rank + 1).pow(2) as f64).ceil(),
                            at,
                        )
                        .unwrap();
                }
            }
            world.submit(batch).await.unwrap();
        }
    }
    world.catch_up().await.unwrap();
    let added = added_bytes(&world.redis) + QUEUE_ENTRY_BYTES;
    println!("thousands a step in 100 bins: {added} bytes");
    assert!(added <= 4_096, "{added}");
}
