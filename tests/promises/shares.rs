//! A read loses nothing, and neither forgotten bins nor dropped ones distort the shares.

use std::time::Duration;

use forgettable::{CompareOptions, Distribution, PolicyChange, ReadOptions};

use crate::support::stats::assert_mean;
use crate::support::world::half_life;
use crate::support::{World, assert_close, wait_until};
use crate::{expected, read};

const HOUR: f64 = 3_600.0;
const WEEK: f64 = 168.0 * HOUR;

fn shares(read: &Distribution) -> Vec<(&str, f64)> {
    read.bins.iter().map(|bin| (&*bin.bin, bin.p)).collect()
}

fn stored_bins(world: &World) -> usize {
    world.redis.command::<usize>(&["ZCARD", "ft:d:{d}"]) - 2
}

/// Waits for paged work, which another task of this runtime does.
async fn until_stored(world: &World, bins: usize) {
    tokio::task::block_in_place(|| wait_until("the bins go", || stored_bins(world) == bins));
}

#[tokio::test]
async fn every_other_reader_gets_the_same_with_or_without_draws_in_between() {
    for prune in [false, true] {
        let slow = Some("1d".parse().unwrap());
        let world = World::new(half_life("1h").prune(prune).baseline_half_life(slow)).await;
        for step in 0..12 {
            // One at a time, since the order within a batch changes the last digit of a sum.
            for (bin, name) in (step..20).flat_map(|bin| [(bin, "drawn"), (bin, "left")]) {
                let by = 0.5 + bin as f64;
                world.increment(name, &bin.to_string(), by).await.unwrap();
            }
            world.clock.advance(0.4 * HOUR * step as f64);
            world.read("drawn", &ReadOptions::new()).await.ok();
            world.sample("drawn", 3, None).await.ok();
        }
        let stored = |key| {
            world
                .redis
                .command::<Vec<Vec<u8>>>(&["ZRANGE", key, "0", "-1", "WITHSCORES"])
        };
        assert_eq!(stored("ft:d:{drawn}"), stored("ft:d:{left}"));
        assert_eq!(
            expected(&world, "drawn").await.bins,
            expected(&world, "left").await.bins
        );
        let all = CompareOptions::new().min_count(0.0);
        let drawn = world.trending("drawn", &all).await.unwrap();
        assert_eq!(drawn.bins, world.trending("left", &all).await.unwrap().bins);
    }
}

#[tokio::test]
async fn exact_shares_outlast_a_read_that_forgot_everything() {
    let world = World::new(half_life("1h")).await;
    world.increment("d", "US", 9.0).await.unwrap();
    world.increment("d", "DE", 1.0).await.unwrap();
    for silence in [5.0 * HOUR, 20.0 * HOUR, 520.0 * WEEK] {
        world.clock.advance(silence);
        let drawn = read(&world, "d").await;
        let exact = expected(&world, "d").await;
        assert_close(exact.bins[0].p, 0.9, 1e-12);
        assert!(exact.z < 1.0 && !exact.forgotten);
        if silence > 5.0 * HOUR {
            assert_eq!(shares(&drawn), [("US", 0.5), ("DE", 0.5)]);
            assert_eq!((drawn.z, drawn.bin_count, drawn.forgotten), (2.0, 2, true));
        }
    }
    // Each of these rescales the scores.
    for next in ["2h", "1h"] {
        world.increment("d", "US", 0.0).await.unwrap();
        world.clock.advance(520.0 * WEEK);
        world.set_policy("d", half_life(next)).await.unwrap();
        assert_close(expected(&world, "d").await.bins[0].p, 0.9, 1e-12);
    }
}

#[tokio::test]
async fn a_pruned_distribution_exists_until_its_expected_counts_are_dead() {
    let world = World::new(half_life("1h").prune(true)).await;
    world.fill("d", 2, |_| 1.0).await;
    world.clock.advance(9.5 * HOUR);
    let drawn = read(&world, "d").await;
    assert_eq!((drawn.bin_count, drawn.forgotten), (2, true));
    world.clock.advance(HOUR);
    assert!(world.read("d", &ReadOptions::new()).await.is_err());
}

#[tokio::test]
async fn a_bin_that_max_bins_dropped_comes_back_without_its_luck() {
    let world = World::new(half_life("1h").max_bins(3)).await;
    for name in (0..30).map(|number| number.to_string()) {
        world.increment(&name, "x", 1.0).await.unwrap();
        world.increment(&name, "a", 100.0).await.unwrap();
        world.clock.advance(HOUR);
        read(&world, &name).await;
        for (bin, by) in [("b", 9.0), ("c", 9.0), ("x", 1.0)] {
            world.increment(&name, bin, by).await.unwrap();
        }
        assert_eq!(read(&world, &name).await.count("x"), 1.0);
    }
}

