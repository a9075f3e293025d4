"""The Python client covers the server's /openapi.json: its routes, parameters and fields."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import is_typeddict

import pytest

import forgettable as package
from forgettable import types
from python_tour import tour

# The same operation as the POST of that path, which the client uses because it takes more.
SAME_AS_ANOTHER = {("GET", "/v1/catalogs/{name}/feed")}
NOT_NEEDED = {
    # One event is never skipped.
    ("POST", "/v1/distributions/{name}/increments"): {"on_invalid"},
    # It can only repeat what a merge always does.
    ("GET", "/v1/merged"): {"decay"},
    # The tour has one page of names. `test_a_listing_follows_its_pages` has more.
    ("GET", "/v1/distributions"): {"cursor"},
    ("GET", "/v1/catalogs"): {"cursor"},
    ("GET", "/v1/catalogs/{name}/blocks"): {"cursor"},
}
# The types whose schema has another name, and those that stand for query parameters.
SCHEMAS = {
    "Event": "AddressedEvent",
    "Receipt": "Accepted",
    "Matched": "MatchPage",
    "FeedOptions": "FeedRequest",
    "Feedback": "FeedbackEvent",
    "FeedWarning": "Warning",
    "AnomalyOptions": None,
    "ReadOptions": None,
    "CompareOptions": None,
}
# The client fills these in where the server leaves them out, and follows the cursor itself.
ALWAYS_GIVEN = {"repeated", "late", "deduplicated", "skipped", "refused", "warnings"}
ALWAYS_GIVEN |= {"forgotten", "capped"}
NEVER_GIVEN = {"cursor"}
# The schemas call these optional. The tour checks that the server gives them.
ALWAYS_GIVEN |= {"too_young", "pinned", "keep_history"}


@pytest.fixture
def document(http, server):
    return http.get(f"{server}/openapi.json").json()


def test_every_route_and_parameter_is_used(connect, server, document):
    client, used = connect(server), defaultdict(set)
    inner = vars(client).get("inner", client)
    perform = inner._perform

    def record(request):
        given = {name for name, value in request.query.items() if value is not None}
        used[request.method, request.path] |= given
        return perform(request)

    inner._perform = record
    tour(client)

    documented = {
        (method.upper(), path): {
            one["name"] for one in operation.get("parameters", []) if one["in"] == "query"
        }
        for path, item in document["paths"].items()
        for method, operation in item.items()
    }
    assert set(used) == set(documented) - SAME_AS_ANOTHER
    for route, parameters in used.items():
        assert parameters == documented[route] - NOT_NEEDED.get(route, set()), route


def fields_of(schema, schemas):
    """The names of all the fields, and of those that are required."""
    if "$ref" in schema:
        return fields_of(schemas[schema["$ref"].rpartition("/")[2]], schemas)
    fields, required = set(schema.get("properties", ())), set(schema.get("required", ()))
    for part in schema.get("allOf", ()):
        more, more_required = fields_of(part, schemas)
        fields, required = fields | more, required | more_required
    return fields, required


def test_every_type_has_the_fields_of_its_schema(document):
    schemas, wrong = document["components"]["schemas"], {}
    shapes = {name: shape for name, shape in vars(types).items() if is_typeddict(shape)}
    assert len(shapes) > 25
    for name, shape in shapes.items():
        if schema := SCHEMAS.get(name, name):
            fields, required = fields_of(schemas.get(schema, {}), schemas)
            missing_or_unknown = (fields - NEVER_GIVEN) ^ set(shape.__annotations__)
            # The server's schemas call a field optional if it may be null.
            properties = schemas.get(schema, {}).get("properties", {}).items()
            nullable = {field for field, one in properties if '"null"' in json.dumps(one)}
            overpromised = shape.__required_keys__ - required - nullable - ALWAYS_GIVEN
            if missing_or_unknown or overpromised:
                wrong[name] = missing_or_unknown | overpromised
    assert wrong == {}


def test_every_code_in_the_manual_has_an_error_class():
    manual = (Path(__file__).parents[2] / "docs/reference/api.md").read_text()
    cells = re.findall(r"^\| \d\d\d[^|]* \|([^|]*)\|", manual, re.MULTILINE)
    classes = package.RefusedError.__subclasses__()
    assert {kind.code for kind in classes} == set(re.findall(r"`(\w+)`", "".join(cells)))
    assert {kind.__name__ for kind in classes} <= set(package.__all__)
