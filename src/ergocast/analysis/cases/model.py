"""Forecasts of how a sequence ends, from the ended sequences that were most similar to it."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import attrs
import numpy as np

from .censoring import compute_censoring_weights
from .forest import Array, FeatureTable, Forest, fit_forest
from .futures import Futures
from .prefixes import BEGIN_CODE, UNKNOWN_CODE, FeatureEncoder, iterate_prefixes
from .sequences import MAX_TRAINING_ROWS, collect_recent_sequences

MAX_DEPTH = 64
MAX_FALLBACK_ROWS = 2000
QUERY_BATCH_SIZE = 1024


@attrs.frozen
class RemainingTime:
    """Seconds until the last symbol. `lower` and `upper` are the 10% and 90% quantiles."""

    median: float
    lower: float
    upper: float
    mean: float


def fit_case_model(items: Iterable[Any], depth: int = MAX_DEPTH) -> CaseModel | None:
    """Return the model of the ended sequences in a stream, or None if there are none.

    Args:
        items: Symbols, markers and events. A sequence runs from `BEGIN` to `END`.
        depth: How many recent symbols of a prefix can be used.
    """
    sequences, open_ages = collect_recent_sequences(items, MAX_TRAINING_ROWS)
    return CaseModel(sequences, open_ages, min(depth, MAX_DEPTH)) if sequences else None


class CaseModel:
    """Ended sequences, with one training row for each of their prefixes.

    A forecast is the empirical distribution of what followed similar prefixes: those with
    the same last symbol that share leaves of a forest with the query. One forest is grown
    for times and one for symbols, each when it is first needed.
    """

    def __init__(self, sequences: Sequence[list[Any]], open_ages: list[float], depth: int) -> None:
        prefixes = [prefix for sequence in sequences for prefix in iterate_prefixes(sequence)]
        lengths = list(map(len, sequences))
        self.encoder = FeatureEncoder.fit(prefixes, depth)
        self._table = self.encoder.encode(prefixes)
        self._sequence_indices = np.arange(len(sequences)).repeat(lengths)
        last_rows = np.cumsum(lengths) - 1
        self._last_rows = last_rows.repeat(lengths)
        times = np.array([prefix.last_time for prefix in prefixes])
        durations = times[last_rows] - np.array([prefixes[row].start_time for row in last_rows])
        self._weights = compute_censoring_weights(durations, np.array(open_ages)).repeat(lengths)
        # Before the first time of a sequence, its whole duration remains.
        remaining_times = times[self._last_rows] - times
        remaining_times = np.where(np.isnan(times), durations.repeat(lengths), remaining_times)
        self._remaining_times = np.maximum(remaining_times, 0.0)

    @property
    def has_times(self) -> bool:
        """Whether an ended sequence has times, so that remaining times can be sampled."""
        return self.encoder.has_times

    def encode_prefixes(self, sequences: Iterable[Iterable[Any]]) -> FeatureTable:
        """Return a query for the prefix up to each symbol. Each sequence starts with `BEGIN`."""
        prefixes = [prefix for sequence in sequences for prefix in iterate_prefixes(sequence)]
        table = self.encoder.encode(prefixes)
        return table.select(np.flatnonzero(table.roots != BEGIN_CODE))

    def encode_sequences(self, sequences: Iterable[Iterable[Any]]) -> FeatureTable:
        """Return one query for each sequence, which starts with `BEGIN`."""
        max_length = self.encoder.depth + 1
        recent = [deque(iterate_prefixes(sequence), max_length) for sequence in sequences]
        table = self.encoder.encode([prefix for prefixes in recent for prefix in prefixes])
        return table.select(np.cumsum(list(map(len, recent)), dtype=int) - 1)

    def sample_remaining_times(self, queries: FeatureTable) -> Iterator[Array]:
        """Yield an equally weighted sample of remaining seconds for each query."""
        return (self._remaining_times[rows] for rows in self._time_index.find_rows(queries))

    def summarize_remaining_times(self, queries: FeatureTable) -> Iterator[RemainingTime]:
        """Yield the median, the 80% interval and the mean of each query's sample."""
        for seconds in self.sample_remaining_times(queries):
            seconds.sort()
            lower, median, upper = (
                seconds[len(seconds) * tenths // 10 - 1] for tenths in (1, 5, 9)
            )
            yield RemainingTime(*map(float, (median, lower, upper, seconds.mean())))

    def sample_futures(self, queries: FeatureTable) -> Iterator[Futures]:
        """Yield an equally weighted sample of remaining symbols for each query."""
        for rows in self._symbol_index.find_rows(queries):
            yield Futures(self.encoder.symbols, self._table.roots, rows, self._last_rows[rows])

    @functools.cached_property
    def _time_index(self) -> _RowIndex:
        # The square root keeps a few very long cases from deciding every split.
        targets = np.sqrt(self._remaining_times)
        return self._fit_index(np.flatnonzero(~np.isnan(targets)), lambda _: targets, targets)

    @functools.cached_property
    def _symbol_index(self) -> _RowIndex:
        codes, rows = self._table.roots, np.arange(len(self._last_rows))
        step_counts = self._last_rows - rows
        next_codes, outcomes = np.roll(codes, -1), codes[self._last_rows]

        def draw_targets(generator: np.random.Generator) -> Array:
            """Add the step count to random projections of the next and the last symbol."""
            next_values, outcome_values = generator.normal(size=(2, len(self.encoder.symbols)))
            targets: Array = np.log1p(step_counts) + next_values[next_codes]
            targets += outcome_values[outcomes]
            return targets

        return self._fit_index(rows, draw_targets, outcomes * len(rows) + step_counts)

    def _fit_index(
        self, rows: Array, draw_targets: Callable[[np.random.Generator], Array], sort_keys: Array
    ) -> _RowIndex:
        # A last symbol that no row has is answered from a sample of the unfinished prefixes.
        fallback_rows = rows[rows < self._last_rows[rows]]
        fallback_rows = fallback_rows[:: len(fallback_rows) // MAX_FALLBACK_ROWS + 1]
        rows = np.concatenate([fallback_rows, rows])
        table = self._table.select(rows)
        table.roots[: len(fallback_rows)] = UNKNOWN_CODE
        forest = fit_forest(
            table,
            lambda generator: draw_targets(generator)[rows],
            sequence_indices=self._sequence_indices[rows],
            weights=self._weights[rows],
            member_order=np.argsort(sort_keys[rows], kind="stable"),
            column_probabilities=self.encoder.get_column_probabilities(table.values.shape[1]),
        )
        row_counts = np.bincount(table.roots, minlength=len(self.encoder.symbols))
        return _RowIndex(forest, rows, row_counts > 0)


@attrs.frozen(eq=False)
class _RowIndex:
    """A forest over some of the training rows."""

    forest: Forest
    rows: Array
    has_rows_by_root: Array

    def find_rows(self, queries: FeatureTable) -> Iterator[Array]:
        """Yield a sample of similar training rows for each query."""
        indices = np.arange(len(queries.roots))
        for start in range(0, len(indices), QUERY_BATCH_SIZE):
            batch = queries.select(indices[start : start + QUERY_BATCH_SIZE])
            batch.roots[~self.has_rows_by_root[batch.roots]] = UNKNOWN_CODE
            yield from self.rows[self.forest.find_neighbors(batch)]
