//! Reads a catalog's items from rows, for `catalog load` and `evaluate`.

use std::cell::{Cell, RefCell};

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::api::json::to_json;
use crate::api::text::non_empty;
use crate::console::error::CliError;
use crate::error::quoted;
use crate::feeds::model::{Attributes, Item, distinct, listed, plain_text, text_of};
use crate::input::pass::{InputPass, Skip, weight};
use crate::input::{Column, Columns, Location, NoDecimalMark, Record, Row};
use crate::limits::{ATTRIBUTE_VALUES, CATALOG_BYTES, check_name};

/// The flags that both commands spell alike. Each has its own for the id and for `published`.
#[derive(clap::Args)]
pub(crate) struct ItemColumns {
    /// The column of categories. In JSON it may hold a list
    #[arg(long, value_name = "COLUMN")]
    category_column: Option<String>,
    /// What parts several categories in one value, such as '|'
    #[arg(long, value_name = "TEXT", requires = "category_column", value_parser = non_empty)]
    category_separator: Option<String>,
    /// The column of scores [default: 1 for every item]
    #[arg(long, value_name = "COLUMN")]
    score_column: Option<String>,
    /// A column to filter, cap and mute by; may be repeated. Rows with one id pool their values
    #[arg(long, value_name = "COLUMN")]
    attribute_column: Vec<String>,
    /// What parts several values of an attribute: '|' for all, or region=, for one; may be repeated
    #[arg(long, value_name = "[COLUMN=]TEXT", requires = "attribute_column", value_parser = non_empty)]
    attribute_separator: Vec<String>,
    /// A column of words that describe the item, such as its title, by which like items are found; may be repeated
    #[arg(long, value_name = "COLUMN")]
    text_column: Vec<String>,
    /// The column of times from which items are no longer offered
    #[arg(long, value_name = "COLUMN")]
    expires_column: Option<String>,
}

/// A column that may hold several values in each row.
struct ListColumn {
    name: String,
    column: Column,
    separator: Option<String>,
    /// Whether the user has been told that it may hold numbers which are kept as text.
    has_noted_numbers: Cell<bool>,
}

pub(crate) struct ItemReader {
    id: Column,
    category: Option<ListColumn>,
    attributes: Vec<ListColumn>,
    texts: Vec<Column>,
    published: Option<Column>,
    expires: Option<Column>,
    /// The last rows with no line end, and their ids.
    pub unterminated: RefCell<Vec<(Location, String)>>,
}

impl ItemColumns {
    /// Adds the columns that items are read from to `columns`.
    pub(crate) fn reader(
        &self,
        id: &str,
        published: Option<&str>,
        columns: &mut Columns,
    ) -> ItemReader {
        let id = columns.text(id);
        let mut list = |name: &String, separator: Option<&str>| ListColumn {
            name: name.clone(),
            column: columns.text(name),
            separator: separator.map(str::to_owned),
            has_noted_numbers: Cell::new(false),
        };
        let category = self
            .category_column
            .as_ref()
            .map(|name| list(name, self.category_separator.as_deref()));
        let attributes = self
            .attribute_column
            .iter()
            .map(|name| list(name, self.separator_of(name)))
            .collect();
        if let Some(name) = &self.score_column {
            columns.number(name);
        }
        ItemReader {
            id,
            category,
            attributes,
            texts: self
                .text_column
                .iter()
                .map(|name| columns.shared_text(name))
                .collect(),
            published: published.map(|name| columns.time(name)),
            expires: self
                .expires_column
                .as_deref()
                .map(|name| columns.text(name)),
            unterminated: RefCell::default(),
        }
    }

    fn separator_of(&self, attribute: &str) -> Option<&str> {
        fn named<'a>(flag: &'a str, name: &str) -> Option<&'a str> {
            flag.strip_prefix(name)?
                .strip_prefix('=')
                .filter(|text| !text.is_empty())
        }
        let flags = || self.attribute_separator.iter().map(String::as_str);
        let is_for_all = |flag: &&str| {
            self.attribute_column
                .iter()
                .all(|name| named(flag, name).is_none())
        };
        flags()
            .find_map(|flag| named(flag, attribute))
            .or_else(|| flags().find(is_for_all))
    }
}

impl ListColumn {
    /// The row's value: null, one value, or a list.
    fn value(&self, row: &Row) -> Result<Value, String> {
        Ok(match (row.json(self.column)?, &self.separator) {
            (Value::String(text), Some(separator)) => {
                let parts = text.split(separator.as_str()).map(str::trim);
                parts.filter(|part| !part.is_empty()).collect()
            }
            (value, _) => value,
        })
    }

    /// The same for an attribute. `min` and `max` would never match a text such as `1,500`, so that
    /// becomes a number if `--decimal` says which.
    fn attribute_value(&self, pass: &InputPass, row: &Row) -> Result<Value, String> {
        let value = self.value(row)?;
        let only_text = match listed(&value) {
            [Value::String(text)] => text,
            _ => return Ok(value),
        };
        match pass.input.formatted_number(only_text) {
            Some(Ok(number)) => return Ok(number.to_string().into()),
            Some(Err(NoDecimalMark)) if !self.has_noted_numbers.replace(true) => {
                pass.progress.remark(&format!(
                    "note: {} in {} is kept as text, which min and max never match; if it is a \
                     number, give --decimal point or --decimal comma",
                    quoted(only_text),
                    quoted(&self.name)
                ));
            }
            _ => {}
        }
        Ok(value)
    }
}

