"""Signs that a row of a table is not data. Each row is compared with the first data row."""

import contextlib
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

#: The kinds of cell. `NUMBER` includes dates.
NUMBER, WORD, EMPTY, HASH_PREFIXED = "nweh"

_SUM_WORDS = r"(?:grand |sub-? ?|overall )?totals?|summe|gesamt\w*|totale|totaal|合计|合計|итого"
_STATISTIC_WORDS = r"sum|all|average|avg|mean|median|min(?:imum)?|max(?:imum)?|count"
_NOTE_WORDS = (
    r"(?:sources?|notes?) ?:|\(c\)|©|copyright|(?:generated|exported|printed)(?: (?:on|at|by)\b|:)"
)
SUM_LABEL = re.compile(rf"(?:{_SUM_WORDS})(?: ?[:(].*)?", re.IGNORECASE)
#: This also matches names, such as "Max Weber" and "Total Energies".
POSSIBLE_LABEL = re.compile(
    rf"(?:{_SUM_WORDS}|{_STATISTIC_WORDS})(?:\W.*)?|.*\s(?:sub)?total:?", re.IGNORECASE
)
_NOTE = re.compile(_NOTE_WORDS, re.IGNORECASE)
_ROW_COUNT = re.compile(r"\(\d+ rows?(?: affected)?\)|\d+ rows? (?:selected|in set)\b.*")
_RULER = re.compile(r"[-=_+*~:|\s]*[-=_*~]{3}[-=_+*~:|\s]*|[-:]*(?::-|-:)[-:]*|[─-╿\s]+|```\w*")
_NUMBER_OR_DATE = re.compile(r"[-+]?\d(?:[\d\W]*|.*[^\d.,]\d.*)")
_AMOUNT = re.compile(r"\W*(?:\d[\d.,' \xa0\u202f]*(?:[eE][-+]?\d+)?.{0,6})?")
_NOT_A_NAME = re.compile(r"\d|^(?:#?n/?a|nan|null|none|[-?.]+)$", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")
# These match in "\n" + text wherever a line of the header's width may not be data.
_UNNUMBERED_LINE = re.compile(r'\n[ "]*+(?!-?\d)')
_TOTAL_CELL = re.compile(r'total:?[ "]*(?:[,;|\t\n]|$)')
_SUSPECT_LINE = re.compile(
    rf"\n(?!\w{{0,2}}\d)[ \t\"|,;]*+(?:[#\x1a\ufeff─-╿]|//|[-=_+*~:]{{3}}"
    rf"|(?:{_SUM_WORDS}|{_STATISTIC_WORDS})\b|{_NOTE_WORDS})",
    re.IGNORECASE,
)


def classify_cells(cells: Sequence[str]) -> str:
    """Return the kind of each cell."""
    return "".join(map(_classify_cell, cells))


def _classify_cell(cell: str) -> str:
    if _NUMBER_OR_DATE.fullmatch(cell):
        return NUMBER
    return HASH_PREFIXED if cell.startswith("#") else WORD if cell else EMPTY


def find_first_filled(cells: Sequence[str]) -> int:
    """Return the index of the first cell that is not empty."""
    return next(index for index, cell in enumerate(cells) if cell)


class TableShape(NamedTuple):
    """The number of columns, and the kinds of the first data row's cells ("" before that row)."""

    width: int
    is_single_column: bool
    symbol_index: int
    kinds: str

    def is_numeric(self, index: int) -> bool:
        """Return whether the column at `index` has numbers or dates."""
        return self.kinds[index : index + 1] == NUMBER

    def is_plain_data(self, text: str) -> bool:
        """Return whether no full row of `text` needs a check. It has "\\n" before each line."""
        suspect_line = _UNNUMBERED_LINE if self.is_numeric(0) else _SUSPECT_LINE
        has_row_count = self.is_single_column and " row" in text
        return not (has_row_count or suspect_line.search(text) or _TOTAL_CELL.search(text.lower()))

    def is_comment(self, cells: list[str]) -> bool:
        """Return whether the row is a comment, rather than a value such as "#123" or "##ing"."""
        first = cells[0]
        if not first.startswith(("#", "//")) or _SPREADSHEET_ERROR.match(first):
            return False
        if self.kinds.startswith(HASH_PREFIXED) and len(cells) > 1:
            return False
        if len(cells) != self.width or self.kinds.startswith((NUMBER, EMPTY)):
            return True
        return bool(re.match(r"(?:#+|//) (?!\d+$)|###", first))

    def is_ruler(self, cells: list[str]) -> bool:
        """Return whether the row consists of dashes or similar characters."""
        filled = [cell for cell in cells if cell]
        joined = "".join(filled)
        if not self.kinds and "--" in joined and not joined.strip("-"):
            return True
        if len(filled) == 1 and len(cells) == self.width and len(joined) <= len("---"):
            return False  # It may be a rating or a missing value.
        return bool(_RULER.fullmatch(filled[0]) and _RULER.fullmatch(joined))

    def is_note(self, cells: list[str], follows_break: bool) -> bool:
        """Return whether the row is a title or a footer. A break is an empty row or a note."""
        first, is_full_width = cells[0], len(cells) == self.width
        if len(cells) == 1 and not is_full_width:
            return not self.is_single_column or bool(_ROW_COUNT.fullmatch(first))
        is_alone = not any(cells[1:]) and not self.is_single_column
        if _NOTE.match(first):
            return is_alone or self.is_numeric(0) or follows_break or not is_full_width
        if _ROW_COUNT.fullmatch(first) or (is_alone and self.kinds and SUM_LABEL.fullmatch(first)):
            return not any(cells[1:])
        is_prose = first[:1].isalpha() and (first.count(" ") >= 2 or ":" in first)
        if self.is_numeric(0):
            return is_prose and (is_alone or follows_break)
        return is_prose and is_alone and follows_break

    def is_other_header(self, cells: list[str], follows_break: bool) -> bool:
        """Return whether the row names the columns of a different table."""
        if self.is_single_column or not (follows_break or self.is_numeric(0)) or not self.kinds:
            return False
        filled = [cell for cell in cells if cell]
        if any(map(_NOT_A_NAME.search, filled)) or not 2 <= len(filled) == len(set(filled)):
            return False
        word_count = sum(bool(cell) and self.is_numeric(i) for i, cell in enumerate(cells))
        if follows_break:
            return len(cells) != self.width or word_count > 0
        return word_count > 1

    def has_data_shape(self, cells: list[str]) -> bool:
        """Return whether the row has the table's width, and no words in numeric columns."""
        pairs = zip(self.kinds, classify_cells(cells), strict=False)
        return len(cells) == self.width and (NUMBER, WORD) not in pairs

    def find_total_label(self, cells: list[str]) -> int | None:
        """Return the index of a cell such as "Total" or "Max" whose row has otherwise numbers."""
        index = find_first_filled(cells)
        if self.kinds and POSSIBLE_LABEL.fullmatch(cells[index]):
            others = cells[index + 1 :]
            if self.is_numeric(index):
                return index
            return index if any(others) and all(map(_AMOUNT.fullmatch, others)) else None
        *amounts, last = cells
        is_label_last = self.is_numeric(0) and self.symbol_index < len(amounts)
        if is_label_last and _TOTAL_CELL.match(last.lower()):
            return len(amounts) if all(map(_AMOUNT.fullmatch, amounts)) else None
        return None

    def is_unnumbered(self, cells: list[str]) -> bool:
        """Return whether a row of numbers lacks the number or date that starts a data row."""
        if not self.is_numeric(0) or not self.symbol_index or re.search(r"\d", cells[0]):
            return False
        return any(cells[1:]) and all(map(_AMOUNT.fullmatch, cells[1:]))

    def lacks_words(self, cells: list[str]) -> bool:
        """Return whether the row is empty in all later columns that have words."""
        words = [
            cell for cell, kind in zip(cells[1:], self.kinds[1:], strict=False) if kind == WORD
        ]
        return bool(words) and not any(words)


def are_units(rows: Sequence[list[str]], data_cells: list[str]) -> bool:
    """Return whether `rows`, which have no numbers, are filled only above numbers and dates."""
    kinds = classify_cells(data_cells)
    indices = {index for row in rows for index, cell in enumerate(row) if cell}
    return kinds.count(NUMBER) > 1 and all(kinds[i : i + 1] == NUMBER for i in indices)


def is_sum(text: str, column: Sequence[str]) -> bool:
    """Return whether `text` is the sum of the numbers in `column`, under either decimal mark."""
    for mark in ".,":
        if value := _parse_amount(text, mark):
            numbers = [number for cell in column if (number := _parse_amount(cell, mark))]
            if len(numbers) > 1 and math.isclose(value, sum(numbers)):
                return True
    return False


def _parse_amount(text: str, mark: str) -> float | None:
    other_mark = "," if mark == "." else "."
    if not re.search(rf"[{other_mark}](?!\d{{3}}\b)", text):
        with contextlib.suppress(ValueError):
            return float(re.sub(rf"[^-\d{mark}]", "", text).replace(",", "."))
    return None
