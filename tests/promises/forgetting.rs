//! The half-life is true, reading does not change it, fresh is fresh, and silence ends in uniform.

use std::f64::consts::LN_2;

use forgettable::{Decay, ErrorKind, PolicyChange, ReadOptions, Service};
use rand::seq::SliceRandom;

use crate::support::stats::{assert_binomial, assert_mean};
use crate::support::world::half_life;
use crate::support::{START, World, assert_close};
use crate::{counts, expected, read, rng};

const BINS: usize = 4_000;
/// The mean lifetime at a half-life of an hour.
const LIFETIME: f64 = 3_600.0 / LN_2;
const YEAR: f64 = 365.0 * 86_400.0;

/// Pruned, so that no floor hides the small counts.
async fn world() -> World {
    World::new(half_life("1h").prune(true)).await
}

#[tokio::test]
async fn counts_are_binomial_whether_read_once_or_often() {
    let world = world().await;
    for (count, reads) in [
        (1.0, 1),
        (1.0, 10),
        (20.0, 1),
        (20.0, 20),
        (1e9, 1),
        (1e9, 10),
    ] {
        let name = format!("{count}-{reads}");
        world.fill(&name, BINS, |_| count).await;
        let mut left = Vec::new();
        for _ in 0..reads {
            world.clock.advance(LIFETIME / f64::from(reads));
            left = counts(&read(&world, &name).await, BINS);
        }
        assert_binomial(&left, count, (-1f64).exp());
    }
}

#[tokio::test]
async fn an_event_given_with_its_time_has_faded_at_random_too() {
    let world = world().await;
    world.set_policy("d", PolicyChange::new()).await.unwrap();
    let mut batch = world.batch();
    (0..BINS).for_each(|bin| {
        batch
            .add_at("d", &bin.to_string(), 20.0, START - LIFETIME)
            .unwrap()
    });
    world.submit(batch).await.unwrap();
    assert_binomial(&counts(&read(&world, "d").await, BINS), 20.0, (-1f64).exp());
}

#[tokio::test]
async fn reads_in_which_nothing_decays_do_not_hasten_it() {
    let world = World::new(half_life("1h")).await;
    let names: Vec<String> = (0..60).map(|name| name.to_string()).collect();
    for name in &names {
        world.increment(name, "a", 1_000.0).await.unwrap();
    }
    // Nine reads in ten find no loss, and must be stored all the same.
    let mut left = Vec::new();
    for _ in 0..25 {
        world.clock.advance(LIFETIME * 1e-4);
        let reads = futures_util::future::join_all(names.iter().map(|name| read(&world, name)));
        left = reads.await.iter().map(|read| read.z).collect();
        let luck: Vec<u8> = world.redis.command(&["HGET", "ft:l:{0}", "l"]);
        assert_eq!(
            luck[1..9],
            world.clock.now().to_le_bytes(),
            "the time of the draw moves"
        );
    }
    assert_mean(&left, 1_000.0 * (-25e-4f64).exp(), 2.5);
}

#[tokio::test]
async fn the_mean_holds_with_writes_commits_and_refusals_in_between() {
    let world = world().await;
    let mut mean = 0.0;
    for step in 0..18 {
        world.fill("d", BINS, |_| 2.0).await;
        world.clock.advance(300.0);
        mean = (mean + 2.0) * (-300.0 / LIFETIME).exp();
        if step % 3 == 1 {
            world.redis.run("CONFIG SET maxmemory 1");
        }
        if step % 3 != 0 {
            read(&world, "d").await;
        }
        world.redis.run("CONFIG SET maxmemory 0");
    }
    // No variance exceeds that of thinning every observation, which is below the mean.
    assert_mean(&counts(&read(&world, "d").await, BINS), mean, mean);
}

#[tokio::test]
async fn the_floor_is_shown_but_never_stored() {
    let world = World::new(half_life("1h")).await;
    world.increment("d", "a", 1.0).await.unwrap();
    for _ in 0..5 {
        world.clock.advance(100.0 * LIFETIME);
        assert_eq!(read(&world, "d").await.z, 1.0);
    }
    world.increment("d", "a", 3.0).await.unwrap();
    assert_eq!(read(&world, "d").await.z, 3.0);
}

#[tokio::test]
async fn an_idle_count_never_rises_between_looks_of_any_kind() {
    let world = World::new(half_life("1h")).await;
    let other = Service::connect(world.config()).await.unwrap();
    world.fill("d", 300, |_| 500.5).await;
    let looks = [
        ReadOptions::new(),
        ReadOptions::new().bin("b7"),
        ReadOptions::new().top(3).bin("b7"),
    ];
    let mut last = f64::MAX;
    for step in 0..60 {
        world.clock.advance(10.0);
        let service = [&world.service, &other][step % 2];
        let count = service
            .read("d", &looks[step % 3])
            .await
            .unwrap()
            .count("b7");
        assert!(count <= last, "{last} rose to {count}");
        last = count;
    }
    assert!(last < 490.0);
}

