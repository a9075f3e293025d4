//! What the service relies on: the stored form, and that no way of calling changes the result.

use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::traffic::{START, Traffic, day, scaled};
use super::{FIVE_MINUTES, anomalies};
use crate::watch::detector::step::STEP_BINS;
use crate::watch::detector::{AnomalyKind, Detector, Figures, Report, Step, step_index};

/// Ten days with a spike, a silence and a long gap.
fn eventful(rate: f64) -> Vec<Step> {
    Traffic::new(rate, 10.0, 1).steps(|time, rates| {
        scaled(day(3, 12.0), 1.0, 5.0 + 30.0 / rate)(time, rates);
        scaled(day(4, 12.0), 5.0, 0.0)(time, rates);
        scaled(day(6, 0.0), 50.0, 0.0)(time, rates);
    })
}

fn taught(steps: &[Step]) -> Detector {
    let mut detector = Detector::new(FIVE_MINUTES);
    for step in steps {
        detector.close("d", step, &mut Report::without_rows());
    }
    detector
}

#[test]
fn storing_and_advancing_at_any_moment_change_nothing() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    for rate in [0.05, 5.0, 500.0] {
        let steps = eventful(rate);
        let (mut live, mut out) = (Detector::new(FIVE_MINUTES), Report::without_rows());
        for step in &steps {
            while let Some(next) = live.next_index().filter(|_| rng.random_bool(0.5)) {
                live.advance("d", rng.random_range(next..=step.index), &mut out);
            }
            live.close("d", step, &mut out);
            let stored = Detector::decode(&live.encode()).unwrap();
            assert_eq!(stored, live);
        }
        assert!(!out.anomalies.is_empty());
        assert_eq!(out.anomalies, anomalies(FIVE_MINUTES, &steps));
        assert_eq!(live, taught(&steps));
    }
}

#[test]
fn the_rows_cover_every_step_once_and_the_band_holds_the_ordinary_ones() {
    let (mut detector, mut out) = (Detector::new(FIVE_MINUTES), Report::default());
    for step in eventful(50.0) {
        let preview = detector.preview(&step);
        detector.close("d", &step, &mut out);
        let row = &out.rows.last().unwrap().row;
        assert!(preview.score <= row.score);
        let score = row.score;
        assert_eq!(*row, Figures { score, ..preview });
    }
    assert!(
        out.rows
            .windows(2)
            .all(|pair| pair[0].index + pair[0].steps == pair[1].index)
    );
    let (mut inside, mut outside) = (0, 0);
    for row in out.rows[48..]
        .iter()
        .map(|row| &row.row)
        .filter(|row| row.observed > 0.0)
    {
        assert!(
            row.low <= row.expected && row.expected <= row.high,
            "{row:?}"
        );
        let is_inside = (row.low..=row.high).contains(&row.observed);
        assert!(is_inside || row.score >= 1.0, "{row:?}");
        *(if is_inside { &mut inside } else { &mut outside }) += 1;
    }
    assert!(inside > 1_000 && outside >= 10, "{inside} and {outside}");
}

#[test]
fn an_open_step_is_a_spike_from_its_line_on_and_is_dated_by_its_events() {
    for (rate, gap) in [(0.01, 500), (5.0, 3), (500.0, 0)] {
        let mut detector = taught(&Traffic::new(rate, 8.0, 1).steps(|_, _| {}));
        let index = detector.next_index().unwrap() + gap;
        let (line, start) = (detector.spike_line(index), index as f64 * 300.0);
        assert!(detector.lowest_spike_line() <= line);
        let mut open = Step::new(index);
        open.add(FIVE_MINUTES, start + 10.0, "a", line * 0.99);
        assert_eq!(detector.peek("d", &open), None);
        open.add(FIVE_MINUTES, start + 100.0, "a", line * 0.02);
        let early = detector.peek("d", &open).unwrap();
        assert_eq!(early.detected_at, start + 100.0);

        open.add(FIVE_MINUTES, start + 290.0, "a", line);
        let mut out = Report::default();
        detector.close("d", &open, &mut out);
        let closed = out.anomalies.iter().find(|one| one.id == early.id).unwrap();
        assert_eq!(closed.detected_at, start + 120.0);
        assert_eq!(detector.spike_line(index + 1), f64::INFINITY);
    }
}

