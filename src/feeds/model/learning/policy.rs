//! How a catalog learns, and the defaults of its feeds.

use std::sync::LazyLock;
use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value};

use super::constants;
use crate::counts::model::decay::HalfLife;
use crate::error::{Error, Result, quoted};
use crate::feeds::model::rules::{half_life_of, plain_text, wrong};
use crate::feeds::model::spelling::{fields_of, names_of};
use crate::feeds::model::{FeedOptions, Rules};
use crate::time::json::duration;
use crate::time::parse_duration;

const DAY: Duration = Duration::from_secs(86_400);

/// How a catalog learns, and the defaults of its feeds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CatalogPolicy {
    /// The half-life of popularity: by item, by segment and by category. The ranker also sees an
    /// item's clicks at from a 256th of this to 16 times it.
    pub half_life: HalfLife,
    /// The half-life of the links between items.
    pub related_half_life: HalfLife,
    /// The half-life of a viewer's clicks and dislikes by category.
    pub taste_half_life: HalfLife,
    /// A viewer's feedback is erased after this long without any more.
    #[serde(with = "duration")]
    pub forget_viewers_after: Duration,
    #[serde(flatten)]
    pub(crate) defaults: Rules,
}

/// Changes to a [`CatalogPolicy`]. Fields that it does not name stay as they are.
///
/// ```
/// use forgettable::{CatalogPolicyChange, FeedOptions};
///
/// let change = CatalogPolicyChange::new()
///     .set("half_life", "12h")
///     .defaults(&FeedOptions::new().max_per("channel", 2));
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
#[must_use]
pub struct CatalogPolicyChange(pub(crate) Map<String, Value>);

impl Default for CatalogPolicy {
    fn default() -> Self {
        let days = |days: u32| HalfLife::new(days * DAY).unwrap_or(HalfLife::NEVER);
        Self {
            half_life: days(constants::HALF_LIFE_DAYS),
            related_half_life: days(constants::RELATED_HALF_LIFE_DAYS),
            taste_half_life: days(constants::TASTE_HALF_LIFE_DAYS),
            forget_viewers_after: 90 * DAY,
            defaults: Rules::default(),
        }
    }
}

impl CatalogPolicy {
    /// The built-in policy, with the fields that a change sets.
    pub(crate) fn of(change: &CatalogPolicyChange) -> Result<Self> {
        let mut policy = Self::default();
        for (name, value) in &change.0 {
            if !Self::field_names().any(|known| known == name) {
                let name = quoted(name);
                let known = Self::field_names().collect::<Vec<_>>().join(", ");
                return Err(Error::invalid(format!(
                    "unknown field {name}; a catalog's policy has {known}"
                )));
            }
            if !value.is_null() {
                policy.set(name, value)?;
            }
        }
        Ok(policy)
    }

    pub(crate) fn field_names() -> impl Iterator<Item = &'static str> {
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(names_of::<CatalogPolicy>);
        NAMES.iter().map(String::as_str)
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        match name {
            "half_life" => self.half_life = half_life_of(name, value)?,
            "related_half_life" => self.related_half_life = half_life_of(name, value)?,
            "taste_half_life" => self.taste_half_life = half_life_of(name, value)?,
            "forget_viewers_after" => {
                let idle = parse_duration(&plain_text(value))
                    .ok()
                    .filter(|idle| idle.as_secs() >= 1);
                self.forget_viewers_after =
                    idle.ok_or_else(|| wrong(name, value, "from 1s to 100 years"))?;
            }
            _ => self.defaults.set(name, value)?,
        }
        Ok(())
    }

    /// Every field, as the HTTP interface spells it. A default for feeds that is not set is null.
    pub(crate) fn to_json(&self) -> Map<String, Value> {
        fields_of(self)
    }
}

impl<'de> Deserialize<'de> for CatalogPolicy {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let fields = CatalogPolicyChange::deserialize(input)?;
        Self::of(&fields.known_fields()).map_err(de::Error::custom)
    }
}

impl CatalogPolicyChange {
    /// A change of nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a field, as the HTTP interface spells it. It is checked when the change is made.
    pub fn set(mut self, field: impl Into<String>, value: impl Into<Value>) -> Self {
        self.0.insert(field.into(), value.into());
        self
    }

    /// Leaves out the fields that only a later release knows.
    pub(crate) fn known_fields(mut self) -> Self {
        self.0
            .retain(|field, _| CatalogPolicy::field_names().any(|known| known == field));
        self
    }

    /// Resets a field to its built-in value.
    pub fn reset(self, field: impl Into<String>) -> Self {
        self.set(field, Value::Null)
    }

    /// Makes defaults of those among `focus`, `order`, `explore`, `filter`, `max_per`, `newer_than`,
    /// `age_half_life`, `pin`, `recycle` and `repeat` that the options have set.
    pub fn defaults(mut self, options: &FeedOptions) -> Self {
        self.0.extend(options.rules.to_json());
        self
    }
}
