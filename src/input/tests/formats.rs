use super::*;

#[test]
fn quotes_between_tabs_that_could_swallow_rows_stop_the_run() {
    let text = "n\tid\n1\t\"Weird Al\n2\tb\n3\tvinyl 12\"\n4\t\"d\"\n";
    read(text, "").assert_stopped(&["line 2", "--quotes on", "--quotes off"]);
    assert_eq!(
        read(text, "--quotes off").ids,
        ["\"Weird Al", "b", "vinyl 12\"", "\"d\""]
    );
    assert_eq!(read(text, "--quotes on").lines, [2, 5]);
    assert_eq!(read("n\tid\t\n1\t\"x\ny\"\t\n", "").ids, ["x\ny"]);
    assert_eq!(read("n\tid\n1\t\"two\nlines\"\n", "").ids, ["two\nlines"]);
}

#[test]
fn a_joined_file_is_read_by_its_own_header() {
    let text = "id,kind,v\na,x,1\n\u{feff}V,Kind,extra,ID\n2,y,,b\n3,id,id,id\n";
    read(text, "").assert_stopped(&["line 3", "--later-headers on"]);
    let outcome = read(text, "--number-column v --later-headers on");
    assert_eq!(outcome.ids, ["a", "b", "id"]);
    assert_eq!(outcome.numbers, [1.0, 2.0, 3.0]);
    assert!(outcome.notes[0].contains("line 3 is another header"));
    assert_eq!(read("id\na\nid\n", "").ids, ["a", "id"]);
}

const CLEAN: &str = "id,view_count\n007,1\n\"café, \"\"x\"\"\",2.5\n";
const VIEWS: &str = "--number-column view_count";

pub(super) fn spellings_of_the_clean_file() -> Vec<Vec<u8>> {
    let rows = r#"{"id": "007", "view_count": 1}|{"view_count": "2.5", "id": "caf\u00e9, \"x\""}"#;
    let texts = [
        CLEAN.to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        format!("{CLEAN},\n  \n\n\x1a"),
        format!("Views by video,\n,\n# exported, \"today\n\n{CLEAN}"),
        CLEAN.replace("id,view_count", " ID ,View Count"),
        CLEAN.replace("1\n", "1\n\u{feff}id,view_count\n"),
        CLEAN.replace('\n', ",\n"),
        "id,view_count\n007,1,\n\"café, \"\"x\"\"\",2.5,\n".to_owned(),
        "id, view_count\n007, 1\n\"café, \"\"x\"\"\", \"2.5\"\n".to_owned(),
        "view_count;id\n1;007\n2,5;café, \"x\"\n".to_owned(),
        "id\tview_count\n007\t1\ncafé, \"x\"\t2.5\n".to_owned(),
        "sep=:\r\nid:view_count\r\n007:1\r\ncafé, \"x\":2.5\r\n".to_owned(),
        rows.replace('|', "\n"),
        rows.replace('|', "\r\n\r\n").replace("\"id\"", "\"Id\""),
        format!("[{}]", rows.replace('|', ",")),
        format!(
            "[\n  {}\n]\n",
            rows.replace('|', ",\n  ").replace('{', "{\n")
        ),
        rows.replace('|', "\n")
            .replace('{', "{\n")
            .replace('}', "\n}"),
    ];
    let marked = format!("\u{feff}{CLEAN}");
    let encoded = [
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        gzip(CLEAN),
        gzip(utf16(&marked, u16::to_le_bytes)),
        [gzip(&CLEAN[..9]), gzip(&CLEAN[9..])].concat(),
    ];
    texts
        .into_iter()
        .map(String::into_bytes)
        .chain(encoded)
        .collect()
}

#[test]
fn every_spelling_gives_the_clean_result_however_it_arrives() {
    for bytes in spellings_of_the_clean_file() {
        let outcome = read(&bytes, VIEWS);
        let shown = String::from_utf8_lossy(&bytes).into_owned();
        assert_eq!(outcome.ids, ["007", "café, \"x\""], "{shown:?} {outcome:?}");
        assert_eq!(outcome.numbers, [1.0, 2.5], "{shown:?}");
        outcome.assert_malformed(&[]);
        assert_eq!(
            read_stream(ByteByByte(Cursor::new(bytes)), &input(VIEWS)),
            outcome
        );
    }
}

#[test]
fn values_stay_as_typed() {
    let table = read("id,n\n US ,1\nus,1\n1.0,1\nNA,1\nnull,1\ne\u{301},1\n", "");
    assert_eq!(table.ids, [" US ", "us", "1.0", "NA", "null", "e\u{301}"]);
    let json = read(
        r#"[{"id":1.50},{"id":12345678901234567890123},{"id":true},{"id":null}]"#,
        "",
    );
    assert_eq!(json.ids, ["1.50", "12345678901234567890123", "true", ""]);
}

