//! The Rust programs in `examples/` run.

use forgettable::ListOptions;
use forgettable::client::Client;

use crate::support::{Api, Redis};

#[path = "../../examples/client.rs"]
#[expect(dead_code, reason = "its main is for running it by hand")]
mod client;
#[path = "../../examples/library.rs"]
#[expect(dead_code, reason = "its main is for running it by hand")]
mod library;

#[test]
fn the_examples_of_the_client_run() {
    let api = Api::start();
    client::tour(&api.url).unwrap();
    let left = Client::new(&api.url).list(&ListOptions::new()).unwrap();
    assert_eq!(left.names, [""; 0]);
}

#[tokio::test]
async fn the_examples_of_the_library_run() {
    let redis = Redis::start();
    library::tour(&redis.url()).await.unwrap();
}
