//! Each rule of a feed on its own. `rules_model.rs` has them together.

use serde_json::json;

use crate::support::http::encode;
use crate::support::{Api, START};
use crate::*;

fn videos() -> Api {
    let api = Api::start();
    load(
        &api,
        [
            json!({"id": "a", "score": 5, "category": "music", "attributes": {"channel": "x", "region": ["US", "GB"], "seconds": 90}}),
            json!({"id": "b", "score": 4, "categories": ["music", "news"], "attributes": {"channel": "x", "region": "US", "seconds": "700"}}),
            json!({"id": "c", "score": 3, "category": "news", "attributes": {"channel": "y", "region": "JP", "live": true}}),
            json!({"id": "d", "score": 2, "attributes": {"channel": "z:1", "seconds": 600.0}}),
            json!({"id": "e", "score": 1}),
        ],
    );
    api
}

fn top(api: &Api, query: &str) -> String {
    page(api, &format!("order=top&{query}")).concat()
}

#[test]
fn a_filter_means_the_same_in_a_body_and_in_a_query() {
    let api = videos();
    for (filter, terms, wanted) in [
        (json!({"region": "US"}), "region:US", "ab"),
        (json!({"region": ["GB", "JP"]}), "region:GB region:JP", "ac"),
        (
            json!({"channel": {"not": ["x", "y"]}}),
            "channel!:x channel!:y",
            "de",
        ),
        (
            json!({"region": {"any": "US", "not": "GB"}}),
            "region:US region!:GB",
            "b",
        ),
        (json!({"seconds": {"max": 600}}), "seconds<:600", "ad"),
        (
            json!({"seconds": {"min": 100, "max": 1e3}, "channel": "x"}),
            "seconds>:100 seconds<:1e3 channel:x",
            "b",
        ),
        (json!({"seconds": 600}), "seconds:600", "d"),
        (json!({"live": true}), "live:true", "c"),
        (json!({"channel": "z:1"}), "channel:z:1", "d"),
        (json!({"category": "news"}), "category:news", "bc"),
    ] {
        let feed = api
            .post(FEED, json!({"order": "top", "filter": filter}))
            .ok();
        assert_eq!(
            (feed_ids(&feed).concat().as_str(), &feed["remaining"]),
            (wanted, &json!(0)),
            "{filter}"
        );
        let query: String = terms
            .split(' ')
            .map(|term| format!("filter={}&", encode(term)))
            .collect();
        assert_eq!(top(&api, &query), wanted, "{terms}");
        assert_eq!(
            top(&api, &format!("filter={}", encode(&filter.to_string()))),
            wanted
        );
    }
}

#[test]
fn a_bad_rule_is_named_and_records_nothing() {
    let api = videos();
    for (mut body, cause) in [
        (json!({"filter": "region:US"}), "must be an object"),
        (json!({"filter": {"region": []}}), "empty list"),
        (
            json!({"filter": {"seconds": {"below": 3}}}),
            "use any, not, min or max",
        ),
        (
            json!({"filter": {"seconds": {"max": "long"}}}),
            "not a number",
        ),
        (
            json!({"filter": {"seconds": {"min": 2, "max": 1}}}),
            "above its max",
        ),
        (json!({"filter": {"region": [["US"]]}}), "must be text"),
        (
            json!({"filter": {"region": Vec::from_iter(0..1_001)}}),
            "the limit is 1000",
        ),
        (json!({"filter": {"region": {}}}), "no condition"),
        (json!({"focus": -1}), "from 0 to 100"),
        (json!({"explore": 2}), "from 0 to 1"),
        (json!({"order": "best"}), "draw or top"),
        (json!({"max_per": {"channel": 0}}), "max_per"),
        (json!({"newer_than": "soon"}), "newer_than"),
        (json!({"newer_than": START * 1e3}), "milliseconds"),
        (json!({"newer_than": 30.0 * DAY * 1e3}), "milliseconds"),
        (json!({"age_half_life": 0}), "age_half_life"),
        (json!({"pin": [{"id": "a", "slot": 0}]}), "slot"),
        (json!({"pin": [{"id": "a", "slot": 25}]}), "k is 24"),
        (
            json!({"pin": [{"id": "a", "slot": 1}, {"id": "b", "slot": 1}]}),
            "same slot",
        ),
        (
            json!({"related_to": "a", "weights": {"music": 1}}),
            "leave out",
        ),
    ] {
        body["viewer"] = "ann".into();
        api.post(FEED, body).refused(400, "invalid_input", cause);
    }
    for query in [
        "filter=US",
        "filter={",
        "max_per=2",
        "pin=a",
        "focus=NaN",
        "focus=null",
        "recycle=yes",
        "fields=title",
    ] {
        let name = query.split('=').next().unwrap();
        api.get(&format!("{FEED}?viewer=ann&{}", query.replace('{', "%7B")))
            .refused(400, "invalid_input", name);
    }
    api.get("/v1/viewers/ann").refused(404, "not_found", "ann");
}

