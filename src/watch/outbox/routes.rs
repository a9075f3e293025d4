//! Which outbox wants which anomalies.
//!
//! Any instance may be the one that finds an anomaly, a library's `Service` too. So those that have
//! routes keep a copy in Redis for those that have none. It holds no URL and no secret.
//!
//! They are in the field `routes` of key 0 of the outbox named `routes`, which expires a day after
//! the last instance that has any. Each `[[alert]]` table is five texts, and all are parted by 0xFF:
//! the hash of its URL, `retry_for` in seconds, `match`, `min_score`, and `kinds` parted by spaces.

use std::time::Duration;

use super::{Outbox, scripts, seconds};
use crate::error::Result;
use crate::redis::RESERVED_BYTE;
use crate::redis::keys::Kind;
use crate::redis::reply::{Fields, malformed};
use crate::support::glob::Glob;
use crate::watch::detector::Anomaly;
use crate::watch::incidents::AlertFilter;
use crate::watch::store::WatchStore;

impl AlertFilter {
    pub(crate) fn wants(&self, anomaly: &Anomaly) -> bool {
        self.glob.matches(&anomaly.distribution)
            && anomaly.score >= self.min_score
            && (self.kinds.is_empty() || self.kinds.contains(&anomaly.kind))
    }
}

/// A destination's outbox, which gets an anomaly once if any of the filters wants it.
#[derive(Clone, Debug)]
pub(crate) struct AlertRoute {
    pub outbox: Outbox,
    pub filters: Vec<AlertFilter>,
}

/// Each filter is five texts: its outbox, `retry_for`, its pattern, its least score and its kinds.
fn encode(routes: &[AlertRoute]) -> Vec<u8> {
    let mut texts = Vec::new();
    for AlertRoute { outbox, filters } in routes {
        for filter in filters {
            let kinds: Vec<_> = filter.kinds.iter().map(|kind| kind.as_str()).collect();
            let fields = [
                outbox.name.clone(),
                seconds(outbox.retry_for),
                filter.glob.text(),
                filter.min_score.to_string(),
                kinds.join(" "),
            ];
            texts.extend(fields.map(String::into_bytes));
        }
    }
    texts.join(&RESERVED_BYTE)
}

/// The outboxes come without their pace, which only the sender needs.
fn decode(bytes: &[u8]) -> Option<Vec<AlertRoute>> {
    let texts = bytes.split(|&byte| byte == RESERVED_BYTE);
    let texts: Vec<_> = (texts.map(|text| str::from_utf8(text).ok())).collect::<Option<_>>()?;
    let mut routes: Vec<AlertRoute> = Vec::new();
    for &[name, retry_for, glob, min_score, kinds] in texts.as_chunks().0 {
        let kinds = kinds.split_whitespace().map(|kind| kind.parse().ok());
        let filter = AlertFilter {
            glob: Glob::new(glob).ok()?,
            min_score: min_score.parse().ok()?,
            kinds: kinds.collect::<Option<_>>()?,
        };
        match routes.last_mut().filter(|last| last.outbox.name == name) {
            Some(last) => last.filters.push(filter),
            None => routes.push(AlertRoute {
                outbox: Outbox {
                    name: name.to_owned(),
                    retry_for: Duration::try_from_secs_f64(retry_for.parse().ok()?).ok()?,
                    max_per_minute: 0,
                    refresh: None,
                },
                filters: vec![filter],
            }),
        }
    }
    Some(routes)
}

impl WatchStore {
    fn routes_key(&self) -> Vec<u8> {
        self.db.keys.numbered(Kind::Outbox, "routes", 0)
    }

    pub(crate) async fn share_alert_routes(&self, routes: &[AlertRoute]) -> Result<()> {
        let call = self.db.call(&scripts::SHARE_ROUTES).key(self.routes_key());
        self.db.redis.run(&call.arg(encode(routes))).await.map(drop)
    }

    /// The routes that an instance shared last.
    pub(crate) async fn shared_alert_routes(&self) -> Result<Vec<AlertRoute>> {
        let call = self.db.call(&scripts::SHARED_ROUTES).key(self.routes_key());
        decode(&Fields::of(self.db.redis.run(&call).await?)?.bytes()?).ok_or_else(malformed)
    }
}
