//! The parameters of a feed that a catalog's policy can give defaults for.
//!
//! A request and a stored policy spell them as JSON, which is read here and only here.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

use super::Filter;
use super::spelling::{fields_of, names_of};
use crate::api::text::Text;
use crate::counts::model::decay::HalfLife;
use crate::error::{Error, Result, quoted};
use crate::limits::{self, check_name};
#[cfg(feature = "server")]
use crate::time::json::DurationValue;
use crate::time::{Since, format_duration, format_time};

const MOST_FOCUS: f64 = 100.0;

/// How the items of a feed are chosen by their weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Order {
    /// A weighted draw without replacement.
    #[default]
    Draw,
    /// The heaviest, in order.
    Top,
}

/// How lately an item must have been published.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NewerThan {
    Unlimited,
    Age(Duration),
    Time(f64),
}

/// Each is `None` if it was not given. A field's comment is its help and its description in OpenAPI.
/// The flags that may be repeated are read as words, by `RuleFlags`.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema, utoipa::IntoParams))]
#[cfg_attr(feature = "server", into_params(parameter_in = Query))]
#[cfg_attr(feature = "cli", derive(clap::Args))]
pub(crate) struct Rules {
    /// The power to which weights are raised: 0 is uniform, and more is closer to the top
    /// [default: 4 for what was learned, else 1]
    #[cfg_attr(feature = "server", schema(minimum = 0, maximum = 100))]
    #[cfg_attr(feature = "server", param(minimum = 0, maximum = 100))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "POWER"))]
    pub focus: Option<f64>,

    /// Draw by weight (draw), or take the heaviest in order (top) [default: draw]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, pattern = "^(draw|top)$"))]
    #[cfg_attr(feature = "server", param(value_type = Option<String>, pattern = "^(draw|top)$"))]
    #[cfg_attr(feature = "cli", arg(long, hide_possible_values = true))]
    pub order: Option<Order>,

    /// The most slots, as a share, for items with few clicks, new ones first [default: 0.08 in a draw
    /// from what was learned, else 0]
    #[cfg_attr(feature = "server", schema(minimum = 0, maximum = 1))]
    #[cfg_attr(feature = "server", param(minimum = 0, maximum = 1))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "SHARE"))]
    pub explore: Option<f64>,

    /// Under each attribute a value, a list of which any will do, or `any`, `not`, `min` and `max`.
    /// A query may also say `region:US`, `channel!:x`, `seconds<:600` or `seconds>:60`
    #[cfg_attr(feature = "server", schema(value_type = Option<HashMap<String, Value>>))]
    #[cfg_attr(feature = "server", param(value_type = Option<Vec<String>>))]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub filter: Option<Filter>,

    /// For each attribute, the most items that may share one of its values; in a query, `channel:2`
    #[cfg_attr(feature = "server", schema(value_type = Option<HashMap<String, u32>>))]
    #[cfg_attr(feature = "server", param(value_type = Option<Vec<String>>))]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub max_per: Option<BTreeMap<String, usize>>,

    /// Only items that were published within this duration, or since this time; or `none`
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    #[cfg_attr(feature = "server", param(value_type = Option<String>))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "WHEN", value_parser = NewerThan::parse))]
    pub newer_than: Option<NewerThan>,

    /// Halve an item's weight at this age; or `never`
    #[cfg_attr(feature = "server", schema(value_type = Option<DurationValue>))]
    #[cfg_attr(feature = "server", param(value_type = Option<String>))]
    #[cfg_attr(feature = "cli", arg(long, value_name = "DURATION"))]
    pub age_half_life: Option<HalfLife>,

    /// Ids with their slots, counted from 1; in a query, `v9:1`
    #[serde(rename = "pin", serialize_with = "write_pins")]
    #[cfg_attr(feature = "server", schema(value_type = Option<Vec<Pin>>))]
    #[cfg_attr(feature = "server", param(value_type = Option<Vec<String>>))]
    #[cfg_attr(feature = "cli", arg(skip))]
    pub pins: Option<Vec<(String, usize)>>,

    /// When the unseen items run out, fill up with those that were served longest ago
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", num_args = 0..=1))]
    #[cfg_attr(
        feature = "cli",
        arg(require_equals = true, default_missing_value = "true")
    )]
    pub recycle: Option<bool>,
    /// Also offer what the viewer has clicked, as far as people come back to things
    #[cfg_attr(feature = "cli", arg(long, value_name = "BOOL", num_args = 0..=1))]
    #[cfg_attr(
        feature = "cli",
        arg(require_equals = true, default_missing_value = "true")
    )]
    pub repeat: Option<bool>,
}

