//! Reading the TOML file of settings.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;
use toml::de::DeTable;

use super::Settings;
use super::default_policy::DefaultPolicy;
use crate::console::error::CliError;
use crate::counts::model::PolicyChange;

pub(super) fn read(path: &Path) -> Result<Settings, CliError> {
    let shown = path.display();
    let text = fs::read_to_string(path).map_err(CliError::io(format!("read {shown}")))?;
    let text = text.trim_start_matches('\u{feff}');
    // The parser's own report would show the line, which may hold a password.
    let mut file = parse(text).map_err(|error| {
        let before = text.get(..error.position);
        let line = before.unwrap_or_default().split('\n').count();
        CliError::Usage(format!("{shown}, line {line}: {}", error.message))
    })?;
    let beside_file = |own: PathBuf| path.with_file_name("").join(own);
    file.data_dir = file.data_dir.map(beside_file);
    file.redis_ca_file = file.redis_ca_file.map(beside_file);
    file.redis_cert_file = file.redis_cert_file.map(beside_file);
    file.redis_key_file = file.redis_key_file.map(beside_file);
    file.file = toml::from_str(text).unwrap_or_default();
    Ok(file)
}

/// What is wrong with the file, and at which byte.
struct ParseError {
    position: usize,
    message: String,
}

impl From<toml::de::Error> for ParseError {
    fn from(error: toml::de::Error) -> Self {
        Self {
            position: error.span().map_or(0, |span| span.start),
            message: error.message().to_owned(),
        }
    }
}

/// Reads the policy's keys apart from the others. `serde(flatten)` would lose the line of a fault.
fn parse(text: &str) -> Result<Settings, ParseError> {
    let policy_keys = DefaultPolicy::keys();
    let entries = DeTable::parse(text)?.into_inner().into_iter();
    let (policy, others): (DeTable, DeTable) =
        entries.partition(|(key, _)| policy_keys.iter().any(|known| known == key.get_ref()));
    let key_positions: Vec<usize> = others.keys().map(|key| key.span().start).collect();
    let reader = |table| toml::de::Deserializer::from(Spanned::new(0..text.len(), table));

    let mut settings = Settings::deserialize(reader(others)).map_err(|error| {
        let mut fault = ParseError::from(error);
        // Serde's list of the keys that it expected lacks those that were taken out.
        if fault.message.starts_with("unknown field") && key_positions.contains(&fault.position) {
            fault.message += &format!(", `{}`", policy_keys.join("`, `"));
        }
        fault
    })?;
    settings.default_policy.0 = PolicyChange::deserialize(reader(policy))?;
    Ok(settings)
}

/// The values of keys such as `token_env`, in every list of tables.
pub(super) fn named_variables(file: &toml::Table) -> Vec<String> {
    let lists = file.values().filter_map(toml::Value::as_array);
    let fields = lists.flatten().filter_map(toml::Value::as_table).flatten();
    fields
        .filter(|(key, _)| key.ends_with("_env"))
        .filter_map(|(_, name)| name.as_str().map(str::to_owned))
        .collect()
}
