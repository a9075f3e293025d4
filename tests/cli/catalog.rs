use std::collections::HashSet;

use serde_json::json;

use crate::command::{Shell, feed_ids, texts};
use crate::serve;

const LOAD: &str =
    "catalog load videos - --id-column id --category-column kind --score-column views";

/// Thirty items in each of the categories a and b.
fn load_sixty(shell: &Shell) {
    let rows: String = (0..60)
        .map(|n| format!("-{n},{},1\n", ["a", "b"][n % 2]))
        .collect();
    shell.pipe(&format!("id,kind,views\n{rows}"), LOAD).ok();
}

#[test]
fn other_columns_become_data_and_the_best_row_of_an_id_is_kept() {
    let (_server, shell) = serve();
    let input = "id,kind,views,title\n007,a,5,old\n007,a,\"1,234.5\",\"Bond, \"\"J\"\"\"\nx,,0,\n,a,1,\ny,a,-1,\n";
    let ran = shell.pipe(input, LOAD);
    ran.says(0, &["line 6", "1 row with no \"id\""]);
    assert_eq!(
        ran.ok(),
        "loaded 2 items into videos (1 row repeated an id)\n"
    );
    let item =
        json!({"id": "007", "category": "a", "score": 1234.5, "data": {"title": "Bond, \"J\""}});
    assert_eq!(shell.json("feed videos")["items"], json!([item]));
    let shown = shell.run("catalog show videos");
    assert!(
        shown.ok().starts_with("videos: 2 items\n") && shown.ok().contains("(none)"),
        "{shown:?}"
    );
}

#[test]
fn a_load_that_fails_leaves_the_old_catalog() {
    let (_server, shell) = serve();
    load_sixty(&shell);
    shell
        .pipe("id,kind,views\n", LOAD)
        .says(1, &["no usable row"]);
    shell
        .pipe("{\"id\":1,\"views\":1}\n", LOAD)
        .says(1, &["no column \"kind\""]);
    shell
        .pipe("id,kind,views\na,a,1\nb,a", &format!("{LOAD} --strict"))
        .says(1, &["line 3", "cut short"]);
    assert_eq!(shell.json("catalog show videos")["items"], 60);
}

#[test]
fn a_viewers_pages_never_repeat_and_then_run_out() {
    let (_server, shell) = serve();
    load_sixty(&shell);
    let pages = [(); 4].map(|()| feed_ids(&shell.json("feed videos --viewer -ann --seen-for 5m")));
    assert_eq!(pages.each_ref().map(Vec::len), [24, 24, 12, 0]);
    assert_eq!(pages.iter().flatten().collect::<HashSet<_>>().len(), 60);
    assert_eq!(
        shell.run("feed videos --viewer -ann").ok(),
        "0 items drawn, 0 remaining\n"
    );
}

#[test]
fn each_flag_of_feed_reaches_the_server() {
    let (_server, shell) = serve();
    load_sixty(&shell);
    let feed = |flags: &str| shell.json(&format!("feed videos {flags}"));
    let categories =
        |flags: &str| texts(feed(flags)["items"].as_array().unwrap(), "category").concat();
    assert_eq!(feed("--seed 3")["items"], feed("--seed 3")["items"]);
    assert_ne!(feed("--seed 3")["items"], feed("--seed 4")["items"]);
    assert_eq!(feed_ids(&feed("--among -7")), ["-7"]);
    assert_eq!(categories("-k 5 --weight b=2 --mix item"), "bbbbb");
    assert_eq!(categories("--max-per-category 2").len(), 4);
    let rest = feed_ids(&feed("-k 60 --exclude -1 --exclude -2"));
    assert!(rest.len() == 58 && !rest.contains(&"-1".to_owned()));

    shell.run("incr likes-a a --by 1e12").ok();
    shell.run("incr likes-b b --by 1e12").ok();
    let blend = "-k 9 --seed 1 --max-age 0s --distribution likes-a --distribution likes-b";
    assert_eq!(
        categories(&format!("{blend} --share 1 --share 1e-9")),
        "a".repeat(9)
    );
    assert_eq!(
        categories(&format!("{blend} --share 1e-9 --share 1")),
        "b".repeat(9)
    );
}

#[test]
fn catalogs_and_items_are_listed_and_deleted() {
    let (_server, shell) = serve();
    load_sixty(&shell);
    assert_eq!(shell.run("catalog list").ok(), "videos\n");
    assert_eq!(
        shell.run("catalog delete videos --item -7").ok(),
        "deleted -7 from videos\n"
    );
    assert_eq!(shell.json("catalog show videos")["items"], 59);
    assert_eq!(
        shell.json("catalog delete videos"),
        json!({"deleted": true})
    );
    assert_eq!(shell.json("catalog list"), json!({"names": []}));
    shell.run("feed videos").says(1, &["videos"]);
}

#[test]
fn a_refusal_before_the_body_is_read_without_waiting_for_the_proxy_to_close() {
    use std::io::{BufRead, BufReader, Write};

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let shell = Shell::at(&listener.local_addr().unwrap().to_string());
    // Like a lingering nginx, this proxy answers the head and leaves the closing to the client.
    std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        let mut lines = BufReader::new(client.try_clone().unwrap())
            .lines()
            .map_while(Result::ok);
        lines.find(String::is_empty);
        let answer =
            "HTTP/1.1 413 Too Large\r\ncontent-length: 6\r\nconnection: close\r\n\r\n<html>";
        client.write_all(answer.as_bytes()).unwrap();
        lines.for_each(drop);
    });
    shell.write("f", format!("id,title\n1,{0}\n2,{0}\n", "x".repeat(40_000)));
    shell
        .run("catalog load c f --id-column id --allow-shrink")
        .says(1, &["client_max_body_size"]);
}
