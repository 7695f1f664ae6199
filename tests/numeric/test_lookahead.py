import numpy as np
import pytest

import ergocast as ec
from ergocast import numeric

NOISE = np.random.default_rng(0).normal(size=1000)


def test_first_step_is_exact_and_seed_determines_others():
    state = numeric.fold(NOISE[:100])
    assert numeric.ahead(state, 0) == ()
    assert numeric.ahead(state, 2)[0] == state.estimate
    assert numeric.ahead(state, 2) == numeric.ahead(state, 2) != numeric.ahead(state, 2, seed=1)


def test_random_walk_interval_grows_with_square_root_of_steps():
    estimates = numeric.ahead(numeric.fold(NOISE.cumsum()), 9)
    first, last = (e.get_quantile(0.95) - e.get_quantile(0.05) for e in estimates[::8])
    assert last / first == pytest.approx(3, rel=0.2)


def test_trend_and_season_continue_beyond_range_seen():
    signal = np.arange(408) * 0.5 + np.tile([0, 9, 3, -6], 102)
    estimates = numeric.ahead(numeric.fold(signal[:400] + 0.2 * NOISE[:400]), 8)
    assert [estimate.mean for estimate in estimates] == pytest.approx(signal[400:], abs=0.4)


def test_sample_has_spread_of_series():
    future = numeric.sample(numeric.fold(10 + 2 * NOISE), 200)
    assert (np.mean(future), np.std(future)) == pytest.approx((10, 2), abs=0.6)


def test_invalid_arguments_raise():
    with pytest.raises(ec.SettingError, match="steps must be an integer from 0 to 10,000"):
        numeric.ahead(numeric.start(), 10_001)
    with pytest.raises(ec.SettingError, match="no reading"):
        numeric.sample(numeric.start(), 1)


@pytest.mark.large
def test_far_interval_of_short_random_walk_allows_for_uncertain_drift():
    walks = (np.random.default_rng(0).normal(size=(50, 52)) + 0.5).cumsum(axis=1)
    estimates = [numeric.ahead(numeric.fold(walk[:40]), 12)[-1] for walk in walks]
    levels = np.array(
        list(map(numeric.NumericEstimate.get_probability_below, estimates, walks[:, -1]))
    )
    assert np.mean(np.abs(levels - 0.5) < 0.45) >= 0.8
