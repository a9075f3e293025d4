//! The commands for learned feeds: rules, the policy, blocks, items and viewers.

use serde_json::{Value, json};

use crate::support::{Api, forgettable};

fn run(api: &Api, line: &str) -> (String, String) {
    let mut command = forgettable();
    let output = command
        .env("FORGETTABLE_URL", &api.url)
        .args(line.split(' '))
        .output()
        .unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(
        output.status.success(),
        !err.contains("error"),
        "{line}: {err}"
    );
    (out, err)
}

fn answer(api: &Api, line: &str) -> Value {
    serde_json::from_str(&run(api, &format!("{line} --json")).0).unwrap()
}

fn videos() -> Api {
    let api = Api::start();
    let item =
        |n: usize| json!({"id": format!("v{n}"), "score": 9 - n, "attributes": {"channel": n / 2}});
    api.put("/v1/catalogs/c", Value::from_iter((0..6).map(item)))
        .ok();
    api
}

#[test]
fn the_flags_of_a_feed_are_its_parameters() {
    let api = videos();
    let flags = "--order top --filter channel!:2 --max-per channel:1 --pin v3:1 --fields id";
    assert_eq!(run(&api, &format!("feed c {flags}")).0, "v3\nv0\n");
    let query = "order=top&k=2&explain=true&viewer=ann&record=false&filter=size:1";
    let line = "feed c --order top -k 2 --explain --viewer ann --no-record --filter size:1";
    assert_eq!(
        answer(&api, line),
        api.get(&format!("/v1/catalogs/c/feed?{query}")).ok()
    );
    assert!(
        run(&api, line)
            .1
            .contains("warning: the attribute \"size\"")
    );
    assert!(run(&api, "feed c --explain").0.contains("+ popularity"));
    assert!(
        run(&api, "feed c --filter US")
            .1
            .contains("write it like region:US")
    );

    let keyed = "feed c --viewer ann -k 3 --idempotency-key k";
    assert_eq!(run(&api, keyed), run(&api, keyed));
    assert_eq!(
        answer(&api, "feed c --viewer ann --recycle")["items"]
            .as_array()
            .unwrap()
            .len(),
        6
    );
}

#[test]
fn a_visitors_page_is_credited_after_they_log_in() {
    let api = videos();
    run(&api, "feed c --viewer anon --variant new --order top -k 4");
    assert_eq!(
        run(&api, "viewer merge ann --from anon").0,
        "merged anon into ann\n"
    );
    api.post(
        "/v1/catalogs/c/feedback",
        json!({"viewer": "ann", "item": "v1"}),
    )
    .ok();
    let lines = [
        "variant  pages  shown  clicked      click rate",
        "new          1      4        1  25.00% ± 44.94",
        "4 different items shown",
    ];
    assert_eq!(
        Vec::from_iter(run(&api, "catalog stats c --since 2h").0.lines()),
        lines
    );
}

#[test]
fn an_editor_sets_a_policy_blocks_and_patches() {
    let api = videos();
    let policy = answer(
        &api,
        "catalog policy c --half-life 12h --repeat --pin v5:1 --order top",
    );
    assert_eq!(policy, api.get("/v1/catalogs/c/policy").ok());
    assert_eq!(
        (&policy["half_life"], &policy["pin"][0]["id"]),
        (&json!("12h"), &json!("v5"))
    );
    assert_eq!(
        answer(&api, "catalog policy c --reset half-life")["half_life"],
        "3d"
    );
    assert!(
        run(&api, "catalog policy c --explore NaN")
            .1
            .contains("explore")
    );

    run(&api, "catalog block c v0");
    run(&api, "catalog block c ../x");
    assert_eq!(run(&api, "catalog blocks c").0, "../x\nv0\n");
    assert_eq!(run(&api, "catalog blocks c --match v*").0, "v0\n");
    assert_eq!(
        answer(&api, r#"catalog item c v1 --patch {"score":0}"#)["score"],
        0.0
    );
    assert_eq!(run(&api, "feed c -k 2 --fields id").0, "v5\nv2\n");
    assert!(run(&api, "catalog item c v0").0.contains("blocked"));
    run(&api, "catalog unblock c v0");
    assert_eq!(run(&api, "feed c -k 2 --fields id").0, "v5\nv0\n");
}

#[test]
fn a_viewer_is_muted_shown_and_erased() {
    let api = videos();
    run(&api, "viewer mute ann c channel:0");
    run(&api, "viewer mute ann c channel:1");
    run(&api, "viewer unmute ann c channel:1");
    assert_eq!(
        run(&api, "feed c --viewer ann --order top -k 1 --fields id").0,
        "v2\n"
    );
    assert_eq!(
        run(&api, "viewer show ann").0,
        "c\n  muted     channel:0\n  served    v2\n"
    );
    assert_eq!(
        answer(&api, "viewer show ann"),
        api.get("/v1/viewers/ann").ok()
    );
    assert_eq!(run(&api, "viewer delete ann").0, "erased ann\n");
    assert!(run(&api, "viewer show ann").1.contains("nothing is held"));
}
