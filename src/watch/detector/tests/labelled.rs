//! The detector's scores on real series, which docs/explanation/detector-quality.md reports.
//!
//! They are for the half `dev`, on which the constants were chosen. `FORGETTABLE_TEST_HALF=test`
//! scores the other, which is worth less each time that it is looked at.

use super::real::{Help, Labelled, SETS, load, table, watch, watch_with};
use super::{FIVE_MINUTES, anomalies, false_alarms, planted};
use crate::watch::detector::span::{DAY, HOUR, WEEK};
use crate::watch::detector::tuning::{TRIED, TUNING, Tuning};
use crate::watch::detector::{Step, step_index};

fn half() -> Vec<Labelled> {
    load(&std::env::var("FORGETTABLE_TEST_HALF").unwrap_or("dev".into()))
}

#[derive(Clone, Copy, Debug, Default)]
struct Tally {
    events: f64,
    found: f64,
    false_alarms: f64,
}

impl Tally {
    fn add_event(&mut self, is_found: bool) {
        self.events += 1.0;
        self.found += f64::from(is_found);
    }

    fn recall(&self) -> f64 {
        self.found / self.events
    }

    fn f1(&self) -> f64 {
        2.0 * self.found / (self.events + self.found + self.false_alarms)
    }
}

#[derive(Default)]
struct Scores {
    sets: [Tally; SETS.len()],
    days: f64,
    /// The events with none in the week before them, and those with three or more.
    after_none: Tally,
    after_three: Tally,
}

impl Scores {
    fn of(all: &[Labelled]) -> Self {
        Self::with(all, Help::None)
    }

    fn with(all: &[Labelled], help: Help) -> Self {
        let mut scores = Self::default();
        for series in all {
            let found = watch_with(&[series], series.values.len(), help);
            let tally = &mut scores.sets[SETS.iter().position(|set| *set == series.set).unwrap()];
            tally.false_alarms += found.iter().filter(|one| series.is_false(one.0)).count() as f64;
            for event in series.scored_events() {
                let is_found = found.iter().any(|one| event.is_found_at(one.0));
                tally.add_event(is_found);
                let week =
                    event.first.saturating_sub((WEEK / series.seconds) as usize)..event.first;
                match series
                    .events
                    .iter()
                    .filter(|other| week.contains(&other.first))
                    .count()
                {
                    0 => scores.after_none.add_event(is_found),
                    1 | 2 => {}
                    _ => scores.after_three.add_event(is_found),
                }
            }
            scores.days += (series.values.len() - series.scored_from) as f64 * series.seconds / DAY;
        }
        scores
    }

    fn mean_f1(&self) -> f64 {
        self.sets.iter().map(Tally::f1).sum::<f64>() / SETS.len() as f64
    }

    /// In 100 days.
    fn false_alarms(&self) -> f64 {
        100.0 * self.sets.iter().map(|set| set.false_alarms).sum::<f64>() / self.days
    }
}

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn most_events_are_found_with_few_false_alarms() {
    let all = half();
    let scores = Scores::of(&all);
    for (name, tally) in SETS.iter().zip(scores.sets) {
        println!("{name}: F1 {:.3}, {tally:?}", tally.f1());
    }
    let (f1, false_alarms) = (scores.mean_f1(), scores.false_alarms());
    println!("mean F1 {f1:.3}, with {false_alarms:.1} false alarms in 100 days");
    let [fresh, repeats] = [scores.after_none, scores.after_three].map(|tally| tally.recall());
    println!("recall {repeats:.2} after three events in a week, and {fresh:.2} after none");
    // Series with many events may be harder in any case. This compares the same events.
    let unblunted = Scores::with(&all, Help::Silences).after_three.recall();
    println!("recall {unblunted:.2} of those after three, if no earlier event is learned");
    if std::env::var_os("FORGETTABLE_TEST_ABLATE").is_some() {
        print_each_constant_halved_and_doubled(&all);
    }
    assert!(f1 >= 0.5 && false_alarms <= 12.0);
    assert!(repeats >= 0.85 * fresh);
}

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn verdicts_given_an_hour_later_raise_the_score() {
    let all = half();
    let [without, with] = [Help::None, Help::Verdicts].map(|help| Scores::with(&all, help));
    for (name, scores) in [("without", &without), ("with", &with)] {
        let (sets, f1, false_alarms) = (
            scores.sets.map(|set| set.f1()),
            scores.mean_f1(),
            scores.false_alarms(),
        );
        let found: f64 = scores.sets.iter().map(|set| set.found).sum();
        println!(
            "{name} verdicts: mean F1 {f1:.3} {sets:.3?}, {found} found, {false_alarms:.1} false alarms in 100 days"
        );
    }
    assert!(with.mean_f1() > without.mean_f1());
}

