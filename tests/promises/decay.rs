//! The law of decay by itself.

use std::collections::BTreeMap;
use std::f64::consts::LN_2;
use std::time::Duration;

use forgettable::decay::HalfLife;
use statrs::distribution::{Binomial, Discrete};

use crate::rng;
use crate::support::stats::{assert_binomial, assert_fits, assert_mean};

/// Draws of what is left of `count` after so many mean lifetimes.
fn draws(count: f64, lifetimes: f64, how_many: usize) -> Vec<f64> {
    let half_life: HalfLife = "1000d".parse().unwrap();
    let elapsed = Duration::from_secs_f64(lifetimes * 1_000.0 * 86_400.0 / LN_2);
    let mut rng = rng(1);
    (0..how_many)
        .map(|_| half_life.draw(count, elapsed, &mut rng))
        .collect()
}

#[test]
fn survivors_are_binomial_on_both_sides_of_the_switch_from_events() {
    for (count, lifetimes) in [
        (1, 1.0),
        (5, 0.3),
        (20, 1.0),
        (31, 1.0),
        (33, 1.0),
        (100, 0.01),
        (100, 0.5),
    ] {
        let exact = Binomial::new(f64::exp(-lifetimes), count).unwrap();
        let law: BTreeMap<u64, f64> = (0..=count).map(|left| (left, exact.pmf(left))).collect();
        assert_fits(
            draws(count as f64, lifetimes, 30_000)
                .into_iter()
                .map(|left| left as u64),
            &law,
        );
    }
}

#[test]
fn mean_and_variance_hold_for_large_counts_and_extreme_gaps() {
    for (count, lifetimes) in [
        (1e6, 1.0),
        (1e12, 2.0),
        (1e15, 0.5),
        (1e12, 1e-10),
        (1e15, 33.0),
        (9e15, 36.4),
    ] {
        assert_binomial(
            &draws(count, lifetimes, 30_000),
            count,
            f64::exp(-lifetimes),
        );
    }
}

#[test]
fn a_fraction_keeps_its_mean() {
    let left = draws(0.3, 1.0, 50_000);
    assert!(left.iter().all(|count| [0.0, 1.0].contains(count)));
    assert_binomial(&left, 1.0, 0.3 / 1f64.exp());
}

#[test]
fn draws_that_hang_elsewhere_return() {
    let left = draws(16e6, -f64::ln(3e-10), 200_000);
    assert_mean(&left, 16e6 * 3e-10, 16e6 * 3e-10);
    assert_eq!(draws(1e300, 1e4, 1), [0.0]);
    crate::support::assert_close(draws(1e300, LN_2, 1)[0], 5e299, 1e-9);
    assert_eq!([draws(f64::NAN, 1.0, 1), draws(-4.0, 1.0, 1)], [[0.0]; 2]);
    assert_eq!(HalfLife::NEVER.draw(7.0, Duration::MAX, &mut rng(1)), 7.0);
}
