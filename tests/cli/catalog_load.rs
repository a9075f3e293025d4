//! The flags of `catalog load` that rules and learning need.

use serde_json::{Value, json};

use crate::feedback::{load, top};
use crate::serve;

fn item(server: &crate::support::Api, id: &str) -> Value {
    let feed = server.get("/v1/catalogs/c/feed").ok();
    let mut items = feed["items"].as_array().unwrap().iter();
    items
        .find(|item| item["id"] == id)
        .cloned()
        .unwrap_or_default()
}

#[test]
fn a_load_reads_lists_and_times_and_pools_the_attributes_of_an_ids_rows() {
    let (server, shell) = serve();
    let input = "id,kinds,views,region,tags,from,until,title\n\
        a,x| y|x,1,US,\"p,q\",2026-01-01 09:00,,old\n\
        a,x|y,2,GB,\"q,r\",2026-01-01 09:00,,new\n\
        b,x,1,US|GB,,,2026-02-01,\n\
        later,,1,,,2027-01-01,,\n\
        over,,1,,,,2026-01-02,\n\
        bad,,1,,,,soon,\n";
    let line = "catalog load c - --id-column id --category-column kinds --category-separator '|' \
        --score-column views --attribute-column region --attribute-column tags --attribute-separator '|' \
        --attribute-separator tags=, --published-column from --expires-column until --time-zone +01:00";
    let ran = shell.pipe(input, line);
    ran.says(0, &["line 7", "until is \"soon\""]);
    assert_eq!(ran.ok(), "loaded 4 items into c (1 row repeated an id)\n");
    let expected = json!({
        "id": "a", "categories": ["x", "y"], "score": 2.0, "data": {"title": "new"},
        "attributes": {"region": ["US", "GB"], "tags": ["p", "q", "r"]},
        "published": "2026-01-01T08:00:00Z",
    });
    assert_eq!(item(&server, "a"), expected);
    assert_eq!(item(&server, "b")["category"], "x");
    assert_eq!(item(&server, "b")["expires"], "2026-01-31T23:00:00Z");
    assert_eq!(top(&shell, "--filter region:GB"), ["a", "b"]);
    assert_eq!(top(&shell, "").len(), 2);

    let input = r#"{"id": 1, "kinds": ["x", 2], "region": ["US"], "seconds": 90}"#;
    let line = "catalog load c - --id-column id --category-column kinds --attribute-column region --attribute-column seconds";
    let unparted = "catalog load c - --id-column id --category-column kinds --allow-shrink";
    shell
        .pipe("id,kinds\na,x|y\n", unparted)
        .says(0, &["--category-separator"]);
    shell.pipe(input, line).ok();
    assert_eq!(item(&server, "1")["categories"], json!(["x", "2"]));
    assert_eq!(
        item(&server, "1")["attributes"],
        json!({"region": ["US"], "seconds": 90})
    );
}

#[test]
fn only_an_input_with_no_rows_can_empty_a_catalog_and_only_when_allowed() {
    let (_server, shell) = serve();
    load(&shell);
    let line = "catalog load c - --id-column id --score-column views --allow-empty";
    shell
        .pipe("id,views\na,many\n", line)
        .says(1, &["no usable row"]);
    let unasked = shell.pipe("id\n", "catalog load c - --id-column id");
    unasked.says(1, &["no rows", "--allow-empty"]);
    assert_eq!(top(&shell, "").len(), 4);
    assert_eq!(
        shell.pipe("id,views\n", line).ok(),
        "loaded 0 items into c\n"
    );
    assert!(top(&shell, "").is_empty());
}

#[test]
fn a_column_of_expiries_alone_takes_the_flags_for_times_and_is_never_guessed() {
    let (server, shell) = serve();
    let input = "id,until\na,25/03/2030\nb,04/03/2030\n";
    let line = "catalog load c - --id-column id --expires-column until";
    shell
        .pipe(input, line)
        .says(1, &["line 3", "04/03/2030", "--date-order"]);
    shell
        .pipe(
            input,
            &format!("{line} --date-order dmy --time-zone +01:00"),
        )
        .ok();
    assert_eq!(item(&server, "b")["expires"], "2030-03-03T23:00:00Z");
}

#[test]
fn numbers_in_attributes_match_however_a_spreadsheet_wrote_them() {
    let (_server, shell) = serve();
    let line = "catalog load c - --id-column id --attribute-column seconds";
    let input = "id;seconds\na;1.500\nb;12,5\nc;90\nd;long\n";
    shell
        .pipe(input, line)
        .says(0, &["\"12,5\" in \"seconds\"", "--decimal"]);
    assert_eq!(
        shell.pipe(input, &format!("{line} --decimal comma")).stderr,
        ""
    );
    assert_eq!(top(&shell, "--filter seconds>:100"), ["a"]);
    assert_eq!(top(&shell, "--filter seconds<:13"), ["b"]);
    assert_eq!(top(&shell, "--filter seconds:long"), ["d"]);

    shell.pipe("id,seconds\na,90.0\nb,1.10\nc,1.1\n", line).ok();
    for (value, id) in [("90", "a"), ("90.0", "a"), ("1.10", "b")] {
        assert_eq!(top(&shell, &format!("--filter seconds:{value}")), [id]);
    }
}
