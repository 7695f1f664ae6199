"""A node of the trie: one block of symbols, with the counts of its successors."""

from __future__ import annotations

from typing import Final, cast, final

from librt.vecs import vec
from mypy_extensions import i32, i64, mypyc_attr

from .history import FIRST_SYMBOL_CODE
from .occurrences import Batch
from .preemption import PREEMPTION_MASK, yield_to_interpreter
from .sparse import SparseVector
from .table import EMPTY_TABLE, KEY_SHIFT, VALUE_LIMIT, VALUE_MASK, Table


@final
@mypyc_attr(acyclic=True)
class Node(Table):
    """`get_count(code)` is how often `code` followed the block; `get_child(code)` extends it."""

    def __init__(self, original: Node | None, owner: i64) -> None:
        super().__init__(original, owner)
        self.total: i64 = 0  # occurrences of the block
        self.distinct: i64 = 0  # distinct successors
        self.pending_positions: Table = EMPTY_TABLE  # of the children that have no node yet
        # The fields below are undefined after a deduplicated batch.
        self.last_position: i64 = 0  # of the latest successor
        self.latest: i32 = 0  # the last four distinct successors, or 0
        self.second: i32 = 0
        self.third: i32 = 0
        self.fourth: i32 = 0
        self.run_length: i64 = 0  # consecutive occurrences that `latest` followed
        if original is not None:
            self.total = original.total
            self.distinct = original.distinct
            self.pending_positions = original.pending_positions
            self.last_position = original.last_position
            self.latest = original.latest
            self.second = original.second
            self.third = original.third
            self.fourth = original.fourth
            self.run_length = original.run_length

    def get_child(self, code: i64) -> Node:
        """Return the node of this block preceded by `code`, or `NO_NODE`."""
        child = self.get_object(code)
        return NO_NODE if child is None else cast(Node, child)

    def get_pending_positions(self, code: i64) -> vec[i64]:
        """Return where the successors are of this block preceded by `code`, if that has no node."""
        positions = self.pending_positions.get_run(code)
        for index in range(len(positions)):
            positions[index] &= VALUE_MASK
        return positions

    def get_recent_successor(self, rank: i64) -> i64:
        """Return one of the last four distinct successors, or 0. The latest has rank 0."""
        if rank < 2:
            return i64(self.second if rank else self.latest)
        return i64(self.third if rank == 2 else self.fourth)

    def add_occurrences(self, rows: vec[i64], batch: Batch, owner: i64) -> Node:
        """Return the node that has also counted the successors of `rows`, oldest first."""
        node = self if self.owner == owner else Node(self, owner)
        for index in range(len(rows)):
            position = rows[index] & VALUE_MASK
            code = batch.history.get_code(position)
            node.add_successor(code, position, batch.get_multiplicity(position))
            if index & PREEMPTION_MASK == PREEMPTION_MASK:
                yield_to_interpreter()
        return node

    def add_successor(self, code: i64, position: i64, count: i64) -> None:
        """Count a successor in place. The caller must own the node."""
        self.total += count
        self.last_position = position
        if self.add_count(code, count):
            self.distinct += 1
        successor = i32(code)
        if successor != self.latest:
            if successor != self.second:
                if successor != self.third:
                    self.fourth = self.third
                self.third = self.second
            self.second, self.latest, self.run_length = self.latest, successor, 0
        self.run_length += 1

    def add_masses(self, masses: vec[float], per_count: float, per_symbol: float) -> None:
        """Add each successor's `compute_mass` to `masses`, which is in the alphabet's order."""
        for row in self._get_rows():
            if row & VALUE_LIMIT == 0:
                mass = per_count * float(row & VALUE_MASK) + per_symbol
                masses[(row >> KEY_SHIFT) - FIRST_SYMBOL_CODE] += mass

    def add_sparse_masses(self, masses: SparseVector, per_count: float, per_symbol: float) -> None:
        """Add each successor's `compute_mass` to `masses`, which is indexed by code."""
        for row in self._get_rows():
            if row & VALUE_LIMIT == 0:
                masses.add(row >> KEY_SHIFT, per_count * float(row & VALUE_MASK) + per_symbol)


NO_NODE: Final = Node(None, 0)


def compute_mass(per_count: float, per_symbol: float, count: i64) -> float:
    """Return the mass of a successor: `per_count` for each occurrence, and `per_symbol` once."""
    return per_count * float(count) + per_symbol if count else 0.0
