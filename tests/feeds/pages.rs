//! Pages that count as shown, the clicks that are credited to them, and the statistics of both.

use serde_json::{Value, json};

use crate::support::{Api, Http, Redis, START, Server, wait_until};
use crate::*;

fn stats(api: &Http, query: &str) -> Value {
    api.get(&format!("/v1/catalogs/c/stats?{query}")).ok()
}

/// Each variant with its pages, the items shown and those clicked.
fn counts(api: &Http, query: &str) -> Value {
    let row = |one: &Value| json!([one["variant"], one["pages"], one["shown"], one["clicked"]]);
    stats(api, query)["variants"]
        .as_array()
        .unwrap()
        .iter()
        .map(row)
        .collect()
}

fn feed(api: &Http, query: &str) -> (Value, Vec<String>) {
    let feed = api.get(&format!("{FEED}?{query}")).ok();
    (feed["page"].clone(), feed_ids(&feed))
}

#[test]
fn a_click_is_credited_once_to_the_page_that_it_names_on_any_instance() {
    let api = with_items(100);
    let other = api.another();
    let (page, ids) = feed(&api, "variant=b&among=v1&among=v2&among=v3&among=v4");
    feed(&api, "among=v4&among=v5");
    assert_eq!(feed(&api, "record=false&variant=preview").0, Value::Null);
    let on_page = |item: &str| json!({"item": item, "page": page});
    send(
        &other,
        [
            on_page(&ids[0]),
            on_page(&ids[0]),
            on_page(&ids[3]),
            on_page("v99"),
            json!({"item": ids[1]}),
        ],
    );

    assert_eq!(
        counts(&api, ""),
        json!([["b", 1, 4, 2], ["default", 1, 2, 0]])
    );
    let stats = stats(&other, "");
    assert_eq!(stats["items_shown"], 5);
    assert_eq!(stats["variants"][0]["click_rate"], 0.5);
    // Wilson's interval for 2 of 4 is from 0.15 to 0.85.
    assert!((stats["variants"][0]["margin"].as_f64().unwrap() - 0.35).abs() < 1e-3);
    assert_eq!(
        [
            learned(&api, "v4")["shown"].clone(),
            learned(&api, "v99")["shown"].clone()
        ],
        [2.0, 0.0]
    );
    assert_close(&learned(&api, "v99")["clicks"], 1.0);
}

#[test]
fn without_a_page_the_viewers_latest_that_had_the_item_is_credited() {
    let api = with_items(100);
    let (first, ids) = feed(&api, "viewer=ann&variant=a&k=5");
    api.clock.advance(600.0);
    let (_, later) = feed(&api, "viewer=ann&variant=b&k=5");
    let before_it = json!({"viewer": "ann", "item": later[1], "at": START});
    send(
        &api,
        [
            click("ann", &ids[0]),
            click("ann", &later[0]),
            click("bob", &ids[1]),
            before_it,
        ],
    );
    send(
        &api,
        [json!({"viewer": "ann", "item": ids[0], "page": first, "by": 5})],
    );
    assert_eq!(counts(&api, ""), json!([["a", 1, 5, 1], ["b", 1, 5, 1]]));
}

#[test]
fn a_repeated_request_is_the_same_page_and_counts_once() {
    let api = with_items(100);
    for query in ["k=3", "k=3&viewer=ann"] {
        let keyed = api.with("Idempotency-Key", "k");
        assert_eq!(feed(&keyed, query), feed(&keyed, query));
    }
    assert_eq!(counts(&api, ""), json!([["default", 2, 6, 0]]));
}

#[test]
fn a_click_counts_in_the_hour_of_its_page_and_thirty_days_are_kept() {
    let api = with_items(100);
    let (page, ids) = feed(&api, "k=2");
    assert_eq!(stats(&api, "")["items_shown"], 2);
    api.clock.advance(2.0 * DAY);
    feed(&api, "k=3");
    send(&api, [json!({"item": ids[0], "page": page})]);
    assert_eq!(counts(&api, ""), json!([["default", 1, 3, 0]]));
    assert_eq!(stats(&api, "")["items_shown"], 3);
    assert_eq!(counts(&api, "since=3d"), json!([["default", 2, 5, 1]]));

    let copy = Api::start();
    copy.clock.advance(2.0 * DAY);
    copy.post("/v1/import", api.get("/v1/export").text).ok();
    assert_eq!(counts(&copy, "since=3d"), counts(&api, "since=3d"));
    api.clock.advance(29.0 * DAY);
    feed(&api, "k=1");
    assert_eq!(counts(&api, "since=0"), json!([["default", 2, 4, 0]]));
}

