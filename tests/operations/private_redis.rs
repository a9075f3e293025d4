//! The Redis that `serve` runs for itself.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::*;
use crate::support::{Server, signal, wait_until};

fn command(dir: &Path) -> Command {
    let mut command = serve_command(&[AGES, PATIENT, "--appendfsync=always", "--data-dir"]);
    command.arg(dir);
    command
}

/// Redis begins each line of its log with its process id.
fn redis_pid(dir: &Path) -> u32 {
    let log = String::from_utf8_lossy(&fs::read(dir.join("redis.log")).unwrap()).into_owned();
    let last = log
        .lines()
        .rev()
        .find_map(|line| line.split_once(":M ")?.0.parse().ok());
    last.unwrap()
}

/// Redis holds a lock on its log for as long as it lives.
fn redis_has_ended(dir: &Path) -> bool {
    File::open(dir.join("redis.log"))
        .unwrap()
        .try_lock()
        .is_ok()
}

#[test]
fn data_and_policies_survive_a_restart() {
    let dir = tempfile::tempdir().unwrap();
    let mut server = Server::run(&mut command(dir.path()));
    let policy = server.put(&format!("{D}/policy"), r#"{"max_bins":5}"#).ok();
    server.post(ADD, ONE).ok();
    server.put("/v1/catalogs/c", items(3)).ok();
    assert!(!redis_has_ended(dir.path()));
    assert!(server.terminate().success());
    assert!(redis_has_ended(dir.path()));

    let server = Server::serve(&[
        "--data-dir",
        dir.path().to_str().unwrap(),
        PATIENT,
        "--half-life=1s",
    ]);
    assert_eq!(server.get(&format!("{D}/policy")).ok(), policy);
    assert_eq!(total(&server, "d"), 1.0);
    assert_eq!(server.get("/v1/catalogs/c").ok()["items"], 3);
}

#[test]
fn it_ends_when_the_server_is_killed_and_the_next_one_takes_over() {
    let dir = tempfile::tempdir().unwrap();
    for round in 1..=3 {
        let mut server = Server::run(&mut command(dir.path()));
        server.post(ADD, ONE).ok();
        assert_eq!(total(&server, "d"), f64::from(round));
        server.kill();
    }
    wait_until("Redis ends", || redis_has_ended(dir.path()));
}

#[test]
fn a_second_server_on_the_same_data_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    let server = Server::run(&mut command(dir.path()));
    let said = refusal(&mut command(dir.path()));
    assert!(
        said.contains("in use by another") && said.contains("--data-dir"),
        "{said}"
    );
    server.post(ADD, ONE).ok();
}

#[test]
fn it_is_started_again_if_it_dies() {
    let dir = tempfile::tempdir().unwrap();
    let mut server = Server::run(&mut command(dir.path()));
    for (round, name) in [(1.0, "KILL"), (2.0, "TERM")] {
        server.post(ADD, ONE).ok();
        let old = redis_pid(dir.path());
        signal(old, name);
        wait_until("another runs", || redis_pid(dir.path()) != old);
        wait_until_ready(&server);
        assert_eq!(total(&server, "d"), round);
    }
    server.kill();
    wait_until("the new one ends too", || redis_has_ended(dir.path()));
}

#[test]
fn any_directory_will_do() {
    let base = tempfile::tempdir().unwrap();
    let long = "long/".repeat(60);
    let names = [
        long.as_bytes(),
        b"a b \"c\" 'd' $e %41 #?\\",
        "-日本\n".as_bytes(),
        b"\xff",
    ];
    for name in names.map(OsStr::from_bytes) {
        let dir = base.path().join(name);
        // Some file systems take only UTF-8.
        if name.to_str().is_none() && !cfg!(target_os = "linux") {
            continue;
        }
        let relative = Path::new(".").join(name);
        let mut server = Server::run(command(&relative).current_dir(&base));
        server.post(ADD, ONE).ok();
        assert!(server.terminate().success());
        assert!(dir.join("appendonlydir").is_dir());
        assert_eq!(fs::metadata(dir).unwrap().permissions().mode() & 0o077, 0);
    }
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o7777
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// Everything in a directory, at any depth.
fn contents(dir: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).into_iter().flatten();
    let paths = paths.map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| [contents(&path), vec![path]].concat())
        .collect()
}

