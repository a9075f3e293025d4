//! Asking a primary to wait until its replicas have all that it has.

use std::time::Duration;

use redis::{Pipeline, Value};

use crate::redis::keys::RESERVED_BYTE;
use crate::redis::routing::Call;
use crate::redis::routing::errors::describe;
use crate::redis::routing::scripts::FENCE;

#[derive(Clone, Copy)]
pub(crate) struct Wait {
    pub replicas: usize,
    pub timeout: Duration,
}

impl Wait {
    /// Adds WAIT as the last command. Since Redis 7.2, it covers only what its own connection has
    /// changed, so a retry that finds its work done would be confirmed without the first attempt.
    /// A fence therefore goes first. It uses the slot of `key`, which the primary must serve.
    pub(crate) fn add_fenced(self, commands: &mut Pipeline, key: &[u8]) {
        let fence = Call::new(&FENCE).key([key, &[RESERVED_BYTE], b"fence"].concat());
        commands.add_command(fence.command(true));
        self.add(commands);
    }

    pub(crate) fn add(self, commands: &mut Pipeline) {
        // A timeout of 0 would mean for ever.
        let timeout_ms = self.timeout.as_millis().max(1) as u64;
        commands.cmd("WAIT").arg(self.replicas).arg(timeout_ms);
    }

    /// What is wrong with the reply to WAIT, if anything.
    pub(crate) fn failure(self, reply: Option<&Value>) -> Option<String> {
        let wanted = self.replicas;
        match reply {
            Some(&Value::Int(count)) if count >= wanted as i64 => None,
            Some(Value::Int(count)) => Some(format!("{count} of {wanted} replicas answered")),
            Some(Value::ServerError(error)) => Some(describe(error)),
            _ => Some("no replica answered".to_owned()),
        }
    }
}
