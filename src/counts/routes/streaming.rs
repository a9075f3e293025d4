//! Sending a large distribution piece by piece, so that no reader holds a copy of all of it.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use futures_util::stream;

use crate::api::json::to_json;
use crate::counts::model::Selection;
use crate::counts::service::SharedReading;
use crate::error::Result;
use crate::support::memory::Budget;

const PIECE_BYTES: usize = 32 * 1024;
/// What one reader can have waiting in the connection's write buffer.
const BUFFERED_BYTES: usize = 256 * 1024;
const JSON_END: &[u8] = b"]}";

/// The JSON of a distribution with the largest bins that `selection` asks for. A piece is encoded only when the client
/// has taken those before it.
pub(super) fn largest_bins(
    shared: Arc<SharedReading>,
    name: &str,
    selection: &Selection,
    budget: &Budget,
) -> Result<Body> {
    let memory = budget.reserve(BUFFERED_BYTES)?;
    let (top, floor) = (selection.top, selection.floor);
    // The list of bins is the last field, so this leaves that list open.
    let mut start = to_json(&shared.reading.summary(name, floor));
    start.truncate(start.len() - JSON_END.len());

    let mut indexes = 0..shared.reading.listed(floor).min(top.unwrap_or(usize::MAX));
    let pieces = std::iter::from_fn(move || {
        // Naming the reservation moves it into this closure, which lives as long as the answer.
        let reading = &shared.reading;
        let _memory = &memory;
        let mut piece = Vec::with_capacity(PIECE_BYTES + PIECE_BYTES / 4);
        while piece.len() < PIECE_BYTES
            && let Some(index) = indexes.next()
        {
            if index > 0 {
                piece.push(b',');
            }
            // Writing our own type to memory cannot fail.
            let _ = serde_json::to_writer(&mut piece, &reading.bin_at(index, floor));
        }
        (!piece.is_empty()).then_some(piece)
    });
    let all = [start].into_iter().chain(pieces).chain([JSON_END.to_vec()]);
    Ok(Body::from_stream(stream::iter(
        all.map(Ok::<_, Infallible>),
    )))
}
