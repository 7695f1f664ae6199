"""Inferring a schema in bounded memory, from files that are then streamed or distributed."""

from collections.abc import Sequence
from typing import Any

from ..errors import CellError, InputError
from ..formats.base import RecordBatch
from ..formats.files import StrPath
from ..formats.options import ReadOptions
from .numbers import DIGITS_TO_ONE
from .reading import read_dataset
from .schema import (
    MAX_SPELLING_COUNT,
    NUMBER_SAMPLE_COUNT,
    TEMPLATE_SAMPLE_COUNT,
    ColumnSample,
    InputSchema,
    build_schema,
    check_decimal_mark,
)
from .sources import SourceReader
from .time_formats import compare_formats, select_time_examples


class SampleBuilder:
    """Keeps of each column only the values that can affect the schema."""

    def __init__(self) -> None:
        self._messages: list[Any] = []
        self._symbols: dict[Any, None] = {}
        self._number_shapes: dict[str, str] = {}
        self._times: dict[str, str] = {}
        self._fields: dict[str, dict[str, None]] = {}
        self._record_count = 0

    def add_batch(self, batch: RecordBatch, file_format: str | None) -> None:
        """Add the next records."""
        self._add_values(batch, len(batch.symbols), batch.symbols if file_format == "log" else ())

    def add_sample(self, sample: ColumnSample) -> None:
        """Add the sample of the next file."""
        self._add_values(sample, sample.record_count, sample.messages)

    def _add_values(
        self, batch: RecordBatch | ColumnSample, record_count: int, messages: Sequence[Any]
    ) -> None:
        self._record_count += record_count
        self._messages += messages[: TEMPLATE_SAMPLE_COUNT - len(self._messages)]
        if len(self._symbols) < MAX_SPELLING_COUNT:
            self._symbols.update(dict.fromkeys(batch.symbols))
        elif len(self._number_shapes) < NUMBER_SAMPLE_COUNT:
            # A late value may still be the only one that shows the decimal mark.
            for text in filter(lambda text: type(text) is str, batch.symbols):
                self._number_shapes.setdefault(text.translate(DIGITS_TO_ONE), text)
        if len(self._times) < MAX_SPELLING_COUNT:
            for date, text in select_time_examples(batch.times).items():
                self._times.setdefault(date, text)
        for name, texts in batch.fields.items():
            values = self._fields.setdefault(name, {})
            if len(values) < 2 * NUMBER_SAMPLE_COUNT:
                values.update(dict.fromkeys(texts))

    def build(self, name: str, file_format: str | None) -> ColumnSample:
        """Return the sample."""
        return ColumnSample(
            name=name,
            format=file_format,
            symbols=[*self._symbols, *self._number_shapes.values()],
            record_count=self._record_count,
            messages=self._messages,
            times=list(self._times.values()),
            fields={field: list(values) for field, values in self._fields.items()},
        )


def sample_file(
    path: StrPath, options: ReadOptions, schema: InputSchema | None = None
) -> ColumnSample:
    """Return the sample of one file. Bad records are ignored."""
    reader, builder = SourceReader(path, options, schema), SampleBuilder()
    for chunk in reader:
        builder.add_batch(chunk.batch, reader.format)
    return builder.build(reader.name, reader.format)


def infer_from_samples(
    samples: Sequence[ColumnSample],
    options: ReadOptions,
    schema: InputSchema | None,
    alphabet: Sequence[Any],
) -> InputSchema:
    """Complete `schema` from the samples of several files. Refuse an ambiguous column."""
    samples = [sample for sample in samples if sample.record_count]
    if not samples:
        return schema or InputSchema()
    builder = SampleBuilder()
    for sample in samples:
        builder.add_sample(sample)
    merged = builder.build(samples[0].name, samples[0].format)
    inferred = build_schema(merged, options, schema, alphabet)
    try:
        check_decimal_mark(merged.symbols, options, schema, inferred)
        if options.time and merged.times:
            compare_formats(merged.times, inferred.time_formats)
    except CellError as error:
        name = next(s.name for s in samples if error.text in s.times or error.text in s.symbols)
        raise InputError(f"{name}: {error}") from None
    return inferred


def infer_schema(
    paths: Sequence[StrPath],
    options: ReadOptions,
    *,
    schema: InputSchema | None = None,
    alphabet: Sequence[Any] = (),
) -> InputSchema:
    """Infer in one pass the schema that `read` would, so that streaming gives the same events.

    Args:
        paths: Files that can be read again afterwards.
        options: The input options.
        schema: The schema of a model, to complete.
        alphabet: The symbols of that model.

    Returns:
        The schema to pass to `LiveReader`.

    Raises:
        InputError: A file has an unsupported format or lacks a column.

    Example:
        >>> infer_schema(["docs/examples/seattle-weather.csv"], ReadOptions(column="wind")).decimal
        '.'
    """
    if options.bins is not None and not (schema and schema.bins):
        return read_dataset(paths, options, schema=schema, alphabet=alphabet).schema
    samples = [sample_file(path, options, schema) for path in paths]
    return infer_from_samples(samples, options, schema, alphabet)
