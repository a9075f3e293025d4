//! Comparisons, merges and samples of large distributions: exact, and without reading every bin each time.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use forgettable::{CompareOptions, Comparison, ErrorKind, ReadOptions, Service};

use crate::support::stats::assert_fits;
use crate::support::world::half_life;
use crate::support::{World, assert_close};
use crate::{expected, read};

const BINS: usize = 6_000;

fn zipf(bin: usize) -> f64 {
    1e4 / (1 + bin) as f64
}

/// Whether Redis was asked for every bin of a large set meanwhile.
async fn scans<T>(world: &World, action: impl Future<Output = T>) -> (T, bool) {
    let before = world.redis.info("cmdstat_zscan");
    let outcome = action.await;
    (outcome, world.redis.info("cmdstat_zscan") != before)
}

async fn another(world: &World) -> Service {
    Service::connect(world.config()).await.unwrap()
}

/// A large distribution whose shares have moved away from its baseline's.
async fn trending_world(prune: bool) -> World {
    let policy = half_life("1h").baseline_half_life(Some("1d".parse().unwrap()));
    let world = World::new(policy.prune(prune)).await;
    world.fill("d", BINS, zipf).await;
    world.clock.advance(7_200.0);
    world.fill("d", 300, |bin| (1 + bin * 7 % 40) as f64).await;
    world
}

async fn ends(service: &Service) -> Comparison {
    let options = CompareOptions::new().top(10).bottom(5);
    service.trending("d", &options).await.unwrap()
}

#[tokio::test]
async fn trending_reads_the_bins_once_and_stays_exact_as_they_fade() {
    for prune in [false, true] {
        let world = trending_world(prune).await;
        // By now bins are dying under `prune`.
        world.clock.advance(9.0 * 3_600.0);
        let options = CompareOptions::new().min_count(0.0);
        assert!(scans(&world, ends(&world)).await.1);
        for _ in 0..3 {
            world.clock.advance(150.0);
            let few = options.top(10).bottom(5);
            let (kept, has_scanned) = scans(&world, world.trending("d", &few)).await;
            assert!(!has_scanned);
            let mut whole = another(&world).await.trending("d", &options).await.unwrap();
            whole.bins.drain(10..whole.bins.len() - 5);
            assert_eq!(kept.unwrap(), whole);
        }
    }
}

