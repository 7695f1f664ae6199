"""A persistent table of small histograms, in one machine word for each nonzero count."""

from __future__ import annotations

from typing import Final, final

from librt.strings import BytesWriter, read_i64_le, write_i64_le
from librt.vecs import append, vec
from mypy_extensions import i64

from .table import KEY_SHIFT, VALUE_LIMIT, Table, _bisect

KEY_MASK: Final = (1 << 28) - 1
BIN_COUNT: Final = 64
MAX_COUNT: Final = 1024
_BIN_SHIFT: Final = 28
_COUNT_MASK: Final = (1 << _BIN_SHIFT) - 1
_ROW_BYTES: Final = 8


@final
class HistogramTable(Table):
    """Maps a key up to `KEY_MASK` to the counts of `BIN_COUNT` bins.

    A histogram is halved when one count reaches `MAX_COUNT`, so old observations fade.
    """

    def read(self, key: i64, index_by_bin: vec[i64], counts: vec[float], offset: i64) -> i64:
        """Write each nonzero count to `counts[offset + index_by_bin[bin]]`, and return their sum.

        A bin whose index is negative or missing is summed, but not written.
        """
        rows = self._get_page(key)._rows
        total: i64 = 0
        for position in range(_bisect(rows, key << KEY_SHIFT), len(rows)):
            row = rows[position]
            if row >> KEY_SHIFT != key:
                break
            total += row & _COUNT_MASK
            bin_index = row >> _BIN_SHIFT & BIN_COUNT - 1
            if bin_index < len(index_by_bin) and index_by_bin[bin_index] >= 0:
                counts[offset + index_by_bin[bin_index]] = float(row & _COUNT_MASK)
        return total

    def increment(self, key: i64, bin_index: i64) -> None:
        """Add 1 to a count in place. The caller must own the table."""
        page, empty_row = self._get_writable_page(key), key << KEY_SHIFT | bin_index << _BIN_SHIFT
        position = _bisect(page._rows, empty_row)
        if position == len(page._rows) or page._rows[position] > empty_row | _COUNT_MASK:
            self._insert_row(page, position, empty_row + 1)
        else:
            page._rows[position] += 1
            if page._rows[position] & _COUNT_MASK >= MAX_COUNT:
                _halve_counts(page._rows, key)

    def to_writable_histograms(self, owner: i64) -> HistogramTable:
        return self if self.owner == owner else HistogramTable(self, owner)

    def to_bytes(self) -> bytes:
        writer = BytesWriter()
        for row in self._get_rows():
            write_i64_le(writer, row)
        return writer.getvalue()


EMPTY_HISTOGRAMS: Final = HistogramTable(None, 0)


def _halve_counts(rows: vec[i64], key: i64) -> None:
    """Halve the counts of `key` in place, rounding up so that none becomes zero."""
    for position in range(_bisect(rows, key << KEY_SHIFT), len(rows)):
        if rows[position] >> KEY_SHIFT == key:
            rows[position] -= (rows[position] & _COUNT_MASK) >> 1


def restore_histograms(data: bytes, owner: i64) -> HistogramTable:
    """Invert `to_bytes`. Raise `ValueError` for a row that no histogram can hold."""
    table = HistogramTable(None, owner)
    rows = vec[i64](capacity=len(data) // _ROW_BYTES)
    for index in range(len(data) // _ROW_BYTES):
        row = read_i64_le(data, _ROW_BYTES * index)
        if row < 0 or row & VALUE_LIMIT or row & _COUNT_MASK >= MAX_COUNT:
            raise ValueError(f"histogram row {index} is invalid")
        rows = append(rows, row)
    # The rows of each page are in order, and splitting is stable.
    table._rows = rows
    table._split(0)
    return table
