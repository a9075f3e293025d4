//! The OpenAPI document, gathered from the handlers and the types that they use.

use utoipa::openapi::extensions::Extensions;
use utoipa::openapi::path::{Operation, ParameterBuilder, ParameterIn, PathItem};
use utoipa::openapi::schema::{ArrayBuilder, Components, Schema};
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityScheme};
use utoipa::openapi::{Content, Ref, RefOr, Required, ResponseBuilder};
use utoipa::{OpenApi, PartialSchema};

use crate::api::common::ErrorBody;
use crate::web::auth::{Access, Guard, Reach};
use crate::web::response::JSON;
use crate::web::routes::{DELETE, GET, PATCH, POST, PUT, Route, Routes, Verb};

const REFUSALS: [(&str, &str); 7] = [
    ("400", "Bad input. Nothing was changed"),
    ("401", "A token is needed, or this one is unknown"),
    (
        "403",
        "The token lacks the right or the name, or the host or the origin is not allowed",
    ),
    ("404", "There is nothing of that name"),
    ("409", "What is stored does not allow this"),
    ("413", "The request is over a limit. Nothing was changed"),
    (
        "503",
        "`unavailable`: nothing was changed. `outcome_unknown`: something may have been",
    ),
];

const PATH_WARNING: &str = "Clients and proxies rewrite `.`, `..`, `/` and `\\` in a path, even when \
    percent-encoded, and the request may then reach something else. For a value that you do not \
    control, put `-` here and the value in the query parameter of the same name.";

fn operations(item: &mut PathItem) -> impl Iterator<Item = (Verb, &mut Operation)> {
    let all = [
        (GET, &mut item.get),
        (PUT, &mut item.put),
        (POST, &mut item.post),
        (PATCH, &mut item.patch),
        (DELETE, &mut item.delete),
    ];
    all.into_iter()
        .filter_map(|(verb, operation)| Some((verb, operation.as_mut()?)))
}

/// What the document has besides the subjects' parts.
#[derive(OpenApi)]
#[openapi(components(schemas(ErrorBody)), security((), ("token" = [])))]
struct Base;

pub(super) fn document(routes: &Routes) -> utoipa::openapi::OpenApi {
    let mut document = Base::openapi();
    for &part in &routes.documents {
        document.merge(part.clone());
    }
    let bearer = SecurityScheme::Http(HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build());
    let components = document.components.get_or_insert_default();
    components.add_security_scheme("token", bearer);
    name_listed_objects(components);

    for (path, item) in &mut document.paths.paths {
        let applies = |status: &str| match path.as_str() {
            "/healthz" | "/openapi.json" => status == "503",
            "/readyz" => status == "503" || status == "400",
            "/metrics" => ["401", "403", "503"].contains(&status),
            _ => true,
        };
        for (verb, operation) in operations(item) {
            let is_this = |route: &&Route| route.method == verb.1 && route.pattern == path;
            let Some(route) = routes.added.iter().find(is_this) else {
                continue;
            };
            add_right(route.guard, operation);
            add_query_form(path, operation);
            for (status, meaning) in REFUSALS.into_iter().filter(|(status, _)| applies(status)) {
                let body = Content::new(Some(Ref::from_schema_name("ErrorBody")));
                let refusal = ResponseBuilder::new()
                    .description(meaning)
                    .content(JSON, body);
                operation
                    .responses
                    .responses
                    .insert(status.to_owned(), refusal.into());
            }
        }
    }
    document
}

/// States the right that the table of routes asks for: in words, and as `x-rights` for programs.
fn add_right(guard: Guard, operation: &mut Operation) {
    let (rights, needs): (&[&str], _) = match guard.access {
        Access::Open => (&[], "Needs no token."),
        Access::Read => (&["read"], "Needs the right `read`."),
        Access::ReadOrFeed => (
            &["read", "feed"],
            "Needs the right `feed` if it names a viewer, and `read` if not.",
        ),
        Access::Feed => (&["feed"], "Needs the right `feed`."),
        Access::Write => (&["write"], "Needs the right `write`."),
    };
    let description = operation.description.get_or_insert_default();
    if !description.is_empty() {
        description.push_str("\n\n");
    }
    description.push_str(needs);
    if guard.access != Access::Open && guard.reach == Reach::Server {
        description.push_str(" A token that has a `match` is refused.");
    }
    operation.extensions = Some(Extensions::from_iter([("x-rights", rights)]));
}

/// Adds, for each part of a path, a warning and the query parameter that can stand for it.
fn add_query_form(path: &str, operation: &mut Operation) {
    let parts = path
        .split('/')
        .filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    for part in parts {
        let parameters = operation.parameters.get_or_insert_default();
        for parameter in parameters.iter_mut() {
            if let RefOr::T(parameter) = parameter
                && parameter.name == part
            {
                parameter.description = Some(PATH_WARNING.to_owned());
            }
        }
        let in_query = ParameterBuilder::new()
            .name(part)
            .parameter_in(ParameterIn::Query)
            .required(Required::False)
            .description(Some(format!(
                "The value of `{{{part}}}`, where the path has `-` for it"
            )))
            .schema(Some(String::schema()));
        parameters.push(in_query.build().into());
    }
}

/// Makes a body of one object or a list of them refer to a named schema. utoipa writes the object
/// out twice instead, and client generators then make two classes for it, or none.
fn name_listed_objects(components: &mut Components) {
    for name in ["Event", "AddressedEvent", "NewItem", "FeedbackEvent"] {
        let Some(RefOr::T(Schema::OneOf(choice))) =
            components.schemas.get_mut(&format!("OneOrMany_{name}"))
        else {
            continue;
        };
        let one = Ref::from_schema_name(name);
        let many = ArrayBuilder::new().items(one.clone());
        let written_out = std::mem::replace(&mut choice.items, vec![one.into(), many.into()]);
        let object = written_out.into_iter().next();
        components
            .schemas
            .extend(object.map(|object| (name.to_owned(), object)));
    }
}
