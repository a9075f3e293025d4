//! What was released still works: see `docs/operations/compatibility.md`. Add to these tests, and take
//! nothing out of them.

#[path = "../support/mod.rs"]
pub mod support;

mod command_line;
mod config_file;
mod metrics;
mod openapi;
mod requests;
mod rust_items;
mod rust_json;
mod rust_traits;
mod schema;

#[track_caller]
fn assert_unbroken(breaks: &[String]) {
    assert!(
        breaks.is_empty(),
        "this breaks the release:\n{}",
        breaks.join("\n")
    );
}

/// For the tests of the checkers themselves.
#[track_caller]
fn assert_reports(breaks: &[String], mention: &str) {
    assert!(
        breaks.iter().any(|line| line.contains(mention)),
        "no {mention:?} in {breaks:?}"
    );
}
