use std::io::Write;

use serde_json::json;

use crate::command::{Ran, Shell, counts_of};
use crate::proxy::{Fault, Proxy};
use crate::support::{signal, wait_until};
use crate::{NOW, serve};

const INGEST: &str = "ingest - --distribution d --bin-column c";

fn clicks(count: usize) -> String {
    format!("c,t\n{}", "US,1700000000\n".repeat(count))
}

#[test]
fn files_of_several_formats_fill_a_name_from_each_row() {
    let (_server, shell) = serve();
    shell.write("a.csv", "Link;C;N\nx;US;2,0\ny/1;JP;1\n;US;1\n");
    shell.write(
        "b.jsonl",
        "{\"link\":\"x\",\"c\":7,\"n\":\"3\"}\n{\"beat\":1}\n{\"link\":\"x\",\"c\":null}\n",
    );
    let ran = shell
        .run("ingest a.csv b.jsonl --distribution link:{link} --bin-column c --by-column n --json");
    ran.says(0, &["2 rows with no \"c\"", "1 row with no \"link\""]);
    assert_eq!(
        ran.json(),
        json!({"accepted": 3, "skipped": 3, "malformed": 0})
    );
    assert_eq!(shell.counts("link:x"), counts_of([("US", 2), ("7", 3)]));
    assert_eq!(shell.counts("link:y/1"), counts_of([("JP", 1)]));
}

#[test]
fn rows_that_the_server_would_refuse_are_reported_by_line() {
    let (_server, shell) = serve();
    let (long, future) = ("x".repeat(2_049), NOW + 3_600.0);
    let input = format!(
        "c,n,t\nok,1,{NOW}\n{long},1,{NOW}\na,-1,{NOW}\na,1,{future}\na,1,1969-12-31T00:00Z\na,,{NOW}\n"
    );
    let ran = shell.pipe(&input, &format!("{INGEST} --by-column n --time-column t"));
    ran.says(
        0,
        &[
            "line 3: bin",
            "line 4: by",
            "line 5: its time",
            "line 6: its time",
            "line 7",
            "5 malformed",
        ],
    );
    assert_eq!(shell.counts("d"), counts_of([("ok", 1)]));
}

#[test]
fn strict_sends_nothing_if_the_very_last_row_is_malformed() {
    let (_server, shell) = serve();
    let line = format!("{INGEST} --strict");
    shell
        .pipe(&(clicks(25_000) + "US\n"), &line)
        .says(1, &["line 25002", "nothing was counted"]);
    assert_eq!(shell.run("list").ok(), "");
    shell.pipe(&clicks(25_000), &line).ok();
    assert_eq!(shell.counts("d"), counts_of([("US", 25_000)]));
}

#[test]
fn a_fault_in_a_later_file_is_found_before_the_first_is_sent() {
    let (_server, shell) = serve();
    shell.write("a.csv", clicks(25_000));
    shell.write("b.csv", "country\nUS\n");
    shell
        .run("ingest a.csv b.csv --distribution d --bin-column c")
        .says(1, &["b.csv", "\"country\""]);
    shell
        .run("ingest a.csv typo.csv --distribution d --bin-column c")
        .says(1, &["typo.csv"]);
    assert_eq!(shell.run("list").ok(), "");
}

#[test]
fn an_input_that_gives_nothing_fails_with_the_cause() {
    let (_server, shell) = serve();
    shell.pipe("", INGEST).says(1, &["no rows"]);
    shell
        .pipe("{\"c\":null}\n", INGEST)
        .says(1, &["no usable row", "1 row with no \"c\""]);
    shell
        .pipe("{\"country\":1}\n", INGEST)
        .says(1, &["no column \"c\"", "\"country\""]);
    shell
        .pipe("c,t\na,03/04/2021\n", &format!("{INGEST} --time-column t"))
        .says(1, &["--date-order"]);
}

