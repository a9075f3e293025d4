//! What is held on a viewer: seeing it, its bounds, and erasing it.

use serde_json::json;

use crate::support::Api;
use crate::*;

fn known_viewer(name: &str) -> Api {
    let api = Api::start();
    load(
        &api,
        (0..9).map(|n| json!({"id": format!("v{n}"), "category": "music", "score": 9 - n})),
    );
    page(
        &api.with("Idempotency-Key", "k"),
        &format!("viewer={name}&order=top&k=1"),
    );
    let events = json!([
        click(name, "v1"), click(name, "v2"),
        {"viewer": name, "kind": "dislike", "item": "v3"},
        {"viewer": name, "kind": "mute", "attribute": {"channel": "x"}},
    ]);
    api.with("Idempotency-Key", "k").post(FEEDBACK, events).ok();
    api
}

#[test]
fn all_that_is_held_on_a_viewer_can_be_seen() {
    let at = "2026-01-05T10:00:00Z";
    assert_eq!(
        known_viewer("ann").get("/v1/viewers/ann").ok(),
        json!({"viewer": "ann", "catalogs": [{
            "catalog": "c",
            "clicked": [{"item": "v1", "at": at}, {"item": "v2", "at": at}],
            "disliked": ["v3"],
            "muted": [{"attribute": "channel", "value": "x"}],
            "taste": [{"category": "music", "clicks": 2.0, "dislikes": 1.0}],
            "taste_as_of": at,
            "served": [{"item": "v0", "at": at}],
        }]})
    );
}

#[test]
fn erasing_a_viewer_leaves_nothing_that_names_them() {
    let name = "zebedee";
    let api = known_viewer(name);
    let other = api.another();
    assert_eq!(
        page(&other, &format!("viewer={name}&record=false")).len(),
        5
    );
    assert_eq!(
        api.delete(&format!("/v1/viewers/{name}")).ok(),
        json!({"deleted": true})
    );

    api.redis.run("CONFIG SET rdbcompression no");
    for key in api.redis.keys() {
        let dump: Vec<u8> = api.redis.command(&["DUMP", &key]);
        assert!(
            !key.contains(name) && !String::from_utf8_lossy(&dump).contains(name),
            "{key}"
        );
    }
    api.get(&format!("/v1/viewers/{name}"))
        .refused(404, "not_found", name);
    assert_eq!(page(&other, &format!("viewer={name}")).len(), 9);
    assert_close(&learned(&api, "v1")["clicks"], 1.0);
}

#[test]
fn every_key_of_a_viewer_expires() {
    let api = known_viewer("ann");
    let days = |key: &str| api.redis.command::<f64>(&["TTL", key]) / DAY;
    for key in api.redis.keys().iter().filter(|key| key.contains("ann")) {
        assert!((0.0..=90.0).contains(&days(key)), "{key}");
    }
    assert!(days("ft:f:{ann}") > 89.0);
    api.put(
        "/v1/catalogs/c/policy",
        json!({"forget_viewers_after": "7d"}),
    )
    .ok();
    send(&api, [click("ann", "v4")]);
    assert!((6.0..=7.0).contains(&days("ft:f:{ann}")));
}

#[test]
fn a_profile_is_bounded_and_keeps_the_latest() {
    let api = with_items(2_100);
    send(&api, (0..2_100).map(|n| click("ann", format!("v{n}"))));
    assert_eq!(page(&api, "viewer=ann&k=200&record=false").len(), 100);
    let long = |n: usize| format!("{n:0>512}");
    for kind in ["click", "dislike"] {
        send(
            &api,
            (0..99).map(|n| json!({"viewer": "ann", "item": long(n), "kind": kind})),
        );
    }
    send(
        &api,
        (0..99).map(|n| json!({"viewer": "ann", "kind": "mute", "attribute": {"a": long(n)}})),
    );
    let held = api.get("/v1/viewers/ann").ok()["catalogs"][0].clone();
    assert_eq!(held["clicked"][63]["item"], long(98));
    assert!(held.to_string().len() < 70_000);

    for catalog in 0..40 {
        api.put(&format!("/v1/catalogs/{catalog}"), json!({"id": "v"}))
            .ok();
        api.post(
            &format!("/v1/catalogs/{catalog}/feedback"),
            click("ann", "v"),
        )
        .ok();
    }
    assert_eq!(
        api.get("/v1/viewers/ann").ok()["catalogs"]
            .as_array()
            .unwrap()
            .len(),
        32
    );
    assert_eq!(api.redis.command::<usize>(&["HLEN", "ft:f:{ann}"]), 65);
}

#[test]
fn a_crowd_that_keeps_the_server_busy_pages_through_a_learned_catalog_without_repeats() {
    let api = with_items(60);
    send(&api, [click("ann", "v1")]);
    std::thread::scope(|scope| {
        for viewer in 0..48 {
            let api = &api;
            scope.spawn(move || {
                let pages = (0..6).flat_map(|_| page(api, &format!("viewer={viewer}&k=10")));
                assert_eq!(std::collections::BTreeSet::from_iter(pages).len(), 60);
            });
        }
    });
}
