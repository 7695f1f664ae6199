"""The text that `forecast` and `score` print for numeric readings."""

import math
from collections.abc import Sequence

from ergocast.numeric import NumericEstimate, NumericScore
from ergocast.numeric.comparison import FORECASTER, SEASONAL_LAST_VALUE

from ..workflows.numeric import ReadingForecast
from .formatting import format_count, format_percent
from .output import print_line, print_table

#: The digits of a reading that are shown reach down to about 1% of the forecast's spread.
SPREAD_DIGIT_COUNT = 3
MAX_DIGIT_COUNT = 12
MAX_DECIMAL_COUNT = 8
#: A smaller relative gain over a baseline is not reported as one.
MIN_GAIN = 0.01
ESTIMATE_COLUMNS = ">mean", ">5%", ">25%", ">median", ">75%", ">95%"


def format_estimates(estimates: Sequence[NumericEstimate]) -> list[list[str]]:
    """Return a row of `ESTIMATE_COLUMNS` for each estimate, with the digits that they justify."""
    rows = [[estimate.mean, *estimate.get_quantiles().values()] for estimate in estimates]
    spread = min(row[-1] - row[1] for row in rows)
    magnitude = max(abs(value) for row in rows for value in row)
    specification = f".{MAX_DIGIT_COUNT}g"
    if spread > 0:
        resolution = max(spread, magnitude * 10.0 ** (SPREAD_DIGIT_COUNT - MAX_DIGIT_COUNT))
        decimal_count = SPREAD_DIGIT_COUNT - 1 - math.floor(math.log10(resolution))
        if decimal_count <= MAX_DECIMAL_COUNT and magnitude < 10**MAX_DIGIT_COUNT:
            specification = f"z,.{max(decimal_count, 0)}f"
        else:
            specification = f".{max(math.floor(math.log10(magnitude)) + decimal_count, 0)}e"
    return [[format(value, specification) for value in row] for row in rows]


def print_forecast(forecast: ReadingForecast) -> None:
    """Print the mean and quantiles of each step, and the seasonal periods behind them."""
    state = forecast.estimate.state
    if not state.count:
        print_line("There is no forecast: no reading has been learnt.")
        return
    print_line(f"Next, from {format_count(state.count, 'numeric reading')}:")
    rows = format_estimates(forecast.ahead or [forecast.estimate])
    print_table([">step", *ESTIMATE_COLUMNS], [[str(n), *row] for n, row in enumerate(rows, 1)])
    if state.periods:
        periods = " and ".join(f"{period:,}" for period in state.periods)
        print_line(f"Seasonal period used: {periods} steps.")


def print_score(score: NumericScore) -> None:
    """Print the forecaster's errors beside those of the baselines, and the conclusion."""
    print_line(f"Scored {format_count(score.count, 'numeric reading')}:")
    rows = [(FORECASTER, f"{score.mean_absolute_error:.4g}", f"{score.crps:.4g}")]
    for name, error in sorted(score.baselines.items()):
        detail = f"baseline, period {score.period:,}" if name == SEASONAL_LAST_VALUE else "baseline"
        rows.append((f"{name} ({detail})", f"{error:.4g}", f"{error:.4g}"))
    print_table(["forecast", ">mean absolute error", ">CRPS"], rows)
    print_line(f"The 90% interval held {format_percent(score.coverage)} of the readings.")
    error, name = min((error, name) for name, error in score.baselines.items())
    if score.mean_absolute_error < (1 - MIN_GAIN) * error:
        gain = format_percent(1 - score.mean_absolute_error / error)
        print_line(f"The forecaster's mean absolute error is {gain} below that of the {name}.")
    else:
        print_line(f"The forecaster's median does not clearly beat the {name} on this data.")
