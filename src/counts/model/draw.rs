//! Decay at read time: drawing which observations have been forgotten.
//!
//! A draw never changes a score. What it stores is each bin's luck: the drawn count less the
//! expected one. Luck fades at the same rate as the count, and an increment only adds to the count,
//! so their sum is what the next draw goes on from. Every other reader ignores luck, and therefore
//! gets the same answer however often the distribution has been drawn.

use foldhash::HashMap;
use rand::Rng;
use xxhash_rust::xxh3::xxh3_64;

use super::decay::{round_randomly, survivors};
use super::linear::LinearCounts;
use super::{DEAD_BELOW, Header, Reading, StoredDistribution};
use crate::time::LONGEST_SECONDS;

/// Luck below this is not stored, and all luck expires once the whole distribution is below it. The
/// chance that a forgotten observation comes back for that reason is as small.
const NEGLIGIBLE: f64 = 1e-9;
/// A rescale rounds scores by less than this part of their size.
const SCORE_PRECISION: f64 = 1e-12;
/// What `max_bins` dropped is drawn like one more bin, under this key.
const DROPPED_KEY: u64 = 0;

/// How far the last draw was from the expected counts. The default stands for no draw yet.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Luck {
    pub drawn_at: f64,
    /// When it stops being of use; infinite for never.
    pub expires_at: f64,
    /// The expected count of what `max_bins` had dropped by then.
    pub dropped: f64,
    /// By a hash of the bin's name, as it was at `drawn_at`.
    pub by_bin: HashMap<u64, f64>,
}

impl Luck {
    /// Whether a draw may go on from it. It may not once `max_bins` has dropped more bins, since they
    /// would come back with their luck.
    fn applies_to(&self, header: &Header, now: f64) -> bool {
        let time = header.state.latest.max(self.drawn_at);
        let left = (-header.policy.half_life.rate() * (time - self.drawn_at)).exp();
        let dropped_since = header.counts_at(time)(header.state.dropped) - self.dropped * left;
        now < self.expires_at && dropped_since <= NEGLIGIBLE * (1.0 + self.dropped)
    }
}

/// What a draw must store, so that the next one goes on from it.
pub(crate) enum DrawUpdate {
    Luck(Luck),
    /// The linear rule stops at zero, so its draws cannot be kept apart from its counts.
    Counts(Box<LinearCounts>),
}

/// One draw under the law of half-lives, while it goes from bin to bin.
struct Drawing<'a> {
    old: &'a HashMap<u64, f64>,
    new: HashMap<u64, f64>,
    /// What is left of the old luck at the time from which this draw starts.
    old_left: f64,
    /// The mean lifetimes from that time until now.
    lifetimes: f64,
    used_chance: bool,
}

impl Drawing<'_> {
    /// Draws a bin's count from its expected ones at the start and now.
    fn count(&mut self, key: u64, at_start: f64, now: f64, rng: &mut impl Rng) -> f64 {
        let luck = self.old.get(&key).map_or(0.0, |luck| luck * self.old_left);
        let start = snap_to_whole((at_start + luck).max(0.0));
        self.used_chance |= start.fract() > 0.0 || (start > 0.0 && self.lifetimes > 0.0);
        let count = survivors(round_randomly(start, rng), self.lifetimes, rng);
        if (count - now).abs() >= NEGLIGIBLE {
            self.new.insert(key, count - now);
        }
        count
    }
}

/// A count and its luck add up to a whole number but for rounding errors, which must not be drawn
/// upwards, or an idle count could rise.
fn snap_to_whole(count: f64) -> f64 {
    let whole = count.round();
    let is_whole = (count - whole).abs() <= NEGLIGIBLE + SCORE_PRECISION * count;
    if is_whole { whole } else { count }
}

impl StoredDistribution {
    /// Draws every bin's count now, going on from the last draw.
    ///
    /// There is nothing to store only if the draw took no chance. Leaving one out because of how it
    /// fell would draw the same interval again, and forget too much.
    pub(crate) fn draw(self, luck: &Luck, rng: &mut impl Rng) -> (Reading, Option<DrawUpdate>) {
        let header = self.header;
        if let Some(rule) = header.policy.linear {
            let (reading, counts) = rule.draw(self, rng);
            return (reading, counts.map(Box::new).map(DrawUpdate::Counts));
        }
        let none = Luck::default();
        let luck = if luck.applies_to(&header, self.now) {
            luck
        } else {
            &none
        };
        let rate = header.policy.half_life.rate();
        // Up to the latest event the counts fade by their means. That keeps fresh events whole.
        let start = header.state.latest.max(luck.drawn_at);
        let now = self.now.max(start);
        let mut drawing = Drawing {
            old: &luck.by_bin,
            new: HashMap::with_capacity_and_hasher(self.scores.len(), Default::default()),
            old_left: (-rate * (start - luck.drawn_at)).exp(),
            lifetimes: rate * (now - start),
            used_chance: false,
        };

        let at_start = header.counts_at(start);
        let at_now = header.counts_at(now);
        let mut draw = |key, score| drawing.count(key, at_start(score), at_now(score), rng);
        let dropped = draw(DROPPED_KEY, header.state.dropped);
        let counts = self.scores.into_iter().map(|(bin, score)| {
            let count = draw(xxh3_64(bin.as_bytes()), score);
            (bin, count, score)
        });
        let reading = Reading::whole(&header, now, counts, dropped);

        let luck = Luck {
            drawn_at: now,
            expires_at: expiry(&header, now),
            dropped: at_now(header.state.dropped),
            by_bin: drawing.new,
        };
        let is_of_use = drawing.used_chance && luck.expires_at > now;
        (reading, is_of_use.then_some(DrawUpdate::Luck(luck)))
    }
}

/// When the luck of a draw at `now` is to go: once the counts have faded away, and never after the
/// distribution does, or it would pass to a new one of that name.
fn expiry(header: &Header, now: f64) -> f64 {
    let Header { policy, state } = header;
    let least = if policy.prune { DEAD_BELOW } else { NEGLIGIBLE };
    let total = header.counts_at(now)(state.z + state.dropped);
    let faded_at = match policy.half_life.rate() {
        0.0 => f64::INFINITY,
        rate => now + ((total / least).ln() / rate).min(LONGEST_SECONDS),
    };
    faded_at.min(header.expires_at())
}
