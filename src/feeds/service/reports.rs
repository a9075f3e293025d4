//! What is held on one item, or on one viewer.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Feeds;
use crate::error::{Error, Result, quoted};
use crate::feeds::model::learning::item_counts::{CLICKS, SHOWN};
use crate::feeds::model::learning::{Click, Clock, Profile, Taste};
use crate::feeds::model::{Fingerprint, Item};
use crate::feeds::store::no_item;
use crate::feeds::store::viewers::Serving;
use crate::limits::{MIB, check_name};
use crate::support::memory::Reservation;
use crate::time::json::rfc3339;

/// Enough for a viewer's profiles in as many catalogs as are kept, and for their JSON.
const PROFILES_BYTES: usize = 8 * MIB;

/// An item, with what has been learned of it. The counts hold at the catalog's latest click, as those of
/// its feeds do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ItemReport {
    /// The item.
    pub item: Item,
    /// Whether it is kept out of every feed.
    pub blocked: bool,
    /// Everyone's clicks on it.
    pub clicks: f64,
    /// Their part of the clicks on all items.
    pub share: f64,
    /// The times that feeds have shown it, which fade as its clicks do.
    pub shown: f64,
    /// The sum of all that was counted for `related`, with the items that have dropped out of it.
    pub related_total: f64,
    /// The items of the catalog that are linked with it, the highest count first.
    pub related: Vec<RelatedItem>,
}

/// An item that viewers clicked shortly before or after another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct RelatedItem {
    /// Its id.
    pub id: String,
    /// The decayed count of such clicks.
    pub count: f64,
    /// Whether it is kept out of every feed.
    pub blocked: bool,
}

/// All that is held on a viewer for one catalog. Each list but `taste` has its oldest entry first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct ViewerReport {
    /// The catalog's name.
    pub catalog: String,
    /// What they clicked.
    pub clicked: Vec<TimedItem>,
    /// The ids that they disliked.
    pub disliked: Vec<String>,
    /// What they muted.
    pub muted: Vec<Muted>,
    /// Their clicks and dislikes by category, that with the most evidence first.
    pub taste: Vec<Taste>,
    /// The Unix time to which the counts in `taste` are decayed.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    pub taste_as_of: f64,
    /// What they were served lately.
    pub served: Vec<TimedItem>,
}

/// An item that a viewer clicked or was served.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct TimedItem {
    /// Its id.
    pub item: String,
    /// When, in Unix seconds.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    pub at: f64,
}

/// A value of an attribute that a viewer has muted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Muted {
    /// The attribute's name.
    pub attribute: String,
    /// The value, as text.
    pub value: String,
}

impl ViewerReport {
    fn of(catalog: String, profile: Profile) -> Self {
        let clicked = |Click { item, at, .. }| TimedItem { item, at };
        let muted = |(attribute, value)| Muted { attribute, value };
        Self {
            catalog,
            clicked: profile
                .clicked
                .into_iter()
                .filter(|click| !click.is_raise)
                .map(clicked)
                .collect(),
            disliked: profile.disliked,
            muted: profile.muted.into_iter().map(muted).collect(),
            taste: profile.taste,
            taste_as_of: profile.as_of,
            served: Vec::new(),
        }
    }
}

impl Feeds {
    pub(crate) async fn item(&self, catalog: &str, id: &str) -> Result<ItemReport> {
        check_name("id", id)?;
        let cached = self.catalogs.get(catalog).await?;
        let fingerprint = Fingerprint::of(id);
        let memory = self.memory.reservation();
        let found = self.store.load_item(catalog, id, &memory).await?;
        drop(memory);
        let rules = self.rules.get(catalog, Duration::ZERO).await?;
        let mut report = ItemReport {
            item: found.ok_or_else(|| no_item(catalog, id))?.0,
            blocked: rules.blocks.contains(&fingerprint),
            clicks: 0.0,
            share: 0.0,
            shown: 0.0,
            related_total: 0.0,
            related: Vec::new(),
        };
        self.flush(catalog).await;
        // This converts what an earlier release has learned.
        self.learned.get(catalog, Duration::MAX, None).await?;
        if let Some((state, counts, related)) = self.store.learned_of(catalog, fingerprint).await? {
            let exponent = |clock| state.clocks.exponent(clock, state.latest);
            let [own, all] =
                counts.map(|counts| counts.relative_to(exponent(Clock::Popularity)).counts);
            (report.clicks, report.shown) = (own[CLICKS], own[SHOWN]);
            report.share = (own[CLICKS] / all[CLICKS].max(f64::MIN_POSITIVE)).min(1.0);
            report.related_total = related.total_at(exponent(Clock::Related));
            let counts = related.counts_at(exponent(Clock::Related));
            let in_catalog = |(id, count)| {
                let blocked = rules.blocks.contains(&id);
                let id = cached.find(id)?.id.clone();
                Some(RelatedItem { id, count, blocked })
            };
            report.related = counts.filter_map(in_catalog).collect();
            report
                .related
                .sort_by(|a, b| b.count.total_cmp(&a.count).then(a.id.cmp(&b.id)));
        }
        Ok(report)
    }

    pub(crate) async fn viewer(&self, viewer: &str) -> Result<Vec<ViewerReport>> {
        self.viewer_within(viewer, &self.memory.reservation()).await
    }

    pub(crate) async fn viewer_within(
        &self,
        viewer: &str,
        memory: &Reservation,
    ) -> Result<Vec<ViewerReport>> {
        check_name("viewer", viewer)?;
        memory.grow(PROFILES_BYTES)?;
        let mut reports: BTreeMap<String, ViewerReport> = BTreeMap::new();
        for stored in self.store.profiles(viewer).await? {
            let report = ViewerReport::of(stored.catalog.clone(), stored.profile);
            reports.insert(stored.catalog, report);
        }
        for Serving {
            catalog, item, at, ..
        } in self.store.servings(viewer, memory).await?
        {
            let new = |catalog: &String| ViewerReport::of(catalog.clone(), Profile::default());
            let report = reports.entry(catalog).or_insert_with_key(new);
            report.served.push(TimedItem { item, at });
        }
        if reports.is_empty() {
            return Err(Error::not_found(format!(
                "nothing is held on the viewer {}",
                quoted(viewer)
            )));
        }
        Ok(reports.into_values().collect())
    }
}
