use serde_json::json;

use crate::command::{Shell, counts_of};
use crate::support::world::half_life;
use crate::support::{Api, Redis};
use crate::{NOW, serve};

#[test]
fn show_draws_bars_that_line_up() {
    let (_server, shell) = serve();
    assert_eq!(
        shell.run("incr city 東京 --by 30").ok(),
        "added 30 to 東京 in city\n"
    );
    shell.run("incr city Paris --by 10").ok();
    let shown = shell.run("show city");
    let lines: Vec<&str> = shown.ok().lines().collect();
    assert!(
        lines[0].starts_with("city: 40 in 2 bins, as of "),
        "{shown:?}"
    );
    assert_eq!(
        lines[1..],
        [
            "bin    count  share",
            "東京      30  75.0%  ████████████████████████",
            "Paris     10  25.0%  ████████"
        ]
    );
    assert!(
        shell
            .run("show city --top 1")
            .ok()
            .ends_with("… and 1 more (--top 2 shows all)\n")
    );
    assert_eq!(
        shell.json("show city --bin Paris --expected")["bins"][0]["p"],
        0.25
    );
    shell.run("incr city Rome --by 0.5").ok();
    let rome = &shell.json("show city --bin Rome --no-floor")["bins"][0];
    assert_eq!(rome["count"], 0.5);
}

#[test]
fn no_control_character_reaches_the_terminal() {
    let (_server, shell) = serve();
    let text = "\x1b[2J\u{9b}\r\x07\x7f";
    shell.write(
        "a.csv",
        format!("id,w,note\n\"{text}\",1,\"{text}\"\nb,\"{text}\",\n"),
    );
    for line in [
        "incr T T",
        "show T",
        "show T --json",
        "show xT",
        "list",
        "trending T --to T --min-count 0",
        "sample a.csv --score-column w",
        "catalog load T a.csv --id-column id --category-column id",
        "catalog show T",
        "feed T",
        "delete T",
    ] {
        let ran = shell.run(&line.replace('T', text));
        let printed = ran.stdout + &ran.stderr;
        assert!(
            printed.contains("[2J") && !printed.contains(|c: char| c.is_control() && c != '\n'),
            "{line}: {printed:?}"
        );
    }
}

#[test]
fn any_text_can_be_a_name_or_a_bin() {
    let (_server, shell) = serve();
    for text in ["-x", "-5", "a/b?c#d", "..", "100%", "a+b &c=d", "{é}"] {
        shell.run(&format!("incr '{text}' '{text}' --by 2")).ok();
        shell.run(&format!("incr '{text}' other")).ok();
        assert_eq!(
            shell.json(&format!("show '{text}' --bin '{text}'"))["bins"][0]["count"].as_f64(),
            Some(2.0)
        );
        assert_eq!(
            shell.json(&format!("list --prefix '{text}'")),
            json!({"names": [text]})
        );
        shell.run(&format!("delete '{text}' --bin '{text}'")).ok();
        assert_eq!(shell.counts(text), counts_of([("other", 1)]));
        shell.run(&format!("delete '{text}'")).ok();
        shell.run(&format!("delete '{text}'")).says(1, &[]);
    }
}

#[test]
fn a_mistyped_flag_is_not_taken_for_a_bin() {
    let (_server, shell) = serve();
    shell.run("incr flags --jsno").says(2, &["no such flag"]);
    shell.run("incr flags -- --json").ok();
    assert_eq!(shell.counts("flags"), counts_of([("--json", 1)]));
}

#[test]
fn bad_increments_change_nothing() {
    let (_server, shell) = serve();
    for (flags, words) in [
        ("--by -1", "0.001"),
        ("--by NaN", "0.001"),
        ("--at 1700000000000", "milliseconds"),
        ("--at inf", "at"),
    ] {
        shell.run(&format!("incr d a {flags}")).says(1, &[words]);
    }
    assert_eq!(shell.run("list").ok(), "");
}

#[test]
fn list_follows_every_page_and_sorts() {
    let (_server, shell) = serve();
    let names: String = (0..12_000).map(|n| format!("{n:05}\n")).collect();
    shell
        .pipe(
            &format!("n\n{names}"),
            "ingest - --distribution {n} --bin-column n",
        )
        .ok();
    assert!(shell.run("list").ok() == names);
    assert_eq!(shell.run("list --prefix 001").ok().lines().count(), 100);
}

