import math

import numpy as np
import pandas as pd
import pytest

import ergocast as ec
from ergocast import numeric

SERIES = np.tile([0, 9, 3, -6], 50) + np.random.default_rng(0).normal(size=200)


def test_each_row_holds_forecast_made_before_its_reading():
    readings = [*SERIES[:50], None, ec.BEGIN, 4.0]
    frame = pd.DataFrame(numeric.score_readings(readings).to_dict())
    assert len(frame) == len(readings)
    for index in 30, 52:
        estimate, reading = numeric.fold(readings[:index]).estimate, readings[index]
        lower, upper = estimate.get_quantiles([0.05, 0.95]).values()
        expected = [reading, estimate.mean, lower, upper, estimate.get_surprise(reading)]
        assert frame.loc[index].tolist() == expected
    assert frame.loc[50].isna().tolist() == [True, False, False, False, True]
    assert frame.loc[51].isna().all()


def test_columns_support_boolean_indexing():
    scores = numeric.score_readings([*SERIES, 500])
    assert scores.reading[scores.surprise > 20].tolist() == [500]
    assert len(numeric.score_readings([])) == 0


def test_score_matches_definitions():
    result, levels = numeric.score(SERIES), np.arange(1, 20) / 20
    quantiles = np.array([[*e.get_quantiles(levels).values()] for e in numeric.scan(SERIES[:-1])])
    errors = SERIES[1:, None] - quantiles
    last_value_errors = np.abs(np.diff(SERIES))
    seasonal_errors = [*last_value_errors[:3], *np.abs(SERIES[4:] - SERIES[:-4])]
    assert (result.count, result.period, result.state) == (199, 4, numeric.fold(SERIES))
    assert result.crps == pytest.approx(
        2 * np.maximum(levels * errors, (levels - 1) * errors).mean()
    )
    assert result.mean_absolute_error == pytest.approx(np.abs(errors[:, 9]).mean())
    assert result.coverage == np.mean((errors[:, 0] >= 0) & (errors[:, -1] <= 0))
    assert dict(result.baselines) == pytest.approx(
        {"last value": last_value_errors.mean(), "seasonal last value": np.mean(seasonal_errors)}
    )
    assert result.curves["forecaster"][-1] == pytest.approx((199, result.mean_absolute_error))


def test_last_value_spans_missing_readings_but_not_breaks():
    result = numeric.score([3, None, 7, ec.BEGIN, 100, 103], numeric.fold([1]))
    assert (result.count, dict(result.baselines)) == (3, {"last value": 3})


def test_score_of_no_readings_is_nan():
    result = numeric.score([])
    assert result.count == 0
    assert math.isnan(result.crps)


def test_independent_sequences_are_scored_as_if_alone():
    readings = list(ec.delimit([SERIES, 50 * SERIES]))
    result, alone = numeric.score(readings, independent=True), numeric.score(SERIES)
    assert (result.count, result.period) == (2 * alone.count, 4)
    assert result.crps == pytest.approx(alone.crps * 51 / 2)
    means = numeric.score_readings(readings, independent=True).mean
    assert means[-200:-1].tolist() == numeric.score_readings(50 * SERIES).mean[1:].tolist()