#[test]
fn line_breaks_in_quotes_are_kept_and_counted() {
    let outcome = read(
        "id,n\r\n\"a\nb\",1\r\n\"c\rd\",1\r\n\"e\r\nf\",1\r\ng,1\r\n",
        "",
    );
    assert_eq!(outcome.ids, ["a\nb", "c\rd", "e\r\nf", "g"]);
    assert_eq!(outcome.lines, [2, 4, 5, 7]);
    assert_eq!(read("id,n\r\"a\rb\",1\rc,1\r", "").lines, [2, 4]);
}

#[test]
fn a_stray_quote_costs_only_its_own_row() {
    let outcome = read("id,n\n\"a,1\nb,2\n\"c\",3\n\"d\"x,4\ne,\"5\nf,6\n", "");
    assert_eq!(outcome.ids, ["b", "c", "f"]);
    outcome.assert_malformed(&[(2, "quote"), (5, "quote"), (6, "never closed")]);
}

#[test]
fn quotes_in_unquoted_tsv_are_text() {
    let outcome = read("id\tn\n\"Weird Al\" live\t1\n\"Heroes\t2\n", "");
    assert_eq!(outcome.ids, ["\"Weird Al\" live", "\"Heroes"]);
}

#[test]
fn rows_of_another_width_are_reported_not_shifted() {
    let outcome = read("id,n,note\na,1,\nb,1,234,\nc,1\nd,2", "--number-column n");
    assert_eq!(outcome.ids, ["a"]);
    outcome.assert_malformed(&[(3, "4 fields"), (4, "2 fields"), (5, "cut short")]);
}

#[test]
fn a_file_that_is_cut_short_says_so() {
    read("{\"id\":1}\n{\"id\":2", "").assert_malformed(&[(2, "cut short")]);
    read("[{\"id\":1},\n{\"id\":\"2", "").assert_malformed(&[(2, "cut short")]);
    read("[{\"id\":1},\n{\"id\":2}", "").assert_malformed(&[(2, "cut short")]);
    read("[{\"id\":1},\n", "").assert_malformed(&[(2, "cut short")]);
    read("id,n\na,1\nb,\"2", "").assert_malformed(&[(3, "never closed")]);
    read(b"id\na\ncaf\xc3", "").assert_malformed(&[(3, "within a character")]);
    assert!(
        read("id,n\na,1\nb,2", "--number-column n").notes[0].contains("line 3 has no line end")
    );
    let packed = gzip(CLEAN);
    read(&packed[..packed.len() - 5], "").assert_stopped(&["gzip", "cut short"]);
}

#[test]
fn a_huge_row_is_passed_over_without_being_held() {
    let long = ROW_BYTES as u64 * 5 / 4;
    for (before, filler, after, words) in [
        ("id\n", b'x', "\nb\n", "1 MiB"),
        ("id,n\n", b',', "\nb,1\n", "1 MiB"),
        ("id\n\"a", b'\n', "b\n", "never closed"),
        ("\n{\"id\":\"", b'x', "\"}\n{\"id\":\"b\"}\n", "1 MiB"),
    ] {
        let stream = before
            .as_bytes()
            .chain(io::repeat(filler).take(long))
            .chain(after.as_bytes());
        let outcome = read_stream(stream, &input(""));
        assert_eq!(outcome.ids, ["b"], "{before:?}");
        outcome.assert_malformed(&[(2, words)]);
    }
    let array = format!("[\n{{\"id\":\"{}\"}}]", "x".repeat(long as usize));
    read(array, "").assert_stopped(&["line 2", "1 MiB"]);
}

#[test]
fn damaged_json_costs_only_its_own_row() {
    let lines =
        "d\": 0}\n{\"id\":1}\n{\"id\":2,}\n[3]\n{\"id\":[4]}\n{\"id\":5,\"id\":6}\n{\"id\":7}\n";
    let outcome = read(lines, "");
    assert_eq!(outcome.ids, ["1", "7"]);
    outcome.assert_malformed(&[
        (1, "not a JSON object"),
        (3, "not valid JSON"),
        (4, "not a JSON object"),
        (5, "neither text nor a number"),
        (6, "twice"),
    ]);
}

