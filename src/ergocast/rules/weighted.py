"""The public interface for third-party rules: a choice of weights along the matching path."""

from __future__ import annotations

import abc
import math
from collections.abc import Sequence

import attrs

from .._engine.learner import Learner
from .._engine.mixture import Mixture
from .._index.history import History
from .._index.path import find_matching_path
from .._index.trie import EMPTY_TRIE, Trie
from ..errors import SettingError, format_value, validate_integer
from .base import MAX_ORDER, Rule


@attrs.frozen
class ContextMatch:
    """The statistics of the last `order` symbols, over their earlier occurrences."""

    order: int
    occurrences: int
    #: How many different symbols followed those occurrences.
    distinct_successors: int


class WeightedRule(Rule):
    """The base for a rule of your own, which weights the contexts that match the present.

    A subclass is a frozen attrs class whose fields are bools, numbers or strings.
    With a `kind`, its states can be saved, and loaded wherever it is imported.
    `ergocast.laws.check_rule` tests it.

    Example:
        >>> import ergocast as ec
        >>> @attrs.frozen
        ... class LongestMatch(ec.WeightedRule):
        ...     def get_max_order(self):
        ...         return 3
        ...     def compute_weights(self, path):
        ...         return [0.9 * (match is path[-1]) for match in path]
        >>> ec.fold("abcab", ec.start(rule=LongestMatch())).estimate["c"]
        0.9
    """

    __slots__ = ()

    @abc.abstractmethod
    def get_max_order(self) -> int:
        """Return the length of the longest context to match."""

    @abc.abstractmethod
    def compute_weights(self, path: Sequence[ContextMatch]) -> Sequence[float]:
        """Return the weight of each context's successor frequencies in the forecast.

        Args:
            path: `path[k]` describes the last k symbols, from k = 0 up to the
                longest context that has occurred before.

        Returns:
            One non-negative weight for each context, with a sum of at most 1. The
            remainder goes to new symbols, or equally to a declared alphabet.
        """

    @property
    def consistent(self) -> bool:
        """False: no guarantee covers a fixed maximum order."""
        return False

    def create_learner(self, declared_size: int) -> Learner:
        """Return the internal state before any data."""
        depth = validate_integer("get_max_order()", self.get_max_order(), 1, MAX_ORDER)
        return _WeightedLearner(EMPTY_TRIE, declared_size, self, depth)


class _WeightedLearner(Learner):
    def __init__(self, trie: Trie, declared_size: int, rule: WeightedRule, depth: int) -> None:
        super().__init__(trie, declared_size)
        self._rule, self._depth = rule, depth

    def learn_code(self, code: int, owner: int) -> Learner:
        trie = self.trie.append(code, self._depth, 1, owner)
        return _WeightedLearner(trie, self.declared_size, self._rule, self._depth)

    def get_depth(self) -> int:
        return self._depth

    def forecast(self, context: History) -> Mixture:
        links = find_matching_path(self.trie, context, self._depth) if self.trie.root.total else []
        nodes = [link.node for link in links for _ in range(link.min_order, link.max_order + 1)]
        path = [ContextMatch(order, node.total, node.distinct) for order, node in enumerate(nodes)]
        weights = self._compute_weights(path) if path else []
        mixture = Mixture()
        for match, node, weight in zip(path, nodes, weights, strict=True):
            mixture.add_term(node, weight / match.occurrences, 0.0)
            mixture.propose_context(match.order, match.occurrences, weight)
        remainder = max(0.0, 1.0 - math.fsum(weights))
        if self.declared_size:
            mixture.floor = remainder / int(self.declared_size)
        else:
            mixture.unseen = remainder
        return mixture

    def _compute_weights(self, path: list[ContextMatch]) -> list[float]:
        weights = list(map(float, self._rule.compute_weights(path)))
        if len(weights) != len(path) or not (min(weights) >= 0 and sum(weights) <= 1 + 1e-9):
            raise SettingError(
                f"compute_weights of {self._rule!r} must return {len(path)} non-negative weights "
                f"with a sum of at most 1, not {format_value(weights)}"
            )
        return weights
