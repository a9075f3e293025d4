//! A change of the index: the part of it that was read, and what that has become.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::WatchStore;
use super::anomalies::{encode_record, field, records_in};
use super::changes::withdrawal;
use super::index::{Commands, Key, Version, number};
use super::rulings::ruling_entry;
use crate::error::Result;
use crate::redis::routing::Effect;
use crate::watch::detector::{AnomalyEnd, Ruling};
use crate::watch::incidents::{AnomalyKey, Entry, Filing, Member, Selection, Silences, Summary};

pub(crate) struct Draft {
    version: Version,
    /// Whether any alerts follow the changes.
    is_followed: bool,
    pub silences: Arc<Silences>,
    pub filing: Filing,
    /// The anomalies that were asked for, each with its watch's revision.
    pub records: BTreeMap<AnomalyKey, (f64, Member)>,
    /// The incidents as they were read.
    before: BTreeMap<String, Summary>,
    /// The anomalies to write or remove, and the incidents that they were or are in.
    touched: BTreeSet<AnomalyKey>,
    touched_incidents: BTreeSet<String>,
    removed_entries: Vec<Vec<u8>>,
    /// Why each incident lost its last member, if it did.
    withdrawn: BTreeMap<String, AnomalyEnd>,
    /// Each with the name of the watch that is to take it.
    pub rulings: Vec<(String, Ruling)>,
}

impl Draft {
    /// Takes in incidents that were read after the draft began.
    pub(crate) fn know(&mut self, summaries: Vec<Summary>) {
        for summary in summaries {
            self.before.insert(summary.id.clone(), summary.clone());
            self.filing.summaries.insert(summary.id.clone(), summary);
        }
    }

    pub(crate) fn touch_incident(&mut self, id: &str) {
        self.touched_incidents.insert(id.to_owned());
    }

    /// Adds an anomaly, or replaces an earlier state of it in the same incident.
    pub(crate) fn put(&mut self, revision: f64, member: Member) {
        self.put_as(revision, member, true);
    }

    /// The same for one that is imported, whose incident knows already what is usual in its family.
    pub(crate) fn put_back(&mut self, revision: f64, member: Member) {
        self.put_as(revision, member, false);
    }

    fn put_as(&mut self, revision: f64, mut member: Member, may_be_new: bool) {
        let earlier = self.records.remove(&member.key());
        let earlier = earlier.filter(|(_, earlier)| earlier.is_filed);
        if let Some((_, earlier)) = &earlier {
            self.filing.remove(earlier);
        }
        member.is_filed = true;
        self.filing.add(&member, may_be_new && earlier.is_none());
        self.touch_incident(&member.anomaly.incident);
        self.touched.insert(member.key());
        self.records.insert(member.key(), (revision, member));
    }

    pub(crate) fn remove(&mut self, key: &AnomalyKey, why: AnomalyEnd) {
        self.touched.insert(key.clone());
        if let Some((_, member)) = self.records.remove(key) {
            let incident = &member.anomaly.incident;
            if member.is_filed {
                self.filing.remove(&member);
            }
            (self.removed_entries).push(Entry::member(&member.anomaly).bytes().to_vec());
            self.touch_incident(incident);
            self.withdrawn.insert(incident.clone(), why);
        }
    }

    fn write_anomalies(&self, commands: Commands, now: f64) -> Commands {
        let mut gone = Vec::new();
        let [
            mut records,
            mut scores,
            mut ends,
            mut names,
            mut ages,
            mut entries,
        ] = [const { Vec::new() }; 6];
        for key in &self.touched {
            let field = field(&key.0, &key.1);
            let Some((revision, member)) = self.records.get(key) else {
                gone.push(field);
                continue;
            };
            records.extend([field.clone(), encode_record(*revision, member)]);
            scores.extend([number(member.anomaly.score), field.clone()]);
            ends.extend([number(member.lasted_until()), field.clone()]);
            ages.extend([number(now), field.clone()]);
            names.extend([number(0.0), field]);
            entries.extend([number(0.0), Entry::member(&member.anomaly).bytes().to_vec()]);
        }
        let mut commands = (commands.each("HDEL", Key::Records, &gone))
            .each("HSET", Key::Records, &records)
            .each("ZREM", Key::Members, &self.removed_entries)
            .each("ZADD", Key::Members, &entries);
        let sets = [Key::ByScore, Key::ByTime, Key::ByName, Key::ByAge];
        for (key, added) in sets.into_iter().zip([scores, ends, names, ages]) {
            commands = commands.each("ZREM", key, &gone).each("ZADD", key, &added);
        }
        commands
    }

