//! What the default model does for synthetic viewers, who can click only what they are shown.

use std::collections::HashSet;

use forgettable::{FeedOptions, Feedback, Item};
use rand::RngExt;

use crate::rng;
use crate::support::world::half_life;
use crate::support::{START, World};

const DAY: f64 = 86_400.0;
const ITEMS: usize = 120;
/// The chance that a visitor clicks an item that is on their page.
const DULL: f64 = 0.03;
const LIKED: f64 = 0.3;

fn options() -> FeedOptions {
    FeedOptions::new()
        .record(false)
        .max_age(std::time::Duration::ZERO)
}

async fn site(items: impl Iterator<Item = Item>) -> World {
    let world = World::new(half_life("1h")).await;
    world.replace_catalog("c", items.collect()).await.unwrap();
    world
}

fn plain_items(count: usize) -> impl Iterator<Item = Item> {
    (0..count).map(|id| Item::new(id.to_string()))
}

async fn send(world: &World, events: impl IntoIterator<Item = Feedback>) {
    let events: Vec<_> = events.into_iter().collect();
    if !events.is_empty() {
        world.feedback("c", events, None).await.unwrap();
    }
}

/// Gives the first 30 items, which are more than a page, a head start of `clicks` each.
async fn establish(world: &World, clicks: f64) {
    send(
        world,
        (0..30).map(|id| Feedback::click(id.to_string()).by(clicks)),
    )
    .await;
}

async fn page(world: &World, options: &FeedOptions) -> Vec<String> {
    let feed = world.feed("c", options).await.unwrap();
    feed.items().map(|item| item.id.clone()).collect()
}

/// How many items of a page pass a test, on average.
async fn per_page(world: &World, options: &FeedOptions, test: impl Fn(&str) -> bool) -> f64 {
    const PAGES: usize = 100;
    let mut found = 0;
    for _ in 0..PAGES {
        found += page(world, options)
            .await
            .iter()
            .filter(|id| test(id))
            .count();
    }
    found as f64 / PAGES as f64
}

/// Sends 200 strangers a day to the site. They come ten at a time, which saves calls.
async fn visit(world: &World, options: &FeedOptions, days: usize, is_liked: impl Fn(&str) -> bool) {
    let mut rng = rng(7);
    for _ in 0..20 * days {
        world.clock.advance(DAY / 20.0);
        let mut clicks = Vec::new();
        for _ in 0..10 {
            clicks.extend(page(world, options).await);
        }
        clicks.retain(|id| rng.random_bool(if is_liked(id) { LIKED } else { DULL }));
        send(world, clicks.into_iter().map(Feedback::click)).await;
    }
}

#[tokio::test]
async fn a_new_item_that_people_like_is_found_through_exploring() {
    let mut shares = Vec::new();
    for options in [options(), options().explore(0.0)] {
        let old = plain_items(1_000).map(|item| item.published(START - 60.0 * DAY));
        let world = site(old).await;
        establish(&world, 50.0).await;
        let new = (0..10).map(|id| Item::new(format!("new{id}")).published(START));
        world.update_items("c", new.collect()).await.unwrap();
        visit(&world, &options, 3, |id| id == "new0").await;
        // With no slot for exploring, an item is on the page only by its own weight.
        let earned = options.explore(0.0);
        shares.push(per_page(&world, &earned, |id| id == "new0").await);
        let dull = per_page(&world, &earned, |id| id.starts_with("new") && id != "new0").await;
        assert!(
            dull < 1.0,
            "{dull} of the nine dull new items are on a page"
        );
    }
    assert!(shares[0] > 0.9 && shares[1] < 0.1, "{shares:?}");
}

#[tokio::test]
async fn the_feed_does_not_lock_on_to_its_early_choices() {
    // These are as old as the rest, and nothing but clicks tells them apart.
    let is_liked = |id: &str| id.parse::<usize>().unwrap() >= ITEMS - 10;
    let mut found = Vec::new();
    for options in [options(), options().explore(0.0)] {
        let world = site(plain_items(ITEMS)).await;
        establish(&world, 30.0).await;
        visit(&world, &options, 12, is_liked).await;
        found.push(per_page(&world, &options.explore(0.0), is_liked).await);
    }
    assert!(found[0] > 6.0 && found[1] < 1.0, "{found:?}");
}

