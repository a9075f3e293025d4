//! Sends each call to the server that owns its keys, and decides what may be tried again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use redis::{Pipeline, ServerError, Value};

use super::call::Call;
use super::connection::{Fault, describe};
use super::endpoint::RedisSettings;
use super::health::Health;
use super::node::{Lease, Node};
use super::topology::{Layout, Occasion, Topology, report};
use crate::error::{Error, ErrorKind, Result};
use crate::metrics::Metrics;

/// Redirects and missing scripts are settled within this many rounds, with no pause.
const PROMPT_ROUNDS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(25);

pub(crate) struct Redis {
    topology: Topology,
    health: Health,
    wait_replicas: usize,
    timeout: Duration,
}

/// A call on its way.
struct Attempt<'a> {
    call: &'a Call,
    place: usize,
    by_source: bool,
    /// Where a cluster node sent it, and whether for this once only.
    redirect: Option<(Arc<Node>, bool)>,
}

/// What came of one attempt.
enum Verdict {
    Done(Result<Value>),
    /// It did not run, or only read. `moved` says that the layout may be out of date.
    Again {
        cause: Error,
        moved: bool,
    },
}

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
    pub(crate) fn new(settings: RedisSettings, metrics: &Metrics) -> Result<Self> {
        Ok(Self {
            wait_replicas: settings.wait_replicas,
            timeout: settings.timeout,
            health: Health::new(metrics.redis_up.clone()),
            topology: Topology::new(settings, metrics.redis_seconds.clone())?,
        })
    }

    pub(crate) async fn is_cluster(&self) -> Result<bool> {
        Ok(self.layout().await?.is_cluster())
    }

    /// A number for the primary that is thought to own a key.
    pub(crate) fn owner(&self, key: impl FnOnce() -> Vec<u8>) -> usize {
        let cluster = self.topology.known().filter(|layout| layout.is_cluster());
        cluster.map_or(0, |layout| layout.owner(&key()))
    }

    pub(crate) async fn run(&self, call: &Call) -> Result<Value> {
        let mut results = self.run_all(std::slice::from_ref(call)).await;
        results.pop().unwrap_or(Ok(Value::Nil))
    }

    /// Runs independent calls, pipelined by server. An error is `Unavailable` if the call
    /// certainly changed nothing, and `OutcomeUnknown` if it may have.
    pub(crate) async fn run_all(&self, calls: &[Call]) -> Vec<Result<Value>> {
        let deadline = Instant::now() + self.timeout;
        let mut results = vec![Ok(Value::Nil); calls.len()];
        let mut pending: Vec<Attempt> = calls.iter().enumerate().map(Attempt::new).collect();
        for round in 1.. {
            let layout = match self.layout().await {
                Ok(layout) => layout,
                Err(error) => return vec![Err(error); calls.len()],
            };
            let patient = self.topology.can_fail_over(&layout);
            let sends = by_node(&layout, std::mem::take(&mut pending))
                .into_iter()
                .map(|(node, attempts)| self.send(node, attempts));
            let mut stale = false;
            for (attempt, verdict) in join_all(sends).await.into_iter().flatten() {
                let worth_retrying =
                    Instant::now() < deadline && (patient || round < PROMPT_ROUNDS);
                match verdict {
                    Verdict::Done(result) => results[attempt.place] = result,
                    Verdict::Again { moved, .. } if worth_retrying => {
                        stale |= moved;
                        pending.push(attempt);
                    }
                    Verdict::Again { cause, .. } => {
                        results[attempt.place] = Err(self.outage(cause))
                    }
                }
            }
            if pending.is_empty() {
                break;
            }
            if round >= PROMPT_ROUNDS {
                tokio::time::sleep(PAUSE).await;
            }
            if stale && patient {
                // If nobody can say, the old layout is the best guess.
                let _ = Box::pin(self.topology.refresh(Occasion::Failure)).await;
            }
        }
        results
    }

    /// Runs a reading call with its first key watched. While the key is on the move or its
    /// server is in trouble, the call may be answered with no watch.
    pub(crate) async fn run_watching(&self, call: &Call) -> Result<(Value, Option<Watch>)> {
        let layout = self.layout().await?;
        let node = &layout.primaries[layout.owner(call.first_key())];
        let watched = async {
            let mut lease = node.lease(false).await?;
            lease.watching = true;
            for by_source in [false, true] {
                let mut commands = Pipeline::with_capacity(2);
                commands.cmd("WATCH").arg(call.first_key());
                commands.add_command(call.command(by_source));
                match <[Value; 2]>::try_from(lease.exchange(&commands).await?) {
                    Ok([_, Value::ServerError(error)]) if error.code() == "NOSCRIPT" => {}
                    Ok([_, Value::ServerError(_)]) => break,
                    Ok([Value::Okay, reply]) => return Ok(Some((reply, Some(Watch(lease))))),
                    _ => break,
                }
            }
            Ok(None)
        };
        match watched.await {
            Ok(Some(answer)) => Ok(answer),
            Err(fault @ Fault::Busy) => Err(report(node.address(), &fault)),
            Err(fault @ Fault::Timeout(_)) => Err(self.outage(report(node.address(), &fault))),
            Ok(None) | Err(_) => Ok((Box::pin(self.run(call)).await?, None)),
        }
    }

    /// Runs a command with no key on the primary of the given number; `None` past the last.
    pub(crate) async fn ask_primary(
        &self,
        number: usize,
        command: &Pipeline,
    ) -> Result<Option<Value>> {
        let layout = self.layout().await?;
        let Some(node) = layout.primaries.get(number) else {
            return Ok(None);
        };
        let asked = async {
            match node.lease(false).await?.exchange(command).await?.pop() {
                Some(Value::ServerError(error)) => Err(Fault::Refused(error)),
                reply => Ok(reply),
            }
        };
        let answer = asked.await;
        answer.map_err(|fault| self.outage(report(node.address(), &fault)))
    }

    /// Looks the layout up, and runs a keyless write on every primary. Gives one of the replies.
    /// The error is `InvalidInput` if the settings can never work.
    pub(crate) async fn probe(&self, call: &Call) -> Result<Value> {
        let begun = Instant::now();
        let outcome = self.probe_primaries(call).await;
        match &outcome {
            Ok(_) => self.health.probe_passed(begun),
            Err(error) => self.health.failed(error),
        }
        outcome
    }

    async fn probe_primaries(&self, call: &Call) -> Result<Value> {
        let layout = match (
            self.topology.refresh(Occasion::Routine).await,
            self.topology.known(),
        ) {
            (Ok(layout), _) => layout,
            // A primary serves on while its sentinels are away.
            (Err(_), Some(layout)) if self.topology.can_fail_over(&layout) => layout,
            (Err(error), _) => return Err(error),
        };
        if !layout.covers_every_slot() {
            return Err(Error::unavailable(
                "some slots of the cluster have no primary",
            ));
        }
        let probes = layout.primaries.iter().map(|node| {
            let mut attempt = Attempt::new((0, call));
            attempt.by_source = true;
            self.send(node.clone(), vec![attempt])
        });
        let mut answer = Value::Nil;
        for (_, verdict) in join_all(probes).await.into_iter().flatten() {
            match verdict {
                Verdict::Done(Ok(reply)) => answer = reply,
                Verdict::Done(Err(cause)) => return Err(Error::unavailable(cause.to_string())),
                Verdict::Again { cause, .. } => return Err(cause),
            }
        }
        Ok(answer)
    }

    async fn layout(&self) -> Result<Arc<Layout>> {
        let layout = self.topology.layout().await;
        layout.map_err(|cause| self.outage(cause))
    }

    /// Notes a failure that changed nothing. Bad settings are not the caller's bad input.
    fn outage(&self, cause: Error) -> Error {
        self.health.failed(&cause);
        Error::unavailable(cause.to_string())
    }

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
    async fn send<'a>(
        &self,
        node: Arc<Node>,
        attempts: Vec<Attempt<'a>>,
    ) -> Vec<(Attempt<'a>, Verdict)> {
        let writes = attempts.iter().any(Attempt::writes);
        let waits = writes && self.wait_replicas > 0;
        let mut commands = Pipeline::with_capacity(attempts.len() + 1);
        for attempt in &attempts {
            if attempt.asks() {
                commands.cmd("ASKING");
            }
            commands.add_command(attempt.call.command(attempt.by_source));
        }
        if waits {
            let patience_ms = (self.timeout / 2).as_millis().max(1) as u64;
            commands
                .cmd("WAIT")
                .arg(self.wait_replicas)
                .arg(patience_ms);
        }

        let replies = match node.lease(writes).await {
            Ok(mut lease) => lease.exchange(&commands).await.map_err(|f| (f, true)),
            Err(fault) => Err((fault, false)),
        };
        let mut replies = match replies {
            Ok(replies) => replies.into_iter(),
            Err((fault, sent)) => {
                let judged = attempts.into_iter().map(|mut attempt| {
                    let verdict = self.judge_fault(&node, &mut attempt, &fault, sent);
                    (attempt, verdict)
                });
                return judged.collect();
            }
        };
        let shortfall = waits.then(|| self.shortfall(replies.next_back())).flatten();
        let judged = attempts.into_iter().map(|mut attempt| {
            let reply = replies.nth(usize::from(attempt.asks())).unwrap_or_default();
            let verdict = match (reply, &shortfall) {
                (Value::ServerError(error), _) => self.judge_refusal(&node, &mut attempt, &error),
                (_, Some(cause)) => Verdict::Done(Err(self.unknown_outcome(&node, cause))),
                (reply, None) => Verdict::Done(Ok(reply)),
            };
            (attempt, verdict)
        });
        judged.collect()
    }

    /// What is wrong with the reply to WAIT, if anything.
    fn shortfall(&self, reply: Option<Value>) -> Option<String> {
        let wanted = self.wait_replicas;
        match reply {
            Some(Value::Int(count)) if count >= wanted as i64 => None,
            Some(Value::Int(count)) => Some(format!("{count} of {wanted} replicas answered")),
            Some(Value::ServerError(error)) => Some(describe(&error)),
            _ => Some("no replica answered".to_owned()),
        }
    }

    fn judge_fault(
        &self,
        node: &Node,
        attempt: &mut Attempt,
        fault: &Fault,
        sent: bool,
    ) -> Verdict {
        attempt.redirect = None;
        let cause = report(node.address(), fault);
        match fault {
            _ if sent && attempt.writes() => Verdict::Done(Err(self.unknown_outcome(node, fault))),
            Fault::Busy => Verdict::Done(Err(cause)),
            _ => Verdict::Again { cause, moved: true },
        }
    }

    fn judge_refusal(&self, node: &Node, attempt: &mut Attempt, error: &ServerError) -> Verdict {
        let cause = report(node.address(), &Fault::Refused(error.clone()));
        let again = |moved| Verdict::Again {
            cause: cause.clone(),
            moved,
        };
        // Redis names the script in an error that arose while it ran; earlier writes stay.
        let ran = error.code() == "ERR" || describe(error).contains("user_script");
        match error.code() {
            _ if ran && attempt.writes() => {
                Verdict::Done(Err(self.unknown_outcome(node, describe(error))))
            }
            "NOSCRIPT" => {
                attempt.by_source = true;
                again(false)
            }
            code @ ("MOVED" | "ASK") => {
                attempt.redirect = self.target(node, error).map(|node| (node, code == "ASK"));
                again(code == "MOVED")
            }
            code @ ("TRYAGAIN" | "CLUSTERDOWN" | "READONLY" | "MASTERDOWN" | "LOADING") => {
                attempt.redirect = None;
                again(code != "TRYAGAIN")
            }
            _ => Verdict::Done(Err(self.outage(cause))),
        }
    }

    /// The node in a redirect such as `3999 127.0.0.1:6381`.
    fn target(&self, from: &Node, redirect: &ServerError) -> Option<Arc<Node>> {
        let (_slot, address) = redirect.details()?.split_once(' ')?;
        let (host, port) = address.rsplit_once(':')?;
        let address = from.address().announced(host, port.parse().ok()?);
        Some(self.topology.node(address))
    }
}

impl<'a> Attempt<'a> {
    fn new((place, call): (usize, &'a Call)) -> Self {
        Self {
            call,
            place,
            by_source: false,
            redirect: None,
        }
    }

    fn writes(&self) -> bool {
        self.call.script.effect.is_visible()
    }

    fn asks(&self) -> bool {
        matches!(self.redirect, Some((_, true)))
    }
}

fn by_node<'a>(layout: &Layout, attempts: Vec<Attempt<'a>>) -> Vec<(Arc<Node>, Vec<Attempt<'a>>)> {
    let mut groups: Vec<(Arc<Node>, Vec<Attempt>)> = Vec::new();
    for attempt in attempts {
        let node = match &attempt.redirect {
            Some((node, _)) => node.clone(),
            None => layout.primaries[layout.owner(attempt.call.first_key())].clone(),
        };
        match groups.iter_mut().find(|group| Arc::ptr_eq(&group.0, &node)) {
            Some((_, group)) => group.push(attempt),
            None => groups.push((node, vec![attempt])),
        }
    }
    groups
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
