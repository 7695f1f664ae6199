"""Excel and OpenDocument workbooks, through python-calamine."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import Any
from xml.parsers import expat

from ..errors import InputError, format_value
from ..extras import require_extra
from .base import RecordBatch
from .buffered import BufferedParser
from .columns import format_cell, resolve_columns
from .header import SAMPLE_ROW_COUNT, Row, confirm_only_column, select_header
from .table import Table
from .workbook_size import check_workbook_size

with require_extra("excel", "reading Excel"):
    import python_calamine as calamine

_WORKBOOK_ERRORS = calamine.CalamineError, zipfile.BadZipFile, zlib.error, expat.error, RuntimeError


class ExcelParser(BufferedParser):
    """Reads `options.sheet`, or else the only visible sheet that has the selected columns."""

    max_byte_count = 1 << 27

    def _parse_file(self, file: io.BytesIO) -> RecordBatch:
        try:
            check_workbook_size(file)
            file.seek(0)
            workbook = calamine.CalamineWorkbook.from_filelike(file)
            sheet, header = self._select_sheet(workbook)
        except _WORKBOOK_ERRORS as error:
            raise InputError(f"the file is not a readable Excel workbook: {error}") from None
        table = Table(self, header.cells)
        for row in self._iterate_rows(sheet):
            if row.start >= header.stop:
                table.add_row(row.stop, row.cells, ", ".join(row.cells))
        return table.finish()

    def _select_sheet(self, workbook: Any) -> tuple[Any, Row]:
        visible = calamine.SheetVisibleEnum.Visible
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.visible == visible]
        if self.options.sheet is not None:
            if self.options.sheet not in workbook.sheet_names:
                listed = ", ".join(map(format_value, workbook.sheet_names))
                raise InputError(f"`sheet` must be one of {listed}; got {self.options.sheet!r}")
            names = [self.options.sheet]
        matches, errors = [], []
        for name in names:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            try:
                matches.append((sheet, self._find_header(sheet)))
            except InputError as error:
                errors.append(f"sheet {format_value(name)}: {error}")
        if len(matches) > 1:
            listed = ", ".join(format_value(sheet.name) for sheet, _ in matches)
            raise InputError(f"several sheets have the columns: pass `sheet`, one of {listed}")
        if not matches:
            raise InputError("; ".join(errors[:3]) or "the workbook has no visible sheet")
        return matches[0]

    def _find_header(self, sheet: Any) -> Row:
        rows = list(
            islice(filter(lambda row: any(row.cells), self._iterate_rows(sheet)), SAMPLE_ROW_COUNT)
        )
        header = select_header(rows, next(iter(self.options.column_names), None), is_final=True)
        if header is None:
            raise InputError("it is empty")
        resolve_columns(self.options, header.cells)
        if self.options.column is None:
            texts = [max(row.cells) for row in rows if row.start >= header.start]
            return confirm_only_column(header, texts, self.notices)
        return header

    def _iterate_rows(self, sheet: Any) -> Iterator[Row]:
        rows = sheet.iter_rows() if sheet.height else ()
        for index, values in islice(enumerate(rows), self.options.skip, None):
            yield Row(index, index + 1, "", list(map(_format_excel_cell, values)))


def _format_excel_cell(value: Any) -> str:
    # Excel stores every number as a float, and displays 15 significant digits.
    return f"{value:.15g}" if type(value) is float and abs(value) < 1e15 else format_cell(value)
