"""Quantile functions from a caller's values or quantiles."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import SupportsFloat

from librt.vecs import vec

from .._engine.batches import iterate
from ..errors import SettingError, format_value
from ._quantiles import QuantileFunction


def build_from_knots(levels: Sequence[float], values: Sequence[float]) -> QuantileFunction:
    """Return the quantile function through knots that are already valid."""
    return QuantileFunction(vec[float](levels), vec[float](values))


def build_from_values(
    values: Iterable[SupportsFloat], weights: Iterable[SupportsFloat] | None
) -> QuantileFunction:
    """Return the step function with a point mass at each value."""
    numbers = _convert_numbers("values", values)
    masses = [1.0] * len(numbers) if weights is None else _convert_numbers("weights", weights)
    _check_length("weights", masses, numbers)
    if min(masses) < 0 or max(masses) == 0:
        raise SettingError(f"weights must be non-negative, not all 0; got {format_value(masses)}")
    pairs = sorted(pair for pair in zip(numbers, masses, strict=True) if pair[1] > 0)
    totals = list(accumulate((mass for _, mass in pairs), initial=0.0))
    levels = [total / totals[-1] for segment in pairwise(totals) for total in segment]
    return build_from_knots(levels, [value for value, _ in pairs for _ in range(2)])


def build_from_quantiles(
    levels: Iterable[SupportsFloat], values: Iterable[SupportsFloat]
) -> QuantileFunction:
    """Return the linear interpolation, with the mass of each tail on its outermost value."""
    probabilities, numbers = _convert_numbers("levels", levels), _convert_numbers("values", values)
    _check_length("levels", probabilities, numbers)
    is_increasing = all(low < high for low, high in pairwise(probabilities))
    if not (is_increasing and probabilities[0] >= 0 and probabilities[-1] <= 1):
        raise SettingError(f"levels must increase from 0 to 1; got {format_value(probabilities)}")
    if numbers != sorted(numbers):
        raise SettingError(f"values must not decrease; got {format_value(numbers)}")
    return build_from_knots([0.0, *probabilities, 1.0], [numbers[0], *numbers, numbers[-1]])


def _convert_numbers(name: str, values: Iterable[SupportsFloat]) -> list[float]:
    numbers = [float(value) for value in iterate(values, name)]
    if not numbers or not all(map(math.isfinite, numbers)):
        raise SettingError(f"{name} must be one or more finite numbers: {format_value(numbers)}")
    return numbers


def _check_length(name: str, numbers: list[float], values: list[float]) -> None:
    if len(numbers) != len(values):
        raise SettingError(
            f"len({name}) must equal len(values) = {len(values)}; got {len(numbers)}"
        )
