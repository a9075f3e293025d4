//! goforget's rule of decay without its faults, under an injected clock.

use serde_json::{Value, json};

use crate::support::stats::assert_mean;
use crate::support::{Api, Redis, START};
use crate::{goforget, plant};

const D: &str = "/v1/distributions/d";
const BINS: usize = 1_000;

fn bins_of(count: u32) -> Value {
    (0..BINS)
        .map(|bin| json!([bin.to_string(), count]))
        .collect()
}

fn counts(api: &Api) -> Vec<f64> {
    let read = api.get(D).ok();
    let bins = read["bins"].as_array().unwrap().iter();
    bins.map(|bin| bin["count"].as_f64().unwrap()).collect()
}

#[test]
fn there_is_no_cliff_after_a_quiet_spell() {
    let api = Api::start();
    plant(&api, "d", 0.5, true, START, bins_of(1_000));
    api.clock.advance(38.0);
    let left = counts(&api);
    assert_eq!(left.len(), BINS);
    assert_mean(&left, 981.0, 19.0);
    let squares: Vec<f64> = left.iter().map(|count| (count - 981.0).powi(2)).collect();
    assert_mean(&squares, 19.0, 19.0 + 2.0 * 19.0 * 19.0);
}

#[test]
fn no_interval_is_drawn_twice() {
    let api = Api::start();
    // One bin a distribution, and a rate at which most reads take nothing from it.
    let lost = (0..40).map(|_| {
        plant(&api, "d", 0.1, true, api.clock.now(), json!([["a", 1_000]]));
        let reads = (0..20).map(|_| {
            api.clock.advance(1.0);
            counts(&api)[0]
        });
        1_000.0 - reads.fold(0.0, |_, count| count)
    });
    assert_mean(&lost.collect::<Vec<f64>>(), 2.0, 2.0);
}

#[test]
fn a_fresh_increment_owes_nothing_for_earlier_idle_time() {
    for (prune, floor) in [(true, 0), (false, 1)] {
        let api = Api::start();
        plant(
            &api,
            "d",
            0.5,
            prune,
            START,
            json!([["large", 500], ["dry", 3]]),
        );
        api.clock.advance(40.0);
        let events = r#"[{"bin":"new","by":1000},{"bin":"dry","by":100}]"#;
        api.post(&format!("{D}/increments"), events).ok();
        assert_eq!(counts(&api), [1_000.0, 480.0, f64::from(100 + floor)]);
    }
}

#[test]
fn bins_stop_at_one_or_go() {
    let api = Api::start();
    plant(&api, "d", 0.5, false, START, json!([["a", 50], ["b", 5]]));
    api.clock.advance(1e4);
    assert_eq!(counts(&api), [1.0, 1.0]);
    plant(&api, "d", 0.5, true, START, json!([["a", 50], ["b", 5]]));
    assert_eq!((api.get(D).status, api.redis.keys().len()), (404, 0));
}

#[test]
fn counts_stay_exact_when_the_drain_has_grown_huge() {
    let api = Api::start();
    plant(&api, "d", 1e9, true, START, json!([["a", 3e15], ["b", 5]]));
    api.clock.advance(2e6);
    api.post(
        &format!("{D}/increments"),
        r#"{"bin":"b","by":0.5} {"bin":"b","by":0.5}"#,
    )
    .ok();
    assert_eq!(
        (counts(&api), api.metric("rescales_total")),
        (vec![1e15, 1.0], 1.0)
    );
}

#[test]
fn keys_expire_by_goforgets_formula() {
    let redis = Redis::start();
    let server = goforget(&redis, &[]);
    for (count, seconds) in [(10, 28), (1_000, 2_089)] {
        let before: (i64, i64) = redis.command(&["TIME"]);
        server.get(&format!("/incr?distribution={count}&field=a&N={count}"));
        let after: (i64, i64) = redis.command(&["TIME"]);
        let expires: i64 = redis.command(&["PEXPIRETIME", &format!("ft:d:{{{count}}}")]);
        assert!(
            (before.0..=after.0).contains(&(expires / 1_000 - seconds)),
            "for {count}"
        );
    }
    goforget(&redis, &["-default-rate=0"]).get("/incr?distribution=kept&field=a");
    assert_eq!(redis.command::<i64>(&["TTL", "ft:d:{kept}"]), -1);
}

#[test]
fn it_takes_no_time_baseline_or_change_of_law() {
    let api = Api::start();
    plant(&api, "d", 0.5, true, START, json!([["a", 5]]));
    let both = json!([{"distribution": "other", "bin": "a"}, {"distribution": "d", "bin": "a", "at": START}]);
    api.post("/v1/increments", both)
        .refused(409, "wrong_law", "linear");
    assert_eq!(api.redis.keys(), ["ft:d:{d}"]);
    let policy = format!("{D}/policy");
    for change in [
        r#"{"half_life":"1h"}"#,
        r#"{"decay":"poisson"}"#,
        r#"{"baseline_half_life":"1d"}"#,
    ] {
        api.put(&policy, change).refused(409, "wrong_law", "linear");
    }
    assert_eq!(
        api.put(&policy, api.get(&policy).text).ok()["linear"]["rate"],
        0.5
    );
    assert_eq!(counts(&api), [5.0]);
}
