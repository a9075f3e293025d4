//! Listing, changing and deleting by pattern.

use std::collections::BTreeSet;

use forgettable::client::Client;
use forgettable::{ListOptions, MatchOptions, http};
use serde_json::json;

use crate::support::cluster::Cluster;
use crate::support::http::encode;
use crate::support::proxy::{Mishap, Proxy};
use crate::support::world::half_life;
use crate::support::{Api, Http, Redis, Server};

fn fill(http: &Http, names: impl IntoIterator<Item = impl Into<String>>) {
    let event = |name: String| json!({"distribution": name, "bin": "US"}).to_string();
    let events = names.into_iter().map(|name| event(name.into()));
    http.post("/v1/increments", events.collect::<String>()).ok();
}

fn links(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|number| format!("link:{number}"))
}

fn listed(http: &Http, glob: &str) -> BTreeSet<String> {
    let (client, mut names) = (Client::new(&http.url), BTreeSet::new());
    let mut next = Some(ListOptions::new().matching(glob).limit(50));
    while let Some(options) = next {
        let page = client.list(&options).unwrap();
        names.extend(page.names);
        next = page.cursor.map(|cursor| options.cursor(cursor));
    }
    names
}

/// Follows the cursor from `cursor` to the end, and gives the sum of `matched`.
fn walk_from(http: &Http, method: &str, target: &str, body: &str, mut cursor: String) -> u64 {
    let mut matched = 0;
    loop {
        let page = http.send(method, &format!("{target}&cursor={cursor}"), body);
        matched += page.ok()["matched"].as_u64().unwrap();
        match page.ok()["cursor"].as_str() {
            Some(next) => cursor = next.to_owned(),
            None => return matched,
        }
    }
}

fn walk(http: &Http, method: &str, target: &str, body: &str) -> u64 {
    walk_from(http, method, target, body, String::new())
}

/// One whose distributions are pruned within minutes, and have baselines that last.
fn pruning() -> Api {
    let policy = half_life("1s").prune(true);
    let policy = policy.baseline_half_life(Some("7d".parse().unwrap()));
    let configure = |config: forgettable::Config| config.default_policy(policy);
    Api::start_with(Redis::start(), configure, http::Options::new())
}

#[test]
fn a_pattern_means_what_it_does_in_the_config_file() {
    let names = [
        "a", "A", "ab", "a/b", "aé", "a*", "a[b]", "a\\b", "a{b}", "a%7Bb", "xa", "a\nb",
    ];
    for (glob, expected) in [
        ("a", &["a"][..]),
        ("a?", &["ab", "aé", "a*"]),
        ("a*b", &["ab", "a/b", "a\\b", "a%7Bb", "a\nb"]),
        ("*a", &["a", "xa"]),
        ("a[b]", &["a[b]"]),
        ("a\\*", &["a\\b"]),
        ("a{*", &["a{b}"]),
        ("a%*", &["a%7Bb"]),
    ] {
        let configure = |config: forgettable::Config| config.policy_for(glob, half_life("5m"));
        let api = Api::start_with(Redis::start(), configure, http::Options::new());
        fill(&api, names);
        let expected: BTreeSet<String> = expected.iter().map(|&name| name.into()).collect();
        assert_eq!(listed(&api, glob), expected, "{glob}");
        for name in names {
            let policy = api.get(&format!("/v1/distributions/-/policy?name={}", encode(name)));
            assert_eq!(policy.ok()["half_life"] == "5m", expected.contains(name));
        }
        let target = format!("/v1/distributions?match={}", encode(glob));
        assert_eq!(walk(&api, "DELETE", &target, ""), expected.len() as u64);
        let left = listed(&api, "*");
        assert!(left.is_disjoint(&expected) && left.len() + expected.len() == names.len());
    }
}

#[test]
fn a_prefix_and_a_pattern_must_both_hold() {
    let api = Api::start();
    fill(&api, ["ax", "abx", "aby", "bx"]);
    let names = |query: &str| api.get(&format!("/v1/distributions?{query}")).ok()["names"].clone();
    assert_eq!(names("prefix=ab&match=*x"), json!(["abx"]));
    assert_eq!(names("prefix=b&match=ab*"), json!([]));
}

