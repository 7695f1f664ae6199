"""The occurrences that one batch inserts, and how to group them by a preceding symbol.

An occurrence is a table row. Its value is the position of the symbol that
followed the block; its key is the symbol by which it was last grouped.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i32, i64, mypyc_attr

from .history import FIRST_SYMBOL_CODE, History
from .preemption import PREEMPTION_MASK, yield_to_interpreter
from .table import KEY_SHIFT, VALUE_MASK

INSERTION_SORT_MAX_LENGTH: Final = 24
RADIX_BITS: Final = 6
RADIX: Final = 1 << RADIX_BITS


@final
@mypyc_attr(free_list_len=1)
class Batch:
    """The symbols of `history` from `start` on, as occurrences of the empty block."""

    def __init__(self, history: History, start: i64) -> None:
        self.history: Final = history
        self._start: Final = start
        self._duplicate_counts = vec[i32]()  # by offset: how many other occurrences it represents
        self._work: i64 = 0

    def get_occurrences(self, depth: i64, alphabet_size: i64) -> vec[i64]:
        """Return one row per symbol, or deduplicated rows if `alphabet_size` is not 0.

        Occurrences that agree in their successor and in `depth` older symbols
        are identical to the trie, so the first can represent all. That is faster
        on a small alphabet, but it loses the order of the successors.
        """
        history, length = self.history, self.history.size - self._start
        code_bits: i64 = 0
        while i64(1) << code_bits < alphabet_size:
            code_bits += 1
        block_bits = code_bits * (depth + 1)
        deduplicate = alphabet_size > 0 and block_bits < 32 and i64(1) << block_bits <= 4 * length
        first_offsets = vec[i32]()  # by block: 1 + the offset of its first occurrence
        if deduplicate:
            first_offsets = vec[i32]([0] * (i64(1) << block_bits))
            self._duplicate_counts = vec[i32]([0] * length)
        rows = vec[i64](capacity=min(length, INSERTION_SORT_MAX_LENGTH))
        block: i64 = 0
        run_length: i64 = 0  # symbols since the last marker
        for offset in range(length):
            if offset & PREEMPTION_MASK == PREEMPTION_MASK:
                yield_to_interpreter()
            code = history.get_code(self._start + offset)
            run_length = run_length + 1 if code >= FIRST_SYMBOL_CODE else i64(0)
            if deduplicate and run_length > 0:
                block = (block << code_bits | code - FIRST_SYMBOL_CODE) & len(first_offsets) - 1
                if run_length > depth:
                    if first_offsets[block] > 0:
                        self._duplicate_counts[i64(first_offsets[block]) - 1] += 1
                        continue
                    first_offsets[block] = i32(offset + 1)
            if run_length > 0:
                rows = append(rows, self._start + offset)
        return rows

    def get_multiplicity(self, row: i64) -> i64:
        """Return how many occurrences a row represents."""
        offset = (row & VALUE_MASK) - self._start
        if offset < 0 or len(self._duplicate_counts) == 0:
            return 1
        return 1 + i64(self._duplicate_counts[offset])

    def has_fewer_occurrences(self, rows: vec[i64], threshold: i64) -> bool:
        count: i64 = 0
        for row in rows:
            count += self.get_multiplicity(row)
            if count >= threshold:
                return False
        return True

    def expand_duplicates(self, rows: vec[i64]) -> vec[i64]:
        """Repeat each row by its multiplicity, so that the result can outlive the batch."""
        if len(self._duplicate_counts) == 0:
            return rows
        expanded = vec[i64]()
        for row in rows:
            for _ in range(self.get_multiplicity(row)):
                expanded = append(expanded, row)
        return expanded

    def group_by_lag(self, rows: vec[i64], lag: i64) -> vec[i64]:
        """Sort `rows` by the symbol at `lag` before each, then by position. Overwrites `rows`."""
        key_bits: i64 = 0
        for index in range(len(rows)):
            position = rows[index] & VALUE_MASK
            key = self.history.get_code(position - lag)
            rows[index] = key << KEY_SHIFT | position
            key_bits |= key
        self.record_work(len(rows))
        if len(rows) <= INSERTION_SORT_MAX_LENGTH:
            _sort_by_insertion(rows)
            return rows
        shift: i64 = 0
        while key_bits >> shift > 0:
            rows = _sort_by_digit(rows, KEY_SHIFT + shift)
            self.record_work(len(rows))
            shift += RADIX_BITS
        return rows

    def record_work(self, row_count: i64) -> None:
        """Yield to the interpreter about once a millisecond."""
        self._work += row_count + 16  # a call costs as much as some rows
        if self._work > PREEMPTION_MASK:
            self._work = 0
            yield_to_interpreter()


def find_group_end(rows: vec[i64], start: i64) -> i64:
    """Return the index after the last row with the key of `rows[start]`."""
    last_row = rows[start] | VALUE_MASK
    stop = start + 1
    while stop < len(rows) and rows[stop] <= last_row:
        stop += 1
    return stop


def _sort_by_insertion(rows: vec[i64]) -> None:
    for end in range(1, len(rows)):
        row = rows[end]
        index = end
        while index > 0 and rows[index - 1] > row:
            rows[index] = rows[index - 1]
            index -= 1
        rows[index] = row


def _sort_by_digit(rows: vec[i64], shift: i64) -> vec[i64]:
    """Run one stable pass of a radix sort."""
    starts = vec[i64]([0] * (RADIX + 1))
    for row in rows:
        starts[(row >> shift & RADIX - 1) + 1] += 1
    for digit in range(i64(RADIX)):
        starts[digit + 1] += starts[digit]
    result = rows[:]
    for row in rows:
        digit = row >> shift & RADIX - 1
        result[starts[digit]] = row
        starts[digit] += 1
    return result
