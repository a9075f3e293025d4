//! Finding a catalog's items by their words, or by their clicks.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::Feeds;
use crate::error::Result;
use crate::feeds::model::learning::item_counts::CLICKS;
use crate::feeds::model::{HeldItem, IdMap, Item};
use crate::limits::{self, check_name};
use crate::support::sync::compute;

const MOST_FOUND: usize = 100;

impl Feeds {
    /// The most clicked items, with their clicks: of those that hold the words, or of all that have any.
    pub(crate) async fn find_items(
        &self,
        name: &str,
        words: Option<&str>,
        limit: usize,
    ) -> Result<Vec<(Arc<HeldItem>, f64)>> {
        limits::check_count("limit", limit, MOST_FOUND)?;
        let catalog = self.catalogs.get(name).await?;
        let evidence = self
            .learned
            .get(name, Duration::from_secs(1), None)
            .await?
            .evidence
            .clone();
        let Some(words) = words.map(str::trim).filter(|words| !words.is_empty()) else {
            let evidence = evidence.read();
            let found = evidence
                .chart(CLICKS)
                .filter_map(|(id, clicks)| Some((catalog.find(id)?.clone(), clicks)));
            return Ok(found.take(limit).collect());
        };
        check_name("search", words)?;
        let words = words.to_lowercase();
        let search = move || {
            let clicks: IdMap<f64> = evidence.read().chart(CLICKS).collect();
            let mut best = BTreeMap::new();
            catalog.for_each(|id, item| {
                if holds(item, &words) {
                    let clicks = clicks.get(&id).copied().unwrap_or(0.0);
                    best.insert(
                        (Reverse(clicks.to_bits()), &item.id),
                        (item.clone(), clicks),
                    );
                }
                if best.len() > limit {
                    best.pop_last();
                }
            });
            best.into_values().collect()
        };
        compute(usize::MAX, search).await
    }
}

fn holds(item: &Item, words: &str) -> bool {
    let text = item.details().text.as_ref().map(|text| text.as_str());
    let texts = [
        Some(&*item.id),
        text,
        item.data.as_ref().map(|json| json.get()),
    ];
    let texts = texts.map(|text| text.unwrap_or_default().to_lowercase());
    words
        .split_whitespace()
        .all(|word| texts.iter().any(|text| text.contains(word)))
}
