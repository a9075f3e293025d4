//! Putting anomalies into incidents, and keeping those up to date.
//!
//! A filing holds the incidents and entries that its anomalies concern. The service reads those from
//! Redis and writes back what changed; `backtest` begins with none, and keeps them all.

use std::collections::{BTreeMap, BTreeSet};

use super::cause::{Cause, Spread};
use super::entries::{Entry, Query, Rise, hour_of, traits};
use super::incident::{Incident, Judgement, Verdict};
use super::member::Member;
use super::selection::Selection;
use super::summary::Summary;
use super::sums::Sums;
use crate::watch::detector::Anomaly;

/// An incident takes on the traits of its members, until it has so many.
const MOST_TRAITS: usize = 32;
/// Rises are usual in a family if so many of its distributions have lately had one, each in an hour
/// of its own. So nothing that happens all at once makes the next one routine.
const USUAL_RISES: usize = 6;

#[derive(Default)]
pub(crate) struct Filing {
    /// One that has lost all its members is to be removed.
    pub summaries: BTreeMap<String, Summary>,
    pub entries: BTreeSet<Entry>,
}

impl Filing {
    pub(crate) fn find(&self, query: &Query) -> impl Iterator<Item = &Entry> + use<'_> {
        let range = (query.from <= query.to).then(|| self.entries.range(&query.from..&query.to));
        range.into_iter().flatten().rev().take(query.most)
    }

    /// Gives a new member its incident: the heaviest that it fits, or else one of its own.
    pub(crate) fn place(&self, member: &mut Member) {
        let anomaly = &member.anomaly;
        let spread = Cause::of(anomaly).spread;

        let mut kin = Vec::new();
        for (query, must_last) in Query::kin(member) {
            let found = self.find(&query).filter_map(Entry::incident);
            let found = found.filter_map(|id| self.summaries.get(id));
            kin.extend(found.filter(|summary| {
                let is_dismissed = summary.judgement.as_ref().is_some_and(|judgement| {
                    judgement.verdict == Verdict::Expected && anomaly.detected_at > judgement.at
                });
                let has_lasted = summary.lasted_until() >= anomaly.started_at;
                (summary.rises || summary.spread.allows(spread))
                    && (has_lasted || !must_last)
                    && !summary.is_closed
                    && !is_dismissed
            }));
        }
        let weight = |summary: &Summary| summary.all_sums().map(Sums::weight).sum::<f64>();
        let heaviest = kin
            .into_iter()
            .max_by(|a, b| weight(a).total_cmp(&weight(b)));
        member.anomaly.incident = heaviest.map_or(&anomaly.id, |one| &one.id).clone();
    }

    pub(crate) fn judgement_of(&self, member: &Member) -> Option<&Judgement> {
        let summary = self.summaries.get(&member.anomaly.incident)?;
        summary.judgement.as_ref()
    }

    /// Changes an incident, and the entries that point to it.
    pub(crate) fn edit(&mut self, id: &str, edit: impl FnOnce(&mut Summary)) {
        let Some(summary) = self.summaries.get_mut(id) else {
            return;
        };
        for lead in summary.leads() {
            self.entries.remove(&lead);
        }
        edit(summary);
        self.entries.extend(summary.leads());
    }

    /// Whether a member's distribution has no other anomaly in its incident.
    fn is_alone(&self, member: &Member) -> bool {
        let anomaly = &member.anomaly;
        let siblings = Query::siblings(&anomaly.incident, &anomaly.distribution, 1);
        self.find(&siblings).next().is_none()
    }

    pub(crate) fn remove(&mut self, member: &Member) {
        self.entries.remove(&Entry::member(&member.anomaly));
        let is_alone = self.is_alone(member);
        self.edit(&member.anomaly.incident, |summary| {
            summary.remove(member, is_alone);
        });
    }

    /// Adds a member to the incident that it names. `is_new` says that it was not there before.
    pub(crate) fn add(&mut self, member: &Member, is_new: bool) {
        let anomaly = &member.anomaly;
        let is_alone = self.is_alone(member);
        // A change of mix may turn into a fall, which is never routine.
        let usual = (is_new || !Cause::of(anomaly).rises).then(|| self.usual_weight(member));
        self.entries.insert(Entry::member(anomaly));
        (self.summaries.entry(anomaly.incident.clone()))
            .or_insert_with(|| Summary::begun_by(member));
        self.edit(&anomaly.incident, |summary| {
            summary.add(member, is_alone);
            if let Some(usual) = usual {
                summary.family_of(&anomaly.distribution).usual = usual;
            }
            take_on_traits(summary, anomaly);
        });
    }

    /// The weight of the second heaviest of the recent rises in a member's family, or 0 if they are
    /// rare. A fall is never routine, however many others there are.
    fn usual_weight(&self, member: &Member) -> f64 {
        if !Cause::of(&member.anomaly).rises {
            return 0.0;
        }
        let found = Query::recent_rises(member).flat_map(|query| self.find(&query));
        let mut rises: Vec<Rise> = found.filter_map(Entry::rise).collect();
        rises.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        let (mut names, mut hours) = (BTreeSet::new(), BTreeSet::new());
        let own_hour = hour_of(member.anomaly.started_at);
        rises.retain(|one| one.hour < own_hour && names.insert(one.name) && hours.insert(one.hour));
        if rises.len() < USUAL_RISES {
            return 0.0;
        }
        let real = self.find(&Query::real_rise(member)).next();
        // The like of what was called real may have half its events.
        let real = real.and_then(Entry::real_weight).map(|weight| 0.7 * weight);
        rises[1].weight.min(real.unwrap_or(f64::INFINITY))
    }
}

fn take_on_traits(summary: &mut Summary, anomaly: &Anomaly) {
    let cause = Cause::of(anomaly);
    // A spike that is found early has only a few events to show where it lies.
    if summary.anomalies() == 1 {
        (summary.spread, summary.traits) = Default::default();
        summary.rises = cause.rises;
    }
    if summary.spread == Spread::Unclear {
        summary.spread = cause.spread;
    }
    if summary.spread == Spread::SomeBins && !summary.rises {
        summary.onset = summary.onset.min(anomaly.started_at);
    }
    for hash in traits(&anomaly.distribution, &cause, summary.spread) {
        if !summary.traits.contains(&hash) && summary.traits.len() < MOST_TRAITS {
            summary.traits.push(hash);
        }
    }
}

/// Gives each anomaly its incident, and returns those, the highest first. The anomalies are in the
/// order of their detection, by watches with steps of `step` seconds that have judged `until` then.
pub(crate) fn group(anomalies: &mut [Anomaly], step: f64, until: f64) -> Vec<Incident> {
    let mut filing = Filing::default();
    let mut by_key = BTreeMap::new();
    for anomaly in anomalies {
        let mut member = Member::past(anomaly.clone(), step, until);
        filing.place(&mut member);
        filing.add(&member, true);
        anomaly.incident.clone_from(&member.anomaly.incident);
        by_key.insert(member.key(), member.anomaly);
    }
    let complete = |summary: &Summary| {
        let outline = summary.outline(&Selection::default(), false)?;
        let anomalies = outline.highest().filter_map(|key| by_key.get(key));
        Some(Incident {
            anomalies: anomalies.cloned().collect(),
            ..outline.incident
        })
    };
    let mut incidents: Vec<_> = filing.summaries.values().filter_map(complete).collect();
    incidents.sort_by(Incident::by_rank);
    incidents
}
