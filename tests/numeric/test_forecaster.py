"""The quality of forecasts on series whose best forecast is known."""

import math

import numpy as np
import pytest

import ergocast as ec
from ergocast import numeric

STEPS = np.arange(1000)
#: The CRPS, at the 19 levels, of the true distribution of standard normal noise.
NOISE_CRPS = 0.591


def generate_noise(count=1000, seed=0):
    return np.random.default_rng(seed).normal(size=count)


def score_second_half(series):
    half = len(series) // 2
    return numeric.score(series[half:], numeric.fold(series[:half]))


def get_interval_width(estimate):
    return estimate.get_quantile(0.95) - estimate.get_quantile(0.05)


@pytest.mark.parametrize(
    ("series", "periods"),
    [
        pytest.param(generate_noise(), (), id="noise"),
        pytest.param(generate_noise().cumsum(), (), id="random walk"),
        pytest.param(generate_noise() + 0.5 * STEPS, (), id="trend"),
        pytest.param(generate_noise() + 8 * (STEPS % 7 > 4), (7,), id="weekends"),
        pytest.param(generate_noise() + 50 * (STEPS % 24 == 5), (24,), id="periodic spike"),
        pytest.param(generate_noise() + 3 * np.sin(STEPS * np.pi / 25), (50,), id="slow cycle"),
    ],
)
def test_forecast_is_near_optimal_and_calibrated(series, periods):
    result = score_second_half(series)
    assert result.state.periods == periods
    assert result.crps < 1.2 * NOISE_CRPS
    assert 0.86 < result.coverage < 0.94


@pytest.mark.large
def test_daily_and_weekly_periods_are_both_found():
    hours = np.arange(3000)
    is_working = (hours % 24 >= 9) & (hours % 24 < 17)
    series = generate_noise(3000) + is_working * np.where(hours % 168 < 120, 20, 8)
    assert numeric.fold(series).periods == (24, 168)


def test_missing_readings_keep_seasonal_phase():
    series = generate_noise() + 8 * (STEPS % 7 > 4)
    series[generate_noise(seed=1) > 1.3] = math.nan
    assert score_second_half(series).crps < 1.25 * NOISE_CRPS


def test_interval_widens_over_missing_readings():
    state = numeric.fold(generate_noise().cumsum())
    later = numeric.fold([None] * 8, state)
    assert get_interval_width(later.estimate) == pytest.approx(
        3 * get_interval_width(state.estimate), rel=0.15
    )


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9), (-1, 0)])
def test_forecast_does_not_depend_on_unit(scale, offset):
    series = generate_noise(300).cumsum()
    expected = numeric.fold(series).estimate.mean
    actual = numeric.fold(series * scale + offset).estimate.mean
    assert (actual - offset) / scale == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("constant", [0.0, -7.1, 1e200])
def test_constant_series_is_forecast_exactly(constant):
    _, estimate = numeric.step(numeric.fold([constant] * 50), constant)
    assert {estimate.mean, *estimate.get_quantiles().values()} == {constant}
    assert estimate.surprise == 0


@pytest.mark.parametrize(
    "prefix",
    [
        pytest.param([0.0] * 300, id="constant start"),
        pytest.param([*generate_noise(200), *[0.0] * 600], id="constant stretch"),
        pytest.param(generate_noise(300) - 100, id="level shift"),
        pytest.param([*generate_noise(300), *[-9999.0] * 30], id="sentinel run"),
        pytest.param([*generate_noise(300), *generate_noise(10) * 1e7], id="burst"),
        pytest.param([1e9], id="outlier first"),
    ],
)
def test_forecast_recovers_within_fifty_readings(prefix):
    series = generate_noise(250, seed=1)
    result = numeric.score(series[50:], numeric.fold([*prefix, *series[:50]]))
    assert result.crps < 1.5 * NOISE_CRPS
    assert abs(result.state.estimate.mean) < 1.5