#[test]
fn policy_sets_unsets_and_keeps_what_is_not_named() {
    let (_server, shell) = serve();
    shell.run("policy d").says(1, &[]);
    let set = "--half-life 10m --decay expected --prune --expire-after 7d --max-bins 50 --baseline-half-life 1d --watch 5m --grace 10m --keep-history 2d --once-per 1h";
    let mut policy = json!({
        "half_life": "10m", "decay": "expected", "prune": true,
        "expire_after": "7d", "max_bins": 50, "baseline_half_life": "1d",
        "pinned": true, "watch": "5m", "grace": "10m", "keep_history": "2d", "once_per": "1h",
    });
    assert_eq!(shell.json(&format!("policy d {set}")), policy);
    shell.run("policy d --half-life soon").says(2, &["soon"]);
    assert_eq!(shell.json("policy d"), policy);

    (
        policy["prune"],
        policy["expire_after"],
        policy["baseline_half_life"],
    ) = (json!(false), json!(null), json!(null));
    assert_eq!(
        shell.json("policy d --no-prune --expire-after none --baseline-half-life none"),
        policy
    );
    assert!(
        shell
            .run("policy d")
            .ok()
            .contains("\nexpire-after        none\n")
    );
}

#[test]
fn trending_puts_the_riser_first() {
    let (_server, shell) = serve();
    shell.run("incr plain a").ok();
    shell.run("trending plain").says(1, &["baseline"]);
    shell
        .run("policy d --half-life 1h --baseline-half-life 1d")
        .ok();
    shell
        .run(&format!("incr d steady --by 5000 --at {}", NOW - 36_000.0))
        .ok();
    shell.run("incr d steady --by 200").ok();
    shell.run("incr d riser --by 100").ok();
    let shown = shell.run("trending d");
    let lines: Vec<&str> = shown.ok().lines().collect();
    assert!(
        lines[0].contains("events a") && lines[2].starts_with("riser") && lines.len() == 4,
        "{shown:?}"
    );
}

#[test]
fn a_server_that_is_not_there_is_named() {
    // Bound but not listening, so the port is ours and refuses.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap().to_string();
    let shell = Shell::at(&address);
    shell
        .run("show d")
        .says(1, &[&address, "forgettable serve"]);
    let ran = shell.pipe("c\na\n", "ingest - --distribution d --bin-column c");
    assert!(!ran.says(1, &[&address]).stderr.contains("trying again"));
}

#[test]
fn trending_says_when_the_baseline_is_too_young() {
    let (server, shell) = serve();
    shell.run("policy d --baseline-half-life 7d").ok();
    shell.run("incr d a --by 98").ok();
    shell.run("incr d b --by 200").ok();
    assert!(shell.run("trending d").ok().contains("too young to say"));
    server.clock.advance(3_600.0);
    assert!(!shell.run("trending d").ok().contains("too young"));
}

#[test]
fn trending_does_not_call_a_clear_riser_too_young_to_say() {
    let (server, shell) = serve();
    shell
        .run("policy d --half-life 1h --baseline-half-life 7d")
        .ok();
    shell.run("incr d a --by 100000").ok();
    server.clock.advance(300.0);
    shell.run("incr d b --by 100000").ok();
    let ran = shell.run("trending d");
    let said = ran.ok();
    assert!(said.contains("other changes may not show yet"), "{said}");
    assert!(!said.contains("too young"), "{said}");
}

#[test]
fn listing_and_deleting_leaves_nothing_of_a_distribution_that_died_before_its_baseline() {
    let policy = half_life("1h")
        .prune(true)
        .baseline_half_life(Some("30d".parse().unwrap()));
    let configure = |config: forgettable::Config| config.default_policy(policy);
    let server = Api::start_with(Redis::start(), configure, Default::default());
    let shell = Shell::at(&server.url);
    for name in ["user:42:dead", "user:42:alive", "user:7:other"] {
        shell.run(&format!("incr {name} music")).ok();
    }
    server.clock.advance(86_400.0);
    shell.run("incr user:42:alive music").ok();
    shell.run("show user:42:dead").says(1, &["no distribution"]);
    // Redis's own clock has not moved, or the key would have expired.
    server.redis.run("DEL ft:d:{user:42:dead}");

    let page = server.get("/v1/distributions?prefix=user:42:").ok();
    assert_eq!(page["names"], json!(["user:42:alive", "user:42:dead"]));
    for name in shell.run("list --prefix user:42:").ok().lines() {
        shell.run(&format!("delete {name}")).ok();
    }
    assert_eq!(
        server.redis.keys(),
        ["ft:b:{user:7:other}", "ft:d:{user:7:other}"]
    );
}

#[test]
fn a_snapshot_is_text_json_or_gauges() {
    let (server, shell) = serve();
    shell.run("incr a US --by 3").ok();
    shell.run("incr a JP").ok();
    let (line, query) = ("snapshot a none --top 1", "name=a&name=none&top=1");
    let text = shell.run(line).ok().to_owned();
    assert!(
        text.starts_with("a: 4 in 2 bins") && text.contains("\n\nnone: 0 in 0 bins"),
        "{text}"
    );
    assert_eq!(
        shell.json(line),
        server.get(&format!("/v1/snapshot?{query}")).ok()
    );
    let gauges = shell.run(&format!("{line} --prometheus"));
    assert!(gauges.ok().contains(r#"{distribution="a",bin="US"} 3"#));
    assert_eq!(
        gauges.ok(),
        server.get(&format!("/v1/snapshot/prometheus?{query}")).text
    );
}
