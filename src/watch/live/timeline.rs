//! A detector with the steps that it has not learned yet.

use std::ops::Range;
use std::time::Duration;

use super::numbers::{amount, list};
use super::watermark::{Event, Watermark};
use crate::watch::detector::codec::{Codec, Stored, stored};
use crate::watch::detector::{Detector, Report, Row, Ruling, STEP_BINS, Step, rounded, step_index};

/// Losing this share of a step is within any distribution's ordinary noise.
const HARMLESS_LOSS: f64 = 0.02;
/// About what a stored step takes besides its bins, and a bin besides its name.
const STEP_BYTES: usize = 32;
const BIN_BYTES: usize = 4;

/// What came of adding events.
#[derive(Default)]
pub(crate) struct Added {
    /// Those that came too late.
    pub missed: usize,
    /// The event time that they went through, if they were a backfill.
    pub backfilled: Option<Range<f64>>,
}

/// A time in which events could not be counted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Outage {
    pub from: f64,
    pub to: f64,
}
stored!(Outage: from, to);

#[derive(Clone, Debug)]
pub(crate) struct Timeline {
    pub(super) detector: Detector,
    /// In order. The last is never final, and those before it wait for stragglers.
    pub(super) open: Vec<Step>,
    /// The whole seconds of the first write.
    first_written: f64,
    pub(super) watermark: Watermark,
    /// The time between an export and its import.
    pub(super) absence: Option<Outage>,
}

impl Timeline {
    pub(super) fn new(step: Duration) -> Self {
        Self {
            detector: Detector::new(step),
            open: Vec::new(),
            first_written: 0.0,
            watermark: Watermark::new(step),
            absence: None,
        }
    }

    pub(super) fn seconds(&self) -> f64 {
        self.detector.step().as_secs_f64()
    }

    pub(super) fn end_of(&self, step: &Step) -> f64 {
        (step.index + 1) as f64 * self.seconds()
    }

    pub(crate) fn last_written(&self) -> f64 {
        self.watermark.last_written
    }

    /// The newest step with events, from which a history counts its reach.
    pub(crate) fn newest_index(&self) -> i64 {
        self.open.last().map_or(0, |newest| newest.index)
    }

    /// The event time up to which events have come by `now`. After a backfill that is not known.
    pub(crate) fn present(&self, now: f64) -> Option<f64> {
        let newest = self.open.last().filter(|_| !self.is_backfill())?;
        Some(newest.last_at.max(now - self.watermark.lag()))
    }

    /// Opens the step of the present, so that it has a row even if it has had no event yet.
    pub(crate) fn open_present_step(&mut self, now: f64) {
        let Some(present) = self.present(now) else {
            return;
        };
        let mut step = Step::new(step_index(present, self.detector.step()));
        if step.index > self.newest_index() {
            step.last_at = present;
            self.open.push(step);
        }
    }

    pub(crate) fn has_shares(&self) -> bool {
        self.detector.has_shares()
    }

    pub(crate) fn is_backfill(&self) -> bool {
        self.watermark.is_backfill()
    }

    /// Whether it is a backfill that has stopped, so that it says nothing until more events come.
    pub(crate) fn is_waiting(&self, now: f64) -> bool {
        self.is_backfill() && now >= self.watermark.backfill_ends_at()
    }

    /// Sets the policy's grace, which is not stored with the watch.
    pub(crate) fn set_grace(&mut self, grace: Option<Duration>) {
        self.watermark.grace = grace;
    }

    /// Sets the times of the silences that apply to it. `over` gives those that end after a time.
    pub(crate) fn set_silences<Times>(&mut self, over: impl FnOnce(f64) -> Times)
    where
        Times: Iterator<Item = (f64, f64)>,
    {
        let learned_until = self.learned_until();
        self.detector.set_silences(over(learned_until));
    }

    pub(super) fn learned_until(&self) -> f64 {
        self.detector.next_index().unwrap_or_default() as f64 * self.seconds()
    }

