//! `evaluate`, on synthetic logs.

use std::collections::{HashMap, HashSet};

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::command::{Shell, feed_ids, serve_at};
use crate::support::START;

const EVALUATE: &str =
    "evaluate log.csv --item-column item --viewer-column viewer --time-column time";
const ITEM_COLUMNS: &str = "--id-column id --category-column kinds --category-separator '|' \
    --score-column score --attribute-column channel --published-column published";
const ITEMS: usize = 150;
const CLICKS: usize = 1_000;

struct Click {
    time: f64,
    viewer: String,
    region: usize,
    item: String,
}

/// Writes a catalog and a week of clicks, in which viewers often go on to the next item. Scores
/// all differ, so that no two weights tie.
fn write_site(shell: &Shell) -> Vec<Click> {
    let item = |n: usize| {
        let published = START + 10_000.0 * (n as f64 - 110.0);
        format!(
            "{n},a{}|b{},{},{},{published}\n",
            n % 3,
            n % 4,
            100 + n,
            n % 20
        )
    };
    let items: String = (0..ITEMS).map(item).collect();
    shell.write(
        "items.csv",
        format!("id,kinds,score,channel,published\n{items}"),
    );

    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut last, mut time) = (HashMap::new(), START);
    let mut click = || {
        let viewer: usize = rng.random_range(0..120);
        let chosen = (rng.random::<f64>().powi(2) * ITEMS as f64) as usize;
        let next = last.get(&viewer).filter(|_| rng.random_bool(0.5));
        let item = next.map_or(chosen, |item| (item + 1) % ITEMS);
        last.insert(viewer, item);
        time += f64::from(rng.random_range(1..1_200));
        Click {
            time,
            viewer: viewer.to_string(),
            region: viewer % 3,
            item: item.to_string(),
        }
    };
    let clicks: Vec<_> = (0..CLICKS).map(|_| click()).collect();
    let row = |click: &Click| {
        format!(
            "{},{},{},{}\n",
            click.time, click.viewer, click.region, click.item
        )
    };
    // Newest first, as many exports are.
    let rows: String = clicks.iter().rev().map(row).collect();
    shell.write("log.csv", format!("time,viewer,region,item\n{rows}"));
    clicks
}

/// Sends the clicks one by one to some instances in turn, and asks for a feed before each of the last fifth.
fn replay_over_http(instances: usize, query: &str) -> (Shell, u64, usize) {
    let (api, shell) = serve_at(START);
    let clicks = write_site(&shell);
    shell
        .run(&format!("catalog load c items.csv {ITEM_COLUMNS}"))
        .ok();
    let instances = Vec::from_iter((0..instances).map(|_| api.another()));
    let (mut now, mut hits, mut shown) = (START, 0, HashSet::new());
    for (place, click) in clicks.iter().enumerate() {
        let Click {
            time,
            viewer,
            region,
            item,
        } = click;
        api.clock.advance(time - std::mem::replace(&mut now, *time));
        let api = &instances[place % instances.len()];
        if place >= CLICKS * 4 / 5 {
            let asked = format!("viewer={viewer}&segment={region}&max_age=0&record=false&{query}");
            let page = feed_ids(&api.get(&format!("/v1/catalogs/c/feed?{asked}")).ok());
            hits += u64::from(page.contains(item));
            shown.extend(page);
        }
        let event = json!({"viewer": viewer, "segment": region.to_string(), "item": item});
        api.post("/v1/catalogs/c/feedback", event).ok();
    }
    (shell, hits, shown.len())
}

fn evaluate_site(shell: &Shell, flags: &str) -> Value {
    shell.json(&format!(
        "{EVALUATE} --segment-column region --items items.csv {ITEM_COLUMNS} {flags}"
    ))
}

