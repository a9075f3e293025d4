//! The manual's Rust is quoted from `examples/`, and those programs run.

use forgettable::ListOptions;
use forgettable::client::Client;

use crate::support::{Api, Redis};

#[path = "../../examples/client.rs"]
#[expect(dead_code, reason = "its main is for running it by hand")]
mod client;
#[path = "../../examples/library.rs"]
#[expect(dead_code, reason = "its main is for running it by hand")]
mod library;

#[track_caller]
fn assert_quotes(page: &str, source: &str) {
    let unindented = |code: &str| Vec::from_iter(code.lines().map(str::trim)).join("\n");
    let source = unindented(source);
    let blocks = page.split("```rust\n").skip(1);
    let blocks = Vec::from_iter(blocks.map(|rest| rest.split("```").next().unwrap()));
    assert!(blocks.len() >= 5);
    for block in blocks {
        assert!(source.contains(&unindented(block)), "{block}");
    }
}

#[test]
fn the_examples_of_the_client_run() {
    assert_quotes(
        include_str!("../../docs/reference/rust-client.md"),
        include_str!("../../examples/client.rs"),
    );
    let api = Api::start();
    client::tour(&api.url).unwrap();
    let left = Client::new(&api.url).list(&ListOptions::new()).unwrap();
    assert_eq!(left.names, [""; 0]);
}

#[tokio::test]
async fn the_examples_of_the_library_run() {
    assert_quotes(
        include_str!("../../docs/reference/library.md"),
        include_str!("../../examples/library.rs"),
    );
    let redis = Redis::start();
    library::tour(&redis.url()).await.unwrap();
}
