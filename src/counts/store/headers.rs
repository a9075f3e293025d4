//! Fetching the headers of distributions, and telling from them whether any bin has changed.

use redis::Value;
use xxhash_rust::xxh3::xxh3_128;

use super::header::{self, StoredHeader};
use super::{CountStore, scripts};
use crate::counts::model::Header;
use crate::error::Result;
use crate::redis::keys::Kind;
use crate::redis::reply::{self, Fields};

/// This many take Redis about a millisecond.
const NAMES_AT_ONCE: usize = 200;

/// Two equal versions of a set mean that it had the same bins and scores throughout.
///
/// An increment or a change of policy stores its time in the header, the deletion of a bin changes
/// the size, and an import gives the first member a new score.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Version(u128);

impl CountStore {
    pub(crate) async fn header(&self, name: &str) -> Result<Option<Header>> {
        let mut headers = self.headers(&[name.to_owned()]).await?;
        headers.pop().ok_or_else(reply::malformed)?
    }

    /// The header of each distribution, or why its key must be left alone.
    pub(crate) async fn headers(&self, names: &[String]) -> Result<Vec<Result<Option<Header>>>> {
        let mut headers = Vec::with_capacity(names.len());
        for some in names.chunks(NAMES_AT_ONCE) {
            let replies = self.header_replies(some, &[Kind::Distribution]).await?;
            headers.extend(some.iter().zip(replies).map(|(name, reply)| {
                let found = self.parse_found(reply, name)?;
                Ok(found.map(|(stored, _)| stored.header))
            }));
        }
        Ok(headers)
    }

    /// The version of the sets of some names. It is `None` if their bins can change in other ways
    /// too, by paged work or under the linear rule, or if a distribution is missing, since one could
    /// come and go unseen.
    pub(crate) async fn version(
        &self,
        names: &[String],
        kinds: &[Kind],
    ) -> Result<Option<Version>> {
        let replies = self.header_replies(names, kinds).await?;
        let owners = names
            .iter()
            .flat_map(|name| kinds.iter().map(move |kind| (name, *kind)));
        let mut facts = Vec::new();
        for ((name, kind), reply) in owners.zip(replies) {
            if let Some((stored, mut rest)) = self.parse_found(reply, name)? {
                if stored.has_unfinished_work() || stored.header.policy.linear.is_some() {
                    return Ok(None);
                }
                facts.extend(stored.members.concat());
                facts.extend(rest.float()?.to_le_bytes());
                facts.extend(rest.integer()?.to_le_bytes());
            } else if kind == Kind::Distribution {
                return Ok(None);
            }
            facts.push(0);
        }
        Ok(Some(Version(xxh3_128(&facts))))
    }

    /// What `headers.lua` says of each key.
    async fn header_replies(&self, names: &[String], kinds: &[Kind]) -> Result<Vec<Value>> {
        let mut replies = Vec::with_capacity(names.len() * kinds.len());
        for reply in self
            .db
            .run_for_each(&scripts::HEADERS, names, kinds)
            .await?
        {
            let Value::Array(some) = reply else {
                return Err(reply::malformed());
            };
            replies.extend(some);
        }
        if replies.len() != names.len() * kinds.len() {
            return Err(reply::malformed());
        }
        Ok(replies)
    }

    /// The header in a reply, and the fields after it. Any paged work that is left is taken up.
    fn parse_found(&self, reply: Value, name: &str) -> Result<Option<(StoredHeader, Fields)>> {
        let Some(mut fields) = reply::found(reply, name)? else {
            return Ok(None);
        };
        let stored = header::parse([fields.bytes()?, fields.bytes()?]);
        let stored = stored.ok_or_else(|| reply::refusal(b"foreign", name))?;
        if stored.has_unfinished_work() {
            self.upkeep.finish_later(name);
        }
        Ok(Some((stored, fields)))
    }
}
