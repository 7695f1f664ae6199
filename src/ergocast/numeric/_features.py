"""The regressors of the next change, and of the logarithm of its scale.

The seasonal ones come last, and are left out until the context spans their period.
"""

from __future__ import annotations

import math
from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from ._context import Context
from ._filters import LAG_COUNT
from ._quantiles import clip

CHANGE_FEATURE_COUNT: Final = LAG_COUNT + 5
CHANGE_FEATURES_PER_SEASON: Final = 6
SCALE_FEATURE_COUNT: Final = 7
SCALE_FEATURES_PER_SEASON: Final = 1
#: The bound on a ratio to the typical error, which keeps its square finite.
MAX_RATIO: Final = 1e6


def build_change_features(context: Context) -> vec[float]:
    """Return the regressors of the next change, in the unit of the readings."""
    changes, deviations = context.trend.changes, context.trend.deviations
    features = vec[float](
        [changes[0], deviations[0], context.drift, deviations[3], deviations[1], deviations[2]]
    )
    lag: i64
    for lag in range(1, len(changes)):
        features = append(features, changes[lag])
    for season in context.seasons:
        phase = season.get_phase(context.step_count)
        if phase is not None:
            features = append(features, phase.mean_change)
            features = append(features, season.trend.changes[0])
            features = append(features, season.trend.deviations[0])
            features = append(features, season.trend.deviations[1])
            features = append(features, phase.change)
            features = append(features, season.previous_change)
    return features


def build_scale_features(context: Context, forecast_change: float) -> vec[float]:
    """Return the regressors of the next error's magnitude, relative to the typical error."""
    errors, deviations = context.volatility.errors, context.trend.deviations
    unit = context.typical_error
    features = vec[float](
        [
            1.0,
            _compress_ratio(errors[1] / unit),
            _compress_ratio(errors[0] / unit),
            _compress_ratio(errors[3] / unit),
            _compress_signed((deviations[3] + forecast_change) / unit) / 2.0,
            _compress_signed(abs(forecast_change) / unit),
            _compress_signed(deviations[1] / unit) / 2.0,
        ]
    )
    for season in context.seasons:
        phase = season.get_phase(context.step_count)
        if phase is not None:
            features = append(features, _compress_ratio(phase.error))
    return features


def _compress_ratio(ratio: float) -> float:
    """Return a logarithm that is 0 at 1 and finite at 0."""
    return math.log(0.1 + 0.9 * min(ratio, MAX_RATIO))


def _compress_signed(ratio: float) -> float:
    """Return a logarithm that is odd, and linear near 0."""
    return math.copysign(math.log(1.0 + abs(clip(ratio, -MAX_RATIO, MAX_RATIO))), ratio)