#[test]
fn the_top_items_are_those_of_a_replay_over_http() {
    let (shell, hits, shown) = replay_over_http(1, "order=top&k=5&max_per=channel:1");
    let report = evaluate_site(&shell, "--order top -k 5 --max-per channel:1");
    assert_eq!(report["scored"], CLICKS / 5);
    assert_eq!(report["feed"]["hits"], hits);
    assert_eq!(report["feed"]["items_shown"], shown);
    assert!(
        hits > report["popular"]["hits"].as_u64().unwrap(),
        "{report}"
    );
}

#[test]
fn so_they_nearly_are_through_two_instances_that_each_train_on_half() {
    let (shell, hits, _) = replay_over_http(2, "order=top&k=5");
    let report = evaluate_site(&shell, "--order top -k 5");
    // The two rankers differ by their optimisers' state, which can only swap near ties at the page's end.
    assert!(
        report["feed"]["hits"].as_u64().unwrap().abs_diff(hits) <= 2,
        "{hits} beside {report}"
    );
}

#[test]
fn clicks_of_one_time_do_not_predict_each_other() {
    let shell = Shell::offline();
    let rows: String = (0..1_000)
        .map(|n| format!("{},{n},{}\n", START + f64::from(n / 10), n / 10))
        .collect();
    shell.write("log.csv", format!("time,viewer,item\n{rows}"));
    let report = shell.json(&format!("{EVALUATE} --order top"));
    for list in ["feed", "popular", "best_popular", "item_knn"] {
        assert_eq!(report[list]["hits"], 0, "{list}");
    }
}

#[test]
fn words_find_what_nobody_has_clicked_and_neighbours_what_others_have() {
    let shell = Shell::offline();
    let items: String = (0..2_000)
        .map(|n| format!("{n},series{},part\n", n / 2))
        .collect();
    shell.write("items.csv", format!("id,title,kind\n{items}"));
    // Each viewer clicks both parts of a series, of which there are so many.
    let run = |series: i32, flags: &str| {
        let rows: String = (0..2_000)
            .map(|n| {
                format!(
                    "{},{},{}\n",
                    START + 600.0 * f64::from(n),
                    n / 2,
                    n % (2 * series)
                )
            })
            .collect();
        shell.write("log.csv", format!("time,viewer,item\n{rows}"));
        shell.json(&format!(
            "{EVALUATE} --items items.csv --order top -k 2 {flags}"
        ))
    };
    let words = run(1_000, "--text-column title --text-column kind");
    assert_eq!(
        [&words["feed"]["hits"], &words["item_knn"]["hits"]],
        [200, 0]
    );
    let links = run(100, "");
    assert_eq!(
        [&links["item_knn"]["mrr"], &links["popular"]["mrr"]],
        [0.5, 0.0]
    );
}

#[test]
fn a_drawn_feed_hits_as_often_as_in_a_replay_over_http() {
    let (shell, hits, _) = replay_over_http(2, "k=10");
    let hits_with = |seed| {
        evaluate_site(&shell, &format!("-k 10 --seed {seed}"))["feed"]["hits"]
            .as_f64()
            .unwrap()
    };
    let runs: Vec<f64> = (0..8).map(hits_with).collect();
    assert_eq!(runs[3], hits_with(3));
    // The server's run is one more from the same law. Student's t with 7 degrees of freedom passes
    // 7.9 once in 10,000 times.
    let mean = runs.iter().sum::<f64>() / 8.0;
    let variance = runs.iter().map(|run| (run - mean).powi(2)).sum::<f64>() / 7.0;
    let allowed = 7.9 * (variance * 9.0 / 8.0).sqrt();
    assert!(
        allowed > 0.0 && (hits as f64 - mean).abs() < allowed,
        "{hits} beside {runs:?}"
    );
}

