"""The distribution of standardized forecast errors, as a histogram with a heavy-tailed prior."""

from __future__ import annotations

import math
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from ._quantiles import LEVELS, bisect_right
from ._regression import create_zeros, multiply

BIN_COUNT: Final = 96
FORGETTING_RATE: Final = 0.0002
PRIOR_COUNT: Final = 20.0


def _compute_student_cdf(value: float) -> float:
    """Return the CDF of Student's t with 4 degrees of freedom, whose mean magnitude is 1."""
    ratio = value / math.sqrt(4.0 + value * value)
    return 0.5 + 0.75 * ratio - 0.25 * ratio * ratio * ratio


#: Evenly spaced near 0, and geometrically up to about 83.
_EDGES: Final = vec[float](
    [0.25 * math.sinh(13.0 * (index / BIN_COUNT - 0.5)) for index in range(BIN_COUNT + 1)]
)
_PRIOR_CDF: Final = [_compute_student_cdf(edge) for edge in _EDGES]
_PRIOR_COUNTS: Final = vec[float](
    [PRIOR_COUNT * (_PRIOR_CDF[index + 1] - _PRIOR_CDF[index]) for index in range(BIN_COUNT)]
)


@final
class Residuals:
    """Discounted counts of the errors in each bin, and their quantile at each of `LEVELS`."""

    def __init__(self, counts: vec[float]) -> None:
        self.counts: Final = counts
        self.quantiles: Final = _compute_quantiles(counts)

    def add_errors(self, errors: list[float]) -> Residuals:
        """Return the histogram with `errors`. Those out of range count in the outermost bins."""
        counts = multiply(self.counts, math.pow(1.0 - FORGETTING_RATE, float(len(errors))))
        for error in errors:
            counts[min(max(bisect_right(_EDGES, error) - 1, 0), BIN_COUNT - 1)] += 1.0
        return Residuals(counts)


def _compute_quantiles(counts: vec[float]) -> vec[float]:
    total = 0.0
    for index in range(len(counts)):
        total += counts[index] + _PRIOR_COUNTS[index]
    quantiles = create_zeros(len(LEVELS))
    bin_index: i64 = 0
    below = 0.0
    for index in range(len(LEVELS)):
        rank = LEVELS[index] * total
        count = counts[bin_index] + _PRIOR_COUNTS[bin_index]
        while below + count < rank:
            below += count
            bin_index += 1
            count = counts[bin_index] + _PRIOR_COUNTS[bin_index]
        width = _EDGES[bin_index + 1] - _EDGES[bin_index]
        quantiles[index] = _EDGES[bin_index] + (rank - below) / count * width
    return quantiles


PRIOR_RESIDUALS: Final = Residuals(create_zeros(BIN_COUNT))
