"""The order score of an event, from the counts in the trie.

A block that occurred m times, with d distinct successors, and was followed by the event c times,
gives log₂((m + 1) / max(c + ½, d / 2)) bits. The term in d lowers the score of a rare successor
of a block that has many. The score is the larger of two: that of the longest matching block that
the event has followed, and that of the next longer one, which it has not. A forecast would hedge
towards shorter blocks, which hides a step that breaks a fixed routine.
"""

from __future__ import annotations

import math
from typing import Any, Final, NamedTuple

from mypy_extensions import i64

from ..._engine.model import LN_2, Model
from ..._engine.updates import ITEM_MASK, read_item
from ..._index.history import BEGIN_CODE, FIRST_SYMBOL_CODE, GAP_CODE, History
from ..._index.node import NO_NODE, Node
from ..._index.preemption import yield_to_interpreter
from ..._index.table import create_owner
from ...errors import SymbolError

CONTEXT_DEPTH: Final = 8
# A rarer block has no node in the trie. It could give 4 bits at most, so it is not matched.
MIN_OCCURRENCES: Final = 8


class OrderEvidence(NamedTuple):
    """An order score, and the deciding block: its length, its occurrences, and the event's count.

    The count of a new symbol is -1.
    """

    score: float
    length: int
    total: int
    event_count: int


def _get_count(node: Node, code: i64) -> i64:
    return node.get_count(code) if code >= 0 else -1


def _compute_odds(node: Node, count: i64) -> float:
    doubled_count = 2 * count + 1 if count > 0 else i64(1)
    divisor = doubled_count if doubled_count > node.distinct else node.distinct
    return float(2 * node.total + 2) / float(divisor)


def compute_order_score(node: Node, count: i64) -> float:
    return math.log(_compute_odds(node, count)) / LN_2 if node.total > 0 else 0.0


def find_deciding_block(root: Node, context: History, code: i64) -> tuple[Node, i64, i64]:
    """Return the node and length of the block that sets the score, and the count of `code`.

    The node is `NO_NODE`, which scores 0, for `GAP`, `BEGIN` or a known symbol without a context.
    """
    if 0 <= code < FIRST_SYMBOL_CODE:
        return NO_NODE, 0, 0
    node, count = root, _get_count(root, code)
    length: i64 = 0
    has_context = False
    depth = context.size if context.size < CONTEXT_DEPTH else i64(CONTEXT_DEPTH)
    for order in range(i64(1), depth + 1):
        context_code = context.get_recent(order)
        child = node.get_child(context_code)
        if context_code == GAP_CODE or child.total < MIN_OCCURRENCES:
            break
        has_context, child_count = True, _get_count(child, code)
        if child_count <= 0 and _compute_odds(child, child_count) < _compute_odds(node, count):
            break
        if order == 1 or child.total < node.total:  # else the shorter block has the same counts
            length = order
        node, count = child, child_count
        if count <= 0 or context_code == BEGIN_CODE:
            break
    return (node, length, count) if has_context or code < 0 else (NO_NODE, i64(0), i64(0))


def score_order(model: Model, symbol: object) -> float:
    """Return the order score of `symbol` at the context of `model`."""
    root, code = model.learner.trie.root, model.alphabet.get_code(symbol)
    node, _, count = find_deciding_block(root, model.get_context(), code)
    return compute_order_score(node, count)


def collect_evidence(model: Model, symbol: object) -> OrderEvidence:
    root, code = model.learner.trie.root, model.alphabet.get_code(symbol)
    node, length, count = find_deciding_block(root, model.get_context(), code)
    return OrderEvidence(compute_order_score(node, count), int(length), int(node.total), int(count))


def is_new_symbol(model: Model, symbol: object) -> bool:
    return model.alphabet.get_code(symbol) < 0


def score_orders(model: Model, symbols: list[Any], start: i64) -> list[float]:
    """Score `symbols` against a frozen `model`. `start` is the first position, for errors."""
    scores: list[float] = []
    owner = create_owner()
    for index in range(i64(len(symbols))):
        scores.append(score_order(model, symbols[index]))
        try:
            model = read_item(model, symbols[index], owner)
        except SymbolError as error:
            raise error.with_position(start + index) from None
        if index & ITEM_MASK == ITEM_MASK:
            yield_to_interpreter()
    return scores
