"""The forecaster's mean scores, beside those of the last value and the seasonal last value."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

import attrs
from pyrsistent import pmap

from ._model import NumericModel
from ._periods import MAX_PERIOD_COUNT
from ._quantiles import compute_crps
from ._readings import BREAK, Reading, encode_readings
from .scoring import INTERVAL_LEVELS
from .state import NumericState, get_model
from .transitions import start

FORECASTER = "forecaster"
LAST_VALUE = "last value"
SEASONAL_LAST_VALUE = "seasonal last value"
CURVE_POINT_COUNT = 200


@attrs.frozen
class NumericScore:
    """Means over the readings scored, in the readings' unit; NaN if there were none.

    Attributes:
        crps: The continuous ranked probability score, from the quantiles at 5%, 10%, …, 95%.
        mean_absolute_error: The error of the median forecast.
        coverage: The share of readings within the 90% interval, bounds included.
        count: The number of readings scored. The first of each sequence is not.
        baselines: The mean absolute error of the "last value" and, if a period was
            found, of the "seasonal last value". It is also the CRPS of such a forecast.
        period: The lag of the seasonal last value: the better of the periods found.
        state: The state after the last reading.
        curves: For the "forecaster" and each baseline, pairs of a count and the
            mean absolute error up to it.
    """

    crps: float
    mean_absolute_error: float
    coverage: float
    count: int
    baselines: Mapping[str, float]
    period: int | None
    state: NumericState = attrs.field(repr=False)
    curves: Mapping[str, tuple[tuple[int, float], ...]] = attrs.field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON record of `ergocast score`."""
        names = "count", "crps", "mean_absolute_error", "coverage", "period"
        baselines = {name: {"mean_absolute_error": e} for name, e in sorted(self.baselines.items())}
        return {name: getattr(self, name) for name in names} | {"baselines": baselines}


def score(
    readings: Iterable[Reading], state: NumericState | None = None, *, independent: bool = False
) -> NumericScore:
    """Forecast, then learn, each reading, and compare the errors with two baselines.

    Args:
        readings: Numbers, missing readings and markers.
        state: The state to start from. A frozen state only forecasts.
        independent: Start again from `state` at each `BEGIN` or `END`, so that no
            sequence learns from another, as separate keys require.

    Raises:
        SymbolError: A reading is not a number, or is infinite.

    Example:
        >>> result = score([10, 20, 60, 20] * 100)
        >>> result.period, result.mean_absolute_error < result.baselines["last value"]
        (4, True)
    """
    model = initial_model = get_model(start() if state is None else state)
    last_value = _get_level(model)
    values, indices = array("d"), array("q")
    errors = {FORECASTER: array("d"), LAST_VALUE: array("d")}
    total_crps, covered_count = 0.0, 0
    period_counts: Counter[int] = Counter()
    for reading, value in encode_readings(readings):
        model, inserted = model.align(reading)
        values.extend(inserted)
        forecast = model.forecaster.get_forecast()
        if forecast is not None and math.isfinite(value) and last_value != BREAK:
            lower, upper = map(forecast.get_quantile, INTERVAL_LEVELS)
            covered_count += lower <= value <= upper
            total_crps += compute_crps(forecast.values, value)
            errors[FORECASTER].append(abs(value - forecast.get_quantile(0.5)))
            errors[LAST_VALUE].append(abs(value - last_value))
            indices.append(len(values))
        values.append(value)
        last_value = last_value if math.isnan(value) else value
        if independent and value == BREAK:
            period_counts.update(NumericState(model).periods)
            model = initial_model
        model = model.update(value)
    state = NumericState(model)
    period_counts.update(state.periods)
    seasonal_errors = {
        period: array("d", _compute_seasonal_errors(values, indices, errors[LAST_VALUE], period))
        for period, _ in period_counts.most_common(MAX_PERIOD_COUNT)
    }
    period = min(seasonal_errors, key=lambda lag: sum(seasonal_errors[lag]), default=None)
    if period is not None:
        errors[SEASONAL_LAST_VALUE] = seasonal_errors[period]
    divisor = len(indices) or math.nan
    means = {name: math.fsum(column) / divisor for name, column in errors.items()}
    return NumericScore(
        crps=total_crps / divisor,
        mean_absolute_error=means[FORECASTER],
        coverage=covered_count / divisor,
        count=len(indices),
        baselines=pmap(means).remove(FORECASTER),
        period=period,
        state=state,
        curves=pmap({name: _build_curve(column) for name, column in errors.items()}),
    )


def _get_level(model: NumericModel) -> float:
    """Return the last value before the readings, or `BREAK` if they start a sequence."""
    context = model.forecaster.autoregression.context
    return BREAK if context is None else context.level


def _compute_seasonal_errors(
    values: Sequence[float], indices: Sequence[int], fallbacks: Sequence[float], period: int
) -> Iterator[float]:
    """Yield the error of the reading one period earlier, or else of the last value."""
    sequence_numbers = array("q", accumulate(int(value == BREAK) for value in values))
    for index, fallback in zip(indices, fallbacks, strict=True):
        earlier = index - period
        is_in_sequence = earlier >= 0 and sequence_numbers[earlier] == sequence_numbers[index]
        is_present = is_in_sequence and math.isfinite(values[earlier])
        yield abs(values[index] - values[earlier]) if is_present else fallback


def _build_curve(errors: Sequence[float]) -> tuple[tuple[int, float], ...]:
    stride = len(errors) // CURVE_POINT_COUNT + 1
    totals = enumerate(accumulate(errors), 1)
    return tuple((n, total / n) for n, total in totals if (len(errors) - n) % stride == 0)
