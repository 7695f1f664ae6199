"""The context of a frozen forecaster as a flat list of floats, for saving and comparing."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice

from librt.vecs import vec
from pyrsistent import pvector

from ._context import ERROR_RATES, Context, Outliers, Volatility
from ._filters import EMPTY_SEASONAL_TREND, EMPTY_TREND, Phase, Season, Trend
from ._forecaster import MAX_LOG_ODDS, Forecaster
from ._readings import BREAK, MAX_MAGNITUDE
from ._recurrence import MAX_ORDER

#: A sum of changes can exceed the largest reading by this much.
MAX_PACKED_MAGNITUDE = MAX_MAGNITUDE * 1e9
MAX_STEP_COUNT = 2**53


def pack_context(forecaster: Forecaster) -> Iterator[float]:
    """Yield the numbers that `advance` changes."""
    yield forecaster.log_odds
    if forecaster.recurrence is not None:
        yield from forecaster.recurrence.context
    context = forecaster.autoregression.context
    if context is None:
        return
    volatility, outliers = context.volatility, context.outliers
    yield from map(float, (context.step_count, context.missing_count, outliers.run_length))
    yield from map(float, (volatility.count, volatility.small_change_count))
    yield from (context.level, context.drift, outliers.reading, outliers.persistence)
    yield from (outliers.error, volatility.change, *volatility.errors)
    yield from (*context.trend.changes, *context.trend.deviations)
    for season in context.seasons:
        yield from (season.previous_change, *season.trend.changes, *season.trend.deviations)
        for phase in season.phases:
            yield from (phase.mean_change, phase.change, phase.reading, phase.error)


def unpack_context(forecaster: Forecaster, packed: list[float]) -> Forecaster:
    """Return `forecaster` in the context that `pack_context` gave.

    Raises:
        ValueError: `packed` has the wrong length, or a number is out of range.
    """
    numbers = iter(packed)
    (log_odds,) = _take(numbers, 1, -MAX_LOG_ODDS, MAX_LOG_ODDS)
    recurrence, header_size = forecaster.recurrence, 1
    if recurrence is not None:
        header_size += MAX_ORDER
        for value in islice(numbers, MAX_ORDER):
            recurrence = recurrence.update(_validate_reading(value), True)
    context = None
    if len(packed) != header_size:
        context = _unpack_sequence(numbers, forecaster.autoregression.periods)
    if next(numbers, None) is not None:
        raise ValueError("the context of a numeric state has too many numbers")
    autoregression = forecaster.autoregression.with_context(context)
    return forecaster.with_context(autoregression, recurrence, log_odds)


def _unpack_sequence(numbers: Iterator[float], periods: Iterable[int]) -> Context:
    step_count, missing_count, run_length = map(int, _take(numbers, 3, 0, MAX_STEP_COUNT))
    change_count, small_change_count = map(int, _take(numbers, 2, 0, MAX_STEP_COUNT))
    level, drift, outlier, persistence = _take(numbers, 4)
    outlier_error, mean_change, *errors = _take(numbers, 2 + len(ERROR_RATES), 0)
    return Context(
        level,
        drift,
        step_count,
        missing_count,
        _unpack_trend(numbers, EMPTY_TREND),
        tuple(_unpack_season(numbers, period, step_count) for period in periods),
        Volatility(vec[float](errors), mean_change, change_count, small_change_count),
        Outliers(run_length, outlier, outlier_error, persistence),
    )


def _unpack_trend(numbers: Iterator[float], template: Trend) -> Trend:
    changes = vec[float](_take(numbers, len(template.changes)))
    return Trend(changes, vec[float](_take(numbers, len(template.deviations))))


def _unpack_season(numbers: Iterator[float], period: int, step_count: int) -> Season:
    (previous_change,) = _take(numbers, 1)
    trend = _unpack_trend(numbers, EMPTY_SEASONAL_TREND)
    phases = [
        Phase(*_take(numbers, 3), *_take(numbers, 1, 0)) for _ in range(min(period, step_count))
    ]
    return Season(period, pvector(phases), trend, previous_change)


def _take(
    numbers: Iterator[float],
    count: int,
    minimum: float = -MAX_PACKED_MAGNITUDE,
    maximum: float = MAX_PACKED_MAGNITUDE,
) -> list[float]:
    values = list(islice(numbers, count))
    if len(values) < count or not all(minimum <= value <= maximum for value in values):
        raise ValueError("the context of a numeric state is truncated or out of range")
    return values


def _validate_reading(value: float) -> float:
    if not (math.isnan(value) or value == BREAK or abs(value) <= MAX_MAGNITUDE):
        raise ValueError(f"the context of a numeric state has the invalid reading {value}")
    return value
