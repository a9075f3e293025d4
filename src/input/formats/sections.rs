//! Tells data from a header further down a file, where files were joined or a report has several tables.

use std::collections::HashSet;

use super::lines::Line;
use crate::input::values::number::looks_numeric;

/// Words that stand for a missing number, and so are no sign of a header.
#[rustfmt::skip]
const MISSING: [&str; 8] = ["na", "n/a", "#n/a", "nan", "null", "none", "unknown", "missing"];

pub(super) enum Likeness {
    Data,
    Header,
    /// Words below a gap, where numbers were. With numbers below them they are a header, and else a footer.
    HeaderOrFooter,
}

/// What the rows below the current header have been like.
pub(super) struct Section {
    /// The header's names, in lower case.
    names: HashSet<String>,
    /// Which columns have had a number.
    numeric: Vec<bool>,
    /// The line on which the last row ended, and how many blank lines were above that row.
    last_row: Option<(u64, u64)>,
}

impl Section {
    pub(super) fn new(names: &[String]) -> Self {
        Self {
            names: names.iter().map(|name| name.to_ascii_lowercase()).collect(),
            numeric: vec![false; names.len()],
            last_row: None,
        }
    }

    /// Whether more blank lines stand above this row than above the last. Some files have one above each.
    pub(super) fn follows_gap(&mut self, lines: &[Line]) -> bool {
        let blank = self
            .last_row
            .map_or(0, |(end, _)| lines[0].number.saturating_sub(end + 1));
        let last_row = self
            .last_row
            .replace((lines[lines.len() - 1].number, blank));
        last_row.is_some_and(|(_, usual)| blank > usual)
    }

    /// A header has several words and no number, and shares names with the first or stands above numbers.
    pub(super) fn classify(&mut self, fields: &[&str], follows_gap: bool) -> Likeness {
        let as_name = |field: &str| self.names.get(&field.trim_ascii().to_ascii_lowercase());
        let filled = || fields.iter().filter(|field| !is_blank(field));
        if filled().any(|field| looks_numeric(field) && as_name(field).is_none())
            || filled().count() < 2
        {
            for (numeric, field) in self.numeric.iter_mut().zip(fields) {
                *numeric = *numeric || looks_numeric(field);
            }
            return Likeness::Data;
        }
        let shared: HashSet<_> = filled().filter_map(|field| as_name(field)).collect();
        let pairs = fields.iter().zip(&self.numeric);
        let mut words_for_numbers = pairs.filter(|(field, numeric)| **numeric && is_word(field));
        match (shared.len(), follows_gap) {
            (2.., _) | (1, true) => Likeness::Header,
            (1, false) if words_for_numbers.any(|(field, _)| as_name(field).is_some()) => {
                Likeness::Header
            }
            (0, true) if words_for_numbers.next().is_some() => Likeness::HeaderOrFooter,
            _ => Likeness::Data,
        }
    }
}

fn is_word(field: &str) -> bool {
    field.contains(char::is_alphabetic) && !MISSING.iter().any(|word| is_same(field, word))
}

pub(super) fn is_blank(field: &str) -> bool {
    field.trim_ascii().is_empty()
}

pub(super) fn is_same(field: &str, name: &str) -> bool {
    field.trim_ascii().eq_ignore_ascii_case(name)
}
