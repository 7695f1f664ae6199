"""The forecaster of readings: an autoregression and the forward estimator, weighted by their loss.

Seasonal periods and bins come from the past alone. They are chosen again
whenever the history has grown by half, or by `SAMPLE_SIZE` readings.
"""

from __future__ import annotations

import math
from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64
from pyrsistent import PVector, pvector

from ._autoregression import Autoregression, create_autoregression
from ._periods import find_periods
from ._quantiles import LEVELS, MIN_SPREAD, QuantileFunction, clip, compute_crps
from ._recurrence import Recurrence, create_recurrence

FIRST_SELECTION_LENGTH: Final = 16
SAMPLE_SIZE: Final = 8192

# The log-odds of the forward estimator move by the difference in loss, relative to the
# autoregression's mean absolute error. Their bounds let the loser recover soon.
LEARNING_RATE: Final = 0.3
FORGETTING_RATE: Final = 0.002
MAX_LOG_ODDS: Final = 12.0
#: Beyond these log-odds one component forecasts alone, which keeps its point masses exact.
DECISIVE_LOG_ODDS: Final = 3.0
#: The log-odds with which the forward estimator returns after it was dropped.
TRIAL_LOG_ODDS: Final = -4.0

#: If no reading was negative and at least this share was 0, even the tail stops at 0.
MIN_ZERO_SHARE: Final = 0.02
MIN_ZERO_COUNT: Final = 3
#: A drift is a trend if it exceeds this many standard errors.
MIN_TREND_SIGNIFICANCE: Final = 2.0


