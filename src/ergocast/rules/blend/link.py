"""One counted context in the chain: p = (1 − gate) · p_shorter + gate · p_local.

The local distribution gives each successor a mass for its repeats, an equal
share, and a share for being among the latest four. The gate and the shares are
log-linear in the link's features.
"""

from __future__ import annotations

import math
from typing import Final, final

from mypy_extensions import i64

from ..._engine.mixture import Mixture
from ..._index.node import NO_NODE, Node
from .numerics import clipped_exp, compute_age, log_count, log_odds, logistic
from .weights import ROOT_LINK_ROW, Gradient, Weights, create_zero_features

# The rows of a link, from its first. The gate has three; a deterministic link has no others.
EQUAL_SHARE_OFFSET: Final = 3
LATEST_SHARE_OFFSET: Final = 4
EARLIER_SHARE_OFFSET: Final = 5


@final
class PathFeatures:
    """What a link needs to know of the forecast, and of the links before it.

    It follows one symbol, `candidate_code`, the likeliest before any link is weighed.
    """

    def __init__(self) -> None:
        self.is_current = False  # whether the latest successors are informative
        self.history_size: i64 = 0
        self.log_symbol_count = 0.0
        self.match_length_feature = 0.0
        self.candidate_code: i64 = 0
        self.candidate_probability = 0.0
        self.candidate_log_share = 0.0  # among the successors of the last link


@final
class Link:
    """Reusable scratch space for one node."""

    def __init__(self) -> None:
        self.node = NO_NODE
        self.order: i64 = 0
        self.gate = 0.0
        self._row: i64 = 0
        self._count_features = create_zero_features()
        self._order_features = create_zero_features()
        self._candidate_features = create_zero_features()
        self._recency_features = create_zero_features()
        self._repeat_mass = self._equal_mass = self._latest_mass = 0.0
        self._earlier_unit = 0.0  # the mass of the fourth latest successor
        self._earlier_mass = 0.0  # of the second to fourth together

    def load(
        self, node: Node, row: i64, orders: tuple[i64, i64], path: PathFeatures, weights: Weights
    ) -> None:
        """Weigh a node that stands for a range of `orders`, and advance `path` past it."""
        self.node, self.order, self._row = node, orders[1], row
        candidate_count = node.get_count(path.candidate_code)
        log_share = log_count(candidate_count) - log_count(node.total)
        self._load_features(orders[0], log_share, path)

        logit = log_count(node.total) - log_count(node.distinct)
        logit += weights.dot(row, self._count_features) + weights.dot(row + 1, self._order_features)
        self.gate = logistic(logit + weights.dot(row + 2, self._candidate_features))
        self._load_masses(weights, path.is_current)

        local = self.get_local_probability(path.candidate_code, candidate_count)
        path.candidate_probability += self.gate * (local - path.candidate_probability)
        path.candidate_log_share = log_share

    def get_local_probability(self, code: i64, count: i64) -> float:
        """Return the link's own probability of a symbol that followed it `count` times."""
        if count == 0:
            return 0.0
        recency_mass = self._latest_mass * float(i64(code == i64(self.node.latest)))
        recency_mass += self._earlier_unit * self._count_earlier_units(code)
        return self._repeat_mass * float(count - 1) + self._equal_mass + recency_mass

    def add_to(self, mixture: Mixture, weight: float) -> None:
        """Add `weight` times the local distribution to `mixture`."""
        node, per_count = self.node, weight * self._repeat_mass
        mixture.add_term(node, per_count, weight * self._equal_mass - per_count)
        if self._latest_mass > 0.0:
            mixture.add_point(i64(node.latest), weight * self._latest_mass)
            for rank in range(1, min(4, node.distinct)):
                mass = self._earlier_unit * float(4 - rank)
                mixture.add_point(node.get_recent_successor(rank), weight * mass)

    def add_gradient(
        self, gradient: Gradient, code: i64, local: float, shorter: float, upstream_gradient: float
    ) -> None:
        """Backpropagate the derivative with respect to the link's output for `code`."""
        row, local_gradient = self._row, upstream_gradient * self.gate
        derivative = local_gradient * (1.0 - self.gate) * (local - shorter)
        gradient.add(row, self._count_features, derivative)
        gradient.add(row + 1, self._order_features, derivative)
        gradient.add(row + 2, self._candidate_features, derivative)
        if self.node.distinct == 1 or local == 0.0:
            return
        derivative = self._equal_mass * (1.0 - local * float(self.node.distinct))
        gradient.add(row + EQUAL_SHARE_OFFSET, self._count_features, local_gradient * derivative)
        derivative = self._latest_mass * (float(i64(code == i64(self.node.latest))) - local)
        gradient.add(row + LATEST_SHARE_OFFSET, self._recency_features, local_gradient * derivative)
        derivative = self._earlier_unit * self._count_earlier_units(code)
        derivative = local_gradient * (derivative - self._earlier_mass * local)
        gradient.add(row + EARLIER_SHARE_OFFSET, self._recency_features, derivative)

    def _load_features(self, min_order: i64, log_share: float, path: PathFeatures) -> None:
        # The constants bring each feature near 0, with a spread near 1.
        node, probability = self.node, path.candidate_probability
        log_total, run = log_count(node.total), log_count(node.run_length)
        size = log_total / 2.0 - 1.0
        age = compute_age(path.history_size - node.last_position, log_total - path.log_symbol_count)
        share = log_share + 1.0
        if node.distinct == 1:  # how unlikely so many equal successors are by the link before
            share = math.log(1.0 - float(node.total - 1) * path.candidate_log_share) / 2.0
        self._count_features = (1.0, size, log_count(node.distinct) - 1.0, share)
        self._order_features = (
            log_count(min_order + 1) - 1.5,
            log_count(self.order - min_order + 1),
            path.match_length_feature,
            age,
        )
        self._candidate_features = (
            0.0 if self._row == ROOT_LINK_ROW else log_odds(probability) / 2.0,
            8.0 * probability * (1.0 - probability) - 1.0,
            float(i64(path.candidate_code == i64(node.latest))),
            run,
        )
        self._recency_features = (1.0, size, run, age)

    def _load_masses(self, weights: Weights, uses_recency: bool) -> None:
        node, row, features = self.node, self._row, self._recency_features
        total, distinct = float(node.total), float(node.distinct)
        equal, latest, earlier = 1.0, 0.0, 0.0
        if node.distinct > 1:
            equal = clipped_exp(weights.dot(row + EQUAL_SHARE_OFFSET, self._count_features))
            if uses_recency:
                latest = total * clipped_exp(weights.dot(row + LATEST_SHARE_OFFSET, features))
                earlier = total * clipped_exp(weights.dot(row + EARLIER_SHARE_OFFSET, features))
        unit = 1.0 / (total - distinct + equal * distinct + latest + earlier)
        self._repeat_mass, self._equal_mass = unit, equal * unit
        self._latest_mass, self._earlier_mass = latest * unit, earlier * unit
        unit_count = 3.0 if node.distinct == 2 else 5.0 if node.distinct == 3 else 6.0
        self._earlier_unit = self._earlier_mass / unit_count

    def _count_earlier_units(self, code: i64) -> float:
        """Return 3, 2 or 1 for the successors before the latest, without a branch."""
        node = self.node
        units = 3 * i64(code == i64(node.second)) + 2 * i64(code == i64(node.third))
        return float(units + i64(code == i64(node.fourth)))
