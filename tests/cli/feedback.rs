//! `feedback`.

use serde_json::json;

use crate::command::{Shell, feed_ids};
use crate::serve;

const FEEDBACK: &str = "feedback c log.csv --item-column item --viewer-column viewer";

pub fn load(shell: &Shell) {
    shell
        .pipe("id\na\nb\nc\nd\n", "catalog load c - --id-column id")
        .ok();
}

pub fn top(shell: &Shell, flags: &str) -> Vec<String> {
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

#[test]
fn a_row_that_counts_0_is_no_click_and_no_fault() {
    let (_server, shell) = serve();
    load(&shell);
    shell.write("log.csv", "viewer,item,n\nann,a,0\nann,b,3\n");
    assert_eq!(
        shell.json(&format!("{FEEDBACK} --by-column n --strict")),
        json!({"accepted": 1, "skipped": 1, "malformed": 0})
    );
}
