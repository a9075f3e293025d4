//! `backtest`, with no server, and against what the service finds in the same file.

use serde_json::{Value, json};

use crate::command::{Shell, texts};
use crate::support::eventually;
use crate::{NOW, serve};

const FLAGS: &str = "--time-column t --bin-column country --distribution link:{link}";
const START: f64 = NOW - 3.0 * 86_400.0;

/// Two synthetic days of three links. `a` has a flood from one reader in hour 30, `b` is silent in
/// hour 36, and `c` swaps its countries in hour 40.
fn rows() -> Vec<String> {
    let mut rows = Vec::new();
    for minute in 0..2 * 1_440 {
        let (hour, time) = (minute / 60, START + f64::from(minute * 60 + 7));
        let mut add = |link, country, clicks: u32, reader: &str| {
            rows.push(format!("{time},{link},{country},{clicks},{reader}"));
        };
        let (most, least) = (20 + minute * 7 % 5, 2 + minute % 3);
        for link in ["a", "b", "c"]
            .into_iter()
            .filter(|&link| (link, hour) != ("b", 36))
        {
            let is_swapped = (link, hour) == ("c", 40);
            add(link, "US", if is_swapped { least } else { most }, "");
            add(link, "JP", if is_swapped { most } else { least }, "");
        }
        for _ in 0..if hour == 30 { 100 } else { 0 } {
            add("a", "BR", 1, "bot");
        }
    }
    // The log ends just after a step has begun, which is no drop.
    rows.push(format!("{},a,US,1,", START + 2.0 * 86_400.0 + 7.0));
    rows
}

fn write(shell: &Shell, name: &str, rows: &[String]) {
    shell.write(
        name,
        format!("t,link,country,n,reader\n{}\n", rows.join("\n")),
    );
}

fn anomalies(shell: &Shell, line: &str) -> Vec<Value> {
    let found = shell.json(&format!("backtest {line} {FLAGS} --by-column n"));
    found["anomalies"].as_array().unwrap().clone()
}

#[test]
fn faults_are_listed_in_time_order_whatever_the_order_of_the_files() {
    let (shell, mut rows) = (Shell::offline(), rows());
    write(&shell, "all.csv", &rows);
    let found = anomalies(&shell, "all.csv");
    assert_eq!(texts(&found, "kind"), ["spike", "silence", "mix"]);
    assert_eq!(
        texts(&found, "distribution"),
        ["link:a", "link:b", "link:c"]
    );
    assert_eq!(
        found[0]["bins"],
        json!([{"bin": "BR", "observed": 6_000, "expected": 0.0}])
    );
    assert_eq!(found[0]["started_at"], "2026-01-03T16:00:00Z");
    assert_eq!(found[0]["ended_at"], "2026-01-03T17:00:00Z");

    rows.reverse();
    write(&shell, "late.csv", &rows[..9_000]);
    write(&shell, "early.csv", &rows[9_000..]);
    assert_eq!(anomalies(&shell, "late.csv early.csv"), found);
    assert_eq!(anomalies(&shell, "all.csv --kind mix,silence"), found[1..]);
    assert_eq!(
        anomalies(&shell, "all.csv --once-per 1h --actor-column reader"),
        found[1..]
    );

    let ran = shell.run(&format!("backtest all.csv {FLAGS} --by-column n"));
    assert!(
        ran.ok().contains("BR 6000 (0)") && ran.ok().contains("3 anomalies in 3 distributions"),
        "{ran:?}"
    );
}

#[test]
fn a_backfill_gives_the_same_anomalies() {
    let (server, shell) = serve();
    write(&shell, "all.csv", &rows());
    for link in ["a", "b", "c"] {
        shell.run(&format!("policy link:{link} --watch 5m")).ok();
    }
    shell
        .run(&format!("ingest all.csv {FLAGS} --by-column n"))
        .ok();
    let expected = anomalies(&shell, "all.csv");
    eventually("the service lists the same", || {
        let listed = server.get("/v1/anomalies?since=0").ok();
        let listed = listed["anomalies"].as_array().unwrap();
        (listed.len() == 3 && expected.iter().all(|anomaly| listed.contains(anomaly))).then_some(())
    });
}

