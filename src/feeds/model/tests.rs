//! The law of a page for a viewer. Through the service, each page would change what they have seen.

#[allow(dead_code, reason = "only the test of fit is used here")]
#[path = "../../../tests/support/stats.rs"]
mod stats;

use std::sync::Arc;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::{Catalog, FeedOptions, HeldItem, Item, Key, Mix, PageRequest, Served};

/// The category and the score of each item that the viewer has not seen. Its id is its index.
const UNSEEN: [(usize, f64); 6] = [(0, 5.0), (0, 1.0), (0, 20.0), (1, 9.0), (1, 3.0), (2, 4.0)];
const WEIGHTS: [f64; 4] = [2.0, 3.0, 1.0, 50.0];

fn item(id: impl ToString, category: usize, score: f64) -> Item {
    let item = Item::new(id.to_string()).score(score);
    item.category(category.to_string())
}

/// Each item's weight for the next slot, straight from the definition.
fn next_weights(mix: Mix, cap: usize, drawn: &[usize]) -> Vec<f64> {
    let peers = |id: usize| (0..UNSEEN.len()).filter(move |other| UNSEEN[*other].0 == UNSEEN[id].0);
    let weight = |id: usize| {
        let (taken, free): (Vec<_>, Vec<_>) = peers(id).partition(|peer| drawn.contains(peer));
        let among: f64 = free.iter().map(|peer| UNSEEN[*peer].1).sum();
        match mix {
            _ if drawn.contains(&id) || taken.len() == cap => 0.0,
            Mix::Category => WEIGHTS[UNSEEN[id].0] * UNSEEN[id].1 / among,
            Mix::Item => WEIGHTS[UNSEEN[id].0] * UNSEEN[id].1,
        }
    };
    (0..UNSEEN.len()).map(weight).collect()
}

#[test]
fn the_law_holds_among_the_last_items_when_the_heaviest_were_seen_and_the_catalog_changed() {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
    // Few are listed for each draw, and many are indexed. The last category is seen whole.
    for seen in [12, 3_000] {
        let heavy = |id: usize, score: f64| item(format!("seen{id}"), id % 4, score);
        let keys: Vec<Key> = (0..seen).map(|id| Key::of(format!("seen{id}"))).collect();
        let mut served = Served::default();
        served.push(0, 1.0, &keys);
        let before = (0..seen).map(|id| heavy(id, 1e300 / (1 + id) as f64));
        let before = before.chain((0..4).map(|id| item(id, 0, 1e9)));
        let before = Arc::new(Catalog::new(before.collect()));
        PageRequest::new(before.clone(), None, &FeedOptions::new()).draw_unseen(
            &mut served,
            0.0,
            rng,
        );

        let unseen =
            (UNSEEN.iter().enumerate()).map(|(id, (group, score))| item(id, *group, *score));
        let put = unseen.chain([heavy(1, 7.0), heavy(2, 0.0), item("excluded", 1, 1e30)]);
        let put = put.map(|item| (item.id.clone(), Some(item)));
        let removed = (4..seen).step_by(3).map(|id| (format!("seen{id}"), None));
        let catalog = Arc::new(before.changed(put.chain(removed).collect()));

        for (mix, cap) in [(Mix::Category, 3), (Mix::Category, 1), (Mix::Item, 2)] {
            let options = FeedOptions::new().k(3).mix(mix).max_per_category(cap);
            let weights = Some(WEIGHTS.map(f64::ln).to_vec());
            let request =
                PageRequest::new(catalog.clone(), weights, &options.exclude(["excluded"]));
            let orders = (0..8_000).map(|_| {
                let feed = request.draw_unseen(&mut served, 0.0, rng);
                assert_eq!(feed.remaining(), UNSEEN.len() - 3);
                feed.items().map(|item| item.id.parse().unwrap()).collect()
            });
            let law = stats::order_law(3, &|drawn| next_weights(mix, cap, drawn));
            stats::assert_fits(orders, &law);
        }
    }
}

#[test]
fn the_rest_of_a_page_observes_the_cap_and_the_size_of_the_whole() {
    let items = (0..40).map(|id| item(id, id % 4, 1.0));
    let options = FeedOptions::new().k(8).max_per_category(2);
    let mut request = PageRequest::new(Arc::new(Catalog::new(items.collect())), None, &options);
    request.settled = [0, 4, 1]
        .map(|id| Arc::new(HeldItem::new(item(id, id % 4, 1.0))))
        .into();
    let rest = request.draw_unseen(
        &mut Served::default(),
        0.0,
        &mut Xoshiro256PlusPlus::seed_from_u64(1),
    );
    let mut categories: Vec<&str> = rest.items().flat_map(|i| i.category.as_deref()).collect();
    categories.sort_unstable();
    assert_eq!(
        (categories, rest.remaining()),
        (vec!["1", "2", "2", "3", "3"], 32)
    );
}
