//! Traffic that keeps a ledger of what it was told, to hold against what Redis has afterwards.
//!
//! Every request has a bin of its own, so a loss and a double count cannot cancel out. It also
//! adds to a bin that all share, which is where a careless write-back would lose increments.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::common::{lines, wait_until_ready};
use crate::support::{Http, eventually, wait_until};
use crate::{feedback_ledger, incident_ledger};

const WRITERS: usize = 6;
const NAMES_AT_ONCE: usize = 8;
/// New names keep the distributions small enough to be written back.
const REQUESTS_PER_SET_OF_NAMES: usize = 2_000;
/// Above the floor of 1, which would hide a loss.
const BY: f64 = 3.0;
const PACE: Duration = Duration::from_millis(5);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Told {
    Counted,
    NotCounted,
    Unknown,
}

#[derive(Default)]
pub struct Ledger {
    next: AtomicUsize,
    entries: Mutex<Vec<(usize, Told)>>,
    acknowledged: AtomicUsize,
    doubts: AtomicUsize,
    refusals: AtomicUsize,
    /// Retries that found their first attempt counted.
    repeats: AtomicUsize,
    stopping: AtomicBool,
}

/// Stops the traffic even when the scenario panics.
struct Stop<'a>(&'a Ledger);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.stopping.store(true, SeqCst);
    }
}

/// How often each fault strikes at the least.
pub fn rounds() -> usize {
    std::env::var("FORGETTABLE_FAULT_ROUNDS").map_or(4, |text| text.parse().unwrap())
}

/// Runs `strike` under traffic until it has said enough times that it struck, then audits.
/// The last instance must live throughout.
pub fn run(scenario: &str, instances: &[Http], strike: impl FnMut(&Ledger) -> bool) {
    let traffic = || losses(scenario, rounds(), instances, strike);
    let lost = feedback_ledger::beside(instances, || incident_ledger::beside(instances, traffic));
    assert!(lost.is_empty(), "{scenario}: these were lost: {lost:?}");
}

/// The same, for a fault that may lose acknowledged requests. Gives those that it lost.
pub fn losses(
    scenario: &str,
    rounds: usize,
    instances: &[Http],
    mut strike: impl FnMut(&Ledger) -> bool,
) -> BTreeSet<usize> {
    let (ledger, survivor) = (&Ledger::default(), instances.last().unwrap());
    thread::scope(|scope| {
        let _stop = Stop(ledger);
        for writer in 0..WRITERS {
            scope.spawn(move || ledger.write(instances, writer % 2 == 0));
        }
        for instance in instances {
            scope.spawn(move || ledger.read(instance));
        }
        let flows = || {
            let commits = survivor.metric("write_back_commits_total");
            ledger.wait_for_writes(100);
            wait_until("reads write back", || {
                survivor.metric("write_back_commits_total") > commits
            });
        };
        flows();
        for _ in 0..rounds {
            let struck = (0..30).any(|_| (strike(ledger), flows()).0);
            assert!(struck, "{scenario}: the fault never met a request");
        }
    });
    wait_until_ready(survivor);
    ledger.audit(scenario, survivor)
}

/// The distributions that a request adds to. Every third goes to several.
fn names(request: usize) -> Vec<String> {
    let first = request / REQUESTS_PER_SET_OF_NAMES * NAMES_AT_ONCE;
    let count = if request.is_multiple_of(3) { 3 } else { 1 };
    let name = |n| format!("ledger{}", first + (request + n) % NAMES_AT_ONCE);
    (0..count).map(name).collect()
}

impl Ledger {
    /// Attempts that ended with nobody knowing whether they had counted.
    pub fn doubts(&self) -> usize {
        self.doubts.load(SeqCst)
    }

    /// Attempts that were left in doubt or refused.
    pub fn setbacks(&self) -> usize {
        self.doubts() + self.refusals.load(SeqCst)
    }

    pub fn repeats(&self) -> usize {
        self.repeats.load(SeqCst)
    }

    pub fn sent(&self) -> usize {
        self.next.load(SeqCst)
    }

    /// A distribution that is being written to.
    pub fn busy_name(&self) -> String {
        names(self.sent()).remove(0)
    }

    pub fn wait_for_writes(&self, count: usize) {
        let goal = self.acknowledged.load(SeqCst) + count;
        wait_until("writes are acknowledged", || {
            self.acknowledged.load(SeqCst) >= goal
        });
    }

    fn write(&self, instances: &[Http], keyed: bool) {
        while !self.stopping.load(SeqCst) {
            let request = self.next.fetch_add(1, SeqCst);
            let mut turns = instances.iter().cycle().skip(request % 5);
            let told = if !keyed {
                self.send(turns.next().unwrap(), request)
            } else {
                eventually("a keyed request gets through", || {
                    let http = turns.next()?.with("idempotency-key", &request.to_string());
                    Some(self.send(&http, request)).filter(|told| *told == Told::Counted)
                })
            };
            self.entries.lock().unwrap().push((request, told));
            thread::sleep(PACE);
        }
    }