#[test]
fn variants_are_bounded_and_bad_input_is_named() {
    let api = with_items(3);
    for variant in 0..100 {
        feed(&api, &format!("variant={variant}"));
    }
    assert_eq!(counts(&api, "").as_array().unwrap().len(), 32);
    let page = feed(&api, "").0;
    let cut = json!({"item": "v1", "page": page.as_str().unwrap()[..20]});
    api.post(FEEDBACK, cut)
        .refused(400, "invalid_input", "not the whole `page`");
    api.get(&format!("{FEED}?variant={}", "x".repeat(513)))
        .refused(400, "invalid_input", "variant");
    api.get("/v1/catalogs/c/stats?since=soon")
        .refused(400, "invalid_input", "since");
    api.get("/v1/catalogs/typo/stats")
        .refused(404, "not_found", "typo");
}

#[test]
fn an_item_that_is_shown_and_ignored_sinks() {
    let api = with_items(200);
    send(
        &api,
        (0..20).map(|n| json!({"item": format!("v{n}"), "by": 30})),
    );
    let has_it = || {
        (0..50)
            .filter(|_| page(&api, "record=false").contains(&"v0".into()))
            .count()
    };
    assert!(has_it() > 45);
    for number in 0..2_000 {
        let (page, ids) = feed(&api, "");
        let item = &ids[number / 4 % 24];
        if number % 4 == 0 && item != "v0" {
            send(&api, [json!({"item": item, "page": page})]);
        }
        api.clock.advance(0.1);
    }
    let pages = has_it();
    assert!(pages < 10, "{pages}");
}

#[test]
fn a_page_that_runs_out_says_so() {
    let api = with_items(30);
    assert!(warnings(&api, "viewer=bob&k=40").is_empty());
    assert!(warnings(&api, "viewer=ann").is_empty());
    let short = api.get(&format!("{FEED}?viewer=ann")).ok();
    assert!(
        short["warnings"][0]["message"]
            .as_str()
            .unwrap()
            .contains("recycle")
    );
    assert_eq!(warnings(&api, "viewer=ann"), ["ran_out"]);
    assert!(warnings(&api, "viewer=ann&recycle=true").is_empty());
}

#[test]
fn explaining_a_page_does_not_change_it() {
    let api = with_items(500);
    for _ in 0..2 {
        let query = "seed=7&record=false";
        assert_eq!(
            page(&api, query),
            page(&api, &format!("{query}&explain=true"))
        );
        send(&api, [click("ann", "v1")]);
    }
}

#[test]
fn among_makes_the_page_of_those_items_under_every_rule() {
    let api = Api::start();
    load(
        &api,
        (0..900).map(|n| json!({"id": format!("v{n}"), "category": n % 2})),
    );
    api.put("/v1/catalogs/c/blocks/v4", "").ok();
    let ask = |more: Value| {
        let mut body = json!({"among": ["v1", "v2", "v3", "v3", "v4", "gone"], "record": false});
        body.as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        let feed = api.post(FEED, body).ok();
        (feed_ids(&feed), feed["remaining"].as_u64().unwrap())
    };
    assert_eq!(ask(json!({})).0.len(), 3);
    assert_eq!(
        ask(json!({"weights": {"0": 1}})),
        (vec!["v2".to_owned()], 0)
    );
    send(
        &api,
        [("v3", 50), ("v1", 9), ("v700", 999)].map(|(item, by)| json!({"item": item, "by": by})),
    );
    assert_eq!(
        ask(json!({"order": "top", "pin": [{"id": "v9", "slot": 1}]})).0,
        ["v3", "v1", "v2"]
    );
    assert_eq!(
        ask(json!({"order": "top", "k": 1})),
        (vec!["v3".to_owned()], 2)
    );
    assert_eq!(ask(json!({"explore": 1})).0.len(), 3);
    assert_eq!(ask(json!({"among": []})), (Vec::new(), 0));
    api.post(FEED, json!({"among": vec!["v1"; 1_001]}))
        .refused(400, "invalid_input", "among");
}

#[test]
fn an_idle_server_counts_its_pages_by_itself() {
    let redis = Redis::start();
    let [one, other] = [(); 2].map(|()| Server::serve(&["--redis-url", &redis.url()]));
    load(&one, [json!({"id": "v"})]);
    feed(&one, "");
    wait_until("the page is counted", || {
        counts(&other, "") == json!([["default", 1, 1, 0]])
    });
}
