"""Python's values as the server takes them."""

import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import SupportsFloat, SupportsIndex
from urllib.parse import urlencode
from uuid import UUID


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        # A naive datetime is local time, as everywhere in Python.
        return value.astimezone(UTC).isoformat()
    if isinstance(value, timedelta):
        # Where a time is taken too, as in `since`, a bare 0 would be the year 1970.
        return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Mapping):
        return dict(value)
    if _is_many(value):
        return list(value)  # type: ignore[call-overload]
    # These two cover Decimal, and numpy's scalars.
    if isinstance(value, SupportsIndex):
        return int(value)
    if isinstance(value, SupportsFloat):
        return float(value)
    raise TypeError(f"a value of type {type(value).__name__} cannot be sent")


def _is_many(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | bytearray)


_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=_plain)


def to_json(value: object) -> bytes:
    return _ENCODER.encode(value).encode()


def given(fields: Mapping[str, object]) -> dict[str, object]:
    """The fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def to_text(value: object) -> str:
    if value is None:
        raise TypeError("a name cannot be None")
    if not isinstance(value, str | int | float):
        value = _plain(value)
    return value if isinstance(value, str) else _ENCODER.encode(value)


def to_target(path: str, query: Mapping[str, object]) -> str:
    """The path and the query of a request.

    httpx and proxies rewrite `.`, `..` and `%2F` in a path, which can turn the deletion of a bin
    into that of its distribution. So each name goes in the query, with `-` in its place.
    """
    parts, pairs, rest = path.split("/"), [], dict(query)
    for place, part in enumerate(parts):
        if part.startswith("{"):
            pairs.append((part[1:-1], to_text(rest.pop(part[1:-1]))))
            parts[place] = "-"
    for name, value in given(rest).items():
        values = value if isinstance(value, Iterable) and _is_many(value) else [value]
        pairs.extend((name, to_text(one)) for one in values)
    return "/".join(parts) + (f"?{urlencode(pairs)}" if pairs else "")
