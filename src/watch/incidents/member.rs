//! An anomaly as the index holds it, with what its incident needs to know of it.

use super::incident::{Judgement, Verdict};
use super::silence::Silences;
use crate::watch::detector::codec::{Codec, Stored};
use crate::watch::detector::{Anomaly, AnomalyEnd, AnomalyKind, Ruling};
use crate::watch::live::{decode_anomaly, encode_anomaly};

/// A record of 0.1.0 begins with the version of its anomaly, which is far lower.
const MARK: u8 = 0x81;
/// Events that are delayed by more than this and two steps may come from a file. Its end would look
/// like a fall in traffic, so drops and silences are no news then.
const LONGEST_LIVE_DELAY: f64 = 15.0 * 60.0;
/// Events that are older than this may be a backfill, whose next batch could end the anomaly.
const UNHELD_DELAY: f64 = 10.0;
/// An anomaly on such events is no news if it ends within this time.
const BACKFILL_HOLD: f64 = 3.0;

/// The name of a distribution, and the id of one of its anomalies.
pub(crate) type AnomalyKey = (String, String);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Member {
    pub anomaly: Anomaly,
    /// The seconds of its watch's step, and the event time up to which that had judged whole steps.
    pub step: f64,
    pub judged_until: f64,
    /// If its events are of the present: how long it must last to be news.
    hold: Option<f64>,
    /// The time from which it may raise an alert, if it was ever found under way and not silenced.
    news_from: Option<f64>,
    /// The verdict that was sent to its watch.
    pub taught: Option<Verdict>,
    /// Whether its incident counts it. That of a record of 0.1.0 is still to be made.
    pub is_filed: bool,
}

impl Member {
    /// One that raises no alert, as those of a backfill do not.
    pub(crate) fn past(mut anomaly: Anomaly, step: f64, judged_until: f64) -> Self {
        if anomaly.incident.is_empty() {
            anomaly.incident.clone_from(&anomaly.id);
        }
        Self {
            anomaly,
            step,
            judged_until,
            hold: None,
            news_from: None,
            taught: None,
            is_filed: true,
        }
    }

    /// The same from a watch whose events are this many seconds behind the clock.
    pub(crate) fn live(mut self, behind: f64) -> Self {
        let is_prompt = behind <= LONGEST_LIVE_DELAY + 2.0 * self.step
            || matches!(self.anomaly.kind, AnomalyKind::Spike | AnomalyKind::Mix);
        let is_held = behind > UNHELD_DELAY;
        self.hold = is_prompt.then_some(if is_held { BACKFILL_HOLD } else { 0.0 });
        self
    }

    pub(crate) fn key(&self) -> AnomalyKey {
        (self.anomaly.distribution.clone(), self.anomaly.id.clone())
    }

    pub(super) fn is_news(&self) -> bool {
        self.news_from.is_some()
    }

    /// The time until which it is known to have lasted.
    pub(crate) fn lasted_until(&self) -> f64 {
        match self.anomaly.ended_at {
            Some(end) => end,
            None if self.anomaly.unfinished => self.judged_until,
            None => f64::INFINITY,
        }
    }

    /// Takes over what the index knew of an earlier state of the same anomaly.
    pub(crate) fn succeed(&mut self, earlier: &Self) {
        self.anomaly.incident.clone_from(&earlier.anomaly.incident);
        (self.news_from, self.taught) = (earlier.news_from, earlier.taught);
    }

    /// Applies the silences, and the verdict on its incident. Returns what its watch has yet to be
    /// taught. A watch that still reports what was called expected is taught it again.
    pub(crate) fn settle(
        &mut self,
        silences: &Silences,
        judgement: Option<&Judgement>,
        now: f64,
    ) -> Option<Ruling> {
        let mut ruling = None;
        if let Some(&Judgement { verdict, at, .. }) = judgement
            && verdict != Verdict::Seen
        {
            let is_real = verdict == Verdict::Real;
            let ends = !is_real && self.anomaly.ended_at.is_none();
            if ends || self.taught != Some(verdict) {
                ruling = Some(Ruling::new(&self.anomaly, self.judged_until, is_real));
                self.taught = Some(verdict);
            }
            if ends {
                let end = self.lasted_until().min(at).max(self.anomaly.detected_at);
                self.anomaly.ended_at = Some(end);
                self.anomaly.ended = Some(AnomalyEnd::NewNormal);
                self.anomaly.unfinished = false;
            }
        }
        self.anomaly.silenced = self.is_in(silences, now);
        let has_ended = self.anomaly.ended_at.is_some();
        if self.anomaly.silenced || (has_ended && self.news_from.is_some_and(|from| now < from)) {
            self.news_from = None;
        } else if !has_ended && self.news_from.is_none() {
            self.news_from = self.hold.map(|hold| now + hold);
        }
        ruling
    }

    /// Whether it began before the end of a silence, and was last seen within that. So one that
    /// goes on afterwards is news after all.
    pub(crate) fn is_in(&self, silences: &Silences, now: f64) -> bool {
        let anomaly = &self.anomaly;
        // Only a spike is dated within its step.
        let began = match anomaly.kind {
            AnomalyKind::Spike => anomaly.detected_at,
            _ => anomaly.started_at,
        };
        let last_seen = anomaly.ended_at.unwrap_or(self.judged_until);
        let reached = self.lasted_until().min(now);
        // A fall may be over although no step has shown that yet, as when maintenance has just ended.
        let is_sure = anomaly.kind == AnomalyKind::Spike && anomaly.is_under_way();
        let mut over = silences.over(&anomaly.distribution, |pause| {
            let has_reached =
                reached > pause.from || (anomaly.is_under_way() && reached == pause.from);
            has_reached
                && began < pause.until
                && last_seen < pause.until + self.step
                && !(pause.is_lifted && is_sure)
        });
        over.next().is_some()
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let mut bytes = vec![MARK];
        let _ = self.clone().code_head(&mut Codec::Write(&mut bytes));
        bytes.extend(encode_anomaly(&self.anomaly));
        bytes
    }

    /// `until` is its end in the index. Returns `None` for a record of a later release.
    pub(crate) fn decode(name: &str, bytes: &[u8], until: f64) -> Option<Self> {
        let Some(rest) = bytes.strip_prefix(&[MARK]) else {
            let mut anomaly = decode_anomaly(name, bytes)?;
            anomaly.unfinished = anomaly.ended_at.is_none() && until.is_finite();
            let judged_until = Some(until).filter(|until| until.is_finite());
            let judged_until = judged_until.unwrap_or(anomaly.detected_at);
            return Some(Self {
                hold: anomaly.is_under_way().then_some(0.0),
                is_filed: false,
                ..Self::past(anomaly, 0.0, judged_until)
            });
        };
        let mut member = Self::past(Anomaly::blank(), 0.0, 0.0);
        let mut codec = Codec::Read(rest);
        member.code_head(&mut codec)?;
        let Codec::Read(rest) = codec else {
            return None;
        };
        member.anomaly = Anomaly {
            incident: member.anomaly.incident,
            silenced: member.anomaly.silenced,
            ..decode_anomaly(name, rest)?
        };
        Some(member)
    }

    fn code_head(&mut self, codec: &mut Codec) -> Option<()> {
        self.anomaly.incident.code(codec)?;
        self.anomaly.silenced.code(codec)?;
        self.step.code(codec)?;
        self.judged_until.code(codec)?;
        self.hold.code(codec)?;
        self.news_from.code(codec)?;
        self.taught.code(codec)
    }
}
