//! Finding a catalog's items by their words, or by their clicks.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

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
    let own = format!("{} {}", item.id, text.unwrap_or_default()).to_lowercase();
    let mut missing = words.split_whitespace().filter(|word| !own.contains(word));
    let json = item.data.as_ref().map_or("", |json| json.get());
    let raw = json.to_lowercase();
    // Parsing is slow, and unless the JSON has escapes it finds no word that the raw text lacks.
    if !raw.contains('\\') && !missing.clone().all(|word| raw.contains(word)) {
        return false;
    }
    let data = serde_json::from_str(json).unwrap_or_default();
    missing.all(|word| has_in_values(&data, word))
}

fn has_in_values(data: &Value, word: &str) -> bool {
    match data {
        Value::Object(fields) => fields.values().any(|value| has_in_values(value, word)),
        Value::Array(values) => values.iter().any(|value| has_in_values(value, word)),
        Value::String(text) => text.to_lowercase().contains(word),
        Value::Number(number) => number.to_string().contains(word),
        Value::Bool(_) | Value::Null => false,
    }
}
