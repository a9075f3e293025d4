"""The shapes of requests and answers. They are plain dicts, with the fields of the HTTP interface.

Answers may gain fields in later releases of the server. Their times are RFC 3339 text, which
`datetime.fromisoformat` reads.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, Literal, NotRequired, Required, TypeAlias, TypedDict
from uuid import UUID

#: A name, bin or id: any text that is not empty. A number or a UUID stands for its text.
Name: TypeAlias = str | int | UUID
Names: TypeAlias = Name | Iterable[Name]
#: A datetime, RFC 3339 text or Unix seconds. A naive datetime is local time.
Time: TypeAlias = datetime | str | float
#: A timedelta, text such as "90s" or "7d", or seconds.
Duration: TypeAlias = timedelta | str | float


# Counting


class Event(TypedDict):
    distribution: Name
    bin: Name
    by: NotRequired[float]
    at: NotRequired[Time]
    actor: NotRequired[Name]


class Skipped(TypedDict):
    #: The event's place among all that were given, from 0.
    index: int
    message: str


class Receipt(TypedDict):
    #: The events that are now in Redis, once each.
    accepted: int
    #: How many of those an earlier attempt had counted.
    repeated: int
    #: How many of those came too late for the watch.
    late: int
    skipped: list[Skipped]


# Reading


class ReadOptions(TypedDict, total=False):
    top: int | None
    bin: Names | None
    decay: Literal["poisson", "expected"] | None
    floor: bool | None
    max_age: Duration | None


class Bin(TypedDict):
    bin: str
    count: float
    p: float


class Distribution(TypedDict):
    name: str
    as_of: str
    z: float
    bin_count: int
    bins: list[Bin]


class Merged(Distribution):
    matched: int


class CompareOptions(TypedDict, total=False):
    top: int | None
    bottom: int | None
    min_count: float | None


class Departure(TypedDict):
    bin: str
    count: float
    p: float
    baseline_p: float
    lift: float
    surprise: float
    rate: NotRequired[float]
    baseline_rate: NotRequired[float]


class Comparison(TypedDict):
    name: str
    as_of: str
    divergence: float
    capped: bool
    too_young: bool
    rate: NotRequired[float]
    baseline_rate: NotRequired[float]
    bins: list[Departure]


# Policies and patterns


class Linear(TypedDict):
    rate: float
    expire_sigma: float


class Policy(TypedDict):
    half_life: str
    decay: Literal["poisson", "expected", "linear"]
    prune: bool
    expire_after: str | None
    max_bins: int
    baseline_half_life: str | None
    pinned: bool
    watch: str | None
    keep_history: str
    once_per: str | None
    linear: NotRequired[Linear]


class PolicyChange(TypedDict, total=False):
    """A field that is left out stays as it is. None turns one off."""

    half_life: Duration
    decay: Literal["poisson", "expected", "linear"]
    prune: bool
    expire_after: Duration | None
    max_bins: int
    baseline_half_life: Duration | None
    pinned: bool
    watch: Duration | None
    keep_history: Duration
    once_per: Duration | None
    linear: Linear


class RefusedMatch(TypedDict):
    name: str
    code: str
    message: str


class Matched(TypedDict):
    matched: int
    #: Matches that did not allow the operation, and are as they were.
    refused: list[RefusedMatch]


class Imported(TypedDict):
    distributions: int
    catalogs: int


# Watching

AnomalyKind: TypeAlias = Literal["spike", "drop", "silence", "mix"]


class AnomalyBin(TypedDict):
    bin: str
    observed: float
    expected: float


class Anomaly(TypedDict):
    id: str
    distribution: str
    kind: AnomalyKind
    score: float
    started_at: str
    detected_at: str
    ended_at: str | None
    observed: float
    expected: float
    bins: list[AnomalyBin]


class HistoryStep(TypedDict):
    at: str
    observed: float
    expected: float
    low: float
    high: float
    score: float
    bins: list[AnomalyBin]


class History(TypedDict):
    step: str
    learning: bool
    steps: list[HistoryStep]


# Catalogs


class ItemChange(TypedDict, total=False):
    category: Name | None
    categories: Iterable[Name] | None
    score: float
    attributes: Mapping[str, Any] | None
    published: Time | None
    expires: Time | None
    data: Any


class NewItem(ItemChange):
    id: Name


class Item(TypedDict, total=False):
    id: Required[str]
    category: str
    categories: list[str]
    score: float
    attributes: dict[str, Any]
    published: str
    expires: str
    data: Any


class ItemDetail(Item):
    pass


class CategorySummary(TypedDict):
    category: str | None
    items: int
    score: float


class CatalogSummary(TypedDict):
    name: str
    items: int
    categories: list[CategorySummary]


class CatalogPolicy(TypedDict):
    half_life: str


class CatalogPolicyChange(TypedDict, total=False):
    half_life: Duration


# Feeds


class Feedback(TypedDict, total=False):
    item: Name
    viewer: Name | None
    segment: Name | None
    kind: Literal["click", "dislike", "mute", "unmute"]
    attribute: Mapping[str, Any]
    by: float
    at: Time | None


class Pin(TypedDict):
    id: Name
    slot: int


class FeedOptions(TypedDict, total=False):
    k: int
    viewer: Name | None
    segment: Name | None
    distribution: Names
    share: float | Iterable[float]
    weights: Mapping[str, float]
    mix: Literal["category", "item"]
    seed: int | None
    exclude: Names
    seen_for: Duration
    max_per_category: int
    max_age: Duration
    focus: float
    order: Literal["draw", "top"]
    related_to: Name | None
    explore: float
    filter: Mapping[str, Any]
    max_per: Mapping[str, int]
    newer_than: Time | Duration
    age_half_life: Duration
    pin: Iterable[Pin]
    record: bool
    recycle: bool
    explain: bool
    fields: Literal["id"]


class FeedItem(Item):
    why: NotRequired[dict[str, Any]]


class FeedWarning(TypedDict):
    code: str
    message: str


class Feed(TypedDict):
    items: list[FeedItem]
    remaining: int
    warnings: list[FeedWarning]


class Viewer(TypedDict):
    id: str
