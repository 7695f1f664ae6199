"""What the history holds of a context: nodes up to some order, then single occurrences.

A block with too few occurrences for a node has their positions pending in the
trie. Comparing the history before each position with the context gives a match
length, which is not limited by the depth of the trie.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from ..._index.history import BEGIN_CODE, FIRST_SYMBOL_CODE, GAP_CODE, History
from ..._index.node import NO_NODE, Node
from ..._index.trie import Trie

MIN_COMPARED_LENGTH: Final = 32

# An earlier occurrence of the context: the position of its successor, that code, and its length.
Occurrence = tuple[i64, i64, i64]


def get_max_match_length(depth: i64) -> i64:
    return max(MIN_COMPARED_LENGTH, depth + 1)


@final
class ContextSearch:
    """Reusable scratch space. `load` a context, and then read the fields."""

    def __init__(self, depth: i64) -> None:
        self.depth: Final = depth
        self.nodes: Final = vec[Node]([NO_NODE] * (depth + 1))  # by order, up to `order`
        self.order: i64 = 0
        self.pending_count: i64 = 0  # occurrences of the next order
        self._pending = vec[i64](capacity=24)  # their three fields, end to end
        # The longest block that was found. Its position and length determine all other fields.
        self.position: i64 = 0
        self.code: i64 = 0
        self.length: i64 = 0
        self.is_single = False  # whether that is one occurrence, rather than a node

    def load(self, trie: Trie, context: History) -> None:
        nodes, node = self.nodes, trie.root
        nodes[0] = node
        order: i64 = 0
        code: i64 = FIRST_SYMBOL_CODE
        positions = vec[i64]()
        while order < self.depth and code != BEGIN_CODE:
            code = context.get_recent(order + 1)
            child = node.get_child(code)
            if child is NO_NODE:
                positions = node.get_pending_positions(code)
                break
            order += 1
            node = nodes[order] = child

        self.order, self.pending_count, self.is_single = order, len(positions), False
        self.position, self.code, self.length = node.last_position, i64(node.latest), order
        if order == self.depth and code != BEGIN_CODE:
            self._compare(trie.history, node.last_position, context)
        while len(self._pending) < 3 * len(positions):
            self._pending = append(self._pending, 0)
        pending = self._pending
        for index in range(len(positions)):
            occurrence = self._compare(trie.history, positions[index], context)
            pending[3 * index], pending[3 * index + 1], pending[3 * index + 2] = occurrence

    def get_pending(self, index: i64) -> Occurrence:
        pending = self._pending
        return pending[3 * index], pending[3 * index + 1], pending[3 * index + 2]

    def _compare(self, history: History, position: i64, context: History) -> Occurrence:
        """Measure the match before `position`, and keep it if it is the longest so far."""
        codes, index = history.locate(position)
        successor, length = i64(codes[index]), self.order
        max_length = get_max_match_length(self.depth)
        index -= length
        while length < max_length:
            code = context.get_recent(length + 1)
            index -= 1
            if index < 0:
                codes, index = history.locate(position - length - 1)
            if code == GAP_CODE or code != i64(codes[index]):
                break
            length += 1
            if code == BEGIN_CODE:
                break
        if length >= self.length:
            self.position, self.code, self.length = position, successor, length
            self.is_single = True
        return position, successor, length
