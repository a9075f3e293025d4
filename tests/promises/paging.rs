//! Work on all the bins of a large distribution goes by pages, and counts stay exact meanwhile.

use std::collections::BTreeMap;
use std::time::Duration;

use forgettable::{Decay, PolicyChange, ReadOptions, Service};

use crate::support::work::work_of;
use crate::support::world::half_life;
use crate::support::{Redis, World, assert_close};
use crate::{expected, stored_totals};

pub const KEYS: [&str; 2] = ["ft:d:{d}", "ft:b:{d}"];
// The flags of unfinished work, as src/counts/store/header.rs gives them.
pub const EVICTING: u8 = 4;
pub const COPYING: u8 = 16;
pub const FIRST_PASS: u8 = 32;
pub const SECOND_PASS: u8 = 64;
pub const SWEEPING: u8 = 128;

pub fn first_member(redis: &Redis, key: &str) -> Vec<u8> {
    redis
        .command::<Vec<Vec<u8>>>(&["ZRANGE", key, "0", "0"])
        .pop()
        .unwrap_or_default()
}

/// The flags of the layout in a set's first member, whose policy has no settings for watching.
pub fn layout_flags(member: &[u8]) -> u8 {
    match member {
        [_, 2 | 3, _, flags, ..] => member[16 + 8 * (flags & 24).count_ones() as usize],
        _ => 0,
    }
}

pub fn unfinished(redis: &Redis, key: &str) -> u8 {
    layout_flags(&first_member(redis, key)) & !3
}

