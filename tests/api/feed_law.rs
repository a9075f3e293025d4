//! The law of a plain feed, through the library.

use std::collections::BTreeMap;

use forgettable::{FeedOptions, Item, Mix};

use crate::support::World;
use crate::support::stats::{assert_fits, assert_share, order_law, sampling_law};
use crate::support::world::half_life;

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
