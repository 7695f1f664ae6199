"""Alerts for an iterable or async iterable, which has no bytes to parse or to resume from."""

import codecs
import contextlib
import time
from collections.abc import AsyncGenerator, Hashable
from typing import Any

import anyio.lowlevel

import ergocast as ec

from ..errors import InputError, format_value
from ..pipeline import EventBatch, ReadOptions
from ..workflows.alerts import Alert
from .alert_processor import AlertProcessor
from .items import Runs
from .loop import TICK_INTERVAL_SECONDS
from .sources import Chunks


async def encode_lines(runs: Runs, encoding: str) -> Chunks:
    """Yield the lines of a raw log as bytes, each followed by the chunk that flushes it."""
    encoder = codecs.getincrementalencoder(encoding)("backslashreplace")
    async with contextlib.aclosing(runs):
        async for lines in runs:
            for line in lines:
                if not isinstance(line, str):
                    text = format_value(line)
                    raise InputError(f"`model` reads a raw log, so {text} must be a line of text")
                yield encoder.encode(line.removesuffix("\n") + "\n")
                yield b""


async def judge_items(
    runs: Runs, processor: AlertProcessor, keyed: bool
) -> AsyncGenerator[list[Alert], None]:
    """Yield the alerts of each item before the next is read, and last those of open sequences."""
    value, number, tick_time = processor.start_items(), 0, time.monotonic()
    async with contextlib.aclosing(runs):
        async for items in runs:
            for item in items:
                if time.monotonic() - tick_time >= TICK_INTERVAL_SECONDS:
                    value, alerts = processor.tick(value, final=False)
                    tick_time = time.monotonic()
                    yield alerts
                number += 1
                batch = _create_batch(item, number, processor.options, keyed)
                value, alerts = processor.process(value, batch)
                yield alerts
                await anyio.lowlevel.checkpoint()
    yield processor.tick(value, final=True)[1]


def _create_batch(item: Any, number: int, options: ReadOptions, keyed: bool) -> EventBatch:
    """Return the event of `item`, and an `END` if it is one of `options.ends`."""
    key = None
    if keyed:
        if not (isinstance(item, tuple | list) and len(item) == 2):
            raise InputError(f"item {number}: {format_value(item)} is not a (key, symbol) pair")
        key, item = item
    symbol, seconds = (item.symbol, item.time) if isinstance(item, ec.Event) else (item, None)
    if not (isinstance(key, Hashable) and isinstance(symbol, Hashable)):
        raise InputError(f"item {number}: the key and the symbol must be hashable")
    symbols = [symbol, ec.END] if options.is_end_symbol(symbol) else [symbol]
    keys: list[Any] = [key] * len(symbols)
    return EventBatch(
        symbols=symbols,
        line_numbers=[number] * len(symbols),
        keys=keys if keyed else None,
        times=None if seconds is None else [seconds] * len(symbols),
    )
