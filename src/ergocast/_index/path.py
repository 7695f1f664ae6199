"""The blocks that match a context, including those too rare to have a node."""

from __future__ import annotations

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from .history import BEGIN_CODE, GAP_CODE, History
from .node import NO_NODE, Node
from .occurrences import Batch
from .table import VALUE_MASK, create_owner
from .trie import Trie


@final
class Link:
    """The blocks from `min_order` to `max_order` symbols, which have the same occurrences."""

    def __init__(self, node: Node, order: i64) -> None:
        self.node: Final = node
        self.min_order: Final = order
        self.max_order = order


def find_matching_path(trie: Trie, context: History, depth: i64) -> list[Link]:
    """Return the links from the root, which has its own link, to the longest block seen."""
    link = Link(trie.root, 0)
    links = [link]
    node = trie.root
    pending = vec[i64]()
    for order in range(1, min(depth, context.size) + 1):
        code = context.get_recent(order)
        if code == GAP_CODE:
            break
        if node is NO_NODE:
            pending = _filter_by_code(pending, code, order, trie.history)
        else:
            parent, node = node, node.get_child(code)
            if node is NO_NODE:
                pending = parent.pending_positions.get_run(code)
        total = node.total + len(pending)
        if total == 0:
            break
        if order > 1 and total == link.node.total:
            link.max_order = order
        else:
            link = Link(_create_node(pending, trie.history) if node is NO_NODE else node, order)
            links.append(link)
        if code == BEGIN_CODE:
            break
    return links


def find_pending_match(
    parent: Node, order: i64, trie: Trie, context: History, depth: i64, min_occurrences: i64
) -> Link | None:
    """Return the longest block with `min_occurrences` that is pending below a matching node."""
    matches: vec[i64] = vec[i64]()
    while order < min(depth, context.size):
        code = context.get_recent(order + 1)
        if len(matches) == 0:
            pending = parent.pending_positions.get_run(code)
        else:
            pending = _filter_by_code(matches[:], code, order + 1, trie.history)
        if code == GAP_CODE or len(pending) < min_occurrences:
            break
        matches, order = pending, order + 1
        if code == BEGIN_CODE:
            break
    return Link(_create_node(matches, trie.history), order) if len(matches) > 0 else None


def _filter_by_code(rows: vec[i64], code: i64, lag: i64, history: History) -> vec[i64]:
    """Return the occurrences that have `code` at `lag`. Overwrites `rows`."""
    length: i64 = 0
    for row in rows:
        if history.get_code((row & VALUE_MASK) - lag) == code:
            rows[length] = row
            length += 1
    return rows if length == len(rows) else rows[:length]


def _create_node(rows: vec[i64], history: History) -> Node:
    """Return the node that a pending block would have."""
    return NO_NODE.add_occurrences(rows, Batch(history, history.size), create_owner())
