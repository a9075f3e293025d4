//! The commands and `curl` on third parties' data, against answers worked out from the files.
//!
//! FORGETTABLE_TEST_DATA names a folder that holds `usagov-clicks.jsonl` (an hour of bitly's
//! clicks on .gov links), `earthquakes.csv` (30 days, from the USGS), `youtube/*.csv` (the
//! trending videos of eight regions), `access.log.gz` (Elastic's sample of an Apache log),
//! `wikipedia-edits.jsonl.gz` (a day of edits, from Apache Druid's sample) and `movietweetings/`
//! (`events.csv.gz` and `items.csv`, from Simon Dooms's MovieTweetings 100K).
//! Run them with `cargo test --test real_data -- --ignored`.

#[path = "cli/command.rs"]
pub mod command;
pub mod support;

use std::collections::HashSet;
use std::path::PathBuf;
use std::process::Command;

use command::{Shell, feed_ids, serve_at, texts};
use serde_json::Value;

const LAST_CLICK: f64 = 1_331_926_849.0;
/// 2021-07-10T20:32:43.470Z
const LAST_EARTHQUAKE: f64 = 1_625_949_163.47;
const REGIONS: [&str; 8] = ["BR", "DE", "FR", "GB", "IN", "JP", "KR", "US"];
const VIDEO_COLUMNS: &str =
    "--id-column video_id --category-column categoryId --score-column view_count";
const UNWATCHED: &str = "m7RFYE7kijY";

/// A file's path, quoted for [`Shell`].
fn data(name: &str) -> String {
    let folder =
        std::env::var_os("FORGETTABLE_TEST_DATA").expect("FORGETTABLE_TEST_DATA is not set");
    format!(
        "'{}'",
        PathBuf::from(folder)
            .join(name)
            .canonicalize()
            .unwrap()
            .display()
    )
}

fn video_files() -> [String; 8] {
    REGIONS.map(|region| data(&format!("youtube/{region}.csv")))
}

