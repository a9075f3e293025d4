//! Reading under WATCH, and the transaction that may follow.

use redis::{Pipeline, Value};

use super::call::Call;
use super::errors::ConnectionError;
use super::pool::{Lease, Purpose};
use super::router::Redis;
use crate::error::Result;

/// A connection on which a key is watched. Dropping it closes the connection, and so the watch.
pub(crate) struct Watch(Lease);

pub(crate) enum WriteBack {
    Committed,
    /// The key changed meanwhile.
    Aborted,
    /// Redis is full, read-only or away.
    Refused,
}

impl Redis {
    /// Runs a reading call with its keys watched. Returns `None` while their slot is migrating or their
    /// server is in trouble, and the caller then reads with no watch.
    pub(crate) async fn run_watching(&self, call: &Call) -> Result<Option<(Value, Watch)>> {
        let layout = self.layout().await?;
        let node = &layout.primaries[layout.owner(call.first_key())];
        let watched = async {
            let mut lease = node.pool.lease(Purpose::Read).await?;
            lease.watching = true;
            for by_source in [false, true] {
                let mut commands = Pipeline::with_capacity(2);
                commands.cmd("WATCH").arg(&call.keys);
                commands.add_command(call.command(by_source));
                match <[Value; 2]>::try_from(lease.exchange(&commands).await?) {
                    Ok([_, Value::ServerError(error)]) if error.code() == "NOSCRIPT" => {}
                    Ok([_, Value::ServerError(_)]) => break,
                    Ok([Value::Okay, reply]) => return Ok(Some((reply, Watch(lease)))),
                    _ => break,
                }
            }
            Ok(None)
        };
        match watched.await {
            Ok(answer) => Ok(answer),
            Err(fault @ (ConnectionError::Busy | ConnectionError::Timeout(_))) => {
                Err(self.failure(node, &fault))
            }
            Err(_) => Ok(None),
        }
    }
}

impl Watch {
    /// Runs the commands as one transaction, unless the watched key has changed.
    pub(crate) async fn commit(mut self, write: impl FnOnce(&mut Pipeline)) -> WriteBack {
        let mut commands = redis::pipe();
        write(commands.cmd("MULTI"));
        let replies = self.0.exchange(commands.cmd("EXEC")).await;
        let outcome = match replies.as_deref() {
            Ok([.., Value::Array(_)]) => WriteBack::Committed,
            Ok([.., Value::Nil]) => WriteBack::Aborted,
            // EXEC ends the watch even when it discards the transaction.
            Ok([.., Value::ServerError(error)]) if error.code() == "EXECABORT" => {
                WriteBack::Refused
            }
            _ => return WriteBack::Refused,
        };
        self.0.watching = false;
        outcome
    }

    pub(crate) async fn release(mut self) {
        let replies = self.0.exchange(redis::pipe().cmd("UNWATCH")).await;
        self.0.watching = !matches!(replies.as_deref(), Ok([Value::Okay]));
    }
}