#[test]
fn a_directory_that_others_could_read_becomes_private_with_its_old_files() {
    let dir = tempfile::tempdir().unwrap();
    for round in 1..=2 {
        for path in contents(dir.path()) {
            set_mode(&path, 0o755);
        }
        set_mode(dir.path(), 0o755);
        let mut server = Server::run(&mut command(dir.path()));
        server.post(ADD, ONE).ok();
        assert_eq!(total(&server, "d"), f64::from(round));
        assert_eq!(mode(dir.path()), 0o700);
        let files = contents(dir.path());
        assert!(files.len() >= 8, "{files:?}");
        for path in files {
            assert_eq!(mode(&path) & 0o077, 0, "{path:?}");
        }
        assert!(server.terminate().success());
    }
}

#[test]
fn in_a_shared_directory_only_our_own_files_become_private() {
    let dir = tempfile::tempdir().unwrap();
    let theirs = dir.path().join("notes.txt");
    fs::write(&theirs, "theirs").unwrap();
    set_mode(&theirs, 0o644);
    set_mode(dir.path(), 0o777);
    let mut server = Server::run(&mut command(dir.path()));
    for path in contents(dir.path()) {
        assert_eq!(mode(&path) & 0o077 == 0, path != theirs, "{path:?}");
    }
    assert_eq!(mode(dir.path()), 0o777);
    assert!(server.terminate().success());

    let log = dir.path().join("redis.log");
    fs::remove_file(&log).unwrap();
    std::os::unix::fs::symlink(&theirs, log).unwrap();
    assert!(refusal(&mut command(dir.path())).contains("is a link"));
    assert_eq!(fs::read_to_string(theirs).unwrap(), "theirs");
}

fn run_on_private_redis<T: redis::FromRedisValue>(dir: &Path, words: &[&str]) -> T {
    let url = format!("unix://{}", dir.join("redis.sock").display());
    let mut connection = redis::Client::open(url).unwrap().get_connection().unwrap();
    redis::Cmd::new().arg(words).query(&mut connection).unwrap()
}

fn setting(dir: &Path, name: &str) -> String {
    run_on_private_redis::<(String, String)>(dir, &["CONFIG", "GET", name]).1
}

#[test]
fn it_has_a_memory_limit_and_keeps_it_through_a_restart() {
    let dir = tempfile::tempdir().unwrap();
    let server = Server::run(&mut command(dir.path()));
    let limit = setting(dir.path(), "maxmemory");
    assert!(limit.parse::<u64>().unwrap() > 1 << 20, "{limit}");
    let old = redis_pid(dir.path());
    signal(old, "KILL");
    wait_until("another runs", || redis_pid(dir.path()) != old);
    wait_until_ready(&server);
    assert_eq!(setting(dir.path(), "maxmemory"), limit);
    assert_eq!(setting(dir.path(), "maxmemory-policy"), "noeviction");
}

#[test]
fn data_that_is_past_the_limit_still_opens() {
    let dir = tempfile::tempdir().unwrap();
    let mut server = Server::run(&mut command(dir.path()));
    server.post(ADD, ONE).ok();
    assert!(server.terminate().success());

    // This Redis starts under a limit that its data passes, as it does after a crash when full.
    let script =
        "printf '#!/bin/sh\\nexec %s \"$@\" --maxmemory 1\\n' \"$0\" >redis-server; chmod +x *";
    let programs = tempfile::tempdir().unwrap();
    let mut write = Command::new("sh");
    write
        .args(["-c", script])
        .arg(crate::support::redis::program());
    assert!(write.current_dir(&programs).status().unwrap().success());
    let path = format!(
        "{}:{}",
        programs.path().display(),
        std::env::var("PATH").unwrap()
    );
    let server = Server::run(command(dir.path()).env("PATH", path));
    assert_eq!(total(&server, "d"), 1.0);
    server.post(ADD, ONE).ok();
}

