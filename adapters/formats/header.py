"""Locating the header row of a table, and its delimiter."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..errors import InputError, format_value
from .columns import create_column_error, find_column

DELIMITERS = ",;\t|"
NO_DELIMITER = "\x1f"  # for a table of one column; text does not contain it
SAMPLE_ROW_COUNT = 30
MAX_PREAMBLE_LINE_COUNT = 1000
MAX_HEADER_LINE_COUNT = 20

_DECIMAL_COMMA = re.compile(r"\s*-?[\d.]+(,\d+)?\s*")


class Row(NamedTuple):
    """The lines `start:stop` of a table, split at `delimiter`."""

    start: int
    stop: int
    delimiter: str
    cells: list[str]

    @property
    def filled_count(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def is_comment(self) -> bool:
        return self.cells[0].startswith(("#", "//")) and self.cells[0] != "#"


def find_text_header(lines: Sequence[str], column: str | None, is_final: bool) -> Row | None:
    """Return the header among the first `lines`, or None if more lines are needed.

    The delimiter is the one under which a line names `column`. Unlike `csv.Sniffer`, this is not
    misled by titles or decimal commas, and it needs no data rows.
    """
    rows = [row for delimiter in DELIMITERS for row in _split_sample(lines, delimiter)]
    rows.sort(key=lambda row: row.start)
    starts = sorted({row.start for row in rows if not row.is_comment})
    is_final = is_final or len(starts) >= SAMPLE_ROW_COUNT or len(lines) > MAX_PREAMBLE_LINE_COUNT
    if starts and _is_single_column(lines, rows, starts, column, is_final):
        return _split_row(lines, starts[0], NO_DELIMITER)
    header = select_header(rows, column, is_final)
    if header and len(header.cells) == 1:
        return header._replace(delimiter=NO_DELIMITER)
    return header


def _is_single_column(
    lines: Sequence[str], rows: list[Row], starts: list[int], column: str | None, is_final: bool
) -> bool:
    """Return whether a one-cell line is followed only by numbers or by undelimited values."""
    first_rows = [row for row in rows if row.start == starts[0]]
    if any(len(row.cells) > 1 for row in first_rows):
        return False
    if column is None:
        return is_final and all(_DECIMAL_COMMA.fullmatch(lines[start]) for start in starts[1:])
    is_undelimited = len(starts) > 2 and all(len(row.cells) == 1 for row in rows)
    return is_undelimited and find_column(column, first_rows[0].cells) is not None


def _split_sample(lines: Sequence[str], delimiter: str) -> Iterator[Row]:
    start = row_count = 0
    while start < min(len(lines), MAX_PREAMBLE_LINE_COUNT) and row_count < SAMPLE_ROW_COUNT:
        row = _split_row(lines, start, delimiter)
        if lines[start].strip(DELIMITERS + ' "'):
            yield row
            row_count += not row.is_comment
        start = row.stop


def _split_row(lines: Sequence[str], start: int, delimiter: str) -> Row:
    # A quoted name may contain line breaks, but a stray quote in a title must not consume rows.
    window = (line + "\n" for line in lines[start : start + MAX_HEADER_LINE_COUNT])
    reader = csv.reader(window, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        cells, line_count = next(reader), reader.line_num
    except csv.Error:
        cells, line_count = [cell.strip().strip('"') for cell in lines[start].split(delimiter)], 1
    return Row(start, start + line_count, delimiter, [cell.strip() for cell in cells] or [""])


def select_header(rows: Sequence[Row], column: str | None, is_final: bool) -> Row | None:
    """Return the header among candidate `rows`, or None if more rows are needed."""
    naming = [row for row in rows if column and _has_name(row, column)]
    uncommented = [row for row in rows if not row.is_comment]
    for row in sorted(naming, key=lambda row: row.is_comment):
        is_decidable = is_final or not row.is_comment
        if is_decidable and row.filled_count > 1 and not _is_data(row, uncommented):
            return row
    if not rows or not is_final:
        return None
    if naming and naming[0].filled_count == 1 and _is_only_title(naming):
        return max(naming, key=lambda row: len(row.cells))
    header = _find_widest_row(uncommented or rows)
    if header in naming or (column is None and header.filled_count == 1):
        return header
    error = create_column_error(column, header.cells)
    if naming and naming[0].filled_count > 1 and not _has_number(naming[0]):
        raise InputError(
            f"the header may be line {header.start + 1} or line {naming[0].start + 1}: "
            f"pass `skip` {naming[0].start} for the latter. Otherwise {error}"
        )
    raise error


def confirm_only_column(header: Row, texts: Sequence[str], notices: list[str]) -> Row:
    """Return `header`, or a header without names if it is a value. `texts` start with its own."""
    name = max(header.cells)
    if texts[0] in texts[1:SAMPLE_ROW_COUNT] or name.lstrip("-")[:1].isdigit():
        return header._replace(stop=header.start, cells=[""] * len(header.cells))
    notices.append(f"read {format_value(name)} as a header; if not, add one or pass `format` text")
    return header


def _has_name(row: Row, column: str) -> bool:
    try:
        return find_column(column, row.cells) is not None
    except InputError:  # The name is duplicated, which is reported if this is the header.
        return True


def _is_only_title(naming: Sequence[Row]) -> bool:
    return len({row.start for row in naming}) == 1


def _has_number(row: Row) -> bool:
    return any(cell[:1].isdigit() for cell in row.cells)


def _is_data(row: Row, rows: Sequence[Row]) -> bool:
    """Return whether a row that contains the column name lies under another header."""
    above = [
        other
        for other in rows
        if other.start < row.start
        and other.delimiter == row.delimiter
        and other.filled_count >= row.filled_count
    ]
    return bool(above) and (above[-1].stop == row.start or _has_number(row))


def _find_widest_row(rows: Sequence[Row]) -> Row:
    """Return the fullest row of the commonest multi-cell shape, if most rows have that shape."""
    shapes = Counter((row.delimiter, len(row.cells)) for row in rows if row.filled_count > 1)
    if shapes:
        shape = max(shapes, key=lambda shape: (shapes[shape], shape[1]))
        if 2 * shapes[shape] >= len({row.start for row in rows}):
            matching = [row for row in rows if (row.delimiter, len(row.cells)) == shape]
            # A data frame's index column has no name.
            return max(matching, key=lambda row: sum(map(bool, row.cells[1:])))
    first_rows = [row for row in rows if row.start == rows[0].start]
    return max(first_rows, key=lambda row: (row.filled_count, len(row.cells)))
