//! Conditions on the attributes of items.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use xxhash_rust::xxh3::xxh3_128;

use super::attributes::{listed, text_of};
use super::{Fingerprint, Item};
use crate::error::{Error, Result, quoted};
use crate::limits::{self, check_name};

/// Conditions on attributes, all of which an item must meet. `category` stands for its categories.
///
/// ```
/// let json = serde_json::json!({"region": "US", "channel": {"not": ["x"]}, "seconds": {"max": 600}});
/// let options = forgettable::FeedOptions::new().filter(forgettable::Filter::new(&json)?);
/// # Ok::<(), forgettable::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Filter(Option<Arc<Compiled>>);

#[derive(Debug)]
struct Compiled {
    json: Map<String, Value>,
    conditions: Vec<Condition>,
    digest: u128,
    json_bytes: usize,
}

#[derive(Debug, Default)]
pub(super) struct Condition {
    pub name: String,
    pub attribute: Fingerprint,
    /// Both are sorted.
    any: Vec<Fingerprint>,
    not: Vec<Fingerprint>,
    min: Option<f64>,
    max: Option<f64>,
}

impl Filter {
    /// Reads a JSON object. Under each name is a value, a list that means any of its values, an
    /// object with some of `any`, `not`, `min` and `max`, or null for no condition.
    ///
    /// # Errors
    /// If it has another shape, over 32 names, or over 1,000 values under one.
    pub fn new(json: &Value) -> Result<Self> {
        let Value::Object(json) = json else {
            let example = r#"{"region": "US"}"#;
            let message = format!("filter must be an object such as {example}");
            return Err(Error::invalid(message));
        };
        limits::check_repeats("filter", json.len(), limits::RULE_ATTRIBUTES)?;
        Self::compile(json.clone()).map_err(|error| error.at("filter"))
    }

    fn compile(json: Map<String, Value>) -> Result<Self> {
        if json.is_empty() {
            return Ok(Self::default());
        }
        let given = json.iter().filter(|(_, wanted)| !wanted.is_null());
        let conditions = given.map(|(name, wanted)| Condition::new(name, wanted));
        let text = serde_json::to_vec(&json).unwrap_or_default();
        Ok(Self(Some(Arc::new(Compiled {
            conditions: conditions.collect::<Result<_>>()?,
            digest: xxh3_128(&text),
            json_bytes: text.len(),
            json,
        }))))
    }

    /// The JSON that the terms of a query or a command stand for: `region:US`, `channel!:x`,
    /// `seconds<:600` and `seconds>:60`. A term may also be a JSON object.
    pub(super) fn json_of_terms(terms: &[&str]) -> Result<Value> {
        let mut all = Map::new();
        for term in terms {
            if term.starts_with('{') {
                let malformed = |error| Error::invalid(format!("filter: malformed JSON: {error}"));
                all.extend(serde_json::from_str::<Map<_, _>>(term).map_err(malformed)?);
                continue;
            }
            let Some((left, value)) = term.split_once(':') else {
                return Err(Error::invalid(format!(
                    "filter is {}; write it like region:US, channel!:x, seconds<:600 or seconds>:60",
                    quoted(term)
                )));
            };
            let (name, operator) = [('!', "not"), ('<', "max"), ('>', "min")]
                .into_iter()
                .find_map(|(sign, operator)| Some((left.strip_suffix(sign)?, operator)))
                .unwrap_or((left, "any"));
            let wanted = all.entry(name).or_insert_with(|| json!({}));
            let slot = wanted
                .as_object_mut()
                .map(|wanted| wanted.entry(operator).or_insert(Value::Null));
            match (slot, operator) {
                (Some(Value::Array(values)), _) => values.push(value.into()),
                (Some(slot @ Value::Null), "any" | "not") => *slot = json!([value]),
                (Some(slot @ Value::Null), _) => *slot = value.into(),
                _ => {
                    let message = format!("filter has two conditions on {}", quoted(name));
                    return Err(Error::invalid(message));
                }
            }
        }
        Ok(all.into())
    }

