use super::*;

/// 2021-07-13T20:32:00Z
const EVENING: f64 = 1_626_208_320.0;
const DAY: f64 = 86_400.0;

fn column(values: &[&str], delimiter: char, flags: &str) -> Outcome {
    let rows: String = values
        .iter()
        .map(|value| format!("a{delimiter}\"{value}\"\n"))
        .collect();
    read(format!("id{delimiter}v\n{rows}"), flags)
}

fn numbers(values: &[&str], delimiter: char, flags: &str) -> Outcome {
    column(values, delimiter, &format!("--number-column v {flags}"))
}

fn times(values: &[&str], flags: &str) -> Outcome {
    column(values, ',', &format!("--time-column v {flags}"))
}

pub(super) const SPELLINGS_OF_THE_EVENING: [&str; 49] = [
    "2021-07-13T20:32:00Z",
    "2021-07-13 20:32:00.000+00:00",
    "2021-07-14T02:02:00+0530",
    "2021-07-13 15:32:00-05",
    "2021-07-13 20:32",
    "2021-07-13 20:32:00 UTC",
    "2021-07-13 22:32:00 +0200 CEST",
    "2021/07/13 20:32:00",
    "20210713T203200Z",
    "20210713203200",
    "13/07/2021 20:32",
    "13.07.2021, 20:32:00",
    "7/13/2021 8:32:00 PM",
    "7/13/21 8:32\u{202f}pm",
    "13 Jul 2021 20:32",
    "13-Jul-21 20:32",
    "July 13th, 2021 at 8:32 PM",
    "Tue, 13 Jul 2021 20:32:00 GMT",
    "Tue Jul 13 20:32:00 +0000 2021",
    "Tue Jul 13 2021 22:32:00 GMT+0200 (Central European Summer Time)",
    "13/Jul/2021:13:32:00 -0700",
    "[13/Jul/2021:13:32:00 -0700]",
    "13/Jul/2021:20:32:00.000",
    // Python, Go, Rust, Ruby, Java, Elixir, .NET and `date`.
    "2021-07-13 20:32:00,000",
    "Tue Jul 13 20:32:00 2021",
    "2021-07-13 20:32:00.000000000 +0000 UTC m=+0.000012345",
    "2021-07-13 17:32:00 -0300 -03",
    "2021-07-13 20:32:00.0 +00:00:00",
    "Tue, 13 Jul 2021 16:32:00.000000000 EDT -04:00",
    "2021-07-13T22:32+02:00[Europe/Berlin]",
    "Tue Jul 13 22:32:00 GMT+02:00 2021",
    "2021-07-13 22:32:00+02:00 CEST Europe/Berlin",
    "2021-07-13T20:32:00.0000000Z",
    "/Date(1626208320000)/",
    "/Date(1626208320000+0200)/",
    "7/13/2021 10:32:00 PM +02:00",
    "Tue 13 Jul 2021 08:32:00 PM UTC",
    // SQL Server, Oracle, Db2, Trino and Snowflake.
    "2021-07-13 22:32:00.0000000 +02:00",
    "Jul 13 2021  8:32PM",
    "Jul 13 2021  8:32:00:000PM",
    "13-JUL-21 08.32.00.000000 PM",
    "13-JUL-21 10.32.00.000000000 PM EUROPE/BERLIN",
    "2021-07-13-20.32.00.000000",
    "2021-07-13 16:32:00.000 America/New_York",
    "2021-07-13 20:32:00.000 Z",
    "1626208320",
    "1626208320000",
    "1626208320000000",
    "1.62620832e18",
];

#[test]
fn a_later_value_settles_the_decimal_mark() {
    assert_eq!(
        numbers(&["1,234", "7", "12,5"], ';', "").numbers,
        [1.234, 7.0, 12.5]
    );
    assert_eq!(
        numbers(&["1,234", "1,234,567"], ',', "").numbers,
        [1234.0, 1_234_567.0]
    );
    assert_eq!(numbers(&["1.234", "0,5"], ',', "").numbers, [1234.0, 0.5]);
    assert_eq!(numbers(&["1.234", "0.5"], ';', "").numbers, [1.234, 0.5]);
}

