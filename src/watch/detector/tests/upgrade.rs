//! A detector that the last release stored goes on without learning afresh.
//!
//! The fixture has what that release's detector made of the traffic below, up to [`UPGRADE`].

use super::traffic::{START, Traffic, day, scaled, within};
use super::{FIVE_MINUTES, lines};
use crate::watch::detector::span::{DAY, HOUR};
use crate::watch::detector::{AnomalyKind, Detector, Report, Step};

const STORED: &str = include_str!("../../../../tests/fixtures/v2/detectors.txt");
const UPGRADE: f64 = 23.5 * DAY;
const SPIKE: f64 = UPGRADE + 3.0 * HOUR;

fn steps(name: &str) -> Vec<Step> {
    let rate = if name == "quiet" { 0.05 } else { 300.0 };
    let mut steps = Traffic::new(rate, 33.0, 1).steps(|time, rates| {
        let is_friday = within(time % (7.0 * DAY), day(4, 18.0), 2.0);
        match name {
            "nightly" if time % DAY == 3.0 * HOUR => rates[5] = 20_000.0,
            "fridays" if is_friday => rates[5] = 3_000.0,
            "spiking" => scaled(UPGRADE - HOUR, 2.0, 5.0)(time, rates),
            "silent" => scaled(UPGRADE - HOUR, 2.0, 0.0)(time, rates),
            "zones" => {
                rates[3] *= 1.0 + 0.7 * (time / DAY * std::f64::consts::TAU).cos();
                rates[4] *= 5.0 - 4.0 * (time / DAY * std::f64::consts::TAU).sin();
            }
            "shifted" if within(time, UPGRADE - HOUR, 2.0) => rates.swap(0, 4),
            _ => {}
        }
        rates[1] += if within(time, SPIKE, 0.25) {
            100.0 + 5.0 * rate
        } else {
            0.0
        };
    });
    for step in steps.iter_mut().filter(|_| name == "fractions") {
        step.total *= 0.013;
        step.bins.iter_mut().for_each(|bin| bin.1 *= 0.013);
    }
    steps
}

fn stored() -> impl Iterator<Item = (&'static str, &'static str, Vec<u8>)> {
    STORED.lines().map(|line| {
        let [name, id, bytes] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("{line}");
        };
        (name, id, hex::decode(bytes).unwrap())
    })
}

#[test]
fn it_finds_the_next_spike_and_nothing_else_and_ends_what_was_under_way() {
    assert_eq!(stored().count(), 9);
    for (name, id, bytes) in stored() {
        let mut detector = Detector::decode(&bytes).unwrap();
        assert!(!detector.is_learning() && detector.step() == FIVE_MINUTES);
        let mut out = Report::without_rows();
        steps(name)
            .iter()
            .for_each(|step| detector.close("d", step, &mut out));
        let message = format!("{name}: {}", lines(&out.anomalies));
        let spike = out.anomalies.pop().expect(&message);
        assert_eq!(
            (spike.kind, spike.started_at),
            (AnomalyKind::Spike, START + SPIKE),
            "{message}"
        );
        let earlier: Vec<_> = out
            .anomalies
            .iter()
            .map(|one| (&*one.id, one.ended_at))
            .collect();
        let under_way = (id != "-").then_some((id, Some(START + UPGRADE + HOUR)));
        assert_eq!(earlier, Vec::from_iter(under_way), "{message}");
    }
}

#[test]
fn damaged_bytes_cause_no_panic() {
    let later = steps("busy").split_off(6_800);
    for (_, _, bytes) in stored() {
        for index in (0..bytes.len()).filter(|index| !(80..800).contains(index)) {
            assert_eq!(Detector::decode(&bytes[..index]), None);
            let mut damaged = bytes.clone();
            damaged[index] ^= [0xff, 0x40, 0x01][index % 3];
            if let Some(mut detector) = Detector::decode(&damaged) {
                let next = detector.next_index().unwrap_or_default();
                let step = Step {
                    index: next,
                    ..later[0].clone()
                };
                detector.close("d", &step, &mut Report::default());
            }
        }
    }
}
