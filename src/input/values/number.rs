//! Numbers as people write them: with either decimal mark, and with digits in groups.

use super::inference::Candidates;

const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Decimal {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

/// What `text` means under each [`Decimal`], in their order. Never infinite or NaN.
pub(crate) fn candidates(text: &str) -> Candidates {
    let text = text.trim();
    if text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Candidates::certain(finite(text));
    }
    if text.contains(|c| ('０'..='９').contains(&c)) {
        return candidates(&text.chars().map(half_width).collect::<String>());
    }
    let with_comma = parse(text, ',', '.');
    Candidates([parse(text, '.', ','), with_comma, None])
}

/// Whether a cell is a number, an amount or a date: a digit comes before any letter.
pub(crate) fn looks_numeric(text: &str) -> bool {
    let first = text.chars().find(|c| c.is_alphanumeric());
    first.is_some_and(char::is_numeric)
}

/// The ASCII for a full-width character, as East Asian keyboards type digits and their marks.
fn half_width(c: char) -> char {
    match c {
        '！'..='～' => char::from((u32::from(c) - u32::from('！')) as u8 + b'!'),
        _ => c,
    }
}

pub(crate) fn finite(text: &str) -> Option<f64> {
    // Adding zero turns -0 into 0.
    text.parse()
        .ok()
        .filter(|n: &f64| n.is_finite())
        .map(|n| n + 0.0)
}

fn parse(text: &str, decimal: char, thousands: char) -> Option<f64> {
    let unsigned = text.strip_prefix(['-', '+', '−']).unwrap_or(text);
    let is_negative = text.starts_with(['-', '−']);
    let sign = if is_negative { "-" } else { "" };
    let (whole, fraction) = unsigned.split_once(decimal).unwrap_or((unsigned, ""));
    if whole.starts_with(['-', '+']) {
        return None;
    }
    let mark = whole
        .chars()
        .find(|c| *c == thousands || GROUP_MARKS.contains(c));
    let whole = match mark {
        Some(mark) if is_grouped(whole, mark) => &whole.replace(mark, ""),
        Some(_) => return None,
        None => whole,
    };
    let point = if unsigned.contains(decimal) { "." } else { "" };
    finite(&[sign, whole, point, fraction].concat())
}

/// Whether the digits are in threes, or in twos before the last three, as in India.
fn is_grouped(whole: &str, mark: char) -> bool {
    let groups: Vec<&str> = whole.split(mark).collect();
    let [first, middle @ .., last] = &groups[..] else {
        return false;
    };
    let in_groups_of =
        |size| (1..=size).contains(&first.len()) && middle.iter().all(|group| group.len() == size);
    groups
        .iter()
        .all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
        && !first.starts_with('0')
        && last.len() == 3
        && (in_groups_of(3) || (mark == ',' && in_groups_of(2)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_its_readings_with_a_point_and_with_a_comma() {
        let both = |n| (Some(n), Some(n));
        for (text, expected) in [
            (" 12 ", both(12.0)),
            ("1e3", both(1e3)),
            ("−5", both(-5.0)),
            ("1\u{a0}234", both(1234.0)),
            ("1,234", (Some(1234.0), Some(1.234))),
            ("1.234", (Some(1.234), Some(1234.0))),
            ("0.234", (Some(0.234), None)),
            ("４．５", (Some(4.5), None)),
            (".5", (Some(0.5), None)),
            ("1.234E+05", (Some(123_400.0), None)),
            ("1,234.5", (Some(1234.5), None)),
            ("1'234.5", (Some(1234.5), None)),
            ("12,34,567", (Some(1_234_567.0), None)),
            ("12,5", (None, Some(12.5))),
            ("1234,567", (None, Some(1234.567))),
            ("1.234.567", (None, Some(1_234_567.0))),
            ("1 234,5", (None, Some(1234.5))),
        ] {
            let Candidates([point, comma, _]) = candidates(text);
            assert_eq!((point, comma), expected, "{text}");
        }
    }

    #[test]
    fn what_is_not_a_finite_number_has_no_reading() {
        for text in [
            "", "-", ".", "inf", "NaN", "1e999", "1,2,3", "1 2", "12%", "$5", "+-5", "--5", "0x10",
            "1.2.3",
        ] {
            assert!(candidates(text).is_empty(), "{text}");
        }
    }
}
