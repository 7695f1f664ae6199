"""Everything that a state has read, as a persistent sequence of codes.

A history starts with a marker, so a backward scan always meets one. It never
holds two markers in a row, since only the later one has any effect. Full chunks
are shared between branches, and only the short tail is copied.
"""

from __future__ import annotations

from typing import Final, cast, final

from librt.vecs import append, extend, vec
from mypy_extensions import i32, i64, mypyc_attr

from .preemption import PREEMPTION_MASK, yield_to_interpreter
from .table import EMPTY_TABLE, VALUE_LIMIT, Table, TableObject, create_owner

GAP_CODE: Final = 0
BEGIN_CODE: Final = 1
FIRST_SYMBOL_CODE: Final = 2

MAX_HISTORY_SIZE: Final = VALUE_LIMIT

CHUNK_BITS: Final = 7
CHUNK_SIZE: Final = 1 << CHUNK_BITS

# The product of a checksum and the multiplier fits 63 bits.
CHECKSUM_MASK: Final = (1 << 42) - 1
CHECKSUM_MULTIPLIER: Final = 1_000_003


@final
@mypyc_attr(acyclic=True)
class _Chunk(TableObject):
    def __init__(self, codes: vec[i32], checksum: i64) -> None:
        self.codes: Final = codes
        self.checksum: Final = checksum  # of the whole history up to the end of this chunk


@final
@mypyc_attr(free_list_len=1)
class History:
    def __init__(self, chunks: Table, tail_start: i64, tail: vec[i32]) -> None:
        self.chunks: Final = chunks
        self.tail_start: Final = tail_start
        self.tail: Final = tail
        self.size: Final[i64] = tail_start + len(tail)

    def get_code(self, position: i64) -> i64:
        if position >= self.tail_start:
            return i64(self.tail[position - self.tail_start])
        return i64(self._get_chunk(position).codes[position & CHUNK_SIZE - 1])

    def locate(self, position: i64) -> tuple[vec[i32], i64]:
        """Return the chunk or tail that holds `position`, read-only, and the index in it."""
        if position >= self.tail_start:
            return self.tail, position - self.tail_start
        return self._get_chunk(position).codes, position & CHUNK_SIZE - 1

    def get_recent(self, lag: i64) -> i64:
        """Return the code at `lag` from the end. The last code has lag 1."""
        return self.get_code(self.size - lag)

    def get_range(self, start: i64, stop: i64) -> vec[i32]:
        """Return a copy of the codes from `start` up to `stop`."""
        codes = vec[i32](capacity=stop - start)
        while start < min(stop, self.tail_start):
            offset = start & -CHUNK_SIZE
            codes = extend(codes, self._get_chunk(start).codes[start - offset : stop - offset])
            start = offset + CHUNK_SIZE
        if start < stop:
            codes = extend(codes, self.tail[start - self.tail_start : stop - self.tail_start])
        return codes

    def append(self, code: i64) -> History:
        """Return the history followed by one code, sealed."""
        tail = extend(vec[i32](capacity=len(self.tail) + 1), self.tail)
        if code < FIRST_SYMBOL_CODE and tail[-1] < FIRST_SYMBOL_CODE:
            tail[-1] = i32(code)
        else:
            tail = append(tail, i32(code))
        return History(self.chunks, self.tail_start, tail).seal()

    def extend(self, codes: vec[i32]) -> History:
        """Return the history followed by `codes`, all in the tail, where reads are fastest."""
        tail = extend(extend(vec[i32](capacity=len(self.tail) + len(codes)), self.tail), codes)
        size = len(self.tail)
        for code in codes:
            if code < FIRST_SYMBOL_CODE and tail[size - 1] < FIRST_SYMBOL_CODE:
                size -= 1
            tail[size] = code
            size += 1
        return History(self.chunks, self.tail_start, tail if size == len(tail) else tail[:size])

    def seal(self) -> History:
        """Return the same history with a tail of at most one chunk, which is cheap to copy."""
        if len(self.tail) <= CHUNK_SIZE:
            return self
        chunks = Table(self.chunks, create_owner())
        checksum = self._get_sealed_checksum()
        offset: i64 = 0
        while len(self.tail) - offset > CHUNK_SIZE:
            codes = self.tail[offset : offset + CHUNK_SIZE]
            checksum = _update_checksum(checksum, codes)
            chunks.set_object(self.tail_start + offset >> CHUNK_BITS, _Chunk(codes, checksum))
            offset += CHUNK_SIZE
            if offset & PREEMPTION_MASK == 0:
                yield_to_interpreter()
        return History(chunks, self.tail_start + offset, self.tail[offset:])

    def get_suffix(self, length: i64) -> History:
        """Return a history of the last `length` symbols, or of all since the last marker."""
        start = self.size - 1
        while self.size - start <= length and self.get_code(start) >= FIRST_SYMBOL_CODE:
            start -= 1
        codes = self.get_range(start, self.size)
        if len(codes) > length:
            codes[0] = GAP_CODE
        return History(EMPTY_TABLE, 0, codes)

    def shift(self, code: i64, length: i64) -> History:
        """Return `append(code).get_suffix(length)` for a history that is such a suffix."""
        if code < FIRST_SYMBOL_CODE:
            return History(EMPTY_TABLE, 0, vec[i32]([i32(code)]))
        tail = self.tail
        codes = append(extend(vec[i32](capacity=len(tail) + 1), tail), i32(code))
        if len(codes) > length + 1:
            codes = codes[1:]
        if len(codes) > length:
            codes[0] = GAP_CODE
        return History(EMPTY_TABLE, 0, codes)

    def has_same_suffix(self, other: History, length: i64) -> bool:
        """Return whether `get_suffix(length)` is equal for the two histories."""
        if self is not other:
            for lag in range(1, length + 1):
                if self.get_recent(lag) != other.get_recent(lag):
                    return False
                if self.get_recent(lag) < FIRST_SYMBOL_CODE:
                    break
        return True

    def compute_checksum(self) -> i64:
        """Return a hash of all codes, in time proportional to the tail."""
        return _update_checksum(self._get_sealed_checksum(), self.tail)

    def equals(self, other: History) -> bool:
        if self.size != other.size or self.tail != other.tail:
            return False
        return self.chunks is other.chunks or all(
            self._get_chunk(start).codes == other._get_chunk(start).codes
            for start in range(0, int(self.tail_start), CHUNK_SIZE)
        )

    def _get_chunk(self, position: i64) -> _Chunk:
        return cast(_Chunk, self.chunks.get_object(position >> CHUNK_BITS))

    def _get_sealed_checksum(self) -> i64:
        return self._get_chunk(self.tail_start - 1).checksum if self.tail_start else i64(0)


EMPTY_HISTORY: Final = History(EMPTY_TABLE, 0, vec[i32]([GAP_CODE]))


def create_context(codes: list[int]) -> History:
    """Return the history of `codes` after a gap, unsealed, as a frozen model keeps it."""
    return EMPTY_HISTORY.extend(vec[i32]([i32(code) for code in codes]))


def _update_checksum(checksum: i64, codes: vec[i32]) -> i64:
    for code in codes:
        checksum = checksum * CHECKSUM_MULTIPLIER + i64(code) & CHECKSUM_MASK
    return checksum
