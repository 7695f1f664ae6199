"""The contexts that a state has learnt, as rows."""

import heapq
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from .._engine.model import Model
from .._index.node import Node
from ..errors import validate_integer
from ..state import State, get_model


class Context(NamedTuple):
    """A block that changes the forecast, compared with the block without its oldest symbol."""

    #: Oldest symbol first.
    context: tuple[Any, ...]
    occurrences: int
    #: The successor that gains most from the oldest symbol.
    symbol: Any
    #: How often it followed this block, and how often the shorter one.
    frequency: float
    shorter_frequency: float
    #: The bits saved over all occurrences, less a penalty for what chance alone could save.
    bits: float


def contexts(state: State[Any], top: int = 20) -> list[Context]:
    """Return the contexts that change the forecast most, as rows for a data frame.

    Args:
        state: The state to inspect. Blocks too rare or too long for its rule are not listed.
        top: The maximum number of rows.

    Returns:
        The rows, with the most `bits` first.

    Raises:
        SettingError: If `top` is negative.

    Example:
        >>> import ergocast as ec
        >>> row = contexts(ec.fold("aab" * 50), top=1)[0]
        >>> row.context, row.symbol, row.frequency
        (('a', 'a'), 'b', 1.0)
    """
    rows = _generate_contexts(get_model(state))
    return heapq.nlargest(validate_integer("top", top, 0), rows, key=lambda row: row.bits)


def _generate_contexts(model: Model) -> Iterator[Context]:
    get_symbol, trie = model.alphabet.get_symbol, model.learner.trie
    stack: list[tuple[tuple[Any, ...], Node]] = [((), trie.root)]
    while stack:
        parent_block, parent = stack.pop()
        for older_code in parent.get_object_keys():
            block, node = (get_symbol(older_code), *parent_block), parent.get_child(older_code)
            if len(block) < model.learner.get_depth():
                stack.append((block, node))
            if node.total == parent.total:
                continue
            savings = _compute_savings(node, parent)
            # The cost of the node's own frequencies (by BIC), and of selecting it from all nodes.
            penalty = node.distinct / 2 * math.log2(parent.total) + math.log2(trie.node_count)
            bits = sum(savings.values()) - penalty
            if bits > 0:
                code = max(savings, key=savings.__getitem__)
                frequencies = _get_frequency(node, code), _get_frequency(parent, code)
                yield Context(block, node.total, get_symbol(code), *frequencies, bits)


def _compute_savings(node: Node, parent: Node) -> dict[int, float]:
    """Return, by successor, the bits that the node's frequencies save over its parent's."""
    return {
        code: int(count) * math.log2(_get_frequency(node, code) / _get_frequency(parent, code))
        for code, count in node.get_counts().items()
    }


def _get_frequency(node: Node, code: int) -> float:
    return int(node.get_count(code)) / int(node.total)
