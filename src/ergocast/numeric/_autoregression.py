"""A seasonal autoregression with a learnt scale and a learnt distribution of errors.

    next reading = level + forecast change + scale × standardized error

One regression gives the change. A second one, with a logarithmic link, gives the
scale. The standardized errors of past forecasts give the distribution's shape.
"""

from __future__ import annotations

import math
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from ._context import MAX_RELATIVE_ERROR, SLOW_RATE, Context, create_context
from ._features import (
    CHANGE_FEATURE_COUNT,
    CHANGE_FEATURES_PER_SEASON,
    MAX_RATIO,
    SCALE_FEATURE_COUNT,
    SCALE_FEATURES_PER_SEASON,
    build_change_features,
    build_scale_features,
)
from ._filters import update_average
from ._quantiles import clip
from ._regression import Regression, Row, create_regression, create_zeros
from ._residuals import PRIOR_RESIDUALS, Residuals

CHANGE_RIDGE: Final = 3.0
SCALE_RIDGE: Final = 20.0
#: A row whose standardized error exceeds this loses weight in proportion (Huber's loss).
HUBER_THRESHOLD: Final = 3.0
MAX_LOG_SCALE: Final = 3.0
#: The bound on a forecast change, relative to the typical one. It stops an explosive fit.
MAX_RELATIVE_CHANGE: Final = 1e4
#: The parameters are refitted whenever the rows have grown by 1/32, or by this many.
MAX_BATCH_SIZE: Final = 16
#: The number of earlier sequences whose level and typical change are kept.
MAX_SEQUENCE_COUNT: Final = 64
#: The forecast of a first reading covers each of those levels within this many scales.
MAX_LEVEL_DISTANCE: Final = 3.0


@final
class Observation:
    """The regression rows of one reading, linked to the earlier ones that are not fitted yet."""

    def __init__(
        self, change_row: Row, scale_row: Row, error: float, previous: Observation | None
    ) -> None:
        self.change_row: Final = change_row
        self.scale_row: Final = scale_row
        self.error: Final = error
        self.previous: Final = previous
        self.count: Final[i64] = 1 if previous is None else previous.count + 1


@final
class Parameters:
    """The fit to the first `count` observations. Many consecutive states share it."""

    def __init__(
        self, change: Regression, scale: Regression, residuals: Residuals, count: i64
    ) -> None:
        self.change: Final = change
        self.scale: Final = scale
        self.residuals: Final = residuals
        self.count: Final = count

    def refit(self, latest: Observation) -> Parameters:
        """Return the fit that includes `latest` and the observations linked to it."""
        batch: list[Observation] = []
        observation: Observation | None = latest
        while observation is not None:
            batch.append(observation)
            observation = observation.previous
        return Parameters(
            self.change.add_rows([item.change_row for item in batch]),
            self.scale.add_rows([item.scale_row for item in batch]),
            self.residuals.add_errors([item.error for item in batch]),
            self.count + latest.count,
        )


@final
class Marginal:
    """What holds for the series with no context: its mean, spread and typical change.

    Sequences such as keys can differ in scale by orders of magnitude. So a new one
    starts with the typical change of the sequence whose level was nearest to its own.
    """

    def __init__(
        self,
        count: i64,
        mean: float,
        deviation: float,
        latest: tuple[float, float],
        earlier: list[tuple[float, float]],
    ) -> None:
        self.count: Final = count
        self.mean: Final = mean
        self.deviation: Final = deviation
        #: The last level and typical change of the latest sequence, and of those before it.
        self.latest: Final = latest
        self.earlier: Final = earlier

    def get_scale(self) -> float:
        """Return the scale of the error of `mean` for the first reading of a sequence."""
        distances = [abs(level - self.mean) / MAX_LEVEL_DISTANCE for level, _ in self.earlier]
        return max([self.deviation, *distances])

    def get_typical_change(self, reading: float) -> float:
        """Return the mean absolute change to assume of a sequence that starts with `reading`."""
        sequences = [self.latest, *self.earlier]
        return min([(abs(level - reading), change) for level, change in sequences])[1]

    def add_context(self, context: Context) -> Marginal:
        """Return the summary after the reading that ends `context`."""
        count = float(self.count + 1)
        mean = update_average(self.mean, context.level, SLOW_RATE, count)
        distance = abs(context.level - self.mean) if self.count else 0.0
        deviation = update_average(self.deviation, distance, SLOW_RATE, count - 1.0)
        earlier = self.earlier
        if context.step_count == 0 and self.count > 0:
            earlier = [self.latest, *earlier[: MAX_SEQUENCE_COUNT - 1]]
        latest = context.level, context.volatility.change
        return Marginal(self.count + 1, mean, deviation, latest, earlier)


