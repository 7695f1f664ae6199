"""The baselines from step to step."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from ..._engine.learner import Learner
from ..._engine.mixture import Mixture
from ..._index.history import FIRST_SYMBOL_CODE, History
from ..._index.trie import Trie
from ..forward.equations import add_frequencies


@final
class BaselineLearner(Learner):
    def __init__(
        self, trie: Trie, declared_size: i64, repeat: bool, pair_count: i64, repeat_count: i64
    ) -> None:
        super().__init__(trie, declared_size)
        self._repeat: Final = repeat
        self._pair_count: Final = pair_count  # of adjacent symbols
        self._repeat_count: Final = repeat_count  # of those pairs that are equal

    def learn_code(self, code: i64, owner: i64) -> BaselineLearner:
        last_code = self.trie.history.get_recent(1)
        is_pair = code >= FIRST_SYMBOL_CODE and last_code >= FIRST_SYMBOL_CODE
        return BaselineLearner(
            self.trie.append(code, 1, 1, owner),
            self.declared_size,
            self._repeat,
            self._pair_count + i64(is_pair),
            self._repeat_count + i64(is_pair and code == last_code),
        )

    def forecast(self, context: History) -> Mixture:
        root, last_code = self.trie.root, context.get_recent(1)
        frequencies = Mixture()
        add_frequencies(frequencies, root, self.declared_size, 1.0)
        has_choice = self.declared_size != 1 and root.total > 0
        if not (self._repeat and has_choice and last_code >= FIRST_SYMBOL_CODE):
            return frequencies
        repeat_rate = (float(self._repeat_count) + 0.5) / float(self._pair_count + 1)
        frequency = frequencies.compute_probability(last_code)
        if repeat_rate <= frequency:
            return frequencies
        # The other symbols share the remainder in proportion to their frequencies.
        weight = (1 - repeat_rate) / (1 - frequency)
        mixture = Mixture()
        mixture.add_mixture(frequencies, weight)
        mixture.add_point(last_code, repeat_rate - weight * frequency)
        mixture.order, mixture.occurrences = 1, root.get_child(last_code).total
        return mixture

    def get_depth(self) -> i64:
        return 1
