//! Silences: times in which some distributions raise no alert, and learn nothing.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::limits::{check_comment, check_name, check_time};
use crate::support::glob::Glob;
use crate::time::json::rfc3339;
use crate::time::{Since, format_time};

/// A time in which the anomalies of some distributions are listed as `silenced` and not sent, and
/// from which their watches learn nothing: maintenance, a sale or a holiday.
///
/// Times are Unix seconds in Rust, and RFC 3339 in JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Silence {
    /// The name that it was given.
    pub id: String,
    /// A glob for the names of distributions.
    #[serde(rename = "match")]
    pub glob: String,
    /// Its start.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    pub from: f64,
    /// Its end.
    #[serde(with = "rfc3339")]
    #[cfg_attr(feature = "server", schema(value_type = String, format = DateTime))]
    pub until: f64,
    /// What it is for.
    #[cfg_attr(feature = "server", schema(required))]
    pub comment: Option<String>,
}

impl Silence {
    pub(crate) fn check(&self) -> Result<()> {
        check_name("the id of a silence", &self.id)?;
        check_time("from", self.from)?;
        check_time("until", self.until)?;
        check_comment(self.comment.as_deref())?;
        if self.until <= self.from {
            return Err(Error::invalid(format!(
                "until is {}, which is not after from, {}; give `from` too for a time that is past",
                format_time(self.until),
                format_time(self.from)
            )));
        }
        Glob::new(&self.glob).map(drop)
    }
}

/// A silence to be set. It begins at once, unless it is given a start.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "server", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct SilenceRequest {
    /// A glob for the names of distributions
    #[serde(rename = "match")]
    #[cfg_attr(feature = "server", schema(example = "link:*"))]
    pub(crate) glob: String,
    /// A time, or how long ago; now if left out
    #[cfg_attr(feature = "server", schema(value_type = Option<crate::time::json::Time>))]
    pub(crate) from: Option<Since>,
    /// A time, or how long after `from`
    #[cfg_attr(feature = "server", schema(value_type = crate::time::json::Time, example = "2h"))]
    pub(crate) until: Since,
    /// What it is for; up to 1,000 bytes
    pub(crate) comment: Option<String>,
}

impl SilenceRequest {
    /// Of the distributions whose names match a glob (`*`, `?`), for this long.
    pub fn lasting(glob: impl Into<String>, length: Duration) -> Self {
        Self {
            glob: glob.into(),
            from: None,
            until: Since::Ago(length),
            comment: None,
        }
    }

    /// The same up to `unix_seconds`.
    pub fn until(glob: impl Into<String>, unix_seconds: f64) -> Self {
        Self {
            until: Since::Time(unix_seconds),
            ..Self::lasting(glob, Duration::ZERO)
        }
    }

    /// From `unix_seconds`. A time that is past serves a backfill which is still to come.
    pub fn from(mut self, unix_seconds: f64) -> Self {
        self.from = Some(Since::Time(unix_seconds));
        self
    }

    /// What it is for, in up to 1,000 bytes.
    pub fn comment(mut self, text: impl Into<String>) -> Self {
        self.comment = Some(text.into());
        self
    }

    pub(crate) fn resolve(&self, id: &str, now: f64) -> Silence {
        let from = match self.from {
            None => now,
            Some(Since::Ago(span)) => now - span.as_secs_f64(),
            Some(Since::Time(time)) => time,
        };
        let until = match self.until {
            Since::Ago(length) => from + length.as_secs_f64(),
            Since::Time(time) => time,
        };
        // JSON has times to the millisecond.
        let [from, until] = [from, until].map(|time| (time * 1e3).floor() / 1e3);
        Silence {
            id: id.to_owned(),
            glob: self.glob.clone(),
            from,
            until,
            comment: self.comment.clone(),
        }
    }
}

/// A silence, ready to be held against names.
#[derive(Debug)]
pub(crate) struct Pause {
    glob: Glob,
    pub from: f64,
    pub until: f64,
    /// Whether it is what had passed of a silence when that was lifted or replaced.
    pub is_lifted: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Silences(Vec<Pause>);

impl Silences {
    pub(crate) fn new(kept: &[Silence], lifted: &[Silence]) -> Self {
        let all = kept.iter().chain(lifted).enumerate();
        let ready = all.filter_map(|(index, one)| {
            Some(Pause {
                glob: Glob::new(&one.glob).ok()?,
                from: one.from,
                until: one.until,
                is_lifted: index >= kept.len(),
            })
        });
        Self(ready.collect())
    }

    /// The start and the end of each that is over a name, and is wanted.
    pub(crate) fn over(
        &self,
        name: &str,
        is_wanted: impl Fn(&Pause) -> bool,
    ) -> impl Iterator<Item = (f64, f64)> {
        let found = (self.0.iter()).filter(move |one| is_wanted(one) && one.glob.matches(name));
        found.map(|one| (one.from, one.until))
    }
}
