//! Feeds that learn from their own pages, against one that knows the truth. The synthetic viewers
//! click only what they are shown, favour the first slots, and change their tastes halfway.

use std::time::Duration;

use forgettable::{FeedOptions, Feedback, Item, Service};
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use rand_distr::LogNormal;

use crate::rng;
use crate::support::World;
use crate::support::world::half_life;

const CATEGORIES: usize = 10;
const ITEMS: usize = 300;
const DAYS: usize = 12;
const VIEWERS: usize = 100;
const PAGES_A_DAY: usize = 1_000;

struct Audience {
    /// The chance that a stranger clicks each item in the first slot.
    appeal: Vec<f64>,
    /// Each viewer's favourite category, which they like four times as much. Strangers have none.
    favourites: Vec<usize>,
}

impl Audience {
    fn new(viewers: usize, rng: &mut impl Rng) -> Self {
        let law = LogNormal::new(0.02_f64.ln(), 0.8).unwrap();
        Self {
            appeal: (0..ITEMS).map(|_| rng.sample(law).min(0.25)).collect(),
            favourites: (0..viewers)
                .map(|_| rng.random_range(0..CATEGORIES))
                .collect(),
        }
    }

    /// A third of the items trade their appeal, and a third of the viewers find another favourite.
    fn change(&mut self, rng: &mut impl Rng) {
        let (items, viewers) = (self.appeal.len(), self.favourites.len());
        self.appeal[..items / 3].shuffle(rng);
        self.favourites[..viewers / 3].shuffle(rng);
    }

    fn chance(&self, viewer: usize, item: usize, slot: usize) -> f64 {
        let is_favourite = self.favourites.get(viewer) == Some(&(item % CATEGORIES));
        self.appeal[item] * if is_favourite { 4.0 } else { 1.0 } / ((slot + 1) as f64).powf(0.7)
    }

    fn expected_clicks(&self, viewer: usize, page: &[usize]) -> f64 {
        let slots = page.iter().enumerate();
        slots
            .map(|(slot, item)| self.chance(viewer, *item, slot))
            .sum()
    }

    fn best_page(&self, viewer: usize) -> Vec<usize> {
        let mut items = Vec::from_iter(0..self.appeal.len());
        items.sort_by(|a, b| {
            self.chance(viewer, *b, 0)
                .total_cmp(&self.chance(viewer, *a, 0))
        });
        items[..24].to_vec()
    }
}

/// The click rate over that of the best pages, and how many of the best 24 items a page had. Both are
/// means over the two days before the change and the last two days.
async fn run(viewers: usize) -> (f64, f64) {
    let (world, rng) = (World::new(half_life("1h")).await, &mut rng(1));
    let other = Service::connect(world.config()).await.unwrap();
    let item = |id: usize| Item::new(id.to_string()).category((id % CATEGORIES).to_string());
    world
        .replace_catalog("c", (0..ITEMS).map(item).collect())
        .await
        .unwrap();
    let mut audience = Audience::new(viewers, rng);
    let mut results = [(0.0, 0.0); 2];
    for result in &mut results {
        let best: Vec<_> = (0..viewers.max(1))
            .map(|viewer| audience.best_page(viewer))
            .collect();
        let (mut ours, mut ideal, mut found) = (0.0, 0.0, 0);
        for round in 0..DAYS * PAGES_A_DAY / 10 {
            world.clock.advance(86_400.0 * 10.0 / PAGES_A_DAY as f64);
            let (service, mut clicks) = ([&world.service, &other][round % 2], Vec::new());
            for viewer in (10 * round..10 * round + 10).map(|visit| visit % viewers.max(1)) {
                let name = (viewers > 0).then(|| viewer.to_string());
                let options = FeedOptions::new()
                    .repeat(true)
                    .seen_for(Duration::from_secs(1));
                let options = name.iter().fold(options, FeedOptions::viewer);
                let feed = service.feed("c", &options).await.unwrap();
                let page: Vec<usize> = feed.items().map(|item| item.id.parse().unwrap()).collect();
                for (slot, item) in page.iter().enumerate() {
                    if rng.random_bool(audience.chance(viewer, *item, slot)) {
                        let click = Feedback::click(item.to_string()).page(feed.page().unwrap());
                        clicks.push(name.iter().fold(click, Feedback::viewer));
                    }
                }
                if round >= (DAYS - 2) * PAGES_A_DAY / 10 {
                    ours += audience.expected_clicks(viewer, &page);
                    ideal += audience.expected_clicks(viewer, &best[viewer]);
                    found += page
                        .iter()
                        .filter(|item| best[viewer].contains(item))
                        .count();
                }
            }
            service.feedback("c", clicks, None).await.unwrap();
        }
        *result = (ours / ideal, found as f64 / (2 * PAGES_A_DAY) as f64);
        audience.change(rng);
    }
    println!("{viewers} viewers: {results:.2?}");
    let [before, after] = results;
    (before.0.midpoint(after.0), before.1.midpoint(after.1))
}

// When pages are counted depends on real time, so runs differ, with a deviation of about 0.01.

#[tokio::test]
async fn strangers_get_nine_tenths_of_the_best_click_rate_and_most_of_the_best_items() {
    let (share, found) = run(0).await;
    assert!(share > 0.9 && found > 12.0, "{share}, {found}");
}

#[tokio::test]
async fn viewers_with_tastes_of_their_own_get_four_fifths_and_half() {
    let (share, found) = run(VIEWERS).await;
    assert!(share > 0.8 && found > 12.0, "{share}, {found}");
}
