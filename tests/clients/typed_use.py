"""Checked by mypy, and never run. Under `--strict`, an `ignore` that is not needed is an error."""

from typing import assert_type

from forgettable import AsyncClient, Client, Totals
from forgettable.types import Distribution, Feed


def blocking(client: Client) -> None:
    assert_type(client.read("d", top=1), Distribution)
    assert_type(client.list_distributions(match="*"), list[str])
    assert_type(client.counter().close(), Totals)
    client.read("d", tpo=1)  # type: ignore[call-arg]
    client.set_policy("d", prune="yes")  # type: ignore[arg-type]
    client.submit([{"bin": "US"}])  # type: ignore[typeddict-item]


async def awaiting(client: AsyncClient) -> None:
    assert_type(await client.feed("videos", viewer="ann"), Feed)
    client.increment("d", "US")  # type: ignore[unused-coroutine]
