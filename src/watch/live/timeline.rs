//! A detector with the steps that it has not learned yet.

use std::ops::Range;
use std::time::Duration;

use super::numbers::{amount, list};
use crate::watch::detector::codec::{Codec, Stored, stored};
use crate::watch::detector::{Detector, Report, Row, STEP_BINS, Step, step_index};

/// A step takes stragglers for as long again as it lasted, within these bounds.
const LATENESS_SECONDS: Range<f64> = 5.0..60.0;
/// Losing this share of a step is within any distribution's ordinary noise.
const HARMLESS_LOSS: f64 = 0.02;
/// Events that are older than this and than two steps are a backfill, and say nothing of the present.
const LONGEST_LAG_SECONDS: f64 = 3_600.0;

pub(crate) struct Event<'a> {
    pub at: f64,
    /// When Redis counted it.
    pub written_at: f64,
    pub bin: &'a str,
    pub by: f64,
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
    /// The whole seconds of the first write, and of the latest.
    first_written: f64,
    pub(super) last_written: f64,
    /// How old the newest event was when it was written, in whole seconds.
    pub(super) lag: f64,
    /// The time between an export and its import.
    pub(super) absence: Option<Outage>,
}

impl Timeline {
    pub(super) fn new(step: Duration) -> Self {
        Self {
            detector: Detector::new(step),
            open: Vec::new(),
            first_written: 0.0,
            last_written: 0.0,
            lag: 0.0,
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
        self.last_written
    }

    /// The oldest step of a history that keeps so many before the newest step with events.
    pub(crate) fn oldest_kept(&self, kept_steps: i64) -> i64 {
        self.open
            .last()
            .map_or(0, |newest| newest.index - kept_steps)
    }

    pub(crate) fn is_backfill(&self) -> bool {
        self.lag > LONGEST_LAG_SECONDS.max(2.0 * self.seconds())
    }

    /// Adds events to their steps, and returns how many came too late for that.
    pub(crate) fn add(&mut self, mut events: Vec<Event>) -> usize {
        events.sort_by(|a, b| a.at.total_cmp(&b.at).then_with(|| a.bin.cmp(b.bin)));
        let length = self.detector.step();
        let mut missed = 0;
        for event in events {
            let index = step_index(event.at, length);
            if self.detector.next_index().is_some_and(|next| index < next) {
                missed += 1;
                continue;
            }
            if self.open.is_empty() {
                self.first_written = event.written_at.floor();
            }
            self.last_written = self.last_written.max(event.written_at.floor());
            if self.open.last().is_none_or(|last| event.at >= last.last_at) {
                self.lag = (event.written_at - event.at).floor();
            }
            let position = self.open.partition_point(|step| step.index < index);
            if self
                .open
                .get(position)
                .is_none_or(|step| step.index != index)
            {
                self.open.insert(position, Step::new(index));
            }
            self.open[position].add(length, event.at, event.bin, event.by);
        }
        missed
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
        let lateness = self
            .seconds()
            .clamp(LATENESS_SECONDS.start, LATENESS_SECONDS.end);
        let followed = &self.open[..self.open.len().saturating_sub(1)];
        let count = followed.partition_point(|step| self.end_of(step) + lateness <= now);
        let blind = self.blind_steps(outages);
        for step in self.open.drain(..count) {
            close(&mut self.detector, name, &step, &blind, out);
        }
        let learned_until = self.detector.next_index().unwrap_or_default() as f64 * self.seconds();
        self.absence.take_if(|absence| absence.to < learned_until);
        count
    }

    /// The steps that outages may have taken events from, in order of their starts.
    pub(super) fn blind_steps(&self, outages: &[Outage]) -> Vec<Range<i64>> {
        let seconds = self.seconds();
        let harmless = HARMLESS_LOSS * self.seconds();
        // Events that come with a steady delay are missed from that much earlier.
        let lag = if self.is_backfill() { 0.0 } else { self.lag };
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
        if row.observed < row.expected {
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
        for seconds in [
            &mut self.first_written,
            &mut self.last_written,
            &mut self.lag,
        ] {
            amount(seconds, codec)?;
        }
        self.absence.code(codec)?;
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