#[test]
fn a_shift_brings_the_newest_usable_event_to_now() {
    let (_server, shell) = serve();
    let line = format!("{INGEST} --time-column t --shift-to-now");
    let past = "c,t\nold,2012-03-01\nnew,2012-03-11\n,2012-04-01\ntypo,2102-03-11\n";
    let future = "c,t\nold,2102-03-01\nnew,2102-03-11\n";
    shell
        .pipe(past, &format!("{line} --strict"))
        .says(1, &["line 5", "future", "nothing was counted"]);
    for (input, said) in [(past, "line 5"), (future, "moved back")] {
        shell
            .run("policy d --half-life 10d --decay expected --prune")
            .ok();
        shell.pipe(input, &line).says(0, &[said]);
        let counts = shell.counts("d");
        assert_eq!(counts.len(), 2);
        // The command's own clock runs on while the server's stands: a minute is 5e-5 of decay.
        assert!(
            (counts["new"] - 1.0).abs() < 5e-5 && (counts["old"] - 0.5).abs() < 5e-5,
            "{counts:?}"
        );
        shell.run("delete d").ok();
    }
}

#[test]
fn an_old_file_is_told_of_the_shift() {
    let (_server, shell) = serve();
    let ran = shell.pipe(&clicks(1), &format!("{INGEST} --time-column t"));
    ran.says(0, &["2023-11-14", "--shift-to-now"]);
}

#[test]
fn a_batch_is_retried_byte_for_byte_and_counts_once() {
    let (server, shell) = serve();
    let faults = &[
        Fault::Refuse("unavailable"),
        Fault::DropAnswer,
        Fault::Refuse("outcome_unknown"),
        Fault::None,
    ];
    let proxy = Proxy::start(&server.url, faults);
    shell.run("policy d --half-life never").ok();
    let ran = Shell::at(&proxy.url).pipe(
        &clicks(20_000),
        &format!("{INGEST} --time-column t --shift-to-now"),
    );
    assert_eq!(
        ran.says(0, &["trying again"]).stdout,
        "counted 20000 events in d\n"
    );
    assert_eq!(shell.counts("d"), counts_of([("US", 20_000)]));
    let posts = proxy.posts();
    assert!(posts[1..4].iter().all(|post| *post == posts[0]));
    assert_ne!(posts[4].key, posts[0].key);
}

#[test]
fn after_a_413_batches_are_smaller_and_a_stop_between_them_says_where_to_go_on() {
    let (server, shell) = serve();
    let faults = &[Fault::TooLarge, Fault::None, Fault::Refuse("unavailable")];
    let proxy = Proxy::start(&server.url, faults);
    let ran =
        Shell::at(&proxy.url).pipe(&clicks(1_000), &format!("{INGEST} --strict --retry-for 0s"));
    let (counted, posts) = (shell.counts("d")["US"], proxy.posts());
    assert_eq!(posts[1].body.len(), posts[0].body.len() / 2);
    assert_ne!(posts[1].key, posts[2].key);
    ran.says(1, &[&format!("--resume-after {counted}\n")]);
}

#[test]
fn a_batch_that_may_have_been_counted_is_never_split() {
    let (server, shell) = serve();
    let proxy = Proxy::start(
        &server.url,
        &[Fault::DropAnswer, Fault::TooLarge, Fault::None],
    );
    let ran = Shell::at(&proxy.url).pipe(&clicks(4), &format!("{INGEST} --strict"));
    ran.says(1, &["client_max_body_size", "the next 4", "may or may not"]);
    assert_eq!(shell.counts("d"), counts_of([("US", 4)]));
}

#[test]
fn a_run_that_gives_up_says_where_to_go_on() {
    let (server, shell) = serve();
    let proxy = Proxy::start(&server.url, &[Fault::None, Fault::Refuse("unavailable")]);
    let ran = Shell::at(&proxy.url).pipe(&clicks(25_000), &format!("{INGEST} --retry-for 0s"));
    let counted = shell.counts("d")["US"];
    ran.says(
        1,
        &[
            "Redis is away",
            &format!("line {}\n", counted + 1.0),
            &format!("--resume-after {counted}\n"),
        ],
    );
    shell
        .pipe(
            &clicks(25_000),
            &format!("{INGEST} --resume-after {counted}"),
        )
        .ok();
    assert_eq!(shell.counts("d"), counts_of([("US", 25_000)]));
}

