"""The counted contexts of one forecast, each mixed into the forecast of those before it."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from ..._engine.mixture import Mixture
from ..._index.history import History
from ..._index.node import NO_NODE, Node
from ..._index.trie import Trie
from .link import Link, PathFeatures
from .numerics import log_count
from .search import ContextSearch
from .season import Season
from .weights import (
    BRANCHING_LINK_ROW,
    DETERMINISTIC_LINK_ROW,
    FIRST_LINK_ROW,
    ROOT_LINK_ROW,
    SEASONAL_LINK_ROW,
    Gradient,
    Weights,
)

# A node gets a link if it has this many times the occurrences of the next longer link...
MIN_COUNT_RATIO: Final = 2
# ... or this many, if that link has enough occurrences for each successor to stand alone.
MIN_SATURATED_COUNT_RATIO: Final = 16
SATURATED_COUNT: Final = 64
MAX_FEATURE_LENGTH: Final = 16


@final
class Chain:
    """Reusable scratch space: `trie_link_count` links by order, and then the seasonal ones."""

    def __init__(self, search: ContextSearch) -> None:
        self._search: Final = search
        self.path: Final = PathFeatures()
        self.links = vec[Link]()  # the first `count` are in use
        self.count: i64 = 0
        self.trie_link_count: i64 = 0
        self.base = 0.0  # the probability of a seen symbol before the first link
        self.escape = 1.0  # the weight that the links leave to the base

    def reset(self, trie: Trie, candidate_code: i64, base: float, is_current: bool) -> None:
        self.count, self.base, self.escape = 0, base, 1.0
        path = self.path
        path.is_current, path.history_size = is_current, trie.history.size
        path.log_symbol_count = log_count(trie.root.total)
        length = min(self._search.length, MAX_FEATURE_LENGTH)
        path.match_length_feature = log_count(length + 1) - 1.5
        path.candidate_code, path.candidate_probability = candidate_code, base
        path.candidate_log_share = 0.0

    def add_trie_links(self, weights: Weights) -> None:
        """Append links for the root and for the nodes that add enough information."""
        nodes = self._search.nodes
        self._append(nodes[0], ROOT_LINK_ROW, (0, 0), weights)
        selected_orders = _select_orders(nodes, self._search.order)
        min_order: i64 = 1
        for order in range(1, self._search.order + 1):
            if selected_orders >> order & 1:
                row: i64 = FIRST_LINK_ROW if min_order == 1 else BRANCHING_LINK_ROW
                if nodes[order].distinct == 1:
                    row = DETERMINISTIC_LINK_ROW
                self._append(nodes[order], row, (min_order, order), weights)
                min_order = order + 1
        self.trie_link_count = self.count

    def add_seasonal_links(self, season: Season, context: History, weights: Weights) -> None:
        single_node = season.get_single_node(context)
        if single_node is not NO_NODE:
            self._append(single_node, SEASONAL_LINK_ROW, (1, 1), weights)
            pair_node = season.get_pair_node(context)
            if pair_node is not NO_NODE:
                self._append(pair_node, SEASONAL_LINK_ROW, (2, 2), weights)

    def add_to(self, mixture: Mixture, weight: float) -> float:
        """Add the links to `mixture`, propose the heaviest in the trie, and return its weight."""
        order: i64 = 0
        max_weight = 0.0
        for index in range(self.count - 1, -1, -1):
            link = self.links[index]
            link_weight = weight * link.gate
            link.add_to(mixture, link_weight)
            if link_weight > max_weight and index < self.trie_link_count:
                order, max_weight = link.order, link_weight
            weight *= 1.0 - link.gate
        nodes = self._search.nodes
        while order > 1 and nodes[order - 1].total == nodes[order].total:
            order -= 1  # a shorter block has the same occurrences
        mixture.propose_context(order, nodes[order].total, max_weight)
        return max_weight

    def add_gradient(self, gradient: Gradient, code: i64, base: float, vote: float) -> float:
        """Add the gradient of ln(p(code) + `vote`), and return that sum."""
        trace = vec[float](capacity=2 * self.count)
        probability = base
        for index in range(self.count):
            link = self.links[index]
            local = link.get_local_probability(code, link.node.get_count(code))
            trace = append(append(trace, local), probability)
            probability = (1.0 - link.gate) * probability + link.gate * local
        upstream_gradient = 1.0 / (probability + vote)
        for index in range(self.count - 1, -1, -1):
            link = self.links[index]
            local, shorter = trace[2 * index], trace[2 * index + 1]
            link.add_gradient(gradient, code, local, shorter, upstream_gradient)
            upstream_gradient *= 1.0 - link.gate
        return probability + vote

    def _append(self, node: Node, row: i64, orders: tuple[i64, i64], weights: Weights) -> None:
        if self.count == len(self.links):
            self.links = append(self.links, Link())
        link = self.links[self.count]
        link.load(node, row, orders, self.path, weights)
        self.escape *= 1.0 - link.gate
        self.count += 1


def _select_orders(nodes: vec[Node], max_order: i64) -> i64:
    """Return a bit mask of the orders that get a link. The highest always does."""
    longer_total = nodes[max_order].total
    selected_orders: i64 = i64(1) << max_order
    for order in range(max_order - 1, 0, -1):
        node = nodes[order]
        is_saturated = longer_total > SATURATED_COUNT * node.distinct
        ratio: i64 = MIN_SATURATED_COUNT_RATIO if is_saturated else MIN_COUNT_RATIO
        if node.total >= ratio * longer_total:
            selected_orders |= i64(1) << order
            longer_total = node.total
    return selected_orders
