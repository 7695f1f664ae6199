"""The seasonal periods of recent readings, from the peaks of their autocorrelation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

    Floats = NDArray[float64]

MIN_SAMPLE_SIZE = 12
MAX_PERIOD = 2048
MAX_PERIOD_COUNT = 2
#: How many multiples of a lag count as evidence for it.
MULTIPLE_COUNT = 8
#: The evidence that a period needs, in standard errors.
MIN_SIGNIFICANCE = 4.0
#: A multiple of a period replaces it only if its score is higher by this factor.
MULTIPLE_MARGIN = 1.18
WINSORIZED_QUANTILE = 0.97
#: The number of parts of the sample whose variances are compared.
BLOCK_COUNT = 4


def find_periods(values: Sequence[float]) -> tuple[int, ...]:
    """Return up to two periods of consecutive readings, in increasing order. NaN is missing."""
    if sum(map(math.isfinite, values)) < MIN_SAMPLE_SIZE:
        return ()
    import numpy as np  # slow to import

    readings, steps = np.array(values), np.arange(len(values))
    is_present = np.isfinite(readings)
    readings = np.interp(steps, steps[is_present], readings[is_present])
    changes = _standardize(np.diff(readings))
    periods: list[int] = []
    while len(periods) < MAX_PERIOD_COUNT:
        period = _select_period(changes)
        if period is None or period in periods:
            break
        periods.append(period)
        phases = steps[:-1] % period
        changes = changes - (np.bincount(phases, changes) / np.bincount(phases))[phases]
    if not periods and (period := _find_smooth_period(readings)):
        periods.append(period)
    return tuple(sorted(periods))


def _find_smooth_period(readings: Floats) -> int | None:
    """Find a slow cycle under noise, which the changes hide, in the detrended readings."""
    import numpy as np

    half = len(readings) // 2
    slope = (np.median(readings[-half:]) - np.median(readings[:half])) / (len(readings) - half)
    detrended = readings - slope * np.arange(len(readings))
    return _select_period(_standardize(detrended - np.median(detrended)))


def _standardize(values: Floats) -> Floats:
    """Clip outliers, scale to magnitudes of at most 1, and subtract the mean."""
    import numpy as np

    magnitudes = np.abs(values)
    limit = np.quantile(magnitudes, WINSORIZED_QUANTILE) or magnitudes.max() or 1.0
    clipped = np.clip(values, -limit, limit) / limit
    centred: Floats = clipped - clipped.mean()
    return centred


def _compute_autocorrelation(values: Floats) -> Floats:
    """Return the correlation at each lag up to half the length. Rounding noise has none."""
    import numpy as np

    size = 2 ** (2 * len(values)).bit_length()
    covariances = np.fft.irfft(np.abs(np.fft.rfft(values, size)) ** 2)
    lag_count = min(len(values) // 2, MAX_PERIOD) + 1
    correlations: Floats = covariances[:lag_count] / (covariances[0] + 1e-9 * len(values))
    return correlations


def _compute_effective_size(values: Floats, correlations: Floats) -> float:
    """Return the sample size, lowered for correlated neighbours and for a changing variance."""
    import numpy as np

    # Bartlett's formula, over the leading lags that have the sign of the first.
    leading = correlations[1:][np.logical_and.accumulate(correlations[1:] * correlations[1] > 0)]
    variances = np.array([block.mean() for block in np.array_split(values**2, BLOCK_COUNT)])
    homogeneity = variances.mean() ** 2 / (np.mean(variances**2) or 1.0)
    return float(len(values) * homogeneity / (1 + 2 * leading @ leading))


def _select_period(values: Floats) -> int | None:
    """Return the significant lag at which the mean of earlier seasons forecasts best."""
    import numpy as np

    correlations = _compute_autocorrelation(values)
    sample_size = _compute_effective_size(values, correlations)
    lags = np.arange(2, len(correlations))
    multiples = lags[:, None] * np.arange(1, MULTIPLE_COUNT + 1)
    is_in_range = multiples < len(correlations)
    multiples = np.where(is_in_range, multiples, lags[:, None])
    # A lag counts only by its height above the correlation half a period earlier.
    troughs = correlations[multiples - lags[:, None] // 2].clip(min=0)
    totals = ((correlations[multiples] - troughs) * is_in_range).sum(axis=1)
    counts = is_in_range.sum(axis=1)
    scores = totals / np.sqrt(counts + (counts - 1) * totals.clip(min=0))
    is_significant = totals * np.sqrt(sample_size / counts) > MIN_SIGNIFICANCE
    best_period, best_score = None, 0.0
    for period, score in zip(lags[is_significant].tolist(), scores[is_significant], strict=True):
        margin = MULTIPLE_MARGIN if best_period and period % best_period == 0 else 1.0
        if score > margin * best_score:
            best_period, best_score = period, score
    return best_period
