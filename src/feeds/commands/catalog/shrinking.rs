//! Tells half a download from a catalog that has become smaller, where the file itself cannot.

use serde_json::{Value, json};

use crate::console::error::CliError;
use crate::console::print;
use crate::feeds::model::Item;
use crate::input::{Input, Location};
use crate::transport;
use crate::transport::Client;

/// Fails if replacing a catalog with `items` looks like a mistake. `unterminated` has the last rows
/// with no line end, and their ids.
pub(super) fn check(
    client: &Client,
    catalog: &str,
    items: &[Item],
    unterminated: &[(Location, String)],
    input: &Input,
) -> Result<(), CliError> {
    let summary = if_found(client.catalog_summary(catalog))?;
    let old_size = summary.map_or(0, |summary| summary.items);
    let new_size = items.len();
    if new_size >= old_size {
        return Ok(());
    }
    let refusal = |sign: String| {
        CliError::Usage(format!(
            "{} would shrink from {old_size} items to {new_size}{sign}; nothing was changed. If the \
             input is whole, give --allow-shrink",
            print::label(catalog)
        ))
    };
    if 2 * new_size < old_size {
        return Err(refusal(String::new()));
    }
    // Many whole files have no last line end, so only the stored item can show a cut in the last value.
    for (location, id) in unterminated {
        let item = items.iter().find(|item| item.id == *id);
        let stored = if_found(client.item(catalog, id))?;
        if stored.is_some_and(|stored| is_cut_from(&json!(item), &json!(stored.item))) {
            let row = input.describe(*location);
            return Err(refusal(format!(", and {row} seems to be cut short")));
        }
    }
    Ok(())
}

fn if_found<T>(answer: transport::Result<T>) -> transport::Result<Option<T>> {
    match answer {
        Err(error) if error.code() == Some("not_found") => Ok(None),
        answer => answer.map(Some),
    }
}

/// Whether some value in `new` is missing, or is only the start of what it is in `old`.
fn is_cut_from(new: &Value, old: &Value) -> bool {
    if let Value::Object(fields) = old {
        return fields.iter().any(|(key, old)| is_cut_from(&new[key], old));
    }
    let new = spelled(new);
    let old = spelled(old);
    new != old && old.starts_with(&new)
}

/// A value much as it stands in a file.
fn spelled(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(number) => number.as_f64().unwrap_or_default().to_string(),
        Value::Array(values) => values.iter().map(spelled).collect(),
        other => other.to_string(),
    }
}