#[tokio::test]
async fn one_viewer_who_clicks_ten_thousand_times_does_not_put_an_item_on_everyones_page() {
    let world = site(plain_items(1_000)).await;
    let flood = || (0..10_000).map(|_| Feedback::click("999").viewer("eve").segment("US"));
    let is_flooded = |id: &str| id == "999";
    // Even where it is the only evidence, it is one click.
    send(&world, flood()).await;
    let alone = per_page(&world, &options(), is_flooded).await;
    assert!(alone < 0.6, "{alone}");

    let click = |n: usize| Feedback::click((n % 41).to_string()).viewer((n / 3).to_string());
    send(&world, (0..600).map(|n| click(n).segment("US"))).await;
    send(&world, flood()).await;
    for options in [options(), options().segment("US"), options().viewer("7")] {
        let ranked = per_page(&world, &options.clone().explore(0.0), is_flooded).await;
        assert!(ranked < 0.05, "{ranked} with {options:?}");
        // As the only contender it is tried on one page in 22, and on 20 of 100 once in ten million runs.
        let tried = per_page(&world, &options, is_flooded).await;
        assert!(tried < 0.2, "{tried} with {options:?}");
    }
    // A hundred viewers who click once each do.
    send(
        &world,
        (0..100).map(|n| Feedback::click("999").viewer(format!("fan{n}"))),
    )
    .await;
    assert!(per_page(&world, &options(), is_flooded).await > 0.95);
}

#[tokio::test]
async fn a_viewers_taste_grows_with_their_clicks() {
    let in_category = |(n, item): (usize, Item)| item.category(format!("c{}", n % 8));
    let world = site(plain_items(800).enumerate().map(in_category)).await;
    send(
        &world,
        (0..400).map(|id| Feedback::click(id.to_string()).by(10.0)),
    )
    .await;
    let is_first_category = |id: &str| id.parse::<usize>().unwrap() % 8 == 0;
    let mut found = Vec::new();
    for clicks in [0, 1, 10] {
        let viewer = format!("clicked{clicks}");
        let click = |n: usize| Feedback::click((400 + 8 * n).to_string()).viewer(&viewer);
        send(&world, (0..clicks).map(click)).await;
        found.push(per_page(&world, &options().viewer(&viewer), is_first_category).await);
    }
    let ranges = [2.0..4.0, 5.0..10.0, 19.0..23.5];
    assert!(
        ranges
            .iter()
            .zip(&found)
            .all(|(range, found)| range.contains(found)),
        "{found:?}"
    );
}

#[tokio::test]
async fn an_item_whose_clicks_have_stopped_gives_way_to_one_whose_have_begun() {
    let world = site(plain_items(ITEMS)).await;
    send(&world, [Feedback::click("0").by(1_000.0)]).await;
    world.clock.advance(2.0 * DAY);
    // By the half-life of three days alone, the first would still lead by 630 to 300.
    send(&world, [Feedback::click("1").by(300.0)]).await;
    let top = options().order(forgettable::Order::Top).k(2);
    assert_eq!(page(&world, &top).await, ["1", "0"]);
}

#[tokio::test]
async fn the_first_click_leaves_a_feed_nearly_as_its_scores_made_it() {
    let score = |(n, item): (usize, Item)| item.score(if n < 100 { 1e6 } else { 1e5 });
    let world = site(plain_items(1_000).enumerate().map(score)).await;
    let is_high = |id: &str| id.parse::<usize>().unwrap() < 100;
    let before = per_page(&world, &options(), is_high).await;
    send(&world, [Feedback::click("500")]).await;
    let after = per_page(&world, &options().explore(0.0), is_high).await;
    // A page's count has a deviation under 2.5, so the difference of two means has one under 0.36.
    assert!((before - after).abs() < 1.6, "{before} became {after}");
    let pages = [
        page(&world, &options()).await,
        page(&world, &options()).await,
    ];
    assert!(pages.iter().flatten().collect::<HashSet<_>>().len() > 36);
}
