"""The steps of a stream as JSON lines or CSV rows."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import msgspec

import ergocast as ec
from ergocast import numeric

from ..pipeline import EventBatch
from ..records import build_step_record, encode_csv_row, encode_json_line, format_label
from ..storage.model_file import ModelFile
from .forecasting import Forecaster, ForecastProcessor, ForecastValue, Step, select_items
from .notices import NoticeHandler
from .preparation import get_base_state

# Listing a growing alphabet on every line would make the output quadratic.
MAX_LISTED_ALPHABET_SIZE = 256
DEFAULT_TOP = 20
# `score_symbols` imports NumPy, and each call starts with a pass over the alphabet.
MIN_ARRAY_BATCH_SIZE = 1024
MIN_MEAN_SEGMENT_LENGTH = 32
MAX_SYMBOLS_PER_EVENT = 16
INTERVAL_LEVELS = 0.05, 0.95

_SYMBOL_HEADER = b"symbol,surprise,next,probability\n"
_READING_HEADER = b"reading,surprise,mean,lower,upper\n"


def build_record(estimate: Any, top: int | None) -> dict[str, Any]:
    """Return the JSON record of one step of a symbolic or numeric state."""
    if not isinstance(estimate, numeric.NumericEstimate):
        return build_step_record(estimate, top)
    reading = estimate.reading
    label = format_label(reading) if isinstance(reading, ec.Marker) else reading
    return {"reading": label, "surprise": estimate.surprise, **estimate.to_dict()}


class JsonEncoder:
    """Encodes steps as JSON lines. Without `top`, only a small alphabet is listed whole."""

    def __init__(self, top: int | None, on_notice: NoticeHandler) -> None:
        self._top, self._on_notice = top, on_notice

    def encode_step(self, step: Step) -> bytes:
        """Return one line."""
        key, estimate, _ = step
        is_unlimited = self._top is None and type(estimate) is ec.Estimate
        if is_unlimited and len(estimate) > MAX_LISTED_ALPHABET_SIZE:
            self._top = DEFAULT_TOP
            self._on_notice(
                f"there are over {MAX_LISTED_ALPHABET_SIZE} symbols, so lines now list the "
                f"{DEFAULT_TOP} likeliest: `top` sets the number"
            )
        record = build_record(estimate, self._top)
        return encode_json_line(record if key is None else {"key": key} | record)


class CsvProcessor(ForecastProcessor[bytes]):
    """Outputs CSV rows. A large batch without keys is scored in one compiled pass."""

    def __init__(self, forecaster: Forecaster, ends_keys: bool) -> None:
        super().__init__(forecaster, ends_keys, _convert_to_row, _encode_rows)
        self._header = b""

    def start(self, model: ModelFile, resumed: bool) -> ForecastValue:
        """Return the first value, whose type of state decides the header."""
        value = super().start(model, resumed)
        is_symbolic = isinstance(get_base_state(value.state), ec.State)
        self._header = _SYMBOL_HEADER if is_symbolic else _READING_HEADER
        if isinstance(value.state, ec.KeyedState):
            self._header = b"key," + self._header
        return value

    def take_header(self) -> bytes:
        """Return the line to write above the next rows: empty if it is written already."""
        header, self._header = self._header, b""
        return header

    def step_batch(self, state: Any, batch: EventBatch) -> tuple[Any, bytes]:
        """Return the state after `batch`, and its rows."""
        result = _encode_in_bulk(state, batch) if _is_bulk_faster(state, batch) else None
        return result or super().step_batch(state, batch)


def _is_bulk_faster(state: Any, batch: EventBatch) -> bool:
    # A declared alphabet may refuse a symbol, whose index only single steps report.
    if not isinstance(state, ec.State) or state.declared:
        return False
    break_count = batch.symbols.count(ec.GAP) + batch.symbols.count(ec.BEGIN)
    segment_length = len(batch) / (break_count + 1)
    return (
        len(batch) >= MIN_ARRAY_BATCH_SIZE
        and segment_length >= MIN_MEAN_SEGMENT_LENGTH
        and len(state.estimate) <= MAX_SYMBOLS_PER_EVENT * segment_length
    )


def _encode_in_bulk(state: ec.State[Any], batch: EventBatch) -> tuple[ec.State[Any], bytes] | None:
    """Return None if some forecast is empty, which the arrays do not tell from the symbol None."""
    items, blocks = select_items(batch, state), []
    # No forecast is recorded before GAP or BEGIN, so each starts a segment.
    for start, stop in pairwise(sorted({0, *_find_breaks(batch.symbols), len(batch)})):
        scores = ec.score_symbols(items[start:stop], state)
        state = scores.state
        # A row of `scores` has the forecast before its symbol, and a line the one after.
        last_symbol, last_probability = _get_likeliest(state.estimate)
        probabilities = scores.confidence[1:]
        if not probabilities.all():
            return None
        columns = [
            map(_encode_cell, batch.symbols[start:stop]),
            _encode_numbers(scores.surprise.tolist()),
            map(_encode_cell, [*scores.predicted[1:].tolist(), last_symbol]),
            _encode_numbers([*probabilities.tolist(), last_probability]),
        ]
        blocks.append(_join_columns(columns))
    return state, b"".join(blocks)


def _find_breaks(symbols: Sequence[Any]) -> list[int]:
    if ec.GAP not in symbols and ec.BEGIN not in symbols:
        return []
    return [i for i, symbol in enumerate(symbols) if symbol is ec.GAP or symbol is ec.BEGIN]


def _convert_to_row(step: Step) -> tuple[Any, ...]:
    """Return the cells of one line: texts as bytes, and numbers to be encoded by column."""
    key, estimate, _ = step
    if type(estimate) is ec.Estimate:
        symbol, probability = _get_likeliest(estimate)
        row = [_encode_cell(estimate.symbol), estimate.surprise, _encode_cell(symbol), probability]
    else:
        bounds = map(estimate.get_quantile, INTERVAL_LEVELS)
        row = [format_label(estimate.reading).encode(), estimate.surprise, estimate.mean, *bounds]
    return (*row,) if key is None else (_encode_cell(key), *row)


def _encode_rows(rows: list[tuple[Any, ...]]) -> bytes:
    if not rows:
        return b""
    columns = zip(*rows, strict=True)
    return _join_columns([c if type(c[0]) is bytes else _encode_numbers(c) for c in columns])


def _get_likeliest(estimate: ec.Estimate[Any]) -> tuple[Any, float | None]:
    pairs = estimate.top(1)
    return pairs[0] if pairs else ("", None)


@functools.lru_cache(maxsize=4096, typed=True)
def _encode_cell(symbol: Any) -> bytes:
    label = format_label(symbol)
    return encode_csv_row(label)[:-1] if label else b""


def _encode_numbers(numbers: Sequence[float | None]) -> list[bytes]:
    """Write each number in full, and None or NaN as nothing. This is much faster than `repr`."""
    encoded = msgspec.json.encode(numbers)
    cells = encoded[1:-1].split(b",")
    if b"null" not in encoded:
        return cells
    return [
        cell if cell != b"null" else b"inf" if number == math.inf else b""
        for cell, number in zip(cells, numbers, strict=True)
    ]


def _join_columns(columns: Sequence[Iterable[bytes]]) -> bytes:
    return b"\n".join(map(b",".join, zip(*columns, strict=True))) + b"\n"
