"""What all plots share: creating, labelling and saving a figure."""

from collections.abc import Sequence
from pathlib import PurePath

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..formats.files import StrPath
from ..records import escape_controls, format_label
from ..storage.atomic import open_atomic_writer

__all__ = [
    "Figure",
    "add_legend",
    "create_figure",
    "format_plot_label",
    "label_axes",
    "save_figure",
]

DOTS_PER_INCH = 120


def create_figure(width: float, height: float) -> Figure:
    """Create a figure of this size in inches, outside pyplot's global registry."""
    return Figure(figsize=(width, height), layout="constrained")


def label_axes(axes: Axes, title: str, x_label: str, y_label: str) -> None:
    """Set the title and axis labels as plain text, and hide the top and right spines."""
    axes.set_title(title, parse_math=False)
    axes.set_xlabel(x_label, parse_math=False)
    axes.set_ylabel(y_label, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)


def format_plot_label(symbol: object, max_length: int = 30) -> str:
    """Return the escaped, truncated label of `symbol`. Draw it with `parse_math=False`."""
    text = escape_controls(format_label(symbol))
    return text if len(text) <= max_length else text[: max_length - 1] + "…"


def add_legend(
    figure: Figure, handles: Sequence[Artist] | None = None, labels: Sequence[str] | None = None
) -> None:
    """Add a plain-text legend right of the axes: by default, of every labelled artist."""
    legend = figure.legend(handles=handles, labels=labels, loc="outside right upper")
    for text in legend.get_texts():
        text.set_parse_math(False)


def save_figure(figure: Figure, path: StrPath, *, force: bool = False) -> None:
    """Write a figure atomically.

    Args:
        figure: The result of a plot function.
        path: The output file. Its suffix, such as `.png` or `.svg`, selects the format.
        force: Replace an existing file.

    Raises:
        InputError: `path` exists and `force` is false.
    """
    with open_atomic_writer(path, force=force) as file:
        figure.savefig(file, format=PurePath(path).suffix[1:].lower(), dpi=DOTS_PER_INCH)