fn print_each_constant_halved_and_doubled(all: &[Labelled]) {
    macro_rules! constants {
        ($($name:ident),+) => {{
            // A constant that is missing from the list does not compile.
            let Tuning { $($name: _),+ } = TUNING;
            [$((stringify!($name), (|tuning| &mut tuning.$name) as fn(&mut Tuning) -> &mut f64)),+]
        }};
    }
    let constants = constants!(
        margin,
        jump_steps,
        shift_steps,
        roughness,
        allowance,
        least_share,
        least_height,
        least_events,
        peak_days,
        storm,
        level_memory,
        rounds,
        drift_memory,
        lasting
    );
    println!(
        "constant, factor: F1, false alarms; synthetic false alarms, share of planted faults found"
    );
    for (name, constant) in constants {
        for factor in [0.5, 2.0] {
            let mut tuning = TUNING;
            *constant(&mut tuning) *= factor;
            TRIED.set(Box::leak(Box::new(tuning)));
            let (scores, planted) = (Scores::of(all), planted::found(6));
            let share = planted.as_flattened().iter().sum::<usize>() as f64
                / (6 * planted.as_flattened().len()) as f64;
            let [_, steady] = false_alarms::in_100_days(300, 3, |_, _| {});
            println!(
                "{name}, {factor}: {:.2}, {:.1}; {steady:.1}, {share:.2}",
                scores.mean_f1(),
                scores.false_alarms()
            );
        }
    }
}

/// The tweets, each family of Microsoft's, and those of AIOps in groups of 8.
fn groups(all: &[Labelled]) -> Vec<Vec<&Labelled>> {
    let families = [
        "Twitter", "app1", "app2", "purchase", "ingress", "outbound", "mongo",
    ];
    let family = |start| {
        all.iter()
            .filter(|one| one.name.starts_with(start))
            .collect()
    };
    let by_minute: Vec<_> = all
        .iter()
        .filter(|one| one.set == "aiops" && one.seconds == 60.0)
        .collect();
    families
        .into_iter()
        .map(family)
        .chain(by_minute.chunks(8).map(Vec::from))
        .collect()
}

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn series_that_are_bins_of_one_distribution_are_named_as_often_as_they_are_found_alone() {
    let all = half();
    let (mut alone, mut named) = (
        [Tally::default(); SETS.len()],
        [Tally::default(); SETS.len()],
    );
    for mut group in groups(&all) {
        // One short series would cut off the others.
        let longest = group.iter().map(|one| one.values.len()).max().unwrap();
        group.retain(|one| one.values.len() >= longest / 2);
        let rows = group.iter().map(|one| one.values.len()).min().unwrap();
        let set = SETS.iter().position(|set| *set == group[0].set).unwrap();
        let together = watch(&group, rows);
        let is_false = |row: usize| group.iter().all(|series| series.is_false(row));
        named[set].false_alarms += together.iter().filter(|one| is_false(one.0)).count() as f64;
        for series in &group {
            let own = watch(&[series], rows);
            alone[set].false_alarms +=
                own.iter().filter(|one| series.is_false(one.0)).count() as f64;
            let naming = together
                .iter()
                .filter(|one| one.1.bins.iter().any(|bin| bin.bin == series.name));
            for event in series.scored_events().filter(|event| event.first < rows) {
                alone[set].add_event(own.iter().any(|one| event.is_found_at(one.0)));
                named[set].add_event(naming.clone().any(|one| event.is_found_at(one.0)));
            }
        }
    }
    for (index, set) in SETS.iter().enumerate() {
        println!(
            "{set}: as bins {:?}, alone {:?}",
            named[index], alone[index]
        );
    }
    let found = |tallies: [Tally; 3]| tallies.iter().map(|tally| tally.found).sum::<f64>();
    assert!(found(named) >= 0.9 * found(alone));
}

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn the_blizzard_that_closed_new_yorks_airports_is_found() {
    const FEBRUARY_8_NOON: f64 = 1_360_342_800.0;
    let mut times: Vec<_> = table::<1>("flights.csv.gz")
        .into_iter()
        .map(|row| row[0])
        .collect();
    times.sort_by(f64::total_cmp);
    for length in [FIVE_MINUTES, 12 * FIVE_MINUTES] {
        let steps = times
            .chunk_by(|a, b| step_index(*a, length) == step_index(*b, length))
            .map(|times| {
                let mut step = Step::new(step_index(times[0], length));
                times
                    .iter()
                    .for_each(|&at| step.add(length, at, "all", 1.0));
                step
            });
        let found = anomalies(length, &steps.collect::<Vec<_>>());
        let blizzard = found
            .iter()
            .find(|one| one.detected_at > FEBRUARY_8_NOON - 6.0 * HOUR)
            .unwrap();
        println!(
            "steps of {length:?}: {} anomalies in the year, among them {blizzard:?}",
            found.len()
        );
        assert!(blizzard.detected_at < FEBRUARY_8_NOON + 8.0 * HOUR);
        assert!(blizzard.observed < blizzard.expected / 2.0);
    }
}