#[tokio::test]
async fn forgotten_bins_count_nothing_beside_live_ones() {
    // The larger is read in part or by a scan. Neither is old enough to be removed.
    for old_bins in [3_000, 5_000] {
        let world = World::new(half_life("1h")).await;
        world.fill("d", old_bins, |_| 1e3).await;
        world.clock.advance(33.0 * HOUR);
        world.increment("d", "today", 100.0).await.unwrap();
        for options in [ReadOptions::new(), ReadOptions::new().top(5)] {
            let live = world.read("d", &options).await.unwrap();
            assert_eq!(shares(&live), [("today", 1.0)]);
            assert_eq!((live.z, live.bin_count, live.forgotten), (100.0, 1, false));
            let floored = world.read("d", &options.floor()).await.unwrap();
            assert_eq!(floored.z, 100.0 + old_bins as f64);
            assert_eq!(
                (floored.bin_count, floored.bins[1].count),
                (old_bins + 1, 1.0)
            );
        }
        let named = ReadOptions::new().bin("b7");
        assert_eq!(
            shares(&world.read("d", &named).await.unwrap()),
            [("b7", 0.0)]
        );
        assert_eq!(
            world.read("d", &named.floor()).await.unwrap().count("b7"),
            1.0
        );
        assert_eq!(world.sample("d", 5, None).await.unwrap().len(), 1);
        assert_eq!(world.sample("d", 1, Some(7)).await.unwrap()[0].bin, "today");
        assert_eq!(
            world.sample_with_floor("d", 5, None).await.unwrap().len(),
            5
        );

        world.clock.advance(WEEK);
        for options in [ReadOptions::new(), ReadOptions::new().top(5)] {
            let silent = world.read("d", &options).await.unwrap();
            assert!(silent.forgotten && silent.bins.iter().all(|bin| bin.count == 1.0));
            assert_eq!(
                (silent.z, silent.bin_count),
                (1.0 + old_bins as f64, 1 + old_bins)
            );
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn long_dead_bins_go_when_newer_events_come_and_not_before() {
    // An event with a time of its own takes another way through the scripts.
    for (silence, is_timed) in [(WEEK, false), (WEEK, true), (52.0 * WEEK, false)] {
        let world = World::new(half_life("1h")).await;
        world.fill("d", 3_000, |_| 1.0).await;
        world.clock.advance(silence);
        assert_eq!(read(&world, "d").await.bin_count, 3_000);
        assert_eq!(stored_bins(&world), 3_000);

        let mut batch = world.batch();
        let at = is_timed.then(|| world.clock.now() - 1.0);
        match at {
            Some(at) => batch.add_at("d", "b7", 100.0, at).unwrap(),
            None => batch.add("d", "b7", 100.0).unwrap(),
        }
        world.submit(batch).await.unwrap();
        until_stored(&world, 1).await;
        assert_eq!(shares(&expected(&world, "d").await), [("b7", 1.0)]);
    }
}

#[tokio::test]
async fn a_stream_of_new_bins_stays_bounded_and_a_small_live_bin_stays() {
    let world = World::new(half_life("60s")).await;
    for minute in 0..200 {
        world
            .increment("d", &minute.to_string(), 1.0)
            .await
            .unwrap();
        world.clock.advance(60.0);
    }
    // A count of 1 falls below a billionth of the total of 2 in 29 half-lives, and is looked for
    // every four.
    assert!(
        (29..=34).contains(&stored_bins(&world)),
        "{}",
        stored_bins(&world)
    );

    world.increment("d", "small", 1.0).await.unwrap();
    world.increment("d", "huge", 1e15).await.unwrap();
    assert_close(expected(&world, "d").await.count("small"), 1.0, 1e-9);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_max_bins_dropped_stays_in_the_total_and_fades() {
    // The larger is read in part or by a scan.
    for max_bins in [1_000, 10_000] {
        let slow = Some("1d".parse().unwrap());
        let world = World::new(half_life("1h").max_bins(max_bins).baseline_half_life(slow)).await;
        world.increment("d", "big", 3_000.0).await.unwrap();
        assert!(!read(&world, "d").await.capped);
        world.fill("d", 30_000, |_| 1.0).await;
        // A change of policy waits for the eviction. The new half-life rescales what was dropped.
        world.set_policy("d", half_life("2h")).await.unwrap();
        assert!(stored_bins(&world) <= max_bins as usize);
        let top = ReadOptions::new().top(1);
        for options in [
            ReadOptions::new(),
            top.clone(),
            top.clone().floor(),
            top.clone().expected(),
        ] {
            let read = world.read("d", &options).await.unwrap();
            assert_close(read.bins[0].p, 1.0 / 11.0, 1e-9);
            assert!(read.capped, "{options:?}");
        }
        let merged = world.merge(&["d"], &top).await.unwrap().distribution;
        assert_close(merged.bins[0].p, 1.0 / 11.0, 1e-9);
        assert!(merged.capped);
        let trend = world.trending("d", &CompareOptions::new()).await.unwrap();
        assert_close(trend.bins[0].p, 1.0 / 11.0, 1e-9);
        assert_close(trend.bins[0].baseline_p, 1.0 / 11.0, 1e-9);

        world.clock.advance(2.0 * HOUR);
        world.increment("d", "big", 500.0).await.unwrap();
        assert_close(expected(&world, "d").await.z, 17_000.0, 1e-9);
        world.clock.advance(WEEK);
        world.increment("d", "big", 1.0).await.unwrap();
        until_stored(&world, 1).await;
        let later = read(&world, "d").await;
        assert_eq!((later.z, later.capped), (1.0, false));
    }
}

#[tokio::test]
async fn a_capped_distribution_with_no_baseline_takes_plain_increments() {
    let world = World::new(half_life("60s").max_bins(10)).await;
    for (step, total) in [(0, 20.0), (1, 30.0), (2, 35.0)] {
        for bin in 0..20 {
            world
                .increment("d", &format!("{step}-{bin}"), 1.0)
                .await
                .unwrap();
        }
        assert_close(expected(&world, "d").await.z, total, 1e-9);
        world.clock.advance(60.0);
    }
    let mut totals = Vec::new();
    for number in 0..300 {
        let name = number.to_string();
        world.fill(&name, 40, |_| 1.0).await;
        world.clock.advance(60.0);
        let drawn = read(&world, &name).await;
        totals.push(drawn.z);
        assert!(drawn.z.fract() == 0.0 && read(&world, &name).await.z == drawn.z);
    }
    assert_mean(&totals, 20.0, 10.0);
}

#[tokio::test]
async fn the_luck_of_a_draw_does_not_pass_to_what_replaces_it() {
    let day = Duration::from_secs(86_400);
    let world = World::new(half_life("30d").expire_after(Some(day))).await;
    for ending in ["bin", "whole", "expiry", "policy"] {
        world.increment(ending, "other", 1.0).await.unwrap();
        world.increment(ending, "a", 1e9).await.unwrap();
        world.clock.advance(80_000.0);
        let drawn = read(&world, ending).await.count("a");
        let mean = expected(&world, ending).await.count("a");
        assert!(
            (drawn - mean).abs() > 10.0,
            "the draw must have had some luck"
        );
        match ending {
            "bin" => assert!(world.delete_bin(ending, "a").await.unwrap()),
            "whole" => assert!(world.delete(ending).await.unwrap()),
            "expiry" => world.clock.advance(6_400.0),
            _ => {
                let change = PolicyChange::new().half_life("1s".parse().unwrap());
                world.set_policy(ending, change).await.unwrap();
                world.clock.advance(100.0);
            }
        }
        world.increment(ending, "a", 5.0).await.unwrap();
        assert_eq!(read(&world, ending).await.count("a"), 5.0, "{ending}");
    }
}

#[tokio::test]
async fn a_count_of_zero_changes_no_count_and_creates_nothing() {
    let slow = Some("1d".parse().unwrap());
    for policy in [
        half_life("1h"),
        half_life("1h").prune(true).baseline_half_life(slow),
    ] {
        let world = World::new(policy.once_per(Some(Duration::from_secs(60)))).await;
        world.increment("d", "a", 0.0).await.unwrap();
        assert_eq!(world.redis.keys(), [""; 0]);

        let mut batch = world.batch();
        batch
            .add_at("d", "timed", 0.0, world.clock.now() - 5.0)
            .unwrap();
        batch.add_from("ann", "d", "b", 0.0, None).unwrap();
        batch.add_from("ann", "d", "b", 3.0, None).unwrap();
        assert_eq!(world.submit(batch).await.unwrap().accepted, 3);
        world.increment("d", "a", 0.0).await.unwrap();
        assert_eq!(stored_bins(&world), 1);
        assert_eq!(read(&world, "d").await.count("b"), 3.0);
    }
}