#[test]
fn a_number_that_nothing_settles_stops_with_the_flag() {
    for (values, delimiter) in [
        (&["5", "1,234"][..], ','),
        (&["5", "1.234"], ';'),
        (&["5", "1.234"], '\t'),
        (&["0.5", "0,5", "1.234"], ','),
    ] {
        let line = format!("line {}", values.len() + 1);
        numbers(values, delimiter, "").assert_stopped(&[&line, "1234", "--decimal"]);
    }
    assert_eq!(
        numbers(&["1,234"], ',', "--decimal point").numbers,
        [1234.0]
    );
    assert_eq!(numbers(&["1,234"], ',', "--decimal comma").numbers, [1.234]);
    numbers(&["1.5"], ';', "--decimal comma").assert_malformed(&[(2, "--decimal")]);
}

#[test]
fn a_point_is_a_decimal_point_between_commas_and_in_json() {
    assert_eq!(numbers(&["1.234"], ',', "").numbers, [1.234]);
    assert_eq!(
        read(
            "{\"id\":1,\"v\":1.234}",
            "--number-column v --decimal comma"
        )
        .numbers,
        [1.234]
    );
}

#[test]
fn an_assumption_that_proves_wrong_beyond_the_look_ahead_stops_the_run() {
    let text = format!("id,v\na,1.234\n{}a,\"0,5\"\n", "a,1\n".repeat(100_000));
    read(text, "--number-column v").assert_stopped(&["line 100003", "from line 2", "--decimal"]);
}

#[test]
fn a_totals_row_is_known_by_its_label_and_its_sum() {
    read("id,v\na,1\nb,2\nTotal,3\n", "--number-column v").assert_malformed(&[(4, "total")]);
    assert_eq!(
        read("id,v\na,1\nb,2\nc,3\nTotal,4\n", "--number-column v")
            .ids
            .len(),
        4
    );
}

#[test]
fn rounded_totals_subtotals_and_other_languages_are_known() {
    let rows = |rows: &str| read(format!("id,v\n{rows}"), "--number-column v");
    rows("a,33.3\nb,33.3\nc,33.3\nGesamtergebnis,100\n").assert_malformed(&[(5, "total")]);
    let grouped = rows("a,1\na,2\na Total,3\nb,4\nb Total,4\nGrand Total,7\n");
    grouped.assert_malformed(&[(4, "total"), (6, "total"), (7, "total")]);
    let plain = rows("a,1\nb,2\nTotal,3\nc,4\nd,5\nSubtotal:,9\nGrand Total,12\n");
    plain.assert_malformed(&[(4, "total"), (7, "total"), (8, "total")]);
}

#[test]
fn data_that_only_resembles_a_total_is_kept() {
    for text in [
        "id,v\nPizza,4.5\nDim Sum,4.5\n",
        "id,metric,v\na,Order total,20\nb,Order total,20\n",
        "id,note,v\na,,10\nb,,20\nc,3 parts in total,30\n",
        "id,sex,v\nChina,Total,1400\nFiji,Total,1\nIndia,Total,1410\n",
    ] {
        read(text, "--number-column v").assert_malformed(&[]);
    }
}

#[test]
fn a_total_that_cannot_be_checked_is_read_with_one_note() {
    for flags in ["", "--number-column v"] {
        let outcome = read("id,v\nTotal,3\na,1\nb,2\nsum,1\n", flags);
        assert_eq!((outcome.ids.len(), outcome.notes.len()), (4, 1));
        assert!(outcome.notes[0].contains("line 2 is labelled as a total"));
    }
}

#[test]
fn a_time_that_is_a_number_follows_the_decimal_mark() {
    let seconds = |flags: &str| times(&["1,250"], &format!("--time-unit s {flags}"));
    assert_eq!(seconds("--decimal comma").times, [1.25]);
    assert_eq!(seconds("--decimal point").times, [1_250.0]);
    seconds("").assert_stopped(&["line 2", "--decimal"]);
    let tabbed = column(&["1.250"], '\t', "--time-column v --time-unit s");
    assert_eq!(tabbed.times, [1.25]);
}

#[test]
fn compact_times_are_read_to_the_hour_and_the_millisecond() {
    assert_eq!(times(&["20210713203200500"], "").times, [EVENING + 0.5]);
    let hour = time::compact_datetime("2021071320", || EVENING);
    assert_eq!(hour, Some(jiff::civil::datetime(2021, 7, 13, 20, 0, 0, 0)));
    let once_it_is_unix_time = time::compact_datetime("2021071320", || 2.1e9);
    assert_eq!(once_it_is_unix_time, None);
}

