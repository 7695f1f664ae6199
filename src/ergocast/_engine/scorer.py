"""The one scoring loop (forecast, record, learn), and what its variants record."""

from __future__ import annotations

import math
from typing import Any, Final, final

from librt.vecs import append, extend, vec
from mypy_extensions import i32, i64

from .._index.history import FIRST_SYMBOL_CODE
from .._index.preemption import yield_to_interpreter
from .._index.table import create_owner
from ..errors import SymbolError
from .mixture import NOT_SUMMARIZED
from .model import Model, compute_bits
from .summary import compute_entropy_term, create_summary
from .updates import ITEM_MASK, extract_symbol, read_item

CALIBRATION_BIN_COUNT: Final = 10
CURVE_SPACING: Final = 16  # each point of the learning curve is a sixteenth after the last


class Scorer:
    """Sums the surprise of every symbol."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.total_bits = 0.0
        # No caller sees the intermediate models, so each overwrites the last.
        self._owner: Final = create_owner()

    def switch_model(self, model: Model) -> None:
        """Continue with a model that has learnt other symbols."""
        self.model = model

    def read(self, items: list[Any] | bytes) -> Scorer:
        listed_items = items if isinstance(items, list) else list(items)
        for position in range(i64(len(listed_items))):
            item = listed_items[position]
            code = self.model.alphabet.get_code(extract_symbol(item))
            is_scored = code < 0 or code >= FIRST_SYMBOL_CODE
            if is_scored:
                probability = self.model.forecast().compute_probability(code)
                bits = compute_bits(probability, code)
                self.total_bits += bits
                self.record_symbol(code, probability, bits)
            else:
                self.record_marker()
            try:
                self.model = read_item(self.model, item, self._owner)
            except SymbolError as error:
                raise error.with_position(position) from None
            if is_scored and self.model.frozen_context is None:
                self.record_learning(code)
            if position & ITEM_MASK == ITEM_MASK:
                yield_to_interpreter()
        return self

    def record_symbol(self, code: i64, probability: float, bits: float) -> None:
        """Called before the model reads a symbol. A new symbol has a negative code."""

    def record_marker(self) -> None:
        """Called before the model reads `GAP` or `BEGIN`."""

    def record_learning(self, code: i64) -> None:
        """Called after the model has learnt a symbol."""


@final
class MetricScorer(Scorer):
    """Also accumulates the metrics of a `Score`."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._summary = create_summary(model)
        self.count: i64 = 0
        self.impossible_count: i64 = 0
        self.new_symbol_count: i64 = 0
        self.hit_count: i64 = 0
        self.total_brier = 0.0
        self.curve: Final[list[tuple[int, float]]] = []
        self._next_curve_count: i64 = 1
        # For each range of the top probability: its sum, the hits, and the forecasts.
        self.calibration: Final = vec[float]([0.0] * (3 * CALIBRATION_BIN_COUNT))

    def record_symbol(self, code: i64, probability: float, bits: float) -> None:
        forecast, summary = self.model.forecast(), self._summary
        if forecast.top_code == NOT_SUMMARIZED:
            summary.load(self.model)
            forecast.sum_of_squares = summary.sum_of_squares + forecast.unseen * forecast.unseen
            forecast.top_probability = summary.top_probability
            forecast.top_code = summary.top_code  # last, since other threads test it
        is_hit = i64(forecast.top_code == code and code > 0)
        self.count += 1
        self.impossible_count += i64(probability == 0.0)
        self.new_symbol_count += i64(code < 0)
        self.hit_count += is_hit
        self.total_brier += max(0.0, forecast.sum_of_squares - 2 * probability + 1)
        bin_index = i64(forecast.top_probability * CALIBRATION_BIN_COUNT)
        offset = 3 * min(CALIBRATION_BIN_COUNT - 1, bin_index)
        self.calibration[offset] += forecast.top_probability
        self.calibration[offset + 1] += float(is_hit)
        self.calibration[offset + 2] += 1.0
        if self.count == self._next_curve_count:
            self.curve.append((int(self.count), self.total_bits / float(self.count)))
            self._next_curve_count += self.count // CURVE_SPACING + 1

    def record_learning(self, code: i64) -> None:
        self._summary = self._summary.advance(self.model, code)

    def switch_model(self, model: Model) -> None:
        self.model, self._summary = model, create_summary(model)


@final
class ColumnScorer(Scorer):
    """Also records one row for each item."""

    def __init__(self, model: Model, with_probabilities: bool) -> None:
        super().__init__(model)
        self._summary = create_summary(model)
        self._with_probabilities: Final = with_probabilities
        self.surprises = vec[float]()
        self.entropies = vec[float]()
        self.confidences = vec[float]()
        self.ranks = vec[i32]()
        self.predicted_symbols: Final[list[Any]] = []
        # The rows' distributions end to end, and runs of rows that share an alphabet.
        self.probabilities = vec[float]()
        self.alphabets: Final[list[tuple[Any, ...]]] = []
        self.alphabet_start_rows: Final[list[int]] = []

    def record_symbol(self, code: i64, probability: float, bits: float) -> None:
        model, summary = self.model, self._summary
        summary.load(model)
        entropy = summary.compute_entropy() + compute_entropy_term(model.forecast().unseen)
        rank = model.alphabet.size + 1 if code < 0 else summary.compute_rank(code)
        predicted = None if summary.top_code < 0 else model.alphabet.get_symbol(summary.top_code)
        if self._with_probabilities:
            symbols = model.alphabet.get_symbols()
            if not self.alphabets or self.alphabets[-1] is not symbols:
                self.alphabets.append(symbols)
                self.alphabet_start_rows.append(len(self.ranks))
            distribution = model.forecast().compute_distribution(model.alphabet.size)
            self.probabilities = extend(self.probabilities, distribution)
        self._append_row(bits, max(0.0, entropy), summary.top_probability, rank, predicted)

    def record_marker(self) -> None:
        self._append_row(math.nan, math.nan, math.nan, 0, None)

    def record_learning(self, code: i64) -> None:
        self._summary = self._summary.advance(self.model, code)

    def switch_model(self, model: Model) -> None:
        self.model, self._summary = model, create_summary(model)

    def _append_row(
        self, surprise: float, entropy: float, confidence: float, rank: i64, predicted: object
    ) -> None:
        self.surprises = append(self.surprises, surprise)
        self.entropies = append(self.entropies, entropy)
        self.confidences = append(self.confidences, confidence)
        self.ranks = append(self.ranks, i32(rank))
        self.predicted_symbols.append(predicted)
