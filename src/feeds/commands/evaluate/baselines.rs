//! The rivals that a feed has to beat. They share no code with the feed.

use foldhash::{HashMap, HashSet};
use rand::{Rng, RngExt};

use super::neighbours::Neighbours;
use super::popular::{ItemIndex, PopularList};
use crate::feeds::model::Item;

/// The half-lives at which the popular list is tried, and which of them is a catalog's default.
pub(super) const HALF_LIFE_HOURS: [u32; 7] = [1, 4, 24, 72, 7 * 24, 30 * 24, 365 * 24];
pub(super) const USUAL_HALF_LIFE: usize = 3;
/// Item-kNN is tried with popularity at each of these half-lives and weights.
pub(super) const BLENDS: [(usize, f64); 4] = [
    (USUAL_HALF_LIFE, 0.3),
    (USUAL_HALF_LIFE, 1.0),
    (USUAL_HALF_LIFE, 4.0),
    (0, 2.0),
];
/// Under `repeat`, what item-kNN adds for each of the viewer's own clicks on an item.
const OWN_CLICK: f64 = 0.01;

/// What each rival offers one viewer.
pub(super) struct Pages {
    pub popular: [Vec<ItemIndex>; HALF_LIFE_HOURS.len()],
    pub knn: [Vec<ItemIndex>; BLENDS.len()],
    pub uniform: Vec<ItemIndex>,
}

pub(super) struct Baselines {
    indexes: HashMap<String, ItemIndex>,
    /// When each item is on offer. The range is empty for a score of 0.
    offered: Vec<std::ops::Range<f64>>,
    repeat: bool,
    first_click: Option<f64>,
    popular: [PopularList; HALF_LIFE_HOURS.len()],
    neighbours: Neighbours,
    /// Each viewer's clicks, in order and as a set.
    clicked: HashMap<String, (Vec<ItemIndex>, HashSet<ItemIndex>)>,
}

impl Baselines {
    pub(super) fn new(items: &[Item], repeat: bool) -> Self {
        let offered = |item: &Item| {
            let published = item.details().published;
            let expires = item.details().expires;
            if item.score > 0.0 {
                published.unwrap_or(f64::NEG_INFINITY)..expires.unwrap_or(f64::INFINITY)
            } else {
                0.0..0.0
            }
        };
        Self {
            indexes: items.iter().map(|item| item.id.clone()).zip(0..).collect(),
            offered: items.iter().map(offered).collect(),
            repeat,
            first_click: None,
            popular: HALF_LIFE_HOURS.map(|hours| PopularList::new(items.len(), hours)),
            neighbours: Neighbours::new(items.len()),
            clicked: HashMap::default(),
        }
    }

    pub(super) fn index_of(&self, id: &str) -> Option<ItemIndex> {
        self.indexes.get(id).copied()
    }

    pub(super) fn click(&mut self, item: ItemIndex, viewer: Option<&str>, by: f64, at: f64) {
        let elapsed = at - *self.first_click.get_or_insert(at);
        for list in &mut self.popular {
            list.click(item, by, elapsed);
        }
        if let Some(viewer) = viewer {
            let (history, set) = self.clicked.entry(viewer.to_owned()).or_default();
            self.neighbours.click(history, item);
            history.push(item);
            set.insert(item);
        }
    }

    /// Whether the viewer has clicked an item, and so is not offered it.
    pub(super) fn is_spent(&self, viewer: Option<&str>, item: ItemIndex) -> bool {
        let clicked = viewer.and_then(|viewer| self.clicked.get(viewer));
        !self.repeat && clicked.is_some_and(|(_, set)| set.contains(&item))
    }

    pub(super) fn pages(
        &self,
        k: usize,
        viewer: Option<&str>,
        now: f64,
        rng: &mut impl Rng,
    ) -> Pages {
        let clicked = viewer.and_then(|viewer| self.clicked.get(viewer));
        let spent = clicked.filter(|_| !self.repeat).map(|(_, set)| set);
        let is_open = |item: &ItemIndex| {
            self.offered[*item].contains(&now) && spent.is_none_or(|set| !set.contains(item))
        };
        let popular: [Vec<_>; _] = self
            .popular
            .each_ref()
            .map(|list| list.ranked().filter(is_open).take(k).collect());
        let history = clicked.map_or(&[][..], |(history, _)| history);
        let mut scores = self.neighbours.scores(history);
        for item in history.iter().filter(|_| self.repeat) {
            *scores.entry(*item).or_default() += OWN_CLICK;
        }
        scores.retain(|item, _| is_open(item));
        for item in BLENDS.iter().flat_map(|(list, _)| &popular[*list]) {
            scores.entry(*item).or_default();
        }
        let knn = BLENDS.map(|(list, weight)| {
            let blend = |(item, score): (&ItemIndex, &f64)| {
                (score + weight * self.popular[list].share(*item), *item)
            };
            let mut all: Vec<_> = scores.iter().map(blend).collect();
            let order = |a: &(f64, ItemIndex), b: &(f64, ItemIndex)| {
                b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
            };
            if k < all.len() {
                all.select_nth_unstable_by(k, order);
                all.truncate(k);
            }
            all.sort_unstable_by(order);
            all.into_iter().map(|(_, item)| item).collect()
        });
        let uniform = self.shuffled(rng).filter(is_open).take(k).collect();
        Pages {
            popular,
            knn,
            uniform,
        }
    }

    /// A shuffle that stores only the indexes that it has changed, so that it can stop early.
    fn shuffled(&self, rng: &mut impl Rng) -> impl Iterator<Item = ItemIndex> {
        let mut moved = HashMap::default();
        let size = self.offered.len();
        (0..size).map(move |index| {
            let displaced = moved.remove(&index).unwrap_or(index);
            match rng.random_range(index..size) {
                other if other == index => displaced,
                other => moved.insert(other, displaced).unwrap_or(other),
            }
        })
    }
}
