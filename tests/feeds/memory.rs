//! What feeds keep in memory: how it is counted, and in which order it is evicted.

use forgettable::http::Options;
use serde_json::json;

use crate::support::{Api, Http, wait_until};
use crate::*;

const MIB: f64 = (1 << 20) as f64;

fn within(api: &Api, mib: usize) -> Http {
    api.instance(|config| config.memory_bytes(mib << 20), Options::new())
}

/// JSON Lines of 1,024 items, which take about this many MiB.
fn items(mib: usize, letter: &str) -> String {
    let data = letter.repeat(mib * 1_024);
    let item = |id| json!({"id": id, "attributes": {"shelf": id % 2}, "data": data});
    (0..1_024).map(|id| format!("{}\n", item(id))).collect()
}

fn filtered_feed(http: &Http, catalog: usize, shelf: usize) {
    let filter = json!({"k": 2, "filter": {"shelf": shelf}});
    http.post(&format!("/v1/catalogs/{catalog}/feed"), filter)
        .ok();
}

/// Whether the catalog had to be loaded for a feed.
fn was_evicted(http: &Http, catalog: usize) -> bool {
    let before = http.metric("catalog_loads_total");
    filtered_feed(http, catalog, 0);
    http.metric("catalog_loads_total") > before
}

fn with_catalogs(count: usize) -> Api {
    let (api, items) = (Api::start(), items(1, "x"));
    for catalog in 0..count {
        api.put(&format!("/v1/catalogs/{catalog}"), &items).ok();
    }
    api
}

#[test]
fn a_view_does_not_keep_its_catalog_outside_the_budget() {
    let api = with_catalogs(12);
    let http = within(&api, 8);
    for catalog in 0..12 {
        filtered_feed(&http, catalog, 0);
        assert!(http.metric("memory_used_bytes") <= 8.0 * MIB);
    }
    assert_eq!(http.metric("memory_refusals_total"), 0.0);
    // The view of the first went with it, and is made again.
    assert!(was_evicted(&http, 0));
    assert_eq!(http.metric("view_builds_total"), 13.0);
}

#[test]
fn an_upload_evicts_only_the_least_recently_used_catalogs() {
    let api = with_catalogs(8);
    let http = within(&api, 16);
    for catalog in [0, 1, 2, 3, 4, 5, 6, 7, 0, 1] {
        filtered_feed(&http, catalog, 0);
    }
    assert_eq!(http.metric("memory_evictions_total"), 0.0);
    // Each catalog takes about 1.5 MiB, and the upload twice its 3 MiB and a little more.
    http.put("/v1/catalogs/new", items(3, "x")).ok();
    for catalog in [0, 1, 7, 6, 5] {
        assert!(!was_evicted(&http, catalog), "{catalog}");
    }
    assert!(was_evicted(&http, 2));
}

#[test]
fn a_crowd_of_cold_feeds_with_viewers_is_answered_within_the_budget() {
    let api = with_catalogs(24);
    for catalog in 0..24 {
        let path = format!("/v1/catalogs/{catalog}/feedback");
        api.post(&path, click(catalog, 1)).ok();
    }
    let http = within(&api, 32);
    std::thread::scope(|threads| {
        for catalog in 0..24 {
            let http = &http;
            let path = format!("/v1/catalogs/{catalog}/feed?viewer={catalog}");
            // A feed that finds the budget full of other feeds in flight is told to try again.
            threads.spawn(move || wait_until(&path, || http.get(&path).status == 200));
        }
    });
    assert!(http.metric("memory_evictions_total") > 0.0);
    assert!(http.metric("memory_used_bytes") <= 32.0 * MIB);
    for catalog in 0..24 {
        http.put(&format!("/v1/catalogs/{catalog}"), json!({"id": 1}))
            .ok();
        filtered_feed(&http, catalog, 0);
    }
    wait_until("the replaced catalogs are freed", || {
        http.metric("memory_used_bytes") < 2.0 * MIB
    });
}

#[test]
fn the_old_items_that_an_idle_view_keeps_are_counted_until_it_lets_go() {
    let api = with_catalogs(1);
    filtered_feed(&api, 0, 0);
    let one_copy = api.metric("memory_used_bytes");
    api.post("/v1/catalogs/0/items", items(1, "y")).ok();
    api.get("/v1/catalogs/0/feed").ok();
    assert_eq!(api.metric("catalog_loads_total"), 1.0);
    assert!(api.metric("memory_used_bytes") > one_copy + MIB);
    wait_until("the view has a new base", || {
        filtered_feed(&api, 0, 0);
        api.metric("memory_used_bytes") < one_copy + MIB / 2.0
    });
}

#[test]
fn a_catalog_that_is_far_larger_in_memory_than_in_redis_is_refused() {
    let api = Api::start();
    let values = Vec::from_iter(0..500);
    let with_values = |id| json!({"id": id, "attributes": {"n": values}});
    let with_categories =
        |id| json!({"id": id, "categories": Vec::from_iter(id * 32..id * 32 + 32)});
    let catalogs = [
        Vec::from_iter((0..400).map(with_values)),
        Vec::from_iter((0..400).map(with_categories)),
    ];
    for items in catalogs {
        load(&api, items);
        let http = within(&api, 4);
        http.get(FEED).refused(413, "too_large", "--memory-mib");
        assert_eq!(http.metric("memory_used_bytes"), 0.0);
    }
}

#[test]
fn what_a_viewer_was_served_is_counted_with_its_index() {
    let api = with_items(6_000);
    page(&api, "k=1");
    let before = api.metric("memory_cached_bytes");
    page(&api, "viewer=ann&k=5000");
    let with_log = api.metric("memory_cached_bytes");
    assert!(with_log - before >= 5_000.0 * 16.0);
    page(&api, "viewer=ann&k=1");
    assert!(api.metric("memory_cached_bytes") - with_log >= 5_000.0 * 16.0);
    api.delete("/v1/viewers/ann").ok();
    assert_eq!(api.metric("memory_cached_bytes"), before);
}
