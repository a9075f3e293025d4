//! One round trip to one server, and for each call in it the verdict on whether it may have run.

use std::sync::Arc;

use redis::{Pipeline, ServerError, Value};

use super::call::{Call, Effect};
use super::errors::{ConnectionError, describe, is_cross_slot, report};
use super::health::Health;
use super::node::Node;
use super::pool::Purpose;
use super::replication::{Wait, required_wait};
use super::topology::Topology;
use crate::error::{Error, ErrorKind, Result};

/// A call that is still to be answered.
pub(super) struct Attempt<'a> {
    pub call: &'a Call,
    /// Its index among the calls that were given together.
    pub index: usize,
    /// Whether to send the script's source, because the server does not know its hash.
    pub by_source: bool,
    pub redirect: Option<Redirect>,
}

/// A cluster's instruction to send a call to another node.
pub(super) struct Redirect {
    pub node: Arc<Node>,
    /// Whether it came as ASK, which holds for one call, rather than as MOVED.
    is_ask: bool,
}

/// What came of one attempt.
pub(super) enum AttemptResult {
    Done(Result<Value>),
    /// It did not run, and cannot until its slot has finished moving to another node.
    Moving,
    /// It was not sent, because its primary is short of a replica.
    Held(Error),
    /// It did not run, or only read, so it may be sent again.
    Again {
        cause: Error,
        /// Whether the layout may be out of date.
        stale_layout: bool,
    },
}

impl<'a> Attempt<'a> {
    pub(super) fn new((index, call): (usize, &'a Call)) -> Self {
        Self {
            call,
            index,
            by_source: false,
            redirect: None,
        }
    }

    fn writes(&self) -> bool {
        self.effect().is_visible()
    }

    fn effect(&self) -> Effect {
        self.call.script.effect
    }

    fn needs_asking(&self) -> bool {
        matches!(self.redirect, Some(Redirect { is_ask: true, .. }))
    }
}

/// Sends one pipeline to one server.
pub(super) struct RoundTrip<'a> {
    pub topology: &'a Topology,
    pub health: &'a Health,
    pub node: Arc<Node>,
}

/// A round trip that brought no replies.
struct Failure {
    cause: ConnectionError,
    was_sent: bool,
}