#[test]
fn a_link_that_stops_for_good_is_an_unfinished_silence() {
    let (shell, mut rows) = (Shell::offline(), rows());
    write(&shell, "whole.csv", &rows);
    let whole = anomalies(&shell, "whole.csv");
    assert_eq!(anomalies(&shell, "whole.csv --to-end"), whole);

    let hour_36 = (START + 36.0 * 3_600.0).to_string();
    rows.retain(|row| !row.contains(",b,") || *row < hour_36);
    write(&shell, "cut.csv", &rows);
    let found = anomalies(&shell, "cut.csv");
    assert_eq!(texts(&found, "id"), texts(&whole, "id"));
    assert_eq!(
        json!([whole[1]["ended"], whole[1]["unfinished"]]),
        json!(["recovered", false])
    );
    assert_eq!(
        json!([found[1]["ended"], found[1]["unfinished"]]),
        json!([null, true])
    );
    let ran = shell.run(&format!("backtest cut.csv {FLAGS} --by-column n"));
    assert!(ran.ok().contains("unfinished"), "{ran:?}");
}

#[test]
fn one_row_with_a_mistyped_year_makes_no_silence() {
    let (shell, mut rows) = (Shell::offline(), rows());
    write(&shell, "whole.csv", &rows);
    rows.push("7000000000,a,US,1,".to_owned());
    write(&shell, "typo.csv", &rows);
    assert_eq!(
        anomalies(&shell, "typo.csv"),
        anomalies(&shell, "whole.csv")
    );
}

#[test]
fn totals_that_are_further_apart_than_the_step_get_a_note_with_one_that_fits() {
    let shell = Shell::offline();
    for (apart, fitting) in [(900, "15m"), (7_200, "2h"), (86_400, "1d"), (604_800, "7d")] {
        // Two series, at times that wander a little.
        let rows = (0..80).map(|row| {
            let at = 1_600_000_000 + row / 2 * apart + row / 2 % 2 * (apart / 86_400);
            format!("{at},{},100\n", row % 2)
        });
        shell.write("totals.csv", format!("t,s,n\n{}", rows.collect::<String>()));
        let line = "backtest totals.csv --time-column t --by-column n --count {s}=all";
        shell.run(line).says(0, &[&format!("--step {fitting}")]);
        let fitted = shell.run(&format!("{line} --step {fitting}"));
        assert!(!fitted.stderr.contains("apart"), "{fitted:?}");
    }
}

#[test]
fn a_table_of_totals_needs_no_bin_or_name_and_may_hold_zeros() {
    let shell = Shell::offline();
    let total = |row| if row == 500 { 90 } else { row % 3 };
    let rows: Vec<_> = (0..600)
        .map(|row| format!("{},{}\n", START + f64::from(row) * 300.0, total(row)))
        .collect();
    shell.write("totals.csv", format!("t,n\n{}", rows.concat()));
    let ran = shell.run("backtest totals.csv --time-column t --by-column n --strict --json");
    assert_eq!(
        texts(ran.json()["anomalies"].as_array().unwrap(), "detected_at"),
        ["2026-01-04T03:40:00Z"]
    );
    assert_eq!(ran.stderr, "");
}

#[test]
fn it_says_why_it_could_find_nothing() {
    let shell = Shell::offline();
    write(&shell, "hour.csv", &rows()[..360]);
    let run = |flags: &str| shell.run(&format!("backtest hour.csv --time-column t {flags}"));
    run("").says(0, &["1 of 1 distribution", "still learning"]);
    run("--step 500ms").says(2, &["--step"]);
    run("--step 8d").says(2, &["--step"]);
    run("--once-per 1h").says(2, &["--actor-column"]);
}
