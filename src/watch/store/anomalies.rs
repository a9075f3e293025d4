//! Reading anomalies from the index.

use super::index::{Commands, Key, number};
use super::{WatchStore, scripts};
use crate::error::Result;
use crate::redis::RESERVED_BYTE;
use crate::redis::reply::{self, Fields};
use crate::watch::incidents::{AnomalyKey, ID_BYTES, Member, Selection, member_prefix};

/// Only those that ended over an hour ago give way. Their watches may still change the others,
/// which would then be counted as new.
const MOST_ANOMALIES: usize = 100_000;
const SETTLED_SECONDS: f64 = 3_600.0;
const KEPT_SECONDS: f64 = 30.0 * 86_400.0;
/// A read returns at most this many anomalies.
pub(crate) const PAGE: usize = 200;
const ANOMALY_KEYS: [Key; 4] = [Key::Records, Key::ByScore, Key::ByTime, Key::ByName];

/// A walk over anomalies or incidents, which chooses its order at the first page.
pub(crate) struct IndexQuery {
    since: f64,
    min_score: f64,
    wanted: usize,
    /// What the members of all matches begin with.
    prefix: Vec<u8>,
    order: Vec<u8>,
    /// `None` after the last page.
    rank: Option<usize>,
}

impl IndexQuery {
    /// Over all that lasted until `since`.
    pub(crate) fn new(since: f64, min_score: f64, selection: &Selection) -> Self {
        Self {
            since,
            min_score,
            wanted: u32::MAX as usize,
            prefix: start_of_fields(selection),
            order: Vec::new(),
            rank: Some(0),
        }
    }

    /// Says that the caller will stop once it is sure of the highest so many.
    pub(crate) fn for_highest(self, wanted: usize) -> Self {
        Self { wanted, ..self }
    }

    /// Whether no later page can have a higher score than an earlier one.
    pub(crate) fn is_by_score(&self) -> bool {
        self.order == b"score"
    }
}

/// One name must not cost a walk over all the longer names that begin with it.
fn start_of_fields(selection: &Selection) -> Vec<u8> {
    (selection.only_name()).map_or_else(|| selection.prefix().into(), |name| field(name, ""))
}

/// With an empty id, this is what all the fields of a distribution begin with.
pub(super) fn field(name: &str, id: &str) -> Vec<u8> {
    [name.as_bytes(), &[RESERVED_BYTE], id.as_bytes()].concat()
}

fn key_in(field: &[u8]) -> Option<AnomalyKey> {
    let (name, id) = field.split_at(memchr::memchr(RESERVED_BYTE, field)?);
    let text = |bytes| str::from_utf8(bytes).ok().map(str::to_owned);
    Some((text(name)?, text(&id[1..])?))
}

/// A record's revision and its member. `None` for one that a later release wrote.
fn parse_record(name: &str, until: &[u8], record: &[u8]) -> Option<(f64, Member)> {
    let (revision, member) = record.split_first_chunk()?;
    let until = str::from_utf8(until).ok()?.parse().unwrap_or(f64::INFINITY);
    let member = Member::decode(name, member, until)?;
    Some((f64::from_le_bytes(*revision), member))
}

pub(super) fn encode_record(revision: f64, member: &Member) -> Vec<u8> {
    [&revision.to_le_bytes()[..], &member.encode()].concat()
}

/// Takes each field, its end in the index, and its record.
fn parse_records(all: &[Vec<u8>]) -> Vec<Member> {
    let parse = |[field, until, record]: &[Vec<u8>; 3]| {
        parse_record(&key_in(field)?.0, until, record).map(|(_, member)| member)
    };
    all.as_chunks().0.iter().filter_map(parse).collect()
}

impl Commands {
    /// Asks for the records of at least one anomaly.
    pub(super) fn records(self, keys: &[AnomalyKey]) -> Self {
        let fields = || keys.iter().map(|(name, id)| field(name, id));
        (self.cmd("HMGET", Key::Records, fields())).cmd("ZMSCORE", Key::ByTime, fields())
    }
}

/// Takes the replies to [`Commands::records`].
pub(super) fn records_in(replies: &mut Fields, keys: &[AnomalyKey]) -> Result<Vec<(f64, Member)>> {
    let (mut records, mut ends) = (replies.list()?, replies.list()?);
    let mut found = Vec::new();
    for (name, _) in keys {
        let (record, until) = (records.bytes_or_nil()?, ends.bytes_or_nil()?);
        found.extend(parse_record(name, &until, &record));
    }
    Ok(found)
}

/// A walk over the members of an incident, in the order of their names.
pub(crate) struct MemberQuery {
    id_bytes: usize,
    /// The ranges of entries that are left, the next one last.
    ranges: Vec<[Vec<u8>; 2]>,
}

impl MemberQuery {
    /// Over one incident after another.
    pub(crate) fn of_all_incidents() -> Self {
        Self {
            id_bytes: ID_BYTES,
            ranges: vec![[Vec::new(), vec![RESERVED_BYTE]]],
        }
    }

    pub(crate) fn new(incident: &str, selection: &Selection) -> Self {
        let starts = match selection.prefixes()[..] {
            [_] => vec![start_of_fields(selection)],
            ref several => several.iter().rev().map(|&start| start.into()).collect(),
        };
        let range = |start| {
            let from = member_prefix(incident, start);
            let to = [&from[..], &[RESERVED_BYTE; 2]].concat();
            [from, to]
        };
        Self {
            id_bytes: incident.len(),
            ranges: starts.into_iter().map(range).collect(),
        }
    }
}

