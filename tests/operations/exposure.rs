//! What a server refuses while it has no token: addresses, stray variables, hosts and pages.

use std::process::Command;

use serde_json::json;

use crate::common::*;
use crate::support::{Http, Redis, Server, forgettable};

/// Whether a command refuses its settings as too open.
///
/// It is given a key prefix that fails just after that check, and before anything is bound or
/// connected to. So no test here listens beyond loopback, even if the check is broken.
fn is_refused(command: &mut Command) -> bool {
    let said = refusal(command.args(["--key-prefix={a}", "--redis-url=unix:///nowhere"]));
    assert!(!said.contains("sesame"), "{said}");
    assert_ne!(
        said.contains("--allow-open"),
        said.contains("brace"),
        "{said}"
    );
    said.contains("--allow-open")
}

fn command(words: &[&str]) -> Command {
    let mut command = forgettable();
    command.args(words);
    command
}

#[test]
fn an_address_beyond_loopback_needs_a_token_or_a_flag() {
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, "[[token]]\ntoken = 'sesame'\ncan = ['feed']").unwrap();
    let config = format!("--config={}", config.path().display());
    for program in ["serve", "doctor", "goforget", "pyforget"] {
        assert!(!is_refused(&mut command(&[program])), "{program}");
        for address in ["0.0.0.0:0", ":0", "[::]:0", "[::ffff:0.0.0.0]:0"] {
            assert!(
                is_refused(&mut command(&[program, "--listen", address])),
                "{address}"
            );
        }
        for address in [
            "127.8.0.1:0",
            "localhost:0",
            "[::1]:0",
            "[::ffff:127.0.0.1]:0",
        ] {
            assert!(
                !is_refused(&mut command(&[program, "--listen", address])),
                "{address}"
            );
        }
        for flag in ["--allow-open", "--write-token=sesame", &config] {
            assert!(
                !is_refused(&mut command(&[program, "--listen=:0", flag])),
                "{flag}"
            );
        }
    }
    assert!(is_refused(&mut command(&["goforget", "-http=:0"])));
    assert!(!is_refused(&mut command(&["pyforget", "--port=0"])));
}

#[test]
fn a_variable_that_only_looks_like_a_token_is_refused() {
    let config = tempfile::NamedTempFile::new().unwrap();
    let table = "[[token]]\ntoken_env = 'FORGETTABLE_C42_TOKEN'\ncan = ['read']";
    std::fs::write(&config, table).unwrap();
    let config = format!("--config={}", config.path().display());
    for program in ["serve", "doctor"] {
        for (variable, flag, expected) in [
            ("FORGETTABLE_WRITE_TOKN", PATIENT, true),
            ("FORGETTABLE_WRITE_TOKN", "--allow-open", false),
            ("FORGETTABLE_READ_TOKN", "--write-token=w", true),
            ("FORGETTABLE_TOKEN", PATIENT, true),
            ("FORGETTABLE_TOKEN", "--write-token=w", false),
            ("FORGETTABLE_C42_TOKEN", PATIENT, true),
            ("FORGETTABLE_C42_TOKEN", &config, false),
            ("FORGETTABLE_SERVICE_HOST", PATIENT, false),
        ] {
            let is_refused = is_refused(command(&[program, flag]).env(variable, "sesame"));
            assert_eq!(is_refused, expected, "{program} {flag} with {variable}");
        }
        assert!(!is_refused(
            command(&[program]).env("FORGETTABLE_TOKEN", "")
        ));
    }
}

fn lists_under(http: &Http, host: &str) -> bool {
    let reply = http.with("host", host).get("/v1/distributions");
    if reply.status != 200 {
        reply.refused(403, "forbidden", "--allow-host");
    }
    reply.status == 200
}

#[test]
fn a_request_with_no_token_needs_a_host_that_no_stranger_can_own() {
    let redis = Redis::start();
    let named = "--allow-host=Counts.example:443,*.ours.example";
    let open = serve(&redis.url(), &[PATIENT, named]);
    let guarded = serve(&redis.url(), &[PATIENT, named, "--write-token=pen"]);
    let writer = guarded.with("authorization", "Bearer pen");
    // Whether anyone may read under it: with no token set, and with a write token.
    for (host, expected) in [
        ("localhost", [true, true]),
        ("LOCALHOST.:8080", [true, true]),
        ("app.localhost:8080", [true, true]),
        ("192.0.2.1:8080", [true, true]),
        ("[::1]", [true, true]),
        ("[2001:db8::1]:8080", [true, true]),
        ("counts.example:8000", [true, true]),
        ("a.ours.example", [true, true]),
        ("forgettable:8080", [false, true]),
        ("forgettable.default.svc.cluster.local", [false, true]),
        ("rebound.example", [false, false]),
        ("localhost.rebound.example", [false, false]),
        ("127.0.0.1.rebound.example:8080", [false, false]),
        ("counts.example.rebound.example", [false, false]),
    ] {
        assert_eq!(
            [lists_under(&open, host), lists_under(&guarded, host)],
            expected,
            "{host}"
        );
        assert!(lists_under(&writer, host), "{host}");
    }
    // A page can make up a token, so only one that is known counts.
    for server in [&open, &guarded] {
        let guesser = server.with("authorization", "Bearer guess");
        assert!(!lists_under(&guesser, "rebound.example"));
    }
}

#[test]
fn neither_a_head_nor_a_tag_on_another_site_uses_up_a_viewers_feed() {
    let redis = Redis::start();
    let server: Server = serve(&redis.url(), &[PATIENT, "--cors-origin=http://app.example"]);
    server.put("/v1/catalogs/c", items(3)).ok();
    let feed = "/v1/catalogs/c/feed?viewer=bob&k=1";
    let browser = server
        .with("user-agent", "Mozilla/5.0")
        .with("accept-language", "en");
    for tag in [
        server.with("sec-fetch-site", "cross-site"),
        server.with("origin", "http://other.example"),
        // Over plain HTTP a tag sends neither of those, and its page can withhold the referrer.
        server.with("referer", "http://other.example/http://app.example"),
        server.with("accept", "image/avif,image/webp,*/*"),
        browser.clone(),
    ] {
        tag.get(feed).refused(403, "forbidden", "origin");
    }
    assert_eq!(server.send("HEAD", feed, "").status, 200);
    assert_eq!(server.get("/v1/viewers/bob").status, 404);

    for (page, remaining) in [
        (browser.with("referer", &format!("{}/page", server.url)), 2),
        (browser.with("referer", "http://app.example/"), 1),
        (server.with("user-agent", "Mozilla/5.0 PowerShell/7"), 0),
    ] {
        assert_eq!(page.get(feed).ok()["remaining"], json!(remaining));
    }
}
