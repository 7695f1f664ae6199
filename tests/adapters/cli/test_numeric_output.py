import pytest

from ergocast import numeric
from ergocast.adapters.cli.numeric_output import format_estimates, print_forecast, print_score
from ergocast.adapters.workflows.numeric import forecast_readings


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (10, 30, "20.0"),
        (1013.24, 1013.26, "1,013.2500"),
        (10_000, 30_000, "20,000"),
        (1e-30, 3e-30, "2.00e-30"),
        (7.25, 7.25, "7.25"),
    ],
)
def test_digits_follow_spread(low, high, expected):
    estimate = numeric.NumericEstimate.from_values([low, high])
    assert format_estimates([estimate])[0][0] == expected


def test_forecast_lists_steps_and_period(capsys):
    print_forecast(forecast_readings([10, 20, 60] * 40, steps=2))
    title, _, *rows, period = capsys.readouterr().out.splitlines()
    assert title == "Next, from 120 numeric readings:"
    assert [round(float(row.split()[1])) for row in rows] == [10, 20]
    assert period == "Seasonal period used: 3 steps."


@pytest.mark.parametrize(
    ("readings", "conclusion"),
    [(range(100), "below that of the last value."), ([5] * 30, "does not clearly beat")],
)
def test_score_concludes_against_best_baseline(capsys, readings, conclusion):
    print_score(numeric.score(readings))
    assert conclusion in capsys.readouterr().out.splitlines()[-1]
