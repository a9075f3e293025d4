//! What was learned, through an export and an import.

use serde_json::{Value, json};

use crate::support::Api;
use crate::*;

fn taught() -> Api {
    let api = Api::start();
    let item = |n: usize| json!({"id": format!("v{n}"), "categories": [n % 3, 3 + n % 2], "attributes": {"channel": n % 9}, "published": 1e9});
    load(&api, (0..300).map(item));
    api.put("/v1/catalogs/other", json!({"id": "v"})).ok();
    api.post("/v1/catalogs/other/feedback", click(1, "v")).ok();
    for (round, half_life) in ["3d", "1d"].into_iter().enumerate() {
        api.put(
            "/v1/catalogs/c/policy",
            json!({"half_life": half_life, "max_per": {"channel": 5}}),
        )
        .ok();
        api.clock.advance(DAY);
        send(&api, (0..400).map(|n| json!({"viewer": n % 17, "item": format!("v{}", (n * n + round) % 293), "segment": n % 2})));
    }
    send(
        &api,
        [
            json!({"viewer": 1, "kind": "mute", "attribute": {"channel": 2}}),
            json!({"viewer": 1, "kind": "dislike", "item": "v7"}),
        ],
    );
    api.put("/v1/catalogs/c/blocks/v4", "").ok();
    api
}

fn assert_same_counts(copy: &Api, original: &Api) {
    for path in ["/v1/catalogs/c/policy", "/v1/catalogs/c/blocks"] {
        assert_eq!(copy.get(path).ok(), original.get(path).ok());
    }
    let in_c = |api: &Api| api.get("/v1/viewers/1").ok()["catalogs"][0].clone();
    assert_eq!(in_c(copy), in_c(original));
    for item in (0..300).step_by(7) {
        let [found, wanted] = [copy, original].map(|api| learned(api, &format!("v{item}")));
        for count in ["clicks", "share", "related_total"] {
            assert_close(&found[count], wanted[count].as_f64().unwrap());
        }
    }
}

fn assert_same_answers(copy: &Api, original: &Api) {
    assert_same_counts(copy, original);
    let query = format!("{FEED}?viewer=1&segment=1&order=top&explain=true&record=false");
    let [found, wanted] = [copy, original].map(|api| api.get(&query).ok());
    assert_eq!(feed_ids(&found), feed_ids(&wanted));
    for (found, wanted) in found["items"]
        .as_array()
        .unwrap()
        .iter()
        .zip(wanted["items"].as_array().unwrap())
    {
        assert_close(
            &found["why"]["weight"],
            wanted["why"]["weight"].as_f64().unwrap(),
        );
        assert_eq!(found["attributes"], wanted["attributes"]);
    }
}

#[test]
fn an_import_replaces_what_was_learned_and_learning_goes_on_from_it() {
    let (original, copy) = (taught(), with_items(5));
    let export = original.get("/v1/export?prefix=c").text;
    assert!(!export.contains("other"));
    send(&copy, [json!({"item": "v1", "by": 999}), click(1, "v2")]);
    copy.put("/v1/catalogs/c/blocks/v3", "").ok();
    copy.put("/v1/catalogs/c/policy", json!({"focus": 1})).ok();
    page(&copy, "viewer=1&record=false");
    copy.clock.advance(2.0 * DAY);
    for _ in 0..2 {
        assert_eq!(
            copy.post("/v1/import", &export).ok(),
            json!({"distributions": 0, "catalogs": 1})
        );
        assert_same_answers(&copy, &original);
    }
    for api in [&copy, &original] {
        api.clock.advance(DAY);
        send(api, (0..40).map(|n| click(n % 3, format!("v{}", 7 * n))));
    }
    // The optimiser's own state is not stored, so from here the two rankers differ a little.
    assert_same_counts(&copy, &original);
}

#[test]
fn a_damaged_part_is_refused_before_anything_is_stored() {
    let api = Api::start();
    let id = "00000000000000ff";
    for (part, cause) in [
        (json!({"popular": [[id, -1]]}), "not from 0 to 1e30"),
        (json!({"popular": [["v1", 1]]}), "part"),
        (
            json!({"lists": [{"of": {"item": id}, "total": 1, "counts": [[id, 1, 2]]}]}),
            "not from 0 to 1e30",
        ),
        (
            json!({"lists": [{"of": {"item": id}, "total": 1, "counts": vec![json!([id, 1, 0]); 65]}]}),
            "the limit is 64",
        ),
        (
            json!({"start": {"policy": {"focus": -1}, "blocks": [], "has_feedback": true, "totals": [0, 0]}}),
            "focus",
        ),
        (
            json!({"viewer": {"id": "a", "clicked": [["x".repeat(513), 1e9]], "disliked": [], "muted": [], "taste": [], "taste_as_of": 0}}),
            "512",
        ),
    ] {
        let lines = [
            json!({"format": "forgettable-export", "version": 1}),
            json!({"catalog": "c", "items": [{"id": "v1"}]}),
            json!({"learned": "c", "part": part}),
            json!({"end": 2}),
        ];
        let export = lines.each_ref().map(Value::to_string).join("\n");
        api.post("/v1/import", export)
            .refused(400, "invalid_input", cause);
    }
    assert_eq!(api.redis.keys(), [""; 0]);
}