impl RoundTrip<'_> {
    fn unknown_outcome(&self, cause: impl std::fmt::Display) -> Error {
        let message = format!(
            "Redis at {} did not confirm a write: {cause}",
            self.node.address()
        );
        let error = Error::new(ErrorKind::OutcomeUnknown, message);
        self.health.failed(&error);
        error
    }

    pub(super) async fn send<'a>(
        self,
        attempts: Vec<Attempt<'a>>,
    ) -> Vec<(Attempt<'a>, AttemptResult)> {
        let (replies, unconfirmed) = match self.exchange(&attempts).await {
            Ok(answer) => answer,
            Err(Failure { cause, was_sent }) => {
                let judged = attempts.into_iter().map(|mut attempt| {
                    let outcome = self.judge_fault(&mut attempt, &cause, was_sent);
                    (attempt, outcome)
                });
                return judged.collect();
            }
        };
        let mut replies = replies.into_iter();
        let judged = attempts.into_iter().map(|mut attempt| {
            let reply = replies
                .nth(usize::from(attempt.needs_asking()))
                .unwrap_or_default();
            let outcome = match (reply, &unconfirmed) {
                (Value::ServerError(error), _) => self.judge_refusal(&mut attempt, &error),
                (_, Some(cause)) => {
                    let fault = std::io::Error::other(cause.as_str()).into();
                    self.judge_fault(&mut attempt, &fault, true)
                }
                (reply, None) => AttemptResult::Done(Ok(reply)),
            };
            (attempt, outcome)
        });
        judged.collect()
    }

    /// Returns the replies, and why the replicas did not confirm them if they did not.
    async fn exchange(
        &self,
        attempts: &[Attempt<'_>],
    ) -> Result<(Vec<Value>, Option<String>), Failure> {
        let unsent = |cause| Failure {
            cause,
            was_sent: false,
        };
        let wait = self.admit(attempts).await.map_err(unsent)?;
        let mut commands = Pipeline::with_capacity(attempts.len() + 2);
        for attempt in attempts {
            if attempt.needs_asking() {
                commands.cmd("ASKING");
            }
            commands.add_command(attempt.call.command(attempt.by_source));
        }
        if let (Some(wait), Some(last)) = (wait, attempts.last()) {
            if last.needs_asking() {
                commands.cmd("ASKING");
            }
            wait.add_fenced(&mut commands, last.call.first_key());
        }

        let purpose = if attempts.iter().any(Attempt::writes) {
            Purpose::Write
        } else {
            Purpose::Read
        };
        let mut lease = self.node.pool.lease(purpose).await.map_err(unsent)?;
        let replies = lease.exchange(&commands).await;
        let replies = replies.map_err(|cause| Failure {
            cause,
            was_sent: true,
        })?;
        let unconfirmed = wait.and_then(|wait| wait.failure(replies.last()));
        if unconfirmed.is_some() {
            self.node.replication.doubt();
        }
        Ok((replies, unconfirmed))
    }

    /// Fails if calls with these effects must not be sent now. Returns the WAIT that they need.
    async fn admit(&self, attempts: &[Attempt<'_>]) -> Result<Option<Wait>, ConnectionError> {
        if attempts.iter().all(|one| one.effect() == Effect::Reads) {
            return Ok(None);
        }
        if attempts.iter().any(|one| one.effect().takes_memory()) {
            let key = || self.topology.key_on(&self.node);
            self.node.eviction.check(key).await?;
        }
        required_wait(self.topology, &self.node).await
    }

    fn judge_fault(
        &self,
        attempt: &mut Attempt,
        fault: &ConnectionError,
        was_sent: bool,
    ) -> AttemptResult {
        attempt.redirect = None;
        let cause = report(self.node.address(), fault);
        match fault {
            _ if was_sent && attempt.writes() => {
                AttemptResult::Done(Err(self.unknown_outcome(fault)))
            }
            ConnectionError::ReplicaAway => AttemptResult::Held(cause),
            ConnectionError::Busy => AttemptResult::Done(Err(cause)),
            _ => AttemptResult::Again {
                cause,
                stale_layout: true,
            },
        }
    }

    fn judge_refusal(&self, attempt: &mut Attempt, error: &ServerError) -> AttemptResult {
        let cause = report(
            self.node.address(),
            &ConnectionError::Refused(error.clone()),
        );
        let again = |stale_layout| AttemptResult::Again {
            cause: cause.clone(),
            stale_layout,
        };
        if is_cross_slot(error) {
            // The database has gained shards since the start. Later calls will keep to one slot.
            self.topology.note_hidden_shards();
            return AttemptResult::Done(Err(cause));
        }
        // An error that arose while the script ran names the script, and does not undo the
        // writes that came before it. A bare ERR could be such an error too.
        let ran = error.code() == "ERR" || describe(error).contains("user_script");
        match error.code() {
            _ if ran && attempt.writes() => {
                AttemptResult::Done(Err(self.unknown_outcome(describe(error))))
            }
            "NOSCRIPT" => {
                attempt.by_source = true;
                again(false)
            }
            code @ ("MOVED" | "ASK") => {
                let is_ask = code == "ASK";
                let target = self.topology.redirect_target(&self.node, error);
                attempt.redirect = target.map(|node| Redirect { node, is_ask });
                again(!is_ask)
            }
            "TRYAGAIN" => AttemptResult::Moving,
            "CLUSTERDOWN" | "READONLY" | "MASTERDOWN" | "LOADING" => {
                attempt.redirect = None;
                again(true)
            }
            _ => AttemptResult::Done(Err(self.health.outage(cause))),
        }
    }
}
