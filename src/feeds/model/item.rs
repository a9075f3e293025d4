//! The things that feeds are made of.

use std::ops::Deref;
use std::sync::OnceLock;

use serde_json::value::RawValue;

use super::attributes::AttributeValue;
use super::{Attributes, Fingerprint, ItemText};
use crate::error::{Error, Result, quoted};
use crate::limits::{self, check_name, check_time};

/// Something that a feed can show.
///
/// ```
/// let video = forgettable::Item::new("v1").category("music").score(12.5);
/// assert_eq!(video.id, "v1");
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Item {
    /// What tells it from the other items of its catalog.
    pub id: String,
    /// The bin of a distribution that gives it its category weight.
    pub category: Option<String>,
    /// Its weight: finite and not negative. At 0 it is never drawn.
    pub score: f64,
    /// Any JSON, handed back untouched.
    pub data: Option<Box<RawValue>>,
    /// It is boxed so that the many items which have none stay small.
    pub(crate) details: Option<Box<ItemDetails>>,
}

/// The parts of an [`Item`] that the rules of a feed look at.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ItemDetails {
    /// Up to 32, in place of [`Item::category`]. Being in several gives no extra chances.
    pub categories: Vec<String>,
    /// For filters, caps and mutes.
    pub attributes: Option<Attributes>,
    /// The Unix time from which it is offered, and from which its age is counted.
    pub published: Option<f64>,
    /// The Unix time from which it is no longer offered.
    pub expires: Option<f64>,
    /// Words that describe it.
    pub text: Option<ItemText>,
}

static NO_DETAILS: ItemDetails = ItemDetails {
    categories: Vec::new(),
    attributes: None,
    published: None,
    expires: None,
    text: None,
};

impl ItemDetails {
    pub(crate) fn is_empty(&self) -> bool {
        !self.needs_rules() && self.attributes.is_none() && self.text.is_none()
    }

    /// Whether even a feed with no rules of its own must take these into account.
    pub(super) fn needs_rules(&self) -> bool {
        !self.categories.is_empty() || self.published.is_some() || self.expires.is_some()
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let category = |name: &String| size_of::<String>() + name.len().next_multiple_of(16);
        size_of::<Self>()
            + self.categories.iter().map(category).sum::<usize>()
            + self.attributes.as_ref().map_or(0, Attributes::heap_bytes)
            + self.text.as_ref().map_or(0, ItemText::heap_bytes)
    }

