//! The export format: JSON Lines with a versioned first line, one line for each silence,
//! distribution or catalog, several for a large incident and for what a catalog has learned, and a
//! last line that counts them, so that a file cut short is known.

mod reader;
mod size;
mod watch;

use std::borrow::Cow;

pub(crate) use reader::Reader;
use serde::{Deserialize, Serialize};
use watch::ExportedWatch;

use super::service::Record;
use crate::api::json::to_json;
use crate::counts::model::{PolicyChange, StoredDistribution};
use crate::error::Error;
use crate::feeds::model::Item;
use crate::feeds::model::learning::LearnedPart;
use crate::watch::incidents::{IncidentPart, Silence};

const FORMAT: &str = "forgettable-export";
const VERSION: u64 = 1;

/// How many names an import replaced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Imported {
    /// The number of distributions.
    pub distributions: usize,
    /// The number of catalogs.
    pub catalogs: usize,
}

impl Imported {
    pub(crate) fn count(records: &[Record]) -> Self {
        let count = |is: fn(&&Record) -> bool| records.iter().filter(is).count();
        Self {
            distributions: count(|record| matches!(record, Record::Distribution { .. })),
            catalogs: count(|record| matches!(record, Record::Catalog { .. })),
        }
    }
}

/// A set's counts at its latest event. Times are Unix seconds.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ExportedCounts<'a> {
    as_of: f64,
    exposure: f64,
    written: f64,
    spread: f64,
    overlap: f64,
    /// The count of the bins that `max_bins` has dropped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dropped: Option<f64>,
    bins: Vec<(Cow<'a, str>, f64)>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum LineOut<'a> {
    First {
        format: &'a str,
        version: u64,
    },
    Silence {
        silence: &'a Silence,
    },
    Incident {
        incident: &'a IncidentPart,
    },
    Distribution {
        distribution: &'a str,
        policy: Box<PolicyChange>,
        pinned: bool,
        counts: Box<ExportedCounts<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        baseline: Option<Box<ExportedCounts<'a>>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        watch: Option<ExportedWatch>,
    },
    Catalog {
        catalog: &'a str,
        items: &'a [Item],
    },
    Learned {
        learned: &'a str,
        part: &'a LearnedPart,
    },
    Last {
        end: usize,
    },
    Failure {
        failed: String,
    },
}

impl LineOut<'_> {
    fn encode(&self) -> Vec<u8> {
        let mut line = to_json(self);
        // Only an item's `data` can hold a line break, and only as space between its tokens.
        line.retain(|byte| !b"\r\n".contains(byte));
        line.push(b'\n');
        line
    }
}

pub(crate) fn first_line() -> Vec<u8> {
    let line = LineOut::First {
        format: FORMAT,
        version: VERSION,
    };
    line.encode()
}

pub(crate) fn last_line(records: usize) -> Vec<u8> {
    LineOut::Last { end: records }.encode()
}

/// What stands in place of the last line when an export cannot be finished.
pub(crate) fn failure_line(error: &Error) -> Vec<u8> {
    let failed = error.to_string();
    LineOut::Failure { failed }.encode()
}

pub(crate) fn record_line(record: &Record) -> Vec<u8> {
    let line = match record {
        Record::Silence(silence) => LineOut::Silence { silence },
        Record::Incident(incident) => LineOut::Incident { incident },
        Record::Distribution {
            name,
            counts,
            baseline,
            watch,
        } => LineOut::Distribution {
            distribution: name,
            policy: Box::new(PolicyChange::exporting(&counts.header.policy)),
            pinned: counts.header.policy.pinned,
            counts: Box::new(ExportedCounts::of(counts)),
            baseline: baseline.as_deref().map(ExportedCounts::of).map(Box::new),
            watch: watch.as_deref().map(ExportedWatch::of),
        },
        Record::Learned { catalog, part } => LineOut::Learned {
            learned: catalog,
            part,
        },
        Record::Catalog { name, items } => LineOut::Catalog {
            catalog: name,
            items,
        },
    };
    line.encode()
}

impl<'a> ExportedCounts<'a> {
    fn of(stored: &'a StoredDistribution) -> Self {
        let state = stored.header.state;
        let count_of = stored.header.counts_at(state.latest);
        let bins = stored.scores.iter();
        Self {
            as_of: state.latest,
            exposure: state.exposure,
            written: state.written,
            spread: state.spread,
            overlap: state.overlap,
            dropped: Some(count_of(state.dropped)).filter(|count| *count > 0.0),
            bins: bins
                .map(|(bin, score)| (bin.into(), count_of(*score)))
                .collect(),
        }
    }
}