    fn send(&self, http: &Http, request: usize) -> Told {
        let (names, bins) = (names(request), [request.to_string(), "all".to_owned()]);
        let event = |n: usize| json!({"distribution": names[n / 2], "bin": bins[n % 2], "by": BY});
        let body = lines(2 * names.len(), event);
        let told = match http.try_send("POST", "/v1/increments", body.as_bytes()) {
            Ok(reply) if reply.status == 503 => match reply.json()["error"]["code"].as_str() {
                Some("unavailable") => Told::NotCounted,
                Some("outcome_unknown") => Told::Unknown,
                _ => panic!("{reply:?}"),
            },
            Ok(reply) => {
                let repeated = reply.ok().get("repeated").is_some();
                self.repeats.fetch_add(repeated.into(), SeqCst);
                Told::Counted
            }
            Err(ureq::Error::Io(error))
                if error.kind() == std::io::ErrorKind::ConnectionRefused =>
            {
                Told::NotCounted
            }
            Err(_) => Told::Unknown,
        };
        self.acknowledged
            .fetch_add((told == Told::Counted).into(), SeqCst);
        self.doubts
            .fetch_add((told == Told::Unknown).into(), SeqCst);
        self.refusals
            .fetch_add((told == Told::NotCounted).into(), SeqCst);
        told
    }

    fn read(&self, http: &Http) {
        while !self.stopping.load(SeqCst) {
            let path = format!("/v1/distributions/{}?top=1", self.busy_name());
            if let Ok(reply) = http.try_send("GET", &path, &[]) {
                assert!(matches!(reply.status, 200 | 404 | 503), "{reply:?}");
            }
            thread::sleep(PACE);
        }
    }

    fn audit(&self, scenario: &str, http: &Http) -> BTreeSet<usize> {
        let entries = self.entries.lock().unwrap();
        let mut by_name: BTreeMap<String, Vec<(usize, Told)>> = BTreeMap::new();
        for &(request, told) in entries.iter() {
            for name in names(request) {
                by_name.entry(name).or_default().push((request, told));
            }
        }
        let (mut lost, mut wrong) = (BTreeSet::new(), Vec::new());
        for (name, entries) in by_name {
            let counts = times_counted(http, &name);
            let times = |bin: &str| counts.get(bin).copied().unwrap_or(0);
            let mut sum = 0;
            for (request, told) in entries {
                let times = times(&request.to_string());
                sum += times;
                match (told, times) {
                    (Told::Counted, 1) | (Told::NotCounted, 0) | (Told::Unknown, 0 | 1) => {}
                    (Told::Counted, 0) => drop(lost.insert(request)),
                    _ => wrong.push(format!(
                        "{name}: {request} was {told:?}, and is there {times} times"
                    )),
                }
            }
            let watched = events_watched(http, &name);
            if watched.is_some_and(|events| events != 2.0 * BY * sum as f64) {
                wrong.push(format!(
                    "{name}: its watch has {watched:?} events for {sum} requests"
                ));
            }
            if times("all") != sum {
                wrong.push(format!(
                    "{name}: the shared bin has {} of {sum}",
                    times("all")
                ));
            }
        }
        let were = |kind| entries.iter().filter(|entry| entry.1 == kind).count();
        println!(
            "{scenario}: {} acknowledged, {} refused, {} left unknown; {} attempts in doubt, \
             {} retries deduplicated, {} write-backs, {} visits to watches; {} lost, {} counted wrongly",
            were(Told::Counted),
            were(Told::NotCounted),
            were(Told::Unknown),
            self.doubts(),
            self.repeats(),
            http.metric("write_back_commits_total"),
            http.metric("watch_visits_total"),
            lost.len(),
            wrong.len()
        );
        assert!(wrong.is_empty(), "{scenario}: {wrong:#?}");
        lost
    }
}

/// The events in all the steps of a distribution, if it is watched.
fn events_watched(http: &Http, name: &str) -> Option<f64> {
    let reply = eventually("the audit can read a history", || {
        Some(http.get(&format!("/v1/distributions/{name}/history")))
            .filter(|reply| reply.status != 503)
    });
    let history = (![404, 409].contains(&reply.status)).then(|| reply.ok())?;
    let steps = history["steps"].as_array().unwrap().iter();
    Some(steps.map(|step| step["observed"].as_f64().unwrap()).sum())
}

fn times_counted(http: &Http, name: &str) -> HashMap<String, usize> {
    let read = eventually("the audit can read", || {
        Some(http.get(&format!("/v1/snapshot?name={name}&decay=expected")))
            .filter(|reply| reply.status != 503)
    });
    let read = read.ok();
    let bins = read["distributions"][0]["bins"].as_array().unwrap().iter();
    bins.map(|bin| {
        let times = bin["count"].as_f64().unwrap() / BY;
        assert!((times - times.round()).abs() < 0.01, "{name}: {bin}");
        (
            bin["bin"].as_str().unwrap().to_owned(),
            times.round() as usize,
        )
    })
    .collect()
}
