//! goforget's command line.

use std::process::Output;

use crate::goforget;
use crate::support::redis::free_port;
use crate::support::{Redis, Server, forgettable, wait_until};

/// Runs flags with which the command must end by itself.
fn ended(flags: &[&str]) -> Output {
    let nowhere = format!("-redis-host=127.0.0.1:{}:0", free_port());
    let mut command = forgettable();
    command
        .args(["goforget", "-http=127.0.0.1:0", &nowhere])
        .args(flags)
        .output()
        .unwrap()
}

fn rule(server: &Server) -> (f64, bool) {
    let reply = server.get("/nmostprobable?distribution=none").ok();
    (
        reply["data"]["rate"].as_f64().unwrap(),
        reply["data"]["prune"] == true,
    )
}

#[test]
fn flags_are_parsed_as_go_parses_them() {
    let redis = Redis::start();
    for (flags, expected) in [
        (&[][..], (0.5, true)),
        (&["-default-rate=2", "-prune=false"], (2.0, false)),
        (
            &["--default-rate", "2", "--prune=F", "-nworkers", "8"],
            (2.0, false),
        ),
        (
            &[
                "-default-rate",
                "1",
                "--default-rate=0",
                "-expire-sigma",
                "3",
            ],
            (0.0, true),
        ),
        (&["-prune", "false", "-default-rate=9"], (0.5, true)),
    ] {
        assert_eq!(rule(&goforget(&redis, flags)), expected, "{flags:?}");
    }
}

#[test]
fn exits_have_the_recorded_codes() {
    let version = ended(&["-version"]);
    assert_eq!(
        (version.status.code(), &version.stdout[..]),
        (Some(0), &b"goforget: v0.4.5\n"[..])
    );
    for (flags, code, says) in [
        (&["-h"][..], 0, "-default-rate"),
        (&["--help"], 0, "-default-rate"),
        (&["-nope"], 2, "not defined: -nope"),
        (&["-default-rate"], 2, "needs an argument"),
        (&["-default-rate=x"], 2, "invalid value"),
        (&["-default-rate=inf"], 2, "rate is inf"),
        (&["-default-rate=1e300"], 2, "rate is 1e300"),
        (&["-prune=maybe"], 2, "invalid value"),
        (&["-redis-host=127.0.0.1:1"], 1, "host:port:db"),
        (&[], 1, "cannot use Redis"),
    ] {
        let output = ended(flags);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(code), "{flags:?}: {stderr}");
        assert!(stderr.contains(says), "{flags:?}: {stderr}");
    }
}

#[test]
fn the_database_is_chosen_as_goforget_chooses_it() {
    let redis = Redis::on_port(&["--requirepass", "pw"]);
    let open = Redis::on_port(&[]);
    let (port, open_port) = (redis.port(), open.port());
    let host = format!("-redis-host=127.0.0.1:{open_port}:3");
    let guarded = |database: u8| format!("redis://:pw@127.0.0.1:{port}/{database}");
    for (number, (flags, holder)) in [
        (vec![host.clone()], format!("{}/3", open.url())),
        (
            vec![
                format!("-redis-uri=redis://ignored:pw@127.0.0.1:{port}"),
                host,
            ],
            guarded(0),
        ),
        (
            vec![format!("-redis-uri=redis://:pw@127.0.0.1:{port}/")],
            guarded(0),
        ),
        (vec![format!("-redis-uri={}", guarded(5))], guarded(5)),
    ]
    .into_iter()
    .enumerate()
    {
        let server = Server::run(
            forgettable()
                .args(["goforget", "-http=127.0.0.1:0"])
                .args(&flags),
        );
        server.get(&format!("/incr?distribution={number}&field=a&N=1000"));
        let mut holder = redis::Client::open(holder).unwrap();
        let key = format!("ft:d:{{{number}}}");
        assert_eq!(
            redis::cmd("EXISTS").arg(key).query(&mut holder),
            Ok(1),
            "{flags:?}"
        );
    }
    let bad_database = ended(&[&format!("-redis-host=127.0.0.1:{open_port}:99")]);
    assert_eq!(bad_database.status.code(), Some(1));
}

#[test]
fn the_old_keys_bring_a_command_that_imports_them() {
    let redis = Redis::start();
    let on_nothing = goforget(&redis, &[]);
    on_nothing.get("/healthz").ok();
    assert!(!on_nothing.log().contains("import"));

    redis.run("ZADD colors 30 red");
    redis.run("MSET colors._T 1700000000 colors._Z 30");
    let server = goforget(&redis, &["-default-rate=0", "-prune=false"]);
    wait_until("the command is logged", || server.log().contains("--url"));
    let log = server.log();
    let command = log
        .split_once("run: forgettable ")
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap();
    let words = command.split(' ').map(|word| word.trim_matches('\''));
    assert!(
        forgettable().args(words).output().unwrap().status.success(),
        "{command}"
    );
    let read = server.get("/dist?distribution=colors").ok();
    assert_eq!(
        (&read["data"]["Z"], &read["data"]["prune"]),
        (&30.into(), &false.into())
    );
}
