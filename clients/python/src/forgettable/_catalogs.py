"""Catalogs, feedback, feeds and viewers."""

from collections.abc import Iterable
from typing import Unpack

from ._batches import submit
from ._distributions import all_names
from ._encoding import given, to_json
from ._http import Settings
from ._plan import Plan, Request, call, operation
from ._retry import counted_once
from .types import (
    CatalogPolicy,
    CatalogPolicyChange,
    CatalogStats,
    CatalogSummary,
    Feed,
    Feedback,
    FeedOptions,
    FoundItem,
    ItemPatch,
    ItemReport,
    Name,
    NewItem,
    Receipt,
    TimeOrAge,
    Viewer,
)

_ONE = "/v1/catalogs/{name}"
_ITEM = _ONE + "/items/{id}"
_BLOCK = _ONE + "/blocks/{id}"
FEEDBACK_PATH = f"{_ONE}/feedback"


class Catalogs:
    _settings: Settings

    @operation
    def replace_catalog(
        self, name: Name, items: Iterable[NewItem], *, allow_empty: bool = False
    ) -> Plan[int]:
        """Replaces all the items in one step, and gives the number of distinct ids."""
        query = {"name": name, "allow_empty": allow_empty}
        answer = yield Request("PUT", _ONE, query, to_json(items))
        return int(answer["items"])

    @operation
    def update_items(self, name: Name, items: Iterable[NewItem]) -> Plan[int]:
        """Adds or replaces some items, and gives the number of distinct ids."""
        body = to_json(items)
        answer = yield Request("POST", f"{_ONE}/items", {"name": name}, body, resend="if_refused")
        return int(answer["items"])

    @operation
    def item(self, catalog: Name, id: Name) -> Plan[ItemReport]:
        """One item, with what has been learned of it."""
        return call("GET", _ITEM, {"name": catalog, "id": id})

    @operation
    def find_items(
        self, catalog: Name, search: str | None = None, *, limit: int | None = None
    ) -> Plan[list[FoundItem]]:
        """The most clicked items, or those whose id, text or data has the words of `search`."""
        query = {"name": catalog, "search": search, "limit": limit}
        answer = yield Request("GET", f"{_ONE}/items", query)
        return list(answer["items"])

    @operation
    def change_item(self, catalog: Name, id: Name, **change: Unpack[ItemPatch]) -> Plan[ItemReport]:
        """Changes the fields that are named. None removes one."""
        return call("PATCH", _ITEM, {"name": catalog, "id": id}, to_json(change))

    @operation
    def delete_item(self, catalog: Name, id: Name) -> Plan[None]:
        """Deletes one item. To keep it out of later uploads too, `block` it."""
        yield Request("DELETE", _ITEM, {"name": catalog, "id": id})

    @operation
    def delete_catalog(self, name: Name) -> Plan[None]:
        """Deletes a catalog."""
        yield Request("DELETE", _ONE, {"name": name, "whole": True})

    @operation
    def catalog_summary(self, name: Name) -> Plan[CatalogSummary]:
        """How many items a catalog holds, in all and by category."""
        return call("GET", _ONE, {"name": name})

    @operation
    def catalog_stats(self, name: Name, *, since: TimeOrAge | None = None) -> Plan[CatalogStats]:
        """The click rate of each variant, by whole hours. Unless given, `since` is 24 hours."""
        return call("GET", f"{_ONE}/stats", {"name": name, "since": since})

    @operation
    def list_catalogs(
        self, *, prefix: str | None = None, match: str | None = None
    ) -> Plan[list[str]]:
        """All the names, sorted."""
        return all_names("/v1/catalogs", {"prefix": prefix, "match": match})

    @operation
    def catalog_policy(self, name: Name) -> Plan[CatalogPolicy]:
        """How a catalog learns, and the defaults of its feeds."""
        return call("GET", f"{_ONE}/policy", {"name": name})

    @operation
    def set_catalog_policy(
        self, name: Name, **change: Unpack[CatalogPolicyChange]
    ) -> Plan[CatalogPolicy]:
        """Changes the fields that are named. None gives one its built-in value again."""
        return call("PUT", f"{_ONE}/policy", {"name": name}, to_json(change))

    @operation
    def block(self, catalog: Name, id: Name) -> Plan[bool]:
        """Keeps an item out of every feed. Gives False if it was blocked already."""
        answer = yield Request("PUT", _BLOCK, {"name": catalog, "id": id})
        return bool(answer["changed"])

    @operation
    def unblock(self, catalog: Name, id: Name) -> Plan[None]:
        """Lets a blocked item be offered again."""
        yield Request("DELETE", _BLOCK, {"name": catalog, "id": id})

    @operation
    def list_blocks(
        self, catalog: Name, *, prefix: str | None = None, match: str | None = None
    ) -> Plan[list[str]]:
        """The ids that are blocked, sorted."""
        return all_names(f"{_ONE}/blocks", {"name": catalog, "prefix": prefix, "match": match})

    @operation
    def feedback(
        self, catalog: Name, *, idempotency_key: str | None = None, **feedback: Unpack[Feedback]
    ) -> Plan[None]:
        """Reports one thing that a viewer did. Retries count it only once."""
        body = to_json(given(feedback))
        request = Request("POST", FEEDBACK_PATH, {"name": catalog}, body, idempotency_key)
        yield counted_once(request)

    @operation
    def submit_feedback(
        self,
        catalog: Name,
        feedback: Iterable[Feedback],
        *,
        skip_invalid: bool = False,
        idempotency_key: str | None = None,
    ) -> Plan[Receipt]:
        """Reports any amount of feedback, as `submit` does events."""
        request = Request("POST", FEEDBACK_PATH, {"name": catalog}, None, idempotency_key)
        return submit(self._settings, request, feedback, skip_invalid)

    @operation
    def feed(
        self, catalog: Name, *, idempotency_key: str | None = None, **options: Unpack[FeedOptions]
    ) -> Plan[Feed]:
        """Draws a feed. Asked for again with the same key, it is the same page, recorded once."""
        body = to_json(given(options))
        request = Request("POST", f"{_ONE}/feed", {"name": catalog}, body, idempotency_key)
        feed: Feed = yield request
        feed.setdefault("warnings", [])
        return feed

    @operation
    def viewer(self, id: Name) -> Plan[Viewer]:
        """All that is held on a viewer."""
        return call("GET", "/v1/viewers/{id}", {"id": id})

    @operation
    def merge_viewer(self, id: Name, *, from_: Name) -> Plan[bool]:
        """Moves all that is held on `from_` to `id`, and gives whether there was anything."""
        body = to_json({"from": from_})
        answer = yield Request("POST", "/v1/viewers/{id}/merge", {"id": id}, body)
        return bool(answer["merged"])

    @operation
    def forget_viewer(self, id: Name) -> Plan[bool]:
        """Erases all that is held on a viewer, and gives whether there was anything."""
        answer = yield Request("DELETE", "/v1/viewers/{id}", {"id": id})
        return bool(answer["deleted"])
