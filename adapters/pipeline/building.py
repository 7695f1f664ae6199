"""Converting, sorting, grouping and binning the records of a `Dataset`."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import attrs

import ergocast as ec

from ..formats.base import gather
from ..formats.options import ReadOptions
from . import validation
from .coding import CodedColumn, ColumnEncoder
from .dataset import Dataset, Stream, compute_time_order
from .grouping import arrange_records
from .periods import parse_log_times
from .schema import InputSchema
from .store import RecordStore
from .symbols import SymbolConverter
from .time_formats import parse_time_column
from .timestamps import Times

WARM_UP_SHARE = 0.2


def build_dataset(
    store: RecordStore,
    schema: InputSchema,
    alphabet: Sequence[Any],
    *,
    for_scoring: bool = False,
    fit_means: bool = False,
) -> Dataset:
    """Convert, sort and group the records of `store`, which the dataset then owns."""
    options = store.options
    has_readings = schema.has_readings or options.is_binned
    # Bins are fitted after sorting, so the first conversion yields the readings.
    unbinned = attrs.evolve(schema, numeric=True, bins=None) if has_readings else schema
    converter = SymbolConverter(options, unbinned, alphabet)
    texts = store.symbols.get_column()
    with store.annotate_error_location(texts):
        converted = CodedColumn(texts.codes, list(map(converter.convert, texts.values)))
    times, time_notices = _parse_times(store, schema)
    notices = [*store.notices, *time_notices, *_list_notices(store, schema, converted, alphabet)]
    store.symbols, store.times = ColumnEncoder(), []  # The texts are no longer needed.
    stream, rows = _arrange(store, converted, times)
    readings, warm_up_count = _separate_series(stream, store) if has_readings else (), 0
    if options.is_binned and fit_means:
        fitted: Sequence[Any] = readings
        if for_scoring and options.bins:
            fitted = gather(readings, compute_time_order(store, rows, times))
            warm_up_count = _count_warm_up(fitted)
        bins = _fit_bins(fitted[: warm_up_count or None], options)
        schema = attrs.evolve(schema, bins=bins)
        notices += _list_bin_notices(bins, options, warm_up_count)
    if has_readings:
        stream = (
            _encode_readings(stream, converted.values, schema.bins) if schema.bins else readings
        )
    return Dataset(
        stream=stream,
        options=options,
        schema=schema,
        warm_up_count=warm_up_count,
        notices=tuple(dict.fromkeys(notices)),
        store=store,
        rows=rows,
        times=times,
        readings=readings or None,
    )


def _parse_times(store: RecordStore, schema: InputSchema) -> tuple[Times | None, list[str]]:
    if not store.times or (schema.format == "log" and not any(store.times)):
        return None, []
    if schema.format == "log":
        formats = schema.time_formats
        times = parse_log_times(store.times, formats[0], None) if formats else None
        return times, [] if times else ["the timestamps are not used: pass their `time_format`"]
    with store.annotate_error_location(store.times):
        return parse_time_column(store.times, schema.time_formats, store.options)


def _arrange(
    store: RecordStore, column: CodedColumn, times: Times | None
) -> tuple[Stream, Sequence[int]]:
    options = store.options
    sort_keys = times.sort_keys if times and options.time else None
    if not store.keys and sort_keys is None:
        return column, range(len(column))
    end_symbols = {s for s in column.values if s is ec.END or options.is_end_symbol(s)}
    symbols, rows = arrange_records(
        list(column), store.keys, sort_keys, end_symbols, options.is_complete
    )
    return tuple(symbols), rows


def _list_notices(
    store: RecordStore, schema: InputSchema, converted: CodedColumn, alphabet: Sequence[Any]
) -> list[str]:
    options, notices = store.options, []
    if schema.numeric and options.numeric is None:
        notices.append(validation.NUMERIC_NOTICE)
    if validation.has_free_symbols(options, schema):
        texts = [symbol for symbol in dict.fromkeys(converted.values) if type(symbol) is str]
        if not (alphabet or options.as_is or store.has_sequences):
            notices += validation.list_structure_notices(texts)
        notices += validation.list_spelling_notices(texts)
    original_texts, gap_counts = store.symbols.get_column().values, Counter[str]()
    for code, symbol in enumerate(converted.values):
        if symbol is ec.GAP and original_texts[code] not in ("<GAP>", ec.GAP):
            gap_counts["missing" if original_texts[code] else "empty"] += converted.codes.count(
                code
            )
    for kind, count in gap_counts.items():
        notices += validation.list_gap_notices(count, kind, bool(schema.numeric))
    return notices + validation.list_end_notices([*converted.values, *alphabet], options)


def _separate_series(readings: Stream, store: RecordStore) -> tuple[Any, ...]:
    """Among readings `GAP` is one missing value, so `BEGIN` separates the files."""
    separated = list(readings)
    for row in () if store.has_sequences else store.separator_rows:
        separated[row] = ec.BEGIN
    return tuple(separated)


def _count_warm_up(readings: Sequence[Any]) -> int:
    """Return the first fifth, extended until it has two different readings."""
    count = math.ceil(WARM_UP_SHARE * len(readings))
    numbers = ((index, value) for index, value in enumerate(readings) if type(value) is float)
    _, first = next(numbers, (0, None))
    change_index = next((index for index, value in numbers if value != first), 0)
    if change_index < count:
        return count
    return change_index + math.ceil(WARM_UP_SHARE * (len(readings) - change_index))


def _fit_bins(readings: Sequence[Any], options: ReadOptions) -> ec.Bins:
    numbers = [value for value in readings if type(value) is float]
    if options.bins is None:
        return ec.Bins(options.edges).with_means(numbers)
    return ec.Bins.fit(numbers, options.bins)


def _list_bin_notices(bins: ec.Bins, options: ReadOptions, warm_up_count: int) -> list[str]:
    notices = []
    if warm_up_count:
        notices.append(
            f"the bins come from the first {warm_up_count:,} values, which are not scored"
        )
    if options.bins and len(bins.labels) < options.bins:
        notices.append(f"tied readings leave only {len(bins.labels)} bins")
    return notices


def _encode_readings(readings: Stream, distinct: Sequence[Any], bins: ec.Bins) -> tuple[Any, ...]:
    numbers = [value for value in distinct if type(value) is float]
    label_by_number = dict(zip(numbers, bins.encode(numbers), strict=True))
    return tuple(map(label_by_number.get, readings, readings))
