//! What a catalog has learned, with its policy and its blocks. All of it is in the catalog's slot, so
//! one script counts a click everywhere at once, and in keys of its own, so it outlives a replacement.

mod codec;
mod read;
mod rules;
mod scripts;
mod transfer;
mod write;

pub(crate) use codec::LearningState;
pub(crate) use write::FeedbackKey;

use super::redis::{Call, Script};
use super::reply::{self, Fields};
use super::{Kind, Store};
use crate::error::{Error, Result, quoted};
use crate::feed::learning::CatalogPolicy;

/// In the order of `state.lua`.
const PARTS: [&str; 6] = ["learned", "popular", "rising", "index", "policy", "blocks"];

impl Store {
    pub(super) fn with_learning_keys(&self, call: Call, name: &str) -> Call {
        let keys = PARTS.map(|part| self.keys.part(Kind::Catalog, name, part));
        keys.into_iter().fold(call, Call::key)
    }

    /// Gives the state, and the list that `ask` asked `read.lua` for.
    async fn read_learning(
        &self,
        name: &str,
        ask: impl FnOnce(Call) -> Call,
    ) -> Result<(Option<LearningState>, Fields)> {
        let call = ask(self.with_learning_keys(self.call(&scripts::READ), name));
        let mut fields = self.run(call, name).await?.ok_or_else(reply::malformed)?;
        Ok((parse_state(&fields.bytes()?, name)?, fields.list()?))
    }

    /// A call that changes the state, and starts from `if_none` if there is none.
    fn learning_call(&self, script: &'static Script, name: &str, if_none: &LearningState) -> Call {
        let call = self.with_learning_keys(self.call(script), name);
        call.key(self.keys.of(Kind::Catalog, name))
            .arg(if_none.pack())
    }

    fn usual_learning_call(&self, script: &'static Script, name: &str) -> Call {
        self.learning_call(script, name, &LearningState::new(&CatalogPolicy::default()))
    }

    async fn change_learning(&self, call: Call, name: &str) -> Result<Fields> {
        self.run(call, name).await?.ok_or_else(|| no_catalog(name))
    }
}

fn parse_state(bytes: &[u8], name: &str) -> Result<Option<LearningState>> {
    let parse = || LearningState::unpack(bytes).ok_or_else(|| reply::refusal(b"foreign", name));
    (!bytes.is_empty()).then(parse).transpose()
}

pub(crate) fn no_catalog(name: &str) -> Error {
    let name = quoted(name);
    Error::not_found(format!("there is no catalog {name}; load one first"))
}
