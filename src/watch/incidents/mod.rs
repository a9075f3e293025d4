//! Incidents: the anomalies of one cause, and what people say of them.
//!
//! It does no I/O and reads no clock, so the service and `backtest` group the same anomalies alike.
//! `docs/explanation/incidents.md` explains the method.

mod cause;
mod entries;
mod filing;
mod incident;
mod member;
mod names;
mod outline;
mod saved;
mod selection;
mod silence;
mod summary;
mod sums;
#[cfg(test)]
mod tests;

pub(crate) use entries::{Entry, Query, member_prefix};
pub(crate) use filing::{Filing, group};
pub(crate) use incident::Judgement;
pub use incident::{Incident, Verdict};
pub(crate) use member::{AnomalyKey, Member};
pub(crate) use outline::Outline;
pub(crate) use saved::{IncidentPart, PART_ANOMALIES};
pub(crate) use selection::{AlertFilter, Selection};
pub(crate) use silence::Silences;
pub use silence::{Silence, SilenceRequest};
pub(crate) use summary::{ID_BYTES, Summary};
