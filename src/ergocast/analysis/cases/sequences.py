"""The ended sequences of a stream, as training data."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from ...events import Event, get_symbol
from ...markers import BEGIN, END, GAP

MAX_TRAINING_ROWS = 150_000


def get_time(item: Any) -> float | None:
    """Return the time of an `Event`, or None for any other item."""
    return item.time if type(item) is Event else None


def split_sequences(items: Iterable[Any]) -> Iterator[tuple[list[Any], bool]]:
    """Yield each sequence that has a symbol, from its `BEGIN`, and whether it has ended.

    `END` and `GAP` are omitted. So are symbols whose `BEGIN` is missing, as after a window's cut.
    """
    sequence: list[Any] = []
    for item in items:
        symbol = get_symbol(item)
        if symbol is BEGIN or symbol is END:
            if len(sequence) > 1:
                yield sequence, symbol is END
            sequence = [item if symbol is BEGIN else BEGIN]
        elif sequence and symbol is not GAP:
            sequence.append(item)
    if len(sequence) > 1:
        yield sequence, False


def collect_recent_sequences(
    items: Iterable[Any], max_item_count: int
) -> tuple[list[list[Any]], list[float]]:
    """Return the last ended sequences that fit `max_item_count`, and the ages of open ones.

    An age runs from a sequence's first time to the latest time of any item. Only open
    sequences that come after the last discarded sequence have one.
    """
    ended: deque[tuple[int, list[Any]]] = deque()
    start_times: list[tuple[int, float]] = []
    item_count, discarded_index, latest_time = 0, -1, -math.inf
    for index, (sequence, has_ended) in enumerate(split_sequences(items)):
        times = [time for time in map(get_time, sequence) if time is not None]
        latest_time = max([latest_time, *times])
        if has_ended:
            ended.append((index, sequence))
            item_count += len(sequence)
        elif times:
            start_times.append((index, times[0]))
        while item_count > max_item_count and len(ended) > 1:
            discarded_index, discarded = ended.popleft()
            item_count -= len(discarded)
    ages = [latest_time - time for index, time in start_times if index > discarded_index]
    return [sequence for _, sequence in ended], ages
