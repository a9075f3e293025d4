//! Steady traffic raises next to no alarms, once a week is learned.

use std::time::Duration;

use super::traffic::{Clumping, Traffic, closed_at_night, cycle, flat, office_hours};
use super::{anomalies, lines};
use crate::watch::detector::span::{DAY, WEEK};

const CLUMPINGS: [Clumping; 6] = [
    Clumping::Poisson,
    Clumping::Visits(3.0),
    Clumping::Visits(10.0),
    Clumping::Swings(0.2),
    Clumping::Swings(0.5),
    Clumping::Drift(0.25),
];
const EVENTS_A_DAY: [f64; 7] = [1.0, 10.0, 100.0, 1e3, 1e4, 1e5, 1.5e6];

/// The alarms in the week from the first event, and after it.
fn alarms(traffic: Traffic) -> [usize; 2] {
    let steps = traffic.steps(|_, _| {});
    let found = anomalies(traffic.step, &steps);
    let early = found
        .iter()
        .filter(|a| a.detected_at < steps[0].last_at + WEEK)
        .count();
    [early, found.len() - early]
}

#[test]
fn steady_traffic_raises_under_one_alarm_in_100_days() {
    let (mut later, mut days) = (0, 0);
    for (row, clumping) in CLUMPINGS.into_iter().enumerate() {
        for (column, daily) in EVENTS_A_DAY.into_iter().enumerate() {
            let traffic = Traffic::new(daily / 288.0, 22.0, (row * 10 + column) as u64);
            later += alarms(Traffic {
                clumping,
                ..traffic
            })[1];
            days += 14;
        }
    }
    assert!(later * 100 < days, "{later} alarms in {days} days");
}

#[test]
fn steady_growth_and_decline_are_no_anomaly() {
    for (rate, daily) in [
        (20.0, 1.04),
        (500.0, 1.04),
        (20_000.0, 1.04),
        (50.0, 1.06),
        (5_000.0, 0.96),
    ] {
        for clumping in [Clumping::Poisson, Clumping::Visits(3.0)] {
            let traffic = Traffic {
                clumping,
                ..Traffic::new(rate, 42.0, 1)
            };
            let found = traffic.anomalies(8.0 * DAY, |time, rates| {
                *rates = rates.map(|rate| rate * f64::powf(daily, time / DAY));
            });
            assert!(found.is_empty(), "{rate} x {daily}: {}", lines(&found));
        }
    }
}

/// The alarms in 100 days, in the first week and in the next four, of so many links for each volume
/// and clumping. `show` is given the same for each clumping.
pub(super) fn in_100_days(seconds: u64, links: u64, show: impl Fn(Clumping, [f64; 2])) -> [f64; 2] {
    let mut all = [0.0; 2];
    for clumping in CLUMPINGS {
        let mut rates = [0.0; 2];
        for (daily, link) in EVENTS_A_DAY
            .into_iter()
            .flat_map(|daily| (0..links).map(move |link| (daily, link)))
        {
            let [early, later] = alarms(Traffic {
                step: Duration::from_secs(seconds),
                rate: daily * seconds as f64 / DAY,
                clumping,
                shape: [cycle, office_hours, cycle, closed_at_night, flat][link as usize % 5],
                born: None,
                days: 35.5,
                seed: 1_000 + link + daily as u64 * 100,
            });
            let weight = 100.0 / (EVENTS_A_DAY.len() as u64 * links) as f64;
            rates = [
                rates[0] + weight * early as f64 / 7.0,
                rates[1] + weight * later as f64 / 28.0,
            ];
        }
        show(clumping, rates);
        all = [0, 1].map(|part| all[part] + rates[part] / CLUMPINGS.len() as f64);
    }
    all
}

/// Prints the table in docs/explanation/detector-quality.md.
#[test]
#[ignore = "slow"]
fn steady_traffic_raises_under_one_alarm_in_200_days_at_any_step() {
    for (seconds, links) in [(300, 10), (60, 2), (3_600, 10)] {
        let [early, later] = in_100_days(seconds, links, |clumping, rates| {
            println!("  {clumping:?}: {rates:.2?}")
        });
        println!("steps of {seconds} s: {early:.2} in the first week, {later:.2} later");
        assert!(later < 0.5);
    }
}
