"""What is sent and answered about watches."""

from collections.abc import Iterable
from typing import Literal, NotRequired, TypeAlias, TypedDict

from ._values import Name, TimeOrAge

AnomalyKind: TypeAlias = Literal["spike", "drop", "silence", "mix"]
AnomalyEnd: TypeAlias = Literal["recovered", "new_normal", "unwatched"]
Verdict: TypeAlias = Literal["seen", "expected", "real"]


class AnomalyOptions(TypedDict, total=False):
    match: str | None
    since: TimeOrAge | None
    kind: AnomalyKind | Iterable[AnomalyKind] | None
    min_score: float | None
    limit: int | None
    under_way: bool | None
    incident: str | None
    bin: Name | None


class AnomalyBin(TypedDict):
    bin: str
    observed: float
    expected: float


class Anomaly(TypedDict):
    id: str
    incident: str
    distribution: str
    kind: AnomalyKind
    score: float
    started_at: str
    detected_at: str
    ended_at: str | None
    ended: AnomalyEnd | None
    unfinished: bool
    silenced: bool
    observed: float
    expected: float
    bins: list[AnomalyBin]


class AnomalyList(TypedDict):
    total: int
    anomalies: list[Anomaly]


class Incident(TypedDict):
    id: str
    kind: AnomalyKind
    score: float
    started_at: str
    ended_at: str | None
    ended: AnomalyEnd | None
    unfinished: bool
    distributions: int
    names: str
    families: list[str]
    observed: float
    expected: float
    bins: list[AnomalyBin]
    #: The five highest.
    anomalies: list[Anomaly]
    silenced: bool
    routine: bool
    verdict: Verdict | None
    comment: str | None
    verdict_at: str | None


class IncidentList(TypedDict):
    total: int
    under_way: int
    incidents: list[Incident]


# `from` is a keyword, so a class cannot declare it.
Silence = TypedDict(
    "Silence", {"id": str, "match": str, "from": str, "until": str, "comment": str | None}
)


class HistoryStep(TypedDict):
    at: str
    length: str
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


class WindowBin(TypedDict):
    bin: str
    observed: float
    expected: float
    partial: NotRequired[bool]


class OtherBins(TypedDict):
    observed: float
    expected: float


class Window(TypedDict):
    since: str
    until: str
    complete: bool
    learning: bool
    observed: float
    expected: float
    bins: list[WindowBin]
    other: OtherBins
