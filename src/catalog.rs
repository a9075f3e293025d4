//! Items, and a catalog of them prepared for drawing feeds.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::counts::Selection;
use crate::error::{Error, Result, quoted};
use crate::limits::check_name;
use crate::sampling::Pool;
use crate::wire::Text;

/// Something that a feed can show.
///
/// ```
/// let video = forgettable::Item::new("v1").category("music").score(12.5);
/// assert_eq!(video.id, "v1");
/// ```
#[derive(Clone, Debug, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Item {
    /// What tells it from the other items of its catalog.
    pub id: String,
    /// The bin of a distribution that gives it its category weight.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub category: Option<String>,
    /// Its weight: finite and not negative. At 0 it is never drawn.
    pub score: f64,
    /// Any JSON, handed back untouched.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Value, required = false)]
    pub data: Option<Box<RawValue>>,
}

/// An item as a request gives it.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewItem<'a> {
    #[serde(borrow)]
    id: Text<'a>,
    #[serde(borrow)]
    category: Option<Text<'a>>,
    /// 1 if left out. At 0 the item is never drawn.
    #[schema(minimum = 0)]
    score: Option<f64>,
    /// Any JSON, handed back untouched.
    #[serde(default, deserialize_with = "crate::wire::present")]
    #[schema(value_type = Value, required = false)]
    data: Option<Box<RawValue>>,
}

impl NewItem<'_> {
    pub(crate) fn into_item(self) -> Result<Item> {
        let item = Item {
            id: self.id.0.into_owned(),
            category: self.category.map(|text| Cow::into_owned(text.0)),
            score: self.score.unwrap_or(1.0),
            data: self.data,
        };
        item.check().map(|()| item)
    }
}

impl Item {
    /// An item with a score of 1, no category and no data.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            category: None,
            score: 1.0,
            data: None,
        }
    }

    /// Sets its category.
    #[must_use]
    pub fn category(mut self, category: impl Into<String>) -> Self {
        self.category = Some(category.into());
        self
    }

    /// Sets its score.
    #[must_use]
    pub fn score(mut self, score: f64) -> Self {
        self.score = score;
        self
    }

    /// Sets its data; `serde_json::value::to_raw_value` makes that of any serializable value.
    #[must_use]
    pub fn data(mut self, json: Box<RawValue>) -> Self {
        self.data = Some(json);
        self
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_name("id", &self.id)?;
        if let Some(category) = &self.category {
            check_name("category", category)?;
        }
        check_weight(|| format!("the score of {}", quoted(&self.id)), self.score)
    }
}

pub(crate) fn check_weight(what: impl FnOnce() -> String, weight: f64) -> Result<()> {
    if (0.0..=f64::MAX).contains(&weight) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "{} is {weight:?}; it must be finite and not negative",
        what()
    )))
}

/// Sorts by id, and of those with one id keeps the first with the highest score.
pub(crate) fn distinct(mut items: Vec<Item>) -> Vec<Item> {
    items.sort_by(|a, b| a.id.cmp(&b.id).then(b.score.total_cmp(&a.score)));
    items.dedup_by(|later, first| later.id == first.id);
    items
}

/// What a catalog holds.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct CatalogSummary {
    /// Its name.
    pub name: String,
    /// How many items it has.
    pub items: usize,
    /// Its categories, that with the most items first.
    pub categories: Vec<CategorySummary>,
}

/// What one category of a catalog holds.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct CategorySummary {
    /// Its name; none for the items that have no category.
    pub category: Option<String>,
    /// How many items it has.
    pub items: usize,
    /// The sum of their scores.
    pub score: f64,
}

/// A catalog in memory. Its order depends only on its contents, as seeded draws need.
#[derive(Debug)]
pub(crate) struct Catalog {
    /// In order of id.
    pub items: Vec<Item>,
    /// The pool's groups: the categories in order, then one for items that have none, if any do.
    pub groups: Vec<CategorySummary>,
    /// The named categories, as bins to read from a distribution.
    pub categories: Selection,
    pub pool: Pool,
}

impl Catalog {
    pub(crate) fn new(items: Vec<Item>) -> Result<Self> {
        let items = distinct(items);
        let named: std::collections::BTreeSet<&String> = items
            .iter()
            .filter_map(|item| item.category.as_ref())
            .collect();
        let named: Vec<String> = named.into_iter().cloned().collect();
        let group_of = |item: &Item| match &item.category {
            Some(category) => named.partition_point(|other| other < category),
            None => named.len(),
        };
        let unnamed = items.iter().any(|item| item.category.is_none());
        let mut groups: Vec<CategorySummary> = (named.iter().cloned().map(Some))
            .chain(unnamed.then_some(None))
            .map(|category| CategorySummary {
                category,
                items: 0,
                score: 0.0,
            })
            .collect();
        let group_count = groups.len();
        let weights = items.iter().map(|item| {
            let group = group_of(item);
            groups[group].items += 1;
            groups[group].score = (groups[group].score + item.score).min(f64::MAX);
            (group, item.score)
        });
        let pool = Pool::grouped(weights, group_count);
        Ok(Self {
            pool: pool.map_err(|error| Error::invalid(error.to_string()))?,
            categories: Selection {
                top: Some(0),
                named,
            },
            groups,
            items,
        })
    }

    pub(crate) fn place_of(&self, id: &str) -> Option<usize> {
        self.items
            .binary_search_by(|item| item.id.as_str().cmp(id))
            .ok()
    }

    pub(crate) fn summary(&self, name: &str) -> CatalogSummary {
        let mut categories = self.groups.clone();
        categories.sort_by_key(|category| std::cmp::Reverse(category.items));
        CatalogSummary {
            name: name.to_owned(),
            items: self.items.len(),
            categories,
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let block = |bytes: usize| bytes.next_multiple_of(16);
        let item_bytes = |item: &Item| {
            let category = item.category.as_ref().map_or(0, String::len);
            let data = item.data.as_ref().map_or(0, |json| json.get().len());
            size_of::<Item>() + block(item.id.len()) + block(category) + block(data)
        };
        let names = self
            .categories
            .named
            .iter()
            .map(|name| 64 + 2 * block(name.len()));
        self.items
            .iter()
            .map(item_bytes)
            .chain(names)
            .sum::<usize>()
            + self.pool.heap_bytes()
    }
}
