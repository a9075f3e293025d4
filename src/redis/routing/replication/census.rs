//! Asking a primary about its own replicas, with whichever of INFO and WAIT it allows.

use std::time::{Duration, Instant};

use redis::{Pipeline, Value};

use super::gate::GRACE;
use super::wait::Wait;
use crate::redis::routing::errors::{ConnectionError, is_forbidden};
use crate::redis::routing::info::{ServerInfo, is_denied};
use crate::redis::routing::pool::Lease;

/// A replica reports once a second, and INFO rounds the time since then to whole seconds.
const LONGEST_LAG_SECONDS: u64 = 2;
const RETRY_FORBIDDEN_AFTER: Duration = Duration::from_secs(60);
/// Counts replicas without INFO: WAIT for more than exist times out, and returns how many answered.
const ROLL_CALL: Wait = Wait {
    replicas: 1_000,
    timeout: Duration::from_millis(250),
};

/// A primary's replicas, as it reports them.
#[derive(Default)]
pub(super) struct Census {
    pub online: usize,
    pub syncing: usize,
    pub long_silent: usize,
    /// Those that are online and have reported lately.
    pub in_step: usize,
    /// Whether it keeps a backlog for replicas, as it does for an hour after the last has gone.
    pub had_replicas: bool,
    /// The id of its replication stream, and of the one that it followed until it was promoted.
    pub replication_id: Option<String>,
    pub earlier_replication_id: Option<String>,
    /// How many PUBLISH commands it has had, if that was asked.
    pub publishes: Option<u64>,
}

/// Takes censuses of one primary, and remembers what it forbids.
#[derive(Default)]
pub(super) struct CensusTaker {
    info: Permission,
    wait: Permission,
}

/// Whether the primary allows one command.
#[derive(Default)]
struct Permission {
    is_granted: bool,
    refused: Option<Instant>,
}

impl Permission {
    fn is_due_a_retry(&self) -> bool {
        self.refused
            .is_some_and(|at| at.elapsed() >= RETRY_FORBIDDEN_AFTER)
    }

    /// Returns the reply to the last command, or `None` if it is forbidden. `sample` is an example of
    /// that command, to test against the ACL.
    async fn ask(
        &mut self,
        lease: &mut Lease,
        commands: &Pipeline,
        key: &[u8],
        sample: &str,
    ) -> Result<Option<Value>, ConnectionError> {
        if self.refused.is_some() && !self.is_due_a_retry() {
            return Ok(None);
        }
        let mut reply = None;
        if self.is_granted || !is_denied(lease, key, sample).await? {
            reply = match lease.exchange(commands).await?.pop() {
                Some(Value::ServerError(error)) if is_forbidden(&error) => None,
                Some(Value::ServerError(error)) => return Err(ConnectionError::Refused(error)),
                reply => reply,
            };
        }
        self.is_granted = reply.is_some();
        self.refused = reply.is_none().then(Instant::now);
        Ok(reply)
    }
}

impl CensusTaker {
    pub(super) fn can_wait(&self) -> bool {
        self.wait.refused.is_none()
    }

    /// Whether WAIT was forbidden so long ago that it may have been granted since.
    pub(super) fn should_retry_wait(&self) -> bool {
        self.wait.is_due_a_retry()
    }

    /// Whether the primary tells nothing at all of its replicas.
    pub(super) fn is_blind(&self) -> bool {
        self.wait.refused.is_some() && self.info.refused.is_some()
    }

    pub(super) async fn census(
        &mut self,
        lease: &mut Lease,
        key: &[u8],
        with_publishes: bool,
    ) -> Result<Census, ConnectionError> {
        let mut question = redis::pipe();
        question.cmd("INFO").arg("replication");
        if with_publishes {
            question.arg("commandstats");
        }
        if let Some(reply) = self.info.ask(lease, &question, key, "INFO").await? {
            let mut info = ServerInfo::default();
            info.add(&reply);
            return Census::read(&info);
        }
        let mut question = redis::pipe();
        ROLL_CALL.add(&mut question);
        let online = self.count(lease, &question, key).await?.unwrap_or(0);
        Ok(Census {
            online,
            in_step: online,
            ..Census::default()
        })
    }

    /// How many replicas confirm a write now. Without WAIT, all that are in step are taken to.
    pub(super) async fn confirming(
        &mut self,
        lease: &mut Lease,
        wait: Wait,
        key: &[u8],
    ) -> Result<usize, ConnectionError> {
        let mut question = redis::pipe();
        wait.add_fenced(&mut question, key);
        let confirmed = self.count(lease, &question, key).await?;
        Ok(confirmed.unwrap_or(wait.replicas))
    }

    async fn count(
        &mut self,
        lease: &mut Lease,
        question: &Pipeline,
        key: &[u8],
    ) -> Result<Option<usize>, ConnectionError> {
        let reply = self.wait.ask(lease, question, key, "WAIT 0 1").await?;
        Ok(reply.and_then(|count| redis::from_redis_value(count).ok()))
    }
}

impl Census {
    fn read(info: &ServerInfo) -> Result<Self, ConnectionError> {
        let text = |name: &str| info.text(name);
        if text("role") == Some("slave") {
            return Err(ConnectionError::Replica);
        }
        // Some hosted services give the number of replicas, and no line for each.
        let attached = text("connected_slaves").and_then(|count| count.parse().ok());
        let attached: usize = attached.unwrap_or(0);
        let mut syncing = 0;
        let mut silent = 0;
        let mut long_silent = 0;
        for replica in (0..attached).map_while(|n| text(&format!("slave{n}"))) {
            let lag = field(replica, "lag")
                .and_then(|lag| lag.parse().ok())
                .unwrap_or(0);
            if field(replica, "state").is_some_and(|state| state != "online") {
                syncing += 1;
            } else if lag > LONGEST_LAG_SECONDS {
                silent += 1;
                long_silent += usize::from(lag >= GRACE.as_secs());
            }
        }
        // A command has no line until its first call, but INFO has certainly been called.
        let publishes = text("cmdstat_publish").or(text("cmdstat_info").map(|_| "calls=0"));
        Ok(Self {
            online: attached - syncing,
            syncing,
            long_silent,
            in_step: attached - syncing - silent,
            had_replicas: text("repl_backlog_active") == Some("1"),
            replication_id: text("master_replid").map(str::to_owned),
            earlier_replication_id: text("master_replid2").map(str::to_owned),
            publishes: publishes.and_then(|line| field(line, "calls")?.parse().ok()),
        })
    }
}

/// A value in a line such as `state=online,offset=14,lag=0`.
fn field<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let mut pairs = line.split(',').filter_map(|pair| pair.split_once('='));
    pairs.find(|pair| pair.0 == name).map(|pair| pair.1)
}
