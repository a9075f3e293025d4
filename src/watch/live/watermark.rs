//! How far a watch's event time has got, judging by when its events come.
//!
//! The **frontier** is the time of the second newest event, and the **lag** is the median delay of
//! the last three that reached it, so one event moves neither. They follow the quickest producer.
//! The slower ones, and those that send in batches, show in the [`Delays`] beyond the lag.
//!
//! Two marks come of this. The clock judges a step once nearly all its events should be in, and can
//! take that back. A step becomes final later, since an event that comes after that is lost.

use std::ops::Range;
use std::time::Duration;

use super::delays::{Delays, ON_TIME_SECONDS};
use super::numbers::amount;
use crate::watch::detector::codec::{Codec, Stored};

const MINUTE: f64 = 60.0;
const HOUR: f64 = 3_600.0;
/// Delays are remembered with this half-life, or one of twelve steps. That spans hourly files.
const MEMORY_SECONDS: f64 = HOUR;
/// The clock does not wait for the slowest events if they are under this share of all.
const UNAWAITED_SHARE: f64 = 0.01;
/// Nor for those that are later than this, which leaves an hourly file an hour to arrive.
const LONGEST_WAIT_SECONDS: f64 = 2.0 * HOUR;
/// No longer grace is learned. It holds a daily file.
const LONGEST_GRACE_SECONDS: f64 = 25.0 * HOUR;
/// Events that lag by more than this are a backfill, and say nothing of the present.
const LONGEST_LAG_SECONDS: f64 = HOUR;
/// A backfill goes on for as long as it gains this much on the clock in this time.
const PACE_SECONDS: f64 = MINUTE;
/// A backfill that has stopped for this long, short of others that reached the present, is over.
const PAUSE_SECONDS: f64 = 10.0 * MINUTE;
/// Any step takes stragglers for as long again as it lasted, within these bounds.
const LEAST_GRACE_SECONDS: Range<f64> = 5.0..MINUTE;

/// The most that a watch's open steps take, besides the newest two. Past either the oldest close.
const MOST_OPEN_STEPS: usize = 1_500;
const MOST_OPEN_BYTES: usize = 64 * 1_024;
/// Small steps stay open for a producer that has not been seen yet, if all fit in so many bytes.
const SPARE_GRACE: (f64, usize) = (6.0 * MINUTE, 512);
/// Those of a backfill may take about as much as they will in its history.
const SPARE_BACKFILL_BYTES: usize = 16 * 1_024;

pub(crate) struct Event<'a> {
    pub at: f64,
    /// When Redis counted it.
    pub written_at: f64,
    /// The same for the events of one request.
    pub request: usize,
    pub bin: &'a str,
    /// 0 says only that the source is alive.
    pub by: f64,
}

impl Event<'_> {
    fn delay(&self) -> f64 {
        self.written_at - self.at
    }
}

/// Whether a backfill's last event follows the others about as they follow each other. In a sparse
/// one the event before it may be much older, without the last being a stray.
fn ends_in_stride(request: &[Event], is_first: bool) -> bool {
    let [earlier @ .., second, last] = request else {
        return false;
    };
    let third = earlier.iter().rfind(|event| event.at < second.at);
    third.map_or(is_first, |third| {
        last.at - second.at <= 2.0 * (second.at - third.at)
    })
}

/// The event time that backfills have lately gone through, whatever their distributions.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Backfill {
    pub from: f64,
    pub to: f64,
    /// When a worker last saw it go on.
    pub seen_at: f64,
}

/// All its times are whole seconds, which are short to store.
#[derive(Clone, Debug, Default)]
pub(super) struct Watermark {
    /// The length of a step. It is not stored, nor is the policy's grace or the newest event's time.
    seconds: f64,
    pub grace: Option<Duration>,
    newest: f64,
    pub last_written: f64,
    /// 0 until there are two events.
    frontier: f64,
    lags: [f64; 3],
    delays: Delays,
    /// While events come faster than time passes: the lag when they last gained, and when that was.
    gain: Option<(f64, f64)>,
    /// How far other distributions went in the backfill that this one stopped in, or 0.
    pub others_reached: f64,
}

impl Watermark {
    pub(super) fn new(step: Duration) -> Self {
        Self {
            seconds: step.as_secs_f64(),
            ..Self::default()
        }
    }

    pub(super) fn frontier(&self) -> f64 {
        self.frontier
    }

    pub(super) fn lag(&self) -> f64 {
        let [a, b, c] = self.lags;
        a.min(b).max(a.max(b).min(c))
    }

    /// No bound on a delay is under two steps, since a step's total may be dated by its start.
    fn bound(&self, seconds: f64) -> f64 {
        seconds.max(2.0 * self.seconds)
    }

