//! What a check found, and what to do about it.

use serde::Serialize;

/// From the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Ok,
    /// Redis would not say.
    Unknown,
    /// The service works, with a risk that the operator may have chosen.
    Warning,
    /// Requests fail, or data is lost in normal running.
    Problem,
}

impl Verdict {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Unknown => "unknown",
            Self::Warning => "warning",
            Self::Problem => "problem",
        }
    }
}

/// `doctor --json` prints it as it is.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Finding {
    /// The subject, such as `eviction`.
    pub check: &'static str,
    #[serde(rename = "status")]
    pub verdict: Verdict,
    pub message: String,
    pub remedy: Option<String>,
    /// The addresses of the primaries that it is about; none if it is about the whole set-up.
    pub servers: Vec<String>,
}

impl Finding {
    pub(crate) fn new(check: &'static str, verdict: Verdict, message: impl Into<String>) -> Self {
        Self {
            check,
            verdict,
            message: message.into(),
            remedy: None,
            servers: Vec::new(),
        }
    }

    pub(crate) fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }

    /// A problem from an error whose message gives the remedy after a semicolon.
    pub(crate) fn from_error(check: &'static str, error: &impl ToString) -> Self {
        let text = error.to_string();
        match text.rsplit_once("; ") {
            Some((cause, remedy)) => Self::new(check, Verdict::Problem, cause).remedy(remedy),
            None => Self::new(check, Verdict::Problem, text),
        }
    }

    pub(super) fn log(&self) {
        let check = self.check;
        let remedy = self.remedy.as_deref();
        let servers = (!self.servers.is_empty()).then(|| self.servers.join(" "));
        match self.verdict {
            Verdict::Ok => tracing::info!(check, servers, "{}", self.message),
            Verdict::Unknown => tracing::info!(check, servers, remedy, "{}", self.message),
            _ => tracing::warn!(check, servers, remedy, "{}", self.message),
        }
    }
}
