//! A feed as it is answered: its items, why they are there, and what the caller should know.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::learning::PageId;
use super::{Catalog, HeldItem, Item};
use crate::error::quoted;

/// Items drawn from a catalog.
#[derive(Clone)]
pub struct Feed {
    pub(crate) items: Vec<Arc<HeldItem>>,
    pub(crate) remaining: usize,
    pub(crate) reasons: Vec<Why>,
    pub(crate) warnings: Vec<Warning>,
    /// Present if its items count as shown.
    pub(crate) page: Option<PageId>,
    /// In a learned feed, how good a chance each item has of a click, whatever its merit.
    pub(crate) exposures: Vec<f64>,
    /// Whether the catalog has allowed for the memory of its items' encoded forms.
    keeps_encodings: bool,
}

/// Why an item is in a feed. Its weight is the sum of its sources, times `taste`, times `age`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Why {
    /// How it got its slot.
    pub chosen: Chosen,
    /// What did most to put it there, in words.
    pub reason: Reason,
    /// Its weight, before that is raised to the power `focus`.
    pub weight: f64,
    /// What each source gave.
    pub sources: Sources,
    /// The factor for its categories: from the viewer's taste and the words of their clicks, or from `distribution` or `weights`.
    pub taste: f64,
    /// The factor from `age_half_life`.
    pub age: f64,
}

/// What each source gave to an item's weight.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Sources {
    /// What it has without any click, from its score.
    pub score: f64,
    /// From everyone's clicks on it.
    pub popularity: f64,
    /// From the segment's clicks on it.
    pub segment: f64,
    /// From those who clicked what this viewer did, or the item of `related_to`.
    pub related: f64,
}

/// How an item got its slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Chosen {
    /// It was drawn by its weight.
    Draw,
    /// It was among the heaviest.
    Top,
    /// The slot was kept for an item with little evidence.
    Explore,
    /// It was pinned there.
    Pin,
    /// The unseen items had run out.
    Recycle,
}

/// What did most to put an item in a feed. It is shown, and spelled in JSON, as a phrase.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
#[allow(missing_docs, reason = "each has its phrase")]
pub enum Reason {
    #[serde(rename = "its score")]
    Score,
    #[serde(rename = "the weight of its category")]
    Category,
    #[serde(rename = "popular now")]
    Popular,
    #[serde(rename = "often clicked when it is shown")]
    ClickedWhenShown,
    #[serde(rename = "popular in this segment")]
    Segment,
    #[serde(rename = "people with the same recent clicks chose it")]
    Related,
    #[serde(rename = "people clicked it along with that item")]
    ClickedNext,
    #[serde(rename = "worded like that item")]
    AlikeThatItem,
    #[serde(rename = "worded like what this viewer clicked")]
    Alike,
    #[serde(rename = "in a category that this viewer likes")]
    Taste,
    #[serde(rename = "this viewer comes back to it")]
    ClickedBefore,
    #[serde(rename = "on trial, since little is known of it")]
    Trial,
    #[serde(rename = "pinned")]
    Pinned,
    #[serde(rename = "shown again, since the unseen items ran out")]
    Recycled,
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// Something about a request that is probably not what its caller meant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Warning {
    /// Stable, for programs: `missing_distribution`, `no_shared_category`, `unknown_attribute`,
    /// `unknown_items`, `pin_skipped`, `no_related_items` or `ran_out`.
    #[cfg_attr(feature = "server", schema(example = "unknown_attribute"))]
    pub code: String,
    /// For people.
    pub message: String,
}

impl Warning {
    /// The message is `what`, the name in quotes, and then `problem`.
    pub(crate) fn about(code: &str, what: &str, name: &str, problem: &str) -> Self {
        Self {
            code: code.to_owned(),
            message: format!("{what} {} {problem}", quoted(name)),
        }
    }
}

impl Feed {
    pub(crate) fn new(catalog: &Catalog, items: Vec<Arc<HeldItem>>, remaining: usize) -> Self {
        Self {
            items,
            remaining,
            reasons: Vec::new(),
            warnings: Vec::new(),
            page: None,
            exposures: Vec::new(),
            keeps_encodings: catalog.keeps_encodings(),
        }
    }

    /// The items, in draw order.
    pub fn items(&self) -> impl ExactSizeIterator<Item = &Item> {
        self.items.iter().map(|item| &***item)
    }

    /// How many other items have a positive weight and are neither excluded nor already seen.
    pub fn remaining(&self) -> usize {
        self.remaining
    }

    /// Why each item is there, in their order. It is empty unless the feed was to be explained.
    pub fn reasons(&self) -> &[Why] {
        &self.reasons
    }

    /// What was probably not meant by the request.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The id to give with a click on one of its items. There is none under `record(false)`.
    pub fn page(&self) -> Option<String> {
        self.page.as_ref().map(PageId::to_string)
    }

    /// Keeps only the items that pass a test, with their reasons. The test also gets their indexes.
    pub(crate) fn retain(&mut self, keep: impl Fn(usize, &Item) -> bool) {
        let items = self.items().enumerate();
        let kept: Vec<bool> = items.map(|(index, item)| keep(index, item)).collect();
        let mut for_items = kept.iter();
        let mut for_reasons = kept.iter();
        self.items.retain(|_| for_items.next() == Some(&true));
        self.reasons.retain(|_| for_reasons.next() == Some(&true));
    }

    pub(crate) fn truncate(&mut self, len: usize) {
        self.items.truncate(len);
        self.reasons.truncate(len);
    }

    /// Puts the items of the start of a page in front of these.
    pub(crate) fn prepend(&mut self, start: Self) {
        self.items.splice(..0, start.items);
        self.reasons.splice(..0, start.reasons);
    }

    /// Each item passed through `encode`, or `None` if the catalog has no room to keep the results.
    /// Later feeds share those, so every caller must pass the same function.
    pub(crate) fn encoded_items(&self, encode: fn(&Item) -> Vec<u8>) -> Option<Vec<&[u8]>> {
        let encoded = self.items.iter().map(|item| item.encoded(encode));
        self.keeps_encodings.then(|| encoded.collect())?
    }
}

impl fmt::Debug for Feed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.items()).finish()
    }
}

/// The draw works on logarithms, so it can choose an item whose weight no float can hold. Only one
/// that really has none is shown as 0.
pub(super) fn shown_weight(log: f64) -> f64 {
    match log {
        f64::NEG_INFINITY => 0.0,
        _ => log.exp().clamp(f64::MIN_POSITIVE, f64::MAX),
    }
}
