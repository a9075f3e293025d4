//! The record of what a viewer was served: its bounds, its copies on instances, and its migration.

use std::collections::BTreeSet;

use serde_json::json;

use crate::large_catalogs::strict_redis;
use crate::support::{Api, Http, START, feed_ids};

const KEY: &str = "ft:v:{ann}";

fn load(api: &Api, name: &str, ids: impl Iterator<Item = String>) {
    let item = |(rank, id)| json!({"id": id, "score": 1e6 / (1 + rank) as f64}).to_string();
    let items: String = ids.enumerate().map(item).collect();
    api.put(&format!("/v1/catalogs/{name}"), items).ok();
}

fn numbers(count: usize) -> impl Iterator<Item = String> {
    (0..count).map(|id| id.to_string())
}

/// The ids of a page for the viewer, and its `remaining`.
fn page(instance: &Http, catalog: &str, query: &str) -> (Vec<String>, u64) {
    let path = format!("/v1/catalogs/{catalog}/feed?viewer=ann&{query}");
    let feed = instance.get(&path).ok();
    (feed_ids(&feed), feed["remaining"].as_u64().unwrap())
}

fn members(api: &Api) -> usize {
    api.redis.command(&["ZCARD", KEY])
}

#[test]
fn a_heavy_viewers_page_moves_no_more_bytes_than_a_new_viewers() {
    let api = Api::start();
    load(&api, "c", numbers(11_000));
    page(&api, "c", "k=10000");
    api.redis.run("CONFIG RESETSTAT");
    assert_eq!(page(&api, "c", "").1, 976);
    let sent: usize = api.redis.info("total_net_output_bytes").parse().unwrap();
    assert!(sent < 3_000, "Redis sent {sent} bytes");
}

#[test]
fn pages_never_repeat_when_instances_race_to_the_end_of_a_catalog() {
    let api = Api::start();
    let instances = [(*api).clone(), api.another(), api.another()];
    load(&api, "c", numbers(6_000));
    let pages: Vec<Vec<String>> = std::thread::scope(|scope| {
        let tabs = instances.iter().cycle().take(9).map(|instance| {
            let pages = std::iter::repeat_with(|| page(instance, "c", "k=20").0);
            scope.spawn(move || pages.take_while(|ids| !ids.is_empty()).collect::<Vec<_>>())
        });
        let tabs: Vec<_> = tabs.collect();
        tabs.into_iter()
            .flat_map(|tab| tab.join().unwrap())
            .collect()
    });
    let served = pages.concat();
    assert_eq!(
        (served.len(), BTreeSet::from_iter(&served).len()),
        (6_000, 6_000)
    );
    // Only a page that was under way when the items ran out can be short.
    assert!(pages.iter().filter(|ids| ids.len() < 20).count() <= instances.len());
}

#[test]
fn an_instance_notices_that_the_record_was_erased_or_rewritten_elsewhere() {
    let api = Api::start();
    let other = api.another();
    load(&api, "c", numbers(4));
    assert_eq!(page(&other, "c", "").0.len(), 4);
    api.delete("/v1/viewers/ann").ok();
    assert_eq!(page(&other, "c", "exclude=0&exclude=1").0.len(), 2);

    // The record grows back to the length that the other instance knows, with other items.
    api.delete("/v1/viewers/ann").ok();
    page(&api, "c", "exclude=2&exclude=3");
    let ids = BTreeSet::from_iter(page(&other, "c", "").0);
    assert_eq!(ids, ["2", "3"].map(String::from).into());
}

#[test]
fn the_record_has_few_members_and_drops_what_is_too_old() {
    let api = Api::start();
    load(&api, "c", numbers(1_000));
    for _ in 0..240 {
        page(&api, "c", "k=1");
    }
    assert_eq!(members(&api), 1 + 10);
    assert_eq!(page(&api.another(), "c", "k=1").1, 1_000 - 241);
    api.clock.advance(3_600.0);
    assert_eq!((page(&api, "c", "k=1").1, members(&api)), (999, 1 + 1));
}

#[test]
fn the_latest_hundred_thousand_items_count_over_all_catalogs() {
    let api = Api::start();
    load(&api, "first", numbers(10));
    load(&api, "c", numbers(99_996));
    let (earliest, _) = page(&api, "first", "");
    for _ in 0..10 {
        page(&api, "c", "k=10000");
    }
    api.redis.run("COPY ft:v:{ann} saved");
    for instance in [&*api, &api.another()] {
        let forgotten = BTreeSet::from_iter(page(instance, "first", "").0);
        assert_eq!(forgotten, earliest[..6].iter().cloned().collect());
        api.redis.run("COPY saved ft:v:{ann} REPLACE");
    }
}

#[test]
fn no_call_carries_much_however_long_the_ids_are() {
    let api = Api::start_with(strict_redis(), |config| config, Default::default());
    load(&api, "c", (0..6_000).map(|id| format!("{id:0512}")));
    let (first, remaining) = page(&api, "c", "k=5000");
    let (second, _) = page(&api.another(), "c", "k=5000");
    assert_eq!(
        (first.len(), remaining, second.len()),
        (5_000, 1_000, 1_000)
    );
    assert_eq!(BTreeSet::from_iter([first, second].concat()).len(), 6_000);
}

#[test]
fn a_record_of_format_1_is_migrated_in_steps_by_whoever_touches_it() {
    let api = Api::start();
    load(&api, "c", numbers(3_000));
    load(&api, "d", numbers(1_000));
    // Ten items were served each second, the latest 2 seconds ago. Each third is from `d`.
    let mut words = [&b"ZADD"[..], KEY.as_bytes(), b"-86400", b"\xff\x01"]
        .map(Vec::from)
        .to_vec();
    for id in 0..3_000 {
        let catalog = if id % 3 == 0 { b"d\xff" } else { b"c\xff" };
        words.push((START - 2.0 - f64::from(id / 10)).to_string().into());
        words.push([catalog, id.to_string().as_bytes()].concat());
    }
    api.redis.command::<()>(&words);
    api.redis.run("EXPIRE ft:v:{ann} 86400");

    let instances = [api.another(), api.another()];
    let pages = std::thread::scope(|scope| {
        let tabs = (instances.each_ref()).map(|one| scope.spawn(|| page(one, "c", "k=500").0));
        tabs.map(|tab| tab.join().unwrap())
    });
    let unseen: BTreeSet<String> = numbers(3_000).step_by(3).collect();
    assert_eq!(BTreeSet::from_iter(pages.concat()), unseen);
    // The times came through: ids under 300 were served in the last 32 seconds.
    assert_eq!(page(&api, "d", "k=1&seen_for=32s").1, 1_000 - 100 - 1);
    assert!(members(&api) < 200);
    assert!(api.redis.command::<i64>(&["TTL", KEY]) > 80_000);
}

#[test]
fn members_in_the_reserved_range_are_left_alone_until_the_viewer_is_erased() {
    let api = Api::start();
    load(&api, "c", numbers(100));
    page(&api, "c", "");
    api.redis.run("ZADD ft:v:{ann} 1125899906842624 later");
    assert_eq!(page(&api.another(), "c", "").1, 52);
    api.clock.advance(3_600.0);
    assert_eq!((page(&api, "c", "").1, members(&api)), (76, 3));
    api.delete("/v1/viewers/ann").ok();
    assert_eq!(members(&api), 0);
}
