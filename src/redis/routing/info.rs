//! What a server reports of itself, and of what the user may run.

use std::collections::BTreeMap;

use redis::{Value, from_redis_value_ref};

use super::call::Call;
use super::errors::ConnectionError;
use super::pool::Lease;
use super::scripts::DENIES;

/// Fields of HELLO, INFO and CONFIG GET. Their names do not clash.
#[derive(Default)]
pub(crate) struct ServerInfo(pub BTreeMap<String, String>);

impl ServerInfo {
    /// Adds the fields of a reply to INFO or to CONFIG GET. An error has none.
    pub(super) fn add(&mut self, reply: &Value) {
        let Value::BulkString(info) = reply else {
            let config: BTreeMap<String, String> = from_redis_value_ref(reply).unwrap_or_default();
            self.0.extend(config);
            return;
        };
        for line in String::from_utf8_lossy(info).lines() {
            if let Some((name, value)) = line.split_once(':') {
                self.0.insert(name.to_owned(), value.to_owned());
            }
        }
    }

    pub(crate) fn text(&self, field: &str) -> Option<&str> {
        self.0.get(field).map(String::as_str)
    }

    pub(crate) fn number(&self, field: &str) -> Option<u64> {
        self.text(field)?.parse().ok()
    }

    pub(crate) fn eviction_policy(&self) -> Option<&str> {
        let from_config = || self.text("maxmemory-policy");
        self.text("maxmemory_policy").or_else(from_config)
    }

    /// The policy, if it evicts. A `maxmemory` of 0 is no excuse: hosted services enforce limits
    /// that they do not report, and one can be set at any moment.
    pub(crate) fn evicting_policy(&self) -> Option<&str> {
        let policy = self.eviction_policy();
        policy.filter(|policy| *policy != "noeviction")
    }
}

/// Whether the user's ACL denies a command. Trying it would add to the server's ACL log.
pub(super) async fn is_denied(
    lease: &mut Lease,
    key: &[u8],
    command: &str,
) -> Result<bool, ConnectionError> {
    let call = Call::new(&DENIES).key(key).arg("").args(command.split(' '));
    let mut question = redis::pipe();
    question.add_command(call.command(true));
    Ok(lease.ask(&question).await? == Value::Int(1))
}
