"""The loop that every live job shares: read, process, deliver, and save a checkpoint.

A processor's value and the position in the source are committed together, and only once the
output of that step has been delivered. So after any stop, each record is processed exactly once,
and an output may be repeated but is never lost.
"""

from __future__ import annotations

import functools
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from typing import Any, Generic, Protocol, TypeVar

import anyio
import anyio.lowlevel
import attrs

import ergocast as ec

from ..errors import format_value
from ..formats.base import SourceLocation
from ..pipeline import BadRecord, EventBatch, InputSchema
from ..storage.checkpoint import Checkpoint
from ..storage.model_file import ModelFile, encode_model
from ..storage.position import FilePosition, Position, Rollback
from .notices import NoticeHandler, Reporter, log_notice
from .reading import SourceBatch
from .resuming import OpenSource, compute_event_checksums, open_source
from .sources import resolve_source, validate_seconds

V = TypeVar("V")
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

CHECKPOINT_INTERVAL_SECONDS = 30.0
TICK_INTERVAL_SECONDS = 1.0
MAX_BATCH_SIZE = 4096
# A save takes time in proportion to the history, so frequent ones would make a run quadratic.
MIN_RUN_TO_SAVE_RATIO = 4


class Processor(Protocol[V, T_co]):
    """A live job, as pure steps over an immutable value. An empty output is not delivered."""

    def start(self, model: ModelFile, resumed: bool) -> V:
        """Return the first value. `resumed` says that the input continues the checkpoint's."""

    def process(self, value: V, batch: EventBatch) -> tuple[V, T_co]:
        """Read some events. A `SymbolError` with an index in `batch` makes that record bad."""

    def tick(self, value: V, final: bool) -> tuple[V, T_co]:
        """Called about once a second, and with `final` at the end of the input."""

    def update_model(self, value: V, model: ModelFile) -> ModelFile:
        """Return what to save, from which `start` can restore `value`."""


@attrs.frozen(kw_only=True)
class LoopSettings:
    """The arguments of `process_source`."""

    checkpoint: Checkpoint | None = None
    interval: float = CHECKPOINT_INTERVAL_SECONDS
    strict: bool = False
    on_notice: NoticeHandler = log_notice
    batch_size: int = MAX_BATCH_SIZE
    get_delivered_count: Callable[[], int] | None = None


async def process_source(
    source: Any, processor: Processor[V, T], model: ModelFile, **settings: Any
) -> AsyncGenerator[T, None]:
    """Yield the outputs of `processor` for the events of `source`. Close it with `aclosing`.

    An output counts as delivered when the next one is requested.

    Args:
        source: A `Path`, an open file, an anyio byte stream, `follow(path)` or `connect(address)`.
        processor: The job.
        model: Goes to `processor.start`. Its options, schema and alphabet control the reading.
        **settings: `checkpoint` (from `open_checkpoint`; its saved position is resumed),
            `interval` (seconds between saves), `strict` (a bad record is an error), `on_notice`,
            `batch_size`, and `get_delivered_count` (for a stop within an output: the number of
            its events to commit).

    Raises:
        InputError: The source is invalid, or cannot be resumed.
    """
    options = LoopSettings(**settings)
    validate_seconds("checkpoint_interval", options.interval)
    resolved = resolve_source(source)
    if resolved is None:
        raise ec.SettingError(f"`source` must give bytes; got {format_value(source)}")
    opening = open_source(resolved, model, options.checkpoint, options.strict, options.on_notice)
    async with opening as opened:
        run = _Run(opened, processor, options)
        run.save()  # an unwritable checkpoint should fail before any output
        try:
            async for batch in opened.batches:
                for output in run.process_batch(batch):
                    if output:
                        yield output
                    run.commit()
                    await run.pause()
            if output := run.tick(final=True):
                yield output
            run.commit()
            run.reporter.check_any_valid(opened.is_resumed)
        finally:
            run.stop()


@attrs.frozen
class _Progress(Generic[V]):
    """A value, and its position in the input."""

    value: V
    schema: InputSchema | None
    get_position: Callable[[], FilePosition | None]
    bad_record_count: int
    rollback: Rollback | None = None


