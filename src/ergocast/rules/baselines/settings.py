"""The settings of the baselines "frequency" and "repeat"."""

from typing import ClassVar

import attrs

from ..._index.trie import EMPTY_TRIE
from ..base import Rule
from .learner import BaselineLearner


@attrs.frozen
class Baseline(Rule):
    """Each symbol's frequency or, with `repeat`, the last symbol at the rate of repeats so far."""

    kind: ClassVar[str] = "baseline"

    repeat: bool = attrs.field(converter=bool)

    @property
    def consistent(self) -> bool:
        """False: a baseline ignores most of the context."""
        return False

    def create_learner(self, declared_size: int) -> BaselineLearner:
        """Return the internal state before any data."""
        return BaselineLearner(EMPTY_TRIE, declared_size, self.repeat, 0, 0)
