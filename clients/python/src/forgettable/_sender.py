"""One attempt at a counter's batch, and what is to be done with the batch next."""

import json
import math
import time
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from ._batches import fitting, lower_limit_after
from ._catalogs import FEEDBACK_PATH
from ._http import LONGEST_RETRY_SECONDS, Settings
from ._plan import Pause, Plan, Request
from ._report import Dropped, DropReason
from ._retry import counted_once, with_retries
from .errors import Error

#: The pause after a failure that the retries did not outlast.
_PAUSE_SECONDS = 1.0
_ASK_THE_TIME_EVERY_SECONDS = 60.0
#: A smaller change in the difference between the clocks is taken for the noise of measuring it.
_CLOCK_NOISE_SECONDS = 0.25
#: The round trip that is measured includes any retries, so it is cut to this.
_LONGEST_ROUND_TRIP_SECONDS = 1.0
_CONFLICT = 409


@dataclass
class Batch:
    """Events for one route, each a line of JSON."""

    #: The catalog, if they are feedback.
    catalog: str | None
    lines: list[bytes] = field(default_factory=list)
    #: For each line that still lacks its time, when it was added by this machine's clock.
    added_at: dict[int, float] = field(default_factory=dict)

    def with_times(self, ahead_seconds: float) -> "Batch":
        lines = self.lines.copy()
        for place, added_at in self.added_at.items():
            lines[place] = b'%b,"at":%.6f}' % (lines[place][:-1], added_at + ahead_seconds)
        return Batch(self.catalog, lines)

    def halves_by_name(self) -> "list[Batch]":
        """Two parts that share no distribution, or none if there is only one distribution."""
        names = [str(json.loads(line).get("distribution")) for line in self.lines]
        distinct = sorted(set(names))
        halves = [Batch(self.catalog), Batch(self.catalog)]
        for name, line in zip(names, self.lines, strict=True):
            halves[name >= distinct[len(distinct) // 2]].lines.append(line)
        return halves if len(distinct) > 1 else []

    def dropped(self, reason: DropReason, message: str, place: int | None = None) -> Dropped:
        lines = self.lines if place is None else [self.lines[place]]
        return Dropped(reason, message, list(map(json.loads, lines)), self.catalog)


@dataclass
class Outcome:
    #: What takes the batch's place at the front of the queue.
    left: list[Batch] = field(default_factory=list)
    accepted: int = 0
    drops: list[Dropped] = field(default_factory=list)


def _pause_after(error: Error) -> Pause:
    return Pause(min(max(_PAUSE_SECONDS, error.retry_after), LONGEST_RETRY_SECONDS), error)


class Sender:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        #: How far the server's clock is ahead of this machine's.
        self.ahead_seconds = 0.0
        self._asked_the_time = -math.inf

    def attempt(self, batch: Batch) -> Plan[Outcome]:
        return with_retries(self._settings, self._attempt(batch))

    def _attempt(self, batch: Batch) -> Plan[Outcome]:
        if batch.added_at:
            try:
                yield from self._follow_the_clock()
            except Error as error:
                yield _pause_after(error)
                return Outcome([batch])
            return Outcome([batch.with_times(self.ahead_seconds)])
        if (count := fitting(self._settings, batch.lines)) < len(batch.lines):
            parts = batch.lines[:count], batch.lines[count:]
            return Outcome([Batch(batch.catalog, lines) for lines in parts])

        path = "/v1/increments" if batch.catalog is None else FEEDBACK_PATH
        query = {"name": batch.catalog, "on_invalid": "skip"}
        request = Request("POST", path, query, b"\n".join(batch.lines))
        try:
            answer = yield counted_once(request)
        except Error as error:
            return (yield from self._after_failure(batch, error))
        skipped: list[dict[str, Any]] = answer.get("skipped", [])
        drops = [batch.dropped("invalid", one["message"], one["index"]) for one in skipped]
        return Outcome(accepted=len(batch.lines) - len(drops), drops=drops)

    def _after_failure(self, batch: Batch, error: Error) -> Plan[Outcome]:
        if error.outcome_unknown:
            return Outcome(drops=[batch.dropped("in_doubt", str(error))])
        if error.is_transient:
            # It certainly was not counted, so it can go again under a new key.
            yield _pause_after(error)
            return Outcome([batch])
        if lower_limit_after(self._settings, error, batch.lines):
            return Outcome([batch])
        # A 409 comes from one distribution, such as one whose key holds a foreign value.
        if error.status == _CONFLICT and (halves := batch.halves_by_name()):
            return Outcome(halves)
        return Outcome(drops=[batch.dropped("refused", str(error))])

    def _follow_the_clock(self) -> Plan[None]:
        """Counts fade by the server's clock, so times by a wrong one would be faded, or refused."""
        if time.monotonic() < self._asked_the_time + _ASK_THE_TIME_EVERY_SECONDS:
            return
        before = time.time()
        query = {"name": "forgettable:clock", "top": 1}
        try:
            answer = yield Request("GET", "/v1/snapshot", query, resend="always")
        except Error as error:
            if error.is_transient and self._asked_the_time == -math.inf:
                raise
            # The batch will meet the same failure, and report it.
            return
        now = datetime.fromisoformat(answer["distributions"][0]["as_of"]).timestamp()
        # The server read its clock at some moment of the round trip.
        least = now - time.time()
        most = min(now - before, least + _LONGEST_ROUND_TRIP_SECONDS)
        if not least - _CLOCK_NOISE_SECONDS <= self.ahead_seconds <= most + _CLOCK_NOISE_SECONDS:
            self.ahead_seconds = (least + most) / 2
        self._asked_the_time = time.monotonic()
