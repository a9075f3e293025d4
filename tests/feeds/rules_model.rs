//! All the rules at once, through random histories on two instances, against a plain model.

use std::collections::{BTreeMap, BTreeSet};

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::Api;
use crate::*;

#[derive(Clone, Debug)]
struct Video {
    score: f64,
    categories: BTreeSet<u32>,
    channel: Option<u32>,
    regions: BTreeSet<u32>,
    seconds: u32,
    published: Option<f64>,
    expires: Option<f64>,
}

#[derive(Default)]
struct Viewer {
    hidden: BTreeSet<String>,
    muted_channels: BTreeSet<u32>,
    /// In order of their last serving.
    served: Vec<String>,
}

#[derive(Debug)]
struct Request {
    k: usize,
    region: Option<u32>,
    not_channel: Option<u32>,
    most_seconds: Option<u32>,
    newer_than: Option<f64>,
    per_channel: Option<usize>,
    per_category: Option<usize>,
    pins: BTreeMap<usize, String>,
    excluded: String,
    recycle: bool,
    record: bool,
}

struct Model {
    rng: Xoshiro256PlusPlus,
    ids: usize,
    videos: BTreeMap<String, Video>,
    blocks: BTreeSet<String>,
    viewers: [Viewer; 3],
}

impl Model {
    fn id(&mut self) -> String {
        format!("v{}", self.rng.random_range(0..self.ids))
    }

    fn maybe(&mut self, below: u32) -> Option<u32> {
        self.rng
            .random_bool(0.4)
            .then(|| self.rng.random_range(0..below))
    }

    fn new_video(&mut self, id: String, now: f64) -> Value {
        let published = self
            .maybe(600)
            .map(|seconds| now + f64::from(seconds) - 450.0);
        let video = Video {
            score: *[0.0, 1e-9, 1.0, 1.0, 7.0, 1e9]
                .choose(&mut self.rng)
                .unwrap(),
            categories: (0..4).filter_map(|_| self.maybe(6)).collect(),
            channel: self.maybe(5).or(self.maybe(40)),
            regions: (0..5).filter_map(|_| self.maybe(3)).collect(),
            seconds: self.rng.random_range(0..100),
            published,
            expires: self
                .maybe(2_000)
                .map(|seconds| published.unwrap_or(now) + f64::from(seconds)),
        };
        let json = json!({
            "id": id, "score": video.score, "categories": video.categories,
            "attributes": {"channel": video.channel, "region": video.regions, "seconds": video.seconds},
            "published": video.published, "expires": video.expires,
        });
        self.videos.insert(id, video);
        json
    }

    fn change_something(&mut self, api: &Http, now: f64) {
        let (id, who, channel) = (
            self.id(),
            self.rng.random_range(0..3),
            self.rng.random_range(0..5),
        );
        let attribute = json!({"channel": channel});
        match self.rng.random_range(0..12) {
            0 | 1 => drop(
                api.post("/v1/catalogs/c/items", self.new_video(id, now))
                    .ok(),
            ),
            2 if self.videos.remove(&id).is_some() => {
                drop(api.delete(&format!("/v1/catalogs/c/items/{id}")).ok())
            }
            3 if self.blocks.insert(id.clone()) => {
                drop(api.put(&format!("/v1/catalogs/c/blocks/{id}"), "").ok())
            }
            4 if !self.blocks.is_empty() => {
                let id = self.blocks.pop_first().unwrap();
                api.delete(&format!("/v1/catalogs/c/blocks/{id}")).ok();
            }
            5 if self.viewers[who].muted_channels.insert(channel) => {
                send(
                    api,
                    [json!({"viewer": who, "kind": "mute", "attribute": attribute})],
                );
            }
            6 if self.viewers[who].muted_channels.remove(&channel) => {
                send(
                    api,
                    [json!({"viewer": who, "kind": "unmute", "attribute": attribute})],
                );
            }
            7 if self.rng.random_bool(0.5) => {
                api.delete(&format!("/v1/viewers/{who}")).ok();
                self.viewers[who] = Viewer::default();
            }
            choice => {
                let kind = if choice == 8 { "dislike" } else { "click" };
                send(
                    api,
                    [json!({"viewer": who, "item": id, "kind": kind, "segment": "s"})],
                );
                self.viewers[who].hidden.insert(id);
            }
        }
    }

