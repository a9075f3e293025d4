"""What is sent and answered about catalogs, feeds and viewers."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NotRequired, Required, TypedDict

from ._values import Duration, Name, Names, Time, TimeOrAge

# Items


class ItemPatch(TypedDict, total=False):
    category: Name | None
    categories: Iterable[Name] | None
    score: float | None
    attributes: Mapping[str, Any] | None
    published: Time | None
    expires: Time | None
    #: Words that describe it, by which like items are found. Up to 8 KiB.
    text: str | None
    data: Any


class NewItem(ItemPatch):
    id: Name


class Sources(TypedDict):
    score: float
    popularity: float
    segment: float
    related: float


class Why(TypedDict):
    chosen: Literal["draw", "top", "explore", "pin", "recycle"]
    weight: float
    sources: Sources
    taste: float
    age: float
    #: A short phrase in English, for people.
    reason: str


class Item(TypedDict, total=False):
    """In a feed with `fields="id"`, it has only `id` and `why`."""

    id: Required[str]
    category: str
    categories: list[str]
    score: Required[float]
    attributes: dict[str, Any]
    published: str
    expires: str
    text: str
    data: Any
    #: Only in a feed with `explain=True`.
    why: Why


class RelatedItem(TypedDict):
    id: str
    count: float
    blocked: bool


class Learned(TypedDict):
    clicks: float
    #: The times that it was on a recorded page, faded as `clicks` is.
    shown: float
    share: float
    related: list[RelatedItem]
    #: The total of its related list, which can be more than the counts in `related` add up to.
    related_total: float


class ItemReport(Item):
    blocked: bool
    learned: Learned


class FoundItem(Item):
    clicks: float


class CategorySummary(TypedDict):
    category: str | None
    items: int
    score: float


class CatalogSummary(TypedDict):
    name: str
    items: int
    categories: list[CategorySummary]


# Feeds


class Feedback(TypedDict, total=False):
    item: Name
    viewer: Name | None
    segment: Name | None
    kind: Literal["click", "dislike", "mute", "unmute"]
    #: For `mute` and `unmute`, in place of `item`.
    attribute: Mapping[str, Any]
    by: float
    at: Time | None
    #: The `page` of the feed that led to this click.
    page: str | None


class Pin(TypedDict):
    id: Name
    slot: int


class _Rules(TypedDict, total=False):
    """What a catalog's policy can give defaults for."""

    focus: float | None
    order: Literal["draw", "top"] | None
    explore: float | None
    filter: Mapping[str, Any] | None
    max_per: Mapping[str, int] | None
    newer_than: TimeOrAge | None
    age_half_life: Duration | None
    pin: Iterable[Pin] | None
    recycle: bool | None
    repeat: bool | None


class FeedOptions(_Rules, total=False):
    k: int
    viewer: Name | None
    segment: Name | None
    related_to: Name | None
    distribution: Names | None
    share: float | Iterable[float] | None
    weights: Mapping[str, float] | None
    mix: Literal["category", "item"]
    seed: int | None
    exclude: Names | None
    #: The page is made of these alone. Up to 1,000.
    among: Names | None
    #: The label under which `catalog_stats` counts this page.
    variant: Name | None
    seen_for: Duration
    max_per_category: int | None
    max_age: Duration
    record: bool
    explain: bool
    fields: Literal["all", "id"]


class FeedWarning(TypedDict):
    code: str
    message: str


class Feed(TypedDict):
    items: list[Item]
    remaining: int
    warnings: list[FeedWarning]
    #: To send back with a click. A feed with `record=False` has none.
    page: NotRequired[str]


class VariantStats(TypedDict):
    variant: str
    pages: int
    shown: int
    clicked: int
    click_rate: float
    #: Half the width of a 95% interval round `click_rate`.
    margin: float


class CatalogStats(TypedDict):
    variants: list[VariantStats]
    items_shown: int


class CatalogPolicyChange(_Rules, total=False):
    half_life: Duration | None
    related_half_life: Duration | None
    taste_half_life: Duration | None
    forget_viewers_after: Duration | None


class CatalogPolicy(TypedDict):
    """A default for feeds that is not set is None."""

    half_life: str
    related_half_life: str
    taste_half_life: str
    forget_viewers_after: str
    focus: float | None
    order: Literal["draw", "top"] | None
    explore: float | None
    filter: dict[str, Any] | None
    max_per: dict[str, int] | None
    newer_than: str | None
    age_half_life: str | None
    pin: list[Pin] | None
    recycle: bool | None
    repeat: bool | None


# Viewers


class TimedItem(TypedDict):
    item: str
    at: str


class Muted(TypedDict):
    attribute: str
    value: str


class Taste(TypedDict):
    category: str
    clicks: float
    dislikes: float


class ViewerReport(TypedDict):
    catalog: str
    clicked: list[TimedItem]
    disliked: list[str]
    muted: list[Muted]
    taste: list[Taste]
    taste_as_of: str
    served: list[TimedItem]


class Viewer(TypedDict):
    viewer: str
    catalogs: list[ViewerReport]
