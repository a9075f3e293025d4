"""Export, import, probes and metrics."""

import itertools
import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, Protocol

from ._batches import in_batches
from ._http import MOST_TIMEOUTS, Settings
from ._plan import Plan, Request, call, operation, text
from .errors import BadExportError
from .types import Imported

#: The last line of an export is a count or a message, and either is shorter than this.
_TAIL_BYTES = 8_192


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


class Rewindable(Protocol):
    def __iter__(self) -> Iterator[bytes]: ...
    def tell(self) -> int: ...
    def seek(self, offset: int, /) -> object: ...


def _records_by_last_line(line: bytes) -> int:
    try:
        last = json.loads(line)
        if "failed" in last:
            raise BadExportError(f"the export failed part of the way: {last['failed']}")
        return int(last["end"])
    except (ValueError, LookupError, TypeError):
        raise BadExportError('the export is cut short: it does not end with {"end": N}') from None


def _make_private(file: Any) -> None:
    """An export holds viewers' histories, and `open` usually lets all read a new file."""
    # It may be no file at all, or another user's.
    with suppress(AttributeError, OSError):
        mode = os.fstat(file.fileno()).st_mode
        if stat.S_ISREG(mode):
            os.fchmod(file.fileno(), mode & stat.S_IRWXU)


def _lines(file: Rewindable) -> Iterator[bytes]:
    return filter(None, (line.strip() for line in file))


def _count_records(file: Rewindable) -> int:
    """Checks that an export is whole. The server checks the rest."""
    lines, last = 0, b""
    for line in _lines(file):
        if not isinstance(line, bytes):
            raise TypeError('open the export in binary mode, "rb"')
        if not lines and b"forgettable-export" not in line:
            raise BadExportError("this is not an export; if it is gzipped, use gzip.open")
        lines, last = lines + 1, line
    records = _records_by_last_line(last)
    if records != lines - 2:
        raise BadExportError(f"the export should have {records} records, and has {lines - 2}")
    return records


class Operations:
    _settings: Settings

    @operation
    def export_to(self, file: Writable, *, prefix: str | None = None) -> Plan[int]:
        """Streams an export to a binary file, made private, and gives the number of records."""
        _make_private(file)
        tail = b""

        def write(piece: bytes) -> None:
            nonlocal tail
            file.write(piece)
            tail = (tail + piece)[-_TAIL_BYTES:]

        # The server is silent while it looks for names, and while it reads a large catalog.
        timeout = MOST_TIMEOUTS * self._settings.timeout
        yield Request("GET", "/v1/export", {"prefix": prefix}, sink=write, timeout=timeout)
        return _records_by_last_line(tail.rstrip().rpartition(b"\n")[2])

    @operation
    def import_from(self, file: Rewindable) -> Plan[Imported]:
        """Replaces each name that an export holds. Of one that is cut short, nothing is sent."""
        start = file.tell()
        records = _count_records(file)
        file.seek(start)
        lines = _lines(file)
        first = next(lines)
        total: Imported = {"distributions": 0, "catalogs": 0}

        def send(part: list[bytes]) -> Plan[None]:
            body = b"\n".join([first, *part, b'{"end":%d}' % len(part)])
            answer = yield Request("POST", "/v1/import", body=body, resend="if_refused")
            total["distributions"] += answer["distributions"]
            total["catalogs"] += answer["catalogs"]

        yield from in_batches(self._settings, itertools.islice(lines, records), send)
        return total

    @operation
    def check_alive(self) -> Plan[None]:
        """Raises an error unless the server's process answers."""
        yield Request("GET", "/healthz", resend="never")

    @operation
    def check_ready(self, for_: Literal["writes", "reads"] = "writes") -> Plan[None]:
        """Raises an error, with the cause, unless Redis can serve such requests."""
        yield Request("GET", "/readyz", {"for": for_}, resend="never")

    @operation
    def metrics(self) -> Plan[str]:
        """The server's own metrics, in Prometheus's text format."""
        return text("/metrics", {})

    @operation
    def openapi(self) -> Plan[dict[str, Any]]:
        """The server's description of its routes."""
        return call("GET", "/openapi.json")
