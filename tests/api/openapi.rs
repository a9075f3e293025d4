//! The OpenAPI document describes the routes that exist. `scripts/test-openapi` checks the rest.

use std::collections::BTreeSet;

use crate::support::Api;

#[test]
fn each_path_takes_the_documented_methods_and_no_others() {
    let api = Api::start();
    let document = api.get("/openapi.json").ok();
    let paths = document["paths"].as_object().unwrap();
    for (path, item) in paths {
        let documented: BTreeSet<String> = item
            .as_object()
            .unwrap()
            .keys()
            .map(|m| m.to_uppercase())
            .collect();
        let refusal = api.send("TRACE", &path.replace(['{', '}'], ""), "");
        let allowed = refusal
            .header("allow")
            .unwrap()
            .split(',')
            .filter(|method| *method != "HEAD");
        assert_eq!(
            allowed.map(str::to_owned).collect::<BTreeSet<_>>(),
            documented,
            "{path}"
        );
    }
}

#[test]
fn every_reference_resolves() {
    let reply = Api::start().get("/openapi.json");
    let (document, references) = (reply.ok(), reply.text.split("\"$ref\":\"#").skip(1));
    let targets: BTreeSet<&str> = references
        .map(|rest| rest.split('"').next().unwrap())
        .collect();
    assert!(targets.len() > 10);
    for target in targets {
        assert!(document.pointer(target).is_some(), "{target}");
    }
}

/// An id is its handler's name, so two subjects could choose the same one.
#[test]
fn no_two_operations_have_the_same_id() {
    let document = Api::start().get("/openapi.json").ok();
    let mut ids = BTreeSet::new();
    for item in document["paths"].as_object().unwrap().values() {
        for operation in item.as_object().unwrap().values() {
            let id = operation["operationId"].as_str().unwrap();
            assert!(ids.insert(id), "{id}");
        }
    }
    assert!(ids.len() > 10);
}
