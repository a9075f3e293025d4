//! Fetching distributions for readers, who may draw their counts and store the draw.
//!
//! Small ones that are read at the same time come in one call, which nearly doubles the rate of
//! reads that are spread over many names.

use redis::Value;

use super::fetched::{Fetched, LARGEST_SMALL, WantedBins, parse_fetched, parse_many};
use super::{CountStore, luck, scripts};
use crate::error::Result;
use crate::redis::keys::Kind;
use crate::redis::reply::Fields;
use crate::redis::routing::{Call, Script, Watch};

impl CountStore {
    /// Fetches a distribution. With `drawing` its luck comes too, and both keys are watched, so that
    /// a draw can be stored.
    pub(crate) async fn fetch(
        &self,
        name: &str,
        want: Option<WantedBins>,
        drawing: bool,
    ) -> Result<(Fetched, Option<Watch>)> {
        self.metrics.fetches.inc();
        let call = |luck| {
            let call = self.call_on_sets(&scripts::FETCH, [name], luck);
            let call = call.arg(LARGEST_SMALL.to_string());
            match &want {
                Some(WantedBins { top, named }) => call
                    .arg(top.to_string())
                    .args(named.iter().map(|bin| &**bin)),
                None => call.arg(""),
            }
        };
        let (reply, watch) = self.run_read(call, drawing).await?;
        let set = Fields::of(reply)?.value()?;
        Ok((parse_fetched(&self.upkeep, set, name, want)?, watch))
    }

    /// A call of one of the scripts that fetch. With `luck`, each set's key is followed by its luck's.
    fn call_on_sets<'a>(
        &self,
        script: &'static Script,
        names: impl IntoIterator<Item = &'a str>,
        luck: bool,
    ) -> Call {
        let mut call = self
            .db
            .call(script)
            .arg(if luck { luck::FIELD } else { "" });
        for name in names {
            call = call.key(self.db.keys.of(Kind::Distribution, name));
            if luck {
                call = call.key(self.db.keys.of(Kind::Luck, name));
            }
        }
        call
    }

    /// Whether small distributions can be fetched together. On a cluster they cannot, since a
    /// transaction must keep to one slot.
    pub(crate) async fn can_fetch_together(&self) -> Result<bool> {
        Ok(!self.db.redis.keys_must_share_slot().await?)
    }

    /// Fetches small distributions in one call. One that must be fetched alone is `None`.
    pub(crate) async fn fetch_together(
        &self,
        names: &[String],
        drawing: bool,
    ) -> Result<(Vec<Option<Fetched>>, Option<Watch>)> {
        let names = names.iter().map(String::as_str);
        let call = |luck| self.call_on_sets(&scripts::FETCH_MANY, names.clone(), luck);
        let (reply, watch) = self.run_read(call, drawing).await?;
        let fetched = parse_many(reply)?;
        self.metrics
            .fetches
            .inc_by(fetched.iter().flatten().count() as u64);
        Ok((fetched, watch))
    }

    /// `call` makes the call with or without luck. A draw that cannot be stored goes without, since a
    /// cluster refuses a call on two keys while it moves their slot.
    async fn run_read(
        &self,
        call: impl Fn(bool) -> Call,
        drawing: bool,
    ) -> Result<(Value, Option<Watch>)> {
        if drawing && let Some((reply, watch)) = self.db.redis.run_watching(&call(true)).await? {
            return Ok((reply, Some(watch)));
        }
        Ok((Box::pin(self.db.redis.run(&call(false))).await?, None))
    }
}
