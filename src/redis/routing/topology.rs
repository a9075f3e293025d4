//! Which server holds which keys, found out from the cluster or the sentinels.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use prometheus_client::metrics::histogram::Histogram;
use redis::{ServerError, Value, from_redis_value_ref};

use super::call::slot_of;
use super::endpoint::{Address, Endpoint, RedisSettings};
use super::errors::{ConnectionError, is_cross_slot, report};
use super::node::Node;
use super::pool::Purpose;
use super::setting::Setting;
use crate::error::{Error, Result};
use crate::redis::keys::{Keys, Kind};
use crate::support::sync::lock;

const SLOT_COUNT: usize = 16_384;
/// Some proxies object only to keys on different shards. With two shards, this many keys all
/// fall on one of them once in 30,000 set-ups.
const SHARD_TEST_KEYS: usize = 16;

/// The primaries at one moment.
pub(super) struct Layout {
    /// In order of address, so that every instance numbers them alike.
    pub primaries: Vec<Arc<Node>>,
    /// In a cluster: sorted ranges of slots, each with its owner's index in `primaries`.
    slots: Option<Vec<(RangeInclusive<u16>, usize)>>,
}

impl Layout {
    fn single(node: Arc<Node>) -> Self {
        Self {
            primaries: vec![node],
            slots: None,
        }
    }

    pub(super) fn is_cluster(&self) -> bool {
        self.slots.is_some()
    }

    /// The index in `primaries` of a key's owner. A slot that nobody owns goes to any node, which
    /// then answers CLUSTERDOWN.
    pub(super) fn owner(&self, key: &[u8]) -> usize {
        let Some(ranges) = &self.slots else { return 0 };
        let slot = slot_of(key);
        let range = ranges.partition_point(|(range, _)| *range.end() < slot);
        ranges.get(range).map_or(0, |(_, owner)| *owner)
    }

    pub(super) fn covers_every_slot(&self) -> bool {
        let slots = self.slots.as_ref();
        slots.is_none_or(|ranges| ranges.iter().map(|r| r.0.len()).sum::<usize>() == SLOT_COUNT)
    }
}

pub(super) struct Topology {
    pub settings: RedisSettings,
    /// For the keys that probes declare, and never touch.
    keys: Keys,
    /// Whether the one address is a proxy in front of shards, as with Redis Enterprise.
    hidden_shards: AtomicBool,
    latency: Histogram,
    pub seeds: Vec<Arc<Node>>,
    nodes: Mutex<HashMap<Address, Arc<Node>>>,
    layout: Mutex<Option<Arc<Layout>>>,
    /// Locked during a lookup, so that many calls that fail together share one.
    discovery: tokio::sync::Mutex<Discovery>,
}

#[derive(Default)]
struct Discovery {
    /// The index of the server to ask first, modulo the number of servers.
    first_server: usize,
    last: Option<(Instant, Result<Arc<Layout>>)>,
}

/// Why the layout is being looked up.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RefreshReason {
    Routine,
    /// The layout led to a failure, so the server that gave it may be out of date, and another
    /// is asked first.
    Failure,
}

impl Topology {
    pub(super) fn new(settings: RedisSettings, keys: Keys, latency: Histogram) -> Result<Self> {
        let seeds = settings
            .seeds()?
            .into_iter()
            .map(|seed| Node::new(seed, &settings, latency.clone()))
            .collect();
        Ok(Self {
            settings,
            keys,
            hidden_shards: AtomicBool::new(false),
            latency,
            seeds,
            nodes: Mutex::default(),
            layout: Mutex::default(),
            discovery: tokio::sync::Mutex::default(),
        })
    }

    pub(super) fn known(&self) -> Option<Arc<Layout>> {
        lock(&self.layout).clone()
    }

    pub(super) async fn layout(&self) -> Result<Arc<Layout>> {
        match self.known() {
            Some(layout) => Ok(layout),
            None => Box::pin(self.refresh(RefreshReason::Routine)).await,
        }
    }

    pub(super) fn has_hidden_shards(&self) -> bool {
        self.hidden_shards.load(Ordering::Relaxed)
    }

    pub(super) fn note_hidden_shards(&self) {
        if !self.hidden_shards.swap(true, Ordering::Relaxed) {
            tracing::info!("Redis has shards behind one address; each call will keep to one slot");
        }
    }