/// An item, and the slot for it, counted from 1.
#[derive(Serialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
struct Pin<'a> {
    id: Text<'a>,
    #[cfg_attr(feature = "server", schema(value_type = u32, minimum = 1, maximum = 10_000))]
    slot: usize,
}

impl Rules {
    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        static NAMES: LazyLock<Vec<String>> = LazyLock::new(names_of::<Rules>);
        NAMES.iter().map(String::as_str)
    }

    /// Sets one rule from the values of a query parameter or a flag, if there are any.
    pub(crate) fn set_words(&mut self, name: &str, words: &[&str]) -> Result<()> {
        if words.is_empty() {
            return Ok(());
        }
        self.set(name, &Self::json_of_words(name, words)?)
    }

    /// Sets one rule from its JSON, and checks it.
    pub(crate) fn set(&mut self, name: &str, value: &Value) -> Result<()> {
        let wrong = |wanted| wrong(name, value, wanted);
        let number = || value.as_f64().ok_or_else(|| wrong("a number"));
        match name {
            "focus" => self.focus = Some(number()?),
            "explore" => self.explore = Some(number()?),
            "order" if value == "draw" => self.order = Some(Order::Draw),
            "order" if value == "top" => self.order = Some(Order::Top),
            "order" => return Err(wrong("draw or top")),
            "filter" => self.filter = Some(Filter::new(value)?),
            "max_per" => {
                let example = r#"like {"channel": 2}, or channel:2 in a query"#;
                self.max_per = Some(caps_of(value).ok_or_else(|| wrong(example))?);
            }
            "newer_than" => self.newer_than = Some(NewerThan::parse(&plain_text(value))?),
            "age_half_life" => self.age_half_life = Some(half_life_of(name, value)?),
            "pin" => {
                let example = r#"like [{"id": "v9", "slot": 1}], or v9:1 in a query"#;
                self.pins = Some(pins_of(value).ok_or_else(|| wrong(example))?);
            }
            "recycle" => self.recycle = Some(value.as_bool().ok_or(wrong("true or false"))?),
            "repeat" => self.repeat = Some(value.as_bool().ok_or(wrong("true or false"))?),
            _ => return Err(Error::invalid(format!("unknown field {}", quoted(name)))),
        }
        self.check()
    }

    /// The JSON that the values of a query parameter or a flag stand for.
    fn json_of_words(name: &str, words: &[&str]) -> Result<Value> {
        let typed = |word: &str| serde_json::from_str(word).unwrap_or_else(|_| word.into());
        let pairs = || {
            let pairs = words.iter().map(|word| word.rsplit_once(':'));
            let pairs = pairs.map(|pair| pair.map(|(left, right)| (left, typed(right))));
            pairs.collect::<Option<Vec<(&str, Value)>>>()
        };
        Ok(match (name, words) {
            ("filter", _) => Filter::json_of_terms(words)?,
            ("max_per" | "pin", [json]) if typed(json).is_object() || typed(json).is_array() => {
                typed(json)
            }
            ("max_per", _) => pairs().map_or_else(|| words.join(" ").into(), Value::from_iter),
            ("pin", _) => match pairs() {
                Some(pins) => pins.into_iter().map(pin_json).collect(),
                None => words.join(" ").into(),
            },
            // A query has no null, and the word must not pass for a rule that was left out.
            (_, ["null"]) => "null".into(),
            (_, [word]) => word.parse().map_or_else(|_| typed(word), number_json),
            _ => return Err(Error::invalid(format!("{name} is given more than once"))),
        })
    }

    /// The rules that were given, as [`Rules::set`] reads them.
    pub(crate) fn to_json(&self) -> Map<String, Value> {
        let mut json = fields_of(self);
        json.retain(|_, value| !value.is_null());
        json
    }

    /// Refuses a `newer_than` that is years ahead, as an age in milliseconds would be.
    pub(crate) fn check_at(&self, now: f64) -> Result<()> {
        match self.newer_than {
            Some(NewerThan::Time(time)) => Since::Time(time).resolve("newer_than", now).map(drop),
            _ => Ok(()),
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_range("focus", self.focus.unwrap_or(0.0), MOST_FOCUS)?;
        check_range("explore", self.explore.unwrap_or(0.0), 1.0)?;
        if let Some(NewerThan::Time(time)) = self.newer_than {
            limits::check_time("newer_than", time)?;
        }
        if let Some(caps) = &self.max_per {
            limits::check_repeats("max_per", caps.len(), limits::RULE_ATTRIBUTES)?;
            for (name, most) in caps {
                check_name("an attribute in max_per", name)?;
                limits::check_count(&format!("max_per for {}", quoted(name)), *most, limits::K)?;
            }
        }
        let pins = self.pins.as_deref().unwrap_or_default();
        limits::check_repeats("pin", pins.len(), limits::PINS)?;
        for (index, (id, slot)) in pins.iter().enumerate() {
            check_name("the id of a pin", id)?;
            limits::check_count("the slot of a pin", *slot, limits::K)?;
            if let Some((other, _)) =
                (pins[..index].iter()).find(|pin| pin.0 == *id || pin.1 == *slot)
            {
                return Err(Error::invalid(format!(
                    "the pins of {} and {} have the same id or the same slot",
                    quoted(other),
                    quoted(id)
                )));
            }
        }
        Ok(())
    }
}

