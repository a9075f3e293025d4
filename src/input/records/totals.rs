//! Recognises a spreadsheet's totals and subtotals, which would count their rows a second time.

use crate::input::row::Row;
use crate::input::values::number::looks_numeric;

/// What spreadsheets and reports call them, in some of the larger languages.
#[rustfmt::skip]
const LABELS: [&str; 16] = [
    "total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt", "ergebnis",
    "gesamtergebnis", "total général", "total general", "total geral", "totale", "totaal", "合計", "总计",
];
/// How far a total may be from the sum of its rows, since each is rounded separately for display.
const ROUNDING: f64 = 0.01;

pub(super) enum RowRole {
    Data,
    /// The first row that is labelled as a total but is not the sum of the rows above.
    UnconfirmedTotal,
    Total,
    /// A sum of all the rows above, with an empty cell for their name. It is a total if it is the last row.
    UnlabelledSum,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    rows: u64,
    value: f64,
}

#[derive(Default)]
pub(super) struct TotalsDetector {
    all: Sum,
    /// The rows since the last total.
    group: Sum,
    /// The cells of the group's first row, one of which is the group's name.
    group_cells: Vec<String>,
    /// Whether a labelled row has turned out to be data, as where `Total` is one of a column's
    /// categories. From then on only an exact sum of all rows is a total.
    labels_are_data: bool,
}

impl TotalsDetector {
    pub(super) fn classify(&mut self, row: &Row, number: Option<f64>) -> RowRole {
        let labelled = row.cells().any(|(text, _)| is_label(text));
        if let Some(number) = number {
            if self.is_total(row, number, labelled) {
                self.group = Sum::default();
                return RowRole::Total;
            }
            let is_sum = self.is_unlabelled_sum(row, number);
            if self.group.rows == 0 {
                self.group_cells = row.cells().map(|(text, _)| text.to_owned()).collect();
            }
            for sum in [&mut self.all, &mut self.group] {
                sum.rows += 1;
                sum.value += number;
            }
            if is_sum {
                return RowRole::UnlabelledSum;
            }
        }
        if labelled && !self.labels_are_data {
            self.labels_are_data = true;
            return RowRole::UnconfirmedTotal;
        }
        RowRole::Data
    }

    fn is_unlabelled_sum(&self, row: &Row, number: f64) -> bool {
        let is_empty = |text: &str| text.trim().is_empty();
        let is_sum =
            self.all.rows >= 2 && (number - self.all.value).abs() <= number.abs() * ROUNDING;
        if !is_sum
            || row
                .cells()
                .any(|(text, _)| !is_empty(text) && !looks_numeric(text))
        {
            return false;
        }
        // A row is named by its first cell or by a wanted one, or else by whatever stands beside its number.
        let is_name = |index| index == 0 || row.schema.wants(index);
        let has_only_number = row.cells().filter(|(text, _)| !is_empty(text)).count() == 1;
        let mut pairs = row.cells().zip(&self.group_cells).enumerate();
        pairs.any(|(index, ((text, _), above))| {
            is_empty(text) && !is_empty(above) && (has_only_number || is_name(index))
        })
    }

    fn is_total(&self, row: &Row, number: f64, labelled: bool) -> bool {
        let tolerance = if self.labels_are_data { 1e-9 } else { ROUNDING };
        let adds_up = |sum: Sum, least_rows| {
            sum.rows >= least_rows && (number - sum.value).abs() <= number.abs() * tolerance
        };
        if labelled {
            return adds_up(self.all, 2) || (!self.labels_are_data && adds_up(self.group, 2));
        }
        // `Music Total` is a label only below `Music`: a product may be called Colgate Total.
        let names_group = |((text, _), name): ((&str, _), &String)| {
            text.rsplit_once(' ')
                .is_some_and(|(first, last)| first == name && is_label(last))
        };
        adds_up(self.group, 1) && row.cells().zip(&self.group_cells).any(names_group)
    }
}

fn is_label(text: &str) -> bool {
    // This runs on every cell, and most are numbers, dates or ids. No label has a digit.
    if text.len() < 3 || text.ends_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let text = text.trim().trim_end_matches(':');
    LABELS.iter().any(|label| text.eq_ignore_ascii_case(label))
}
