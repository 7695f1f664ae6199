"""A column stored as indices into its distinct values: one byte an item for most alphabets."""

from __future__ import annotations

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

_BYTE_CODE_COUNT = 256
_SLICE_LENGTH = 1 << 16


class _CodeByValue(dict[Any, int]):
    def __missing__(self, value: Any) -> int:
        code = self[value] = len(self)
        return code


class ColumnEncoder:
    """Builds a `CodedColumn`."""

    def __init__(self) -> None:
        self._code_by_value = _CodeByValue()
        self._codes = array("B")

    def __len__(self) -> int:
        return len(self._codes)

    @property
    def distinct_count(self) -> int:
        """The number of distinct values."""
        return len(self._code_by_value)

    def extend(self, values: Iterable[Any]) -> None:
        """Append `values`."""
        if type(values) is bytes and self._extend_bytes(values):
            return
        codes = list(map(self._code_by_value.__getitem__, values))
        if len(self._code_by_value) <= _BYTE_CODE_COUNT:
            self._codes.frombytes(bytes(codes))
            return
        if self._codes.typecode == "B":
            self._codes = array("I", self._codes)
        self._codes.fromlist(codes)

    def _extend_bytes(self, values: bytes) -> bool:
        """Encode with one translation table. Return False if the codes exceed one byte."""
        known = bytes(value for value in self._code_by_value if type(value) is int)
        for value in dict.fromkeys(values.translate(None, known)):
            self._code_by_value[value] = len(self._code_by_value)
        if len(self._code_by_value) > _BYTE_CODE_COUNT:
            return False
        table = bytes(map(self._code_by_value.get, range(_BYTE_CODE_COUNT), repeat(0)))
        self._codes.frombytes(values.translate(table))
        return True

    def get_column(self) -> CodedColumn:
        """Return the column so far. It is valid until the next `extend`."""
        return CodedColumn(self._codes, list(self._code_by_value))


class CodedColumn:
    """Item i is `values[codes[i]]`. Converting a column converts only `values`."""

    def __init__(self, codes: array[int], values: Sequence[Any]) -> None:
        self.codes, self.values = codes, values

    def __len__(self) -> int:
        return len(self.codes)

    def __iter__(self) -> Iterator[Any]:
        are_bytes = all(type(v) is int and 0 <= v < _BYTE_CODE_COUNT for v in self.values)
        if not (are_bytes and self.codes.typecode == "B"):
            return map(self.values.__getitem__, self.codes)
        table = bytes(self.values).ljust(_BYTE_CODE_COUNT)
        starts = range(0, len(self.codes), _SLICE_LENGTH)
        slices = (self.codes[start : start + _SLICE_LENGTH].tobytes() for start in starts)
        return chain.from_iterable(codes.translate(table) for codes in slices)

    def index(self, value: Any) -> int:
        """Return the index of the first item that equals `value`."""
        return self.codes.index(self.values.index(value))
