"""calamine allocates every cell of a sheet's bounding box, so the box is measured first.

An .xls sheet needs no check: its 65,536 rows of 256 cells are within the limit.
"""

import re
import struct
import zipfile
from typing import IO
from xml.parsers import expat

from .buffered import check_limit

MAX_UNPACKED_BYTE_COUNT = 1 << 29
MAX_CELL_COUNT = 20_000_000

_COLUMN_REFERENCE = re.compile(rb' r="([A-Z]{1,3})\d')
_ROW_REFERENCE = re.compile(rb'row r="(\d{1,10})"')
_BINARY_DIMENSION = re.compile(rb"\x94\x01\x10(.{16})", re.DOTALL)  # the record BrtWsDim
_SCAN_SIZE = 1 << 20


def check_workbook_size(file: IO[bytes]) -> None:
    """Raise a `LimitError` if the workbook, or a sheet of it, is too large to load."""
    if not zipfile.is_zipfile(file):
        return
    with zipfile.ZipFile(file) as archive:
        unpacked_size = sum(member.file_size for member in archive.infolist())
        check_limit(unpacked_size, MAX_UNPACKED_BYTE_COUNT, "bytes of unpacked workbook")
        for name in archive.namelist():
            with archive.open(name) as member:
                if name == "content.xml":
                    _check_ods_sheets(member)
                elif re.search(r"worksheets/[^/]+\.xml$", name):
                    _check_xlsx_sheet(member)
                elif re.search(r"worksheets/sheet[^/]*\.bin$", name):
                    _check_xlsb_sheet(member)


def _check_cell_count(row_count: int, column_count: int) -> None:
    check_limit(row_count * column_count, MAX_CELL_COUNT, "cells in a sheet")


def _check_xlsx_sheet(sheet: IO[bytes]) -> None:
    row_count = column_count = 1
    overlap = b""
    while block := sheet.read(_SCAN_SIZE):
        xml, overlap = overlap + block, block[-32:]
        row_count = max([row_count, *map(int, _ROW_REFERENCE.findall(xml))])
        letters = set(_COLUMN_REFERENCE.findall(xml))
        column_count = max([column_count, *map(_parse_column_letters, letters)])
        _check_cell_count(row_count, column_count)


def _parse_column_letters(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _check_xlsb_sheet(sheet: IO[bytes]) -> None:
    if match := _BINARY_DIMENSION.search(sheet.read(_SCAN_SIZE)):
        _, last_row, _, last_column = struct.unpack("<4I", match[1])
        _check_cell_count(last_row + 1, last_column + 1)


def _check_ods_sheets(content: IO[bytes]) -> None:
    """Only cells with a value count: LibreOffice pads a sheet with repeated empty ones."""
    row_count = column_count = column_number = 0

    def start_element(name: str, attributes: dict[str, str]) -> None:
        nonlocal row_count, column_count, column_number
        if name == "table:table":
            row_count = column_count = 0
        elif name == "table:table-row":
            row_count += _parse_repeat_count(attributes.get("table:number-rows-repeated", ""))
            column_number = 0
        elif name.endswith("table-cell"):
            repeat_count = attributes.get("table:number-columns-repeated", "")
            column_number += _parse_repeat_count(repeat_count)
            if "office:value-type" in attributes:
                column_count = max(column_count, column_number)
                _check_cell_count(row_count, column_count)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start_element
    parser.ParseFile(content)


def _parse_repeat_count(text: str) -> int:
    return int(text[:20]) if text.isdecimal() else 1