fn curl(shell: &Shell, path: &str) -> Value {
    let url = format!("{}/v1/{path}", shell.url);
    let output = Command::new("curl")
        .args(["-sSf", "--noproxy", "*", &url])
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Checks the largest bins, in order, and the total, as both `show` and `curl` give them.
#[track_caller]
fn assert_top(shell: &Shell, name: &str, top: &[(&str, f64)], total: f64, tolerance: f64) {
    let near =
        |value: &Value, expected: f64| (value.as_f64().unwrap() - expected).abs() <= tolerance;
    for read in [
        shell.json(&format!("show {name}")),
        curl(shell, &format!("distributions/{name}")),
    ] {
        assert!(near(&read["z"], total), "{}", read["z"]);
        for (index, (bin, count)) in top.iter().enumerate() {
            let found = &read["bins"][index];
            assert!(
                found["bin"] == *bin && near(&found["count"], *count),
                "{found}"
            );
        }
    }
}

/// Half of the last decimal to which the answers are known.
const ROUNDING: f64 = 0.005;
/// Without `prune` the floor of 1 would add to the total.
const EXACT: &str = "--decay expected --prune";

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn clicks_by_country() {
    let (_server, shell) = serve_at(LAST_CLICK);
    let ingest = format!(
        "ingest {} --bin-column c --time-column t --distribution",
        data("usagov-clicks.jsonl")
    );
    shell.run("policy all --half-life never").ok();
    let ran = shell.run(&format!("{ingest} all --strict"));
    assert_eq!(
        ran.says(0, &["641 rows"]).stdout,
        "counted 2919 events in all\n"
    );
    assert_top(
        &shell,
        "all",
        &[("US", 2305.0), ("GB", 74.0), ("CA", 60.0)],
        2919.0,
        0.0,
    );
    assert_eq!(curl(&shell, "distributions/all")["bin_count"], 71);

    shell
        .run(&format!("policy recent --half-life 10m {EXACT}"))
        .ok();
    shell.run(&format!("{ingest} recent")).ok();
    let top = [("US", 484.01), ("GB", 14.35), ("ES", 9.59), ("CA", 9.39)];
    assert_top(&shell, "recent", &top, 597.99, ROUNDING);
}

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn earthquakes_by_network() {
    let (_server, shell) = serve_at(LAST_EARTHQUAKE);
    let ingest = format!(
        "ingest {} --bin-column net --time-column time --distribution",
        data("earthquakes.csv")
    );
    shell.run("policy all --half-life never").ok();
    shell
        .run(&format!("policy week --half-life 7d {EXACT}"))
        .ok();
    shell
        .run(&format!(
            "policy day --half-life 1d --baseline-half-life 7d {EXACT}"
        ))
        .ok();
    for name in ["all", "week", "day"] {
        assert_eq!(
            shell.run(&format!("{ingest} {name}")).says(0, &[]).stderr,
            ""
        );
    }
    assert_top(
        &shell,
        "all",
        &[("ci", 2506.0), ("nc", 1864.0), ("ak", 1578.0)],
        11_842.0,
        0.0,
    );
    let week = [
        ("nc", 654.60),
        ("ci", 617.26),
        ("ak", 521.90),
        ("nn", 462.66),
    ];
    assert_top(&shell, "week", &week, 3711.55, ROUNDING);
    let day = [("nn", 195.93), ("nc", 146.27), ("ci", 78.94), ("ak", 77.51)];
    assert_top(&shell, "day", &day, 657.23, ROUNDING);

    for trending in [
        shell.json("trending day"),
        shell.json("trending day --to week"),
        curl(&shell, "distributions/day/trending"),
    ] {
        assert_eq!(trending["bins"][0]["bin"], "nn");
    }
}

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn earthquakes_shifted_to_a_later_day() {
    let (_server, shell) = serve_at(LAST_EARTHQUAKE + 1e8);
    shell
        .run(&format!("policy week --half-life 7d {EXACT}"))
        .ok();
    let file = data("earthquakes.csv");
    shell
        .run(&format!(
            "ingest {file} --bin-column net --time-column time --distribution week --shift-to-now"
        ))
        .ok();
    // The command's own clock runs on while the server's stands: a minute adds 0.26 to the total.
    assert_top(
        &shell,
        "week",
        &[("nc", 654.60), ("ci", 617.26)],
        3711.55,
        0.3,
    );
}

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn videos_make_fresh_feeds_in_the_shares_of_a_decayed_distribution() {
    let (_server, shell) = serve_at(LAST_CLICK);
    let loaded = shell.run(&format!(
        "catalog load videos {} {VIDEO_COLUMNS} --strict",
        video_files().join(" ")
    ));
    assert_eq!(
        loaded.ok(),
        "loaded 1311 items into videos (166 rows repeated an id)\n"
    );
    assert_eq!(
        curl(&shell, "catalogs/videos")["categories"]
            .as_array()
            .unwrap()
            .len(),
        16
    );

    // After decay these are 2,000, 1,000 and 1,000. The 13 other categories count 1 each.
    shell.run("policy taste --half-life 1h").ok();
    for (category, clicks, hours_ago) in [(10, 16_000, 3.0), (17, 2_000, 1.0), (24, 1_000, 0.0)] {
        shell
            .run(&format!(
                "incr taste {category} --by {clicks} --at {}",
                LAST_CLICK - hours_ago * 3_600.0
            ))
            .ok();
    }
    let mut categories = Vec::new();
    for seed in 0..100 {
        let feed = curl(
            &shell,
            &format!("catalogs/videos/feed?distribution=taste&seed={seed}"),
        );
        categories.extend(texts(feed["items"].as_array().unwrap(), "category"));
    }
    assert_eq!(categories.len(), 2_400);
    for (category, weight) in [("10", 2_000.0), ("17", 1_000.0), ("24", 1_000.0)] {
        let share: f64 = weight / 4_013.0;
        let drawn = categories.iter().filter(|drawn| *drawn == category).count() as f64;
        // Four standard deviations: a false-alarm rate of 2e-4 over the three.
        let tolerance = 4.0 * (2_400.0 * share * (1.0 - share)).sqrt();
        assert!(
            (drawn - 2_400.0 * share).abs() < tolerance,
            "{category}: {drawn}"
        );
    }

    let mut feeds = HashSet::new();
    for _ in 0..20 {
        let mut ids = feed_ids(&shell.json("feed videos --distribution taste"));
        ids.sort();
        ids.dedup();
        assert!(ids.len() == 24 && feeds.insert(ids));
    }
}

/// The report on the last fifth of a log whose items have titles.
fn evaluate(log: &str, flags: &str) -> Value {
    let [events, items] = ["events.csv.gz", "items.csv"].map(|name| data(&format!("{log}/{name}")));
    Shell::offline().json(&format!(
        "evaluate {events} --item-column item --viewer-column user --time-column time \
         --items {items} --text-column title {flags}"
    ))
}

/// The feed's hit rate in per cent, once it is checked to be above each rival's.
fn hit_rate(report: &Value) -> f64 {
    let rates =
        ["feed", "best_popular", "item_knn"].map(|list| report[list]["hit_rate"].as_f64().unwrap());
    assert!(rates[0] > rates[1].max(rates[2]), "{report}");
    100.0 * rates[0]
}

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn feeds_of_films_beat_their_rivals() {
    let genres = "--category-column genres --category-separator '|'";
    let [top, drawn] = ["top", "draw"]
        .map(|order| evaluate("movietweetings", &format!("{genres} --order {order}")));
    assert!(
        hit_rate(&top) >= 32.5 && hit_rate(&drawn) >= 30.7,
        "{top}, {drawn}"
    );
    assert!(
        drawn["feed"]["items_shown"].as_u64() >= Some(9_779),
        "{drawn}"
    );
}

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn feeds_of_a_shop_beat_their_rivals() {
    for (flags, least) in [
        ("--order top", 18.2),
        ("", 17.2),
        ("--order top --repeat", 41.0),
    ] {
        let report = evaluate("retail", flags);
        assert!(hit_rate(&report) >= least, "{report}");
    }
}

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn videos_go_through_sqlite_to_pages_that_never_repeat() {
    let (_server, shell) = serve_at(LAST_CLICK);
    let every_row = format!(
        "sample {} --score-column view_count -k 2000",
        video_files().join(" ")
    );
    let watched = shell.run(&every_row).json_lines();
    assert_eq!(watched.len(), 1_476);

    // SQLite's own shell reads the files, so this does not rest on our reader.
    let mut import = Command::new("sqlite3");
    import.arg(shell.path("site.db"));
    for (index, file) in video_files().iter().enumerate() {
        import.arg(format!(
            ".import --csv --skip {} {file} trending",
            index.min(1)
        ));
    }
    assert!(import.status().expect("sqlite3 is not installed").success());
    let source = "--sqlite site.db --query 'SELECT * FROM trending'";
    assert_eq!(
        shell.json(&format!("catalog load videos {source} {VIDEO_COLUMNS}"))["items"],
        1_311
    );
    shell.run("incr taste 10 --by 100").ok();

    let mut served = HashSet::new();
    for page in 0..56 {
        let ids = feed_ids(&shell.json("feed videos --distribution taste --viewer ann"));
        assert_eq!(ids.len(), 1_310_usize.saturating_sub(page * 24).min(24));
        assert!(ids.into_iter().all(|id| served.insert(id)));
    }
    assert!(!served.contains(UNWATCHED) && served.iter().any(|id| id.starts_with('-')));
    assert_eq!(served, texts(&watched, "video_id").into_iter().collect());

    let sample = shell.run(&format!(
        "sample {source} --score-column view_count --id-column video_id -k 2000"
    ));
    assert_eq!(sample.json_lines().len(), 1_310);
}

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn an_access_log_by_status_path_and_distinct_client() {
    let (_server, shell) = serve_at(LAST_EARTHQUAKE);
    for policy in ["status", "pages", "visitors --once-per 7d"] {
        shell
            .run(&format!("policy {policy} --half-life never"))
            .ok();
    }
    let ran = shell.run(&format!(
        "ingest {} --format combined --time-column time --actor-column client \
         --count status={{status}} --count pages={{request|path}} --count visitors={{request|path}}",
        data("access.log.gz")
    ));
    ran.says(
        0,
        &["line 8899: it is cut short", "skipped 1 malformed row\n"],
    );
    assert_top(
        &shell,
        "status",
        &[("200", 9125.0), ("304", 445.0), ("404", 213.0)],
        9999.0,
        0.0,
    );
    let pages = [
        ("/favicon.ico", 807.0),
        ("/", 575.0),
        ("/style2.css", 546.0),
    ];
    assert_top(&shell, "pages", &pages, 9999.0, 0.0);
    assert_eq!(shell.counts("visitors")["/favicon.ico"], 683.0);
}

#[test]
#[ignore = "needs FORGETTABLE_TEST_DATA"]
fn wikipedia_edits_by_wiki_and_distinct_editor() {
    let (_server, shell) = serve_at(LAST_EARTHQUAKE);
    for policy in ["edits", "editors --once-per 2d"] {
        shell
            .run(&format!("policy {policy} --half-life never"))
            .ok();
    }
    let ingest = format!(
        "ingest {} --time-column time --actor-column editor.id --count edits={{wiki}} --count editors={{wiki}} --strict",
        data("wikipedia-edits.jsonl.gz")
    );
    shell.run(&ingest).ok();
    let edits = [
        ("en.wikipedia", 11532.0),
        ("vi.wikipedia", 9737.0),
        ("de.wikipedia", 2521.0),
        ("fr.wikipedia", 2099.0),
    ];
    assert_top(&shell, "edits", &edits, 39199.0, 0.0);
    let editors = shell.counts("editors");
    let found = ["en", "de", "fr", "es", "vi"].map(|wiki| editors[&format!("{wiki}.wikipedia")]);
    assert_eq!(found, [4338.0, 894.0, 787.0, 625.0, 57.0]);
}
