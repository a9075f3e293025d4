//! A watch with eight days of history takes at most twice what one with a day took in 0.1.0.
//!
//! A size is the MEMORY USAGE of the watch's key, averaged over the last 32 hours of ten days, in
//! which pages of every length come and go. `--nocapture` shows the figures.

use crate::common::*;
use crate::support::{Redis, START, World};

const HOUR: f64 = 3_600.0;
const END: f64 = START + 10.0 * DAY;
const SAMPLES: usize = 8;
const DAILY_EVENTS: [f64; 4] = [5.0, 100.0, 2_000.0, 1_000_000.0];

/// For each step, the sizes in 0.1.0 at each of [`DAILY_EVENTS`], with short names and with long.
/// Its binary was sent the same [`cases`], and measured at the same times once its journals were empty.
const RELEASED: [(f64, [[usize; 2]; 4]); 4] = [
    (
        10.0,
        [
            [360, 456],
            [10562, 14165],
            [89373, 154157],
            [631046, 1956680],
        ],
    ),
    (
        60.0,
        [
            [584, 1387],
            [8233, 12444],
            [42136, 100786],
            [121792, 332448],
        ],
    ),
    (
        300.0,
        [[456, 868], [5450, 8688], [17232, 53536], [26528, 71424]],
    ),
    (
        3600.0,
        [[512, 1112], [2616, 5684], [3348, 9124], [4068, 9448]],
    ),
];

/// The one case that is over the bound, and the bytes of its twelve names. Eight days must hold them
/// all, while its last day has so few events that 0.1.0 held only some.
const EXCEPTION: (&str, usize) = ("10s:5:31", 12 * 31);

/// A name and its events, for each size of a step in [`RELEASED`].
fn cases(step: f64) -> Vec<(String, Vec<Event>)> {
    let long = COUNTRIES.map(|code| &*format!("https://www.example.com/from/{code}").leak());
    let case = |daily: f64, bins: &[&'static str]| {
        let name = format!("{step}s:{daily}:{}", bins[0].len());
        (name, countries(bins, daily, step, START..END))
    };
    let both = |daily: f64| [case(daily, &COUNTRIES), case(daily, &long)];
    DAILY_EVENTS.into_iter().flat_map(both).collect()
}

fn sample_times() -> [f64; SAMPLES] {
    std::array::from_fn(|sample| END - 4.0 * HOUR * (SAMPLES - 1 - sample) as f64)
}

fn take_before(events: &mut Vec<Event>, time: f64) -> Vec<Event> {
    let count = events.partition_point(|event| event.0 < time);
    events.drain(..count).collect()
}

fn size(redis: &Redis, name: &str) -> usize {
    let key = format!("ft:w:{{{name}}}");
    redis.command(&["MEMORY", "USAGE", &key, "SAMPLES", "0"])
}

async fn check((step, released): (f64, [[usize; 2]; 4])) {
    let policy = watched().watch(Some(seconds(step)));
    let world = World::new(policy.grace(Some(seconds(0.0)))).await;
    let mut cases = cases(step);
    let mut sums = vec![0; cases.len()];
    let mut now = START;
    while now < END {
        // Large batches pack better than live traffic, so the steps that are kept come in small ones.
        let is_kept = now >= END - 2.5 * DAY;
        let batch = if is_kept {
            HOUR.min(12.0 * step)
        } else {
            2.0 * HOUR
        };
        world.clock.advance(batch);
        now += batch;
        for (name, events) in &mut cases {
            let events = take_before(events, now);
            if !events.is_empty() {
                send(&world, name, &events).await;
            }
        }
        world.catch_up().await.unwrap();
        if sample_times().contains(&now) {
            for ((name, _), sum) in cases.iter().zip(&mut sums) {
                *sum += size(&world.redis, name);
            }
        }
    }
    let mut too_large = Vec::new();
    for (((name, _), sum), released) in cases.iter().zip(sums).zip(released.as_flattened()) {
        let bytes = sum / SAMPLES;
        println!("{name}: {bytes} bytes, against {released}");
        let names = if name == EXCEPTION.0 { EXCEPTION.1 } else { 0 };
        too_large.extend((bytes > 2 * released + names).then_some(name));
    }
    assert!(too_large.is_empty(), "{too_large:?}");
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn in_steps_of_ten_seconds() {
    check(RELEASED[0]).await;
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn in_steps_of_a_minute() {
    check(RELEASED[1]).await;
}

#[tokio::test]
async fn in_steps_of_five_minutes() {
    check(RELEASED[2]).await;
}

#[tokio::test]
async fn in_steps_of_an_hour() {
    check(RELEASED[3]).await;
}