    fn write_incidents(&self, commands: Commands) -> Commands {
        let [mut gone, mut records, mut scores, mut ends] = [const { Vec::new() }; 4];
        let [mut old_leads, mut new_leads, mut changed, mut withdrawn] = [const { Vec::new() }; 4];
        for id in &self.touched_incidents {
            let (before, after) = (self.before.get(id), self.filing.summaries.get(id));
            let [had, has] = [before, after].map(|one| one.map_or(Vec::new(), Summary::leads));
            let lost = had.iter().filter(|lead| !has.contains(lead));
            old_leads.extend(lost.map(|lead| lead.bytes().to_vec()));
            let gained = has.iter().filter(|lead| !had.contains(lead));
            new_leads.extend(gained.flat_map(|lead| [number(0.0), lead.bytes().to_vec()]));

            // An outbox forgets an incident that has ended, and must not take it for a new one.
            let is_of_note = before.into_iter().chain(after).any(Summary::is_open);
            let outline = after.and_then(|one| one.outline(&Selection::default(), false));
            let field = id.as_bytes().to_vec();
            let Some((summary, outline)) = after.zip(outline) else {
                let why = self.withdrawn.get(id).filter(|_| self.is_followed);
                withdrawn.extend(why.filter(|_| is_of_note).map(|why| withdrawal(id, *why)));
                gone.push(field);
                continue;
            };
            changed.extend(is_of_note.then(|| field.clone()));
            records.extend([field.clone(), summary.encode()]);
            scores.extend([number(outline.incident.score), field.clone()]);
            ends.extend([number(summary.lasted_until()), field]);
        }
        (commands.each("HDEL", Key::Incidents, &gone))
            .each("ZREM", Key::IncidentsByScore, &gone)
            .each("ZREM", Key::IncidentsByTime, &gone)
            .each("ZREM", Key::Changes, &gone)
            .each("ZREM", Key::Leads, &old_leads)
            .each("HSET", Key::Incidents, &records)
            .each("ZADD", Key::IncidentsByScore, &scores)
            .each("ZADD", Key::IncidentsByTime, &ends)
            .each("ZADD", Key::Leads, &new_leads)
            .each("NOTE", Key::Changes, &changed)
            .each("NOTE", Key::Withdrawn, &withdrawn)
    }
}

impl WatchStore {
    /// Begins a change with the records of these anomalies, which are at most a page.
    pub(crate) async fn draft(&self, keys: &[AnomalyKey]) -> Result<Draft> {
        let mut commands = Commands::default()
            .silences_stamp()
            .plain("EXISTS", Key::Withdrawn);
        if !keys.is_empty() {
            commands = commands.records(keys);
        }
        let (version, mut replies) = self.read_index(commands).await?;
        let silences = self.silences_at(replies.bytes_or_nil()?).await?;
        let is_followed = replies.count()? > 0;
        let records = match keys {
            [] => Vec::new(),
            _ => records_in(&mut replies, keys)?,
        };
        Ok(Draft {
            version,
            is_followed,
            silences,
            filing: Filing::default(),
            records: records.into_iter().map(|one| (one.1.key(), one)).collect(),
            before: BTreeMap::new(),
            touched: BTreeSet::new(),
            touched_incidents: BTreeSet::new(),
            removed_entries: Vec::new(),
            withdrawn: BTreeMap::new(),
            rulings: Vec::new(),
        })
    }

    /// Returns false, and writes nothing, if the index has changed since the draft began.
    pub(crate) async fn commit(&self, draft: &Draft, effect: Effect, now: f64) -> Result<bool> {
        if draft.touched.is_empty() && draft.touched_incidents.is_empty() {
            return Ok(true);
        }
        let entry =
            |(name, ruling): &(String, Ruling)| [number(0.0), ruling_entry(name, ruling, now)];
        let rulings: Vec<_> = draft.rulings.iter().flat_map(entry).collect();
        let commands = draft.write_incidents(draft.write_anomalies(Commands::default(), now));
        let commands = commands.each("ZADD", Key::Rulings, &rulings);
        self.write_index(effect, &draft.version, commands).await
    }
}
