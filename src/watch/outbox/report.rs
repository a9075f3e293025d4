//! What an alert says of an incident.

use serde::{Deserialize, Serialize};

use crate::watch::detector::{Anomaly, AnomalyBin, AnomalyEnd, AnomalyKind};
use crate::watch::incidents::Incident;

/// It is stored without any bin, so that deleting one leaves no name behind in an outbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Report {
    pub kind: AnomalyKind,
    pub score: f64,
    pub started_at: f64,
    pub ended_at: Option<f64>,
    pub ended: Option<AnomalyEnd>,
    pub distributions: u64,
    pub names: String,
    pub observed: f64,
    pub expected: f64,
    #[serde(skip)]
    pub bins: Vec<AnomalyBin>,
    #[serde(with = "without_bins")]
    pub highest: Anomaly,
}

/// What a look at an incident found.
#[derive(Clone, Debug)]
pub(crate) enum Sighting {
    Seen {
        report: Box<Report>,
        /// Whether it may begin an alert.
        is_news: bool,
        is_silenced: bool,
    },
    /// All its anomalies were taken back.
    Withdrawn(AnomalyEnd),
    /// It is gone, or has no anomaly left that the destination wants.
    Missing,
}

/// The two measures by which an incident grows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Size {
    distributions: u64,
    /// Those gained or lost.
    events: f64,
}

impl Size {
    pub(super) fn is_tenfold(self, before: Self) -> bool {
        self.distributions >= before.distributions.saturating_mul(10)
            || self.events >= 10.0 * before.events.max(1.0)
    }
}

impl Report {
    pub(crate) fn of(incident: Incident) -> Option<Self> {
        Some(Self {
            kind: incident.kind,
            score: incident.score,
            started_at: incident.started_at,
            ended_at: incident.ended_at,
            ended: incident.ended,
            distributions: incident.distributions,
            // Families with nothing in common would only be `*`.
            names: match &*incident.names {
                "*" => incident.families.join(" "),
                _ => incident.names,
            },
            observed: incident.observed,
            expected: incident.expected,
            bins: incident.bins,
            highest: incident.anomalies.into_iter().next()?,
        })
    }

    /// Of an incident of one, whose own score is not known.
    pub(crate) fn of_anomaly(anomaly: Anomaly) -> Self {
        Self {
            kind: anomaly.kind,
            score: anomaly.score,
            started_at: anomaly.started_at,
            ended_at: anomaly.ended_at,
            ended: anomaly.ended,
            distributions: 1,
            names: anomaly.distribution.clone(),
            observed: anomaly.observed,
            expected: anomaly.expected,
            bins: anomaly.bins.clone(),
            highest: anomaly,
        }
    }

    pub(crate) fn drop_bins(&mut self) {
        self.bins = Vec::new();
        self.highest.bins = Vec::new();
    }

    /// The bytes of its bins' names, which are all that can be large.
    pub(crate) fn bin_bytes(&self) -> usize {
        let bins = self.bins.iter().chain(&self.highest.bins);
        bins.map(|bin| bin.bin.len()).sum()
    }

    pub(super) fn size(&self) -> Size {
        // The total of a mix is ordinary, so its leading bin is the measure.
        let change = match self.bins.first() {
            Some(bin) if self.kind == AnomalyKind::Mix => bin.observed - bin.expected,
            _ => self.observed - self.expected,
        };
        Size {
            distributions: self.distributions,
            events: change.abs(),
        }
    }

    /// Ends an incident that is no longer there to say how it ended.
    pub(super) fn end(&mut self, why: Option<AnomalyEnd>, now: f64) {
        let ended_at = Some(now.max(self.highest.detected_at));
        if self.ended_at.is_none() {
            self.ended_at = ended_at;
            self.ended = why;
        }
        if self.highest.ended_at.is_none() {
            self.highest.ended_at = ended_at;
            self.highest.ended = why;
            self.highest.unfinished = false;
        }
    }
}

/// An anomaly as its name and its stored bytes in hex, which later releases can always read.
mod without_bins {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::watch::detector::Anomaly;
    use crate::watch::live::{decode_anomaly, encode_anomaly};

    pub(super) fn serialize<S: Serializer>(anomaly: &Anomaly, out: S) -> Result<S::Ok, S::Error> {
        let mut bare = anomaly.clone();
        bare.bins.clear();
        (&bare.distribution, hex::encode(encode_anomaly(&bare))).serialize(out)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Anomaly, D::Error> {
        let (name, digits) = <(String, String)>::deserialize(input)?;
        let bytes = hex::decode(digits).map_err(D::Error::custom)?;
        decode_anomaly(&name, &bytes).ok_or_else(|| D::Error::custom("a damaged anomaly"))
    }
}
