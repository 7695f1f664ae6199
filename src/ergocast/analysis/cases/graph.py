"""The directly-follows graph of a process."""

from __future__ import annotations

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import attrs

from ...events import get_symbol
from ...markers import END
from .sequences import get_time, split_sequences


@attrs.frozen
class Transition:
    """An edge of the process graph."""

    #: A symbol or `BEGIN`.
    source: Any
    #: A symbol or `END`.
    target: Any
    #: How often `target` directly followed `source`.
    count: int
    #: `count` over that of all transitions from `source`. If no sequence has ended, over
    #: the occurrences of `source`, since a sequence may have stopped there for good.
    probability: float
    #: The median seconds between the two events; None without times.
    median_delay: float | None


def count_transitions(items: Iterable[Any]) -> list[Transition]:
    """Return the transitions in the sequences of a stream, the most frequent first.

    Args:
        items: Symbols, markers and events, such as `state.history()` or `dataset.events`.

    Example:
        >>> import ergocast as ec
        >>> count_transitions(ec.delimit(["ab", "a"]))[1]
        Transition(source='a', target='b', count=1, probability=0.5, median_delay=None)
    """
    counts: Counter[tuple[Any, Any]] = Counter()
    source_counts: Counter[Any] = Counter()
    last_counts: Counter[Any] = Counter()
    delays: defaultdict[tuple[Any, Any], list[float]] = defaultdict(list)
    for sequence, has_ended in split_sequences(items):
        last_counts[get_symbol(sequence[-1])] += 1
        for first, second in pairwise([*sequence, END] if has_ended else sequence):
            pair = get_symbol(first), get_symbol(second)
            counts[pair] += 1
            source_counts[pair[0]] += 1
            start_time, end_time = get_time(first), get_time(second)
            if start_time is not None and end_time is not None:
                delays[pair].append(end_time - start_time)
    if not any(target is END for _, target in counts):
        source_counts += last_counts
    median_delays = {pair: statistics.median(values) for pair, values in delays.items()}
    return [
        Transition(*pair, count, count / source_counts[pair[0]], median_delays.get(pair))
        for pair, count in counts.most_common()
    ]
