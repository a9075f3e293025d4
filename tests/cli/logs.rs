//! `--count`, `--where`, `--format` and `--dry-run`.

use std::io::Write;

use serde_json::json;

use crate::command::{Ran, Shell, counts_of, texts};
use crate::support::http_proxy::{Fault, Proxy};
use crate::support::{Server, wait_until};
use crate::{NOW, serve};

const LOG: &str = r#"192.0.2.1 - - [13/Jul/2021:20:32:02 +0000] "GET /a?x=1 HTTP/1.1" 200 10 "https://Example.com/p" "A"
192.0.2.2 - - [13/Jul/2021:20:32:00 +0000] "GET /a HTTP/1.1" 200 - "-" "B"
192.0.2.2 - - [13/Jul/2021:20:32:01 +0000] "GET /b HTTP/1.1" 404 5 "https://example.org/" "B"
192.0.2.3 - - [13/Jul/2021:20:32:03 +0000] "GET /c HTTP/1.1" 200 7 "-" "C
"#;
const COUNTS: &str = "ingest - --format combined --where status=200 --count pages={request|path} \
    --count page:{request|path}:from={referrer|host}";

#[test]
fn one_pass_gives_several_counts_and_a_row_that_lacks_one_gives_the_others() {
    let (_server, shell) = serve();
    let ran = shell.pipe(LOG, &format!("{COUNTS} --json"));
    ran.says(
        0,
        &[
            "line 4: it is cut short",
            "1 row that failed --where",
            "1 row with no \"referrer|host\" for page:{request|path}:from alone",
        ],
    );
    assert_eq!(
        ran.json(),
        json!({"accepted": 3, "skipped": 0, "malformed": 1, "filtered": 1})
    );
    assert_eq!(shell.counts("pages"), counts_of([("/a", 2)]));
    assert_eq!(
        shell.counts("page:/a:from"),
        counts_of([("example.com", 1)])
    );
}

#[test]
fn a_count_is_parted_at_the_last_equals_sign_outside_braces() {
    let (_server, shell) = serve();
    let line = "ingest - --count q={{{a}}}={b|default:x=y} --count hits=a --distribution d --bin-column a|lower";
    shell.pipe("a,b\nZ,\n", line).says(0, &["write {a}"]);
    assert_eq!(shell.counts("q={Z}"), counts_of([("x=y", 1)]));
    assert_eq!(shell.counts("hits"), counts_of([("a", 1)]));
    assert_eq!(shell.counts("d"), counts_of([("z", 1)]));
}

#[test]
fn flags_that_say_nothing_to_count_are_refused() {
    let long = "x".repeat(513);
    for (flags, code, cause) in [
        ("", 2, "--count"),
        ("--distribution d", 2, "--bin-column"),
        ("--count d", 2, "NAME=BIN"),
        ("--count {a=b}", 2, "NAME=BIN"),
        ("--count d=", 2, "NAME=BIN"),
        ("--count d={a", 1, "brace"),
        ("--count d={a|upper}", 1, "the filters are"),
        ("--count d={a} --where a", 2, "COLUMN=VALUE"),
        (
            "--count d={a} --where a=2",
            1,
            "failed --where; in standard input, line 2, a is \"1\"",
        ),
        (&format!("--count {long}={{a}}"), 1, "limit is 512"),
        (&"--count d={a} ".repeat(101), 1, "limit is 100"),
    ] {
        let line = format!("ingest - --dry-run {flags}");
        Shell::offline().pipe("a\n1\n", &line).says(code, &[cause]);
    }
}

#[test]
fn a_value_too_long_for_one_count_is_reported_and_costs_only_that_count() {
    let (_server, shell) = serve();
    let (rows, line) = (
        format!("a\n{}\n", "x".repeat(600)),
        "ingest - --count n:{a}=1 --count d=1",
    );
    shell
        .pipe(&rows, &format!("{line} --strict"))
        .says(1, &["nothing was counted"]);
    shell
        .pipe(&rows, line)
        .says(0, &["line 2: for n:{a} alone", "limit is 512"]);
    assert_eq!(shell.counts("d"), counts_of([("1", 1)]));
}