    fn check(&self) -> Result<()> {
        let categories = &self.categories;
        limits::check_repeats("categories", categories.len(), limits::ITEM_CATEGORIES)?;
        for (index, category) in categories.iter().enumerate() {
            check_name("a category", category)?;
            if categories[..index].contains(category) {
                let message = format!("the category {} is given twice", quoted(category));
                return Err(Error::invalid(message));
            }
        }
        if self
            .text
            .as_ref()
            .is_some_and(|text| text.as_str().len() > limits::ITEM_TEXT_BYTES)
        {
            return Err(Error::too_large(
                "text is over 8 KiB; only its first 48 different words count, so cut it",
            ));
        }
        check_time("published", self.published.unwrap_or(0.0))?;
        check_time("expires", self.expires.unwrap_or(0.0))?;
        match self.published.zip(self.expires) {
            Some((published, expires)) if expires < published => {
                Err(Error::invalid("expires is before published"))
            }
            _ => Ok(()),
        }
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
            details: None,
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

    /// Puts it in several categories, in place of one. A name that is repeated counts once.
    #[must_use]
    pub fn categories<C: Into<String>>(mut self, categories: impl IntoIterator<Item = C>) -> Self {
        let mut found = foldhash::HashSet::default();
        let names = categories.into_iter().map(Into::into);
        let names = names.filter(|name| found.insert(Fingerprint::of(name)));
        self.details_mut().categories = names.collect();
        self
    }

    /// Sets its attributes.
    #[must_use]
    pub fn attributes(mut self, attributes: Attributes) -> Self {
        self.details_mut().attributes = Some(attributes);
        self
    }

    /// Sets when it is published. It is not offered before.
    #[must_use]
    pub fn published(mut self, unix_seconds: f64) -> Self {
        self.details_mut().published = Some(unix_seconds);
        self
    }

    /// Sets when it expires. It is not offered from then on.
    #[must_use]
    pub fn expires(mut self, unix_seconds: f64) -> Self {
        self.details_mut().expires = Some(unix_seconds);
        self
    }

    /// Sets words that describe it, such as its title. Like items are found by them before anyone
    /// has clicked those.
    #[must_use]
    pub fn text(mut self, text: impl Into<String>) -> Self {
        self.details_mut().text = Some(ItemText::new(text));
        self
    }

    pub(super) fn words(&self) -> &[Fingerprint] {
        self.details().text.as_ref().map_or(&[], ItemText::words)
    }

    /// Its categories, whether it was given one or a list.
    pub fn all_categories(&self) -> &[String] {
        match &self.category {
            Some(category) => std::slice::from_ref(category),
            None => &self.details().categories,
        }
    }

    /// Its list of categories, its attributes and its times.
    pub fn details(&self) -> &ItemDetails {
        self.details.as_deref().unwrap_or(&NO_DETAILS)
    }

    /// The same, to be changed, as in [`Service::change_item`](crate::Service::change_item).
    pub fn details_mut(&mut self) -> &mut ItemDetails {
        self.details.get_or_insert_default()
    }

    /// The memory of its texts and its details.
    pub(crate) fn heap_bytes(&self) -> usize {
        let category = self.category.as_ref().map_or(0, String::len);
        let data = self.data.as_ref().map_or(0, |json| json.get().len());
        let details = self.details.as_deref().map_or(0, ItemDetails::heap_bytes);
        let sizes = [self.id.len(), category, data, details];
        sizes.into_iter().map(allocated).sum()
    }

    /// The groups that it is in: one for each category, or else `None`.
    pub(super) fn group_names(&self) -> impl Iterator<Item = Option<&str>> + Clone {
        let names = self.all_categories();
        let named = names.iter().map(|name| Some(name.as_str()));
        named.chain(names.is_empty().then_some(None))
    }

    /// The same groups, by fingerprint.
    pub(super) fn groups(&self) -> impl Iterator<Item = Fingerprint> + Clone {
        self.group_names()
            .map(|name| name.map_or(Fingerprint::NONE, Fingerprint::of_category))
    }

    /// The values of one attribute.
    pub(super) fn values_of(&self, attribute: Fingerprint) -> impl Iterator<Item = AttributeValue> {
        let attributes = self.details().attributes.iter();
        let values = attributes.flat_map(Attributes::values).copied();
        let values = values.filter(move |value| value.attribute == attribute);
        let categories = if attribute == Fingerprint::CATEGORY {
            self.all_categories()
        } else {
            &[]
        };
        let categories = categories
            .iter()
            .map(move |name| AttributeValue::new(attribute, name));
        values.chain(categories)
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_name("id", &self.id)?;
        if let Some(category) = &self.category {
            check_name("category", category)?;
            if !self.details().categories.is_empty() {
                let message = "give either category or categories, not both";
                return Err(Error::invalid(message));
            }
        }
        if let Some(details) = &self.details {
            details.check()?;
        }
        check_weight(|| format!("the score of {}", quoted(&self.id)), self.score)
    }
}

/// An item as a catalog holds it in memory, with room for its encoded form.
#[derive(Debug)]
pub(crate) struct HeldItem {
    encoded: OnceLock<Option<Box<[u8]>>>,
    item: Item,
}

impl HeldItem {
    pub(super) fn new(item: Item) -> Self {
        let encoded = OnceLock::new();
        Self { encoded, item }
    }

    /// The item passed through `encode`, which is called only the first time. Returns `None` if escapes
    /// make that larger than the item, which is all that its catalog allows for.
    pub(super) fn encoded(&self, encode: fn(&Item) -> Vec<u8>) -> Option<&[u8]> {
        let encoded = self.encoded.get_or_init(|| {
            let encoded = encode(&self.item);
            (encoded.len() <= bytes_of(&self.item)).then(|| encoded.into())
        });
        encoded.as_deref()
    }
}

impl Deref for HeldItem {
    type Target = Item;

    fn deref(&self) -> &Item {
        &self.item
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

/// What the allocator takes for this many bytes.
pub(super) fn allocated(bytes: usize) -> usize {
    bytes.next_multiple_of(16)
}

/// The memory of an item in a catalog.
pub(super) fn bytes_of(item: &Item) -> usize {
    allocated(16 + size_of::<HeldItem>()) + item.heap_bytes()
}
