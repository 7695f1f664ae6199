"""Which transitions a process graph shows, and in which rows and lanes."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import ergocast as ec
from ergocast.analysis.cases.graph import Transition

MAX_EDGES_PER_NODE = 2.5
MIN_SYMBOL_SHARE = 0.02  # occurrences over the number of cases
BACKWARD_EDGE_COST = 6  # in rows


def select_edges(
    ranked: Sequence[Transition], counts: Counter[Any], max_symbols: int, min_probability: float
) -> list[Transition]:
    """Return the likely transitions among the frequent symbols, and those that connect them.

    Args:
        ranked: All transitions, the most frequent first.
        counts: How often each symbol occurred.
        max_symbols: The most symbols to keep.
        min_probability: The least probability of a likely transition.
    """
    min_count = MIN_SYMBOL_SHARE * sum(edge.count for edge in ranked if edge.source is ec.BEGIN)
    symbols = [s for s, count in counts.most_common() if s is not ec.END and count >= min_count]
    nodes = {ec.BEGIN, ec.END, *symbols[:max_symbols]}
    edges = [edge for edge in ranked if edge.source in nodes and edge.target in nodes]
    selected = _find_spanning_edges([(e.source, e.target, e) for e in edges], ec.BEGIN)
    selected |= _find_spanning_edges([(e.target, e.source, e) for e in edges], ec.END)
    likely = [e for e in edges if e.probability >= min_probability and e not in selected]
    selected.update(likely[: max(0, int(MAX_EDGES_PER_NODE * len(nodes)) - len(selected))])
    return [edge for edge in edges if edge in selected] or [ranked[0]]


def _find_spanning_edges(arcs: Sequence[tuple[Any, Any, Transition]], root: Any) -> set[Transition]:
    """Grow a tree from `root`, each time by the first of `arcs` that leads to a new node."""
    reached, edges = {root}, set()
    while arc := next((a for a in arcs if a[0] in reached and a[1] not in reached), None):
        reached.add(arc[1])
        edges.add(arc[2])
    return edges


def order_nodes(edges: Sequence[Transition]) -> list[Any]:
    """Order the nodes from `BEGIN` to `END`, so that frequent transitions are short and forward."""
    nodes = dict.fromkeys(node for edge in edges for node in (edge.source, edge.target))
    first, last = ([marker] if marker in nodes else [] for marker in (ec.BEGIN, ec.END))
    order = [node for node in nodes if not isinstance(node, ec.Marker)]

    def compute_cost(inner: list[Any]) -> float:
        rows = {node: row for row, node in enumerate([*first, *inner, *last])}
        spans = ((edge.count, rows[edge.target] - rows[edge.source]) for edge in edges)
        return float(
            sum(
                count**0.5 * (span if span >= 0 else BACKWARD_EDGE_COST - span)
                for count, span in spans
            )
        )

    # Local search: move each run of up to three nodes to its best position, until none moves.
    previous_order: list[Any] = []
    while order != previous_order:
        previous_order = order
        for start, length in ((i, n) for n in (3, 2, 1) for i in range(len(order))):
            run, rest = order[start : start + length], order[:start] + order[start + length :]
            moves = (rest[:index] + run + rest[index:] for index in range(len(rest) + 1))
            order = min([order, *moves], key=compute_cost)
    return [*first, *order, *last]


def assign_lanes(spans: Iterable[int]) -> dict[int, int]:
    """Return the lane of the arcs that span each number of rows: negative for backward arcs.

    Arcs of one lane have different midpoints, so no two labels have the same position.
    """
    ordered = sorted(set(spans), key=abs)
    forward = {span: lane for lane, span in enumerate((s for s in ordered if s > 1), 1)}
    return forward | {span: -lane for lane, span in enumerate((s for s in ordered if s < 0), 1)}
