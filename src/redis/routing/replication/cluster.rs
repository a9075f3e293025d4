//! What the other nodes of a cluster say of a primary.
//!
//! Their flags are no evidence, since they stay clear for `cluster-node-timeout`, which may be
//! minutes. The time of the primary's last answer to them is.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use redis::{Value, from_redis_value_ref};

use super::gate::{Endorsement, Evidence, GRACE, ReplicaCount, Roster};
use super::witness::{ask_witness, heard_by};
use crate::redis::routing::endpoint::Address;
use crate::redis::routing::errors::is_forbidden;
use crate::redis::routing::node::Node;
use crate::redis::routing::topology::{Layout, Topology};

/// A node pings only one other each second, and hears of the rest by gossip.
const FRESH: Duration = Duration::from_secs(10);
/// A ping that has waited for longer is taken as lost.
const LONGEST_PING_MS: u64 = 2_000;

/// One node's answer to CLUSTER NODES.
struct NodeView {
    members: Vec<Member>,
    asked: Instant,
    /// That node's clock, which its members' times are by.
    now_ms: u64,
}

struct Member {
    id: String,
    address: Option<Address>,
    flags: String,
    primary_id: String,
    /// 0 unless a ping is waiting for its answer.
    ping_sent_ms: u64,
    pong_received_ms: u64,
    epoch: u64,
    slots: Vec<RangeInclusive<u16>>,
}

/// `None` if this is no cluster, or one that will not list its nodes.
pub(super) async fn evidence(
    topology: &Topology,
    layout: &Layout,
    primary: &Arc<Node>,
    count: ReplicaCount,
    required: usize,
) -> Option<Evidence> {
    if !layout.is_cluster() {
        return None;
    }
    let Some(own) = NodeView::of(primary.clone()).await else {
        return Some(Evidence::default());
    };
    let me = own.myself()?;
    // Gossip tells that a node is a replica some seconds before it is known whose. A primary that has
    // none attached may have just lost that one.
    let may_be_own = |one: &&Member| {
        one.primary_id == me.id
            || (count.online == 0 && one.has_flag("slave") && one.primary_id == "-")
    };
    let replicas = || own.members.iter().filter(may_be_own);
    let roster = Roster {
        known: replicas().count(),
        eligible: replicas().filter(|one| own.could_promote(one)).count(),
    };
    // A promoted replica would have stopped confirming, so nobody else need be asked.
    if count.confirming >= roster.known.max(count.online).max(required) {
        return Some(Evidence {
            roster: Some(roster),
            endorsement: None,
        });
    }

    // A replica that has taken over is the first to know, so the replicas are asked too.
    let addresses = replicas().filter_map(|replica| replica.address.clone());
    let others = addresses.map(|address| topology.node(address));
    let others = others.chain(layout.primaries.iter().cloned());
    let others = others.filter(|node| node.address() != primary.address());
    let views = join_all(others.map(NodeView::of)).await;
    let views: Vec<NodeView> = views.into_iter().flatten().collect();
    if views.iter().any(|view| view.has_replaced(me)) {
        return Some(Evidence::default());
    }
    let voters = own.members.iter().filter(|one| !one.slots.is_empty());
    let times = views.iter().filter_map(|view| view.heard(me));
    let times = times.chain([own.asked]).collect();
    let endorsement = heard_by(voters.count() / 2 + 1, times).map(|heard| Endorsement {
        heard,
        // A promotion is broadcast at once.
        lag: Duration::ZERO,
    });
    Some(Evidence {
        roster: Some(roster),
        endorsement,
    })
}

impl NodeView {
    async fn of(node: Arc<Node>) -> Option<Self> {
        let mut questions = redis::pipe();
        questions.cmd("CLUSTER").arg("NODES").cmd("TIME");
        let asked = Instant::now();
        let replies = ask_witness(&node, &questions).await?;
        let lines: String = match replies.first()? {
            Value::ServerError(error) if is_forbidden(error) => String::new(),
            reply => from_redis_value_ref(reply).ok()?,
        };
        let (seconds, micros): (u64, u64) = from_redis_value_ref(replies.get(1)?).ok()?;
        let member = |line| Member::read(line, node.address());
        Some(Self {
            members: lines.lines().filter_map(member).collect(),
            asked,
            now_ms: seconds.saturating_mul(1_000).saturating_add(micros / 1_000),
        })
    }

    fn myself(&self) -> Option<&Member> {
        self.members.iter().find(|one| one.has_flag("myself"))
    }

    /// The time since a member's last answer to this node, or to one that told this node of it.
    fn silence(&self, member: &Member) -> Duration {
        Duration::from_millis(self.now_ms.saturating_sub(member.pong_received_ms))
    }

    fn could_promote(&self, replica: &Member) -> bool {
        !replica.has_flag("fail") && self.silence(replica) < GRACE
    }

    /// Whether it knows of a later primary that has left this one with no slots.
    fn has_replaced(&self, primary: &Member) -> bool {
        let Some(slot) = primary.slots.first().map(RangeInclusive::start) else {
            return false;
        };
        let is_emptied = |one: &Member| one.id == primary.id && one.slots.is_empty();
        let is_successor = |one: &Member| {
            one.epoch > primary.epoch && one.slots.iter().any(|range| range.contains(slot))
        };
        self.members.iter().any(is_emptied) && self.members.iter().any(is_successor)
    }

    /// When it last heard from the primary, if that was lately and it has a vote in failovers.
    fn heard(&self, primary: &Member) -> Option<Instant> {
        let seen = self.members.iter().find(|one| one.id == primary.id)?;
        let silence = self.silence(seen);
        let ping_is_lost = seen.ping_sent_ms != 0
            && self.now_ms.saturating_sub(seen.ping_sent_ms) > LONGEST_PING_MS;
        let is_suspect = seen.has_flag("fail") || seen.has_flag("fail?");
        let is_up = seen.has_flag("master") && !is_suspect && !ping_is_lost && silence < FRESH;
        let votes = !self.myself()?.slots.is_empty();
        self.asked.checked_sub(silence).filter(|_| is_up && votes)
    }
}

impl Member {
    fn read(line: &str, source: &Address) -> Option<Self> {
        let words: Vec<&str> = line.split_whitespace().collect();
        let ([id, address, flags, primary_id, ping, pong, epoch, _link], slots) =
            words.split_first_chunk()?;
        let host_and_port = address.split('@').next()?.rsplit_once(':');
        let announced = |(host, port): (&str, &str)| {
            let port = port.parse().ok().filter(|&port| port != 0)?;
            Some(source.announced(host, port))
        };
        // A slot that is migrating is listed again in brackets, which does not parse.
        let range = |text: &&str| {
            let (first, last) = text.split_once('-').unwrap_or((text, text));
            Some(first.parse().ok()?..=last.parse().ok()?)
        };
        Some(Self {
            id: id.to_string(),
            address: host_and_port.and_then(announced),
            flags: flags.to_string(),
            primary_id: primary_id.to_string(),
            ping_sent_ms: ping.parse().ok()?,
            pong_received_ms: pong.parse().ok()?,
            epoch: epoch.parse().ok()?,
            slots: slots.iter().filter_map(range).collect(),
        })
    }

    fn has_flag(&self, flag: &str) -> bool {
        self.flags.split(',').any(|own| own == flag)
    }
}
