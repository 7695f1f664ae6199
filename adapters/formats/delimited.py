"""CSV and TSV."""

import contextlib
import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice, repeat

from ..errors import LimitError, format_value
from .base import LineParser, RecordBatch, concatenate_batches
from .columns import build_batch
from .header import Row, confirm_only_column, find_text_header
from .options import ReadOptions
from .table import Table

MAX_CELL_LENGTH = 1 << 20


class CsvParser(LineParser):
    """A delimited table with a header row."""

    def __init__(self, options: ReadOptions) -> None:
        super().__init__(options)
        self._lines: list[str] = []  # not parsed yet
        self._next_number = 1  # of the line after `_lines`
        self._delimiter = ","
        self._table: Table | None = None

    @property
    def pending_count(self) -> int:
        number = self._table.pending_number if self._table else None
        return len(self._lines) if number is None else self._next_number - number

    @property
    def header(self) -> tuple[str, ...]:
        return (self._delimiter, self._table.kinds, *self._table.names) if self._table else ()

    def restore_header(self, header: tuple[str, ...]) -> None:
        self._delimiter, kinds, *names = header
        self._table = Table(self, names, kinds)

    def parse(self, lines: Sequence[str], first_number: int) -> RecordBatch:
        self._lines += lines
        self._next_number = first_number + len(lines)
        return self._parse_lines()

    def flush(self) -> RecordBatch:
        # One line may be a title whose header is not written yet.
        if self._table is None and sum(map(bool, self._lines)) < 2:
            return RecordBatch()
        batch = self._parse_lines(is_idle=True)
        if self._table is None:
            return batch
        self._table.release_withheld()
        return concatenate_batches([batch, self._table.take_batch()])

    def finish(self) -> RecordBatch:
        batch = self._parse_lines(is_idle=True, is_final=True)
        return concatenate_batches([batch, self._table.finish()]) if self._table else batch

    def _parse_lines(self, *, is_idle: bool = False, is_final: bool = False) -> RecordBatch:
        if self._table and self._lines and (batch := self._parse_regular_lines(self._table)):
            return batch
        with _allow_long_cells(self._lines):
            table = self._table or self._find_table(is_idle)
            return self._parse_rows(table, is_idle, is_final) if table else RecordBatch()

    def _find_table(self, is_final: bool) -> Table | None:
        column = next(iter(self.options.column_names), None)
        header = find_text_header(self._lines, column, is_final)
        if header is None:
            return None
        if column is None:
            header = confirm_only_column(header, self._lines[header.start :], self.notices)
        self._delimiter, self._table = header.delimiter, Table(self, header.cells)
        del self._lines[: header.stop]
        return self._table

    def _parse_regular_lines(self, table: Table) -> RecordBatch | None:
        """Parse by column, which is several times faster. Return None unless all lines are data."""
        lines, width = self._lines, len(table.names)
        text = "\n" + "\n".join(lines)
        if len(text) > MAX_CELL_LENGTH or not table.is_plain_data(text):
            return None
        cells = self._split_quoted(lines, width) if '"' in text else self._split(lines, width)
        if cells is None:
            return None
        columns = {
            name: list(map(str.strip, cells[index::width])) for name, index in table.indices.items()
        }
        if not {"", *table.names}.isdisjoint(next(iter(columns.values()))):
            return None
        self._lines = []
        table.add_summed_cells(cells)
        numbers = range(self._next_number - len(lines), self._next_number)
        return build_batch(self.options, columns, numbers, lines)

    def _split(self, lines: list[str], width: int) -> list[str] | None:
        if set(map(str.count, lines, repeat(self._delimiter))) != {width - 1}:
            return None
        return self._delimiter.join(lines).split(self._delimiter)

    def _split_quoted(self, lines: list[str], width: int) -> list[str] | None:
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        try:
            rows = list(reader)
        except csv.Error:
            return None
        is_regular = len(rows) == len(lines) and set(map(len, rows)) == {width}
        return list(chain.from_iterable(rows)) if is_regular else None

    def _parse_rows(self, table: Table, is_idle: bool, is_final: bool) -> RecordBatch:
        lines, start = self._lines, 0
        first_number = self._next_number - len(lines)
        while start < len(lines):
            row = self._split_row(start, len(table.names))
            if row is None and not (is_final or self._is_unclosed(start, table, is_idle)):
                break
            if row is None or not row.cells:
                row = self._recover_stray_quote(start, table, first_number + start)
            text = "\n".join(lines[start : row.stop])
            if len(text) > MAX_CELL_LENGTH and max(map(len, row.cells)) > MAX_CELL_LENGTH:
                reason = f"a cell exceeds the limit of {MAX_CELL_LENGTH:,} characters"
                self.reject(first_number + start, reason, LimitError)
            else:
                table.add_row(first_number + start, row.cells, text)
            start = row.stop
        self._lines = lines[start:]
        return table.take_batch()

    def _split_row(self, start: int, width: int) -> Row | None:
        """Return the row at `start`: None if its quote is open, without cells if it is invalid."""
        lines, delimiter = self._lines, self._delimiter
        line = lines[start]
        if '"' not in line or line.startswith("# "):
            return Row(start, start + 1, delimiter, line.split(delimiter))
        following = (lines[index] + "\n" for index in range(start, len(lines)))
        # The added line is consumed only by a quote that is still open.
        reader = csv.reader(chain(following, ["\n"]), delimiter=delimiter, skipinitialspace=True)
        try:
            cells = next(reader)
        except csv.Error:
            return Row(start, start + 1, delimiter, [])
        stop = start + reader.line_num
        if stop > len(lines):
            return None
        needs_check = stop > start + 1 or delimiter == "\t"
        if needs_check and not self._is_valid_quoting(lines[start:stop], len(cells), width):
            cells = []
        return Row(start, stop, delimiter, cells)

    def _is_valid_quoting(self, lines: list[str], cell_count: int, width: int) -> bool:
        """Detect a stray quote, which would consume every row up to the next quote."""
        if self._delimiter == "\t" and len(lines) > 1 and self._split(lines, width):
            return False
        terminated = [line + "\n" for line in lines]
        try:
            next(
                csv.reader(
                    terminated, delimiter=self._delimiter, skipinitialspace=True, strict=True
                )
            )
        except csv.Error:
            return False
        return len(lines) == 1 or cell_count == width

    def _is_unclosed(self, start: int, table: Table, is_idle: bool) -> bool:
        """Return whether to stop waiting for the quote that opens at `start` to close."""
        following = self._lines[start + 1 :]
        if is_idle and following and self._split(following[-1:], len(table.names)):
            return True
        return sum(map(len, islice(self._lines, start, None))) > MAX_CELL_LENGTH

    def _recover_stray_quote(self, start: int, table: Table, number: int) -> Row:
        # In TSV a quote is usually an ordinary character.
        line, delimiter = self._lines[start], self._delimiter
        cells = self._split([line], len(table.names)) if delimiter == "\t" else None
        if cells is None and len(line) > MAX_CELL_LENGTH:
            cells = [line]
        elif cells is None:
            self.reject(number, f"the row opens a quote that is not closed: {format_value(line)}")
        return Row(start, start + 1, delimiter, cells or [""])


@contextlib.contextmanager
def _allow_long_cells(lines: Sequence[str]) -> Iterator[None]:
    """The limit of the `csv` module is process-wide, so raise it only while it is needed."""
    original_limit = csv.field_size_limit()
    if original_limit >= MAX_CELL_LENGTH or sum(map(len, lines)) < original_limit:
        yield
        return
    csv.field_size_limit(MAX_CELL_LENGTH)
    try:
        yield
    finally:
        csv.field_size_limit(original_limit)
