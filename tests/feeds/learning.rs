//! What feedback teaches.

use serde_json::{Value, json};

use crate::support::{Api, START};
use crate::*;

#[test]
fn a_catalog_is_drawn_by_score_until_it_has_had_feedback() {
    let api = Api::start();
    load(
        &api,
        [
            json!({"id": "a", "score": 3}),
            json!({"id": "b"}),
            json!({"id": "c", "score": 0}),
        ],
    );
    assert_eq!(page(&api, "order=top"), ["a", "b"]);
    send(
        &api,
        [
            json!({"item": "b", "by": 9}),
            json!({"item": "c", "by": 99}),
        ],
    );
    assert_eq!(page(&api, "order=top"), ["b", "a"]);
    let by_weights = api.post(FEED, json!({"order": "top", "distribution": "none"}));
    assert_eq!(feed_ids(&by_weights.ok()), ["a", "b"]);
}

#[test]
fn popularity_fades_at_its_half_life_and_a_new_half_life_applies_from_the_latest_click() {
    let api = with_items(3);
    send(&api, [json!({"item": "v0", "by": 80})]);
    // The catalog's clock runs for as long as clicks keep coming.
    for _ in 0..3 {
        api.clock.advance(3.0 * DAY);
        send(&api, [json!({"item": "v2", "by": 0.001})]);
    }
    assert_close(&learned(&api, "v0")["clicks"], 10.0);
    send(
        &api,
        [
            json!({"item": "v1", "by": 20}),
            json!({"item": "v1", "by": 20, "at": START + 6.0 * DAY}),
        ],
    );
    assert_close(&learned(&api, "v1")["share"], 30.0 / 40.00175);
    assert_eq!(page(&api, "order=top"), ["v1", "v0", "v2"]);

    api.put("/v1/catalogs/c/policy", json!({"half_life": "1h"}))
        .ok();
    api.clock.advance(3_600.0);
    assert_close(&learned(&api, "v0")["clicks"], 10.0);
    send(&api, [json!({"item": "v2"})]);
    assert_close(&learned(&api, "v0")["clicks"], 5.0);
}

#[test]
fn a_rising_item_passes_one_with_more_clicks_that_has_gone_quiet() {
    let api = with_items(3);
    send(
        &api,
        [
            json!({"item": "v0", "by": 100, "at": START - 2.0 * DAY}),
            json!({"item": "v1", "by": 40}),
        ],
    );
    assert!(learned(&api, "v0")["clicks"].as_f64() > learned(&api, "v1")["clicks"].as_f64());
    assert_eq!(page(&api, "order=top&k=1"), ["v1"]);
}

#[test]
fn a_click_counts_in_the_next_feed_on_another_instance() {
    let api = with_items(500);
    let other = api.another();
    // The other instance has seen the catalog and the viewer before any feedback.
    page(&other, "viewer=ann&k=1&exclude=v1&exclude=v2");
    for viewer in 0..5 {
        send(&api, [click(viewer, "v1"), click(viewer, "v2")]);
    }
    send(&api, [json!({"item": "v3", "by": 6}), click("ann", "v1")]);
    let feed = other
        .get(&format!("{FEED}?viewer=ann&order=top&k=2&explain=true"))
        .ok();
    assert_eq!(feed_ids(&feed), ["v2", "v3"]);
    assert!(feed["items"][0]["why"]["sources"]["related"].as_f64() > Some(0.0));
    assert!(!page(&other, "viewer=ann&k=500").contains(&"v1".into()));
}

#[test]
fn a_segment_counts_as_far_as_it_has_evidence() {
    let api = with_items(50);
    send(
        &api,
        [
            json!({"item": "v0", "by": 300}),
            json!({"item": "v1", "segment": "JP"}),
        ],
    );
    assert_eq!(page(&api, "order=top&k=1&segment=JP"), ["v0"]);
    send(&api, [json!({"item": "v1", "segment": "JP", "by": 100})]);
    assert_eq!(page(&api, "order=top&k=1&segment=JP"), ["v1"]);
    for query in ["", "segment=US"] {
        assert_eq!(page(&api, &format!("order=top&k=1&{query}")), ["v0"]);
    }
}

