"""The plot of a comparison between rules."""

from collections.abc import Mapping
from typing import Any

import ergocast as ec

from .figures import Figure, add_legend, create_figure, format_plot_label, label_axes

MIN_CALIBRATION_COUNT = 20  # forecasts behind a point of the calibration curve
# The mean over fewer symbols varies so widely that it would flatten the rest of the curve.
MIN_CURVE_COUNT = 20


def plot_scores(scores: Mapping[str, ec.Score[Any]]) -> Figure:
    """Draw each rule's learning curve and calibration.

    Args:
        scores: A `Score` for each name, such as `compare_rules(...).scores`.

    Returns:
        A figure with two axes: the running log-loss, and the accuracy of the top forecast
        against its probability.

    Example:
        >>> figure = plot_scores({"forward": ec.score("abracadabra" * 10)})
        >>> [axes.get_title() for axes in figure.axes]
        ['Learning', 'Calibration']
    """
    figure = create_figure(10, 4)
    learning_axes, calibration_axes = figure.subplots(1, 2)
    calibration_axes.plot([0, 1], [0, 1], color="grey", linestyle=":")
    for index, (name, score) in enumerate(scores.items()):
        label = format_plot_label(name)
        if score.impossible:
            label += " (infinite log-loss)"
        first_count = min(MIN_CURVE_COUNT, score.count / 5)
        curve = [(count, bits) for count, bits in score.curve if count >= first_count]
        learning_axes.plot(*_split_coordinates(curve), label=label, color=f"C{index}")
        calibration = [
            (probability, accuracy)
            for probability, accuracy, count in score.calibration
            if count >= MIN_CALIBRATION_COUNT
        ]
        calibration_axes.plot(*_split_coordinates(calibration), marker="o", color=f"C{index}")
    learning_axes.set_xscale("log")
    add_legend(figure)
    label_axes(learning_axes, "Learning", "symbols scored", "mean log-loss so far, in bits")
    label_axes(calibration_axes, "Calibration", "probability of the top forecast", "its accuracy")
    return figure


def _split_coordinates(points: list[tuple[Any, float]]) -> tuple[list[float], list[float]]:
    return [x for x, _ in points], [y for _, y in points]
