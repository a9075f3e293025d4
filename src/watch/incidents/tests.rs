//! Which anomalies are one incident, and which incidents are routine.

use super::{Incident, group};
use crate::watch::detector::{Anomaly, AnomalyBin, AnomalyKind};

const STEP: f64 = 300.0;
const HOUR: f64 = 3_600.0;
/// A midnight.
const START: f64 = 1_767_571_200.0;
const USUAL: [(&str, f64); 3] = [("US", 600.0), ("BR", 300.0), ("DE", 100.0)];

/// An anomaly of an hour, in which each usual bin was multiplied by a factor.
fn anomaly(name: &str, at: f64, factors: [f64; 3]) -> Anomaly {
    let bin = |((bin, expected), factor): ((&str, f64), f64)| AnomalyBin {
        bin: bin.to_owned(),
        observed: expected * factor,
        expected,
    };
    let mut bins = Vec::from_iter(USUAL.into_iter().zip(factors).map(bin));
    let observed: f64 = bins.iter().map(|bin| bin.observed).sum();
    bins.retain(|bin| bin.observed != bin.expected);
    bins.sort_by(|a, b| b.surprise().total_cmp(&a.surprise()));
    let identity = format!("{name} {at}");
    Anomaly {
        id: format!("{:016x}", xxhash_rust::xxh3::xxh3_64(identity.as_bytes())),
        distribution: name.to_owned(),
        kind: match observed {
            0.0 => AnomalyKind::Silence,
            ..1_000.0 => AnomalyKind::Drop,
            _ => AnomalyKind::Spike,
        },
        score: 5.0,
        started_at: START + at,
        detected_at: START + at + STEP,
        ended_at: Some(START + at + HOUR),
        observed,
        expected: 1_000.0,
        bins,
        ..Anomaly::blank()
    }
}

fn incidents(mut anomalies: Vec<Anomaly>) -> Vec<Incident> {
    anomalies.sort_by(|a, b| a.detected_at.total_cmp(&b.detected_at));
    group(&mut anomalies, STEP, START + 1e7)
}

fn sizes(anomalies: Vec<Anomaly>) -> Vec<u64> {
    Vec::from_iter(incidents(anomalies).iter().map(|one| one.distributions))
}

fn links(numbers: std::ops::Range<usize>, at: f64, factors: [f64; 3]) -> Vec<Anomaly> {
    Vec::from_iter(numbers.map(|number| anomaly(&format!("link:{number}"), at, factors)))
}

const DEAD: [f64; 3] = [0.0; 3];
const NO_BRAZIL: [f64; 3] = [1.0, 0.0, 1.0];
const BRAZIL_SPIKES: [f64; 3] = [1.0, 9.0, 1.0];

#[test]
fn causes_at_one_moment_stay_apart_whichever_is_found_first() {
    let causes = [
        links(0..5, 0.0, NO_BRAZIL),
        links(5..6, 0.0, DEAD),
        links(6..10, 0.0, BRAZIL_SPIKES),
        links(10..12, 0.0, [1.0, 1.0, 20.0]),
    ];
    for first in 0..causes.len() {
        let mut causes = causes.clone();
        causes.rotate_left(first);
        let mut sizes = sizes(causes.concat());
        sizes.sort_unstable();
        assert_eq!(sizes, [1, 2, 4, 5]);
    }
}

#[test]
fn an_outage_takes_a_link_whose_other_bins_kept_some_events() {
    let both = [links(0..4, 0.0, DEAD), links(4..5, 0.0, [0.0, 0.4, 0.4])];
    assert_eq!(sizes(both.concat()), [5]);
}

#[test]
fn families_with_no_bin_in_common_fail_apart() {
    let mut checkout = anomaly("checkout", 0.0, DEAD);
    checkout.bins.truncate(1);
    checkout.bins[0].bin = "paid".into();
    assert_eq!(
        sizes([links(0..4, 0.0, DEAD), vec![checkout]].concat()),
        [4, 1]
    );
}

