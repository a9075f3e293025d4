"""The values that many requests take."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import TypeAlias
from uuid import UUID

#: A name, bin or id: any text that is not empty. A number or a UUID stands for its text.
Name: TypeAlias = str | int | UUID
Names: TypeAlias = Name | Iterable[Name]
#: A datetime, RFC 3339 text or Unix seconds. A naive datetime is local time.
Time: TypeAlias = datetime | str | float
#: A timedelta, text such as "90s" or "7d", or seconds.
Duration: TypeAlias = timedelta | str | float
#: A time, or how long ago. A bare number is Unix seconds.
TimeOrAge: TypeAlias = Time | timedelta
