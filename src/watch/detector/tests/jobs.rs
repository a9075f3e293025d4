//! A job that runs at a steady interval is no anomaly, and one that does not run is.

use std::time::Duration;

use super::lines;
use super::traffic::{Clumping, START, Traffic, day};
use crate::watch::detector::span::{DAY, HOUR, WEEK};
use crate::watch::detector::{Anomaly, AnomalyEnd, AnomalyKind};

/// The periods and the steps, in seconds.
const SCHEDULES: [(f64, u64); 10] = [
    (900.0, 60),
    (HOUR, 300),
    (6.0 * HOUR, 300),
    (7.0 * HOUR, 3_600),
    (DAY, 60),
    (DAY, 300),
    (DAY, 3_600),
    (3.0 * DAY, 300),
    (WEEK, 3_600),
    (WEEK, 86_400),
];

/// The time of the eleventh run or a later one, and the anomalies from a run before it on. That
/// run has `factor` times its 2,000 events.
fn with_one_run(period: f64, seconds: u64, background: f64, factor: f64) -> (f64, Vec<Anomaly>) {
    let number = (10.0 * DAY / period).max(10.0).floor();
    let odd = 21.0 * HOUR % period + number * period;
    let step = Duration::from_secs(seconds);
    let traffic = Traffic {
        step,
        clumping: Clumping::Poisson,
        born: Some(0.0),
        ..Traffic::new(background, (odd + 3.5 * period) / DAY, seconds)
    };
    let found = traffic.anomalies(odd - period, |time, rates| {
        let wait = (odd - time).rem_euclid(period);
        if wait < step.as_secs_f64() {
            rates[5] = 2_000.0 * if time + wait == odd { factor } else { 1.0 };
        }
    });
    (START + odd, found)
}

#[test]
fn a_run_that_is_missed_or_halved_is_found_at_any_period_and_step() {
    for (period, seconds) in SCHEDULES {
        for (background, factor) in [(0.0, 0.0), (20.0, 0.0), (0.0, 0.5), (20.0, 0.5)] {
            let (due, found) = with_one_run(period, seconds, background, factor);
            let case = format!(
                "x {factor} every {period} s on {background} in {seconds} s: {}",
                lines(&found)
            );
            let [fall] = &found[..] else { panic!("{case}") };
            let is_silence = background == 0.0 && factor == 0.0;
            let kind = if is_silence {
                AnomalyKind::Silence
            } else {
                AnomalyKind::Drop
            };
            assert_eq!(
                (fall.kind, fall.ended),
                (kind, Some(AnomalyEnd::Recovered)),
                "{case}"
            );
            let delay = fall.detected_at - due;
            assert!(
                (0.0..=1.5 * HOUR + 2.0 * seconds as f64).contains(&delay),
                "{case}"
            );
            let noise = 5.0 * (fall.observed + 2_000.0).sqrt();
            assert!(
                (fall.expected - fall.observed - 2_000.0 * (1.0 - factor)).abs()
                    < noise.max(0.1 * fall.observed),
                "{case}"
            );
        }
    }
}

#[test]
fn a_run_of_many_times_the_size_is_a_spike_and_an_ordinary_one_is_nothing() {
    for (period, seconds) in SCHEDULES {
        for background in [0.0, 20.0] {
            for (factor, kinds) in [(1.0, &[][..]), (4.0, &[AnomalyKind::Spike])] {
                let (_, found) = with_one_run(period, seconds, background, factor);
                let case = format!(
                    "x {factor} every {period} s on {background} in {seconds} s: {}",
                    lines(&found)
                );
                assert_eq!(
                    found.iter().map(|one| one.kind).collect::<Vec<_>>(),
                    kinds,
                    "{case}"
                );
            }
        }
    }
}

#[test]
fn a_job_does_not_hide_a_spike_in_the_traffic_around_it() {
    let found = Traffic::new(20.0, 20.0, 1).anomalies(WEEK + DAY, |time, rates| {
        rates[5] = if time % DAY == 21.0 * HOUR {
            20_000.0
        } else {
            0.0
        };
        rates[0] += if time == day(15, 12.0) { 400.0 } else { 0.0 };
    });
    let starts: Vec<_> = found.iter().map(|one| one.started_at - START).collect();
    assert_eq!(starts, [day(15, 12.0)], "{}", lines(&found));
}

#[test]
fn a_job_that_rests_at_weekends_is_missed_only_on_a_weekday() {
    for background in [0.0, 20.0] {
        let traffic = Traffic {
            born: Some(0.0),
            ..Traffic::new(background, 45.0, 1)
        };
        let missed = day(30, 21.0);
        let found = traffic.anomalies(2.0 * WEEK, |time, rates| {
            let runs = time % DAY == 21.0 * HOUR && time % WEEK < 5.0 * DAY && time != missed;
            rates[5] = if runs { 2_000.0 } else { 0.0 };
        });
        let starts: Vec<_> = found.iter().map(|one| one.started_at - START).collect();
        assert_eq!(starts, [missed], "{background}: {}", lines(&found));
    }
}

#[test]
fn a_monthly_job_is_missed_within_days() {
    let firsts = [0, 31, 59, 90, 120, 151, 181].map(|number| day(number, 3.0));
    let traffic = Traffic {
        step: Duration::from_secs(3_600),
        born: Some(0.0),
        ..Traffic::new(5.0, 220.0, 1)
    };
    let found = traffic.anomalies(day(100, 0.0), |time, rates| {
        rates[5] = if firsts.contains(&time) { 2_000.0 } else { 0.0 };
    });
    let days: Vec<_> = found
        .iter()
        .map(|one| (one.kind, ((one.detected_at - START) / DAY) as u32))
        .collect();
    assert_eq!(days, [(AnomalyKind::Drop, 214)], "{}", lines(&found));
}
