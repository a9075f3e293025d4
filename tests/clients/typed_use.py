"""Checked by mypy, and never run. Under `--strict`, an `ignore` that is not needed is an error."""

from typing import assert_type

from forgettable import AsyncClient, Client, Totals
from forgettable.types import Distribution, Feed, FoundItem


def blocking(client: Client) -> None:
    assert_type(client.read("d", top=1), Distribution)
    assert_type(client.list_distributions(match="*"), list[str])
    assert_type(client.counter().close(), Totals)
    assert_type(client.find_items("videos", "song"), list[FoundItem])
    assert_type(client.catalog_stats("videos")["variants"][0]["margin"], float)
    client.feedback("videos", item="a", page=client.feed("videos", variant="b")["page"])
    client.set_catalog_policy("videos", taste_share=0)  # type: ignore[call-arg]
    client.read("d", tpo=1)  # type: ignore[call-arg]
    client.set_policy("d", prune="yes")  # type: ignore[arg-type]
    client.submit([{"bin": "US"}])  # type: ignore[typeddict-item]


async def awaiting(client: AsyncClient) -> None:
    assert_type(await client.feed("videos", viewer="ann"), Feed)
    client.increment("d", "US")  # type: ignore[unused-coroutine]
