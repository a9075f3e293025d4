//! Feeds over HTTP: their parameters and viewers.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Api, Http, feed_ids};

const CATALOG: &str = "/v1/catalogs/c";
const FEED: &str = "/v1/catalogs/c/feed";

fn load(api: &Http, items: usize) {
    let items = (0..items).map(|id| json!({"id": id, "category": id % 5, "score": 1 + id % 7}));
    api.put(CATALOG, items.collect::<Value>()).ok();
}

#[test]
fn a_seed_gives_the_same_feed_on_any_instance_however_the_catalog_was_built() {
    let api = Api::start();
    let other = api.instance(|config| config.seed(2), Default::default());
    load(&api, 200);
    for id in (0..200).rev() {
        other
            .post(
                "/v1/catalogs/twin/items",
                json!({"id": id, "category": id % 5, "score": 1 + id % 7}),
            )
            .ok();
    }
    api.post(
        "/v1/distributions/d/increments",
        r#"[{"bin":1,"by":90},{"bin":2,"by":30}]"#,
    )
    .ok();
    api.clock.advance(600.0);
    let seeded = api
        .get(&format!("{FEED}?k=6&distribution=d&seed=42&record=false"))
        .ok();
    assert_eq!(
        other
            .post(
                "/v1/catalogs/twin/feed",
                r#"{"k":6,"distribution":"d","seed":42,"record":false}"#
            )
            .ok(),
        seeded
    );
    assert_ne!(
        api.get(&format!("{FEED}?k=6&distribution=d&seed=43")).ok(),
        seeded
    );
    assert_eq!(api.metric("write_back_commits_total"), 0.0);

    let (first, second) = (api.get(FEED), api.post(FEED, ""));
    assert_eq!(
        (feed_ids(&first.ok()).len(), &first.ok()["remaining"]),
        (24, &json!(176))
    );
    assert_ne!(first.ok(), second.ok());
    assert_eq!(first.header("cache-control"), Some("no-store"));
}

#[test]
fn remaining_leaves_out_what_can_never_be_drawn() {
    let api = Api::start();
    let items = json!([
        {"id": "a", "category": "x"}, {"id": "b", "category": "x"}, {"id": "c", "category": "x"},
        {"id": "zero", "category": "x", "score": 0}, {"id": "d", "category": "y"}, {"id": "loose"},
    ]);
    api.put(CATALOG, items).ok();
    for (request, drawn, remaining) in [
        (json!({"k": 1}), 1, 4),
        (json!({"distribution": ["none"]}), 5, 0),
        (
            json!({"k": 1, "exclude": ["a", "a", "zero", "unknown"]}),
            1,
            3,
        ),
        (json!({"weights": {"x": 1}, "max_per_category": 1}), 1, 2),
        (json!({"weights": {}}), 0, 0),
    ] {
        let feed = api.post(FEED, &request).ok();
        assert_eq!(
            (feed_ids(&feed).len(), &feed["remaining"]),
            (drawn, &json!(remaining)),
            "{request}"
        );
    }
}