fn music_and_news() -> Api {
    let api = Api::start();
    let item = |n: usize| json!({"id": format!("v{n}"), "category": (["music", "news"][n % 2])});
    load(&api, (0..400).map(item));
    send(&api, (0..40).map(|n| json!({"item": format!("v{n}")})));
    api
}

fn music_in_ten_pages(api: &Api, viewer: &str) -> usize {
    let pages = (0..10).flat_map(|_| page(api, &format!("viewer={viewer}&record=false&explore=0")));
    pages
        .filter(|id| id[1..].parse::<usize>().unwrap() % 2 == 0)
        .count()
}

#[test]
fn clicks_raise_a_category_for_that_viewer_and_dislikes_lower_it() {
    let api = music_and_news();
    send(&api, [100, 102, 104].map(|n| click("fan", format!("v{n}"))));
    send(
        &api,
        [100, 102, 104, 106]
            .map(|n| json!({"viewer": "foe", "item": format!("v{n}"), "kind": "dislike"})),
    );
    // Of 240 items, a stranger's music has a standard deviation under 8.
    let [fan, stranger, foe] =
        ["fan", "stranger", "foe"].map(|viewer| music_in_ten_pages(&api, viewer));
    assert!(
        fan > stranger + 40 && foe + 40 < stranger,
        "{fan}, {stranger}, {foe}"
    );
    assert!(!page(&api, "viewer=foe&k=400").contains(&"v106".into()));
    assert_eq!(learned(&api, "v106")["clicks"], 0.0);
}

#[test]
fn one_viewers_clicks_on_an_item_are_one_opinion_until_a_half_life_has_passed() {
    let api = with_items(3);
    send(&api, (0..500).map(|_| click("ann", "v0")));
    send(&api, [json!({"viewer": "bob", "item": "v1", "by": 1e4})]);
    assert_close(&learned(&api, "v0")["clicks"], 1.0);
    assert_close(&learned(&api, "v1")["clicks"], 5.0);
    api.clock.advance(3.0 * DAY);
    send(&api, [click("ann", "v0")]);
    assert_close(&learned(&api, "v0")["clicks"], 1.5);
}

#[test]
fn a_click_on_an_item_that_the_catalog_lacks_counts_once_it_arrives() {
    let api = with_items(30);
    send(&api, (0..9).map(|viewer| click(viewer, "late")));
    assert_eq!(page(&api, "k=100").len(), 30);
    api.post("/v1/catalogs/c/items", json!({"id": "late"})).ok();
    assert_eq!(page(&api, "order=top&k=1"), ["late"]);
}

#[test]
fn an_old_log_sent_at_once_teaches_what_live_traffic_did() {
    let (live, late) = (with_items(40), with_items(40));
    let event =
        |n: usize| json!({"viewer": n % 23, "item": format!("v{}", n * n % 37), "segment": n % 2});
    let mut log = Vec::new();
    for n in 0..200 {
        live.clock.advance(7_200.0);
        send(&live, [event(n)]);
        log.push(event(n));
        log[n]["at"] = live.clock.now().into();
    }
    late.clock.advance(3_650.0 * DAY);
    send(&late, log);
    for item in 0..40 {
        let [live, late] = [&live, &late].map(|api| learned(api, &format!("v{item}")));
        assert_close(&late["clicks"], live["clicks"].as_f64().unwrap());
        assert_eq!(late["related"], live["related"]);
    }
    // A log trains the ranker on counts that are up to 32 clicks behind, which can swap near ties.
    let query = "viewer=3&segment=1&order=top&k=5&record=false";
    assert_eq!(page(&live, query), page(&late, query));
}

