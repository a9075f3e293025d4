//! What the sentinels say of a primary.
//!
//! Their flags are no evidence, since they stay clear for `down-after-milliseconds`, which may be
//! minutes. The time of the primary's last answer to them is.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use redis::{Value, from_redis_value_ref};

use super::gate::{Endorsement, Evidence, GRACE, Roster};
use super::hellos::SentinelHellos;
use super::witness::{ask_witness, heard_by};
use crate::redis::routing::endpoint::Address;
use crate::redis::routing::topology::Topology;

/// A sentinel pings each server once a second, and publishes a hello on it every other second.
const FRESH: Duration = Duration::from_secs(4);
/// How long the sentinel that leads a failover may take to tell the others.
const GOSSIP_LAG: Duration = Duration::from_secs(5);

type Fields = HashMap<String, String>;

/// One sentinel's answers.
struct SentinelView {
    names_primary: bool,
    details: Option<Details>,
}

struct Details {
    /// Whether they are about this primary. The leader of a failover names the new primary some
    /// time before it stops describing the old one.
    describes_primary: bool,
    primary: Fields,
    replicas: Vec<Fields>,
    peers: Vec<Fields>,
}

/// Also returns whether some sentinel refused the details.
pub(super) async fn evidence(
    topology: &Topology,
    name: &str,
    primary: &Address,
    hellos: &SentinelHellos,
) -> (Evidence, bool) {
    let mut questions = redis::pipe();
    for subject in ["GET-MASTER-ADDR-BY-NAME", "MASTER", "REPLICAS", "SENTINELS"] {
        questions.cmd("SENTINEL").arg(subject).arg(name);
    }
    let asked = Instant::now();
    let views = topology.seeds.iter().map(|sentinel| async {
        let replies = ask_witness(sentinel, &questions).await?;
        SentinelView::read(&replies, sentinel.address(), primary)
    });
    let views: Vec<SentinelView> = join_all(views).await.into_iter().flatten().collect();
    let is_limited = views.iter().any(|view| view.details.is_none());
    let evidence = judge(&views, topology.seeds.len(), hellos, asked);
    (evidence, is_limited)
}

fn judge(views: &[SentinelView], urls: usize, hellos: &SentinelHellos, asked: Instant) -> Evidence {
    let described = || views.iter().filter_map(SentinelView::details_of_primary);
    let epoch = described().map(Details::epoch).max();
    if views.iter().any(|view| view.disputes_primary(epoch)) {
        return Evidence::default();
    }
    let known = described().map(|details| details.replicas.len()).max();
    let eligible = described().map(Details::eligible).max();
    let roster = known
        .zip(eligible)
        .map(|(known, eligible)| Roster { known, eligible });

    let sentinels = described().map(|details| details.peers.len() + 1).max();
    let lag = match sentinels {
        Some(sentinels) if described().count() >= sentinels => Duration::ZERO,
        None if hellos.last.is_none() => GRACE,
        _ => GOSSIP_LAG,
    };
    let times = views.iter().filter_map(|view| view.heard(hellos, asked));
    // A failover needs the votes of over half, so half are enough to rule one out.
    let heard = heard_by(urls.div_ceil(2), times.collect());
    Evidence {
        roster,
        endorsement: heard.map(|heard| Endorsement { heard, lag }),
    }
}

impl SentinelView {
    fn read(replies: &[Value], sentinel: &Address, primary: &Address) -> Option<Self> {
        let [address, described, replicas, peers] = replies else {
            return None;
        };
        let is_it = |host: &str, port| sentinel.announced(host, port) == *primary;
        let (host, port): (String, u16) = from_redis_value_ref(address).ok()?;
        let list = |reply: &Value| -> Option<Vec<Fields>> {
            let entries = reply.as_sequence()?.iter();
            entries.map(|one| from_redis_value_ref(one).ok()).collect()
        };
        let details = || {
            let fields: Fields = from_redis_value_ref(described).ok()?;
            Some(Details {
                describes_primary: is_it(fields.get("ip")?, fields.get("port")?.parse().ok()?),
                primary: fields,
                replicas: list(replicas)?,
                peers: list(peers)?,
            })
        };
        Some(Self {
            names_primary: is_it(&host, port),
            details: details(),
        })
    }

    fn details_of_primary(&self) -> Option<&Details> {
        let details = self.details.as_ref();
        details.filter(|details| self.names_primary && details.describes_primary)
    }

    /// Whether it is replacing the primary, or knows of a later one than that of `epoch`.
    fn disputes_primary(&self, epoch: Option<u64>) -> bool {
        match &self.details {
            Some(details) if details.describes_primary => {
                !self.names_primary
                    || has_flag(&details.primary, &["o_down", "failover_in_progress"])
            }
            Some(details) => !self.names_primary && Some(details.epoch()) > epoch,
            None => !self.names_primary,
        }
    }

    /// When it last heard from the primary, if that was lately.
    fn heard(&self, hellos: &SentinelHellos, asked: Instant) -> Option<Instant> {
        if self.details.is_none() && self.names_primary {
            return match hellos.last {
                Some(_) => hellos.heard.filter(|heard| asked < *heard + FRESH),
                // With no INFO either, the address is all that there is to go by.
                None => Some(asked),
            };
        }
        let details = self.details_of_primary()?;
        // The URLs may name only sentinels that are cut off along with the primary.
        let in_touch = details.peers.iter().filter_map(fresh_silence).count() + 1;
        if in_touch < (details.peers.len() + 1).div_ceil(2) {
            return None;
        }
        asked.checked_sub(fresh_silence(&details.primary)?)
    }
}

impl Details {
    fn epoch(&self) -> u64 {
        number(&self.primary, "config-epoch").unwrap_or(0)
    }

    fn eligible(&self) -> usize {
        let is_eligible = |replica: &&Fields| {
            silence(replica).is_some_and(|silence| silence < GRACE)
                && number(replica, "slave-priority") != Some(0)
                && text(replica, "role-reported") != "master"
        };
        self.replicas.iter().filter(is_eligible).count()
    }
}

fn text<'a>(fields: &'a Fields, name: &str) -> &'a str {
    fields.get(name).map_or("", String::as_str)
}

fn number(fields: &Fields, name: &str) -> Option<u64> {
    text(fields, name).parse().ok()
}

fn has_flag(fields: &Fields, flags: &[&str]) -> bool {
    let mut own = text(fields, "flags").split(',');
    own.any(|flag| flags.contains(&flag))
}

/// The time since a server's last answer to the sentinel, unless it is down.
fn silence(server: &Fields) -> Option<Duration> {
    // A sentinel starts this clock when it learns of a server, and so before any answer.
    let has_answered = !text(server, "runid").is_empty();
    let is_up = has_answered && !has_flag(server, &["s_down", "disconnected"]);
    let silence = number(server, "last-ok-ping-reply").filter(|_| is_up);
    silence.map(Duration::from_millis)
}

fn fresh_silence(server: &Fields) -> Option<Duration> {
    silence(server).filter(|silence| *silence < FRESH)
}
