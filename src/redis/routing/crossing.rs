//! Whether one call may work on several slots of a cluster's primary.
//!
//! A call for each slot costs Redis more than the increment in it. A script can reach all of its
//! server's slots if it does not declare its keys, but it is then never redirected. Instead each of its
//! commands fails if the slot is elsewhere, or is moving and the key is missing. So before it writes
//! for a name, the script must try a key that never exists, and leave the name to a call of its own if
//! that fails.
//!
//! A proxy that only poses as a cluster would store the keys on the wrong shard. So nothing is sent
//! this way until a server has been seen to refuse the key of another.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use redis::Value;

use super::call::Call;
use super::pool::Purpose;
use super::scripts::REACH;
use super::topology::Topology;
use crate::support::sync::lock;

/// The test also fails while a slot moves or a server is away, so it is tried again.
const TEST_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Crossing {
    is_safe: AtomicBool,
    tested_at: Mutex<Option<Instant>>,
}

impl Crossing {
    fn claim_test(&self) -> bool {
        let mut tested_at = lock(&self.tested_at);
        let is_due = tested_at.is_none_or(|time| time.elapsed() >= TEST_INTERVAL);
        if is_due {
            *tested_at = Some(Instant::now());
        }
        is_due
    }

    /// `key` is one that the caller is about to write, so that a test waits for no other server than
    /// the caller would.
    pub(super) async fn is_allowed(&self, topology: &Topology, key: &[u8]) -> bool {
        if !self.is_safe.load(Ordering::Relaxed)
            && self.claim_test()
            && Box::pin(keeps_to_its_slots(topology, key)).await == Some(true)
        {
            self.is_safe.store(true, Ordering::Relaxed);
        }
        self.is_safe.load(Ordering::Relaxed)
    }
}

/// Whether the key's server lets a script reach two of its own slots, and none of another server.
async fn keeps_to_its_slots(topology: &Topology, key: &[u8]) -> Option<bool> {
    let layout = topology.known()?;
    let owner = layout.owner(key);
    let own = layout.primaries.get(owner)?;
    let other = layout.primaries.get(usize::from(owner == 0))?;
    let call = Call::new(&REACH).across_slots().key(key);
    let call = call.key(topology.key_on(own)).key(topology.key_on(other));
    let mut test = redis::pipe();
    test.add_command(call.command(true));
    let mut lease = own.pool.lease(Purpose::Read).await.ok()?;
    let reply = lease.ask(&test).await.ok()?;
    Some(reply.as_sequence()? == [1, 1, 0].map(Value::Int))
}