#[test]
fn the_popular_list_is_the_one_worked_out_directly() {
    let shell = Shell::offline();
    let clicks = write_site(&shell);
    let (mut hits, mut shown) = (0, HashSet::new());
    for (place, next) in clicks.iter().enumerate().take(800).skip(400) {
        let mut counts: HashMap<&str, f64> = HashMap::new();
        for click in &clicks[..place] {
            *counts.entry(&click.item).or_default() +=
                ((click.time - next.time) / 259_200.0).exp2();
        }
        for own in clicks[..place]
            .iter()
            .filter(|click| click.viewer == next.viewer)
        {
            counts.remove(&*own.item);
        }
        let mut ranked = Vec::from_iter(counts);
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        hits += ranked[..24]
            .iter()
            .filter(|(id, _)| *id == next.item)
            .count();
        shown.extend(ranked[..24].iter().map(|(id, _)| *id));
    }
    let report = shell.json(&format!("{EVALUATE} --scored 40-80 --half-life 1h"));
    assert_eq!(report["popular"]["hits"], hits);
    assert_eq!(report["popular"]["items_shown"], shown.len());
    assert_eq!(report["uniform"]["items_shown"], report["items"]);
}

#[test]
fn no_list_is_shown_a_click_before_it_is_scored() {
    let shell = Shell::offline();
    // Each item is clicked once, so only a look at the future could put it first.
    let rows: String = (0..2_000)
        .map(|n| format!("{},{n},{n}\n", START + f64::from(n)))
        .collect();
    shell.write("log.csv", format!("time,viewer,item\n{rows}"));
    let report = shell.json(&format!("{EVALUATE} --order top --every 4"));
    assert_eq!(report["scored"], 100);
    assert_eq!(
        [&report["feed"]["hits"], &report["popular"]["hits"]],
        [0, 0]
    );
    assert_eq!(report["ratio"], Value::Null);
}

#[test]
fn it_prints_a_table_and_says_what_could_not_be_hit() {
    let shell = Shell::offline();
    let rows = ["ann,a", "bob,a", "cy,a", "ann,a", "ann,gone"];
    let rows: String = (rows.iter().zip(0..))
        .map(|(row, n)| format!("176760720{n},{row}\n"))
        .collect();
    shell.write("log.csv", format!("time,viewer,item\n{rows}"));
    shell.write("items.csv", "id\na\n");
    let ran = shell.run(&format!("{EVALUATE} --items items.csv --scored 20-100"));
    ran.says(
        0,
        &[
            "1 of the scored clicks fell on an item that is not in",
            "had clicked before",
        ],
    );
    let lines = [
        "scored 4 of 5 clicks, with pages of 24 from 1 item",
        "                                hit rate     MRR  items shown",
        "feed                              50.00%  0.5000            1",
        "most popular                      50.00%  0.5000            1",
        "popular, best half-life (365d)    50.00%  0.5000            1",
        "item-kNN                          50.00%  0.5000            1",
        "uniform                           50.00%  0.5000            1",
        "the feed has 1.000 ± 0.000 times the hits of the most popular",
    ];
    assert_eq!(ran.ok().lines().collect::<Vec<_>>(), lines);

    for (flags, code, phrase) in [
        ("--scored 80-40", 2, "40-80"),
        ("--scored 0-10", 1, "none of them"),
        ("--category-column kind", 2, "--items"),
        ("--items items.csv --id-column key", 1, "no column \"key\""),
        ("-k 0", 1, "k is 0"),
    ] {
        shell
            .run(&format!("{EVALUATE} {flags}"))
            .says(code, &[phrase]);
    }
}

#[test]
fn the_decimal_mark_holds_for_the_file_of_items_too() {
    let shell = Shell::offline();
    shell.write("items.csv", "id;views\na;1,500\nb;2\n");
    shell.write("log.csv", "t,viewer,item\n1767607200,ann,b\n");
    let line = "evaluate log.csv --time-column t --viewer-column viewer --item-column item \
        --items items.csv --score-column views --order top -k 1";
    shell.run(line).says(1, &["--decimal"]);
    for (mark, hits) in [("comma", 1), ("point", 0)] {
        assert_eq!(
            shell.json(&format!("{line} --decimal {mark}"))["feed"]["hits"],
            hits
        );
    }
}