    pub(super) fn longest_wait(&self) -> f64 {
        self.bound(LONGEST_WAIT_SECONDS)
    }

    /// Whether an event at this time would have come as part of a backfill.
    pub(super) fn is_old(&self, at: f64) -> bool {
        self.last_written - at > self.bound(LONGEST_LAG_SECONDS)
    }

    /// Whether the clock says nothing of this watch, because more of the past may come.
    pub(super) fn is_backfill(&self) -> bool {
        self.is_old(self.last_written - self.lag()) || self.is_left_behind()
    }

    /// Whether the newest event came sooner than the lag, which only a backfill has set.
    pub(super) fn doubts_newest(&self) -> bool {
        (self.gain.is_some() || self.is_backfill()) && self.lags[2] + ON_TIME_SECONDS < self.lag()
    }

    fn is_left_behind(&self) -> bool {
        let index = |at: f64| (at / self.seconds).floor();
        index(self.others_reached) > index(self.newest) + 1.0
    }

    /// How long after the quickest producer the clock waits for the others.
    pub(super) fn wait(&self) -> f64 {
        let learned = || self.delays.covering(UNAWAITED_SHARE, self.longest_wait());
        self.grace.map_or_else(learned, |set| set.as_secs_f64())
    }

    fn learned_grace(&self) -> f64 {
        self.delays.covering(0.0, self.bound(LONGEST_GRACE_SECONDS))
    }

    /// Takes a request's events, in time order. For a backfill it returns the time gone through.
    pub(super) fn observe(&mut self, request: &[Event]) -> Option<Range<f64>> {
        let (oldest, newest) = (request.first()?.at, request.last()?.at);
        let written = request.iter().map(|event| event.written_at.floor());
        let written = written.fold(self.last_written, f64::max);
        let memory = MEMORY_SECONDS.max(12.0 * self.seconds);
        self.delays.fade((written - self.last_written) / memory);
        self.last_written = written;

        let (lag, frontier, was_backfill) = (self.lag(), self.frontier, self.is_backfill());
        let is_new = frontier == 0.0;
        // An event that is well ahead of the lag is catching up, and says nothing of stragglers.
        let telling = -ON_TIME_SECONDS..self.bound(LONGEST_GRACE_SECONDS);
        for event in request {
            if !is_new && telling.contains(&(event.delay() - lag)) {
                self.delays.add(event.delay() - lag, 1.0);
            }
            self.advance(event);
        }
        // A quicker producer has leapt ahead, and the one that set the lag may still be there.
        let leap = lag - self.lag();
        if !was_backfill && leap > newest - oldest + ON_TIME_SECONDS {
            let events = 2.0 * UNAWAITED_SHARE * self.delays.events();
            self.delays.add(leap, events);
        }
        if self.frontier == frontier {
            return None;
        }

        self.others_reached = 0.0;
        if (is_new || self.gain.is_some())
            && newest >= self.newest
            && ends_in_stride(request, is_new)
        {
            self.lags = [self.lags[2]; 3];
        }
        let begins = is_new || self.lag() - lag > self.longest_wait();
        let gained = |(before, _)| self.lag() < before - PACE_SECONDS;
        if begins || self.gain.is_some_and(gained) {
            self.gain = Some((self.lag(), written));
        }
        self.gain.take_if(|(_, at)| written - *at > PACE_SECONDS);
        let from = if begins { oldest } else { frontier };
        let is_past = self.gain.is_some() && written - from > PACE_SECONDS;
        // This was too long to keep open for a second file, and live traffic comes next.
        if newest - oldest > self.bound(LONGEST_GRACE_SECONDS) && self.is_at_present() {
            self.gain = None;
        }
        is_past.then_some(from..self.frontier)
    }

    fn advance(&mut self, event: &Event) {
        let delay = event.delay().floor();
        if self.frontier == 0.0 {
            self.lags = [self.lag().max(delay); 3];
        }
        if event.at >= self.frontier {
            self.lags = [self.lags[1], self.lags[2], delay];
            self.frontier = event.at.min(self.newest).floor();
            self.newest = self.newest.max(event.at);
        }
    }

    fn is_at_present(&self) -> bool {
        self.lag() <= self.seconds.max(PACE_SECONDS)
    }

    /// Until this time a backfill is taken to go on, and its last steps to be incomplete.
    pub(super) fn backfill_ends_at(&self) -> f64 {
        self.last_written + ON_TIME_SECONDS
    }

