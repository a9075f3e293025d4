//! A catalog's limits hold when two instances race for its last room.

use serde_json::{Value, json};

use crate::support::proxy::{Mishap, Proxy};
use crate::support::{Api, Redis, Reply, wait_until};

const ITEMS: &str = "/v1/catalogs/c/items";
const KEY: &str = "ft:c:{c}";

fn with_one_item() -> Api {
    let api = Api::start_with(Redis::on_port(&[]), |config| config, Default::default());
    api.put("/v1/catalogs/c", json!({"id": "first"})).ok();
    api
}

/// Runs a script on the catalog's key, to fill it quicker than requests would.
fn fill(api: &Api, key: &str, script: &str) {
    api.redis.command::<()>(&["EVAL", script, "1", key]);
}

/// Sends a request through another instance. Its write, which has the word `loser` in it, reaches
/// Redis only after `win` has run.
fn lose_a_race(api: &Api, (method, path, body): (&str, &str, Value), win: impl Fn()) -> Reply {
    let proxy = Proxy::to(&api.redis);
    let other = api.instance_at(&proxy.url());
    proxy.plan(Mishap::Hold, "loser", 1);
    std::thread::scope(|threads| {
        let losing = threads.spawn(|| other.send(method, path, body));
        wait_until("the write is held", || proxy.struck() == 1);
        win();
        proxy.mend();
        losing.join().unwrap()
    })
}

#[test]
fn items() {
    let api = with_one_item();
    let script = "for i = 1, 999998 do redis.call('HSET', KEYS[1], i, 'a stand-in') end";
    fill(&api, KEY, script);
    let late = ("POST", ITEMS, json!({"id": "a", "data": "loser"}));
    lose_a_race(&api, late, || _ = api.post(ITEMS, json!({"id": "b"})).ok()).refused(
        413,
        "too_large",
        "1000001 items",
    );
    assert!(!api.redis.command::<bool>(&["HEXISTS", KEY, "a"]));
    api.post(ITEMS, json!({"id": "b", "score": 2})).ok();
}

#[test]
fn bytes() {
    let text = |bytes| json!(format!("loser{}", "x".repeat(bytes)));
    // The last of these is stored in pieces.
    for (method, path, body, room) in [
        ("POST", ITEMS, json!({"id": "a", "data": text(800)}), 1_000),
        (
            "PATCH",
            "/v1/catalogs/c/items/first",
            json!({"data": text(800)}),
            1_000,
        ),
        (
            "POST",
            ITEMS,
            json!({"id": "a", "data": text(300_000)}),
            300_200,
        ),
    ] {
        let api = with_one_item();
        let stated_bytes = (256 << 20) - room;
        let script = format!(
            r"local head = redis.call('HGET', KEYS[1], '\255')
            redis.call('HSET', KEYS[1], '\255', (head:gsub('%d+$', '{stated_bytes}')))"
        );
        fill(&api, KEY, &script);
        let winner = json!({"id": "b", "data": "x".repeat(800)});
        let win = || _ = api.post(ITEMS, &winner).ok();
        lose_a_race(&api, (method, path, body), win).refused(413, "too_large", "256 MiB");
        let values: Vec<Vec<u8>> = api.redis.command(&["HVALS", KEY]);
        assert!(values.concat().len() < 1_500, "nothing of it is left");
        assert_eq!(api.get("/v1/catalogs/c").ok()["items"], 2);
    }
}

#[test]
fn blocks() {
    let api = with_one_item();
    let script = "for i = 1, 99999 do redis.call('ZADD', KEYS[1], 0, i) end";
    fill(&api, "ft:c:{c}:blocks", script);
    let late = ("PUT", "/v1/catalogs/c/blocks/loser", Value::Null);
    let win = || _ = api.put("/v1/catalogs/c/blocks/winner", "").ok();
    lose_a_race(&api, late, win).refused(413, "too_large", "100,000 blocks");
    let blocks: usize = api.redis.command(&["ZCARD", "ft:c:{c}:blocks"]);
    assert_eq!(blocks, 100_000);
}