#[test]
fn weights_may_be_a_second_old_unless_told_otherwise() {
    let api = Api::start();
    load(&api, 200);
    let only_zeros = |query: &str| {
        let feed = api.get(&format!("{FEED}?distribution=d{query}")).ok();
        feed["items"]
            .as_array()
            .unwrap()
            .iter()
            .all(|item| item["category"] == "0")
    };
    assert!(!only_zeros(""));
    api.post("/v1/distributions/d/increments", r#"{"bin":0,"by":1e15}"#)
        .ok();
    assert_eq!((only_zeros(""), only_zeros("&max_age=0")), (false, true));
    api.clock.advance(1.1);
    assert!(only_zeros(""));
}

#[test]
fn a_viewers_pages_never_repeat_even_when_asked_for_at_once() {
    let api = Api::start();
    let instances = [
        (*api).clone(),
        api.instance(|config| config.seed(1), Default::default()),
    ];
    load(&api, 400);
    let pages: Vec<String> = std::thread::scope(|scope| {
        let tabs = instances.iter().cycle().take(6).map(|instance| {
            scope.spawn(move || {
                let page = || feed_ids(&instance.get(&format!("{FEED}?viewer=ann&seed=1")).ok());
                std::iter::repeat_with(page)
                    .take_while(|page| !page.is_empty())
                    .flatten()
                    .collect::<Vec<_>>()
            })
        });
        tabs.collect::<Vec<_>>()
            .into_iter()
            .flat_map(|tab| tab.join().unwrap())
            .collect()
    });
    assert_eq!(
        (pages.len(), pages.iter().collect::<BTreeSet<_>>().len()),
        (400, 400)
    );
}

#[test]
fn a_viewer_is_remembered_by_catalog_for_a_while_and_can_be_forgotten() {
    let api = Api::start();
    load(&api, 10);
    api.put("/v1/catalogs/other", r#"[{"id":0}]"#).ok();
    let served =
        |path: &str, query: &str| feed_ids(&api.get(&format!("{path}?{query}")).ok()).len();
    assert_eq!(
        api.send("HEAD", &format!("{FEED}?viewer=ann"), "").status,
        200
    );
    assert_eq!(served(FEED, "viewer=ann&k=4&seen_for=1d"), 4);
    api.clock.advance(7_200.0);
    assert_eq!(served(FEED, "viewer=ann&seen_for=1d"), 6);
    assert_eq!(
        [
            served(FEED, "viewer=ann"),
            served(FEED, "viewer=ann"),
            served(FEED, "viewer=bob")
        ],
        [4, 0, 10]
    );
    assert_eq!(served("/v1/catalogs/other/feed", "viewer=ann"), 1);
    assert!(api.redis.command::<i64>(&["TTL", "ft:v:{ann}"]) > 80_000);

    assert_eq!(api.delete("/v1/viewers/ann").ok()["deleted"], true);
    assert_eq!(api.delete("/v1/viewers/ann").ok()["deleted"], false);
    assert_eq!(
        [
            served(FEED, "viewer=ann"),
            served("/v1/catalogs/other/feed", "viewer=ann")
        ],
        [10, 1]
    );
}

#[test]
fn a_bad_feed_request_names_its_fault() {
    let api = Api::start();
    api.get(FEED).refused(404, "not_found", "catalog \"c\"");
    load(&api, 3);
    for (query, mentions) in [
        ("k=0", "k is 0"),
        ("mix=both", "category or item"),
        ("seed=9007199254740992", "2^53"),
        ("distribution=a&distribution=b&share=1", "one for each"),
        ("distribution=a&share=0", "every share is 0"),
        ("distribution=a&share=NaN", "share"),
        ("viewer=", "viewer is empty"),
        ("seen_for=0", "seen_for"),
        ("max_per_category=0", "max_per_category"),
        ("weights=1", "unknown parameter"),
    ] {
        api.get(&format!("{FEED}?{query}"))
            .refused(400, "invalid_input", mentions);
    }
    for (body, mentions) in [
        (r#"{"weights":{"a":-1}}"#, "the weight of \"a\""),
        (r#"{"weights":{"a":1},"distribution":"d"}"#, "not both"),
        (r#"{"exclude":[null]}"#, "exclude"),
        (r#"{"k":1.5}"#, "k: invalid type"),
        (r#"{"count":1}"#, "unknown field"),
    ] {
        api.post(FEED, body).refused(400, "invalid_input", mentions);
    }
}

#[test]
fn a_feed_request_may_give_null_for_any_field_but_none_twice() {
    let api = Api::start();
    load(&api, 3);
    let document = api.get("/openapi.json").ok();
    let fields = &document["components"]["schemas"]["FeedRequest"]["properties"];
    let names = fields.as_object().unwrap().keys();
    let nulls: serde_json::Value = names.map(|name| (name, ())).collect();
    assert_eq!(nulls.as_object().unwrap().len(), 28);
    let feed = api.post(FEED, nulls).ok();
    assert_eq!(feed["items"].as_array().unwrap().len(), 3);
    for (body, mentions) in [
        (r#"{"typo":null}"#, "unknown field `typo`"),
        (r#"{"k":1,"k":2}"#, "duplicate field `k`"),
        (r#"{"focus":1,"focus":2}"#, "duplicate field `focus`"),
    ] {
        api.post(FEED, body).refused(400, "invalid_input", mentions);
    }
}
