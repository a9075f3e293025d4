//! A catalog's policy and its blocks.

use super::scripts;
use crate::error::{Error, Result, quoted};
use crate::feeds::model::learning::{CatalogPolicy, CatalogPolicyChange};
use crate::feeds::store::FeedStore;
use crate::limits;
use crate::redis::reply::{self, Fields};
use crate::redis::routing::Call;
use crate::support::memory::Reservation;

/// The most ids of blocks that one call carries.
const BLOCKS_AT_ONCE: usize = 500;

impl FeedStore {
    /// The fields that have been set.
    pub(crate) async fn policy_fields(&self, name: &str) -> Result<CatalogPolicyChange> {
        let (_, fields) = self.read_learning(name, |call| call.arg("policy")).await?;
        parse_fields(fields, name)
    }

    /// Returns the fields that are set afterwards.
    pub(crate) async fn change_catalog_policy(
        &self,
        name: &str,
        change: &CatalogPolicyChange,
    ) -> Result<CatalogPolicyChange> {
        let changed = CatalogPolicy::of(change)?;
        let clocks = [
            ("half_life", changed.half_life),
            ("related_half_life", changed.related_half_life),
        ];
        let mut call = self.usual_learning_call(&scripts::SET_POLICY, name);
        for (field, half_life) in clocks {
            let is_changed = change.0.contains_key(field);
            let rate = is_changed.then(|| half_life.rate().to_string());
            call = call.arg(rate.unwrap_or_default());
        }
        for (field, value) in &change.0 {
            call = call.arg(field.as_str()).arg(value.to_string());
        }
        parse_fields(self.change_learning(call, name).await?, name)
    }

    /// Up to `limit` of the blocked ids that sort after `after`.
    pub(crate) async fn blocks(
        &self,
        name: &str,
        after: &str,
        limit: usize,
        memory: &Reservation,
    ) -> Result<Vec<String>> {
        let mut ids: Vec<String> = Vec::new();
        while ids.len() < limit {
            let wanted = BLOCKS_AT_ONCE.min(limit - ids.len());
            let from = format!("({}", ids.last().map_or(after, String::as_str));
            let ask = |call: Call| call.arg("blocks").args([from, wanted.to_string()]);
            let (_, mut page) = self.read_learning(name, ask).await?;
            let found = page.remaining();
            for _ in 0..found {
                let id = page.text()?;
                memory.grow(id.len() + 2 * size_of::<String>())?;
                ids.push(id);
            }
            if found < wanted {
                break;
            }
        }
        Ok(ids)
    }

    /// Blocks items, or lifts their blocks. Returns how many that changed.
    pub(crate) async fn set_blocked(
        &self,
        name: &str,
        ids: &[String],
        blocked: bool,
    ) -> Result<usize> {
        let mut changed = 0;
        for some in ids.chunks(BLOCKS_AT_ONCE) {
            let (script, limit) = if blocked {
                (&scripts::BLOCK, limits::BLOCKS.to_string())
            } else {
                (&scripts::UNBLOCK, String::new())
            };
            let call = self.usual_learning_call(script, name).arg(limit);
            let call = call.args(some.iter().map(String::as_str));
            let Ok(count) = self.change_learning(call, name).await?.count() else {
                let name = quoted(name);
                let message = format!("the catalog {name} has 100,000 blocks, which is the limit");
                return Err(Error::too_large(message));
            };
            changed += count;
        }
        Ok(changed)
    }
}

fn parse_fields(mut fields: Fields, name: &str) -> Result<CatalogPolicyChange> {
    let mut set = CatalogPolicyChange::new();
    while fields.remaining() > 0 {
        let field = fields.text()?;
        let json = fields.bytes()?;
        let value = serde_json::from_slice(&json).map_err(|_| reply::refusal(b"foreign", name))?;
        set.0.insert(field, value);
    }
    Ok(set.known_fields())
}