#[test]
fn a_step_that_has_just_begun_is_no_fall_and_a_flood_scores_as_its_anomaly() {
    let mut detector = taught(&Traffic::new(500.0, 8.5, 1).steps(|_, _| {}));
    let index = detector.next_index().unwrap();
    let (mut open, at) = (Step::new(index), index as f64 * 300.0);
    open.add(FIVE_MINUTES, at, "US", 5.0);
    let begun = detector.preview(&open);
    assert!(
        begun.observed < begun.low && begun.score == 0.0,
        "{begun:?}"
    );

    open.add(FIVE_MINUTES, at, "US", 5_000.0);
    let (flood, mut out) = (detector.preview(&open), Report::default());
    detector.close("d", &open, &mut out);
    // Its bins are judged only once it is whole.
    assert!((1.0..=out.anomalies[0].score).contains(&flood.score));
    let highest = out
        .anomalies
        .iter()
        .map(|one| one.score)
        .fold(0.0, f64::max);
    assert_eq!(out.rows[0].row.score, highest);
}

#[test]
fn a_silence_is_due_exactly_when_it_passes_the_line_and_then_ever_less_often() {
    for rate in [3.0, 300.0] {
        let mut detector = taught(&Traffic::new(rate, 8.5, 1).steps(|_, _| {}));
        let (due, mut out) = (detector.due_index().unwrap(), Report::default());
        detector.advance("d", due - 1, &mut out);
        assert_eq!(out.anomalies, []);
        detector.advance("d", due, &mut out);
        assert_eq!(out.anomalies[0].kind, AnomalyKind::Silence);
        assert_eq!(out.anomalies[0].detected_at, due as f64 * 300.0);
        let mut visits = 0;
        while let Some(next) = detector.due_index().filter(|&next| next < due + 365 * 288) {
            detector.advance("d", next, &mut out);
            visits += 1;
        }
        // One for each half-hour of two weeks, and ever fewer after that.
        assert!(visits < 48 * 14 + 50, "{visits}");
        assert!(out.anomalies.len() == 1 && out.anomalies[0].ended_at.is_none());
    }
}

#[test]
fn skipped_steps_raise_no_alarm_and_teach_nothing() {
    let steps = Traffic::new(500.0, 9.0, 1).steps(scaled(day(8, 6.0), 6.0, 0.0));
    let back = step_index(START + day(8, 12.0), FIVE_MINUTES);
    let (before, after) = steps.split_at(steps.partition_point(|step| step.index < back));
    let (mut detector, mut out) = (taught(before), Report::default());
    detector.skip(back);
    after
        .iter()
        .for_each(|step| detector.close("d", step, &mut out));
    assert_eq!(out.anomalies, []);
    let first = &out.rows[0].row;
    assert!(
        (first.observed / first.expected - 1.0).abs() < 0.3,
        "{first:?}"
    );
}

#[test]
fn a_gap_of_decades_takes_few_runs() {
    let step = Duration::from_secs(1);
    let traffic = Traffic {
        step,
        ..Traffic::new(100.0, 0.01, 1)
    };
    let (mut detector, mut out) = (Detector::new(step), Report::without_rows());
    traffic
        .steps(|_, _| {})
        .iter()
        .for_each(|step| detector.close("d", step, &mut out));
    let mut out = Report::default();
    detector.advance("d", 4_000_000_000, &mut out);
    assert!(out.rows.len() < 800, "{}", out.rows.len());
    assert!(detector.encode().len() < 500);
}

