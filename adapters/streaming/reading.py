"""A source's bytes as batches of events, each with the position to resume from."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import AsyncGenerator, Callable, Iterator, Sequence
from typing import Any

import anyio
import attrs

from ..pipeline import EventBatch, InputSchema, LiveReader, ReadOptions, ReadPosition
from ..storage.position import FilePosition
from .sources import IDLE_SECONDS, Chunks
from .template_fitting import prefetch_templates
from .tracked_file import TrackedFile
from .tracker import FileTracker


@attrs.frozen
class SourceBatch:
    """Events, perhaps none, with what a checkpoint needs to continue after any number of them."""

    events: EventBatch
    schema: InputSchema | None
    get_position: Callable[[int], FilePosition | None] = lambda _: None
    #: Whether these are the last records of a file that a later run may find to be longer.
    is_provisional: bool = False


Batches = AsyncGenerator[SourceBatch, None]


@attrs.define
class ReaderFactory:
    """Creates the `LiveReader` of each file, and passes on what the earlier ones inferred."""

    options: ReadOptions
    schema: InputSchema | None
    alphabet: Sequence[Any]
    strict: bool

    def create_reader(self, name: str, position: ReadPosition | None = None) -> LiveReader:
        """Return a reader that starts at `position`."""
        return LiveReader(
            name,
            self.options,
            schema=self.schema,
            alphabet=self.alphabet,
            position=position,
            strict=self.strict,
        )


async def read_chunks(chunks: Chunks, name: str, factory: ReaderFactory) -> Batches:
    """Yield the batches of a source without a position. A log's first records fit its templates."""
    async with contextlib.aclosing(chunks):
        replayed, factory.schema = await prefetch_templates(
            chunks, name, factory.options, factory.schema
        )
        reader = factory.create_reader(name)
        async with contextlib.aclosing(replayed):
            async for chunk in replayed:
                yield SourceBatch(reader.feed(chunk) if chunk else reader.flush(), reader.schema)
                reader.raise_pending_error()
    yield SourceBatch(reader.finish(), reader.schema)
    reader.raise_pending_error()


class TrackedReader:
    """Parses each file of a `FileTracker` with a reader of its own."""

    def __init__(self, tracker: FileTracker, name: str, factory: ReaderFactory) -> None:
        self._tracker, self._name, self._factory = tracker, name, factory
        self._readers: dict[TrackedFile, LiveReader] = {}

    async def read_batches(self, interval: float | None) -> Batches:
        """Poll every `interval` seconds for ever; with None, stop at the end of the last file."""
        last_active = time.monotonic()
        while True:
            if result := await anyio.to_thread.run_sync(self._tracker.read):
                batches, last_active = self.parse_chunk(*result), time.monotonic()
            elif interval is None:
                break
            else:
                await anyio.sleep(interval)
                is_idle = time.monotonic() - last_active >= IDLE_SECONDS + interval
                batches = self.flush() if is_idle else iter(())
            for batch in batches:
                yield batch
        for tracked, reader in self._readers.items():
            offset, events = reader.position.offset, reader.finish()
            for batch in self._publish(tracked, events):
                yield attrs.evolve(batch, is_provisional=reader.position.offset > offset)

    def parse_chunk(self, tracked: TrackedFile, data: bytes) -> Iterator[SourceBatch]:
        """Yield the batches that one result of `FileTracker.read` completes."""
        if data and tracked not in self._readers:
            yield from self.flush()  # the records that older files withhold come first
            path = tracked.file.path
            name = self._name if path.name == os.path.basename(self._name) else os.fspath(path)
            self._readers[tracked] = self._factory.create_reader(name, tracked.read_position)
        reader = self._readers.get(tracked)
        if data and reader:
            yield from self._publish(tracked, reader.feed(data))
            return
        if reader:
            is_continued = tracked.is_copy and self._tracker.joins_lines
            yield from self._publish(tracked, reader.flush() if is_continued else reader.finish())
            del self._readers[tracked]
        self._tracker.close_file(tracked)
        yield self.create_empty_batch()

    def flush(self) -> Iterator[SourceBatch]:
        """Yield the complete records that are withheld, and at least one batch."""
        for tracked, reader in self._readers.items():
            yield from self._publish(tracked, reader.flush())
        if not self._readers:
            yield self.create_empty_batch()

    def create_empty_batch(self) -> SourceBatch:
        """Return a batch that only carries the present position."""
        position = self._tracker.get_position()
        return SourceBatch(EventBatch(), self._factory.schema, lambda _: position)

    def _publish(self, tracked: TrackedFile, events: EventBatch) -> Iterator[SourceBatch]:
        reader = self._readers[tracked]
        end = tracked.read_position = reader.position
        if end.header or not self._tracker.next_position.header:
            next_position = ReadPosition(format=end.format, header=end.header, time=end.time)
            self._tracker.next_position = next_position
        if events:
            self._factory.schema = reader.schema
        position, index = (
            self._tracker.get_position(),
            self._tracker.list_started_files().index(tracked),
        )

        def get_position(count: int) -> FilePosition:
            if count >= len(events):
                return position
            cursors = list(position.cursors)
            cursors[index] = attrs.evolve(cursors[index], read_position=events.get_position(count))
            return attrs.evolve(position, cursors=tuple(cursors))

        yield SourceBatch(events, self._factory.schema, get_position)
        reader.raise_pending_error()
