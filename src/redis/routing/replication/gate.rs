//! Deciding whether a primary may take writes, and for how many replicas they wait.
//! Nothing here talks to Redis or reads the clock.

use std::time::{Duration, Instant};

/// How long writes are refused for a replica that has stopped confirming them. It covers a
/// restart or a short break, and leaves time to resume within 30 s.
pub(super) const GRACE: Duration = Duration::from_secs(15);
/// Grace that was used comes back this many times more slowly, so that a replica which keeps
/// dropping out cannot keep writes refused.
const GRACE_RECOVERY_RATIO: u32 = 4;
/// How long one endorsement lets writes go without a replica. It outlasts the slowest review.
const LEASE: Duration = Duration::from_secs(5);
const RENEW_AFTER: Duration = Duration::from_secs(1);
/// When a partition heals, the replica gets this long to reconnect before it is given up.
const RECONNECT: Duration = Duration::from_secs(3);

/// The replicas as the primary itself sees them.
#[derive(Clone, Copy, Default)]
pub(super) struct ReplicaCount {
    /// Those that have finished their initial sync.
    pub online: usize,
    pub syncing: usize,
    /// Those that are online, and have been silent for longer than the grace.
    pub long_silent: usize,
    /// Those that confirm a write now.
    pub confirming: usize,
}

/// The replicas as the witnesses see them: the sentinels or cluster nodes that would promote one.
#[derive(Clone, Copy, Default)]
pub(super) struct Roster {
    /// All of them, even those that are down and may come back.
    pub known: usize,
    /// Those that they could promote now, and have heard from within the grace.
    pub eligible: usize,
}

/// The witnesses' statement that they still reach the primary, and are not replacing it.
#[derive(Clone, Copy)]
pub(super) struct Endorsement {
    /// They have heard from the primary since this moment.
    pub heard: Instant,
    /// How long a promotion could stay unknown to those who were asked.
    pub lag: Duration,
}

