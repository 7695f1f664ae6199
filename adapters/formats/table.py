"""Separating a table's data rows from its comments, rulers, repeated headers, totals and footer.

A row that only resembles a total is data, unless its position or its sum confirms the label.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ..errors import format_value
from .base import Parser, RecordBatch
from .columns import build_batch, find_column, resolve_columns
from .rows import NUMBER, SUM_LABEL, TableShape, are_units, classify_cells, is_sum

MAX_NOTICE_COUNT = 3  # for each kind of skipped row
MAX_SUMMARY_ROW_COUNT = 20
MAX_UNIT_ROW_COUNT = 2
MAX_SUMMED_CELL_COUNT = 100_000

_DOUBTFUL_DATA = "data, though it resembles a total"
_END_OF_FILE = "\x1a"  # DOS programs and some loggers write it


class _Record(NamedTuple):
    number: int
    cells: list[str]
    text: str
    #: Whether it is a total if no data follows.
    is_final_total: bool = False
    #: Whether it is a total if it has the sum of a column.
    may_be_sum: bool = False


class Table:
    """The rows below a header. `add_row` classifies each, and `take_batch` returns the data."""

    def __init__(self, parser: Parser, names: Sequence[str], kinds: str | None = None) -> None:
        """Pass the `kinds` of an earlier table to continue it."""
        self._parser = parser
        self._set_header(names, kinds or "")
        self._may_repeat_header = kinds is not None
        self._follows_blank = self._is_double_spaced = self._has_second_table = False
        self._may_have_units = False  # whether the withheld rows are the first ones
        self._data: list[_Record] = []
        self._notes: list[_Record] = []  # a footer, unless data follows
        self._withheld: list[_Record] = []  # possible units or totals
        self._data_labels: set[str] = set()
        self._summed_cells: list[str] = []  # the data since the last possible total, row by row
        self._skipped_counts = Counter[str]()

    def _set_header(self, names: Sequence[str], kinds: str) -> None:
        self.names = list(names)
        self.indices = resolve_columns(self._parser.options, names)
        symbol_index = next(iter(self.indices.values()))
        self.shape = TableShape(len(names), sum(map(bool, names)) <= 1, symbol_index, kinds)

    @property
    def kinds(self) -> str:
        """The kinds of the first data row's cells, once that row is known."""
        return "" if self._may_have_units else self.shape.kinds

    def is_plain_data(self, text: str) -> bool:
        """Return whether full rows may bypass `add_row`. `text` has "\\n" before each line."""
        is_at_boundary = self._follows_blank or self._is_double_spaced or self._may_repeat_header
        if not self.shape.kinds or self._notes or self._withheld or is_at_boundary:
            return False
        return self.shape.is_plain_data(text)

    def add_summed_cells(self, cells: Sequence[str]) -> None:
        """Keep the cells of full data rows, including those that bypass `add_row`."""
        if len(self._summed_cells) <= MAX_SUMMED_CELL_COUNT:
            self._summed_cells += cells

    @property
    def pending_number(self) -> int | None:
        """The number of the first row that is withheld and may be data."""
        return self._withheld[0].number if self._withheld else None

    def add_row(self, number: int, cells: Sequence[str], text: str) -> None:
        """Classify one row. `text` is its original form."""
        cells = [cell.strip() for cell in cells]
        if self._may_have_units:
            self._resolve_units(cells)
        row, shape = _Record(number, cells, text), self.shape
        follows_break = bool(self._notes) or (self._follows_blank and not self._is_double_spaced)
        if text == '""' and shape.width == 1:  # how CSV writers mark a missing only cell
            self._add_data(row)
        elif not any(cells) or text == _END_OF_FILE:
            self._follows_blank = True
        elif shape.is_comment(cells) or shape.is_ruler(cells):
            self._skip([row], "a comment or ruler")
        elif self._is_header(cells):
            self._add_header(row)
        elif self._has_second_table and not shape.has_data_shape(cells):
            self._notes.append(row)
        elif (label_index := self._find_total_label(cells)) is not None:
            self._add_labelled_row(row, label_index, follows_break)
        elif shape.is_note(cells, follows_break) or self._continues_note(cells):
            self._add_note(row, follows_break)
        elif shape.is_other_header(cells, follows_break):
            self._add_second_table(row)
        elif shape.is_unnumbered(cells) and (cells[0] or 0 not in self.indices.values()):
            is_total = follows_break or shape.lacks_words(cells)
            self._withhold(row._replace(is_final_total=is_total, may_be_sum=True))
        elif self._may_be_units(cells):
            self._withhold(row)
            self._may_have_units = True
        else:
            self._add_data(row)

    def take_batch(self) -> RecordBatch:
        """Return the data rows added since the last call."""
        rows, self._data = self._data, []
        columns = {name: [row.cells[i] for row in rows] for i, name in enumerate(self.indices)}
        numbers, texts = [row.number for row in rows], [row.text for row in rows]
        return build_batch(self._parser.options, columns, numbers, texts)

    def finish(self) -> RecordBatch:
        """Return the remaining data rows, and drop the footer."""
        self._end_section()
        return self.take_batch()

    def release_withheld(self) -> None:
        """Treat the withheld rows as data."""
        for row in self._withheld:
            self._append(row)
        self._withheld, self._may_have_units = [], False

    def _end_section(self) -> None:
        rows, self._withheld, self._may_have_units = self._withheld, [], False
        for index, row in enumerate(rows):
            if row.is_final_total or (row.may_be_sum and self._has_sum(row)):
                self._skip(rows[index:], "a total")
                break
            self._append(row)
            if row.may_be_sum and row is rows[-1]:
                self._add_notice("read", row, _DOUBTFUL_DATA)
        self._skip(self._notes, "another table" if self._has_second_table else "a footer or title")
        self._notes, self._summed_cells, self._has_second_table = [], [], False

    def _skip(self, rows: list[_Record], kind: str) -> None:
        for row in rows:
            self._skipped_counts[kind] += 1
            if self._skipped_counts[kind] <= MAX_NOTICE_COUNT:
                self._add_notice("skipped", row, kind)
            elif self._skipped_counts[kind] == MAX_NOTICE_COUNT + 1:
                self._add_notice("skipped", row, f"{kind}, and later such rows without a notice")

    def _add_notice(self, action: str, row: _Record, kind: str) -> None:
        location = f"{self._parser.unit} {row.number}"
        self._parser.notices.append(f"{action} {location} as {kind}: {format_value(row.text)}")

    def _is_header(self, cells: list[str]) -> bool:
        has_byte_order_mark = cells[0].startswith("\ufeff")
        cells = [cells[0].lstrip("\ufeff").strip('"'), *cells[1:]]
        if self.shape.is_single_column:
            is_at_boundary = self._may_repeat_header or self._follows_blank
            return cells == self.names and (has_byte_order_mark or is_at_boundary)
        if set(cells) == set(self.names):
            return True
        # A joined or rotated file may start with a header that has other columns too.
        shared_count = len(set(cells).intersection(filter(None, self.names)))
        return shared_count > 1 and self._has_selected_names(cells)

    def _has_selected_names(self, cells: list[str]) -> bool:
        return all(find_column(name, cells) is not None for name in self.indices if name)

    def _add_header(self, row: _Record) -> None:
        self._end_section()
        names = [cell.lstrip("\ufeff").strip('"') for cell in row.cells]
        if names != self.names:
            self._skip([row], "a new header")
            self._set_header(names, "")

    def _add_second_table(self, row: _Record) -> None:
        if self._has_selected_names(row.cells):
            advice = f"pass `skip` {row.number - 1} to read that one"
            self._parser.reject(row.number, f"a second table has the columns too: {advice}")
        else:
            self._notes.append(row)
            self._has_second_table = True

    def _continues_note(self, cells: list[str]) -> bool:
        return bool(self._notes) and not any(cells[1:]) and not self.shape.is_single_column

    def _add_note(self, row: _Record, follows_break: bool) -> None:
        is_lone_symbol = self.shape.symbol_index == 0 and row.cells[0].isalnum()
        if is_lone_symbol and len(row.cells) < self.shape.width and not follows_break:
            self._reject_row(row)
        else:
            self._notes.append(row)

    def _find_total_label(self, cells: list[str]) -> int | None:
        return None if cells[0] in self._data_labels else self.shape.find_total_label(cells)

    def _add_labelled_row(self, row: _Record, label_index: int, follows_break: bool) -> None:
        label = row.cells[label_index].casefold()
        may_be_sum = "total" in label or label in ("sum", "all") or bool(SUM_LABEL.match(label))
        if (
            self.shape.is_numeric(label_index)
            or label.startswith(("subtotal", "sub-total", "grand total"))
            or (SUM_LABEL.fullmatch(label) and "" in self._select_cells(row))
            or (may_be_sum and not self._withheld and self._has_sum(row))
        ):
            self._skip([row], "a total")
            self._follows_blank, self._is_double_spaced = True, False  # more statistics may follow
        else:
            is_label_first = not any(row.cells[:label_index])
            is_total = follows_break or (is_label_first and bool(SUM_LABEL.fullmatch(label)))
            is_total = is_total or "" in self._select_cells(row)
            self._withhold(row._replace(is_final_total=is_total, may_be_sum=may_be_sum))
        if may_be_sum:
            self._summed_cells = []

    def _has_sum(self, row: _Record) -> bool:
        cells, width = self._summed_cells, self.shape.width
        return len(cells) <= MAX_SUMMED_CELL_COUNT and any(
            is_sum(text, cells[index::width]) for index, text in enumerate(row.cells[:width])
        )

    def _may_be_units(self, cells: list[str]) -> bool:
        if self.kinds or self._notes or self.shape.is_single_column:
            return False
        return len(self._withheld) < MAX_UNIT_ROW_COUNT and NUMBER not in classify_cells(cells)

    def _resolve_units(self, cells: list[str]) -> None:
        """Decide by the `cells` of the next row whether the withheld first rows are units."""
        if are_units([row.cells for row in self._withheld], cells):
            self._skip(self._withheld, "a row of units")
            self._withheld, self._may_have_units = [], False
            self.shape = self.shape._replace(kinds="")
        elif NUMBER in classify_cells(cells):
            self.release_withheld()

    def _withhold(self, row: _Record) -> None:
        if len(self._withheld) >= MAX_SUMMARY_ROW_COUNT:
            self._add_data(row)
        else:
            self._withheld.append(row)
            self._update_layout(row)

    def _add_data(self, row: _Record) -> None:
        for note in self._notes:
            self._reject_row(note)
        self._notes, self._has_second_table = [], False
        self.release_withheld()
        self._append(row)
        self._update_layout(row)

    def _update_layout(self, row: _Record) -> None:
        # Python's `csv` module on Windows often leaves an empty line after every row.
        self._is_double_spaced = self._follows_blank
        self._may_repeat_header = self._follows_blank = False
        if not self.shape.kinds:
            self.shape = self.shape._replace(kinds=classify_cells(row.cells))

    def _append(self, row: _Record) -> None:
        width = self.shape.width
        if any(row.cells[width:]):
            self._reject_row(row)
            return
        # Some programs omit trailing empty cells.
        cells = row.cells[:width] + [""] * (width - len(row.cells))
        self._data.append(_Record(row.number, [cells[i] for i in self.indices.values()], row.text))
        self.add_summed_cells(cells)
        if SUM_LABEL.fullmatch(cells[0]) and cells[0] not in self._data_labels:
            self._data_labels.add(cells[0])
            if self.shape.symbol_index and len(self._data_labels) <= MAX_NOTICE_COUNT:
                self._add_notice("read", row, _DOUBTFUL_DATA)

    def _select_cells(self, row: _Record) -> list[str]:
        return [row.cells[i] if i < len(row.cells) else "" for i in self.indices.values()]

    def _reject_row(self, row: _Record) -> None:
        cause = f"the row has {len(row.cells)} cell(s), but the header has {self.shape.width}"
        if self._has_second_table:
            cause = "a second table starts, which has other columns; move it to its own file"
        elif len(row.cells) == self.shape.width:
            cause = "a note interrupts the table"
        self._parser.reject(row.number, f"{cause}: {format_value(row.text)}")
