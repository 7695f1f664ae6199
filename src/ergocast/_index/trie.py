"""The index of the history: which blocks have occurred, and what followed each.

A node is a block, and its children extend it by one *older* symbol, so the
blocks that match the present form one path from the root. A block gets a node
when it has `threshold` occurrences. Until then its positions are pending in its
parent, and they are counted from the history when the node is created. So every
count is exact, and a block without a node has fewer occurrences than the
threshold, which may rise but never falls. Single symbols get a node at once.
"""

from __future__ import annotations

from typing import Final, final

from librt.vecs import extend, vec
from mypy_extensions import i32, i64, mypyc_attr

from .history import BEGIN_CODE, EMPTY_HISTORY, FIRST_SYMBOL_CODE, GAP_CODE, History
from .node import NO_NODE, Node
from .occurrences import Batch, find_group_end
from .table import KEY_SHIFT

# Whatever the threshold, a node for a rarer block would cost more than recounting it.
MIN_NODE_OCCURRENCES: Final = 8


@final
@mypyc_attr(free_list_len=1)
class Trie:
    def __init__(self, history: History, root: Node, node_count: i64) -> None:
        self.history: Final = history
        self.root: Final = root
        self.node_count: Final = node_count

    def append(self, code: i64, depth: i64, threshold: i64, owner: i64) -> Trie:
        """Return the trie after one code, with blocks of up to `depth` symbols.

        This walks the existing path. Creating nodes is left to `_insert`.
        """
        history = self.history.append(code)
        if code < FIRST_SYMBOL_CODE:
            return Trie(history, self.root, self.node_count)
        threshold = max(threshold, MIN_NODE_OCCURRENCES)
        position, node_count = history.size - 1, self.node_count
        root = self.root if self.root.owner == owner else Node(self.root, owner)
        root.add_successor(code, position, 1)
        parent = root
        for order in range(1, depth + 1):
            older_code = history.get_code(position - order)
            if older_code == GAP_CODE:
                break
            child = parent.get_child(older_code)
            if child is NO_NODE:
                if order > 1:
                    pending = parent.pending_positions = parent.pending_positions.to_writable(owner)
                    if pending.append_to_run(older_code, position, threshold - 1):
                        break
                task = _Task(parent, order - 1, vec[i64]([position]), None)
                node_count += _insert(task, Batch(history, position), depth, threshold, owner)
                break
            if child.owner != owner:
                child = Node(child, owner)
                parent.set_object(older_code, child)
            child.add_successor(code, position, 1)
            if older_code == BEGIN_CODE:
                break
            parent = child
        return Trie(history, root, node_count)

    def extend(
        self, codes: vec[i32], depth: i64, threshold: i64, alphabet_size: i64, owner: i64
    ) -> Trie:
        """Return the trie after `codes`. See `Batch.get_occurrences` for `alphabet_size`."""
        batch = Batch(self.history.extend(codes), self.history.size)
        rows = batch.get_occurrences(depth, alphabet_size)
        root = self.root.add_occurrences(rows, batch, owner)
        threshold = max(threshold, MIN_NODE_OCCURRENCES)
        created_count = _insert(_Task(root, 0, rows, None), batch, depth, threshold, owner)
        return Trie(batch.history.seal(), root, self.node_count + created_count)


EMPTY_TRIE: Final = Trie(EMPTY_HISTORY, NO_NODE, 0)


@final
@mypyc_attr(free_list_len=1)
class _Task:
    """An owned node whose children have not yet counted `rows`, on a stack of such tasks."""

    def __init__(self, node: Node, order: i64, rows: vec[i64], next_task: _Task | None) -> None:
        self.node: Final = node
        self.order: Final = order
        self.rows: Final = rows
        self.next_task: Final = next_task


def _insert(task: _Task | None, batch: Batch, depth: i64, threshold: i64, owner: i64) -> i64:
    """Pass occurrences down to all descendants. Return the number of nodes created."""
    created_count: i64 = 0
    while task is not None:
        parent, order = task.node, task.order + 1
        rows = batch.group_by_lag(task.rows, order)
        task = task.next_task
        stop: i64 = 0
        while stop < len(rows):
            start, stop = stop, find_group_end(rows, stop)
            code = rows[start] >> KEY_SHIFT
            if code == GAP_CODE:
                continue
            batch.record_work(stop - start)
            group = rows if stop - start == len(rows) else rows[start:stop]
            child = parent.get_child(code)
            if child is NO_NODE:
                if order > 1:
                    group = _release_pending(parent, code, group, batch, threshold, owner)
                    if len(group) == 0:
                        continue
                created_count += 1
            updated_child = child.add_occurrences(group, batch, owner)
            if updated_child is not child:
                parent.set_object(code, updated_child)
            if order < depth and code != BEGIN_CODE:
                task = _Task(updated_child, order, group, task)
    return created_count


def _release_pending(
    parent: Node, code: i64, rows: vec[i64], batch: Batch, threshold: i64, owner: i64
) -> vec[i64]:
    """Return all occurrences of a child that reaches `threshold`; otherwise store `rows`."""
    rows = extend(parent.pending_positions.get_run(code), rows)
    pending = parent.pending_positions = parent.pending_positions.to_writable(owner)
    if batch.has_fewer_occurrences(rows, threshold):
        pending.set_run(code, batch.expand_duplicates(rows))
        return vec[i64]()
    pending.set_run(code, vec[i64]())
    return rows