/// A read is enough to set an instance to work.
pub async fn until_finished(service: &Service, redis: &Redis) {
    service.policy("d").await.unwrap();
    for _ in 0..60_000 {
        if KEYS.iter().all(|key| unfinished(redis, key) == 0) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    panic!("the work was never finished");
}

pub fn slow(text: &str) -> PolicyChange {
    PolicyChange::new().baseline_half_life(Some(text.parse().unwrap()))
}

#[tokio::test]
async fn no_call_touches_more_than_a_few_pages_of_bins() {
    const BINS: usize = 12_000;
    let world = World::new(half_life("1m").decay(Decay::Expected)).await;
    world.fill("d", BINS, |bin| 1.0 + bin as f64).await;
    let assert_paged = async |what: &str,
                              least_members: usize,
                              action: &dyn Fn() -> Option<PolicyChange>,
                              bin: &str| {
        let work = work_of(&world.redis, async {
            match action() {
                Some(change) => drop(world.set_policy("d", change).await.unwrap()),
                None if bin == "dominant" => assert!(world.delete_bin("d", bin).await.unwrap()),
                None => world.increment("d", bin, 1.0).await.unwrap(),
            }
            until_finished(&world, &world.redis).await;
        });
        let work = work.await;
        assert!(
            work.largest_call < 2_000 && work.members >= least_members,
            "{what}: {work:?}"
        );
    };
    world.clock.advance(90.0);
    assert_paged("a new half-life", 0, &|| Some(half_life("2m")), "").await;
    assert_paged("a new baseline", BINS, &|| Some(slow("3m")), "").await;
    world.increment("d", "dominant", 1e15).await.unwrap();
    assert_paged("deleting a dominant bin", BINS, &|| None, "dominant").await;
    let full = PolicyChange::new().max_bins(BINS as u32);
    world.set_policy("d", full).await.unwrap();
    assert_paged("an eviction", BINS / 10, &|| None, "one more").await;
    assert_paged(
        "a lower max_bins",
        BINS / 2,
        &|| Some(full.max_bins(5_000)),
        "",
    )
    .await;
    assert_eq!(expected(&world, "d").await.bin_count, 4_500);
    world.clock.advance(2e5);
    assert_paged("a rescale and a sweep", 4_500, &|| None, "b11999").await;
    assert_eq!(expected(&world, "d").await.bin_count, 1);
}

#[tokio::test]
async fn an_eviction_takes_the_smallest_and_spares_a_bin_that_grows_meanwhile() {
    let world = World::new(half_life("never").max_bins(20_000)).await;
    world.fill("d", 20_000, |bin| 10.0 + bin as f64).await;
    world.increment("d", "last straw", 1.0).await.unwrap();
    assert_eq!(unfinished(&world.redis, KEYS[0]), EVICTING);
    world.increment("d", "b1999", 1e6).await.unwrap();
    until_finished(&world, &world.redis).await;

    let after = expected(&world, "d").await;
    assert_eq!(
        (after.bin_count, after.count("b1999")),
        (18_000, 1e6 + 2_009.0)
    );
    assert_eq!((after.count("b2000"), after.count("b2001")), (0.0, 2_011.0));
    let kept: f64 = after.bins.iter().map(|bin| bin.count).sum();
    assert_eq!(stored_totals(&world.redis, KEYS[0]), (kept, kept));
    assert_eq!(after.z, 20_000.0 * (10.0 + 20_009.0) / 2.0 + 1.0 + 1e6);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn writers_and_readers_on_two_instances_lose_nothing_to_paged_work() {
    const BINS: usize = 6_000;
    let world = World::new(half_life("1h").decay(Decay::Expected)).await;
    let other = Service::connect(world.config()).await.unwrap();
    world.fill("d", BINS, |_| 1.0).await;
    let (stop, stopped) = tokio::sync::watch::channel(false);
    let writers = [world.service.clone(), other.clone()]
        .into_iter()
        .cycle()
        .zip(0..4);
    let writers = writers.map(|(service, writer)| {
        let stopped = stopped.clone();
        tokio::spawn(async move {
            let mut counts = BTreeMap::<String, f64>::new();
            // Each writer has bins of its own, so it knows what a read of them must give.
            for step in (0..).take_while(|_| !*stopped.borrow()) {
                let bin = format!("b{}", (4 * 37 * step + writer) % BINS);
                service.increment("d", &bin, 2.0).await.unwrap();
                let due = counts.entry(bin.clone()).or_insert(1.0);
                *due += 2.0;
                let read = service
                    .read("d", &ReadOptions::new().bin(&bin))
                    .await
                    .unwrap();
                assert_eq!(read.count(&bin), *due);
            }
            counts.values().map(|count| count - 1.0).sum::<f64>()
        })
    });
    let writers: Vec<_> = writers.collect();
    other.set_policy("d", slow("1d")).await.unwrap();
    for service in [&world.service, &other] {
        service.increment("d", "dominant", 1e12).await.unwrap();
        service.delete_bin("d", "dominant").await.unwrap();
    }
    until_finished(&world, &world.redis).await;
    stop.send_replace(true);
    let added: f64 = futures_util::future::join_all(writers)
        .await
        .into_iter()
        .map(Result::unwrap)
        .sum();
    assert!(added > 0.0);
    for key in KEYS {
        let total = BINS as f64 + added;
        assert_eq!(stored_totals(&world.redis, key), (total, total), "{key}");
    }
}

#[tokio::test]
async fn a_small_busy_distribution_stays_in_whole_scores_and_within_a_part_in_ten_billion() {
    let world = World::new(half_life("60s").decay(Decay::Expected)).await;
    let mut due = 0.0;
    for _ in 0..300 {
        world.clock.advance(37.0);
        world.fill("d", 10, |bin| 10.0 / 7.0 + bin as f64).await;
        due = due * (-37.0f64 / 60.0).exp2() + 10.0 / 7.0;
        let scores: Vec<(Vec<u8>, f64)> =
            world
                .redis
                .command(&["ZRANGE", KEYS[0], "2", "-1", "WITHSCORES"]);
        assert!(
            scores
                .iter()
                .all(|bin| bin.1.fract() == 0.0 && bin.1 < 2f64.powi(63))
        );
    }
    assert_close(expected(&world, "d").await.count("b0"), due, 1e-10);
}

#[tokio::test]
async fn bins_with_long_names_are_fetched_by_pages() {
    let world = World::new(half_life("1h")).await;
    let mut batch = world.batch();
    for bin in 0..3_000 {
        batch
            .add("d", &format!("{bin:2048}"), 1.0 + f64::from(bin))
            .unwrap();
    }
    world.submit(batch).await.unwrap();
    for (options, bins) in [
        (ReadOptions::new(), 3_000),
        (ReadOptions::new().top(2_500), 2_500),
    ] {
        let reading = async {
            let read = world.read("d", &options).await.unwrap();
            assert_eq!((read.bins.len(), read.bins[0].count), (bins, 3_000.0));
        };
        let work = work_of(&world.redis, reading).await;
        assert!(work.largest_call < 1_300, "{work:?}");
    }
}

#[tokio::test]
async fn a_baseline_keeps_to_max_bins_from_its_filling_on_and_under_a_flood_of_new_bins() {
    let world = World::new(half_life("1h")).await;
    world.fill("d", 6_000, |bin| 1.0 + bin as f64).await;
    world
        .set_policy("d", slow("1d").max_bins(1_000))
        .await
        .unwrap();
    let sizes = || KEYS.map(|key| world.redis.command::<usize>(&["ZCARD", key]) - 2);
    assert_eq!(sizes(), [900, 900]);

    let floods = (0..4).map(|flood| {
        let mut batch = world.batch();
        (0..5_000).for_each(|bin| batch.add("d", &format!("{flood}.{bin}"), 1.0).unwrap());
        world.submit(batch)
    });
    futures_util::future::try_join_all(floods).await.unwrap();
    assert!(sizes().iter().all(|&bins| bins <= 1_000), "{:?}", sizes());
}

#[tokio::test]
async fn a_baseline_can_be_added_to_a_released_key_that_has_lain_idle_for_ages() {
    for half_lives in [800.0, 1_030.0, 5_000.0] {
        let world = World::new(half_life("never")).await;
        // A set that never decayed has the scale 1, as those of release 0.1.0 have.
        world.fill("d", 400, |_| 3_000.0).await;
        world.set_policy("d", half_life("1h")).await.unwrap();
        world.clock.advance(3_600.0 * half_lives);
        world.set_policy("d", slow("1d")).await.unwrap();
        assert_eq!(crate::read(&world, "d").await.z, 400.0);
    }
}