#[test]
fn a_count_that_fails_in_every_row_gives_no_flood_of_reports() {
    let row = r#"{"request":{"uri":"/a?b","headers":{"Referer":["https://example.com/"]}}}"#;
    let line = "ingest - --dry-run --json --count p={request.uri|path} --count r={request.headers.Referer}";
    let ran = Shell::offline().pipe(&format!("{row}\n").repeat(500), line);
    ran.says(
        0,
        &[
            "its first value is request.headers.Referer.0",
            "500 malformed",
        ],
    );
    assert_eq!(ran.stderr.lines().count(), 22);
    assert_eq!(ran.json()["accepted"], 500);
}

#[test]
fn an_answer_with_no_bytes_is_no_fault() {
    let (_server, shell) = serve();
    let whole: String = LOG.split_inclusive('\n').take(3).collect();
    let line = "ingest - --format combined --count d={status} --by-column bytes --strict";
    shell
        .pipe(&whole.replace(" 5 ", " 0 "), line)
        .says(0, &["1 row with no \"bytes\""]);
    assert_eq!(shell.counts("d"), counts_of([("200", 10)]));
}

#[test]
fn a_mistyped_key_is_found_before_any_count_is_sent_however_long_the_file() {
    let (_server, shell) = serve();
    let row = format!("{{\"a\":1,\"e\":{{\"id\":\"{}\"}}}}\n", "x".repeat(900));
    shell.write("f", row.repeat(12_000));
    let ran = shell.run("ingest f --count a={a} --count e={e.di}");
    ran.says(1, &["no column \"e.di\"", "\"e.id\""]);
    assert_eq!(shell.run("list").ok(), "");
    shell
        .pipe(&row, "ingest - --count e={e.di|default:none} --strict")
        .says(0, &["note: standard input: there is no column \"e.di\""]);
}

#[test]
fn a_key_that_a_slow_pipe_has_not_had_yet_holds_nothing_back() {
    let (_server, shell) = serve();
    let mut child = shell.start("ingest - --count a={a} --count b={b}");
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(b"{\"a\":1}\n").unwrap();
    wait_until("the row is counted", || shell.run("list").ok() == "a\n");
    pipe.write_all(b"{\"b\":2}\n").unwrap();
    drop(pipe);
    assert_eq!(Ran::of(child).ok(), "counted 2 events in a, b\n");
}

#[test]
fn a_dry_run_needs_no_server_and_shows_the_first_events_and_the_totals() {
    let line = format!("{COUNTS} --time-column time --actor-column client --dry-run");
    assert_eq!(
        Shell::offline().pipe(LOG, &line).ok(),
        "\
time                  actor      distribution  bin
2021-07-13T20:32:02Z  192.0.2.1  pages         /a
2021-07-13T20:32:02Z  192.0.2.1  page:/a:from  example.com
2021-07-13T20:32:00Z  192.0.2.2  pages         /a

events  distribution
     2  pages
     1  page:/a:from

would count 3 events in 2 distributions, from 2021-07-13T20:32:00Z to 2021-07-13T20:32:02Z; nothing was sent
"
    );
    let sorted = Shell::offline().pipe(LOG, &format!("{line} --sort --resume-after 2 --json"));
    assert_eq!(
        sorted.json(),
        json!({
            "dry_run": true, "accepted": 1, "skipped": 0, "malformed": 1, "filtered": 1, "distributions": 1,
            "events": [{"distribution": "page:/a:from", "bin": "example.com", "actor": "192.0.2.1", "at": "2021-07-13T20:32:02Z"}],
            "largest": [{"distribution": "page:/a:from", "events": 1}],
        })
    );
}

/// The times of the events that went through the proxy, in their order.
fn times_sent(proxy: &Proxy) -> Vec<u64> {
    let bodies: Vec<u8> = proxy
        .posts()
        .into_iter()
        .flat_map(|post| post.body)
        .collect();
    let events = serde_json::Deserializer::from_slice(&bodies).into_iter::<serde_json::Value>();
    events
        .map(|event| event.unwrap()["at"].as_f64().unwrap() as u64)
        .collect()
}

