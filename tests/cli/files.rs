//! Files as other programs write them, through the real commands.

use std::io::Read;

use crate::command::{Shell, counts_of, texts};
use crate::serve;

const INGEST: &str = "ingest f --distribution d --bin-column";

#[test]
fn gzip_and_times_finer_than_a_nanosecond_are_read() {
    let (_server, shell) = serve();
    shell.run("policy d --half-life never").ok();
    let text = "c,t\nUS,2021-07-13T20:32:00.1234567890123Z\n";
    let mut file = Vec::new();
    let mut gzip = flate2::read::GzEncoder::new(text.as_bytes(), flate2::Compression::fast());
    gzip.read_to_end(&mut file).unwrap();
    shell.write("f", file);
    shell
        .run(&format!("{INGEST} c --time-column t --strict"))
        .ok();
    assert_eq!(shell.counts("d"), counts_of([("US", 1)]));
}

#[test]
fn json_objects_with_nothing_between_them_are_each_counted() {
    let (_server, shell) = serve();
    shell.write("f", r#"{"c":"US"}{"c":"JP"}"#);
    shell.run(&format!("{INGEST} c --strict")).ok();
    assert_eq!(shell.counts("d"), counts_of([("US", 1), ("JP", 1)]));
}

#[test]
fn stray_bytes_stop_only_a_command_that_would_keep_them() {
    let (_server, shell) = serve();
    shell.write(
        "f",
        b"path,agent\n/a,x\n/b,\xd6\xd0\xce\xc4\xe4\xaf\xc0\xc0\xc6\xf7\n/a,y\n",
    );
    shell.run(&format!("{INGEST} path --strict")).ok();
    assert_eq!(shell.counts("d"), counts_of([("/a", 2), ("/b", 1)]));
    shell
        .run("catalog load c f --id-column path")
        .says(1, &["line 3", "--encoding"]);
}

#[test]
fn a_mysql_export_is_read_with_the_flag_that_its_reports_name() {
    let (_server, shell) = serve();
    shell.write("f", "c,n\n\"say \\\"hi\\\", ok\",1\n\\N,2\n");
    shell
        .run(&format!("{INGEST} c"))
        .says(1, &["line 2", "--escapes on"]);
    shell
        .run(&format!("{INGEST} c --escapes on"))
        .says(0, &["1 row with no \"c\""]);
    assert_eq!(shell.counts("d"), counts_of([("say \"hi\", ok", 1)]));
}

#[test]
fn a_second_table_is_not_counted_with_the_first() {
    let (_server, shell) = serve();
    shell.write(
        "f",
        "country,users\nDE,15\nFR,7\n\nbrowser,users\nFirefox,12\n",
    );
    let line = format!("{INGEST} country --by-column users");
    shell
        .run(&format!("{line} --strict"))
        .says(1, &["line 5", "another table", "--later-headers"]);
    let summary = "skipped 1 malformed row and 1 row of another table";
    shell
        .run(&format!("{line} --later-headers on"))
        .says(0, &["line 5", summary]);
    assert_eq!(shell.counts("d"), counts_of([("DE", 15), ("FR", 7)]));
}

#[test]
fn a_row_that_looks_like_the_header_is_counted() {
    let (_server, shell) = serve();
    shell.write(
        "f",
        "id,source,target\n1,web,app\n2,target,source\n3,web,app\n",
    );
    shell.run(&format!("{INGEST} source")).ok();
    assert_eq!(shell.counts("d"), counts_of([("web", 2), ("target", 1)]));
}

#[test]
fn an_item_without_an_id_fails_a_strict_run() {
    let (_server, shell) = serve();
    for text in [
        "{\"id\":\"a\",\"w\":1}\n\n{\"w\":1}\n",
        "[{\"id\":\"a\",\"w\":1},\n\n{\"id\":null,\"w\":1}]",
        "id,w\na,1\n,1\n",
    ] {
        shell.write("f", text);
        for command in ["catalog load c f", "sample f"] {
            let line = format!("{command} --id-column id --score-column w");
            shell
                .run(&format!("{line} --strict"))
                .says(1, &["line 3", "no value for \"id\""]);
            shell.run(&line).says(0, &["1 row with no \"id\""]);
        }
    }
}

#[test]
fn one_json_file_without_a_column_fails_a_strict_run_of_several() {
    let (_server, shell) = serve();
    shell.write("a", "{\"id\":\"a\",\"kind\":\"x\"}\n");
    shell.write("b", "{\"key\":\"b\",\"kind\":\"x\"}\n");
    shell.write("c", "{\"id\":\"c\",\"type\":\"x\"}\n");
    shell.write("heartbeats", "{\"id\":\"h\"}\n{\"beat\":1}\n");
    for (line, said) in [
        ("catalog load c a b --id-column id", "b, line 1"),
        (
            "catalog load c b a --id-column id",
            "b: there is no column \"id\"",
        ),
        (
            "catalog load c a c --id-column id --category-column kind",
            "c: there is no column \"kind\"",
        ),
        (
            "ingest a b a --distribution d --bin-column id",
            "b: there is no column \"id\"",
        ),
    ] {
        shell.run(&format!("{line} --strict")).says(1, &[said]);
    }
    assert_eq!(shell.run("list").ok(), "");
    assert_eq!(shell.run("catalog list").ok(), "");
    shell
        .run("ingest a b --distribution d --bin-column id")
        .says(0, &["note: b: there is no column \"id\""]);
    shell
        .run("ingest a heartbeats --distribution d --bin-column id --strict")
        .ok();
}

#[test]
fn an_input_of_the_wrong_kind_gets_one_message_with_the_cause() {
    let (_server, shell) = serve();
    let request = "192.0.2.1 - - [17/May/2015:10:05:03 +0000] \"GET / HTTP/1.1\" 200 5 \"-\" \"A (X11; c; en)\"\n";
    for (text, cause) in [
        (request.repeat(500), "access log"),
        (
            format!("{request}{{\"c\":1}}\n{}", request.repeat(500)),
            "access log",
        ),
        (
            format!("c,n\n{}", "a,1,2\n".repeat(500)),
            "line 2: it has 3 fields",
        ),
    ] {
        shell.write("f", text);
        let ran = shell.run(&format!("{INGEST} c"));
        assert_eq!(ran.says(1, &[cause]).stderr.lines().count(), 1, "{ran:?}");
    }
}

#[test]
fn a_long_run_of_malformed_rows_is_summed_up_and_scattered_ones_are_each_named() {
    let sample =
        |rows: String| Shell::offline().pipe(&format!("id,w\n{rows}"), "sample - --score-column w");
    let run = sample(format!("{0}a,1\n{0}", "b,x\n".repeat(500)));
    run.says(
        0,
        &[
            "line 21:",
            "480 more",
            "line 501:",
            "line 1002:",
            "1000 malformed",
        ],
    );
    assert_eq!(run.stderr.lines().count(), 2 * 21 + 1);
    assert_eq!(texts(&run.json_lines(), "id"), ["a"]);
    assert_eq!(
        sample("b,x\na,1\n".repeat(500)).stderr.lines().count(),
        500 + 1
    );
}

#[test]
fn a_number_too_large_to_be_a_time_is_a_malformed_row() {
    let input = "t\n1767607200\n1e300\n1767607260\n";
    for flags in ["", "--time-unit s"] {
        let ran = Shell::offline().pipe(input, &format!("backtest - --time-column t {flags}"));
        ran.says(0, &["line 3", "is not a time"]);
        assert!(ran.ok().contains("2 events"), "{ran:?}");
    }
}

#[test]
fn a_total_with_no_label_is_no_item() {
    let (_server, shell) = serve();
    shell.write("f", "name,views\na,10\nb,20\n,30\n");
    let ran = shell.run("sample f --score-column views");
    assert_eq!(ran.says(0, &["line 4", "total"]).json_lines().len(), 2);
    shell.write("f", "id,name,views\n1,a,10\n2,b,20\n3,,30\n");
    let ran =
        shell.run("catalog load c f --id-column id --category-column name --score-column views");
    assert_eq!(
        ran.says(0, &["line 4", "total"]).stdout,
        "loaded 2 items into c\n"
    );
}

#[test]
fn a_table_with_no_header_and_its_date_and_time_apart_is_read_with_flags() {
    let line = "ingest - --dry-run --json --count d={page} --time-column '{Date} {Time}'";
    let run = |flags| Shell::offline().pipe("2026-01-05,10:00:00,/a\n", &format!("{line} {flags}"));
    run("").says(1, &["line 1", "--columns"]);
    let events = &run("--columns Date,Time,page").json()["events"];
    assert_eq!(events[0]["at"], "2026-01-05T10:00:00Z");
}
