//! A distribution's policy.

use serde_json::{Value, json};

use crate::reads::{D, POLICY};
use crate::support::Api;

#[test]
fn the_settings_of_a_watch_are_stored_exported_and_turned_off() {
    let api = Api::start();
    let settings = |policy: serde_json::Value| {
        json!([
            policy["watch"],
            policy["grace"],
            policy["keep_history"],
            policy["once_per"]
        ])
    };
    let all = r#"{"watch": 300, "grace": 0, "keep_history": "7d", "once_per": "1h", "baseline_half_life": "1d", "expire_after": "9d"}"#;
    api.put(POLICY, all).ok();
    let copy = Api::start();
    copy.post("/v1/import", api.get("/v1/export").text).ok();
    assert_eq!(
        settings(copy.get(POLICY).ok()),
        json!(["5m", "0s", "7d", "1h"])
    );
    api.put(
        POLICY,
        r#"{"watch": "none", "grace": null, "once_per": null}"#,
    )
    .ok();
    assert_eq!(
        settings(api.get(POLICY).ok()),
        json!([null, null, "7d", null])
    );
}

#[test]
fn an_unpinned_distribution_goes_with_its_last_bin() {
    let api = Api::start();
    api.put(POLICY, "{}").ok();
    api.put(POLICY, r#"{"pinned": false}"#).ok();
    assert!(api.redis.keys().is_empty());

    api.post("/v1/distributions/d/increments", r#"{"bin": "a"}"#)
        .ok();
    assert_eq!(api.get(POLICY).ok()["pinned"], false);
    assert_eq!(api.put(POLICY, r#"{"prune": true}"#).ok()["pinned"], true);
    api.put(POLICY, r#"{"pinned": false}"#).ok();
    assert!(api.redis.command::<i64>(&["PTTL", "ft:d:{d}"]) > 0);
    api.delete("/v1/distributions/d/bins/a").ok();
    assert!(api.redis.keys().is_empty());
}

#[test]
fn a_policy_keeps_the_fields_that_a_put_does_not_name() {
    let api = Api::start();
    api.get(POLICY).refused(404, "not_found", "\"d\"");
    api.put(POLICY, r#"{"half_life": 600, "expire_after": "30d"}"#)
        .ok();
    let policy = api
        .put(POLICY, r#"{"prune": true, "baseline_half_life": "never"}"#)
        .ok();
    let whole = json!({"half_life": "10m", "decay": "poisson", "prune": true,
        "expire_after": "30d", "max_bins": 100_000, "baseline_half_life": "never",
        "pinned": true, "watch": null, "grace": null, "keep_history": "1d", "once_per": null});
    assert_eq!(policy, whole);
    assert_eq!(api.put(POLICY, api.get(POLICY).text).ok(), whole);
    assert_eq!(
        api.put(POLICY, r#"{"expire_after": null}"#).ok()["expire_after"],
        Value::Null
    );
    let empty = api.get(D).ok();
    assert_eq!((&empty["z"], &empty["bins"]), (&json!(0), &json!([])));
    assert_eq!(api.get(&format!("{D}?bin=x")).ok()["bins"][0]["p"], 0.0);
}

#[test]
fn an_impossible_policy_is_refused() {
    let api = Api::start();
    for (change, mentions) in [
        (r#"{"half_life": 0.5}"#, "1s"),
        (r#"{"half_life": "inf"}"#, "half_life"),
        (r#"{"half_life": 1e-300}"#, "half_life"),
        (r#"{"half_life": null}"#, "half_life"),
        (r#"{"decay": "linear"}"#, "goforget"),
        (r#"{"max_bins": 0}"#, "max_bins"),
        (r#"{"expire_after": 0}"#, "expire_after"),
        (r#"{"baseline_half_life": "1h"}"#, "longer than half_life"),
        (r#"{"watch": "8d"}"#, "1s to 7d"),
        (r#"{"grace": "8d"}"#, "0s to 7d"),
        (r#"{"watch": 1.5}"#, "whole seconds"),
        (r#"{"keep_history": null}"#, "keep_history"),
        (r#"{"once_per": 0}"#, "once_per"),
        (r#"{"halflife": "1h"}"#, "unknown field"),
        ("[]", "object"),
    ] {
        api.put(POLICY, change)
            .refused(400, "invalid_input", mentions);
    }
    assert_eq!(api.redis.keys(), [""; 0]);
}
