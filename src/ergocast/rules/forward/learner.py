"""The forward estimator from step to step: a trie, and the current bounds.

The trie is only about as deep as the current K, since each level costs every step
a node. When K passes its depth, it is rebuilt from the history. That happens a
logarithmic number of times, so it adds a constant to the mean cost of a symbol.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import extend, vec
from mypy_extensions import i32, i64, mypyc_attr

from ..._engine.learner import Learner
from ..._engine.mixture import Mixture
from ..._index.history import FIRST_SYMBOL_CODE, History
from ..._index.trie import EMPTY_TRIE, Trie
from .equations import compute_forward_estimate, compute_smoothed_estimate
from .schedule import Bounds


@final
@mypyc_attr(free_list_len=1)
class ForwardLearner(Learner):
    def __init__(
        self, trie: Trie, declared_size: i64, bounds: Bounds, smooth: bool, trie_depth: i64
    ) -> None:
        super().__init__(trie, declared_size)
        self.bounds: Final = bounds
        self._smooth: Final = smooth
        self._trie_depth: Final = trie_depth  # any deeper nodes are out of date

    def learn_code(self, code: i64, owner: i64) -> ForwardLearner:
        bounds = advance_bounds(self.bounds, self.trie, self.declared_size, code)
        if bounds.max_order > self._trie_depth:
            return self.learn(vec[i32]([i32(code)]), owner)
        depth = min(self._trie_depth, bounds.max_order + 1)
        trie = self.trie.append(code, depth, bounds.min_occurrences, owner)
        return ForwardLearner(trie, self.declared_size, bounds, self._smooth, depth)

    def learn(self, codes: vec[i32], owner: i64) -> ForwardLearner:
        trie = self.trie
        count, alphabet_size = count_after_batch(trie, self.declared_size, codes)
        bounds = self.bounds.advance(count, alphabet_size)
        # Looking ahead by a quarter of the batch spares its many branches a rebuild each.
        depth = bounds.advance(count + len(codes) // 4, alphabet_size).max_order
        if depth > self._trie_depth:
            codes = extend(trie.history.get_range(0, trie.history.size), codes)
            trie = EMPTY_TRIE
        else:
            depth = min(self._trie_depth, depth + 1)
        trie = trie.extend(codes, depth, bounds.min_occurrences, alphabet_size, owner)
        return ForwardLearner(trie, self.declared_size, bounds, self._smooth, depth)

    def forecast(self, context: History) -> Mixture:
        if self._smooth:
            return compute_smoothed_estimate(self.trie, context, self.bounds, self.declared_size)
        estimate = compute_forward_estimate(self.trie, context, self.bounds)
        if self.trie.root.total == 0 and not self.declared_size:
            estimate.unseen = 1.0
        return estimate

    def get_depth(self) -> i64:
        return self.bounds.max_order

    def get_context_length(self) -> i64:
        return self.bounds.final_order

    def get_relevant_length(self, context: History) -> i64:
        # A block that is too rare stays so when a symbol is appended to it.
        return max(1, compute_forward_estimate(self.trie, context, self.bounds).order)

    def get_max_deferred_count(self) -> i64:
        return (1 << 21) // max(8, self.bounds.max_order)


def advance_bounds(bounds: Bounds, trie: Trie, declared_size: i64, code: i64) -> Bounds:
    """Return the bounds that hold once `trie` has read `code`."""
    if code < FIRST_SYMBOL_CODE:
        return bounds
    alphabet_size = max(declared_size, max(trie.root.distinct, code - FIRST_SYMBOL_CODE + 1))
    return bounds.advance(trie.root.total + 1, alphabet_size)


def count_after_batch(trie: Trie, declared_size: i64, codes: vec[i32]) -> tuple[i64, i64]:
    """Return the symbol count and the alphabet size once `trie` has read `codes`."""
    count, alphabet_size = trie.root.total, max(declared_size, trie.root.distinct)
    for code in codes:
        if code >= FIRST_SYMBOL_CODE:
            count += 1
            alphabet_size = max(alphabet_size, i64(code) - FIRST_SYMBOL_CODE + 1)
    return count, alphabet_size
