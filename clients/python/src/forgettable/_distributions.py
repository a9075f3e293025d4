"""Counting, reading and changing distributions."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Unpack

from ._batches import submit
from ._encoding import given, to_json
from ._http import Settings
from ._plan import Plan, Request, call, operation, text
from ._retry import counted_once
from .types import (
    Bin,
    CompareOptions,
    Comparison,
    Distribution,
    Event,
    Matched,
    Merged,
    Name,
    Names,
    Policy,
    PolicyChange,
    ReadOptions,
    Receipt,
    Time,
)

_ONE = "/v1/distributions/{name}"


def all_names(path: str, query: Mapping[str, object]) -> Plan[list[str]]:
    """Follows a listing to its end. Its pages come in no order, and may overlap."""
    names, cursor = set(), None
    while True:
        page = yield Request("GET", path, {**query, "limit": 10_000, "cursor": cursor})
        names.update(page["names"])
        if (cursor := page["cursor"]) is None:
            return sorted(names)


def _with_flags(distribution: Any) -> Any:
    """The server leaves these out where they are false."""
    distribution.setdefault("forgotten", False)
    distribution.setdefault("capped", False)
    return distribution


def _one_distribution(path: str, query: Mapping[str, object]) -> Plan[Any]:
    return _with_flags((yield Request("GET", path, query)))


def _all_matches(
    method: str,
    path: str,
    query: Mapping[str, object],
    body: bytes | None,
    progress: Callable[[int], object] | None,
) -> Plan[Matched]:
    total: Matched = {"matched": 0, "refused": []}
    cursor = None
    while True:
        page = yield Request(method, path, {**query, "limit": 1_000, "cursor": cursor}, body)
        total["matched"] += page["matched"]
        total["refused"] += page.get("refused", [])
        if progress:
            progress(total["matched"])
        if (cursor := page["cursor"]) is None:
            return total


class Distributions:
    _settings: Settings

    @operation
    def increment(
        self,
        name: Name,
        bin: Name,
        by: float = 1,
        *,
        at: Time | None = None,
        actor: Name | None = None,
        idempotency_key: str | None = None,
    ) -> Plan[None]:
        """Counts one event. When this returns, it is in Redis. Retries count it only once."""
        body = to_json({"bin": bin, "by": by, **given({"at": at, "actor": actor})})
        request = Request("POST", f"{_ONE}/increments", {"name": name}, body, idempotency_key)
        yield counted_once(request)

    @operation
    def submit(
        self,
        events: Iterable[Event],
        *,
        skip_invalid: bool = False,
        idempotency_key: str | None = None,
    ) -> Plan[Receipt]:
        """Counts any number of events, in batches that are retried and count once.

        With a key of your own they go in one request, which takes up to 100,000.
        """
        request = Request("POST", "/v1/increments", idempotency_key=idempotency_key)
        return submit(self._settings, request, events, skip_invalid)

    @operation
    def read(self, name: Name, **options: Unpack[ReadOptions]) -> Plan[Distribution]:
        """A distribution as it is now, largest bins first."""
        return _one_distribution(_ONE, {"name": name, **options})

    @operation
    def snapshot(self, names: Names, **options: Unpack[ReadOptions]) -> Plan[list[Distribution]]:
        """Reads up to 100 distributions. One that does not exist is empty."""
        answer = yield Request("GET", "/v1/snapshot", {"name": names, **options})
        return [_with_flags(one) for one in answer["distributions"]]

    @operation
    def snapshot_gauges(self, names: Names, **options: Unpack[ReadOptions]) -> Plan[str]:
        """The same as gauges, in Prometheus's text format."""
        return text("/v1/snapshot/prometheus", {"name": names, **options})

    @operation
    def sample(
        self, name: Name, k: int = 24, *, seed: int | None = None, floor: bool | None = None
    ) -> Plan[list[Bin]]:
        """Up to `k` distinct bins, each drawn in proportion to its count.

        With `floor=True` no bin counts less than 1, so a forgotten one can be drawn too.
        """
        query = {"name": name, "k": k, "seed": seed, "floor": floor}
        answer = yield Request("GET", f"{_ONE}/sample", query)
        return list(answer["bins"])

    @operation
    def compare(self, name: Name, to: Name, **options: Unpack[CompareOptions]) -> Plan[Comparison]:
        """How far one distribution departs from another."""
        return call("GET", f"{_ONE}/compare", {"name": name, "to": to, **options})

    @operation
    def trending(self, name: Name, **options: Unpack[CompareOptions]) -> Plan[Comparison]:
        """How far a distribution departs from its own slower baseline."""
        return call("GET", f"{_ONE}/trending", {"name": name, **options})

    @operation
    def policy(
        self, name: Name, *, if_missing: Literal["error", "default"] | None = None
    ) -> Plan[Policy]:
        """A distribution's policy or, with `if_missing="default"`, the one that it would get."""
        return call("GET", f"{_ONE}/policy", {"name": name, "if_missing": if_missing})

    @operation
    def set_policy(self, name: Name, **change: Unpack[PolicyChange]) -> Plan[Policy]:
        """Changes the fields that are named, and creates the distribution if need be."""
        return call("PUT", f"{_ONE}/policy", {"name": name}, to_json(change))

    @operation
    def delete(self, name: Name) -> Plan[None]:
        """Deletes a distribution, with all that is kept on it. The name is never a pattern."""
        yield Request("DELETE", _ONE, {"name": name, "whole": True})

    @operation
    def delete_bin(self, name: Name, bin: Name) -> Plan[None]:
        """Deletes a bin from a distribution and its baseline."""
        yield Request("DELETE", _ONE + "/bins/{bin}", {"name": name, "bin": bin})

    @operation
    def list_distributions(
        self, *, prefix: str | None = None, match: str | None = None
    ) -> Plan[list[str]]:
        """All the names, sorted. In `match`, `*` is any text and `?` one character."""
        return all_names("/v1/distributions", {"prefix": prefix, "match": match})

    @operation
    def set_policy_matching(
        self,
        match: str,
        *,
        dry_run: bool = False,
        progress: Callable[[int], object] | None = None,
        **change: Unpack[PolicyChange],
    ) -> Plan[Matched]:
        """Changes every existing match. `progress` is given the number done after each page."""
        query = {"match": match, "dry_run": dry_run}
        return _all_matches("PUT", "/v1/policies", query, to_json(change), progress)

    @operation
    def delete_matching(
        self, match: str, *, dry_run: bool = False, progress: Callable[[int], object] | None = None
    ) -> Plan[Matched]:
        """Deletes every match. If it is cut off, call it again."""
        query = {"match": match, "dry_run": dry_run}
        return _all_matches("DELETE", "/v1/distributions", query, None, progress)

    @operation
    def merge(
        self, names: Names, *, top: int | None = None, bin: Names | None = None
    ) -> Plan[Merged]:
        """The sum of the expected counts of up to 1,000 distributions."""
        return _one_distribution("/v1/merged", {"name": names, "top": top, "bin": bin})

    @operation
    def merge_matching(
        self, match: str, *, top: int | None = None, bin: Names | None = None
    ) -> Plan[Merged]:
        """The sum of the expected counts of the distributions that match, up to 10,000."""
        return _one_distribution("/v1/merged", {"match": match, "top": top, "bin": bin})