    /// Lets a watch that has had only a backfill learn from the others that time went on without
    /// it. Returns when to look at them again.
    pub(super) fn follow(&mut self, backfills: &[Backfill], now: f64) -> Option<f64> {
        if self.gain.is_none() || self.is_at_present() {
            return None;
        }
        if now < self.backfill_ends_at() {
            return Some(self.backfill_ends_at());
        }
        let mut seen_at = self.last_written;
        for backfill in backfills {
            let is_recent = backfill.seen_at + PACE_SECONDS >= self.last_written;
            if is_recent && (backfill.from..=backfill.to).contains(&self.frontier) {
                self.others_reached = self.others_reached.max(backfill.to);
                seen_at = seen_at.max(backfill.seen_at);
            }
        }
        if now < seen_at + PACE_SECONDS {
            // It looks less and less often, so that a long backfill of many watches is not slowed.
            let pause = (now - self.last_written) / 2.0;
            return Some(now + pause.clamp(ON_TIME_SECONDS, PACE_SECONDS));
        }
        if !self.is_left_behind() || self.is_old(self.others_reached) {
            return None;
        }
        if now < self.last_written + PAUSE_SECONDS {
            return Some(self.last_written + PAUSE_SECONDS);
        }
        self.go_on_from(self.others_reached);
        None
    }

    /// Ends a backfill: the event time was `at` when it was last written, and follows the clock.
    pub(super) fn go_on_from(&mut self, at: f64) {
        self.lags = [(self.last_written - at).max(0.0).floor(); 3];
        self.others_reached = 0.0;
    }

    /// If nothing is written until this time, no straggler is expected any more. A grace that the
    /// policy sets goes by event time alone.
    pub(super) fn rests_at(&self) -> Option<f64> {
        let grace = self.learned_grace();
        let pause = if self.gain.is_some() || grace > 0.0 {
            grace.max(MEMORY_SECONDS)
        } else {
            SPARE_GRACE.0
        };
        self.grace.is_none().then_some(self.last_written + pause)
    }

    /// Steps that end by the time returned are final, if the open ones are so many and so large.
    pub(super) fn final_mark(&self, now: f64, steps: usize, bytes: usize) -> f64 {
        let is_full = steps > MOST_OPEN_STEPS || bytes > MOST_OPEN_BYTES;
        if is_full || self.rests_at().is_some_and(|rest| now >= rest) {
            return self.frontier;
        }
        if let Some(grace) = self.grace {
            return self.frontier - grace.as_secs_f64();
        }
        // Another file may cover the same time as the last, before any has shown that they do.
        let for_files = match self.gain {
            Some(_) if bytes <= SPARE_BACKFILL_BYTES => self.bound(LONGEST_GRACE_SECONDS),
            Some(_) => self.longest_wait(),
            None => 0.0,
        };
        let least = if bytes <= SPARE_GRACE.1 {
            SPARE_GRACE.0
        } else {
            (self.seconds).clamp(LEAST_GRACE_SECONDS.start, LEAST_GRACE_SECONDS.end)
        };
        let by_events = self.frontier - self.learned_grace().max(for_files);
        by_events.min(now - self.lag() - least)
    }

    /// Whether none of its times lies after this one.
    pub(super) fn is_before(&self, latest: f64) -> bool {
        let times = [self.last_written, self.others_reached];
        times.iter().chain(&self.lags).all(|&time| time <= latest)
    }

    /// Writes or reads it. A byte of flags says which parts follow, and its lowest is the caller's
    /// own. Version 1 had no other, and is read as a watch whose events all had the same delay.
    pub(super) fn code(&mut self, newest: f64, flag: &mut bool, codec: &mut Codec) -> Option<()> {
        let [first, second, third] = &mut self.lags;
        amount(&mut self.last_written, codec)?;
        amount(third, codec)?;
        let mut behind = (newest.floor() - self.frontier).max(0.0);
        let parts = [
            *flag,
            first != third || second != third,
            behind > 0.0,
            !self.delays.is_empty(),
            self.gain.is_some(),
            self.others_reached > 0.0,
        ];
        let mut flags = (parts.iter().rev()).fold(0, |flags, &has| 2 * flags + u8::from(has));
        flags.code(codec)?;
        let has = |part: u8| flags >> part & 1 == 1;
        *flag = has(0);
        for lag in [first, second] {
            if has(1) {
                amount(lag, codec)?;
            } else {
                *lag = *third;
            }
        }
        if has(2) {
            amount(&mut behind, codec)?;
        } else {
            behind = 0.0;
        }
        (self.newest, self.frontier) = (newest, newest.floor() - behind);
        if has(3) {
            self.delays.code(codec)?;
        }
        if has(4) {
            let (lag, at) = self.gain.get_or_insert_default();
            amount(lag, codec)?;
            amount(at, codec)?;
        }
        if has(5) {
            amount(&mut self.others_reached, codec)?;
        }
        (flags >> parts.len() == 0 && self.frontier >= 0.0).then_some(())
    }
}
