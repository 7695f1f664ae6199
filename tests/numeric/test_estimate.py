import math
import pickle
import random

import numpy as np
import pytest

import ergocast as ec
from ergocast import numeric
from ergocast.numeric import NumericEstimate


@pytest.fixture(scope="module")
def forecast():
    generator = random.Random(0)
    return numeric.fold(index + generator.expovariate(1) for index in range(300)).estimate


def test_weighted_values_match_numpy():
    generator = np.random.default_rng(0)
    values, weights = generator.integers(0, 9, 40), generator.integers(0, 4, 40)
    estimate = NumericEstimate.from_values(values, weights)
    assert estimate.mean == pytest.approx(np.average(values, weights=weights))
    for level in 0.01, 0.31, 0.5, 0.99:
        expected = np.quantile(values, level, weights=weights, method="inverted_cdf")
        assert estimate.get_quantile(level) == expected
    for value in -1, 0, 3, 3.5, 8, 9:
        expected = weights[values < value].sum() / weights.sum()
        assert estimate.get_probability_below(value) == pytest.approx(expected)


def test_quantile_at_boundary_between_values_is_lower_value():
    assert NumericEstimate.from_values([1, 2]).get_quantile(0.5) == 1


def test_surprise_counts_point_mass_in_both_tails():
    estimate = NumericEstimate.from_values([0, 5, 9], [12, 3, 1])
    assert [estimate.get_surprise(value) for value in (0, 5, 9, 10)] == [0, 1, 3, math.inf]


def test_quantiles_are_interpolated_and_not_extrapolated():
    estimate = NumericEstimate.from_quantiles([0.25, 0.75], [10, 20])
    assert estimate.get_quantiles([0.1, 0.5, 0.9]) == {0.1: 10, 0.5: 15, 0.9: 20}
    assert estimate.mean == 15
    assert pickle.loads(pickle.dumps(estimate)) == estimate
    assert not hasattr(estimate, "state")


@pytest.mark.parametrize("level", [1e-7, 0.001, 0.02, 0.5, 0.93, 0.999, 1 - 1e-7])
def test_probability_and_surprise_invert_quantile(forecast, level):
    quantile = forecast.get_quantile(level)
    assert forecast.get_probability_below(quantile) == pytest.approx(level)
    expected_bits = -math.log2(2 * min(level, 1 - level))
    assert forecast.get_surprise(quantile) == pytest.approx(expected_bits, abs=1e-6)


def test_mean_is_integral_of_quantiles(forecast):
    levels = (np.arange(20_000) + 0.5) / 20_000
    integral = np.mean(list(forecast.get_quantiles(levels).values()))
    assert forecast.mean == pytest.approx(integral, abs=1e-3)


def test_empty_state_has_no_numbers():
    estimate = numeric.start().estimate
    assert math.isnan(estimate.mean)
    assert math.isnan(estimate.get_quantile(0.5))
    assert estimate.to_dict()["mean"] is None


@pytest.mark.parametrize(
    ("create", "message"),
    [
        (lambda: NumericEstimate.from_values([]), "one or more finite"),
        (lambda: NumericEstimate.from_values([math.nan]), "one or more finite"),
        (lambda: NumericEstimate.from_values([1, 2], [1]), r"len\(weights\)"),
        (lambda: NumericEstimate.from_values([1, 2], [1, -1]), "non-negative"),
        (lambda: NumericEstimate.from_quantiles([0.6, 0.4], [1, 2]), "levels must increase"),
        (lambda: NumericEstimate.from_quantiles([0.4, 0.6], [2, 1]), "must not decrease"),
        (lambda: NumericEstimate.from_values([1]).get_quantile(1), "level must be above 0"),
    ],
)
def test_invalid_arguments_raise(create, message):
    with pytest.raises(ec.SettingError, match=message):
        create()