#[test]
fn a_change_touches_only_the_named_fields_of_existing_matches() {
    let api = Api::start();
    fill(&api, links(120).chain(["site".to_owned()]));
    api.put("/v1/distributions/link:7/policy", r#"{"max_bins":5}"#)
        .ok();
    let policy = |name: &str| api.get(&format!("/v1/distributions/{name}/policy")).ok();
    let (target, change) = ("/v1/policies?match=link:*&limit=7", r#"{"half_life":"1d"}"#);

    assert_eq!(
        walk(&api, "PUT", &format!("{target}&dry_run=true"), change),
        120
    );
    assert_eq!(policy("link:7")["half_life"], "1h");
    for _ in 0..2 {
        assert_eq!(walk(&api, "PUT", target, change), 120);
    }
    assert!(links(120).all(|name| policy(&name)["half_life"] == "1d"));
    assert_eq!(policy("link:7")["max_bins"], 5);
    assert_eq!(policy("site")["half_life"], "1h");
    assert_eq!(
        api.put("/v1/policies?match=new", change).ok(),
        json!({"matched": 0, "cursor": null})
    );
    assert_eq!(listed(&api, "*").len(), 121);
}

#[test]
fn a_change_by_pattern_pins_nothing_and_revives_nothing() {
    let api = pruning();
    fill(&api, ["a"]);
    let change = || walk(&api, "PUT", "/v1/policies?match=*", r#"{"half_life":"2s"}"#);
    assert_eq!(change(), 1);
    api.clock.advance(600.0);
    assert_eq!(api.get("/v1/distributions/a").status, 404);
    // Redis's own clock has not moved, or the key would have expired.
    api.redis.run("DEL ft:d:{a}");
    assert_eq!(change(), 0);
    assert_eq!(api.redis.keys(), ["ft:b:{a}"]);
}

#[test]
fn a_match_that_refuses_is_reported_and_does_not_stop_the_others() {
    let api = Api::start();
    fill(&api, ["a", "c"]);
    let baseline = r#"{"baseline_half_life":"2h"}"#;
    api.put("/v1/distributions/b/policy", baseline).ok();
    api.redis.run("SET ft:d:{other} theirs");
    let client = Client::new(&api.url);
    for dry_run in [true, false] {
        let options = MatchOptions::new("*").dry_run(dry_run);
        let page = client
            .set_policy_matching(&options, half_life("1d"))
            .unwrap();
        let refused = page.refused.iter().map(|one| (&*one.name, &*one.code));
        assert_eq!(
            (page.matched, refused.collect()),
            (2, vec![("b", "invalid_input"), ("other", "foreign_value")])
        );
    }
    assert_eq!(client.policy("c").unwrap().half_life.to_string(), "1d");
    api.put("/v1/policies?match=*", r#"{"max_bins":0}"#)
        .refused(400, "invalid_input", "max_bins");

    let page = client.delete_matching(&MatchOptions::new("*")).unwrap();
    assert_eq!((page.matched, page.refused.len()), (3, 1));
    assert_eq!(api.redis.keys(), ["ft:d:{other}"]);
}

#[test]
fn a_deletion_takes_what_dead_distributions_have_left() {
    let api = pruning();
    fill(&api, links(30));
    api.clock.advance(600.0);
    for name in links(10) {
        // Redis's own clock has not moved, or the key would have expired.
        api.redis.run(&format!("DEL ft:d:{{{name}}}"));
    }
    fill(&api, ["site"]);
    assert_eq!(api.redis.keys().len(), 10 + 2 * 21);

    let target = "/v1/distributions?match=link:*&limit=3";
    assert_eq!(
        walk(&api, "DELETE", &format!("{target}&dry_run=true"), ""),
        30
    );
    assert_eq!(api.redis.keys().len(), 10 + 2 * 21);
    assert_eq!(walk(&api, "DELETE", target, ""), 30);
    let left = BTreeSet::from_iter(api.redis.keys());
    assert_eq!(
        left,
        ["ft:b:{site}", "ft:d:{site}"].map(String::from).into()
    );
}

#[test]
fn a_dead_distribution_counts_once_whichever_keys_it_has_left() {
    let api = pruning();
    fill(&api, links(20));
    let once_per = r#"{"once_per":"1d"}"#;
    assert_eq!(walk(&api, "PUT", "/v1/policies?match=*", once_per), 20);
    for name in links(20) {
        let event = json!({"distribution": name, "bin": "US", "actor": "ann"});
        api.post("/v1/increments", event).ok();
        api.redis.run(&format!("DEL ft:d:{{{name}}}"));
    }
    api.redis.run("DEL ft:b:{link:0}");
    assert_eq!(api.redis.keys().len(), 19 + 20);
    for dry_run in [true, false] {
        let target = format!("/v1/distributions?match=*&limit=1&dry_run={dry_run}");
        assert_eq!(walk(&api, "DELETE", &target, ""), 20);
    }
    assert_eq!(api.redis.keys(), [""; 0]);
}

#[test]
fn a_family_is_watched_and_its_history_deleted() {
    let api = Api::start();
    fill(&api, links(20));
    assert_eq!(
        walk(&api, "PUT", "/v1/policies?match=*", r#"{"watch":"1m"}"#),
        20
    );
    for _ in 0..3 {
        fill(&api, links(20));
        api.clock.advance(60.0);
    }
    let history = "/v1/distributions/link:7/history";
    assert_eq!(api.get(history).ok()["steps"][0]["observed"], 1);
    assert_eq!(walk(&api, "DELETE", "/v1/distributions?match=*", ""), 20);
    assert_eq!(api.get(history).status, 404);
    assert!(!api.redis.keys().iter().any(|key| key.contains("link")));
}

#[test]
fn a_mangled_deletion_of_one_name_deletes_nothing() {
    let api = Api::start();
    fill(&api, ["*", "a", "b"]);
    // These are what clients and proxies make of the names `.`, `..` and `` and the bin `../..`.
    for target in [
        "",
        "/",
        "?",
        "?name=*",
        "?name=a&match=*",
        "?prefix=",
        "?match=",
        "?match",
        "/?match=*",
        "/a?match=*",
        "/-?match=*",
        "?match=a&match=b",
        "?match=*&dry_run=1",
        "?match=*&cursor=0-0-0-0",
    ] {
        let status = api.delete(&format!("/v1/distributions{target}")).status;
        assert!(matches!(status, 400 | 404), "{target}: {status}");
    }
    api.delete_whole("/v1/distributions/*").ok();
    assert_eq!(Vec::from_iter(listed(&api, "*")), ["a", "b"]);
}

#[test]
fn only_the_write_token_changes_or_deletes() {
    let server = Server::serve(&["--write-token=w", "--read-token=r"]);
    let reader = server.with("authorization", "Bearer r");
    assert_eq!(reader.delete("/v1/distributions?match=*").status, 403);
    assert_eq!(reader.put("/v1/policies?match=*", "{}").status, 403);
    reader.get("/v1/merged?match=*").ok();
}

#[test]
fn a_deletion_that_is_cut_off_can_be_run_again() {
    let api = Api::start_with(Redis::on_port(&[]), |config| config, http::Options::new());
    fill(&api, links(200).chain(["site".to_owned()]));
    let proxy = Proxy::to(&api.redis);
    let instance = api.instance_at(&proxy.url());
    proxy.plan(Mishap::LoseReply, "ft:d:{link:150}", 1);
    let target = "/v1/distributions?match=link:*";
    instance.delete(target).refused(503, "outcome_unknown", "");
    assert!(listed(&api, "link:*").len() > 1);
    walk(&api, "DELETE", target, "");
    assert_eq!(Vec::from_iter(listed(&api, "*")), ["site"]);
}

#[test]
fn on_a_cluster_a_slot_that_moves_behind_the_walk_is_not_missed() {
    let cluster = Cluster::of(3, 0);
    let flags = ["--half-life=never", "--redis-timeout=60s"];
    let server = Server::on(&cluster.nodes[0], &flags);
    fill(&server, links(300).chain(["site".to_owned()]));
    let merged = server.get("/v1/merged?match=link:*").ok();
    assert_eq!(
        (&merged["matched"], &merged["z"]),
        (&json!(300), &json!(300))
    );
    let change = r#"{"max_bins":9}"#;
    assert_eq!(
        walk(&server, "PUT", "/v1/policies?match=link:*", change),
        300
    );

    // The walk goes on until it has left one primary, which is then given a slot from another.
    let target = "/v1/distributions?match=link:*&limit=20";
    let holds = |node: usize| {
        let keys = cluster.nodes[node].keys();
        keys.into_iter().find(|key| key.starts_with("ft:d:{link"))
    };
    let mut cursor = String::new();
    while listed(&server, "link:*").len() > 150 {
        let page = server.delete(&format!("{target}&cursor={cursor}")).ok();
        cursor = page["cursor"].as_str().unwrap().to_owned();
    }
    let to = (0..3).find(|&node| holds(node).is_none()).unwrap();
    let (from, key) = (0..3).find_map(|node| Some((node, holds(node)?))).unwrap();
    let slot = cluster.slot(&key);
    cluster.begin_move(slot, from, to);
    server
        .delete(&format!("{target}&cursor={cursor}"))
        .refused(503, "unavailable", "moving slots");
    cluster.move_keys(slot, from, to);
    cluster.end_move(slot, from, to);
    walk_from(&server, "DELETE", target, "", cursor);
    assert_eq!(Vec::from_iter(listed(&server, "*")), ["site"]);
}
