"""The delay score of an event: log₂ of the time since the previous event over its normal limit.

The limit is the mean plus three standard deviations of the delays between the same two symbols,
plus a tolerance for the clock's resolution and for jitter: the mean of all delays, at most a
second. A pair with few observations takes the limit of all pairs.
"""

from __future__ import annotations

import math
from typing import Any, Final, final

from mypy_extensions import i64

from ..._engine.model import LN_2
from .segments import Segment, is_marker

MIN_OBSERVATION_COUNT: Final = 10
DEVIATION_COUNT: Final = 3.0
MAX_TOLERANCE_SECONDS: Final = 1.0
# A shorter timeout would mistake a writer's buffering for silence.
MIN_TIMEOUT_SECONDS: Final = 60.0


@final
class _Moments:
    def __init__(self) -> None:
        self.count = 0.0
        self.total = 0.0
        self.square_total = 0.0

    def add_delay(self, delay: float) -> None:
        self.count += 1.0
        self.total += delay
        self.square_total += delay * delay

    def compute_mean_and_limit(self, delay: float, own_count: float) -> tuple[float, float]:
        """Compute both without `own_count` observations of `delay`."""
        count = self.count - own_count
        mean = max(0.0, self.total - own_count * delay) / count
        variance = (self.square_total - own_count * delay * delay) / count - mean * mean
        return mean, mean + DEVIATION_COUNT * math.sqrt(max(0.0, variance))


def compute_delay(previous_time: float | None, time: float | None) -> float:
    """Return the seconds between two times, or -1 if one is missing."""
    return -1.0 if time is None or previous_time is None else max(0.0, time - previous_time)


def list_delays(segment: Segment) -> list[float]:
    """Return the seconds before each event, or -1 after a marker or without two times."""
    symbols, times = segment.symbols, segment.times
    delays: list[float] = []
    previous_time: float | None = None
    for index in range(i64(len(symbols))):
        time = None if is_marker(symbols[index]) else times[index]
        delays.append(compute_delay(previous_time, time))
        previous_time = time
    return delays


@final
class DelayTable:
    """The delays in normal data, by pair of consecutive symbols. Never modified."""

    def __init__(self, segments: list[Segment]) -> None:
        self._pairs: Final[dict[Any, dict[Any, _Moments]]] = {}
        self._overall: Final = _Moments()
        self._tolerance = MAX_TOLERANCE_SECONDS  # at least the shortest positive delay
        self._max_delay = 0.0
        for segment in segments:
            symbols, delays = segment.symbols, list_delays(segment)
            for index in range(1, len(delays)):
                if delays[index] >= 0.0:
                    self._add_delay(symbols[index - 1], symbols[index], delays[index])
        self.is_timed: Final = self._overall.count > MIN_OBSERVATION_COUNT
        mean = self._overall.total / max(1.0, self._overall.count)
        self._tolerance = min(MAX_TOLERANCE_SECONDS, max(self._tolerance, mean))

    def _add_delay(self, previous_symbol: object, symbol: object, delay: float) -> None:
        successors = self._pairs.get(previous_symbol)
        if successors is None:
            successors = self._pairs[previous_symbol] = {}
        moments = successors.get(symbol)
        if moments is None:
            moments = successors[symbol] = _Moments()
        moments.add_delay(delay)
        self._overall.add_delay(delay)
        self._max_delay = max(self._max_delay, delay)
        if delay > 0.0:
            self._tolerance = min(self._tolerance, delay)

    def compute_mean_and_limit(
        self, previous_symbol: object, symbol: object, delay: float, is_held_out: bool
    ) -> tuple[float, float]:
        """Return the normal delay and its limit. A held-out `delay` is subtracted first."""
        own_count = 1.0 if is_held_out else 0.0
        successors = self._pairs.get(previous_symbol)
        moments = None if successors is None else successors.get(symbol)
        if moments is None or moments.count - own_count < MIN_OBSERVATION_COUNT:
            moments = self._overall
        mean, limit = moments.compute_mean_and_limit(delay, own_count)
        return mean, limit + self._tolerance

    def score_delay(
        self, previous_symbol: object, symbol: object, delay: float, is_held_out: bool
    ) -> float:
        if delay <= self._tolerance or not self.is_timed:
            return 0.0
        limit = self.compute_mean_and_limit(previous_symbol, symbol, delay, is_held_out)[1]
        return math.log(delay / limit) / LN_2 if delay > limit else 0.0

    def score_delays(self, segment: Segment, is_held_out: bool) -> list[float]:
        symbols = segment.symbols
        if not self.is_timed:
            return [0.0] * len(symbols)
        delays = list_delays(segment)
        return [
            self.score_delay(symbols[index - 1], symbols[index], delays[index], is_held_out)
            for index in range(len(symbols))
        ]

    def compute_timeout(self, other_delay: float = 0.0) -> float | None:
        """Return twice the longest normal delay, `other_delay` included; None without times."""
        timeout = max(MIN_TIMEOUT_SECONDS, 2 * max(self._max_delay, other_delay))
        return timeout if self.is_timed else None