#[test]
fn caps_count_every_value_and_pass_over_items_that_lack_the_attribute() {
    let api = videos();
    assert_eq!(top(&api, "max_per=channel:1"), "acde");
    assert_eq!(top(&api, "max_per=region:1"), "acde");
    assert_eq!(top(&api, "max_per=category:1"), "acde");
    assert_eq!(top(&api, "max_per_category=1"), "acd");
    assert_eq!(
        api.get(&format!("{FEED}?max_per=channel:1")).ok()["remaining"],
        1
    );
}

#[test]
fn pins_take_their_slots_unless_another_rule_keeps_them_off_the_page() {
    let api = videos();
    assert_eq!(top(&api, "pin=e:1&pin=a:3"), "ebacd");
    assert_eq!(top(&api, "pin=a:20"), "bcdea");
    assert_eq!(top(&api, "pin=b:2&max_per=channel:1"), "cbde");
    for query in [
        "pin=c:1&filter=region:US",
        "pin=gone:1",
        "pin=c:1&exclude=c",
    ] {
        assert_eq!(warnings(&api, query), ["pin_skipped"], "{query}");
    }
    api.put("/v1/catalogs/c/blocks/e", "").ok();
    assert_eq!(top(&api, "pin=e:1"), "abcd");
}

#[test]
fn items_are_offered_between_their_times_and_weigh_less_with_age() {
    let api = Api::start();
    load(
        &api,
        [
            json!({"id": "old", "score": 7, "published": START - 3.0 * DAY}),
            json!({"id": "new", "published": "2026-01-05T10:00:00Z", "expires": START + 100.0}),
            json!({"id": "next", "score": 2, "published": START + 50.0}),
            json!({"id": "undated", "score": 0.5}),
        ],
    );
    let top = |query: &str| page(&api, &format!("order=top&{query}"));
    assert_eq!(top(""), ["old", "new", "undated"]);
    assert_eq!(top("age_half_life=1d"), ["new", "old", "undated"]);
    assert_eq!(top("newer_than=3d"), ["old", "new"]);
    assert_eq!(top("newer_than=3600"), ["new"]);
    assert_eq!(top("newer_than=0"), ["old", "new"]);
    assert_eq!(top("newer_than=2026-01-04T00:00:00Z"), ["new"]);
    assert_eq!(top(&format!("newer_than={}", START - DAY)), ["new"]);
    api.clock.advance(50.0);
    assert_eq!(top("newer_than=3d"), ["next", "new"]);
    api.clock.advance(50.0);
    assert_eq!(sorted_page(&api, ""), ["next", "old", "undated"]);
    api.clock.advance(4_000.0 * DAY);
    assert_eq!(top("age_half_life=1d"), ["undated", "next", "old"]);
    assert_eq!(
        page(&api, "age_half_life=1d&focus=100"),
        ["undated", "next", "old"]
    );
}

#[test]
fn recycling_fills_up_with_what_was_served_longest_ago_but_not_with_what_was_clicked() {
    let api = videos();
    let next = |k: usize| top(&api, &format!("viewer=ann&recycle=true&k={k}"));
    assert_eq!(
        [next(2), next(2), next(2), next(2)],
        ["ab", "cd", "ea", "bc"]
    );
    send(&api, [click("ann", "d")]);
    assert_eq!(next(24), "eabc");
    assert_eq!(top(&api, "viewer=ann"), "");
}

#[test]
fn a_feed_that_is_not_recorded_knows_the_viewer_and_stores_nothing() {
    let api = videos();
    assert_eq!(top(&api, "viewer=bob&record=false"), "abcde");
    assert_eq!(api.redis.keys(), ["ft:c:{c}", "ft:n:{catalogs}"]);
    let other = api.another();
    assert_eq!(
        page(&other, "order=top&viewer=ann&record=false&k=2"),
        ["a", "b"]
    );
    top(&api, "viewer=ann&k=2");
    for _ in 0..2 {
        assert_eq!(
            page(&other, "order=top&viewer=ann&record=false&k=2"),
            ["c", "d"]
        );
    }
}

