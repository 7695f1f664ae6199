"""The interface of a parser, and the records that it returns."""

import abc
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import attrs

import ergocast as ec

from ..errors import InputError
from .options import ReadOptions, Split

MAX_LINE_LENGTH = 1 << 24


class SourceLocation(NamedTuple):
    """The origin of a symbol: the file, and the 1-based number of a line, row, word or letter."""

    file: str
    unit: str
    number: int

    def __str__(self) -> str:
        return f"{self.file}: {self.unit} {self.number}"


class Rejection(NamedTuple):
    """A record that a parser skipped, by the number of its first line."""

    number: int
    reason: str
    error_type: type[InputError] = InputError


@attrs.frozen
class RecordBatch:
    """Records as columns of text. An unused column is empty, and "" is a missing value."""

    symbols: Sequence[Any] = ()
    #: The number of the line, or other unit, at which each record starts.
    numbers: Sequence[int] = ()
    keys: Sequence[str] = ()
    times: Sequence[str] = ()
    #: The original text of each record.
    records: Sequence[str] = ()
    #: The covariate and fold columns, by the names in the options.
    fields: Mapping[str, Sequence[str]] = attrs.Factory(dict)

    def select(self, indices: Sequence[int]) -> "RecordBatch":
        """Return the records at `indices`."""
        columns = self.symbols, self.numbers, self.keys, self.times, self.records
        symbols, numbers, keys, times, records = (gather(column, indices) for column in columns)
        fields = {name: gather(column, indices) for name, column in self.fields.items()}
        return RecordBatch(symbols, numbers, keys, times, records, fields)


def gather(column: Sequence[Any], indices: Sequence[int]) -> list[Any]:
    """Return the values of `column` at `indices`. An unused column stays empty."""
    if isinstance(indices, range) and indices.step == 1:
        return list(column[indices.start : indices.stop])
    return [column[index] for index in indices] if column else []


def concatenate_batches(batches: Sequence[RecordBatch]) -> RecordBatch:
    """Join batches that have the same columns."""
    batches = [batch for batch in batches if batch.symbols]
    if len(batches) == 1:
        return batches[0]
    columns: tuple[list[Any], ...] = [], [], [], [], []
    fields: dict[str, list[str]] = {}
    for batch in batches:
        parts = batch.symbols, batch.numbers, batch.keys, batch.times, batch.records
        for column, part in zip(columns, parts, strict=True):
            column.extend(part)
        for name, values in batch.fields.items():
            fields.setdefault(name, []).extend(values)
    symbols, numbers, keys, times, records = columns
    return RecordBatch(symbols, numbers, keys, times, records, fields)


class Parser(abc.ABC):
    """An incremental parser. Its result does not depend on where the input is divided."""

    #: The kind of token that `parse` receives.
    split: Split = "lines"
    #: What `RecordBatch.numbers` counts.
    unit = "line"
    max_line_length: ClassVar[int] = MAX_LINE_LENGTH
    #: Whether record numbers are token numbers, and parsing can resume at one given `header`.
    is_resumable: ClassVar[bool] = False

    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.notices: list[str] = []
        self.rejections: list[Rejection] = []

    @abc.abstractmethod
    def parse(self, tokens: Sequence[Any], first_number: int, /) -> RecordBatch:
        """Return the records that `tokens` complete. `first_number` is that of the first token."""

    def flush(self) -> RecordBatch:
        """Return the records that can be released while a live source is idle."""
        return RecordBatch()

    def finish(self) -> RecordBatch:
        """Return the remaining records at the end of the input."""
        return self.flush()

    @property
    def pending_count(self) -> int:
        """The number of trailing tokens that belong to no returned record yet."""
        return 0

    @property
    def header(self) -> tuple[str, ...]:
        """What `restore_header` needs to continue in the middle of the file."""
        return ()

    def restore_header(self, header: tuple[str, ...]) -> None:  # noqa: B027
        """Continue with the `header` of an earlier parser."""

    def reject(self, number: int, reason: str, error_type: type[InputError] = InputError) -> None:
        """Report that the record at `number` is invalid and was skipped."""
        self.rejections.append(Rejection(number, reason, error_type))


class LineParser(Parser):
    """A parser of lines without their terminators, which can resume at any record."""

    is_resumable = True


def delimit_sequence(texts: Sequence[str], options: ReadOptions) -> list[str | ec.Marker]:
    """Add markers to a trace or a JSON list. Each of `options.ends` closes a sequence."""
    if not options.ends:
        ending = [ec.END] if options.is_complete else []
        return [ec.BEGIN, *texts, *ending] if texts else []
    symbols: list[str | ec.Marker] = []
    for text in texts:
        if not symbols or symbols[-1] is ec.END:
            symbols.append(ec.BEGIN)
        symbols.append(text)
        if options.is_end_symbol(text):
            symbols.append(ec.END)
    return symbols
