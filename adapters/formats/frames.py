"""pandas, Polars and Arrow data frames as input and as output, through narwhals."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals

import ergocast as ec

from ..errors import format_value
from .base import RecordBatch
from .columns import build_batch, create_column_error, find_column, format_cell, resolve_columns
from .json_fields import FieldSelector
from .options import ReadOptions


def read_frame(native_frame: Any, options: ReadOptions) -> RecordBatch:
    """Return the records of a data frame or series, as its CSV export would give them."""
    frame = _wrap_frame(_reset_pandas_index(native_frame, options))
    names = [str(name) for name in frame.columns]
    selected = select_frame_columns(options, names)
    frame = frame[options.skip :, [names.index(name) for name in selected]]
    frame = frame.rename({name: str(name) for name in frame.columns})
    numbers = range(options.skip + 1, options.skip + 1 + len(frame))
    if any(map(_is_nested, frame.iter_columns())):
        return _read_nested_rows(frame, options, numbers)
    columns = {
        name: _format_series(frame.get_column(selected[index]))
        for name, index in resolve_columns(options, selected).items()
    }
    return build_batch(options, columns, numbers)


def select_frame_columns(options: ReadOptions, names: Sequence[str]) -> list[str]:
    """Return those of `names` that the options select, or descend into with a dotted name."""
    selected = [] if options.column else [names[resolve_columns(options, names)[None]]]
    for name in options.selected_names:
        index = find_column(name, names)
        if index is None:
            index = find_column(name.partition(".")[0], names)
        if index is None:
            raise create_column_error(name, names)
        selected.append(names[index])
    return list(dict.fromkeys(selected))


def _reset_pandas_index(frame: Any, options: ReadOptions) -> Any:
    """With a `column`, turn the named index levels of a pandas frame or series into columns."""
    if narwhals.dependencies.is_pandas_series(frame):
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    if not (options.column and narwhals.dependencies.is_pandas_dataframe(frame)):
        return frame
    index_names = [name for name in frame.index.names if name not in (None, *frame.columns)]
    return frame.reset_index(level=index_names) if index_names else frame


def _wrap_frame(native_frame: Any) -> Any:
    try:
        frame = narwhals.from_native(native_frame, allow_series=True)
    except TypeError:
        kind = type(native_frame).__name__
        raise ec.SettingError(f"a source must be a path or a data frame; got {kind}") from None
    except narwhals.exceptions.DuplicateError as error:
        raise ec.SettingError(f"the data frame has duplicate column names: {error}") from None
    if isinstance(frame, narwhals.Series):
        return frame.alias(frame.name or "value").to_frame()
    return frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame


def _is_nested(series: Any) -> bool:
    if series.dtype != narwhals.Object:
        return bool(series.dtype.is_nested())
    first_values = map(_convert_array, series.drop_nulls().head(1).to_list())
    return any(isinstance(value, list | dict) for value in first_values)


def _convert_array(value: Any) -> Any:
    """pandas loads a list column of a Parquet file as NumPy arrays."""
    return value.tolist() if getattr(value, "ndim", 0) else value


def _read_nested_rows(frame: Any, options: ReadOptions, numbers: range) -> RecordBatch:
    selector = FieldSelector(options)
    for number, cells in zip(numbers, frame.iter_rows(named=True), strict=True):
        row = {name: _convert_array(value) for name, value in cells.items()}
        selector.add_record(row if options.column else row[frame.columns[0]], number, str(row))
    return selector.take_batch(is_final=True)


def _format_series(series: Any) -> list[str]:
    is_null = series.is_null().to_list()
    if series.dtype == narwhals.Datetime:
        texts = _format_datetimes(series)
    elif series.dtype.is_float():
        texts = _format_floats(series, any(is_null))
    elif series.dtype == narwhals.Boolean and series.implementation.is_pandas_like():
        texts = list(map(str, series.to_list()))
    else:
        texts = list(map(format_cell, series.to_list()))
    if not any(is_null):
        return texts
    return ["" if is_missing else text for text, is_missing in zip(texts, is_null, strict=True)]


def _format_floats(series: Any, has_nulls: bool) -> list[str]:
    # NumPy prints the shortest text for the series' own precision.
    texts = ["" if text == "nan" else text for text in series.to_numpy().astype(str).tolist()]
    # pandas stores an integer column that has missing values as floats.
    if has_nulls and all(text.endswith(".0") for text in texts if text):
        return [text.removesuffix(".0") for text in texts]
    return texts


def _format_datetimes(series: Any) -> list[str]:
    """Format in ISO 8601 with the local offset. `to_list` would lose nanoseconds."""
    import numpy

    local = series.dt.replace_time_zone(None).to_numpy()
    is_dates = bool(numpy.all((local == local.astype("datetime64[D]")) | numpy.isnat(local)))
    is_naive = series.dtype.time_zone is None
    unit: Any = "D" if is_dates and is_naive else None
    texts: list[str] = numpy.datetime_as_string(local, unit=unit).tolist()
    if is_naive:
        return texts
    universal = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
    offsets = numpy.nan_to_num((local - universal) / numpy.timedelta64(1, "m")).tolist()
    return [text + _format_offset(minutes) for text, minutes in zip(texts, offsets, strict=True)]


@functools.cache
def _format_offset(minutes: float) -> str:
    return "{}{:02}:{:02}".format("-" if minutes < 0 else "+", *divmod(round(abs(minutes)), 60))


def create_frame(columns: Mapping[str, Any], like: Any = "pandas") -> Any:
    """Build a data frame from result columns.

    A column that mixes markers or strings with other values becomes text, with markers written
    as "<END>", "<BEGIN>" and "<GAP>". `read` converts those back.

    Args:
        columns: Sequences or arrays of equal length, by name.
        like: A data frame or series whose library to use, or "pandas", "polars" or "pyarrow".

    Returns:
        A data frame of that library.

    Raises:
        SettingError: `like` identifies no installed library.

    Example:
        >>> create_frame({"next": ["close", ec.END]}, "polars")["next"].to_list()
        ['close', '<END>']
    """
    if not isinstance(like, str):
        backend = _wrap_frame(like).implementation
    elif like in ("pandas", "polars", "pyarrow"):
        backend = like
    else:
        raise ec.SettingError(
            f"`like` must be a data frame, 'pandas', 'polars' or 'pyarrow'; "
            f"got {format_value(like)}"
        )
    data = {name: _convert_column(values) for name, values in columns.items()}
    try:
        return narwhals.from_dict(data, backend=backend).to_native()
    except ImportError as error:
        raise ec.SettingError(f"{like} is not installed: run pip install {like}") from error


def _convert_column(values: Any) -> Any:
    if hasattr(values, "dtype") and values.dtype != object:
        return values
    values = list(values)
    types = set(map(type, values)) - {type(None)}
    if types == {int, float}:
        return [None if value is None else float(value) for value in values]
    if ec.Marker in types or len(types) > 1:
        return [
            value if value is None or type(value) is str else format_cell(value) for value in values
        ]
    return values
