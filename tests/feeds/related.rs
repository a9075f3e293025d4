//! Related items.

use serde_json::json;

use crate::support::{Api, START};
use crate::*;

#[test]
fn related_items_are_what_people_went_on_to_and_the_rest_only_fills_the_page() {
    let api = with_items(10);
    send(
        &api,
        ["v1", "v2", "v3", "v4"].map(|item| click("ann", item)),
    );
    send(&api, [json!({"item": "v9", "by": 1e4})]);
    assert_eq!(
        page(&api, "related_to=v2&order=top&k=4"),
        ["v3", "v4", "v1", "v9"]
    );
    assert_eq!(sorted_page(&api, "related_to=v2&k=3"), ["v1", "v3", "v4"]);
    assert!(!page(&api, "related_to=v2").contains(&"v2".into()));
    assert_eq!(warnings(&api, "related_to=v7"), ["no_related_items"]);
    let related = learned(&api, "v2")["related"].clone();
    assert_eq!(related[1]["id"], "v4");
    assert_close(&related[1]["count"], 0.8);
}

#[test]
fn a_list_that_another_instance_has_cached_is_read_again_once_it_has_changed() {
    let api = with_items(10);
    let other = api.another();
    send(&api, [click("a", "v1"), click("a", "v2")]);
    assert_eq!(page(&other, "related_to=v1&order=top&k=1"), ["v2"]);
    send(
        &api,
        [
            click("b", "v1"),
            click("b", "v3"),
            click("c", "v1"),
            click("c", "v3"),
        ],
    );
    api.clock.advance(1.1);
    assert_eq!(page(&other, "related_to=v1&order=top&k=1"), ["v3"]);
}

#[test]
fn a_full_list_stays_bounded_and_lets_a_late_favourite_in() {
    let api = with_items(300);
    let pair =
        |viewer: usize, next: usize| [click(viewer, "v0"), click(viewer, format!("v{next}"))];
    send(
        &api,
        (0..600).flat_map(|viewer| pair(viewer, 1 + viewer % 200)),
    );
    send(
        &api,
        (600..660).flat_map(|viewer| {
            pair(
                viewer,
                if viewer % 2 == 0 {
                    299
                } else {
                    1 + viewer % 200
                },
            )
        }),
    );
    let related = learned(&api, "v0")["related"].clone();
    assert_eq!(related.as_array().unwrap().len(), 64);
    assert_eq!(related[0]["id"], "v299");
    assert_close(&related[0]["count"], 30.0);
}

#[test]
fn related_items_come_first_whatever_the_focus_and_their_age() {
    let api = Api::start();
    let item = |n: usize| json!({"id": format!("v{n}"), "published": START - if n < 2 { 90.0 * DAY } else { 0.0 }});
    load(&api, (0..50).map(item));
    send(&api, [click("ann", "v0"), click("ann", "v1")]);
    for query in ["order=top&age_half_life=1d", "focus=0"] {
        assert_eq!(page(&api, &format!("related_to=v0&k=3&{query}"))[0], "v1");
    }
}

#[test]
fn a_viewer_who_keeps_returning_to_two_items_links_them_once() {
    let api = with_items(2);
    api.put(
        "/v1/catalogs/c/policy",
        json!({"half_life": "1h", "related_half_life": "never"}),
    )
    .ok();
    for _ in 0..5 {
        send(&api, [click("ann", "v0"), click("ann", "v1")]);
        api.clock.advance(3_600.0);
    }
    assert_close(&learned(&api, "v0")["related"][0]["count"], 1.0);
}