    pub(crate) fn rule(&mut self, name: &str, ruling: &Ruling) {
        self.detector.rule(name, ruling);
    }

    /// Adds events to their steps. They are in the order of their requests.
    pub(crate) fn add(&mut self, mut events: Vec<Event>) -> Added {
        let in_order = |a: &Event, b: &Event| a.at.total_cmp(&b.at).then_with(|| a.bin.cmp(b.bin));
        let mut added = Added::default();
        let mut oldest_straggler = f64::INFINITY;
        for request in events.chunk_by_mut(|a, b| a.request == b.request) {
            request.sort_by(in_order);
            if request[0].at < self.watermark.frontier() {
                oldest_straggler = oldest_straggler.min(request[0].at);
            }
            if let Some(span) = self.watermark.observe(request) {
                let earlier = added.backfilled.as_ref();
                let start = earlier.map_or(span.start, |earlier| earlier.start.min(span.start));
                added.backfilled = Some(start..span.end);
            }
        }
        events.sort_by(in_order);
        let length = self.detector.step();
        added.missed = match self.detector.next_index() {
            Some(next) => events.partition_point(|event| step_index(event.at, length) < next),
            None => usize::from(self.begins_with_a_stray(&events, oldest_straggler)),
        };
        for event in &events[added.missed..] {
            let index = step_index(event.at, length);
            if self.open.is_empty() {
                self.first_written = event.written_at.floor();
            }
            let position = self.open.partition_point(|step| step.index < index);
            if self
                .open
                .get(position)
                .is_none_or(|step| step.index != index)
            {
                self.open.insert(position, Step::new(index));
            }
            count_in(
                &mut self.open[position],
                length,
                event.at,
                event.bin,
                event.by,
            );
        }
        added
    }

    /// Whether the straggler at `at` lies alone, long before all other events. No closed step keeps
    /// it out of a young watch, which would learn the time since then as empty.
    fn begins_with_a_stray(&self, events: &[Event], at: f64) -> bool {
        let mut times = events.iter().map(|event| event.at);
        let is_oldest = times.next() == Some(at);
        let known = self.open.first().map(|first| first.last_at);
        let next = times.take(1).chain(known).reduce(f64::min);
        is_oldest && next.is_some_and(|next| next - at > self.watermark.longest_wait())
    }

    pub(super) fn erase_bin(&mut self, bin: &str) {
        self.detector.erase_bin(bin);
        self.open.iter_mut().for_each(|step| step.erase_bin(bin));
    }

    /// Learns the steps that have become final, and returns how many they were.
    pub(crate) fn learn(
        &mut self,
        name: &str,
        now: f64,
        outages: &[Outage],
        out: &mut Report,
    ) -> usize {
        let mut bytes: usize = self.open.iter().map(stored_bytes).sum();
        let mut count = 0;
        while let [step, _, ..] = &self.open[count..] {
            let steps = self.open.len() - count;
            if self.end_of(step) > self.watermark.final_mark(now, steps, bytes) {
                break;
            }
            bytes -= stored_bytes(step);
            count += 1;
        }
        let blind = self.blind_steps(outages);
        for step in self.open.drain(..count) {
            close(&mut self.detector, name, &step, &blind, out);
        }
        let learned_until = self.learned_until();
        self.absence.take_if(|absence| absence.to < learned_until);
        count
    }

    /// The steps that outages may have taken events from, in order of their starts.
    pub(super) fn blind_steps(&self, outages: &[Outage]) -> Vec<Range<i64>> {
        let seconds = self.seconds();
        let harmless = HARMLESS_LOSS * self.seconds();
        // Events that come with a delay are missed from that much earlier.
        let lag = if self.is_backfill() {
            0.0
        } else {
            self.watermark.lag() + self.watermark.wait()
        };
        let steps = |outage: &Outage| {
            // An outage before the first write took nothing from a backfill of that time.
            let from = outage.from.max(self.first_written);
            let first = ((from - lag + harmless) / seconds).floor() as i64;
            let end = ((outage.to - harmless) / seconds).ceil() as i64;
            (outage.to - from > harmless).then_some(first..end)
        };
        let outages = outages.iter().chain(&self.absence);
        let mut blind: Vec<_> = outages.filter_map(steps).collect();
        blind.sort_by_key(|steps| steps.start);
        blind
    }
}

