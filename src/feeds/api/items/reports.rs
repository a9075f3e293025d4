//! An item with what has been learned of it.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;

use crate::feeds::model::Item;
use crate::feeds::service::{ItemReport, RelatedItem};

/// An item, with what has been learned of it.
#[derive(Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
struct ItemReportJson<'a> {
    #[serde(flatten)]
    item: &'a Item,
    #[serde(flatten)]
    notes: ItemNotes,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
struct ItemNotes {
    /// Whether it is kept out of every feed.
    blocked: bool,
    learned: Learned,
}

/// The counts hold at the catalog's latest click.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
struct Learned {
    /// Everyone's clicks on the item.
    clicks: f64,
    /// Their part of the clicks on all items.
    share: f64,
    /// The times that feeds have shown it, which fade as its clicks do.
    shown: f64,
    /// The sum of all that was counted for `related`, with the items that have dropped out of it.
    related_total: f64,
    /// Highest first.
    related: Vec<RelatedItem>,
}

impl Serialize for ItemReport {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let learned = Learned {
            clicks: self.clicks,
            share: self.share,
            shown: self.shown,
            related_total: self.related_total,
            related: self.related.clone(),
        };
        let item = &self.item;
        let blocked = self.blocked;
        let notes = ItemNotes { blocked, learned };
        ItemReportJson { item, notes }.serialize(out)
    }
}

impl<'de> Deserialize<'de> for ItemReport {
    /// The object is read twice, because serde cannot keep the JSON of `data` through a `flatten`.
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(input)?;
        let ItemNotes { blocked, learned } =
            serde_json::from_str(json.get()).map_err(de::Error::custom)?;
        Ok(Self {
            item: serde_json::from_str(json.get()).map_err(de::Error::custom)?,
            blocked,
            clicks: learned.clicks,
            share: learned.share,
            shown: learned.shown,
            related_total: learned.related_total,
            related: learned.related,
        })
    }
}

schema_of!(ItemReport => ItemReportJson<'static>);
