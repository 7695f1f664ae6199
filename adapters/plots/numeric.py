"""The fan chart of a numeric forecast, and the learning curves of a numeric score."""

import math

from matplotlib.ticker import MaxNLocator

from ergocast.numeric import NumericScore
from ergocast.numeric.comparison import FORECASTER

from ..workflows.numeric import ReadingForecast
from .figures import Figure, add_legend, create_figure, label_axes

#: Each band's probability and opacity, from the widest to the narrowest.
BANDS = (0.9, 0.2), (0.5, 0.4)
MAX_MARKER_COUNT = 150
#: The share of a curve that is left out, since its first means swing too widely to draw.
SKIPPED_SHARE = 0.05


def plot_fan_chart(forecast: ReadingForecast) -> Figure:
    """Draw the recent readings, then the mean and the 50% and 90% intervals of each step ahead.

    Args:
        forecast: The result of `forecast_readings`.

    Example:
        >>> from ergocast.adapters.workflows.numeric import forecast_readings
        >>> plot_fan_chart(forecast_readings(range(100), steps=7)).axes[0].get_xlabel()
        'steps ahead'
    """
    figure = create_figure(9, 4)
    axes = figure.subplots()
    recent = [math.nan if reading is None else reading for reading in forecast.recent]
    marker = "." if len(recent) <= MAX_MARKER_COUNT else ""
    axes.plot(
        range(1 - len(recent), 1), recent, color="0.25", lw=1, marker=marker, label="readings"
    )
    estimates = forecast.ahead or (forecast.estimate,)
    # The fan opens from the last reading, so that even one step has an area.
    origin = recent[-1] if recent and not math.isnan(recent[-1]) else estimates[0].mean
    steps = range(len(estimates) + 1)
    axes.plot(steps, [origin, *(estimate.mean for estimate in estimates)], color="C0", label="mean")
    for probability, opacity in BANDS:
        lower, upper = (
            [origin, *(estimate.get_quantile(level) for estimate in estimates)]
            for level in (0.5 - probability / 2, 0.5 + probability / 2)
        )
        label = f"{probability:.0%} interval"
        axes.fill_between(steps, lower, upper, color="C0", alpha=opacity, lw=0, label=label)
    axes.axvline(0, color="0.7", lw=0.8, linestyle=":")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.margins(x=0.01)
    label_axes(axes, "Recent readings and the forecast", "steps ahead", "reading")
    add_legend(figure)
    return figure


def plot_numeric_score(score: NumericScore) -> Figure:
    """Draw the mean absolute error so far, for the forecaster and each baseline.

    Args:
        score: The result of `ergocast.numeric.score`.
    """
    figure = create_figure(9, 4)
    axes = figure.subplots()
    for name in FORECASTER, *sorted(score.baselines):
        curve = [point for point in score.curves[name] if point[0] >= SKIPPED_SHARE * score.count]
        axes.plot([count for count, _ in curve], [error for _, error in curve], label=name)
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    label_axes(axes, "Learning curves", "readings scored", "mean absolute error so far")
    add_legend(figure)
    return figure
