"""What the autoregression knows of the current sequence: its level, trend and volatility.

A frozen state keeps advancing its context, and a break discards it.

An outlier must not drag the next forecast after it. So the filters see the
forecast change instead, and the level follows the reading only if it is the
second outlier in a row, or if earlier outliers were mostly level shifts. From the
third in a row, readings count in full: the volatility itself has risen.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64
from pyrsistent import pvector

from ._filters import EMPTY_SEASONAL_TREND, EMPTY_TREND, Season, Trend, update_average
from ._quantiles import MIN_SPREAD, RELATIVE_RESOLUTION, clip
from ._readings import MAX_MAGNITUDE
from ._regression import create_zeros

#: The rates of the mean absolute errors, from the fastest to the slowest.
ERROR_RATES: Final = vec[float]([0.3, 0.06, 0.015, 0.002])
SLOW_RATE: Final = 0.002
#: The least typical error, relative to the typical change. It bounds the condition number.
MIN_RELATIVE_ERROR: Final = 0.001
#: An outlier's error exceeds this many mean absolute errors.
OUTLIER_THRESHOLD: Final = 10.0
MIN_COUNT_FOR_OUTLIERS: Final = 4
MAX_OUTLIER_RUN: Final = 2
MAX_RELATIVE_ERROR: Final = 6.0
PERSISTENCE_RATE: Final = 0.2
MIN_PERSISTENCE: Final = 0.25
#: After this many consecutive changes that are not 0, but below `MIN_RELATIVE_ERROR` times
#: the typical one, the long averages describe a burst that is over, and start again.
MAX_SMALL_CHANGE_COUNT: Final = 24


@final
class Volatility:
    """Mean absolute errors and changes. Counting starts with the first change that is not 0."""

    def __init__(
        self, errors: vec[float], change: float, count: i64, small_change_count: i64
    ) -> None:
        self.errors: Final = errors
        self.change: Final = change
        self.count: Final = count
        self.small_change_count: Final = small_change_count

    def advance(self, error: float, change: float) -> Volatility:
        """Return the means after one more absolute `error` and absolute `change`."""
        if self.count == 0 and change == 0.0:
            return self
        count, errors = float(self.count + 1), create_zeros(len(self.errors))
        for index in range(len(errors)):
            # The first errors are the largest, so all but the slowest mean forget them sooner.
            recent_count = count if index == len(errors) - 1 else count / 2.0
            errors[index] = update_average(
                self.errors[index], error, ERROR_RATES[index], recent_count
            )
        mean_change = update_average(self.change, change, SLOW_RATE, count)
        small_change_count = self.small_change_count
        if change > 0.0:
            is_small = change < MIN_RELATIVE_ERROR * self.change
            small_change_count = small_change_count + 1 if is_small else 0
        return Volatility(errors, mean_change, self.count + 1, small_change_count)


@final
class Outliers:
    """The current run of outliers, and whether earlier ones lasted."""

    def __init__(self, run_length: i64, reading: float, error: float, persistence: float) -> None:
        self.run_length: Final = run_length
        #: The latest outlier, and its absolute error.
        self.reading: Final = reading
        self.error: Final = error
        #: From −1 if the series returned after each outlier, to 1 if it always stayed.
        self.persistence: Final = persistence

    def advance(self, reading: float, error: float, is_outlier: bool) -> Outliers:
        """Return the record after `reading`, whose absolute error is `error`."""
        persistence = self.persistence
        if self.run_length == 1:
            outcome = 1.0 if abs(reading - self.reading) < self.error / 2.0 else -1.0
            persistence += PERSISTENCE_RATE * (outcome - persistence)
        if is_outlier:
            return Outliers(self.run_length + 1, reading, error, persistence)
        return Outliers(0, 0.0, 0.0, persistence) if self.run_length else self


@final
class Context:
    """The summary of one sequence after its first reading and `step_count` more steps."""

    def __init__(
        self,
        level: float,
        drift: float,
        step_count: i64,
        missing_count: i64,
        trend: Trend,
        seasons: tuple[Season, ...],
        volatility: Volatility,
        outliers: Outliers,
    ) -> None:
        #: The last reading, or its forecast if it was missing or an outlier.
        self.level: Final = level
        #: The long-run mean change.
        self.drift: Final = drift
        self.step_count: Final = step_count
        #: The number of missing readings since the last one that was present.
        self.missing_count: Final = missing_count
        self.trend: Final = trend
        self.seasons: Final = seasons
        self.volatility: Final = volatility
        self.outliers: Final = outliers
        share = max(MIN_RELATIVE_ERROR, 1.0 / float(volatility.count + 1))
        resolution = max(RELATIVE_RESOLUTION * abs(level), MIN_SPREAD)
        #: The positive unit in which errors are measured.
        self.typical_error: Final = max(
            volatility.errors[2], max(share * volatility.change, resolution)
        )

    def is_outlier(self, reading: float, error: float, scale: float) -> bool:
        """Return whether the absolute `error` is far above the forecast's `scale`, and new."""
        volatility, run_length = self.volatility, self.outliers.run_length
        if error <= self.get_error_limit(scale) or volatility.count < MIN_COUNT_FOR_OUTLIERS:
            return False
        for season in self.seasons:
            phase = season.get_phase(self.step_count)
            if phase is not None and run_length == 0 and abs(reading - phase.reading) < error / 3.0:
                return False  # the same spike came one period ago
        return run_length < MAX_OUTLIER_RUN

    def advance(self, reading: float, forecast_change: float, scale: float) -> Context:
        """Return the context after `reading`, given the forecast that was made for it."""
        level, change = reading, reading - self.level
        error = abs(change - forecast_change)
        is_outlier = self.is_outlier(reading, error, scale)
        outliers = self.outliers.advance(reading, error, is_outlier)
        if is_outlier:
            change, error = forecast_change, self.get_error_limit(scale)
            if outliers.run_length == 1 and outliers.persistence <= MIN_PERSISTENCE:
                level = self.get_level_after(change)
        step_count = self.step_count + 1
        drift = update_average(self.drift, change, SLOW_RATE, float(step_count))
        trend = self.trend.advance(change, step_count)
        volatility = self.volatility.advance(error, abs(change))
        if volatility.small_change_count >= MAX_SMALL_CHANGE_COUNT:
            drift, trend, volatility = 0.0, EMPTY_TREND, _create_volatility(abs(change), 1)
        relative_error = min(error / self.typical_error, MAX_RELATIVE_ERROR)
        seasons = self._advance_seasons(change, reading, relative_error)
        return Context(level, drift, step_count, 0, trend, seasons, volatility, outliers)

    def skip(self, forecast_change: float) -> Context:
        """Return the context after a missing reading, which its forecast replaces."""
        level = self.get_level_after(forecast_change)
        return Context(
            level,
            self.drift,
            self.step_count + 1,
            self.missing_count + 1,
            self.trend.advance(forecast_change, self.step_count + 1),
            self._advance_seasons(forecast_change, level, -1.0),
            self.volatility,
            self.outliers,
        )

    def get_level_after(self, change: float) -> float:
        """Return the level plus `change`, within the range of readings."""
        return clip(self.level + change, -MAX_MAGNITUDE, MAX_MAGNITUDE)

    def get_error_limit(self, scale: float) -> float:
        """Return the largest absolute error that is not an outlier's."""
        return OUTLIER_THRESHOLD * max(scale, max(self.typical_error, self.volatility.errors[3]))

    def _advance_seasons(self, change: float, reading: float, error: float) -> tuple[Season, ...]:
        return tuple(
            [season.advance(self.step_count, change, reading, error) for season in self.seasons]
        )


def _create_volatility(change: float, count: i64) -> Volatility:
    return Volatility(vec[float]([change] * len(ERROR_RATES)), change, count, 0)


def create_context(reading: float, periods: tuple[int, ...], typical_change: float) -> Context:
    """Return the context of a sequence's first reading, in a series with this mean change."""
    seasons = tuple([Season(period, pvector(), EMPTY_SEASONAL_TREND, 0.0) for period in periods])
    count = 2 * MIN_COUNT_FOR_OUTLIERS if typical_change > 0.0 else 0
    volatility = _create_volatility(typical_change, count)
    return Context(reading, 0.0, 0, 0, EMPTY_TREND, seasons, volatility, Outliers(0, 0.0, 0.0, 0.0))
