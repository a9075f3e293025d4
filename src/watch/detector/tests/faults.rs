//! Planted faults are found, once each, and rightly named.

use std::time::Duration;

use super::lines;
use super::traffic::{Clumping, Rates, START, Traffic, cycle, day, office_hours, scaled, within};
use crate::watch::detector::AnomalyKind::{self, Drop, Mix, Silence, Spike};
use crate::watch::detector::span::{DAY, HOUR};
use crate::watch::detector::{Anomaly, AnomalyEnd, Detector, Report};

/// A Wednesday noon, in the third week.
const NOON: f64 = 16.5 * DAY;

/// What each of several links reports from the fault on.
fn planted(rate: f64, plant: impl Fn(f64, &mut Rates)) -> Vec<Vec<Anomaly>> {
    let links = [
        Clumping::Poisson,
        Clumping::Visits(3.0),
        Clumping::Swings(0.1),
    ]
    .into_iter()
    .zip(1..);
    let traffic = |(clumping, seed)| Traffic {
        clumping,
        ..Traffic::new(rate, 18.0, seed)
    };
    links
        .map(|link| traffic(link).anomalies(NOON, &plant))
        .collect()
}

#[track_caller]
fn only(found: &[Anomaly], kind: AnomalyKind, within_minutes: f64) -> &Anomaly {
    assert!(
        found.len() == 1 && found[0].kind == kind,
        "{}",
        lines(found)
    );
    assert!(
        found[0].detected_at <= START + NOON + within_minutes * 60.0,
        "{}",
        lines(found)
    );
    &found[0]
}

fn bins(anomaly: &Anomaly) -> Vec<&str> {
    anomaly.bins.iter().map(|bin| &*bin.bin).collect()
}

#[test]
fn a_flood_in_all_bins_is_one_spike_that_ends_with_it() {
    for found in planted(200.0, scaled(NOON, 1.0, 4.0)) {
        let spike = only(&found, Spike, 5.0);
        assert_eq!(
            (spike.started_at, spike.ended_at),
            (START + NOON, Some(START + NOON + HOUR))
        );
        assert!(
            (3.0..5.0).contains(&(spike.observed / spike.expected)),
            "{spike:?}"
        );
        assert_eq!(bins(spike)[0], "US");
    }
}

#[test]
fn a_spike_in_one_bin_names_that_bin_and_no_fallers() {
    for bin in [3, 5] {
        for found in planted(200.0, |time, rates| {
            rates[bin] += if within(time, NOON, 0.5) {
                3_000.0
            } else {
                0.0
            }
        }) {
            let spike = only(&found, Spike, 5.0);
            assert_eq!(bins(spike), [super::traffic::BINS[bin]]);
            assert!(spike.bins[0].expected < spike.expected / 8.0, "{spike:?}");
        }
    }
}

#[test]
fn a_rise_too_small_for_one_step_is_found_over_several() {
    for found in planted(30.0, scaled(NOON, 3.0, 2.0)) {
        only(&found, Spike, 90.0);
    }
}

#[test]
fn a_drop_is_found_and_its_recovery_is_no_spike() {
    for (rate, factor, minutes) in [(200.0, 0.2, 10.0), (2_000.0, 0.5, 20.0), (20.0, 0.2, 75.0)] {
        for found in planted(rate, scaled(NOON, 3.0, factor)) {
            let drop = only(&found, Drop, minutes);
            assert!(
                drop.ended_at.unwrap() <= START + NOON + 4.0 * HOUR,
                "{drop:?}"
            );
        }
    }
}

#[test]
fn a_busy_link_falls_silent_and_a_quiet_one_does_not() {
    for (rate, minutes) in [(500.0, 5.0), (10.0, 60.0)] {
        for found in planted(rate, scaled(NOON, 4.0, 0.0)) {
            let silence = only(&found, Silence, minutes);
            assert!(silence.started_at <= START + NOON, "{silence:?}");
            assert!(
                silence.ended_at.unwrap() >= START + NOON + 4.0 * HOUR,
                "{silence:?}"
            );
            assert_eq!(bins(silence)[0], "US");
        }
    }
    for daily in [1.0, 10.0, 30.0] {
        let mut detector = Detector::new(super::FIVE_MINUTES);
        let mut out = Report::without_rows();
        for step in Traffic::new(daily / 288.0, 30.0, 1).steps(|_, _| {}) {
            detector.close("d", &step, &mut out);
        }
        assert_eq!(detector.due_index(), None);
        detector.advance("d", detector.next_index().unwrap() + 1_000_000, &mut out);
        assert_eq!(out.anomalies, []);
    }
}

