//! What `evaluate` counts, and how it prints that.

use std::collections::BTreeSet;
use std::time::Duration;

use foldhash::HashSet;
use serde_json::{Value, json};

use super::baselines::{BLENDS, HALF_LIFE_HOURS, Pages, USUAL_HALF_LIFE};
use super::popular::ItemIndex;
use crate::console::print::{self, Align};
use crate::time::format_duration;

/// How one way of choosing items has done.
#[derive(Default)]
struct Score {
    hits: u64,
    /// The sum over the hits of 1 divided by the slot.
    reciprocal_ranks: f64,
    shown: HashSet<ItemIndex>,
}

#[derive(Default)]
pub(super) struct Report {
    clicks: u64,
    items: usize,
    k: usize,
    scored: u64,
    /// The scored clicks on items that the catalog lacks, which nothing can hit.
    outside_catalog: u64,
    /// Those on an item that the same viewer had clicked before, unless such are offered.
    pub repeats: u64,
    /// What the feeds have warned of.
    pub warnings: BTreeSet<String>,
    feed: Score,
    popular: [Score; HALF_LIFE_HOURS.len()],
    knn: [Score; BLENDS.len()],
    uniform: Score,
    /// The clicks that only one of the feed and the usual popular list had.
    disagreements: u64,
}

impl Score {
    fn add(&mut self, clicked: Option<ItemIndex>, page: Vec<ItemIndex>) -> bool {
        let slot = page.iter().position(|item| Some(*item) == clicked);
        self.hits += u64::from(slot.is_some());
        self.reciprocal_ranks += slot.map_or(0.0, |slot| 1.0 / (slot + 1) as f64);
        self.shown.extend(page);
        slot.is_some()
    }
}

/// A rival gets the setting that turned out best, which flatters it a little.
fn best(scores: &[Score]) -> usize {
    (0..scores.len())
        .max_by_key(|index| scores[*index].hits)
        .unwrap_or(0)
}

impl Report {
    pub(super) fn new(clicks: u64, items: usize, k: usize) -> Self {
        Self {
            clicks,
            items,
            k,
            ..Self::default()
        }
    }

    /// Takes what the feed and its rivals offered before a click.
    pub(super) fn add(&mut self, clicked: Option<ItemIndex>, feed: Vec<ItemIndex>, rivals: Pages) {
        let is_popular =
            clicked.is_some_and(|item| rivals.popular[USUAL_HALF_LIFE].contains(&item));
        self.disagreements += u64::from(self.feed.add(clicked, feed) != is_popular);
        self.uniform.add(clicked, rivals.uniform);
        let pages = rivals.popular.into_iter().chain(rivals.knn);
        for (score, page) in self.popular.iter_mut().chain(&mut self.knn).zip(pages) {
            score.add(clicked, page);
        }
        self.scored += 1;
        self.outside_catalog += u64::from(clicked.is_none());
    }

    fn best_half_life(&self) -> String {
        format_duration(Duration::from_secs(3_600) * HALF_LIFE_HOURS[best(&self.popular)])
    }

    /// Each with its key in JSON, its label, its hit rate and its mean reciprocal rank.
    fn rows(&self) -> [(&str, String, &Score, [f64; 2]); 5] {
        let rows = [
            ("feed", "feed".to_owned(), &self.feed),
            (
                "popular",
                "most popular".to_owned(),
                &self.popular[USUAL_HALF_LIFE],
            ),
            (
                "best_popular",
                format!("popular, best half-life ({})", self.best_half_life()),
                &self.popular[best(&self.popular)],
            ),
            (
                "item_knn",
                "item-kNN".to_owned(),
                &self.knn[best(&self.knn)],
            ),
            ("uniform", "uniform".to_owned(), &self.uniform),
        ];
        rows.map(|(key, label, score)| {
            let means = [score.hits as f64, score.reciprocal_ranks]
                .map(|sum| sum / self.scored.max(1) as f64);
            (key, label, score, means)
        })
    }

    /// The feed's hits over the popular list's, and two standard errors of that. Both are scored on
    /// the same clicks, so only those on which they disagree add noise.
    fn ratio(&self) -> Option<(f64, f64)> {
        let [feed, popular] =
            [&self.feed, &self.popular[USUAL_HALF_LIFE]].map(|score| score.hits as f64);
        let ratio = feed / popular;
        let variance = ratio * self.disagreements as f64 / (popular * popular);
        (popular > 0.0).then(|| (ratio, 2.0 * variance.sqrt()))
    }

    /// What may explain a poor result.
    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let misses = [
            (
                self.outside_catalog,
                "on an item that is not in the catalog, where no list can hit",
            ),
            (
                self.repeats,
                "on an item that the viewer had clicked before, which only --repeat offers",
            ),
        ];
        let misses = misses.into_iter().filter(|(count, _)| *count > 0);
        let notes =
            misses.map(|(count, cause)| format!("note: {count} of the scored clicks fell {cause}"));
        notes.chain(self.warnings.iter().map(|text| format!("warning: {text}")))
    }

    pub(super) fn to_json(&self) -> Value {
        let (ratio, margin) = self.ratio().unzip();
        let mut json = json!({
            "clicks": self.clicks, "scored": self.scored, "items": self.items, "k": self.k,
            "ratio": ratio, "margin": margin,
        });
        for (key, _, score, [hit_rate, mrr]) in self.rows() {
            json[key] = json!({"hits": score.hits, "hit_rate": hit_rate, "mrr": mrr, "items_shown": score.shown.len()});
        }
        json["best_popular"]["half_life"] = self.best_half_life().into();
        json
    }

    pub(super) fn describe(&self) -> String {
        let rows = self.rows().map(|(_, label, score, [hit_rate, mrr])| {
            [
                label,
                format!("{:.2}%", 100.0 * hit_rate),
                format!("{mrr:.4}"),
                score.shown.len().to_string(),
            ]
        });
        let columns = [
            ("", Align::Left),
            ("hit rate", Align::Right),
            ("MRR", Align::Right),
            ("items shown", Align::Right),
        ];
        let mut text = format!(
            "scored {} of {}, with pages of {} from {}\n{}",
            self.scored,
            print::counted(self.clicks, "click"),
            self.k,
            print::counted(self.items as u64, "item"),
            print::table(columns, &rows),
        );
        if let Some((ratio, margin)) = self.ratio() {
            text += &format!(
                "\nthe feed has {ratio:.3} ± {margin:.3} times the hits of the most popular"
            );
        }
        text
    }
}