    fn request(&mut self, who: usize) -> (Request, Value) {
        let k = self.rng.random_range(1..=self.ids / 5);
        let pinned: BTreeSet<String> = (0..self.rng.random_range(0..4))
            .map(|_| self.id())
            .collect();
        let request = Request {
            k,
            region: self.maybe(2),
            not_channel: self.maybe(1),
            most_seconds: self.maybe(1).map(|_| 60),
            newer_than: self.maybe(3).filter(|choice| *choice == 0).map(|_| 400.0),
            per_channel: self.maybe(3).map(|most| most as usize + 1),
            per_category: self.maybe(9).map(|most| most as usize + 1),
            pins: pinned
                .into_iter()
                .map(|id| (self.rng.random_range(1..=k), id))
                .collect(),
            excluded: self.id(),
            recycle: self.rng.random_bool(0.3),
            record: self.rng.random_bool(0.7),
        };
        let mut body = json!({
            "viewer": who, "k": k, "seen_for": "1d", "exclude": request.excluded,
            "recycle": request.recycle, "record": request.record, "newer_than": request.newer_than,
            "filter": {
                "region": request.region,
                "channel": request.not_channel.map(|channel| json!({"not": channel})),
                "seconds": request.most_seconds.map(|most| json!({"max": most})),
            },
            "max_per": request.per_channel.map(|most| json!({"channel": most})),
            "max_per_category": request.per_category,
            "pin": Value::from_iter(request.pins.iter().map(|(slot, id)| json!({"id": id, "slot": slot}))),
            "order": self.maybe(1).map(|_| "top"), "explore": self.maybe(1).map(|_| 0.3),
            "focus": self.maybe(2).map(|choice| choice * 30), "seed": self.maybe(99),
        });
        match self.rng.random_range(0..4) {
            0 => body["distribution"] = "none".into(),
            1 => body["segment"] = "s".into(),
            _ => {}
        }
        (request, body)
    }

    /// Whether an item could be on the page, if it had not been seen.
    fn qualifies(&self, id: &str, request: &Request, viewer: &Viewer, now: f64) -> bool {
        self.videos.get(id).is_some_and(|video| {
            video.score > 0.0
                && !self.blocks.contains(id)
                && !viewer.hidden.contains(id)
                && id != request.excluded
                && video.published.is_none_or(|time| time <= now)
                && video.expires.is_none_or(|time| now < time)
                && request
                    .newer_than
                    .is_none_or(|age| video.published.is_some_and(|time| now - time <= age))
                && request
                    .region
                    .is_none_or(|region| video.regions.contains(&region))
                && request
                    .not_channel
                    .is_none_or(|channel| video.channel != Some(channel))
                && request
                    .most_seconds
                    .is_none_or(|most| video.seconds <= most)
                && video
                    .channel
                    .is_none_or(|channel| !viewer.muted_channels.contains(&channel))
        })
    }

    /// Whether the caps allow an item beside some others.
    fn fits(&self, id: &str, others: &[String], request: &Request) -> bool {
        let video = &self.videos[id];
        let count = |same: &dyn Fn(&Video) -> bool| {
            others
                .iter()
                .filter(|other| same(&self.videos[*other]))
                .count()
        };
        let by_category = if video.categories.is_empty() {
            count(&|other| other.categories.is_empty())
        } else {
            video
                .categories
                .iter()
                .map(|c| count(&|other| other.categories.contains(c)))
                .max()
                .unwrap()
        };
        request.per_category.is_none_or(|most| by_category < most)
            && request.per_channel.is_none_or(|most| {
                video.channel.is_none() || count(&|other| other.channel == video.channel) < most
            })
    }

