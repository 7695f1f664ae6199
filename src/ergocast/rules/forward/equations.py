"""Equations (1) to (4) of Morvai and Weiss, and the smoothing that we add.

The trie's node for the last k symbols has one occurrence for each lag τᵏ of
equation (1), and counts the symbols that followed them. The present is not
among them: an occurrence is inserted only when its successor is known.
"""

from __future__ import annotations

from mypy_extensions import i64

from ..._engine.mixture import Mixture
from ..._index.history import FIRST_SYMBOL_CODE, History
from ..._index.node import Node
from ..._index.path import find_pending_match
from ..._index.trie import MIN_NODE_OCCURRENCES, Trie
from .schedule import Bounds


def find_recurrences(history: History, context: History, k: i64) -> list[int]:
    """Equation (1): the lags at which the last k symbols of `context` occurred before."""
    lags: list[int] = []
    lag: i64 = 0
    for position in range(history.size - 1, k - 1, -1):
        if history.get_code(position) >= FIRST_SYMBOL_CODE:
            lag += 1
            order: i64 = 1
            while order <= k and history.get_code(position - order) == context.get_recent(order):
                order += 1
            if order > k:
                lags.append(lag)
    return lags


def compute_forward_estimate(trie: Trie, context: History, bounds: Bounds) -> Mixture:
    """Equations (2) to (4)."""
    # (2) κ is the largest k up to K whose block has recurred at least J times.
    max_order, min_occurrences = bounds.max_order, bounds.min_occurrences
    order: i64 = 0
    node = trie.root
    while order < min(max_order, context.size):
        child = node.get_child(context.get_recent(order + 1))
        if child.total < min_occurrences:
            break
        node, order = child, order + 1
    if min_occurrences < MIN_NODE_OCCURRENCES:  # then the block may have no node yet
        link = find_pending_match(node, order, trie, context, max_order, min_occurrences)
        if link is not None:
            node, order = link.node, link.max_order

    estimate = Mixture()
    estimate.order = order
    if order > 0:
        # (3) λ is the number of those recurrences.
        estimate.matches = node
        estimate.occurrences = node.total
        # (4) The estimate is the mean over what followed them. It is all zeros if κ = 0.
        estimate.add_term(node, 1.0, 0.0)
        estimate.scale = float(node.total)
    return estimate


def compute_smoothed_estimate(
    trie: Trie, context: History, bounds: Bounds, declared_size: i64
) -> Mixture:
    """p(x) = (c(x) + u·f(x)) / (λ + u), where the context has u distinct successors."""
    estimate = compute_forward_estimate(trie, context, bounds)
    root, node = trie.root, estimate.matches
    if estimate.order == 0:
        node = root.get_child(context.get_recent(1))
        if node.total == 0:
            add_frequencies(estimate, root, declared_size, 1.0)
            return estimate
        estimate.order, estimate.occurrences = 1, node.total
        estimate.add_term(node, 1.0, 0.0)
    estimate.scale = float(node.total + node.distinct)
    add_frequencies(estimate, root, declared_size, float(node.distinct))
    return estimate


def add_frequencies(estimate: Mixture, root: Node, declared_size: i64, weight: float) -> None:
    """Add f(x) = n(x) / (N + U). The remainder goes to new symbols, or to a declared alphabet."""
    remainder = weight
    if root.total > 0:
        per_count = weight / float(root.total + root.distinct)
        estimate.add_term(root, per_count, 0.0)
        remainder = per_count * float(root.distinct)
    if declared_size:
        estimate.floor = remainder / float(declared_size)
    else:
        estimate.unseen = remainder / estimate.scale