#[tokio::test]
async fn a_fresh_increment_is_whole_after_any_silence() {
    let world = World::new(half_life("60s")).await;
    world.increment("d", "old", 1_000.0).await.unwrap();
    for (number, silence) in [40.0, 5e4, 6e4, YEAR].into_iter().enumerate() {
        world.clock.advance(silence);
        let bin = number.to_string();
        world.increment("d", &bin, 1_000.0).await.unwrap();
        assert_close(expected(&world, "d").await.count(&bin), 1_000.0, 1e-12);
    }
    assert_eq!(read(&world, "d").await.count("3"), 1_000.0);
}

#[tokio::test]
async fn the_order_of_arrival_does_not_matter() {
    let world = World::new(half_life("10m").prune(true)).await;
    let mut events: Vec<(usize, f64)> = (0..60).map(|n| (n % 3, START - 71.0 * n as f64)).collect();
    for seed in 0..4 {
        events.shuffle(&mut rng(seed));
        let name = seed.to_string();
        for (bin, at) in &events {
            let mut batch = world.batch();
            batch.add_at(&name, &bin.to_string(), 2.0, *at).unwrap();
            world.submit(batch).await.unwrap();
        }
        let read = expected(&world, &name).await;
        for bin in 0..3 {
            let own = events.iter().filter(|event| event.0 == bin);
            let sum: f64 = own.map(|(_, at)| 2.0 * ((at - START) / 600.0).exp2()).sum();
            assert_close(read.count(&bin.to_string()), sum, 1e-12);
        }
    }
}

#[tokio::test]
async fn a_clock_that_steps_back_neither_grows_nor_loses_counts() {
    let world = World::new(half_life("60s")).await;
    world.increment("d", "a", 100.0).await.unwrap();
    world.clock.advance(-600.0);
    world.increment("d", "b", 100.0).await.unwrap();
    assert_eq!(
        (read(&world, "d").await.z, expected(&world, "d").await.z),
        (200.0, 200.0)
    );
}

#[tokio::test]
async fn weights_do_not_overflow_after_a_long_gap() {
    let world = World::new(half_life("60s").prune(true)).await;
    world.increment("d", "a", 1.0).await.unwrap();
    world.clock.advance(86_400.0);
    world.increment("d", "b", 1.0).await.unwrap();
    world.increment("d", "c", 3.0).await.unwrap();
    let shares: Vec<_> = read(&world, "d")
        .await
        .bins
        .into_iter()
        .map(|b| (b.bin, b.p))
        .collect();
    assert_eq!(shares, [("c".to_owned(), 0.75), ("b".to_owned(), 0.25)]);
}

#[tokio::test]
async fn silence_ends_in_uniform_or_with_prune_in_nothing() {
    let world = World::new(half_life("1s")).await;
    let pruning = Service::connect(world.config().default_policy(half_life("1h").prune(true)))
        .await
        .unwrap();
    world
        .set_policy("pinned", PolicyChange::new().prune(true))
        .await
        .unwrap();
    for (service, name) in [
        (&world.service, "floored"),
        (&pruning, "pruned"),
        (&pruning, "pinned"),
    ] {
        service.increment(name, "a", 5.0).await.unwrap();
        service.increment(name, "b", 500.0).await.unwrap();
    }
    world.clock.advance(YEAR);
    for options in [ReadOptions::new().expected(), ReadOptions::new()] {
        assert_eq!(
            world.read("pruned", &options).await.unwrap_err().kind(),
            ErrorKind::NotFound
        );
        assert_eq!(world.read("pinned", &options).await.unwrap().bins, []);
    }
    let uniform = read(&world, "floored").await;
    assert_eq!(
        Vec::from_iter(uniform.bins.iter().map(|bin| bin.p)),
        [0.5, 0.5]
    );
    assert_eq!(world.sample("floored", 5, None).await.unwrap().len(), 2);
    assert_eq!(world.sample("pinned", 5, None).await.unwrap(), []);
    // Redis's own clock has not moved, so the key of the pruned one has yet to expire.
    let expires = |key: &String| world.redis.command::<i64>(&["TTL", key]) >= 0;
    let lasting = Vec::from_iter(world.redis.keys().into_iter().filter(|key| !expires(key)));
    assert_eq!(lasting, ["ft:d:{floored}", "ft:d:{pinned}"]);
}

#[tokio::test]
async fn faded_bins_are_listed_by_how_lately_they_faded() {
    for (law, padding) in [
        (Decay::Poisson, 0),
        (Decay::Expected, 0),
        (Decay::Poisson, 5_000),
    ] {
        let world = World::new(half_life("60s").decay(law)).await;
        world.fill("d", padding, |_| 1.0).await;
        for (bin, by, wait) in [
            ("0 oldest", 50.0, 600.0),
            ("ancient", 1.0, 600.0),
            ("recent", 1.0, 240.0),
        ] {
            world.increment("d", bin, by).await.unwrap();
            world.clock.advance(wait);
        }
        world.increment("d", "hot", 9.0).await.unwrap();
        // Later reads start from a stored draw, in which the faded bins were 0.
        for wait in [1.0, 1.0, 1_200.0, 86_400.0] {
            let bins = world
                .read("d", &ReadOptions::new().floor())
                .await
                .unwrap()
                .bins;
            let order: Vec<&str> = bins.iter().map(|bin| &*bin.bin).take(4).collect();
            assert_eq!(
                order,
                ["hot", "recent", "ancient", "0 oldest"],
                "{law}, {padding}"
            );
            world.clock.advance(wait);
        }
    }
}
