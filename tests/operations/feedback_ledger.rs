//! Feedback that is sent with a key until it is acknowledged, to hold against what was learned.
//!
//! In each request a new viewer clicks one item and then another. The catalogs have the names of the
//! ledger's distributions, so that a fault which is aimed at the slot of one of those meets them too.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::common::lines;
use crate::support::{Http, eventually};

const CATALOGS: usize = 8;
/// Requests take turns among the pairs of items, so a loss and a double count rarely cancel out.
const PAIRS: usize = 25;
const PACE: Duration = Duration::from_millis(20);

pub struct Stop<'a>(pub &'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

fn path(catalog: usize) -> String {
    format!("/v1/catalogs/ledger{catalog}")
}

/// Runs a scenario beside the feedback, and then audits. The last instance must live throughout.
pub fn beside<T>(instances: &[Http], scenario: impl FnOnce() -> T) -> T {
    let (survivor, stopping) = (instances.last().unwrap(), AtomicBool::new(false));
    let never =
        json!({"half_life": "never", "related_half_life": "never", "taste_half_life": "never"});
    for catalog in 0..CATALOGS {
        survivor
            .put(
                &path(catalog),
                lines(2 * PAIRS, |id| json!({"id": id, "category": "all"})),
            )
            .ok();
        survivor
            .put(&format!("{}/policy", path(catalog)), &never)
            .ok();
    }
    let (outcome, requests) = thread::scope(|scope| {
        let going_on = |_: &usize| !stopping.load(SeqCst);
        let sending = scope.spawn(move || {
            (0..)
                .take_while(going_on)
                .map(|request| send(instances, request))
                .count()
        });
        let outcome = (Stop(&stopping), scenario()).1;
        (outcome, sending.join().unwrap())
    });
    audit(survivor, requests);
    outcome
}

fn send(instances: &[Http], request: usize) {
    let click = |n| json!({"viewer": format!("fan{request}"), "item": 2 * (request % PAIRS) + n, "segment": "s"});
    let (path, body) = (
        format!("{}/feedback", path(request % CATALOGS)),
        lines(2, click),
    );
    let mut turns = instances.iter().cycle().skip(request % 3);
    eventually("keyed feedback gets through", || {
        let http = turns.next()?.with("idempotency-key", &request.to_string());
        let reply = http.try_send("POST", &path, body.as_bytes()).ok()?;
        (reply.status != 503).then(|| reply.ok())
    });
    thread::sleep(PACE);
}

fn audit(http: &Http, requests: usize) {
    assert!(requests > 0, "no feedback was sent");
    let near = |found: &Value, wanted: f64| (found.as_f64().unwrap_or(0.0) - wanted).abs() < 1e-6;
    let export = eventually("an export is whole", || {
        Some(http.get("/v1/export?prefix=ledger").text).filter(|text| text.contains("{\"end\":"))
    });
    let parts = export
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let parts: Vec<Value> = parts.filter(|line| line["learned"].is_string()).collect();
    for catalog in 0..CATALOGS {
        let own = (catalog..requests).step_by(CATALOGS);
        for pair in 0..PAIRS {
            let times = own
                .clone()
                .filter(|request| request % PAIRS == pair)
                .count() as f64;
            for (id, link) in [(2 * pair, 1.0), (2 * pair + 1, 0.5)] {
                let learned = &http.get(&format!("{}/items/{id}", path(catalog))).ok()["learned"];
                let is_right = near(&learned["clicks"], times)
                    && near(&learned["related"][0]["count"], link * times);
                assert!(
                    is_right,
                    "item {id} of catalog {catalog} had {times} clicks: {learned}"
                );
            }
        }
        let parts = parts
            .iter()
            .filter(|line| line["learned"] == format!("ledger{catalog}"));
        let (parts, clicks) = (parts.map(|line| &line["part"]), 2.0 * own.len() as f64);
        let lists = parts
            .clone()
            .flat_map(|part| part["lists"].as_array().into_iter().flatten());
        let mut totals: Vec<_> = lists
            .filter(|list| list["of"]["item"].is_null())
            .map(|list| &list["total"])
            .collect();
        let items = parts
            .clone()
            .flat_map(|part| part["items"].as_array().into_iter().flatten());
        let sums = items.filter(|item| item[0] == "0000000000000000");
        totals.extend(sums.flat_map(|item| &item[1]["counts"].as_array().unwrap()[..5]));
        assert!(clicks == 0.0 || totals.len() == 7, "{totals:?}");
        assert!(
            totals.iter().all(|total| near(total, clicks)),
            "{totals:?} are not all {clicks}"
        );
        let viewers: Vec<_> = parts.filter_map(|part| part.get("viewer")).collect();
        assert_eq!(viewers.len(), own.len());
        for viewer in viewers {
            assert!(
                near(&viewer["taste"][0]["clicks"], 2.0) && viewer["clicked"][2].is_null(),
                "{viewer}"
            );
        }
    }
}
