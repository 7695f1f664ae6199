"""Sources of symbols, as runs: iterables whose items are available without waiting."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Iterator
from itertools import chain
from typing import Any

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream

import ergocast as ec

from ..errors import format_value

Runs = AsyncGenerator[Iterable[Any], None]


def read_items(source: Any) -> Runs:
    """Return the runs of an iterable or async iterable. Nothing is read before it is needed."""
    if isinstance(source, str | bytes | bytearray):
        text = format_value(source)
        raise ec.SettingError(
            f"a bare {type(source).__name__} could be a file's name or the symbols: write "
            f"stream(Path({text})) or stream(list({text}))"
        )
    if isinstance(source, MemoryObjectReceiveStream):
        return _iterate_channel(source)
    if isinstance(source, AsyncIterable):
        return _iterate_async_source(source)
    ec.scan(source)  # refuses what is not a series of symbols, and reads nothing
    return _iterate_sync_source(source)


async def _iterate_sync_source(source: Iterable[Any]) -> Runs:
    yield source


async def _iterate_channel(channel: MemoryObjectReceiveStream[Any]) -> Runs:
    def iterate_buffered() -> Iterator[Any]:
        with contextlib.suppress(anyio.WouldBlock, anyio.EndOfStream):
            while True:
                yield channel.receive_nowait()

    async for item in channel:
        yield chain((item,), iterate_buffered())


async def _iterate_async_source(source: AsyncIterable[Any]) -> Runs:
    items = aiter(source)
    try:
        async for item in items:
            yield (item,)
    finally:
        if isinstance(items, AsyncGenerator):
            await items.aclose()
