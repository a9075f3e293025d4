//! Headers: a later one, a missing one, and one that is far down.

use super::*;

const COUNTRIES: &str = "id,users\nDE,15\nFR,7\n";

#[test]
fn a_second_table_stops_the_run_until_a_flag_decides() {
    for (below, line, other_rows) in [
        ("\nbrowser,users\nFirefox,12\nSafari,3\n", 5, 2),
        ("browser,users\nFirefox,12\n", 4, 1),
        ("\nbrowser,sessions\nFirefox,12\n", 5, 1),
        (",\nBrowsers,\n,\nBrowser,Users\nFirefox,12\n", 7, 2),
        (
            "\n# Browsers\nbrowser,version,users\nFirefox,\"1\"x,12\n",
            6,
            2,
        ),
    ] {
        for flags in ["", "--number-column users"] {
            let text = format!("{COUNTRIES}{below}");
            read(&text, flags).assert_stopped(&[&format!("line {line}:"), "--later-headers"]);
            let first = read(&text, &format!("{flags} --later-headers end"));
            first.assert_malformed(&[]);
            assert_eq!(first.ids, ["DE", "FR"], "{below:?}");
            let all = read(&text, &format!("{flags} --later-headers on"));
            assert_eq!(all.ids, ["DE", "FR"], "{below:?}");
            all.assert_malformed(&[(line, "another table")]);
            assert_eq!(all.passed_over, other_rows, "{below:?}");
        }
    }
}

#[test]
fn one_table_twice_is_not_counted_twice() {
    for second in [
        "\n# Start\nCity,Users,New\nAlton,53,52\n",
        "\n# Start\nCity,Users\nAlton,53\n",
        "\n\nUsers,City\n53,Alton\n",
        "# Start\n\ncity,users\nAlton,53\n",
    ] {
        let text = format!("# Start\nCity,Users\nAlton,53\n{second}");
        let flags = "--id-column City --number-column Users";
        read(&text, flags).assert_stopped(&["line 6:", "--later-headers end"]);
        let first = read(&text, &format!("{flags} --later-headers end"));
        assert_eq!(first.numbers, [53.0], "{second:?}");
    }
}

#[test]
fn reading_goes_on_where_the_wanted_header_comes_again() {
    let report = format!("{COUNTRIES}\nbrowser,users\nFirefox,12\n\n");
    let outcome = read(
        format!("{report}{report}users,id\n3,IT\n"),
        "--later-headers on",
    );
    assert_eq!(outcome.ids, ["DE", "FR", "DE", "FR", "IT"]);
}

#[test]
fn blank_rows_missing_numbers_and_footers_begin_no_table() {
    for (below, ids) in [
        ("\nIT,3\n\n\nES,4\n", ["IT", "ES"]),
        ("\nIT,n/a\nES,4\n", ["IT", "ES"]),
        ("\nIT,\nES,4\n", ["IT", "ES"]),
        ("IT,many\nES,4\n", ["IT", "ES"]),
        ("IT,3\nID,Users\nES,4\n", ["IT", "ES"]),
        ("\nExported by,Ann\nSource,CRM\n", ["Exported by", "Source"]),
    ] {
        let outcome = read(format!("{COUNTRIES}{below}"), "");
        outcome.assert_malformed(&[]);
        assert_eq!(outcome.ids[2..], ids, "{below:?}");
    }
    let double_spaced = format!("{COUNTRIES}IT,many\nES,4\n").replace('\n', "\r\r\n");
    assert_eq!(read(double_spaced, "").ids, ["DE", "FR", "IT", "ES"]);
}

#[test]
fn a_row_with_a_number_is_data_though_its_words_are_the_columns_names() {
    for text in [
        "n,id,target\n1,web,app\n2,target,id\n3,web,app\n",
        "id,target,day\nweb,app,2021-07-13\ntarget,id,2021-07-14\nweb,app,2021-07-15\n",
    ] {
        let outcome = read(text, "");
        assert_eq!(outcome.ids, ["web", "target", "web"]);
        assert_eq!(outcome.notes, [""; 0]);
    }
}

#[test]
fn a_row_of_the_headers_words_needs_the_flag() {
    for text in [
        "id,target\nweb,app\ntarget,id\nweb,app\n",
        "by,id,target\nann,web,app\nbob,target,id\nann,web,app\n",
    ] {
        read(text, "").assert_stopped(&["line 3", "--later-headers"]);
        assert_eq!(
            read(text, "--later-headers off").ids,
            ["web", "target", "web"]
        );
        assert_eq!(read(text, "--later-headers on").ids, ["web", "app"]);
    }
}

#[test]
fn a_table_with_no_header_is_called_that_and_read_with_the_names_given() {
    for text in [
        "7\t31\t3\t881250000\n8\t32\t5\t891710000\n",
        "7,\"a,b\",3,x\n8,c,5,y\n",
    ] {
        read(text, "").assert_stopped(&["line 1", "looks like data", "--columns"]);
        let without_columns = Input {
            columns: Columns::default(),
            ..input("")
        };
        read_stream(text.as_bytes(), &without_columns).assert_stopped(&["line 1", "--columns"]);
        let outcome = read(text, "--columns id,item,n,time --number-column n");
        assert_eq!(outcome.ids, ["7", "8"]);
        assert_eq!(outcome.numbers, [3.0, 5.0]);
    }
    read("ann,Bonn\nbob,Nice\n", "").assert_stopped(&["no column \"id\"", "--columns"]);
}

#[test]
fn a_header_that_is_far_down_is_reached_by_skipping_lines() {
    let text = format!("{}{COUNTRIES}", "remark,text\n".repeat(60));
    read(&text, "").assert_stopped(&["--skip-lines"]);
    let outcome = read(&text, "--skip-lines 60");
    assert_eq!(outcome.ids, ["DE", "FR"]);
    assert_eq!(outcome.lines, [62, 63]);
}

#[test]
fn a_header_of_years_is_found_below_a_title() {
    assert_eq!(read("ID\nid,2020,2021\na,1,2\n", "").ids, ["a"]);
}

#[test]
fn a_name_may_span_lines() {
    assert_eq!(read("\"Views\n(all)\",id\n1,a\n", "").lines, [3]);
}
