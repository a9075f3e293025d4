//! What the ranker makes of words, scores and repeats, and what cannot harm it. All clicks are synthetic.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::{Api, Http, START};
use crate::*;

fn ranker(api: &Http) -> Value {
    let export = api.get("/v1/export").text;
    let mut lines = export.lines().map(|line| line.parse::<Value>().unwrap());
    lines
        .find_map(|line| line["part"].get("ranker").cloned())
        .unwrap_or_default()
}

/// On how many of 100 pages an item is.
fn pages_with(api: &Http, query: &str, id: &str) -> usize {
    let has_it = |_: &usize| {
        page(api, &format!("record=false&{query}"))
            .iter()
            .any(|other| other == id)
    };
    (0..100).filter(has_it).count()
}

#[test]
fn an_item_that_nobody_has_clicked_is_found_by_its_words() {
    let api = Api::start();
    load(
        &api,
        (0..3_000).map(|n| json!({"id": format!("v{n}"), "text": format!("The clip {n}")})),
    );
    send(&api, [click("bob", "v0")]);
    page(&api, "");
    let titled = [
        ("a", "The Sicilian Defence, part 1"),
        ("b", "the sicilian defence: traps"),
        ("c", "将棋の入門"),
        ("d", "将棋の定跡"),
    ];
    api.post(
        "/v1/catalogs/c/items",
        json!(titled.map(|(id, text)| json!({"id": id, "text": text}))),
    )
    .ok();
    for (viewer, clicked, alike) in [("ann", "a", "b"), ("cy", "c", "d")] {
        send(&api, [click(viewer, clicked)]);
        let feed = api
            .another()
            .get(&format!("{FEED}?viewer={viewer}&order=top&explain=true"))
            .ok();
        assert_eq!(feed["items"][0]["id"], alike);
        assert_eq!(
            feed["items"][0]["why"]["reason"],
            "worded like what this viewer clicked"
        );
    }
    let next = api
        .get(&format!("{FEED}?related_to=b&k=1&explain=true"))
        .ok();
    assert_eq!(feed_ids(&next), ["a"]);
    assert_eq!(next["items"][0]["why"]["reason"], "worded like that item");
    let own = api
        .get(&format!(
            "{FEED}?viewer=ann&repeat=true&among=a&explain=true&recycle=true"
        ))
        .ok();
    assert_eq!(
        own["items"][0]["why"]["reason"],
        "this viewer comes back to it"
    );
    assert_eq!(warnings(&api, "among=a,b"), ["unknown_items"]);
    assert!(warnings(&api, "among=a&among=gone").is_empty());

    let found = api.get("/v1/catalogs/c/items?search=DEFENCE+sicil").ok();
    assert_eq!(feed_ids(&found), ["a", "b"]);
    assert_eq!(found["items"][1]["text"], titled[1].1);
    api.post(
        "/v1/catalogs/c/items",
        json!({"id": "e", "text": "x".repeat(8_193)}),
    )
    .refused(413, "too_large", "8 KiB");
}

#[test]
fn the_first_viewer_has_a_taste() {
    let api = Api::start();
    load(&api, (0..300).map(|n| json!({"id": n, "category": n % 10})));
    send(&api, (0..10).map(|n| click("ann", 10 * n)));
    let pages = (0..20).flat_map(|_| page(&api, "viewer=ann&k=10&record=false"));
    let liked = pages.filter(|id| id.ends_with('0')).count();
    assert!(liked >= 3 * 20, "{liked}");
}

#[test]
fn a_few_clicks_do_not_outweigh_scores() {
    let api = Api::start();
    load(
        &api,
        (0..2_000).map(|n| json!({"id": n, "score": 1.007_f64.powi(n)})),
    );
    send(&api, (0..3).map(|viewer| click(viewer, 0)));
    assert!(pages_with(&api, "", "0") < 30);
}

