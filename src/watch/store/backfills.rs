//! How far the recent backfills have got, which tells a watch that stopped in one from its end.
//!
//! They are the field `backfills` of the heartbeat's hash, so they go once no watch is queued. Each
//! is three floats: the event times from and to, and when it last went on.

use std::ops::Range;

use redis::Value;

use super::{WatchStore, scripts};
use crate::watch::live::Backfill;

impl WatchStore {
    /// Adds spans of event time, and returns the recent backfills. If Redis does not answer there
    /// are none, and each watch is judged up to its own last event.
    pub(crate) async fn backfills(&self, gone_through: &[Range<f64>]) -> Vec<Backfill> {
        let call = self.db.call(&scripts::BACKFILLS).key(self.heartbeat.key());
        let times = gone_through.iter().flat_map(|span| [span.start, span.end]);
        let call = call.args(times.map(|time| time.to_string()));
        let Ok(Value::BulkString(packed)) = self.db.redis.run(&call).await else {
            return Vec::new();
        };
        let times: Vec<f64> =
            (packed.as_chunks().0.iter().copied().map(f64::from_le_bytes)).collect();
        let records = times.as_chunks().0.iter();
        records
            .map(|&[from, to, seen_at]| Backfill { from, to, seen_at })
            .collect()
    }
}
