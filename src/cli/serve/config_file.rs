//! Reading the TOML file of settings.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer};

use super::Settings;
use crate::PolicyChange;
use crate::cli::error::CliError;

pub(super) fn read(path: &Path) -> Result<Settings, CliError> {
    let shown = path.display();
    let text = fs::read_to_string(path).map_err(CliError::io(format!("read {shown}")))?;
    let text = text.trim_start_matches('\u{feff}');
    // The parser's own report would show the line, which may hold a password.
    let mut file: Settings = toml::from_str(text).map_err(|error| {
        let before = text.get(..error.span().map_or(0, |span| span.start));
        let line = before.unwrap_or_default().split('\n').count();
        CliError::Usage(format!("{shown}, line {line}: {}", error.message()))
    })?;
    let beside_file = |own: PathBuf| path.with_file_name("").join(own);
    file.data_dir = file.data_dir.map(beside_file);
    file.redis_ca_file = file.redis_ca_file.map(beside_file);
    file.redis_cert_file = file.redis_cert_file.map(beside_file);
    file.redis_key_file = file.redis_key_file.map(beside_file);
    file.named_variables = named_variables(text);
    Ok(file)
}

/// The values of keys such as `token_env`, in every list of tables.
fn named_variables(text: &str) -> Vec<String> {
    let file: toml::Table = toml::from_str(text).unwrap_or_default();
    let lists = file.values().filter_map(toml::Value::as_array);
    let fields = lists.flatten().filter_map(toml::Value::as_table).flatten();
    fields
        .filter(|(key, _)| key.ends_with("_env"))
        .filter_map(|(_, name)| name.as_str().map(str::to_owned))
        .collect()
}

/// A `[[policy]]` table.
#[derive(Deserialize)]
#[serde(try_from = "toml::Table")]
pub(super) struct Rule(pub String, pub PolicyChange);

impl TryFrom<toml::Table> for Rule {
    type Error = String;

    fn try_from(mut table: toml::Table) -> Result<Self, String> {
        let Some(toml::Value::String(glob)) = table.remove("match") else {
            return Err("a [[policy]] needs a glob, such as match = \"link:*\"".to_owned());
        };
        let change = table.try_into().map_err(|error: toml::de::Error| {
            format!("in the [[policy]] for {glob:?}: {}", error.message())
        });
        Ok(Self(glob, change?))
    }
}

/// Reads text without quoting it in the error.
pub(super) fn secret<'de, D: Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let text = Option::deserialize(input);
    text.map_err(|_| serde::de::Error::custom("expected text in quotes"))
}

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
