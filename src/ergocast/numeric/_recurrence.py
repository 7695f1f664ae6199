"""The forward estimator on binned readings: equation (4) with a real g.

The forecast is the recent readings, each weighted by the probability of its
bin. It never leaves their range, but it has their point masses, such as days
without rain, and it follows dynamics that no linear model can.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from typing import Any, Final, final

from librt.vecs import vec
from mypy_extensions import i64

from .. import transitions
from ..markers import BEGIN, GAP, Marker
from ..rules.forward.settings import Forward
from ..state import State
from ._quantiles import LEVELS, bisect_right
from ._regression import create_zeros
from .bins import Bins

BIN_COUNT: Final = 12
MAX_ORDER: Final = 4
#: A reading is left out of the sample if it lies more than `OUTLIER_DISTANCE` times
#: the width of the central readings beyond them. One in 50 at each end is not central.
OUTLIER_DISTANCE: Final = 3.0
OUTER_SHARE_DIVISOR: Final = 50
RULE: Final = Forward(base_order=MAX_ORDER, order_growth=0, occurrence_scale=2)


@final
class Sample:
    """Sorted readings, and the bins that partition them."""

    def __init__(self, readings: list[float]) -> None:
        edges = Bins.fit(readings, BIN_COUNT).edges
        self.readings: Final = vec[float](readings)
        self.edges: Final = vec[float](edges)
        starts = [0, *[bisect_left(readings, edge) for edge in edges], len(readings)]
        #: Bin i holds the readings from `starts[i]` up to `starts[i + 1]`.
        self.starts: Final = vec[i64](starts)

    def is_near(self, value: float) -> bool:
        """Return whether `value` is within one range's width of the readings' range."""
        low, high = self.readings[0], self.readings[len(self.readings) - 1]
        return low - (high - low) <= value <= high + (high - low)

    def encode(self, value: float) -> int | Marker:
        """Return the symbol of an encoded reading: the index of its bin, or a marker."""
        if math.isfinite(value):
            return bisect_right(self.edges, value)
        return GAP if math.isnan(value) else BEGIN


@final
class Recurrence:
    """A symbolic state over the bins of `sample`."""

    def __init__(self, sample: Sample, state: State[Any], context: tuple[float, ...]) -> None:
        self.sample: Final = sample
        self.state: Final = state
        #: The last `MAX_ORDER` encoded readings, which determine the context of `state`.
        self.context: Final = context

    def compute_quantiles(self) -> vec[float]:
        """Return the forecast's quantile at each of `LEVELS`, in a new vector."""
        probabilities = vec[float](self.state.estimate.to_dict().values())
        starts, quantiles = self.sample.starts, create_zeros(len(LEVELS))
        bin_index: i64 = 0
        below = 0.0
        for index in range(len(LEVELS)):
            while below + probabilities[bin_index] <= LEVELS[index]:
                below += probabilities[bin_index]
                bin_index += 1
            size = starts[bin_index + 1] - starts[bin_index]
            offset = i64((LEVELS[index] - below) / probabilities[bin_index] * float(size))
            quantiles[index] = self.sample.readings[starts[bin_index] + min(offset, size - 1)]
        return quantiles

    def update(self, value: float, frozen: bool) -> Recurrence:
        """Return the estimator after an encoded reading, which it learns unless `frozen`."""
        state = self.state
        if frozen and not state.frozen:
            state = transitions.freeze(state)
        state = transitions.update(state, self.sample.encode(value))
        return Recurrence(self.sample, state, (*self.context[1:], value))


def create_recurrence(values: list[float]) -> Recurrence | None:
    """Return the estimator that has learnt the encoded `values`; None if they do not vary."""
    readings = sorted([value for value in values if math.isfinite(value)])
    if not readings or readings[0] == readings[-1]:
        return None
    sample = Sample(_remove_outliers(readings))
    state = transitions.start(range(len(sample.edges) + 1), rule=RULE)
    state = transitions.fold([sample.encode(value) for value in values], state)
    return Recurrence(sample, state, tuple(values[-MAX_ORDER:]))


def _remove_outliers(readings: list[float]) -> list[float]:
    """Return the sorted `readings` without those so remote that one would decide the mean."""
    outer_count = len(readings) // OUTER_SHARE_DIVISOR + 1
    low, high = readings[outer_count], readings[-1 - outer_count]
    if low >= high:  # nearly constant, so the rare readings are all there is to forecast
        return readings
    margin = OUTLIER_DISTANCE * (high - low)
    return [reading for reading in readings if low - margin <= reading <= high + margin]
