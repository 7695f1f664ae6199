"""Forecasts on sequences that overlap in time, none of which uses a later event.

A stream holds its sequences one after the other, so `score` would learn all of one case before
it forecasts the next, even where the second began first. Here the items are taken in time order,
in blocks. Each block is forecast by a frozen state that has learnt exactly the items before it:
the finished sequences, which are learnt once, and the prefixes of the unfinished ones, which are
learnt again on a branch for each block. A block's size grows with those prefixes, which keeps
the total time linear.
"""

import collections
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple

import attrs

from .._engine.scorer import ColumnScorer, MetricScorer, Scorer
from .._engine.updates import fold_model
from ..errors import SettingError
from ..events import Event, get_symbol
from ..markers import BEGIN
from ..state import State, get_model
from ..transitions import fold
from .arrays import SymbolScores, build_symbol_scores
from .scoring import Score, build_score, run_scorer

# A block holds the larger of these shares of all earlier items and of the unfinished prefixes.
HISTORY_SHARE = 1 / 32
PREFIX_SHARE = 1 / 2
PROGRESS_INTERVAL = 1 << 14
_MARKER_ROW = {"rank": 0, "predicted": None} | dict.fromkeys(
    ("surprise", "entropy", "confidence"), math.nan
)


class Block(NamedTuple):
    """Items that are consecutive in time. Each range holds indices within one sequence."""

    #: The earlier items of every unfinished sequence.
    prefixes: list[range]
    #: The block's items in each of its sequences, after that sequence's prefix.
    parts: list[tuple[range, range]]
    #: The sequences whose last item is in the block.
    finished: list[range]


class Plan(NamedTuple):
    """How to score a stream. It has no blocks if the items are in time order already."""

    #: How many of the earliest items are learnt without being scored.
    warm_up_count: int
    blocks: list[Block]


def compute_time_order(items: Sequence[Any]) -> list[int]:
    """Sort the indices of `items` by event time. Each sequence keeps its own order.

    An item without a time, such as a marker, stays beside the events of its sequence.
    """
    times: list[float] = []
    for indices in _find_sequences(items):
        own_times = [
            item.time if type(item) is Event and item.time is not None else -math.inf
            for item in items[indices.start : indices.stop]
        ]
        first_time = next(filter(math.isfinite, own_times), math.inf)
        times += accumulate([first_time, *own_times[1:]], max)
    return sorted(range(len(items)), key=times.__getitem__)


def plan_blocks(
    items: Sequence[Any], time_order: Sequence[int] | None, warm_up_count: int = 0
) -> Plan:
    """Divide `items` into blocks. The warm-up is a block without parts."""
    indices = range(len(items))
    if time_order is None or time_order == indices or list(time_order) == list(indices):
        return Plan(warm_up_count, [])
    if sorted(time_order) != list(indices):
        raise SettingError(f"`time_order` must list each index from 0 to {len(items) - 1} once")
    sequences = _find_sequences(items)
    sequence_numbers = [number for number, sequence in enumerate(sequences) for _ in sequence]
    prefixes: dict[int, range] = {}  # by the number of their sequence
    blocks, start = [], 0
    while start < len(items):
        block = Block(list(prefixes.values()), [], [])
        size = int(max(1, HISTORY_SHARE * start, PREFIX_SHARE * sum(map(len, block.prefixes))))
        is_warm_up = start < warm_up_count
        size = warm_up_count if is_warm_up else size
        numbers = map(sequence_numbers.__getitem__, time_order[start : start + size])
        for number, count in collections.Counter(numbers).items():
            sequence = sequences[number]
            prefix = prefixes.pop(number, sequence[:0])
            block.parts.append((prefix, range(prefix.stop, prefix.stop + count)))
            if prefix.stop + count == sequence.stop:
                block.finished.append(sequence)
            else:
                prefixes[number] = range(sequence.start, prefix.stop + count)
        blocks.append(block._replace(parts=[]) if is_warm_up else block)
        start += size
    return Plan(warm_up_count, blocks)


def score_blocks(
    items: Sequence[Any],
    state: State[Any],
    plan: Plan,
    progress: Callable[[int, int], None] | None = None,
) -> Score[Any]:
    """Return the result of `score` under `plan`, and report the count of items to `progress`."""
    scorer = MetricScorer(get_model(state))
    for done_count in _run_blocks(scorer, items, plan):
        if progress:
            progress(done_count, len(items))
    return build_score(scorer)


def score_block_symbols(items: Sequence[Any], state: State[Any], plan: Plan) -> SymbolScores[Any]:
    """Return a row of `score_symbols` for each of `items`. A warm-up item has a marker's row."""
    import numpy as np

    scorer = ColumnScorer(get_model(state), False)
    collections.deque(_run_blocks(scorer, items, plan), maxlen=0)
    scores = build_symbol_scores(scorer, probabilities=False)
    indices: slice | list[int] = slice(plan.warm_up_count, None)
    if plan.blocks:
        indices = [index for block in plan.blocks for _, part in block.parts for index in part]
    columns: dict[str, Any] = {}
    for name, marker_value in _MARKER_ROW.items():
        values = getattr(scores, name)
        columns[name] = np.full(len(items), marker_value, values.dtype)
        columns[name][indices] = values
    return attrs.evolve(scores, **columns)


def _run_blocks(scorer: Scorer, items: Sequence[Any], plan: Plan) -> Iterator[int]:
    """Let `scorer` read every item, and yield the count so far at intervals."""
    state: State[Any] = State(scorer.model)
    done_count = plan.warm_up_count
    if not plan.blocks:
        if done_count:
            scorer.switch_model(get_model(fold(items[:done_count], state)))
        for start in range(done_count, len(items), PROGRESS_INTERVAL):
            yield start
            run_scorer(scorer, items[start : start + PROGRESS_INTERVAL])
        return
    for block in plan.blocks:
        yield done_count
        frozen_model = get_model(fold(_select_items(items, block.prefixes), state)).freeze()
        scorer.switch_model(frozen_model)
        for prefix, part in block.parts:
            if prefix:  # otherwise the part starts with BEGIN, which resets the context
                scorer.model = fold_model(frozen_model, list(items[prefix.start : prefix.stop]))
            scorer.read(list(items[part.start : part.stop]))
            done_count += len(part)
        state = fold(_select_items(items, block.finished), state)
    scorer.switch_model(get_model(state))


def _select_items(items: Sequence[Any], ranges: Iterable[range]) -> list[Any]:
    return list(chain.from_iterable(items[indices.start : indices.stop] for indices in ranges))


def _find_sequences(items: Sequence[Any]) -> list[range]:
    """Return the indices of each sequence, from its `BEGIN` to the next."""
    starts = [index for index, item in enumerate(items) if get_symbol(item) is BEGIN]
    if items and starts[:1] != [0]:
        raise SettingError("`time_order` applies to sequences: the first item must be BEGIN")
    return [range(start, stop) for start, stop in pairwise([*starts, len(items)])]
