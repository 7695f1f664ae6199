"""Each reading beside the forecast that was made before it."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable
from typing import TYPE_CHECKING

import attrs

from ._readings import BREAK, Reading, encode_readings
from .state import NumericState, get_model
from .transitions import start

if TYPE_CHECKING:
    from numpy import float64
    from numpy.typing import NDArray

INTERVAL_LEVELS = (0.05, 0.95)


@attrs.frozen(repr=False, eq=False)
class ReadingScores:
    """NumPy arrays with one row for each item given. NaN marks what does not exist.

    Attributes:
        reading: The reading; NaN if it is missing or a marker.
        mean: The mean of the forecast made before the reading.
        lower: That forecast's 5% quantile.
        upper: That forecast's 95% quantile.
        surprise: The reading's surprise in bits, as `NumericEstimate.get_surprise` defines it.
        state: The state after the last reading.
    """

    reading: NDArray[float64]
    mean: NDArray[float64]
    lower: NDArray[float64]
    upper: NDArray[float64]
    surprise: NDArray[float64]
    state: NumericState

    def to_dict(self) -> dict[str, NDArray[float64]]:
        """Return the five columns by name, as a data frame's constructor accepts them."""
        names = "reading", "mean", "lower", "upper", "surprise"
        return {name: getattr(self, name) for name in names}

    def __len__(self) -> int:
        return len(self.reading)

    def __repr__(self) -> str:
        return f"<ReadingScores rows={len(self)}>"


def score_readings(
    readings: Iterable[Reading], state: NumericState | None = None, *, independent: bool = False
) -> ReadingScores:
    """Forecast, then learn, each reading, and return the results as aligned columns.

    Args:
        readings: Numbers, missing readings and markers. Each gets a row.
        state: The state to start from. A frozen state only forecasts.
        independent: Start again from `state` at each `BEGIN` or `END`, so that no
            sequence learns from another, as separate keys require.

    Raises:
        SymbolError: A reading is not a number, or is infinite.

    Example:
        >>> scores = score_readings([*range(100), 500])
        >>> round(scores.mean[-1]), scores.reading[scores.surprise > 20].tolist()
        (100, [500.0])
    """
    import numpy as np  # slow to import

    model = initial_model = get_model(start() if state is None else state)
    rows = array("d")
    for reading, value in encode_readings(readings):
        model, _ = model.align(reading)
        forecast = None if value == BREAK else model.forecaster.get_forecast()
        rows.append(math.nan if value == BREAK else value)
        if forecast is None:
            rows.extend([math.nan] * 4)
        else:
            lower, upper = map(forecast.get_quantile, INTERVAL_LEVELS)
            rows.extend((forecast.get_mean(), lower, upper, model.get_surprise(value)))
        model = (initial_model if independent and value == BREAK else model).update(value)
    values, means, lowers, uppers, surprises = np.array(rows).reshape(-1, 5).T.copy()
    return ReadingScores(values, means, lowers, uppers, surprises, NumericState(model))
