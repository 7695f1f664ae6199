"""The plot of a forecast several steps ahead."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.ticker import MaxNLocator, PercentFormatter

from .figures import Figure, add_legend, create_figure, format_plot_label, label_axes

MAX_SYMBOL_COUNT = 9  # with the band of all others, one for each colour of the default cycle


def plot_ahead(outlook: Sequence[Mapping[Any, float]]) -> Figure:
    """Draw the distribution of each step as a stacked bar.

    Args:
        outlook: The result of `ahead`. Bands are stacked in the order of its symbols.

    Returns:
        A figure with one band for each of the nine likeliest symbols, and one for the rest.

    Example:
        >>> import ergocast as ec
        >>> figure = plot_ahead(ec.ahead(ec.fold("abracadabra"), 3))
        >>> figure.axes[0].get_xlabel()
        'steps ahead'
    """
    figure = create_figure(8, 4)
    axes = figure.subplots()
    bands = _compute_bands(outlook)
    step_numbers = range(1, len(outlook) + 1)
    bottoms = [0.0] * len(outlook)
    handles = []
    for index, (_, heights) in enumerate(bands):
        bars = axes.bar(step_numbers, heights, bottom=bottoms, width=0.9, color=f"C{index}")
        handles.append(bars.patches[0])
        bottoms = [bottom + height for bottom, height in zip(bottoms, heights, strict=True)]
    if bands:
        add_legend(figure, handles[::-1], [label for label, _ in reversed(bands)])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(0, 1)
    label_axes(axes, "The forecast ahead", "steps ahead", "probability")
    return figure


def _compute_bands(outlook: Sequence[Mapping[Any, float]]) -> list[tuple[str, list[float]]]:
    """Return the label of each band, and its height at each step."""
    alphabet = list(outlook[0]) if outlook else []
    ranking = sorted(alphabet, key=lambda symbol: -sum(step[symbol] for step in outlook))
    likeliest, others = ranking[:MAX_SYMBOL_COUNT], ranking[MAX_SYMBOL_COUNT:]
    bands = [
        (format_plot_label(symbol), [step[symbol] for step in outlook])
        for symbol in alphabet
        if symbol in likeliest
    ]
    if others:
        bands.append(("all others", [sum(step[symbol] for symbol in others) for step in outlook]))
    return bands
