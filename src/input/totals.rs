//! Knows a spreadsheet's totals and subtotals, which would count their rows twice.

use super::columns::Column;
use super::row::Row;

/// What spreadsheets and reports call them, in some of the larger languages.
const LABELS: [&str; 16] = [
    "total",
    "totals",
    "subtotal",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "ergebnis",
    "gesamtergebnis",
    "total général",
    "total general",
    "total geral",
    "totale",
    "totaal",
    "合計",
    "总计",
];
/// The rows were rounded for display, and their total apart from them.
const ROUNDING: f64 = 0.01;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Data,
    /// The first row with a total's label that the rows above do not bear out.
    Suspect,
    Total,
}

#[derive(Default)]
pub(super) struct Totals {
    rows: u64,
    sum: f64,
    /// The sum since the last subtotal, if a row has come since.
    group: Option<f64>,
    suspected: bool,
}

impl Totals {
    pub(super) fn judge(&mut self, row: &Row, number: Option<f64>) -> Verdict {
        if let Some(number) = number {
            let is_near = |sum: f64| (number - sum).abs() <= number.abs() * ROUNDING;
            let has = |label: fn(&str) -> bool| row.cells().any(|(text, _)| label(text));
            if (self.rows > 1 && is_near(self.sum) && has(is_label))
                || (self.group.is_some_and(is_near) && has(is_group_label))
            {
                self.group = None;
                return Verdict::Total;
            }
            self.rows += 1;
            self.sum += number;
            *self.group.get_or_insert(0.0) += number;
        }
        let mut wanted = (0..row.layout().places.len()).filter_map(|index| row.cell(Column(index)));
        if !self.suspected && wanted.any(|(text, _)| is_label(text)) {
            self.suspected = true;
            return Verdict::Suspect;
        }
        Verdict::Data
    }
}

fn is_label(text: &str) -> bool {
    let text = text.trim().trim_end_matches(':');
    LABELS.iter().any(|label| text.eq_ignore_ascii_case(label))
}

/// `Subtotal`, or a label after the group's name, as in `Music Total`.
fn is_group_label(text: &str) -> bool {
    let text = text.trim();
    text.eq_ignore_ascii_case("subtotal")
        || (text.rsplit_once(' ')).is_some_and(|(_, last)| is_label(last))
}