fn stored_bytes(step: &Step) -> usize {
    let bins = step.bins.iter().map(|(bin, _)| bin.len() + BIN_BYTES);
    STEP_BYTES + bins.sum::<usize>() + step.head_starts.len()
}

/// Adds an event to its step. One that counts 0 makes the step known, and names no bin.
pub(crate) fn count_in(step: &mut Step, length: Duration, at: f64, bin: &str, by: f64) {
    if by > 0.0 {
        step.add(length, at, bin, by);
    } else {
        step.last_at = step.last_at.max(at);
    }
}

/// Takes the steps below `until` as empty, and leaves out those that are blind.
pub(super) fn pass(
    detector: &mut Detector,
    name: &str,
    until: i64,
    blind: &[Range<i64>],
    out: &mut Report,
) {
    for steps in blind.iter().take_while(|steps| steps.start < until) {
        detector.advance(name, steps.start, out);
        detector.skip(steps.end.min(until));
    }
    detector.advance(name, until, out);
}

/// Closes a step. One that an outage touched counts only if it is not short of events, since the
/// outage can explain a fall and cannot explain a rise.
pub(super) fn close(
    detector: &mut Detector,
    name: &str,
    step: &Step,
    blind: &[Range<i64>],
    out: &mut Report,
) {
    pass(detector, name, step.index, blind, out);
    if detector.next_index().is_some() && blind.iter().any(|steps| steps.contains(&step.index)) {
        let mut row = detector.preview(step);
        if row.observed < rounded(row.expected) {
            detector.skip(step.index + 1);
            row.score = 0.0;
            let (index, steps) = (step.index, 1);
            return out.rows.push(Row { index, steps, row });
        }
    }
    detector.close(name, step, out);
}

impl Stored for Timeline {
    /// Reading keeps the length of a step, and refuses a detector that has another.
    fn code(&mut self, codec: &mut Codec) -> Option<()> {
        let length = self.detector.step();
        let written = match codec {
            Codec::Write(_) => self.detector.encode(),
            Codec::Read(_) => Vec::new(),
        };
        let mut size = written.len() as i64;
        size.code(codec)?;
        match codec {
            Codec::Write(out) => out.extend(written),
            Codec::Read(rest) => {
                let read = Detector::decode(rest.split_off(..usize::try_from(size).ok()?)?);
                self.detector = read.filter(|read| read.step() == length)?;
            }
        }
        list(&mut self.open, codec, Step::default, |step, codec| {
            code_step(step, length, codec)
        })?;
        amount(&mut self.first_written, codec)?;
        let newest = self.open.last().map_or(0.0, |last| last.last_at);
        let mut has_absence = self.absence.is_some();
        self.watermark.code(newest, &mut has_absence, codec)?;
        if has_absence {
            self.absence.get_or_insert_default().code(codec)?;
        }
        self.open
            .is_sorted_by(|a, b| a.index < b.index)
            .then_some(())
    }
}

fn code_step(step: &mut Step, length: Duration, codec: &mut Codec) -> Option<()> {
    let Step {
        index,
        total,
        last_at,
        slices,
        bins,
        head_starts,
    } = step;
    for number in [&mut *last_at, total].into_iter().chain(slices) {
        amount(number, codec)?;
    }
    *index = step_index(*last_at, length);
    list(bins, codec, Default::default, |(bin, count), codec| {
        bin.code(codec)?;
        amount(count, codec)
    })?;
    list(head_starts, codec, Default::default, amount)?;
    (bins.len() <= STEP_BINS).then_some(())
}