#[test]
fn damage_within_an_array_stops_the_run_at_its_line() {
    let outcome = read("[\n{\"id\":\"}\\\\\"},\nnull,\n{\"id\":2}\n]", "");
    assert_eq!(outcome.ids, ["}\\", "2"]);
    outcome.assert_malformed(&[(3, "not a JSON object")]);
    read("[\n{\"id\":1},\n{\n\"id\":x},\n{\"id\":2}\n]", "")
        .assert_stopped(&["line 3", "on line 4"]);
    read("[\n{\"id\":\"a},\n{\"id\":\"b\"}]", "").assert_stopped(&["line 2", "not valid JSON"]);
}

#[test]
fn a_row_becomes_one_line_of_json_with_nothing_lost() {
    let outcome = read(
        "[{\"id\": 1.0, \"tags\": [\n\"a b\", {\"é\": null}\n], \"cut\": \"\\ud83d\"}]",
        "",
    );
    assert_eq!(
        outcome.json,
        [r#"{"id":1.0,"tags":["a b",{"é":null}],"cut":"\ud83d"}"#]
    );
    let outcome = read(",id,x,x,\n0,a,1,2,\n", "");
    assert_eq!(
        outcome.json,
        [r#"{"column 1":"0","id":"a","x":"1","x 4":"2"}"#]
    );
}

#[test]
fn pythons_nan_is_null() {
    let object = r#"{"id": "é NaN", "a": NaN, "b": [-Infinity]}"#;
    for text in [object.to_owned(), format!("[\n{object}]")] {
        let outcome = read_stream(ByteByByte(Cursor::new(text.into())), &input(""));
        assert_eq!(outcome.json, [r#"{"id":"é NaN","a":null,"b":[null]}"#]);
    }
}

#[test]
fn columns_are_matched_exactly_before_loosely() {
    assert_eq!(read("ID,id\na,b\n", "").ids, ["b"]);
    assert_eq!(read("{\"ID\":1,\"id\":2}\n{\"ID\":3}\n", "").ids, ["2", ""]);
    assert_eq!(read("id,n\nid,1\n", "").ids, ["id"]);
    read("ID,Id\na,b\n", "").assert_stopped(&["columns 1 and 2"]);
}

#[test]
fn an_unknown_column_is_named_with_those_that_there_are() {
    for text in ["Report\nkey;views\na;1\n", "{\"key\":1}\n{\"views\":2}\n"] {
        let outcome = read(text, "");
        outcome.assert_stopped(&["no column \"id\"", "\"key\", \"views\""]);
        assert!(outcome.ids.is_empty());
    }
}

#[test]
fn a_title_may_be_the_name_of_the_column() {
    for title in ["ID", "Views by day, ID"] {
        let outcome = read(format!("{title}\n\nid,day,n\na,1,1\n"), "");
        assert_eq!(outcome.ids, ["a"]);
        assert!(outcome.notes[0].contains("1 line above the header"));
    }
}

#[test]
fn other_encodings_are_never_guessed() {
    let russian = encoding_rs::WINDOWS_1251.encode("id\nМосква\n").0;
    read(&russian, "").assert_stopped(&["line 2", "--encoding"]);
    assert_eq!(read(&russian, "--encoding windows-1251").ids, ["Москва"]);
    let western = b"id\na\nK\xf6ln\n";
    read(western, "").assert_stopped(&["line 3", "--encoding"]);
    assert_eq!(read(western, "--encoding windows-1252").ids, ["a", "Köln"]);
    let unmarked = utf16("id\nKöln\n", u16::to_le_bytes);
    read(&unmarked, "").assert_stopped(&["line 1", "--encoding"]);
    assert_eq!(read(&unmarked, "--encoding utf-16le").ids, ["Köln"]);

    let damaged = read(b"id\na\xff\nK\xc3\xb6ln\nb\xff\n", "--encoding utf-8");
    assert_eq!(damaged.ids, ["Köln"]);
    damaged.assert_malformed(&[(2, "UTF-8"), (4, "UTF-8")]);
}

#[test]
fn a_replacement_character_in_utf16_is_text_unless_the_file_is_cut_within_it() {
    let file = utf16("\u{feff}id,title\na,x\u{fffd}\nb,yz", u16::to_le_bytes);
    let outcome = read(&file[..file.len() - 1], "");
    assert_eq!(outcome.json, ["{\"id\":\"a\",\"title\":\"x\u{fffd}\"}"]);
    outcome.assert_malformed(&[(3, "within a character")]);
    read(b"\xef\xbb\xbfid\nK\xf6ln\n", "").assert_stopped(&["line 2", "UTF-8"]);
}

#[test]
fn other_kinds_of_file_are_called_by_their_names() {
    read(b"PK\x03\x04....", "").assert_stopped(&["workbook"]);
    read(b"SQLite format 3\0....", "").assert_stopped(&["--sqlite"]);
    read(b"\x7fELF\0\0\0\0\0\0\n", "").assert_stopped(&["not CSV"]);
    assert_eq!(read("", ""), Outcome::default());
}

#[test]
fn sqlite_is_read_by_type_and_never_written() {
    let directory = tempfile::tempdir().unwrap();
    let database = directory.path().join("a.db");
    let setup = "CREATE TABLE t (id, n); INSERT INTO t VALUES (7, 1.234), (x'00ff', '5'), ('c', 9e999), ('d', NULL)";
    rusqlite::Connection::open(&database)
        .unwrap()
        .execute_batch(setup)
        .unwrap();
    let before = std::fs::read(&database).unwrap();
    let run = |query: &str| {
        let sources = vec![Source::Sqlite {
            database: database.clone(),
            query: query.to_owned(),
        }];
        let input = Input {
            sources,
            ..input("--number-column n")
        };
        let mut outcome = Outcome::default();
        let result = input.read(&ProgressBar::hidden(), |finding| {
            outcome.take(finding);
            Ok::<_, InputError>(())
        });
        result.map(|()| outcome)
    };

    let outcome = run("SELECT * FROM t;").unwrap();
    assert_eq!(
        outcome.json,
        [r#"{"id":7,"n":1.234}"#, r#"{"id":"00ff","n":"5"}"#]
    );
    outcome.assert_malformed(&[(3, "finite"), (4, "no value")]);
    let copy = format!("VACUUM INTO '{}'", directory.path().join("b.db").display());
    for query in [
        "DELETE FROM t RETURNING *",
        "SELECT * FROM t; DROP TABLE t",
        "SELECT \"typo\" AS id, n FROM t",
        "",
        &copy,
    ] {
        assert!(run(query).is_err(), "{query}");
    }
    assert_eq!(std::fs::read(&database).unwrap(), before);
    assert_eq!(directory.path().read_dir().unwrap().count(), 1);
}

#[test]
fn zero_padding_is_ignored_after_text_and_named_after_gzip() {
    let zeros = vec![0; 100_000];
    for parts in [
        vec![b"id\na\nb\n".to_vec(), zeros.clone()],
        vec![b"[{\"id\":\"a\"},{\"id\":\"b\"}]\n".to_vec(), zeros.clone()],
    ] {
        let outcome = read(parts.concat(), "");
        assert_eq!(outcome.ids, ["a", "b"]);
        outcome.assert_malformed(&[]);
    }
    read([gzip("id\na\n"), zeros].concat(), "").assert_stopped(&["gzip -dc"]);
}

#[test]
fn objects_need_nothing_between_them() {
    let text =
        "{\"id\":1}{\"id\":\"}{\"} {\"id\":3}{\"id\":\"4\n{\"id\":x}\n{\"id\":5}{\"id\":6}, 7\n";
    let outcome = read(text, "");
    assert_eq!(outcome.ids, ["1", "}{", "3", "5", "6"]);
    outcome.assert_malformed(&[
        (1, "cut short"),
        (2, "not valid JSON"),
        (3, "not a JSON object"),
    ]);

    let object = format!("{{\"id\":1,\"text\":\"{}\"}}", "x".repeat(1_000));
    let one_long_line = read(object.repeat(3_000), "");
    assert_eq!(one_long_line.ids.len(), 3_000);
    one_long_line.assert_malformed(&[]);
}

#[test]
fn stray_bytes_matter_only_in_the_columns_that_are_used() {
    let table = b"id,agent\n\xc3\xa9,\xd6\xd0\xce\xc4\xe4\nb,\xff\n";
    let json =
        b"{\"id\":\"\xc3\xa9\",\"agent\":\"\xd6\xd0\xce\xc4\xe4\"}\n{\"\xff\":1,\"id\":\"b\"}\n";
    for (bytes, flags) in [(&table[..], ""), (table, "--encoding utf-8"), (json, "")] {
        let outcome = read(bytes, flags);
        assert_eq!(outcome.ids, ["é", "b"]);
        assert_eq!(outcome.notes, [""; 0]);
    }
    assert_eq!(
        read(b"id,agent\na,\xff\n", "--encoding shift_jis").ids,
        ["a"]
    );
    read(b"{\"citt\xe0\":\"Roma\"}\n", "--id-column città").assert_stopped(&["--encoding"]);
    read(b"citt\xe0\nRoma\n", "--id-column città").assert_stopped(&["--encoding"]);
}
