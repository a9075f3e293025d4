//! Text with `{column}` in it, which is filled from each row.

use std::borrow::Cow;

use super::filter::Filter;
use super::row::{Column, Row};
use crate::console::error::CliError;

/// Why a row does not fill a template.
pub(crate) enum Unfilled<'a> {
    /// It has no value for this column, which is spelled with its filters.
    Missing(&'a str),
    Malformed(String),
}

/// A column with the filters that its values go through.
struct Field {
    spelling: String,
    column: Column,
    filters: Vec<Filter>,
}

impl Field {
    fn parse(flag: &str, text: &str, names: &mut Vec<String>) -> Result<Self, CliError> {
        // The filters begin at the first known one, since a column's own name may hold a `|`.
        let pieces: Vec<&str> = text.split('|').collect();
        let is_filter = |index: &usize| Filter::parse(pieces[*index]).is_some();
        let first_filter = (1..pieces.len()).find(is_filter).unwrap_or(pieces.len());
        let (name, chain) = pieces.split_at(first_filter);
        let parse = |piece: &&str| {
            Filter::parse(piece).ok_or_else(|| {
                CliError::Usage(format!("{flag} has no filter {piece:?}; {}", Filter::LIST))
            })
        };
        let filters: Vec<Filter> = chain.iter().map(parse).collect::<Result<_, _>>()?;
        let column = Column(names.len());
        names.push(name.join("|"));
        Ok(Self {
            spelling: text.to_owned(),
            column,
            filters,
        })
    }

    fn has_default(&self) -> bool {
        self.filters
            .iter()
            .any(|filter| matches!(filter, Filter::Default(_)))
    }

    fn value<'a>(&'a self, row: &'a Row) -> Result<Cow<'a, str>, Unfilled<'a>> {
        let text = row.text(self.column).map_err(Unfilled::Malformed)?;
        self.filters
            .iter()
            .fold(text.map(Cow::from), |value, filter| filter.apply(value))
            .ok_or(Unfilled::Missing(&self.spelling))
    }
}

enum Piece {
    Fixed(String),
    Filled(Field),
}

pub(crate) struct Template {
    text: String,
    pieces: Vec<Piece>,
}

impl Template {
    /// Reads the value of `flag`, and adds the columns that it mentions to `names`.
    pub(super) fn parse(flag: &str, text: &str, names: &mut Vec<String>) -> Result<Self, CliError> {
        let unmatched = || {
            CliError::Usage(format!(
                "{flag} has a brace without a column; write {{column}}, or {{{{ and }}}} for the braces themselves"
            ))
        };
        let mut pieces = Vec::new();
        let mut characters = text.chars();
        while let Some(next) = characters.next() {
            let rest = characters.as_str();
            match next {
                '{' | '}' if rest.starts_with(next) => drop(characters.next()),
                '{' => {
                    let closed = rest.split_once('}').filter(|(field, _)| !field.is_empty());
                    let (field, rest) = closed.ok_or_else(unmatched)?;
                    characters = rest.chars();
                    pieces.push(Piece::Filled(Field::parse(flag, field, names)?));
                    continue;
                }
                '}' => return Err(unmatched()),
                _ => {}
            }
            match pieces.last_mut() {
                Some(Piece::Fixed(fixed)) => fixed.push(next),
                _ => pieces.push(Piece::Fixed(next.into())),
            }
        }
        let text = text.to_owned();
        Ok(Self { text, pieces })
    }

    /// As [`parse`](Self::parse), for what would stand between one pair of braces.
    pub(super) fn parse_field(
        flag: &str,
        text: &str,
        names: &mut Vec<String>,
    ) -> Result<Self, CliError> {
        Ok(Self {
            pieces: vec![Piece::Filled(Field::parse(flag, text, names)?)],
            text: text.to_owned(),
        })
    }

    /// The columns that have a `default:` filter.
    pub(super) fn columns_with_default(&self) -> impl Iterator<Item = Column> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Filled(field) if field.has_default() => Some(field.column),
            _ => None,
        })
    }

    pub(super) fn spelling(&self) -> &str {
        &self.text
    }

    /// The shortest text that a row could make of it, to check against a limit.
    pub(crate) fn shortest(&self) -> String {
        self.pieces
            .iter()
            .map(|piece| match piece {
                Piece::Fixed(text) => text,
                Piece::Filled(_) => "_",
            })
            .collect()
    }

    /// The text, if it is the same for every row.
    pub(crate) fn fixed(&self) -> Option<&str> {
        match &self.pieces[..] {
            [Piece::Fixed(text)] => Some(text),
            _ => None,
        }
    }

    /// The template's text for this row, which is never empty.
    pub(crate) fn fill<'a>(&'a self, row: &'a Row) -> Result<Cow<'a, str>, Unfilled<'a>> {
        let mut text = Cow::Borrowed("");
        for piece in &self.pieces {
            match piece {
                Piece::Fixed(fixed) => text += fixed.as_str(),
                Piece::Filled(field) => text += field.value(row)?,
            }
        }
        if text.is_empty() {
            Err(Unfilled::Missing(&self.text))
        } else {
            Ok(text)
        }
    }

    /// As [`fill`](Self::fill), for a value that a row may lack.
    pub(crate) fn optional<'a>(&'a self, row: &'a Row) -> Result<Option<Cow<'a, str>>, String> {
        match self.fill(row) {
            Ok(text) => Ok(Some(text)),
            Err(Unfilled::Missing(_)) => Ok(None),
            Err(Unfilled::Malformed(problem)) => Err(problem),
        }
    }
}

/// The characters of a template that are outside its `{column}`s, with their offsets.
pub(super) fn outside_braces(text: &str) -> Vec<(usize, char)> {
    let mut outside = Vec::new();
    let mut characters = text.char_indices().peekable();
    while let Some((offset, next)) = characters.next() {
        if next != '{' {
            outside.push((offset, next));
        } else if characters.next_if(|(_, after)| *after == '{').is_none() {
            characters.find(|(_, inside)| *inside == '}');
        }
    }
    outside
}
