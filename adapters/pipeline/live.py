"""The incremental form of the pipeline, for sources that cannot be read to their end first."""

from collections.abc import Callable, Sequence
from typing import Any

import attrs

import ergocast as ec

from ..errors import CellError, InputError
from ..formats.base import RecordBatch, SourceLocation
from ..formats.options import ReadOptions
from ..formats.reader import BadRecord, ParsedChunk, ReadPosition, RecordReader
from .batches import EventBatch, PositionIndex
from .events import assign_keys, check_sequence_options, has_sequence_markers
from .live_times import LiveTimeParser
from .numbers import infer_decimal_mark, is_mark_proven, parse_any_number, remove_unit
from .schema import (
    MAX_CATEGORY_COUNT,
    ColumnSample,
    InputSchema,
    build_schema,
    infer_covariate_decimals,
    select_value_texts,
)
from .symbols import SymbolConverter, convert_covariates
from .validation import DECIMAL_POINT_NOTICE, LATE_FRACTION_NOTICE, NUMERIC_NOTICE


class LiveReader:
    """Turns chunks of bytes into the events that `read` gives, in the order of the source.

    What `schema` leaves undecided is inferred from the first values that arrive.

    Args:
        name: The source's name, which appears in messages and may imply a format.
        options: The input options.
        schema: The schema of a model, or from `infer_schema`.
        alphabet: The model's symbols.
        position: Where to resume. The first chunk must start at `position.offset`. With offset 0
            and a `header`, the file may repeat that header or lack it, as after a truncation.
        strict: Whether a bad record is an error. The call that meets it returns the events before
            it, and the next call raises; `raise_pending_error` does so at once.

    Raises:
        SettingError: `options.bins` is set, but `schema` has no bins.

    Example:
        >>> reader = LiveReader("events.jsonl", ReadOptions(column="event"))
        >>> batch = reader.feed(b'{"event": "up"}\\n{"ev\\n{"event": "down"}\\n')
        >>> batch.symbols, len(batch.bad_records), batch.get_position(1).offset
        (['up', 'down'], 1, 21)
    """

    def __init__(
        self,
        name: str,
        options: ReadOptions,
        *,
        schema: InputSchema | None = None,
        alphabet: Sequence[Any] = (),
        position: ReadPosition | None = None,
        strict: bool = False,
    ) -> None:
        if options.bins is not None and not (schema and schema.bins):
            raise ec.SettingError(
                "`bins` cannot be fitted on a live source: use a model's, or `edges`"
            )
        self.name, self._alphabet, self._is_strict = name, alphabet, strict
        self._schema = schema or InputSchema()
        self._converter: SymbolConverter | None = None
        self._error: InputError | None = None
        self._may_be_numeric = False  # whether the symbols so far are all whole numbers
        #: The position after all events returned so far.
        self.position = position or ReadPosition()
        self._times = LiveTimeParser(options, self._schema.time_formats, self.position.time)
        self._reader = RecordReader(
            name, options, position, is_live=True, has_model=self._schema.is_inferred
        )
        self._consumed_count, self._event_count = self.position.event_count, 0

    @property
    def options(self) -> ReadOptions:
        """The options, with the defaults of the format."""
        return self._reader.options

    @property
    def schema(self) -> InputSchema:
        """What has been inferred so far."""
        spellings = self._converter.spellings.values() if self._converter is not None else ()
        return attrs.evolve(
            self._schema,
            time_formats=self._times.formats,
            spellings=tuple(spellings) or self._schema.spellings,
        )

    def feed(self, chunk: bytes) -> EventBatch:
        """Return the events that `chunk` completes."""
        return self._process(lambda: self._reader.feed(chunk))

    def flush(self) -> EventBatch:
        """Return the complete records that are withheld. Call it when the source is idle."""
        return self._process(self._reader.flush)

    def finish(self) -> EventBatch:
        """Return the remaining events at the end of the file, even of an unterminated line."""
        return self._process(self._reader.finish)

    def raise_pending_error(self) -> None:
        """With `strict`, raise the error of a bad record that the last call met."""
        if self._error is not None:
            raise self._error

    def _process(self, parse: Callable[[], ParsedChunk]) -> EventBatch:
        self.raise_pending_error()
        chunk = parse()
        chunk = assign_keys(chunk, self.options, self.name, self._reader.unit)
        previous_time = self._times.previous
        batch = self._convert(chunk.batch) if chunk.batch.symbols else EventBatch()
        bad_records = sorted([*chunk.bad_records, *batch.bad_records])
        batch = attrs.evolve(
            batch, bad_records=bad_records, notices=[*chunk.notices, *batch.notices]
        )
        batch = self._add_positions(self._insert_ends(batch), chunk, previous_time)
        if self._is_strict and bad_records:
            self._error, number = bad_records[0].to_error(), bad_records[0].location.number
            batch = batch[: sum(line_number < number for line_number in batch.line_numbers)]
            if not batch:
                raise self._error
            self.position = batch.get_position(len(batch))
            return attrs.evolve(batch, bad_records=())
        return batch

    def _add_positions(
        self, batch: EventBatch, chunk: ParsedChunk, previous_time: float | None
    ) -> EventBatch:
        self._event_count += len(batch)
        is_resumable = self._reader.is_resumable
        remaining_count = max(0, self._consumed_count - self._event_count)
        event_count = remaining_count + (0 if is_resumable else self._event_count)
        self.position = attrs.evolve(
            self._reader.position, event_count=event_count, time=self._times.previous
        )
        index = PositionIndex(
            self.position, batch, chunk.blocks if is_resumable else None, previous_time
        )
        batch = attrs.evolve(batch, get_position=index.get_position)
        repeated_count = self._consumed_count - (self._event_count - len(batch))
        return batch[repeated_count:] if repeated_count > 0 else batch

    def _convert(self, records: RecordBatch) -> EventBatch:
        notices = self._update_schema(records)
        reasons: dict[int, str] = {}
        symbols = self._convert_symbols(records.symbols, reasons)
        try:
            times = self._times.parse(records.times, self._reader.format == "log", reasons)
        except CellError as error:
            location = self._locate(records, records.times.index(error.text))
            raise InputError(f"{location}: {error}") from None
        readings = covariates = None
        if self._converter is not None and self._schema.bins:
            readings = self._converter.list_readings(records.symbols, symbols)
        if self.options.covariates:
            covariates = convert_covariates(records.fields, self.options, self._schema)
        batch = EventBatch(
            symbols=symbols,
            line_numbers=records.numbers,
            records=records.records,
            keys=records.keys or None,
            times=times.seconds if times else None,
            utc_offsets=times.utc_offsets if times else None,
            covariates=covariates,
            readings=readings,
            bad_records=[
                BadRecord(self._locate(records, i), reason) for i, reason in reasons.items()
            ],
            notices=notices,
        )
        return (
            batch.select([i for i in range(len(batch)) if i not in reasons]) if reasons else batch
        )

    def _locate(self, records: RecordBatch, index: int) -> SourceLocation:
        return SourceLocation(self.name, self._reader.unit, records.numbers[index])

    def _update_schema(self, records: RecordBatch) -> list[str]:
        options, previous = self.options, self._schema
        schema = previous
        if self._converter is None or schema.numeric is None:
            check_sequence_options(options, bool(records.keys) or has_sequence_markers(records))
            sample = ColumnSample(
                name=self.name,
                format=self._reader.format,
                symbols=list(dict.fromkeys(records.symbols)),
                record_count=len(records.symbols),
                is_partial=True,
            )
            schema = build_schema(sample, options, schema, self._alphabet)
        elif schema.has_readings and schema.decimal is None:
            texts = [text for text in records.symbols if type(text) is str]
            schema = attrs.evolve(schema, decimal=infer_decimal_mark(texts))
        if self._converter is None or schema != previous:
            self._converter = SymbolConverter(options, schema, self._alphabet)
        if len(schema.covariate_decimals) < len(options.covariates):
            decimals = infer_covariate_decimals(records.fields, options, schema)
            schema = attrs.evolve(schema, covariate_decimals=decimals)
        self._schema = schema
        return self._list_schema_notices(records.symbols, previous)

    def _list_schema_notices(self, symbols: Sequence[Any], previous: InputSchema) -> list[str]:
        """Report the decisions that rest on the first values only."""
        options, schema, notices = self.options, self._schema, []
        is_inferred = previous.numeric is None and options.numeric is None
        is_mark_new = schema.decimal and not (previous.decimal or options.decimal)
        if not (is_inferred or is_mark_new or self._may_be_numeric):
            return []
        texts = select_value_texts(list(dict.fromkeys(symbols)), options)
        if is_inferred and schema.numeric:
            notices.append(NUMERIC_NOTICE)
        if is_mark_new and not is_mark_proven(remove_unit(t, schema.unit) for t in texts):
            notices.append(DECIMAL_POINT_NOTICE)
        numbers = [parse_any_number(text) for text in texts[:MAX_CATEGORY_COUNT]]
        has_fraction = any(number and not number.is_integer() for number in numbers)
        if self._may_be_numeric and has_fraction:
            notices.append(LATE_FRACTION_NOTICE)
        is_free = not (schema.has_readings or options.as_is or self._alphabet or options.split)
        self._may_be_numeric = (
            (is_inferred or self._may_be_numeric)
            and is_free
            and None not in numbers
            and not has_fraction
        )
        return notices

    def _convert_symbols(self, texts: Sequence[Any], reasons: dict[int, str]) -> list[Any]:
        converter = self._converter
        assert converter is not None
        symbols: list[Any] = []
        remaining = iter(texts)
        while len(symbols) < len(texts):
            try:
                symbols.extend(map(converter.__getitem__, remaining))
            except CellError as error:
                reasons[len(symbols)] = str(error)
                symbols.append(ec.GAP)
        return symbols

    def _insert_ends(self, batch: EventBatch) -> EventBatch:
        if not (batch.keys and self.options.ends):
            return batch
        end_symbols = set(filter(self.options.is_end_symbol, set(batch.symbols)))
        indices, symbols = [], []
        for index, symbol in enumerate(batch.symbols):
            indices.append(index)
            symbols.append(symbol)
            if symbol in end_symbols:
                indices.append(index)
                symbols.append(ec.END)
        batch = attrs.evolve(batch.select(indices), symbols=symbols)
        if batch.readings is None:
            return batch
        pairs = zip(symbols, batch.readings, strict=True)
        return attrs.evolve(batch, readings=[s if s is ec.END else value for s, value in pairs])
