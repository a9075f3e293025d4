//! Telling whether keys changed servers during a walk over all of them, which would miss some.

use redis::from_redis_value;
use xxhash_rust::xxh3::xxh3_64;

use super::endpoint::Address;
use super::router::Redis;
use crate::error::Result;

/// Each primary, with what it says of its own part in a cluster.
#[derive(PartialEq)]
pub(crate) struct Placement {
    primaries: Vec<(Address, Vec<String>)>,
    has_sentinels: bool,
}

impl Placement {
    /// Whether a slot is being moved. `CLUSTER NODES` lists such a slot in brackets.
    pub(crate) fn is_changing(&self) -> bool {
        let mut facts = self.primaries.iter().flat_map(|(_, facts)| facts);
        facts.any(|fact| fact.starts_with('['))
    }

    /// A number that all instances agree on while no key moves. They may know one server by
    /// different addresses, so an address counts only if sentinels gave it.
    pub(crate) fn digest(&self) -> u64 {
        let describe = |(address, facts): &(Address, Vec<String>)| {
            if self.has_sentinels {
                address.to_string()
            } else {
                facts.join(" ")
            }
        };
        let primaries: Vec<String> = self.primaries.iter().map(describe).collect();
        xxh3_64(primaries.join("\n").as_bytes())
    }
}

impl Redis {
    /// Asks every primary about itself. Other nodes hear of a moved slot late, and never while
    /// it is still moving.
    pub(crate) async fn placement(&self) -> Result<Placement> {
        let layout = self.topology.latest_layout().await;
        let layout = layout.map_err(|cause| self.health.outage(cause))?;
        let mut question = redis::pipe();
        question.cmd("CLUSTER").arg("NODES");
        let mut primaries = Vec::new();
        for node in &layout.primaries {
            let mut facts = Vec::new();
            if layout.is_cluster() {
                let reply = self.ask(node, &question).await?;
                let nodes: String = from_redis_value(reply).unwrap_or_default();
                facts = own_facts(&nodes);
            }
            primaries.push((node.address().clone(), facts));
        }
        Ok(Placement {
            primaries,
            has_sentinels: self.topology.can_fail_over(&layout) && !layout.is_cluster(),
        })
    }
}

/// The answering node's id, epoch and slots, without the times that change as it runs.
fn own_facts(nodes: &str) -> Vec<String> {
    let mut lines = nodes
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>());
    let own = lines.find_map(|fields| match fields[..] {
        [id, _, flags, _, _, _, epoch, _, ref slots @ ..] if flags.contains("myself") => {
            Some([&[id, epoch], slots].concat())
        }
        _ => None,
    });
    own.into_iter().flatten().map(str::to_owned).collect()
}
