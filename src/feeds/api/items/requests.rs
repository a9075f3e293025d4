//! Items as requests give and change them.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::boxed;
use crate::api::json::{parse_object, present};
use crate::api::text::Text;
use crate::error::Result;
use crate::feeds::model::{Attributes, Item, ItemDetails, ItemText};
use crate::time::json::Time;

/// An item as a request gives it.
#[derive(Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct NewItem<'a> {
    #[serde(borrow)]
    id: Text<'a>,
    #[serde(borrow)]
    category: Option<Text<'a>>,
    /// Up to 32, in place of `category`.
    #[serde(borrow)]
    categories: Option<Vec<Text<'a>>>,
    /// 1 if left out. At 0 the item is never drawn.
    #[cfg_attr(feature = "server", schema(minimum = 0))]
    score: Option<f64>,
    /// Any JSON, handed back untouched.
    #[serde(default, deserialize_with = "present")]
    #[cfg_attr(feature = "server", schema(value_type = Value, required = false))]
    data: Option<Box<RawValue>>,
    /// For filters, caps and mutes: under each name a text, a number, a boolean, or a list of those.
    #[cfg_attr(feature = "server", schema(value_type = Option<HashMap<String, Value>>))]
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
    /// It is not offered before.
    published: Option<Time>,
    /// It is not offered from then on.
    expires: Option<Time>,
    /// Words that describe it, such as its title, by which like items are found. Up to 8 KiB.
    #[serde(borrow)]
    text: Option<Text<'a>>,
}

impl NewItem<'_> {
    pub(crate) fn into_item(self) -> Result<Item> {
        let attributes = self.attributes.map(parse_attributes).transpose()?;
        let mut item = Item {
            id: self.id.0.into_owned(),
            category: self.category.map(|text| text.0.into_owned()),
            score: self.score.unwrap_or(1.0),
            data: self.data,
            details: boxed(ItemDetails {
                categories: Vec::new(),
                attributes: attributes.flatten(),
                published: self.published.map(|time| time.0),
                expires: self.expires.map(|time| time.0),
                text: self.text.map(|text| ItemText::new(text.0)),
            }),
        };
        if let Some(categories) = self.categories.filter(|names| !names.is_empty()) {
            item = item.categories(categories.into_iter().map(|text| text.0));
        }
        item.check().map(|()| item)
    }
}

/// Attributes are left as JSON until now, so that an import does not hold a map for each of its items.
fn parse_attributes(json: &RawValue) -> Result<Option<Attributes>> {
    attributes_of(parse_object(json.get()).map_err(|error| error.at("attributes"))?)
}

fn attributes_of(mut json: Map<String, Value>) -> Result<Option<Attributes>> {
    json.retain(|_, value| !value.is_null());
    if json.is_empty() {
        return Ok(None);
    }
    Attributes::new(&json.into()).map(Some)
}

/// Changes to an item. A field that is left out stays, and null removes one.
#[derive(Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct ItemPatch<'a> {
    /// Replaces `categories` too.
    #[serde(borrow, default, deserialize_with = "present")]
    category: Option<Option<Text<'a>>>,
    /// Replaces `category` too.
    #[serde(borrow, default, deserialize_with = "present")]
    categories: Option<Option<Vec<Text<'a>>>>,
    #[serde(default, deserialize_with = "present")]
    #[cfg_attr(feature = "server", schema(minimum = 0))]
    score: Option<Option<f64>>,
    /// Replaced whole.
    #[serde(default, deserialize_with = "present")]
    #[cfg_attr(feature = "server", schema(value_type = Value, required = false))]
    data: Option<Option<Box<RawValue>>>,
    /// Changes the attributes that it names, and removes those that are null.
    #[serde(default, deserialize_with = "present")]
    #[cfg_attr(feature = "server", schema(value_type = Option<HashMap<String, Value>>))]
    attributes: Option<Option<Map<String, Value>>>,
    #[serde(default, deserialize_with = "present")]
    published: Option<Option<Time>>,
    #[serde(default, deserialize_with = "present")]
    expires: Option<Option<Time>>,
    #[serde(borrow, default, deserialize_with = "present")]
    text: Option<Option<Text<'a>>>,
}

impl ItemPatch<'_> {
    pub(crate) fn apply(&self, item: &mut Item) -> Result<()> {
        let owned = |text: &Text| text.0.clone().into_owned();
        if self.category.is_some() || self.categories.is_some() {
            let categories = self.categories.iter().flatten().flatten().map(owned);
            *item = std::mem::replace(item, Item::new("")).categories(categories);
            item.category = self.category.iter().flatten().next().map(owned);
        }
        if let Some(score) = self.score {
            item.score = score.unwrap_or(1.0);
        }
        if let Some(data) = &self.data {
            item.data.clone_from(data);
        }
        let mut details = item.details().clone();
        if let Some(changes) = &self.attributes {
            let kept = details.attributes.filter(|_| changes.is_some());
            let kept = kept.and_then(|kept| serde_json::from_str(kept.json().get()).ok());
            let mut attributes: Map<String, Value> = kept.unwrap_or_default();
            attributes.extend(changes.clone().unwrap_or_default());
            details.attributes = attributes_of(attributes)?;
        }
        if let Some(published) = self.published {
            details.published = published.map(|time| time.0);
        }
        if let Some(expires) = self.expires {
            details.expires = expires.map(|time| time.0);
        }
        if let Some(text) = &self.text {
            details.text = text.as_ref().map(|text| ItemText::new(owned(text)));
        }
        item.details = boxed(details);
        Ok(())
    }
}
