"""A distribution over real numbers, as a piecewise linear quantile function.

A flat segment is a point mass. Beyond the outermost knots each tail decays as a
power law, at the rate that its two outermost knots give, so that the surprise of
an outlier is finite and keeps growing with its distance.
"""

from __future__ import annotations

import math
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

_OUTER_LEVELS: Final = [0.001, 0.004, 0.01, 0.025]
#: The levels of a forecast's knots.
LEVELS: Final = vec[float](
    (*_OUTER_LEVELS, *[n / 20 for n in range(1, 20)], *[1 - n for n in _OUTER_LEVELS[::-1]])
)
#: The number of knots below 0.05, and above 0.95.
OUTER_KNOT_COUNT: Final = len(_OUTER_LEVELS)
TAIL_EXPONENT: Final = 4.0
#: The smallest spread, relative to the magnitude of the values: a few rounding errors.
RELATIVE_RESOLUTION: Final = 1e-13
MIN_SPREAD: Final = 1e-300


def bisect_right(values: vec[float], value: float) -> i64:
    """Return how many of the sorted `values` are at most `value`."""
    low: i64 = 0
    high: i64 = len(values)
    while low < high:
        middle = (low + high) >> 1
        if values[middle] <= value:
            low = middle + 1
        else:
            high = middle
    return low


def clip(value: float, low: float, high: float) -> float:
    """Return the number from `low` to `high` that is nearest to `value`."""
    return low if value < low else high if value > high else value


def compute_crps(quantiles: vec[float], value: float) -> float:
    """Approximate the CRPS of `quantiles` at `LEVELS`: twice the mean pinball loss, 5% to 95%."""
    total = 0.0
    for index in range(OUTER_KNOT_COUNT, len(LEVELS) - OUTER_KNOT_COUNT):
        error = value - quantiles[index]
        total += error * (LEVELS[index] if error > 0.0 else LEVELS[index] - 1.0)
    return 2.0 * total / float(len(LEVELS) - 2 * OUTER_KNOT_COUNT)


def _interpolate(xs: vec[float], ys: vec[float], index: i64, x: float) -> float:
    """Evaluate the segment that ends at knot `index`."""
    fraction = (x - xs[index - 1]) / (xs[index] - xs[index - 1])
    # Rounding must not carry the result past the knot.
    return min(ys[index - 1] + fraction * (ys[index] - ys[index - 1]), ys[index])


@final
class QuantileFunction:
    """Knots with non-decreasing `levels` and `values`. There are at least two."""

    def __init__(self, levels: vec[float], values: vec[float]) -> None:
        self.levels: Final = levels
        self.values: Final = values

    def get_quantile(self, level: float) -> float:
        """Return the least value whose cumulative probability reaches `level`."""
        levels, values = self.levels, self.values
        last = len(levels) - 1
        if level <= levels[0]:
            return values[0] - self._get_lower_spread() * _get_tail_distance(level / levels[0])
        if level > levels[last]:
            ratio = (1.0 - level) / (1.0 - levels[last])
            return values[last] + self._get_upper_spread() * _get_tail_distance(ratio)
        index = bisect_right(levels, level)
        while levels[index - 1] == level:
            index -= 1
        return _interpolate(levels, values, index, level)

    def get_mean(self) -> float:
        """Return the integral of the quantile function."""
        levels, values = self.levels, self.values
        last = len(levels) - 1
        origin = values[last >> 1]  # keeps the mean of a point mass exact
        tail_mean = TAIL_EXPONENT / (TAIL_EXPONENT - 1.0)
        total = levels[0] * (values[0] - origin - tail_mean * self._get_lower_spread())
        for index in range(last):
            midpoint = (values[index] - origin) / 2 + (values[index + 1] - origin) / 2
            total += (levels[index + 1] - levels[index]) * midpoint
        upper_mean = values[last] - origin + tail_mean * self._get_upper_spread()
        return origin + total + (1.0 - levels[last]) * upper_mean

    def get_probability_below(self, value: float) -> float:
        """Return P(X < value)."""
        levels, values = self.levels, self.values
        last = len(levels) - 1
        if value <= values[0]:
            if self._get_lower_spread() == 0.0:
                return 0.0
            return levels[0] * math.exp(_get_log_decay(values[0], value, self._get_lower_spread()))
        if value > values[last]:
            if self._get_upper_spread() == 0.0:
                return 1.0
            log_decay = _get_log_decay(values[last], value, self._get_upper_spread())
            return 1.0 - (1.0 - levels[last]) * math.exp(log_decay)
        index = bisect_right(values, value)
        while values[index - 1] == value:
            index -= 1
        return _interpolate(values, levels, index, value)

    def get_surprise(self, value: float) -> float:
        """Return −log₂ of the two-sided tail probability, 2·min(P(X ≤ value), P(X ≥ value))."""
        levels, values = self.levels, self.values
        last = len(levels) - 1
        if value < values[0]:
            return _get_tail_surprise(levels[0], values[0], value, self._get_lower_spread())
        if value > values[last]:
            mass = 1.0 - levels[last]
            return _get_tail_surprise(mass, values[last], value, self._get_upper_spread())
        index = bisect_right(values, value)
        at_most = 1.0 if index > last else _interpolate(values, levels, index, value)
        tail = min(at_most, 1.0 - self.get_probability_below(value))
        return max(0.0, -math.log(2.0 * tail) / math.log(2.0)) if tail > 0.0 else math.inf

    def _get_lower_spread(self) -> float:
        if self.levels[0] == 0.0:
            return 0.0
        return (self.values[1] - self.values[0]) / math.log(self.levels[1] / self.levels[0])

    def _get_upper_spread(self) -> float:
        last = len(self.levels) - 1
        if self.levels[last] == 1.0:
            return 0.0
        ratio = (1.0 - self.levels[last - 1]) / (1.0 - self.levels[last])
        return (self.values[last] - self.values[last - 1]) / math.log(ratio)


def _get_tail_distance(ratio: float) -> float:
    """Return the distance, in spreads, at which a tail has `ratio` of its mass left."""
    return TAIL_EXPONENT * (math.pow(ratio, -1.0 / TAIL_EXPONENT) - 1.0)


def _get_log_decay(knot: float, value: float, spread: float) -> float:
    """Return the logarithm of the share of the tail at `knot` that lies beyond `value`."""
    width = TAIL_EXPONENT * max(spread, max(abs(knot) * RELATIVE_RESOLUTION, MIN_SPREAD))
    return TAIL_EXPONENT * (math.log(width) - math.log(width + abs(value - knot)))


def _get_tail_surprise(mass: float, knot: float, value: float, spread: float) -> float:
    if mass == 0.0:
        return math.inf
    return -(math.log(2.0 * mass) + _get_log_decay(knot, value, spread)) / math.log(2.0)