#[test]
fn resuming_past_the_end_is_taken_for_the_wrong_input() {
    let (_server, shell) = serve();
    let resume = |after: usize| shell.pipe(&clicks(3), &format!("{INGEST} --resume-after {after}"));
    resume(4).says(1, &["only 3 events", "nothing was counted"]);
    resume(3).ok();
    resume(2).ok();
    assert_eq!(shell.counts("d"), counts_of([("US", 1)]));
}

#[test]
fn a_batch_that_was_never_answered_stays_in_doubt() {
    let (server, _) = serve();
    let proxy = Proxy::start(
        &server.url,
        &[Fault::DropAnswer, Fault::Refuse("unavailable")],
    );
    let ran = Shell::at(&proxy.url).pipe(&clicks(3), &format!("{INGEST} --retry-for 0.5s"));
    ran.says(
        1,
        &["the next 3, up to standard input, line 4, may or may not"],
    );
}

#[test]
fn a_slow_pipe_is_counted_as_it_comes_and_ctrl_c_says_how_far() {
    let (_server, shell) = serve();
    let mut child = shell.start(INGEST);
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(b"c\nUS\n").unwrap();
    wait_until("the row is counted", || {
        shell.run("list").ok()
            == "d
"
    });
    signal(child.id(), "INT");
    Ran::of(child).says(
        130,
        &[
            "interrupted",
            "counted 1 event, up to standard input, line 2",
        ],
    );
}

#[test]
fn the_events_that_once_per_leaves_out_are_told() {
    let (_server, shell) = serve();
    shell.run("policy d --once-per 1h").ok();
    shell.write("log.csv", "c,who\nUS,ann\nUS,ann\nUS,bob\nUS,ann\nJP,ann\n");
    let line = "ingest log.csv --count d={c} --actor-column who";
    assert_eq!(
        shell.run(line).ok(),
        "counted 3 events in d; once_per left out 2 more\n"
    );
    assert_eq!(shell.counts("d"), counts_of([("US", 2), ("JP", 1)]));
    assert_eq!(
        shell.json(line),
        json!({"accepted": 5, "deduplicated": 5, "skipped": 0, "malformed": 0})
    );
    assert!(
        shell
            .run("incr d US --actor bob")
            .ok()
            .starts_with("added nothing")
    );
    assert!(
        shell
            .run("incr d US --actor cy")
            .ok()
            .starts_with("added 1")
    );
}

#[test]
fn a_count_of_0_is_no_malformed_row() {
    let line = format!("{INGEST} --by-column n --strict --dry-run --json");
    let totals = Shell::offline().pipe("c,n\n/a,0\n/b,3\n", &line).json();
    assert_eq!(totals["accepted"], 2);
    assert_eq!(totals["events"][0]["by"], 0.0);
}

#[test]
fn a_count_of_0_reaches_the_server_and_counts_nothing() {
    let (_server, shell) = serve();
    let line = format!("{INGEST} --by-column n --strict --json");
    assert_eq!(
        shell.pipe("c,n\n/a,0\n/b,3\n", &line).json(),
        json!({"accepted": 2, "skipped": 0, "malformed": 0})
    );
    assert_eq!(shell.counts("d"), counts_of([("/b", 3)]));
}

#[test]
fn a_row_that_is_no_longer_in_the_future_does_not_move_the_place_to_resume_at() {
    let (server, shell) = serve();
    let input = format!("c,t\nsoon,{}\na,{NOW}\nb,{NOW}\n", NOW + 400.0);
    let line = format!("{INGEST} --count e={{c}} --time-column t");
    let proxy = Proxy::start(&server.url, &[Fault::DropAnswer]);
    let first_rows = input.rsplit_once("b,").unwrap().0;
    Shell::at(&proxy.url)
        .pipe(first_rows, &format!("{line} --retry-for 0s"))
        .says(
            1,
            &["line 2: its time", "--resume-after 4 (they may be lost)"],
        );
    server.clock.advance(200.0);
    let resumed = shell.pipe(&input, &format!("{line} --resume-after 4"));
    assert_eq!(resumed.ok(), "counted 2 events in d, e\n");
}