#[test]
fn a_quiet_model_is_small_and_the_largest_is_bounded() {
    for daily in [1.0, 20.0] {
        let quiet = taught(&Traffic::new(daily / 288.0, 30.0, 1).steps(|_, _| {}));
        assert!(quiet.encode().len() <= 120, "{}", quiet.encode().len());
    }
    // Long names, more bins than are tracked, and more episodes than are remembered.
    let mut steps = Traffic::new(1e4, 9.0, 1).steps(|_, _| {});
    for (number, step) in steps.iter_mut().enumerate() {
        let is_spike = number > 1_000 && number % 101 == 0;
        step.total *= if is_spike {
            4f64.powi(number as i32 / 101 - 8)
        } else {
            1.0
        };
        step.bins = (0..20)
            .map(|bin| (format!("{bin:040}"), step.total / 20.0))
            .collect();
    }
    let busy = taught(&steps).encode().len();
    assert!((3_000..=3_500).contains(&busy), "{busy}");
}

#[test]
fn a_heavy_bin_is_named_however_late_it_comes() {
    let mut step = Step::new(0);
    for number in 0..3_000 {
        let is_late = number > 2_000 && number % 4 == 0;
        let bin = if is_late {
            "late".to_owned()
        } else {
            (number % 500).to_string()
        };
        step.add(FIVE_MINUTES, 1.0, &bin, 1.0);
    }
    assert_eq!((step.total, step.bins.len()), (3_000.0, STEP_BINS));
    assert!(step.bins.contains(&("late".to_owned(), 249.0)));
}

#[test]
fn damaged_bytes_and_extreme_counts_cause_no_panic() {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let steps = eventful(50.0);
    let spiking = steps
        .iter()
        .position(|step| step.last_at > START + day(3, 12.5));
    let (before, after) = steps.split_at(spiking.unwrap());
    let bytes = taught(before).encode();
    assert!((0..bytes.len()).all(|length| Detector::decode(&bytes[..length]).is_none()));
    for index in 0..bytes.len() {
        let mut damaged = bytes.clone();
        damaged[index] = rng.random();
        if let Some(mut detector) = Detector::decode(&damaged) {
            after[..6]
                .iter()
                .for_each(|step| detector.close("d", step, &mut Report::default()));
        }
    }

    for first in [1.0, 0.001, 1e20] {
        let (mut detector, mut out) = (Detector::new(FIVE_MINUTES), Report::default());
        let mut index = 0;
        for number in 0..1_000 {
            index += if rng.random_bool(0.05) {
                rng.random_range(1..3_000)
            } else {
                1
            };
            let by = if number == 0 {
                first
            } else {
                10f64.powi(rng.random_range(-3..21))
            };
            let mut step = Step::new(index);
            step.add(
                FIVE_MINUTES,
                index as f64 * 300.0,
                ["a", "b"][number % 2],
                by,
            );
            detector.close("d", &step, &mut out);
            assert_eq!(
                Detector::decode(&detector.encode()).as_ref(),
                Some(&detector)
            );
        }
        let mut numbers = out
            .rows
            .iter()
            .flat_map(|r| [r.row.expected, r.row.low, r.row.high, r.row.score]);
        assert!(numbers.all(f64::is_finite));
    }
}

#[test]
fn whatever_empty_steps_would_report_is_due_in_time() {
    let every = |period: i64, steps: std::ops::Range<i64>| {
        move |index: &i64| steps.contains(&(index % period))
    };
    // A heartbeat, a shop that opens on one day of the week, and a job that is still running.
    for (seconds, has_events, events, until) in [
        (86_400, every(1, 0..1), 1.0, 40),
        (3_600, every(168, 9..17), 100.0, 4 * 168 + 17),
        (3_600, every(168, 5..6), 2_000.0, 3 * 168 + 6),
    ] {
        let length = Duration::from_secs(seconds);
        let (mut detector, mut out) = (Detector::new(length), Report::without_rows());
        for index in (0..until).filter(has_events) {
            let mut step = Step::new(index);
            step.add(length, (index * seconds as i64) as f64, "a", events);
            detector.close("d", &step, &mut out);
        }
        let due = detector.due_index().unwrap();
        let mut out = Report::without_rows();
        detector.advance("d", until + 400, &mut out);
        let silence = out
            .anomalies
            .iter()
            .find(|one| one.kind == AnomalyKind::Silence)
            .unwrap();
        assert!(
            (due * seconds as i64) as f64 <= silence.detected_at,
            "{due}: {silence:?}"
        );
    }
}
