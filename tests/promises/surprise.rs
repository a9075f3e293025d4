//! `surprise` is calibrated, and tells a rise from noise. All traffic here is synthetic.

use forgettable::{CompareOptions, Comparison, ErrorKind, PolicyChange};
use rand::RngExt;
use rand_distr::{Distribution, Poisson};

use crate::rng;
use crate::support::stats::standard_errors;
use crate::support::world::half_life;
use crate::support::{World, assert_close};

const BINS: usize = 2_000;
const HALF_LIFE: f64 = 600.0;

fn with_baseline() -> PolicyChange {
    half_life("10m").baseline_half_life(Some("70m".parse().unwrap()))
}

/// Steady Poisson traffic, under which the bins' counts settle at 10 to 200.
async fn traffic(world: &World, name: &str, steps: u32, half_lives: f64) {
    let level = |bin| 10.0 * (1 + bin % 20) as f64;
    shaped_traffic(world, name, (steps, half_lives), level).await;
}

async fn shaped_traffic(
    world: &World,
    name: &str,
    (steps, half_lives): (u32, f64),
    level: fn(usize) -> f64,
) {
    let seconds = half_lives * HALF_LIFE / f64::from(steps);
    let mut rng = rng(world.clock.now().to_bits() ^ name.len() as u64);
    for _ in 0..steps {
        world.clock.advance(seconds);
        let mut batch = world.batch();
        for bin in 0..BINS {
            let rate = level(bin) * std::f64::consts::LN_2 / HALF_LIFE;
            let events: f64 = Poisson::new(rate * seconds).unwrap().sample(&mut rng);
            if events > 0.0 {
                let at = world.clock.now() - seconds * 0.5 - rng.random_range(0.0..1e-3);
                batch.add_at(name, &bin.to_string(), events, at).unwrap();
            }
        }
        world.submit(batch).await.unwrap();
    }
}

fn passing(comparison: &Comparison) -> f64 {
    let surprising = comparison
        .bins
        .iter()
        .filter(|bin| bin.surprise.abs() > 2.0);
    surprising.count() as f64 / comparison.bins.len() as f64
}

/// A normal score passes ±2 with chance 4.55%. Being far under that is a fault too.
#[track_caller]
fn assert_calibrated(case: &str, comparison: &Comparison) {
    let bins = comparison.bins.len() as f64;
    let passing = passing(comparison);
    let allowed = standard_errors() * (0.0455 * 0.9545 / bins).sqrt();
    println!("{case}: {:.1}% of {bins} bins pass ±2", 100.0 * passing);
    assert!(bins > 0.95 * BINS as f64 && 0.0455 + allowed < 0.08);
    assert!((passing - 0.0455).abs() <= allowed, "{case}: {passing}");
}

async fn trending(world: &World, name: &str) -> Comparison {
    world.trending(name, &CompareOptions::new()).await.unwrap()
}

#[tokio::test]
async fn about_one_bin_in_twenty_passes_two() {
    let world = World::new(with_baseline()).await;
    for (age, steps, half_lives) in [("young", 12, 1.5), ("old", 30, 20.0)] {
        traffic(&world, "d", steps, half_lives).await;
        assert_calibrated(age, &trending(&world, "d").await);
    }
}

#[tokio::test]
async fn a_baseline_added_later_starts_level_and_is_calibrated() {
    let world = World::new(half_life("10m")).await;
    traffic(&world, "d", 10, 5.0).await;
    let refused = world
        .trending("d", &CompareOptions::new())
        .await
        .unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::NoBaseline);

    world.set_policy("d", with_baseline()).await.unwrap();
    let level = trending(&world, "d").await;
    assert!(level.divergence < 1e-12 && level.bins.iter().all(|bin| bin.surprise.abs() < 1e-6));
    assert_close(level.rate.unwrap(), level.baseline_rate.unwrap(), 1e-6);

    traffic(&world, "d", 8, 1.0).await;
    let later = trending(&world, "d").await;
    assert_calibrated("added later", &later);
    assert_close(later.rate.unwrap(), later.baseline_rate.unwrap(), 0.02);
}

#[tokio::test]
async fn two_distributions_of_the_same_traffic_are_calibrated() {
    let world = World::new(half_life("10m")).await;
    traffic(&world, "one", 10, 4.0).await;
    traffic(&world, "another", 10, 4.0).await;
    world.clock.advance(60.0);
    // One has lain idle, which shrinks its counts but not what they say about its shares.
    let comparison = world
        .compare("another", "one", &CompareOptions::new())
        .await
        .unwrap();
    assert_calibrated("compare", &comparison);
    assert_eq!((comparison.rate, comparison.bins[0].rate), (None, None));
}

