//! Feeds: their law, their parameters and viewers.

use std::collections::{BTreeMap, BTreeSet};

use forgettable::{FeedOptions, Item, Mix};
use serde_json::{Value, json};

use crate::support::stats::{assert_fits, assert_share, order_law, sampling_law};
use crate::support::world::half_life;
use crate::support::{Api, Http, World};

const CATALOG: &str = "/v1/catalogs/c";
const FEED: &str = "/v1/catalogs/c/feed";
const DRAWS: usize = 15_000;
/// Each item's category and score. Its id is its place.
const ITEMS: [(usize, f64); 9] = [
    (0, 5.0),
    (0, 1.0),
    (0, 2.0),
    (0, 400.0),
    (1, 30.0),
    (1, 10.0),
    (2, 4.0),
    (2, 0.0),
    (3, 9.0),
];

async fn world_with(scale: f64) -> World {
    let world = World::new(half_life("1h")).await;
    let items = ITEMS.iter().enumerate().map(|(id, (category, score))| {
        Item::new(id.to_string())
            .category(format!("b{category}"))
            .score(score * scale)
    });
    world.replace_catalog("c", items.collect()).await.unwrap();
    world
}

async fn orders(world: &World, options: &FeedOptions) -> Vec<Vec<usize>> {
    let mut orders = Vec::new();
    for _ in 0..DRAWS {
        let feed = world.feed("c", options).await.unwrap();
        orders.push(feed.items().map(|item| item.id.parse().unwrap()).collect());
    }
    orders
}

/// The law of a feed, straight from its definition.
fn law(
    mix: Mix,
    weights: [f64; 4],
    k: usize,
    excluded: &[usize],
    cap: usize,
) -> BTreeMap<Vec<usize>, f64> {
    order_law(k, &|drawn| {
        let score = |item: usize| {
            let full = drawn
                .iter()
                .filter(|&&other| ITEMS[other].0 == ITEMS[item].0)
                .count()
                == cap;
            if full || drawn.contains(&item) || excluded.contains(&item) {
                0.0
            } else {
                ITEMS[item].1
            }
        };
        let weight = |item: usize| {
            let peers = (0..ITEMS.len()).filter(|&other| ITEMS[other].0 == ITEMS[item].0);
            let among = if mix == Mix::Category {
                peers.map(score).sum()
            } else {
                1.0
            };
            if score(item) == 0.0 {
                0.0
            } else {
                weights[ITEMS[item].0] * score(item) / among
            }
        };
        (0..ITEMS.len()).map(weight).collect()
    })
}

fn by_name(weights: [f64; 4]) -> impl Iterator<Item = (String, f64)> {
    (0..4).map(move |category| (format!("b{category}"), weights[category]))
}

#[tokio::test]
async fn both_mixes_follow_their_law_with_exclusions_and_caps() {
    let world = world_with(1.0).await;
    let weights = [6.0, 1.0, 3.0, 0.0];
    for mix in [Mix::Category, Mix::Item] {
        for (k, excluded, cap) in [(3, &[][..], 9), (3, &[3, 5], 9), (4, &[0], 2), (9, &[], 1)] {
            let options = FeedOptions::new()
                .k(k)
                .mix(mix)
                .weights(by_name(weights))
                .max_per_category(cap);
            let options = options.exclude(excluded.iter().map(usize::to_string));
            assert_fits(
                orders(&world, &options).await,
                &law(mix, weights, k, excluded, cap),
            );
        }
    }
}

#[tokio::test]
async fn the_law_holds_for_a_catalog_that_was_reached_through_its_change_log() {
    let world = World::new(half_life("1h")).await;
    let item = |id: usize, category: usize, score: f64| {
        let item = Item::new(id.to_string()).score(score);
        item.category(format!("b{category}"))
    };
    let before = (0..2_000).map(|id| item(id, id % 3, if id < 30 { 1e12 } else { 0.0 }));
    world.replace_catalog("c", before.collect()).await.unwrap();
    world.feed("c", &FeedOptions::new()).await.unwrap();
    let scans = world.redis.info("cmdstat_hscan");
    for id in 0..30 {
        match ITEMS.get(id) {
            Some(&(category, score)) => {
                let items = vec![item(id, category, score)];
                world.update_items("c", items).await.unwrap();
            }
            None => assert!(world.delete_item("c", &id.to_string()).await.unwrap()),
        }
        world.feed("c", &FeedOptions::new()).await.unwrap();
    }
    let weights = [6.0, 1.0, 3.0, 2.0];
    for mix in [Mix::Category, Mix::Item] {
        let options = FeedOptions::new().k(3).mix(mix).weights(by_name(weights));
        let options = options.max_per_category(2).exclude(["5"]);
        let law = law(mix, weights, 3, &[5], 2);
        assert_fits(orders(&world, &options).await, &law);
    }
    assert_eq!(world.redis.info("cmdstat_hscan"), scans);
}

