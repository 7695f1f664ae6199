"""The guard that ties the blend to the forward estimator.

The output is m = w·q + (1 − w)·p, for the blend's q and the forward estimate p,
where w = min(1, max(1, R) / (δ·t)) and R is how far m's log-loss is above q's.
So m never loses more than δ a symbol to q, and yet w → 0 on any stationary
process, which gives m the limits of p. `docs/blend.md` has the argument.
"""

from __future__ import annotations

import math
from typing import Final, final

from mypy_extensions import i64

from ..._engine.mixture import Mixture
from ..._index.history import History
from ..._index.trie import Trie
from ..forward.equations import compute_smoothed_estimate
from ..forward.schedule import Bounds

MIN_GUARDED_ORDER: Final = 4  # rarer contexts, where p knows least, are left to q


@final
class Guard:
    def __init__(self, bounds: Bounds, tolerance: float, regret: float) -> None:
        self.bounds: Final = bounds  # of the forward estimator
        self.tolerance: Final = tolerance  # δ
        self.regret: Final = regret  # R

    def is_active(self, trie: Trie) -> bool:
        """Return whether the weight of the blend is below 1."""
        return max(1.0, self.regret) < self._get_allowance(trie)

    def apply(self, blend: Mixture, trie: Trie, context: History, declared_size: i64) -> Mixture:
        """Return m, given q."""
        if not self.is_active(trie):
            return blend
        forward = compute_smoothed_estimate(trie, context, self.bounds, declared_size)
        if forward.order < MIN_GUARDED_ORDER:
            return blend
        weight = max(1.0, self.regret) / self._get_allowance(trie)
        mixture = Mixture(len(blend.nodes) + len(forward.nodes), len(blend.point_codes))
        mixture.add_mixture(blend, weight)
        mixture.add_mixture(forward, 1.0 - weight)
        return mixture

    def record_outcome(self, blend: Mixture, guarded: Mixture, code: i64) -> Guard:
        """Return the guard after `code`, which is negative for a new symbol, given q and m."""
        if guarded is blend:
            return self
        excess_loss = math.log(blend.compute_probability(code) / guarded.compute_probability(code))
        return Guard(self.bounds, self.tolerance, self.regret + excess_loss)

    def with_bounds(self, bounds: Bounds) -> Guard:
        return self if bounds is self.bounds else Guard(bounds, self.tolerance, self.regret)

    def _get_allowance(self, trie: Trie) -> float:
        return self.tolerance * float(trie.root.total + 1)
