"""A persistent table that maps a small integer key to a run of integers and to an object.

A row is one machine word with the key in its high bits, so sorted rows are
grouped by key. A table is a single page of rows until it is
full; then it splits on the next four bits of the key. A copy shares
its subtables until it writes to them, so an update copies one page per level.

Every table has an owner from `create_owner`. Only that owner writes to it, and
an owner is never used again once a caller can reach its tables.

Tables are `acyclic`, so the garbage collector never scans them: with millions of
nodes that took seconds at a time. A cycle through a symbol is not collected.
"""

from __future__ import annotations

import itertools
from typing import Final, cast, final

from librt.vecs import append, extend, vec
from mypy_extensions import i64, mypyc_attr

KEY_SHIFT: Final = 35
VALUE_MASK: Final = (1 << KEY_SHIFT) - 1
# Integer values stay below this. A row with this bit set holds the index of an object.
VALUE_LIMIT: Final = 1 << 34

# Rows are copied as one block, but each object's reference count is updated on its own.
MAX_PAGE_ROWS: Final = 256
MAX_PAGE_OBJECTS: Final = 32
DIGIT_BITS: Final = 4
DIGIT_MASK: Final = 15

_next_owner: Final = itertools.count(1).__next__


def create_owner() -> i64:
    """Return a token that no table has as its owner yet."""
    return i64(_next_owner())


@mypyc_attr(acyclic=True)
class TableObject:
    """The base of the objects that a table can hold."""


