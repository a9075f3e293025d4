"""What is sent and answered about distributions."""

from typing import Literal, NotRequired, TypedDict

from ._values import Duration, Name, Names, Time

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
    #: How many of those the policy `once_per` left out.
    deduplicated: int
    skipped: list[Skipped]


# Reading


class ReadOptions(TypedDict, total=False):
    top: int | None
    bin: Names | None
    decay: Literal["poisson", "expected"] | None
    #: True counts no bin as less than 1.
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
    #: Whether every observation is forgotten, so that each bin shows 1 and the shares are equal.
    forgotten: bool
    #: Whether `max_bins` has dropped bins. Their counts are still in `z`.
    capped: bool


class Merged(Distribution):
    matched: int


class CompareOptions(TypedDict, total=False):
    top: int | None
    bottom: int | None
    min_count: float | None
    max_age: Duration | None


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
    grace: str | None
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
    grace: Duration | None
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
