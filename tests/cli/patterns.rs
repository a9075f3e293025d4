//! `--match`. `tests/clients/test_terminal.py` checks the question that a terminal is asked.

use serde_json::json;

use crate::command::Shell;
use crate::serve;

fn fill(shell: &Shell, links: usize) {
    let rows: String = (0..links).map(|link| format!("{link},US\n")).collect();
    let line = "ingest - --distribution link:{l} --bin-column c";
    shell.pipe(&format!("l,c\n{rows}"), line).ok();
    shell.run("incr site JP").ok();
}

#[test]
fn a_family_is_listed_summed_changed_and_deleted_over_several_pages() {
    let (_server, shell) = serve();
    fill(&shell, 1_200);
    assert_eq!(shell.run("list --match *:11?9").ok().lines().count(), 10);
    let shown = shell.run("show --match link:*");
    let title = "link:* (1200 distributions): 1200 in 1 bin";
    assert!(shown.ok().starts_with(title), "{shown:?}");

    let says = |line: &str, said: &str| assert_eq!(shell.run(line).ok().trim_end(), said);
    says(
        "policy --match link:* --half-life 1d --dry-run",
        "would change 1200 distributions matching link:*",
    );
    assert_eq!(shell.json("policy link:9")["half_life"], "1h");
    says(
        "policy --match link:* --half-life 1d",
        "changed 1200 distributions matching link:*",
    );
    assert_eq!(shell.json("policy link:9")["half_life"], "1d");
    says(
        "delete --match link:* --dry-run",
        "would delete 1200 distributions matching link:*",
    );
    assert_eq!(
        shell.json("delete --match link:*"),
        json!({"matched": 1200, "refused": 0})
    );
    says("list", "site");
    says("delete --match link:*", "no distribution matches link:*");
    says("show --match link:*", "no distribution matches link:*");
}

#[test]
fn a_pattern_given_as_a_name_stays_a_name_and_points_to_the_flag() {
    let (_server, shell) = serve();
    fill(&shell, 2);
    shell.run("show link:*").says(1, &["use --match"]);
    shell.run("delete link:*").says(1, &["use --match"]);
    shell
        .run("policy link:* --half-life 1d")
        .says(0, &["use --match"]);
    assert_eq!(shell.json("policy link:1")["half_life"], "1h");
}

#[test]
fn flags_that_could_delete_more_than_was_meant_are_refused() {
    let (_server, shell) = serve();
    fill(&shell, 2);
    for line in [
        "delete",
        "delete site --match *",
        "delete --match link:0 link:1",
        "delete --match * --bin US",
        "delete site --dry-run",
        "policy site --prune --dry-run",
    ] {
        shell.run(line).says(2, &[]);
    }
    shell.run("delete --match ''").says(1, &["match is empty"]);
    shell
        .run("policy --match *")
        .says(1, &["something to change"]);
    assert_eq!(shell.run("list").ok().lines().count(), 3);
}

#[test]
fn matches_that_refuse_are_named_and_fail_the_command() {
    let (_server, shell) = serve();
    fill(&shell, 3);
    shell.run("policy link:1 --baseline-half-life 2h").ok();
    let ran = shell.run("policy --match link:* --half-life 1d");
    ran.says(1, &["link:1: baseline_half_life", "1 other distribution"]);
    assert!(ran.stdout.starts_with("changed 2 distributions"));
}