#[test]
fn a_wait_on_a_live_pipe_is_explained_before_more_is_read() {
    struct Stalled;
    impl Read for Stalled {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("stalled"))
        }
    }
    for (value, flags, remedy) in [
        ("05.12.2026", "--time-column v", "--date-order"),
        ("1.250", "--number-column v", "--decimal"),
    ] {
        let live = Input {
            live: true,
            ..input(flags)
        };
        let pipe = Cursor::new(format!("id,v\na,{value}\n")).chain(Stalled);
        let outcome = read_stream(pipe, &live);
        outcome.assert_stopped(&["stalled"]);
        assert!(outcome.notes[0].contains("line 2") && outcome.notes[0].contains(remedy));
    }
}

#[test]
fn the_usual_spellings_of_a_time_agree() {
    for text in SPELLINGS_OF_THE_EVENING {
        assert_eq!(times(&[text], "").times, [EVENING], "{text}");
    }
    let midnight = EVENING - 73_920.0;
    for text in [
        "2021-07-13",
        "20210713",
        "Jul 13, 2021",
        "7/13/2021 12:00 AM",
    ] {
        assert_eq!(times(&[text], "").times, [midnight], "{text}");
    }
    assert_eq!(
        times(&["13 Jul 2021 20:32:00.25"], "").times,
        [EVENING + 0.25]
    );
}

#[test]
fn a_written_time_has_the_edge_cases_of_its_iso_form() {
    for (written, iso) in [
        ("13 August 2021 12:05 PM", "2021-08-13T12:05Z"),
        ("Sept 1st, 2021 12:05 am", "2021-09-01T00:05Z"),
        ("31.12.2016 23:59:60", "2016-12-31T23:59:60Z"),
        ("29/02/2020", "2020-02-29T00:00Z"),
        ("12/31/68", "2068-12-31T00:00Z"),
        ("12/31/69", "1969-12-31T00:00Z"),
    ] {
        let outcome = times(&[written, iso], "");
        assert_eq!(outcome.times[0], outcome.times[1], "{written}");
    }
}

#[test]
fn what_is_not_a_time_is_reported() {
    for text in [
        "soon",
        "20:32",
        "2021-07",
        "June2021",
        "2021-02-30",
        "13/13/2021",
        "13 Jul 2021 25:00",
        "13 Jul 2021 13:00 PM",
        "Jul 13 20:32:00",
        "1 2 3 4",
        "2021-07-13 20:32:00 +0200 +0300",
        "2021-07-13 20:32:00 Mars/Olympus",
        "2021-07-13 20.5",
        "13 Jul 2021 20:32.5",
        "NaN",
        "13 Jul 2021 0:32 AM",
        "13 Jul 2021 20:32:61",
        "13/+7/2021",
        "13/07/021",
        "13 Ju 2021",
    ] {
        times(&[text], "").assert_malformed(&[(2, "not a time")]);
    }
}

#[test]
fn the_order_of_a_date_comes_from_the_file_or_the_flag() {
    let (third, thirteenth) = ("03/07/2021 20:32", "13/07/2021 20:32");
    assert_eq!(
        times(&[third, thirteenth], "").times,
        [EVENING - 10.0 * DAY, EVENING]
    );
    assert_eq!(
        times(&["7/3/2021 20:32", "7/13/2021 20:32"], "").times[0],
        EVENING - 10.0 * DAY
    );
    assert_eq!(
        times(&["03.07.2021 20:32"], "").times,
        [EVENING - 10.0 * DAY]
    );
    assert_eq!(
        times(&["07/07/2021 20:32"], "").times,
        [EVENING - 6.0 * DAY]
    );
    times(&[third], "").assert_stopped(&["line 2", third, "--date-order"]);
    times(&["21/07/13"], "").assert_stopped(&["--date-order"]);
    assert_eq!(
        times(&[third], "--date-order dmy").times,
        [EVENING - 10.0 * DAY]
    );
    assert_eq!(
        times(&["21/07/13 20:32"], "--date-order ymd").times,
        [EVENING]
    );
    times(&[thirteenth], "--date-order mdy").assert_malformed(&[(2, "--date-order")]);
}

