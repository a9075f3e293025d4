//! The values of the config file that have no flag of the same form.

use serde::{Deserialize, Deserializer};

use crate::counts::model::PolicyChange;

/// A `[[policy]]` table.
#[derive(Deserialize)]
#[serde(try_from = "toml::Table")]
pub(super) struct PolicyTable {
    pub glob: String,
    pub change: PolicyChange,
}

impl TryFrom<toml::Table> for PolicyTable {
    type Error = String;

    fn try_from(mut table: toml::Table) -> Result<Self, String> {
        let Some(toml::Value::String(glob)) = table.remove("match") else {
            return Err("a [[policy]] needs a glob, such as match = \"link:*\"".to_owned());
        };
        let change = table.try_into().map_err(|error: toml::de::Error| {
            format!("in the [[policy]] for {glob:?}: {}", error.message())
        })?;
        Ok(Self { glob, change })
    }
}

/// Reads one text, or a list of them.
pub(super) fn texts<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected text, or a list of texts")]
    enum Texts {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Texts::deserialize(input)? {
        Texts::One(text) => vec![text],
        Texts::Many(texts) => texts,
    })
}
