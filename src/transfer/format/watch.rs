//! A watch in an export: its model and its history, as the hexadecimal of their stored bytes.

use serde::{Deserialize, Serialize};

use crate::counts::model::Policy;
use crate::error::{Error, Result};
use crate::limits::CLOCK_SKEW_SECONDS;
use crate::watch::live::SavedWatch;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ExportedWatch {
    #[serde(with = "hex")]
    model: Vec<u8>,
    #[serde(with = "hex")]
    history: Vec<u8>,
}

impl ExportedWatch {
    pub(super) fn of(saved: &SavedWatch) -> Self {
        let [model, history] = saved.encode();
        Self { model, history }
    }

    pub(super) fn into_saved(self, policy: &Policy, now: f64) -> Result<Box<SavedWatch>> {
        let step = policy
            .watch
            .ok_or_else(|| Error::invalid("it has a watch, and its policy has none"))?;
        let saved = SavedWatch::decode(step, &self.model, &self.history, now + CLOCK_SKEW_SECONDS);
        saved.map(Box::new).ok_or_else(|| {
            Error::invalid(
                "its watch is damaged, has another step than its policy, or is from a later \
                 release; without the field `watch` beside `counts`, it learns afresh",
            )
        })
    }
}
