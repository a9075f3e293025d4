//! `feedback`, and the flags of `catalog load` that rules and learning need.

use serde_json::{Value, json};

use crate::command::{Shell, feed_ids};
use crate::serve;

const FEEDBACK: &str = "feedback c log.csv --item-column item --viewer-column viewer";

fn load(shell: &Shell) {
    shell
        .pipe("id\na\nb\nc\nd\n", "catalog load c - --id-column id")
        .ok();
}

fn top(shell: &Shell, flags: &str) -> Vec<String> {
    feed_ids(&shell.json(&format!("feed c --order top --max-age 0s {flags}")))
}

#[test]
fn a_file_is_sent_in_time_order_whatever_its_own() {
    let (_server, shell) = serve();
    load(&shell);
    let rows =
        "2013-03-01T10:02:00Z,ann,c\n2013-03-01T10:01:00Z,ann,b\n2013-03-01T10:00:00Z,ann,a\n";
    shell.write("log.csv", format!("time,viewer,item\n{rows}"));
    let ran = shell.run(&format!("{FEEDBACK} --time-column time"));
    assert_eq!(ran.ok(), "sent 3 clicks to c\n");
    assert_eq!(top(&shell, "--related-to b -k 2"), ["c", "a"]);
    assert_eq!(top(&shell, "--viewer ann"), ["d"]);
}

#[test]
fn bad_rows_are_reported_by_line_and_a_dry_run_or_a_strict_one_sends_nothing() {
    let (_server, shell) = serve();
    load(&shell);
    let long = "x".repeat(600);
    shell.write(
        "log.csv",
        format!(
            "viewer,item,region,stars\nann,a,US,2\n,b,,1\nann,,US,1\n{long},c,US,1\nbob,c,US,-1\n"
        ),
    );
    let line = format!("{FEEDBACK} --segment-column region --by-column stars");
    let first = json!([{"item": "a", "viewer": "ann", "segment": "US", "by": 2.0}, {"item": "b"}]);
    assert_eq!(shell.json(&format!("{line} --dry-run"))["events"], first);
    shell
        .run(&format!("{line} --strict"))
        .says(1, &["line 5", "the viewer"]);
    assert_eq!(top(&shell, "--viewer ann --no-record").len(), 4);

    let ran = shell.run(&format!("{line} --json"));
    ran.says(0, &["line 5", "line 6"]);
    assert_eq!(
        ran.json(),
        json!({"accepted": 2, "skipped": 1, "malformed": 2})
    );
    assert_eq!(top(&shell, "-k 2"), ["a", "b"]);
}

#[test]
fn dislikes_need_a_viewer_and_hide_the_item_from_them_alone() {
    let (_server, shell) = serve();
    load(&shell);
    shell.write("log.csv", "viewer,item,stars\nann,a,1\nann,b,5\n");
    let ran = shell.run(&format!("{FEEDBACK} --kind dislike --where stars=1"));
    assert_eq!(ran.ok(), "sent 1 dislike to c\n");
    assert!(!top(&shell, "--viewer ann").contains(&"a".to_owned()));
    assert_eq!(top(&shell, "--viewer bob").len(), 4);
    let anonymous = shell.run("feedback c log.csv --item-column item --kind dislike");
    anonymous.says(2, &["--viewer-column"]);
}

fn item(server: &crate::support::Api, id: &str) -> Value {
    let feed = server.get("/v1/catalogs/c/feed").ok();
    let mut items = feed["items"].as_array().unwrap().iter();
    items
        .find(|item| item["id"] == id)
        .cloned()
        .unwrap_or_default()
}

#[test]
fn a_load_reads_lists_and_times_and_pools_the_attributes_of_an_ids_rows() {
    let (server, shell) = serve();
    let input = "id,kinds,views,region,tags,from,until,title\n\
        a,x| y|x,1,US,\"p,q\",2026-01-01 09:00,,old\n\
        a,x|y,2,GB,\"q,r\",2026-01-01 09:00,,new\n\
        b,x,1,US|GB,,,2026-02-01,\n\
        later,,1,,,2027-01-01,,\n\
        over,,1,,,,2026-01-02,\n\
        bad,,1,,,,soon,\n";
    let line = "catalog load c - --id-column id --category-column kinds --category-separator '|' \
        --score-column views --attribute-column region --attribute-column tags --attribute-separator '|' \
        --attribute-separator tags=, --published-column from --expires-column until --time-zone +01:00";
    let ran = shell.pipe(input, line);
    ran.says(0, &["line 7", "until is \"soon\""]);
    assert_eq!(ran.ok(), "loaded 4 items into c (1 row repeated an id)\n");
    let expected = json!({
        "id": "a", "categories": ["x", "y"], "score": 2.0, "data": {"title": "new"},
        "attributes": {"region": ["US", "GB"], "tags": ["p", "q", "r"]},
        "published": "2026-01-01T08:00:00Z",
    });
    assert_eq!(item(&server, "a"), expected);
    assert_eq!(item(&server, "b")["category"], "x");
    assert_eq!(item(&server, "b")["expires"], "2026-01-31T23:00:00Z");
    assert_eq!(top(&shell, "--filter region:GB"), ["a", "b"]);
    assert_eq!(top(&shell, "").len(), 2);

    let input = r#"{"id": 1, "kinds": ["x", 2], "region": ["US"], "seconds": 90}"#;
    let line = "catalog load c - --id-column id --category-column kinds --attribute-column region --attribute-column seconds";
    let unparted = "catalog load c - --id-column id --category-column kinds";
    shell
        .pipe("id,kinds\na,x|y\n", unparted)
        .says(0, &["--category-separator"]);
    shell.pipe(input, line).ok();
    assert_eq!(item(&server, "1")["categories"], json!(["x", "2"]));
    assert_eq!(
        item(&server, "1")["attributes"],
        json!({"region": ["US"], "seconds": 90})
    );
}

#[test]
fn only_an_input_with_no_rows_can_empty_a_catalog_and_only_when_allowed() {
    let (_server, shell) = serve();
    load(&shell);
    let line = "catalog load c - --id-column id --score-column views --allow-empty";
    shell
        .pipe("id,views\na,many\n", line)
        .says(1, &["no usable row"]);
    let unasked = shell.pipe("id\n", "catalog load c - --id-column id");
    unasked.says(1, &["no rows", "--allow-empty"]);
    assert_eq!(top(&shell, "").len(), 4);
    assert_eq!(
        shell.pipe("id,views\n", line).ok(),
        "loaded 0 items into c\n"
    );
    assert!(top(&shell, "").is_empty());
}

#[test]
fn a_column_of_expiries_alone_takes_the_flags_for_times_and_is_never_guessed() {
    let (server, shell) = serve();
    let input = "id,until\na,25/03/2030\nb,04/03/2030\n";
    let line = "catalog load c - --id-column id --expires-column until";
    shell
        .pipe(input, line)
        .says(1, &["line 3", "04/03/2030", "--date-order"]);
    shell
        .pipe(
            input,
            &format!("{line} --date-order dmy --time-zone +01:00"),
        )
        .ok();
    assert_eq!(item(&server, "b")["expires"], "2030-03-03T23:00:00Z");
}
