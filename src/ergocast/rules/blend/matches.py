"""Single earlier occurrences of the context, each of which votes for its own successor.

A vote is the odds of that successor against the whole forecast of the links.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from ..._engine.mixture import Mixture
from ..._index.history import History
from ..._index.trie import Trie
from .numerics import clipped_exp, compute_age, log_count
from .search import ContextSearch, Occurrence
from .tracker import NO_TRACKER, MatchTracker
from .weights import (
    LONG_MATCH_ROW,
    SHORT_MATCH_ROW,
    TRACKED_MATCH_ROW,
    Gradient,
    Weights,
    create_zero_features,
)

# From this length on, matches have their own weights. Data without repeats never
# trains those, so it cannot teach the blend to ignore a repeat when one comes.
LONG_MATCH_LENGTH: Final = 24


@final
class Match:
    def __init__(self) -> None:
        self.position: i64 = 0
        self.code: i64 = 0
        self.length: i64 = 0
        self.vote = 0.0
        self.row: i64 = 0
        self.length_features = create_zero_features()
        self.support_features = create_zero_features()


@final
class Matches:
    """Reusable scratch space: the pending occurrences, and then the tracked one if it is not."""

    def __init__(self, search: ContextSearch) -> None:
        self._search: Final = search
        self._matches = vec[Match]()  # the first `count` are in use
        self.count: i64 = 0
        self.tracker = NO_TRACKER
        self.tracked_code: i64 = 0  # 0 for none
        self.total_vote = 0.0

    def load(self, trie: Trie, context: History, tracker: MatchTracker, weights: Weights) -> None:
        search = self._search
        tracker = self.tracker = tracker.realign(search, trie.history, context)
        self.count = self.tracked_code = 0
        for index in range(search.pending_count):
            self._append(search.get_pending(index))
        if tracker.position > 0 and self.tracked_code == 0:
            self._append((tracker.position, trie.history.get_code(tracker.position), tracker.score))
        self.total_vote = 0.0
        for index in range(self.count):
            self.total_vote += self._compute_vote(index, trie, weights)

    def sum_votes(self, code: i64) -> float:
        matches, total = self._matches, 0.0
        for index in range(self.count):
            match = matches[index]
            total += match.vote * float(i64(match.code == code))
        return total

    def add_to(self, mixture: Mixture, weight: float) -> None:
        for index in range(self.count):
            match = self._matches[index]
            mixture.add_point(match.code, weight * match.vote)

    def propose_contexts(self, mixture: Mixture, weight: float) -> None:
        """Propose each pending block, at the lowest order that excludes the shorter matches."""
        for index in range(self._search.pending_count):
            length, order, vote = self._matches[index].length, self._search.order + 1, 0.0
            occurrences: i64 = 0
            for other_index in range(self._search.pending_count):
                other = self._matches[other_index]
                if other.length < length:
                    order = max(order, other.length + 1)
                else:
                    occurrences += 1
                    vote += other.vote if other.length == length else 0.0
            mixture.propose_context(order, occurrences, weight * vote)

    def add_gradient(self, gradient: Gradient, code: i64, mass: float) -> None:
        """Add the gradient of ln(mass / (1 + total vote)), where `mass` is that of `code`."""
        for index in range(self.count):
            match = self._matches[index]
            own_derivative = 1.0 / mass if match.code == code else 0.0
            derivative = match.vote * (own_derivative - 1.0 / (1.0 + self.total_vote))
            gradient.add(match.row, match.length_features, derivative)
            gradient.add(match.row + 1, match.support_features, derivative)

    def _append(self, occurrence: Occurrence) -> None:
        if self.count == len(self._matches):
            self._matches = append(self._matches, Match())
        match = self._matches[self.count]
        match.position, match.code, match.length = occurrence
        if match.position == self.tracker.position:
            self.tracked_code = match.code
        self.count += 1

    def _compute_vote(self, index: i64, trie: Trie, weights: Weights) -> float:
        search, matches = self._search, self._matches
        match = matches[index]
        agreeing_count: i64 = 0
        for other_index in range(self.count):
            agreeing_count += i64(matches[other_index].code == match.code)
        row: i64 = LONG_MATCH_ROW if match.length >= LONG_MATCH_LENGTH else SHORT_MATCH_ROW
        competition = log_count(search.pending_count)
        if index == search.pending_count:
            row, competition = TRACKED_MATCH_ROW, self.tracker.mismatches
        match.row = row
        match.length_features = (
            1.0,
            log_count(match.length) - 1.5,
            log_count(max(0, match.length - search.order)),
            log_count(1 + max(0, search.length - match.length)),
        )
        match.support_features = (
            competition,
            log_count(agreeing_count),
            compute_age(trie.history.size - match.position, -log_count(trie.root.total)),
            log_count(search.nodes[search.order].distinct) - 1.0,
        )
        match.vote = clipped_exp(
            weights.dot(row, match.length_features) + weights.dot(row + 1, match.support_features)
        )
        return match.vote
