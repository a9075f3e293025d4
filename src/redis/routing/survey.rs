//! Asking each primary about its settings, for the checks. Whatever it refuses stays unknown.

use futures_util::future::join_all;
use redis::from_redis_value_ref;

use super::call::Call;
use super::connection::hello_field;
use super::errors::{ConnectionError, report};
use super::info::ServerInfo;
use super::node::Node;
use super::pool::Purpose;
use super::replication::{Protection, required_wait_after_first_review};
use super::router::Redis;
use super::setting::SettingName;
use crate::error::Result;
use crate::time::system_now;

const HELLO_FIELDS: [&str; 3] = ["server", "version", "dragonfly_version"];
const CONFIG_NAMES: [&str; 3] = ["maxmemory-policy", "appendfsync", "save"];

/// How the primaries are reached.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Arrangement {
    Single,
    /// A proxy in front of shards.
    Proxy,
    Cluster,
    /// Through this many sentinels.
    Sentinels(usize),
}

pub(crate) struct Survey {
    pub arrangement: Arrangement,
    pub primaries: Vec<Primary>,
    pub wait_replicas: Option<usize>,
    pub allow_eviction: bool,
    pub setting_name: SettingName,
}

/// What one primary says of itself.
#[derive(Default)]
pub(crate) struct Primary {
    pub address: String,
    pub info: ServerInfo,
    /// The commands that its ACL denies or that it lacks; `None` if it cannot tell.
    pub denied: Option<Vec<String>>,
    /// How many seconds its clock is ahead of this machine's, at the least.
    pub clock_lead: Option<f64>,
    /// It stays empty if the user has fixed the number of replicas to wait for.
    pub protection: Protection,
}

impl Primary {
    pub(crate) fn denies(&self, command: &str) -> bool {
        self.denied.iter().flatten().any(|denied| denied == command)
    }
}

impl Redis {
    /// `permissions` is the script that tells the time and the denied commands. A failure here is
    /// not recorded as an outage: the probe judges that.
    pub(crate) async fn survey(&self, permissions: impl Fn() -> Call) -> Result<Survey> {
        let layout = self.topology.layout().await?;
        let settings = &self.topology.settings;
        let surveys = layout.primaries.iter().map(|node| {
            let call = permissions().key(self.topology.key_on(node));
            async move {
                let primary = survey_node(node, &call).await;
                let mut primary = primary.map_err(|fault| report(node.address(), &fault))?;
                node.eviction.update(&primary.info);
                // The probe reports a failure. Here it only matters that there was a review.
                let _ = required_wait_after_first_review(&self.topology, node).await;
                primary.protection = node.replication.protection();
                Ok(primary)
            }
        });
        let primaries = join_all(surveys).await.into_iter().collect::<Result<_>>()?;
        let arrangement = match settings.sentinel_master {
            Some(_) => Arrangement::Sentinels(settings.urls.len()),
            None if layout.is_cluster() => Arrangement::Cluster,
            None if self.topology.has_hidden_shards() => Arrangement::Proxy,
            None => Arrangement::Single,
        };
        Ok(Survey {
            arrangement,
            primaries,
            wait_replicas: settings.wait_replicas,
            allow_eviction: settings.allow_eviction,
            setting_name: settings.setting_name,
        })
    }
}

async fn survey_node(node: &Node, permissions: &Call) -> Result<Primary, ConnectionError> {
    let mut lease = node.pool.lease(Purpose::Probe).await?;
    let mut primary = Primary {
        address: node.address().to_string(),
        ..Primary::default()
    };
    let mut questions = redis::pipe();
    questions.add_command(permissions.command(true));
    let asked = system_now();
    let reply = lease.ask(&questions).await?;
    if let Ok((time, denied)) = from_redis_value_ref::<(f64, _)>(&reply) {
        // Redis read its clock during the round trip, so only a difference beyond that time counts
        // as skew.
        primary.clock_lead = Some(time - time.clamp(asked, system_now().max(asked)));
        primary.denied = denied;
    }

    // A denied command is not tried, since each try would add to the server's ACL log.
    let mut questions = redis::pipe();
    questions.cmd("HELLO").arg(2);
    if !primary.denies("info") {
        questions.cmd("INFO");
    }
    if !primary.denies("config|get") {
        questions.cmd("CONFIG").arg("GET").arg(&CONFIG_NAMES);
    }
    let replies = lease.exchange(&questions).await?;
    for name in HELLO_FIELDS {
        if let Some(value) = replies.first().and_then(|hello| hello_field(hello, name)) {
            primary.info.0.insert(name.to_owned(), value);
        }
    }
    for reply in replies.iter().skip(1) {
        primary.info.add(reply);
    }
    Ok(primary)
}
