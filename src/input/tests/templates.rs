//! Templates, their filters, nested columns and `--where`.

use super::*;

/// What `use_row` makes of each row of `text`.
fn each_row<T>(text: &str, input: &Input, mut use_row: impl FnMut(&Row) -> T) -> Vec<T> {
    let mut results = Vec::new();
    let mut seen_columns = SeenColumns::new(&input.columns);
    let mut emit = |finding| {
        if let Finding::Record(_, record) = finding {
            results.push(use_row(&record.row));
        }
        Ok(())
    };
    let sink = RowSink::new(input, 0, &mut seen_columns, &mut emit);
    let stream = Box::new(Cursor::new(text.to_owned()));
    input.read_stream(stream, sink).unwrap();
    results
}

fn filled(template: &str, text: &str) -> Vec<String> {
    let mut input = input("");
    input.columns = Columns::default();
    let template = input.columns.template("--count", template).unwrap();
    each_row(text, &input, |row| match template.optional(row) {
        Ok(value) => value.unwrap_or("(none)".into()).into_owned(),
        Err(problem) => problem,
    })
}

#[track_caller]
fn assert_filtered(filters: &str, cases: &[(&str, &str)]) {
    for (value, expected) in cases {
        let row = serde_json::json!({ "v": value }).to_string();
        assert_eq!(
            filled(&format!("{{v|{filters}}}"), &row),
            [*expected],
            "{value}"
        );
    }
}

#[test]
fn doubled_braces_are_plain_and_single_ones_name_a_column() {
    assert_eq!(filled("{{{link id}}}", "link id\n7\n"), ["{7}"]);
    assert_eq!(filled("{a|b}:{a|b|lower}", "a|b,c\nX,y\n"), ["X:x"]);
    for text in ["a{", "a}", "{}", "{a}}", "{a|lower|upper}"] {
        assert!(
            Columns::default().template("--count", text).is_err(),
            "{text}"
        );
    }
}

#[test]
fn host_is_as_a_browser_would_send_it() {
    assert_filtered(
        "host",
        &[
            (
                "https://ann:pw@WWW.Example.com:8443/a?b=http://c/",
                "www.example.com",
            ),
            ("http://example.com?q=a/b", "example.com"),
            ("http://[2001:DB8::1]:80/", "[2001:db8::1]"),
            ("http://münchen.example/", "xn--mnchen-3ya.example"),
            (
                "android-app://com.google.android.gm/",
                "com.google.android.gm",
            ),
            ("example.com/a", "example.com"),
            ("example.com:443", "example.com"),
            ("//cdn.example.com/a", "cdn.example.com"),
            ("/go?to=http://example.com/", "(none)"),
            ("about:blank", "(none)"),
            ("mailto:ann@example.com", "(none)"),
            ("file:///etc/hosts", "(none)"),
            ("not a url", "(none)"),
            ("-", "(none)"),
            (r"http://\xe4\xe5.\xf0/", "(none)"),
        ],
    );
}

#[test]
fn path_is_as_it_was_written_without_query_or_fragment() {
    assert_filtered(
        "path",
        &[
            ("/a/b?c=/d#e", "/a/b"),
            ("/a#b?c", "/a"),
            ("//favicon.ico", "//favicon.ico"),
            ("/a/../é%2F b", "/a/../é%2F b"),
            ("/go/http://example.com/x", "/go/http://example.com/x"),
            ("https://example.com:8443/a?b", "/a"),
            ("https://example.com?b=/c", "/"),
            ("www.example.com/a", "/a"),
            ("blog/a", "blog/a"),
            ("index.html?a", "index.html"),
            ("GET /a b?c HTTP/1.1", "/a b"),
            ("*", "*"),
            ("?a", "(none)"),
        ],
    );
}

#[test]
fn filters_apply_in_order_and_default_stands_in_for_nothing() {
    assert_filtered(
        "trim|lower|nfc",
        &[("\u{a0}CAFE\u{301} ", "café"), ("  ", "(none)")],
    );
    assert_filtered(
        "trim|default:N=A|lower",
        &[("  ", "n=a"), ("", "n=a"), ("B", "b")],
    );
    assert_filtered("host|default:direct", &[("/a", "direct")]);
    assert_eq!(
        filled("a{v|default:}", "{\"v\":null}\n{\"w\":1}"),
        ["a", "a"]
    );
    assert_eq!(filled("{v|default:}", "{\"v\":null}"), ["(none)"]);
}

#[test]
fn a_column_may_be_nested_and_a_key_with_the_dot_wins() {
    let rows = r#"{"a":{"b":{"c":1.50}}}
        {"a":{"b":{"c":"nested"}},"a.b.c":"flat"}
        {"a":{"b":{"c":"nested"},"b.c":"inner"}}
        {"a":{"b":{"c":"deep"}},"a.b":{"x":1}}
        {"a":{"b":null}}
        {"a":"text"}
        {"a":{"b":{"c":"\u00e9"}}}"#;
    assert_eq!(
        filled("{a.b.c}", rows),
        ["1.50", "flat", "inner", "deep", "(none)", "(none)", "é"]
    );
    assert_eq!(
        filled("{a.1.id}", r#"{"a":[{"id":"x"},{"id":"y"}]}"#),
        ["y"]
    );
    assert!(filled("{a.b}", r#"{"a":{"b":[1]}}"#)[0].contains("neither text nor a number"));
}

#[test]
fn nested_numbers_and_times_are_read_and_the_row_is_output_as_it_was() {
    let row = r#"{"v":{"id":"a","n":1.5},"t":{"$date":"1970-01-01T00:01:00Z"}}"#;
    let outcome = read(
        row,
        "--id-column v.id --number-column v.n --time-column t.$date",
    );
    assert_eq!((outcome.numbers, outcome.times), (vec![1.5], vec![60.0]));
    assert_eq!(outcome.json, [row]);
    read(row, "--id-column v.name").assert_stopped(&[r#"no column "v.name""#, r#""v.id", "v.n""#]);
}

#[test]
fn conditions_compare_text_and_take_no_value_for_the_empty_text() {
    let rows = r#"{"id":1,"s":200,"u":"/a/b?x=1"}
        {"id":2,"s":"404","u":"/A"}
        {"id":3,"s":null,"u":"/a=b"}"#;
    for (condition, expected) in [
        ("s=200", [true, false, false]),
        ("s!=200", [false, true, true]),
        ("s~?0?", [true, true, false]),
        ("s!~4*", [true, false, true]),
        ("s=", [false, false, true]),
        ("s!=null", [true, true, false]),
        ("u=/a=b", [false, false, true]),
        ("u~/a*", [true, false, true]),
        ("u|path=/a/b", [true, false, false]),
        ("{id}{s|default:=}=3=", [false, false, true]),
    ] {
        let mut input = input(&format!("--where {condition}"));
        let parsed = Condition::parse_all(&input.options.conditions, &mut input.columns)
            .unwrap()
            .remove(0);
        assert_eq!(
            each_row(rows, &input, |row| parsed.holds(row).unwrap()),
            expected,
            "{condition}"
        );
    }
    for text in ["s", "=1", "s>=400", "s = 200"] {
        assert!(
            Condition::parse(text, &mut Columns::default()).is_err(),
            "{text}"
        );
    }
}
