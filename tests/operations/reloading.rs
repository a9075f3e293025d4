//! SIGHUP, on the real binary with its private Redis.

use std::fs;

use tempfile::NamedTempFile;

use crate::common::{ADD, AGES, D, ONE, total};
use crate::support::{Server, forgettable, signal, wait_until};

fn start(config: &str) -> (Server, NamedTempFile) {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, config).unwrap();
    let server = Server::serve(&["--config", file.path().to_str().unwrap()]);
    (server, file)
}

/// Returns what the server logs of it.
pub fn reload(server: &Server, file: &NamedTempFile, config: &str) -> String {
    fs::write(file, config).unwrap();
    let before = server.log().len();
    signal(server.pid(), "HUP");
    wait_until("the reload is logged", || {
        let log = server.log();
        log[before..].contains(" reload") && log.ends_with('\n')
    });
    server.log().split_off(before)
}

fn status_with(server: &Server, token: &str) -> u16 {
    let caller = server.with("authorization", &format!("Bearer {token}"));
    caller.post(ADD, ONE).status
}

#[test]
fn tokens_and_policies_change_and_the_data_stays() {
    let (server, file) = start("write_token = 'old'\nhalf_life = '36500d'");
    assert_eq!(status_with(&server, "old"), 200);
    let said = reload(
        &server,
        &file,
        "half_life = '2d'\nthreads = 1\n[[token]]\ntoken = 'new'\ncan = ['write']\n\
         [[policy]]\nmatch = 'p:*'\nprune = true",
    );
    assert!(
        said.contains("reloaded") && said.contains("`threads`"),
        "{said}"
    );
    assert!(!said.contains("`half_life`"), "{said}");
    assert_eq!(status_with(&server, "old"), 401);
    assert_eq!(status_with(&server, "new"), 200);
    assert_eq!(total(&server, "d"), 2.0);

    let writer = server.with("authorization", "Bearer new");
    writer.post("/v1/distributions/p:1/increments", ONE).ok();
    let new = server.get("/v1/distributions/p:1/policy").ok();
    let old = server.get(&format!("{D}/policy")).ok();
    assert_eq!(new["prune"], true);
    assert_ne!(new["half_life"], old["half_life"]);
}

#[test]
fn a_bad_file_changes_nothing_and_never_opens_the_server() {
    let (server, file) = start("write_token = 'old'");
    for (config, says) in [
        ("write_token = 's3cret", "line 1"),
        ("write_token = 's3cret'\nmax_bins = 0", "max_bins"),
        ("write_token = 's3cret'\n[[alert]]\nmatch = '*'", "webhook"),
        ("read_token = 's3cret'", "needs --write-token"),
        ("", "no token is left"),
    ] {
        let said = reload(&server, &file, config);
        assert!(
            said.contains("cannot reload") && said.contains(says),
            "{said}"
        );
        assert!(!said.contains("s3cret"), "{said}");
        assert_eq!(status_with(&server, "s3cret"), 401);
        assert_eq!(status_with(&server, "old"), 200);
    }
    assert!(reload(&server, &file, "allow_open = true").contains("reloaded"));
    assert_eq!(server.post(ADD, ONE).status, 200);
}

#[test]
fn a_variable_still_beats_the_file() {
    let file = NamedTempFile::new().unwrap();
    let mut command = forgettable();
    command.args(["serve", "--listen=127.0.0.1:0", "--config"]);
    command
        .arg(file.path())
        .env("FORGETTABLE_WRITE_TOKEN", "set");
    let server = Server::run(&mut command);
    for _ in 0..2 {
        assert!(reload(&server, &file, "write_token = 'filed'").contains("reloaded"));
        assert_eq!(status_with(&server, "filed"), 401);
        assert_eq!(status_with(&server, "set"), 200);
    }
}

#[test]
fn a_server_with_no_file_says_so_and_goes_on() {
    let mut server = Server::serve(&[AGES]);
    signal(server.pid(), "HUP");
    wait_until("it says why", || server.log().contains("no --config"));
    server.post(ADD, ONE).ok();
    assert!(server.terminate().success());
}