impl NewerThan {
    fn parse(text: &str) -> Result<Self> {
        if text == "none" {
            return Ok(Self::Unlimited);
        }
        match (Since::parse(text), text.parse::<f64>()) {
            (Ok(Since::Ago(age)), _) => Ok(Self::Age(age)),
            (Ok(Since::Time(time)), _) => Ok(Self::Time(time)),
            // Items can be older than 1970, and stored policies may give such a time as a number.
            (_, Ok(time)) if time < 0.0 => Ok(Self::Time(time)),
            (Err(error), _) => Err(error.at("newer_than")),
        }
    }
}

impl Serialize for NewerThan {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Unlimited => out.serialize_str("none"),
            Self::Age(age) => out.serialize_str(&format_duration(age)),
            Self::Time(time) => out.serialize_str(&format_time(time)),
        }
    }
}

fn write_pins<S: Serializer>(
    pins: &Option<Vec<(String, usize)>>,
    out: S,
) -> Result<S::Ok, S::Error> {
    let Some(pins) = pins else {
        return out.serialize_none();
    };
    out.collect_seq(pins.iter().map(|(id, slot)| Pin {
        id: Text(id.into()),
        slot: *slot,
    }))
}

fn caps_of(json: &Value) -> Option<BTreeMap<String, usize>> {
    let caps = json.as_object()?.iter();
    caps.map(|(name, most)| Some((name.clone(), whole(most)?)))
        .collect()
}

fn pins_of(json: &Value) -> Option<Vec<(String, usize)>> {
    let pin = |pin: &Value| {
        let id = pin
            .get("id")
            .filter(|id| id.is_string() || id.is_number())?;
        (pin.as_object()?.len() == 2).then_some((plain_text(id), whole(pin.get("slot")?)?))
    };
    json.as_array()?.iter().map(pin).collect()
}

fn pin_json((id, slot): (&str, Value)) -> Value {
    json!({"id": id, "slot": slot})
}

fn whole(json: &Value) -> Option<usize> {
    json.as_u64()?.try_into().ok()
}

/// A number that is not finite becomes text, to be refused. As null it would mean the default.
fn number_json(number: f64) -> Value {
    if number.is_finite() {
        number.into()
    } else {
        number.to_string().into()
    }
}

/// A text without its quotes, or the JSON of anything else.
pub(crate) fn plain_text(json: &Value) -> String {
    json.as_str()
        .map_or_else(|| json.to_string(), str::to_owned)
}

pub(super) fn half_life_of(name: &str, json: &Value) -> Result<HalfLife> {
    plain_text(json)
        .parse()
        .map_err(|error: Error| error.at(name))
}

fn check_range(name: &str, number: f64, most: f64) -> Result<()> {
    if (0.0..=most).contains(&number) {
        return Ok(());
    }
    let message = format!("{name} is {number:?}; it must be from 0 to {most}");
    Err(Error::invalid(message))
}

pub(super) fn wrong(name: &str, value: &Value, wanted: &str) -> Error {
    let value = quoted(&plain_text(value));
    Error::invalid(format!("{name} is {value}; it must be {wanted}"))
}