impl WatchStore {
    /// Those of these anomalies that are there, in the same order.
    pub(crate) async fn anomalies_at(&self, keys: &[AnomalyKey]) -> Result<Vec<Member>> {
        let mut found = Vec::new();
        for keys in keys.chunks(PAGE) {
            let (_, mut replies) = self.read_index(Commands::default().records(keys)).await?;
            found.extend(records_in(&mut replies, keys)?.into_iter().map(|one| one.1));
        }
        Ok(found)
    }

    /// Up to 100 of the anomalies with these names and ids. An empty id stands for all of a name's.
    pub(crate) async fn look_up_anomalies(&self, wanted: &[(&str, &str)]) -> Result<Vec<Member>> {
        let fields = wanted.iter().map(|(name, id)| field(name, id));
        let call = self.call_on(&scripts::LOOK_UP, ANOMALY_KEYS).args(fields);
        let reply = Fields::of(self.db.redis.run(&call).await?)?;
        Ok(parse_records(&reply.all_bytes()?))
    }

    /// The anomalies whose names begin as those of a selection do, unless they are a page or more.
    pub(crate) async fn few_anomalies(&self, selection: &Selection) -> Result<Option<Vec<Member>>> {
        let from = start_of_fields(selection);
        let to = [&from[..], &[RESERVED_BYTE; 2]].concat();
        let commands = Commands::default().between(Key::ByName, &from, &to, PAGE);
        let fields = self.read_index(commands).await?.1.list()?.all_bytes()?;
        if fields.len() == PAGE {
            return Ok(None);
        }
        let keys: Vec<_> = fields.iter().filter_map(|field| key_in(field)).collect();
        self.anomalies_at(&keys).await.map(Some)
    }

    /// The next page of a walk, as fields, ends and records, or `None` after the last. One may come twice.
    pub(super) async fn next_page(
        &self,
        keys: [Key; 4],
        query: &mut IndexQuery,
    ) -> Result<Option<Vec<Vec<u8>>>> {
        let Some(rank) = query.rank else {
            return Ok(None);
        };
        let call = self.call_on(&scripts::LIST, keys);
        let call = call.args([query.since, query.min_score].map(number));
        let call = call.arg(query.wanted.to_string()).arg(&*query.prefix);
        let call = call.arg(&*query.order).arg(rank.to_string());
        let mut fields = (self.db.run(call, "anomalies").await?).ok_or_else(reply::malformed)?;
        query.order = fields.bytes()?;
        query.rank = Some(fields.count()?).filter(|&rank| rank > 0);
        fields.all_bytes().map(Some)
    }

    pub(crate) async fn list_anomalies(
        &self,
        query: &mut IndexQuery,
    ) -> Result<Option<Vec<Member>>> {
        let page = self.next_page(ANOMALY_KEYS, query).await?;
        Ok(page.as_deref().map(parse_records))
    }

    pub(crate) async fn list_members(
        &self,
        query: &mut MemberQuery,
    ) -> Result<Option<Vec<Member>>> {
        let Some([from, to]) = query.ranges.pop() else {
            return Ok(None);
        };
        let commands = Commands::default().between(Key::Members, &from, &to, PAGE);
        let entries = self.read_index(commands).await?.1.list()?.all_bytes()?;
        let after = entries.get(PAGE - 1).map(|last| [&last[..], &[0]].concat());
        query.ranges.extend(after.map(|from| [from, to]));
        let key = |entry: &Vec<u8>| key_in(entry.get(query.id_bytes..)?);
        let keys: Vec<_> = entries.iter().filter_map(key).collect();
        self.anomalies_at(&keys).await.map(Some)
    }

    /// How many anomalies lasted until this time or later.
    pub(crate) async fn count_anomalies(&self, since: f64) -> Result<usize> {
        let bounds = [since, f64::INFINITY].map(number);
        let commands = Commands::default().cmd("ZCOUNT", Key::ByTime, bounds);
        self.read_index(commands).await?.1.count()
    }

    /// How many have no incident, because 0.1.0 listed them.
    pub(crate) async fn count_unfiled(&self) -> Result<usize> {
        let commands = Commands::default().plain("ZCARD", Key::ByName);
        let (_, mut counts) = self
            .read_index(commands.plain("ZCARD", Key::Members))
            .await?;
        Ok(counts.count()?.saturating_sub(counts.count()?))
    }

    /// Some of the anomalies that have not changed for a month, or that the index has no room for.
    pub(crate) async fn overdue_anomalies(&self, now: f64) -> Result<Vec<AnomalyKey>> {
        let before = |key, time: f64, most: usize| {
            let bounds = [f64::NEG_INFINITY, time].map(number);
            Commands::default().range(key, bounds, "BYSCORE", most)
        };
        let aged = before(Key::ByAge, now - KEPT_SECONDS, PAGE).plain("ZCARD", Key::ByTime);
        let (_, mut replies) = self.read_index(aged).await?;
        let mut fields = replies.list()?.all_bytes()?;
        let surplus = replies.count()?.saturating_sub(MOST_ANOMALIES);
        if surplus > 0 && fields.is_empty() {
            let first = before(Key::ByTime, now - SETTLED_SECONDS, surplus.min(PAGE));
            fields = self.read_index(first).await?.1.list()?.all_bytes()?;
        }
        Ok(fields.iter().filter_map(|field| key_in(field)).collect())
    }
}