#[test]
fn a_mute_holds_under_any_weights_until_it_is_undone() {
    let api = videos();
    let mute = |kind: &str, attribute| {
        send(
            &api,
            [json!({"viewer": "ann", "kind": kind, "attribute": attribute})],
        )
    };
    mute("mute", json!({"channel": "x"}));
    mute("mute", json!({"seconds": 600}));
    assert_eq!(sorted_page(&api, "viewer=ann&record=false"), ["c", "e"]);
    let feed = api
        .post(
            FEED,
            json!({"viewer": "ann", "record": false, "k": 1, "weights": {"music": 9, "news": 1}}),
        )
        .ok();
    assert_eq!(
        (feed_ids(&feed), &feed["remaining"]),
        (vec!["c".to_owned()], &json!(0))
    );
    mute("unmute", json!({"channel": "x"}));
    mute("mute", json!({"category": "news"}));
    assert_eq!(sorted_page(&api, "viewer=ann"), ["a", "e"]);
}

#[test]
fn warnings_name_what_was_probably_not_meant_and_are_otherwise_left_out() {
    let api = videos();
    api.post(
        "/v1/distributions/countries/increments",
        json!({"bin": "US"}),
    )
    .ok();
    api.post(
        "/v1/distributions/clicks/increments",
        json!({"bin": "news"}),
    )
    .ok();
    assert_eq!(
        warnings(
            &api,
            "distribution=typo&distribution=countries&distribution=clicks"
        ),
        ["missing_distribution", "no_shared_category"]
    );
    assert_eq!(
        warnings(&api, "filter=regoin:US&filter=region:XX"),
        ["unknown_attribute"]
    );
    api.post(
        "/v1/catalogs/c/items",
        json!({"id": "f", "attributes": {"regoin": "GB"}}),
    )
    .ok();
    assert_eq!(warnings(&api, "filter=regoin:US"), [""; 0]);
    assert_eq!(
        api.get(&format!("{FEED}?distribution=clicks"))
            .ok()
            .get("warnings"),
        None
    );
}

#[test]
fn only_the_ids_can_be_asked_for() {
    let feed = videos()
        .get(&format!("{FEED}?order=top&k=2&fields=id&record=false"))
        .ok();
    assert_eq!(
        feed,
        json!({"items": [{"id": "a"}, {"id": "b"}], "remaining": 3})
    );
}

#[test]
fn a_seed_gives_one_page_on_instances_that_came_to_the_catalog_by_different_ways() {
    let api = Api::start();
    let item = |n: usize, score: usize| json!({"id": format!("v{n}"), "score": score, "categories": [n % 3, 3 + n % 2], "published": START - n as f64});
    load(&api, (0..1_500).map(|n| item(n, 1 + n % 9)));
    send(&api, (0..99).map(|n| click(n % 7, format!("v{}", n % 13))));
    let queries = [
        "seed=5&viewer=3&record=false&explore=0.3&age_half_life=1h",
        "seed=5&distribution=none&focus=2",
    ];
    queries.iter().for_each(|query| drop(page(&api, query)));
    api.post(
        "/v1/catalogs/c/items",
        Value::from_iter((0..1_600).step_by(7).map(|n| item(n, 20))),
    )
    .ok();
    api.clock.advance(60.0);
    for query in queries {
        assert_eq!(page(&api, query), page(&api.another(), query));
        assert_ne!(
            page(&api, query),
            page(&api, &query.replace("seed=5", "seed=6"))
        );
    }
}

#[test]
fn a_page_that_takes_many_steps_is_still_full() {
    let api = Api::start();
    let item = |n: usize| json!({"id": n, "score": if n < 9_990 { 1e9 } else { 1e-300 }, "attributes": {"channel": n.max(9_989)}});
    load(&api, (0..10_000).map(item));
    assert_eq!(page(&api, "max_per=channel:2&focus=8").len(), 12);
    send(
        &api,
        [json!({"viewer": "ann", "kind": "mute", "attribute": {"channel": 9_989}})],
    );
    assert_eq!(page(&api, "viewer=ann&k=6").len(), 6);
    let feed = api.get(&format!("{FEED}?viewer=ann")).ok();
    assert_eq!((feed_ids(&feed).len(), &feed["remaining"]), (4, &json!(0)));
}

#[test]
fn the_views_of_large_filters_are_counted_against_the_budget() {
    let api = videos();
    let before = api.metric("memory_used_bytes");
    for n in 0..20 {
        api.post(
            FEED,
            json!({"filter": {"channel": {"not": Vec::from_iter(n..n + 1_000)}}}),
        )
        .ok();
    }
    assert_eq!(api.metric("view_builds_total"), 20.0);
    assert!(api.metric("memory_used_bytes") - before > 20.0 * 40_000.0);
}