@final
class Autoregression:
    """The parameters, the context, and their forecast of the next reading."""

    def __init__(
        self,
        periods: tuple[int, ...],
        parameters: Parameters,
        pending: Observation | None,
        marginal: Marginal,
        context: Context | None,
    ) -> None:
        self.periods: Final = periods
        self.parameters: Final = parameters
        self.pending: Final = pending
        self.marginal: Final = marginal
        #: None before the first reading of a sequence.
        self.context: Final = context
        change_features = scale_features = vec[float]()
        change, log_scale, scale = 0.0, 0.0, 0.0
        if context is None:
            scale = marginal.get_scale()
        else:
            change_features = build_change_features(context)
            limit = MAX_RELATIVE_CHANGE * context.volatility.change
            change = clip(parameters.change.predict(change_features), -limit, limit)
            scale_features = build_scale_features(context, change)
            log_scale = clip(
                parameters.scale.predict(scale_features), -MAX_LOG_SCALE, MAX_LOG_SCALE
            )
            scale = context.typical_error * math.exp(log_scale)
            # Errors add up over missing readings, until the context tells no more than the mean.
            widened = scale * math.sqrt(float(context.missing_count + 1))
            scale = max(scale, min(widened, marginal.deviation))
        self.change_features: Final = change_features
        self.scale_features: Final = scale_features
        self.change: Final = change
        self.log_scale: Final = log_scale
        self.scale: Final = scale

    def compute_quantiles(self) -> vec[float]:
        """Return the forecast's quantile at each of `LEVELS`, in a new vector."""
        context, scale = self.context, self.scale
        if context is None:
            location, errors = self.marginal.mean, PRIOR_RESIDUALS.quantiles
        else:
            location = context.get_level_after(self.change)
            errors = self.parameters.residuals.quantiles
            if context.volatility.count == 0:  # every reading so far was the same
                scale = 0.0
        quantiles = create_zeros(len(errors))
        for index in range(len(errors)):
            quantiles[index] = location + scale * errors[index]
        return quantiles

    def with_context(self, context: Context | None) -> Autoregression:
        """Return the same parameters in another context."""
        return Autoregression(self.periods, self.parameters, self.pending, self.marginal, context)

    def advance(self, value: float) -> Autoregression:
        """Return the forecaster after an encoded reading, from which it learns nothing."""
        return self.with_context(self._advance_context(value))

    def learn(self, value: float) -> Autoregression:
        """Return the forecaster after an encoded reading."""
        context = self._advance_context(value)
        if context is None or not math.isfinite(value):
            return self.with_context(context)
        parameters, pending = self.parameters, self.pending
        if self.context is not None and self.context.volatility.count > 0:
            pending = self._observe(self.context, value)
            if pending.count > min(parameters.count >> 5, MAX_BATCH_SIZE - 1):
                parameters, pending = parameters.refit(pending), None
        marginal = self.marginal.add_context(context)
        return Autoregression(self.periods, parameters, pending, marginal, context)

    def _advance_context(self, value: float) -> Context | None:
        context = self.context
        if math.isinf(value):
            return None
        if math.isnan(value):
            return None if context is None else context.skip(self.change)
        if context is None:
            return create_context(value, self.periods, self.marginal.get_typical_change(value))
        return context.advance(value, self.change, self.scale)

    def _observe(self, context: Context, reading: float) -> Observation:
        change = reading - context.level
        error = change - self.change
        # Weighting by the full scale would let the calmest stretches decide the fit.
        unit = math.sqrt(self.scale) * math.sqrt(context.typical_error)
        weight = HUBER_THRESHOLD / max(abs(error / unit), HUBER_THRESHOLD)
        if context.is_outlier(reading, abs(error), self.scale):
            weight = 0.0
        factor = math.sqrt(weight) / unit
        features = create_zeros(len(self.change_features))
        for index in range(len(features)):
            features[index] = clip(self.change_features[index] * factor, -MAX_RATIO, MAX_RATIO)
        target = clip(change * factor, -MAX_RATIO, MAX_RATIO)
        change_row = Row(features, target, error * weight / unit)
        # One step of iteratively reweighted least squares for a gamma regression on |error|.
        excess = min(abs(error / self.scale), MAX_RELATIVE_ERROR) - 1.0
        scale_row = Row(self.scale_features, self.log_scale + excess, excess)
        # Unclipped, one outlier would stretch the tail so far as to hide the next one.
        limit = context.get_error_limit(self.scale)
        standardized_error = clip(error, -limit, limit) / self.scale
        return Observation(change_row, scale_row, standardized_error, self.pending)


def create_autoregression(periods: tuple[int, ...]) -> Autoregression:
    """Return the forecaster for these seasonal periods that has read nothing."""
    change_count = CHANGE_FEATURE_COUNT + CHANGE_FEATURES_PER_SEASON * len(periods)
    scale_count = SCALE_FEATURE_COUNT + SCALE_FEATURES_PER_SEASON * len(periods)
    parameters = Parameters(
        create_regression(change_count, CHANGE_RIDGE),
        create_regression(scale_count, SCALE_RIDGE),
        PRIOR_RESIDUALS,
        0,
    )
    return Autoregression(periods, parameters, None, Marginal(0, 0.0, 0.0, (0.0, 0.0), []), None)
