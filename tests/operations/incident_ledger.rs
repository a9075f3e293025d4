//! Causes of incidents, verdicts and silences, each sent until it is acknowledged, to hold against
//! what the index has afterwards.
//!
//! A cause is a spike in the backfills of three distributions, on a day and in a bin of its own.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::lines;
use crate::feedback_ledger::Stop;
use crate::support::{Http, eventually};

const NAMES: usize = 3;
const STEPS: usize = 100;
const SPIKE: usize = 9_000;
/// Half of them keep a silence, of which there can be 1,000.
const MOST_CAUSES: usize = 400;
const PACE: Duration = Duration::from_millis(500);

/// Runs a scenario beside the causes, and then audits. The last instance must live throughout.
pub fn beside<T>(instances: &[Http], scenario: impl FnOnce() -> T) -> T {
    let stopping = AtomicBool::new(false);
    let (outcome, causes) = thread::scope(|scope| {
        let going_on = |_: &usize| !stopping.load(SeqCst);
        let causes = (0..MOST_CAUSES).take_while(going_on);
        let sending = scope.spawn(|| causes.map(|cause| raise(instances, cause)).count());
        let outcome = (Stop(&stopping), scenario()).1;
        (outcome, sending.join().unwrap())
    });
    audit(&instances[instances.len() - 1..], causes);
    outcome
}

/// Tries one instance after another until there is an answer. A deletion may have been made already.
fn insist(instances: &[Http], method: &str, path: &str, body: impl ToString) -> Value {
    let mut turns = instances.iter().cycle().skip(path.len());
    let body = body.to_string();
    eventually(&format!("{method} {path} gets through"), || {
        let http = turns.next()?.with("idempotency-key", "cause");
        let reply = http.try_send(method, path, body.as_bytes()).ok()?;
        match reply.status {
            503 => None,
            404 if method == "DELETE" => Some(Value::Null),
            _ => Some(reply.ok()),
        }
    })
}

fn start_of(cause: usize) -> usize {
    1_600_000_200 + 2 * 86_400 * cause
}

fn incidents_of(instances: &[Http], cause: usize) -> Vec<Value> {
    let path = format!("/v1/incidents?since=0&match=cause:{cause}:*");
    let list = insist(instances, "GET", &path, "");
    list["incidents"].as_array().unwrap().clone()
}

fn raise(instances: &[Http], cause: usize) {
    let name = |number: usize| format!("cause:{cause}:{}", number % NAMES);
    for number in 0..NAMES {
        let path = format!("/v1/distributions/{}/policy", name(number));
        insist(instances, "PUT", &path, json!({"watch": "1m"}));
    }
    let event = |n| {
        let by = if n / NAMES == 90 { SPIKE } else { 100 };
        json!({"distribution": name(n), "bin": cause, "by": by, "at": start_of(cause) + 60 * (n / NAMES)})
    };
    insist(
        instances,
        "POST",
        "/v1/increments",
        lines(NAMES * STEPS, event),
    );
    let id = eventually("a cause is one incident", || {
        let found = incidents_of(instances, cause).pop()?;
        (found["distributions"] == NAMES).then(|| found["id"].clone())
    });
    let path = format!("/v1/incidents/{}/verdict", id.as_str().unwrap());
    let verdict = json!({"verdict": "real", "comment": cause.to_string()});
    insist(instances, "POST", &path, verdict);
    let path = format!("/v1/silences/cause{cause}");
    let silence =
        json!({"match": format!("cause:{cause}:*"), "from": start_of(cause), "until": "1d"});
    insist(instances, "PUT", &path, silence);
    if cause % 2 == 1 {
        insist(instances, "DELETE", &path, "");
    }
    thread::sleep(PACE);
}

fn audit(survivor: &[Http], causes: usize) {
    let silences = insist(survivor, "GET", "/v1/silences", "");
    let ids = silences["silences"].as_array().unwrap().iter();
    let ids = Vec::from_iter(ids.map(|silence| silence["id"].as_str().unwrap().to_owned()));
    let kept = (0..causes).step_by(2).map(|cause| format!("cause{cause}"));
    assert_eq!(ids, Vec::from_iter(kept));
    for cause in 0..causes {
        let fields = [
            "distributions",
            "observed",
            "verdict",
            "comment",
            "silenced",
        ];
        let found = incidents_of(survivor, cause);
        let found = Vec::from_iter(found.iter().map(|one| fields.map(|field| &one[field])));
        let wanted = json!([[
            NAMES,
            NAMES * SPIKE,
            "real",
            cause.to_string(),
            cause % 2 == 0
        ]]);
        assert_eq!(json!(found), wanted, "cause {cause}");
    }
    println!("{causes} incidents, each with its verdict and its silence");
}