@final
class Forecaster:
    """Everything that a numeric state derives from its history."""

    def __init__(
        self,
        history: PVector[float],
        checksum: int,
        count: i64,
        zero_count: i64,
        next_selection: i64,
        autoregression: Autoregression,
        recurrence: Recurrence | None,
        log_odds: float,
    ) -> None:
        #: The encoded readings that were learnt, and the number of them that are present.
        self.history: Final = history
        self.count: Final = count
        #: A hash of the whole history.
        self.checksum: Final = checksum
        #: The number of readings that are 0, or −1 once one was negative.
        self.zero_count: Final = zero_count
        #: The length of `history` at which the periods and bins are chosen again.
        self.next_selection: Final = next_selection
        self.autoregression: Final = autoregression
        #: None while it forecasts so much worse that updating it would waste time.
        self.recurrence: Final = recurrence
        self.log_odds: Final = log_odds
        self._recurrence_quantiles = vec[float]()
        self._forecast: QuantileFunction | None = None

    def get_forecast(self) -> QuantileFunction | None:
        """Return the distribution of the next reading, or None if nothing is learnt."""
        if self._forecast is None and self.count > 0:
            self._forecast = QuantileFunction(LEVELS, self._compute_quantiles())
        return self._forecast

    def is_bounded_by_zero(self, median: float) -> bool:
        """Return whether no reading was negative, and no trend has taken `median` below 0."""
        context = self.autoregression.context
        if self.zero_count < 0 or median >= 0.0 or context is None:
            return self.zero_count >= 0
        standard_error = context.volatility.change / math.sqrt(float(context.step_count + 1))
        return context.drift >= -MIN_TREND_SIGNIFICANCE * standard_error

    def with_context(
        self, autoregression: Autoregression, recurrence: Recurrence | None, log_odds: float
    ) -> Forecaster:
        """Return the forecaster with the same history and these components."""
        return Forecaster(
            self.history,
            self.checksum,
            self.count,
            self.zero_count,
            self.next_selection,
            autoregression,
            recurrence,
            log_odds,
        )

    def advance(self, value: float) -> Forecaster:
        """Return the forecaster after an encoded reading, from which it learns nothing."""
        recurrence = None if self.recurrence is None else self.recurrence.update(value, True)
        log_odds = self._update_log_odds(value)
        return self.with_context(self.autoregression.advance(value), recurrence, log_odds)

    def learn(self, value: float) -> Forecaster:
        """Return the forecaster after an encoded reading."""
        if math.isinf(value) and (not self.history or math.isinf(self.history[-1])):
            return self
        log_odds, recurrence = self._update_log_odds(value), None
        if self.recurrence is not None and log_odds > -MAX_LOG_ODDS:
            recurrence = self.recurrence.update(value, False)
        zero_count = self.zero_count
        if value < 0.0:
            zero_count = -1
        elif value == 0.0 and zero_count >= 0:
            zero_count += 1
        forecaster = Forecaster(
            self.history.append(value),
            hash((self.checksum, -math.inf if math.isnan(value) else value)),
            self.count + 1 if math.isfinite(value) else self.count,
            zero_count,
            self.next_selection,
            self.autoregression.learn(value),
            recurrence,
            log_odds,
        )
        return (
            forecaster._select_structure()
            if len(forecaster.history) == self.next_selection
            else forecaster
        )

    def _select_structure(self) -> Forecaster:
        """Choose the periods and the bins again, and refit what depends on them."""
        values = list(self.history[-SAMPLE_SIZE:])
        autoregression, periods = self.autoregression, find_periods(_get_longest_sequence(values))
        if periods != autoregression.periods:
            autoregression = create_autoregression(periods)
            for value in values:
                autoregression = autoregression.learn(value)
        if autoregression.marginal.count == 0:  # the whole sample is missing
            autoregression = self.autoregression
        return Forecaster(
            self.history,
            self.checksum,
            self.count,
            self.zero_count,
            self.next_selection + min(self.next_selection >> 1, SAMPLE_SIZE),
            autoregression,
            create_recurrence(values),
            max(self.log_odds, TRIAL_LOG_ODDS),
        )

    def _get_recurrence_quantiles(self, recurrence: Recurrence) -> vec[float]:
        if len(self._recurrence_quantiles) == 0:
            self._recurrence_quantiles = recurrence.compute_quantiles()
        return self._recurrence_quantiles

    def _update_log_odds(self, value: float) -> float:
        context = self.autoregression.context
        if self.recurrence is None or context is None or not math.isfinite(value):
            return self.log_odds
        advantage = compute_crps(self.autoregression.compute_quantiles(), value)
        advantage -= compute_crps(self._get_recurrence_quantiles(self.recurrence), value)
        # A gain is capped and a loss is not, so a series that leaves its range is followed at once.
        advantage = min(advantage / max(context.volatility.errors[3], MIN_SPREAD), MAX_LOG_ODDS)
        log_odds = (1.0 - FORGETTING_RATE) * self.log_odds + LEARNING_RATE * advantage
        return clip(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS)

    def _get_recurrence_weight(self) -> float:
        if self.recurrence is None or self.log_odds <= -DECISIVE_LOG_ODDS:
            return 0.0
        context = self.autoregression.context
        if context is not None and not self.recurrence.sample.is_near(context.level):
            return 0.0
        return 1.0 if self.log_odds > DECISIVE_LOG_ODDS else 1.0 / (1.0 + math.exp(-self.log_odds))

    def _compute_quantiles(self) -> vec[float]:
        quantiles = self.autoregression.compute_quantiles()
        weight = self._get_recurrence_weight()
        if self.recurrence is not None and weight > 0.0:
            quantiles = _average(quantiles, self._get_recurrence_quantiles(self.recurrence), weight)
        if float(self.zero_count) >= max(MIN_ZERO_COUNT, MIN_ZERO_SHARE * float(self.count)):
            for index in range(len(quantiles)):
                quantiles[index] = max(quantiles[index], 0.0)
        elif self.is_bounded_by_zero(quantiles[len(quantiles) >> 1]):
            # The lowest knot stays, so that a first negative reading is rare but not impossible.
            for index in range(1, len(quantiles)):
                quantiles[index] = max(quantiles[index], 0.0)
        return quantiles


def _average(first: vec[float], second: vec[float], weight: float) -> vec[float]:
    """Return the weighted mean of two forecasts' quantiles.

    `second` ends at the extremes of its sample, so the outermost knots move out
    towards those of `first`, by at most the width of the result.
    """
    means = vec[float]([0.0] * len(first))
    for index in range(len(first)):
        means[index] = (1.0 - weight) * first[index] + weight * second[index]
    last = len(first) - 1
    width = means[last] - means[0]
    means[0] = clip(first[0], means[0] - width, means[0])
    means[last] = clip(first[last], means[last], means[last] + width)
    return means


def _get_longest_sequence(values: list[float]) -> list[float]:
    """Return the longest run of `values` without a break."""
    breaks = [-1, *[index for index in range(len(values)) if math.isinf(values[index])]]
    bounds = zip(breaks, [*breaks[1:], len(values)], strict=True)
    return max([values[before + 1 : stop] for before, stop in bounds], key=len)


EMPTY_FORECASTER: Final = Forecaster(
    pvector(), 0, 0, 0, FIRST_SELECTION_LENGTH, create_autoregression(()), None, TRIAL_LOG_ODDS
)
