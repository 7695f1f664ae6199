"""Opening a source at the position of a checkpoint."""

from __future__ import annotations

import contextlib
import os
import zlib
from collections.abc import AsyncIterator
from pathlib import Path

import anyio
import attrs

import ergocast as ec

from ..errors import InputError
from ..formats.files import read_blocks
from ..pipeline import EventBatch, InputSchema, ReadOptions, infer_schema
from ..pipeline.symbols import get_alphabet
from ..pipeline.validation import NUMERIC_NOTICE
from ..storage.checkpoint import Checkpoint
from ..storage.model_file import ModelFile, decode_model
from ..storage.position import FilePosition, Position
from .decompression import decompress_chunks
from .notices import NoticeHandler
from .preparation import get_base_state
from .reading import Batches, ReaderFactory, TrackedReader, read_chunks
from .sources import ByteSource, FileSource, Source, read_in_thread
from .symbol_counts import migrate_position
from .tracker import FileTracker

# A followed file that is smaller has too few values to decide about those that will follow.
MIN_INFERENCE_SIZE = 4096


@attrs.frozen(kw_only=True)
class OpenSource:
    """The batches of a source, and the model that they continue."""

    name: str
    batches: Batches
    model: ModelFile
    position: FilePosition | None = None
    #: Whether the first event directly follows the last one of the checkpoint.
    is_resumed: bool = False
    repeated_checksums: tuple[int, ...] = ()


def compute_event_checksums(events: EventBatch) -> tuple[int, ...]:
    """Return a checksum of each event's key and symbol."""
    pairs = zip(events.keys or [""] * len(events), events.symbols, strict=True)
    return tuple(zlib.crc32(ascii(pair).encode()) for pair in pairs)


@contextlib.asynccontextmanager
async def open_source(
    source: Source,
    model: ModelFile,
    checkpoint: Checkpoint | None,
    strict: bool,
    on_notice: NoticeHandler,
) -> AsyncIterator[OpenSource]:
    """Open `source`, at the position of `checkpoint` if that applies to it."""
    options = model.options or ReadOptions()
    saved = checkpoint.saved.position if checkpoint and checkpoint.saved else None
    if saved is not None:
        model = attrs.evolve(model, position=saved)
    with contextlib.ExitStack() as stack:
        if isinstance(source, ByteSource):
            options = attrs.evolve(options, encoding=source.encoding or options.encoding)
            factory = ReaderFactory(options, model.schema, _get_model_alphabet(model), strict)
            chunks = decompress_chunks(source.open(), source.name)
            batches = read_chunks(chunks, source.name, factory)
            opened = OpenSource(name=source.name, batches=batches, model=model)
        elif checkpoint is None and source.interval is None:
            model = await anyio.to_thread.run_sync(_complete_schema, source, model, on_notice)
            factory = ReaderFactory(options, model.schema, _get_model_alphabet(model), strict)
            batches = read_chunks(read_in_thread(read_blocks(source.path)), source.name, factory)
            opened = OpenSource(name=source.name, batches=batches, model=model)
        else:
            tracker = FileTracker(source.path, options, source.grace_period, on_notice)
            stack.callback(tracker.close)
            opener = _FileOpener(source, tracker, options, strict, on_notice)
            opened = await anyio.to_thread.run_sync(opener.open, model, saved or Position())
        async with contextlib.aclosing(opened.batches):
            yield opened


@attrs.frozen
class _FileOpener:
    source: FileSource
    tracker: FileTracker
    options: ReadOptions
    strict: bool
    on_notice: NoticeHandler

    def open(self, model: ModelFile, saved: Position) -> OpenSource:
        source, position = self.source, saved.file
        if source.interval is None:
            source.path.stat()  # only a followed file may be missing
        if saved.symbol_count is not None:
            position = migrate_position(saved.symbol_count, source.path, self.options)
        earlier = decode_model(saved.rollback.checkpoint) if saved.rollback else None
        if earlier and earlier.position:
            position = earlier.position.file
        is_resumed = self.tracker.start(position)
        repeated_checksums: tuple[int, ...] = ()
        if is_resumed and earlier and saved.rollback:
            model = attrs.evolve(earlier, options=model.options)
            repeated_checksums = saved.rollback.event_checksums
        if position is not None and not is_resumed:
            self._report_other_file(position)
        if not (is_resumed and position and position.cursors):
            model = _complete_schema(source, model, self.on_notice)
        factory = ReaderFactory(self.options, model.schema, _get_model_alphabet(model), self.strict)
        reader = TrackedReader(self.tracker, source.name, factory)
        return OpenSource(
            name=source.name,
            batches=reader.read_batches(source.interval),
            model=model,
            position=self.tracker.get_position(),
            is_resumed=is_resumed,
            repeated_checksums=repeated_checksums,
        )

    def _report_other_file(self, position: FilePosition) -> None:
        name = self.source.name
        if position.path != os.path.abspath(self.source.path):
            self.on_notice(f"{name} is not the file of the checkpoint: reading it from its start")
        elif self.source.interval is None:
            raise InputError(
                f"{name} no longer starts with the records in the checkpoint: "
                "pass the checkpoint as `model` to read the file as new data"
            )


def _get_model_alphabet(model: ModelFile) -> tuple[object, ...]:
    return get_alphabet(get_base_state(model.state))


def _complete_schema(source: FileSource, model: ModelFile, on_notice: NoticeHandler) -> ModelFile:
    """Decide from the whole file what `read` would, such as the decimal mark."""
    options, schema = model.options or ReadOptions(), model.schema or InputSchema()
    if options.bins is not None and not schema.bins:
        raise ec.SettingError("`bins` would be fitted on later readings: a stream takes `edges`")
    size = _get_size(source.path)
    if not size or _is_decided(schema, options):
        return model
    # The reader meets the same faults again, and reports each at its record.
    with contextlib.suppress(InputError):
        schema = infer_schema(
            [source.path], options, schema=schema, alphabet=_get_model_alphabet(model)
        )
    if source.interval is not None and size < MIN_INFERENCE_SIZE and schema.format != "log":
        return model
    if schema.numeric and not (model.schema and model.schema.numeric):
        on_notice(NUMERIC_NOTICE)
    return attrs.evolve(model, schema=schema)


def _is_decided(schema: InputSchema, options: ReadOptions) -> bool:
    return (
        None not in (schema.format, schema.numeric)
        and (schema.decimal is not None or not schema.has_readings)
        and (schema.templates is not None or schema.format != "log")
        and (bool(schema.time_formats) or not options.time)
    )


def _get_size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0
