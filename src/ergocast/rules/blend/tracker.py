"""An alignment of the present with the past, followed for any length and through mismatches."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from ..._index.history import FIRST_SYMBOL_CODE, History
from .search import ContextSearch

MISMATCH_PENALTY: Final = 0.8  # multiplies both scores
MIN_SCORE: Final = 2
MISMATCH_DECAY: Final = 0.85


@final
@mypyc_attr(free_list_len=1)
class MatchTracker:
    """Predicts that the code at `position` of the history comes next."""

    def __init__(self, position: i64, score: i64, change_score: i64, mismatches: float) -> None:
        self.position: Final = position  # 0 for no alignment
        self.score: Final = score  # the matched symbols, less the penalties
        # Likewise for symbols that differ from the one before: any alignment matches in a run.
        self.change_score: Final = change_score
        self.mismatches: Final = mismatches  # a decayed count

    def realign(self, search: ContextSearch, history: History, context: History) -> MatchTracker:
        """Return this tracker, or one at the longest match if that is better by either score."""
        if self.position == search.position:
            return self
        tracker = self
        if self.position > 0 and history.get_code(self.position) < FIRST_SYMBOL_CODE:
            tracker = NO_TRACKER
        if not search.is_single or search.length < tracker.change_score:
            return tracker
        change_count: i64 = 0
        for lag in range(1, search.length):
            change_count += i64(context.get_recent(lag) != context.get_recent(lag + 1))
        if search.length >= tracker.score or change_count > tracker.change_score:
            return MatchTracker(search.position, search.length, change_count, 0.0)
        return tracker

    def advance(self, is_match: bool, is_change: bool) -> MatchTracker:
        """Return the tracker after a symbol that did or did not match its prediction."""
        position, mismatches = self.position + 1, MISMATCH_DECAY * self.mismatches
        if is_match:
            change_score = self.change_score + i64(is_change)
            return MatchTracker(position, self.score + 1, change_score, mismatches)
        score = i64(MISMATCH_PENALTY * float(self.score))
        if score < MIN_SCORE:
            return NO_TRACKER
        change_score = i64(MISMATCH_PENALTY * float(self.change_score))
        return MatchTracker(position, score, change_score, mismatches + 1.0)


NO_TRACKER: Final = MatchTracker(0, 0, 0, 0.0)
