//! The `[[alert]]` tables of the config file.

use std::time::Duration;

use serde::Deserialize;

use crate::api::json::secret;
use crate::console::error::CliError;
use crate::limits::check_repeats;
use crate::support::glob::Glob;
use crate::time::json::DurationValue;
use crate::transport::receiver::Receiver;
use crate::watch::detector::AnomalyKind;
use crate::watch::outbox::{AlertFilter, AlertRoute, Outbox};

const MOST_TABLES: usize = 100;
const RETRY_FOR: Duration = Duration::from_secs(24 * 3_600);
const LONGEST_RETRY: Duration = Duration::from_secs(7 * 24 * 3_600);
const MAX_PER_MINUTE: u32 = 30;
/// Alertmanager keeps alerts in memory, so it needs them again after a restart.
const ALERTMANAGER_REFRESH: Duration = Duration::from_secs(60);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AlertTable {
    #[serde(rename = "match")]
    glob: Option<String>,
    min_score: Option<f64>,
    kinds: Option<Vec<AnomalyKind>>,
    #[serde(default, deserialize_with = "secret")]
    webhook: Option<String>,
    #[serde(default, deserialize_with = "secret")]
    alertmanager: Option<String>,
    #[serde(default, deserialize_with = "secret")]
    secret: Option<String>,
    secret_env: Option<String>,
    max_per_minute: Option<u32>,
    retry_for: Option<DurationValue>,
}

#[derive(Clone, PartialEq)]
pub(super) enum Protocol {
    Webhook { secret: Option<String> },
    Alertmanager,
}

/// A receiver and the anomalies that it wants. Each `[[alert]]` table is read as one.
#[derive(Clone, Deserialize)]
#[serde(try_from = "AlertTable")]
pub(crate) struct Destination {
    pub(super) protocol: Protocol,
    pub(super) receiver: Receiver,
    pub route: AlertRoute,
}

impl AlertTable {
    fn filter(&self) -> Result<AlertFilter, String> {
        let glob = self
            .glob
            .as_deref()
            .ok_or("an [[alert]] needs a glob, such as match = \"link:*\"")?;
        let min_score = self.min_score.unwrap_or(1.0);
        if !(min_score.is_finite() && min_score >= 0.0) {
            return Err("min_score must be a number from 0 up; 1 is the alarm line".to_owned());
        }
        if self.kinds.as_ref().is_some_and(Vec::is_empty) {
            return Err(
                "kinds is empty, so nothing would be sent; leave it out for all kinds".to_owned(),
            );
        }
        Ok(AlertFilter {
            glob: Glob::new(glob).map_err(|error| error.to_string())?,
            min_score,
            kinds: self.kinds.clone().unwrap_or_default(),
        })
    }

    fn secret(&self) -> Result<Option<String>, String> {
        let secret = match (&self.secret, &self.secret_env) {
            (Some(_), Some(_)) => return Err("give secret or secret_env, not both".to_owned()),
            (_, Some(name)) => Some(
                std::env::var(name)
                    .map_err(|_| format!("secret_env names {name:?}, which is not set"))?,
            ),
            (secret, None) => secret.clone(),
        };
        match secret.as_deref() {
            Some("") => Err("the secret is empty".to_owned()),
            _ => Ok(secret),
        }
    }
}

impl TryFrom<AlertTable> for Destination {
    type Error = String;

    fn try_from(table: AlertTable) -> Result<Self, String> {
        let filter = table.filter()?;
        let secret = table.secret()?;
        let (protocol, url, max_per_minute) = match (table.webhook, table.alertmanager) {
            (Some(_), None) if table.max_per_minute == Some(0) => {
                return Err("max_per_minute must be above 0".to_owned());
            }
            (Some(url), None) => (
                Protocol::Webhook { secret },
                url,
                table.max_per_minute.unwrap_or(MAX_PER_MINUTE),
            ),
            (None, Some(_)) if secret.is_some() || table.max_per_minute.is_some() => {
                return Err(
                    "secret and max_per_minute are for a webhook, not for Alertmanager".to_owned(),
                );
            }
            (None, Some(url)) => {
                let base = url.trim_end_matches('/').trim_end_matches("/api/v2/alerts");
                (Protocol::Alertmanager, format!("{base}/api/v2/alerts"), 0)
            }
            _ => {
                return Err(
                    "an [[alert]] needs either webhook or alertmanager; for both, write two"
                        .to_owned(),
                );
            }
        };
        let retry_for = table.retry_for.map_or(RETRY_FOR, |duration| duration.0);
        if !(Duration::from_secs(1)..=LONGEST_RETRY).contains(&retry_for) {
            return Err("retry_for must be from 1s to 7d".to_owned());
        }
        let receiver = Receiver::new(&url)
            .ok_or("the [[alert]]'s URL must be like http://host:port/path or https://host/path")?;
        let outbox = Outbox {
            name: format!("{:016x}", xxhash_rust::xxh3::xxh3_64(url.as_bytes())),
            retry_for,
            max_per_minute,
            refresh: (protocol == Protocol::Alertmanager).then_some(ALERTMANAGER_REFRESH),
        };
        let filters = vec![filter];
        Ok(Self {
            protocol,
            receiver,
            route: AlertRoute { outbox, filters },
        })
    }
}

/// Joins the tables that have the same URL, so that it hears of an anomaly once.
pub(crate) fn merge(tables: Vec<Destination>) -> Result<Vec<Destination>, CliError> {
    check_repeats("[[alert]]", tables.len(), MOST_TABLES)?;
    let mut merged: Vec<Destination> = Vec::new();
    for table in tables {
        let outbox = &table.route.outbox;
        match merged
            .iter_mut()
            .find(|known| known.route.outbox.name == outbox.name)
        {
            Some(known) if known.route.outbox == *outbox && known.protocol == table.protocol => {
                known.route.filters.extend(table.route.filters);
            }
            Some(_) => {
                return Err(CliError::Usage(format!(
                    "two [[alert]] tables for the same URL at {} differ in secret, max_per_minute or retry_for",
                    table.receiver.shown
                )));
            }
            None => merged.push(table),
        }
    }
    Ok(merged)
}
