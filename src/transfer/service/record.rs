//! The records that an export is made of.

use crate::counts::model::StoredDistribution;
use crate::feeds::model::Item;
use crate::feeds::model::learning::LearnedPart;
use crate::watch::incidents::{IncidentPart, Silence};
use crate::watch::live::SavedWatch;

/// One line of an export.
pub(crate) enum Record {
    /// Silences and incidents come before the distributions.
    Silence(Silence),
    Incident(IncidentPart),
    Distribution {
        name: String,
        counts: Box<StoredDistribution>,
        baseline: Option<Box<StoredDistribution>>,
        watch: Option<Box<SavedWatch>>,
    },
    Catalog {
        name: String,
        items: Vec<Item>,
    },
    /// It comes after its catalog.
    Learned {
        catalog: String,
        part: LearnedPart,
    },
}

impl Record {
    /// The distributions or the catalog that it belongs to. A silence has a pattern instead.
    pub(crate) fn names(&self) -> Vec<&str> {
        match self {
            Self::Distribution { name, .. } | Self::Catalog { name, .. } => vec![name],
            Self::Learned { catalog, .. } => vec![catalog],
            Self::Incident(part) => part.anomalies().map(|one| &*one.distribution).collect(),
            Self::Silence(_) => Vec::new(),
        }
    }

    pub(crate) fn is_of_a_viewer(&self) -> bool {
        matches!(
            self,
            Self::Learned {
                part: LearnedPart::Viewer(..),
                ..
            }
        )
    }

    pub(super) fn is_watched(&self) -> bool {
        matches!(self, Self::Distribution { counts, .. } if counts.header.policy.watch.is_some())
    }

    /// Its bins and rows of history, or its items.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Distribution { counts, watch, .. } => {
                counts.scores.len() + watch.as_ref().map_or(0, |watch| watch.history.rows())
            }
            Self::Catalog { items, .. } => items.len(),
            Self::Learned { part, .. } => part.size(),
            Self::Incident(part) => 8 * part.anomalies().len(),
            Self::Silence(_) => 1,
        }
    }
}