#[tokio::test]
async fn products_of_extreme_weights_and_scores_keep_the_law() {
    let weights = [1.0, 20.0, 50.0, 30.0];
    for scale in [1e-300, 1e300] {
        let world = world_with(scale).await;
        let options = FeedOptions::new()
            .k(2)
            .mix(Mix::Item)
            .weights(by_name(weights.map(|w| w * scale)));
        assert_fits(
            orders(&world, &options).await,
            &law(Mix::Item, weights, 2, &[], 9),
        );
    }
}

#[tokio::test]
async fn with_no_weights_an_items_weight_is_its_score() {
    let world = world_with(1.0).await;
    assert_fits(
        orders(&world, &FeedOptions::new().k(2)).await,
        &sampling_law(&ITEMS.map(|item| item.1), 2),
    );
}

#[tokio::test]
async fn weights_are_decayed_counts_of_at_least_one_blended_by_share() {
    let world = world_with(1.0).await;
    let exact = half_life("1h").decay(forgettable::Decay::Expected);
    world.set_policy("site", exact).await.unwrap();
    world.fill("site", 3, |bin| [24.0, 8.0, 2.0][bin]).await;
    world
        .increment("site", "not a category", 1e6)
        .await
        .unwrap();
    world.clock.advance(7_200.0);
    // Large, so that its weights come from a partial read.
    world
        .fill("viewer", 5_000, |bin| if bin == 3 { 17.0 } else { 1.0 })
        .await;

    let (site, viewer) = ([0.6, 0.2, 0.1, 0.1], [0.05, 0.05, 0.05, 0.85]);
    let blend = std::array::from_fn(|category| 3.0 * site[category] + viewer[category]);
    let two = FeedOptions::new().k(2);
    for (options, weights) in [
        (two.clone().distribution("site").distribution("none"), site),
        (
            two.clone()
                .distribution_with_share("site", 3.0)
                .distribution("viewer"),
            blend,
        ),
        (two.distribution("none"), [1.0; 4]),
    ] {
        assert_fits(
            orders(&world, &options).await,
            &law(Mix::Category, weights, 2, &[], 9),
        );
    }
}

#[tokio::test]
async fn a_click_never_makes_its_category_rarer_than_it_is_for_a_stranger() {
    const FEEDS: usize = 4_000;
    let world = World::new(half_life("1h")).await;
    let items = (0..16).map(|id| Item::new(id.to_string()).category(format!("b{id}")));
    world.replace_catalog("c", items.collect()).await.unwrap();
    let exact = half_life("1h").decay(forgettable::Decay::Expected);
    world.set_policy("ann", exact).await.unwrap();
    // These have faded by the time of the feeds, though a read still shows each as 1.
    world.fill("ann", 16, |_| 1.0).await;
    world.clock.advance(40.0 * 3_600.0);
    world.fill("site", 2, |bin| [9_000.0, 1_000.0][bin]).await;
    for viewer in ["ann", "bob"] {
        world.increment(viewer, "b0", 1.0).await.unwrap();
    }

    let stranger = 9_000.0 / 10_014.0;
    let expected = stranger + 0.75 * (1.0 - stranger) / 16.0;
    for sources in [[("site", 1.0), ("bob", 3.0)], [("ann", 3.0), ("site", 1.0)]] {
        let options = (sources.iter()).fold(FeedOptions::new().k(1), |options, (name, share)| {
            options.distribution_with_share(*name, *share)
        });
        let mut clicked = 0;
        for _ in 0..FEEDS {
            let feed = world.feed("c", &options).await.unwrap();
            clicked += feed.items().filter(|item| item.id == "0").count();
        }
        assert_share(clicked, FEEDS, expected);
    }
}

fn load(api: &Http, items: usize) {
    let items = (0..items).map(|id| json!({"id": id, "category": id % 5, "score": 1 + id % 7}));
    api.put(CATALOG, items.collect::<Value>()).ok();
}

fn ids(feed: &Value) -> Vec<String> {
    let items = feed["items"].as_array().unwrap().iter();
    items
        .map(|item| item["id"].as_str().unwrap().to_owned())
        .collect()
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
    let seeded = api.get(&format!("{FEED}?k=6&distribution=d&seed=42")).ok();
    assert_eq!(
        other
            .post(
                "/v1/catalogs/twin/feed",
                r#"{"k":6,"distribution":"d","seed":42}"#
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
        (ids(&first.ok()).len(), &first.ok()["remaining"]),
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
            (ids(&feed).len(), &feed["remaining"]),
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
                let page = || ids(&instance.get(&format!("{FEED}?viewer=ann&seed=1")).ok());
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
    let served = |path: &str, query: &str| ids(&api.get(&format!("{path}?{query}")).ok()).len();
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