/// What the sentinels, the cluster or the URL say of a primary.
#[derive(Clone, Copy, Default)]
pub(super) struct Evidence {
    pub roster: Option<Roster>,
    pub endorsement: Option<Endorsement>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum GateState {
    #[default]
    Closed,
    /// Writes reach every known replica, so a failover is harmless and nobody need be asked.
    AllReplicas,
    /// Writes miss a known replica, under an endorsement that was given at this moment.
    Leased(Instant),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Gate {
    state: GateState,
    /// How many replicas a write waits for; `None` until the gate first opens.
    pub required: Option<usize>,
    pub known: usize,
    /// When a write last went unconfirmed, unless the replicas have been counted since.
    doubted: Option<Instant>,
    short_since: Option<Instant>,
    endorsed_since: Option<Instant>,
    /// When all the grace that was used will have come back.
    grace_restored_at: Option<Instant>,
}

impl Gate {
    /// How many replicas a write must wait for; `None` if it must not be sent.
    pub(super) fn admit(&self, now: Instant) -> Option<usize> {
        let is_open = match self.state {
            GateState::Closed => false,
            GateState::AllReplicas => true,
            GateState::Leased(since) => now < since + LEASE,
        };
        self.required.filter(|_| is_open && self.doubted.is_none())
    }

    /// Closes the gate until the replicas have been counted again.
    pub(super) fn doubt(&mut self, now: Instant) {
        self.doubted = Some(now);
    }

    pub(super) fn reaches_all_replicas(&self) -> bool {
        self.state == GateState::AllReplicas && self.doubted.is_none()
    }

    /// Whether the gate needs no new evidence, so long as its replicas stay as they are.
    pub(super) fn is_settled(&self, now: Instant) -> bool {
        self.reaches_all_replicas()
            || matches!(self.state, GateState::Leased(since) if now < since + RENEW_AFTER)
    }

    /// Takes in a count that ran from `began` to `counted`, and evidence that was asked for after it.
    pub(super) fn update(
        &mut self,
        count: ReplicaCount,
        evidence: Evidence,
        began: Instant,
        counted: Instant,
    ) {
        self.doubted.take_if(|doubted| *doubted <= began);
        self.known = match evidence.roster {
            Some(roster) => roster.known.max(count.online),
            // Sentinels that do not list their replicas most likely have one.
            None => self.known.max(count.online).max(1),
        };
        let eligible = evidence.roster.map_or(0, |roster| roster.eligible);
        let in_service = count.online - count.long_silent;
        let at_first = eligible.saturating_sub(count.syncing).max(in_service);
        if count.confirming < self.required.unwrap_or(at_first) {
            self.short_since.get_or_insert(counted);
        } else {
            self.end_shortage(counted);
        }
        self.endorsed_since = evidence
            .endorsement
            .map(|_| self.endorsed_since.unwrap_or(counted));

        let knows_all = evidence.roster.is_some() || self.required.is_some();
        let has_all = self.short_since.is_none() && count.confirming >= self.known;
        self.state = if knows_all && has_all {
            GateState::AllReplicas
        } else if self.may_go_without(evidence.endorsement, has_all, counted) {
            GateState::Leased(counted)
        } else {
            GateState::Closed
        };
        if self.state != GateState::Closed {
            self.end_shortage(counted);
            self.required = Some(count.confirming);
        }
    }

    /// Whether writes may be acknowledged although some replica may not get them.
    fn may_go_without(&self, given: Option<Endorsement>, has_all: bool, now: Instant) -> bool {
        let (Some(endorsement), Some(endorsed_since)) = (given, self.endorsed_since) else {
            return false;
        };
        match self.short_since {
            Some(since) => {
                let is_due = now >= since + self.grace_left(since).max(endorsement.lag)
                    && now >= endorsed_since + RECONNECT.max(endorsement.lag);
                // Having been heard before the replica went says nothing about a partition.
                is_due && endorsement.heard > since
            }
            None if self.required.is_some() || has_all => true,
            None => now >= endorsed_since + endorsement.lag,
        }
    }

    fn grace_left(&self, now: Instant) -> Duration {
        let recovery = self.grace_restored_at.unwrap_or(now).duration_since(now);
        GRACE.saturating_sub(recovery / GRACE_RECOVERY_RATIO)
    }

    fn end_shortage(&mut self, now: Instant) {
        if let Some(since) = self.short_since.take() {
            let left = self.grace_left(since).saturating_sub(now - since);
            self.grace_restored_at = Some(now + (GRACE - left) * GRACE_RECOVERY_RATIO);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A gate that is reviewed once a second, by a clock of its own.
    struct Run {
        gate: Gate,
        now: Instant,
        roster: Option<Roster>,
        /// When the sentinels last reached the primary; `None` while they still do.
        cut_at: Option<Instant>,
        endorses: bool,
    }

    impl Run {
        fn new(known: usize, eligible: usize) -> Self {
            Self {
                gate: Gate::default(),
                now: Instant::now(),
                roster: Some(Roster { known, eligible }),
                cut_at: None,
                endorses: true,
            }
        }

        /// For each of so many seconds, the number that a write would wait for.
        fn seconds(&mut self, seconds: usize, confirming: usize) -> Vec<Option<usize>> {
            let count = ReplicaCount {
                online: confirming,
                confirming,
                ..ReplicaCount::default()
            };
            let second = |_| {
                self.now += Duration::from_secs(1);
                let endorsement = Endorsement {
                    heard: self.cut_at.unwrap_or(self.now),
                    lag: Duration::ZERO,
                };
                let evidence = Evidence {
                    roster: self.roster,
                    endorsement: self.endorses.then_some(endorsement),
                };
                self.gate.update(count, evidence, self.now, self.now);
                self.gate.admit(self.now)
            };
            (0..seconds).map(second).collect()
        }
    }

    #[test]
    fn a_lost_replica_is_given_up_after_the_grace_and_waited_for_when_it_returns() {
        let mut run = Run::new(2, 2);
        assert_eq!(run.seconds(1, 2), [Some(2)]);
        assert_eq!(run.seconds(15, 1), [None; 15]);
        assert_eq!(run.seconds(2, 1), [Some(1); 2]);
        assert_eq!(run.seconds(1, 2), [Some(2)]);
    }

    #[test]
    fn a_partition_keeps_it_closed_however_long_it_lasts() {
        for seconds_before in [0, 1] {
            let mut run = Run::new(1, 1);
            run.seconds(seconds_before, 1);
            run.cut_at = Some(run.now);
            assert_eq!(run.seconds(3_600, 0), [None; 3_600]);
        }
    }

    #[test]
    fn a_replica_has_time_to_reconnect_when_a_long_partition_heals() {
        let mut run = Run::new(1, 1);
        run.seconds(1, 1);
        run.endorses = false;
        run.seconds(60, 0);
        run.endorses = true;
        assert_eq!(run.seconds(4, 0), [None, None, None, Some(0)]);
    }

    #[test]
    fn only_writes_that_miss_a_replica_rest_on_an_endorsement() {
        let mut run = Run::new(1, 0);
        assert_eq!(run.seconds(1, 0), [Some(0)], "as after a failover");
        assert_eq!(run.gate.admit(run.now + LEASE), None);
        run.endorses = false;
        assert_eq!(run.seconds(1, 0), [None]);
        assert_eq!(run.seconds(1, 1), [Some(1)]);
        assert_eq!(run.gate.admit(run.now + 100 * LEASE), Some(1));
    }

    #[test]
    fn a_new_replica_holds_nothing_up() {
        let mut run = Run::new(0, 0);
        assert_eq!(run.seconds(1, 0), [Some(0)]);
        run.roster = Run::new(1, 1).roster;
        assert_eq!(run.seconds(20, 0), [Some(0); 20]);
    }

    #[test]
    fn a_replica_that_flaps_uses_up_its_grace() {
        let mut run = Run::new(1, 1);
        let mut refusals = || {
            assert_eq!(run.seconds(1, 1), [Some(1)]);
            run.seconds(10, 0).iter().filter(|n| n.is_none()).count()
        };
        assert_eq!(refusals(), 10);
        refusals();
        // A cycle of 11 s earns back a quarter of its length.
        assert!((0..20).all(|_| refusals() <= 3));
        run.seconds(60, 1);
        assert_eq!(run.seconds(15, 0), [None; 15]);
    }

    #[test]
    fn a_count_that_began_before_a_failed_write_does_not_reopen_it() {
        let mut run = Run::new(1, 1);
        run.seconds(1, 1);
        run.gate.doubt(run.now + Duration::from_millis(1_500));
        assert_eq!(run.seconds(2, 1), [None, Some(1)]);
    }

    #[test]
    fn with_no_roster_the_replicas_that_are_seen_may_not_be_all() {
        let mut run = Run::new(0, 0);
        run.roster = None;
        run.endorses = false;
        assert_eq!(run.seconds(60, 1), [None; 60]);
        run.endorses = true;
        assert_eq!(run.seconds(1, 1), [Some(1)]);
    }
}
