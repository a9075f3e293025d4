//! What a catalog is to count for one click.

use serde::{Deserialize, Serialize};

use super::{Clock, Stamp, constants};
use crate::feeds::model::Fingerprint;

/// One click of a viewer.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Click {
    /// The item's id.
    pub item: String,
    /// The Unix time.
    pub at: f64,
    /// [`EventContext::tag`](super::EventContext::tag).
    pub tag: u32,
    /// What the catalog counted for it. That is 0 if they came back to the item within a half-life.
    pub by: f64,
    /// Whether it only raised an earlier click, as a purchase does a view.
    pub is_raise: bool,
}

/// Names one of a catalog's lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ListId {
    /// The items that were clicked close to one item, by the same viewers.
    #[serde(rename = "item")]
    Related(Fingerprint),
    /// The items that one segment clicked.
    Segment(Fingerprint),
    /// The categories that everyone clicked.
    Categories,
}

impl ListId {
    pub(crate) fn capacity(self) -> usize {
        match self {
            Self::Related(_) => 64,
            Self::Segment(_) | Self::Categories => 256,
        }
    }

    pub(crate) fn clock(self) -> Clock {
        match self {
            Self::Related(_) => Clock::Related,
            Self::Segment(_) | Self::Categories => Clock::Popularity,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ClickUpdate {
    pub item: Fingerprint,
    /// What its popularity gains.
    pub by: f64,
    pub at: f64,
    /// Lists, each with an entry and what that gains.
    pub additions: Vec<(ListId, Fingerprint, f64)>,
    /// Whether the viewer chose the item afresh, so that the ranker can learn from it.
    pub is_choice: bool,
    /// The page that the click came from.
    pub credit: Option<Stamp>,
}

impl ClickUpdate {
    /// `earlier` has the same viewer's clicks before this one, oldest first.
    pub(super) fn of_click(
        click: &Click,
        segment: Option<&str>,
        categories: &[String],
        earlier: &[Click],
    ) -> Self {
        let (item, by) = (Fingerprint::of(&click.item), click.by);
        let each = by / categories.len().max(1) as f64;
        let category = |name: &String| (ListId::Categories, Fingerprint::of_category(name), each);
        let mut additions: Vec<_> = categories.iter().map(category).collect();
        additions.extend(segment.map(|name| (ListId::Segment(Fingerprint::of(name)), item, by)));

        // Links fade slowly, so a viewer who keeps returning to an item would soon own its list.
        let first = earlier.iter().position(|other| other.item == click.item);
        let before = match first {
            Some(first)
                if click.is_raise && click.at - earlier[first].at < constants::VISIT_SECONDS =>
            {
                &earlier[..first]
            }
            Some(_) => &[],
            None => earlier,
        };
        let others = before.iter().rev().filter(|other| !other.is_raise);
        for (index, other) in others.take(constants::LINKED_CLICKS).enumerate() {
            let (onward, back) = link(index);
            let other = Fingerprint::of(&other.item);
            additions.push((ListId::Related(other), item, by * onward));
            additions.push((ListId::Related(item), other, by * back));
        }
        additions.retain(|(_, _, amount)| *amount > 0.0);
        let at = click.at;
        Self {
            item,
            by,
            at,
            additions,
            is_choice: !click.is_raise,
            credit: None,
        }
    }

    /// For a click that counts for nothing but the page that it came from.
    pub(crate) fn of_credit(item: Fingerprint, at: f64) -> Self {
        Self {
            item,
            by: 0.0,
            at,
            additions: Vec::new(),
            is_choice: false,
            credit: None,
        }
    }
}

/// What a click adds for an earlier one of the same viewer: to the list of the earlier item, and
/// to that of its own. `index` is 0 for the click just before.
fn link(index: usize) -> (f64, f64) {
    let onward = constants::RECENCY.powi(index as i32);
    (onward, constants::BACKWARD * onward)
}
