//! Adding a row to those before it: as a step, or into the sums of coarse rows.
//!
//! Each row is rounded as it is added, so the outcome is the same however the rows come in batches.

use super::packed::{PackedRow, Precision};
use super::retention::Retention;
use crate::watch::detector::Row;

/// Empty rows in which less than this was expected, and scored, become one.
const UNREMARKABLE: f64 = 0.5;
/// Only so many of the last rows can still change.
pub(super) const UNSETTLED_ROWS: usize = 2;

pub(super) fn add_step(rows: &mut Vec<PackedRow>, row: PackedRow) {
    add_or_lengthen(rows, row, 1);
}

/// `steps` is the usual length of a row.
fn add_or_lengthen(rows: &mut Vec<PackedRow>, next: PackedRow, steps: i64) {
    let unremarkable = |row: &PackedRow| {
        let row = (row.observed == 0).then(|| row.unpack())?;
        (row.row.score.max(row.row.expected * steps as f64) < UNREMARKABLE).then_some(row)
    };
    if let Some(last) = rows.last_mut().filter(|last| last.end() == next.index)
        && let Some(later) = unremarkable(&next)
        && let Some(mut run) = unremarkable(last)
    {
        run.merge(&later);
        *last = PackedRow::rounded(&run);
    } else if rows.last().is_none_or(|last| last.end() <= next.index) {
        rows.push(next);
    }
}

/// Adds a row to the coarse ones, unless they have it. The last stays unrounded while it may grow.
pub(super) fn add_to_sums(sums: &mut Vec<PackedRow>, row: &PackedRow, retention: &Retention) {
    if sums.last().is_some_and(|last| last.end() > row.index) {
        return;
    }
    let mut piece = row.unpack();
    // Only a run of empty steps can cross an edge. Its middle is any number of whole coarse rows.
    let edges = [
        retention.round_up(row.index),
        retention.round_down(row.end()),
        row.end(),
    ];
    for edge in edges {
        piece.steps = edge.min(row.end()) - piece.index;
        if piece.steps > 0 {
            add_piece(sums, &piece, retention);
            piece.index = piece.end();
        }
    }
}

fn add_piece(sums: &mut Vec<PackedRow>, piece: &Row, retention: &Retention) {
    if let Some(last) = sums.pop() {
        let mut sum = last.unpack();
        if retention.round_up(sum.end()) > piece.index {
            sum.merge(piece);
            return sums.push(PackedRow::new(&sum, Precision::Full));
        }
        add_or_lengthen(sums, PackedRow::rounded(&sum), retention.coarse_steps);
    }
    sums.push(PackedRow::new(piece, Precision::Full));
}
