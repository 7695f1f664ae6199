"""The events that one chunk of a live source completes."""

from __future__ import annotations

import bisect
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs

from ..formats.base import gather
from ..formats.reader import BadRecord, ReadPosition, find_offset
from ..formats.splitting import TokenBlock
from .events import build_events

_COLUMNS = (
    "symbols",
    "line_numbers",
    "records",
    "keys",
    "times",
    "utc_offsets",
    "covariates",
    "readings",
)


@attrs.frozen(kw_only=True, slots=False, eq=False)
class EventBatch:
    """Events as columns of equal length. Slicing it gives a batch.

    Attributes:
        symbols: Symbols, readings and markers. With keys there is no `BEGIN`.
        line_numbers: Where each event's record starts.
        records: The text of each event's record; empty for formats that have none.
        keys: Each event's key, or None.
        times: Each event's time in seconds, or None.
        readings: With bins, the number behind each symbol, with the markers. Otherwise None.
        bad_records: The records that were skipped.
        notices: What the user should know about how the input was read.
    """

    symbols: Sequence[Any] = ()
    line_numbers: Sequence[int] = ()
    records: Sequence[str] = ()
    keys: Sequence[str] | None = None
    times: Sequence[float] | None = None
    utc_offsets: Sequence[float] | None = None
    covariates: Sequence[Mapping[str, Any]] | None = None
    readings: Sequence[Any] | None = None
    bad_records: Sequence[BadRecord] = ()
    notices: Sequence[str] = ()
    #: Returns the position after a given number of these events.
    get_position: Callable[[int], ReadPosition] = lambda _: ReadPosition()

    def __len__(self) -> int:
        return len(self.symbols)

    def __getitem__(self, indices: slice) -> EventBatch:
        selected = range(len(self))[indices]
        batch = self.select(selected)
        is_first = selected.start == 0
        return attrs.evolve(
            batch,
            bad_records=self.bad_records if is_first else (),
            notices=self.notices if is_first else (),
            get_position=lambda count: self.get_position(selected.start + count),
        )

    @functools.cached_property
    def events(self) -> Sequence[Any]:
        """The symbols, as `Event`s if there are times or covariates."""
        return build_events(self.symbols, self.times, self.utc_offsets, self.covariates)

    def select(self, indices: Sequence[int]) -> EventBatch:
        """Return the events at `indices`. Positions are not adjusted."""
        columns = {name: getattr(self, name) for name in _COLUMNS}
        selected: dict[str, Any] = {
            name: gather(column, indices) for name, column in columns.items() if column is not None
        }
        return attrs.evolve(self, **selected)


@attrs.frozen
class PositionIndex:
    """Computes on demand the position after any number of the events of one chunk."""

    #: The position after all of them.
    stop: ReadPosition
    batch: EventBatch
    #: None if the format cannot resume at a record, so that events are counted from the start.
    blocks: Sequence[TokenBlock] | None
    previous_time: float | None

    def get_position(self, count: int) -> ReadPosition:
        """Return the position after the first `count` events."""
        numbers, times = self.batch.line_numbers, self.batch.times
        if count >= len(numbers):
            return self.stop
        position = attrs.evolve(
            self.stop, time=times[count - 1] if times and count else self.previous_time
        )
        if self.blocks is None:
            return attrs.evolve(position, event_count=self.stop.event_count - len(numbers) + count)
        number = numbers[count]
        return attrs.evolve(
            position,
            offset=find_offset(self.blocks, number),
            line_number=number,
            event_count=count - bisect.bisect_left(numbers, number),
        )