#[tokio::test]
async fn a_tripled_share_is_a_riser_and_three_clicks_are_not() {
    let world = World::new(with_baseline()).await;
    let minute = async |scale: f64, riser: f64| {
        world.clock.advance(60.0);
        world
            .fill("d", 20, |bin| {
                scale * if bin == 3 { 6.0 * riser } else { 6.0 }
            })
            .await;
    };
    for _ in 0..400 {
        minute(1.0, 1.0).await;
    }
    let steady = trending(&world, "d").await;
    assert_close(steady.rate.unwrap(), 2.0, 0.04);
    assert_close(steady.baseline_rate.unwrap(), 2.0, 0.04);
    for _ in 0..15 {
        minute(2.0, 3.0).await;
    }
    world.increment("d", "stray", 3.0).await.unwrap();

    let now = trending(&world, "d").await;
    assert_eq!((now.bins[0].bin.as_str(), now.bins.len()), ("b3", 20));
    assert!(now.bins[0].surprise > 6.0 && now.bins[0].lift > 1.5);
    assert!(
        now.bins[1..]
            .iter()
            .all(|bin| (-2.0..0.0).contains(&bin.surprise))
    );
    assert!(
        now.rate.unwrap() > 1.4 * now.baseline_rate.unwrap(),
        "a spike in all bins shows"
    );

    let ends = world
        .trending("d", &CompareOptions::new().top(1).bottom(2))
        .await
        .unwrap();
    assert_eq!(ends.bins, [&now.bins[..1], &now.bins[18..]].concat());
    world.delete_bin("d", "b3").await.unwrap();
    assert!(
        trending(&world, "d")
            .await
            .bins
            .iter()
            .all(|bin| bin.bin != "b3")
    );
}

#[tokio::test]
async fn divergence_is_in_bits_and_unseen_bins_are_finite() {
    let world = World::new(half_life("never")).await;
    for (name, bin, by) in [
        ("a", "x", 60.0),
        ("b", "y", 900.0),
        ("c", "x", 50.0),
        ("c", "y", 50.0),
    ] {
        world.increment(name, bin, by).await.unwrap();
    }
    let compare = async |name, to| {
        world
            .compare(name, to, &CompareOptions::new())
            .await
            .unwrap()
    };
    let apart = compare("a", "b").await;
    assert_eq!(
        (apart.divergence, compare("a", "a").await.divergence),
        (1.0, 0.0)
    );
    assert!(
        apart
            .bins
            .iter()
            .all(|bin| bin.lift.is_finite() && bin.surprise.is_finite())
    );
    assert!(apart.bins[0].surprise > 10.0 && apart.bins[1].surprise < -10.0);
    assert_close(
        compare("a", "c").await.divergence,
        1.5 - 0.75 * 3f64.log2(),
        1e-12,
    );

    world.increment("link", "y", 3.0).await.unwrap();
    assert_eq!(compare("link", "c").await.bins, []);
    let missing = world
        .compare("a", "none", &CompareOptions::new())
        .await
        .unwrap_err();
    assert_eq!(missing.kind(), ErrorKind::NotFound);
}

#[tokio::test]
async fn a_long_tail_of_tiny_bins_raises_no_more_alarms() {
    let world = World::new(with_baseline()).await;
    shaped_traffic(&world, "d", (25, 10.0), |bin| 3_000.0 / (1 + bin) as f64).await;
    for min_count in [0.0, 5.0] {
        let options = CompareOptions::new().min_count(min_count);
        let passing = passing(&world.trending("d", &options).await.unwrap());
        println!("long tail, from {min_count}: {passing:.3} pass ±2");
        assert!((0.01..0.08).contains(&passing), "{passing}");
    }
}

#[tokio::test]
async fn rates_are_true_from_the_first_event_through_strays_and_new_half_lives() {
    let world = World::new(PolicyChange::new()).await;
    let slow = Some("7d".parse().unwrap());
    world
        .set_policy("d", half_life("1h").baseline_half_life(slow))
        .await
        .unwrap();
    world.clock.advance(5_000.0);
    let assert_one_a_second = async || {
        let now = trending(&world, "d").await;
        assert_close(now.rate.unwrap(), 1.0, 0.03);
        assert_close(now.baseline_rate.unwrap(), 1.0, 0.03);
    };
    for next in ["10h", "10m", "1h"] {
        for _ in 0..200 {
            world.clock.advance(10.0);
            world.increment("d", "a", 10.0).await.unwrap();
        }
        assert_one_a_second().await;
        let mut strays = world.batch();
        for days in [3.0, 365.0] {
            strays
                .add_at("d", "a", 1.0, world.clock.now() - days * 86_400.0)
                .unwrap();
        }
        world.submit(strays).await.unwrap();
        world.set_policy("d", half_life(next)).await.unwrap();
        assert_one_a_second().await;
    }
}

