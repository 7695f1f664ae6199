"""All records of a dataset's sources, as columns in the order of the files."""

import bisect
import contextlib
from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import ergocast as ec

from ..errors import CellError, InputError
from ..formats.base import RecordBatch, SourceLocation
from ..formats.options import ReadOptions
from .coding import CodedColumn, ColumnEncoder
from .events import has_sequence_markers
from .schema import TEMPLATE_SAMPLE_COUNT, ColumnSample


class RecordStore:
    """Mutable while it is filled. A `Dataset` only reads it."""

    def __init__(self, options: ReadOptions, *, keep_records: bool = False) -> None:
        self.options, self._keep_records = options, keep_records
        self.format: str | None = None
        self.names: list[str] = []
        self.symbols = ColumnEncoder()
        self.keys: list[str] = []
        self.times: list[str] = []
        self.records: list[str] = []
        self.fields: dict[str, list[str]] = {}
        self.notices: list[str] = []
        self.has_sequences = False
        self.separator_rows: list[int] = []
        self._distinct_texts: dict[str, str] = {}
        self._segment_starts: list[int] = []
        self._segments: list[tuple[str, str, Sequence[int]]] = []

    def add_batch(self, batch: RecordBatch, name: str, unit: str) -> None:
        """Append the records of the source called `name`."""
        start, count = len(self.symbols), len(batch.symbols)
        if not count:
            return
        numbers = batch.numbers
        if not isinstance(numbers, range):
            numbers = array("I" if numbers[-1] < 2**32 else "Q", numbers)
        self._segment_starts.append(start)
        self._segments.append((name, unit, numbers))
        self.has_sequences |= bool(batch.keys) or has_sequence_markers(batch)
        self.symbols.extend(batch.symbols)
        intern = self._distinct_texts.setdefault
        _extend_column(self.keys, list(map(intern, batch.keys, batch.keys)), start, count)
        _extend_column(self.times, batch.times, start, count)
        if self._keep_records:
            _extend_column(self.records, batch.records, start, count)
        for field in self.fields.keys() | batch.fields.keys():
            texts = batch.fields.get(field, ())
            column = self.fields.setdefault(field, [])
            _extend_column(column, list(map(intern, texts, texts)), start, count)

    def add_separator(self, name: str) -> None:
        """Append the gap before the file called `name`. Its location has the number 0."""
        self.separator_rows.append(len(self.symbols))
        self.add_batch(RecordBatch([ec.GAP], [0]), name, "line")

    def locate(self, row: int) -> SourceLocation:
        """Return the location of the record at index `row`."""
        segment = bisect.bisect_right(self._segment_starts, row) - 1
        name, unit, numbers = self._segments[segment]
        return SourceLocation(name, unit, numbers[row - self._segment_starts[segment]])

    @contextlib.contextmanager
    def annotate_error_location(self, column: Sequence[Any] | CodedColumn) -> Iterator[None]:
        """Add to a `CellError` the location at which its value first occurs in `column`."""
        try:
            yield
        except CellError as error:
            raise InputError(f"{self.locate(column.index(error.text))}: {error}") from None

    def create_sample(self) -> ColumnSample:
        """Return every value, for inferring the schema."""
        column = self.symbols.get_column()
        return ColumnSample(
            name=self.names[0],
            format=self.format,
            symbols=column.values,
            record_count=len(self.symbols),
            messages=list(islice(column, TEMPLATE_SAMPLE_COUNT)) if self.format == "log" else (),
            times=self.times,
            fields=self.fields,
        )

    def describe_sources(self) -> str:
        """Return the names of the first sources, for a message."""
        return ", ".join([*self.names[:3], *(["..."] if self.names[3:] else [])])


def _extend_column(column: list[str], values: Sequence[str], start: int, count: int) -> None:
    """Keep a column aligned that only some batches have, such as the timestamps of logs."""
    if values:
        column += [""] * (start - len(column))
    if values or column:
        column += values or [""] * count
