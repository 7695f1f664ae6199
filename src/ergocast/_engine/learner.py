"""The interface of what a rule keeps from one step to the next."""

from __future__ import annotations

from typing import Any, Final

from librt.vecs import vec
from mypy_extensions import i32, i64, mypyc_attr

from .._index.history import History
from .._index.preemption import yield_to_interpreter
from .._index.trie import Trie
from .mixture import Mixture


@mypyc_attr(allow_interpreted_subclasses=True)
class Learner:
    """An immutable trie, and whatever else a rule has learnt from the same history."""

    def __init__(self, trie: Trie, declared_size: i64) -> None:
        self.trie: Final = trie
        self.declared_size: Final = declared_size  # 0 for an open alphabet
        # Caches that all frozen branches of a model share.
        self.frequent_codes = vec[i64]()  # see `ranking`
        self.derived_values: dict[Any, Any] | None = None  # see `Model.get_derived`

    def learn_code(self, code: i64, owner: i64) -> Learner:
        """Return the learner that has also read `code`. Pass `owner` on to the trie."""
        raise NotImplementedError

    def learn(self, codes: vec[i32], owner: i64) -> Learner:
        """Return the learner after `learn_code` for each code."""
        learner = self
        for index in range(len(codes)):
            learner = learner.learn_code(i64(codes[index]), owner)
            if index & 127 == 127:
                yield_to_interpreter()
        return learner

    def forecast(self, context: History) -> Mixture:
        """Forecast what follows `context`: the trie's history, unless the state is frozen."""
        raise NotImplementedError

    def get_depth(self) -> i64:
        """Return the length of the longest block whose counts in the trie are current."""
        raise NotImplementedError

    def get_context_length(self) -> i64:
        """Return how many symbols of context a forecast can use, and so a frozen state keeps."""
        return self.get_depth()

    def get_relevant_length(self, context: History) -> i64:
        """Return how many symbols of `context` can affect forecasts, if no more is learnt."""
        return self.get_context_length()

    def get_max_deferred_count(self) -> i64:
        """Return how many symbols `update` may buffer. Learning them takes up to about 0.1 s."""
        return 256

    # A rule that learns slowly can make loading fast with the next three methods.

    def dump_cache(self) -> bytes:
        """Return all that was learnt besides the trie."""
        return b""

    def rebuild_index(self, codes: vec[i32], owner: i64) -> Learner:
        """Like `learn`, but free to omit what `dump_cache` holds."""
        return self.learn(codes, owner)

    def restore_cache(self, cache: bytes) -> Learner | None:
        """Complete the result of `rebuild_index`. Return None if `cache` is invalid."""
        return self
