//! Making one viewer of two.

use serde_json::json;

use crate::support::proxy::{Mishap, Proxy};
use crate::support::{Api, Redis};
use crate::*;

#[test]
fn a_visitor_who_logs_in_keeps_their_history_and_nothing_counts_twice() {
    let api = Api::start();
    load(
        &api,
        (0..9).map(
            |n| json!({"id": format!("v{n}"), "category": "music", "attributes": {"channel": n}}),
        ),
    );
    send(&api, [click("ann", "v0"), click("ann", "v1")]);
    api.clock.advance(60.0);
    page(&api, "viewer=anon&among=v5&among=v6&variant=a");
    send(
        &api,
        [
            click("anon", "v1"),
            click("anon", "v2"),
            json!({"viewer": "anon", "item": "v3", "kind": "dislike"}),
            json!({"viewer": "anon", "kind": "mute", "attribute": {"channel": 4}}),
        ],
    );
    let clicks = learned(&api, "v1")["clicks"].clone();
    let other = api.another();
    page(&other, "viewer=ann&record=false");

    // The second merge is what a retry does after a failure just before the erasure.
    let copy = |from: &str, to: &str| {
        ["f", "v"].map(|kind| {
            api.redis
                .run(&format!("COPY ft:{kind}:{{{from}}} ft:{kind}:{{{to}}}"))
        })
    };
    copy("anon", "spare");
    for (from, merged) in [("anon", true), ("spare", true), ("anon", false)] {
        assert_eq!(
            api.post("/v1/viewers/ann/merge", json!({"from": from}))
                .ok(),
            json!({"merged": merged})
        );
        let held = api.get("/v1/viewers/ann").ok()["catalogs"][0].clone();
        assert_eq!(
            ["clicked", "disliked", "muted", "served"]
                .map(|list| held[list].as_array().unwrap().len()),
            [3, 1, 1, 2]
        );
        assert!((held["taste"][0]["clicks"].as_f64().unwrap() - 3.0).abs() < 1e-3);
    }
    assert_eq!(api.get("/v1/viewers/anon").status, 404);
    assert_eq!(sorted_page(&other, "viewer=ann&record=false"), ["v7", "v8"]);
    assert_eq!(learned(&api, "v1")["clicks"], clicks);

    send(&api, [click("ann", "v2"), click("ann", "v5")]);
    assert_close(&learned(&api, "v2")["clicks"], 1.0);
    assert_eq!(
        api.get("/v1/catalogs/c/stats").ok()["variants"][0]["clicked"],
        1
    );
}

#[test]
fn a_viewer_cannot_be_merged_into_themselves() {
    let api = with_items(3);
    send(&api, [click("ann", "v0")]);
    for (body, cause) in [
        (json!({"from": "ann"}), "themselves"),
        (json!({}), "from"),
        (json!({"from": ""}), "empty"),
    ] {
        api.post("/v1/viewers/ann/merge", body)
            .refused(400, "invalid_input", cause);
    }
    api.get("/v1/viewers/ann").ok();
}

#[test]
fn a_click_that_comes_during_a_merge_is_merged_too() {
    let api = Api::start_with(Redis::on_port(&[]), |config| config, Default::default());
    load(&api, (0..3).map(|n| json!({"id": format!("v{n}")})));
    send(&api, [click("anon", "v0")]);
    let proxy = Proxy::to(&api.redis);
    let merger = api.instance_at(&proxy.url());
    // By now the visitor has been read.
    proxy.plan(Mishap::Hold, "ft:f:{ann}", 1);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            merger
                .post("/v1/viewers/ann/merge", json!({"from": "anon"}))
                .ok()
        });
        proxy.wait_until_holding();
        send(&api, [click("anon", "v1")]);
        proxy.mend();
    });
    assert_eq!(page(&api, "viewer=ann&record=false"), ["v2"]);
    assert_eq!(api.get("/v1/viewers/anon").status, 404);
}
