//! Large distributions: writes and partial reads that do not touch every bin.

use forgettable::ReadOptions;

use crate::support::stats::assert_mean;
use crate::support::work::{Work, work_of};
use crate::support::world::half_life;
use crate::support::{World, assert_close};
use crate::{counts, read};

const BINS: usize = 12_000;

/// Nothing near the number of bins. What Redis receives may include the source of a script.
fn is_little(work: &Work) -> bool {
    work.calls < 150
        && (1..100).contains(&work.members)
        && work.bytes_sent < 5_000
        && work.bytes_received < 30_000
}

#[tokio::test]
async fn a_write_or_a_partial_read_touches_few_bins() {
    let world = World::new(half_life("1h")).await;
    world.fill("d", BINS, |bin| 1e4 / (1 + bin) as f64).await;
    world.clock.advance(4.0 * 3_600.0);
    let write = async { world.increment("d", "new", 1.0).await.unwrap() };
    let work = work_of(&world.redis, write).await;
    assert!(is_little(&work), "{work:?}");
    for options in [ReadOptions::new().top(10), ReadOptions::new().bin("b5")] {
        let part = async { world.read("d", &options).await.unwrap() };
        let work = work_of(&world.redis, part).await;
        assert!(is_little(&work), "{options:?}: {work:?}");
    }
    let whole = work_of(&world.redis, read(&world, "d")).await;
    assert!(whole.members >= BINS, "{whole:?}");
}

#[tokio::test]
async fn the_measure_of_work_sees_a_script_touch_many_bins_in_any_way() {
    let world = World::new(half_life("1h")).await;
    world.fill("d", 1_000, |_| 1.0).await;
    for body in [
        "call('ZRANGE', key, 0, -1)",
        "call('zrange', key, '+inf', 0, 'BYSCORE', 'REV')",
        "call('ZRANGEBYSCORE', key, 0, '+inf', 'LIMIT', 900, 1)",
        "call('ZSCAN', key, 0, 'COUNT', 2000, 'MATCH', 'none')",
        "for n = 1, 900 do call('ZSCORE', key, 'b' .. n) end",
        "local bins = {} for n = 1, 900 do bins[n] = n end call('ZMSCORE', key, unpack(bins))",
        "call('DUMP', key)",
        "call('ZUNIONSTORE', key, 1, key)",
        "call('ZREMRANGEBYRANK', key, 2, -1)",
    ] {
        let script = format!("local call, key = redis.call, KEYS[1] {body}");
        let run = async {
            world
                .redis
                .command::<()>(&["EVAL", &script, "1", "ft:d:{d}"])
        };
        let work = work_of(&world.redis, run).await;
        assert!(work.members >= 900, "{body}: {work:?}");
    }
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
                for all in [
                    ReadOptions::new().expected(),
                    ReadOptions::new().expected().floor(),
                ] {
                    let whole = world.read(&name, &all).await.unwrap();
                    let part = world
                        .read(&name, &all.top(10).bin("b77").bin("none"))
                        .await
                        .unwrap();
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

#[tokio::test]
async fn a_partial_read_estimates_how_many_bins_are_not_forgotten() {
    let world = World::new(half_life("1h")).await;
    world.fill("d", BINS, |bin| 1e4 / (1 + bin) as f64).await;
    for _ in 0..4 {
        world.clock.advance(3.0 * 3_600.0);
        let exact = world
            .read("d", &ReadOptions::new().expected())
            .await
            .unwrap();
        let mean: f64 = exact.bins.iter().map(|bin| bin.count.min(1.0)).sum();
        let part = world.read("d", &ReadOptions::new().top(10)).await.unwrap();
        assert_close(part.bin_count as f64, mean, 0.1 + 0.5 / mean);
        assert_eq!(part.z, exact.z.round());
    }
}
