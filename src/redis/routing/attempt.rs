//! One round trip to one server, and for each call in it the verdict on whether it may have run.

use std::sync::Arc;

use redis::{Pipeline, ServerError, Value};

use super::call::{Call, Effect};
use super::connection::{ConnectionError, describe};
use super::node::{Node, Purpose};
use super::replication::Wait;
use super::router::Redis;
use super::topology::{is_cross_slot, report};
use crate::error::{Error, ErrorKind, Result};

/// A call that is still to be answered.
pub(super) struct Attempt<'a> {
    pub call: &'a Call,
    /// Its index among the calls that were given together.
    pub place: usize,
    /// Whether to send the script's source, because the server does not know its hash.
    pub by_source: bool,
    /// The node that a cluster redirected it to, and whether by ASK rather than MOVED.
    pub redirect: Option<(Arc<Node>, bool)>,
}

/// What came of one attempt.
pub(super) enum AttemptResult {
    Done(Result<Value>),
    /// It did not run, and cannot until its slot has finished moving to another node.
    Moving,
    /// It was not sent, because its primary is short of a replica.
    Held(Error),
    /// It did not run, or only read, so it may be sent again. `moved` says that the layout may
    /// be out of date.
    Again {
        cause: Error,
        moved: bool,
    },
}

impl<'a> Attempt<'a> {
    pub(super) fn new((place, call): (usize, &'a Call)) -> Self {
        Self {
            call,
            place,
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
        matches!(self.redirect, Some((_, true)))
    }
}

impl Redis {
    fn unknown_outcome(&self, node: &Node, cause: impl std::fmt::Display) -> Error {
        let message = format!(
            "Redis at {} did not confirm a write: {cause}",
            node.address()
        );
        let error = Error::new(ErrorKind::OutcomeUnknown, message);
        self.health.failed(&error);
        error
    }

    /// One round trip to one server.
    pub(super) async fn send<'a>(
        &self,
        node: Arc<Node>,
        attempts: Vec<Attempt<'a>>,
    ) -> Vec<(Attempt<'a>, AttemptResult)> {
        let (replies, unconfirmed) = match self.exchange(&node, &attempts).await {
            Ok(answer) => answer,
            Err((fault, sent)) => {
                let judged = attempts.into_iter().map(|mut attempt| {
                    let outcome = self.judge_fault(&node, &mut attempt, &fault, sent);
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
                (Value::ServerError(error), _) => self.judge_refusal(&node, &mut attempt, &error),
                (_, Some(cause)) => {
                    let fault = std::io::Error::other(cause.as_str()).into();
                    self.judge_fault(&node, &mut attempt, &fault, true)
                }
                (reply, None) => AttemptResult::Done(Ok(reply)),
            };
            (attempt, outcome)
        });
        judged.collect()
    }

    /// Returns the replies, and why the replicas did not confirm them if they did not.
    /// A fault comes with whether anything was sent.
    async fn exchange(
        &self,
        node: &Arc<Node>,
        attempts: &[Attempt<'_>],
    ) -> Result<(Vec<Value>, Option<String>), (ConnectionError, bool)> {
        let unsent = |fault| (fault, false);
        let wait = self.admit(node, attempts).await.map_err(unsent)?;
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
        let mut lease = node.lease(purpose).await.map_err(unsent)?;
        let replies = lease.exchange(&commands).await;
        let replies = replies.map_err(|fault| (fault, true))?;
        let unconfirmed = wait.and_then(|wait| wait.failure(replies.last()));
        if unconfirmed.is_some() {
            node.replication.doubt();
        }
        Ok((replies, unconfirmed))
    }

    /// Fails if calls with these effects must not be sent now. Returns the WAIT that they need.
    async fn admit(
        &self,
        node: &Arc<Node>,
        attempts: &[Attempt<'_>],
    ) -> Result<Option<Wait>, ConnectionError> {
        if attempts.iter().all(|one| one.effect() == Effect::Reads) {
            return Ok(None);
        }
        if attempts.iter().any(|one| one.effect().takes_memory()) {
            self.refuse_eviction(node).await?;
        }
        self.wait_for(node).await
    }

    fn judge_fault(
        &self,
        node: &Node,
        attempt: &mut Attempt,
        fault: &ConnectionError,
        sent: bool,
    ) -> AttemptResult {
        attempt.redirect = None;
        let cause = report(node.address(), fault);
        match fault {
            _ if sent && attempt.writes() => {
                AttemptResult::Done(Err(self.unknown_outcome(node, fault)))
            }
            ConnectionError::ReplicaAway => AttemptResult::Held(cause),
            ConnectionError::Busy => AttemptResult::Done(Err(cause)),
            _ => AttemptResult::Again { cause, moved: true },
        }
    }

    fn judge_refusal(
        &self,
        node: &Node,
        attempt: &mut Attempt,
        error: &ServerError,
    ) -> AttemptResult {
        let cause = report(node.address(), &ConnectionError::Refused(error.clone()));
        let again = |moved| AttemptResult::Again {
            cause: cause.clone(),
            moved,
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
                AttemptResult::Done(Err(self.unknown_outcome(node, describe(error))))
            }
            "NOSCRIPT" => {
                attempt.by_source = true;
                again(false)
            }
            code @ ("MOVED" | "ASK") => {
                attempt.redirect = self
                    .redirect_target(node, error)
                    .map(|node| (node, code == "ASK"));
                again(code == "MOVED")
            }
            "TRYAGAIN" => AttemptResult::Moving,
            "CLUSTERDOWN" | "READONLY" | "MASTERDOWN" | "LOADING" => {
                attempt.redirect = None;
                again(true)
            }
            _ => AttemptResult::Done(Err(self.outage(cause))),
        }
    }

    /// The node in a redirect such as `3999 127.0.0.1:6381`.
    pub(super) fn redirect_target(&self, from: &Node, redirect: &ServerError) -> Option<Arc<Node>> {
        let (_slot, address) = redirect.details()?.split_once(' ')?;
        let (host, port) = address.rsplit_once(':')?;
        let address = from.address().announced(host, port.parse().ok()?);
        Some(self.topology.node(address))
    }
}