#[test]
fn a_time_without_an_offset_takes_the_stated_zone_or_a_note() {
    assert!(times(&["2021-07-13 20:32"], "").notes[0].contains("--time-zone"));
    let outcome = times(
        &["2021-07-13 15:32", "2021-07-13T20:32Z"],
        "--time-zone -05:00",
    );
    assert_eq!((outcome.times, outcome.notes.len()), (vec![EVENING; 2], 0));
    times(&["2021-07-13 15:32 CDT"], "").assert_stopped(&["--time-zone"]);
}

#[test]
fn the_hour_that_comes_twice_is_told_apart_by_its_abbreviation() {
    let mut input = input("--time-column v");
    input.times.time_zone = Some(jiff::tz::TimeZone::posix("CST6CDT,M3.2.0,M11.1.0").unwrap());
    let text = "id,v\na,2021-11-07 01:30 CDT\na,2021-11-07 01:30 CST\na,2021-11-07 01:30\na,2021-11-07 01:30 EST\n";
    let outcome = read_stream(text.as_bytes(), &input);
    assert_eq!(
        outcome.times,
        [1_636_266_600.0, 1_636_270_200.0, 1_636_266_600.0]
    );
    assert!(outcome.notes[0].contains("line 4"));
    outcome.assert_malformed(&[(5, "abbreviation")]);
}

#[test]
fn a_small_number_needs_its_unit() {
    times(&["44390.5"], "").assert_stopped(&["line 2", "--time-unit"]);
    assert_eq!(
        times(&["44390.855555556"], "--time-unit excel").times,
        [EVENING]
    );
    assert_eq!(times(&["1500"], "--time-unit ms").times, [1.5]);
    times(&["0", "1626208320"], "").assert_malformed(&[(2, "too small")]);
}

#[test]
fn a_time_may_be_finer_than_a_nanosecond() {
    for text in [
        "2021-07-13T20:32:00.2500000000009Z",
        "2021-07-13 22:32:00,2500000000009+02:00",
        "13.07.2021 20:32:00.2500000000009",
        "1626208320.2500000000009",
    ] {
        assert_eq!(times(&[text], "").times, [EVENING + 0.25], "{text}");
    }
}

#[test]
fn a_last_row_with_no_name_and_the_sum_of_the_others_is_a_total() {
    for text in [
        "id,v\na,1\nb,2\n,3\n",
        "id,v\n10,1\n11,2\n,3\n\n",
        "id,title,v,share\na,x,1,33%\nb,y,2,67%\n,,3,100%\n",
    ] {
        let outcome = read(text, "--number-column v");
        outcome.assert_malformed(&[(4, "total")]);
        assert_eq!(outcome.numbers, [1.0, 2.0]);
    }
    for (text, numbers) in [
        ("id,v\na,1\nb,2\n,3\nc,4\n", &[1.0, 2.0, 3.0, 4.0][..]),
        ("id,v\na,1\nb,2\n,4\n", &[1.0, 2.0, 4.0]),
        ("id,note,v\na,x,1\nb,y,2\nc,,3\n", &[1.0, 2.0, 3.0]),
        ("id,note,v\n10,x,1\n11,y,2\n12,,3\n", &[1.0, 2.0, 3.0]),
    ] {
        assert_eq!(read(text, "--number-column v").numbers, numbers, "{text:?}");
    }
}

#[test]
fn json_has_no_totals() {
    let text = "{\"id\":\"a\",\"n\":1}\n{\"id\":\"b\",\"n\":1}\n{\"id\":\"sum\",\"n\":2}\n";
    let outcome = read(text, "--number-column n");
    assert_eq!(outcome.numbers, [1.0, 1.0, 2.0]);
    assert_eq!(outcome.notes, [""; 0]);
}

#[test]
fn a_time_may_be_made_of_several_columns() {
    let mut input = input("");
    input.columns.time("{Date} {Time}");
    for text in [
        "Date,Time,id\n2021-07-13,20:32:00,a\n2021-07-13,,b\n",
        "id;time;date\na;8:32 PM;7/13/2021\nb;;7/13/2021\n",
        "\n{\"id\":1,\"Date\":20210713,\"Time\":\"20:32\"}\n{\"id\":2,\"Date\":20210713}\n",
        "#Fields: date time id\n2021-07-13 20:32:00 a\n2021-07-13 - b\n",
    ] {
        let outcome = read_stream(text.as_bytes(), &input);
        assert_eq!(outcome.times, [EVENING], "{text:?}");
        outcome.assert_malformed(&[(3, "{Date} {Time}")]);
    }
}