#[tokio::test]
async fn a_bin_that_has_faded_from_the_other_side_lifts_like_one_never_seen() {
    let world = World::new(half_life("1h")).await;
    world.increment("usual", "faded", 1.0).await.unwrap();
    world.clock.advance(7.0 * 86_400.0);
    for (name, bin) in [("usual", "a"), ("d", "faded"), ("d", "unseen")] {
        world.increment(name, bin, 50.0).await.unwrap();
    }
    let bins = world
        .compare("d", "usual", &CompareOptions::new())
        .await
        .unwrap()
        .bins;
    assert_close(bins[0].lift, 50.0, 1e-9);
    assert_close(bins[1].lift, 50.0, 1e-9);
}

#[tokio::test]
async fn evictions_are_flagged_and_raise_few_alarms_but_a_true_riser_shows() {
    let world = World::new(with_baseline().max_bins(1_000)).await;
    world.fill("roomy", 899, |_| 1.0).await;
    assert!(!trending(&world, "roomy").await.capped);

    shaped_traffic(&world, "d", (120, 12.0), |bin| {
        1_500.0 / ((1 + bin) as f64).powf(0.7)
    })
    .await;
    let steady = trending(&world, "d").await;
    assert!(steady.capped && steady.bins.len() > 900);
    assert!(passing(&steady) < 0.08, "{}", passing(&steady));

    world.increment("d", "20", 360.0).await.unwrap();
    let riser = &trending(&world, "d").await.bins[0];
    assert!(riser.bin == "20" && riser.surprise > 6.0, "{riser:?}");
}

#[tokio::test]
async fn changes_that_the_cap_puts_in_doubt_keep_their_order() {
    let world = World::new(half_life("never").max_bins(10)).await;
    world.fill("flat", 9, |_| 1_000.0).await;
    world
        .fill("tilted", 9, |bin| 600.0 + 100.0 * bin as f64)
        .await;
    let ends = CompareOptions::new().top(1).bottom(1);
    let compared = world.compare("tilted", "flat", &ends).await.unwrap();
    let ends: Vec<_> = (compared.bins.iter())
        .map(|bin| (&*bin.bin, bin.surprise))
        .collect();
    assert!(compared.capped);
    assert_eq!(ends, [("b8", 0.0), ("b0", 0.0)]);
}

#[tokio::test]
async fn a_first_click_is_a_low_rate() {
    let day = Some("1d".parse().unwrap());
    let world = World::new(half_life("1h").baseline_half_life(day)).await;
    world.increment("d", "a", 1.0).await.unwrap();
    for wait in [0.0, 1.0, 60.0] {
        world.clock.advance(wait);
        let first = world
            .trending("d", &CompareOptions::new().min_count(0.0))
            .await
            .unwrap();
        for rate in [first.rate, first.baseline_rate, first.bins[0].rate] {
            // One event in a mean lifetime, which is 87 minutes.
            assert_close(rate.unwrap(), std::f64::consts::LN_2 / 3_600.0, 0.02);
        }
    }
}

#[tokio::test]
async fn a_baseline_says_that_it_is_too_young_until_a_burst_would_show() {
    for added_later in [false, true] {
        for minutes in [0, 1, 3, 10, 20, 30, 60] {
            let policy = half_life("1h").baseline_half_life(Some("7d".parse().unwrap()));
            let world = World::new(if added_later { half_life("1h") } else { policy }).await;
            let steady = async |steps, seconds| {
                for _ in 0..steps {
                    world.clock.advance(seconds);
                    world
                        .fill("d", 2, |bin| [2.0, 98.0][bin] * seconds / 60.0)
                        .await;
                }
            };
            steady(
                if added_later { 30 } else { 1 },
                if added_later { 600.0 } else { 60.0 },
            )
            .await;
            world.set_policy("d", policy).await.unwrap();
            steady(minutes, 60.0).await;
            let z = crate::expected(&world, "d").await.z;
            world.increment("d", "b0", 2.0 * z).await.unwrap();

            let now = trending(&world, "d").await;
            let shows = now.bins[0].bin == "b0" && now.bins[0].surprise > 4.0;
            assert!(shows || now.too_young, "{minutes} minutes: {now:?}");
            assert!(if minutes <= 10 {
                now.too_young
            } else {
                minutes < 60 || !now.too_young
            });
        }
    }
}
