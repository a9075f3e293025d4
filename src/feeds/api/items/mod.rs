//! Items, as answers and exports show them.

mod reports;
mod requests;

use std::borrow::Cow;

pub(crate) use requests::{ItemPatch, NewItem};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;

use crate::api::json::present;
use crate::error::{Error, Result};
use crate::feeds::model::{Attributes, Item, ItemDetails, ItemText, Why};
use crate::time::format_time;
use crate::time::json::Time;

/// Something that a feed can show.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema), schema(as = Item))]
pub(crate) struct ItemJson<'a> {
    #[cfg_attr(feature = "server", schema(value_type = String))]
    id: Cow<'a, str>,
    /// The bin of a distribution that gives it its category weight.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>))]
    category: Option<Cow<'a, str>>,
    /// In place of `category`.
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    #[cfg_attr(feature = "server", schema(value_type = Vec<String>, required = false))]
    categories: Cow<'a, [String]>,
    /// Its weight: finite and not negative. At 0 it is never drawn.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = f64, required = true))]
    score: Option<f64>,
    /// Any JSON, handed back untouched.
    #[serde(
        default,
        deserialize_with = "present",
        skip_serializing_if = "Option::is_none"
    )]
    #[cfg_attr(feature = "server", schema(value_type = Value, required = false))]
    data: Option<Cow<'a, RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<HashMap<String, Value>>))]
    attributes: Option<Cow<'a, RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "rfc3339")]
    published: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "rfc3339")]
    expires: Option<Time>,
    /// Words that describe it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>))]
    text: Option<Cow<'a, str>>,
    /// Only in a feed that was asked to explain itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub why: Option<Why>,
}

fn rfc3339<S: Serializer>(time: &Option<Time>, out: S) -> Result<S::Ok, S::Error> {
    time.map(|time| format_time(time.0)).serialize(out)
}

impl<'a> ItemJson<'a> {
    pub(crate) fn of(item: &'a Item) -> Self {
        let details = item.details();
        let attributes = details.attributes.as_ref().map(Attributes::json);
        Self {
            category: item.category.as_deref().map(Cow::Borrowed),
            categories: Cow::Borrowed(&details.categories),
            score: Some(item.score),
            data: item.data.as_deref().map(Cow::Borrowed),
            attributes: attributes.map(Cow::Borrowed),
            published: details.published.map(Time),
            expires: details.expires.map(Time),
            text: details.text.as_ref().map(|text| text.as_str().into()),
            ..Self::id_of(item)
        }
    }

    /// For `fields=id`.
    pub(crate) fn id_of(item: &'a Item) -> Self {
        Self {
            id: Cow::Borrowed(&item.id),
            category: None,
            categories: Cow::Borrowed(&[]),
            score: None,
            data: None,
            attributes: None,
            published: None,
            expires: None,
            text: None,
            why: None,
        }
    }

    pub(crate) fn into_item(self) -> Result<Item> {
        let attributes = self
            .attributes
            .map(|json| Attributes::parse(json.get().as_bytes()));
        Ok(Item {
            id: self.id.into_owned(),
            category: self.category.map(Cow::into_owned),
            score: self
                .score
                .ok_or_else(|| Error::invalid("missing field `score`"))?,
            data: self.data.map(Cow::into_owned),
            details: boxed(ItemDetails {
                categories: self.categories.into_owned(),
                attributes: attributes.transpose()?,
                published: self.published.map(|time| time.0),
                expires: self.expires.map(|time| time.0),
                text: self.text.map(ItemText::new),
            }),
        })
    }
}

impl Serialize for Item {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        ItemJson::of(self).serialize(out)
    }
}

impl<'de> Deserialize<'de> for Item {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        ItemJson::deserialize(input)?
            .into_item()
            .map_err(de::Error::custom)
    }
}

schema_of!(Item => ItemJson<'static>);

fn boxed(details: ItemDetails) -> Option<Box<ItemDetails>> {
    (!details.is_empty()).then(|| Box::new(details))
}
