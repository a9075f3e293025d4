//! A catalog's policy and its blocks, and what outlives a replacement.

use serde_json::json;

use crate::support::Api;
use crate::*;

const POLICY: &str = "/v1/catalogs/c/policy";
const BLOCKS: &str = "/v1/catalogs/c/blocks";

#[test]
fn a_policy_changes_only_in_the_fields_that_are_named() {
    let api = with_items(1);
    let usual = api.get(POLICY).ok();
    assert_eq!(
        (&usual["half_life"], &usual["focus"]),
        (&json!("3d"), &json!(null))
    );
    api.put(
        POLICY,
        json!({"half_life": 3_600, "pin": [{"id": 7, "slot": 2}]}),
    )
    .ok();
    let changed = api
        .another()
        .put(POLICY, json!({"focus": 2, "newer_than": "7d"}))
        .ok();
    assert_eq!(
        (&changed["half_life"], &changed["pin"]),
        (&json!("1h"), &json!([{"id": "7", "slot": 2}]))
    );
    assert_eq!(api.put(POLICY, &changed).ok(), changed);

    for (change, cause) in [
        (json!({"focus": 3, "halflife": "1h"}), "unknown field"),
        (json!({"focus": 3, "typo": null}), "unknown field"),
        (json!({"focus": 3, "taste_share": 2}), "taste_share"),
        (json!({"focus": 3, "half_life": "0s"}), "half_life"),
        (json!({"focus": 3, "filter": {"a": []}}), "filter"),
    ] {
        api.put(POLICY, change).refused(400, "invalid_input", cause);
    }
    assert_eq!(api.get(POLICY).ok(), changed);
    assert_eq!(
        api.put(
            POLICY,
            json!({"half_life": null, "pin": null, "focus": null, "newer_than": null})
        )
        .ok(),
        usual
    );
    api.put("/v1/catalogs/typo/policy", "{}")
        .refused(404, "not_found", "typo");
    api.get("/v1/catalogs/typo/policy")
        .refused(404, "not_found", "typo");
}

#[test]
fn a_request_overrides_the_policys_defaults_and_a_filter_does_so_by_attribute() {
    let api = Api::start();
    let item = |n: usize| json!({"id": n, "score": 9 - n, "attributes": {"adult": n == 0, "even": n.is_multiple_of(2)}});
    load(&api, (0..5).map(item));
    api.put(
        POLICY,
        json!({"order": "top", "filter": {"adult": false}, "pin": [{"id": "4", "slot": 1}]}),
    )
    .ok();
    assert_eq!(page(&api, "").concat(), "4123");
    assert_eq!(page(&api, "filter=even:true").concat(), "42");
    assert_eq!(warnings(&api, "filter=even:false"), [""; 0]);
    assert_eq!(
        feed_ids(
            &api.post(FEED, json!({"filter": {"adult": null}, "pin": []}))
                .ok()
        )
        .concat(),
        "01234"
    );
}

#[test]
fn blocks_the_policy_and_what_was_learned_outlive_a_replacement_but_not_a_deletion() {
    let api = with_items(4);
    let other = api.another();
    send(
        &api,
        [
            json!({"item": "v2", "by": 9}),
            json!({"item": "v3", "by": 5}),
        ],
    );
    assert_eq!(page(&other, "order=top&k=1"), ["v2"]);
    api.put(POLICY, json!({"order": "top"})).ok();
    assert_eq!(
        api.put(&format!("{BLOCKS}/v2"), "").ok(),
        json!({"blocked": true, "changed": true})
    );
    assert_eq!(page(&api, "k=1"), ["v3"]);

    let reload = || load(&api, (0..5).map(|n| json!({"id": format!("v{n}")})));
    reload();
    api.clock.advance(1.0);
    assert_eq!(
        (page(&other, "k=1"), page(&other, "").len()),
        (vec!["v3".to_owned()], 4)
    );
    assert_eq!(other.get("/v1/catalogs/c/items/v2").ok()["blocked"], true);

    api.delete_whole("/v1/catalogs/c").ok();
    // The other instance does not know yet, and must leave nothing behind.
    other
        .post(FEEDBACK, json!({"item": "v1"}))
        .refused(404, "not_found", "no catalog");
    assert_eq!(api.redis.keys(), [""; 0]);
    reload();
    api.clock.advance(1.0);
    assert_eq!(
        (page(&other, "").len(), &learned(&other, "v3")["clicks"]),
        (5, &json!(0.0))
    );
}

#[test]
fn blocks_are_listed_by_pages_and_can_be_lifted() {
    let api = with_items(2);
    for id in ["v1", "-?id=a/b", "-?id=..", "z"] {
        api.put(&format!("{BLOCKS}/{id}"), "").ok();
    }
    assert_eq!(api.put(&format!("{BLOCKS}/z"), "").ok()["changed"], false);
    assert_eq!(
        api.get(&format!("{BLOCKS}?limit=2")).ok(),
        json!({"names": ["..", "a/b"], "cursor": "a/b"})
    );
    assert_eq!(
        api.get(&format!("{BLOCKS}?limit=2&cursor=a/b")).ok(),
        json!({"names": ["v1", "z"], "cursor": null})
    );
    assert_eq!(page(&api, "distribution=none"), ["v0"]);
    api.delete(&format!("{BLOCKS}/v1")).ok();
    api.delete(&format!("{BLOCKS}/v1"))
        .refused(404, "not_found", "block");
    assert_eq!(page(&api, "").len(), 2);
    assert_eq!(api.get("/v1/catalogs").ok()["names"], json!(["c"]));
}

#[test]
fn the_limit_on_blocks_is_stated_and_all_up_to_it_hold() {
    let api = with_items(3);
    let fill = "for n = 2, 99999 do redis.call('ZADD', KEYS[1], 0, 'b' .. n) end";
    api.redis
        .command::<()>(&["EVAL", fill, "1", "ft:c:{c}:blocks"]);
    for id in ["v0", "v1", "v1"] {
        api.put(&format!("{BLOCKS}/{id}"), "").ok();
    }
    api.put(&format!("{BLOCKS}/v2"), "")
        .refused(413, "too_large", "100,000");
    assert_eq!(page(&api, ""), ["v2"]);
}

#[test]
fn a_catalog_that_is_deleted_and_loaded_again_starts_afresh_with_its_viewers() {
    let api = with_items(3);
    send(&api, [click("ann", "v0"), click("ann", "v1")]);
    assert_eq!(page(&api, "viewer=ann&record=false"), ["v2"]);
    api.delete_whole("/v1/catalogs/c").ok();
    load(&api, (0..3).map(|n| json!({"id": format!("v{n}")})));
    assert_eq!(page(&api, "viewer=ann&record=false").len(), 3);
    send(&api, [click("ann", "v0")]);
    assert_close(&learned(&api, "v0")["clicks"], 1.0);
    assert_eq!(sorted_page(&api, "viewer=ann"), ["v1", "v2"]);
}

#[test]
fn a_requests_caps_join_those_of_the_policy() {
    let api = Api::start();
    load(
        &api,
        (0..8).map(|n| json!({"id": n, "attributes": {"channel": n % 2, "genre": n}})),
    );
    api.put(POLICY, json!({"max_per": {"channel": 1}})).ok();
    assert_eq!(page(&api, "max_per=genre:5").len(), 2);
    assert_eq!(page(&api, "max_per=channel:3").len(), 6);
}
