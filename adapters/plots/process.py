"""The process graph, as an arc diagram: forward transitions right, and backward ones left."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

import ergocast as ec
from ergocast.analysis.cases.graph import Transition
from ergocast.errors import validate_integer

from ..records import format_duration
from .figures import Figure, create_figure, format_plot_label
from .process_layout import assign_lanes, order_nodes, select_edges

# In inches.
NODE_HALF_WIDTH = 1.45
NODE_HALF_HEIGHT = 0.17
ROW_HEIGHT = 0.66
LANE_WIDTH = 0.75
MARGIN = 0.6
FORWARD_COLOR, BACKWARD_COLOR = "C0", "C1"


def plot_process(
    transitions: Iterable[Transition], *, max_symbols: int = 20, min_probability: float = 0.1
) -> Figure:
    """Draw the likely transitions, each with its probability and median delay.

    Args:
        transitions: The result of `count_transitions`.
        max_symbols: Draw at most this many symbols: the most frequent. One that occurs less
            than once in 50 cases is omitted.
        min_probability: Omit a less probable transition, unless it is needed to connect a
            symbol to `BEGIN` or `END`.

    Returns:
        A figure in which a thicker arrow is a more frequent transition.

    Raises:
        SettingError: There are no transitions.
    """
    ranked = sorted(transitions, key=lambda transition: -transition.count)
    if not ranked:
        raise ec.SettingError("a process graph needs cases: `key` says which column holds them")
    counts: Counter[Any] = Counter()
    for transition in ranked:
        counts[transition.target] += transition.count
    max_symbols = validate_integer("max_symbols", max_symbols, 1)
    edges = select_edges(ranked, counts, max_symbols, min_probability)
    row_by_node = {node: row for row, node in enumerate(order_nodes(edges))}
    spans = {edge: row_by_node[edge.target] - row_by_node[edge.source] for edge in edges}
    lanes = assign_lanes(spans.values())
    axes = _create_axes(len(row_by_node), [0, *lanes.values()])
    loops = {edge.source: edge for edge, span in spans.items() if span == 0}
    for node, row in row_by_node.items():
        _draw_node(axes, node, row, counts[node], loops.get(node))
    for edge, span in spans.items():
        if span:
            width = 0.5 + 3.5 * edge.count / edges[0].count
            _draw_edge(axes, edge, row_by_node[edge.source], span, lanes.get(span, 0), width)
    share = sum(edge.count for edge in edges) / counts.total()
    has_delays = any(edge.median_delay is not None for edge in edges)
    legend = "probability, median delay" if has_delays else "probability"
    axes.set_title(
        f"Likely transitions ({legend})\n{share:.0%} of all transitions are drawn", size=10
    )
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


def _create_axes(row_count: int, lanes: Sequence[int]) -> Axes:
    left = min(lanes) * LANE_WIDTH - NODE_HALF_WIDTH - MARGIN
    right = max(lanes) * LANE_WIDTH + NODE_HALF_WIDTH + MARGIN
    axes = create_figure(right - left, row_count * ROW_HEIGHT + MARGIN).subplots()
    axes.set(xlim=(left, right), ylim=((row_count - 0.5) * ROW_HEIGHT, -0.5 * ROW_HEIGHT))
    axes.set_axis_off()
    return axes


def _draw_node(axes: Axes, node: Any, row: int, count: int, loop: Transition | None) -> None:
    y, is_marker = row * ROW_HEIGHT, isinstance(node, ec.Marker)
    corner, size = (
        (-NODE_HALF_WIDTH, y - NODE_HALF_HEIGHT),
        (2 * NODE_HALF_WIDTH, 2 * NODE_HALF_HEIGHT),
    )
    color = "0.9" if is_marker else "#e3eefa"
    axes.add_patch(
        FancyBboxPatch(corner, *size, "round,pad=0,rounding_size=0.06", fc=color, ec="0.5")
    )
    text = format_plot_label(node, max_length=44)
    if not is_marker:
        text += f"\n{count:,}×" if loop is None else f"\n{count:,}×, repeats: {_format_edge(loop)}"
    axes.text(0, y, text, ha="center", va="center", size=7.5, parse_math=False)


def _draw_edge(axes: Axes, edge: Transition, row: int, span: int, lane: int, width: float) -> None:
    start_y, end_y = row * ROW_HEIGHT, (row + span) * ROW_HEIGHT
    color = FORWARD_COLOR if span > 0 else BACKWARD_COLOR
    if lane == 0:
        path = Path([(0, start_y + NODE_HALF_HEIGHT), (0, end_y - NODE_HALF_HEIGHT)])
        label_x, alignment = 0.1, "left"
    else:
        side_x = NODE_HALF_WIDTH if lane > 0 else -NODE_HALF_WIDTH
        # An arc leaves a node nearer to its target than where other arcs enter it.
        offset = NODE_HALF_HEIGHT / (2 if span > 0 else -2)
        # A cubic curve reaches three quarters of the way to its control points.
        control_x = side_x + lane * LANE_WIDTH * 4 / 3
        xs, ys = (
            (side_x, control_x, control_x, side_x),
            (start_y + offset,) * 2 + (end_y - offset,) * 2,
        )
        path = Path(list(zip(xs, ys, strict=True)), [Path.MOVETO, *[Path.CURVE4] * 3])
        label_x, alignment = side_x + lane * LANE_WIDTH, "center"
    axes.add_patch(
        FancyArrowPatch(
            path=path, arrowstyle="-|>", mutation_scale=10, color=color, lw=width, alpha=0.8
        )
    )
    box = {"facecolor": "white", "edgecolor": "none", "pad": 1.0}
    label = _format_edge(edge)
    axes.text(label_x, (start_y + end_y) / 2, label, ha=alignment, va="center", size=7, bbox=box)


def _format_edge(edge: Transition) -> str:
    probability = f"{edge.probability:.0%}" if edge.probability >= 0.01 else "<1%"
    if edge.median_delay is None:
        return probability
    return f"{probability}, {format_duration(edge.median_delay)}"
