"""The table of `score --per-symbol`: a row for each item, as CSV or Parquet."""

import csv
import functools
import io
import math
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import IO, Any

import ergocast as ec

from ..extras import require_extra
from ..formats.files import StrPath
from ..pipeline import Dataset
from ..records import escape_cell, escape_surrogates, format_label
from ..storage.atomic import check_output_path, open_atomic_writer

TABLE_SUFFIXES = (".csv", ".parquet")
_TEXT_COLUMNS = ("file", "key", "symbol", "predicted")


def check_table_path(path: StrPath, *, force: bool = False) -> None:
    """Refuse a path that `write_score_table` would refuse, before any work is done for it."""
    suffix = PurePath(path).suffix.lower()
    if suffix not in TABLE_SUFFIXES:
        raise ec.SettingError(f"`per_symbol` must end in .csv or .parquet; got {path}")
    if suffix == ".parquet":
        with require_extra("parquet", "writing Parquet"):
            import pyarrow.parquet  # noqa: F401
    check_output_path(path, force=force)


def write_score_table(
    dataset: Dataset, columns: Mapping[str, Any], path: StrPath, *, force: bool = False
) -> None:
    """Write `columns`, after the location and key of each item of `dataset`."""
    table = _build_location_columns(dataset) | dict(columns)
    write = _write_parquet if PurePath(path).suffix.lower() == ".parquet" else _write_csv
    with open_atomic_writer(path, force=force) as file:
        write(table, file)


def _build_location_columns(dataset: Dataset) -> dict[str, Any]:
    files, numbers = [], []
    for location in map(dataset.place, range(len(dataset))):
        files.append(location.file)
        numbers.append(location.number)
    columns: dict[str, Any] = {"file": files} if len(set(files)) > 1 else {}
    columns[dataset.place(0).unit] = numbers
    if dataset.keys:
        columns["key"] = dataset.keys
    return columns


def _format_texts(values: Iterable[Any], escape: Any) -> Iterable[str | None]:
    @functools.cache
    def format_text(value: Any) -> str | None:
        return None if value is None else escape(format_label(value))

    return map(format_text, values)


def _iterate_numbers(values: Any) -> Iterable[float | None]:
    """Yield Python numbers, with None for NaN. `csv` would write the `repr` of a NumPy float."""
    numbers = values if isinstance(values, list) else memoryview(values)
    return (None if math.isnan(number) else number for number in numbers)


def _write_csv(table: Mapping[str, Any], file: IO[bytes]) -> None:
    cells = [
        _format_texts(values, escape_cell) if name in _TEXT_COLUMNS else _iterate_numbers(values)
        for name, values in table.items()
    ]
    text_file = io.TextIOWrapper(file, encoding="utf-8", newline="")
    writer = csv.writer(text_file, lineterminator="\n")
    writer.writerow(table)
    writer.writerows(zip(*cells, strict=True))
    text_file.detach()  # flushes, and leaves `file` open for the atomic writer


def _write_parquet(table: Mapping[str, Any], file: IO[bytes]) -> None:
    import numpy as np
    import pyarrow
    import pyarrow.parquet

    arrays = {
        name: pyarrow.array(_format_texts(values, escape_surrogates), pyarrow.string())
        if name in _TEXT_COLUMNS
        else pyarrow.array(np.asarray(values), from_pandas=True)  # NaN becomes null
        for name, values in table.items()
    }
    pyarrow.parquet.write_table(pyarrow.table(arrays), file)
