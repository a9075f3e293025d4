//! The pool of connections to one server.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use prometheus_client::metrics::histogram::Histogram;
use redis::{Pipeline, Value};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::connection::Connection;
use super::endpoint::Endpoint;
use super::errors::ConnectionError;
use crate::support::sync::lock;

/// What a connection is borrowed for. Each purpose has a limit of its own, so that a flood of
/// reads cannot keep writes waiting, and a flood of requests cannot make a probe fail.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Read,
    Write,
    Probe,
    /// Looking the layout up, which one task does at a time.
    Lookup,
    /// Counting replicas, and asking whether a primary is being replaced.
    Review,
}

/// How many connections may be borrowed at once, in the order of [`Purpose`].
const CONNECTION_LIMITS: [usize; 5] = [48, 16, 4, 1, 2];
/// A connection that is answered READONLY is closed once it is this old.
const REDIAL_AFTER: Duration = Duration::from_secs(1);

pub(super) struct Pool {
    pub endpoint: Endpoint,
    timeout: Duration,
    latency: Histogram,
    idle: Mutex<Vec<Connection>>,
    permits: [Arc<Semaphore>; 5],
    /// Connections that were opened earlier may lead to another server, and are not lent again.
    redialled: Mutex<Instant>,
    /// Set while a primary that a sentinel named is known to be a replica. Pooled connections
    /// are then not used, because only a new connection checks the role.
    demoted: AtomicBool,
}

/// A borrowed connection. It goes back to the pool unless it failed or still watches a key.
pub(super) struct Lease {
    pool: Arc<Pool>,
    connection: Option<Connection>,
    pub watching: bool,
    _permit: OwnedSemaphorePermit,
}

impl Pool {
    pub(super) fn new(endpoint: Endpoint, timeout: Duration, latency: Histogram) -> Arc<Self> {
        Arc::new(Self {
            endpoint,
            timeout,
            latency,
            idle: Mutex::default(),
            permits: CONNECTION_LIMITS.map(|limit| Arc::new(Semaphore::new(limit))),
            redialled: Mutex::new(Instant::now()),
            demoted: AtomicBool::new(false),
        })
    }

    /// Discards every connection, even those that are lent out, so that the address is dialled anew.
    pub(super) fn redial(&self) {
        *lock(&self.redialled) = Instant::now();
        lock(&self.idle).clear();
    }

    /// Borrows a connection. If this fails, none of the caller's commands has been sent.
    pub(super) async fn lease(
        self: &Arc<Self>,
        purpose: Purpose,
    ) -> Result<Lease, ConnectionError> {
        self.lend(purpose, Self::take_idle).await
    }

    /// Borrows a new connection. It replaces an idle one, so that the pool does not grow.
    pub(super) async fn lease_new(
        self: &Arc<Self>,
        purpose: Purpose,
    ) -> Result<Lease, ConnectionError> {
        drop(self.take_idle());
        self.lend(purpose, |_| None).await
    }

    async fn lend(
        self: &Arc<Self>,
        purpose: Purpose,
        reuse: fn(&Self) -> Option<Connection>,
    ) -> Result<Lease, ConnectionError> {
        let permits = &self.permits[purpose as usize];
        let permit = tokio::time::timeout(self.timeout / 2, permits.clone().acquire_owned());
        let permit = permit
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or(ConnectionError::Busy)?;
        let connection = match reuse(self) {
            Some(connection) => connection,
            None => Box::pin(self.connect()).await?,
        };
        Ok(Lease {
            pool: self.clone(),
            connection: Some(connection),
            watching: false,
            _permit: permit,
        })
    }

    async fn connect(&self) -> Result<Connection, ConnectionError> {
        let connection = Connection::open(&self.endpoint, self.timeout).await?;
        self.demoted.store(false, Ordering::Relaxed);
        Ok(connection)
    }

    fn take_idle(&self) -> Option<Connection> {
        if self.demoted.load(Ordering::Relaxed) {
            return None;
        }
        loop {
            let mut connection = lock(&self.idle).pop()?;
            if connection.opened >= *lock(&self.redialled) && connection.is_open() {
                return Some(connection);
            }
        }
    }
}

impl Lease {
    pub(super) fn is_cluster_node(&self) -> bool {
        self.connection
            .as_ref()
            .is_some_and(|connection| connection.is_cluster_node)
    }

    /// Checks again that a server is still the primary. Sentinel closes the connections of a
    /// server that it demotes, but a REPLICAOF given by hand does not.
    pub(super) async fn recheck_role(&mut self) -> Result<(), ConnectionError> {
        let hello = self.exchange(redis::pipe().cmd("HELLO").arg(2)).await?;
        let mut connection = self.connection.take().ok_or(ConnectionError::Closed)?;
        let outcome = connection
            .check_role(hello.first(), self.pool.timeout)
            .await;
        match outcome {
            Ok(()) => self.connection = Some(connection),
            Err(ConnectionError::NotPrimary) => self.pool.demoted.store(true, Ordering::Relaxed),
            Err(_) => {}
        }
        outcome
    }

    /// Sends the commands, and returns the reply to the last.
    pub(super) async fn ask(&mut self, commands: &Pipeline) -> Result<Value, ConnectionError> {
        Ok(self.exchange(commands).await?.pop().unwrap_or_default())
    }

    /// Sends the commands, and returns one reply for each.
    pub(super) async fn exchange(
        &mut self,
        commands: &Pipeline,
    ) -> Result<Vec<Value>, ConnectionError> {
        // The connection is taken out of the lease, so that cancelling this future closes it.
        // Otherwise the next borrower would read the replies that are still to come.
        let mut connection = self.connection.take().ok_or(ConnectionError::Closed)?;
        let started = Instant::now();
        let replies = connection.exchange(commands, self.pool.timeout).await;
        self.pool.latency.observe(started.elapsed().as_secs_f64());
        match &replies {
            // A hosted service fails over by giving the old primary's name to the new one, which
            // only a new connection can find.
            Ok(replies)
                if has_readonly_error(replies) && connection.opened.elapsed() > REDIAL_AFTER =>
            {
                lock(&self.pool.idle).clear();
            }
            Ok(_) => self.connection = Some(connection),
            // The idle connections are most likely dead too, and each would cost a timeout.
            Err(_) => lock(&self.pool.idle).clear(),
        }
        replies
    }
}

fn has_readonly_error(replies: &[Value]) -> bool {
    let refused = |reply: &Value| matches!(reply, Value::ServerError(e) if e.code() == "READONLY");
    replies.iter().any(refused)
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(connection) = self.connection.take().filter(|_| !self.watching) {
            lock(&self.pool.idle).push(connection);
        }
    }
}
