//! An incident as users see it.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::api::json::write_count;
use crate::error::{Error, quoted};
use crate::time::json::{optional_rfc3339, rfc3339};
use crate::watch::detector::codec::{stored, stored_as_index};
use crate::watch::detector::{Anomaly, AnomalyBin, AnomalyEnd, AnomalyKind};

/// The anomalies of one cause. They began together, go the same way, and share a bin or a family of
/// names. A lone anomaly is an incident of one.
///
/// Times are Unix seconds in Rust, and RFC 3339 in JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Incident {
    /// The id of the anomaly that began it.
    pub id: String,
    /// The kind of the anomalies that weigh the most.
    pub kind: AnomalyKind,
    /// How much it matters. It grows with the events gained or lost, against the usual traffic: ten
    /// times the distributions add 10. It is under 1 only for one that is `routine`.
    pub score: f64,
    /// The start of its first anomaly.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    pub started_at: f64,
    /// The end of its last anomaly, or none while any lasts.
    #[serde(with = "optional_rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, format = DateTime, required))]
    pub ended_at: Option<f64>,
    /// Why it ended. It is `recovered` only if most of what changed came back.
    #[cfg_attr(feature = "server", schema(required))]
    pub ended: Option<AnomalyEnd>,
    /// Whether a backfill, or a backtest's input, ended during it, so that its end is not known.
    pub unfinished: bool,
    /// How many distributions it has.
    pub distributions: u64,
    /// A pattern that all their names match, or the name if there is one.
    pub names: String,
    /// The same for each family of names, such as `link:*` and `customer:*`; eight at most.
    pub families: Vec<String>,
    /// The events of all its anomalies. One that several distributions count is in it several times.
    #[serde(serialize_with = "write_count")]
    pub observed: f64,
    /// The events that were expected.
    pub expected: f64,
    /// Up to five bins that explain it, the most telling first.
    pub bins: Vec<AnomalyBin>,
    /// Its five highest anomalies, the highest first.
    pub anomalies: Vec<Anomaly>,
    /// Whether all its anomalies are in silences.
    pub silenced: bool,
    /// Whether other distributions of its family have the like on most days. It then raises no alert.
    pub routine: bool,
    /// The latest verdict on it.
    #[cfg_attr(feature = "server", schema(required))]
    pub verdict: Option<Verdict>,
    /// What was written with the verdict.
    #[cfg_attr(feature = "server", schema(required))]
    pub comment: Option<String>,
    /// When the verdict was given.
    #[serde(with = "optional_rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = Option<String>, format = DateTime, required))]
    pub verdict_at: Option<f64>,
}

impl Incident {
    /// About what it takes in memory.
    pub(crate) fn heap_bytes(&self) -> usize {
        let texts = self.families.iter().chain(&self.comment);
        let texts = texts
            .chain(self.bins.iter().map(|bin| &bin.bin))
            .map(|text| text.len() + 64);
        let anomalies = self.anomalies.iter().map(Anomaly::heap_bytes);
        512 + self.names.len() + texts.chain(anomalies).sum::<usize>()
    }

    /// The order of a list: the highest score first.
    pub(crate) fn by_rank(&self, other: &Self) -> Ordering {
        (other.score.total_cmp(&self.score)).then_with(|| self.id.cmp(&other.id))
    }
}

/// What a person says of an incident.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// Someone has it.
    #[default]
    Seen,
    /// It ends, and the like is normal from now on.
    Expected,
    /// The like is always reported.
    Real,
}

impl Verdict {
    pub(crate) const ALL: [Self; 3] = [Self::Seen, Self::Expected, Self::Real];

    /// Its name in JSON and on the command line.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Seen => "seen",
            Self::Expected => "expected",
            Self::Real => "real",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.as_str())
    }
}

impl FromStr for Verdict {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let found = Self::ALL.into_iter().find(|one| one.as_str() == text);
        found.ok_or_else(|| {
            Error::invalid(format!(
                "{} is not a verdict; the verdicts are seen, expected and real",
                quoted(text)
            ))
        })
    }
}

stored_as_index!(Verdict: Verdict::ALL);

/// A verdict, with what was said and when.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Judgement {
    pub verdict: Verdict,
    pub comment: Option<String>,
    pub at: f64,
}
stored!(Judgement: verdict, comment, at);
