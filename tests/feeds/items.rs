//! The fields of items, and changing some of them.

use serde_json::{Value, json};

use crate::support::{Api, Reply, START};
use crate::*;

const ITEM: &str = "/v1/catalogs/c/items/a";

fn full_item() -> Value {
    json!({
        "id": "a", "categories": ["x", "y"], "score": 2.0, "data": {"title": "T"},
        "attributes": {"channel": "c", "region": ["US", "GB"], "seconds": 90},
        "published": "2026-01-01T00:00:00Z", "expires": "2027-01-01T00:00:00.5Z",
    })
}

fn fields(reply: Reply) -> Value {
    let mut item = reply.ok();
    item.as_object_mut()
        .unwrap()
        .retain(|name, _| name != "learned" && name != "blocked");
    item
}

#[test]
fn an_item_comes_back_as_it_was_given_whatever_its_size() {
    let api = Api::start();
    let mut large = full_item();
    large["data"] = "x".repeat(300_000).into();
    for item in [full_item(), large] {
        load(&api, [item.clone()]);
        assert_eq!(fields(api.another().get(ITEM)), item);
        assert_eq!(api.get(FEED).ok()["items"][0], item);
        let summary = api.get("/v1/catalogs/c").ok();
        assert_eq!(
            (&summary["items"], &summary["categories"][1]["items"]),
            (&json!(1), &json!(1))
        );
        assert_eq!(
            api.send("PATCH", ITEM, json!({"score": 3})).ok()["data"],
            item["data"]
        );
    }
}

#[test]
fn a_bad_field_is_named() {
    let api = with_items(1);
    for (mut item, cause) in [
        (json!({"category": "a", "categories": ["b"]}), "not both"),
        (json!({"categories": [""]}), "is empty"),
        (
            json!({"categories": Vec::from_iter(0..33)}),
            "the limit is 32",
        ),
        (json!({"attributes": ["a"]}), "attributes"),
        (json!({"attributes": {"a": {"b": 1}}}), "must be text"),
        (
            json!({"attributes": {"a": Vec::from_iter(0..513)}}),
            "the limit is 512",
        ),
        (json!({"published": "yesterday"}), "is not a time"),
        (json!({"expires": START * 1e3}), "milliseconds"),
        (
            json!({"published": START, "expires": START - 1.0}),
            "before published",
        ),
    ] {
        api.send("PATCH", "/v1/catalogs/c/items/v0", &item)
            .refused(400, "invalid_input", cause);
        item["id"] = "v0".into();
        api.put("/v1/catalogs/c", item)
            .refused(400, "invalid_input", cause);
    }
    assert_eq!(
        api.get(FEED).ok()["items"],
        json!([{"id": "v0", "score": 1.0}])
    );
}

#[test]
fn a_patch_changes_what_it_names() {
    let api = Api::start();
    load(&api, [full_item()]);
    let patch = json!({"category": "z", "attributes": {"seconds": null, "live": true}, "expires": null, "data": null});
    assert_eq!(
        fields(api.send("PATCH", ITEM, patch)),
        json!({
            "id": "a", "category": "z", "score": 2.0, "published": "2026-01-01T00:00:00Z",
            "attributes": {"channel": "c", "live": true, "region": ["US", "GB"]},
        })
    );
    assert_eq!(page(&api, "filter=live:true"), ["a"]);
    api.send("PATCH", ITEM, json!({"id": "b"}))
        .refused(400, "invalid_input", "unknown field");
    api.send("PATCH", "/v1/catalogs/c/items/b", "{}")
        .refused(404, "not_found", "no item");
    api.get("/v1/catalogs/c/items/b")
        .refused(404, "not_found", "no item");
    assert_eq!(
        api.send("PATCH", "/v1/catalogs/c/items/-?id=a", json!({"score": 0}))
            .ok()["score"],
        0.0
    );
    assert_eq!(page(&api, ""), [""; 0]);
}

#[test]
fn patches_of_one_item_at_once_lose_nothing() {
    let api = Api::start();
    load(&api, [json!({"id": "a"})]);
    let instances = [(*api).clone(), api.another()];
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let instance = &instances[thread % 2];
            let patch = move |n| {
                instance
                    .send(
                        "PATCH",
                        ITEM,
                        json!({"attributes": {format!("{thread}.{n}"): 1}}),
                    )
                    .ok()
            };
            scope.spawn(move || (0..10).map(patch).for_each(drop));
        }
    });
    assert_eq!(
        api.get(ITEM).ok()["attributes"].as_object().unwrap().len(),
        40
    );
}