#[test]
fn a_swap_of_shares_at_the_same_volume_is_a_change_of_mix() {
    for (rate, other, minutes) in [
        (100.0, 3, 15.0),
        (1_000.0, 1, 10.0),
        (100.0, 1, 60.0),
        (200.0, 5, 5.0),
    ] {
        let swap = |time, rates: &mut Rates| {
            if within(time, NOON, 2.0) {
                rates.swap(0, other);
            }
        };
        for found in planted(rate, swap) {
            let mix = only(&found, Mix, minutes);
            let mut movers = bins(mix)[..2].to_vec();
            movers.retain(|&bin| bin != "US");
            assert_eq!(movers, [super::traffic::BINS[other]]);
            assert!(
                mix.ended_at.unwrap() <= START + NOON + 2.25 * HOUR,
                "{mix:?}"
            );
        }
    }
}

#[test]
fn a_burst_on_a_link_with_a_few_clicks_a_day_is_found() {
    for (clicks, hours) in [(40.0, 0.05), (10.0, 1.0)] {
        for found in planted(0.0, |time, rates| {
            rates[1] = 3.0 / 288.0;
            rates[0] = if within(time, NOON, hours) {
                clicks
            } else {
                0.0
            };
        }) {
            only(&found, Spike, 30.0);
        }
    }
}

#[test]
fn a_second_incident_soon_after_a_first_is_found_too() {
    for (rate, first, second, hours_later) in [
        (200.0, 5.0, 5.0, 0.75),
        (200.0, 100.0, 5.0, 2.0),
        (20.0, 10.0, 10.0, 24.0),
    ] {
        let again = NOON + hours_later * HOUR;
        let both = |time, rates: &mut Rates| {
            scaled(NOON, 0.25, first)(time, rates);
            scaled(again, 0.25, second)(time, rates);
        };
        for found in planted(rate, both) {
            let starts: Vec<_> = found.iter().map(|spike| spike.started_at - START).collect();
            assert_eq!(starts, [NOON, again], "{}", lines(&found));
        }
    }
}

#[test]
fn a_lasting_rise_is_one_anomaly_and_then_the_normal() {
    for (rate, factor, kind) in [
        (200.0, 3.0, Spike),
        (2_000.0, 20.0, Spike),
        (0.01, 1e4, Spike),
    ] {
        let later = day(31, 12.0);
        let found = Traffic::new(rate, 32.0, 1).anomalies(NOON, |time, rates| {
            scaled(NOON, 1e4, factor)(time, rates);
            scaled(later, 1.0, 5.0)(time, rates);
        });
        let change = only(&found[..found.len() - 1], kind, 30.0);
        assert!(change.ended_at.unwrap() <= START + NOON + 12.0 * HOUR);
        assert_eq!(change.ended, Some(AnomalyEnd::NewNormal));
        let delay = found[1].detected_at - START - later;
        assert!(
            (0.0..600.0).contains(&delay),
            "the new normal is watched in its turn: {}",
            lines(&found)
        );
    }
    let swapped = Traffic::new(200.0, 27.0, 1).anomalies(NOON, |time, rates| {
        if time >= NOON {
            rates.swap(0, 5);
        }
    });
    assert!(only(&swapped, Mix, 5.0).ended_at.is_some());
}

#[test]
fn the_end_of_a_long_outage_is_no_spike() {
    for (hours, factor) in [(30.0, 0.0), (30.0, 0.1), (20.0, 10.0)] {
        let found = Traffic::new(500.0, 27.0, 1).anomalies(NOON, scaled(NOON, hours, factor));
        assert_eq!(found.len(), 1, "{}", lines(&found));
    }
}

