//! Steady traffic raises under one alarm in 100 distribution-days, once a week is learned.

use std::time::Duration;

use super::anomalies;
use super::traffic::{Clumping, Traffic};
use crate::watch::detector::tuning::WEEK;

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

/// Prints the table in docs/explanation/detector-quality.md.
#[test]
#[ignore = "slow"]
fn false_alarms_by_volume_clumping_and_step() {
    for (seconds, seeds) in [(300, 10), (60, 2), (3_600, 10)] {
        println!(
            "steps of {seconds} s; alarms in the first week / in the next four, of {seeds} links"
        );
        let mut all = [0; 2];
        for clumping in CLUMPINGS {
            print!("{:14}", format!("{clumping:?}"));
            for daily in EVENTS_A_DAY {
                let mut cell = [0; 2];
                for seed in 0..seeds {
                    let counts = alarms(Traffic {
                        step: Duration::from_secs(seconds),
                        rate: daily * seconds as f64 / 86_400.0,
                        clumping,
                        days: 35.5,
                        seed: 1_000 + seed + daily as u64 * 100,
                    });
                    cell = [cell[0] + counts[0], cell[1] + counts[1]];
                }
                print!("{:4} /{:3}", cell[0], cell[1]);
                all = [all[0] + cell[0], all[1] + cell[1]];
            }
            println!();
        }
        let links = (CLUMPINGS.len() * EVENTS_A_DAY.len()) as f64 * seeds as f64;
        let (early, later) = (all[0] as f64 / links / 0.07, all[1] as f64 / links / 0.28);
        println!("in 100 days: {early:.2} in the first week, {later:.2} later\n");
        assert!(later < 1.0);
    }
}
