//! Gzipped bodies, and the spellings of an idempotency key.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use forgettable::http;

use crate::support::Api;

const ADD: &str = "/v1/distributions/d/increments";
const ONE: &str = r#"{"bin":"a"}"#;
const MIB: usize = 1 << 20;

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_body_may_be_gzipped() {
    let api = Api::start();
    let labelled = api.with("content-encoding", "gzip");
    let send =
        |method, path, text: &str| labelled.try_send(method, path, &gzip(text)).unwrap().ok();
    assert_eq!(send("POST", ADD, ONE)["accepted"], 1);
    assert_eq!(
        send("PUT", "/v1/distributions/d/policy", r#"{"prune":true}"#)["prune"],
        true
    );
    assert_eq!(
        send("PUT", "/v1/catalogs/c", r#"[{"id":1},{"id":2}]"#)["items"],
        2
    );
    assert_eq!(
        send("POST", "/v1/catalogs/c/feed", r#"{"k":1}"#)["remaining"],
        1
    );
    assert_eq!(
        send("POST", "/v1/import", &api.get("/v1/export").text)["catalogs"],
        1
    );

    let joined_files = [gzip(ONE), gzip(ONE)].concat();
    assert_eq!(
        api.try_send("POST", ADD, &joined_files).unwrap().ok()["accepted"],
        2
    );
    assert_eq!(labelled.post(ADD, ONE).ok()["accepted"], 1);
}

#[test]
fn a_gzipped_body_that_is_damaged_or_inflates_too_far_changes_nothing() {
    let api = Api::start();
    let post = |body: &[u8]| api.try_send("POST", ADD, body).unwrap();
    let whole = gzip(&ONE.repeat(100));
    post(&whole[..whole.len() - 4]).refused(400, "invalid_input", "gzipped body is damaged");
    let spaces = gzip(&" ".repeat(MIB));
    let padded = |mib| [gzip(ONE), spaces.repeat(mib)].concat();
    post(&padded(32)).refused(
        413,
        "too_large",
        "once inflated, is over the limit of 32 MiB",
    );
    let tight = api.instance(|config| config.memory_bytes(8 * MIB), http::Options::new());
    let refusal = tight.try_send("POST", ADD, &padded(9)).unwrap();
    refusal.refused(413, "too_large", "--memory-mib");
    assert!(api.redis.keys().is_empty());
    post(&padded(31)).ok();
}

#[test]
fn a_quoted_idempotency_key_is_the_same_as_an_unquoted_one() {
    let api = Api::start();
    let repeats = |key| api.with("idempotency-key", key).post(ADD, ONE).ok()["repeated"] == 1;
    for (first, second) in [
        ("a", r#""a""#),
        (r#""b""#, "b"),
        (r#""c\"\\""#, r#"c"\"#),
        (r#""""#, r#""""#),
    ] {
        assert_eq!((repeats(first), repeats(second)), (false, true), "{first}");
    }
    assert!(!repeats(r#""a"#));
}