    /// Gives whether the page was full, and how many of its items were pinned and recycled.
    fn check(&self, feed: &Value, request: &Request, viewer: &Viewer, now: f64) -> [usize; 3] {
        let page = feed_ids(feed);
        let is_fresh =
            |id: &String| self.qualifies(id, request, viewer, now) && !viewer.served.contains(id);
        for (place, id) in page.iter().enumerate() {
            assert!(
                self.qualifies(id, request, viewer, now),
                "{id} does not qualify"
            );
            assert!(
                !page[..place].contains(id) && self.fits(id, &page[..place], request),
                "{id} does not fit"
            );
        }
        let mut pinned = Vec::new();
        for (slot, id) in &request.pins {
            if is_fresh(id) && self.fits(id, &pinned, request) {
                pinned.push(id.clone());
                let place = page
                    .iter()
                    .position(|other| other == id)
                    .expect("a pin is missing");
                assert!(
                    place + 1 == *slot
                        || place + 1 < *slot
                            && page[place..]
                                .iter()
                                .all(|id| request.pins.values().any(|pin| pin == id))
                );
            }
        }
        let (fresh, recycled): (Vec<String>, Vec<String>) =
            page.iter().cloned().partition(is_fresh);
        let unused: Vec<_> = self
            .videos
            .keys()
            .filter(|id| is_fresh(id) && !page.contains(id))
            .collect();
        assert_eq!(feed["remaining"], unused.len());
        assert!(page.len() <= request.k);
        if fresh.len() < request.k {
            assert!(
                unused.iter().all(|id| !self.fits(id, &fresh, request)),
                "the page could be fuller"
            );
        }
        let mut wanted = fresh.clone();
        for id in viewer.served.iter().filter(|_| request.recycle) {
            if wanted.len() < request.k
                && self.qualifies(id, request, viewer, now)
                && self.fits(id, &wanted, request)
            {
                wanted.push(id.clone());
            }
        }
        assert_eq!(recycled, wanted[fresh.len()..]);
        [
            usize::from(page.len() == request.k),
            pinned.len(),
            recycled.len(),
        ]
    }
}

fn run(seed: u64, ids: usize, feeds: usize) {
    let api = Api::start();
    let instances = [(*api).clone(), api.another()];
    let mut model = Model {
        rng: Xoshiro256PlusPlus::seed_from_u64(seed),
        ids,
        videos: BTreeMap::new(),
        blocks: BTreeSet::new(),
        viewers: Default::default(),
    };
    let videos: Vec<_> = (0..ids * 9 / 10)
        .map(|n| model.new_video(format!("v{n}"), api.clock.now()))
        .collect();
    load(&api, videos);
    let mut met = [0; 3];
    for step in 0..feeds {
        for _ in 0..2 {
            let instance = instances.choose(&mut model.rng).unwrap();
            model.change_something(instance, api.clock.now());
        }
        // Within a second, every instance knows of a change.
        api.clock.advance(1.0);
        let who = model.rng.random_range(0..3);
        let (request, body) = model.request(who);
        let feed = instances
            .choose(&mut model.rng)
            .unwrap()
            .post(FEED, &body)
            .ok();
        println!("step {step}: {body}");
        let found = model.check(&feed, &request, &model.viewers[who], api.clock.now());
        met = std::array::from_fn(|kind| met[kind] + found[kind]);
        if request.record {
            let (page, served) = (feed_ids(&feed), &mut model.viewers[who].served);
            served.retain(|id| !page.contains(id));
            served.extend(page);
        }
    }
    let [full, pinned, recycled] = met;
    assert!(
        0 < full && full < feeds && pinned > 0 && recycled > 0,
        "the run met too little: {met:?}"
    );
}

#[test]
fn the_rules_hold_together_in_a_small_catalog() {
    run(1, 80, 400);
}

/// This one keeps a change log, so its views are corrected and not made again.
#[test]
fn the_rules_hold_together_in_a_catalog_that_is_followed_by_its_changes() {
    run(2, 1_200, 120);
}
