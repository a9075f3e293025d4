//! Filters that keep much of a large catalog.

use serde_json::json;

use crate::support::Api;
use crate::*;

#[test]
fn they_share_one_view_and_still_hold_and_count_exactly() {
    let api = Api::start();
    let item = |n: usize| json!({"id": n, "attributes": {"channel": n % 100}});
    load(&api, (0..12_000).map(item));
    send(&api, (0..300).map(|n| json!({"item": n, "by": 9})));
    let check = |below: usize, passing: usize| {
        let feed = api
            .post(
                FEED,
                json!({"filter": {"channel": {"max": below - 1}}, "exclude": [0, 99]}),
            )
            .ok();
        let ids = feed_ids(&feed);
        assert!(
            ids.len() == 24
                && ids
                    .iter()
                    .all(|id| id.parse::<usize>().unwrap() % 100 < below)
        );
        assert_eq!(feed["remaining"], passing - 25);
    };
    (50..99).for_each(|below| check(below, 120 * below));
    api.post("/v1/catalogs/c/items", json!([item(12_001), item(12_098)]))
        .ok();
    api.put("/v1/catalogs/c/blocks/2", "").ok();
    api.delete("/v1/catalogs/c/items/3").ok();
    check(50, 5_999);
    assert_eq!(api.metric("view_builds_total"), 1.0);
    assert_eq!(warnings(&api, "filter=channel!:7&pin=7:1"), ["pin_skipped"]);
    assert_eq!(warnings(&api, "filter=chanel!:7"), ["unknown_attribute"]);
    check(2, 241);
}
