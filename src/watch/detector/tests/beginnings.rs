//! How a watch happened to begin makes no difference to what it finds later.

use super::traffic::{Clumping, START, Traffic, day, flat, office_hours, scaled};
use super::{FIVE_MINUTES, anomalies, lines};
use crate::watch::detector::span::{DAY, HOUR};
use crate::watch::detector::{AnomalyKind, Step, step_index};

fn step_of(time: f64, events: f64) -> Step {
    let mut step = Step::new(step_index(START + time, FIVE_MINUTES));
    step.add(FIVE_MINUTES, START + time, "US", events);
    step
}

#[test]
fn an_outage_in_office_hours_is_found_at_once_whenever_the_watch_began() {
    for hours in (0..7 * 24).step_by(9) {
        let traffic = Traffic {
            shape: office_hours,
            clumping: Clumping::Poisson,
            born: Some(hours as f64 * HOUR),
            ..Traffic::new(200.0, 31.0, hours as u64)
        };
        let from = day(30, 11.0);
        let found = traffic.anomalies(hours as f64 * HOUR + 7.5 * DAY, scaled(from, 2.0, 0.0));
        let seen: Vec<_> = found
            .iter()
            .map(|one| (one.kind, one.detected_at - START - from))
            .collect();
        assert_eq!(
            seen,
            [(AnomalyKind::Silence, 300.0)],
            "from {hours} h: {}",
            lines(&found)
        );
    }
}

#[test]
fn the_first_errors_after_reports_of_none_are_a_spike() {
    for (days, every, errors) in [
        (3, 1, 1_000.0),
        (1, 12, 50.0),
        (20, 288, 30.0),
        (1, 288, 30.0),
    ] {
        let times = (0..days * 288)
            .step_by(every)
            .map(|number| f64::from(number) * 300.0);
        let mut steps: Vec<_> = times
            .map(|time| Step::new(step_of(time, 1.0).index))
            .collect();
        steps.push(step_of(f64::from(days) * DAY, errors));
        let found = anomalies(FIVE_MINUTES, &steps);
        let seen: Vec<_> = found.iter().map(|one| (one.kind, one.observed)).collect();
        assert_eq!(seen, [(AnomalyKind::Spike, errors)]);
    }
}

#[test]
fn a_stray_fraction_changes_nothing() {
    for rate in [0.3, 3.0, 300.0] {
        let mut steps = Traffic::new(rate, 14.0, 1).steps(|time, rates| {
            rates[5] = if time == day(10, 12.0) {
                100.0 + 4.0 * rate
            } else {
                0.0
            };
        });
        let times = |steps: &[Step]| {
            let found = anomalies(FIVE_MINUTES, steps);
            found
                .iter()
                .map(|one| one.started_at - START)
                .collect::<Vec<_>>()
        };
        let whole = times(&steps);
        assert!(whole.contains(&day(10, 12.0)), "{whole:?}");
        for index in [0, 100] {
            let at = steps[index].last_at;
            steps[index].add(FIVE_MINUTES, at, "US", 0.5);
            assert_eq!(times(&steps), whole, "{rate}");
        }
    }
}

#[test]
fn test_clicks_before_a_launch_change_nothing() {
    let tests: [&[f64]; 4] = [&[5.0], &[0.2], &[30.0, 29.0, 6.0, 2.0], &[500.0, 400.0]];
    for rate in [20.0, 2_000.0] {
        let launch = day(28, 10.0);
        let traffic = Traffic {
            born: Some(launch),
            ..Traffic::new(rate, 32.0, 1)
        };
        let steps = traffic.steps(scaled(day(31, 12.0), 0.5, 8.0));
        let alone = anomalies(FIVE_MINUTES, &steps);
        assert_eq!(alone.len(), 1, "{}", lines(&alone));
        for hours_before in tests {
            let clicks = hours_before
                .iter()
                .map(|hours| step_of(launch - hours * HOUR, 1.0));
            let all: Vec<_> = clicks.chain(steps.clone()).collect();
            assert_eq!(anomalies(FIVE_MINUTES, &all), alone, "{hours_before:?}");
        }
    }
}

#[test]
fn a_fault_on_the_first_day_does_not_hide_those_that_follow() {
    let traffic = Traffic {
        shape: flat,
        clumping: Clumping::Poisson,
        born: Some(0.0),
        ..Traffic::new(200.0, 4.0, 1)
    };
    let found = traffic.anomalies(0.0, |time, rates| {
        scaled(day(0, 8.0), 0.1, 60.0)(time, rates);
        for hour in [12.0, 16.0] {
            scaled(day(0, hour), 0.25, 0.0)(time, rates);
            scaled(day(0, hour + 2.0), 0.75, 2.5)(time, rates);
        }
        scaled(day(3, 17.0), 2.0, 0.5)(time, rates);
    });
    let kinds = Vec::from_iter(found.iter().map(|one| one.kind));
    use AnomalyKind::{Drop, Silence, Spike};
    let expected = [Spike, Silence, Spike, Silence, Spike, Drop];
    assert_eq!(kinds, expected, "{}", lines(&found));
}
