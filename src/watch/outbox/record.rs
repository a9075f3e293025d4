//! One incident's course at one destination: what was told, what is owed, and when.
//!
//! It does no I/O and takes the time as an argument.

use serde::{Deserialize, Serialize};

use super::alert::{Identity, Notice};
use super::report::{Report, Sighting, Size};
use crate::watch::detector::AnomalyEnd;

/// A start or a growth waits this long, so that more anomalies can join.
const HOLD_SECONDS: f64 = 3.0;
/// A finished alert is remembered this long, so that a later change of its incident is not sent.
pub(super) const REMEMBERED_SECONDS: f64 = 3_600.0;
/// A firing incident is looked at this often, since one that was lost makes no change.
const LOOK_SECONDS: f64 = 3_600.0;
/// One that is missing is ended after this long. Meanwhile the changes may say why it went.
const MISSING_SECONDS: f64 = 10.0;
/// Alertmanager keeps alerts in memory, and asks for them again: a resolved one for five minutes.
const REPEAT_SECONDS: f64 = 60.0;
const FIRST_REPEAT_OF_END_SECONDS: f64 = 10.0;
pub(super) const REPEAT_END_FOR_SECONDS: f64 = 300.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rules {
    /// An alert that cannot be delivered for this many seconds is given up.
    pub retry_for: f64,
    /// Whether the receiver forgets what it is not told again.
    pub needs_repeats: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Told {
    #[default]
    Nothing,
    Firing,
    Resolved,
    /// The receiver refused the start, so it hears nothing more of this incident.
    Refused,
}

pub(super) enum Waiting {
    Nothing,
    First,
    Later,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    pub(super) told: Told,
    pub(super) owed: Option<Notice>,
    /// When it is next sent or looked at.
    pub(super) due: f64,
    /// When what is owed is given up.
    pub(super) deadline: f64,
    /// When nothing more was owed, for good.
    pub(super) closed_at: Option<f64>,
    pub(super) missing_since: Option<f64>,
    pub(super) size_told: Size,
    pub(super) round: u32,
    pub(super) failures: u8,
    /// Halved at each refusal, which finds the alert at fault. At 0 it goes alone and without bins.
    pub(super) largest_group: Option<usize>,
    pub(super) identity: Option<Identity>,
    /// Whether the receiver may have heard what is owed, with no answer to say so.
    pub(super) is_in_doubt: bool,
    /// Whether an earlier release found it to be news.
    pub(super) is_inherited: bool,
    /// The latest that is known, from which the end of a withdrawn incident is told.
    pub(super) report: Option<Report>,
}

impl Record {
    /// The record that an incident without one calls for. `horizon` is the outbox's.
    pub(crate) fn begin(sighting: Sighting, horizon: f64, rules: Rules, now: f64) -> Option<Self> {
        let Sighting::Seen {
            report,
            is_news: true,
            ..
        } = sighting
        else {
            return None;
        };
        let known_until = report
            .ended_at
            .or(report.highest.unfinished.then_some(report.started_at));
        if known_until.is_some_and(|end| end <= horizon) {
            return None;
        }
        let mut record = Self::default();
        record.owe(Notice::Start, rules, now);
        // It ended long ago, while no instance served this outbox, so it is only counted as given up.
        if known_until.is_some_and(|end| end + rules.retry_for + REMEMBERED_SECONDS < now) {
            record.deadline = now;
        }
        record.report = Some(*report);
        Some(record)
    }

    fn owe(&mut self, notice: Notice, rules: Rules, now: f64) {
        self.owed = Some(notice);
        self.due = if notice == Notice::End {
            now
        } else {
            now + HOLD_SECONDS
        };
        self.deadline = self.due + rules.retry_for;
        self.closed_at = None;
        self.failures = 0;
    }

    fn has_ended(&self) -> bool {
        self.report
            .as_ref()
            .is_none_or(|report| report.ended_at.is_some())
    }

    /// Takes in the latest state of its incident.
    pub(crate) fn observe(&mut self, sighting: Sighting, rules: Rules, now: f64) {
        match sighting {
            Sighting::Seen {
                report,
                is_news,
                is_silenced,
            } => {
                self.missing_since = None;
                let is_news = is_news || (self.is_inherited && !is_silenced);
                self.see(*report, is_news, is_silenced, rules, now);
            }
            _ if self.closed_at.is_some() || self.owed == Some(Notice::End) => {}
            Sighting::Withdrawn(why) => self.lose(Some(why), rules, now),
            Sighting::Missing if self.is_inherited => {}
            Sighting::Missing => {
                if now >= *self.missing_since.get_or_insert(now) + MISSING_SECONDS {
                    self.lose(None, rules, now);
                } else {
                    self.forgo(rules, now);
                }
            }
        }
    }

    fn see(&mut self, report: Report, is_news: bool, is_silenced: bool, rules: Rules, now: f64) {
        let (size, has_ended) = (report.size(), report.ended_at.is_some());
        if self.closed_at.is_some() {
            // An end is only a guess until later events have come, so an incident can return.
            if is_news && !has_ended {
                self.round += u32::from(self.told == Told::Resolved);
                self.told = Told::Nothing;
                self.report = Some(report);
                self.owe(Notice::Start, rules, now);
            }
            return;
        }
        self.report = Some(report);
        if self.owed == Some(Notice::End) && !has_ended {
            // A receiver that may have heard the end must hear that it goes on.
            if self.is_in_doubt {
                self.size_told = Size::default();
            }
            self.rest(rules, now);
        }
        let has_grown = !has_ended && !is_silenced && size.is_tenfold(self.size_told);
        match (self.told, self.owed) {
            (_, Some(Notice::Start)) if !is_news => self.forgo(rules, now),
            (_, Some(Notice::Growth)) if !has_grown => self.rest(rules, now),
            (_, None) if has_ended => self.rest(rules, now),
            (Told::Firing, None) if has_grown => self.owe(Notice::Growth, rules, now),
            _ => {}
        }
    }

    fn lose(&mut self, why: Option<AnomalyEnd>, rules: Rules, now: f64) {
        if let Some(report) = &mut self.report {
            report.end(why, now);
        }
        self.forgo(rules, now);
    }

    /// Goes on without sending what is owed.
    fn forgo(&mut self, rules: Rules, now: f64) {
        match self.owed {
            // Its end must follow a start that may have been heard.
            Some(Notice::Start) if self.is_in_doubt => self.note_as_told(Notice::Start),
            Some(Notice::End) => self.told = Told::Resolved,
            _ => {}
        }
        self.rest(rules, now);
    }

    pub(super) fn note_as_told(&mut self, notice: Notice) {
        self.is_in_doubt = false;
        match notice {
            Notice::Start | Notice::Growth => {
                self.told = Told::Firing;
                self.round += u32::from(notice == Notice::Growth);
                self.size_told = self.report.as_ref().map(Report::size).unwrap_or_default();
            }
            Notice::End => self.told = Told::Resolved,
            Notice::StillFiring | Notice::StillResolved => {}
        }
    }

    /// Drops what was owed, and settles what comes next.
    pub(super) fn rest(&mut self, rules: Rules, now: f64) {
        self.owed = None;
        self.failures = 0;
        self.is_inherited = false;
        self.largest_group = None;
        match self.told {
            Told::Firing if self.has_ended() => self.owe(Notice::End, rules, now),
            Told::Firing | Told::Refused if !self.has_ended() => {
                self.due = match self.missing_since {
                    Some(since) => since + MISSING_SECONDS,
                    None if rules.needs_repeats => now + REPEAT_SECONDS,
                    None => now + LOOK_SECONDS,
                };
            }
            _ => {
                let age = now - *self.closed_at.get_or_insert(now);
                let is_repeated = rules.needs_repeats && self.told == Told::Resolved;
                if is_repeated && age < REPEAT_END_FOR_SECONDS {
                    self.due = now + age.clamp(FIRST_REPEAT_OF_END_SECONDS, REPEAT_SECONDS);
                } else {
                    self.report = None;
                    self.due = now + (REMEMBERED_SECONDS - age).max(0.0) + REPEAT_SECONDS;
                }
            }
        }
    }

    /// Gives up what is owed if its time is over, and returns whether it did.
    pub(crate) fn expire(&mut self, rules: Rules, now: f64) -> bool {
        let is_overdue = self.owed.is_some() && now >= self.deadline;
        if is_overdue || (self.report.is_none() && now >= self.due) {
            self.forgo(rules, now);
        }
        is_overdue
    }

    /// Whether its incident can begin no alert without it. `horizon` is the outbox's.
    pub(crate) fn can_be_forgotten(&self, horizon: f64) -> bool {
        self.report.is_none() && self.closed_at.is_none_or(|closed| closed <= horizon)
    }

    pub(super) fn waiting(&self) -> Waiting {
        match self.owed {
            None => Waiting::Nothing,
            Some(Notice::Start) if !self.is_in_doubt => Waiting::First,
            Some(_) => Waiting::Later,
        }
    }

    pub(super) fn is_ready(&self, now: f64) -> bool {
        self.report.is_some() && self.due <= now
    }

    /// When it becomes ready, is given up, or may be forgotten.
    pub(super) fn wakes_at(&self, now: f64) -> f64 {
        let next = if self.is_ready(now) {
            now + LOOK_SECONDS
        } else {
            self.due
        };
        self.owed.map_or(next, |_| next.min(self.deadline))
    }

    /// Starts and growths go by score. Every end comes after them, also by score, and repeats last.
    pub(super) fn priority(&self) -> f64 {
        let score = self
            .report
            .as_ref()
            .map_or(0.0, |report| report.score.max(0.0));
        match self.owed {
            Some(Notice::End) => -1.0 / (1.0 + score),
            Some(_) => score,
            None => -2.0,
        }
    }
}