#[test]
fn the_order_of_events_depends_on_the_input_and_the_flags_alone() {
    let folder = Shell::offline();
    folder.write(
        "config.toml",
        "[[policy]]\nmatch = 'watched:*'\nwatch = '1m'\n",
    );
    let server = Server::serve(&["--config", folder.path("config.toml").to_str().unwrap()]);
    let newest_first: Vec<u64> = (1_700_000_000..1_700_001_500).rev().collect();
    let in_order: Vec<u64> = newest_first.iter().rev().copied().collect();
    let table = |times: &[u64]| {
        times
            .iter()
            .fold("t\n".to_owned(), |text, time| format!("{text}{time}\n"))
    };
    for (arguments, expected) in [
        ("log log.1 --count plain=x", &in_order[..]),
        ("log log.1 --count plain=x --no-sort", &newest_first),
        ("log log.1 --count watched:d=x --no-sort", &newest_first),
        ("- --count plain=x --strict", &in_order),
        ("log log.1 --count watched:a=x", &in_order),
        ("log log.1 --count watched:b=x --strict", &in_order),
        (
            "log log.1 --count watched:a=x --resume-after 900",
            &in_order[900..],
        ),
        ("- --count watched:c=x", &newest_first),
        ("- --count plain=x --sort", &in_order),
    ] {
        let proxy = Proxy::start(&server.url, &[Fault::None]);
        let shell = Shell::at(&proxy.url);
        shell.write("log", table(&newest_first[..700]));
        shell.write("log.1", table(&newest_first[700..]));
        shell
            .pipe(
                &table(&newest_first),
                &format!("ingest {arguments} --time-column t"),
            )
            .ok();
        assert!(times_sent(&proxy) == expected, "{arguments}");
    }
    let policy = "/v1/distributions/watched:new/policy";
    assert_eq!(
        server.get(&format!("{policy}?if_missing=default")).ok()["watch"],
        "1m"
    );
    server.get(policy).refused(404, "not_found", "watched:new");
}

#[test]
fn events_that_the_watch_misses_are_counted_and_told_of() {
    let (_server, shell) = serve();
    shell
        .run("policy d --watch 1m --grace 1m --half-life never")
        .ok();
    let newest_first: String = (1..=12_000)
        .map(|age| format!("{}\n", NOW - f64::from(age)))
        .collect();
    let ingest = "--count d=x --time-column t";
    shell.write("f", format!("t\n{newest_first}"));
    assert_eq!(
        shell.run(&format!("ingest f {ingest}")).says(0, &[]).stderr,
        ""
    );
    wait_until("the watch has learned the file", || {
        let ran = shell.pipe(
            &format!("t\n{}\n", NOW - 3_600.0),
            &format!("ingest - {ingest}"),
        );
        ran.stderr.contains("so it misses them") && ran.stderr.contains("the watch missed 1 event")
    });
    assert!(shell.counts("d")["x"] > 12_000.0);
}

#[test]
fn sample_and_catalog_load_take_logs_nested_columns_and_conditions() {
    let (_server, shell) = serve();
    let line =
        "sample - --format combined --score-column bytes --where referrer!=- --where status~4*";
    assert_eq!(
        texts(&shell.pipe(LOG, line).json_lines(), "request"),
        ["/b"]
    );
    let items = "{\"v\":{\"id\":\"a\"},\"ok\":true}\n{\"v\":{\"id\":\"b\"},\"ok\":false}\n";
    shell
        .pipe(items, "catalog load c - --id-column v.id --where ok=true")
        .ok();
    let feed = shell.json("feed c");
    assert_eq!(feed["items"].as_array().unwrap().len(), 1);
    assert_eq!(
        feed["items"][0]["data"],
        json!({"v": {"id": "a"}, "ok": true})
    );
}

#[test]
fn a_key_that_no_row_of_a_pipe_has_leaves_the_other_counts_whole() {
    let (_server, shell) = serve();
    let ran = shell.pipe(
        &"{\"c\":\"US\"}\n".repeat(7),
        "ingest - --count a={c} --count b={typo}",
    );
    ran.says(
        1,
        &[
            "there is no column \"typo\"",
            "counted the 7 events",
            "only the counts that did",
        ],
    );
    assert_eq!(shell.counts("a"), counts_of([("US", 7)]));
    shell
        .pipe(LOG, &format!("{COUNTS} --where status!==200"))
        .says(2, &["is not COLUMN=VALUE"]);
}
