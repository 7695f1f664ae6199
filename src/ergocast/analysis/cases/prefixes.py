"""The prefixes of sequences, and their features."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from ...events import Event, get_symbol
from ...markers import BEGIN, GAP
from .forest import Array, FeatureTable

SECONDS_PER_DAY = 86_400
SECONDS_PER_WEEK = 7 * SECONDS_PER_DAY
EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday
MAX_COUNTED_SYMBOLS = 32
COUNT_COLUMN_SHARE = 0.3  # of the candidate splits
MISSING = -np.inf

# Symbols have codes from 2, by decreasing frequency.
UNKNOWN_CODE = 0
BEGIN_CODE = 1
FIRST_SYMBOL_CODE = 2


class Prefix(NamedTuple):
    """What is known after an item of a sequence. A time that is not known is NaN."""

    symbol: Any
    start_time: float = math.nan
    previous_time: float = math.nan
    last_time: float = math.nan
    utc_offset: float = 0.0
    #: The latest value of each covariate that was not None.
    covariates: Mapping[str, Any] = {}


def iterate_prefixes(items: Iterable[Any]) -> Iterator[Prefix]:
    """Yield the prefix up to each item of a sequence that starts with `BEGIN`, except `GAP`."""
    start_time = previous_time = last_time = math.nan
    utc_offset = 0.0
    covariates: dict[str, Any] = {}
    for item in items:
        symbol = get_symbol(item)
        if symbol is GAP:
            continue
        if type(item) is Event:
            if item.time is not None:
                previous_time, last_time, utc_offset = last_time, item.time, item.utc_offset
                start_time = last_time if math.isnan(start_time) else start_time
            if item.covariate_names:
                pairs = zip(item.covariate_names, item.covariate_values, strict=True)
                covariates = covariates | {name: v for name, v in pairs if v is not None}
        yield Prefix(symbol, start_time, previous_time, last_time, utc_offset, covariates)


@attrs.frozen(eq=False)
class FeatureEncoder:
    """Converts prefixes to rows of numbers.

    The calendar date is no feature: cases that ended just before an export are
    the short ones, so it would bias the forecast of every newer case.
    """

    #: By code.
    symbols: tuple[Any, ...]
    code_by_symbol: dict[Any, int]
    #: How many recent symbols are counted.
    depth: int
    has_times: bool
    #: For each covariate, the number of each string value; empty for a numeric covariate.
    categories: dict[str, dict[Any, int]]

    @classmethod
    def fit(cls, prefixes: Sequence[Prefix], depth: int) -> FeatureEncoder:
        counts = Counter(prefix.symbol for prefix in prefixes)
        symbols = (
            GAP,
            BEGIN,
            *(symbol for symbol, _ in counts.most_common() if symbol is not BEGIN),
        )
        categories: dict[str, dict[Any, int]] = {}
        for name in sorted({name for prefix in prefixes for name in prefix.covariates}):
            values = dict.fromkeys(prefix.covariates.get(name) for prefix in prefixes)
            is_categorical = any(type(value) is str for value in values)
            categories[name] = {v: code for code, v in enumerate(values) if is_categorical}
        has_times = any(not math.isnan(prefix.last_time) for prefix in prefixes)
        code_by_symbol = {symbol: code for code, symbol in enumerate(symbols)}
        return cls(symbols, code_by_symbol, depth, has_times, categories)

    def encode_symbols(self, prefixes: Iterable[Prefix]) -> Array:
        get_code = self.code_by_symbol.get
        return np.array([get_code(prefix.symbol, UNKNOWN_CODE) for prefix in prefixes], int)

    def encode(self, prefixes: Sequence[Prefix]) -> FeatureTable:
        """Return a row for each prefix, whose root is the code of its last symbol.

        The prefixes of a sequence are consecutive. A row is valid if they reach back to a
        marker, or by `depth`.
        """
        codes = self.encode_symbols(prefixes)
        rows = np.arange(len(codes))
        # As in a frozen state, an unknown symbol empties the context.
        marker_rows = np.maximum.accumulate(np.where(codes < FIRST_SYMBOL_CODE, rows, 0))
        lengths = np.minimum(rows - marker_rows, self.depth)
        columns = [(np.where(lengths > lag, np.roll(codes, lag), -1), True) for lag in (1, 2)]
        columns.append((lengths, False))
        if self.has_times:
            columns += [(values, False) for values in _compute_time_features(prefixes)]
        columns += [self._encode_covariate(prefixes, name) for name in self.categories]
        for code in range(FIRST_SYMBOL_CODE, FIRST_SYMBOL_CODE + self._get_counted_symbol_count()):
            totals = np.cumsum(codes == code)
            columns.append((totals - totals[rows - lengths], False))
        values = np.empty((len(codes), len(columns)), np.float32)
        with np.errstate(over="ignore"):  # a number beyond float32 still sorts last, as infinity
            for index, (column, _) in enumerate(columns):
                values[:, index] = column
        values[np.isnan(values)] = MISSING
        return FeatureTable(values, codes, np.array([is_category for _, is_category in columns]))

    def get_column_probabilities(self, column_count: int) -> Array:
        """Return how often to try each column, so that the many counts do not dominate."""
        count_columns = self._get_counted_symbol_count()
        other_columns = column_count - count_columns
        weights = [(1 - COUNT_COLUMN_SHARE) / other_columns] * other_columns
        weights += [COUNT_COLUMN_SHARE / count_columns] * count_columns
        return np.array(weights)

    def _get_counted_symbol_count(self) -> int:
        return min(MAX_COUNTED_SYMBOLS, len(self.symbols) - FIRST_SYMBOL_CODE)

    def _encode_covariate(self, prefixes: Sequence[Prefix], name: str) -> tuple[Array, bool]:
        values = [prefix.covariates.get(name) for prefix in prefixes]
        categories = self.categories[name]
        if categories:
            return np.array([categories.get(value, -1) for value in values]), True
        return np.array([value if type(value) is float else MISSING for value in values]), False


def _compute_time_features(prefixes: Sequence[Prefix]) -> list[Array]:
    """Return the time since the start and since the previous event, of day and of week."""
    start, previous, last, utc_offset = (
        np.array([prefix[1:5] for prefix in prefixes]).reshape(-1, 4).T
    )
    local_time = last + utc_offset + EPOCH_WEEKDAY * SECONDS_PER_DAY
    return [
        last - start,
        last - previous,
        local_time % SECONDS_PER_DAY,
        local_time % SECONDS_PER_WEEK,
    ]
