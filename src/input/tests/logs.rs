//! Access logs and W3C logs, as servers and their tools leave them.

use serde_json::{Value, json};

use super::*;

const COMBINED: &str = "--format combined --id-column client";
const TIME: &str = "[13/Jul/2021:13:32:00 -0700]";
const EVENING: f64 = 1_626_208_320.0;
pub(super) const LINE: &str = "192.0.2.1 - - [13/Jul/2021:13:32:00 -0700] \"GET /a?b HTTP/1.1\" 200 512 \"http://example.com/\" \"A/1 (x; y)\"\n";
pub(super) const IIS: &str = "#Software: Microsoft Internet Information Services 10.0\r\n#Version: 1.0\r\n\
    #Date: 2021-07-13 20:32:00\r\n#Fields: date time cs-uri-stem cs(User-Agent) sc-status \r\n\
    2021-07-13 20:32:00 /c++ Bot/2+(compatible;++http://example.com/) 200 \r\n";

/// The one row of a log, which must have nothing wrong with it.
#[track_caller]
fn only_row(bytes: impl AsRef<[u8]>, flags: &str) -> Value {
    let mut input = input(flags);
    input.columns.keeps_others = true;
    let outcome = read_stream(Cursor::new(bytes.as_ref().to_vec()), &input);
    outcome.assert_malformed(&[]);
    assert_eq!(outcome.json.len(), 1);
    serde_json::from_str(&outcome.json[0]).unwrap()
}

#[test]
fn a_combined_line_has_nine_columns_and_a_common_one_leaves_two_empty() {
    let mut expected = json!({
        "client": "192.0.2.1", "user": null, "time": "13/Jul/2021:13:32:00 -0700", "method": "GET",
        "request": "/a?b", "status": "200", "bytes": "512", "referrer": "http://example.com/", "agent": "A/1 (x; y)",
    });
    for extra in [
        "",
        " \"198.51.100.7, 10.0.0.1\"",
        " 0.012 [upstream] \"-\" rt=1",
        " ",
        "\r",
    ] {
        assert_eq!(
            only_row(LINE.replace('\n', &format!("{extra}\n")), COMBINED),
            expected
        );
    }
    (expected["referrer"], expected["agent"]) = (Value::Null, Value::Null);
    for end in ["", " 1045", r#" "" """#, r#" "-" "-""#, r#" - "-""#] {
        let line = format!("192.0.2.1 - - {TIME} \"GET /a?b HTTP/1.1\" 200 512{end}\n");
        assert_eq!(
            only_row(line, "--format common --id-column client"),
            expected
        );
    }
}

