"""Two skipped contexts for a series with a period, with the counts of their successors.

The first is the symbol one period ago. The second is the pair one and two periods
ago or, for a short period such as the width of a record, the pair at lags 2 and 3.
The counts are a function of the history, the period and `start_position`.
"""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from ..._index.history import FIRST_SYMBOL_CODE, History
from ..._index.node import NO_NODE, Node
from ..._index.preemption import yield_to_interpreter
from .periods import MAX_SHORT_PERIOD, detect_period

BACKFILL_LENGTH: Final = 8192  # how much of the past a new period is counted on
KEY_MASK: Final = (1 << 16) - 1  # bounds the number of nodes
KEY_MULTIPLIER: Final = 257
YIELD_MASK: Final = (1 << 12) - 1


@final
class Season:
    """Persistent in the same way as a table: only `owner` writes in place."""

    def __init__(self, period: i64, start_position: i64, singles: Node, pairs: Node) -> None:
        self.period: Final = period  # 0 for none
        self.start_position: Final = start_position  # of the first successor counted
        self.max_lag: Final[i64] = 2 * period if period > MAX_SHORT_PERIOD else max(3, period)
        self._singles: Final = singles  # the children are the contexts
        self._pairs: Final = pairs

    def get_single_node(self, context: History) -> Node:
        """Return the node of the first context, or `NO_NODE`."""
        if context.size <= self.max_lag:
            return NO_NODE
        return self._singles.get_child(self._get_single_key(context, context.size))

    def get_pair_node(self, context: History) -> Node:
        """Return the node of the second context, or `NO_NODE`."""
        if context.size <= self.max_lag:
            return NO_NODE
        return self._pairs.get_child(self._get_pair_key(context, context.size))

    def add_position(self, history: History, position: i64, owner: i64) -> Season:
        """Return the season that has also counted the code at `position`."""
        code = history.get_code(position)
        if self.period == 0 or code < FIRST_SYMBOL_CODE or position <= self.max_lag:
            return self
        season = self
        if self._singles.owner != owner:
            singles, pairs = Node(self._singles, owner), Node(self._pairs, owner)
            season = Season(self.period, self.start_position, singles, pairs)
        _count_successor(season._singles, self._get_single_key(history, position), code, position)
        _count_successor(season._pairs, self._get_pair_key(history, position), code, position)
        return season

    def refit(self, history: History, owner: i64) -> Season:
        """Return the season for the period that `history` has now."""
        period = detect_period(history, self.period)
        if period == self.period:
            return self
        return build_season(history, period, max(0, history.size - BACKFILL_LENGTH), owner)

    def _get_single_key(self, history: History, position: i64) -> i64:
        return history.get_code(position - self.period) & KEY_MASK

    def _get_pair_key(self, history: History, position: i64) -> i64:
        is_short = self.period <= MAX_SHORT_PERIOD
        newer_code = history.get_code(position - (2 if is_short else self.period))
        older_code = history.get_code(position - (3 if is_short else 2 * self.period))
        return newer_code * KEY_MULTIPLIER + older_code & KEY_MASK


NO_SEASON: Final = Season(0, 0, NO_NODE, NO_NODE)


def build_season(history: History, period: i64, start_position: i64, owner: i64) -> Season:
    """Return the season that has counted `history` from `start_position` on."""
    if period == 0:
        return NO_SEASON
    season = Season(period, start_position, NO_NODE, NO_NODE)
    for position in range(start_position, history.size):
        season = season.add_position(history, position, owner)
        if position & YIELD_MASK == YIELD_MASK:
            yield_to_interpreter()
    return season


def _count_successor(parent: Node, key: i64, code: i64, position: i64) -> None:
    node = parent.get_child(key)
    if node.owner != parent.owner:
        node = Node(node, parent.owner)
        parent.set_object(key, node)
    node.add_successor(code, position, 1)
