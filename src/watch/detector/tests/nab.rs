//! The standard score of the Numenta Anomaly Benchmark, and how much it owes to each constant.
//!
//! `FORGETTABLE_TEST_DATA` names a folder whose `nab/` has six of the series, gzipped, and
//! `windows.json`. `FORGETTABLE_TEST_NAB` may name a checkout of NAB, for the other real series.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::read_to_string;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::anomalies;
use crate::watch::detector::tuning::{TRIED, TUNING, Tuning};
use crate::watch::detector::{Step, step_index};

struct Series {
    name: String,
    times: Vec<f64>,
    step: Duration,
    steps: Vec<Step>,
    /// The first and the last row of each labelled window.
    windows: Vec<(usize, usize)>,
}

fn time(text: &str) -> f64 {
    let time: jiff::Timestamp = format!("{}Z", &text[..19]).parse().unwrap();
    time.as_second() as f64
}

fn labels(path: &Path) -> BTreeMap<String, Vec<[String; 2]>> {
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

impl Series {
    /// The step is the median time between rows, and each value is a count.
    fn new(name: &str, csv: &str, windows: &[[String; 2]]) -> Self {
        let rows = csv
            .lines()
            .skip(1)
            .map(|line| line.split_once(',').unwrap());
        let mut rows: Vec<(f64, f64)> = rows
            .map(|(at, value)| (time(at), value.trim().parse().unwrap()))
            .collect();
        rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        let times: Vec<_> = rows.iter().map(|row| row.0).collect();
        let mut gaps: Vec<_> = times
            .windows(2)
            .map(|pair| (pair[1] - pair[0]) as u64)
            .collect();
        gaps.sort_unstable();
        let step = Duration::from_secs(gaps[gaps.len() / 2]);
        let mut steps: Vec<Step> = Vec::new();
        for (at, value) in rows.into_iter().filter(|row| row.1 > 0.0) {
            if steps
                .last()
                .is_none_or(|last| last.index < step_index(at, step))
            {
                steps.push(Step::new(step_index(at, step)));
            }
            steps.last_mut().unwrap().add(step, at, "all", value);
        }
        let row = |text: &str| times.partition_point(|&at| at < time(text));
        Self {
            name: name.to_owned(),
            windows: windows
                .iter()
                .map(|[from, to]| (row(from), row(to)))
                .collect(),
            times,
            step,
            steps,
        }
    }

    /// An anomaly is one detection, at the first row that is not before its `detected_at`.
    fn tally(&self, tuning: &'static Tuning) -> Tally {
        let sigmoid = |y: f64| {
            if y > 3.0 {
                -1.0
            } else {
                2.0 / (1.0 + (5.0 * y).exp()) - 1.0
            }
        };
        let probation = (self.times.len() * 15 / 100).min(750);
        TRIED.set(tuning);
        let anomalies = anomalies(self.step, &self.steps);
        let rows = anomalies
            .iter()
            .map(|a| self.times.partition_point(|&at| at < a.detected_at));
        let rows: Vec<_> = rows.filter(|&row| row >= probation).collect();
        let mut tally = Tally::default();
        for &(first, last) in self.windows.iter().filter(|window| window.1 >= probation) {
            let hit = rows.iter().find(|row| (first..=last).contains(row));
            let position = |row: &usize| -((last + 1 - row) as f64) / (last + 1 - first) as f64;
            tally.sum += hit.map_or(-1.0, |row| sigmoid(position(row)) / sigmoid(-1.0));
            tally.windows += 1;
            tally.found += usize::from(hit.is_some());
        }
        for &row in &rows {
            let before = self.windows.iter().rfind(|window| window.0 <= row);
            if before.is_none_or(|window| window.1 < row) {
                let past =
                    |&(first, last): &(usize, usize)| (row - last) as f64 / (last - first) as f64;
                tally.sum += 0.11 * before.map_or(-1.0, |window| sigmoid(past(window)));
                tally.outside += 1;
            }
        }
        tally
    }
}

#[derive(Debug, Default)]
struct Tally {
    sum: f64,
    windows: usize,
    found: usize,
    outside: usize,
}

impl Tally {
    fn of(set: &[Series], tuning: &'static Tuning) -> Self {
        set.iter()
            .map(|series| series.tally(tuning))
            .fold(Self::default(), |a, b| Self {
                sum: a.sum + b.sum,
                windows: a.windows + b.windows,
                found: a.found + b.found,
                outside: a.outside + b.outside,
            })
    }

    fn score(&self) -> f64 {
        100.0 * (self.sum + self.windows as f64) / (2 * self.windows) as f64
    }
}

/// The sets of series, by name. The constants were chosen on the first two, so keep from looking
/// at the others when you change one.
fn sets() -> Vec<(&'static str, Vec<Series>)> {
    let data = std::env::var_os("FORGETTABLE_TEST_DATA").expect("FORGETTABLE_TEST_DATA is not set");
    let folder = PathBuf::from(data).join("nab");
    let given = labels(&folder.join("windows.json"));
    let six = given.iter().map(|(name, windows)| {
        let file = File::open(folder.join(format!("{name}.gz"))).unwrap();
        Series::new(
            name,
            &read_to_string(flate2::read::GzDecoder::new(file)).unwrap(),
            windows,
        )
    });
    let mut sets = vec![("the six", six.collect())];
    if let Some(root) = std::env::var_os("FORGETTABLE_TEST_NAB").map(PathBuf::from) {
        let mut all = labels(&root.join("labels/combined_windows.json"));
        all.retain(|path, _| {
            path.starts_with("real") && !given.keys().any(|name| path.ends_with(name))
        });
        let all = all.iter().map(|(path, windows)| {
            Series::new(
                path,
                &fs::read_to_string(root.join("data").join(path)).unwrap(),
                windows,
            )
        });
        let (tweets, others): (Vec<_>, Vec<_>) =
            all.partition(|series| series.name.contains("Twitter"));
        let mut is_odd = false;
        let (odd, even) = others.into_iter().partition(|_| {
            is_odd = !is_odd;
            is_odd
        });
        sets.extend([
            ("odd metrics", odd),
            ("other tweets", tweets),
            ("even metrics", even),
        ]);
    }
    sets
}

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn the_standard_score_beats_the_leader() {
    let sets = sets();
    for (name, set) in &sets {
        for series in set {
            let Tally {
                found,
                windows,
                outside,
                ..
            } = series.tally(&TUNING);
            println!(
                "  {}: {found} of {windows} windows, {outside} outside",
                series.name
            );
        }
        let tally = Tally::of(set, &TUNING);
        println!("{name}: {:.1}, {tally:.1?}", tally.score());
    }
    assert!(Tally::of(&sets[0].1, &TUNING).score() > 83.4);
}

/// Prints the table in docs/explanation/detector-quality.md.
#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn the_score_with_each_constant_halved_and_doubled() {
    macro_rules! constants {
        ($($name:ident),+) => {{
            // This fails to compile if a constant is left out.
            let Tuning { $($name: _),+ } = TUNING;
            [$((stringify!($name), (|tuning| &mut tuning.$name) as fn(&mut Tuning) -> &mut f64)),+]
        }};
    }
    let constants = constants!(
        deviations,
        own_deviations,
        allowance,
        clip,
        most_raise,
        short_window,
        long_window,
        level_half_life,
        rounds,
        noise_steps,
        unseen_cycle,
        raise,
        raise_half_life,
        hold,
        calm_steps,
        lasting,
        learning_steps,
        least_clumping,
        prior_clump,
        prior_events,
        noise_events,
        level_clumps,
        first_day_memory,
        silence_doubt,
        large_habit,
        leeway,
        brief_steps,
        recent,
        busy_events,
        crowding
    );
    let sets = sets();
    for (name, set) in &sets {
        print!("| {name}: {:.1} ", Tally::of(set, &TUNING).score());
    }
    println!("|");
    let mut of_six = Vec::new();
    for (name, constant) in constants {
        let tunings = [0.5, 2.0].map(|factor| {
            let tuning = Box::leak(Box::new(TUNING));
            *constant(tuning) *= factor;
            &*tuning
        });
        let scores = sets
            .iter()
            .map(|(_, set)| tunings.map(|tuning| Tally::of(set, tuning).score()));
        let scores: Vec<_> = scores.collect();
        let cells = scores
            .iter()
            .map(|[half, double]| format!(" {half:.1}, {double:.1} |"));
        println!("| {name:16} |{}", cells.collect::<String>());
        of_six.extend(scores[0]);
    }
    // The score must not hang on exact values: most changes leave it above that of Numenta's HTM.
    of_six.sort_by(f64::total_cmp);
    assert!(of_six[of_six.len() / 4] > 72.4);
}
