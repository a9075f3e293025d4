//! The draw is A-Res on the weights that `explain` reports, whatever those come from.

use std::time::Duration;

use forgettable::{
    Attributes, FeedOptions, Feedback, Filter, Item, Mix, Order, PolicyChange, Service,
};
use serde_json::json;

use crate::support::stats::{assert_fits, order_law, sampling_law};
use crate::support::{START, World};

const DRAWS: u64 = 12_000;

async fn orders(
    service: &Service,
    ids: &[String],
    options: impl Fn(u64) -> FeedOptions,
    draws: u64,
) -> Vec<Vec<usize>> {
    let mut orders = Vec::new();
    for draw in 0..draws {
        let feed = service.feed("c", &options(draw)).await.unwrap();
        orders.push(
            feed.items()
                .map(|item| ids.iter().position(|id| *id == item.id).unwrap())
                .collect(),
        );
    }
    orders
}

/// The items that qualify, and their weights raised to a power.
async fn weights(service: &Service, options: &FeedOptions, power: f64) -> (Vec<String>, Vec<f64>) {
    let all = options.clone().k(100).order(Order::Top).explain(true);
    let feed = service.feed("c", &all).await.unwrap();
    let ids = feed.items().map(|item| item.id.clone()).collect();
    (
        ids,
        feed.reasons()
            .iter()
            .map(|why| why.weight.powf(power))
            .collect(),
    )
}

fn item(id: usize, categories: &[&str], score: f64) -> Item {
    let attributes = Attributes::new(&json!({"shown": id < 8})).unwrap();
    let item = Item::new(id.to_string()).categories(categories.iter().copied());
    item.score(score)
        .attributes(attributes)
        .published(START - 3_600.0 * (id % 3) as f64)
}

/// Eight items pass the filter. Some are in the view's base, some are popular, one has changed, and
/// some are personal candidates of the viewer.
async fn learned_world() -> (World, FeedOptions) {
    let world = World::new(PolicyChange::new()).await;
    let groups: [&[&str]; 4] = [&["a"], &["a", "b"], &[], &["b", "c", "a"]];
    let items = (0..1_100).map(|id| item(id, groups[id % 4], [1.0, 300.0, 20.0][id % 3]));
    world.replace_catalog("c", items.collect()).await.unwrap();
    let clicks = [
        ("x", 8),
        ("x", 1),
        ("x", 2),
        ("y", 8),
        ("y", 2),
        ("ann", 12),
        ("ann", 8),
    ];
    let mut events =
        Vec::from(clicks.map(|(viewer, id)| Feedback::click(id.to_string()).viewer(viewer)));
    events.extend([
        Feedback::click("3").segment("s").by(2.0),
        Feedback::click("0"),
        Feedback::dislike("ann", "11"),
    ]);
    world.feedback("c", events, None).await.unwrap();
    let options = (FeedOptions::new().k(2).explore(0.0).focus(1.5).segment("s"))
        .filter(Filter::new(&json!({"shown": true})).unwrap())
        .age_half_life("4h".parse().unwrap())
        .max_age(Duration::from_secs(3_600));
    world.feed("c", &options).await.unwrap();
    world
        .update_items("c", vec![item(5, &["c"], 900.0)])
        .await
        .unwrap();
    // The bounds in the lanes are now higher than the weights.
    world.clock.advance(3_000.0);
    (world, options)
}

#[tokio::test]
async fn a_learned_personal_page_follows_the_law_of_its_explained_weights() {
    let (world, options) = learned_world().await;
    let options = options.viewer("ann").record(false);
    let (ids, weights) = weights(&world, &options, 1.5).await;
    assert_eq!(ids.len(), 8);
    assert_fits(
        orders(&world, &ids, |_| options.clone(), DRAWS).await,
        &sampling_law(&weights, 2),
    );
}

#[tokio::test]
async fn seeded_pages_follow_the_same_law() {
    let (world, options) = learned_world().await;
    let (ids, weights) = weights(&world, &options, 1.5).await;
    assert_fits(
        orders(&world, &ids, |seed| options.clone().seed(seed), DRAWS).await,
        &sampling_law(&weights, 2),
    );
}

#[tokio::test]
async fn focus_raises_scores_to_its_power_down_to_a_uniform_draw() {
    let world = World::new(PolicyChange::new()).await;
    let scores = [1.0, 2.0, 3.0, 1.5, 2.5, 0.5];
    let ids: Vec<String> = (0..6).map(|id| id.to_string()).collect();
    let items = ids
        .iter()
        .zip(scores)
        .map(|(id, score)| Item::new(id).score(score));
    world.replace_catalog("c", items.collect()).await.unwrap();
    for focus in [0.0, 2.0] {
        let found = orders(
            &world,
            &ids,
            |_| FeedOptions::new().k(3).focus(focus),
            DRAWS,
        )
        .await;
        assert_fits(
            found,
            &sampling_law(&scores.map(|score| score.powf(focus)), 3),
        );
    }
}

#[tokio::test]
async fn an_item_in_several_categories_has_no_extra_chances() {
    let world = World::new(PolicyChange::new()).await;
    let groups: [&[&str]; 5] = [&["a"], &["a"], &["b"], &["a", "b"], &["b", "c"]];
    let (scores, given) = ([1.0, 2.0, 3.0, 2.0, 1.0], [("a", 3.0), ("b", 1.0)]);
    let ids: Vec<String> = (0..5).map(|id| id.to_string()).collect();
    world
        .replace_catalog(
            "c",
            (0..5).map(|id| item(id, groups[id], scores[id])).collect(),
        )
        .await
        .unwrap();

    // Each item's score is divided evenly among its categories.
    let part = |id: usize, category, drawn: &[usize]| {
        if groups[id].contains(&category) && !drawn.contains(&id) {
            scores[id] / groups[id].len() as f64
        } else {
            0.0
        }
    };
    for mix in [Mix::Item, Mix::Category] {
        let law = order_law(3, &|drawn| {
            let total = |category| match mix {
                Mix::Category => (0..5)
                    .map(|id| part(id, category, drawn))
                    .sum::<f64>()
                    .max(1e-9),
                _ => 1.0,
            };
            let weight = |id| {
                given
                    .iter()
                    .map(|(category, weight)| weight * part(id, category, drawn) / total(category))
                    .sum()
            };
            (0..5).map(weight).collect()
        });
        let options = FeedOptions::new().k(3).weights(given).mix(mix);
        assert_fits(orders(&world, &ids, |_| options.clone(), DRAWS).await, &law);
    }
    let found = orders(&world, &ids, |_| FeedOptions::new().k(2), DRAWS).await;
    assert_fits(found, &sampling_law(&scores, 2));
}
