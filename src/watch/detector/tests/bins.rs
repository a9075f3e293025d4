//! A bin that departs by itself is named, however small, and an anomaly's figures add up.

use std::f64::consts::TAU;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Distribution, Zipf};

use super::traffic::{BINS, Clumping, Rates, START, Traffic, day, scaled, within};
use super::{FIVE_MINUTES, anomalies, lines};
use crate::watch::detector::span::{DAY, HOUR};
use crate::watch::detector::{Anomaly, AnomalyKind, Step};

const NOON: f64 = 16.5 * DAY;

/// Gives each country its own time of day.
fn by_time_zone(time: f64, rates: &mut Rates) {
    for (rate, hours) in rates.iter_mut().zip([-6.0, 0.0, 1.0, -3.0, 9.0, 0.0]) {
        *rate *= 1.0 + 0.65 * (TAU * (time + (hours - 15.0) * HOUR) / DAY).cos();
    }
}

fn site(rate: f64) -> Traffic {
    Traffic {
        clumping: Clumping::Poisson,
        shape: super::traffic::flat,
        ..Traffic::new(rate, 19.0, 1)
    }
}

fn named(found: &[Anomaly]) -> Vec<(AnomalyKind, Vec<&str>)> {
    fn names(one: &Anomaly) -> Vec<&str> {
        one.bins.iter().map(|bin| &*bin.bin).collect()
    }
    found.iter().map(|one| (one.kind, names(one))).collect()
}

#[test]
fn a_small_bin_that_multiplies_is_named() {
    for usual in [6.0, 0.01, 0.0] {
        let found = Traffic::new(6_000.0, 19.0, 1).anomalies(8.0 * DAY, |time, rates| {
            rates[5] = if within(time, NOON, 1.0) {
                240.0
            } else {
                usual
            };
        });
        assert_eq!(named(&found), [(AnomalyKind::Mix, vec!["new"])], "{usual}");
        let span = (
            found[0].started_at - START,
            found[0].ended_at.unwrap() - START,
        );
        assert_eq!(span, (NOON, NOON + HOUR));
    }
}

#[test]
fn a_bin_among_hundreds_is_named() {
    let mut steps = site(6_000.0).steps(|_, _| {});
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let tags = Zipf::new(300.0, 1.0).unwrap();
    for step in &mut steps {
        let at = step.last_at;
        for _ in 0..300 {
            step.add(
                FIVE_MINUTES,
                at,
                &format!("tag{}", tags.sample(&mut rng)),
                1.0,
            );
        }
        if within(at - START, NOON, 1.0) {
            step.add(FIVE_MINUTES, at, "500", 240.0);
        }
    }
    let mut found = anomalies(FIVE_MINUTES, &steps);
    found.retain(|one| one.started_at > START + 8.0 * DAY);
    assert_eq!(named(&found), [(AnomalyKind::Mix, vec!["500"])]);
}

#[test]
fn a_country_that_goes_dark_is_named_at_any_hour() {
    for hour in [0.0, 6.0, 12.0, 18.0] {
        let found = site(600.0).anomalies(8.0 * DAY, |time, rates| {
            by_time_zone(time, rates);
            rates[3] *= if within(time, day(16, hour), 1.5) {
                0.03
            } else {
                1.0
            };
        });
        assert_eq!(
            named(&found).iter().map(|one| one.1[0]).collect::<Vec<_>>(),
            ["BR"],
            "{}",
            lines(&found)
        );
        assert!(
            found[0].detected_at <= START + day(16, hour + 1.0),
            "{found:?}"
        );
    }
}

#[test]
fn two_bins_with_causes_of_their_own_are_two_anomalies() {
    let found = site(6_000.0).anomalies(8.0 * DAY, |time, rates| {
        rates[3] *= if within(time, NOON, 4.0) { 0.4 } else { 1.0 };
        rates[4] *= if within(time, NOON + 2.0 * HOUR, 0.5) {
            2.0
        } else {
            1.0
        };
    });
    let names: Vec<_> = named(&found).into_iter().map(|one| one.1).collect();
    assert_eq!(names, [["BR"], ["JP"]], "{}", lines(&found));
}

#[test]
fn a_holiday_blames_the_countries_that_have_it() {
    let found = site(600.0).anomalies(8.0 * DAY, |time, rates| {
        by_time_zone(time, rates);
        for country in [0, 3] {
            rates[country] *= if within(time, day(16, 5.0), 24.0) {
                0.5
            } else {
                1.0
            };
        }
    });
    let blamed: Vec<_> = named(&found).into_iter().flat_map(|one| one.1).collect();
    assert_eq!(blamed.first(), Some(&"US"), "{}", lines(&found));
    assert!(
        blamed.iter().all(|bin| ["US", "BR"].contains(bin)),
        "{}",
        lines(&found)
    );
}

#[test]
fn the_figures_of_an_anomaly_are_those_from_its_start_to_its_end() {
    let mut checked = 0;
    for (rate, seed) in [(2.0, 1), (30.0, 2), (500.0, 3)] {
        let steps = Traffic::new(rate, 22.0, seed).steps(|time, rates| {
            by_time_zone(time, rates);
            scaled(day(9, 12.0), 3.0, 1.0 + 30.0 / rate.sqrt())(time, rates);
            scaled(day(9, 13.0), 0.1, 0.1)(time, rates);
            scaled(day(11, 9.0), 9.0, 0.0)(time, rates);
            scaled(day(14, 9.0), 30.0, 0.2)(time, rates);
            rates[4] += if within(time, day(18, 3.0), 2.0) {
                20.0 + rate / 10.0
            } else {
                0.0
            };
        });
        for one in anomalies(FIVE_MINUTES, &steps) {
            let is_inside =
                |step: &&Step| (one.started_at..one.ended_at.unwrap()).contains(&step.last_at);
            let inside = steps.iter().filter(is_inside);
            assert_eq!(
                inside.clone().map(|step| step.total).sum::<f64>(),
                one.observed,
                "{one:?}"
            );
            for bin in &one.bins {
                let counts = inside
                    .clone()
                    .flat_map(|step| &step.bins)
                    .filter(|named| named.0 == bin.bin);
                assert_eq!(
                    counts.map(|named| named.1).sum::<f64>(),
                    bin.observed,
                    "{one:?}"
                );
            }
            // Each figure is rounded to a thousandth.
            let expected: f64 = one.bins.iter().map(|bin| bin.expected).sum();
            assert!(
                expected <= one.expected + BINS.len() as f64 * 1e-3,
                "{one:?}"
            );
            checked += 1;
        }
    }
    assert!(checked >= 9, "{checked}");
}
