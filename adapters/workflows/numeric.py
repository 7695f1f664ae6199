"""The workflow of `ergocast forecast` for numeric readings."""

import collections
import itertools
from collections.abc import Iterable
from typing import Any

import attrs

import ergocast as ec
from ergocast import numeric

MIN_RECENT_COUNT = 60
RECENT_COUNT_PER_STEP = 3


@attrs.frozen
class ReadingForecast:
    """The result of `forecast_readings`.

    Attributes:
        estimate: The forecast of the next reading. Its `state` has read all the readings.
        ahead: The forecast of each step ahead, starting with the next reading.
        recent: The last readings of the current sequence, oldest first; None if missing.
    """

    estimate: numeric.NumericEstimate
    ahead: tuple[numeric.NumericEstimate, ...]
    recent: tuple[float | None, ...] = attrs.field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON record of `ergocast forecast`."""
        state = self.estimate.state
        record = {"count": state.count, **self.estimate.to_dict(), "periods": list(state.periods)}
        if self.ahead:
            record["ahead"] = [estimate.to_dict() for estimate in self.ahead]
        return record


def forecast_readings(
    readings: Iterable[numeric.Reading],
    state: numeric.NumericState | None = None,
    *,
    steps: int = 0,
    seed: int = 0,
) -> ReadingForecast:
    """Read `readings`, and forecast what follows them.

    Args:
        readings: Numbers, missing readings and markers.
        state: The state to start from. A frozen state supposes the readings and learns nothing.
        steps: The length of `ahead`.
        seed: The seed of the simulation behind `ahead`.

    Returns:
        The forecasts, with the recent readings that `plot_fan_chart` draws before them.

    Raises:
        SymbolError: A reading is not a number, or is infinite.
        SettingError: `steps` or `seed` is out of range.

    Example:
        >>> forecast = forecast_readings(range(100), steps=2)
        >>> [round(estimate.mean) for estimate in forecast.ahead]
        [100, 101]
    """
    state = numeric.start() if state is None else state
    supposed: list[float | ec.Marker | None] = []
    if state.frozen:  # its history will not show the readings
        for estimate in numeric.scan(readings, state):
            state = estimate.state
            supposed.append(estimate.reading)
    else:
        state = numeric.fold(readings, state)
    ahead = numeric.ahead(state, steps, seed=seed)
    recent_count = max(MIN_RECENT_COUNT, RECENT_COUNT_PER_STEP * steps, *state.periods)
    recent: collections.deque[float | None] = collections.deque(maxlen=recent_count)
    for reading in itertools.chain(state.history(), supposed):
        if reading is ec.BEGIN:
            recent.clear()
        else:
            recent.append(None if isinstance(reading, ec.Marker) else reading)
    return ReadingForecast(state.estimate, ahead, tuple(recent))
