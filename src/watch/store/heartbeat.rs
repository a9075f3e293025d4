//! Recording the times in which no instance could count events, so that they are not taken for silence.
//!
//! While any watch is queued, every instance that finds all primaries writable says so in one key,
//! a few times a second. A gap between two such beats is an outage, whatever its cause.
//!
//! The key is a hash of the last `beat`, the same by Redis's `real` clock, and `outages` as pairs of floats.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use redis::Value;

use super::scripts;
use crate::error::Result;
use crate::redis::Database;
use crate::redis::keys::Kind;
use crate::redis::routing::Call;
use crate::redis::scripts::DISCARD;
use crate::support::sync::lock;
use crate::watch::live::Outage;

const SHORTEST_GAP_SECONDS: f64 = 1.5;
/// A clock that is set by hand can jump by days while a busy machine holds up one beat.
const SHORTEST_GAP_BY_HAND_SECONDS: f64 = 60.0;
/// Primaries are probed every second.
const PROBE_HOLDS_FOR: Duration = Duration::from_millis(2_500);
/// An outage may have begun this long before the last beat, and clients take a moment to come back.
const MARGIN_SECONDS: f64 = 3.0;

pub(crate) struct Heartbeat {
    db: Arc<Database>,
    state: Mutex<BeatRecord>,
    /// Keeps a beat that is on its way from bringing the key back after its removal.
    turn: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct BeatRecord {
    /// The time of the last beat that Redis answered, and the outages that it gave.
    answered_at: f64,
    outages: Vec<Outage>,
    last_beat_passed: bool,
    is_on: bool,
}

impl Heartbeat {
    pub(super) fn new(db: Arc<Database>) -> Self {
        Self {
            db,
            state: Mutex::default(),
            turn: Default::default(),
        }
    }

    pub(super) fn key(&self) -> Vec<u8> {
        self.db.keys.of(Kind::WatchQueue, "heartbeat")
    }

    pub(crate) fn is_on(&self) -> bool {
        lock(&self.state).is_on
    }

    pub(crate) fn start(&self) {
        lock(&self.state).is_on = true;
    }

    /// Removes the heartbeat. With no watch queued there is none that could fall silent.
    pub(crate) async fn stop(&self) {
        let _turn = self.turn.lock().await;
        if std::mem::take(&mut lock(&self.state).is_on) {
            let call = self.db.call(&DISCARD);
            // If the key stays, the time until the next beat is an outage that no watch was in.
            let _ = self.db.redis.run(&call.key(self.key())).await;
        }
    }

    /// Beats, unless that has been stopped.
    pub(crate) async fn beat_if_on(&self) {
        let _turn = self.turn.lock().await;
        if self.is_on() {
            self.beat().await;
        }
    }

    /// Beats, and returns the recent outages in time order. If Redis does not answer, the time since
    /// it last did is one of them.
    pub(crate) async fn beat(&self) -> Vec<Outage> {
        let is_healthy = self.db.was_writable_within(PROBE_HOLDS_FOR);
        let has_doubt = {
            let mut state = lock(&self.state);
            state.is_on = true;
            !state.last_beat_passed
        };
        let reply = self.db.redis.run(&self.call(is_healthy, has_doubt)).await;
        lock(&self.state).last_beat_passed = reply.is_ok();
        self.outages_in(reply)
    }

    /// The same without a beat.
    pub(crate) async fn outages(&self) -> Vec<Outage> {
        self.outages_in(self.db.redis.run(&self.call(false, false)).await)
    }

    fn call(&self, beats: bool, has_doubt: bool) -> Call {
        let gap = if self.db.clock.is_manual() && !has_doubt {
            SHORTEST_GAP_BY_HAND_SECONDS
        } else {
            SHORTEST_GAP_SECONDS
        };
        let call = self.db.call(&scripts::HEARTBEAT).key(self.key());
        call.arg(gap.to_string()).arg(if beats { "1" } else { "" })
    }

    fn outages_in(&self, reply: Result<Value>) -> Vec<Outage> {
        let mut state = lock(&self.state);
        let Ok(Value::BulkString(packed)) = reply else {
            let ongoing = widened(state.answered_at, f64::INFINITY);
            return state.outages.iter().copied().chain([ongoing]).collect();
        };
        let times: Vec<f64> =
            (packed.as_chunks().0.iter().copied().map(f64::from_le_bytes)).collect();
        let pairs = times.as_chunks().0.iter();
        state.outages = pairs.map(|&[from, to]| widened(from, to)).collect();
        state.answered_at = self.db.clock.now();
        state.outages.clone()
    }
}

fn widened(from: f64, to: f64) -> Outage {
    Outage {
        from: from - MARGIN_SECONDS,
        to: to + MARGIN_SECONDS,
    }
}
