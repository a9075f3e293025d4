//! Catalogs that are large enough to keep a change log, and items that are stored in pieces.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::{Value, json};

use crate::support::proxy::{Mishap, Proxy};
use crate::support::{Api, Http, Redis, wait_until};

const CATALOG: &str = "/v1/catalogs/c";
const ITEMS: &str = "/v1/catalogs/c/items";
const KEY: &str = "ft:c:{c}";

/// Items with these ids and this `data`, and enough others of score 0 to make up the size.
fn catalog(ids: &[&str], data: &str, size: usize) -> String {
    let shown = ids
        .iter()
        .map(|id| json!({"id": id, "data": data}).to_string());
    let padding = (ids.len()..size).map(|id| format!(r#"{{"id":{id},"score":0}}"#));
    shown.chain(padding).collect()
}

/// Every item that can be drawn, as its id and then its `data`, in order.
fn shown(instance: &Http) -> Vec<String> {
    let feed = instance.get("/v1/catalogs/c/feed").ok();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let items = feed["items"].as_array().unwrap().iter();
    let mut items: Vec<_> = items.map(|i| text(&i["id"]) + &text(&i["data"])).collect();
    items.sort();
    items
}

fn fields(api: &Api) -> usize {
    api.redis.command(&["HLEN", KEY])
}

#[test]
fn changes_show_at_once_here_and_within_a_second_elsewhere_without_a_load() {
    let api = Api::start();
    let other = api.another();
    let shows = |items: &[&str]| {
        assert_eq!(shown(&api), items);
        api.clock.advance(1.0);
        assert_eq!(shown(&other), items);
    };
    api.put(CATALOG, catalog(&["a", "b"], "1", 2_000)).ok();
    shows(&["a1", "b1"]);
    api.post(ITEMS, catalog(&["b", "c d"], "2", 1_500)).ok();
    shows(&["a1", "b2", "c d2"]);
    api.delete("/v1/catalogs/c/items/a").ok();
    api.post(ITEMS, r#"{"id":"b","score":0}"#).ok();
    shows(&["c d2"]);
    assert_eq!(other.get(CATALOG).ok()["items"], 2_000);
    let loads = [&*api, &other].map(|one| one.metric("catalog_loads_total"));
    assert_eq!(loads, [1.0, 1.0]);
}

#[test]
fn the_log_is_bounded_and_an_instance_that_fell_behind_it_loads_again() {
    let api = Api::start();
    let other = api.another();
    api.put(CATALOG, catalog(&["a"], "1", 1_000)).ok();
    assert_eq!(shown(&other), ["a1"]);
    api.delete("/v1/catalogs/c/items/a").ok();
    let long_ids = (0..400).map(|id| json!({"id": format!("{id:0500}"), "score": 0}));
    let long_ids = long_ids.collect::<Value>().to_string();
    for _ in 0..30 {
        api.post(ITEMS, &long_ids).ok();
    }
    // Besides the items, the head and the state, there are the 20 entries that fit in 4 MiB.
    assert_eq!(fields(&api), 1_399 + 2 + 20);
    api.clock.advance(1.0);
    assert!(shown(&other).is_empty());
    assert_eq!(other.metric("catalog_loads_total"), 2.0);
}

#[test]
fn a_write_that_a_failover_lost_is_not_mistaken_for_the_one_that_took_its_place() {
    let api = Api::start();
    let other = api.another();
    api.put(CATALOG, catalog(&["a"], "1", 1_000)).ok();
    api.redis.run("COPY ft:c:{c} replica");
    api.post(ITEMS, r#"{"id":"lost"}"#).ok();
    assert_eq!(shown(&other), ["a1", "lost"]);
    api.redis.run("RENAME replica ft:c:{c}");
    api.post(ITEMS, r#"{"id":"x"}"#).ok();
    api.post(ITEMS, r#"{"id":"y"}"#).ok();
    api.clock.advance(1.0);
    assert_eq!(shown(&other), ["a1", "x", "y"]);
}

#[test]
fn the_old_catalog_stands_in_for_a_while_as_a_replacement_loads_and_takes_its_takedowns() {
    let api = Api::start_with(Redis::on_port(&[]), |config| config, Default::default());
    let proxy = Proxy::to(&api.redis);
    let other = api.instance_at(&proxy.url());
    let old = ["kept", "before", "after", "dropped", "zeroed"];
    api.put(CATALOG, catalog(&old, "1", 1_000)).ok();
    assert_eq!(shown(&other).len(), 5);

    // The old catalog may stand in for 2 seconds, at 50,000 items a second.
    proxy.plan(Mishap::Hold, "\r\npage\r\n", 1);
    api.delete("/v1/catalogs/c/items/before").ok();
    let new = ["kept", "after", "zeroed"];
    api.put(CATALOG, catalog(&new, "2", 100_000)).ok();
    api.clock.advance(0.6);
    assert_eq!(shown(&other), ["after1", "dropped1", "kept1", "zeroed1"]);
    proxy.wait_until_holding();

    api.delete("/v1/catalogs/c/items/after").ok();
    assert_eq!(api.delete("/v1/catalogs/c/items/dropped").status, 404);
    api.post(ITEMS, r#"[{"id":"zeroed","score":0},{"id":"new"}]"#)
        .ok();
    api.clock.advance(0.6);
    assert_eq!(shown(&other), ["kept1"]);

    api.clock.advance(0.9);
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| shown(&other));
        // The instance that took the replacement never shows the old catalog.
        assert_eq!(shown(&api), ["kept2", "new"]);
        assert!(!waiting.is_finished());
        proxy.mend();
        assert_eq!(waiting.join().unwrap(), ["kept2", "new"]);
    });
    assert_eq!(other.metric("catalog_loads_total"), 2.0);
}

#[test]
fn a_replacement_takes_over_as_soon_as_it_is_loaded_and_at_once_where_it_was_made() {
    let api = Api::start();
    let other = api.another();
    api.put(CATALOG, catalog(&["a"], "1", 1_000)).ok();
    assert_eq!([shown(&api), shown(&other)], [["a1"], ["a1"]]);
    api.put(CATALOG, catalog(&["a"], "2", 40_000)).ok();
    assert_eq!(shown(&api), ["a2"]);
    api.clock.advance(0.6);
    wait_until("the new catalog shows", || shown(&other) == ["a2"]);
}

/// A Redis that cuts off any client that sends, or is to be sent, over 1 MiB at once.
pub fn strict_redis() -> Redis {
    let redis = Redis::start();
    redis.run("CONFIG SET client-query-buffer-limit 1mb");
    let limit = [
        "CONFIG",
        "SET",
        "client-output-buffer-limit",
        "normal 1mb 0 0",
    ];
    redis.command::<()>(&limit);
    let large_reply = ["EVAL", "return string.rep('x', 2e6)", "0"];
    assert!(redis.try_command::<Vec<u8>>(&large_reply).is_err());
    redis
}

#[test]
fn no_call_carries_much_however_large_the_items_are() {
    let api = Api::start_with(strict_redis(), |config| config, Default::default());
    let other = api.another();
    let huge: String = (0..400_000).map(|n| format!("{n} ")).collect();
    let medium = (0..300).map(|id| json!({"id": id, "score": 0, "data": "m".repeat(20_000)}));
    let medium: String = medium.map(|item| item.to_string()).collect();
    let shows = |items: &[String]| {
        api.clock.advance(1.0);
        assert!(shown(&other) == items && shown(&api.another()) == items);
    };
    api.put(CATALOG, catalog(&["a"], &huge, 1) + &medium).ok();
    shows(&[format!("a{huge}")]);
    api.post(ITEMS, catalog(&["a", "b"], &huge[2..], 2) + &medium)
        .ok();
    shows(&["a", "b"].map(|id| format!("{id}{}", &huge[2..])));
    assert_eq!(other.metric("catalog_loads_total"), 1.0);
    assert!(api.get("/v1/export").text.contains(&huge[2..]));

    let head = || {
        api.redis
            .command::<String>(&[&b"HGET"[..], KEY.as_bytes(), b"\xff"])
    };
    api.delete("/v1/catalogs/c/items/a").ok();
    api.post(ITEMS, r#"{"id":"b"}"#).ok();
    shows(&["b".to_owned()]);
    // No piece is left, and the size is that of the other items.
    let names: Vec<Vec<u8>> = api.redis.command(&["HKEYS", KEY]);
    assert!(!names.iter().any(|name| name.starts_with(b"\xffp")));
    let bytes = 11
        + (0..300)
            .map(|id| id.to_string().len() + 20_012)
            .sum::<usize>();
    assert!(head().ends_with(&format!(" {bytes}")));
}

#[test]
fn a_large_item_is_read_whole_while_it_is_updated() {
    let api = Api::start();
    let other = api.another();
    let version = |number: usize| catalog(&["a"], &number.to_string().repeat(700_000), 1);
    api.put(CATALOG, version(0)).ok();
    let updating = AtomicBool::new(true);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while updating.load(SeqCst) {
                api.clock.advance(1.0);
                let data = shown(&other).remove(0).split_off(1);
                assert!(data == data[..1].repeat(700_000));
            }
        });
        let update = |number| drop(api.post(ITEMS, version(number)).ok());
        let updated = scope.spawn(move || (1..10).for_each(update)).join();
        updating.store(false, SeqCst);
        updated.unwrap();
    });
}

#[test]
fn the_pieces_of_an_update_that_broke_off_are_removed_by_a_later_change() {
    let api = Api::start_with(Redis::on_port(&[]), |config| config, Default::default());
    let proxy = Proxy::to(&api.redis);
    api.put(CATALOG, catalog(&["a"], "1", 1)).ok();
    proxy.plan(Mishap::LoseCommand, "the end", usize::MAX);
    let large = catalog(&["a"], &("x".repeat(300_000) + &"the end".repeat(9)), 1);
    let failed = api.instance_at(&proxy.url()).post(ITEMS, large);
    failed.refused(503, "unavailable", "");
    assert_eq!(shown(&api), ["a1"]);
    // The item, the head, the state, and two pieces.
    assert_eq!(fields(&api), 5);
    api.clock.advance(601.0);
    api.post(ITEMS, catalog(&["a"], "2", 1)).ok();
    // The pieces have gone, and there is one entry in the log.
    assert_eq!((fields(&api), shown(&api)), (4, vec!["a2".to_owned()]));
}

#[test]
fn an_abandoned_upload_is_unlinked_before_redis_would_free_it_in_one_go() {
    let api = Api::start_with(Redis::on_port(&[]), |config| config, Default::default());
    let proxy = Proxy::to(&api.redis);
    let uploader = api.instance_at(&proxy.url());
    proxy.plan(Mishap::Hold, "\r\n9999\r\n", 1);
    std::thread::scope(|scope| {
        let upload = scope.spawn(|| uploader.put(CATALOG, catalog(&[], "", 10_000)));
        proxy.wait_until_holding();
        let listed: Vec<String> = api.redis.command(&["ZRANGE", "ft:s:{uploads}", "0", "-1"]);
        api.redis.run(&format!("PERSIST {}", listed[0]));
        // Its last sign of life is now long ago.
        api.redis
            .run(&format!("ZADD ft:s:{{uploads}} 1 {}", listed[0]));
        wait_until("the upload is removed", || api.redis.keys().is_empty());
        proxy.mend();
        upload
            .join()
            .unwrap()
            .refused(503, "unavailable", "lost part");
    });
    uploader.put(CATALOG, catalog(&[], "", 10_000)).ok();
    assert_eq!(api.redis.keys(), [KEY, "ft:n:{catalogs}"]);
}

#[test]
fn an_answer_is_the_same_whether_or_not_the_catalog_keeps_its_items_encoded() {
    let api = Api::start();
    api.put(
        CATALOG,
        r#"{"id":"a\"","category":"é","data":[1, 2]} {"id":"b"}"#,
    )
    .ok();
    let feed = || api.get("/v1/catalogs/c/feed?seed=1&record=false").text;
    let (first, kept) = (feed(), feed());
    let large = format!(r#"{{"id":"c","score":0,"data":"{}"}}"#, "x".repeat(100_000));
    api.post(ITEMS, large).ok();
    assert_eq!([kept, feed()], [first.clone(), first]);
}
