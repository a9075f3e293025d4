//! The calls of the Rust client, and of the service, for feeds that learn.

use forgettable::client::Client;
use forgettable::{FeedOptions, Feedback, Item, ListOptions, Order};
use serde_json::json;

use crate::support::world::half_life;
use crate::support::{Api, START, World};

fn start() -> (Api, Client) {
    let api = Api::start();
    let client = Client::new(&api.url);
    let item = |(id, age): (&str, f64)| Item::new(id).category("music").published(START - age);
    let items = [("a", 30.0), ("b", 20.0), ("c", 10.0)].map(item);
    client.replace_catalog("c", &items).unwrap();
    (api, client)
}

#[test]
fn reports_say_what_feedback_has_taught() {
    let (_api, client) = start();
    let events = [
        Feedback::click("a").viewer("ann").at(START - 5.0),
        Feedback::click("b").viewer("ann"),
        Feedback::mute("ann", "channel", "x"),
    ];
    assert_eq!(client.feedback("c", events).unwrap().accepted, 3);
    client.feed("c", &FeedOptions::new().viewer("ann")).unwrap();

    let related = client.item("c", "a").unwrap().related;
    assert_eq!(
        Vec::from_iter(related.iter().map(|one| (&*one.id, one.count))),
        [("b", 1.0)]
    );
    let [ann] = &client.viewer("ann").unwrap()[..] else {
        panic!("ann is in one catalog")
    };
    let clicked = Vec::from_iter(ann.clicked.iter().map(|click| (&*click.item, click.at)));
    assert_eq!(clicked, [("a", START - 5.0), ("b", START)]);
    assert_eq!(
        (&*ann.muted[0].attribute, &*ann.muted[0].value),
        ("channel", "x")
    );
    assert_eq!((&*ann.catalog, &*ann.served[0].item), ("c", "c"));
    assert_eq!((&*ann.taste[0].category, ann.taste_as_of), ("music", START));
}

#[test]
fn a_changed_time_decides_what_was_published_since() {
    let (_api, client) = start();
    let changed = client.change_item("c", "a", &json!({"published": START - 1.0, "score": 2}));
    assert_eq!(changed.unwrap().item.details().published, Some(START - 1.0));
    let options = FeedOptions::new()
        .order(Order::Top)
        .published_since(START - 15.0);
    let feed = client.feed("c", &options).unwrap();
    assert_eq!(
        Vec::from_iter(feed.items().map(|item| &item.id)),
        ["a", "c"]
    );
}

#[test]
fn a_listing_of_blocks_goes_on_past_a_page_with_no_match() {
    let (_api, client) = start();
    for id in ["a1", "a2", "b1", "b2", "b33"] {
        assert!(client.block("c", id).unwrap());
    }
    let (mut next, mut pages) = (Some(ListOptions::new().matching("b?").limit(2)), Vec::new());
    while let Some(options) = next {
        let page = client.list_blocks("c", &options).unwrap();
        pages.push(page.names.join(" "));
        next = page.cursor.map(|cursor| options.cursor(cursor));
    }
    assert_eq!(pages, ["", "b1 b2", ""]);
}

#[tokio::test]
async fn the_service_changes_an_items_details_in_place() {
    let world = World::new(half_life("1h")).await;
    let items = vec![Item::new("a").expires(START - 1.0)];
    world.replace_catalog("c", items).await.unwrap();
    let offered = async || {
        world
            .feed("c", &FeedOptions::new())
            .await
            .unwrap()
            .items()
            .len()
    };
    assert_eq!(offered().await, 0);
    let renew = |item: &mut Item| {
        item.details_mut().expires = None;
        Ok(())
    };
    world.change_item("c", "a", renew).await.unwrap();
    assert_eq!(offered().await, 1);
}