impl ItemReader {
    /// Returns the items, one for each id, and the number of rows that they came from.
    pub(crate) fn read(&self, pass: &InputPass) -> Result<(Vec<Item>, u64), CliError> {
        let mut items = Vec::new();
        let mut bytes = 0;
        let rows = pass.run(|location, record| {
            let item = self.item(pass, location, record)?;
            bytes += to_json(&item).len();
            if bytes > CATALOG_BYTES {
                let problem =
                    "the catalog is over the limit of 256 MiB; leave out some rows or columns";
                return Err(CliError::Usage(problem.to_owned()).into());
            }
            if pass.lacks_line_end(location) {
                self.unterminated
                    .borrow_mut()
                    .push((location, item.id.clone()));
            }
            items.push(item);
            Ok(())
        })?;
        self.note_forgotten_separator(&items, pass);
        if !self.attributes.is_empty() {
            items.sort_by(|a, b| a.id.cmp(&b.id));
            items
                .chunk_by_mut(|a, b| a.id == b.id)
                .try_for_each(pool_attributes)?;
        }
        Ok((distinct(items), rows))
    }

    /// Without a separator each combination of genres is a category of its own, which teaches little.
    fn note_forgotten_separator(&self, items: &[Item], pass: &InputPass) {
        let mut names = items.iter().filter_map(|item| item.category.as_deref());
        if self
            .category
            .as_ref()
            .is_some_and(|column| column.separator.is_none())
            && let Some(name) = names.find(|name| name.contains('|'))
        {
            pass.progress.remark(&format!(
                "note: {} is read as one category; if it is several, give --category-separator '|'",
                quoted(name)
            ));
        }
    }

    fn item(&self, pass: &InputPass, location: Location, record: Record) -> Result<Item, Skip> {
        let row = &record.row;
        let mut item = Item::new(pass.required(row, self.id)?);
        check_name("the id", &item.id)?;
        if let Some(category) = &self.category {
            item = with_categories(item, category, row)?;
        }
        if let Some(score) = record.number? {
            item.score = weight(score)?;
        }
        let mut attributes = Map::new();
        for attribute in &self.attributes {
            attributes.insert(
                attribute.name.clone(),
                attribute.attribute_value(pass, row)?,
            );
        }
        attributes.retain(|_, value| !value.is_null());
        if !attributes.is_empty() {
            item = item.attributes(Attributes::new(&attributes.into())?);
        }
        let mut words = Vec::new();
        for column in &self.texts {
            words.extend(
                listed(&row.json(*column)?)
                    .iter()
                    .filter(|value| !value.is_null())
                    .map(plain_text),
            );
        }
        if !words.is_empty() {
            item = item.text(words.join(" "));
        }
        // An item may lack either time, though an event may not.
        if self
            .published
            .is_some_and(|column| row.text(column) != Ok(None))
        {
            item = record.time?.into_iter().fold(item, Item::published);
        }
        if let Some(column) = self.expires {
            let expires = pass
                .input
                .time_in(location, row, column)
                .map_err(CliError::from)??;
            item = expires.into_iter().fold(item, Item::expires);
        }
        let data = row.others_to_json().map(RawValue::from_string).transpose();
        item.data = data.map_err(|error| error.to_string())?;
        item.check()?;
        Ok(item)
    }
}

fn with_categories(item: Item, category: &ListColumn, row: &Row) -> Result<Item, Skip> {
    let Ok(Value::Array(values)) = category.value(row) else {
        // A number is taken as it was typed, so that 1.10 does not become 1.1.
        let Some(name) = row.text(category.column)? else {
            return Ok(item);
        };
        check_name("the category", name)?;
        return Ok(item.category(name));
    };
    let names = values.iter().map(|value| text_of(&category.name, value));
    Ok(match &names.collect::<crate::Result<Vec<_>>>()?[..] {
        [] => item,
        [name] => item.category(&**name),
        names => item.categories(names.iter().map(|name| &**name)),
    })
}

/// Sets each row of one id to the values of them all, so that a video which is listed once for each
/// region is in all of those, whichever row is kept.
fn pool_attributes(rows: &mut [Item]) -> Result<(), CliError> {
    let [first, _, ..] = &*rows else {
        return Ok(());
    };
    let mut pooled = Map::new();
    for attributes in rows
        .iter()
        .filter_map(|row| row.details().attributes.as_ref())
    {
        let own: Map<_, _> = serde_json::from_str(attributes.json().get()).unwrap_or_default();
        for (name, value) in own {
            let known = pooled.entry(name).or_insert_with(|| value.clone());
            let mut values = listed(known).to_vec();
            for value in listed(&value) {
                // Past the limit the item is refused, so a longer list would only cost time.
                if values.len() <= ATTRIBUTE_VALUES && !values.contains(value) {
                    values.push(value.clone());
                }
            }
            if values.len() > listed(known).len() {
                *known = values.into();
            }
        }
    }
    if !pooled.is_empty() {
        let location = format!("the rows of {}", quoted(&first.id));
        let pooled = Attributes::new(&pooled.into()).map_err(|error| error.at(&location))?;
        for row in rows {
            row.details_mut().attributes = Some(pooled.clone());
        }
    }
    Ok(())
}
