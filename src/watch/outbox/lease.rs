//! Reading and writing an outbox, under a lease that keeps other instances out.

use std::sync::Arc;

use super::progress::Progress;
use super::record::{Record, Waiting};
use super::{scripts, upgrade};
use crate::api::json::to_json;
use crate::error::{Error, Result};
use crate::redis::Database;
use crate::redis::keys::Kind;
use crate::redis::reply::{Fields, found, refusal};
use crate::redis::routing::{Call, Script};

const VERSION: u8 = 2;
/// The most incidents that an outbox holds: waiting, firing, or resolved within the hour.
const MOST_RECORDS: usize = 100_000;
/// The most records that one call takes from a queue.
const RECORDS_AT_ONCE: usize = 250;
const SUBJECT: &str = "an outbox of alerts";

/// One destination's outbox, as one sender reaches it.
#[derive(Clone)]
pub(crate) struct Outbox {
    db: Arc<Database>,
    id: String,
    holder: u64,
}

/// What an outbox needs. Finding this out writes nothing, so an idle one costs the disk nothing.
pub(crate) struct Glance {
    pub progress: Option<Progress>,
    /// The alerts that wait for delivery.
    pub waiting: usize,
    pub is_free: bool,
    pub has_woken: bool,
    pub has_ready: bool,
}

/// Numbers of alerts.
pub(crate) struct Saved {
    pub without_room: usize,
    pub waiting: usize,
}

/// The right to change an outbox. It lasts for 15 s after it was last used to save.
pub(crate) struct Lease {
    outbox: Outbox,
    token: String,
}

#[derive(Clone, Copy)]
pub(crate) enum Queue {
    /// The records that may be sent, the highest first.
    Ready,
    /// Those whose time to be looked at has come by this time.
    Woken(f64),
    /// Those of version 1.
    Old,
}

/// An incident's id, and its record if it has one.
pub(crate) type Entry = (String, Option<Record>);

fn flag(value: bool) -> &'static str {
    if value { "1" } else { "0" }
}

/// A damaged progress is begun afresh, which sends nothing twice: the records say what was told.
fn progress_in(fields: &mut Fields) -> Result<Option<Progress>> {
    Ok(serde_json::from_slice(&fields.bytes()?).ok())
}

impl Outbox {
    pub(crate) fn new(db: Arc<Database>, id: String) -> Self {
        let holder = rand::random();
        Self { db, id, holder }
    }

    fn call(&self, script: &'static Script, token: &str) -> Call {
        let keys = (0..4).map(|number| self.db.keys.numbered(Kind::Outbox, &self.id, number));
        keys.fold(self.db.call(script), Call::key).arg(token)
    }

    fn new_token(&self) -> String {
        format!("{:x}:{}", self.holder, rand::random::<u64>())
    }

    pub(crate) async fn glance(&self) -> Result<Glance> {
        let call = self.call(&scripts::PEEK, &self.new_token());
        let call = call.arg(self.db.clock.now().to_string());
        let mut fields = Fields::of(self.db.redis.run(&call).await?)?;
        Ok(Glance {
            progress: progress_in(&mut fields)?,
            waiting: fields.count()?,
            is_free: fields.count()? > 0,
            has_woken: fields.count()? > 0,
            has_ready: fields.count()? > 0,
        })
    }

    /// Returns `None` if another holds it. An outbox that is new has no progress.
    pub(crate) async fn lease(&self) -> Result<Option<(Lease, Option<Progress>)>> {
        let token = self.new_token();
        let call = self.call(&scripts::LEASE, &token);
        let Some(mut fields) = found(self.db.redis.run(&call).await?, SUBJECT)? else {
            return Ok(None);
        };
        let outbox = self.clone();
        Ok(Some((Lease { outbox, token }, progress_in(&mut fields)?)))
    }
}

impl Lease {
    pub(crate) async fn records_of(&self, ids: &[&str]) -> Result<Vec<Entry>> {
        let call = self.outbox.call(&scripts::READ, &self.token);
        self.read(call.arg("ids").args(ids.iter().copied())).await
    }

    /// Up to `most` from the front of a queue. One that is damaged comes without its record.
    pub(crate) async fn first_in(&self, queue: Queue, most: usize) -> Result<Vec<Entry>> {
        let (name, time) = match queue {
            Queue::Ready => ("ready", 0.0),
            Queue::Woken(time) => ("woken", time),
            Queue::Old => ("old", 0.0),
        };
        let most = most.clamp(1, RECORDS_AT_ONCE);
        let call = self.outbox.call(&scripts::READ, &self.token).arg(name);
        self.read(call.arg(most.to_string()).arg(time.to_string()))
            .await
    }

    async fn read(&self, call: Call) -> Result<Vec<Entry>> {
        let db = &self.outbox.db;
        let mut fields = Fields::of(db.redis.run(&call).await?)?;
        let mut entries = Vec::new();
        while fields.remaining() > 0 {
            let (id, bytes, old_expiry) = (fields.text()?, fields.bytes()?, fields.float()?);
            let record = match &bytes[..] {
                [1, rest @ ..] => upgrade::record(rest, old_expiry, db.clock.now()),
                [VERSION, _, json @ ..] => serde_json::from_slice(json).ok(),
                [version, ..] if *version > VERSION => return Err(refusal(b"newer", SUBJECT)),
                _ => None,
            };
            entries.push((id, record));
        }
        Ok(entries)
    }

    /// Stores or removes records, together with the progress that they stand for, and renews the
    /// lease.
    pub(crate) async fn save(
        &self,
        entries: &[Entry],
        progress: &Progress,
        now: f64,
    ) -> Result<Saved> {
        let mut call = self.saving(false, to_json(progress));
        for (id, record) in entries {
            call = call.arg(id.as_str());
            let Some(record) = record else {
                call = call.args([""; 4]);
                continue;
            };
            let waiting = match record.waiting() {
                Waiting::Nothing => 0,
                Waiting::Later => 1,
                Waiting::First => 2,
            };
            call = call
                .arg([vec![VERSION, waiting], to_json(record)].concat())
                .arg(record.wakes_at(now).to_string())
                .arg(record.priority().to_string())
                .arg(flag(record.is_ready(now)));
        }
        self.run_saving(call).await
    }

    pub(crate) async fn renew(&self) -> Result<()> {
        self.run_saving(self.saving(false, Vec::new()))
            .await
            .map(drop)
    }

    pub(crate) async fn release(&self, progress: &Progress) -> Result<()> {
        self.run_saving(self.saving(true, to_json(progress)))
            .await
            .map(drop)
    }

    fn saving(&self, releases: bool, progress: Vec<u8>) -> Call {
        let call = self.outbox.call(&scripts::SAVE, &self.token);
        call.arg(flag(releases))
            .arg(progress)
            .arg(MOST_RECORDS.to_string())
    }

    async fn run_saving(&self, call: Call) -> Result<Saved> {
        let saved = found(self.outbox.db.redis.run(&call).await?, SUBJECT)?;
        let lost = || Error::unavailable("another instance has taken over an outbox of alerts");
        let mut fields = saved.ok_or_else(lost)?;
        Ok(Saved {
            without_room: fields.count()?,
            waiting: fields.count()?,
        })
    }
}
