//! Samples follow the A-Res law, in membership and in order. Every sampler takes every test.

use forgettable::sampling::{DistinctReservoir, Pool, Reservoir, sample};

use crate::rng;
use crate::support::stats::{assert_fits, assert_share, sampling_law};

const DRAWS: usize = 12_000;

/// For each sampler, `DRAWS` samples of `k`, as places in `weights`.
fn samples(weights: &[f64], k: usize) -> [Vec<Vec<usize>>; 4] {
    let (mut rng, pool) = (rng(1), Pool::new(weights.iter().copied()).unwrap());
    let items = || weights.iter().copied().enumerate();
    let mut all = [const { Vec::new() }; 4];
    for seed in 0..DRAWS as u64 {
        let (mut offered, mut distinct) = (Reservoir::new(k), DistinctReservoir::new(k, seed));
        for (item, weight) in items() {
            offered.offer(item, weight, &mut rng).unwrap();
            distinct.offer(item.to_string(), item, weight).unwrap();
        }
        all[0].push(sample(items(), k, &mut rng).unwrap());
        all[1].push(offered.into_sample());
        all[2].push(distinct.into_sample());
        all[3].push(pool.sample(k, &mut rng));
    }
    all
}

#[test]
fn every_order_has_its_exact_chance() {
    let cases: [(&[f64], usize); 5] = [
        (&[1.0; 5], 3),
        (&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 2),
        (&[100.0, 0.0, 10.0, 1.0, 0.1], 3),
        (&[1.0, 1e300, 3.0, 1e-300, 2.0, 1e150], 4),
        (&[2.0, 1.0, 1.0], 9),
    ];
    for (weights, k) in cases {
        for drawn in samples(weights, k) {
            assert_fits(drawn, &sampling_law(weights, k));
        }
    }
}

#[test]
fn pairs_have_their_exact_chance_at_any_scale_and_in_either_input_order() {
    for scale in [1.0, 1e-300, 1e300, 2.9e307, 1e-310] {
        for (weights, included) in [
            ([6.0, 3.0, 2.0], [0.8712, 0.6606, 0.4682]),
            ([2.0, 3.0, 6.0], [0.4682, 0.6606, 0.8712]),
        ] {
            for drawn in samples(&weights.map(|weight| weight * scale), 2) {
                for (item, chance) in included.into_iter().enumerate() {
                    assert_share(
                        drawn.iter().filter(|pair| pair.contains(&item)).count(),
                        DRAWS,
                        chance,
                    );
                }
                assert_fits(drawn, &sampling_law(&weights, 2));
            }
        }
    }
}

#[test]
fn the_first_draw_is_in_proportion_to_weight() {
    for (weights, k, chance) in [
        (&[1.0, 10.0][..], 2, 10.0 / 11.0),
        (&[1.0, 1.0, 8.0], 3, 0.8),
    ] {
        for drawn in samples(weights, k) {
            let heaviest_first = drawn.iter().filter(|order| order[0] == weights.len() - 1);
            assert_share(heaviest_first.count(), DRAWS, chance);
        }
    }
}

#[test]
fn long_jumps_favour_no_part_of_the_stream() {
    let weights: Vec<f64> = (0..60).map(|item| f64::from(1 + item % 5)).collect();
    let mut seconds = std::collections::BTreeMap::new();
    for (order, chance) in sampling_law(&weights, 2) {
        *seconds.entry(order[1]).or_default() += chance;
    }
    for drawn in samples(&weights, 3) {
        assert_fits(drawn.iter().map(|order| order[1]), &seconds);
    }
}

#[test]
fn zero_weights_never_fill_a_short_sample() {
    for drawn in samples(&[0.0, 10.0, 3.0, -0.0], 4) {
        assert!(
            drawn
                .iter()
                .all(|order| order == &[1, 2] || order == &[2, 1])
        );
    }
    for (weights, k) in [(&[][..], 3), (&[0.0], 3), (&[1.0], 0)] {
        assert!(samples(weights, k).iter().flatten().all(Vec::is_empty));
    }
    assert_eq!(
        sample([("a", 1.0)], usize::MAX, &mut rng(1)).unwrap(),
        ["a"]
    );
}

#[test]
fn a_bad_weight_is_named() {
    for bad in [f64::INFINITY, f64::NAN, -1.0] {
        let weights = [1.0, 2.0, bad];
        assert_eq!(
            sample(weights.map(|weight| ((), weight)), 1, &mut rng(1))
                .unwrap_err()
                .index,
            2
        );
        // Deep in a stream it falls inside a jump.
        let late = (0..10_000).map(|item| ((), if item == 9_000 { bad } else { 1e6 }));
        assert_eq!(sample(late, 1, &mut rng(1)).unwrap_err().index, 9_000);
        assert_eq!(Pool::new(weights).unwrap_err().index, 2);
        assert!(Reservoir::new(1).offer((), bad, &mut rng(1)).is_err());
        assert!(DistinctReservoir::new(1, 1).offer("id", (), bad).is_err());
    }
}

#[test]
fn an_id_on_many_rows_has_the_chance_of_its_best() {
    let rows = (1..=9)
        .map(|row| (0, f64::from(row) / 3.0))
        .chain([(1, 3.0), (2, 6.0), (0, 0.5)]);
    let drawn = (0..DRAWS as u64).map(|seed| {
        let mut reservoir = DistinctReservoir::new(2, seed);
        for (id, weight) in rows.clone() {
            reservoir
                .offer(format!("id{id}"), (id, weight), weight)
                .unwrap();
        }
        let kept = reservoir.into_sample();
        assert!(kept.iter().all(|(_, weight)| *weight >= 3.0));
        kept.into_iter().map(|(id, _)| id).collect()
    });
    assert_fits(drawn, &sampling_law(&[3.0, 3.0, 6.0], 2));
}

#[test]
fn a_pool_is_emptied_however_steep_its_weights() {
    let weights = (0..600)
        .map(|item| 10f64.powi(300 - item))
        .chain([1e-300; 3_000]);
    let mut drawn = Pool::new(weights).unwrap().sample(10_000, &mut rng(1));
    drawn.sort();
    assert_eq!(drawn, (0..3_600).collect::<Vec<_>>());
}