#[test]
fn exploring_takes_new_items_first_and_leaves_those_with_evidence() {
    let api = with_items(1_000);
    send(
        &api,
        (0..30).map(|n| json!({"item": format!("v{n}"), "by": 500})),
    );
    let new = |n: usize| json!({"id": format!("new{n}"), "published": START - 60.0});
    api.post("/v1/catalogs/c/items", Value::from_iter((0..40).map(new)))
        .ok();
    let explored = |query: &str| -> Vec<String> {
        let feed = api.get(&format!("{FEED}?explain=true&{query}")).ok();
        let items = feed["items"]
            .as_array()
            .unwrap()
            .iter()
            .zip(feed_ids(&feed));
        items
            .filter(|(item, _)| item["why"]["chosen"] == "explore")
            .map(|(_, id)| id)
            .collect()
    };
    let found = explored("k=20&explore=0.5");
    assert_eq!(found.len(), 10);
    assert!(
        found.iter().filter(|id| id.starts_with("new")).count() >= 7,
        "{found:?}"
    );
    assert_eq!(explored("k=25").len(), 2);
    assert_eq!(explored("k=20&order=top").len(), 0);
    assert_eq!(explored("k=20&order=top&explore=0.1").len(), 2);
}

#[test]
fn a_bad_event_is_named_and_changes_nothing() {
    let api = with_items(3);
    let keys = api.redis.keys();
    for (event, cause) in [
        (json!({"viewer": "ann"}), "needs an item"),
        (json!({"item": ""}), "item is empty"),
        (json!({"item": "v1", "kind": "like"}), "kind"),
        (json!({"item": "v1", "kind": "dislike"}), "needs a viewer"),
        (
            json!({"item": "v1", "viewer": "a", "kind": "mute"}),
            "needs an attribute",
        ),
        (
            json!({"viewer": "a", "kind": "mute", "attribute": {"a": 1, "b": 2}}),
            "one name",
        ),
        (
            json!({"viewer": "a", "kind": "mute", "attribute": {"a": [1]}}),
            "must be text",
        ),
        (json!({"item": "v1", "by": -1}), "by is"),
        (json!({"item": "v1", "at": START * 1e3}), "milliseconds"),
        (json!({"item": "v1", "user": "ann"}), "unknown field"),
        (json!({"item": "v1", "segment": "s".repeat(513)}), "512"),
    ] {
        let reply = api.post(FEEDBACK, json!([click("ann", "v0"), event]));
        reply.refused(400, "invalid_input", cause);
        reply.refused(400, "invalid_input", "event 1");
    }
    api.post("/v1/catalogs/typo/feedback", click("ann", "v0"))
        .refused(404, "not_found", "typo");
    assert_eq!(api.redis.keys().len(), keys.len());

    let lines = format!("{}\n{{}}\n{}", click("ann", "v0"), click(7, 8));
    let answer = api.post(&format!("{FEEDBACK}?on_invalid=skip"), lines).ok();
    assert_eq!(
        (&answer["accepted"], &answer["skipped"][0]["index"]),
        (&json!(2), &json!(1))
    );
}

#[test]
fn what_has_faded_is_dropped_as_new_clicks_come() {
    let api = with_items(1);
    let pairs = |from: usize| {
        (from..from + 50).flat_map(|n| [click(n, format!("a{n}")), click(n, format!("b{n}"))])
    };
    send(&api, pairs(0));
    api.clock.advance(1_100.0 * DAY);
    send(&api, pairs(50));
    for (key, count) in [("ranks", 100), ("index", 200)] {
        assert_eq!(
            api.redis
                .command::<usize>(&["ZCARD", &format!("ft:c:{{c}}:{key}")]),
            count,
            "{key}"
        );
    }
    assert_eq!(
        api.redis.command::<usize>(&["HLEN", "ft:c:{c}:learned"]),
        // The others are the state and the totals.
        202
    );
}