    /// Sends keys of several slots in one call, to see whether that is refused. If the test
    /// fails for another reason, the first real call to be refused settles the question.
    async fn test_for_hidden_shards(&self, node: &Arc<Node>) {
        let keys =
            (0..SHARD_TEST_KEYS).map(|n| self.keys.of(Kind::Distribution, &format!("probe-{n}")));
        let mut test = redis::pipe();
        test.cmd("EVAL").arg("return 1").arg(SHARD_TEST_KEYS);
        test.arg(keys.collect::<Vec<_>>());
        if let Ok(mut lease) = node.pool.lease(Purpose::Lookup).await
            && let Ok([Value::ServerError(error)]) = lease.exchange(&test).await.as_deref()
            && is_cross_slot(error)
        {
            self.note_hidden_shards();
        }
    }

    /// Whether another server could take over from one that fails.
    pub(super) fn can_fail_over(&self, layout: &Layout) -> bool {
        layout.is_cluster() || self.settings.sentinel_master.is_some()
    }

    /// The server at an address, which is signed in to like the first seed.
    pub(super) fn node(&self, address: Address) -> Arc<Node> {
        let mut nodes = lock(&self.nodes);
        let node = nodes.entry(address).or_insert_with_key(|address| {
            let seed = self.seeds[0].endpoint();
            let endpoint = self.settings.data_endpoint(seed, address.clone());
            Node::new(endpoint, &self.settings, self.latency.clone())
        });
        node.clone()
    }

    /// A key in a slot of this primary's, if it is known to have one.
    pub(super) fn key_on(&self, primary: &Node) -> Vec<u8> {
        let name = self.known().and_then(|layout| {
            let is_it = |node: &Arc<Node>| node.address() == primary.address();
            let index = layout.primaries.iter().position(is_it)?;
            // A name is its key's hash tag, and this many names reach every slot.
            let mut names = (0..1_000_000).map(|n| format!("probe-{n}"));
            names.find(|name| layout.owner(name.as_bytes()) == index)
        });
        let name = name.as_deref().unwrap_or("probe-0");
        self.keys.of(Kind::Distribution, name)
    }

    /// The node in a redirect such as `3999 127.0.0.1:6381`.
    pub(super) fn redirect_target(&self, from: &Node, redirect: &ServerError) -> Option<Arc<Node>> {
        let (_slot, address) = redirect.details()?.split_once(' ')?;
        let (host, port) = address.rsplit_once(':')?;
        let address = from.address().announced(host, port.parse().ok()?);
        Some(self.node(address))
    }

    /// Looks the layout up anew. The known primaries stay in use while no sentinel or node answers.
    pub(super) async fn latest_layout(&self) -> Result<Arc<Layout>> {
        let refreshed = self.refresh(RefreshReason::Routine).await;
        match self.known() {
            Some(layout) if refreshed.is_err() && self.can_fail_over(&layout) => Ok(layout),
            _ => refreshed,
        }
    }

    /// Looks the layout up anew. The error is `InvalidInput` if the settings can never work.
    pub(super) async fn refresh(&self, reason: RefreshReason) -> Result<Arc<Layout>> {
        let asked = Instant::now();
        let mut discovery = self.discovery.lock().await;
        if let Some((finished, outcome)) = &discovery.last
            && *finished > asked
        {
            return outcome.clone();
        }
        if reason == RefreshReason::Failure {
            discovery.first_server += 1;
        }
        let outcome = self
            .discover(&mut discovery.first_server)
            .await
            .map(Arc::new);
        if let Ok(layout) = &outcome {
            if self.known().is_none() && !layout.is_cluster() {
                self.test_for_hidden_shards(&layout.primaries[0]).await;
            }
            let in_use = |node: &Arc<Node>| layout.primaries.iter().any(|p| Arc::ptr_eq(p, node));
            lock(&self.nodes).retain(|_, node| in_use(node));
            *lock(&self.layout) = Some(layout.clone());
        }
        discovery.last = Some((Instant::now(), outcome.clone()));
        outcome
    }

