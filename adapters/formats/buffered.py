"""The base of binary formats whose index is at the end of the file."""

import abc
import io
from collections.abc import Sequence
from typing import ClassVar

from ..errors import LimitError
from .base import Parser, RecordBatch
from .options import ReadOptions


class BufferedParser(Parser):
    """Collects the bytes, and parses them at the end of the input."""

    split = "bytes"
    unit = "row"
    max_byte_count: ClassVar[int]

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._buffer = io.BytesIO()

    def parse(self, data: Sequence[int], first_number: int) -> RecordBatch:
        self._buffer.write(bytes(data))
        check_limit(self._buffer.tell(), self.max_byte_count, "bytes")
        return RecordBatch()

    def finish(self) -> RecordBatch:
        self._buffer.seek(0)
        return self._parse_file(self._buffer)

    @abc.abstractmethod
    def _parse_file(self, file: io.BytesIO) -> RecordBatch:
        """Return all records of `file`."""


def check_limit(count: int, limit: int, unit: str) -> None:
    """Raise a `LimitError` if a file has more than `limit` of `unit`."""
    if count > limit:
        raise LimitError(f"the file exceeds the limit of {limit:,} {unit}")
