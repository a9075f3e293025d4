//! The share of planted faults that are found, on each shape of traffic and from any starting hour.

use std::time::Duration;

use super::traffic::{Clumping, START, Traffic, closed_at_night, cycle, day, office_hours, scaled};
use crate::watch::detector::span::{DAY, HOUR, WEEK};

/// The name, the shape, the seconds of a step and its events.
type Shape = (&'static str, fn(f64) -> f64, u64, f64);

const SHAPES: [Shape; 7] = [
    ("smooth", cycle, 300, 200.0),
    ("smooth, by the hour", cycle, 3_600, 2_000.0),
    ("office hours", office_hours, 300, 200.0),
    ("office hours, by the hour", office_hours, 3_600, 2_000.0),
    ("closed at night", closed_at_night, 300, 200.0),
    (
        "hourly batch",
        |time| f64::from(time % HOUR == 0.0),
        300,
        2_000.0,
    ),
    (
        "daily totals",
        |time| if time % WEEK < 5.0 * DAY { 1.0 } else { 0.6 },
        86_400,
        10_000.0,
    ),
];
/// The factor and the hours of a spike, a halving and a silence. Each lasts at least a step.
const FAULTS: [(f64, f64); 3] = [(4.0, 0.25), (0.5, 2.0), (0.0, 1.0)];
const CLUMPINGS: [Clumping; 3] = [
    Clumping::Poisson,
    Clumping::Visits(3.0),
    Clumping::Swings(0.05),
];

fn is_found((_, shape, seconds, rate): Shape, (factor, hours): (f64, f64), seed: u64) -> bool {
    let step = Duration::from_secs(seconds);
    let is_daily = seconds == 86_400;
    // A weekday of the third week or the fourth, or of the seventh for daily totals.
    let number = if is_daily { 42 } else { 21 } + seed as u32 % 5;
    let from = day(
        number,
        if is_daily {
            0.0
        } else {
            11.0 + (seed % 3) as f64
        },
    );
    let length = (hours * HOUR).max(seconds as f64);
    let traffic = Traffic {
        step,
        shape,
        clumping: CLUMPINGS[seed as usize % 3],
        born: Some((seed * 37 % 168) as f64 * HOUR),
        ..Traffic::new(rate, (from + length) / DAY + 2.0, seed)
    };
    let found = traffic.anomalies(from, scaled(from, length / HOUR, factor));
    found.iter().any(|one| {
        let is_along = (one.observed > one.expected) == (factor > 1.0);
        is_along && one.detected_at <= START + from + length + seconds as f64
    })
}

/// For each shape, how many of so many spikes, halvings and silences are found.
pub(super) fn found(seeds: u64) -> [[usize; 3]; SHAPES.len()] {
    SHAPES.map(|shape| {
        FAULTS.map(|fault| {
            (0..seeds)
                .filter(|&seed| is_found(shape, fault, seed))
                .count()
        })
    })
}

#[test]
fn each_kind_of_fault_is_found_on_each_shape() {
    assert_eq!(found(2), [[2; 3]; SHAPES.len()]);
}

/// Prints the figures in docs/explanation/detector-quality.md.
#[test]
#[ignore = "slow"]
fn nine_in_ten_of_each_are_found() {
    let found = found(20);
    for (shape, counts) in SHAPES.iter().zip(found) {
        println!(
            "{}: {counts:?} of 20 spikes, halvings and silences",
            shape.0
        );
    }
    assert!(found.as_flattened().iter().all(|&count| count >= 18));
}