@mypyc_attr(acyclic=True)
class Table(TableObject):
    def __init__(self, original: Table | None, owner: i64) -> None:
        """Create an empty table, or a writable copy of `original`."""
        self._rows: vec[i64] = vec[i64]() if original is None else original._rows[:]
        self._objects: vec[TableObject] = (
            vec[TableObject]() if original is None else original._objects[:]
        )
        self.owner: Final = owner

    @final
    def to_writable(self, owner: i64) -> Table:
        """Return this table if `owner` may write to it, and otherwise a copy."""
        return self if self.owner == owner else Table(self, owner)

    @final
    def get_count(self, key: i64) -> i64:
        """Return the first integer of `key`, or 0."""
        return max(0, _find_value(self._get_page(key)._rows, key << KEY_SHIFT))

    @final
    def get_run(self, key: i64) -> vec[i64]:
        """Return a copy of the integer rows of `key`."""
        rows, first_row = self._get_page(key)._rows, key << KEY_SHIFT
        return rows[_bisect(rows, first_row) : _bisect(rows, first_row | VALUE_LIMIT)]

    @final
    def get_object(self, key: i64) -> TableObject | None:
        page = self._get_page(key)
        index = _find_value(page._rows, key << KEY_SHIFT | VALUE_LIMIT)
        return page._objects[index] if index >= 0 else None

    @final
    def get_counts(self) -> dict[int, int]:
        """Return the integer of every key that has one, in no particular order."""
        rows = self._get_rows()
        return {row >> KEY_SHIFT: row & VALUE_MASK for row in rows if row & VALUE_LIMIT == 0}

    @final
    def get_object_keys(self) -> list[int]:
        """Return the keys that have an object, in ascending order."""
        return sorted([int(row >> KEY_SHIFT) for row in self._get_rows() if row & VALUE_LIMIT])

    @final
    def add_count(self, key: i64, amount: i64) -> bool:
        """Add `amount` to the integer of `key`. Return whether the key had none."""
        page, first_row = self._get_writable_page(key), key << KEY_SHIFT
        index = _bisect(page._rows, first_row)
        if index < len(page._rows) and page._rows[index] < first_row | VALUE_LIMIT:
            page._rows[index] += amount
            return False
        self._insert_row(page, index, first_row | amount)
        return True

    @final
    def append_to_run(self, key: i64, value: i64, max_length: i64) -> bool:
        """Append `value`, the largest yet, unless the run has `max_length` rows already."""
        page, first_row = self._get_writable_page(key), key << KEY_SHIFT
        stop = _bisect(page._rows, first_row | VALUE_LIMIT)
        if stop >= max_length and page._rows[stop - max_length] >= first_row:
            return False
        self._insert_row(page, stop, first_row | value)
        return True

    @final
    def set_run(self, key: i64, run: vec[i64]) -> None:
        """Replace the integer rows of `key`."""
        page, first_row = self._get_writable_page(key), key << KEY_SHIFT
        old_rows = page._rows
        start, stop = _bisect(old_rows, first_row), _bisect(old_rows, first_row | VALUE_LIMIT)
        rows = vec[i64](capacity=len(old_rows) - (stop - start) + len(run))
        page._rows = extend(extend(extend(rows, old_rows[:start]), run), old_rows[stop:])
        self._split_if_full(page, key)

    @final
    def set_object(self, key: i64, value: TableObject) -> None:
        page, first_row = self._get_writable_page(key), key << KEY_SHIFT | VALUE_LIMIT
        index = _find_value(page._rows, first_row)
        if index >= 0:
            page._objects[index] = value
            return
        index = len(page._objects)
        page._objects = append(extend(vec[TableObject](capacity=index + 1), page._objects), value)
        self._insert_row(page, _bisect(page._rows, first_row), first_row + index)

    @final
    def _is_split(self) -> bool:
        """Return whether the objects are this table's subtables."""
        return len(self._rows) == 0 and len(self._objects) > DIGIT_MASK

    @final
    def _is_full(self) -> bool:
        return len(self._rows) > MAX_PAGE_ROWS or len(self._objects) > MAX_PAGE_OBJECTS

    @final
    def _get_page(self, key: i64) -> Table:
        table = self
        while table._is_split():
            table = cast(Table, table._objects[key & DIGIT_MASK])
            key >>= DIGIT_BITS
        return table

    @final
    def _get_writable_page(self, key: i64) -> Table:
        table = self
        while table._is_split():
            subtable = cast(Table, table._objects[key & DIGIT_MASK]).to_writable(self.owner)
            table._objects[key & DIGIT_MASK] = subtable
            table = subtable
            key >>= DIGIT_BITS
        return table

    @final
    def _get_rows(self) -> vec[i64]:
        """Return every row, in no particular order. The result must not be written to."""
        return self._collect_rows(vec[i64]()) if self._is_split() else self._rows

    @final
    def _collect_rows(self, rows: vec[i64]) -> vec[i64]:
        if self._is_split():
            for subtable in self._objects:
                rows = cast(Table, subtable)._collect_rows(rows)
        return extend(rows, self._rows)

    @final
    def _insert_row(self, page: Table, index: i64, row: i64) -> None:
        # An exact capacity, since most pages never grow again.
        rows = append(extend(vec[i64](capacity=len(page._rows) + 1), page._rows), row)
        for target in range(len(rows) - 1, index, -1):
            rows[target] = rows[target - 1]
        rows[index] = row
        page._rows = rows
        self._split_if_full(page, row >> KEY_SHIFT)

    @final
    def _split_if_full(self, page: Table, key: i64) -> None:
        if page._is_full():
            shift: i64 = 0
            table = self
            while table is not page:
                table = cast(Table, table._objects[key >> shift & DIGIT_MASK])
                shift += DIGIT_BITS
            page._split(shift)

    @final
    def _split(self, shift: i64) -> None:
        """Split this page if it is full. The rows of one key stay together."""
        rows, objects = self._rows, self._objects
        if not self._is_full() or rows[0] >> KEY_SHIFT == rows[-1] >> KEY_SHIFT:
            return
        self._rows = vec[i64]()
        self._objects = vec[TableObject]([EMPTY_TABLE] * (DIGIT_MASK + 1))
        for row in rows:
            page = self._get_writable_page(row >> KEY_SHIFT + shift)
            index = (row & VALUE_MASK) - VALUE_LIMIT
            if index >= 0:
                row += len(page._objects) - index
                page._objects = append(page._objects, objects[index])
            page._rows = append(page._rows, row)
        for subtable in self._objects:
            cast(Table, subtable)._split(shift + DIGIT_BITS)


EMPTY_TABLE: Final = Table(None, 0)


def _bisect(rows: vec[i64], row: i64) -> i64:
    """Return the index of the first row that is not below `row`."""
    low: i64 = 0
    length = len(rows)
    while length > 1:
        half = length >> 1
        # Arithmetic, since a branch on the rows would be mispredicted half the time.
        low += half & -i64(rows[low + half - 1] < row)
        length -= half
    return low + i64(length == 1 and rows[low] < row)


def _find_value(rows: vec[i64], first_row: i64) -> i64:
    """Return the value of the first row with the key and kind of `first_row`, or -1."""
    index = _bisect(rows, first_row)
    if index < len(rows) and rows[index] - first_row < VALUE_LIMIT:
        return rows[index] - first_row
    return -1
