//! What the client commands print.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::error::CliError;
use crate::api::json::to_json;

/// A longer cell pushes its own row out of line, rather than widening all the others.
const WIDEST_COLUMN: usize = 48;
const BAR_CELLS: f64 = 24.0;

/// Prints one or more lines, or nothing if `text` is empty.
pub(crate) fn line(text: &str) -> Result<(), CliError> {
    if text.is_empty() {
        return Ok(());
    }
    writeln!(io::stdout(), "{text}").map_err(CliError::Output)
}

/// Tells the user something that is not the command's result. A closed stderr stops nothing.
pub(crate) fn remark(text: &str) {
    let lines: Vec<_> = text.split('\n').map(harmless).collect();
    let _ = io::stderr().write_all((lines.join("\n") + "\n").as_bytes());
}

/// Tells the user why a command failed. How far a write got must not be lost with a terminal that
/// is gone, so that goes to a file if stderr takes nothing.
pub(crate) fn failure(error: &CliError) {
    if !matches!(error, CliError::Unfinished { .. }) {
        remark(&format!("error: {error}"));
    } else if io::stderr().write_all(b"error: ").is_ok() {
        remark(&error.to_string());
    } else {
        // If this fails too, there is nowhere left to say so.
        let _ = save_failure(error);
    }
}

fn save_failure(error: &CliError) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("forgettable-stopped-").suffix(".txt");
    let file = builder.tempfile_in(".").or_else(|_| builder.tempfile())?;
    let (mut file, _) = file.keep()?;
    writeln!(file, "error: {error}")
}

/// Prints JSON that has no white space other than spaces.
pub(crate) fn json(json: &str) -> Result<(), CliError> {
    // JSON lets a few control characters stand raw in a string, and a terminal obeys them.
    line(&escape(json, |c| match c {
        '\n' | '\r' | '\t' => " ".to_owned(),
        _ => format!("\\u{:04x}", u32::from(c)),
    }))
}

/// Prints gauges for Prometheus as they are. Escaping anything more would change their labels.
pub(crate) fn gauges(text: &str) -> Result<(), CliError> {
    line(text.trim_end())
}

/// Prints the server's answer as JSON, or in the words of `describe`.
pub(crate) fn answer<T: Serialize>(
    answer: &T,
    as_json: bool,
    describe: impl FnOnce(&T) -> String,
) -> Result<(), CliError> {
    if as_json {
        json(&String::from_utf8_lossy(&to_json(answer)))
    } else {
        line(&describe(answer))
    }
}

/// Whether a character could move the cursor, restyle the terminal or reorder the line.
fn is_disruptive(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, spell: fn(char) -> String) -> Cow<'_, str> {
    if !text.contains(is_disruptive) {
        return text.into();
    }
    let spelled = |c| {
        if is_disruptive(c) {
            spell(c)
        } else {
            c.to_string()
        }
    };
    text.chars().map(spelled).collect::<String>().into()
}

/// Escapes the characters that a terminal would obey.
pub(crate) fn harmless(text: &str) -> Cow<'_, str> {
    escape(text, |c| c.escape_default().to_string())
}

/// A name, bin or id, for people to read. It is quoted where it would otherwise look like another.
pub(crate) fn label(text: &str) -> String {
    if text.trim() != text || text.contains(is_disruptive) {
        format!(
            "\"{}\"",
            harmless(&text.replace('\\', "\\\\").replace('"', "\\\""))
        )
    } else {
        text.to_owned()
    }
}

/// A count or a score: whole if it is, else to two decimals or three significant digits.
pub(crate) fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        ..0.001 | 1e16.. => format!("{value:.2e}"),
        _ if value.fract() == 0.0 => value.to_string(),
        ..0.1 => format!("{value:.4}"),
        _ => format!("{value:.2}"),
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// "1 row" or "2 rows".
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A bar whose full length stands for `largest`. Anything above zero is visible.
pub(crate) fn bar(value: f64, largest: f64) -> String {
    if value <= 0.0 || largest <= 0.0 {
        return String::new();
    }
    let eighths = (((value / largest).min(1.0) * BAR_CELLS * 8.0).round() as usize).max(1);
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

#[derive(Clone, Copy)]
pub(crate) enum Align {
    Left,
    Right,
}

/// Lines up rows under their headings. A column with no values is left out.
pub(crate) fn table<const N: usize>(columns: [(&str, Align); N], rows: &[[String; N]]) -> String {
    let headings = columns.map(|(heading, _)| heading.to_owned());
    let lines = || std::iter::once(&headings).chain(rows);
    let shown: Vec<(usize, usize)> = (0..N)
        .filter(|column| rows.iter().any(|row| !row[*column].is_empty()))
        .map(|column| {
            let widths = lines().map(|row| row[column].width());
            (column, widths.max().unwrap_or(0).min(WIDEST_COLUMN))
        })
        .collect();
    let format_row = |row: &[String; N]| {
        let cells = shown.iter().map(|&(column, width)| {
            let padding = " ".repeat(width.saturating_sub(row[column].width()));
            match columns[column].1 {
                Align::Left => format!("{}{padding}", row[column]),
                Align::Right => format!("{padding}{}", row[column]),
            }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    lines().map(format_row).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_cannot_steer_a_terminal_or_pass_for_one_another() {
        assert_eq!(label("東京 👩‍🚀 a\\n"), "東京 👩‍🚀 a\\n");
        assert_eq!(label("a\n"), r#""a\n""#);
        assert_eq!(label(" US"), r#"" US""#);
        assert_eq!(
            label("\x1b[2J\u{9b}\u{202e}"),
            r#""\u{1b}[2J\u{9b}\u{202e}""#
        );
    }

    #[test]
    fn columns_line_up_by_width_on_the_screen() {
        let rows = [["東京", "", "5"], ["e\u{301}", "", "10"]].map(|row| row.map(str::to_owned));
        let columns = [
            ("bin", Align::Left),
            ("unused", Align::Left),
            ("n", Align::Right),
        ];
        assert_eq!(table(columns, &rows), "bin    n\n東京   5\ne\u{301}     10");
    }

    #[test]
    fn numbers_keep_what_matters() {
        let shown = [0.0, 2305.0, 484.0149, 0.0123, 1e-7, 1e15, 1e300].map(number);
        assert_eq!(
            shown,
            [
                "0",
                "2305",
                "484.01",
                "0.0123",
                "1.00e-7",
                "1000000000000000",
                "1.00e300"
            ]
        );
    }

    #[test]
    fn bars_are_in_proportion() {
        assert_eq!(bar(5.0, 10.0), "█".repeat(12));
        assert_eq!(bar(1.0, 1e9), "▏");
        assert_eq!(bar(0.0, 0.0), "");
    }
}
