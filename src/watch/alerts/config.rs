//! The `[[alert]]` tables of the config file. Their errors show no value that could be a secret.

use std::time::Duration;

use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use super::formats::Format;
use crate::api::json::secret;
use crate::console::error::CliError;
use crate::limits::{self, check_repeats};
use crate::support::glob::Glob;
use crate::support::variables::secret_in_variable;
use crate::time::json::DurationValue;
use crate::transport::receiver::{Receiver, checked_headers};
use crate::watch::detector::AnomalyKind;
use crate::watch::incidents::AlertFilter;
use crate::watch::outbox::{Claim, Rules};

const MOST_TABLES: usize = 100;
const RETRY_FOR: Duration = Duration::from_secs(24 * 3_600);
const LONGEST_RETRY: Duration = Duration::from_secs(7 * 24 * 3_600);
const MAX_PER_MINUTE: u32 = 30;
const HEADER_BYTES: usize = 8 * 1024;
const ROUTING_KEY_BYTES: usize = 255;
const PAGERDUTY_URL: &str = "https://events.pagerduty.com/v2/enqueue";
const OWN_HEADERS: [&str; 2] = ["idempotency-key", "x-forgettable-signature"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AlertTable {
    name: Option<String>,
    #[serde(rename = "match")]
    glob: Option<String>,
    min_score: Option<f64>,
    min_incident_score: Option<f64>,
    kinds: Option<Vec<AnomalyKind>>,
    #[serde(default, deserialize_with = "secret")]
    webhook: Option<String>,
    #[serde(default, deserialize_with = "secret")]
    webhook_env: Option<String>,
    #[serde(default, deserialize_with = "secret")]
    alertmanager: Option<String>,
    format: Option<Format>,
    headers: Option<toml::Value>,
    #[serde(default, deserialize_with = "secret")]
    secret: Option<String>,
    #[serde(default, deserialize_with = "secret")]
    secret_env: Option<String>,
    #[serde(default, deserialize_with = "secret")]
    routing_key: Option<String>,
    #[serde(default, deserialize_with = "secret")]
    routing_key_env: Option<String>,
    max_per_minute: Option<u32>,
    retry_for: Option<DurationValue>,
}

/// How a destination's alerts are sent. All its tables must agree on it.
#[derive(Clone, PartialEq)]
pub(super) struct Manner {
    pub format: Format,
    pub secret: Option<String>,
    pub routing_key: Option<String>,
    headers: Vec<(String, String)>,
    /// None for Alertmanager, which takes any number at once.
    pub max_per_minute: Option<u32>,
    pub rules: Rules,
}

/// A receiver and the incidents that it wants. Each `[[alert]]` table is read as one.
#[derive(Clone, Deserialize)]
#[serde(try_from = "AlertTable")]
pub(crate) struct Destination {
    pub(super) claim: Claim,
    /// What the log calls it.
    pub(super) shown: String,
    pub(super) manner: Manner,
    pub(super) receiver: Receiver,
    /// It hears of an incident once if any of these wants it.
    pub(super) filters: Vec<AlertFilter>,
}

/// The value of `key`, or of the variable that `key_env` names.
fn given(
    key: &str,
    value: &Option<String>,
    variable: &Option<String>,
) -> Result<Option<String>, String> {
    let value = match (value, variable) {
        (Some(_), Some(_)) => return Err(format!("give {key} or {key}_env, not both")),
        (_, Some(name)) => Some(secret_in_variable(key, name)?),
        (value, None) => value.clone(),
    };
    match value.as_deref() {
        Some("") => Err(format!("the {key} is empty")),
        _ => Ok(value),
    }
}

fn least_score(key: &str, given: Option<f64>, default: f64) -> Result<f64, String> {
    let score = Some(given.unwrap_or(default)).filter(|score| score.is_finite() && *score >= 0.0);
    score.ok_or_else(|| format!("{key} must be a number from 0 up; 1 is the alarm line"))
}

impl AlertTable {
    fn filter(&self) -> Result<AlertFilter, String> {
        let glob = self
            .glob
            .as_deref()
            .ok_or("an [[alert]] needs a glob, such as match = \"link:*\"")?;
        if self.kinds.as_ref().is_some_and(Vec::is_empty) {
            return Err(
                "kinds is empty, so nothing would be sent; leave it out for all kinds".to_owned(),
            );
        }
        Ok(AlertFilter {
            glob: Glob::new(glob).map_err(|error| error.to_string())?,
            min_score: least_score("min_score", self.min_score, 1.0)?,
            min_incident_score: least_score("min_incident_score", self.min_incident_score, 0.0)?,
            kinds: self.kinds.clone().unwrap_or_default(),
        })
    }

    fn headers(&self) -> Result<Vec<(String, String)>, String> {
        const SHAPE: &str =
            "headers must be a table of texts, such as { Authorization = \"Bearer …\" }";
        let mut headers = Vec::new();
        if let Some(table) = &self.headers {
            for (name, value) in table.as_table().ok_or(SHAPE)? {
                headers.push((name.clone(), value.as_str().ok_or(SHAPE)?.to_owned()));
            }
        }
        let bytes = headers.iter().map(|(name, value)| name.len() + value.len());
        if bytes.sum::<usize>() > HEADER_BYTES {
            return Err("headers may take 8 KiB in all".to_owned());
        }
        Ok(headers)
    }

    fn format_and_url(&self) -> Result<(Format, String), String> {
        let webhook = given("webhook", &self.webhook, &self.webhook_env)?;
        match (webhook, &self.alertmanager, self.format) {
            (Some(url), None, format) => Ok((format.unwrap_or(Format::Json), url)),
            (None, None, Some(Format::PagerDuty)) => {
                Ok((Format::PagerDuty, PAGERDUTY_URL.to_owned()))
            }
            (None, Some(url), None) => {
                let base = url.trim_end_matches('/').trim_end_matches("/api/v2/alerts");
                Ok((Format::Alertmanager, format!("{base}/api/v2/alerts")))
            }
            (None, Some(_), Some(_)) => {
                Err("format is for a webhook, not for Alertmanager".to_owned())
            }
            _ => Err(
                "an [[alert]] needs either webhook or alertmanager; for both, write two".to_owned(),
            ),
        }
    }

    fn manner(&self, format: Format) -> Result<Manner, String> {
        let secret = given("secret", &self.secret, &self.secret_env)?;
        let routing_key = given("routing_key", &self.routing_key, &self.routing_key_env)?;
        let retry_for = self.retry_for.map_or(RETRY_FOR, |duration| duration.0);
        let is_alertmanager = format == Format::Alertmanager;
        let is_key = |key: &String| {
            key.len() <= ROUTING_KEY_BYTES && key.bytes().all(|byte| byte.is_ascii_graphic())
        };
        let problems = [
            (
                is_alertmanager && (secret.is_some() || self.max_per_minute.is_some()),
                "secret and max_per_minute are for a webhook, not for Alertmanager",
            ),
            (
                self.max_per_minute == Some(0),
                "max_per_minute must be above 0",
            ),
            (
                !(Duration::from_secs(1)..=LONGEST_RETRY).contains(&retry_for),
                "retry_for must be from 1s to 7d",
            ),
            (
                routing_key.is_some() != (format == Format::PagerDuty),
                "format = \"pagerduty\", and no other, needs the integration key as routing_key or routing_key_env",
            ),
            (
                !routing_key.iter().all(is_key),
                "routing_key must be up to 255 printable ASCII characters with no spaces",
            ),
        ];
        if let Some((_, problem)) = problems.into_iter().find(|(applies, _)| *applies) {
            return Err(problem.to_owned());
        }
        Ok(Manner {
            format,
            secret,
            routing_key,
            headers: self.headers()?,
            max_per_minute: (!is_alertmanager)
                .then(|| self.max_per_minute.unwrap_or(MAX_PER_MINUTE)),
            rules: Rules {
                retry_for: retry_for.as_secs_f64(),
                needs_repeats: is_alertmanager,
            },
        })
    }
}

impl TryFrom<AlertTable> for Destination {
    type Error = String;

    fn try_from(table: AlertTable) -> Result<Self, String> {
        let filter = table.filter()?;
        let (format, url) = table.format_and_url()?;
        let manner = table.manner(format)?;
        let headers = checked_headers(&manner.headers, &OWN_HEADERS)?;
        let routing_key = manner.routing_key.as_deref();
        let receiver = Receiver::new(&format.url(&url), headers, routing_key)
            .ok_or("the [[alert]]'s URL must be like http://host:port/path or https://host/path")?;
        let mut shown = receiver.shown.clone();
        if let Some(name) = &table.name {
            limits::check_name("name", name).map_err(|error| error.to_string())?;
            shown = format!("{} at {shown}", name.escape_debug());
        }
        // All of PagerDuty's services share one URL, and differ in their keys.
        let address = [&url, routing_key.unwrap_or_default()].concat();
        Ok(Self {
            claim: Claim {
                name: table.name.map(|name| xxh3_64(name.as_bytes())),
                address: xxh3_64(address.as_bytes()),
            },
            shown,
            manner,
            receiver,
            filters: vec![filter],
        })
    }
}

/// Joins the tables of one destination: those with the same name, or else the same URL.
pub(crate) fn merge(tables: Vec<Destination>) -> Result<Vec<Destination>, CliError> {
    check_repeats("[[alert]]", tables.len(), MOST_TABLES)?;
    let mut merged: Vec<Destination> = Vec::new();
    for table in tables {
        let is_same = |known: &&mut Destination| match (known.claim.name, table.claim.name) {
            (Some(name), Some(other)) => name == other,
            _ => known.claim.address == table.claim.address,
        };
        match merged.iter_mut().find(is_same) {
            Some(known) if known.claim == table.claim && known.manner == table.manner => {
                known.filters.extend(table.filters);
            }
            Some(_) => {
                return Err(CliError::Usage(format!(
                    "two [[alert]] tables for {} differ in more than match, kinds and scores; \
                     make them agree, or give each a name of its own",
                    table.shown
                )));
            }
            None => merged.push(table),
        }
    }
    Ok(merged)
}