@pytest.mark.parametrize("series", [generate_noise(), generate_noise().cumsum()])
def test_isolated_outlier_is_surprising_and_does_not_move_later_forecasts(series):
    corrupted = series.copy()
    corrupted[[300, 800]] += 1e30, 30
    clean, actual = numeric.score_readings(series), numeric.score_readings(corrupted)
    assert list(np.argsort(np.nan_to_num(actual.surprise))[-2:]) == [800, 300]
    differences = np.abs(np.subtract(actual.mean, clean.mean))[300:]
    assert differences.max() < 3
    assert differences.mean() < 0.1


def test_level_shift_is_followed_after_two_readings():
    state = numeric.fold([*generate_noise(500), 100.5, 99.5])
    assert state.estimate.mean == pytest.approx(100, abs=3)


def test_jump_is_followed_at_once_when_earlier_jumps_lasted():
    series = generate_noise(601) + 100 * (np.arange(601) // 100) ** 1.1
    series = np.delete(series, [150, 151, 330])  # no period
    assert numeric.fold(series).estimate.mean == pytest.approx(series[-1], abs=3)


def test_intermittent_series_has_point_mass_at_zero():
    generator = np.random.default_rng(0)
    series = (generator.random(1000) < 0.2) * generator.gamma(2, 3, 1000)
    estimates = list(numeric.scan(series))[500:]
    assert {estimate.get_quantile(1e-6) for estimate in estimates} == {0}
    assert np.mean([estimate.get_quantile(0.5) == 0 for estimate in estimates]) > 0.9
    assert np.mean([estimate.mean for estimate in estimates]) == pytest.approx(1.2, rel=0.25)


def test_nonlinear_map_is_forecast_by_forward_estimator():
    series = [0.3]
    for _ in range(999):
        series.append(3.9 * series[-1] * (1 - series[-1]))
    assert score_second_half(series).mean_absolute_error < 0.15 * np.std(series)


def test_interval_follows_volatility():
    calm = numeric.fold(generate_noise(500))
    volatile = numeric.fold(5 * generate_noise(60, seed=1), calm)
    assert 3.5 < get_interval_width(volatile.estimate) / get_interval_width(calm.estimate) < 7


def test_many_short_sequences_are_forecast_from_their_own_level():
    offsets = 100 * generate_noise(60)
    sequences = offsets[:, None] + generate_noise(600, seed=1).reshape(60, 10)
    assert numeric.score(ec.delimit(sequences)).crps < 1.5 * NOISE_CRPS


@pytest.mark.large
@pytest.mark.parametrize("degrees_of_freedom", [3, 1000])
def test_surprise_exceeds_threshold_at_about_its_rate(degrees_of_freedom):
    series = np.random.default_rng(0).standard_t(degrees_of_freedom, 20_000).cumsum()
    surprises = np.array(numeric.score_readings(series).surprise)
    for rate in 0.1, 0.01, 0.001:
        assert rate / 2 < np.mean(surprises > -math.log2(rate)) < rate * 1.8


def test_positive_series_has_no_negative_quantiles():
    series = np.exp(generate_noise(300).cumsum() / 4 + generate_noise(300, seed=1))
    state = numeric.fold(series[:40])
    estimates = *numeric.scan(series), *numeric.ahead(state, 10)
    assert min(estimate.get_quantile(0.01) for estimate in estimates) >= 0


def test_falling_trend_of_positive_series_crosses_zero():
    state = numeric.fold(np.arange(200, 0, -1) + 0.1 * generate_noise(200))
    assert numeric.ahead(state, 11)[-1].mean == pytest.approx(-10, abs=1)


def test_first_negative_reading_near_zero_is_not_extremely_surprising():
    state = numeric.fold(np.abs(1 + generate_noise(30)))
    assert numeric.step(state, -0.1)[1].surprise < 10


def test_new_sequence_starts_with_scale_of_sequence_at_its_level():
    sequences = [level * (1 + 0.05 * generate_noise(600, seed=level)) for level in (1000, 1)]
    frozen = numeric.freeze(numeric.fold(ec.delimit(sequences)))
    for level in 1000, 1:
        readings = level * (1 + 0.05 * generate_noise(10, seed=2))
        estimates = list(numeric.scan(readings, frozen))
        assert max(estimate.surprise for estimate in estimates) < 7
        assert get_interval_width(estimates[-1]) < level
