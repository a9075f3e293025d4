"""Accounting for every event that a counter is given."""

import logging
import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

log = logging.getLogger("forgettable")

#: Only events that are `in_doubt` may have been counted.
DropReason: TypeAlias = Literal["full", "invalid", "refused", "closed", "in_doubt"]

#: A full buffer drops every event, so the warnings are thinned out.
_WARN_EVERY_SECONDS = 10.0


@dataclass(frozen=True)
class Dropped:
    """Events that a counter gave up."""

    reason: DropReason
    message: str
    #: As `submit` or `submit_feedback` takes them.
    events: Sequence[Any]
    #: The catalog, if they are feedback.
    catalog: str | None


@dataclass(frozen=True)
class Totals:
    """What has become of a counter's events in this process. Each is in one of the numbers."""

    #: They are in Redis, once each.
    accepted: int
    #: They were given up, for any reason.
    dropped: int
    #: They wait, or are in flight.
    pending: int


class Reporter:
    def __init__(self, on_drop: Callable[[Dropped], object] | None) -> None:
        self._on_drop = on_drop
        self.lock = threading.RLock()
        self._added = self._accepted = self._dropped = self._warned_of = 0
        self._warned_at = -math.inf

    def totals(self) -> Totals:
        with self.lock:
            pending = self._added - self._accepted - self._dropped
            return Totals(self._accepted, self._dropped, pending)

    def count_added(self) -> None:
        with self.lock:
            self._added += 1

    def count_accepted(self, events: int) -> None:
        with self.lock:
            self._accepted += events

    def drop(self, dropped: Dropped) -> None:
        with self.lock:
            self._dropped += len(dropped.events)
        if self._on_drop:
            try:
                self._on_drop(dropped)
            except Exception:
                log.exception("the counter's on_drop failed")
        elif time.monotonic() >= self._warned_at + _WARN_EVERY_SECONDS:
            self.warn(dropped.message)

    def warn(self, message: str) -> None:
        """Logs the drops that nobody has been told of."""
        with self.lock:
            events, self._warned_of = self._dropped - self._warned_of, self._dropped
            self._warned_at = time.monotonic()
        if events and not self._on_drop:
            log.warning("the counter dropped events (%d): %s", events, message)
