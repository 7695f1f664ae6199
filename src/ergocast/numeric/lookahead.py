"""Forecasts of many steps, by simulating futures from a frozen state.

An error in the fitted parameters, such as the slope of a trend, biases every step
of a future in the same direction. So the random draws of one future are
correlated, and more strongly the fewer readings were learnt.
"""

import math
import random
from statistics import NormalDist

from ..errors import SettingError, validate_integer
from ._empirical import build_from_knots
from ._forecaster import Forecaster
from ._quantiles import LEVELS, QuantileFunction, clip
from ._readings import MAX_MAGNITUDE
from ._regression import FORGETTING_RATE
from .state import NumericEstimate, NumericState, get_model

MAX_STEPS = 10_000
PATH_COUNT = 500
#: After n readings, the draws of one future have the correlation k / (n + k) for this k.
CORRELATION_SCALE = 4.0

_NORMAL = NormalDist()


def ahead(state: NumericState, steps: int, *, seed: int = 0) -> tuple[NumericEstimate, ...]:
    """Forecast each of the next `steps` readings.

    The first estimate is exact. The others are the distributions of 500 simulated futures.

    Args:
        state: The state to forecast from.
        steps: The number of readings, at most 10,000.
        seed: The seed of the simulation. Equal arguments give equal results.

    Raises:
        SettingError: `steps` or `seed` is out of range.

    Example:
        >>> from ergocast.numeric import fold
        >>> [round(estimate.mean) for estimate in ahead(fold(range(100)), 3)]
        [100, 101, 102]
    """
    steps = validate_integer("steps", steps, 0, MAX_STEPS)
    generator = random.Random(validate_integer("seed", seed, 0))
    forecaster = get_model(state).forecaster
    if steps <= 1 or not state.count:
        return (NumericEstimate(forecaster.get_forecast()),) * steps
    # Each step draws every stratum once, which lowers the sampling error (a Latin hypercube).
    strata = [_NORMAL.inv_cdf((index + 0.5) / PATH_COUNT) for index in range(PATH_COUNT)]
    biases = generator.sample(strata, PATH_COUNT)
    paths = [forecaster] * PATH_COUNT
    values = list(map(_draw_reading, paths, biases, strata))
    estimates = [NumericEstimate(forecaster.get_forecast())]
    while len(estimates) < steps:
        paths = list(map(Forecaster.advance, paths, values))
        generator.shuffle(strata)
        values = list(map(_draw_reading, paths, biases, strata))
        estimates.append(NumericEstimate(_summarize_sample(values, forecaster)))
    return tuple(estimates)


def sample(state: NumericState, steps: int, *, seed: int = 0) -> list[float]:
    """Simulate one future of `steps` readings, learning nothing from them.

    Raises:
        SettingError: `steps` or `seed` is negative, or `state` has learnt no reading.

    Example:
        >>> from ergocast.numeric import fold
        >>> [round(reading) for reading in sample(fold(range(100)), 3)]
        [100, 101, 102]
    """
    generator = random.Random(validate_integer("seed", seed, 0))
    path, values = get_model(state).forecaster, []
    bias = generator.gauss()
    for _ in range(validate_integer("steps", steps, 0)):
        values.append(_draw_reading(path, bias, generator.gauss()))
        path = path.advance(values[-1])
    return values


def _draw_reading(forecaster: Forecaster, bias: float, noise: float) -> float:
    """Return the reading for two standard normal draws: one for the future, one for this step."""
    forecast = forecaster.get_forecast()
    if forecast is None:
        raise SettingError("cannot sample from a state that has learnt no reading")
    effective_count = min(float(forecaster.count), 1 / FORGETTING_RATE)
    correlation = CORRELATION_SCALE / (effective_count + CORRELATION_SCALE)
    level = _NORMAL.cdf(math.sqrt(correlation) * bias + math.sqrt(1 - correlation) * noise)
    reading = forecast.get_quantile(clip(level, 2**-53, 1 - 2**-53))
    if reading < 0 and forecaster.is_bounded_by_zero(forecast.get_quantile(0.5)):
        return 0.0
    return clip(reading, -MAX_MAGNITUDE, MAX_MAGNITUDE)


def _summarize_sample(values: list[float], forecaster: Forecaster) -> QuantileFunction:
    ordered = sorted(values)
    quantiles = [ordered[int(level * len(values))] for level in LEVELS]
    if forecaster.is_bounded_by_zero(ordered[len(values) // 2]):
        quantiles[1:] = [max(quantile, 0.0) for quantile in quantiles[1:]]
    return build_from_knots(list(LEVELS), quantiles)
