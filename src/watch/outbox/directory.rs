//! Which outbox is whose, so that one outlives a change of its destination's name or URL, and so
//! that the alerts of a destination that is gone are not lost unnoticed.
//!
//! It is key 0 of the outbox named `directory`: a hash with JSON under each outbox's id. It has only
//! hashes of names and URLs.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::scripts;
use crate::api::json::to_json;
use crate::error::Result;
use crate::redis::Database;
use crate::redis::keys::Kind;
use crate::redis::reply::Fields;
use crate::redis::routing::Call;

/// An outbox's keys expire after as long.
const KEPT_SECONDS: f64 = 30.0 * 86_400.0;
/// Past this many, an outbox is struck off as soon as it is abandoned.
const MOST_LISTED: usize = 1_000;

/// What a destination finds its outbox by.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub name: Option<u64>,
    pub address: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct Listing {
    claim: Claim,
    claimed_at: f64,
    /// Whether its waiting alerts have been counted as dropped.
    is_abandoned: bool,
}

pub(crate) struct Directory {
    db: Arc<Database>,
    listings: BTreeMap<String, Listing>,
}

/// An outbox's id for each claim: that of its name, else that of its URL, else a new one.
fn assign(claims: &[Claim], known: &[(&str, Claim)]) -> Vec<String> {
    let mut ids: Vec<Option<String>> = vec![None; claims.len()];
    let is_free = |ids: &[Option<String>], id: &str| ids.iter().flatten().all(|taken| taken != id);
    let tests: [fn(Claim, Claim) -> bool; 2] = [
        |own, other| own.name.is_some() && own.name == other.name,
        |own, other| own.address == other.address,
    ];
    for fits in tests {
        for (index, &claim) in claims.iter().enumerate() {
            let found = known
                .iter()
                .find(|(id, other)| fits(claim, *other) && is_free(&ids, id));
            ids[index] = ids[index].take().or(found.map(|(id, _)| (*id).to_owned()));
        }
    }
    for (index, claim) in claims.iter().enumerate() {
        // The first choice is where version 1 had it, which kept no directory.
        let mut hash = claim.address;
        while ids[index].is_none() {
            let id = format!("{hash:016x}");
            if is_free(&ids, &id) && known.iter().all(|(other, _)| *other != id) {
                ids[index] = Some(id);
            }
            hash = xxh3_64_with_seed(&hash.to_be_bytes(), claim.name.unwrap_or_default());
        }
    }
    ids.into_iter().flatten().collect()
}

impl Directory {
    pub(crate) async fn read(db: &Arc<Database>) -> Result<Self> {
        let call = db.call(&scripts::LIST).key(key(db));
        let mut fields = Fields::of(db.redis.run(&call).await?)?;
        let mut listings = BTreeMap::new();
        while fields.remaining() > 0 {
            let id = fields.text()?;
            if let Ok(listing) = serde_json::from_slice(&fields.bytes()?) {
                listings.insert(id, listing);
            }
        }
        let db = db.clone();
        Ok(Self { db, listings })
    }

    pub(crate) fn ids_for(&self, claims: &[Claim]) -> Vec<String> {
        let listings = self.listings.iter();
        let known: Vec<_> = listings
            .map(|(id, listing)| (id.as_str(), listing.claim))
            .collect();
        assign(claims, &known)
    }

    /// Notes that these outboxes are in use, and strikes off those that have expired.
    pub(crate) async fn claim(&self, ids: &[String], claims: &[Claim], now: f64) -> Result<()> {
        let mut call = self.changing();
        let is_crowded = self.listings.len() > MOST_LISTED;
        for (id, listing) in &self.listings {
            if listing.is_abandoned && (is_crowded || now > listing.claimed_at + KEPT_SECONDS) {
                call = call.arg(id.as_str()).arg(to_json(listing)).arg("");
            }
        }
        for (id, &claim) in ids.iter().zip(claims) {
            let listing = Listing {
                claim,
                claimed_at: now,
                is_abandoned: false,
            };
            call = call.arg(id.as_str()).arg("").arg(to_json(&listing));
        }
        self.db.redis.run(&call).await.map(drop)
    }

    /// The outboxes that nobody has claimed since then, and that are not yet known to be abandoned.
    pub(crate) fn unclaimed_since(&self, time: f64) -> Vec<String> {
        let listings = self.listings.iter();
        let unclaimed = listings.filter(|(_, one)| !one.is_abandoned && one.claimed_at < time);
        unclaimed.map(|(id, _)| id.clone()).collect()
    }

    /// Returns false if it has been claimed meanwhile, or another instance came first.
    pub(crate) async fn abandon(&self, id: &str) -> Result<bool> {
        let Some(before) = self.listings.get(id) else {
            return Ok(false);
        };
        let after = Listing {
            is_abandoned: true,
            ..before.clone()
        };
        let call = self
            .changing()
            .arg(id)
            .arg(to_json(before))
            .arg(to_json(&after));
        Ok(Fields::of(self.db.redis.run(&call).await?)?.count()? > 0)
    }

    fn changing(&self) -> Call {
        self.db.call(&scripts::ENTER).key(key(&self.db))
    }
}

fn key(db: &Database) -> Vec<u8> {
    db.keys.numbered(Kind::Outbox, "directory", 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claim(name: Option<u64>, address: u64) -> Claim {
        Claim { name, address }
    }

    #[test]
    fn an_outbox_follows_its_name_and_else_its_url() {
        let first = "0000000000000001";
        assert_eq!(assign(&[claim(Some(7), 1)], &[]), [first]);
        let known = [(first, claim(Some(7), 1))];
        for changed in [claim(Some(7), 2), claim(Some(8), 1), claim(None, 1)] {
            assert_eq!(assign(&[changed], &known), [first]);
        }
        // The name keeps the outbox, though another table now has the URL that it began with.
        let moved = [(first, claim(Some(7), 2))];
        for known in [known, moved] {
            let ids = assign(&[claim(None, 1), claim(Some(7), 2)], &known);
            assert!(ids[0] != first && ids[1] == first);
        }
        let ids = assign(&[claim(Some(7), 1), claim(Some(8), 1)], &[]);
        assert_ne!(ids[0], ids[1]);
    }
}