    /// These conditions, and those of `defaults` on other attributes.
    pub(super) fn over(&self, defaults: &Self) -> Result<Self> {
        match (&self.0, &defaults.0) {
            (Some(own), Some(defaults)) => {
                let mut json = defaults.json.clone();
                json.extend(own.json.clone());
                Self::compile(json)
            }
            (own, defaults) => Ok(Self(own.clone().or_else(|| defaults.clone()))),
        }
    }

    pub(super) fn digest(&self) -> u128 {
        self.0.as_ref().map_or(0, |compiled| compiled.digest)
    }

    /// At most this, which is what a list of single digits takes.
    pub(super) fn heap_bytes(&self) -> usize {
        self.0.as_ref().map_or(0, |compiled| {
            1_024 * compiled.json.len() + 40 * compiled.json_bytes
        })
    }

    pub(super) fn conditions(&self) -> &[Condition] {
        self.0.as_ref().map_or(&[], |compiled| &compiled.conditions)
    }

    pub(super) fn admits(&self, item: &Item) -> bool {
        self.conditions()
            .iter()
            .all(|condition| condition.admits(item))
    }
}

impl Serialize for Filter {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.iter().flat_map(|compiled| &compiled.json))
    }
}

impl Condition {
    fn new(name: &str, wanted: &Value) -> Result<Self> {
        check_name("the name of an attribute", name)?;
        let attribute = Fingerprint::of_attribute(name);
        let mut condition = Self {
            name: name.to_owned(),
            attribute,
            ..Self::default()
        };
        let wrong = |problem: &str| Error::invalid(format!("{} {problem}", quoted(name)));
        let values = |given: &Value| {
            limits::check_repeats(&quoted(name), listed(given).len(), limits::FILTER_VALUES)?;
            let value = |value| Ok(attribute.with_value(&text_of(name, value)?));
            let mut values: Vec<_> = listed(given).iter().map(value).collect::<Result<_>>()?;
            values.sort_unstable();
            Ok::<_, Error>(values)
        };
        let any = |given: &Value| match values(given)? {
            none if none.is_empty() => Err(wrong("has an empty list, which no item could match")),
            some => Ok(some),
        };
        let bound = |given: &Value| {
            let number = given.as_f64().or_else(|| given.as_str()?.parse().ok());
            let number = number.filter(|number| number.is_finite());
            number.ok_or_else(|| wrong("has a min or a max that is not a number"))
        };
        let Value::Object(parts) = wanted else {
            condition.any = any(wanted)?;
            return Ok(condition);
        };
        if parts.is_empty() {
            return Err(wrong("has no condition; use any, not, min or max"));
        }
        for (operator, given) in parts {
            match operator.as_str() {
                "any" => condition.any = any(given)?,
                "not" => condition.not = values(given)?,
                "min" => condition.min = Some(bound(given)?),
                "max" => condition.max = Some(bound(given)?),
                other => {
                    let problem = format!("has {}; use any, not, min or max", quoted(other));
                    return Err(wrong(&problem));
                }
            }
        }
        match condition.min.zip(condition.max) {
            Some((min, max)) if min > max => Err(wrong("has a min above its max")),
            _ => Ok(condition),
        }
    }

    /// An item that lacks the attribute meets only `not`. Of several values, one must be wanted and
    /// none unwanted.
    fn admits(&self, item: &Item) -> bool {
        let mut is_met = self.any.is_empty() && self.min.is_none() && self.max.is_none();
        for value in item.values_of(self.attribute) {
            if self.not.binary_search(&value.id).is_ok() {
                return false;
            }
            is_met |= (self.any.is_empty() || self.any.binary_search(&value.id).is_ok())
                && self.min.is_none_or(|min| value.number >= min)
                && self.max.is_none_or(|max| value.number <= max);
        }
        is_met
    }
}
