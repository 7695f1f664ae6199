"""Thresholds from scores that normal data received while it was held out."""

import heapq
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from ..._engine.model import Model
from ...errors import SettingError, format_value, validate_proportion
from .counts import count_symbols
from .order import score_orders
from .profile import Profile, SequenceScores, create_model, freeze_at_opening, learn_segments
from .segments import Segment

FOLD_COUNT = 10
# Scores below these are never alarms, however regular the normal data.
MIN_EVENT_THRESHOLD = 3.0
MIN_SEQUENCE_THRESHOLD = 2.0
MIN_COUNTS_THRESHOLD = 0.05
MIN_DELAY_THRESHOLD = 1.0
# A fold's trie lacks a tenth of the counts, so an equal case scores slightly lower in it.
TIE_MARGIN_BITS = 0.25
SIGNIFICANCE_LEVEL = 0.001


def _validate_threshold(_: object, field: "attrs.Attribute[float]", value: float) -> None:
    if not 0 < value < math.inf:
        raise SettingError(f"{field.name} must be positive and finite, not {format_value(value)}")


@attrs.frozen(kw_only=True)
class Calibration:
    """The thresholds of a detector. It is valid only with the state that it was fitted to.

    With `false_alarms` alone, it records a rate whose thresholds are still to be fitted.
    """

    false_alarms: float
    #: In bits. The other scores are shifted so that their thresholds equal this one.
    threshold: float = 0.0
    counts_threshold: float = attrs.field(default=1.0, validator=_validate_threshold)
    delay_threshold: float = attrs.field(default=1.0, validator=_validate_threshold)
    by_sequence: bool = False
    #: Whether every occurrence of a new symbol is an alarm, or only the first.
    repeats_new_symbols: bool = True
    #: The held-out events or sequences, and the lowest rate that so many can support.
    sample_count: int = 0
    supported_rate: float = 0.0
    #: The share of them with a symbol that no other has. Such an alarm has no threshold.
    new_symbol_rate: float = 0.0

    def __attrs_post_init__(self) -> None:
        validate_proportion("false_alarms", self.false_alarms)
        if self.threshold != 0:
            _validate_threshold(self, attrs.fields(Calibration).threshold, self.threshold)

    @property
    def is_fitted(self) -> bool:
        """Whether the thresholds are set."""
        return self.threshold > 0

    def invalidate(self) -> "Calibration":
        """Return the rate without the thresholds, for a state that has learnt more."""
        return Calibration(false_alarms=self.false_alarms)

    def combine_scores(self, order: float, counts: float, delay: float) -> float:
        """Return the highest of the scores in bits, each shifted to share `threshold`."""
        score = order
        if counts > 0:
            score = max(score, self.threshold + math.log2(counts / self.counts_threshold))
        if delay > 0:
            score = max(score, self.threshold + (delay - self.delay_threshold))
        return score


def find_upper_quantile(scores: Sequence[float], rate: float) -> float:
    """Return the score that a new one exceeds with probability `rate`, or else the highest."""
    # A new score is as likely to take any rank among these as any other.
    rank = max(1, int(rate * (len(scores) + 1)))
    return heapq.nlargest(rank, scores)[-1] if scores else 0.0


def calibrate_profile(profile: Profile, false_alarms: float) -> Calibration:
    """Return the thresholds at which at most `false_alarms` of normal data is flagged."""
    score_held_out = _score_sequences if profile.by_sequence else _score_events
    orders, counts, delays = score_held_out(profile)
    min_threshold = MIN_SEQUENCE_THRESHOLD if profile.by_sequence else MIN_EVENT_THRESHOLD
    check_count = 1 + profile.by_sequence + profile.delays.is_timed
    # Each check with a threshold gets one share of the rate; new symbols and silence get another.
    rate = false_alarms / (check_count + 1)
    unique_count = _count_unique_units(profile)
    tail = _compute_binomial_tail(unique_count, len(orders), false_alarms)
    return Calibration(
        false_alarms=false_alarms,
        threshold=max(min_threshold, find_upper_quantile(orders, rate) + TIE_MARGIN_BITS),
        counts_threshold=max(MIN_COUNTS_THRESHOLD, find_upper_quantile(counts, rate)),
        delay_threshold=max(MIN_DELAY_THRESHOLD, find_upper_quantile(delays, rate)),
        by_sequence=profile.by_sequence,
        repeats_new_symbols=tail > SIGNIFICANCE_LEVEL,
        sample_count=len(orders),
        supported_rate=min(1.0, check_count / (len(orders) + 1)),
        new_symbol_rate=unique_count / (len(orders) + 1),
    )


def _iterate_folds(
    folds: Sequence[Sequence[Segment]], model: Model, by_sequence: bool
) -> Iterator[tuple[Model, Sequence[Segment]]]:
    """Yield each fold with `model` after all other folds. The folds of one half share a prefix."""
    if len(folds) == 1:
        yield freeze_at_opening(model, by_sequence), folds[0]
        return
    first, second = folds[: len(folds) // 2], folds[len(folds) // 2 :]
    for held_out, others in (first, second), (second, first):
        segments = (segment for fold in others for segment in fold)
        learnt = learn_segments(model, segments, by_sequence)
        yield from _iterate_folds(held_out, learnt, by_sequence)


def _split_range(length: int) -> list[tuple[int, int]]:
    return [(length * n // FOLD_COUNT, length * (n + 1) // FOLD_COUNT) for n in range(FOLD_COUNT)]


def _score_sequences(profile: Profile) -> tuple[list[float], list[float], list[float]]:
    folds = [profile.segments[start:stop] for start, stop in _split_range(len(profile.segments))]
    rows: list[SequenceScores] = []
    for model, fold in _iterate_folds(folds, create_model(), True):
        cache: dict[Any, Any] = {}
        for sequence in fold:
            is_whole = sequence.is_ended() or not profile.has_ends
            rows.append(profile.score_sequence(model, sequence, is_whole, True, cache))
    return [row.order for row in rows], [row.counts for row in rows], [row.delay for row in rows]


def _score_events(profile: Profile) -> tuple[list[float], list[float], list[float]]:
    (stream,) = profile.segments
    folds = [[stream.get_range(start, stop)] for start, stop in _split_range(len(stream.symbols))]
    orders: list[float] = []
    for model, (fold,) in _iterate_folds(folds, create_model(), False):
        orders += score_orders(model, fold.symbols, fold.start)
    delays, indices = profile.delays.score_delays(stream, True), stream.list_event_indices()
    return [orders[index] for index in indices], [], [delays[index] for index in indices]


def _count_unique_units(profile: Profile) -> int:
    """Count the events or sequences that would hold a new symbol if each were left out."""
    counts = [count_symbols(segment.symbols) for segment in profile.segments]
    if not profile.by_sequence:
        return sum(count == 1 for count in counts[0].values())
    sequence_counts = Counter(symbol for symbols in counts for symbol in symbols)
    return sum(any(sequence_counts[symbol] == 1 for symbol in symbols) for symbols in counts)


def _compute_binomial_tail(successes: int, trials: int, probability: float) -> float:
    """Return the probability of at least `successes` in `trials`."""
    log_masses = (
        math.lgamma(trials + 1)
        - math.lgamma(count + 1)
        - math.lgamma(trials - count + 1)
        + count * math.log(probability)
        + (trials - count) * math.log1p(-probability)
        for count in range(successes)
    )
    return 1 - math.fsum(map(math.exp, log_masses))