class _Run(Generic[V, T]):
    def __init__(self, source: OpenSource, processor: Processor[V, T], settings: LoopSettings):
        self._source, self._processor, self._settings = source, processor, settings
        self._model, self._repeated_checksums = source.model, source.repeated_checksums
        position = source.model.position or Position()
        self.reporter = Reporter(source.name, settings.on_notice, position.bad_record_count)
        value = processor.start(source.model, source.is_resumed)
        self._committed = self._pending = _Progress(
            value, source.model.schema, lambda: source.position, position.bad_record_count
        )
        self._saved: tuple[Any, ...] | None = None
        self._process_prefix: Callable[[int], object] | None = None
        self._next_save = self._next_tick = time.monotonic()

    def process_batch(self, batch: SourceBatch) -> Iterator[T | None]:
        """Yield outputs. The caller commits after each."""
        events = batch.events
        self.reporter.report_batch(events)
        self._adopt_schema(batch.schema)
        rollback = self._create_rollback(events) if batch.is_provisional else None
        self._pending = attrs.evolve(self._pending, rollback=rollback)
        start, repeated_count = 0, self._count_repeated_events(events)
        while start < len(events):
            stop = min(len(events), start + self._settings.batch_size)
            is_repeated = start < repeated_count
            stop, output = self._process(batch, start, repeated_count if is_repeated else stop)
            yield None if is_repeated else output
            start = stop
        self._advance(self._pending.value, batch, len(events))
        yield self.tick(final=False) if time.monotonic() >= self._next_tick else None

    def tick(self, final: bool) -> T:
        """Run the processor's timer."""
        value, output = self._processor.tick(self._pending.value, final)
        self._pending = attrs.evolve(self._pending, value=value)
        self._next_tick = time.monotonic() + TICK_INTERVAL_SECONDS
        return output

    def commit(self) -> None:
        """Record that the last output was delivered."""
        self._committed, self._process_prefix = self._pending, None

    async def pause(self) -> None:
        """Let other tasks run, and save if it is time."""
        if self._settings.checkpoint and time.monotonic() >= self._next_save:
            await anyio.to_thread.run_sync(self.save)
        await anyio.lowlevel.checkpoint()

    def stop(self) -> None:
        """Commit the delivered part of the last output, and save."""
        get_count = self._settings.get_delivered_count
        if self._settings.checkpoint and self._process_prefix and get_count and get_count():
            self._pending = self._committed
            self._process_prefix(get_count())
            self.commit()
        self.save()
        self.reporter.report_total()

    def save(self) -> None:
        """Save the committed progress, unless that is saved already."""
        if self._settings.checkpoint is None:
            return
        start_time, progress = time.monotonic(), self._committed
        position = progress.get_position()
        if not (self._saved and self._saved[0] is progress.value and self._saved[1] == position):
            self._settings.checkpoint.save(self._build_model(progress))
            self._saved = progress.value, position
        now = time.monotonic()
        delay = max(self._settings.interval, MIN_RUN_TO_SAVE_RATIO * (now - start_time))
        self._next_save = now + delay

    def _process(self, batch: SourceBatch, start: int, stop: int) -> tuple[int, T | None]:
        """Process events up to `stop` or a refused one. Return the next index and the output."""
        schema, rollback = self._pending.schema, self._pending.rollback

        def process_prefix(count: int) -> None:
            self._pending = attrs.evolve(self._pending, schema=schema, rollback=rollback)
            self._process(batch, start, start + count)

        try:
            value, output = self._processor.process(self._pending.value, batch.events[start:stop])
        except ec.SymbolError as error:
            if error.position > 0:
                return self._process(batch, start, start + error.position)
            location = SourceLocation(self._source.name, "line", batch.events.line_numbers[start])
            record = BadRecord(location, f"{format_value(error.symbol)} {error.reason}")
            if self._settings.strict:
                raise record.to_error() from None
            self.reporter.report_bad_record(record)
            self._advance(self._pending.value, batch, start + 1)
            return start + 1, None
        self._advance(value, batch, stop)
        self._process_prefix = process_prefix
        return stop, output

    def _advance(self, value: V, batch: SourceBatch, count: int) -> None:
        self._pending = attrs.evolve(
            self._pending,
            value=value,
            get_position=functools.partial(batch.get_position, count),
            bad_record_count=self.reporter.total_count,
        )

    def _adopt_schema(self, schema: InputSchema | None) -> None:
        previous, value = self._pending.schema, self._pending.value
        if schema and schema.numeric and not (previous and previous.numeric):
            # The first values have shown that the column is numeric.
            model = attrs.evolve(self._model, schema=schema)
            value = self._processor.start(model, self._source.is_resumed)
        self._pending = attrs.evolve(self._pending, value=value, schema=schema)

    def _create_rollback(self, events: EventBatch) -> Rollback | None:
        if self._settings.checkpoint is None:
            return None
        checkpoint = encode_model(self._build_model(self._committed))
        return Rollback(checkpoint=checkpoint, event_checksums=compute_event_checksums(events))

    def _count_repeated_events(self, events: EventBatch) -> int:
        """Return how many leading events the last run output before it was rolled back."""
        expected, count = self._repeated_checksums, 0
        if not (expected and events):
            return 0
        actual = compute_event_checksums(events[: len(expected)])
        while count < len(actual) and actual[count] == expected[count]:
            count += 1
        self._repeated_checksums = expected[count:] if count == len(events) else ()
        return count

    def _build_model(self, progress: _Progress[V]) -> ModelFile:
        position = Position(
            file=progress.get_position(),
            rollback=progress.rollback,
            origin=self._model.position.origin if self._model.position else None,
            bad_record_count=progress.bad_record_count,
        )
        model = attrs.evolve(self._model, schema=progress.schema)
        return attrs.evolve(self._processor.update_model(progress.value, model), position=position)
