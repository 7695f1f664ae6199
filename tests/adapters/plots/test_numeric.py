import numpy as np
import pytest

from ergocast import numeric
from ergocast.adapters.plots.numeric import plot_fan_chart, plot_numeric_score
from ergocast.adapters.workflows.numeric import forecast_readings

SERIES = np.tile([0, 9, 3, -6], 30) + np.random.default_rng(0).normal(size=120)


def test_fan_chart_draws_recent_readings_mean_and_intervals():
    forecast = forecast_readings(SERIES, steps=2)
    (axes,) = plot_fan_chart(forecast).axes
    readings, mean, _ = axes.lines
    assert readings.get_xydata()[-1].tolist() == [0, SERIES[-1]]
    assert list(mean.get_ydata()[1:]) == [estimate.mean for estimate in forecast.ahead]
    for band, levels in zip(axes.collections, [(0.05, 0.95), (0.25, 0.75)], strict=True):
        drawn = sorted({y for x, y in band.get_paths()[0].vertices if x == 2})
        assert drawn == pytest.approx(list(forecast.ahead[1].get_quantiles(levels).values()))


def test_score_plot_ends_at_each_mean_absolute_error():
    score = numeric.score(SERIES)
    drawn = {
        line.get_label(): line.get_ydata()[-1] for line in plot_numeric_score(score).axes[0].lines
    }
    assert drawn == pytest.approx({"forecaster": score.mean_absolute_error, **score.baselines})
