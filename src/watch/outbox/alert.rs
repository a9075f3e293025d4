//! One alert on its way to a receiver.

use serde::{Deserialize, Serialize};

use super::report::Report;
use crate::watch::detector::AnomalyKind;

/// What a message tells.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Notice {
    Start,
    Growth,
    End,
    StillFiring,
    StillResolved,
}

impl Notice {
    /// The `status` of its message.
    pub(crate) fn status(self) -> &'static str {
        if self.is_resolved() {
            "resolved"
        } else {
            "firing"
        }
    }

    pub(crate) fn is_resolved(self) -> bool {
        matches!(self, Self::End | Self::StillResolved)
    }

    pub(crate) fn is_repeat(self) -> bool {
        matches!(self, Self::StillFiring | Self::StillResolved)
    }
}

/// What receivers know an alert by. It stays as first told, while the incident may change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub anomaly: String,
    pub distribution: String,
    pub kind: AnomalyKind,
}

/// What a receiver is to be told now of one incident.
#[derive(Clone, Debug)]
pub(crate) struct Alert {
    pub incident: String,
    pub notice: Notice,
    pub identity: Identity,
    /// How often it has grown or returned, which tells its messages apart.
    pub round: u32,
    /// The most alerts that its message may carry.
    pub largest_group: Option<usize>,
    pub report: Report,
}

/// What became of a message that carried `alerts` alerts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Outcome {
    Taken,
    /// The receiver will never take this message.
    Refused {
        alerts: usize,
    },
    /// It failed on this message, though it has just taken others.
    Suspect {
        alerts: usize,
    },
    Failed,
    /// It may have taken it.
    Unanswered,
}