#[test]
fn learning_takes_hours_and_a_fault_on_the_first_day_is_found() {
    for (seconds, hours) in [(1, 0.02), (60, 0.8), (300, 4.0), (1_800, 6.0), (3_600, 8.0)] {
        let step = Duration::from_secs(seconds);
        let traffic = Traffic {
            step,
            ..Traffic::new(100.0, hours / 8.0, 1)
        };
        let born = traffic.steps(|_, _| {})[0].index as f64 * seconds as f64 - START;
        let fault = born + 1.5 * hours * HOUR;
        let (mut detector, mut out) = (Detector::new(step), Report::without_rows());
        for step in traffic.steps(scaled(fault, 1e3, 20.0)) {
            let age = (step.index as f64 * seconds as f64 - START - born) / HOUR;
            assert!(
                detector.is_learning() == (age < hours) || seconds == 1,
                "{seconds} s at {age} h"
            );
            detector.close("d", &step, &mut out);
        }
        assert_eq!(out.anomalies.len(), 1, "{seconds} s: {:?}", out.anomalies);
        assert!((out.anomalies[0].started_at - START - fault).abs() <= seconds as f64);
    }
}

#[test]
fn a_stream_that_comes_on_top_for_good_is_one_anomaly() {
    for (shape, added) in [(cycle as fn(f64) -> f64, 1_000.0), (office_hours, 300.0)] {
        let traffic = Traffic {
            shape,
            ..Traffic::new(200.0, 35.0, 1)
        };
        let from = day(16, 12.0);
        let found = traffic.anomalies(from, |time, rates| {
            rates[5] = f64::from(time >= from) * added
        });
        assert_eq!(found.len(), 1, "{}", lines(&found));
    }
}

#[test]
fn a_fall_stays_open_until_traffic_returns() {
    for shape in [cycle, office_hours] {
        for (factor, kind) in [(0.0, Silence), (0.02, Drop), (0.3, Drop)] {
            let (from, back) = (day(16, 11.0), day(25, 11.0));
            let traffic = Traffic {
                shape,
                ..Traffic::new(500.0, 35.0, 1)
            };
            let steps = traffic.steps(scaled(from, (back - from) / HOUR, factor));
            let (before, after) =
                steps.split_at(steps.partition_point(|step| step.last_at < START + back));
            let (mut detector, mut out) = (Detector::new(traffic.step), Report::without_rows());
            before
                .iter()
                .for_each(|step| detector.close("d", step, &mut out));
            detector.advance("d", after[0].index, &mut out);
            out.anomalies.retain(|one| one.detected_at >= START + from);
            let states: Vec<_> = out
                .anomalies
                .iter()
                .map(|one| (one.kind, one.ended))
                .collect();
            assert_eq!(
                states,
                [(kind, None)],
                "{factor}: {}",
                lines(&out.anomalies)
            );

            after
                .iter()
                .for_each(|step| detector.close("d", step, &mut out));
            assert_eq!(
                out.anomalies.len(),
                1,
                "{factor}: {}",
                lines(&out.anomalies)
            );
            let fall = &out.anomalies[0];
            assert_eq!(fall.ended, Some(AnomalyEnd::Recovered));
            assert!(
                (fall.ended_at.unwrap() - START - back).abs() <= HOUR,
                "{fall:?}"
            );
            assert!(
                (fall.observed / fall.expected - factor).abs() < 0.1,
                "{fall:?}"
            );
        }
    }
}

#[test]
fn a_fault_that_comes_back_each_day_is_reported_each_day() {
    for (rate, factor, hours) in [
        (200.0, 0.0, 0.33),
        (30.0, 0.0, 0.33),
        (200.0, 6.0, 0.33),
        (1_000.0, 0.4, 1.0),
    ] {
        let found = Traffic::new(rate, 24.0, 1).anomalies(day(16, 0.0), |time, rates| {
            (16..23).for_each(|number| scaled(day(number, 12.0), hours, factor)(time, rates));
        });
        assert_eq!(found.len(), 7, "{rate} x {factor}: {}", lines(&found));
    }
}

#[test]
fn a_swarm_on_a_series_too_quiet_for_cycles_is_found() {
    for seed in 0..5 {
        let traffic = Traffic {
            step: Duration::from_secs(3_600),
            clumping: Clumping::Poisson,
            ..Traffic::new(1.0, 18.0, seed)
        };
        let found = traffic.anomalies(NOON, scaled(NOON, 12.0, 8.0));
        only(&found, Spike, 8.0 * 60.0);
    }
}
