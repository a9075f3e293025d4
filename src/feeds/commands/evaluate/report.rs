//! What `evaluate` counts, and how it prints that.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde_json::{Value, json};

use super::baselines::ItemIndex;
use crate::console::print::{self, Align};

/// How one way of choosing items has done.
#[derive(Default)]
struct Score {
    hits: u64,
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
    /// Those on an item that the same viewer had clicked before, which nothing can hit either.
    pub repeats: u64,
    /// What the feeds have warned of.
    pub warnings: BTreeSet<String>,
    /// The feed, the popular list and the uniform draw.
    scores: [Score; 3],
    /// The clicks that only one of the feed and the popular list had.
    disagreements: u64,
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

    /// Takes what the feed, the popular list and the uniform draw offered before a click.
    pub(super) fn add(&mut self, clicked: Option<ItemIndex>, pages: [Vec<ItemIndex>; 3]) {
        let hits = pages
            .each_ref()
            .map(|page| clicked.is_some_and(|item| page.contains(&item)));
        for ((score, page), hit) in self.scores.iter_mut().zip(pages).zip(hits) {
            score.hits += u64::from(hit);
            score.shown.extend(page);
        }
        self.scored += 1;
        self.outside_catalog += u64::from(clicked.is_none());
        self.disagreements += u64::from(hits[0] != hits[1]);
    }

    fn hit_rate(&self, score: &Score) -> f64 {
        score.hits as f64 / self.scored.max(1) as f64
    }

    /// The feed's hits over the popular list's, and two standard errors of that. Both are scored on
    /// the same clicks, so only those on which they disagree add noise.
    fn ratio(&self) -> Option<(f64, f64)> {
        let [feed, popular, _] = self.scores.each_ref().map(|score| score.hits as f64);
        let ratio = feed / popular;
        let variance = ratio * self.disagreements as f64 / (popular * popular);
        (popular > 0.0).then(|| (ratio, 2.0 * variance.sqrt()))
    }

    /// What may explain a poor result.
    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let misses = [
            (
                self.outside_catalog,
                "on an item that is not in the catalog",
            ),
            (
                self.repeats,
                "on an item that the viewer had clicked before",
            ),
        ];
        let misses = misses.into_iter().filter(|(count, _)| *count > 0);
        let notes = misses.map(|(count, cause)| {
            format!("note: {count} of the scored clicks fell {cause}, where no list can hit")
        });
        notes.chain(self.warnings.iter().map(|text| format!("warning: {text}")))
    }

    pub(super) fn to_json(&self) -> Value {
        let [feed, popular, uniform] = self.scores.each_ref().map(|score| {
            json!({ "hits": score.hits, "hit_rate": self.hit_rate(score), "items_shown": score.shown.len() })
        });
        let (ratio, margin) = self.ratio().unzip();
        json!({
            "clicks": self.clicks, "scored": self.scored, "items": self.items, "k": self.k,
            "feed": feed, "popular": popular, "uniform": uniform,
            "ratio": ratio, "margin": margin,
        })
    }

    pub(super) fn describe(&self) -> String {
        let row = |(name, score): (&str, &Score)| {
            let hit_rate = format!("{:.2}%", 100.0 * self.hit_rate(score));
            [name.to_owned(), hit_rate, score.shown.len().to_string()]
        };
        let names = ["feed", "most popular", "uniform"];
        let rows: Vec<_> = names.into_iter().zip(&self.scores).map(row).collect();
        let columns = [
            ("", Align::Left),
            ("hit rate", Align::Right),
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