#[test]
fn a_failure_to_start_says_why() {
    let dir = tempfile::tempdir().unwrap();
    let said = refusal(command(dir.path()).env("PATH", dir.path()));
    assert!(
        said.contains("no redis-server") && said.contains("--redis-url"),
        "{said}"
    );

    let file = dir.path().join("appendonlydir/appendonly.aof.manifest");
    fs::create_dir(file.parent().unwrap()).unwrap();
    fs::write(&file, "damaged\n").unwrap();
    assert!(refusal(&mut command(&file)).contains("data directory"));
    let said = refusal(&mut command(dir.path()));
    assert!(
        said.contains("did not start") && said.contains("manifest"),
        "{said}"
    );
    assert_eq!(fs::read_to_string(file).unwrap(), "damaged\n");
}

#[test]
fn a_redis_that_is_too_old_is_passed_over_or_named() {
    let dir = tempfile::tempdir().unwrap();
    // A child writes the script. If this process did, one that another test forks meanwhile could
    // hold it open, and it could not be run.
    let script = "printf '#!/bin/sh\\necho Redis server v=6.0.16\\n' >redis-server; chmod +x *";
    let made = Command::new("sh")
        .args(["-c", script])
        .current_dir(&dir)
        .status();
    assert!(made.unwrap().success());
    let data = dir.path().join("data");
    let said = refusal(command(&data).env("PATH", dir.path()));
    assert!(
        said.contains("6.0.16, which is too old") && said.contains("Valkey"),
        "{said}"
    );

    let valkey = dir.path().join("valkey-server");
    std::os::unix::fs::symlink(crate::support::redis::program(), valkey).unwrap();
    let mut server = Server::run(command(&data).env("PATH", dir.path()));
    server.post(ADD, ONE).ok();
    assert!(server.terminate().success());
}

/// `serve` with a limit on the size of files, which Redis meets as it would a full disk.
fn with_small_files(dir: &Path, fsync: &str) -> Server {
    let mut command = Command::new("sh");
    command.args(["-c", "trap '' XFSZ; ulimit -f 32; exec \"$@\"", "sh"]);
    command.arg(env!("CARGO_BIN_EXE_forgettable"));
    command.args([
        "serve",
        "--listen=127.0.0.1:0",
        AGES,
        PATIENT,
        fsync,
        "--data-dir",
    ]);
    Server::run(command.arg(dir))
}

/// Writes until a write is not acknowledged, and gives how many were.
fn fill(server: &Server) -> f64 {
    let event = |n: usize| format!(r#"{{"bin":"{n:01000}"}}"#);
    let acknowledged = (0..1_000).take_while(|&n| server.post(ADD, event(n)).status == 200);
    acknowledged.count() as f64
}

#[test]
fn writes_that_a_full_disk_never_took_are_reported_at_the_stop() {
    let dir = tempfile::tempdir().unwrap();
    let mut server = with_small_files(dir.path(), "--appendfsync=everysec");
    let acknowledged = fill(&server);
    assert_503(&server.post(ADD, ONE), "unavailable", "MISCONF");
    server.get("/readyz?for=reads").ok();
    assert_eq!(total(&server, "d"), acknowledged);
    assert_eq!(server.terminate().code(), Some(1));
    assert!(server.log().contains("probably lost"), "{}", server.log());
}

#[test]
fn a_redis_that_a_full_disk_ends_is_explained_and_loses_nothing() {
    let dir = tempfile::tempdir().unwrap();
    let mut server = with_small_files(dir.path(), "--appendfsync=always");
    let acknowledged = fill(&server);
    wait_until("the cause is logged", || {
        server.log().contains("cannot write to")
    });
    server.terminate();
    let server = Server::run(&mut command(dir.path()));
    assert_eq!(total(&server, "d"), acknowledged);
}
