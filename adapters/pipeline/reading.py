"""Reading whole files or data frames into a `Dataset`."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import attrs

import ergocast as ec

from ..errors import InputError, LimitError, format_value
from ..formats.options import ReadOptions
from . import validation
from .building import build_dataset
from .dataset import Dataset
from .events import check_sequence_options
from .schema import InputSchema, build_schema, check_decimal_mark, select_value_texts
from .sources import SourceReader, is_path
from .store import RecordStore

MAX_ALPHABET_SIZE = 1_000_000
EARLY_VALIDATION_COUNT = 100_000  # so that a wrong column is refused before all of it is read

Progress = Callable[[str, int, int | None], None]


def read(*sources: Any, **options: Any) -> Dataset:
    """Read files or data frames as the command does.

    Args:
        *sources: Paths, "-" for standard input, or pandas, Polars or Arrow data frames.
        **options: The fields of `ReadOptions`.

    Returns:
        The symbols, with their cases, events and locations.

    Raises:
        InputError: The content is invalid or ambiguous. The message gives the line and the cause.
        SettingError: The options are invalid.
        OSError: A file cannot be opened.

    Example:
        >>> log = read("docs/examples/tickets.csv", column="step", key="ticket", time="when")
        >>> log.cases[0].symbols[:2]
        ['opened', 'assigned']
    """
    return read_dataset(sources, ReadOptions(**options))


def read_dataset(
    sources: Sequence[Any],
    options: ReadOptions,
    *,
    schema: InputSchema | None = None,
    alphabet: Sequence[Any] = (),
    for_scoring: bool = False,
    keep_records: bool = False,
    progress: Progress | None = None,
) -> Dataset:
    """Read files or data frames for an existing model.

    Args:
        sources: As for `read`.
        options: The input options.
        schema: The model's schema, whose bins, templates and formats apply.
        alphabet: The model's symbols, whose spelling and type the values take.
        for_scoring: Whether to fit bins on the first fifth only, so that the rest can be scored.
        keep_records: Whether to keep each record's text for `Dataset.get_record`.
        progress: Called with a task name, the bytes read and their total.

    Returns:
        The dataset.

    Raises:
        InputError: As for `read`.

    Example:
        >>> paths = ["docs/examples/seattle-weather.csv"]
        >>> options = ReadOptions(column="wind", bins=3)
        >>> first = read_dataset(paths, options, for_scoring=True)
        >>> read_dataset(paths, options, schema=first.schema).bins == first.bins
        True
    """
    if is_path(sources) or not len(sources):
        raise ec.SettingError(
            f"`sources` must list paths or data frames; got {format_value(sources)}"
        )
    store = RecordStore(options, keep_records=keep_records)
    report_bytes = _create_byte_reporter(sources, progress)
    for source in sources:
        _load_source(store, SourceReader(source, options, schema, report_bytes), schema, alphabet)
    if not set(store.symbols.get_column().values[:3]) - {"", ec.GAP}:
        raise InputError(f"{store.describe_sources()}: the file has no symbols")
    check_sequence_options(store.options, store.has_sequences)
    inferred = build_schema(store.create_sample(), store.options, schema, alphabet)
    _validate_symbols(store, inferred, alphabet)
    column = store.symbols.get_column()
    with store.annotate_error_location(column):
        check_decimal_mark(column.values, options, schema, inferred)
    return build_dataset(
        store, inferred, alphabet, for_scoring=for_scoring, fit_means=not (schema and schema.bins)
    )


def _create_byte_reporter(
    sources: Sequence[Any], progress: Progress | None
) -> Callable[[int], None] | None:
    if progress is None:
        return None
    paths = [source for source in sources if is_path(source) and source != "-"]
    total, completed = sum(map(os.path.getsize, paths)), 0

    def report_bytes(byte_count: int) -> None:
        nonlocal completed
        completed += byte_count
        progress("Reading", completed, total or None)

    return report_bytes


def _load_source(
    store: RecordStore, reader: SourceReader, schema: InputSchema | None, alphabet: Sequence[Any]
) -> None:
    if store.names and not (store.options.is_keyed or store.options.time):
        store.add_separator(reader.name)
    store.names.append(reader.name)
    for chunk in reader.iterate_strictly():
        passed_thresholds = _list_passed_thresholds(store)
        store.add_batch(chunk.batch, reader.name, reader.unit)
        prefix = f"{reader.name}: " if len(store.names) > 1 else ""
        store.notices += [prefix + notice for notice in chunk.notices]
        if chunk.batch.symbols:
            store.options, store.format = reader.options, store.format or reader.format
        if passed_thresholds != _list_passed_thresholds(store) and store.format != "log":
            sample = attrs.evolve(store.create_sample(), times=(), fields={})
            _validate_symbols(
                store, build_schema(sample, store.options, schema, alphabet), alphabet
            )


def _list_passed_thresholds(store: RecordStore) -> list[bool]:
    symbols = store.symbols
    return [len(symbols) >= EARLY_VALIDATION_COUNT, symbols.distinct_count > MAX_ALPHABET_SIZE]


def _validate_symbols(store: RecordStore, schema: InputSchema, alphabet: Sequence[Any]) -> None:
    if not validation.has_free_symbols(store.options, schema):
        return
    texts = select_value_texts(store.symbols.get_column().values, store.options)
    try:
        if len(texts) > MAX_ALPHABET_SIZE:
            raise LimitError(
                f"there are more than the limit of {MAX_ALPHABET_SIZE:,} different symbols"
            )
        if not alphabet and not store.options.as_is:
            validation.validate_cardinality(texts, len(store.symbols))
    except InputError as error:
        raise type(error)(f"{store.describe_sources()}: {error}") from None
