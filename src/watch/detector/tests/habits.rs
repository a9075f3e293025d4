//! What comes back every week or every day is no anomaly.

use super::lines;
use super::traffic::{Clumping, Rates, START, Traffic, closed_at_night, cycle, day, office_hours};
use crate::watch::detector::span::{DAY, HOUR, WEEK};

/// Local time, where clocks go forward on the third Sunday and back on the sixth.
fn local(time: f64) -> f64 {
    time + if (day(20, 1.0)..day(41, 1.0)).contains(&time) {
        HOUR
    } else {
        0.0
    }
}

fn is_friday_evening(time: f64, hours: f64) -> bool {
    (0.0..hours * HOUR).contains(&(local(time) % WEEK - day(4, 18.0)))
}

#[test]
fn a_weekly_habit_is_no_anomaly_even_when_clocks_change() {
    for (rate, added, hours) in [
        (2_000.0, 20_000.0, 2.0),
        (50.0, 500.0, 5.0),
        (50.0, 2_000.0, 0.1),
        (0.02, 100.0, 1.0),
    ] {
        let found = Traffic::new(rate, 49.0, 1).anomalies(0.0, |time, rates| {
            *rates = rates.map(|rate| rate * cycle(local(time)) / cycle(time));
            rates[5] = if is_friday_evening(time, hours) {
                added
            } else {
                0.0
            };
        });
        let days: Vec<_> = found
            .iter()
            .map(|a| ((a.started_at - START) / DAY) as u32)
            .collect();
        assert_eq!(
            days,
            [4],
            "only the first Friday is news at {rate}: {}",
            lines(&found)
        );
    }
}

#[test]
fn a_habit_of_a_whole_day_is_learned() {
    for rate in [0.02, 5.0, 500.0] {
        let found = Traffic::new(rate, 35.0, 1).anomalies(WEEK, |time, rates| {
            rates[5] = if (time % WEEK / DAY) as u32 == 4 {
                10.0 * rate.max(5.0)
            } else {
                0.0
            };
        });
        assert!(found.is_empty(), "{rate}: {}", lines(&found));
    }
}

#[test]
fn a_site_that_closes_at_night_and_at_weekends_is_not_silent() {
    for rate in [5.0, 1_000.0] {
        let found = Traffic::new(rate, 35.0, 1).anomalies(day(8, 0.0), |time, rates| {
            let (day, hour) = (local(time) % WEEK / DAY, local(time) % DAY / HOUR);
            if day >= 5.0 || !(9.0..17.0).contains(&hour) {
                *rates = Rates::default();
            }
        });
        assert!(found.is_empty(), "{rate}: {}", lines(&found));
    }
}

#[test]
fn beside_a_tag_that_is_busy_each_friday_only_a_new_one_is_an_anomaly() {
    let found = Traffic::new(100.0, 28.0, 1).anomalies(WEEK, |time, rates| {
        if is_friday_evening(time, 3.0) {
            rates[4] += 1_000.0;
            rates[5] += if time > 3.0 * WEEK { 1_000.0 } else { 0.0 };
        }
    });
    assert_eq!(found.len(), 1, "{}", lines(&found));
    assert!(found[0].started_at > START + 3.0 * WEEK);
    let risers = found[0]
        .bins
        .iter()
        .filter(|bin| bin.observed > bin.expected);
    assert_eq!(
        risers.map(|bin| &bin.bin).collect::<Vec<_>>(),
        ["new"],
        "{found:?}"
    );
}

#[test]
fn a_weekly_change_of_mix_is_a_habit_too() {
    let found = Traffic::new(300.0, 35.0, 1).anomalies(WEEK, |time, rates| {
        if is_friday_evening(time, 3.0) {
            rates.swap(0, 4);
        }
    });
    assert!(found.is_empty(), "{}", lines(&found));
}

#[test]
fn a_nightly_job_is_reported_twice_at_most() {
    let found = Traffic::new(20.0, 28.0, 1).anomalies(0.0, |time, rates| {
        rates[5] = if local(time) % DAY == 3.0 * HOUR {
            2_000.0
        } else {
            0.0
        };
    });
    assert!(found.len() <= 2, "{}", lines(&found));
}

#[test]
fn a_spike_that_does_not_come_back_leaves_no_drop_and_no_blind_spot() {
    let times = [day(8, 12.0), day(22, 12.0)];
    let found = Traffic::new(500.0, 30.0, 1).anomalies(WEEK, |time, rates| {
        if times
            .iter()
            .any(|from| (0.0..2.0 * HOUR).contains(&(time - from)))
        {
            rates[0] *= 20.0;
        }
    });
    assert_eq!(
        found
            .iter()
            .map(|a| a.started_at - START)
            .collect::<Vec<_>>(),
        times
    );
}

#[test]
fn a_change_of_clocks_is_no_anomaly_at_any_step() {
    let shapes: [fn(f64) -> f64; 3] = [
        |time| cycle(local(time)),
        |time| office_hours(local(time)),
        |time| closed_at_night(local(time) + HOUR / 4.0),
    ];
    for (seed, shape) in (1..).zip(shapes) {
        for (seconds, rate) in [(300, 200.0), (300, 20_000.0), (3_600, 5_000.0)] {
            let step = std::time::Duration::from_secs(seconds);
            let traffic = Traffic {
                step,
                shape,
                clumping: Clumping::Poisson,
                ..Traffic::new(rate, 56.0, seed)
            };
            let found = traffic.anomalies(2.0 * WEEK, |_, _| {});
            assert!(
                found.is_empty(),
                "shape {seed}, {rate} in {seconds} s: {}",
                lines(&found)
            );
        }
    }
}
