//! The simple lists that a feed has to beat. They share no code with the feed.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use rand::{Rng, RngExt};

use crate::feeds::model::Item;
use crate::sampling::log_add;

/// An item's index in the catalog.
pub(super) type ItemIndex = usize;

pub(super) struct Baselines {
    indexes: HashMap<String, ItemIndex>,
    /// When each item is on offer. The range is empty for a score of 0.
    offered: Vec<std::ops::Range<f64>>,
    decay_rate: f64,
    first_click: Option<f64>,
    /// The logarithm of each item's clicks, each counted as e^(rate × the time since the first).
    /// These sort as the decayed counts do, and never have to be brought up to date.
    log_clicks: Vec<f64>,
    ranking: BTreeSet<(Reverse<i64>, ItemIndex)>,
    clicked: HashMap<String, HashSet<ItemIndex>>,
}

impl Baselines {
    pub(super) fn new(items: &[Item], decay_rate: f64) -> Self {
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
            decay_rate,
            first_click: None,
            log_clicks: vec![f64::NEG_INFINITY; items.len()],
            ranking: BTreeSet::new(),
            clicked: HashMap::default(),
        }
    }

    pub(super) fn index_of(&self, id: &str) -> Option<ItemIndex> {
        self.indexes.get(id).copied()
    }

    pub(super) fn click(&mut self, item: ItemIndex, viewer: Option<&str>, by: f64, at: f64) {
        let elapsed = at - *self.first_click.get_or_insert(at);
        // Billionths of a logarithm are fine enough to rank by, and can be a key.
        let rank = |log_clicks: f64| (Reverse((log_clicks * 1e9) as i64), item);
        let log_clicks = &mut self.log_clicks[item];
        self.ranking.remove(&rank(*log_clicks));
        *log_clicks = log_add(*log_clicks, by.ln() + self.decay_rate * elapsed);
        self.ranking.insert(rank(*log_clicks));
        if let Some(viewer) = viewer {
            self.clicked
                .entry(viewer.to_owned())
                .or_default()
                .insert(item);
        }
    }

    pub(super) fn has_clicked(&self, viewer: Option<&str>, item: ItemIndex) -> bool {
        let clicked = viewer.and_then(|viewer| self.clicked.get(viewer));
        clicked.is_some_and(|clicked| clicked.contains(&item))
    }

    /// Whether an item is on offer, and the viewer has not clicked it.
    fn is_open(&self, viewer: Option<&str>, now: f64) -> impl Fn(&ItemIndex) -> bool {
        move |item| self.offered[*item].contains(&now) && !self.has_clicked(viewer, *item)
    }

    pub(super) fn popular(&self, k: usize, viewer: Option<&str>, now: f64) -> Vec<ItemIndex> {
        let ranked = self.ranking.iter().map(|(_, item)| *item);
        ranked.filter(self.is_open(viewer, now)).take(k).collect()
    }

    pub(super) fn uniform(
        &self,
        k: usize,
        viewer: Option<&str>,
        now: f64,
        rng: &mut impl Rng,
    ) -> Vec<ItemIndex> {
        // A shuffle that stores only the indexes that it has changed, and stops once it has enough.
        let mut moved = HashMap::default();
        let size = self.offered.len();
        let shuffled = (0..size).map(|index| {
            let displaced = moved.remove(&index).unwrap_or(index);
            match rng.random_range(index..size) {
                other if other == index => displaced,
                other => moved.insert(other, displaced).unwrap_or(other),
            }
        });
        shuffled.filter(self.is_open(viewer, now)).take(k).collect()
    }
}