    async fn discover(&self, first_server: &mut usize) -> Result<Layout> {
        let mut servers = self.seeds.clone();
        if let Some(layout) = self.known().filter(|layout| layout.is_cluster()) {
            servers.extend(layout.primaries.iter().cloned());
        }
        // The timeout is divided, so that a server that hangs leaves time to ask the next.
        let timeout = self.settings.timeout / servers.len().min(3) as u32;
        let started = Instant::now();
        loop {
            let server = &servers[*first_server % servers.len()];
            let answer = tokio::time::timeout(timeout, self.ask(server)).await;
            let fault = match answer.unwrap_or(Err(ConnectionError::Timeout(timeout))) {
                Ok(layout) => return Ok(layout),
                Err(fault) => fault,
            };
            let mut error = report(server.address(), &fault);
            if let Some(hint) = tls_hint(server.endpoint(), &fault)
                && self.known().is_none()
            {
                error = Error::unavailable(format!("{error}; {hint}"));
            }
            let failed = servers.remove(*first_server % servers.len());
            if servers.is_empty() || started.elapsed() >= self.settings.timeout {
                *first_server += 1;
                return Err(error);
            }
            tracing::debug!(server = %failed.address(), %fault, "asking another server");
        }
    }

    async fn ask(&self, server: &Arc<Node>) -> Result<Layout, ConnectionError> {
        let mut lease = server.pool.lease(Purpose::Lookup).await?;
        let mut question = redis::pipe();
        match &self.settings.sentinel_master {
            Some(name) => question
                .cmd("SENTINEL")
                .arg("GET-MASTER-ADDR-BY-NAME")
                .arg(name),
            None if lease.is_cluster_node() => question.cmd("CLUSTER").arg("SLOTS"),
            None if self.seeds.len() == 1 => return Ok(Layout::single(server.clone())),
            None => {
                return Err(ConnectionError::Unsuitable(format!(
                    "it is not a cluster node; several URLs must be a cluster's seeds or, \
                     with {}, sentinels",
                    (self.settings.setting_name)(Setting::SentinelMaster)
                )));
            }
        };
        let answer = lease.ask(&question).await?;
        match (answer, &self.settings.sentinel_master) {
            (Value::ServerError(error), _) => Err(ConnectionError::Refused(error)),
            (answer, Some(name)) => {
                let (host, port): (String, u16) = from_redis_value_ref(&answer).map_err(|_| {
                    ConnectionError::Unsuitable(format!(
                        "it watches no primary named {name:?}; SENTINEL MASTERS lists the names"
                    ))
                })?;
                let address = server.address().announced(&host, port);
                Ok(Layout::single(self.node(address)))
            }
            (answer, None) => self
                .cluster_layout(server.address(), &answer)
                .ok_or_else(|| {
                    ConnectionError::Io(std::io::Error::other("its cluster has no slots assigned"))
                }),
        }
    }

    fn cluster_layout(&self, server: &Address, slots: &Value) -> Option<Layout> {
        let mut ranges = Vec::new();
        for range in slots.as_sequence()? {
            let [first, last, primary, ..] = range.as_sequence()? else {
                return None;
            };
            let [host, port, ..] = primary.as_sequence()? else {
                return None;
            };
            let host: Option<String> = from_redis_value_ref(host).ok()?;
            let number = |value| from_redis_value_ref::<u16>(value).ok();
            let address = server.announced(&host.unwrap_or_default(), number(port)?);
            ranges.push((number(first)?..=number(last)?, address));
        }
        ranges.sort_by_key(|(slots, _)| *slots.start());
        let mut addresses: Vec<Address> = ranges.iter().map(|range| range.1.clone()).collect();
        addresses.sort();
        addresses.dedup();
        let slots = ranges
            .into_iter()
            .map(|(slots, owner)| (slots, addresses.partition_point(|other| *other < owner)))
            .collect();
        (!addresses.is_empty()).then(|| Layout {
            primaries: addresses.into_iter().map(|at| self.node(at)).collect(),
            slots: Some(slots),
        })
    }
}

/// Advice for a failure that may mean that only one side speaks TLS. That looks like any outage,
/// so the advice is given only until the first success.
fn tls_hint(endpoint: &Endpoint, fault: &ConnectionError) -> Option<String> {
    let hung_up = matches!(
        fault,
        ConnectionError::Closed | ConnectionError::Protocol(_)
    );
    match (&endpoint.tls, &endpoint.address) {
        (Some(_), _) if hung_up => Some(format!(
            "if it asks for a client certificate, give one it trusts with {}",
            (endpoint.setting_name)(Setting::ClientCertificate)
        )),
        (Some(_), _) if matches!(fault, ConnectionError::Timeout(_)) => {
            Some("if it does not speak TLS, use redis://".to_owned())
        }
        (None, Address::Tcp(..)) if hung_up => Some("if it speaks TLS, use rediss://".to_owned()),
        _ => None,
    }
}
