//! Items: as requests give and change them, and as answers show them.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::parse_object;
use super::values::{Text, Time, present};
use crate::error::{Error, Result};
use crate::feed::{Attributes, Item, ItemDetails, Why};
use crate::service::{ItemReport, RelatedItem};
use crate::time::format_time;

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
}

impl NewItem<'_> {
    pub(crate) fn into_item(self) -> Result<Item> {
        let mut item = Item {
            id: self.id.0.into_owned(),
            category: self.category.map(|text| text.0.into_owned()),
            score: self.score.unwrap_or(1.0),
            data: self.data,
            details: boxed(ItemDetails {
                categories: Vec::new(),
                attributes: self.attributes.map_or(Ok(None), parse_attributes)?,
                published: self.published.map(|time| time.0),
                expires: self.expires.map(|time| time.0),
            }),
        };
        if let Some(categories) = self.categories.filter(|names| !names.is_empty()) {
            item = item.categories(categories.into_iter().map(|text| text.0));
        }
        item.check().map(|()| item)
    }
}

fn boxed(details: ItemDetails) -> Option<Box<ItemDetails>> {
    (!details.is_empty()).then(|| Box::new(details))
}

/// They are left as JSON until now, so that an import does not hold a map for each of its items.
fn parse_attributes(json: &RawValue) -> Result<Option<Attributes>> {
    attributes_of(parse_object(json.get()).map_err(|error| error.at("attributes"))?)
}

fn attributes_of(mut json: Map<String, Value>) -> Result<Option<Attributes>> {
    json.retain(|_, value| !value.is_null());
    (!json.is_empty())
        .then(|| Attributes::new(&json.into()))
        .transpose()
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
        for (time, change) in [
            (&mut details.published, self.published),
            (&mut details.expires, self.expires),
        ] {
            *time = change.map_or(*time, |change| change.map(|time| time.0));
        }
        item.details = boxed(details);
        Ok(())
    }
}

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
        Self {
            category: item.category.as_deref().map(Cow::Borrowed),
            categories: Cow::Borrowed(&details.categories),
            score: Some(item.score),
            data: item.data.as_deref().map(Cow::Borrowed),
            attributes: (details.attributes.as_ref())
                .map(|attributes| Cow::Borrowed(attributes.json())),
            published: details.published.map(Time),
            expires: details.expires.map(Time),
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
            why: None,
        }
    }

    pub(crate) fn into_item(self) -> Result<Item> {
        let attributes = (self.attributes).map(|json| Attributes::parse(json.get().as_bytes()));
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

/// The counts are decayed to the present.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
struct Learned {
    /// Everyone's clicks on the item.
    clicks: f64,
    /// Their part of the clicks on all items.
    share: f64,
    /// Highest first.
    related: Vec<RelatedItem>,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(remote = "RelatedItem")]
struct RelatedItemJson {
    id: String,
    count: f64,
}

json_form!(RelatedItem => RelatedItemJson);

impl Serialize for ItemReport {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let learned = Learned {
            clicks: self.clicks,
            share: self.share,
            related: self.related.clone(),
        };
        let (item, blocked) = (&self.item, self.blocked);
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
            related: learned.related,
        })
    }
}

schema_of!(ItemReport => ItemReportJson<'static>);
