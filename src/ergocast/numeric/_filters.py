"""Running summaries of a series' changes: lags, moving averages and seasonal profiles.

They see only changes, never the level, so a trend or a level shift cannot take them out of range.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64
from pyrsistent import PVector

from ._regression import create_zeros

LAG_COUNT: Final = 8
#: The rates of the exponential moving averages, from the fastest to the slowest.
AVERAGE_RATES: Final = vec[float]([0.25, 0.06, 0.015, 0.002])
PROFILE_RATE: Final = 0.15
ERROR_PROFILE_RATE: Final = 0.1


def update_average(average: float, value: float, rate: float, count: float) -> float:
    """Return an exponential moving average, which is a plain mean while `count` is small."""
    return average + max(rate, 1.0 / max(count, 1.0)) * (value - average)


@final
class Trend:
    """The latest changes of a series, newest first, and its deviation from each moving average."""

    def __init__(self, changes: vec[float], deviations: vec[float]) -> None:
        self.changes: Final = changes
        self.deviations: Final = deviations

    def advance(self, change: float, step_count: i64) -> Trend:
        """Return the summary after the change of step `step_count`, which counts from 1."""
        changes, deviations = create_zeros(len(self.changes)), create_zeros(len(self.deviations))
        changes[0] = change
        for index in range(1, len(changes)):
            changes[index] = self.changes[index - 1]
        for index in range(len(deviations)):
            deviations[index] = update_average(
                self.deviations[index] + change, 0.0, AVERAGE_RATES[index], float(step_count + 1)
            )
        return Trend(changes, deviations)


EMPTY_TREND: Final = Trend(create_zeros(LAG_COUNT), create_zeros(len(AVERAGE_RATES)))
EMPTY_SEASONAL_TREND: Final = Trend(create_zeros(1), create_zeros(2))


@final
class Phase:
    """What happened at one position within the period."""

    def __init__(self, mean_change: float, change: float, reading: float, error: float) -> None:
        self.mean_change: Final = mean_change
        #: The change and the reading one period ago. An outlier is in `reading` alone.
        self.change: Final = change
        self.reading: Final = reading
        #: The mean magnitude of the forecast error, relative to that of all phases.
        self.error: Final = error


@final
class Season:
    """The profile of one period. `phases` fills up during the first period."""

    def __init__(
        self, period: i64, phases: PVector[Phase], trend: Trend, previous_change: float
    ) -> None:
        self.period: Final = period
        self.phases: Final = phases
        #: The summary of the profile's own changes, for comparison with the series' summary.
        self.trend: Final = trend
        #: The change one period before the latest one.
        self.previous_change: Final = previous_change

    def get_phase(self, step_count: i64) -> Phase | None:
        """Return the phase of the step after `step_count` steps, or None in the first period."""
        return None if step_count < self.period else self.phases[step_count % self.period]

    def advance(self, step_count: i64, change: float, reading: float, error: float) -> Season:
        """Return the profile after one more step. A negative `error` is not counted."""
        old = self.get_phase(step_count) or _EMPTY_PHASE
        cycle_count = float(step_count // self.period + 1)
        mean_error = old.error
        if error >= 0.0:
            mean_error = update_average(mean_error, error, ERROR_PROFILE_RATE, cycle_count + 2.0)
        mean_change = update_average(old.mean_change, change, PROFILE_RATE, cycle_count)
        # Setting the index after the last one appends.
        phases = self.phases.set(
            step_count % self.period, Phase(mean_change, change, reading, mean_error)
        )
        trend = self.trend.advance(old.mean_change, step_count + 1)
        return Season(self.period, phases, trend, old.change)


_EMPTY_PHASE: Final = Phase(0.0, 0.0, 0.0, 1.0)
