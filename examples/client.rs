//! A tour of the client, against a running server. The data is synthetic.
//!
//!     cargo run --example client -- http://127.0.0.1:8080

use std::time::Duration;

use forgettable::client::{Client, CounterOptions, Event};
use forgettable::{FeedOptions, Feedback, Item, MatchOptions, ReadOptions};

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn main() -> Outcome {
    let url = std::env::args().nth(1);
    tour(url.as_deref().unwrap_or("http://127.0.0.1:8080"))
}

pub fn tour(url: &str) -> Outcome {
    let client = Client::new(url);
    client.submit(["US", "JP", "US"].map(|country| Event::new("example:country", country)))?;
    let top = client.read("example:country", &ReadOptions::new().top(10))?;
    assert_eq!(top.bins[0].bin, "US");

    let error = client.policy("example:none").unwrap_err();
    assert_eq!(error.code(), Some("not_found"));

    count_in_the_background(&client)?;
    clean_up(&client)
}

fn count_in_the_background(client: &Client) -> Outcome {
    let options = CounterOptions::new().on_drop(|dropped| {
        eprintln!("lost {} events: {}", dropped.events.len(), dropped.message);
    });
    let counter = client.counter(options)?;
    counter.increment("example:category", "music", 1.0);
    counter.add(Event::new("example:category", "news").actor("ann"));
    assert!(counter.flush(Duration::from_secs(60)));
    assert_eq!(counter.totals().accepted, 2);

    let videos = [("song", "music"), ("vote", "news")];
    let videos = videos.map(|(id, category)| Item::new(id).category(category));
    client.replace_catalog("example:videos", &videos)?;
    let click = Feedback::click("song").viewer("example:ann");
    counter.feedback("example:videos", click);
    assert_eq!(counter.close().dropped, 0);
    let feed = client.feed("example:videos", &FeedOptions::new().viewer("example:ann"))?;
    assert!(feed.items().map(|item| &item.id).eq(["vote"]));
    Ok(())
}

fn clean_up(client: &Client) -> Outcome {
    let mut next = Some(MatchOptions::new("example:*"));
    while let Some(options) = next {
        let page = client.delete_matching(&options)?;
        println!("deleted {}", page.matched);
        next = page.cursor.map(|cursor| options.cursor(cursor));
    }
    client.forget_viewer("example:ann")?;
    Ok(client.delete_catalog("example:videos")?)
}
