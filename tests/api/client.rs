//! The Rust client, against a server whose clock stands still.

use std::io::Cursor;
use std::time::Duration;

use forgettable::client::{Client, ErrorKind, Event};
use forgettable::{CompareOptions, FeedOptions, Item, ListOptions, ReadOptions, http};

use crate::support::http_proxy::{self, Fault};
use crate::support::proxy::{Mishap, Proxy};
use crate::support::world::half_life;
use crate::support::{Api, Redis, START};

fn start() -> (Api, Client) {
    let api = Api::start();
    let client = Client::new(&api.url);
    (api, client)
}

fn expected() -> ReadOptions {
    ReadOptions::new().expected()
}

#[test]
fn distributions_are_counted_read_changed_and_deleted() {
    let (_api, client) = start();
    let name = "a/b c?&%";
    let change = half_life("1m").expire_after(Some(Duration::from_secs(90)));
    let change = change.baseline_half_life(Some("1d".parse().unwrap()));
    let policy = client.set_policy(name, change).unwrap();
    assert_eq!(policy.expire_after, Some(Duration::from_secs(90)));
    assert_eq!(client.policy(name).unwrap(), policy);
    let cleared = client.set_policy(name, half_life("1m").expire_after(None));
    assert_eq!(cleared.unwrap().expire_after, None);

    client.increment(name, "US", 30.0).unwrap();
    let old = Event::new(name, "J+P").by(20.0).at(START - 60.0);
    assert_eq!(client.submit([old]).unwrap().accepted, 1);
    let read = client.read(name, &expected().top(1).bin("J+P")).unwrap();
    assert_eq!(
        (read.as_of, read.count("US"), read.count("J+P").round()),
        (START, 30.0, 10.0)
    );
    let both = client.snapshot(&["none", name], &expected()).unwrap();
    assert_eq!((both[0].bin_count, both[1].bin_count), (0, 2));
    assert_eq!(client.sample(name, 5, Some(1)).unwrap().len(), 2);
    let options = CompareOptions::new().top(1);
    assert_eq!(client.trending(name, &options).unwrap().bins[0].bin, "US");
    assert_eq!(
        client.compare(name, name, &options).unwrap().divergence,
        0.0
    );
    assert_eq!(
        client.list(&ListOptions::new().prefix("a/")).unwrap().names,
        [name]
    );

    client.delete_bin(name, "J+P").unwrap();
    assert_eq!(client.read(name, &expected()).unwrap().bin_count, 1);
    client.delete(name).unwrap();
    let gone = client.delete(name).unwrap_err();
    assert_eq!((gone.status(), gone.code()), (Some(404), Some("not_found")));
}

#[test]
fn catalogs_are_loaded_drawn_from_and_carried_to_another_server() {
    let (_api, client) = start();
    let items = [
        Item::new("v1").category("music"),
        Item::new("v2").category("news"),
    ];
    assert_eq!(client.replace_catalog("c", &items), Ok(2));
    assert_eq!(
        client.update_items("c", &[Item::new("v3").category("music")]),
        Ok(1)
    );
    let infinite = client.update_items("c", &[Item::new("v4").score(f64::INFINITY)]);
    assert_eq!(infinite.unwrap_err().kind(), ErrorKind::InvalidInput);
    client.delete_item("c", "v1").unwrap();

    let options = FeedOptions::new().weights([("music", 1.0)]).viewer("ann");
    let ids = || -> Vec<String> {
        let feed = client.feed("c", &options).unwrap();
        feed.items().map(|item| item.id.clone()).collect()
    };
    assert_eq!((ids(), ids()), (vec!["v3".to_owned()], vec![]));
    assert_eq!(client.forget_viewer("ann"), Ok(true));
    assert_eq!(ids(), ["v3"]);

    let (mut export, (_other_api, other)) = (Vec::new(), start());
    assert_eq!(client.export("", &mut export), Ok(1));
    let cut_short = other.import(Cursor::new(&export[..export.len() - 10]));
    assert_eq!(cut_short.unwrap_err().kind(), ErrorKind::InvalidInput);
    assert!(
        other
            .list_catalogs(&ListOptions::new())
            .unwrap()
            .names
            .is_empty()
    );
    assert_eq!(other.import(Cursor::new(&export)).unwrap().catalogs, 1);
    assert_eq!(
        other.catalog_summary("c").unwrap(),
        client.catalog_summary("c").unwrap()
    );
    assert_eq!(client.replace_catalog("c", &[]), Ok(0));
    client.delete_catalog("c").unwrap();
}

#[test]
fn a_long_stream_goes_in_batches_and_a_failure_says_where_to_go_on() {
    let (_api, client) = start();
    let events =
        |name| (0..25_000).map(move |n| Event::new(name, if n == 12_345 { "" } else { "a" }));

    let error = client.submit(events("strict")).unwrap_err();
    assert_eq!(
        (error.events_done(), error.is_outcome_unknown()),
        (10_000, false)
    );
    assert_eq!(client.read("strict", &expected()).unwrap().z, 10_000.0);

    let receipt = client
        .clone()
        .skip_invalid(true)
        .submit(events("lenient"))
        .unwrap();
    assert_eq!(
        (receipt.accepted, receipt.skipped[0].index),
        (24_999, 12_345)
    );
    assert_eq!(client.read("lenient", &expected()).unwrap().z, 24_999.0);

    for event in [
        Event::new("d", "a").by(f64::NAN),
        Event::new("d", "a").at(f64::INFINITY),
    ] {
        assert!(client.submit([event]).is_err());
    }
}

#[test]
fn a_batch_whose_outcome_is_unknown_is_sent_again_and_counted_once() {
    let redis = Redis::on_port(&[]);
    let proxy = Proxy::to(&redis);
    let through_proxy =
        |_| forgettable::Config::new(proxy.url()).default_policy(half_life("never"));
    let api = Api::start_with(redis, through_proxy, http::Options::new());
    let client = Client::new(&api.url);
    client.increment("d", "first", 1.0).unwrap();

    proxy.plan(Mishap::LoseReply, "lost", 2);
    client.increment("d", "lost", 5.0).unwrap();
    assert_eq!(proxy.struck(), 2);
    assert_eq!(client.read("d", &expected()).unwrap().count("lost"), 5.0);

    proxy.plan(Mishap::LoseReply, "lost", 1);
    let hasty = client.retry_for(Duration::ZERO);
    assert!(
        hasty
            .increment("d", "lost", 5.0)
            .unwrap_err()
            .is_outcome_unknown()
    );
}

#[test]
fn a_swallowed_batch_is_sent_again_even_if_the_timeout_outlasts_retry_for() {
    let (api, direct) = start();
    let proxy = http_proxy::Proxy::start(&api.url, &[Fault::Swallow, Fault::None]);
    let client = Client::new(&proxy.url).retry_for(Duration::from_millis(1));
    client.increment("d", "US", 1.0).unwrap();
    assert_eq!(proxy.posts().len(), 2);
    assert_eq!(direct.read("d", &expected()).unwrap().z, 1.0);
}

#[test]
fn its_debug_form_holds_no_secret() {
    let client = Client::new("http://user:31337@example.test").token("31337");
    let shown = format!("{client:?}");
    assert!(
        shown.contains("example.test") && !shown.contains("31337"),
        "{shown}"
    );
}