#[test]
fn a_lasting_outage_takes_those_that_are_found_later_and_one_dead_link_does_not() {
    for (dead, expected) in [(3, &[4][..]), (1, &[1, 1])] {
        let mut outage = links(0..dead, 0.0, DEAD);
        outage.iter_mut().for_each(|one| one.ended_at = None);
        assert_eq!(
            sizes([outage, links(9..10, 8.0 * HOUR, DEAD)].concat()),
            expected
        );
    }
    // It shares bins with them, and no family.
    let mut outage = links(0..3, 0.0, DEAD);
    outage.iter_mut().for_each(|one| one.ended_at = None);
    outage.push(anomaly("checkout", 8.0 * HOUR, DEAD));
    assert_eq!(sizes(outage), [3, 1]);
    let over = [links(0..3, 0.0, DEAD), links(9..10, 8.0 * HOUR, DEAD)];
    assert_eq!(sizes(over.concat()), [3, 1]);
}

#[test]
fn a_distribution_with_two_anomalies_counts_once() {
    let both = [links(0..3, 0.0, NO_BRAZIL), links(0..1, STEP, NO_BRAZIL)];
    let [incident] = &incidents(both.concat())[..] else {
        panic!()
    };
    assert_eq!((incident.distributions, incident.anomalies.len()), (3, 4));
}

#[test]
fn the_score_grows_with_the_events_and_the_distributions() {
    let score = |anomalies| incidents(anomalies)[0].score;
    let [one, many] = [1, 10].map(|count| score(links(0..count, 0.0, DEAD)));
    assert!((many - one - 10.0).abs() < 0.2, "{one} {many}");
    assert!(score(links(0..1, 0.0, [0.5; 3])) < one);
    assert!(score(links(0..1, 0.0, [2.0; 3])) < score(links(0..1, 0.0, [20.0; 3])));
}

#[test]
fn a_rise_is_routine_only_after_heavier_ones_in_other_distributions_and_hours() {
    let is_routine = |earlier: Vec<Anomaly>, last: Vec<Anomaly>| {
        let id = last[0].id.clone();
        let found = incidents([earlier, last].concat());
        let own = found
            .iter()
            .find(|one| one.anomalies.iter().any(|one| one.id == id))
            .unwrap();
        assert_eq!(own.routine, own.score < 1.0);
        own.routine
    };
    let earlier = |name: fn(usize) -> usize, hours: f64, factors| {
        let one = |number| {
            anomaly(
                &format!("link:{}", name(number)),
                number as f64 * hours * HOUR,
                factors,
            )
        };
        Vec::from_iter((0..8).map(one))
    };
    let (daily, later) = (earlier(|number| number, 2.0, BRAZIL_SPIKES), 30.0 * HOUR);
    let small = || links(99..100, later, [1.0, 5.0, 1.0]);
    assert!(is_routine(daily.clone(), small()));
    // It is heavier, or has many members, or reaches a family where that is rare, or comes days later.
    assert!(!is_routine(
        daily.clone(),
        links(99..100, later, [1.0, 20.0, 1.0])
    ));
    assert!(!is_routine(
        daily.clone(),
        links(95..100, later, [1.0, 5.0, 1.0])
    ));
    let site = anomaly("site", later, [1.0, 5.0, 1.0]);
    assert!(!is_routine(daily.clone(), [small(), vec![site]].concat()));
    assert!(!is_routine(
        daily,
        links(99..100, 80.0 * HOUR, [1.0, 5.0, 1.0])
    ));
    // The earlier ones were all of one distribution, or all at once, or these are falls.
    assert!(!is_routine(earlier(|_| 0, 2.0, BRAZIL_SPIKES), small()));
    assert!(!is_routine(
        earlier(|number| number, 0.3, BRAZIL_SPIKES),
        small()
    ));
    assert!(!is_routine(
        earlier(|number| number, 2.0, DEAD),
        links(99..100, later, [0.5; 3])
    ));
}
