"""The scores of a detector over time, with its anomalies."""

import math
from collections.abc import Sequence

from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

import ergocast as ec

from .figures import Figure, add_legend, create_figure, format_plot_label, label_axes

COLUMN_COUNT = 1000
MAX_MARKER_COUNT = 4000
MAX_LABEL_COUNT = 5
SECONDS_PER_DAY = 86_400
# Times from 1971 to 2200 are drawn as dates, and others as plain numbers.
DATE_RANGE = (365 * SECONDS_PER_DAY, 230 * 365 * SECONDS_PER_DAY)
STYLE_BY_KIND = {
    "new": ("C3", "o"),
    "order": ("C1", "D"),
    "counts": ("C4", "s"),
    "delay": ("C2", "^"),
    "silence": ("C5", "v"),
    "value": ("C3", "o"),
}


def plot_anomalies(findings: ec.Findings) -> Figure:
    """Plot each score against its time, or its number, and label the highest anomalies.

    Args:
        findings: The result of `Detector.find` or `find_anomalies`, or a report's `findings`.

    Returns:
        A figure whose numbered anomalies are listed below the axes, each with its key.
    """
    labelled = findings.anomalies[:MAX_LABEL_COUNT]
    figure = create_figure(10, 4 + 0.2 * len(labelled))
    axes = figure.subplots()
    x_values, x_label = _set_up_x_axis(axes, findings)
    _draw_scores(axes, x_values, findings.scores)
    axes.axhline(findings.threshold, color="grey", linestyle="--", label="threshold")
    marked = findings.anomalies[:MAX_MARKER_COUNT]
    for kind, (color, marker) in STYLE_BY_KIND.items():
        points = [(x_values[each.number], each.score) for each in marked if each.kind == kind]
        if points:
            x, y = zip(*points, strict=True)
            axes.scatter(x, y, 22, color, marker=marker, label=kind, zorder=3)
    axes.margins(y=0.12)
    axes.set_ylim(bottom=0)
    _draw_ranks(axes, [(x_values[each.number], each.score) for each in labelled])
    lines = [f"{rank}. {_format_caption(each)}" for rank, each in enumerate(labelled, 1)]
    if lines:
        figure.supxlabel("\n".join(lines), x=0.06, ha="left", fontsize=9, parse_math=False)
    add_legend(figure)
    label_axes(axes, "Anomaly scores", x_label, "bits")
    return figure


def _set_up_x_axis(axes: Axes, findings: ec.Findings) -> tuple[Sequence[float], str]:
    """Return the x value of each score, and the axis label."""
    known_times = [time for time in findings.times if not math.isnan(time)]
    if not known_times:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        return range(1, len(findings.scores) + 1), "sequence" if findings.by_sequence else "event"
    times, latest_time = [], known_times[0]
    for time in findings.times:
        latest_time = latest_time if math.isnan(time) else time
        times.append(latest_time)
    if not DATE_RANGE[0] <= min(known_times) <= max(known_times) <= DATE_RANGE[1]:
        return times, "time"
    locator = dates.AutoDateLocator(tz="UTC")  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    formatter = dates.ConciseDateFormatter(locator, tz="UTC")  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(formatter)
    return [time / SECONDS_PER_DAY for time in times], "time (UTC)"


def _draw_scores(axes: Axes, x_values: Sequence[float], scores: Sequence[float]) -> None:
    """Draw the highest score in each column of the axes, so that thinning loses no peak."""
    start = min(x_values, default=0.0)
    width = (max(x_values, default=0.0) - start) / COLUMN_COUNT or 1.0
    peaks: dict[int, tuple[float, float]] = {}
    for x, score in zip(x_values, scores, strict=True):
        column = int((x - start) / width)
        if column not in peaks or score > peaks[column][1]:
            peaks[column] = x, score
    x_peaks, heights = [peak[0] for peak in peaks.values()], [peak[1] for peak in peaks.values()]
    axes.vlines(x_peaks, 0, heights, linewidth=0.7, color="C0", alpha=0.6)


def _draw_ranks(axes: Axes, points: Sequence[tuple[float, float]]) -> None:
    """Write each point's rank above it. Points that nearly coincide share one label."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    ranks_by_point: dict[tuple[float, float], list[str]] = {}
    for rank, (x, y) in enumerate(points, 1):
        neighbours = (
            point
            for point in ranks_by_point
            if abs(point[0] - x) < (right - left) / 25 and abs(point[1] - y) < (top - bottom) / 15
        )
        ranks_by_point.setdefault(next(neighbours, (x, y)), []).append(str(rank))
    for point, ranks in ranks_by_point.items():
        axes.annotate(",".join(ranks), point, (0, 6), textcoords="offset points", ha="center")


def _format_caption(anomaly: ec.Anomaly) -> str:
    key = "" if anomaly.key is None else f"key {format_plot_label(anomaly.key)}: "
    return f"{key}{format_plot_label(anomaly.symbol, 80)} ({anomaly.kind})"
