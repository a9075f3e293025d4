//! Labelled real series, and the rules by which anomalies are held against their labels.
//!
//! `FORGETTABLE_TEST_DATA` names a folder with `series/index.csv`, which gives each series its set,
//! its half and its step, and `series/SET/NAME.csv.gz`, whose rows are time, value and label.

use std::fs::{self, File};
use std::io::read_to_string;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use crate::watch::detector::span::{HOUR, WEEK};
use crate::watch::detector::{Anomaly, Detector, Report, Ruling, Step};

pub(super) const SETS: [&str; 3] = ["nab", "ms", "aiops"];

pub(super) struct Event {
    /// The row of its first label.
    pub first: usize,
    /// The rows in which an anomaly is not false, and the last in which it counts as found.
    pub rows: RangeInclusive<usize>,
    deadline: usize,
}

impl Event {
    pub(super) fn is_found_at(&self, row: usize) -> bool {
        self.rows.contains(&row) && row <= self.deadline
    }
}

pub(super) struct Labelled {
    pub set: &'static str,
    pub name: String,
    pub seconds: f64,
    start: f64,
    pub values: Vec<f64>,
    pub events: Vec<Event>,
    /// The rows before this one are for learning, and are not scored.
    pub scored_from: usize,
}

fn folder() -> PathBuf {
    let folder = std::env::var_os("FORGETTABLE_TEST_DATA");
    folder.expect("FORGETTABLE_TEST_DATA is not set").into()
}

/// The rows of a gzipped table whose first columns are numbers.
pub(super) fn table<const COLUMNS: usize>(path: &str) -> Vec<[f64; COLUMNS]> {
    let file = File::open(folder().join(path)).unwrap();
    let text = read_to_string(flate2::read::GzDecoder::new(file)).unwrap();
    let row = |line: &str| {
        let mut cells = line.split(',');
        [(); COLUMNS].map(|()| cells.next().unwrap().parse().unwrap())
    };
    text.lines().skip(1).map(row).collect()
}

/// The series of the half `dev` or `test`, or of `all`.
pub(super) fn load(half: &str) -> Vec<Labelled> {
    let index = fs::read_to_string(folder().join("series/index.csv")).unwrap();
    let entries = index
        .lines()
        .skip(1)
        .map(|line| line.split(',').collect::<Vec<_>>());
    let wanted = entries.filter(|entry| half == entry[2] || half == "all");
    wanted
        .map(|entry| Labelled::read(entry[0], entry[1], entry[3].parse().unwrap()))
        .collect()
}

impl Labelled {
    fn read(set: &str, name: &str, seconds: f64) -> Self {
        let rows = table::<3>(&format!("series/{set}/{name}.csv.gz"));
        let steps = |least: usize, time: f64| least.max((time / seconds) as usize);
        // NAB labels wide windows, which are taken as they are.
        let (pad, delay, most_unscored) = match set {
            "nab" => (0, rows.len(), 750),
            _ => (steps(2, 600.0), steps(6, 1_800.0), steps(0, WEEK)),
        };
        let mut events: Vec<Event> = Vec::new();
        for row in (0..rows.len()).filter(|&row| rows[row][2] > 0.0) {
            let start = row.saturating_sub(pad);
            match events
                .last_mut()
                .filter(|last| start <= last.rows.end() + 1)
            {
                Some(last) => last.rows = *last.rows.start()..=row + pad,
                None => events.push(Event {
                    first: row,
                    rows: start..=row + pad,
                    deadline: row + delay,
                }),
            }
        }
        Self {
            set: SETS.into_iter().find(|known| *known == set).unwrap(),
            name: name.to_owned(),
            seconds,
            start: (rows[0][0] / seconds).floor() * seconds,
            values: rows.iter().map(|row| row[1].max(0.0)).collect(),
            events,
            scored_from: most_unscored.min(rows.len() * 15 / 100),
        }
    }

    pub(super) fn scored_events(&self) -> impl Iterator<Item = &Event> {
        self.events
            .iter()
            .filter(|event| event.first >= self.scored_from)
    }

    pub(super) fn is_false(&self, row: usize) -> bool {
        row >= self.scored_from && !self.is_in_an_event(row)
    }

    fn is_in_an_event(&self, row: usize) -> bool {
        self.events.iter().any(|event| event.rows.contains(&row))
    }
}

/// Watches some series as the bins of one distribution, for so many rows, as `backtest` would with
/// a row at the start of each step. Returns each anomaly with the row that its `detected_at` is in.
pub(super) fn watch(bins: &[&Labelled], rows: usize) -> Vec<(usize, Anomaly)> {
    watch_with(bins, rows, Help::None)
}

/// What a watch is told of the labels.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Help {
    None,
    /// Each anomaly is called real or expected, an hour after its detection.
    Verdicts,
    /// Each event is silenced beforehand, so that it cannot blunt the next.
    Silences,
}

pub(super) fn watch_with(bins: &[&Labelled], rows: usize, help: Help) -> Vec<(usize, Anomaly)> {
    let Labelled { seconds, start, .. } = *bins[0];
    let length = Duration::from_secs_f64(seconds);
    let (mut detector, mut out) = (Detector::new(length), Report::without_rows());
    let row_of = |one: &Anomaly| ((one.detected_at - start) / seconds) as usize;
    if help == Help::Silences {
        let times = |event: &Event| {
            let [from, until] =
                [*event.rows.start(), event.rows.end() + 1].map(|row| start + row as f64 * seconds);
            (from, until)
        };
        detector.set_silences(bins.iter().flat_map(|bin| &bin.events).map(times));
    }
    let mut judged = 0;
    for row in 0..rows {
        let at = start + row as f64 * seconds;
        let mut step = Step::new((at / seconds) as i64);
        for bin in bins.iter().filter(|bin| bin.values[row] > 0.0) {
            step.add(length, at, &bin.name, bin.values[row]);
        }
        detector.close("d", &step, &mut out);
        let now = at + seconds;
        while let Some(due) = out
            .anomalies
            .get(judged)
            .filter(|one| help == Help::Verdicts && one.detected_at + HOUR <= now)
        {
            let is_real = bins.iter().any(|bin| bin.is_in_an_event(row_of(due)));
            detector.rule("d", &Ruling::new(due, now, is_real));
            judged += 1;
        }
    }
    let with_row = |one: Anomaly| (row_of(&one), one);
    out.anomalies.into_iter().map(with_row).collect()
}