#[test]
fn a_purchase_raises_the_view_before_it_and_a_retry_does_not() {
    let api = with_items(3);
    let by = |by: u32| json!({"viewer": "ann", "item": "v1", "by": by});
    send(&api, [click("ann", "v0"), by(1)]);
    for (by, clicks) in [(by(3), 3.0), (by(2), 3.0), (by(9), 5.0), (by(5), 5.0)] {
        send(&api, [by]);
        assert_close(&learned(&api, "v1")["clicks"], clicks);
        assert_close(&learned(&api, "v0")["related"][0]["count"], clicks);
    }
    assert_eq!(
        api.get("/v1/viewers/ann").ok()["catalogs"][0]["clicked"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    let copy = Api::start();
    copy.post("/v1/import", api.get("/v1/export").text).ok();
    send(&copy, [by(5)]);
    assert_close(&learned(&copy, "v1")["clicks"], 5.0);
}

#[test]
fn one_return_to_an_item_within_a_visit_is_remembered_and_not_counted() {
    let api = with_items(2);
    for item in ["v0", "v0", "v1", "v0", "v1", "v0"] {
        send(&api, [click("ann", item)]);
        api.clock.advance(10.0);
    }
    let viewer = api.get("/v1/viewers/ann").ok();
    assert_eq!(
        viewer["catalogs"][0]["clicked"].as_array().unwrap().len(),
        4
    );
    let clicks = learned(&api, "v0")["clicks"].as_f64().unwrap();
    assert!((0.99..=1.0).contains(&clicks), "{clicks}");
}

/// Sixty days in which each viewer comes daily, for one of their three staples or for something new.
fn shop(comes_back: bool) -> Api {
    let (api, mut rng) = (with_items(400), Xoshiro256PlusPlus::seed_from_u64(1));
    let order = |n: usize| {
        let (viewer, day) = (n % 50, n / 50);
        let item = 7 * viewer
            + if comes_back {
                rng.random_range(0..3)
            } else {
                day
            };
        json!({"viewer": viewer, "item": format!("v{}", item % 400), "at": START + (n as f64 / 50.0 - 60.0) * DAY})
    };
    send(&api, (0..3_000).map(order));
    api
}

#[test]
fn repeat_offers_what_was_clicked_as_far_as_people_come_back_to_things() {
    for (comes_back, wanted) in [(true, 3), (false, 0)] {
        let api = shop(comes_back);
        let clicked = api.get("/v1/viewers/9").ok()["catalogs"][0]["clicked"].clone();
        let own = |query: &str| {
            let is_own = |id: &String| {
                clicked
                    .as_array()
                    .unwrap()
                    .iter()
                    .any(|click| click["item"] == **id)
            };
            page(
                &api,
                &format!("viewer=9&record=false&order=top&k=3&{query}"),
            )
            .into_iter()
            .filter(is_own)
            .count()
        };
        assert_eq!([own(""), own("repeat=true")], [0, wanted]);
        api.put("/v1/catalogs/c/policy", json!({"repeat": true}))
            .ok();
        assert_eq!([own(""), own("repeat=false")], [wanted, 0]);
    }
}

#[test]
fn one_viewer_or_a_burst_of_invented_ones_teaches_the_ranker_little() {
    let api = shop(true);
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(2);
    let steps = || api.metric("ranker_steps_total");
    let before = steps();
    send(
        &api,
        (0..3_000)
            .map(|n| json!({"viewer": "eve", "item": format!("v{}", n % 400), "by": 1 + n / 400})),
    );
    assert!(steps() - before <= 201.0);
    send(
        &api,
        (0..20_000).map(|n| {
            click(
                format!("bot{}", n / 2),
                format!("v{}", rng.random_range(0..400)),
            )
        }),
    );
    assert!(steps() - before < 700.0, "{}", steps() - before);
    assert_eq!(
        sorted_page(&api, "viewer=9&repeat=true&order=top&k=3"),
        ["v63", "v64", "v65"]
    );
}

#[test]
fn the_steps_of_two_instances_add_up_and_a_damaged_ranker_is_refused() {
    let api = with_items(20);
    let other = api.another();
    for n in 0..200 {
        api.clock.advance(60.0);
        send(
            [&*api, &other][n % 2],
            [click(n / 3, format!("v{}", n * n % 11))],
        );
    }
    let steps = [&*api, &other].map(|one| one.metric("ranker_steps_total"));
    assert!(steps[0] > 50.0 && steps[1] > 50.0);
    assert_eq!(ranker(&api)["steps"].as_f64(), Some(steps[0] + steps[1]));

    let export = api.get("/v1/export").text;
    let copy = Api::start();
    copy.clock.advance(DAY);
    for damage in ["1e39,", "0.5,"] {
        let damaged = export.replace("\"served\":[", &format!("\"served\":[{damage}"));
        assert_eq!(copy.post("/v1/import", damaged).status, 400);
    }
    copy.post("/v1/import", export).ok();
    assert_eq!(ranker(&copy), ranker(&api));
}

#[test]
fn an_old_log_is_kept_until_new_clicks_outweigh_it() {
    let api = with_items(500);
    let old = |n: usize| json!({"viewer": n, "item": format!("v{}", n % 10), "at": START - 60.0 * DAY - 600.0 * (1_000 - n) as f64});
    send(&api, (0..1_000).map(old));
    send(&api, [click("ann", "v400")]);
    let favourites = |k: usize| {
        page(&api, &format!("record=false&k={k}"))
            .iter()
            .filter(|id| id.len() == 2)
            .count()
    };
    assert!(favourites(24) >= 9);
    assert!(learned(&api, "v0")["clicks"].as_f64() > Some(20.0));
    for n in 0..300 {
        api.clock.advance(3_600.0);
        send(
            &api,
            (0..10).map(|item| click(format!("new{n}:{item}"), format!("v{}", 400 + item))),
        );
    }
    assert!(favourites(8) <= 1);
}

#[test]
fn redis_stays_flat_when_a_catalog_churns() {
    let api = Api::start();
    let mut fields = Vec::new();
    for day in 0..16 {
        api.clock.advance(DAY);
        let id = |n: usize| format!("{day}:{n}");
        load(
            &api,
            (0..500)
                .map(|n| json!({"id": id(n)}))
                .chain([json!({"id": "evergreen"})]),
        );
        let first = (day == 0).then(|| click("ann", "evergreen"));
        send(&api, (0..500).map(|n| click(id(n / 2), id(n))).chain(first));
        fields.push(api.redis.command::<usize>(&["HLEN", "ft:c:{c}:learned"]));
    }
    // That is three fields an item and 4,096 spare, with one day's new ones. Unswept there would be 16,000.
    assert!(
        fields.iter().all(|fields| *fields < 1_503 + 4_096 + 1_010),
        "{fields:?}"
    );
    assert!(learned(&api, "evergreen")["clicks"].as_f64() > Some(0.0));
    assert!(api.redis.command::<usize>(&["ZCARD", "ft:c:{c}:ranks"]) < 4_000);
}

#[test]
fn a_search_reads_the_values_of_an_item_and_not_the_names_of_its_fields() {
    let api = Api::start();
    let items = r#"[{"id": "a", "data": {"title": "Am\u00e9lie", "years": [2001]}}, {"id": "b", "data": {"title": "Title"}}]"#;
    api.put("/v1/catalogs/c", items).ok();
    for (words, wanted) in [("title", "b"), ("am%C3%A9lie+2001", "a")] {
        let found = api
            .get(&format!("/v1/catalogs/c/items?search={words}"))
            .ok();
        assert_eq!(feed_ids(&found), [wanted]);
    }
}