#[test]
fn the_fast_path_and_the_pattern_read_a_line_alike() {
    for line in [
        LINE.to_owned(),
        LINE.replace("A/1", r#"\"A\" \\"#),
        LINE.replace("http://example.com/", ""),
    ] {
        // A further field takes the line off the fast path.
        assert_eq!(
            only_row(line.replace('\n', " 1\n"), COMBINED),
            only_row(line, COMBINED)
        );
    }
}

#[test]
fn the_time_keeps_its_offset_in_each_form_that_servers_write() {
    let flags = format!("{COMBINED} --time-column time");
    for time in [
        TIME,
        "[14/Jul/2021:02:02:00.000 +0530]",
        "[2021-07-13T22:32:00+02:00]",
    ] {
        let outcome = read(LINE.replace(TIME, time), &flags);
        assert_eq!((outcome.times, outcome.notes), (vec![EVENING], vec![]));
    }
    let zoneless = read(LINE.replace(TIME, "[13/Jul/2021 20:32:00]"), &flags);
    assert_eq!(zoneless.times, [EVENING]);
    assert!(zoneless.notes[0].contains("--time-zone"));
    read(LINE.replace("Jul", "juil."), &flags).assert_malformed(&[(1, "not a time")]);
}

#[test]
fn the_client_and_user_are_found_behind_whatever_stands_in_front() {
    let client = "192.0.2.1";
    for (front, expected) in [
        ("2001:db8::1 - -", ["2001:db8::1", "", ""]),
        ("::ffff:192.0.2.1 - -", ["::ffff:192.0.2.1", "", ""]),
        ("unix: - -", ["unix:", "", ""]),
        ("crawler.example.com - -", ["crawler.example.com", "", ""]),
        ("- - -", ["", "", ""]),
        ("192.0.2.1 - Ann Lee", [client, "Ann Lee", ""]),
        ("192.0.2.1 - \"\"", [client, "", ""]),
        ("192.0.2.1 - ", [client, "", ""]),
        ("192.0.2.1 - a[1]", [client, "a[1]", ""]),
        (r"192.0.2.1 - CORP\\ann", [client, r"CORP\ann", ""]),
        ("192.0.2.1 ident ann", [client, "ann", ""]),
        (
            "example.com:443 192.0.2.1 - -",
            [client, "", "example.com:443"],
        ),
        ("example.com ::1 - ann", ["::1", "ann", "example.com"]),
        ("10.0.0.5:80 192.0.2.1 - -", [client, "", "10.0.0.5:80"]),
        ("example.com - - -", ["", "", "example.com"]),
        ("192.0.2.1 example.com - -", [client, "", "example.com"]),
        ("192.0.2.1, 10.0.0.1, 10.0.0.2 - -", [client, "", ""]),
        ("\"192.0.2.1,10.0.0.1\" - -", [client, "", ""]),
        ("- 192.0.2.1 - -", [client, "", ""]),
        ("access.log.1:192.0.2.1 - -", [client, "", ""]),
        ("access.log:12:192.0.2.1 - -", [client, "", ""]),
        ("192.0.2.1:5678 - -", [client, "", ""]),
        ("[2001:db8::1]:5678 - -", ["2001:db8::1", "", ""]),
        ("web-1  | 192.0.2.1 - -", [client, "", ""]),
        (
            "Jul 13 20:32:00 host nginx[7]: 192.0.2.1 - ann",
            [client, "ann", ""],
        ),
        (
            "2021-07-13T20:32:00.1Z stdout F 192.0.2.1 - -",
            [client, "", ""],
        ),
    ] {
        let line = LINE.replace("192.0.2.1 - -", front);
        let row = only_row(line, "--format combined --id-column vhost");
        let found = ["client", "user", "vhost"].map(|name| row[name].as_str().unwrap_or_default());
        assert_eq!(found, expected, "{front}");
    }
    let two = read(format!("10.0.0.1 {LINE}").repeat(2), COMBINED);
    assert_eq!(two.ids, [client; 2]);
    assert!(matches!(&two.notes[..], [note] if note.contains("several addresses")));
}

#[test]
fn a_request_gives_its_method_and_target_or_neither() {
    for (request, expected) in [
        ("GET /a b c.pdf HTTP/1.1", ["GET", "/a b c.pdf"]),
        ("GET /a", ["GET", "/a"]),
        ("GET  /a HTTP/2.0", ["GET", "/a"]),
        (
            "CONNECT example.com:443 HTTP/1.1",
            ["CONNECT", "example.com:443"],
        ),
        (r#"GET /\"a\" \\ HTTP/1.1"#, ["GET", r#"/"a" \"#]),
        (
            r"GET /\x22caf\xC3\xa9\x5Cx41 HTTP/1.1",
            ["GET", r#"/"café\x41"#],
        ),
        (r"GET /\xE9\q HTTP/1.1", ["GET", r"/\xe9\q"]),
        (r"GET /a\\", ["GET", r"/a\"]),
        (r"GET /\t\u0001 HTTP/1.1", ["GET", "/\t\u{1}"]),
        ("GET  HTTP/1.1", ["", ""]),
        ("-", ["", ""]),
        ("", ["", ""]),
        (r"\x16\x03\x01 \x00", ["", ""]),
        (r"quit\n", ["", ""]),
    ] {
        let row = only_row(LINE.replace("GET /a?b HTTP/1.1", request), COMBINED);
        let found = ["method", "request"].map(|name| row[name].as_str().unwrap_or_default());
        assert_eq!(
            (found, &row["status"]),
            (expected, &json!("200")),
            "{request}"
        );
    }
}

#[test]
fn a_line_cut_anywhere_is_reported_whether_it_is_the_last_or_runs_into_the_next() {
    let whole = only_row(LINE, COMBINED);
    for length in 1..LINE.len() - 1 {
        let cut = &LINE[..length];
        let last = read(format!("{LINE}{cut}"), COMBINED);
        assert_eq!((last.ids.len(), last.malformed.len()), (1, 1), "{cut}");
        // Before its time, a cut line only lengthens the front of the next.
        if cut.contains("[13/") {
            let joined = read(format!("{cut}{LINE}{LINE}"), COMBINED);
            assert_eq!(
                (joined.lines, joined.malformed.len()),
                (vec![2], 1),
                "{cut}"
            );
        }
    }
    assert_eq!(only_row(LINE.trim_end(), COMBINED), whole);
    read(format!("{}{LINE}", LINE.trim_end()), COMBINED).assert_malformed(&[(1, "runs into")]);
}

#[test]
fn a_line_of_another_shape_is_reported_with_its_cause() {
    for (line, cause) in [
        (LINE.replace("A/1", "A\"1"), "not escaped"),
        (LINE.replace("A/1", "A\" 1"), "not escaped"),
        (
            LINE.replace("200 512", "0.2 200 512"),
            "a status and a number of bytes",
        ),
        (LINE.replace("200 512", "200 512 77"), "quoted referrer"),
        (
            LINE.replace("A/1", &"x".repeat(ROW_BYTES)),
            "longer than 1 MiB",
        ),
        (
            "2021/07/13 20:32:00 [error] 7#7: open() \"/a\" failed\n".to_owned(),
            "does not begin",
        ),
    ] {
        let outcome = read(format!("{line}{LINE}"), COMBINED);
        outcome.assert_malformed(&[(1, cause)]);
        assert_eq!(outcome.lines, [2]);
    }
    read(LINE, "").assert_stopped(&["--format combined"]);
    read(LINE, "--format combined --id-column referer").assert_stopped(&["\"referrer\""]);
}

#[test]
fn rotated_logs_are_read_joined_gzipped_or_truncated_in_place() {
    let zeros = "\0".repeat(2 * ROW_BYTES);
    for bytes in [
        [gzip(LINE), gzip(""), gzip(LINE)].concat(),
        format!("{zeros}{LINE}\n{zeros}{LINE}\0\0").into_bytes(),
        format!("\u{feff}{LINE}\u{feff}{LINE}").into_bytes(),
        utf16(&format!("\u{feff}{LINE}{LINE}"), u16::to_le_bytes),
    ] {
        let outcome = read(bytes, COMBINED);
        outcome.assert_malformed(&[]);
        assert_eq!(outcome.ids, ["192.0.2.1"; 2]);
    }
    assert_eq!(read(format!("{zeros}{{\"id\":1}}\n"), "").ids, ["1"]);
    let mixed = read([LINE.as_bytes(), &gzip(LINE)].concat(), COMBINED);
    mixed.assert_stopped(&["line 2", "zcat -f"]);
}

#[test]
fn iis_writes_a_plus_for_a_space_and_its_date_and_time_in_utc() {
    let row = only_row(IIS, "--id-column cs-uri-stem");
    assert_eq!(row["cs-uri-stem"], "/c++");
    assert_eq!(
        row["cs(User-Agent)"],
        "Bot/2 (compatible; +http://example.com/)"
    );
    for column in ["time", "date"] {
        let outcome = read(IIS, &format!("--id-column date --time-column {column}"));
        assert_eq!((outcome.times, outcome.notes), (vec![EVENING], vec![]));
        assert_eq!(outcome.ids, ["2021-07-13"]);
    }
    let ansi = read(b"#Fields: id n\n/caf\xe9 1\n", "--encoding windows-1252");
    assert_eq!(ansi.ids, ["/café"]);
}

#[test]
fn each_fields_line_names_the_columns_below_it() {
    let log = "x 0\n#Fields: n\n1\n#Fields: id n\na 2\n#Remark: b 3\n#Fields: n x id\n4 - c\n5 y -\n6 y\n7 y d e\n\
        8 y f#Software: IIS\n9 y g#Version:1.0\n10 y";
    let outcome = read(log, "--number-column n");
    assert_eq!(outcome.ids, ["", "a", "c", ""]);
    assert_eq!(outcome.numbers, [1.0, 2.0, 4.0, 5.0]);
    outcome.assert_malformed(&[
        (1, "no #Fields line"),
        (10, "2 fields where #Fields names 3"),
        (11, "4 fields"),
        (12, "4 fields"),
        (13, "start of another file"),
        (14, "cut short"),
    ]);
    read(IIS, "").assert_stopped(&["no column \"id\"", "\"cs-uri-stem\""]);
    assert!(read("#Fields: n id\n1 ab", "").notes[0].contains("no line end"));
    assert_eq!(read("#Fields: n id\nn,id\n1,-\n", "").ids, ["-"]);
    assert_eq!(read("#Fields: n,id\n1,a b\n", "").ids, ["a b"]);
}

#[test]
fn w3c_fields_may_be_quoted_and_a_stray_quote_is_text() {
    let log = "#Fields: id cs(User-Agent) n\n\"a \"\"b\"\"\" \"C++ 1\" 1\n\"c \"d 2\n\"e f\" 3\n";
    let outcome = read(log, "");
    assert_eq!(outcome.ids, ["a \"b\"", "\"c", "\"e"]);
    assert!(outcome.json[0].contains("C++ 1"));
}

#[test]
fn cloudfront_encodes_what_the_client_sent_once_more() {
    for agent in ["A/1%20(x;%20+y)", "A/1%2520(x;%2520+y)"] {
        let log = format!(
            "#Version: 1.0\n#Fields: date time x-edge-location cs-uri-stem cs(User-Agent) cs(Referer) x\n\
            2021-07-13\t20:32:00\tFRA2\t/a%2520b\t{agent}\t-\t100%E9\n"
        );
        let row = only_row(gzip(log), "--id-column cs-uri-stem --time-column time");
        let expected = json!({
            "date": "2021-07-13", "time": "20:32:00", "x-edge-location": "FRA2", "cs-uri-stem": "/a%20b",
            "cs(User-Agent)": "A/1 (x; +y)", "cs(Referer)": null, "x": "100%E9",
        });
        assert_eq!(row, expected);
    }
}

#[test]
fn a_field_before_the_referrer_an_archive_and_joined_gzip_are_named() {
    let forwarded = LINE.replace("512 ", "512 \"198.51.100.7\" ");
    read(format!("{LINE}{forwarded}"), COMBINED).assert_malformed(&[(2, "before its referrer")]);
    read(format!("a.log\0\0ustar\0{LINE}{LINE}"), COMBINED).assert_malformed(&[(1, "tar archive")]);
    let joined = [IIS.as_bytes(), &gzip(IIS)].concat();
    read(joined, "--id-column cs-uri-stem").assert_stopped(&["gzip data begins"]);
}
