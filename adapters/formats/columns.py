"""Selecting named columns, for every format that has them."""

import datetime
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import ergocast as ec

from ..errors import InputError, format_value
from .base import RecordBatch
from .options import ReadOptions

MAX_LISTED_NAMES = 60

_PUNCTUATION = re.compile(r"[\s_#]+")


def _fold_case(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def _fold_punctuation(name: str) -> str:
    return _PUNCTUATION.sub("", _fold_case(name)) or name


def find_column(name: str, header: Sequence[str]) -> int | None:
    """Return the index of `name` in `header`. Case and spacing count only to resolve a tie."""
    for normalize in str.strip, _fold_case, _fold_punctuation:
        expected = normalize(name)
        indices = [index for index, cell in enumerate(header) if normalize(cell) == expected]
        if len(indices) > 1:
            raise InputError(f"{len(indices)} columns are named {format_value(name)}: rename one")
        if indices:
            return indices[0]
    return None


def create_column_error(name: str | None, header: Sequence[str]) -> InputError:
    """Create the error for a column that is absent, or with `name=None` not specified."""
    listed = ", ".join(format_value(cell) for cell in header[:MAX_LISTED_NAMES] if cell)
    if len(header) > MAX_LISTED_NAMES:
        listed += ", ..."
    if name is None:
        return InputError(f"name the column of the symbols with `column`: {listed}")
    return InputError(f"there is no column {format_value(name)}; there are {listed}")


def resolve_columns(options: ReadOptions, header: Sequence[str]) -> dict[str | None, int]:
    """Map each selected name to its index. The key None is the only column, if none is named."""
    indices: dict[str | None, int] = {}
    if options.column is None:
        named = [index for index, cell in enumerate(header) if cell]
        if len(named) > 1:
            raise create_column_error(None, header)
        indices[None] = named[0] if named else 0
    for name in options.selected_names:
        index = find_column(name, header)
        if index is None:
            raise create_column_error(name, header)
        indices[name] = index
    return indices


def build_batch(
    options: ReadOptions,
    columns: Mapping[str | None, Sequence[Any]],
    numbers: Sequence[int],
    records: Sequence[str] = (),
) -> RecordBatch:
    """Assign `columns`, which are keyed as by `resolve_columns`, to their roles."""
    field_names = [*options.covariates, *filter(None, [options.fold])]
    return RecordBatch(
        _join_columns([columns[name] for name in options.column_names or [None]], "+"),
        numbers,
        _join_columns([columns[name] for name in options.key_names], "+"),
        _join_columns([columns[name] for name in options.time_names], " "),
        records,
        {name: columns[name] for name in field_names},
    )


def _join_columns(columns: Sequence[Sequence[Any]], separator: str) -> Sequence[Any]:
    if len(columns) < 2:
        return columns[0] if columns else ()
    return [_join_cells(cells, separator) for cells in zip(*columns, strict=True)]


def _join_cells(cells: tuple[Any, ...], separator: str) -> Any:
    if isinstance(cells[0], ec.Marker):
        return cells[0]
    return separator.join(cells).strip() if any(cells) else ""


def format_cell(value: Any) -> str:
    """Return a typed value as the text that a CSV export would contain."""
    match value:
        case str():
            return value.strip()
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float() if math.isnan(value):
            return ""
        case ec.Marker():
            return f"<{value}>"
        case datetime.timedelta():
            return str(value.total_seconds())
        case bytes():
            return value.decode(errors="backslashreplace").strip()
    return str(value)
