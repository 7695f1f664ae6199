"""What normal data looks like to each check, and the raw scores of a sequence."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, Final, NamedTuple, final

from mypy_extensions import i64

from ..._engine.model import Model
from ..._engine.updates import fold_model, step_model
from ...markers import BEGIN, GAP
from ...rules.forward.settings import Forward
from ...state import get_model
from ...transitions import start
from .counts import CountIndex, count_symbols
from .delays import DelayTable
from .order import CONTEXT_DEPTH, MIN_OCCURRENCES, score_orders
from .segments import Segment, should_judge_sequences, split_sequences


class SequenceScores(NamedTuple):
    """The raw scores of a sequence, and the indices of the events that set them."""

    order: float
    order_index: int
    counts: float
    delay: float
    delay_index: int


def create_model() -> Model:
    """Return an empty model of fixed depth, so that scores do not depend on the user's rule."""
    rule = Forward(
        base_order=CONTEXT_DEPTH,
        order_growth=0,
        occurrence_scale=MIN_OCCURRENCES,
        occurrence_growth=0,
    )
    return get_model(start(rule=rule))


def learn_segments(model: Model, segments: Iterable[Segment], by_sequence: bool) -> Model:
    symbols: list[Any] = []
    for segment in segments:
        symbols.append(BEGIN if by_sequence else GAP)
        symbols.extend(segment.symbols)
    return fold_model(model, symbols)


def freeze_at_opening(model: Model, by_sequence: bool) -> Model:
    """Return `model` frozen, at the start of unrelated data."""
    return step_model(model.freeze(), BEGIN if by_sequence else GAP)


def _find_max(scores: list[float]) -> tuple[float, int]:
    max_score = 0.0
    max_index: i64 = 0
    for index in range(i64(len(scores))):
        if scores[index] > max_score:
            max_score, max_index = scores[index], index
    return max_score, int(max_index)


@final
class Profile:
    """The segments of normal data, with their counts and delays. Never modified.

    The trie is separate, because calibration and ranking replace it by one of less data.
    """

    def __init__(self, stream: Segment, by_sequence: bool | None) -> None:
        sequences = split_sequences(stream)
        nonempty = [sequence for sequence in sequences if len(sequence.symbols) > 0]
        if by_sequence is None:
            by_sequence = should_judge_sequences(stream, nonempty)
        self.by_sequence: Final[bool] = by_sequence
        self.sequences: Final = sequences
        self.segments: Final = nonempty if by_sequence else [stream.without_boundaries()]
        self.has_ends: Final = by_sequence and any(each.is_ended() for each in nonempty)
        self.counts: Final = CountIndex(nonempty if by_sequence else [])
        self.delays: Final = DelayTable(self.segments)
        self.end_time: Final = stream.get_max_time()

    def measure_silence(self, sequence: Segment) -> float:
        """Return the seconds from the last event of an open sequence to `end_time`, or 0."""
        last_time, end_time = sequence.get_last_time(), self.end_time
        if sequence.is_ended() or last_time is None or end_time is None:
            return 0.0
        return end_time - last_time

    def compute_idle_timeout(self) -> float | None:
        """Return the seconds after which a key is idle; None if normal data has no times."""
        if self.by_sequence or not self.sequences:
            return self.delays.compute_timeout()
        silences = [self.measure_silence(sequence) for sequence in self.sequences]
        return self.delays.compute_timeout(max(silences))

    def normalize_end(self, sequence: Segment, is_over: bool) -> Segment:
        """End a sequence that is over, or drop an `END` if normal data has none."""
        if sequence.is_ended():
            return sequence if self.has_ends else sequence.get_range(0, len(sequence.symbols) - 1)
        return sequence.with_end() if is_over and self.has_ends else sequence

    def score_sequence(
        self,
        model: Model,
        sequence: Segment,
        is_whole: bool,
        is_held_out: bool,
        cache: dict[Any, tuple[float, int, float]],
    ) -> SequenceScores:
        """Score against the opened `model`. `cache` is valid for one model and `is_held_out`."""
        cache_key: Any = (is_whole, tuple(sequence.symbols))
        try:
            untimed = cache.get(cache_key)
        except TypeError:
            untimed = None  # `score_orders` reports the unhashable symbol
        if untimed is None:
            order, index = _find_max(score_orders(model, sequence.symbols, sequence.start))
            # Each event is one more chance of a high score, so the length is divided out.
            order = max(0.0, order - math.log2(max(1, len(sequence.symbols))))
            counts = count_symbols(sequence.symbols)
            distance = self.counts.find_nearest(counts, is_whole, is_held_out)[0]
            untimed = cache[cache_key] = (order, index, distance)
        delay, delay_index = 0.0, 0
        if self.delays.is_timed:
            delay, delay_index = _find_max(self.delays.score_delays(sequence, is_held_out))
        return SequenceScores(untimed[0], untimed[1], untimed[2], delay, delay_index)
