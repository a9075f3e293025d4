//! Large distributions: writes and partial reads that do not touch every bin.

use forgettable::ReadOptions;

use crate::support::stats::assert_mean;
use crate::support::world::half_life;
use crate::support::{World, assert_close};
use crate::{counts, expected, read};

const BINS: usize = 12_000;

type SlowlogEntry = (u64, u64, u64, Vec<Vec<u8>>, String, String);

/// The bytes that Redis sent, and the members that scripts and clients asked it to range over.
async fn work_of(world: &World, action: impl Future) -> (u64, usize) {
    world
        .redis
        .run("CONFIG SET slowlog-log-slower-than 0 slowlog-max-len 100000");
    world.redis.run("CONFIG RESETSTAT");
    world.redis.run("SLOWLOG RESET");
    action.await;
    let bytes = world.redis.info("total_net_output_bytes").parse().unwrap();
    let log: Vec<SlowlogEntry> = world.redis.command(&["SLOWLOG", "GET", "-1"]);
    let ranged = log.iter().map(|(_, _, _, words, _, _)| {
        let rank = |place: usize| {
            str::from_utf8(&words[place])
                .unwrap()
                .parse::<i64>()
                .unwrap()
        };
        match &words[0][..] {
            b"ZRANGE" => (rank(3) - rank(2)).rem_euclid(BINS as i64) as usize + 1,
            b"ZSCAN" | b"ZUNIONSTORE" => BINS,
            _ => 0,
        }
    });
    (bytes, ranged.sum())
}

#[tokio::test]
async fn a_write_or_a_partial_read_touches_few_bins() {
    let world = World::new(half_life("1h")).await;
    world.fill("d", BINS, |bin| 1e4 / (1 + bin) as f64).await;
    world.clock.advance(4.0 * 3_600.0);
    let few = |(bytes, ranged): (u64, usize)| bytes < 5_000 && (1..100).contains(&ranged);
    assert!(few(work_of(&world, world.increment("d", "new", 1.0)).await));
    for options in [ReadOptions::new().top(10), ReadOptions::new().bin("b5")] {
        assert!(few(work_of(&world, world.read("d", &options)).await));
    }
    assert!(work_of(&world, read(&world, "d")).await.1 >= BINS);
}

#[tokio::test]
async fn a_partial_read_is_within_two_percent_of_a_whole_one() {
    let shapes: [fn(usize) -> f64; 4] = [
        |bin| 1e4 / (1 + bin) as f64,
        |_| 1.0,
        |bin| 0.001 + bin as f64 / 4_000.0,
        |bin| if bin < 3 { 2_000.0 } else { 1.0 },
    ];
    for prune in [false, true] {
        let world = World::new(half_life("1h").prune(prune)).await;
        for (number, shape) in shapes.into_iter().enumerate() {
            let name = number.to_string();
            world.set_policy(&name, half_life("1h")).await.unwrap();
            world.fill(&name, BINS, shape).await;
            for half_lives in [0.1, 1.5, 8.6, 2_000.0] {
                world.clock.advance(half_lives * 3_600.0);
                let whole = expected(&world, &name).await;
                let options = ReadOptions::new().expected().top(10).bin("b77").bin("none");
                let part = world.read(&name, &options).await.unwrap();
                assert_close(part.z, whole.z, 0.02);
                assert_eq!(part.bin_count, whole.bin_count);
                assert_eq!(
                    (part.count("b77"), part.count("none")),
                    (whole.count("b77"), 0.0)
                );
                let top = whole.bin_count.min(10);
                assert_eq!(counts(&part, top), counts(&whole, top));
                assert!(part.bins.iter().map(|bin| bin.p).sum::<f64>() <= 1.0 + 1e-12);
            }
        }
    }
}

#[tokio::test]
async fn whole_counts_of_a_large_distribution_keep_the_mean_and_store_nothing() {
    let world = World::new(half_life("1h").prune(true)).await;
    world
        .fill("d", BINS, |bin| if bin == 0 { 1e6 } else { 1.0 })
        .await;
    let stored = || world.redis.command::<Vec<u8>>(&["DUMP", "ft:d:{d}"]);
    let before = stored();
    world.clock.advance(2.0 * 3_600.0);
    let whole = read(&world, "d").await;
    assert!(whole.bins.iter().all(|bin| bin.count.fract() == 0.0));
    assert_mean(&counts(&whole, BINS)[1..], 0.25, 0.25 * 0.75);
    let top = world.read("d", &ReadOptions::new().top(1)).await.unwrap();
    assert_eq!(
        (top.bins[0].count, whole.bins[0].count),
        (250_000.0, 250_000.0)
    );
    let many = world
        .read("d", &ReadOptions::new().top(9_000))
        .await
        .unwrap();
    assert_eq!(many, whole);
    assert_eq!(stored(), before);
}

#[tokio::test]
async fn the_top_of_a_faint_large_distribution_is_not_empty() {
    let world = World::new(half_life("1h").prune(true)).await;
    world.fill("d", BINS, |_| 1.0).await;
    world.clock.advance(8.0 * 3_600.0);
    let top = world.read("d", &ReadOptions::new().top(10)).await.unwrap();
    assert_eq!((counts(&top, 10), top.z), (vec![1.0; 10], 47.0));
}