#[tokio::test]
async fn a_comparison_sees_each_write_of_another_instance_at_once() {
    let world = trending_world(false).await;
    world.fill("usual", BINS, |_| 9.0).await;
    let writer = another(&world).await;
    let options = CompareOptions::new().min_count(0.0);
    let both = async |service: &Service| {
        let compared = service.compare("usual", "d", &options).await.unwrap();
        (ends(service).await, compared)
    };
    let mut last = both(&world).await;
    for step in 0..4 {
        match step {
            0 => writer.increment("d", "new", 500.0).await.unwrap(),
            1 => assert!(writer.delete_bin("d", "b5999").await.unwrap()),
            2 => writer.increment("usual", "b1", 1.0).await.unwrap(),
            _ => {
                writer.set_policy("d", half_life("2h")).await.unwrap();
                // A new half-life shows only as time passes. This is too short for an answer to go stale.
                world.clock.advance(0.5);
            }
        }
        let seen = both(&world).await;
        assert_ne!(seen, last, "step {step}");
        assert_eq!(seen, both(&another(&world).await).await, "step {step}");
        last = seen;
    }
    writer.delete("d").await.unwrap();
    let gone = world.trending("d", &options).await.unwrap_err();
    assert_eq!(gone.kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn an_answer_is_shared_for_a_second_and_past_writes_only_with_max_age() {
    let world = trending_world(false).await;
    let first = ends(&world).await;
    world.clock.advance(0.5);
    assert_eq!(ends(&world).await, first);
    world.clock.advance(0.5);
    assert_eq!(ends(&world).await.as_of, first.as_of + 1.0);

    let patient = CompareOptions::new().top(1).max_age(Duration::from_secs(5));
    let riser = async || {
        world
            .trending("d", &patient)
            .await
            .unwrap()
            .bins
            .remove(0)
            .bin
    };
    world.increment("d", "new", 1e4).await.unwrap();
    world.clock.advance(4.0);
    assert_ne!(riser().await, "new");
    world.clock.advance(1.5);
    assert_eq!(riser().await, "new");
    world.delete_bin("d", "new").await.unwrap();
    assert_ne!(riser().await, "new");
}

#[tokio::test]
async fn the_top_of_a_merge_is_that_of_the_whole_merge() {
    let shapes: [fn(usize) -> f64; 3] = [zipf, |_| 1.0, |bin| (1 + bin % 1_500) as f64 / 1e3];
    for (prune, shape) in [false, true]
        .into_iter()
        .flat_map(|p| shapes.map(|s| (p, s)))
    {
        let world = World::new(half_life("1h").prune(prune)).await;
        world.fill("large", BINS, shape).await;
        world.fill("small", 30, |bin| bin as f64).await;
        world.increment("small", "b5000", 40.0).await.unwrap();
        world.increment("small", "own", 25.0).await.unwrap();
        // Under `prune`, some bins of the last shape are then dead.
        world.clock.advance(4.5 * 3_600.0);
        for names in [&["large"][..], &["small", "large", "missing"]] {
            let whole = world.merge(names, &ReadOptions::new()).await.unwrap();
            let options = ReadOptions::new().top(10).bin("b1500").bin("none");
            let (part, has_scanned) = scans(&world, world.merge(names, &options)).await;
            let part = part.unwrap();
            assert!(!has_scanned);
            assert_eq!(part.matched, whole.matched);
            let (part, whole) = (part.distribution, whole.distribution);
            assert_eq!((part.bin_count, part.bins.len()), (whole.bin_count, 12));
            assert_close(part.z, whole.z, 1e-12);
            for (ours, theirs) in part.bins.iter().zip(&whole.bins[..10]) {
                assert_eq!((&ours.bin, ours.count), (&theirs.bin, theirs.count));
            }
            assert_eq!(part.count("b1500"), whole.count("b1500"));
            assert_eq!(part.count("none"), 0.0);
        }
    }
}

/// Checks the first two draws against the counts that a whole read shows. Bins are pooled by the
/// logarithm of their number. Returns whether any sample read every bin.
async fn assert_sample_law(world: &World, floor: bool) -> bool {
    let options = if floor {
        ReadOptions::new().floor()
    } else {
        ReadOptions::new()
    };
    let whole = world.read("d", &options).await.unwrap();
    let counts: BTreeMap<&str, f64> = whole
        .bins
        .iter()
        .map(|bin| (&*bin.bin, bin.count))
        .collect();
    let pool = |bin: &str| (1 + bin[1..].parse::<u32>().unwrap()).ilog(3);
    let mut pools = BTreeMap::<u32, f64>::new();
    for (bin, count) in &counts {
        *pools.entry(pool(bin)).or_default() += count;
    }
    let mut law = BTreeMap::<(u32, u32), f64>::new();
    for (bin, count) in &counts {
        for (&second, &total) in &pools {
            let left = total - if second == pool(bin) { *count } else { 0.0 };
            *law.entry((pool(bin), second)).or_default() +=
                count / whole.z * left / (whole.z - count);
        }
    }
    let drawing = async {
        let mut outcomes = Vec::new();
        for _ in 0..3_000 {
            let sample = if floor {
                world.sample_with_floor("d", 2, None).await.unwrap()
            } else {
                world.sample("d", 2, None).await.unwrap()
            };
            assert!(sample.len() == 2 && sample[0].bin != sample[1].bin);
            assert!(sample.iter().all(|bin| counts[&*bin.bin] == bin.count));
            outcomes.push((pool(&sample[0].bin), pool(&sample[1].bin)));
        }
        outcomes
    };
    let (outcomes, has_scanned) = scans(world, drawing).await;
    assert_fits(outcomes, &law);
    has_scanned
}

#[tokio::test]
async fn a_sample_by_rank_follows_the_counts_that_a_read_shows() {
    let world = World::new(half_life("1h")).await;
    world.fill("d", BINS, zipf).await;
    world.clock.advance(3.0 * 3_600.0);
    assert!(!assert_sample_law(&world, false).await);
    assert!(!assert_sample_law(&world, true).await);
}

#[tokio::test]
async fn a_sample_that_runs_out_of_picks_follows_them_too() {
    let world = World::new(half_life("1h")).await;
    let by = |bin| {
        if bin < 3 {
            4.0 / (1 + bin) as f64
        } else {
            0.001
        }
    };
    world.fill("d", BINS, by).await;
    assert!(assert_sample_law(&world, false).await);
}

#[tokio::test]
async fn a_sample_takes_every_bin_that_is_shown_and_no_other() {
    let world = World::new(half_life("1h").prune(true)).await;
    world
        .fill("d", BINS, |bin| if bin < 7 { 1e12 } else { 1.0 })
        .await;
    for hours in [8.0, 3.0, 32.0] {
        world.clock.advance(hours * 3_600.0);
        let whole = read(&world, "d").await;
        let sample = world.sample("d", 100, None).await.unwrap();
        let names = |bins: &[forgettable::Bin]| {
            bins.iter()
                .map(|bin| bin.bin.clone())
                .collect::<BTreeSet<_>>()
        };
        assert_eq!(names(&sample), names(&whole.bins));
        assert_eq!(sample.len(), whole.bins.len());
    }
}

#[tokio::test]
async fn a_seeded_sample_reads_the_bins_again_only_after_a_write() {
    let world = World::new(half_life("1h")).await;
    world.fill("d", BINS, zipf).await;
    let first = world.sample("d", 24, Some(7)).await.unwrap();
    world.clock.advance(300.0);
    let (later, has_scanned) = scans(&world, world.sample("d", 24, Some(7))).await;
    assert!(!has_scanned);
    let whole = expected(&world, "d").await;
    for (first, later) in first.iter().zip(later.unwrap()) {
        assert_eq!(
            (&first.bin, whole.count(&first.bin)),
            (&later.bin, later.count)
        );
        assert_close(later.p, later.count / whole.z, 1e-12);
    }
    another(&world)
        .await
        .increment("d", "new", 1e15)
        .await
        .unwrap();
    assert_eq!(world.sample("d", 24, Some(7)).await.unwrap()[0].bin, "new");
}
