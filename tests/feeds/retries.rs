//! Feedback and feeds that are sent again with their `Idempotency-Key`, and concurrent feedback.

use serde_json::{Value, json};

use crate::support::proxy::{Mishap, Proxy};
use crate::support::{Api, Redis};
use crate::*;

/// Clicks of five viewers and of nobody, with repeats, over several rounds.
fn events() -> Value {
    let event = |n: usize| match n % 11 {
        _ if n == 70 => click(0, "unlisted"),
        0 => json!({"item": format!("v{}", n % 7), "segment": "s"}),
        1 => json!({"viewer": n % 5, "item": format!("v{}", n % 20), "kind": "dislike"}),
        _ => json!({"viewer": n % 5, "item": format!("v{}", n * n % 19), "segment": "s"}),
    };
    (0..100).map(event).collect()
}

fn all_that_is_known(api: &Http) -> Vec<Value> {
    let items = (0..20).map(|n| learned(api, &format!("v{n}")));
    let viewers = (0..5).map(|n| api.get(&format!("/v1/viewers/{n}")).ok());
    // A retry may train the ranker again, so the counts of the segment and the categories are read as stored.
    let export = api.get("/v1/export").text;
    let lines = export.lines().map(|line| line.parse::<Value>().unwrap());
    let mut lists: Vec<_> = lines
        .filter_map(|line| line["part"]["lists"].as_array().cloned())
        .flatten()
        .collect();
    lists.sort_by_key(|list| list["of"].to_string());
    items.chain(viewers).chain(lists).collect()
}

fn catalog_on(redis: Redis) -> Api {
    let api = Api::start_with(redis, |config| config, Default::default());
    load(
        &api,
        (0..20).map(|n| json!({"id": format!("v{n}"), "category": n % 3})),
    );
    api
}

#[test]
fn feedback_that_is_sent_again_counts_once_and_its_key_takes_no_other() {
    let api = catalog_on(Redis::start());
    assert_eq!(
        api.with("Idempotency-Key", "k")
            .post(FEEDBACK, events())
            .ok(),
        json!({"accepted": 100})
    );
    let once = all_that_is_known(&api);
    let again = api.another().with("Idempotency-Key", "\"k\"");
    assert_eq!(
        again.post(FEEDBACK, events()).ok(),
        json!({"accepted": 100, "repeated": 100})
    );
    again
        .post(FEEDBACK, click("zed", "v1"))
        .refused(409, "idempotency_conflict", "other events");
    assert_eq!(all_that_is_known(&api), once);
    api.get("/v1/viewers/zed").refused(404, "not_found", "zed");
}

#[test]
fn feedback_that_is_cut_off_at_any_step_is_completed_by_its_retry() {
    let clean = catalog_on(Redis::start());
    clean.post(FEEDBACK, events()).ok();
    // These are in the claim of the key, the reading of a profile, its writing in the third round,
    // and the counting in the catalog.
    for step in ["ft:i:", "ft:f:{3}", "unlisted", ":rising"] {
        for mishap in [Mishap::LoseReply, Mishap::LoseCommand] {
            let api = catalog_on(Redis::on_port(&[]));
            let proxy = Proxy::to(&api.redis);
            let instance = api.instance_at(&proxy.url()).with("Idempotency-Key", "k");
            page(&instance, "record=false");
            for _ in 0..3 {
                proxy.plan(mishap, step, 1);
                instance.post(FEEDBACK, events());
            }
            assert!(proxy.struck() > 0, "{step}");
            proxy.mend();
            instance.post(FEEDBACK, events()).ok();
            assert_eq!(all_that_is_known(&api), all_that_is_known(&clean), "{step}");
        }
    }
}

#[test]
fn one_viewers_clicks_through_two_instances_at_once_all_count_once() {
    let api = with_items(40);
    let instances = [(*api).clone(), api.another()];
    std::thread::scope(|scope| {
        for thread in 0..8 {
            let instance = &instances[thread % 2];
            scope.spawn(move || {
                (0..40).for_each(|n| {
                    send(
                        instance,
                        [click("ann", format!("v{}", (n + 5 * thread) % 40))],
                    )
                })
            });
        }
    });
    let viewer = api.get("/v1/viewers/ann").ok();
    assert_eq!(
        viewer["catalogs"][0]["clicked"].as_array().unwrap().len(),
        40
    );
    (0..40).for_each(|n| assert_close(&learned(&api, &format!("v{n}"))["clicks"], 1.0));
}

#[test]
fn a_feed_that_is_asked_for_again_is_the_same_page_recorded_once() {
    for has_feedback in [false, true] {
        let api = with_items(100);
        let other = api.another();
        let mut query = format!("{FEED}?viewer=ann&k=10");
        if has_feedback {
            send(&api, [click("bob", "v1")]);
            query += "&explain=true&pin=v5:2";
        }
        let first = api.with("Idempotency-Key", "k").get(&query).ok();
        let second = api.with("Idempotency-Key", "next").get(&query).ok();
        assert!(
            feed_ids(&second)
                .iter()
                .all(|id| !feed_ids(&first).contains(id))
        );
        for instance in [&*api, &other] {
            assert_eq!(
                instance.with("Idempotency-Key", "k").get(&query).ok(),
                first
            );
        }
        assert_eq!(page(&api, "viewer=ann&k=100").len(), 80);
        assert_eq!(other.with("Idempotency-Key", "k").get(&query).ok(), first);

        api.put(
            &format!("/v1/catalogs/c/blocks/{}", feed_ids(&first)[0]),
            "",
        )
        .ok();
        assert_eq!(
            feed_ids(&api.with("Idempotency-Key", "k").get(&query).ok()),
            feed_ids(&first)[1..]
        );
        api.clock.advance(601.0);
        assert_eq!(
            feed_ids(&api.with("Idempotency-Key", "k").get(&query).ok()),
            [""; 0]
        );
    }
}

#[test]
fn concurrent_repeats_of_a_feed_all_get_one_page() {
    let api = with_items(300);
    let instances =
        [(*api).clone(), api.another()].map(|instance| instance.with("Idempotency-Key", "k"));
    let pages: Vec<_> = std::thread::scope(|scope| {
        let asking = [0, 1, 0, 1, 0, 1].map(|which| {
            scope.spawn({
                let instance = &instances[which];
                move || page(instance, "viewer=ann")
            })
        });
        asking
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    assert!(pages.iter().all(|page| *page == pages[0]));
    assert_eq!(page(&api, "viewer=ann&k=300").len(), 276);
}

#[test]
fn a_feed_with_no_viewer_or_no_record_is_the_same_page_too() {
    let api = with_items(100);
    let [here, there] =
        [(*api).clone(), api.another()].map(|instance| instance.with("Idempotency-Key", "k"));
    let queries = ["", "viewer=ann&record=false"];
    let first = queries.map(|query| page(&here, query));
    send(&api, [json!({"item": "v1", "by": 99})]);
    assert_eq!(queries.map(|query| page(&there, query)), first);
    assert!(api.redis.keys().iter().all(|key| !key.contains("ann")));
    assert_ne!(page(&api.with("Idempotency-Key", "other"), ""), first[0]);
    assert_eq!(page(&here, "k=3").len(), 3);

    let expiring = json!({"expires": api.clock.now() + 5.0});
    api.send(
        "PATCH",
        &format!("/v1/catalogs/c/items/{}", first[0][0]),
        expiring,
    )
    .ok();
    api.clock.advance(5.0);
    assert_eq!(page(&here, ""), first[0][1..]);
}
