"""Sending lines of JSON in batches, each counted once however often it is sent."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from ._encoding import to_json
from ._http import Settings
from ._plan import Plan, Request
from ._retry import counted_once
from .errors import Error, TooLargeError
from .types import Receipt

BATCH_LINES = 10_000


def fitting(settings: Settings, lines: Sequence[bytes]) -> int:
    """How many of the first lines fit in one body. It is at least one, if there is any."""
    size = 0
    for count, line in enumerate(lines):
        size += len(line) + 1
        if count and size > settings.most_body_bytes:
            return count
    return len(lines)


def lower_limit_after(settings: Settings, error: Error, lines: Sequence[bytes]) -> bool:
    """If `error` refuses these lines for their size, lowers the limit and says to send fewer.

    Lines that an earlier attempt may have delivered are never split. The parts would need
    idempotency keys of their own, and could then be counted twice.
    """
    can_split = isinstance(error, TooLargeError) and not error.outcome_unknown and len(lines) > 1
    if can_split:
        settings.most_body_bytes = min(settings.most_body_bytes, sum(map(len, lines)) // 2)
    return can_split


def in_batches(
    settings: Settings, lines: Iterable[bytes], send: Callable[[list[bytes]], Plan[None]]
) -> Plan[None]:
    """Gives all the lines to `send`, in order, and holds only one batch of them at a time."""

    def send_all(batch: list[bytes]) -> Plan[None]:
        while part := batch[: fitting(settings, batch)]:
            try:
                yield from send(part)
                del batch[: len(part)]
            except Error as error:
                if not lower_limit_after(settings, error, part):
                    raise

    batch: list[bytes] = []
    size = 0
    for line in lines:
        if len(batch) == BATCH_LINES or size + len(line) >= settings.most_body_bytes:
            yield from send_all(batch)
            size = 0
        batch.append(line)
        size += len(line) + 1
    yield from send_all(batch)


def submit(
    settings: Settings,
    request: Request,
    events: Iterable[Mapping[str, object]],
    skip_invalid: bool,
) -> Plan[Receipt]:
    """Counts any number of events, with `request` as the pattern for each batch."""
    if isinstance(events, Mapping):
        raise TypeError("give a list of events, not one event")
    query = {**request.query, "on_invalid": "skip" if skip_invalid else None}
    total: Receipt = {"accepted": 0, "repeated": 0, "late": 0, "deduplicated": 0, "skipped": []}
    done = 0

    def send(lines: list[bytes]) -> Plan[None]:
        nonlocal done
        answer = yield counted_once(replace(request, query=query, body=b"\n".join(lines)))
        for field in ("accepted", "repeated", "late", "deduplicated"):
            total[field] += answer.get(field, 0)
        for skipped in answer.get("skipped", ()):
            total["skipped"].append({**skipped, "index": done + skipped["index"]})  # type: ignore[typeddict-item]
        done += len(lines)

    try:
        if request.idempotency_key is None:
            yield from in_batches(settings, map(to_json, events), send)
        elif lines := list(map(to_json, events)):
            # The caller's key stands for one request, so that is never split.
            yield from send(lines)
    except Error as error:
        error.events_done = done
        raise
    except (TypeError, ValueError) as error:
        error.add_note(f"The first {done} events were sent, and no others.")
        raise
    return total
